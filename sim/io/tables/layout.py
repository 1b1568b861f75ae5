"""The trial table's columns, and the settings that say how a user's file differs from it."""

import math
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, cast

from ....scenarios.explanations import EXPLANATION
from ....scenarios.observations import Rating
from ....scenarios.task import DELEGATION, Task
from ...errors import InputError, suggest
from .names import normalise

LABELS = ("person", "block", "item", "condition", "group", "adviser")
"""Columns of names that any table may have."""


def recorded(task: Task, kind: str) -> tuple[str, ...]:
    """A task's observed fields of one kind, or with `rating`, the ratings that a fit scores."""
    if kind == "rating":
        return *task.scored_ratings, *task.rated_numbers
    ratings = {*task.observed(Rating), *task.rated_numbers}
    return tuple(name for name in task.observations if name not in ratings and task.fields[name].kind == kind)


@cache
def column_names(task: Task) -> tuple[str, ...]:
    """Every column that has a meaning in a table of the task."""
    sources = [source for derivation in task.derivations.values() for source in derivation.sources]
    fields = [
        name for kind in ("share", "flag", "points", "rating", "number") for name in recorded(task, kind)
    ]
    return tuple(dict.fromkeys((*LABELS, "trial", *fields, "carry_on", *task.table.answers, *sources)))


# Those of the standard trial table.
COLUMNS, OUTCOMES, ANSWERS = column_names(DELEGATION), DELEGATION.table.outcomes, DELEGATION.table.answers
RATINGS, PAYOFFS = recorded(DELEGATION, "rating"), recorded(DELEGATION, "points")


class Setting(NamedTuple):
    meaning: str
    default: Any


SETTINGS = {
    "columns": Setting("your header for a column: columns.person=Subject; null ignores the column", {}),
    "keep": Setting("keep only these rows: keep.phase=main, keep.rt='{min:0.2,max:5}'", {}),
    "drop": Setting("leave out these rows: drop.block='[practice,demo]'; null stands for an empty cell", {}),
    "scale": Setting("map to 0-1: scale.ratings='[0,100]', scale.difficulty='{easy:0.2,hard:0.8}'", {}),
    "numbering": Setting("what orders trials: column (the trial column) or file (row order)", "column"),
    "difficulty": Setting("its source: column, or items (others' accuracy on the same item)", "column"),
    "block_order": Setting("blocks in the order run, for carry_on where trial numbers restart", []),
}


class Span(NamedTuple):
    """A filter's bounds, or the values of a scale that become 0 and 1."""

    start: float
    stop: float


Cell = str | int | float | bool | None
Filter = Span | tuple[Cell, ...]
Scale = Span | Mapping[Cell, Any]


@dataclass(frozen=True)
class Layout:
    """How to read a trial table. `SETTINGS` explains the fields; headers are held normalised."""

    columns: Mapping[str, str | None] = field(default_factory=dict)
    keep: Mapping[str, Filter] = field(default_factory=dict)
    drop: Mapping[str, Filter] = field(default_factory=dict)
    scale: Mapping[str, Scale] = field(default_factory=dict)
    numbering: str = "column"
    difficulty: str = "column"
    block_order: tuple[str, ...] = ()
    task: Task = DELEGATION
    id_parts: tuple[str, ...] = ()  # Headers that name a person together.
    options: int | None = None  # `scenario.options`, where the user has given it.
    takes_design: bool = False  # Whether a table without responses is welcome.

    @classmethod
    def from_settings(
        cls, settings: Mapping[str, Any], task: Task = DELEGATION, options: int | None = None
    ) -> "Layout":
        """Validate nested settings, such as {"columns": {"person": "Subject"}}.

        `options` is the number of answers that a trial offered. Without it, the table must show that.
        """
        if options is not None and not (_is_number(options) and options >= 2 and options % 1 == 0):
            raise InputError(f"scenario.options must be a whole number, 2 or more, not {options!r}.")
        given = {key: setting.default for key, setting in SETTINGS.items()}
        given |= {key: v for key, v in _section(settings, "", SETTINGS).items() if v is not None}
        plain = cls(task=task)
        columns = _section(given["columns"], "columns.", plain.sought)
        id_parts = columns.pop("person") if _is_list(columns.get("person")) else ()
        scalable = (*plain.recorded("share", "rating", "flag"), *plain.manipulations)
        scales = _section(given["scale"], "scale.", (*scalable, "carry_on", *plain.answers, "ratings"))
        layout = cls(
            columns={name: _header(name, header) for name, header in columns.items()},
            keep=dict(_filters(given["keep"], "keep")),
            drop=dict(_filters(given["drop"], "drop")),
            scale={name: _scale(name, v, plain) for name, v in scales.items() if v is not None},
            numbering=_choice("numbering", given["numbering"], ("column", "file")),
            difficulty=_choice("difficulty", given["difficulty"], ("column", "items")),
            block_order=_block_order(given["block_order"]),
            task=task,
            id_parts=tuple(map(normalise, id_parts)),
            options=options and int(options),
        )
        if layout.difficulty == "items" and "difficulty" not in layout.names:
            raise InputError(
                f"difficulty=items would have no effect: the {task.name} task has no difficulty."
            )
        if layout.numbering == "file" and layout.block_order:
            raise InputError("block_order cannot be used with numbering=file, which orders the blocks too.")
        if layout.difficulty == "items" and layout.columns.get("difficulty"):
            raise InputError("Difficulty comes from columns.difficulty or from difficulty=items, not both.")
        if layout.difficulty == "items" and "difficulty" in layout.scale:
            raise InputError(
                "scale.difficulty cannot be used with difficulty=items, which is on 0-1 already."
            )
        return layout

    @property
    def names(self) -> tuple[str, ...]:
        """Every column that has a meaning in a table of the task."""
        return column_names(self.task)

    @property
    def manipulations(self) -> tuple[str, ...]:
        """The columns whose labels say where the advice had a manipulation. They serve as covariates too."""
        return (EXPLANATION,) if self.task.standard_agents and EXPLANATION not in self.names else ()

    @property
    def sought(self) -> tuple[str, ...]:
        """Every column that the reader looks for, and that the setting `columns` may name."""
        return *self.names, *self.manipulations

    @property
    def answers(self) -> tuple[str, ...]:
        """The task's columns of answers among classes."""
        return self.task.table.answers

    def recorded(self, *kinds: str) -> list[str]:
        """The task's observed fields of these kinds."""
        return [name for kind in kinds for name in recorded(self.task, kind)]

    def derivable(self, present: Container[str]) -> list[str]:
        """The task's columns that can be worked out from those that are present."""
        derivations = self.task.derivations.items()
        return [name for name, how in derivations if all(source in present for source in how.sources)]

    def is_flag(self, name: str) -> bool:
        return name in (*self.recorded("flag"), "carry_on", *self.manipulations)

    def header(self, name: str) -> str | None:
        """Where to look for a column; None if it is to be ignored."""
        return self.columns.get(name, name)

    def renamed_answers(self, name: str) -> Mapping[Cell, Cell]:
        """The scale of a column of answers, which is never a span."""
        return cast(Mapping[Cell, Cell], self.scale.get(name, {}))


