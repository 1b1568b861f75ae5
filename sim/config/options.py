"""A command's options, such as `people` and `seed`: how they are declared, and how values are checked.

The parameters of a model are checked in `values`.
"""

from collections.abc import Mapping, Sequence
from concurrent import futures
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from numbers import Real
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ..errors import InputError, suggest

MOST_PEOPLE = 10**9
MOST_CELLS = 10**6
_KINDS = {int: int, float: float, bool: bool, str: str, Path: Path, Sequence: list, Mapping: dict}


@dataclass(frozen=True)
class Each:
    """A swept setting: one cell for each value."""

    values: tuple[Any, ...]


@dataclass(frozen=True)
class Option:
    """One top-level setting of a command.

    Where it annotates a keyword, `declared_option` fills in `default`, `kind`, `choices` and `sweeps`.
    """

    meaning: str
    default: Any = None
    kind: Any = object
    """int, float, bool, str, Path, list (one item or several), dict (takes dotted keys) or object (any)."""
    _: KW_ONLY
    choices: tuple[str, ...] = ()
    low: float = -inf
    high: float = inf
    sweeps: bool = False
    """A list of values makes cells. Otherwise it is refused, unless the kind is list."""
    operational: bool = False
    """Changes no result, so a resumed run may change it."""
    shapes_design: bool = False
    """Only decides which cells there are, so a resumed run may change it to add some."""

    def checked(self, key: str, value: Any) -> Any:
        """Returns the value as this option's kind, or refuses it under the name `key`."""
        if value is None and self.default is None:
            return None
        if self.kind is list:
            items = list(value) if isinstance(value, list | tuple) else [value]
            return [choice(key, item, self.choices) for item in items] if self.choices else items
        if self.choices:
            return choice(key, value, self.choices)
        if self.kind is int:
            return whole_number(key, value, self.low, self.high)
        if self.kind is float and not _within(value, self.low, self.high):
            raise InputError(f"{key} must be a number from {self.low:g} to {self.high:g}, not {value!r}.")
        if self.kind is bool:
            return flag(key, value)
        if self.kind is dict and not isinstance(value, dict):
            raise InputError(f"{key} takes named entries, as in {key}.NAME=VALUE.")
        if self.kind is Path and isinstance(value, str | Path):
            if not str(value).strip():
                raise InputError(f"{key} is empty; give a path.")
            return str(Path(value).expanduser().absolute())
        return str(value) if self.kind is str else value


def is_number(value: Any) -> bool:
    """Whether the value is a real number. True and False are not."""
    return type(value) in (float, int) or (isinstance(value, Real) and not isinstance(value, bool))


def _within(value: Any, low: float, high: float) -> bool:
    return is_number(value) and low <= value <= high


def whole_number(key: str, value: Any, low: float, high: float) -> int:
    """Returns the value as an int, and refuses it unless it is whole and from `low` to `high`."""
    if not _within(value, low, high) or value % 1:
        raise InputError(f"{key} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def flag(key: str, value: Any) -> bool:
    """Returns the value as a bool. The words yes, no, on and off count too."""
    if isinstance(value, str) and value.lower() in ("yes", "on", "no", "off"):
        return value.lower() in ("yes", "on")
    if not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {value!r}.")
    return value


def choice(key: str, value: Any, choices: tuple[str, ...] | list[str]) -> str:
    """Returns the value, and refuses it unless it is one of the choices."""
    if value not in choices:
        raise InputError(f"{key} cannot be {value!r}. {suggest(str(value), choices)}")
    return value


def declared_option(annotation: Any, default: Any = None) -> Option:
    """Returns the option that a keyword declares.

    An example is `rounds: Annotated[int, Option("...", low=1)] = 12`. The first type of a union is its
    kind, a `Literal` gives its choices, and `Each` lets it sweep.
    """
    hint, option = get_args(annotation)
    types = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    main = get_origin(types[0]) or types[0]
    choices = get_args(types[0]) if main is Literal else ()
    return replace(
        option, default=default, kind=_KINDS.get(main, object), choices=choices, sweeps=Each in types
    )


# The types of the keywords that commands share.
Override = str | Mapping[str, Any] | Sequence["Override"]
Member = PathLike[str] | str | Mapping[str, Any]
"""A member of a config group, given by its name or path, by its settings, or by both."""
Group = Member | Each | None
Costs = Mapping[str, Any] | None
Experiment = str | Each | None
File = Path | str | PathLike[str]
Names = Sequence[str] | str

PEOPLE = Option("simulated people in each cell", low=1, high=MOST_PEOPLE)
SEED = Option("fixes every random number; if absent, one is drawn and recorded", low=0, high=2**63 - 1)
WORKERS = Option("threads or local Dask workers; by default one per core", low=1, high=4096, operational=True)

People = Annotated[int | Each, PEOPLE]
Seed = Annotated[int | None, SEED]
Seeds = Annotated[int | Each | None, SEED]
Out = Annotated[
    File | None, Option("the result folder; by default a new one under outputs/", operational=True)
]
Workers = Annotated[int | None, WORKERS]
Report = Annotated[bool, Option("draw the figures and report.html", operational=True)]
Design = Annotated[
    Literal["grid", "lhs", "sobol"], Option("how interval(low,high) ranges are sampled", shapes_design=True)
]
Samples = Annotated[
    int | None, Option("points in an lhs or sobol design", low=1, high=MOST_CELLS, shapes_design=True)
]
Paired = Annotated[
    Names | None, Option("swept keys that move together, as [ai.accuracy,ai.auroc]", shapes_design=True)
]
Conditions = Annotated[
    File | None, Option("a table with a column per setting and a row per condition", shapes_design=True)
]
Replicates = Annotated[
    int | None,
    Option(
        "independent repeats of each cell, with new people and noise",
        low=1,
        high=MOST_CELLS,
        shapes_design=True,
    ),
]
Executor = Annotated[
    futures.Executor | str, Option("threads, dask, or a Dask scheduler's address", operational=True)
]
DryRun = Annotated[bool, Option("only print the cells, time and disk to expect", operational=True)]

SIMULATION = {"people": declared_option(People, 1000)}
EVERY_COMMAND = {
    "seed": declared_option(Seeds),
    "out": declared_option(Out),
    "workers": declared_option(Workers),
    "report": declared_option(Report, True),
}
