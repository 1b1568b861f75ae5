"""The hierarchical model: a person's scores are z ~ N(μ of their group, diag τ²).

Centres μ have a standard normal prior, and spreads τ a half-normal one. A point holds the centres and then
the spreads' normal scores, so that its prior is standard normal.

A person's evidence p(y | μ, τ) is the integral of their Gaussian site, in closed form, times an importance
correction. Sites alone are biased where people say little, and draws alone are noisy where τ is small.
"""

from dataclasses import dataclass, replace
from math import ceil, log, pi, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from ...agents.distributions import Array
from .checks import Correction, LogEvidence
from .importance import importance_sample, tempered
from .options import DRAWS
from .sites import Gaussians, Sites, diagonal

MAX_SCORE = 12.0
_MIN_SPREAD = 1e-3
_BATCH, _TARGET_ESS = 512, 200
_CHUNK_ELEMENTS = 400_000
_MAX_FLOOR = 0.75
"""As a share of the SD of the prior that the correction was drawn under."""


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """Posterior draws, as scores: centres by (draw, group, parameter), and spreads by (draw, parameter)."""

    centres: Array
    spreads: Array
    log_evidence: float
    ess: float
    mode: Array


class Floor(NamedTuple):
    """Few draws lie within a much narrower population than they were drawn under. Below these spreads the
    log correction is therefore extrapolated, linearly in τ²."""

    spreads: Array
    slope: Array


