"""Weighted draws of people from their exact posteriors, by importance sampling about Gaussian ones.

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
LEAST_VARIANCE = 0.25
"""Importance sampling may narrow a Gaussian's variance to this share, and no further."""


class Reweighted(NamedTuple):
    people: Gaussians
    """Gaussians about the weighted means of the draws."""
    normals: Array
    """(person, coordinate, draw): what those Gaussians turn into the draws."""
    weights: Array
    """(person, draw)."""
    excess: Array
    """As in `Quadratic`."""


def _covariances(weights: Array, points: Array) -> Array:
    """Returns each person's weighted covariance of the `points`, which are (draw, coordinate)."""
    means = weights @ points
    squares = weights @ (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    return squares.reshape(*means.shape, -1) - means[:, :, None] * means[:, None]


def reweight(
    log_density: Callable[[Array], Array], people: Gaussians, turns: Array, normals: Array
) -> Reweighted:
    """Matches each person's Gaussian to their exact mean and covariance, and weighs a few draws from that.

    Args:
        log_density: Takes deviations as (person, coordinate, draw), and gives their exact log posterior.
        people: The Gaussian posteriors.
        turns: A rotation for each person, of the many points that measure the mean and covariance.
        normals: Standard normal numbers for the few draws, as (person, coordinate, draw).
    """
    size, factors = people.means.shape[1], people.factors @ turns
    student = student_points(DRAWS, size)
    log_student = student_log_density(student, np.zeros(size), np.eye(size))
    gaussian = softmax(-0.5 * (student**2).sum(axis=1) - log_student)[None]
    exact = softmax(log_density(people.means[..., None] + factors @ student.T) - log_student, axis=1)
    # Where few points carry the weight, the Gaussian is trusted more.
    doubt = 1 / (1 + 1 / (size * (exact**2).sum(axis=1, keepdims=True)))
    exact += doubt * (gaussian - exact)
    # The Gaussian's covariance is measured on the same points, so that their errors cancel.
    wider, to_pulls = (
        _covariances(exact, student) - _covariances(gaussian, student),
        np.linalg.inv(factors).mT,
    )

    variances, axes = np.linalg.eigh(np.eye(size) + wider)
    root = (axes * np.sqrt(variances.clip(LEAST_VARIANCE))[:, None]) @ axes.mT
    means, factors = people.means + matvec(factors, exact @ student), factors @ root
    weights = softmax(
        log_density(means[..., None] + factors @ normals) + 0.5 * (normals**2).sum(axis=1), axis=1
    )
    weights += doubt * (1 / normals.shape[2] - weights)
    centres = matvec(normals, weights)
    moved = Gaussians(means + matvec(factors, centres), factors)
    return Reweighted(moved, normals - centres[..., None], weights, to_pulls @ wider @ to_pulls.mT)
