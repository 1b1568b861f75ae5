"""Each file format, loaded into the same raw grid: a header and the columns under it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from ..errors import InputError, one_line
from .names import normalise

MAX_BYTES = 2**30
MAX_CELLS = 250_000_000
MAX_COLUMNS = 20_000
HEADER_ROWS = 100
DELIMITERS = "\t,;|"  # Tab wins ties, so that a lone column keeps its decimal commas.

IsHeader = Callable[[str], bool]


class Grid(NamedTuple):
    headers: list[str]
    columns: list[pa.ChunkedArray]
    first_row: int
    notes: Sequence[str] = ()


def load(path: Path, is_header: IsHeader) -> Grid:
    suffix = path.suffix.lower()
    try:
        _check_size(path, path.stat().st_size)
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            return _from_workbook(path, is_header)
        if suffix in (".xls", ".ods", ".numbers", ".sav", ".mat", ".json", ".gz", ".zip"):
            raise InputError(f"{path}: {suffix} files cannot be read. Save it as CSV, TSV, xlsx or Parquet.")
        return _from_text(path, is_header)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or _briefly(error)}).") from error


def from_frame(frame: Any) -> Grid:
    for level in frame.index.names:
        if level is not None and level not in frame.columns:
            frame = frame.reset_index(level)
    return Grid([str(name) for name in frame.columns], [to_arrow(cells) for _, cells in frame.items()], 1)


def to_arrow(series: Any) -> pa.ChunkedArray:
    """A pandas column as numbers, booleans or else text, with nulls for what is missing."""
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed types.
        pairs = zip(series, series.isna(), strict=True)
        cells = pa.array([None if missing else str(cell) for cell, missing in pairs], pa.string())
    return _plain(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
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
    return Grid([table.column_names[i] for i in kept], [_plain(table.column(i)) for i in kept], 1)


class _Header(NamedTuple):
    rank: tuple[int, int]  # Known names, then filled cells.
    row: int
    cells: list[str]


def _find_header(rows: Iterable[list[str]], is_header: IsHeader) -> _Header:
    best = _Header((0, 0), 0, [])
    try:
        for number, cells in enumerate(islice(rows, HEADER_ROWS), 1):
            names = [name for name in map(normalise, cells) if name]
            rank = (sum(map(bool, map(is_header, set(names)))), len(names))
            if rank > best.rank:
                best = _Header(rank, number, cells)
            if len(names) > 2 and best.rank[0] == len(names) == rank[1]:
                break
    except csv.Error:
        pass  # The wrong delimiter, or a fault that the full reading reports with its row.
    return best


def _title_note(header: _Header) -> list[str]:
    return [f"The header is in row {header.row}; the rows above it were skipped."] if header.row > 1 else []


def _from_text(path: Path, is_header: IsHeader) -> Grid:
    advice = "Save it as 'CSV UTF-8', xlsx or Parquet."
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, row {row}: not UTF-8 text. {advice}") from error
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text. {advice}")

    def records(delimiter: str, strict: bool) -> Iterator[list[str]]:
        lines = (match[0] for match in re.finditer(r".*\n|.+", text))
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    found = {mark: _find_header(records(mark, False), is_header) for mark in DELIMITERS}
    delimiter = max(found, key=lambda mark: found[mark].rank)
    header = found[delimiter]
    if not header.cells:
        raise InputError(f"{path}: no table found; the file is empty or its first quote is never closed.")
    width = len(header.cells)
    rows = text.count("\n") + (not text.endswith("\n")) - header.row
    _check_size(path, cells=rows * width, columns=width)
    # Arrow is many times faster than csv, but takes even rows only, and overlooks an unclosed quote.
    if '"' not in text or (text.count('"') % 2 == 0 and f'{delimiter} "' not in text):
        try:
            table = _parse(text, delimiter, width, skip=header.row)
            if table.num_rows == rows and '"' not in "".join(text.split("\n", header.row - 1)[:-1]):
                return Grid(header.cells, table.columns, header.row + 1, _title_note(header))
        except pa.ArrowInvalid:
            pass
    return _from_rows(path, records(delimiter, True), header, pads_silently=False)


def _parse(text: str, delimiter: str, width: int, skip: int = 0) -> pa.Table:
    names = [str(i) for i in range(width)]
    # Arrow's own memory: its threads let go of the input late, and would abort an exiting Python over bytes.
    content = pa.BufferOutputStream()
    content.write(text.encode())
    return pyarrow.csv.read_csv(
        pa.BufferReader(content.getvalue()),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, ignore_empty_lines=False, newlines_in_values='"' in text
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _from_rows(path: Path, rows: Iterable[list[str]], header: _Header, pads_silently: bool) -> Grid:
    """Even the rows out to the header's width."""
    width, number, short = len(header.cells), 0, []
    even = io.StringIO()
    write = csv.writer(even).writerow
    try:
        for number, cells in enumerate(rows, 1):
            if number <= header.row:
                continue
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"{path}, row {number}: {len(cells)} cells under {width} headers. Give every column a "
                    "header, and put double quotes around a value that holds the separator."
                )
            if len(cells) < width and not pads_silently and "".join(cells).strip():
                short.append(number)
            write(cells if len(cells) == width else (cells + [""] * width)[:width])
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a double quote is out of place ({error}).") from error
    write([""] * width)  # Arrow refuses an empty text.
    notes = _title_note(header)
    if short:
        notes.append(f"Rows that end early ({len(short):,}, from row {short[0]}) got empty last cells.")
    return Grid(header.cells, _parse(even.getvalue(), ",", width).columns, header.row + 1, notes)


def _from_workbook(path: Path, is_header: IsHeader) -> Grid:
    from .workbooks import Workbook

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"), Workbook(path) as book:  # Warnings about styles.
            found = {title: _find_header(book.rows(title), is_header) for title in book.titles}
            title = max(found, key=lambda title: found[title].rank)
            header = found[title]
            if not header.cells:
                raise InputError(f"{path}: no table found; the workbook is empty.")
            rivals = [other for other in found if found[other].rank[0] == header.rank[0] > 0]
            if len(rivals) > 1:
                raise InputError(
                    f"{path}: sheets {rivals[0]!r} and {rivals[1]!r} both look like the table. "
                    "Save each in a file of its own."
                )
            rows = list(book.rows(title, strict=True))
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file provokes.
        raise InputError(f"{path}: not a readable xlsx file ({_briefly(error)}).") from error
    width = max(map(len, rows))
    _check_size(path, cells=len(rows) * width, columns=width)
    header = header._replace(cells=header.cells + [""] * (width - len(header.cells)))
    grid = _from_rows(path, rows, header, pads_silently=True)
    if sum(bool(other.cells) for other in found.values()) > 1:
        return grid._replace(notes=[f"Only the sheet {title!r} was read.", *grid.notes])
    return grid
