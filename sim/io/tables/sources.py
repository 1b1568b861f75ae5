"""From what the user typed as `data` to one sheet: a file, a DataFrame, or many files and their names."""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import InputError
from .grids import MAX_BYTES, IsHeader
from .names import natural_key, normalise, some
from .sheets import Sheet, read_sheet

MAX_FILES = 100_000
_FIELD = r"\{(\w+)\}"


def is_pattern(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    return bool(re.search(rf"[*?\[]|{_FIELD}", str(data))) and not os.path.exists(_home(data))  # noqa: PTH110


def _home(path: Any) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (pathlib raises for a name like ~notes.csv)


def find_files(pattern: str | os.PathLike[str]) -> dict[str, dict[str, str]]:
    """The files that match, in natural order, each with the text of the pattern's {fields}."""
    pattern = Path(_home(pattern)).as_posix()
    wildcards = re.sub(f"(?:{_FIELD})+", "?*", pattern)
    paths = []
    for path in map(Path, glob.iglob(wildcards, recursive=True)):  # noqa: PTH207
        if path.is_file() and not path.name.startswith("~$"):  # Excel's lock files.
            paths.append(path)
        if len(paths) > MAX_FILES:
            raise InputError(f"{pattern}: more than {MAX_FILES:,} files match.")
    if not paths:
        raise InputError(f"{pattern}: no file matches.")
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise InputError(f"{pattern}: too large. The files may hold {MAX_BYTES / 2**30:g} GiB in all.")
    names = sorted({path.as_posix() for path in paths}, key=natural_key)
    return {name: _fields(pattern, name) for name in names}


def _fields(pattern: str, path: str) -> dict[str, str]:
    fields = [normalise(name) for name in re.findall(_FIELD, pattern)]
    if not fields:
        return {}
    readings = []
    for greed in ("", "?"):  # A name that splits in just one way reads the same from both ends.
        pieces = {"**/": "(?:.*/)?", "*": f"[^/]*{greed}"}
        regex = ""
        for token in re.findall(r"\*\*/|\{\w+\}|\[[^/\]]+\]|.", pattern):
            if re.fullmatch(_FIELD, token):
                regex += f"([^/]+{greed})"
            else:
                regex += pieces.get(token) or ("[^/]" if token == "?" or token[1:] else re.escape(token))
        if not (match := re.fullmatch(regex, path, re.IGNORECASE)):
            raise InputError(f"{path}: the name does not fit {pattern}.")
        readings.append(match.groups())
    # Before a trailing *, a field ends at the first separator: {person}_*.csv suits dates and times.
    first, second = readings
    if (
        first[:-1] == second[:-1]
        and re.search(r"\}[^{}*/]+\*[^{}]*$", pattern)
        and first[-1].startswith(second[-1])
    ):
        first = second
    if first != second:
        raise InputError(
            f"{path}: the name fits {pattern} in two ways, as ({', '.join(first)}) and as "
            f"({', '.join(second)}). Spell out more of the name in the pattern."
        )
    found = dict(zip(fields, first, strict=True))
    if any(found[field] != text for field, text in zip(fields, first, strict=True)):
        raise InputError(f"{path}: a field that {pattern} repeats has two different values.")
    return found


def read_files(
    pattern: str | os.PathLike[str], is_header: IsHeader, header_of: Callable[[str], str | None]
) -> list[Sheet]:
    """Each matching file, with its name's fields as columns."""
    sheets = []
    for path, fields in find_files(pattern).items():
        sheet = read_sheet(path, is_header)
        for field, text in fields.items():
            sheet = with_constant(sheet, header_of(field) or field, text)
        sheets.append(sheet)
    return sheets


def with_constant(sheet: Sheet, name: str, text: str) -> Sheet:
    """Add a column that the file's name gives. One that is there already must agree with it."""
    if name in sheet:
        codes, texts = sheet.coded(name)
        same = ("", text.lower(), text.lower().lstrip("0"))  # Spreadsheets drop leading zeros.
        differs = [cell.lower() not in same for cell in texts]
        # Score lines and the like may fill the column too; they stay as they are, for a filter to remove.
        bad = np.array(differs)[codes]
        if bad.mean() >= 0.5:
            sheet.refuse(bad, name, f"differs from {text!r} in the file's name.")
        cells = pa.chunked_array([np.where(bad, sheet.text(name), text).tolist()], pa.string())
    else:
        cells = pa.chunked_array([pa.repeat(text, len(sheet))])
    return replace(sheet, columns=sheet.columns | {name: cells}, headers={name: name} | sheet.headers)


def stack(sheets: list[Sheet], source: str) -> Sheet:
    """One sheet that remembers each row's file. A column that a file lacks is empty in its rows."""
    headers = {name: header for sheet in sheets for name, header in sheet.headers.items()}
    notes = [f"Files that match {source}: {len(sheets):,}."]
    columns, lacking = {}, Counter[str]()
    for name in dict.fromkeys(name for sheet in sheets for name in sheet.columns):
        chunks = []
        for sheet in sheets:
            lacking[name] += name not in sheet
            cells = sheet.columns[name].chunks if name in sheet else [pa.nulls(len(sheet), pa.string())]
            chunks += [chunk if chunk.type == pa.string() else chunk.cast(pa.string()) for chunk in cells]
        columns[name] = pa.chunked_array([pa.concat_arrays(chunks)])
    if partial := [headers[name] for name in +lacking]:
        notes.append(f"Columns that some files lack are empty in their rows: {some(partial, 20)}.")
    files_of_note: dict[str, list[str]] = {}
    for sheet in sheets:
        for note in sheet.notes:
            files_of_note.setdefault(note, []).append(sheet.source)
    notes += [f"{some(files, 2)}: {note}" for note, files in files_of_note.items()]
    return Sheet(
        source,
        columns,
        headers,
        np.concatenate([sheet.lines for sheet in sheets]),
        tuple(notes),
        files=[sheet.source for sheet in sheets],
        file_of_row=np.repeat(np.arange(len(sheets)), [len(sheet) for sheet in sheets]),
    )
