"""Tests and small changes that apply to a whole column of text at once, and the words that cells may hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

from .names import as_seen

pc: Any = pyarrow.compute  # Its functions are generated on import, unseen by type checkers.

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

FORMULA = r"'*\s*[=+\-@]"  # Text that `write_csv` puts an apostrophe before.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", "–", "—")
YES, NO = ("true", "yes", "y", "t"), ("false", "no", "n", "f")


def mask(cells: pa.ChunkedArray) -> Mask:
    return cells.to_numpy().astype(bool)


def matches(cells: pa.ChunkedArray, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(cells, pattern))


def among(cells: pa.ChunkedArray, words: Sequence[str]) -> Mask:
    """Which cells are one of the lower-case words, in any case."""
    return mask(pc.is_in(pc.utf8_lower(cells), pa.array(words, pa.string())))


def null_if_empty(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(cells, ""), None, cells)


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The text as a reader sees it, with no space around it and "" for a null."""
    cells = cells.cast(pa.string()).fill_null("")
    if pc.any(pc.invert(pc.string_is_ascii(cells))).as_py():
        coded = pc.dictionary_encode(cells.combine_chunks())  # Each spelling is cleaned once.
        spellings = pa.array(map(as_seen, coded.dictionary.to_pylist()), pa.string())
        cells = pa.chunked_array([spellings.take(coded.indices)])
    return pc.utf8_trim_whitespace(cells)


def without_apostrophes(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Takes off those that keep a spreadsheet from running text as a formula."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1", max_replacements=1)
