"""The Gaussian variational fit, by regression instead of gradients (Salimans and Knowles 2013).

A quadratic, the site, is fitted to the log likelihood at points spread over the current Gaussian; prior times
site is the next Gaussian. The fixed point minimises KL(Gaussian ‖ posterior), and so maximises the ELBO.
"""

from collections.abc import Callable
from functools import cache
from math import ceil

import numpy as np
from scipy.special import ndtri

from ...agents.distributions import Array
from .importance import sobol_points
from .sites import Gaussians, Sites, matvec

MAX_ITERATIONS = 40
MAX_STEP = 1.5
"""The longest step of a mean, in SDs of the prior."""
TOLERANCE = 0.05
"""The KL divergence, in nats a parameter, between one iteration's Gaussian and the next."""
MAX_GAIN = 3.0
"""The most, in nats, that a site rises along an axis where it is nearly flat."""
MAX_DROP = 1e4
"""Log likelihoods are clipped this far below the best of an iteration."""


@cache
def _design(dimension: int) -> tuple[Array, Array]:
    """Antithetic points of unit covariance, and the least-squares map to a gradient and negative Hessian."""
    rows, columns = np.triu_indices(dimension)
    half = ndtri(sobol_points(32 * ceil((2 * len(rows) + 2) / 32), dimension))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    points = np.concatenate([half, -half])
    terms = np.column_stack([np.ones(len(points)), points, points[:, rows] * points[:, columns]])
    _, linear, quadratic = np.split(np.linalg.pinv(terms), [1, 1 + dimension])
    curvature = np.zeros((dimension, dimension, len(points)))
    curvature[rows, columns] -= quadratic
    curvature[columns, rows] -= quadratic
    return points, np.concatenate([linear, curvature.reshape(dimension**2, -1)])


def _regress(log_likelihoods: Array, means: Array, factors: Array) -> Sites:
    dimension = means.shape[1]
    fitted = matvec(_design(dimension)[1], log_likelihoods - log_likelihoods[:, :1])
    gradient = fitted[:, :dimension]
    curvatures, axes = np.linalg.eigh(fitted[:, dimension:].reshape(-1, dimension, dimension))
    # A site must be log-concave, or an ever wider population would have ever more evidence.
    curvatures = np.maximum(curvatures, np.minimum(matvec(axes.mT, gradient) ** 2 / (2 * MAX_GAIN), 0.5))
    whiten = np.linalg.inv(factors).mT
    axes = whiten @ axes
    precision = (axes * curvatures[:, None]) @ axes.mT
    return Sites(precision, matvec(whiten, gradient) + matvec(precision, means))


def _step(current: Gaussians, sites: Sites, priors: Gaussians, step_sizes: Array) -> Gaussians:
    """A natural-gradient step, from the `current` Gaussian toward prior × site."""
    old = current.natural()
    change = priors.natural().times(sites).over(old)
    damped = Sites(step_sizes[:, None, None] * change.precision, step_sizes[:, None] * change.shift)
    goal = Gaussians.of(old.times(damped))
    step = goal.means - current.means
    length = np.maximum(np.linalg.norm(step, axis=1, keepdims=True), MAX_STEP)
    return Gaussians(current.means + step * MAX_STEP / length, goal.factors)


def variational_fit(log_likelihood: Callable[[Array, Array], Array], rotations: Array) -> Gaussians:
    """Returns everyone's posterior under a standard normal prior. Each has a rotation of the design."""
    count, dimension = rotations.shape[:2]
    priors, current = Gaussians.isotropic(count, dimension), Gaussians.isotropic(count, dimension, 0.5)
    sites = Sites(np.zeros((count, dimension, dimension)), np.zeros((count, dimension)))
    expected = np.full(count, -np.inf)  # The mean log likelihood under the current Gaussian.
    step_sizes, tolerance = np.ones(count), TOLERANCE * dimension
    proposed = Gaussians(*map(np.copy, current))
    for _ in range(MAX_ITERATIONS):
        active = np.flatnonzero((current.divergence(proposed) > tolerance) | np.isinf(expected))
        if not len(active):
            break
        factors = proposed.factors[active] @ rotations[active]
        values = log_likelihood(active, proposed.means[active, None] + _design(dimension)[0] @ factors.mT)
        values = np.maximum(values, values.max(1, keepdims=True) - MAX_DROP)
        # A step that lowers the ELBO is taken back, and tried again shorter.
        kl_drop = (current.divergence(priors) - proposed.divergence(priors))[active]
        accepted = values.mean(1) - expected[active] + kl_drop > -tolerance
        step_sizes[active] = np.minimum(np.where(accepted, 2, 0.25) * step_sizes[active], 1)
        moved = active[accepted]
        sites.precision[moved], sites.shift[moved] = _regress(
            values[accepted], proposed.means[moved], factors[accepted]
        )
        current.means[moved], current.factors[moved] = proposed.take(moved)
        expected[moved] = values[accepted].mean(1)
        proposed = _step(current, sites, priors, step_sizes)
    return proposed
