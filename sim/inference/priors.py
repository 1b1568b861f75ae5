"""The prior over one person's scores: the parameters' own, or the cavity that the other people leave."""

from math import log, pi
from typing import NamedTuple, Self

import numpy as np

from ...agents.distributions import Array
from .importance import normalised
from .pooling import PopulationDraws, PopulationPosterior
from .sites import Gaussians, Sites, matvec

COMPONENTS = 32


class GaussianMixture(NamedTuple):
    log_scales: Array
    components: Sites

    @classmethod
    def of(cls, gaussians: Gaussians, log_weights: Array | float = 0.0) -> Self:
        natural, dimension = gaussians.natural(), gaussians.means.shape[1]
        return cls(log_weights - natural.integrate().log_integral - dimension / 2 * log(2 * pi), natural)

    def log_density(self, points: Array) -> Array:
        squares = (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)
        precisions = self.components.precision.reshape(len(self.log_scales), -1)
        terms = self.log_scales[:, None] + self.components.shift @ points.T - 0.5 * precisions @ squares.T
        largest = terms.max(0)
        return largest + np.log(np.exp(terms - largest).sum(0))


def _covariance(centres: Array) -> Array:
    """For each group, from (draw, group, parameter)."""
    deviations = centres - centres.mean(0)
    return np.einsum("dgi,dgj->gij", deviations, deviations) / len(centres)


class CavityPriors:
    """p(a person's scores | everyone else's trials), as a mixture over draws of τ with μ integrated out."""

    def __init__(self, posterior: PopulationPosterior, draws: PopulationDraws) -> None:
        self.posterior, self.spreads = posterior, draws.spreads[:COMPONENTS]
        by_sites = posterior.centres_given(self.spreads)
        # The sites say how to take one person out; the draws say where the centres are, and how unsure.
        _, means, covariances = by_sites.integrate()
        offset = draws.centres.mean(0) - means.mean(0)
        self.centres = Sites(by_sites.precision, by_sites.shift + matvec(by_sites.precision, offset))
        excess, axes = np.linalg.eigh(_covariance(draws.centres) - _covariance(means) - covariances.mean(0))
        self.excess_covariance = (axes * np.maximum(excess, 0)[:, None]) @ axes.mT

    def prior(self, person: int) -> GaussianMixture:
        site, group = self.posterior.sites.take([person]), self.posterior.groups[person]
        message = site.marginalise(self.spreads)[1].take(np.s_[:, 0])
        _, means, covariances = self.centres.take(np.s_[:, group]).over(message).integrate()
        covariances += self.excess_covariance[group]
        covariances += self.spreads[:, :, None] ** 2 * np.eye(self.posterior.dimension)
        components = Gaussians(means, np.linalg.cholesky(covariances))
        # τ was drawn with this person's trials counted, so each draw is weighted by 1 / their evidence.
        natural = components.natural()
        log_weights = natural.integrate().log_integral - natural.times(site).integrate().log_integral
        return GaussianMixture.of(components, np.log(normalised(log_weights)[0] + 1e-300))
