"""Finding the trial table's columns in a user's files, under their standard names."""

import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from .layout import ANSWERS, COLUMNS, FLAGS, OUTCOMES, PAYOFFS, Layout
from .names import some
from .sheets import Sheet, read_sheet
from .sources import is_pattern, read_files, stack, with_constant

# Columns that change a fit, so that overlooking a misspelt one would give a wrong result.
_INPUTS = ("block", "difficulty", "signal", *FLAGS, *PAYOFFS)
_WITH_AI = {"ai_correct", "relied", "ai_answer", "final_answer"}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def read_columns(data: Any, layout: Layout) -> Sheet:
    """The data as one sheet. Standard columns have their standard names, and the rest their own."""
    known = {*COLUMNS, *layout.keep, *layout.drop, *filter(None, layout.columns.values())}
    spellings = set(map(_letters, COLUMNS))

    def is_header(name: str) -> bool:
        return name in known or _letters(name) in spellings

    if not is_pattern(data):
        if isinstance(data, str | Path) and Path(data).is_dir():
            raise InputError(f"{data}: a folder. Name its files, as in data='{Path(data) / '*.csv'}'.")
        return _rename(read_sheet(data, is_header), layout)
    sheets = read_files(data, is_header, layout.header)
    notes = ()
    if "person" not in layout.columns and not any("person" in sheet for sheet in sheets):
        stems = {Path(sheet.source).stem: sheet for sheet in sheets}
        if len(stems) < len(sheets):
            raise InputError(
                f"{data}: no person column, and file names repeat. Put {{person}} in the pattern."
            )
        sheets = [with_constant(sheet, "person", stem) for stem, sheet in stems.items()]
        notes = ("There is no person column, so each file is one person, named after the file.",)
    whole = stack(sheets, str(data))
    _check_alike(sheets, _locate(whole, layout))
    return _rename(replace(whole, notes=whole.notes + notes), layout)


def _locate(sheet: Sheet, layout: Layout) -> dict[str, str]:
    """For each standard column that is there, its name in the sheet."""
    found = {}
    taken = {*layout.columns.values(), *COLUMNS}
    spare = {_letters(name): name for name in sheet.names if name not in taken}
    for name in COLUMNS:
        header = layout.header(name)
        if name in layout.columns:
            if header is not None and header not in sheet:
                raise sheet.error(None, header, f"not found (columns.{name}). {suggest(header, sheet.names)}")
        elif name not in sheet:
            header = spare.pop(_letters(name), None)  # HumanCorrect, ai.correct
        elif _is_claimed(name, layout):
            header = None
        if header is not None:
            found[name] = header
    for name in _INPUTS:
        if name in found or name in layout.columns:
            continue
        for close in get_close_matches(_letters(name), spare, n=1, cutoff=0.88):
            raise sheet.error(
                None,
                spare[close],
                f"is this {name}? If so, set columns.{name}={spare[close]}; if not, columns.{name}=null.",
            )
    return found


def _is_claimed(name: str, layout: Layout) -> bool:
    """Whether a header like `trust` was given another meaning. Naming blocks or items is a second use."""
    return any(header == name for role, header in layout.columns.items() if role not in ("block", "item"))


def _check_alike(sheets: list[Sheet], found: dict[str, str]) -> None:
    needed = found.keys() & {"person", "trial", "block", "difficulty", *OUTCOMES, *ANSWERS}
    for sheet in sheets:
        lacking = {name for name in needed if found[name] not in sheet}
        if lacking >= needed & _WITH_AI:  # A file of solo trials.
            lacking -= _WITH_AI
        if lacking:
            raise sheet.error(None, found[min(lacking)], "missing here, though other files have it.")


def _rename(sheet: Sheet, layout: Layout) -> Sheet:
    found = _locate(sheet, layout)
    for name, unused in (("trial", layout.numbering == "file"), ("difficulty", layout.difficulty == "items")):
        if unused:
            found.pop(name, None)
    notes = [
        f"The column {sheet.headers[header]} was read as {name}."
        for name, header in found.items()
        if name != header and name not in layout.columns
    ]
    used = {header for name, header in found.items() if name != "block" or header == "block"}
    for header in (header for header in sheet.names if header not in used):
        name = header
        while name in (*COLUMNS, "fresh") or name in found or (name != header and name in sheet):
            name += "_original"
        if name != header:
            notes.append(f"The file's {header} column is not used as such, and is carried along as {name}.")
        found[name] = header
    return replace(
        sheet,
        columns={name: sheet.columns[header] for name, header in found.items()},
        headers={name: sheet.headers[header] for name, header in found.items()},
        notes=(*sheet.notes, *notes),
    )


def missing(sheet: Sheet, name: str, alternative: str = "") -> InputError:
    headers = some(list(dict.fromkeys(sheet.headers.values())), 15)
    return sheet.error(
        None,
        name,
        f"missing. Name yours with columns.{name}=HEADER{alternative}. The headers are: {headers}.",
    )
