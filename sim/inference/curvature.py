"""The likelihood of a pooled fit's coefficients β, with each person's deviation integrated out.

`power` uses it to predict what studies of other sizes would find.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .approximation import Approximation
from .draws import Fit
from .levels import ITEMS, PEOPLE
from .mixed_model import Solution, solve
from .pooling import Pooled
from .rounds import Centres

CURVATURE_DRAWS = 32


class CoefficientLikelihood(NamedTuple):
    """The quadratic approximation of the log likelihood, about the posterior mode."""

    mode: Array
    gradients: Array
    """(person, coefficient): the gradient of each person's log likelihood at the mode."""
    information: Array
    """The information in everyone's trials."""


def _gradients(solution: Solution, at: Approximation) -> Array:
    return solution.gradients[:, : at.hierarchy.coefficients] @ np.append(1, at.population.gamma)


def coefficient_likelihood(fit: Fit) -> CoefficientLikelihood:
    """Returns the mode of β in a pooled fit, with the gradients and the information there."""
    approximation: Approximation = fit.approximation
    count, solution = approximation.hierarchy.coefficients, approximation.solution
    information = approximation.observed_precision - np.diag(approximation.hierarchy.prior.sds**-2)
    return CoefficientLikelihood(
        approximation.theta[:count], _gradients(solution, approximation), information
    )


def curvatures(fit: Fit, steps: Sequence[Array], workers: int = 1) -> Array:
    """Returns s·H·s for each step s in β, where −H is the Hessian of a pooled fit's log likelihood.

    It is measured from the gradients at the mode ± s. The Fisher information falls short of it where a few
    trials carry most of the information, and estimates then vary less than the information suggests.
    """
    approximation: Approximation = fit.approximation
    rounds = Pooled.of(fit, workers).rounds()
    normals = [rounds.normals(level, CURVATURE_DRAWS) for level in (PEOPLE, ITEMS)]

    def gradient(step: Array) -> Array:
        moved = replace(
            approximation, theta=approximation.theta + np.pad(step, (0, len(approximation.theta) - len(step)))
        )
        quadratic = rounds.quadratic(Centres(moved.population, *moved.posteriors), normals)
        return _gradients(solve(quadratic, moved.hierarchy, moved.population), moved).sum(axis=0)

    # The gradients are taken at Gaussian draws, which hide the loss that Louis's correction finds.
    lost = approximation.beta_precision - approximation.observed_precision
    return np.array([((gradient(-step) - gradient(step)) / 2 - lost @ step) @ step for step in steps])
