"""Amounts as people write them, such as $1,200, 35 kg or 40%, in columns that share one unit.

The rules are ours, and docs/trial-tables.md lists them.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...notes import Routine
from .sheets import THOUSANDS, Floats, Mask, Sheet, mask, matches, pc, shows_decimal

_GAP = r"[\s\p{Zs}]*"
_AMOUNT = (
    rf"^(?P<sign>[+\-−]?)(?P<before>\p{{Sc}}?){_GAP}"
    r"(?P<digits>[+\-−]?[.,]?\d(?:[\d.,'’\p{Zs}]*\d)?(?:[eE][+-]?\d+)?)"
    rf"{_GAP}(?P<after>[\p{{Sc}}%°]?\p{{L}}[\p{{L}}/²³]*|[\p{{Sc}}%°]?)$"
)
_SPACED = r"^[+\-−]?\d{1,3}(['’\p{Zs}]\d{3})+([.,]\d+)?$"
_GROUPED = r"^[+\-−]?[1-9]\d{{0,2}}([{0}]\d{{2,3}})*[{0}]\d{{3}}([{1}]\d+)?$"
"""Digits with the first mark between their thousands, and perhaps the second before their decimals."""
_DATE_OR_TIME = r"^(\d{1,4}[-/]\d\d?[-/]\d{1,4}([ T].*)?|\d+(:\d\d){1,2}(\.\d+)?)$"
_OTHER_MARK = {",": ".", ".": ","}
_COMMA_CURRENCIES = "[$£¥]"
"""Where these are spent, a comma marks thousands."""


class _Amounts:
    """Some cells, each split into its digits and its unit. A cell that is no amount is left whole."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        parts = pc.extract_regex(cells, _AMOUNT)
        sign, before, digits, after = (pc.struct_field(parts, at) for at in range(4))
        digits = pc.coalesce(pc.binary_join_element_wise(sign, digits, ""), cells)
        self.is_amount = mask(pc.is_valid(parts))
        self.digits = _without(digits, r"['’\p{Zs}]", matches(digits, _SPACED))
        self.units = pc.utf8_lower(pc.binary_join_element_wise(before, after, "")).fill_null("")


def _without(cells: pa.ChunkedArray, characters: str, chosen: Mask) -> pa.ChunkedArray:
    return pc.if_else(chosen, pc.replace_substring_regex(cells, characters, ""), cells)


def _sizes(digits: pa.ChunkedArray) -> Floats:
    """The absolute values of the cells that are plainly numbers, and could hold no mark for thousands."""
    plain = matches(digits, r"^[+\-−]?\d*[.,]?\d+$") & ~matches(digits, THOUSANDS.format(".,"))
    unsigned = pc.utf8_ltrim(pc.replace_substring(digits.filter(plain), ",", "."), "+-−")
    return unsigned.cast(pa.float64()).to_numpy()


def _marks_thousands(columns: Sequence[_Amounts], mark: str) -> bool:
    """Whether the columns settle that a cell such as 1,200 has this mark for its thousands."""
    digits = pa.chunked_array([chunk for column in columns for chunk in column.digits.chunks], pa.string())
    if shows_decimal(digits, mark):
        return False
    sizes = _sizes(digits)
    if len(sizes) and np.median(sizes) >= 1000:
        return True
    for column in columns:
        doubtful = matches(column.digits, THOUSANDS.format(mark))
        is_certain = matches(column.digits, _GROUPED.format(mark, _OTHER_MARK[mark])) & ~doubtful
        is_money = mark == "," and (doubtful & matches(column.units, _COMMA_CURRENCIES)).any()
        # A format that pads 1.2 to 1.200 would pad 950 too.
        is_padded = (doubtful & matches(column.digits, "0$")).any()
        if is_certain.any() or is_money or (is_padded and matches(column.digits, r"^\d{3}$").any()):
            return True
    return False


def _split(columns: Mapping[str, pa.ChunkedArray]) -> dict[str, _Amounts]:
    """Splits each column's cells, and takes out every mark that surely stands for thousands."""
    amounts = {name: _Amounts(cells) for name, cells in columns.items()}
    marks = [mark for mark in _OTHER_MARK if _marks_thousands(list(amounts.values()), mark)]
    if len(marks) == 1:
        grouped = _GROUPED.format(marks[0], _OTHER_MARK[marks[0]])
        for column in amounts.values():
            column.digits = _without(column.digits, f"[{marks[0]}]", matches(column.digits, grouped))
    return amounts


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
    sheet: Sheet, spellings: Mapping[str, pa.ChunkedArray], amounts: Mapping[str, _Amounts]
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
        if any(map(str.isalpha, shared)) and not is_odd.any() and (column.is_amount & ~has_unit).any():
            is_odd, reason = has_unit, "has letters that others in its column lack. Write it in digits."
        if is_odd.any():
            sheet.refuse(mask(pc.is_in(sheet.strings(name), spellings[name].filter(is_odd))), name, reason)
    return shared


def _are_proportions(amounts: Iterable[_Amounts]) -> bool:
    """Whether some cells have no unit, and none of those is over 1."""
    bare = np.concatenate([_sizes(each.digits.filter(pc.equal(each.units, ""))) for each in amounts])
    return len(bare) > 0 and bare.max() <= 1
