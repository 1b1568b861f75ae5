"""The test that each simulated study runs, and the power that theory gives it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import nctdtr, ndtri, stdtr, stdtrit

from ....agents.distributions import Array
from ...stats import Z_95

SIZE_STEP = 1.03


def sizes_up_to(people: int) -> Array:
    """Returns every small size, then steps of 3%, which is about the error of a size from 1,000 studies."""
    steps = np.rint(2 * SIZE_STEP ** np.arange(np.log(people / 2) / np.log(SIZE_STEP)))
    return np.unique([*steps, people]).astype(int)


def _running_moments(values: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """Returns the count, mean and squared error of each study's first `sizes` people, skipping NaN."""
    given = ~np.isnan(values)
    centre = values[given][0] if given.any() else 0.0
    centred = np.where(given, values - centre, 0)
    count, total, squares = (np.cumsum(v, axis=-1)[:, sizes - 1] for v in (given, centred, centred**2))
    return count, centre + total / count, np.maximum(squares - total**2 / count, 0) / (count - 1) / count


def p_values(scores: Sequence[Array], sizes: Array) -> Array:
    """Tests the sum of the groups' means against 0, and returns two-sided p as (study, size).

    Each group's scores are (study, person), and a size uses the first so many people. With one group of
    differences this is a paired t test, and with more it is Welch's. p is NaN where there is nothing to test.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        counts, means, errors = np.array([_running_moments(group, sizes) for group in scores]).swapaxes(0, 1)
        error = errors.sum(axis=0)
        freedom = np.where(error > 0, error**2 / (errors**2 / (counts - 1)).sum(axis=0), 1)
        p = 2 * stdtr(freedom, -np.abs(means.sum(axis=0)) / np.sqrt(error))
        return np.where(counts.min(axis=0) > 1, p, np.nan)


def t_power(shift: Array, freedom: Array, level: float, strictness: Array | float = 1) -> Array:
    """Returns a two-sided t test's power, from the noncentral t distribution with noncentrality `shift`.

    `strictness` is the test's standard error over the true one.
    """
    # Past this the power is 1, and the distribution's tails cannot be computed.
    shift, critical = np.minimum(np.abs(shift), 30), -stdtrit(freedom, level / 2) * strictness
    upper, lower = (np.nan_to_num(nctdtr(freedom, shift, end)) for end in (critical, -critical))
    return 1 - (upper - lower)


def normal_people(signal: Array, groups: int, level: float, power: float) -> Array:
    """Returns the people per condition that normal data needs, with Guenther's (1981) correction.

    That is ((z + z_power) / signal)² + z² / (2 groups), where z is the two-sided critical value at `level`.
    `signal` is the effect over its standard error, with one person in each condition.
    """
    z = -ndtri(level / 2)
    return ((z + ndtri(power)) / signal) ** 2 + z**2 / (2 * groups)


def wilson_interval(share: Array, count: int) -> tuple[Array, Array]:
    """Returns Wilson's 95% interval for a share of `count` studies."""
    weight = Z_95**2 / count
    centre, margin = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return np.maximum((centre - margin) / (1 + weight), 0), np.minimum((centre + margin) / (1 + weight), 1)
