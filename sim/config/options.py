"""Top-level settings, as opposed to the parameters of a model."""

from dataclasses import KW_ONLY, dataclass
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest

MOST_PEOPLE = 10**9
MOST_CELLS = 10**6


@dataclass(frozen=True)
class Option:
    meaning: str
    default: Any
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
    return type(value) in (float, int) or (isinstance(value, Real) and not isinstance(value, bool))


def _within(value: Any, low: float, high: float) -> bool:
    return is_number(value) and low <= value <= high


def whole_number(key: str, value: Any, low: float, high: float) -> int:
    if not _within(value, low, high) or value % 1:
        raise InputError(f"{key} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def flag(key: str, value: Any) -> bool:
    if isinstance(value, str) and value.lower() in ("yes", "on", "no", "off"):
        return value.lower() in ("yes", "on")
    if not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {value!r}.")
    return value


def choice(key: str, value: Any, choices: tuple[str, ...] | list[str]) -> str:
    if value not in choices:
        raise InputError(f"{key} cannot be {value!r}. {suggest(str(value), choices)}")
    return value


EVERY_COMMAND = {
    "seed": Option(
        "fixes every random number; if absent, one is drawn and recorded",
        None,
        int,
        low=0,
        high=2**63 - 1,
        sweeps=True,
    ),
    "out": Option("the result folder; by default a new one under outputs/", None, Path, operational=True),
    "workers": Option(
        "threads or local Dask workers; by default one per core",
        None,
        int,
        low=1,
        high=4096,
        operational=True,
    ),
    "report": Option("draw the figures and report.html", True, bool, operational=True),
}
SIMULATION = {
    "people": Option("simulated people in each cell", 1000, int, low=1, high=MOST_PEOPLE, sweeps=True),
}
SWEEP = {
    "design": Option(
        "how interval(low,high) ranges are sampled",
        "grid",
        choices=("grid", "lhs", "sobol"),
        shapes_design=True,
    ),
    "samples": Option(
        "points in an lhs or sobol design", None, int, low=1, high=MOST_CELLS, shapes_design=True
    ),
    "paired": Option(
        "swept keys that move together, as [ai.accuracy,ai.auroc]", None, list, shapes_design=True
    ),
    "conditions": Option(
        "a table with a column per setting and a row per condition", None, Path, shapes_design=True
    ),
    "replicates": Option(
        "independent repeats of each cell, with new people and noise",
        None,
        int,
        low=1,
        high=MOST_CELLS,
        shapes_design=True,
    ),
    "executor": Option("threads, dask, or a Dask scheduler's address", "threads", operational=True),
    "dry_run": Option("only print the cells, time and disk to expect", False, bool, operational=True),
}
