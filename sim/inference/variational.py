"""The Gaussian variational fit, by regression instead of gradients (Salimans and Knowles 2013).

A quadratic is fitted to the log likelihood at points spread over the current Gaussian; prior times that
quadratic is the next Gaussian. The fixed point minimises KL(Gaussian ‖ posterior).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import ndtri

from ...agents.distributions import Array
from .importance import even_uniforms
from .sites import Gaussians, Sites, times

MOST_ROUNDS = 40
LONGEST_STEP = 1.5
"""In SDs of the prior."""
SETTLED = 0.05
"""The divergence, in nats a parameter, between one round's Gaussian and the next."""
MOST_GAIN = 3.0
"""The most, in nats, that a site promises along an axis where it is nearly flat."""
DEEPEST = 1e4
"""A log likelihood this far below the best of a round only says "not here"."""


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
    fitted = times(_design(size)[1], heights - heights[:, :1])
    slope = fitted[:, :size]
    sharpness, axes = np.linalg.eigh(fitted[:, size:].reshape(-1, size, size))
    # A site must bend down, or it would promise ever more likelihood to an ever wider population.
    sharpness = np.maximum(sharpness, np.minimum(times(axes.mT, slope) ** 2 / (2 * MOST_GAIN), 0.5))
    undo = np.linalg.inv(factors).mT
    axes = undo @ axes
    precision = (axes * sharpness[:, None]) @ axes.mT
    return Sites(precision, times(undo, slope) + times(precision, means))


class Variational:
    """Everyone's fit, which can be carried on under other priors. `turns` has a rotation for each person."""

    def __init__(self, log_likelihood: Callable[[Array, Array], Array], turns: Array) -> None:
        count, size = turns.shape[:2]
        self._log_likelihood, self._turns = log_likelihood, turns
        self.sites = Sites(np.zeros((count, size, size)), np.zeros((count, size)))
        self._held, self._height = Gaussians.round(count, size, 0.5), np.full(count, -np.inf)

    def settle(self, priors: Gaussians, rounds: int = MOST_ROUNDS) -> Gaussians:
        """The posteriors under these priors, which are one for each person."""
        held, (count, size) = self._held, priors.means.shape
        shares, fresh = np.ones(count), np.isinf(self._height)
        tried = Gaussians(*map(np.copy, held)) if fresh.all() else self._stepped(priors, shares)
        for _ in range(rounds):
            active = np.flatnonzero((held.divergence(tried) > SETTLED * size) | np.isinf(self._height))
            if not len(active):
                break
            turned = tried.factors[active] @ self._turns[active]
            heights = self._log_likelihood(active, tried.means[active, None] + _design(size)[0] @ turned.mT)
            heights = np.maximum(heights, heights.max(1, keepdims=True) - DEEPEST)
            # A step that lowers the evidence bound is taken back, and tried again shorter.
            saved = (held.divergence(priors) - tried.divergence(priors))[active]
            better = heights.mean(1) - self._height[active] + saved > -SETTLED * size
            shares[active] = np.where(better, np.minimum(2 * shares[active], 1), 0.25 * shares[active])
            moved = active[better]
            found = _regressed(heights[better], tried.means[moved], turned[better])
            self.sites.precision[moved], self.sites.shift[moved] = found
            held.means[moved], held.factors[moved] = tried.take(moved)
            self._height[moved] = heights[better].mean(1)
            tried = self._stepped(priors, shares)
        return tried

    def _stepped(self, priors: Gaussians, shares: Array) -> Gaussians:
        """A share of the way from the held Gaussian to prior × site, in natural parameters."""
        old = self._held.natural()
        change = priors.natural().plus(self.sites).plus(old, -1)
        goal = Gaussians.of(
            old.plus(Sites(shares[:, None, None] * change.precision, shares[:, None] * change.shift))
        )
        step = goal.means - self._held.means
        length = np.maximum(np.linalg.norm(step, axis=1, keepdims=True), LONGEST_STEP)
        return Gaussians(self._held.means + step * LONGEST_STEP / length, goal.factors)
