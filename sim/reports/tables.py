"""Lays a table out so that every column fits a tablet's screen and a printed page."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

# In CSS pixels, for the widest of the usual fonts at report.html's size.
PAGE, PADDING = 710, 12
NARROW, WIDE, IDEOGRAPH = 5.2, 8.3, 13
LONGEST_UNBROKEN, WRAPPED = 28, 12
"""In letters: a longer cell wraps, in a column at least as wide as the second."""


def _pixels(text: str) -> float:
    return sum(
        NARROW if c in " .,-fijlrt" else WIDE if c < "\u2e80" and c not in "mwMW" else IDEOGRAPH for c in text
    )


class Column(NamedTuple):
    name: str
    cells: Sequence[str]
    is_text: bool

    @property
    def wraps(self) -> bool:
        return max(map(len, self.cells), default=0) > LONGEST_UNBROKEN

    @property
    def width(self) -> float:
        cells = [WRAPPED * WIDE] if self.wraps else map(_pixels, self.cells)
        return PADDING + max([0, *cells, *map(_pixels, self.name.split())])


def naming_columns(frame: pd.DataFrame, settings: Collection[str]) -> int:
    """Counts how many of the first columns say which row is which."""
    results = (name not in settings and pd.api.types.is_float_dtype(cells) for name, cells in frame.items())
    return next((at for at, is_result in enumerate(results) if is_result), 1)


def _width(columns: Sequence[Column]) -> float:
    return sum(column.width for column in columns)


def in_parts(columns: list[Column], naming: int) -> list[list[Column]]:
    """Splits a table into parts that each fit the page.

    Each part repeats the first `naming` columns, or numbers its rows if those are too wide.
    """
    if _width(columns) <= PAGE:
        return [columns]
    repeated, rest = columns[:naming], columns[naming:]
    if not repeated or _width(repeated) > 0.6 * PAGE:
        numbers = [str(row + 1) for row in range(len(columns[0].cells))]
        repeated, rest = [Column("row", numbers, False)], columns
    parts = [list(repeated)]
    for column in rest:
        if _width([*parts[-1], column]) > PAGE:
            parts.append(list(repeated))
        parts[-1].append(column)
    return parts
