"""The population behind the people: each score is N(centre of the person's group, spread²).

Centres have a standard normal prior, and spreads a half-normal one, both in units of the parameter's own
prior. Each person enters as a Gaussian `Sites` likelihood, so that centres integrate out exactly.
"""

from dataclasses import dataclass
from math import log, pi
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from ...agents.distributions import Array
from .importance import importance_sample, normalised
from .options import DRAWS

COMPONENTS = 32
_LOG_SPREADS = (-7.0, 2.5)
_MOST_NUMBERS = 2_000_000


class Sites(NamedTuple):
    """For each person, a likelihood exp(shift·z − z·precision·z / 2) of their scores z."""

    precision: Array
    shift: Array

    def take(self, people: Any) -> "Sites":
        return Sites(self.precision[people], self.shift[people])


def times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def _diagonal(matrices: Array) -> Array:
    return np.einsum("...ii->...i", matrices)


def _log_integral(precision: Array, shift: Array) -> tuple[Array, Array, Array]:
    """Of a Gaussian site, but for a constant; and its mean and covariance."""
    covariance = np.linalg.inv(precision)
    mean = times(covariance, shift)
    return 0.5 * ((shift * mean).sum(-1) - np.linalg.slogdet(precision)[1]), mean, covariance


def _about_centres(sites: Sites, spreads: Array) -> tuple[Array, Sites]:
    """Each person's likelihood of their group's centre, and its log height, by (spreads, person)."""
    outer = (spreads[:, :, None] * spreads[:, None, :])[:, None]
    identity = np.eye(spreads.shape[1])
    height, mean, covariance = _log_integral(
        identity + outer * sites.precision, spreads[:, None] * sites.shift
    )
    return height, Sites((identity - covariance) / outer, mean / spreads[:, None])


@dataclass(frozen=True, eq=False)
class Population:
    """Posterior draws, as scores."""

    centres: Array
    """(draw, group, parameter)."""
    spreads: Array
    """(draw, parameter)."""
    log_evidence: float
    """Of the sites."""
    ess: float


