"""The Gaussian variational fit, by regression instead of gradients (Salimans and Knowles 2013).

A quadratic is fitted to the log likelihood at points spread over the current Gaussian; prior times that
quadratic is the next Gaussian. The fixed point minimises KL(Gaussian ‖ posterior).
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...agents.distributions import Array
from .importance import even_uniforms
from .pooling import Crowd, Sites, times

MOST_ROUNDS = 30
LONGEST_STEP = 1.5
"""In SDs of the prior."""
SETTLED = 0.05
"""The divergence, in nats, between one round's Gaussian and the next."""
DEEPEST = 1e4
"""A log likelihood this far below the best of a round only says "not here"."""


class Approximation(NamedTuple):
    sites: Sites
    means: Array
    factors: Array
    log_spreads: Array | None


@cache
def _design(size: int) -> tuple[Array, Array]:
    """Mirrored points with unit covariance, and the matrix from heights at them to slopes and curvatures."""
    rows, columns = np.triu_indices(size)
    half = ndtri(even_uniforms(32 * -(-(2 * len(rows) + 2) // 32), size))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    points = np.concatenate([half, -half])
    terms = np.column_stack([np.ones(len(points)), points, points[:, rows] * points[:, columns]])
    solver = np.linalg.pinv(terms)
    curvature = np.zeros((size, size, len(points)))
    curvature[rows, columns] -= solver[1 + size :]
    curvature[columns, rows] -= solver[1 + size :]
    return points, np.concatenate([solver[1 : 1 + size], curvature.reshape(size * size, -1)])


def _regressed(heights: Array, means: Array, factors: Array) -> Sites:
    size = means.shape[1]
    fitted = times(_design(size)[1], np.maximum(heights - heights.max(1, keepdims=True), -DEEPEST))
    sharpness, axes = np.linalg.eigh(fitted[:, size:].reshape(-1, size, size))
    undo = np.linalg.inv(factors).mT
    axes = undo @ axes
    # Upward curvature is dropped, so that a site is proper under every prior.
    precision = (axes * np.maximum(sharpness, 0)[:, None]) @ axes.mT
    return Sites(precision, times(undo, fitted[:, :size]) + times(precision, means))


def _divergence(means: Array, factors: Array, new_means: Array, new_factors: Array) -> Array:
    undo = np.linalg.inv(new_factors)
    ratio = undo @ factors
    squares = (ratio**2).sum((1, 2)) + (times(undo, new_means - means) ** 2).sum(1)
    return 0.5 * (squares - means.shape[1]) - np.log(np.einsum("pii->pi", ratio)).sum(1)


def approximate(
    log_likelihood: Callable[[Array, Array], Array], turns: Array, groups: Array | None
) -> Approximation:
    """`turns` has a rotation for each person. With `groups`, the population is learnt along the way."""
    count, size = turns.shape[:2]
    identities = np.tile(np.eye(size), (count, 1, 1))
    sites, log_spreads = Sites(0 * identities, np.zeros((count, size))), None
    prior = Sites(identities, np.zeros((count, size)))
    means, factors = np.zeros((count, size)), 0.5 * identities
    used_means, used_factors = means.copy(), factors.copy()
    active, before = np.arange(count), np.zeros((count, size))
    for done in range(MOST_ROUNDS):
        used_means[active], used_factors[active] = means[active], factors[active]
        turned = factors[active] @ turns[active]
        heights = log_likelihood(active, means[active, None] + _design(size)[0] @ turned.mT)
        share = 1.0 if done < 3 else 0.6 if done < 12 else 0.3
        for old, new in zip(sites, _regressed(heights, means[active], turned), strict=True):
            old[active] += share * (new - old[active])
        drifting = groups is not None
        if groups is not None and done > 0:
            crowd = Crowd(sites, groups, groups.max() + 1)
            log_spreads = crowd.likeliest(log_spreads)
            centres, covariances = crowd.newcomer(log_spreads)
            precisions = np.linalg.inv(covariances)[groups]
            prior = Sites(precisions, times(precisions, centres[groups]))
            # Small errors that everyone shares add up, so all are refitted while the population moves.
            drifting = np.abs(centres[groups] - before).mean(0).max() > 0.03 + 0.5 / count
            before = centres[groups]
        covariances = np.linalg.inv(prior.precision + sites.precision)
        step = times(covariances, prior.shift + sites.shift) - used_means
        length = np.linalg.norm(step, axis=1, keepdims=True)
        means = used_means + step * LONGEST_STEP / np.maximum(length, LONGEST_STEP)
        factors = np.linalg.cholesky(covariances)
        active = np.flatnonzero(
            (_divergence(used_means, used_factors, means, factors) > SETTLED * size) | drifting
        )
        if not len(active):
            break
    return Approximation(sites, means, factors, log_spreads)
