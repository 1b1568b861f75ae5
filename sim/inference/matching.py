"""Matches each unit's Gaussian likelihood to the exact one's gradients, by regressing them on draws.

The Fisher information is the log likelihood's curvature only on average, and only if the model is true. By
Stein's identity, the regression gives the mean curvature itself. With draws from the exact posterior, it
matches that posterior's mean and covariance, as expectation propagation would.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .approximation import Approximation
from .levels import Level
from .sites import Gaussians, matvec


class Sample(NamedTuple):
    """Draws, which run along the last axis, with the exact log likelihood's gradients there."""

    gamma: Array
    deviations: Array
    """(person, varying coordinate, draw)."""
    effects: Array
    """(item, item effect, draw)."""
    of_people: Array
    """(person, coordinate, draw)."""
    of_items: Array

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        return cls(*(np.concatenate(parts, axis=-1) for parts in zip(*samples, strict=True)))


def _further_precision(
    residuals: Array, draws: Array, ridge: Gaussians, precision: Array, varying: Array
) -> Array:
    """Returns what to add to each unit's `precision`, as (unit, varying coordinate, coordinate).

    The `ridge` is roughly the distribution of the draws. The sum is kept positive semidefinite.
    """
    centred = draws - draws.mean(axis=2, keepdims=True)
    further = -np.linalg.solve(
        centred @ centred.mT + len(varying) * ridge.covariances, centred @ residuals.mT
    )
    within = further[..., varying]
    gains, axes = np.linalg.eigh(precision + (within + within.mT) / 2)
    further[..., varying] = (axes * gains.clip(0)[:, None]) @ axes.mT - precision
    return further


def matched(approximation: Approximation, sample: Sample) -> list[Level]:
    """Returns the levels of the approximation, corrected by the sample."""
    hierarchy, quadratic, levels = (
        approximation.hierarchy,
        approximation.quadratic,
        approximation.solution.levels,
    )
    varying, matrices = hierarchy.varying, hierarchy.matrices_of(quadratic.people)
    x = np.zeros_like(sample.of_people)
    x += matrices.astype(x.dtype) @ sample.gamma
    x[:, varying] += sample.deviations
    expected, ridges = quadratic.gradients(x, sample.effects), approximation.posteriors

    residuals = np.subtract(sample.of_people, expected[0], out=expected[0])
    further = _further_precision(residuals, x[:, varying], ridges[0], levels[0].precision, varying)
    pull = residuals[:, varying].mean(axis=2) + matvec(further, x.mean(axis=2))
    pulls = np.concatenate([pull[..., None], -further @ matrices], axis=2)
    people = Level(levels[0].precision + further[..., varying], levels[0].pulls + pulls)

    residuals, pulls = sample.of_items - expected[1], levels[1].pulls.copy()
    further = _further_precision(
        residuals, sample.effects, ridges[1], levels[1].precision, np.arange(hierarchy.effects)
    )
    pulls[..., 0] += residuals.mean(axis=2) + matvec(further, sample.effects.mean(axis=2))
    return [people, Level(levels[1].precision + further, pulls)]
