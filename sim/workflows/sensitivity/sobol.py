"""Sobol indices from a Saltelli design, with bootstrap intervals."""

import numpy as np
import pandas as pd

from ....agents.distributions import Array

RESAMPLES = 500
ROUNDING = 1e-12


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


def _allowing_for_noise(indices: dict[str, Array], noise: float) -> dict[str, Array]:
    """Widens the intervals to span the bias from Monte Carlo noise, which more samples do not remove.

    Noise adds its share to the whole variance, and from none to all of it to a setting's part.
    """
    signal, widened = max(1 - noise, ROUNDING), dict(indices)
    for order in ("first", "total"):
        low, high = indices[f"{order}_lo"], indices[f"{order}_hi"]
        widened[f"{order}_lo"] = np.minimum(low, np.maximum((low - noise) / signal, 0))
        widened[f"{order}_hi"] = np.maximum(high, np.minimum(high / signal, 1))
    return widened


def index_table(summary: pd.DataFrame, keys: list[str], metric: str, seed: int) -> pd.DataFrame:
    """Returns one metric's indices, with a row for each of the varied `keys`.

    Only whole samples count, since leaving some cells out would change the ranges.
    """
    outputs = summary[metric].to_numpy(dtype=float).reshape(-1, len(keys) + 2)
    independent = outputs[:, :2]
    spread = independent.std()
    if not spread > ROUNDING * np.abs(independent).max():
        outputs, spread = outputs * np.nan, spread * 0
    errors = summary[f"{metric}_se"].to_numpy(dtype=float).reshape(outputs.shape)[:, :2]
    noise = np.mean(errors**2) / spread**2 if spread else np.nan
    indices = _allowing_for_noise(sobol_indices(outputs, seed), noise)
    table = pd.DataFrame({"metric": metric, "parameter": keys, **indices})
    return table.assign(metric_sd=spread, noise_share=noise)
