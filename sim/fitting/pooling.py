"""The population behind the people: each score is N(centre of the person's group, spread²).

Centres have a standard normal prior, and spreads a half-normal one, in units of the parameter's own prior.
A `place` holds the centres, and then the spreads as normal scores, so that its prior is standard normal.

A person's evidence for a place is their site's, which is exact algebra, times the importance-sampled ratio
of their likelihood to their site. Sites alone are biased where people say little, and samples alone are
noisy where a spread is small.
"""

from dataclasses import dataclass, replace
from math import log, pi
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from ...agents.distributions import Array
from .importance import importance_sample, tempered
from .options import DRAWS
from .sites import Gaussians, Sites, diagonal, times

FARTHEST = 12.0
_LEAST_SPREAD = 1e-3
_BATCH, _ENOUGH = 512, 200
_MOST_NUMBERS = 400_000


class Checks(NamedTuple):
    """Each person's likelihood at some points, by (person, point)."""

    points: Array
    """Less `origin`, and then their squares."""
    origin: Array
    log_weights: Array
    """Of the site against the proposal, less `log_heaviest`."""
    log_heaviest: Array
    ratios: Array
    """Of the likelihood to the site, over exp(`log_scale`)."""
    log_scale: Array


@dataclass(frozen=True, eq=False)
class Population:
    """Posterior draws, as scores."""

    centres: Array
    """(draw, group, parameter)."""
    spreads: Array
    """(draw, parameter)."""
    log_evidence: float
    ess: float
    place: Array
    """The mode."""


