"""Keeping and dropping rows."""

import numpy as np

from ...errors import suggest
from ...notes import Routine
from .cells import MISSING, Mask, among, mask, pc
from .covariates import blank_cells
from .layout import COLUMNS, LABELS, Cell, Filter, Layout, Span
from .names import as_seen, normalise, some
from .sheets import Sheet


def apply_filters(sheet: Sheet, layout: Layout) -> Sheet:
    """Rows that pass every `keep` and match no `drop`."""
    kept = np.ones(len(sheet), bool)
    renamed = {normalise(header): name for name, header in sheet.headers.items()}
    rules = [("keep", *rule) for rule in layout.keep.items()]
    rules += [("drop", *rule) for rule in layout.drop.items()]
    # Bounds go last, so that lines of text are gone before their column is read as numbers.
    for verb, typed, rule in sorted(rules, key=lambda rule: isinstance(rule[2], Span)):
        name = typed if typed in sheet else renamed.get(typed)
        if name is None:
            raise sheet.error(None, typed, f"not found ({verb}.{typed}). {suggest(typed, sheet.names)}")
        passes = _select(sheet, name, rule, kept, f"{verb}.{typed}") == (verb == "keep")
        sheet.notes.append(
            Routine(f"{verb}.{typed} left out {(kept & ~passes).sum():,} of {len(sheet):,} rows.")
        )
        kept &= passes
        if not kept.any():
            raise sheet.error(None, name, f"no rows are left after {verb}.{typed}.")
    return sheet.take(kept)


def _select(sheet: Sheet, name: str, rule: Filter, kept: Mask, key: str) -> Mask:
    """The rows that the rule of the setting `key` matches. Bounds apply only to the rows still `kept`."""
    selected = np.zeros(len(sheet), bool)
    if isinstance(rule, Span):
        values = sheet.take(kept).numbers(name)
        selected[kept] = (values >= rule.start) & (values <= rule.stop)
        return selected
    for value in rule:
        rows = matching(sheet, name, value)
        if not rows.any() and isinstance(value, str) and "*" in value:
            pattern = value.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_").replace("*", "%")
            rows = mask(pc.match_like(sheet.strings(name), pattern, ignore_case=True))
        # A misspelt value would leave practice trials in the data.
        has_opposite = isinstance(value, bool) and matching(sheet, name, not value).any()
        if not (rows.any() or value in (None, "") or has_opposite):
            held = some(sorted(filter(None, sheet.coded(name)[1])), 10) or "nothing"
            raise sheet.error(None, name, f"no cell is {value!r} ({key}). The column holds {held}.")
        selected |= rows
    return selected


def _empty(sheet: Sheet, name: str) -> Mask:
    """The cells that the reader takes to be missing."""
    if name in ("person", "block", "adviser"):
        return among(sheet.strings(name), [""])
    if name in LABELS:
        return blank_cells(sheet, name)
    # A column with no other gaps may mark them with None, as PsychoPy does where no key was pressed.
    if name not in COLUMNS and (blank := blank_cells(sheet, name)).any():
        return blank
    return among(sheet.strings(name), MISSING)


def matching(sheet: Sheet, name: str, value: Cell) -> Mask:
    """The cells that a typed value stands for. People's ids match exactly, so 7 is not 007."""
    cells = sheet.strings(name)
    if value is None or value == "":
        return _empty(sheet, name)
    if isinstance(value, str):
        value = as_seen(value)
    if name in ("person", "item"):
        return mask(pc.equal(cells, str(value)))
    if isinstance(value, bool):
        return sheet.flags_or_nan(name) == value
    rows = among(cells, [str(value).strip().lower()])
    if name in LABELS and rows.any():
        return rows
    try:
        number = float(value)
    except ValueError:
        return rows
    if number in (0, 1):
        rows |= among(cells, ["true" if number else "false"])
    return rows | (sheet.numbers_or_nan(name) == number)
