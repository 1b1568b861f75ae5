"""Items: the questions of a study, which several people meet. docs/items.md describes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..agents.model import PerCell

ITEM = "item"
"""The field that holds the number of a trial's item."""
USUAL_SDS = {"item_ease_sd": 0.5, "item_pull_sd": 0.25}
"""How far items differ, in probits: about the root mean square over four real studies with first answers."""
EACH_PERSON, EACH_REPEAT = "each person", "each repeat"

ItemSet = float | PerCell | Literal["each person", "each repeat"]
"""The number of the one set of items that everyone meets, or else who has a set of their own.

A set fixes all that is drawn for an item. A repeat is one pass through the people of a recorded study.
"""


def sds_after_fit(estimated: Mapping[str, float]) -> dict[str, float]:
    """Returns the SDs of a fit's items, or the usual ones if it estimated neither.

    A table without first answers gives only a pull, which has then taken in the ease.
    """
    return dict.fromkeys(USUAL_SDS, 0.0) | dict(estimated) if estimated else dict(USUAL_SDS)


@dataclass(frozen=True, eq=False)
class Items:
    """The items of a block. Blocks with the same `first` deal from one deck."""

    first: int
    """The number of the first item in the stock."""
    stock: int
    """How many items there are to pick from, such as the rows of a file."""
    count: int
    """How many of those make up a set."""
    ease_sd: float | PerCell
    pull_sd: float | PerCell
