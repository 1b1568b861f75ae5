"""Recorded trials as arrays, and what follows from them for a fit or a replay."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..agents.distributions import Array
from .explanations import EXPLANATION, kinds_of_explanation

DIFFICULTY_BANDS = 5
WITHHELD_OUTCOME = "withheld_ai_correct"
"""The column that holds `ai_correct` on the trials that the person answered unaided."""
_PRIOR_TRIALS = 20
"""How far the accuracy of a few trials is drawn toward that of all."""


@dataclass(frozen=True, eq=False)
class TrialArrays:
    """A row for each trial, person by person. `table[name]` is NaN where a column is empty or absent."""

    numbers: Any
    """A DataFrame. A column is widened only when it is read, since a large table has many that never are."""
    fresh: Array
    """Whether beliefs reset before the trial."""
    options: int

    @classmethod
    def of(cls, frame: Any, fresh: Array, options: int, more: Mapping[str, Array] = {}) -> "TrialArrays":
        """Takes a DataFrame's numbers and `more`, with its advisers and conditions as codes."""
        numbers = frame.select_dtypes(["number", "bool"]).assign(**more)
        if "adviser" in frame:
            codes = frame["adviser"].factorize()[0]
            numbers["adviser"] = np.where(codes < 0, np.nan, codes)
        if "condition" in frame:
            numbers["condition_code"] = frame["condition"].factorize()[0]
        if EXPLANATION in frame:
            numbers["explained"] = frame[EXPLANATION].isin(kinds_of_explanation(frame)).to_numpy(bool)
        return cls(numbers, fresh, options)

    def __contains__(self, name: str) -> bool:
        return name in self.numbers

    def __getitem__(self, name: str) -> Array:
        if name not in self.numbers:
            return np.full(len(self.fresh), np.nan)
        return self.numbers[name].to_numpy(dtype=float, na_value=np.nan)

    @cached_property
    def stretch(self) -> Array:
        """Numbers the runs of trials between fresh starts."""
        return np.cumsum(self.fresh) - 1

    @cached_property
    def pairing(self) -> Array:
        """Numbers each stretch's advisers in turn. A trial without one goes with the stretch's first."""
        adviser = self["adviser"]
        lowest = np.nan_to_num(np.fmin.reduceat(adviser, np.flatnonzero(self.fresh)))[self.stretch]
        adviser = np.where(np.isnan(adviser), lowest, adviser)
        return np.unique(self.stretch * (adviser.max() + 1) + adviser, return_inverse=True)[1]

    @property
    def counterpart(self) -> Array:
        """The adviser's number, from 0 in each stretch."""
        return self.pairing - np.minimum.reduceat(self.pairing, np.flatnonzero(self.fresh))[self.stretch]

    @cached_property
    def ai_outcome(self) -> Array:
        """Whether the AI was right, even where its advice was withheld."""
        return np.fmax(self["ai_correct"], self[WITHHELD_OUTCOME])

    @cached_property
    def ai_cut(self) -> Array:
        """Φ⁻¹ of the AI's chance of being right, given who it is and how hard the item."""
        from scipy.special import ndtri

        difficulty, known = self["difficulty"], ~np.isnan(self["difficulty"])
        shares = np.linspace(0, 1, DIFFICULTY_BANDS + 1)[1:-1]
        band = np.searchsorted(np.quantile(difficulty[known], shares) if known.any() else [], difficulty)
        by_band = _rate_by(band, self.ai_outcome)
        # An AI that met only hard items is not thereby a worse one.
        expected = (np.bincount(self.pairing, by_band) / np.bincount(self.pairing))[self.pairing]
        return ndtri(by_band) + ndtri(_rate_by(self.pairing, self.ai_outcome, expected)) - ndtri(expected)


def scale_of(ratings: Array) -> Array:
    """The levels that were used, to the nearest hundredth."""
    return np.unique(ratings[~np.isnan(ratings)].round(2))


def cuts_between(levels: Array) -> Array:
    """The midpoints between neighbouring levels."""
    return (levels[1:] + levels[:-1]) / 2


def _rate_by(group: Array, flag: Array, expected: Array | None = None) -> Array:
    """For each trial, its group's rate, drawn toward the `expected` one or else toward that of all."""
    ones, known = flag == 1, ~np.isnan(flag)
    prior = (ones.sum() + 1.5) / (known.sum() + 2) if expected is None else expected
    return (np.bincount(group, ones)[group] + _PRIOR_TRIALS * prior) / (
        np.bincount(group, known)[group] + _PRIOR_TRIALS
    )


def ai_rate(table: TrialArrays) -> Array:
    """For each trial, how often its adviser is right in that stretch."""
    return _rate_by(table.pairing, table["ai_correct"])


def ai_luck(table: TrialArrays) -> Array:
    """The mean of the AI's standard normal noise, given that it fell below `ai_cut` or above it."""
    from scipy.special import ndtr

    side, cut = 1 - 2 * table.ai_outcome, table.ai_cut
    return np.nan_to_num(side * np.exp(-cut * cut / 2) / np.sqrt(2 * np.pi) / ndtr(-side * cut))


def luck_share(table: TrialArrays) -> Array:
    """The share of that noise's variance that the outcome removes."""
    luck = ai_luck(table)
    return luck * (luck - table.ai_cut)
