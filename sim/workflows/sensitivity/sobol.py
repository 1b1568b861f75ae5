"""Sobol indices from a Saltelli design, with bootstrap intervals."""

import numpy as np

from ....agents.distributions import Array

RESAMPLES = 500


def saltelli_points(parameters: int, samples: int, seed: int) -> Array:
    """Returns the design's points in [0, 1), as (sample, matrix, parameter).

    The matrices are A, B, and then A with each column in turn from B. More samples extend the design, and
    leave its first rows as they were.
    """
    from scipy.stats import qmc

    both = qmc.Sobol(2 * parameters, rng=seed).random(samples)
    a, b = both[:, None, :parameters], both[:, None, parameters:]
    return np.concatenate([a, b, np.where(np.eye(parameters, dtype=bool), b, a)], axis=1)


def sobol_indices(outputs: Array, seed: int) -> dict[str, Array]:
    """Returns `first` and `total` with the ends of their 95% intervals, from outputs as (sample, matrix).

    With f(AB) the output where one setting comes from B, and V the outputs' variance, the first-order index
    is cov(f(B), f(AB) − f(A)) / V (Saltelli, 2010). The total one is mean((f(AB) − f(A))²) / 2V (Jansen,
    1999).
    """
    samples, centred = len(outputs), outputs - outputs[:, :2].mean()
    a, b, change = centred[:, :1], centred[:, 1:2], centred[:, 2:] - centred[:, :1]
    # Each index is a function of these terms' means, so a resample is only a weighted mean of them.
    terms = np.vstack([((a + b) / 2).T, ((a * a + b * b) / 2).T, change.T, (b * change).T, (change**2 / 2).T])

    def indices(means: Array) -> Array:
        mean, variance = means[0], means[1] - means[0] ** 2
        shift, product, half_square = means[2:].reshape(3, -1)
        return np.stack([product - mean * shift, half_square]) / variance

    rng = np.random.default_rng(seed)
    counts = (np.bincount(rng.integers(samples, size=samples), minlength=samples) for _ in range(RESAMPLES))
    with np.errstate(invalid="ignore", divide="ignore"):
        estimates = indices(terms.mean(axis=1))
        resampled = [indices(np.einsum("ts,s->t", terms, count / samples)) for count in counts]
    lows, highs = np.quantile(resampled, [0.025, 0.975], axis=0)
    return {
        f"{order}{end}": values[at]
        for at, order in enumerate(("first", "total"))
        for end, values in (("", estimates), ("_lo", lows), ("_hi", highs))
    }
