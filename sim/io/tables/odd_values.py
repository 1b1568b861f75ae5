"""Values of a covariate that are probably no real value: codes for a missing one, markers and slips.

The rules and their thresholds are ours.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from .cells import Floats

_CODE = re.compile(r"-[19]|-?(9{2,}(\.9+)?|9+[78]|7{2,}|8{2,})")
_FAR = 3
"""A code lies this many times further beyond the other values than their end lies from their median."""
_SHORT_SCALE = 10
"""77 and 88 are codes only where the other values go no higher than this."""
_MOST_NEGATIVE_CODES = 3
_WELL_FILLED = 5
"""Where the median person shares a level with so many people, a level of one person stands out."""


class OddLevel(NamedTuple):
    name: str
    reason: str
    """A sentence that says why it stands out."""


def missing_value_code(numbers: Floats) -> float | None:
    """A value such as 999 or -1 that stands apart from the rest of the column, if there is one."""
    values = np.unique(numbers)
    if _negatives_are_codes(values):
        return float(values[0])
    is_code = np.array([_is_code(value) for value in values], dtype=bool)
    if len(rest := values[~is_code]) < 2:
        return None
    low, middle, high = rest[0], np.median(rest), rest[-1]
    for code in values[is_code]:
        if 0 < code < 99 and high > _SHORT_SCALE:
            continue
        if code - high > _FAR * (high - middle) or low - code > _FAR * (middle - low):
            return float(code)
    return None


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.12g}"))


def _negatives_are_codes(values: Floats) -> bool:
    """Whether the few values below zero, among these sorted ones, are no part of the others' scale."""
    negatives = values[values < 0]
    if not 0 < len(negatives) <= min(_MOST_NEGATIVE_CODES, len(values) - 2):
        return False
    if not all(value in range(-9, 0) or _is_code(value) for value in negatives):
        return False
    evenly_spaced = np.allclose(np.diff(values), values[1] - values[0])
    symmetric = np.allclose(values, -values[::-1])
    passes_through_zero = -1 in values and 0 in values and values[0] > -9
    return not (evenly_spaced or symmetric or passes_through_zero)


def people_per_level(factor: Any, people: Any) -> Any:
    """How many different people hold each of a Categorical's levels, as an array in their order."""
    person = people.factorize()[0]
    pairs = np.unique(person.astype(np.int64) * len(factor.categories) + factor.codes)
    return np.bincount(pairs % len(factor.categories), minlength=len(factor.categories))


def odd_level(factor: Any, people: Any) -> OddLevel | None:
    """A level of text that would make a group of people whose value is missing or mistyped, if any.

    `factor` is a Categorical with text for its levels and no empty cell, and `people` has each row's person.
    The levels of an ordered one were listed by the user, so all are meant.
    """
    if factor.ordered:
        return None
    levels = list(factor.categories)
    words = [level for level in levels if level[:1].isalpha()]
    for level in levels:
        is_marker = not any(map(str.isalnum, level)) or _CODE.fullmatch(level)
        if is_marker and len(words) >= max(2, len(levels) - 2):
            return OddLevel(level, "Among words, that looks like a marker for a missing value.")
    sizes = people_per_level(factor, people)
    if sizes.min() == 1 and np.median(np.repeat(sizes, sizes)) >= _WELL_FILLED:
        reason = "Nobody else has that level, so it may be a slip, or a marker for a missing value."
        return OddLevel(levels[sizes.argmin()], reason)
    return None
