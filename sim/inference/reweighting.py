"""Draws of people from their exact posteriors, by importance sampling about Gaussian ones.

A variational Gaussian is too narrow for a posterior with a long tail, so people would seem to differ less
than they do. Gradients that are taken at these draws are those of Monte Carlo EM (Wei and Tanner 1990).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...agents.distributions import Array
from .importance import student_log_density, student_points
from .sites import Gaussians, matvec

DRAWS = 128


class Resampled(NamedTuple):
    people: Gaussians
    """The Gaussians, moved to the means of the draws."""
    normals: Array
    """(person, coordinate, draw): what those Gaussians turn into the draws."""
    excess: Array
    """As in `Quadratic`."""


def _covariances(weights: Array, points: Array) -> Array:
    """Returns each person's weighted covariance of the `points`, which are (draw, coordinate)."""
    means = weights @ points
    squares = weights @ (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    return squares.reshape(*means.shape, -1) - means[:, :, None] * means[:, None]


def resample(
    log_density: Callable[[Array], Array], people: Gaussians, turns: Array, count: int, offsets: Array
) -> Resampled:
    """Returns `count` draws of each person.

    Args:
        log_density: Takes deviations as (person, coordinate, draw), and gives their exact log posterior.
        people: The Gaussian posteriors.
        turns: A rotation for each person, of the points that they all share.
        count: How many of those points to pick, by systematic resampling.
        offsets: Where in their strata each person's picks lie, from 0 to 1.
    """
    size, factors = people.means.shape[1], people.factors @ turns
    student = student_points(DRAWS, size)
    log_student = student_log_density(student, np.zeros(size), np.eye(size))
    gaussian = softmax(-0.5 * (student**2).sum(axis=1) - log_student)[None]
    exact = softmax(log_density(people.means[..., None] + factors @ student.T) - log_student, axis=1)
    # Where few draws carry the weight, the Gaussian is trusted more.
    doubt = 1 / (1 + 1 / (size * (exact**2).sum(axis=1, keepdims=True)))
    weights = exact + doubt * (gaussian - exact)

    # In order of their distance from the centre, the picks are spread over the distances.
    order = np.argsort((student**2).sum(axis=1), kind="stable")
    below = (
        np.cumsum(weights[:, order[:-1]], axis=1)[:, None]
        < (np.arange(count)[:, None] + offsets[:, None, None]) / count
    )
    picks = student[order[below.sum(axis=2)]].mT
    centres = picks.mean(axis=2)
    # The Gaussian's covariance is measured on the same points, so that their errors cancel.
    wider, to_pulls = (
        _covariances(weights, student) - _covariances(gaussian, student),
        np.linalg.inv(factors).mT,
    )
    moved = Gaussians(people.means + matvec(factors, centres), factors)
    return Resampled(moved, picks - centres[..., None], to_pulls @ wider @ to_pulls.mT)
