"""Finding the trial table's columns in a user's files, under their standard names."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....scenarios.observations import Given
from ...errors import InputError, suggest
from ...notes import Routine
from .cells import null_if_empty, pc
from .grids import IsHeader
from .layout import Layout
from .names import letters, misspelling, some
from .sheets import Sheet, read_sheet
from .sources import find_files, is_pattern, stack, with_constant

_NUMBERED = r"^(\D*?)[_. ]?(\d+)[_. ]?(\D*)$"


def _inputs(layout: Layout) -> list[str]:
    """The columns that change a fit, so that overlooking a misspelt one would give a wrong result."""
    rules = layout.task.table
    # Without an optional column a fit loses nothing, unless it then has to sum over that column's levels.
    idle = [name for name in rules.optional if not getattr(layout.task.observations[name], "levels", None)]
    observed = layout.recorded("share", "flag", "points", "number")
    others = [*layout.answers, *layout.manipulations, "carry_on"]
    return ["block", "adviser", *(name for name in observed if name not in idle), *others]


def _of_the_ai(layout: Layout) -> set[str]:
    """The columns that a solo trial lacks: the AI's own, and any that serves only to derive those."""
    task = layout.task
    shown, sources = set(task.table.ai_columns), {True: set(), False: set()}
    for name, derivation in task.derivations.items():
        sources[name in shown].update(derivation.sources)
    return shown | (sources[True] - sources[False])


def read_columns(data: Any, layout: Layout) -> Sheet:
    """The data as one sheet. Standard columns have their standard names, and the rest their own."""
    known = {*layout.names, *layout.keep, *layout.drop, *layout.id_parts, *layout.columns.values()}
    spellings = set(map(letters, layout.names))

    def is_header(name: str) -> bool:
        return name in known or letters(name) in spellings

    if is_pattern(data):
        return _rename(_read_pattern(data, is_header, layout), layout)
    if isinstance(data, str | Path) and Path(data).is_dir():
        raise InputError(f"{data}: a folder. Name its files, as in data='{Path(data) / '*.csv'}'.")
    sheet = _join_ids(read_sheet(data, is_header), layout)
    _refuse_wide(sheet, layout)
    return _rename(sheet, layout)


def _read_pattern(pattern: str | Path, is_header: IsHeader, layout: Layout) -> Sheet:
    sheets = []
    for path, fields in find_files(pattern).items():
        sheet = read_sheet(path, is_header)
        for field, text in fields.items():
            sheet = with_constant(sheet, layout.header(field) or field, text)
        sheets.append(_join_ids(sheet, layout))
    if file_per_person := "person" not in layout.columns and not any("person" in s for s in sheets):
        if len({Path(sheet.source).stem for sheet in sheets}) < len(sheets):
            advice = "Put {person} in the pattern."
            raise InputError(f"{pattern}: no person column, and file names repeat. {advice}")
        sheets = [with_constant(sheet, "person", Path(sheet.source).stem) for sheet in sheets]
    whole = stack(sheets, str(pattern))
    if file_per_person:
        whole.notes.append("There is no person column, so each file is one person, named after the file.")
    _check_alike(sheets, _locate(whole, layout), layout)
    return whole


def _join_ids(sheet: Sheet, layout: Layout) -> Sheet:
    if not layout.id_parts:
        return sheet
    parts = [null_if_empty(sheet.strings(name)) for name in layout.id_parts]
    columns = sheet.columns | {"person": pc.binary_join_element_wise(*parts, "/")}
    return replace(sheet, columns=columns, headers={"person": "person"} | sheet.headers)


def _locate(sheet: Sheet, layout: Layout) -> dict[str, str]:
    """For each standard column that is there, its name in the sheet."""
    located = {}
    taken = {*layout.columns.values(), *layout.names}
    spare = {letters(name): name for name in sheet.names if name not in taken}
    # After columns.signal=trust, the header `trust` no longer means trust. But a header that is named as
    # the block, the item or a manipulation keeps its own meaning too.
    second_uses = ("block", "item", *layout.manipulations)
    reassigned = {header for name, header in layout.columns.items() if name not in second_uses}
    reassigned -= set(layout.manipulations)
    for name in layout.sought:
        if name in layout.columns:
            header = layout.columns[name]
            if header and header not in sheet:
                raise sheet.error(None, header, f"not found (columns.{name}). {suggest(header, sheet.names)}")
        elif name in sheet:
            header = None if name in reassigned else name
        else:
            header = spare.pop(letters(name), None)  # HumanCorrect, ai.correct
        if header:
            located[name] = header
    for name in _inputs(layout):
        absent = name not in located and name not in layout.columns
        if absent and (close := misspelling(name, spare.values())):
            advice = f"If so, set columns.{name}={close}; if not, columns.{name}=null."
            raise sheet.error(None, close, f"is this {name}? {advice}")
    return located


def _check_alike(sheets: list[Sheet], located: dict[str, str], layout: Layout) -> None:
    """Refuses a file that lacks a column on which the others' trials rest."""
    levelled = [name for name, given in layout.task.observed(Given).items() if given.levels]
    needed = located.keys() & {
        "person",
        "trial",
        "block",
        *levelled,
        *layout.task.table.outcomes,
        *layout.answers,
    }
    for sheet in sheets:
        lacking = {name for name in needed if located[name] not in sheet}
        if lacking >= needed & _of_the_ai(layout):  # A file of solo trials.
            lacking -= _of_the_ai(layout)
        if lacking:
            raise sheet.error(None, located[min(lacking)], "missing here, though other files have it.")


def _rename(sheet: Sheet, layout: Layout) -> Sheet:
    located = _locate(sheet, layout)
    if layout.numbering == "file":
        located.pop("trial", None)
    if layout.difficulty == "items":
        located.pop("difficulty", None)
    for name, header in located.items():
        if name != header and name not in layout.columns:
            sheet.notes.append(Routine(f"The column {sheet.headers[header]} was read as {name}."))
    # The rest are carried along, under names that no standard column has.
    copied = ("block", *layout.manipulations)
    used = {header for name, header in located.items() if name not in copied or header == name}
    for header in sheet.names:
        if header in used:
            continue
        name = header
        while name in (*layout.sought, "fresh") or name in located or (name != header and name in sheet):
            name += "_original"
        if name != header:
            note = f"The file's {header} column is not used as such, and is carried along as {name}."
            sheet.notes.append(note)
        located[name] = header
    columns = {name: sheet.columns[header] for name, header in located.items()}
    return replace(sheet, columns=columns, headers={name: sheet.headers[h] for name, h in located.items()})


def _refuse_wide(sheet: Sheet, layout: Layout) -> None:
    if any(
        layout.header(name) in sheet.names for name in ("trial", *layout.task.table.outcomes, *layout.answers)
    ):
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


def missing(sheet: Sheet, alternatives: Mapping[str, str], remark: str = "") -> InputError:
    """The error to raise about standard columns that are needed.

    `alternatives` has each one's name, with a clause that offers another way to supply it, or "".
    """
    sentences = []
    for name, alternative in alternatives.items():
        sentences.append(f"The column {name} is missing too." if sentences else "missing.")
        sentences.append(f"Name yours with columns.{name}=HEADER{alternative}.")
    headers = some(list(dict.fromkeys(sheet.headers.values())), 15)
    sentences += [remark, f"The headers are: {headers}."]
    return sheet.error(None, next(iter(alternatives)), " ".join(filter(None, sentences)))