class Crowd:
    def __init__(self, sites: Sites, groups: Array, group_count: int) -> None:
        self.sites, self.groups = sites, groups
        self.members = (groups == np.arange(group_count)[:, None]).astype(float)
        self.size = sites.shift.shape[1]

    def _summed(self, each: Sites) -> Sites:
        """The centres' posterior, by (spreads, group)."""
        precision = self.members @ each.precision.reshape(*each.shift.shape[:2], self.size**2)
        precision = precision.reshape(*precision.shape[:2], self.size, self.size)
        return Sites(np.eye(self.size) + precision, self.members @ each.shift)

    def _given(self, log_spreads: Array) -> tuple[Array, Sites, Sites]:
        """The log posterior of these spreads, and the centres' posterior and each person's part in it."""
        spreads = np.exp(np.clip(log_spreads, *_LOG_SPREADS))
        heights, each = _about_centres(self.sites, spreads)
        centres = self._summed(each)
        prior = (log_spreads - 0.5 * np.exp(2 * np.minimum(log_spreads, 9)) + 0.5 * log(2 / pi)).sum(1)
        return prior + heights.sum(1) + _log_integral(*centres)[0].sum(1), centres, each

    def _in_pieces(self, log_spreads: Array) -> tuple[Array, Sites]:
        count = min(len(log_spreads), 1 + len(log_spreads) * self.sites.precision.size // _MOST_NUMBERS)
        heights, centres = zip(*(self._given(p)[:2] for p in np.array_split(log_spreads, count)), strict=True)
        return np.concatenate(heights), Sites(*map(np.concatenate, zip(*centres, strict=True)))

    def _cost(self, log_spreads: Array) -> tuple[float, Array]:
        height, centres, each = self._given(log_spreads[None])
        _, mean, covariance = _log_integral(*centres.take(0))
        precision, shift = each.take(0)
        pull = shift - times(precision, mean[self.groups])
        bend = _diagonal(precision @ covariance[self.groups] @ precision - precision)
        return -height[0], -1 - np.exp(2 * log_spreads) * ((pull**2 + bend).sum(0) - 1)

    def likeliest(self, start: Array | None = None) -> Array:
        """The mode of the log spreads."""
        start = np.full(self.size, -0.5) if start is None else start
        bounds = [_LOG_SPREADS] * self.size
        return minimize(self._cost, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x

    def newcomer(self, log_spreads: Array) -> tuple[Array, Array]:
        """For each group, the mean and covariance of a further person's scores."""
        _, mean, covariance = _log_integral(*self._given(log_spreads[None])[1].take(0))
        return mean, covariance + np.diag(np.exp(2 * log_spreads))

    def population(self, mode: Array, rng: np.random.Generator) -> Population:
        slope = self._cost(mode)[1]
        bend = np.array([(self._cost(mode + 1e-3 * step)[1] - slope) / 1e-3 for step in np.eye(self.size)])
        sharpness, axes = np.linalg.eigh((bend + bend.T) / 2)
        factor = np.linalg.cholesky((axes / np.maximum(sharpness, 1)) @ axes.T)
        found: list[Sites] = []

        def target(log_spreads: Array) -> Array:
            heights, centres = self._in_pieces(log_spreads)
            found.append(centres)
            return heights

        batch = 256 if len(self.groups) > 100 else 1024
        sample = importance_sample(target, mode, factor, batch, 0.6 * batch, rng)
        picks = sample.resampled(DRAWS, rng)
        _, mean, covariance = _log_integral(
            *(np.concatenate(part)[picks] for part in zip(*found, strict=True))
        )
        centres = mean + times(np.linalg.cholesky(covariance), rng.standard_normal(mean.shape))
        spreads = np.exp(np.clip(sample.points[picks], *_LOG_SPREADS))
        return Population(centres, spreads, sample.log_evidence, sample.ess)


class Prior(NamedTuple):
    """A mixture of Gaussians over one person's scores."""

    log_heights: Array
    precisions: Array
    shifts: Array
    mean: Array
    covariance: Array
    log_site: float
    """The evidence that the person's site has under it."""

    @classmethod
    def standard(cls, size: int) -> "Prior":
        height = np.array([-size / 2 * log(2 * pi)])
        return cls(height, np.eye(size)[None], np.zeros((1, size)), np.zeros(size), np.eye(size), 0.0)

    def log_density(self, points: Array) -> Array:
        squares = (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)
        bends = self.precisions.reshape(len(self.shifts), -1)
        parts = self.log_heights[:, None] + self.shifts @ points.T - 0.5 * bends @ squares.T
        highest = parts.max(0)
        return highest + np.log(np.exp(parts - highest).sum(0))


class OthersSay:
    """Each person's prior: what everyone else implies, with the population's uncertainty integrated out."""

    def __init__(self, crowd: Crowd, population: Population) -> None:
        self.crowd, self.spreads = crowd, population.spreads[:COMPONENTS]
        self.centres = crowd._in_pieces(np.log(self.spreads))[1]

    def prior(self, person: int) -> Prior:
        site, size = self.crowd.sites.take([person]), self.crowd.size
        own = _about_centres(site, self.spreads)[1].take(np.s_[:, 0])
        everyone = self.centres.take(np.s_[:, self.crowd.groups[person]])
        _, means, covariances = _log_integral(everyone.precision - own.precision, everyone.shift - own.shift)
        covariances = covariances + self.spreads[:, :, None] ** 2 * np.eye(size)
        precisions = np.linalg.inv(covariances)
        shifts = times(precisions, means)
        alone = _log_integral(precisions, shifts)[0]
        # The spreads were drawn with this person's trials counted, so each is weighted to take them out.
        fits = _log_integral(precisions + site.precision, shifts + site.shift)[0] - alone
        weights, log_mean = normalised(-fits)
        mean = weights @ means
        covariance = np.tensordot(weights, covariances, 1) + (weights * (means - mean).T) @ (means - mean)
        heights = -fits - log_mean - log(len(fits)) - alone - size / 2 * log(2 * pi)
        return Prior(heights, precisions, shifts, mean, covariance, -log_mean)
