"""The items of a recorded study. The table says which item a trial had, and what the AI made of it."""

from ...fields import Field
from ...task import Stage
from .. import items


class Trial(items.Trial):
    item = Field("the number of the table's item", column=False)


def feel_ease(trial: Trial) -> None:
    """It comes before the AI's outcome moves the noise, so the ease is what that outcome leaves open."""
    trial.percept_noise = items.blend(-trial.item_ease, trial.percept_noise, trial.ease_share)


STAGES = (Stage(feel_ease, "human", solo=True, gives="human_correct", before="ai_answer"),)
