"""Cuts the baseline's people into thirds by each trait that varies, to show whom a condition helps."""

from functools import lru_cache

import numpy as np

from ...agents.distributions import Array
from ..engine.rows import Rows
from ..engine.setup import Setup

THIRDS = ("low", "middle", "high")
PEOPLE_BEHIND_THIRDS = 4096


@lru_cache(8)
def _tertiles(baseline: Setup) -> dict[str, Array]:
    """Returns, for each trait that varies, the two values that cut the people into thirds."""
    traits = Rows(baseline, range(min(baseline.people, PEOPLE_BEHIND_THIRDS))).human()
    return {name: np.quantile(values, [1 / 3, 2 / 3]) for name, values in traits.items() if np.ptp(values)}


@lru_cache(8)
def thirds_of(baseline: Setup, people: range) -> dict[str, Array]:
    """Returns, for each trait that varies, each person's third, from 0. Every condition asks for the same."""
    traits = Rows(baseline, people).human()
    return {name: np.searchsorted(cuts, traits[name][0]) for name, cuts in _tertiles(baseline).items()}


def sum_by_third(values: Array, thirds: Array) -> Array:
    """Sums over the people of each third. People are the last axis, and the thirds take their place."""
    rows = values.reshape(-1, len(thirds))
    sums = [np.bincount(thirds, row, len(THIRDS)) for row in rows]
    return np.reshape(sums, (*values.shape[:-1], len(THIRDS)))
