"""The test that each simulated study runs, and the power that theory gives it."""

import numpy as np
from scipy.special import nctdtr, ndtri, stdtr, stdtrit

from ....agents.distributions import Array
from ...stats import Z_95

SIZE_STEP = 1.03


def sizes_up_to(people: int) -> Array:
    """Every small size, then steps of 3%, which is about the error of a size found from 1,000 studies."""
    steps = np.rint(2 * SIZE_STEP ** np.arange(np.log(people / 2) / np.log(SIZE_STEP)))
    return np.unique([*steps, people]).astype(int)


def _running_moments(values: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """The count, mean and squared standard error of each study's first so many people, skipping NaN."""
    given = ~np.isnan(values)
    centre = values[given][0] if given.any() else 0.0
    centred = np.where(given, values - centre, 0)
    count, total, squares = (np.cumsum(v, axis=-1)[:, sizes - 1] for v in (given, centred, centred**2))
    return count, centre + total / count, np.maximum(squares - total**2 / count, 0) / (count - 1) / count


def p_values(baseline: Array, condition: Array, within: bool, sizes: Array) -> Array:
    """Two-sided, from (study, person) to (study, size): a paired t test, or else Welch's.

    NaN where there is nothing to test.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        if within:
            count, difference, error = _running_moments(condition - baseline, sizes)
            freedom = count - 1.0
        else:
            (n0, mean0, error0), (n1, mean1, error1) = (
                _running_moments(values, sizes) for values in (baseline, condition)
            )
            count, difference, error = np.minimum(n0, n1), mean1 - mean0, error0 + error1
            freedom = np.where(error > 0, error**2 / (error0**2 / (n0 - 1) + error1**2 / (n1 - 1)), 1)
        return np.where(count > 1, 2 * stdtr(freedom, -np.abs(difference) / np.sqrt(error)), np.nan)


def normal_power(effect_size: Array | float, people: Array | float, within: bool, level: float) -> Array:
    """For normal data, from the noncentral t distribution."""
    freedom, weight = (people - 1, people) if within else (2 * people - 2, people / 2)
    # Past this the power is 1, and the distribution's tails cannot be computed.
    shift = np.minimum(np.abs(effect_size) * np.sqrt(weight), 30)
    critical = -stdtrit(freedom, level / 2)
    upper, lower = (np.nan_to_num(nctdtr(freedom, shift, end)) for end in (critical, -critical))
    return 1 - (upper - lower)


def normal_people(effect_size: Array, within: bool, level: float, power: float) -> Array:
    """The people per condition that normal data needs, with Guenther's (1981) correction for the t test."""
    z = -ndtri(level / 2)
    return ((z + ndtri(power)) / effect_size) ** 2 * (1 if within else 2) + z**2 / (2 if within else 4)


def wilson_interval(share: Array, count: int) -> tuple[Array, Array]:
    """95%, for a share of so many studies."""
    weight = Z_95**2 / count
    centre, margin = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return np.maximum((centre - margin) / (1 + weight), 0), np.minimum((centre + margin) / (1 + weight), 1)
