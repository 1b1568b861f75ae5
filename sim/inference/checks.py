"""The importance correction to a site: ∫ likelihood × N(μ, τ²) over ∫ site × N(μ, τ²), from fixed draws."""

from math import pi
from typing import NamedTuple, Self

import numpy as np

from ...agents.distributions import Array
from .sites import Sites, diagonal, matvec

SHRINKAGE, PENALTY = 0.02, 0.05
"""Where the draws miss a population, the ratio shrinks toward its value at the anchor. It is penalised too,
since many people's errors would add up to a false mode."""


class LogEvidence(NamedTuple):
    """By (population, person), with its gradients in μ and in log τ."""

    value: Array
    d_centre: Array
    d_log_spread: Array

    @classmethod
    def of_sites(cls, sites: Sites, centres: Array, spreads: Array) -> Self:
        log_scale, messages = sites.marginalise(spreads)
        d_centre = messages.shift - matvec(messages.precision, centres)
        value = log_scale + 0.5 * (centres * (messages.shift + d_centre)).sum(2)
        return cls(value, d_centre, spreads[:, None] ** 2 * (d_centre**2 - diagonal(messages.precision)))


class Correction(NamedTuple):
    """Each person's importance draws, by (person, draw)."""

    statistics: Array
    """The draws less `origin`, and then their squares."""
    origin: Array
    log_weights: Array
    """Of the site against the proposal, less `max_log_weight`."""
    max_log_weight: Array
    ratios: Array
    """Of the likelihood to the site, over exp(`log_scale`), the correction at the anchor."""
    log_scale: Array

    def log_ratio(self, centres: Array, spreads: Array, sites: LogEvidence, gradient: bool) -> LogEvidence:
        """The log correction. Its gradients are worked out only on request, and then for one population."""
        (_, d_centre, d_log_spread), variances = sites, spreads[:, None] ** 2
        offsets, quadratic = centres - self.origin, np.broadcast_to(-0.5 / variances, centres.shape)
        natural = np.concatenate([offsets / variances, quadratic], axis=2, dtype=np.float32)
        weights = natural.swapaxes(0, 1) @ self.statistics.mT
        weights += self.log_weights[:, None]
        peak = weights.max(2)
        weights -= peak[..., None]
        np.exp(np.maximum(weights, -50, out=weights), out=weights)
        # Both sums are in units of the site's true integral, so `site_sum` is a control variate of mean 1.
        constant = (quadratic * offsets**2 - 0.5 * np.log(2 * pi * variances)).sum(2)
        unit = np.exp(np.clip(peak.T + self.max_log_weight + constant - sites.value, -100, 100))
        site_sum = unit * weights.sum(2).T
        likelihood_sum = unit * (weights @ self.ratios[..., None])[..., 0].T
        error = (1 - site_sum) ** 2
        numerator, denominator = likelihood_sum + SHRINKAGE * error, site_sum + SHRINKAGE * error
        value = np.log(numerator / denominator) + self.log_scale - PENALTY * np.log1p(error)
        if gradient:
            # The chain rule through the two sums, whose own gradients come from weighted moments.
            d_site_sum = 2 * SHRINKAGE * (site_sum - 1) * (1 / numerator - 1 / denominator) - 1 / denominator
            d_site_sum += 2 * PENALTY * (1 - site_sum) / (1 + error)
            d_sums = np.concatenate([d_site_sum, 1 / numerator])[..., None]
            sums = np.concatenate([site_sum, likelihood_sum])[..., None]
            both = np.concatenate([weights, weights * self.ratios[:, None]], axis=1)
            first, second = np.split(unit[..., None] * (both @ self.statistics).swapaxes(0, 1), 2, axis=2)
            squares = (second - 2 * offsets * first + sums * offsets**2) / variances
            d_centre = (d_sums * ((first - sums * offsets) / variances - sums * d_centre)).sum(0)[None]
            d_log_spread = (d_sums * (squares - sums * (1 + d_log_spread))).sum(0)[None]
        return LogEvidence(value, d_centre, d_log_spread)
