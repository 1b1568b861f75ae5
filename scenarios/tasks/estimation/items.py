"""An item's ease and pull, which everyone who meets it shares. docs/items.md has the equations.

Here the ease is the item's part in people's error: some items make everyone guess too high.
"""

from ...fields import Field
from ...task import Stage
from .. import items
from . import fields


class Trial(fields.Trial):
    item = Field("the number of the item", column=False)
    item_ease, ease_share = items.Trial.item_ease, items.Trial.ease_share
    item_pull, pull_share = items.Trial.item_pull, items.Trial.pull_share


def feel_ease(trial: Trial) -> None:
    trial.first_noise = items.blend(trial.item_ease, trial.first_noise, trial.ease_share)


STAGES = (
    Stage(feel_ease, "human", solo=True, gives="initial_answer", before="share_error"),
    Stage(items.feel_pull, "human", gives="final_answer", before="revise"),
)
