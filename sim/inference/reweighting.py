"""Corrects the approximation by importance sampling, where people's posteriors are not Gaussian.

A variational Gaussian is too narrow for a posterior with a long tail, so people seem to differ less than they
do. The population's exact gradient depends only on the mean and covariance of each person's deviations, and
those are measured here, as in Monte Carlo EM (Wei and Tanner 1990).
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ...agents.distributions import Array
from ..threads import in_threads
from .approximation import NEAR, Approximation, moved, solved
from .importance import rotations, student_log_density, student_points
from .likelihood import Likelihood, item_shifts
from .mixed_model import Quadratic
from .sites import Sites, matvec

DRAWS = 192
MOST_CORRECTIONS = 6


def _moments(weights: Array, points: Array) -> tuple[Array, Array]:
    """Returns each person's mean and covariance. `points` is (draw, coordinate)."""
    means = weights @ points
    squares = weights @ (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    return means, squares.reshape(*means.shape, -1) - means[:, :, None] * means[:, None]


def _corrected(approximation: Approximation, likelihood: Likelihood, turns: Array, workers: int) -> Quadratic:
    """Returns the quadratic under which people have the means and covariances of their exact posteriors."""
    hierarchy, quadratic = approximation.hierarchy, approximation.quadratic
    (gamma, spread, _), (people, items) = approximation.population, approximation.posteriors
    size, factors = len(hierarchy.varying), people.factors @ turns
    shifts = item_shifts(gamma[hierarchy.coefficients :, None], items.means[..., None])
    student = student_points(DRAWS, size)
    log_student = student_log_density(student, np.zeros(size), np.eye(size))
    gaussian = softmax(-0.5 * (student**2).sum(axis=1) - log_student)[None]

    def weigh(some: Array) -> Array:
        deviations = people.means[some, :, None] + factors[some] @ student.T
        log_priors = -0.5 * ((np.linalg.inv(spread) @ deviations) ** 2).sum(axis=1)
        log_likelihoods = likelihood(some, hierarchy.points(gamma[None], deviations, some), shifts)
        return softmax(log_likelihoods + log_priors - log_student, axis=1)

    exact = np.concatenate(in_threads(weigh, likelihood.everyone_in_chunks(DRAWS, workers), workers))
    # Where few draws carry the weight, the Gaussian is trusted more.
    doubt = 1 / (1 + 1 / (size * (exact**2).sum(axis=1, keepdims=True)))
    means, covariances = _moments(exact + doubt * (gaussian - exact), student)
    # The Gaussian's covariance is measured on the same draws, so that their errors cancel.
    wider, to_pulls = covariances - _moments(gaussian, student)[1], np.linalg.inv(factors).mT
    shift = quadratic.of_people.shift.copy()
    shift[:, hierarchy.varying] += matvec(to_pulls, means)
    return replace(
        quadratic,
        of_people=Sites(quadratic.of_people.precision, shift),
        excess=to_pulls @ wider @ to_pulls.mT,
    )


def reweighted(start: Approximation, likelihood: Likelihood, seed: int, workers: int) -> Approximation:
    """Corrects an approximation of everyone's posterior, until θ hardly moves."""
    approximation, turns = start, rotations(len(start.hierarchy.varying), seed, likelihood.steps.people)
    for _ in range(MOST_CORRECTIONS):
        last, quadratic = approximation, _corrected(approximation, likelihood, turns, workers)
        approximation = solved(start.hierarchy, quadratic, last.theta).with_spreads_moved()
        if moved(last, approximation) < NEAR / 2:
            break
    return replace(approximation, converged=start.converged)
