"""The t test of each simulated study, at every size up to its own."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from ....agents.distributions import Array


def _running_moments(values: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Returns the count, mean and squared error of each study's first `sizes` people, skipping NaN."""
    given = ~np.isnan(values)
    centre = values[given][0] if given.any() else 0.0
    centred = np.where(given, values - centre, 0)
    count, total, squares = (np.cumsum(v, axis=-1)[:, sizes - 1] for v in (given, centred, centred**2))
    return count, centre + total / count, np.maximum(squares - total**2 / count, 0) / (count - 1) / count


def t_tests(scores: Sequence[Array], sizes: Array) -> tuple[Array, Array]:
    """Tests the sum of the groups' means against 0, and returns it and two-sided p, as (study, size).

    Each group's scores are (study, person), and a size uses the first so many people. With one group of
    differences this is a paired t test, and with more it is Welch's. p is NaN where there is nothing to test.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        counts, means, errors = np.array([_running_moments(group, sizes) for group in scores]).swapaxes(0, 1)
        error = errors.sum(axis=0)
        freedom = np.where(error > 0, error**2 / (errors**2 / (counts - 1)).sum(axis=0), 1)
        p = 2 * stdtr(freedom, -np.abs(means.sum(axis=0)) / np.sqrt(error))
        return means.sum(axis=0), np.where(counts.min(axis=0) > 1, p, np.nan)
