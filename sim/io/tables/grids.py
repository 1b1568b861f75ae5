"""Each file format, loaded into the same raw grid: a header and the columns under it."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ...errors import InputError, one_line
from .names import normalise
from .records import json_rows

MAX_BYTES = 2**30
MAX_CELLS = 250_000_000
MAX_COLUMNS = 20_000
HEADER_ROWS = 100
DELIMITERS = "\t;,|"
# Formats that are not read: their suffixes, and the Python that loads one as a DataFrame.
FOREIGN = {
    "a MATLAB": (".mat", "pandas.DataFrame(scipy.io.loadmat({}, simplify_cells=True)['VARIABLE'])"),
    "an R data": (".rdata .rda .rds", "pyreadr.read_r({}).popitem()[1]"),
    "an SPSS": (".sav .zsav", "pandas.read_spss({})"),
    "a Stata": (".dta", "pandas.read_stata({})"),
    "a NumPy": (".npy", "pandas.DataFrame(numpy.load({}))"),
    "an old Excel or OpenDocument": (".xls .xlsb .ods", "pandas.read_excel({})"),
    "a compressed": (".gz .bz2 .xz .zip", "pandas.read_csv({})"),
}
_QUOTING = "Give every column a header, and put double quotes around a value with a separator or a quote."
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')

IsHeader = Callable[[str], bool]
"""Whether a normalised name is one that the table is expected to have."""


class Grid(NamedTuple):
    headers: list[str]
    columns: list[pa.ChunkedArray]
    first_row: int = 1
    notes: Sequence[str] = ()
    levels: Mapping[int, Any] = {}
    """By position, the pandas dtype of each column that is a factor."""


def load(path: Path, is_header: IsHeader) -> Grid:
    suffix = path.suffix.lower()
    try:
        _check_size(path, path.stat().st_size)
        for kind, (suffixes, loading) in FOREIGN.items():
            if suffix in suffixes.split():
                raise InputError(
                    f"{path}: {kind} file, which trustsim does not read. Convert it in Python: "
                    f"{loading.format(repr(str(path)))}.to_csv('table.csv', index=False)"
                )
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            return _from_workbook(path, is_header)
        if suffix in (".json", ".jsonl", ".ndjson"):
            return _from_json(path, is_header)
        return _from_text(path, is_header)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or _briefly(error)}).") from error


def from_frame(frame: Any) -> Grid:
    for level in frame.index.names:
        if level is not None and level not in frame.columns:
            frame = frame.reset_index(level)
    levels = {at: dtype for at, dtype in enumerate(frame.dtypes) if dtype == "category"}
    return Grid(list(map(str, frame.columns)), [to_arrow(cells) for _, cells in frame.items()], levels=levels)


def to_arrow(series: Any) -> pa.ChunkedArray:
    """A pandas column as numbers, booleans or else text, with nulls for what is missing."""
    if series.dtype == "category":
        positions = series.cat.codes.to_numpy()
        return to_arrow(series.cat.categories.to_series()).take(pa.array(positions, mask=positions < 0))
    if series.dtype.name.startswith(("interval", "period")):  # Arrow would show their inner numbers.
        series = series.astype("string")
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed types.
        pairs = zip(series, series.isna(), strict=True)
        cells = pa.array([None if missing else str(cell) for cell, missing in pairs], pa.string())
    return _plain(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and booleans stay, a duration becomes its seconds, and anything else becomes text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_duration(cells.type):
        return pa.chunked_array([pa.array(cells.to_pandas().dt.total_seconds())])
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or cells.type == pa.bool_():
        return cells
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:  # Lists and the like.
        return pa.chunked_array([[None if c is None else str(c) for c in cells.to_pylist()]], pa.string())


def _briefly(error: Exception) -> str:
    return one_line(error)[:160]


def _check_size(path: Path, size: int = 0, cells: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError(
            f"{path}: too large. A table may hold {MAX_BYTES / 2**30:g} GiB unpacked, {MAX_CELLS:,} cells "
            f"and {MAX_COLUMNS:,} columns. Split it, or leave out columns that are not needed."
        )


def _from_parquet(path: Path) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            about = file.metadata
            size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            _check_size(path, size, about.num_rows * about.num_columns, about.num_columns)
            table = file.read()
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({_briefly(error)}).") from error
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    table = table.select(kept)
    factors = {at: cells for at, cells in enumerate(table.columns) if pa.types.is_dictionary(cells.type)}
    levels = {at: cells.to_pandas().dtype for at, cells in factors.items()}
    return Grid(table.column_names, list(map(_plain, table.columns)), levels=levels)


def _decoded(path: Path) -> str:
    from charset_normalizer import from_path

    # The encodings that Excel writes. The first that fits wins, whatever the text looks like or says.
    unjudged: Any = {"steps": 1, "chunk_size": 1, "threshold": math.inf, "preemptive_behaviour": False}
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], **unjudged).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: not text that can be read. Save it as 'CSV UTF-8', xlsx or Parquet.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def _from_json(path: Path, is_header: IsHeader) -> Grid:
    import pandas as pd

    text = _decoded(path)
    try:
        return from_frame(pd.DataFrame(json_rows(text, is_header), dtype=object))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not JSON with an object for each row ({_briefly(error)}).") from error


class _Header(NamedTuple):
    known: int
    filled: int
    row: int


def _find_header(rows: Iterable[Sequence[str]], is_header: IsHeader) -> _Header:
    """The early row with the most known names, and then the most filled cells."""
    best = _Header(0, 0, 0)
    for row, cells in enumerate(islice(rows, HEADER_ROWS)):
        names = [name for name in map(normalise, cells) if name]
        known = sum(map(is_header, set(names)))
        if (known, len(names)) > (best.known, best.filled):
            best = _Header(known, len(names), row)
        if known == len(names) > 2:
            break
    return best


def _under_header(columns: list[pa.ChunkedArray], row: int, notes: list[str]) -> Grid:
    if row:
        notes.append(f"The header is in row {row + 1}; the rows above it were skipped.")
    return Grid([c[row].as_py() for c in columns], [c[row + 1 :] for c in columns], row + 2, notes)


def _delimiter(lines: list[str], is_header: IsHeader) -> str:
    """Titles and decimal commas mislead the sniffer, so it sees only the header."""
    header = lines[_find_header((re.split(f'[{DELIMITERS}"]', line) for line in lines), is_header).row]
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(DELIMITERS, key=header.count, reverse=True)
    try:
        return sniffer.sniff(header, DELIMITERS).delimiter
    except csv.Error:
        return "\t"  # A lone column has no delimiter, and keeps its decimal commas.


def _refuse_spaced(path: Path, lines: list[str], is_header: IsHeader) -> None:
    """Spaces cannot show an empty cell, so the cells after one would move to other columns."""
    if _find_header((line.replace('"', " ").split() for line in lines), is_header).known > 1:
        raise InputError(f"{path}: its columns are separated by spaces. Save it with commas or tabs.")


def _from_text(path: Path, is_header: IsHeader) -> Grid:
    import pandas as pd

    text = _decoded(path)
    if not (lines := [line[0] for line in islice(re.finditer(".*\n|.+", text), HEADER_ROWS)]):
        raise InputError(f"{path}: no table found; the file is empty.")
    if lines[0].strip() == "*** Header Start ***":
        advice = "Open its .edat file in E-DataAid, and export that as tab-delimited text."
        raise InputError(f"{path}: an E-Prime log, which has no row for each trial. {advice}")
    sep = _delimiter(lines, is_header)
    if not any(sep in line for line in lines):
        _refuse_spaced(path, lines, is_header)
    quoted_cell = f'(?<![^\n{sep}]) *+"(?:[^"]++|"")*+"'
    widths = [row.count(sep) + 1 for row in re.sub(quoted_cell, "", "".join(lines)).split("\n")]
    line_count = text.count("\n") + (not text.endswith("\n"))
    _check_size(path, cells=line_count * max(widths), columns=max(widths))
    as_written: Any = {"dtype": str, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        cells = pd.read_csv(io.BytesIO(text.encode()), sep=sep, names=range(max(widths) + 1), **as_written)
    except pd.errors.ParserError as error:
        raise InputError(f"{path}: {_briefly(error).rpartition('error: ')[2]}. {_QUOTING}") from error

    # pandas lets both of these pass: a stray quote that swallows rows, and a row wider than the header.
    if len(cells) < line_count or text.count('"') % 2:
        for cell in re.finditer(f"{quoted_cell} *(?P<rest>[^\n{sep}])?", text):
            if cell["rest"]:
                row = text.count("\n", 0, cell.start()) + 1
                raise InputError(f"{path}, row {row}: a double quote is out of place. {_QUOTING}")
    row = _find_header(cells[: len(widths)].to_numpy(), is_header).row
    width = widths[row]
    if (too_wide := cells.iloc[row:, width:].ne("").any(axis=1)).any():
        raise InputError(f"{path}, row {too_wide.idxmax() + 1}: more cells than {width} headers. {_QUOTING}")
    notes = []
    if cells[width - 1][row:].eq("").any():
        notes = _short_rows(re.sub(quoted_cell, "x", text) if '"' in text else text, sep, row)
    return _under_header([to_arrow(cells[column]) for column in range(width)], row, notes)


def _short_rows(unquoted: str, sep: str, header_row: int) -> list[str]:
    """Returns a note if some rows lack cells, since one lost in the middle shifts all that follow it."""
    header, *rows = unquoted.split("\n")[header_row:]
    wanted = header.rstrip(sep + " ").count(sep)
    short = [at for at, row in enumerate(rows) if 0 < row.count(sep) < wanted and row.strip(sep + " ")]
    if not short:
        return []
    return [
        f"Rows with fewer cells than the header ({len(short):,}, first in row {header_row + short[0] + 2}) "
        "were read as if their last cells were empty. Check that no cell is missing earlier in the row."
    ]


def _from_workbook(path: Path, is_header: IsHeader) -> Grid:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            parts = {name: archive.read(name) for name in archive.namelist() if "worksheets/" in name}
            # Such a formula would read as empty.
            if cell := next(filter(None, map(_UNCOMPUTED.search, parts.values())), None):
                advice = "Open the workbook in a spreadsheet program and save it again."
                raise InputError(f"{path}, cell {cell[1].decode()}: a formula has no stored result. {advice}")
        with warnings.catch_warnings(action="ignore"):  # About styles.
            book: Any = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record too small a range, which would lose rows.
            sheets = {sheet.title: [list(map(_text, row)) for row in sheet] for sheet in book.worksheets}
        # In read-only mode, openpyxl does not list a sheet's merged cells.
        merged = {s.title: _MERGED.findall(parts.get(s._worksheet_path, b"")) for s in book.worksheets}
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file provokes.
        raise InputError(f"{path}: not a readable xlsx file ({_briefly(error)}).") from error
    headers = {title: _find_header(rows, is_header) for title, rows in sheets.items() if any(map(any, rows))}
    if not headers:
        raise InputError(f"{path}: no table found; the workbook is empty.")
    title, *others = sorted(
        headers, key=lambda title: (headers[title].known, headers[title].filled), reverse=True
    )
    if others and headers[others[0]].known == headers[title].known > 0:
        raise InputError(f"{path}: sheets {title!r} and {others[0]!r} both look like the table. Keep one.")
    width = max(map(len, sheets[title]))
    _check_size(path, cells=len(sheets[title]) * width, columns=width)
    notes = [f"Only the sheet {title!r} was read."] if others else []
    columns = list(map(list, zip_longest(*sheets[title], fillvalue="")))
    _fill_merged(columns, merged[title], headers[title].row)
    return _under_header([pa.chunked_array([c], pa.string()) for c in columns], headers[title].row, notes)


def _fill_merged(columns: list[list[str]], ranges: Iterable[bytes], header_row: int) -> None:
    """Gives a cell that is merged over several rows to each of them. A workbook stores it in the first."""
    from openpyxl.utils import range_boundaries

    for cells in ranges:
        left, top, _, bottom = (int(edge or 0) for edge in range_boundaries(cells.decode()))
        if top - 1 > header_row and left <= len(columns):
            column = columns[left - 1]
            for row in range(top, min(bottom, len(column))):
                column[row] = column[top - 1]


def _text(cell: Any) -> str:
    """A workbook's cell, as a CSV file would hold it."""
    value = cell.value.total_seconds() if isinstance(cell.value, timedelta) else cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and cell.has_style and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # An id shown as 007.
    if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(value)):
        return f"{value}0"  # A stored 1.125 is no thousand.
    return "" if value is None else str(value)
