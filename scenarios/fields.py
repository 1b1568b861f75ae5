"""The quantities of a trial, which a task declares as the attributes of its class `Trial`."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ..agents.parameters import Variable


@dataclass(frozen=True)
class Field(Variable):
    """One number on each trial. A stage sets it, unless it is supplied or comes from the block's settings."""

    kind: Literal["number", "flag", "share", "points", "label"] = "number"
    """A flag is 0 or 1, and a share lies between. Stages see points as Ding's, and tables as the user's.
    A label is a number from 0, which tables name."""
    _: KW_ONLY
    column: bool = True
    """Whether the trials table has it."""
    solo: bool = False
    """Whether it has a value on trials without an AI."""
    empty: float | None = None
    """A value that stands for an empty cell."""
    decimals: int | None = None
    """Tables round it to these, which undoes single precision."""
    carried: bool = False
    """It lasts from trial to trial, and starts a fresh block at 0. Every field of a user's file does."""
    relational: bool = False
    """It is carried for each of a person's advisers apart."""
    setting: Callable[[Any], Any] | None = None
    """Gives its value from the `Block`."""
    varies: bool = False
    """A stage may change its `setting`, so a table must trace it."""
    switch: bool = False
    """No stage changes its `setting`. Where that is 0, stages are compiled without what it would turn on."""
    from_table: Callable[[Any], Any] | None = None
    """Where trials are recorded, gives its values from `TrialArrays`, in place of its own column."""
    labels: Callable[[Any], Sequence[str]] | None = None
    """Gives a label's names from the `Scenario`. Without any, they are the numbers from 1."""
    formula: Callable[[Any], Any] | None = None
    """Gives its column from the table's others, as attributes. No stage may use such a field."""


@dataclass(frozen=True)
class Draw(Variable):
    """A random number, fresh on each trial. It is made only where some stage reads it."""

    distribution: Literal["uniform", "normal"]
    stream: int
    """From 0 to 15. It fixes the numbers that a seed gives. Two draws of one distribution may share it."""
    _: KW_ONLY
    scaled_by: str | None = None
    """A parameter of the human that multiplies it, so that it is not needed while that is 0."""


@dataclass(frozen=True)
class ItemDraw(Variable):
    """A random number that belongs to the trial's item, and so is the same for everyone who meets that."""

    distribution: Literal["uniform", "normal"]


class Sum(Variable):
    """A running sum over a person's trials in a block. A stage adds to it, and metrics follow from it."""
