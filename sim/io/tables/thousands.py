"""Decides whether the mark in a number such as 1.250 or 1,250 stands for decimals or for thousands.

A number for which neither `marks_thousands` nor `marks_decimals` holds is refused. The rules are ours, and
docs/trial-tables.md lists them in the order in which they apply.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .cells import Floats, Mask, matches, pc

MARKS = ".,"
DOUBTFUL = r"^[+\-−]?[1-9]\d{{0,2}}[{}]\d{{3}}$"
"""A number that could be read either way, with a place for the mark."""
_DECIMAL = r"^[+\-−]?\d*[{}]\d+([eE][+-]?\d+)?\s*%?$"
_GROUPED = r"^[+\-−]?[1-9]\d{{0,2}}([{0}]\d{{2,3}})*[{0}]\d{{3}}([{1}]\d+)?$"
_COMMA_CURRENCIES = "[$£¥]"
"""Where these are spent, a comma marks thousands."""


class Written(NamedTuple):
    """A column's cells, each split into its digits and its unit."""

    digits: pa.ChunkedArray
    units: pa.ChunkedArray


def is_doubtful(cells: pa.ChunkedArray, mark: str) -> Mask:
    return matches(cells, DOUBTFUL.format(mark))


def is_grouped(cells: pa.ChunkedArray, mark: str) -> Mask:
    """Which cells could have the mark between their thousands, and perhaps the other before decimals."""
    return matches(cells, _GROUPED.format(mark, MARKS.replace(mark, "")))


def shows_decimal(cells: pa.ChunkedArray, mark: str) -> bool:
    """Whether some cell, such as 2.5, uses the mark in a way that cannot stand for thousands."""
    cells = cells.filter(pc.match_substring(cells, mark))
    return bool((matches(cells, _DECIMAL.format(mark)) & ~is_doubtful(cells, mark)).any())


def certain_sizes(digits: pa.ChunkedArray) -> Floats:
    """The absolute values of the cells that are plainly numbers, and could hold no mark for thousands."""
    plain = matches(digits, r"^[+\-−]?\d*[.,]?\d+$") & ~is_doubtful(digits, MARKS)
    unsigned = pc.utf8_ltrim(pc.replace_substring(digits.filter(plain), ",", "."), "+-−")
    return unsigned.cast(pa.float64()).to_numpy()


def _is_padded_beside(cells: pa.ChunkedArray, mark: str, whole_number: str) -> bool:
    """Whether a cell such as 1.200 stands beside a whole number. A format that pads one would pad both."""
    ends_in_zero = is_doubtful(cells, mark) & matches(cells, "0$")
    return bool(ends_in_zero.any() and matches(cells, whole_number).any())


def marks_thousands(columns: Sequence[Written], mark: str) -> bool:
    """Whether columns that share a unit settle that the mark stands for thousands in them."""
    everything = pa.chunked_array([part for column in columns for part in column.digits.chunks], pa.string())
    if shows_decimal(everything, mark):
        return False
    sizes = certain_sizes(everything)
    if len(sizes) and np.median(sizes) >= 1000:
        return True
    for digits, units in columns:
        doubtful = is_doubtful(digits, mark)
        is_certain = (is_grouped(digits, mark) & ~doubtful).any()
        is_money = mark == "," and (doubtful & matches(units, _COMMA_CURRENCIES)).any()
        if is_certain or is_money or _is_padded_beside(digits, mark, r"^\d{3}$"):
            return True
    return False


def marks_decimals(cells: pa.ChunkedArray, mark: str, table_marks: Callable[[], set[str]]) -> bool:
    """Whether it is safe to read the mark as a decimal one in these cells.

    `table_marks` finds the decimal marks that the whole table shows, which is slow and seldom needed.
    """
    doubtful = cells.filter(is_doubtful(cells, mark))
    if not len(doubtful) or shows_decimal(cells, mark):
        return True
    if _is_padded_beside(cells, mark, r"^[+\-−]?\d+$"):
        return False
    if table_marks() or mark == ",":
        return table_marks() == {mark}
    # Nothing in the table settles it. A point marks decimals, unless all are round or lie among hundreds.
    return not (matches(doubtful, "00$").all() or matches(cells, r"^[+\-−]?\d{3}$").any())
