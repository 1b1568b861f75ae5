"""A table of answers. Who was right, and who relied, follow from it."""

from ...observations import Label, Rating

OBSERVATIONS = {
    "adviser": Label(),
    "true_answer": Label(),
    "initial_answer": Label(response=True, implies=("human_correct",)),
    "self_confidence": Rating(probability=True, before_choice=True),
    "ai_answer": Label(implies=("ai_correct",)),
    "final_answer": Label(response=True, implies=("relied",)),
    "final_confidence": Rating(probability=True, scored=False, asked_with="self_confidence"),
}
