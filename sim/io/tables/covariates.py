"""The columns that are carried along. They are cleaned as the standard ones are, but never refused."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ...errors import InputError
from .cells import MISSING, NO, YES, Mask, among, mask, pc, trimmed
from .grids import to_arrow
from .layout import LABELS
from .names import NUMBER
from .sheets import Sheet

if TYPE_CHECKING:
    import pandas as pd


def blank_cells(sheet: Sheet, name: str) -> Mask:
    """Among words, `none` is a level, as of an explanation. So is a dash, beside a plus sign."""
    cells = sheet.strings(name)
    words = pa.chunked_array([pc.unique(cells)])
    words = words.filter(~among(words, MISSING))
    markers = set(MISSING)
    if name in LABELS or not (_are_numbers(words) or _are_flags(words)):
        markers.remove("none")
    if among(words, ["+"]).any():
        markers -= {"-", "–"}
    return among(cells, list(markers))


def _are_numbers(words: pa.ChunkedArray) -> bool:
    """Whether most of these distinct texts are numbers, however they are written."""
    numbers = mask(pc.match_substring_regex(words, r"^[+\-−]?[.,]?\d[\d.,]*([eE][+-]?\d+)?[\s\p{Zs}]*%?$"))
    return 2 * numbers.sum() >= len(numbers)


def _are_flags(words: pa.ChunkedArray) -> bool:
    """Yes and no alone are two levels with good names, so they do not count."""
    return bool(among(words, (*YES, *NO, "0", "1")).all() and among(words, ("true", "false", "0", "1")).any())


def read_covariate(sheet: Sheet, name: str) -> pd.Series:
    """Text, with NA where a cell is missing. `pd.to_numeric` reads a column of numbers rightly.

    A number that is plain already keeps its spelling, so the id 007 stays. A factor keeps its order.
    """
    codes, texts = sheet.coded(name)
    cells = pa.array(texts, pa.string())
    row_of = np.empty(len(texts), np.int64)  # Each spelling is cleaned once.
    row_of[codes] = np.arange(len(codes))
    blank = blank_cells(sheet, name)[row_of]
    cells = pc.if_else(blank, None, _single_spaced(cells))
    if (levels := sheet.levels.get(sheet.headers[name])) is not None:
        return _factor(cells, codes, levels)
    if name not in LABELS and sheet.columns[name].type in (pa.string(), pa.bool_()):
        cells = _as_numbers(sheet, name, cells, row_of)
    return cells.take(codes).to_pandas()


def ambiguity(sheet: Sheet, name: str) -> str | None:
    """Why a column of numbers cannot be used as such, if it holds a 1.250 that may be a thousand."""
    if name in LABELS or sheet.headers[name] in sheet.levels or sheet.columns[name].type != pa.string():
        return None
    try:
        sheet.refuse_thousands([name])
    except InputError as error:
        return str(error)
    return None


def _single_spaced(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, r"[\s\p{Zs}]+", " ")


def _as_numbers(sheet: Sheet, name: str, cells: pa.Array, row_of: np.ndarray) -> pa.Array:
    """Respells TRUE, 2,5 and 50% as 1, 2.5 and 0.5. A column that is in doubt stays as it was written."""
    words = pa.chunked_array([cells.drop_null()])
    if _are_flags(words):
        return pc.if_else(cells.is_null(), None, _spelt(sheet.flags_or_nan(name)[row_of]))
    if not _are_numbers(words) or ambiguity(sheet, name):
        return cells
    numbers = sheet.numbers_or_nan(name)[row_of]
    plain, percent = (
        mask(pa.chunked_array([pc.match_substring_regex(cells.fill_null(""), pattern)]))
        for pattern in (f"^{NUMBER}$", "%$")
    )
    if percent.any() and (np.abs(numbers[~percent]) > 1).any():  # Beside 50%, a bare 60 may be 60%.
        return cells
    return pc.if_else(plain | np.isnan(numbers), cells, _spelt(numbers))


def _spelt(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _factor(cells: pa.Array, codes: np.ndarray, levels: pd.CategoricalDtype) -> pd.Series:
    """The levels that occur, in their given order. Any that is not a number becomes text."""
    import pandas as pd

    texts = _single_spaced(trimmed(to_arrow(pd.Series(levels.categories))).combine_chunks()).to_pylist()
    level_of: dict[str, Any] = {
        text: level if isinstance(level, int | float | np.number | np.bool_) else text
        for text, level in zip(texts, levels.categories, strict=True)
    }
    position = pc.index_in(cells, pa.array(list(level_of), pa.string())).fill_null(-1).to_numpy()
    factor = pd.Categorical.from_codes(position[codes], pd.Index(list(level_of.values())), levels.ordered)
    return pd.Series(factor.remove_unused_categories())
