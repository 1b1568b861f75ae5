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
from .checks import Checks, Evidence
from .importance import importance_sample, tempered
from .options import DRAWS
from .sites import Gaussians, Sites, diagonal, times

FARTHEST = 12.0
_LEAST_SPREAD = 1e-3
_BATCH, _ENOUGH = 512, 200
_MOST_NUMBERS = 400_000
_WIDEST = 1.0
_IN_REACH = 0.75
"""The highest floor, as a share of the spreads that the checks were drawn under."""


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


class Floor(NamedTuple):
    """Few of the checks' points lie within a much narrower population than they were drawn under. Below
    these spreads the log ratio is therefore extended, as a straight line in the variances."""

    spreads: Array
    slope: Array


@dataclass(frozen=True, eq=False)
class Crowd:
    sites: Sites
    groups: Array
    group_count: int
    checks: Checks | None = None
    floor: Floor | None = None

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

    def _by_sites(self, centres: Array, spreads: Array) -> Evidence:
        heights, each = self.sites.about_centres(spreads)
        pull = each.shift - times(each.precision, centres)
        heights += 0.5 * (centres * (each.shift + pull)).sum(2)
        return Evidence(heights, pull, spreads[:, None] ** 2 * (pull**2 - diagonal(each.precision)))

    def _pieces(self, places: int) -> list["Crowd"]:
        """Small enough for the processor's cache."""
        each = self.size**2 + (self.checks.ratios.shape[1] if self.checks else 0)
        step = max(1, _MOST_NUMBERS // (each * max(places, 8)))
        return [self.take(slice(first, first + step)) for first in range(0, len(self.groups), step)]

    def _totals(self, centres: Array, spreads: Array, ratios: bool, slopes: bool) -> tuple[Array, Array]:
        """Everyone's log evidence by the sites, or else their log ratios; and for one population, the slope.

        The slope has a row for each group's centres, and a last one for the variances.
        """
        total, slope = np.zeros(len(spreads)), np.zeros((self.group_count + 1, self.size))
        for piece in (self if ratios else replace(self, checks=None))._pieces(len(spreads)):
            own = centres[:, piece.groups]
            found = piece._by_sites(own, spreads)
            found = piece.checks.log_ratio(own, spreads, found, slopes) if piece.checks else found
            total += found.heights.sum(1)
            if slopes:
                np.add.at(slope, piece.groups, found.pull[0])
                slope[-1] += found.push[0].sum(0) / (2 * spreads[0] ** 2)
        return total, slope

    def _log_posterior(self, places: Array, slopes: bool) -> tuple[Array, Array]:
        centres, spreads = self.unpacked(places)
        heights, slope = self._totals(centres, spreads, False, slopes)
        if self.floor:
            measured = np.maximum(spreads, self.floor.spreads)
            ratios, tilt = self._totals(centres, measured, True, slopes)
            heights += ratios + (spreads**2 - measured**2) @ self.floor.slope
            tilt[-1] = np.where(spreads[0] < measured[0], self.floor.slope, tilt[-1])
            slope += tilt
        # From the variances to their scores.
        slope[-1] *= spreads[0] * np.exp(
            0.5 * ((spreads[0] - _LEAST_SPREAD) ** 2 - places[0, -self.size :] ** 2)
        )
        return heights - 0.5 * (places**2 + log(2 * pi)).sum(1), slope.ravel() - places[0]

    def log_posterior(self, places: Array) -> Array:
        # A few at a time, or BLAS starts threads, which stall when the cores are busy.
        parts = np.array_split(places, -(-len(places) * self.size // 160))
        return np.concatenate([self._log_posterior(part, False)[0] for part in parts])

    def cost(self, place: Array) -> tuple[float, Array]:
        """Minus the log posterior, and its slope."""
        heights, slope = self._log_posterior(place[None], True)
        return -heights[0], -slope

    def widened(self, place: Array) -> Array:
        """With each variance raised by its standard error, up to the prior's, for drawing checks under.

        Checks drawn under a narrow population cannot show that a wider one fits as well.
        """
        spreads = self.unpacked(place[None])[1]
        doubt = diagonal(np.linalg.inv(self.centres_given(spreads).precision[0])).min(0)
        error = np.sqrt(2 * len(self.groups) / self.group_count) * doubt
        wider = np.maximum(spreads[0], np.sqrt(np.minimum(spreads[0] ** 2 + error, _WIDEST)))
        return np.concatenate([place[: -self.size], -ndtri(2 * ndtr(-wider))])

    def checked(self, checks: Checks, anchor: Array) -> "Crowd":
        """With checks that were drawn under the population at `anchor`."""
        crowd, (centres, spreads) = replace(self, checks=checks), self.unpacked(anchor[None])
        doubt = diagonal(np.linalg.inv(self.centres_given(spreads).precision[0]))
        # Where the centres are sure, they stay among the points, and the floor can be lower.
        floor = np.minimum(_IN_REACH * np.sqrt(spreads**2 + doubt.min(0)), 2 * np.sqrt(doubt.max(0)))
        # One spread at a time: with all of them at their floors, the points would miss the population.
        lowered = np.where(np.eye(self.size, dtype=bool), floor, np.maximum(spreads, floor))
        slopes = [crowd._totals(centres, row[None], True, True)[1][-1] for row in lowered]
        return replace(crowd, floor=Floor(floor[0], np.diag(slopes)))

    def likeliest(self, start: Array, reach: float = FARTHEST) -> Array:
        """The mode, or the best place whose entries are within `reach` of the start's."""
        bounds = np.clip(start[:, None] + [-reach, reach], -FARTHEST, FARTHEST)
        # In these units the cost is about equally curved whatever the number of people.
        scale = (1 + len(self.groups)) ** 0.5

        def cost(scaled: Array) -> tuple[float, Array]:
            height, slope = self.cost(scaled / scale)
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
        step, slope = 0.2 / (1 + len(self.groups)) ** 0.5, self.cost(mode)[1]
        bend = np.array([(self.cost(mode + step * axis)[1] - slope) / step for axis in np.eye(len(mode))])
        sharpness, axes = np.linalg.eigh((bend + bend.T) / 2)
        factor = np.linalg.cholesky((axes / np.maximum(sharpness, 1)) @ axes.T)
        rounds = 8 if len(self.groups) <= 100 else 4
        batch = max(_BATCH, 48 * len(mode))
        sample = importance_sample(self.log_posterior, mode, factor, batch, _ENOUGH, rng, rounds=rounds)
        # Where few draws carry weight, the adapted proposal is the better guide. `ess` still tells of it.
        sample = sample._replace(weights=tempered(sample.weights, _ENOUGH / 2))
        centres, spreads = self.unpacked(sample.points[sample.resampled(DRAWS, rng)])
        return Population(centres, spreads, sample.log_evidence, sample.ess, mode)