@dataclass(frozen=True, eq=False)
class Crowd:
    sites: Sites
    groups: Array
    group_count: int
    checks: Checks | None = None

    def take(self, people: Any) -> "Crowd":
        checks = self.checks and Checks(*(part[people] for part in self.checks))
        return replace(self, sites=self.sites.take(people), groups=self.groups[people], checks=checks)

    @property
    def size(self) -> int:
        return self.sites.shift.shape[1]

    def unpacked(self, places: Array) -> tuple[Array, Array]:
        """Centres and spreads, from places of shape (count, entries)."""
        scores = np.minimum(places[:, -self.size :], 2 * FARTHEST)
        centres = places[:, : -self.size].reshape(len(places), -1, self.size)
        return centres, _LEAST_SPREAD - ndtri(ndtr(-scores) / 2)

    def _evidence(self, places: Array, slopes: bool) -> tuple[Array, Any, Any]:
        """In logs, by (place, person). For one place, also its slopes in the centre and the log spread."""
        centres, spreads = self.unpacked(places)
        centres, variances = centres[:, self.groups], spreads[:, None] ** 2
        heights, each = self.sites.about_centres(spreads)
        pull = each.shift - times(each.precision, centres)
        heights += 0.5 * (centres * (each.shift + pull)).sum(2)
        push = variances * (pull**2 - diagonal(each.precision))
        if self.checks is None:
            return heights, pull, push
        points, origin, log_weights, log_heaviest, ratios, log_scale = self.checks
        offsets, bend = centres - origin, np.broadcast_to(-0.5 / variances, centres.shape)
        terms = np.concatenate([offsets / variances, bend], axis=2, dtype=np.float32)
        weights = terms.swapaxes(0, 1) @ points.mT
        weights += log_weights[:, None]
        peak = weights.max(2)
        weights -= peak[..., None]
        np.exp(np.maximum(weights, -50, out=weights), out=weights)
        # Both sums are in units of the site's true integral, so `of_site` should come to 1.
        constant = (bend * offsets**2 - 0.5 * np.log(2 * pi * variances)).sum(2)
        unit = np.exp(np.clip(peak.T + log_heaviest + constant - heights, -100, 100))
        of_site, exact = unit * weights.sum(2).T, unit * (weights @ ratios[..., None])[..., 0].T
        # As far as it does not, the points miss this population, and the ratio falls back toward its usual.
        above, below = exact + (1 - of_site) ** 2, of_site + (1 - of_site) ** 2
        if slopes:
            both = np.concatenate([weights, weights * ratios[:, None]], axis=1)
            first, second = np.split(unit[..., None] * (both @ points).swapaxes(0, 1), 2, axis=2)
            sums = np.concatenate([of_site, exact])[..., None]
            shared = 2 * (of_site - 1) / above - (2 * of_site - 1) / below
            shares = np.concatenate([shared, 1 / above])[..., None]
            squares = (second - 2 * offsets * first + sums * offsets**2) / variances
            pull = pull + (shares * ((first - sums * offsets) / variances - sums * pull)).sum(0)
            push = push + (shares * (squares - sums * (1 + push))).sum(0)
        return heights + np.log(above / below) + log_scale, pull, push

    def _pieces(self, places: int) -> list["Crowd"]:
        """Small enough for the processor's cache."""
        each = self.size**2 + (self.checks.ratios.shape[1] if self.checks else 0)
        step = max(1, _MOST_NUMBERS // (each * max(places, 8)))
        return [self.take(slice(first, first + step)) for first in range(0, len(self.groups), step)]

    def log_posterior(self, places: Array) -> Array:
        prior = -0.5 * (places**2 + log(2 * pi)).sum(1)
        return prior + sum(piece._evidence(places, False)[0].sum(1) for piece in self._pieces(len(places)))

    def _cost(self, place: Array) -> tuple[float, Array]:
        height, slope = -0.5 * place @ place, np.zeros((self.group_count + 1, self.size))
        for piece in self._pieces(1):
            heights, pull, push = piece._evidence(place[None], True)
            height += heights.sum()
            np.add.at(slope, piece.groups, pull[0])
            slope[-1] += push[0].sum(0)
        scores, spreads = place[-self.size :], self.unpacked(place[None])[1][0]
        slope[-1] *= np.exp(0.5 * ((spreads - _LEAST_SPREAD) ** 2 - scores**2)) / (2 * spreads)
        return -height, place - slope.ravel()

    def likeliest(self, start: Array, reach: float = FARTHEST) -> Array:
        """The mode, or the best place whose entries are within `reach` of the start's."""
        bounds = np.clip(start[:, None] + [-reach, reach], -FARTHEST, FARTHEST)
        # In these units the cost is about equally curved whatever the number of people.
        scale = (1 + len(self.groups)) ** 0.5

        def cost(scaled: Array) -> tuple[float, Array]:
            height, slope = self._cost(scaled / scale)
            return height, slope / scale

        options = {"gtol": 0.05 / scale, "ftol": 1e-10, "maxfun": 80, "maxcor": 30, "maxls": 6}
        return (
            minimize(
                cost, start * scale, jac=True, method="L-BFGS-B", bounds=bounds * scale, options=options
            ).x
            / scale
        )

    def centres_given(self, spreads: Array) -> Sites:
        """The centres' posterior under the sites alone, by (row of `spreads`, group)."""
        precision = np.tile(np.eye(self.size), (len(spreads), self.group_count, 1, 1))
        shift = np.zeros(precision.shape[:3])
        for piece in replace(self, checks=None)._pieces(len(spreads)):
            each, members = piece.sites.about_centres(spreads)[1], np.eye(self.group_count)[piece.groups].T
            precision += (members @ each.precision.reshape(*each.shift.shape[:2], -1)).reshape(
                precision.shape
            )
            shift += members @ each.shift
        return Sites(precision, shift)

    def newcomers(self, place: Array) -> Gaussians:
        """For each group, the scores of one more person, allowing for the doubt about its centre."""
        centres, spreads = self.unpacked(place[None])
        doubt = np.linalg.inv(self.centres_given(spreads).precision[0])
        return Gaussians(centres[0], np.linalg.cholesky(doubt + np.diag(spreads[0] ** 2)))

    def population(self, mode: Array, rng: np.random.Generator) -> Population:
        step, slope = 0.2 / (1 + len(self.groups)) ** 0.5, self._cost(mode)[1]
        bend = np.array([(self._cost(mode + step * axis)[1] - slope) / step for axis in np.eye(len(mode))])
        sharpness, axes = np.linalg.eigh((bend + bend.T) / 2)
        factor = np.linalg.cholesky((axes / np.maximum(sharpness, 1)) @ axes.T)
        rounds = 8 if len(self.groups) <= 100 else 4
        batch = max(_BATCH, 48 * len(mode))
        sample = importance_sample(self.log_posterior, mode, factor, batch, _ENOUGH, rng, rounds=rounds)
        # Where few draws carry weight, the adapted proposal is the better guide. `ess` still tells of it.
        sample = sample._replace(weights=tempered(sample.weights, _ENOUGH / 2))
        centres, spreads = self.unpacked(sample.points[sample.resampled(DRAWS, rng)])
        return Population(centres, spreads, sample.log_evidence, sample.ess, mode)
