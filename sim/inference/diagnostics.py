"""R̂ and the effective sample size, as Stan and ArviZ define them (Vehtari et al. 2021).

Draws are (quantity, chain, draw).
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ...agents.distributions import Array


def _halves(draws: Array) -> Array:
    half = draws.shape[2] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


def _normal_scores(draws: Array) -> Array:
    ranks = rankdata(draws.reshape(len(draws), -1), axis=1)
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)


def _variances(draws: Array) -> tuple[Array, Array]:
    """Returns the mean variance within chains, and the estimate that adds the variance between them."""
    within, count = draws.var(axis=2, ddof=1).mean(axis=1).clip(1e-300), draws.shape[2]
    return within, within * (count - 1) / count + draws.mean(axis=2).var(axis=1, ddof=1)


def r_hat(draws: Array) -> Array:
    """Returns the rank-normalised split R̂: the larger of that of the draws and of their folded values."""
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    variances = (_variances(_normal_scores(part)) for part in (halves, folded))
    return np.sqrt(np.max([total / within for within, total in variances], axis=0))


def bulk_ess(draws: Array) -> Array:
    return _ess(_normal_scores(_halves(draws)))


def tail_ess(draws: Array) -> Array:
    """Returns the lesser of the effective sample sizes of the 5% and 95% quantiles."""
    ends = np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)
    return np.min([_ess(_halves(draws <= end).astype(float)) for end in ends], axis=0)


def _ess(scores: Array) -> Array:
    """Sums the autocorrelations by Geyer's initial monotone sequence."""
    (within, total), (_, chains, count) = _variances(scores), scores.shape
    spectrum = np.fft.rfft(scores - scores.mean(axis=2, keepdims=True), 2 * count)
    covariances = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=1))[:, :count] / count
    correlations = 1 - (within[:, None] - covariances) / total[:, None].clip(1e-300)
    correlations[:, 0] = 1

    length = (count - 1) // 2 * 2
    pairs = correlations[:, :length:2] + correlations[:, 1:length:2]
    # The sum stops before the first pair that is not positive, or before the last pair.
    kept = np.minimum.accumulate(pairs[:, :-1], axis=1).clip(0)
    following = correlations[np.arange(len(pairs)), 2 * (kept > 0).sum(axis=1)]
    time = 2 * kept.sum(axis=1) - 1 + following.clip(0)
    return chains * count / np.maximum(time, 1 / np.log10(chains * count))
