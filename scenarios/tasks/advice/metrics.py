"""The measures that studies of advice report."""

from typing import Any

from ...metrics import Contrast, Mean, Ratio


def _with_right_ai(n: Any) -> Any:
    """The disagreements in which the AI was right."""
    return n.n_ai - n.n_agreed_right


def _switches_to_right_ai(n: Any) -> Any:
    return n.n_relied_ai - n.n_relied_both


METRICS = {
    "agreement": Mean(
        "the person's first answer is the AI's", lambda n: n.n_agreed, label="agreement before advice"
    ),
    "switch_rate": Ratio(
        "took the AI's answer, given that they disagreed",
        lambda n: n.n_switched,
        lambda n: n.trials - n.n_agreed,
        label="switches when they disagree",
    ),
    # Pooled. Within a person it would be biased, since an error that is seen makes later switches rarer.
    "discernment": Contrast(
        "the switch rate when the AI is right, less that when it is wrong",
        (_switches_to_right_ai, _with_right_ai),
        (
            lambda n: n.n_switched - _switches_to_right_ai(n),
            lambda n: n.trials - n.n_agreed - _with_right_ai(n),
        ),
        label="extra switching to a right AI",
        bounds=(-1, 1),
    ),
    "confidence_auroc": Ratio(
        "how often a person is surer of a right answer than of a wrong one",
        lambda n: n.n_ordered,
        lambda n: n.n_pairs,
        label="AUROC of own confidence",
        solo=True,
        rests_on="human",
    ),
    "team_gain": Mean(
        "the final answer is right, less the first is",
        lambda n: n.n_team - n.n_human,
        label="accuracy gained by advice",
        bounds=(-1, 1),
    ),
}
