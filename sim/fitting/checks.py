"""How far each person's true evidence for a population departs from their site's, by importance sampling."""

from math import pi
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array

FALLBACK = 0.02
PENALTY = 0.05
"""Over many people, the errors of points that miss a population would add up to a false mode."""


class Evidence(NamedTuple):
    """In logs, by (population, person), with its slopes in the centre and in the log spread."""

    heights: Array
    pull: Array
    push: Array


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

    def log_ratio(self, centres: Array, spreads: Array, sites: Evidence, slopes: bool) -> Evidence:
        """Slopes are worked out only on request, and then for one population."""
        (heights, pull, push), variances = sites, spreads[:, None] ** 2
        points, origin, log_weights, log_heaviest, ratios, log_scale = self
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
        error = (1 - of_site) ** 2
        missed = FALLBACK * error
        above, below = exact + missed, of_site + missed
        if slopes:
            both = np.concatenate([weights, weights * ratios[:, None]], axis=1)
            first, second = np.split(unit[..., None] * (both @ points).swapaxes(0, 1), 2, axis=2)
            sums = np.concatenate([of_site, exact])[..., None]
            shared = 2 * FALLBACK * (of_site - 1) * (1 / above - 1 / below) - 1 / below
            shared += 2 * PENALTY * (1 - of_site) / (1 + error)
            shares = np.concatenate([shared, 1 / above])[..., None]
            squares = (second - 2 * offsets * first + sums * offsets**2) / variances
            pull = (shares * ((first - sums * offsets) / variances - sums * pull)).sum(0)[None]
            push = (shares * (squares - sums * (1 + push))).sum(0)[None]
        return Evidence(np.log(above / below) + log_scale - PENALTY * np.log1p(error), pull, push)
