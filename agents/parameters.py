"""What a model declares: the fields of its `me`, and any file of numbers that it needs."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from inspect import get_annotations
from math import nextafter
from typing import TYPE_CHECKING, Any, Self, overload

from .distributions import Array, Distribution

MANIPULATIONS = {"first_answer": "advice_first", "explanation": "explained"}
"""The settings of a scenario that act only through a human's parameters, with the flag that each gives a
trial. Such a parameter `needs` that flag."""
NEEDS_OF_FITS = ("rated_confidence", "feedback", "first_estimate")
"""Without these a parameter still acts, but a fit cannot tell it from others, which make up for its value."""
NEEDS = (
    "signal", "confidence", "advice", "classes", "difficulty", "interval", *NEEDS_OF_FITS,
    *MANIPULATIONS.values(),
)  # fmt: skip
"""What a user's parameter may say that it needs."""


class Fields:
    """The base of every `me` and `trial`. Each declared attribute is one number for each simulated person."""


@dataclass(frozen=True)
class Declaration:
    meaning: str

    if TYPE_CHECKING:

        @overload
        def __get__(self, instance: Fields, owner: Any = None) -> float: ...
        @overload
        def __get__(self, instance: object, owner: Any = None) -> Self: ...
        def __get__(self, instance: Any, owner: Any = None) -> Any: ...


class Variable(Declaration):
    if TYPE_CHECKING:

        def __set__(self, instance: Fields, value: float) -> None: ...


@dataclass(frozen=True)
class State(Variable):
    """Carried from trial to trial, and zeroed at a fresh block. A human's is a column of the trials table."""

    _: KW_ONLY
    personal: bool = False
    """A person has one, where otherwise they have one for each adviser."""


class Scratch(Variable):
    """A value that is carried as state is, but not recorded."""


class Derived(Declaration):
    """Computed once from the parameters, by the model's `prepare`."""


def view_fields(view: type) -> list[str]:
    """The names that a class and its bases annotate."""
    return [name for base in reversed(view.__mro__) for name in get_annotations(base)]


def declarations_in(classes: Iterable[type]) -> dict[str, Any]:
    """By name, those of the classes and their bases. A later class overrides one, or with None drops it."""
    bases = dict.fromkeys(base for declaring in classes for base in reversed(declaring.__mro__))
    items = {name: item for base in bases for name, item in vars(base).items()}
    return {name: item for name, item in items.items() if isinstance(item, Declaration)}


@dataclass(frozen=True)
class Parameter(Declaration):
    default: float | None
    low: float
    high: float
    _: KW_ONLY
    prior: Distribution | None = None
    """Where given, the `wide` population draws the parameter from it, and a fit leaves it free."""
    shared: bool = False
    """A pooled fit gives everyone the same value, unless it is told otherwise."""
    relative: bool = False
    """It scales others, so a pooled fit learns how people differ in it, and holds its median."""
    is_bias: bool = False
    """It is the person's bias toward relying, in log odds. A forecast shifts it between conditions."""
    of_items: bool = False
    """It describes a study's items or its AI, so what one study says of it does not carry over to another."""
    ceiling: float | None = None
    """The most that a draw of the empirical population gives it, where a normal tail would pass all sense."""
    open_low: bool = False
    open_high: bool = False
    integer: bool = False
    per_point: bool = False
    """Multiplies payoffs, so it is rescaled with the stakes. Default and prior belong to stakes of 80."""
    replaces: str | None = None
    """A parameter that this one, when given, stands in for."""
    needs: str | None = None
    """What a run must have for the parameter to matter: `signal`, the AI's `confidence`, `advice`, two
    `classes`, advice that is `advice_first` or `explained`, or for a fit, items of known `difficulty`,
    `rated_confidence`, `feedback`, a `first_estimate` or the AI's `interval`."""
    tuned: bool = True
    """Whether `optimize` tunes a policy's parameter where the user gives no range."""
    formerly: float | None = None
    """Its value for the people of a fit that was stored before the model had it."""

    @property
    def limits(self) -> tuple[float, float]:
        """The smallest and largest legal values."""
        return (
            nextafter(self.low, self.high) if self.open_low else self.low,
            nextafter(self.high, self.low) if self.open_high else self.high,
        )

    def shifted(self, values: Array, by: Array) -> Array:
        """Moved on the prior's scale, or without a prior on their own, and held within the limits."""
        scale = self.prior or Distribution()
        return scale.unlink(scale.link(values) + by).clip(*self.limits)

    @property
    def bounds(self) -> str:
        opening, closing = "(" if self.open_low else "[", ")" if self.open_high else "]"
        return f"{opening}{self.low:.10g}, {self.high:.10g}{closing}"


@dataclass(frozen=True)
class Choice:
    """A setting that picks what to take from a data file. The first name is the default."""

    key: str
    meaning: str
    names: tuple[str, ...]
    needs: str | None = None
    """What a run must have for the choice to matter, as for a parameter."""


@dataclass(frozen=True)
class DataFile:
    """A file named by the setting `key`. The engine reads it, and hands the model `pack`'s flat array."""

    key: str
    meaning: str
    pack: Callable[..., Array]
    """Takes the arrays of an .npz file or the columns of a table, by name, and then each of `choices` as a
    keyword. Raises ValueError if they do not suit."""
    columns: tuple[str, ...] = ()
    """The columns to read, where the file is a table."""
    _: KW_ONLY
    classifier: bool = False
    """The table holds a classifier's answers, which are checked and reduced to one outcome an item."""
    dealt: bool = False
    """Its items are dealt to people, and the model's `item_outcomes` says which of them it got right."""
    choices: tuple[Choice, ...] = ()
    shipped: tuple[str, ...] = ()
    """Files that come with trustsim. The default is the one named after the run's AI, or else the first."""
    in_folder: str | None = None
    """The file to take where the setting names a result folder."""

    @property
    def settings(self) -> dict[str, str]:
        """Each key, with its meaning."""
        naming = {"columns": "names for the table's columns, as in [label,p_*]"} if self.classifier else {}
        return {self.key: self.meaning} | naming | {choice.key: choice.meaning for choice in self.choices}
