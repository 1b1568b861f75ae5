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


class Variational:
    """Everyone's fit, which can continue under other priors. Each person has a rotation of the design."""

    def __init__(self, log_likelihood: Callable[[Array, Array], Array], rotations: Array) -> None:
        count, dimension = rotations.shape[:2]
        self._log_likelihood, self._rotations = log_likelihood, rotations
        self.sites = Sites(np.zeros((count, dimension, dimension)), np.zeros((count, dimension)))
        self.current = Gaussians.isotropic(count, dimension, 0.5)
        self._expected = np.full(count, -np.inf)  # The mean log likelihood under the current Gaussian.

    def refresh(self) -> None:
        """Forgets the expected log likelihoods, for when the likelihood itself has changed."""
        self._expected[:] = -np.inf

    def optimise(self, priors: Gaussians) -> Gaussians:
        """Returns the posteriors under these priors, of which there is one for each person."""
        current, (count, dimension) = self.current, priors.means.shape
        step_sizes, tolerance = np.ones(count), TOLERANCE * dimension
        is_first = np.isinf(self._expected).all()
        proposed = Gaussians(*map(np.copy, current)) if is_first else self._step(priors, step_sizes)
        for _ in range(MAX_ITERATIONS):
            active = np.flatnonzero((current.divergence(proposed) > tolerance) | np.isinf(self._expected))
            if not len(active):
                break
            factors = proposed.factors[active] @ self._rotations[active]
            points = proposed.means[active, None] + _design(dimension)[0] @ factors.mT
            values = self._log_likelihood(active, points)
            values = np.maximum(values, values.max(1, keepdims=True) - MAX_DROP)
            # A step that lowers the ELBO is taken back, and tried again shorter.
            kl_drop = (current.divergence(priors) - proposed.divergence(priors))[active]
            accepted = values.mean(1) - self._expected[active] + kl_drop > -tolerance
            step_sizes[active] = np.minimum(np.where(accepted, 2, 0.25) * step_sizes[active], 1)
            moved = active[accepted]
            sites = _regress(values[accepted], proposed.means[moved], factors[accepted])
            self.sites.precision[moved], self.sites.shift[moved] = sites
            current.means[moved], current.factors[moved] = proposed.take(moved)
            self._expected[moved] = values[accepted].mean(1)
            proposed = self._step(priors, step_sizes)
        return proposed

    def _step(self, priors: Gaussians, step_sizes: Array) -> Gaussians:
        """A natural-gradient step, from the current Gaussian toward prior × site."""
        old = self.current.natural()
        change = priors.natural().times(self.sites).over(old)
        damped = Sites(step_sizes[:, None, None] * change.precision, step_sizes[:, None] * change.shift)
        goal = Gaussians.of(old.times(damped))
        step = goal.means - self.current.means
        length = np.maximum(np.linalg.norm(step, axis=1, keepdims=True), MAX_STEP)
        return Gaussians(self.current.means + step * MAX_STEP / length, goal.factors)
