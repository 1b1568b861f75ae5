"""The one reader of users' tables: CSV, TSV, JSON, xlsx, Parquet and DataFrames.

A `row` argument is an index into the sheet, from 0. Messages give the row's number in its file.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...errors import InputError, suggest
from . import grids
from .cells import (
    MISSING,
    NO,
    YES,
    Floats,
    Ints,
    Mask,
    among,
    mask,
    null_if_empty,
    pc,
    trimmed,
    without_apostrophes,
)
from .grids import Grid, IsHeader
from .names import NUMBER, normalise
from .thousands import MARKS, is_doubtful, marks_decimals, shows_decimal

if TYPE_CHECKING:
    import pandas as pd

_PADDING = " \t\xa0\ufeff`:-"  # With what makes Markdown's fences and rules.


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table's columns by normalised name, and where each row came from."""

    source: str
    columns: dict[str, pa.ChunkedArray]
    headers: dict[str, str]  # As the user wrote them.
    lines: Ints  # Each row's number in its file.
    files: NDArray[np.object_]  # Each row's file, since a sheet may be stacked from several.
    notes: list[str]  # What was skipped, derived or filled in. Each step of the reading adds to it.
    levels: dict[str, pd.CategoricalDtype] = field(default_factory=dict)  # Of its factors, by header.
    _strings: dict[str, pa.ChunkedArray] = field(default_factory=dict, init=False, repr=False)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def has_values(self, name: str) -> bool:
        """Whether the column is there, and has anything in it."""
        return name in self and bool(pc.any(pc.not_equal(self.strings(name), "")).as_py())

    def place(self, row: int) -> str:
        return f"{self.files[row]}, row {self.lines[row]}"

    def error(self, row: int | None, name: str | None, message: str) -> InputError:
        """The error to raise about a cell, or, with None, about a whole row, column or file."""
        column = f", column {self.headers.get(name, name)}" if name else ""
        place = self.source if row is None else self.place(row)
        return InputError(" ".join(f"{place}{column}: {message}".splitlines()))

    def refuse(self, bad: Mask, name: str, message: str) -> None:
        """Raise about the first bad cell, if any. The message follows the cell's quoted text."""
        if bad.any():
            row = int(bad.argmax())
            cell = self.strings(name)[row].as_py()
            shown = repr(cell if len(cell) < 60 else cell[:57] + "…") if cell else "an empty cell"
            raise self.error(row, name, f"{shown} {message}")

    def take(self, rows: Mask) -> Sheet:
        """The sheet with only the marked rows."""
        if rows.all():
            return self
        kept = pa.array(rows)
        columns = {name: cells.filter(kept) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows], files=self.files[rows])

    def _column(self, name: str) -> pa.ChunkedArray:
        if name not in self.columns:
            raise self.error(None, name, f"no such column. {suggest(name, self.columns)}")
        return self.columns[name]

    def strings(self, name: str) -> pa.ChunkedArray:
        """The column's trimmed text, with "" where it is empty. `text` gives the same as a list."""
        if name not in self._strings:
            cells = self._column(name)
            if pa.types.is_floating(cells.type):
                cells = pc.if_else(pc.is_nan(cells), None, cells)
            self._strings[name] = without_apostrophes(trimmed(cells))
        return self._strings[name]

    def text(self, name: str) -> list[str]:
        return self.strings(name).to_pylist()

    def coded(self, name: str) -> tuple[Ints, list[str]]:
        """Each row's index into the column's distinct texts, and those texts."""
        coded = pc.dictionary_encode(self.strings(name).combine_chunks())
        return coded.indices.to_numpy().astype(np.int64), coded.dictionary.to_pylist()

    def numbers(self, name: str) -> Floats:
        """Finite floats, NaN where empty or NA. 0,5 and 50% are both 0.5."""
        return self._all_read(self.numbers_or_nan(name), name, "is not a number.")

    def flags(self, name: str) -> Floats:
        """0.0 or 1.0, NaN where empty or NA. TRUE/FALSE and yes/no are understood."""
        return self._all_read(self.flags_or_nan(name), name, "is not 0 or 1 (or TRUE/FALSE, yes/no).")

    def value(self, name: str) -> list[int | float | str]:
        """A number where the cell is one (an int if written as one), else its text."""
        if self._column(name).type == pa.bool_():
            return list(self.text(name))
        return [
            text if isnan(number) else int(text) if text.lstrip("+-").isdecimal() else number
            for text, number in zip(self.text(name), self.numbers_or_nan(name).tolist(), strict=True)
        ]

    def _all_read(self, values: Floats, name: str, message: str) -> Floats:
        """The values, provided that each NaN comes from a cell that is meant to be empty."""
        if (unread := np.isnan(values)).any():
            unread[unread] = ~among(self.strings(name).filter(unread), MISSING)
            self.refuse(unread, name, message)
        return values

    def flags_or_nan(self, name: str) -> Floats:
        values = self.numbers_or_nan(name)
        if (words := np.isnan(values)).any():
            cells = self.strings(name).filter(words)
            values[words] = np.where(among(cells, YES), 1, np.where(among(cells, NO), 0, np.nan))
        return np.where((values == 0) | (values == 1), values, np.nan)

    def numbers_or_nan(self, name: str) -> Floats:
        cells = self._column(name)
        if cells.type == pa.string():
            cells = self.strings(name)
            try:
                values = _floats(null_if_empty(cells))
            except pa.ArrowInvalid:
                values = self._loose_numbers(name)
            large = np.abs(values) >= 1
            if large.any() and pc.any(pc.greater(pc.binary_length(cells.filter(large)), 4)).as_py():
                self.refuse_thousands([name])  # It takes five characters to write 1.000.
        else:  # Through text, a 32-bit 0.1 stays 0.1.
            values = _floats(cells.cast(pa.string()) if cells.type == pa.float32() else cells)
        return np.where(np.isfinite(values), values, np.nan)

    def _loose_numbers(self, name: str) -> Floats:
        coded = pc.dictionary_encode(self.strings(name).combine_chunks())  # Each spelling is read once.
        cells = pa.chunked_array([coded.dictionary])
        cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), ",", ".")
        cells = pc.replace_substring_regex(cells, r"[\s\p{Zs}]*%$", "e-2")
        values = _floats(pc.if_else(pc.match_substring_regex(cells, f"^{NUMBER}$"), cells, None))
        return values[coded.indices.to_numpy()]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        texts = [self.strings(name) for name, cells in self.columns.items() if cells.type == pa.string()]
        return {mark for mark in MARKS if any(shows_decimal(cells, mark) for cells in texts)}

    def refuse_thousands(self, names: Sequence[str], counts: bool = False) -> None:
        """Refuse a 1.000 or 1,000 that may be a thousand, in columns that share a unit or hold counts."""
        names = [name for name in names if name in self and self.columns[name].type == pa.string()]
        spellings = pa.chunked_array([pc.unique(self.strings(name)) for name in names], pa.string())
        for mark in MARKS:
            if counts or not marks_decimals(spellings, mark, lambda: self._decimal_marks):
                message = (
                    f"is ambiguous: {mark!r} may mark decimals or thousands. Write a thousand as 1000, "
                    "and a decimal with a point and more or fewer than three places."
                )
                for name in names:
                    self.refuse(is_doubtful(self.strings(name), mark), name, message)


