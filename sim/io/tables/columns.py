"""Finding the trial table's columns in a user's files, under their standard names."""

import re
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...errors import InputError, suggest
from .layout import ANSWERS, FLAGS, OUTCOMES, PAYOFFS, Layout
from .names import some
from .sheets import Sheet, pc, read_sheet
from .sources import is_pattern, read_files, stack, with_constant

# Columns that change a fit, so that overlooking a misspelt one would give a wrong result.
_INPUTS = ("block", "difficulty", "signal", *FLAGS, *PAYOFFS)
_WITH_AI = {"ai_correct", "relied", "ai_answer", "final_answer"}
_NUMBERED = r"^(\D*?)[_. ]?(\d+)[_. ]?(\D*)$"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def read_columns(data: Any, layout: Layout) -> Sheet:
    """The data as one sheet. Standard columns have their standard names, and the rest their own."""
    known = {
        *layout.names,
        *layout.keep,
        *layout.drop,
        *layout.id_parts,
        *filter(None, layout.columns.values()),
    }
    spellings = set(map(_letters, layout.names))

    def is_header(name: str) -> bool:
        return name in known or _letters(name) in spellings

    if not is_pattern(data):
        if isinstance(data, str | Path) and Path(data).is_dir():
            raise InputError(f"{data}: a folder. Name its files, as in data='{Path(data) / '*.csv'}'.")
        sheet = _join_ids(read_sheet(data, is_header), layout)
        _refuse_wide(sheet, layout)
        return _rename(sheet, layout)
    sheets = [_join_ids(sheet, layout) for sheet in read_files(data, is_header, layout.header)]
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


def _join_ids(sheet: Sheet, layout: Layout) -> Sheet:
    if not layout.id_parts:
        return sheet
    parts = [pc.if_else(pc.equal(cells, ""), None, cells) for cells in map(sheet.strings, layout.id_parts)]
    columns = sheet.columns | {"person": pc.binary_join_element_wise(*parts, "/")}
    return replace(sheet, columns=columns, headers={"person": "person"} | sheet.headers)


def _locate(sheet: Sheet, layout: Layout) -> dict[str, str]:
    """For each standard column that is there, its name in the sheet."""
    found = {}
    taken = {*layout.columns.values(), *layout.names}
    spare = {_letters(name): name for name in sheet.names if name not in taken}
    for name in layout.names:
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
        while name in (*layout.names, "fresh") or name in found or (name != header and name in sheet):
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


def _refuse_wide(sheet: Sheet, layout: Layout) -> None:
    if any(layout.header(name) in sheet.names for name in ("trial", *OUTCOMES, *ANSWERS)):
        return
    person = name if (name := layout.header("person") or "") in sheet else sheet.names[0]
    numbered = Counter(m[1] + m[3] for header in sheet.headers.values() if (m := re.match(_NUMBERED, header)))
    stubs = [stub for stub, count in numbered.items() if stub and count > 1]
    if stubs and len(sheet.coded(person)[1]) == len(sheet):
        renaming = rf"lambda c: re.sub(r'{_NUMBERED}', r'\1\3\2', c)"
        frame = f"pandas.read_csv({sheet.source!r}).rename(columns={renaming})"
        raise InputError(
            f"{sheet.source}: this looks like a wide table, with a row for each person. If its rows are "
            "trials, name its columns with columns.NAME=HEADER. If not, convert it in Python: "
            f"pandas.wide_to_long({frame}, {stubs}, {sheet.headers[person]!r}, 'trial').to_csv('long.csv')"
        )


def missing(sheet: Sheet, name: str, alternative: str = "") -> InputError:
    headers = some(list(dict.fromkeys(sheet.headers.values())), 15)
    return sheet.error(
        None,
        name,
        f"missing. Name yours with columns.{name}=HEADER{alternative}. The headers are: {headers}.",
    )
