"""The prior over one person's scores: the parameters' own, or what the other people imply."""

from math import log, pi
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .importance import normalised
from .pooling import Crowd, Population
from .sites import Gaussians, Sites, times

COMPONENTS = 32


class Mixture(NamedTuple):
    log_heights: Array
    parts: Sites

    @classmethod
    def of(cls, gaussians: Gaussians, log_weights: Array | float = 0.0) -> "Mixture":
        parts = gaussians.natural()
        return cls(log_weights - parts.integrated()[0] - parts.shift.shape[1] / 2 * log(2 * pi), parts)

    def log_density(self, points: Array) -> Array:
        squares = (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)
        bends = self.parts.precision.reshape(len(self.log_heights), -1)
        parts = self.log_heights[:, None] + self.parts.shift @ points.T - 0.5 * bends @ squares.T
        highest = parts.max(0)
        return highest + np.log(np.exp(parts - highest).sum(0))


def _covariance(centres: Array) -> Array:
    """For each group, from (draw, group, parameter)."""
    deviations = centres - centres.mean(0)
    return np.einsum("dgi,dgj->gij", deviations, deviations) / len(centres)


class OthersSay:
    """Each person's prior from everyone else's trials, with the population's uncertainty integrated out."""

    def __init__(self, crowd: Crowd, population: Population) -> None:
        self.crowd, self.spreads = crowd, population.spreads[:COMPONENTS]
        by_sites = crowd.centres_given(self.spreads)
        # The sites say how to take one person out; the population's own draws say where the centres are.
        _, means, covariances = by_sites.integrated()
        offset = population.centres.mean(0) - means.mean(0)
        # Sites are too sharp where people say little, so the variance that they miss is added back.
        missed = _covariance(population.centres) - _covariance(means) - covariances.mean(0)
        variances, axes = np.linalg.eigh(missed)
        self.missed = (axes * np.maximum(variances, 0)[:, None]) @ axes.mT
        self.centres = Sites(by_sites.precision, by_sites.shift + times(by_sites.precision, offset))

    def prior(self, person: int) -> Mixture:
        site = self.crowd.sites.take([person])
        own = site.about_centres(self.spreads)[1].take(np.s_[:, 0])
        _, means, doubt = self.centres.take(np.s_[:, self.crowd.groups[person]]).plus(own, -1).integrated()
        doubt += self.missed[self.crowd.groups[person]]
        parts = Gaussians(
            means, np.linalg.cholesky(doubt + self.spreads[:, :, None] ** 2 * np.eye(self.crowd.size))
        )
        # The spreads were drawn with this person's trials counted, so each is weighted to take them out.
        natural = parts.natural()
        weights = normalised(natural.integrated()[0] - natural.plus(site).integrated()[0])[0]
        return Mixture.of(parts, np.log(weights + 1e-300))