def _floats(cells: pa.ChunkedArray) -> Floats:
    return cells.cast(pa.float64(), safe=False).to_numpy()


def read_sheet(
    path: str | os.PathLike[str] | pd.DataFrame,
    is_header: IsHeader,
    naming: Callable[[Grid], tuple[Grid, list[str]]] | None = None,
) -> Sheet:
    """Read a table. The header is the early row with the most names that `is_header` accepts.

    Columns go by their normalised headers, unless `naming` names them. Empty rows and repeats of the header
    are left out. Limits are in `grids`.
    """
    if isinstance(path, str | os.PathLike):
        source, grid = str(path), grids.load(Path(os.path.expanduser(path)), is_header)  # noqa: PTH111
    elif hasattr(path, "columns") and hasattr(path, "iloc"):
        source, grid = "DataFrame", grids.from_frame(path)
    else:
        raise InputError(f"A table must be a file's path or a pandas DataFrame, not {type(path).__name__}.")
    grid, names = naming(grid) if naming else (grid, map(normalise, grid.headers))
    columns, headers, levels = {}, {}, {}
    for position, (name, header, cells) in enumerate(zip(names, grid.headers, grid.columns, strict=True), 1):
        if not name and _rows_of([cells], [""]).size == len(cells):
            continue  # An empty column with no header.
        if name in columns and is_header(name):
            raise InputError(f"{source}, column {name}: two columns have this name. Rename or remove one.")
        while not name or name in columns:
            name = header = f"{name or 'column'}_{position}"
        columns[name], headers[name] = cells, " ".join(header.split())
        if position - 1 in grid.levels:
            levels[headers[name]] = grid.levels[position - 1]
    if not columns:
        raise InputError(f"{source}: no table found.")
    cells = list(columns.values())
    kept = np.ones(len(cells[0]), bool)
    kept[_rows_of(cells, [""] * len(cells))] = False
    notes = list(grid.notes)
    if (repeats := _rows_of(cells, list(headers.values()))).size:
        kept[repeats] = False
        notes.append(f"Repeats of the header ({repeats.size:,}) were skipped.")
    if not kept.any():
        raise InputError(f"{source}: no rows under the header.")
    lines, files = np.arange(len(kept)) + grid.first_row, np.broadcast_to(np.array(source, object), len(kept))
    return Sheet(source, columns, headers, lines, files, notes, levels).take(kept)


def sheet_of(frame: pd.DataFrame) -> Sheet:
    """A frame that has been read already, with all its rows and under its present names."""
    columns = {str(name): grids.to_arrow(cells) for name, cells in frame.items()}
    files = np.broadcast_to(np.array("The data", object), len(frame))
    return Sheet("The data", columns, {name: name for name in columns}, np.arange(len(frame)) + 1, files, [])


def _rows_of(columns: list[pa.ChunkedArray], texts: list[str]) -> Ints:
    """The rows that hold just these texts. Few are left to check after the first column."""
    rows = np.arange(len(columns[0]))
    for cells, text in zip(columns, texts, strict=True):
        if not rows.size:
            break
        cells = cells if rows.size == len(cells) else cells.take(rows)
        cells = pc.utf8_trim(cells.cast(pa.string()).fill_null(""), _PADDING)
        rows = rows[mask(pc.equal(cells, text.strip(_PADDING)))]
    return rows
