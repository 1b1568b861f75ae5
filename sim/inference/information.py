"""Each person's log likelihood gradient and Fisher information, at draws from their posterior.

A model's hooks have no derivatives, but lanes are cheap, so slopes are differences. The information is the
sum of the products of each response's slopes, which is never negative however far a fit is from its end.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.maths import clip
from ..engine.compiling.cache import compile_kernel
from .likelihood import Likelihood

STEP = 0.01
"""The step, in SDs of the priors. Draws step up and down in turn, so that its bias cancels."""
_STEEPEST = 300.0
"""A hook with a threshold in it has no slope there, and must not drown the other trials."""
_SUREST = 1 - 1e-4


def _responses(likelihood: Likelihood, people: Array, points: Sequence[Array]) -> list[tuple[Array, bool]]:
    """The log probability of each response, as (trial, lane), and whether it has only two outcomes.

    Taken apart, a trial's responses add no chance products to the information.
    """
    rated_first, choice_alone = likelihood.steps.rates_before_response, likelihood.steps.ends_with_one_choice
    traced = ("log_trial", "log_before", "p_judgement")[: 2 + rated_first]
    after, first, *judgement = likelihood.run(people, points, traced)[1]
    after -= first
    responses = [(after, choice_alone)]
    for chance in judgement:
        first -= np.log(chance, out=chance)
        responses.append((chance, True))
    return [*responses, (first, not rated_first)]


_SIGNATURE = "f4[:,:,::1], f4[:,::1], i8[::1], i8, f4[:,:,:,::1], f4[:,:,::1]"


def _differences(logs: Any, scales: Any, first: Any, response: int, slopes: Any, gradients: Any) -> None:
    """Subtracts the last of `logs` from the others. `slopes` gets them scaled, and `gradients` summed."""
    size, most = len(slopes), _STEEPEST * STEP
    for person in range(len(gradients)):
        for trial in range(first[person], first[person + 1]):
            for k in range(size):
                for draw in range(logs.shape[2]):
                    change = clip(logs[trial, k, draw] - logs[trial, size, draw], -most, most)
                    gradients[person, k, draw] += change
                    slopes[k, trial, response, draw] = change * scales[trial, draw]


def gradient_and_information(
    likelihood: Likelihood, people: Array, points: Sequence[Array], coordinates: Array
) -> tuple[Array, Array]:
    """Returns the gradients, as (person, draw, coordinate), and each person's information.

    Both are in the `coordinates` alone. A response with two outcomes, of which the observed one has
    probability p, adds ∇log p · ∇log pᵀ · p / (1 − p) to the information. That is averaged over the draws.
    """
    size, draws = len(coordinates), max(z.shape[1] for z in points)
    signed = np.where(np.arange(draws) % 2, STEP, -STEP).astype(np.float32)
    steps = (np.arange(len(points))[:, None] == np.append(coordinates, -1))[:, :, None] * signed
    stepped = [
        (z[:, None] + step).reshape(len(z), -1) if step.any() or z.shape[1] > 1 else z
        for z, step in zip(points, steps, strict=True)
    ]
    responses = _responses(likelihood, people, stepped)
    first = np.append(0, np.cumsum(np.diff(likelihood.steps.first_trial)[people]))
    slopes = np.empty((size, first[-1], len(responses), draws), np.float32)
    gradients = np.zeros((len(people), size, draws), np.float32)
    for at, (logs, binary) in enumerate(responses):
        logs = np.ascontiguousarray(logs).reshape(-1, size + 1, draws)
        # This gives the mean over two outcomes. With few errors, the one that happened says too little.
        chance = np.minimum(np.exp(logs[:, -1]), _SUREST) if binary else np.full_like(logs[:, -1], 0.5)
        compile_kernel(_differences, _SIGNATURE)(
            logs, np.sqrt(chance / (1 - chance)), first, at, slopes, gradients
        )

    by_person = [slopes[:, start:stop].reshape(size, -1) for start, stop in pairwise(first)]
    gradients, information = (
        gradients.mT.astype(float),
        np.array([block @ block.T for block in by_person], dtype=float),
    )
    return np.nan_to_num(gradients / signed[:, None]), np.nan_to_num(information / (draws * STEP**2))
