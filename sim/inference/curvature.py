"""The likelihood of a pooled fit's coefficients β, with each person's deviation integrated out.

`power` uses it to predict what studies of other sizes would find.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .draws import Fit
from .pooling import CAREFUL, ExpectationPropagation
from .sites import Sites, matvec


class CoefficientLikelihood(NamedTuple):
    """The quadratic approximation of the log likelihood, about the posterior mode."""

    mode: Array
    gradients: Array
    """(person, coefficient): the gradient of each person's log likelihood at the mode."""
    information: Array
    """The Fisher information of everyone's trials."""


def _gradients(messages: Sites, matrices: Array, coefficients: Array) -> Array:
    return matvec(matrices.mT, messages.shift - matvec(messages.precision, matrices @ coefficients))


def coefficient_likelihood(fit: Fit) -> CoefficientLikelihood:
    """Returns the mode of β in a pooled fit, with the gradients and the information there."""
    beta, matrices = fit.approximation.mode.conditional, fit.design.matrices
    information = (matrices.mT @ beta.messages.precision @ matrices).sum(axis=0)
    return CoefficientLikelihood(beta.mean, _gradients(beta.messages, matrices, beta.mean), information)


def curvatures(fit: Fit, steps: Sequence[Array], workers: int = 1) -> Array:
    """Returns s·H·s for each step s in β, where −H is the Hessian of a pooled fit's log likelihood.

    It is measured from the gradients at the mode ± s. The Fisher information falls short of it where a few
    trials carry most of the information, and estimates then vary less than the information suggests.
    """
    posterior, mode = fit.approximation.posterior, fit.approximation.mode
    sampler = ExpectationPropagation(fit, fit.informative, fit.seed, workers)
    sampler.restore(fit.approximation.checkpoint)

    def gradient(coefficients: Array) -> Array:
        moved = copy(sampler)
        moved.around = coefficients
        sites, _ = moved.sites(moved.priors(coefficients, mode.factor), CAREFUL)
        messages = replace(posterior, sites=sites, around=coefficients).given(mode.factor).messages
        return _gradients(messages, moved.matrices, coefficients).sum(axis=0)

    centre = mode.conditional.mean
    return np.array([(gradient(centre - step) @ step - gradient(centre + step) @ step) / 2 for step in steps])
