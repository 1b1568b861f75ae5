"""Parts of a trial table: the rows to fit, its conditions, and stretches of trials."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...config.formula_columns import read_columns
from ...errors import InputError, suggest
from ...inference.design import Design
from ...inference.steps import Steps
from ...io.tables.filters import apply_filters
from ...io.tables.labels import check_groups
from ...io.tables.layout import Layout
from ...io.tables.names import normalise
from ...io.tables.sheets import sheet_of

USUAL_COLUMNS = ("condition", "adviser", "block")
MOST_CONDITIONS, STRETCHES = 60, 6
BLANK = "(blank)"


def by_column(train: Mapping[str, Any]) -> dict[str, Any]:
    """Returns each column's rule in `train`, where Hydra has nested those with a dot in their name."""
    rules = {}
    for name, rule in train.items():
        if isinstance(rule, Mapping) and not set(rule) <= {"min", "max"}:
            rules |= {f"{name}.{rest}": inner for rest, inner in by_column(rule).items()}
        else:
            rules[name] = rule
    return rules


def training_rows(frame: pd.DataFrame, train: Mapping[str, Any]) -> Array:
    """Marks the rows that `keep` would keep."""
    sheet = sheet_of(frame)
    try:
        return np.isin(sheet.lines, apply_filters(sheet, Layout.from_settings({"keep": train})).lines)
    except InputError as error:
        raise InputError(str(error).replace("keep.", "train.")) from None


def conditions(
    frame: Any, rows: Array, by: Sequence[str], train: Sequence[str]
) -> dict[tuple[str, str], Array]:
    """Splits `rows`, which are positions in `frame`, by column and level. A blank counts as a level.

    The columns in `by` are crossed. Without any, those in `train` and the usual ones are taken in turn.
    """
    named = [normalise(str(name)) for name in by]
    for name in named:
        if name not in frame:
            raise InputError(f"by: the data has no column {name}. {suggest(name, map(str, frame.columns))}")
    usual = [name for name in dict.fromkeys((*map(normalise, train), *USUAL_COLUMNS)) if name in frame]
    shares = {}
    for names in [named] if named else [[name] for name in usual]:
        codes, levels = zip(*(_levels(frame[name].iloc[rows]) for name in names), strict=True)
        cells, cell = np.unique(np.column_stack(codes), axis=0, return_inverse=True)
        if named and not 1 <= len(cells) <= MOST_CONDITIONS:
            raise InputError(f"by gives {len(cells):,} conditions, and must give 1 to {MOST_CONDITIONS}.")
        if named or 2 <= len(cells) <= MOST_CONDITIONS:
            for name in names:
                check_groups(frame, name)
            for at, positions in enumerate(cells):
                level = ", ".join(texts[code] for texts, code in zip(levels, positions, strict=True))
                shares[", ".join(names), level] = rows[cell.ravel() == at]
    return shares


def _levels(column: pd.Series) -> tuple[Array, list[str]]:
    """Returns each row's position among the column's levels, and their names. Empty cells come last."""
    codes, levels = pd.factorize(column, sort=True)
    return np.where(codes < 0, len(levels), codes), [*map(str, levels), BLANK]


def stretches(person: Array, with_ai: Array, rows: Array) -> dict[tuple[int, int], Array]:
    """Splits `rows` into stretches, keyed by first and last number among each person's trials with an AI."""
    number = pd.Series(with_ai).groupby(person).cumsum().to_numpy()[rows]
    levels = np.unique(number)
    parts = np.array_split(levels, min(STRETCHES, len(levels)))
    return {(int(part[0]), int(part[-1])): rows[np.isin(number, part)] for part in parts}


def on_every_row(fitted: Design, whole: Steps) -> Design:
    """Returns the design of a fit of some rows, carried over to the whole table."""
    values = np.ones((len(whole.frame), len(fitted.terms)))
    expressions = [part.read("effects") for term in fitted.terms for part in term.parts]
    columns = read_columns("effects", expressions, whole.frame)
    for at, term in enumerate(fitted.terms):
        for part in term.parts:
            values[:, at] *= part.values("effects", columns)
    if np.isfinite(values).all() and np.ptp(fitted.values, axis=0).all():
        return replace(fitted, values=values, first_trial=whole.first_trial)
    raise InputError(
        "effects: the rows in train cannot give these terms for the others. Every level must be among those "
        "rows, and every number must vary in them."
    )
