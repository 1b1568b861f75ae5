"""The one CSV writer for results, and the reader that undoes it."""

from __future__ import annotations

import codecs
import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.csv

from ...atomic import atomically
from ...errors import InputError
from .cells import FORMULA, pc, without_apostrophes
from .grids import to_arrow
from .names import NUMBER

if TYPE_CHECKING:
    import pandas as pd


_NAMES = ("person", "block", "condition", "group", "baseline")


def csv_header(names: Sequence[str], columns: Iterable[pa.ChunkedArray]) -> bytes:
    """The first line. Unless all text is ASCII, it begins with the byte-order mark that Excel needs."""
    inert = _inert(pa.chunked_array([list(names)], pa.string()))
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(inert.to_pylist())
    texts = [cells for cells in (inert, *columns) if cells.type == pa.string()]
    is_ascii = all(pc.all(pc.string_is_ascii(cells), min_count=0).as_py() for cells in texts)
    return (b"" if is_ascii else codecs.BOM_UTF8) + line.getvalue().encode()


def csv_rows(table: pa.Table) -> pa.Buffer:
    rows = pa.BufferOutputStream()
    inert = pa.table(list(map(_inert, table.columns)), names=table.column_names)
    pyarrow.csv.write_csv(inert, rows, pyarrow.csv.WriteOptions(include_header=False))
    return rows.getvalue()


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the frame's columns, all or nothing. Floats read back exactly, and NaN is an empty cell.

    Text is quoted, which is all that CSV offers to tell the id 007 from a number. Text that a spreadsheet
    would run as a formula gets a leading apostrophe, which `read_sheet` removes.
    """
    table = pa.table([to_arrow(cells) for _, cells in frame.items()], names=list(map(str, frame.columns)))
    try:
        with atomically(Path(path)) as draft, draft.open("wb") as file:
            file.write(csv_header(table.column_names, table.columns))
            file.write(csv_rows(table))
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from error


def read_written(path: Path, schema: pa.Schema | None = None) -> pd.DataFrame:
    """Reads a file that `write_csv` wrote. Without a schema, names stay text and other types are inferred."""
    converting = pyarrow.csv.ConvertOptions(
        column_types=schema or dict.fromkeys(_NAMES, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
    )
    table = pyarrow.csv.read_csv(path, None, pyarrow.csv.ParseOptions(newlines_in_values=True), converting)
    columns = [without_apostrophes(cells) if cells.type == pa.string() else cells for cells in table.columns]
    return pa.table(columns, names=table.column_names).to_pandas()


def _inert(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.type != pa.string():
        return cells
    risky = pc.match_substring_regex(cells, f"^{FORMULA}")
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, f"^{NUMBER}$"))
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)
