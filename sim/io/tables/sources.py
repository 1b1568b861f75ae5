"""Many files as one sheet, from a pattern such as lab/{person}_{condition}.csv."""

import glob
import os
import re
from dataclasses import replace
from os.path import exists, expanduser  # pathlib's would raise for a name like ~notes.csv
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...errors import InputError
from ...notes import Routine
from .grids import MAX_BYTES
from .names import as_seen, natural_key, normalise, some
from .sheets import Sheet

MAX_FILES = 100_000
_FIELD = r"\{(\w+)\}"


def is_pattern(data: object) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    return bool(re.search(rf"[*?\[]|{_FIELD}", str(data))) and not exists(expanduser(data))  # noqa: PTH110, PTH111


def find_files(pattern: str | os.PathLike[str]) -> dict[str, dict[str, str]]:
    """The files that match, in natural order, each with the text of the pattern's {fields}."""
    pattern = Path(expanduser(pattern)).as_posix()  # noqa: PTH111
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


def _captured(pattern: str, path: str, lazy: bool) -> tuple[str, ...]:
    """The text of each of the pattern's {fields}: as long as can be or, if `lazy`, as short."""
    greed, regex = "?" if lazy else "", ""
    wildcards = {"**/": "(?:.*/)?", "*": f"[^/]*{greed}", "?": "[^/]"}
    for token in re.findall(r"\*\*/|\{\w+\}|\[[^/\]]+\]|.", pattern):
        if re.fullmatch(_FIELD, token):
            regex += f"([^/]+{greed})"
        else:  # A longer token is a [set] of letters, which glob has already checked.
            regex += wildcards.get(token, "[^/]" if len(token) > 1 else re.escape(token))
    if not (match := re.fullmatch(regex, path, re.IGNORECASE)):
        raise InputError(f"{path}: the name does not fit {pattern}.")
    return match.groups()


def _fields(pattern: str, path: str) -> dict[str, str]:
    if not (fields := [normalise(name) for name in re.findall(_FIELD, pattern)]):
        return {}
    long, short = _captured(pattern, path, lazy=False), _captured(pattern, path, lazy=True)
    # Before a trailing *, a field ends at the first separator: {person}_*.csv suits dates and times.
    trailing_star = re.search(r"\}[^{}*/]+\*[^{}]*$", pattern)
    if long != short and not (trailing_star and long[:-1] == short[:-1] and long[-1].startswith(short[-1])):
        raise InputError(
            f"{path}: the name fits {pattern} in two ways, as ({', '.join(long)}) and as "
            f"({', '.join(short)}). Spell out more of the name in the pattern."
        )
    if len(set(zip(fields, short, strict=True))) > len(set(fields)):
        raise InputError(f"{path}: a field that {pattern} repeats has two different values.")
    return dict(zip(fields, short, strict=True))


def with_constant(sheet: Sheet, name: str, text: str) -> Sheet:
    """Add a column that the file's name gives. One that is there already must agree with it."""
    text = as_seen(text)
    if name in sheet:
        codes, texts = sheet.coded(name)
        same = ("", text.lower(), text.lower().lstrip("0"))  # Spreadsheets drop leading zeros.
        # Score lines and the like may fill the column too; they stay as they are, for a filter to remove.
        bad = np.array([cell.lower() not in same for cell in texts])[codes]
        if bad.mean() >= 0.5:
            sheet.refuse(bad, name, f"differs from {text!r} in the file's name.")
        cells = pa.chunked_array([np.where(bad, sheet.text(name), text).tolist()], pa.string())
    else:
        cells = pa.chunked_array([pa.repeat(text, len(sheet))])
    return replace(sheet, columns=sheet.columns | {name: cells}, headers={name: name} | sheet.headers)


def stack(sheets: list[Sheet], source: str) -> Sheet:
    """One sheet that remembers each row's file. A column that a file lacks is empty in its rows."""
    headers = {name: header for sheet in sheets for name, header in sheet.headers.items()}
    tables = [pa.table({name: c.cast(pa.string()) for name, c in sheet.columns.items()}) for sheet in sheets]
    table = pa.concat_tables(tables, promote_options="default").combine_chunks()
    notes: list[str] = [Routine(f"Files that match {source}: {len(sheets):,}.")]
    if partial := [headers[name] for name in table.column_names if any(name not in s for s in sheets)]:
        notes.append(f"Columns that some files lack are empty in their rows: {some(partial, 20)}.")
    files_of_note: dict[str, list[str]] = {}
    for sheet in sheets:
        for note in sheet.notes:
            files_of_note.setdefault(note, []).append(sheet.source)
    notes += [f"{some(files, 2)}: {note}" for note, files in files_of_note.items()]
    lines, files = np.concatenate([s.lines for s in sheets]), np.concatenate([s.files for s in sheets])
    return Sheet(source, {name: table[name] for name in table.column_names}, headers, lines, files, notes)
