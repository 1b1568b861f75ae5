"""Items: the questions of a study, which several people meet. docs/items.md describes them."""

from dataclasses import dataclass
from typing import Literal

from ..agents.model import PerCell

ITEM = "item"
"""The field that holds the number of a trial's item."""
USUAL_SDS = {"item_ease_sd": 0.6, "item_pull_sd": 0.5}
"""How far the items of real studies differ, in probits."""
EACH_PERSON, EACH_REPEAT = "each person", "each repeat"

ItemSet = float | PerCell | Literal["each person", "each repeat"]
"""The number of the one set of items that everyone meets, or else who has a set of their own.

A set fixes all that is drawn for an item. A repeat is one pass through the people of a recorded study.
"""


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
