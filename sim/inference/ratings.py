"""Ratings on any scale, as intervals: each level stands for the beliefs that are nearest to it."""

from collections.abc import Mapping

import numpy as np

from ...agents.distributions import Array
from ...scenarios.observations import RATING_POINTS
from ...scenarios.table import TrialArrays, cuts_between, scale_of
from .scoring import PINNED, Scoring

OPEN = 1e4
"""How far the ends of a scale reach. A missing rating reaches so far both ways."""


def ratings_in(table: TrialArrays, name: str) -> Array:
    """Ratings from 0 to 1, as the reader gives them. A frame from `observe` has them in points."""
    ratings = table[name]
    return (ratings - 1) / (RATING_POINTS - 1) if (ratings > 1).any() else ratings


def _ends(ratings: Array) -> tuple[Array, Array]:
    """The lowest and the highest belief that would be given each rating."""
    cuts, missing = cuts_between(scale_of(ratings)), np.isnan(ratings)
    level = np.searchsorted(cuts, ratings.round(2))
    ends = np.array([-OPEN / 2, *cuts, OPEN / 2])
    return np.where(missing, -OPEN, ends[level]), np.where(missing, OPEN, ends[level + 1])


def is_rated(values: Mapping[str, Array], name: str) -> Array:
    """Marks the rows that have this rating, from the values that `with_ratings` supplies."""
    return values[f"{name}_high"] - values[f"{name}_low"] < OPEN


def with_ratings(scoring: Scoring, table: TrialArrays, scales: bool) -> tuple[Scoring, dict[str, Array]]:
    """Adds the task's ratings to what is scored, as far as the table has them.

    Args:
        scoring: What is scored so far.
        table: The trials.
        scales: Whether each person's use of a scale can be fitted. If not, only a rating that pins the
            hidden field is scored.

    Returns:
        The scoring with those ratings, and the values that it needs supplied.
    """
    judgement, values, scaled = scoring.judgement, {}, []
    for name in scoring.task.scored_ratings:
        ratings = ratings_in(table, name)
        if judgement.pin and name == judgement.hidden:
            values |= dict(zip(PINNED, (ratings, *_ends(ratings)), strict=True))
        elif scales and len(scale_of(ratings)) > 1:
            values |= dict(zip((f"{name}_low", f"{name}_high"), _ends(ratings), strict=True))
            scaled.append(name)
    return scoring._replace(ratings=tuple(scaled)), values
