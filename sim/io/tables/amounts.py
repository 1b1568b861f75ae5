"""Amounts as people write them, such as $1,200, USD 950, 35 kg or 40%, in columns that share one unit.

The rules are ours, and docs/trial-tables.md lists them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...notes import Routine
from .cells import Floats, Mask, mask, matches, pc
from .sheets import Sheet
from .thousands import MARKS, Written, certain_sizes, is_grouped, marks_thousands

_GAP = r"[\s\p{Zs}]*"
_CURRENCY = r"[A-Za-z]{0,3}\p{Sc}|[A-Za-z]{2,3}\.?[\s\p{Zs}]"
"""As in $5, US$5, USD 5 and Rs. 5. The likes of T5 and grade 5 name classes, so they do not match."""
_AMOUNT = (
    rf"^(?P<sign>[+\-−]?)(?P<before>(?:{_CURRENCY})?){_GAP}"
    r"(?P<digits>[+\-−]?[.,]?\d(?:[\d.,'’\p{Zs}]*\d)?(?:[eE][+-]?\d+)?)"
    rf"{_GAP}(?P<after>[\p{{Sc}}%°]?\p{{L}}[\p{{L}}/²³]*|[\p{{Sc}}%°]?)$"
)
_SPACED = r"^[+\-−]?\d{1,3}(['’\p{Zs}]\d{3})+([.,]\d+)?$"
_DATE_OR_TIME = r"^(\d{1,4}[-/]\d\d?[-/]\d{1,4}([ T].*)?|\d+(:\d\d){1,2}(\.\d+)?)$"


def _without(cells: pa.ChunkedArray, characters: str, chosen: Mask) -> pa.ChunkedArray:
    return pc.if_else(chosen, pc.replace_substring_regex(cells, characters, ""), cells)


def _digits_and_units(cells: pa.ChunkedArray) -> Written:
    """A cell that is no amount is left whole, with no unit."""
    parts = pc.extract_regex(cells, _AMOUNT)
    sign, before, digits, after = (pc.struct_field(parts, at) for at in range(4))
    digits = pc.coalesce(pc.binary_join_element_wise(sign, digits, ""), cells)
    units = pc.binary_join_element_wise(pc.utf8_trim_whitespace(before), after, "")
    units = pc.utf8_lower(units).fill_null("")
    return Written(_without(digits, r"['’\p{Zs}]", matches(digits, _SPACED)), units)


def _split(columns: Mapping[str, pa.ChunkedArray]) -> dict[str, Written]:
    """Splits each column's cells, and takes out every mark that surely stands for thousands."""
    amounts = {name: _digits_and_units(cells) for name, cells in columns.items()}
    marks = [mark for mark in MARKS if marks_thousands(list(amounts.values()), mark)]
    if len(marks) != 1:
        return amounts
    return {
        name: Written(_without(digits, f"[{marks[0]}]", is_grouped(digits, marks[0])), units)
        for name, (digits, units) in amounts.items()
    }


def _spellings(sheet: Sheet, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    """Each column's distinct cells, so that a long table has each spelling read once."""
    return {name: pa.chunked_array([pc.unique(sheet.strings(name))]) for name in names if name in sheet}


def _by_row(sheet: Sheet, name: str, spellings: pa.ChunkedArray, values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.take(pc.index_in(sheet.strings(name), spellings.combine_chunks()))


def without_thousands(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """Returns the sheet with the marks for thousands taken out of these columns' numbers. Units stay."""
    spellings = _spellings(sheet, names)
    columns = {}
    for name, amounts in _split(spellings).items():
        plain = pc.if_else(pc.equal(amounts.units, ""), amounts.digits, spellings[name])
        if not plain.equals(spellings[name]):
            columns[name] = _by_row(sheet, name, spellings[name], plain)
    return replace(sheet, columns=sheet.columns | columns) if columns else sheet


def magnitudes(texts: Sequence[str]) -> Floats:
    """Returns each text's number if all that have a unit have the same one. Otherwise all are NaN."""
    amounts = _split({"": pa.chunked_array([texts], pa.string())})[""]
    if len(set(amounts.units.to_pylist()) - {""}) != 1:
        return np.full(len(texts), np.nan)
    digits = pc.replace_substring(pc.replace_substring(amounts.digits, "−", "-"), ",", ".")
    return pc.if_else(matches(digits, r"^[+-]?\d*\.?\d+$"), digits, None).cast(pa.float64()).to_numpy()


def as_plain_numbers(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """Returns the sheet with the unit and the marks for thousands taken out of these columns.

    A mark that could stand for decimals or for thousands is left for `Sheet.refuse_thousands`.

    Raises:
        InputError: If the cells have different units, or are dates or times.
    """
    spellings = _spellings(sheet, names)
    for name, cells in spellings.items():
        if matches(cells, _DATE_OR_TIME).any():
            reason = "is a date or a time. Write each as a number, such as the days or seconds since a start."
            sheet.refuse(matches(sheet.strings(name), _DATE_OR_TIME), name, reason)
    amounts = _split(spellings)
    unit = _shared_unit(sheet, spellings, amounts)
    if unit == "%" and _are_proportions(amounts.values()):
        return sheet  # Any sheet reads 50% as 0.5.
    if unit:
        sheet.notes.append(Routine(f"The unit {unit} was taken off the numbers."))
    columns = {
        name: _by_row(sheet, name, spellings[name], column.digits)
        for name, column in amounts.items()
        if not column.digits.equals(spellings[name])
    }
    return replace(sheet, columns=sheet.columns | columns)


def _shared_unit(
    sheet: Sheet, spellings: Mapping[str, pa.ChunkedArray], amounts: Mapping[str, Written]
) -> str:
    """Returns the one unit that the cells have, or "" if none has any."""
    shared = ""
    for name, column in amounts.items():
        units = np.array(column.units.to_pylist(), dtype=object)
        has_unit = units != ""
        if not has_unit.any():
            continue
        shared = shared or units[has_unit][0]
        is_odd = has_unit & (units != shared)
        reason = f"is in another unit than the cells in {shared}. Write them all in one."
        # Letters on only some of the cells may change the number, as in 250k or 300 BC.
        is_bare = matches(spellings[name], _AMOUNT) & ~has_unit
        if any(map(str.isalpha, shared)) and not is_odd.any() and is_bare.any():
            is_odd, reason = has_unit, "has letters that others in its column lack. Write it in digits."
        if is_odd.any():
            sheet.refuse(mask(pc.is_in(sheet.strings(name), spellings[name].filter(is_odd))), name, reason)
    return shared


def _are_proportions(amounts: Iterable[Written]) -> bool:
    """Whether some cells have no unit, and none of those is over 1."""
    bare = np.concatenate([certain_sizes(each.digits.filter(pc.equal(each.units, ""))) for each in amounts])
    return len(bare) > 0 and bare.max() <= 1
