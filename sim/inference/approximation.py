"""A Gaussian approximation of the pooled posterior, which `rounds` finds.

It starts and shapes the chains, and serves alone where many fits are needed.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ...agents.distributions import Array
from .hierarchy import Hierarchy, Population
from .importance import balanced
from .levels import ITEMS, PEOPLE, posteriors
from .mixed_model import Quadratic, Solution, SpreadPosterior, coefficients, solve
from .sites import Gaussians

LEAST_KEPT = 0.4
"""Louis's correction leaves at least this share of the information, since it is noisy where it is large."""
LONGEST_MOVE = 1.0
"""No round moves anything by more SDs of its prior than this, since the quadratic holds only nearby."""


@dataclass(frozen=True, eq=False)
class Approximation:
    hierarchy: Hierarchy
    quadratic: Quadratic
    solution: Solution
    theta: Array
    """The posterior's mode."""
    beta_precision: Array
    converged: bool = True

    @cached_property
    def population(self) -> Population:
        return self.hierarchy.population(self.theta)

    @cached_property
    def posteriors(self) -> list[Gaussians]:
        """The posteriors of people's deviations and of items' effects, at the mode."""
        return posteriors(self.solution.levels, self.population)

    @property
    def spreads(self) -> SpreadPosterior:
        levels, quadratic = self.solution.levels, self.quadratic
        excess = quadratic.excess + quadratic.excess_from_items(
            self.hierarchy.varying, self.posteriors[ITEMS]
        )
        return SpreadPosterior(levels, self.hierarchy, self.theta, self.beta_precision, excess)

    @cached_property
    def observed_precision(self) -> Array:
        """The precision of β, less the information that is lost by not knowing each person (Louis 1982).

        The quadratic allows for that loss only as far as a person's gradient is linear in their deviation.
        """
        quadratic, varying, count = self.quadratic, self.hierarchy.varying, self.hierarchy.coefficients
        matrices = self.hierarchy.matrices_of(quadratic.people)[..., :count]
        paths = np.zeros((len(quadratic.people), 1, 1)) + matrices
        paths[:, varying] += (
            self.posteriors[PEOPLE].covariances @ self.solution.people.pulls[..., 1 : 1 + count]
        )
        lost = (paths.mT @ quadratic.unexplained @ paths).sum(axis=0)
        root = np.linalg.cholesky(self.beta_precision)
        shares, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, lost).T))
        return (root @ axes * np.maximum(1 - shares, LEAST_KEPT)) @ (root @ axes).T

    @cached_property
    def factor(self) -> Array:
        """A square root of the posterior covariance of θ. It is triangular."""
        precision = block_diag(
            self.observed_precision, self.spreads.precision(self.theta[self.hierarchy.coefficients :])
        )
        return np.linalg.inv(np.linalg.cholesky(np.asarray(precision))).T

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Returns draws of θ."""
        return self.theta + balanced(count, len(self.theta), rng) @ self.factor.T

    def with_spreads_moved(self) -> "Approximation":
        """Moves τ toward its mode. β follows, as far as it makes up for the items' scales."""
        count = self.hierarchy.coefficients
        theta = np.append(self.theta[:count], self.spreads.mode(self.theta[count:], LONGEST_MOVE / 2))
        change = (self.hierarchy.population(theta).gamma - self.population.gamma)[count:]
        crossed = self.solution.gradients[:, :count, 1 + count :].sum(axis=0)
        theta[:count] += np.linalg.solve(self.beta_precision, crossed @ change)
        return replace(self, theta=theta)

    def with_scales_held(self) -> "Approximation":
        scales = self.population.gamma[self.hierarchy.coefficients :]
        return replace(self, hierarchy=replace(self.hierarchy, scales=scales))


def solved(hierarchy: Hierarchy, quadratic: Quadratic, theta: Array) -> Approximation:
    """Moves β from where it is in `theta` toward its mode under the `quadratic`."""
    count, population = hierarchy.coefficients, hierarchy.population(theta)
    solution = solve(quadratic, hierarchy, population)
    beta = coefficients(solution, hierarchy, population.gamma)
    theta = np.append(theta[:count] + _shortened(beta.mean - theta[:count], beta.precision), theta[count:])
    return Approximation(hierarchy, quadratic, solution, theta, beta.precision)


def _shortened(step: Array, precision: Array) -> Array:
    """Damps a Newton step as Levenberg and Marquardt do, until it is short enough."""
    gradient, damping = precision @ step, 0.5
    while np.abs(step).max() > LONGEST_MOVE:
        step, damping = np.linalg.solve(precision + damping * np.eye(len(step)), gradient), 2 * damping
    return step