@dataclass(frozen=True, eq=False)
class PopulationPosterior:
    """p(μ, τ | everyone's trials), with each person's scores integrated out."""

    sites: Sites
    groups: Array
    group_count: int
    correction: Correction | None = None
    floor: Floor | None = None

    def take(self, people: Any) -> Self:
        correction = Correction(*(part[people] for part in self.correction)) if self.correction else None
        return replace(self, sites=self.sites.take(people), groups=self.groups[people], correction=correction)

    @property
    def dimension(self) -> int:
        return self.sites.shift.shape[1]

    def unpack(self, points: Array) -> tuple[Array, Array]:
        """Centres and spreads, from one point in each row."""
        scores = np.minimum(points[:, -self.dimension :], 2 * MAX_SCORE)
        centres = points[:, : -self.dimension].reshape(len(points), -1, self.dimension)
        return centres, _MIN_SPREAD - ndtri(ndtr(-scores) / 2)

    def _chunks(self, populations: int, corrected: bool) -> list[Self]:
        """Runs of people that fit in the processor's cache."""
        whole = self if corrected else replace(self, correction=None)
        draws = whole.correction.ratios.shape[1] if whole.correction else 0
        step = max(1, _CHUNK_ELEMENTS // ((self.dimension**2 + draws) * max(populations, 8)))
        return [whole.take(slice(first, first + step)) for first in range(0, len(self.groups), step)]

    def _sum(self, centres: Array, spreads: Array, correction: bool, gradient: bool) -> tuple[Array, Array]:
        """Everyone's log evidence by the sites, or else their log correction; and on request, for a single
        population, its gradient, with a row for each group's μ and a last one for τ²."""
        total, derivatives = np.zeros(len(spreads)), np.zeros((self.group_count + 1, self.dimension))
        for chunk in self._chunks(len(spreads), correction):
            own_centres = centres[:, chunk.groups]
            term = LogEvidence.of_sites(chunk.sites, own_centres, spreads)
            if chunk.correction:
                term = chunk.correction.log_ratio(own_centres, spreads, term, gradient)
            total += term.value.sum(1)
            if gradient:
                np.add.at(derivatives, chunk.groups, term.d_centre[0])
                derivatives[-1] += term.d_log_spread[0].sum(0) / (2 * spreads[0] ** 2)
        return total, derivatives

    def _evaluate(self, points: Array, gradient: bool) -> tuple[Array, Array]:
        centres, spreads = self.unpack(points)
        log_evidence, derivatives = self._sum(centres, spreads, correction=False, gradient=gradient)
        if self.floor:
            floored = np.maximum(spreads, self.floor.spreads)
            log_ratio, d_ratio = self._sum(centres, floored, correction=True, gradient=gradient)
            log_evidence += log_ratio + (spreads**2 - floored**2) @ self.floor.slope
            d_ratio[-1] = np.where(spreads[0] < floored[0], self.floor.slope, d_ratio[-1])
            derivatives += d_ratio
        # The chain rule, from τ² to its score.
        spread, score = spreads[0], points[0, -self.dimension :]
        derivatives[-1] *= spread * np.exp(0.5 * ((spread - _MIN_SPREAD) ** 2 - score**2))
        log_prior = -0.5 * (points**2 + log(2 * pi)).sum(1)
        return log_evidence + log_prior, derivatives.ravel() - points[0]

    def log_density(self, points: Array) -> Array:
        # A few at a time, or BLAS starts threads, which stall when the cores are busy.
        parts = np.array_split(points, ceil(len(points) * self.dimension / 160))
        return np.concatenate([self._evaluate(part, gradient=False)[0] for part in parts])

    def loss(self, point: Array) -> tuple[float, Array]:
        """The negative log density, and its gradient."""
        log_density, gradient = self._evaluate(point[None], gradient=True)
        return -log_density[0], -gradient

    def mode(self, start: Array, radius: float = MAX_SCORE) -> Array:
        """The highest point whose entries are within `radius` of the start's."""
        # In these units the loss is about equally curved whatever the number of people.
        scale = (1 + len(self.groups)) ** 0.5
        bounds = np.clip(start[:, None] + [-radius, radius], -MAX_SCORE, MAX_SCORE) * scale

        def loss(scaled: Array) -> tuple[float, Array]:
            value, gradient = self.loss(scaled / scale)
            return value, gradient / scale

        options = {"gtol": 0.05 / scale, "ftol": 1e-10, "maxfun": 80, "maxcor": 30, "maxls": 6}
        found = minimize(loss, start * scale, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return found.x / scale

    def centres_given(self, spreads: Array) -> Sites:
        """p(μ | τ) under the sites alone, by (row of `spreads`, group)."""
        precision = np.tile(np.eye(self.dimension), (len(spreads), self.group_count, 1, 1))
        shift = np.zeros(precision.shape[:3])
        for chunk in self._chunks(len(spreads), corrected=False):
            messages, members = chunk.sites.marginalise(spreads)[1], np.eye(self.group_count)[chunk.groups].T
            flat = messages.precision.reshape(*messages.shift.shape[:2], -1)
            precision += (members @ flat).reshape(precision.shape)
            shift += members @ messages.shift
        return Sites(precision, shift)

    def _centre_covariances(self, spreads: Array) -> Array:
        return np.linalg.inv(self.centres_given(spreads).precision[0])

    def predictive(self, point: Array) -> Gaussians:
        """For each group, the scores of one more person, allowing for the uncertainty of its centre."""
        centres, spreads = self.unpack(point[None])
        covariances = self._centre_covariances(spreads) + np.diag(spreads[0] ** 2)
        return Gaussians(centres[0], np.linalg.cholesky(covariances))

    def widened(self, point: Array) -> Array:
        """The point with each τ² raised by its standard error, up to 1: an anchor for the correction.

        Draws made under a narrow population cannot show that a wider one fits as well.
        """
        spreads = self.unpack(point[None])[1]
        centre_variance = diagonal(self._centre_covariances(spreads)).min(0)
        error = sqrt(2 * len(self.groups) / self.group_count) * centre_variance
        wider = np.maximum(spreads[0], np.sqrt(np.minimum(spreads[0] ** 2 + error, 1)))
        return np.concatenate([point[: -self.dimension], -ndtri(2 * ndtr(-wider))])

    def corrected(self, correction: Correction, anchor: Array) -> Self:
        """With a correction that was drawn under the population at `anchor`."""
        posterior, (centres, spreads) = replace(self, correction=correction), self.unpack(anchor[None])
        variances = diagonal(self._centre_covariances(spreads))
        # Where the centres are sure, they stay among the draws, and the floor can be lower.
        floor = np.minimum(_MAX_FLOOR * np.sqrt(spreads**2 + variances.min(0)), 2 * np.sqrt(variances.max(0)))
        # One spread at a time: with all of them at their floors, the draws would miss the population.
        lowered = np.where(np.eye(self.dimension, dtype=bool), floor, np.maximum(spreads, floor))
        slopes = [
            posterior._sum(centres, row[None], correction=True, gradient=True)[1][-1] for row in lowered
        ]
        return replace(posterior, floor=Floor(floor[0], np.diag(slopes)))

    def sample(self, mode: Array, rng: np.random.Generator) -> PopulationDraws:
        """By adaptive importance sampling, from a Laplace approximation no wider than the prior."""
        step, gradient = 0.2 / (1 + len(self.groups)) ** 0.5, self.loss(mode)[1]
        hessian = np.array([self.loss(mode + step * axis)[1] - gradient for axis in np.eye(len(mode))]) / step
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        factor = np.linalg.cholesky((axes / np.maximum(curvatures, 1)) @ axes.T)
        rounds = 8 if len(self.groups) <= 100 else 4
        batch = max(_BATCH, 48 * len(mode))
        draws = importance_sample(self.log_density, mode, factor, batch, _TARGET_ESS, rng, rounds=rounds)
        # Where few draws carry weight, the adapted proposal is the better guide. `ess` still tells of it.
        draws = draws._replace(weights=tempered(draws.weights, _TARGET_ESS / 2))
        centres, spreads = self.unpack(draws.points[draws.resampled(DRAWS, rng)])
        return PopulationDraws(centres, spreads, draws.log_evidence, draws.ess, mode)