def _section(settings: Any, prefix: str, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise InputError(f"{prefix[:-1] or 'A layout'} takes named settings, as in {prefix}NAME=VALUE.")
    for key in settings:
        if key not in known:
            raise InputError(f"{prefix}{key} is not a setting. {suggest(str(key), known)}")
    return dict(settings)


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _choice(key: str, value: Any, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise InputError(f"{key} must be {' or '.join(choices)}, not {value!r}.")
    return value


def _header(name: str, header: Any) -> str | None:
    if header is None:
        return None
    if not isinstance(header, str | int) or not normalise(header):
        raise InputError(f"columns.{name} must be one header from the file, or null, not {header!r}.")
    return normalise(header)


def _filters(settings: Any, key: str) -> Iterator[tuple[str, Filter]]:
    if not isinstance(settings, Mapping):
        raise InputError(f"{key} takes a column and its values, as in {key}.phase=practice.")
    for name, rule in settings.items():
        path = f"{key}.{name}"
        header = normalise(path.partition(".")[2])
        if isinstance(rule, Mapping) and rule and set(rule) <= {"min", "max"}:
            span = Span(rule.get("min", -math.inf), rule.get("max", math.inf))
            if not all(map(_is_number, rule.values())) or span.start > span.stop:
                raise InputError(f"{path}: min and max must be numbers, with min no greater than max.")
            yield header, span
        elif isinstance(rule, Mapping) and rule:  # A header with dots, which Hydra nests.
            yield from _filters(rule, path)
        else:
            values: tuple[Any, ...] = tuple(rule) if _is_list(rule) else (rule,)
            if not values or not all(isinstance(value, Cell) for value in values):
                raise InputError(
                    f"{path} must be a value, a list of values or {{min:A,max:B}}, not {rule!r}."
                )
            yield header, values


def _scale(name: str, scale: Any, layout: Layout) -> Scale:
    if isinstance(scale, Mapping) and scale:
        for label, value in scale.items():
            if name in layout.answers:
                wanted, fits = "an answer", isinstance(value, Cell)
            elif layout.is_flag(name):
                wanted, fits = "0 or 1", value in (0, 1, None)
            else:
                wanted = "a number from 0 to 1"
                fits = value is None or (_is_number(value) and 0 <= value <= 1)
            if not fits:
                hint = " A range is written [low,high]." if label in ("min", "max") else ""
                raise InputError(f"scale.{name}: {label} must map to {wanted} or null, not {value!r}.{hint}")
        return dict(scale)
    if name in layout.answers:
        raise InputError(f"scale.{name} must rename answers, as in {{f:left,j:right}}.")
    if _is_list(scale) and len(scale) == 2 and all(map(_is_number, scale)) and scale[0] != scale[1]:
        return Span(*scale)
    raise InputError(
        f"scale.{name} must be the two values that become 0 and 1, as in [1,5], or labels, as in "
        f"{{low:0,high:1}}, not {scale!r}."
    )


def _block_order(names: Any) -> tuple[str, ...]:
    if not _is_list(names) or len(set(map(str, names))) < len(names):
        raise InputError(f"block_order must list each block once, as in [normal,degraded], not {names!r}.")
    return tuple(map(str, names))
