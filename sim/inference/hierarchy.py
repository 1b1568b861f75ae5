"""The pooled model, as the approximation and the sampler see it.

Person i's likelihood reads their coordinates xᵢ, and the effects aⱼ of the items that they met:

    xᵢ = Xᵢγ + dᵢ,    dᵢ ~ Normal(0, Σ) in the varying coordinates,    aⱼ ~ Normal(0, diag s²).

The coordinates are the design's, and then the items' scales √(1 + s²). Likewise γ is the coefficients β, and
then those scales. The population is θ = (β, τ), where the standard normal τ gives Σ and then s.

The scales are plug-in values, from the approximation's s, and the likelihood's slope in them has no say in s.
Otherwise a model that fits badly could make its choices sharper by claiming that items differ more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .specification import ITEM_SPREAD_PRIOR, Hyperprior, Specification

_TAU_STEP = 1e-5
_LARGEST_TAU = 6.0
"""Further out, a half-normal quantile loses its digits and then is infinite."""


class Population(NamedTuple):
    """What follows from θ. Any leading axes of θ are kept."""

    gamma: Array
    people_factor: Array
    """The Cholesky factor of Σ."""
    item_factor: Array
    """diag s."""

    @property
    def factors(self) -> tuple[Array, Array]:
        return self.people_factor, self.item_factor


def gradient_in_tau(derivatives: Sequence[Array], in_factors: Sequence[Array]) -> Array:
    """Applies the chain rule to gradients in the two factors, given their `derivatives` in τ."""
    return np.sum(
        [np.einsum("ctkl,ckl->ct", *pair) for pair in zip(derivatives, in_factors, strict=True)], axis=0
    )


@dataclass(frozen=True, eq=False)
class Hierarchy:
    matrices: Array
    """X, as (person, coordinate, entry of γ), with one row where everyone's is the same."""
    varying: Array
    prior: Hyperprior
    effects: int
    """How many effects each item has. It is 0 where there are no items."""
    scales: Array | None = None
    """The items' scales once they are held. Until then they follow s."""

    @classmethod
    def of(cls, specification: Specification) -> "Hierarchy":
        assert specification.hyperprior
        effects = len(specification.steps.scoring.item_effects)
        matrices = np.pad(specification.design.matrices, [(0, 0), (0, effects), (0, effects)])
        for last in range(1, effects + 1):
            matrices[:, -last, -last] = 1
        return cls(matrices, specification.varying, specification.hyperprior, effects)

    @property
    def coefficients(self) -> int:
        return len(self.prior.means)

    @cached_property
    def prior_means(self) -> Array:
        """The entries of θ are independent and normal, with these means and `prior_sds`."""
        return np.pad(self.prior.means, (0, self.prior.size + self.effects))

    @cached_property
    def prior_sds(self) -> Array:
        return np.pad(self.prior.sds, (0, self.prior.size + self.effects), constant_values=1)

    def log_prior(self, theta: Array) -> Array:
        z = (theta - self.prior_means) / self.prior_sds
        return -0.5 * (z**2).sum(axis=-1) - np.log(np.sqrt(2 * np.pi) * self.prior_sds).sum()

    def prior_gradient(self, theta: Array) -> Array:
        return (self.prior_means - theta) / self.prior_sds**2

    def matrices_of(self, people: Array) -> Array:
        return self.matrices[people] if len(self.matrices) > 1 else self.matrices

    def population(self, theta: Array) -> Population:
        beta, tau, item_tau = np.split(
            theta, [self.coefficients, self.coefficients + self.prior.size], axis=-1
        )
        tau, item_tau = (part.clip(-_LARGEST_TAU, _LARGEST_TAU) for part in (tau, item_tau))
        sds = ITEM_SPREAD_PRIOR.from_normal(item_tau) if self.effects else item_tau
        scales = np.sqrt(1 + sds**2) if self.scales is None else np.broadcast_to(self.scales, sds.shape)
        gamma = np.concatenate([beta, scales], axis=-1)
        return Population(gamma, self.prior.factor(tau), sds[..., None] * np.eye(self.effects))

    def differentiated(self, theta: Array) -> tuple[Population, list[Array]]:
        """Returns the population of each row of θ, and its factors' derivatives in τ along a second axis."""
        steps = _TAU_STEP * np.eye(theta.shape[-1])[self.coefficients :]
        nudged = self.population(theta[:, None] + np.vstack([0 * steps[0], steps, -steps]))
        slopes = [np.subtract(*np.split(part[:, 1:], 2, axis=1)) / (2 * _TAU_STEP) for part in nudged.factors]
        return Population(*(part[:, 0] for part in nudged)), slopes

    def means(self, gamma: Array, people: Array) -> list[Array]:
        """Returns each coordinate of Xγ as (person, row of `gamma`), with one person if all are alike."""
        by_coordinate = zip(self.matrices_of(people).swapaxes(0, 1), self._alike, strict=True)
        return [(rows[:1] if alike else rows) @ gamma.T for rows, alike in by_coordinate]

    def points(self, gamma: Array, deviations: Array, people: Array) -> list[Array]:
        """Returns the `means`, plus `deviations` that are (person, varying coordinate, draw)."""
        points = self.means(gamma, people)
        for at, coordinate in enumerate(self.varying):
            points[coordinate] = points[coordinate] + deviations[:, at]
        return points

    @cached_property
    def _alike(self) -> Array:
        return (self.matrices == self.matrices[0]).all(axis=(0, 2))
