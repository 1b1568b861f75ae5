"""Each person's score and Fisher information, at draws from their posterior.

A model's hooks have no derivatives, but lanes are cheap, so slopes are differences. The information is the
sum of the products of each response's slopes, which is never negative however far a fit is from its end.
"""

from collections.abc import Sequence

import numpy as np

from ...agents.distributions import Array
from .likelihood import Likelihood

STEP = 0.01
"""In SDs of the priors. Draws take it in turns to step up and down, so that its bias cancels."""
_STEEPEST = 300.0
"""A hook with a threshold in it has no slope there, and must not drown the other trials."""
_SUREST = 1 - 1e-4


def _responses(likelihood: Likelihood, people: Array, points: Sequence[Array]) -> list[tuple[Array, bool]]:
    """The log probability of each response, as (trial, lane), and whether it has only two outcomes.

    Taken apart, a trial's responses add no chance products to the information.
    """
    rated_first, choice_alone = likelihood.steps.responses
    traced = ("log_trial", "log_before", "p_judgement")[: 2 + rated_first]
    after, first, *judgement = likelihood.run(people, points, traced)[1]
    after -= first
    found = [(after, choice_alone)]
    for own in judgement:
        first -= np.log(own, out=own)
        found.append((own, True))
    return [*found, (first, not rated_first)]


def score_and_information(
    likelihood: Likelihood, people: Array, points: Sequence[Array], coordinates: Array
) -> tuple[Array, Array]:
    """Each draw's score, as (person, draw, coordinate), and each person's information, in `coordinates`."""
    size, draws = len(coordinates), max(own.shape[1] for own in points)
    signed = np.where(np.arange(draws) % 2, STEP, -STEP).astype(np.float32)
    steps = (np.arange(len(points))[:, None] == np.append(coordinates, -1))[:, :, None] * signed
    stepped = [
        (own[:, None] + step).reshape(len(own), -1) if step.any() or own.shape[1] > 1 else own
        for own, step in zip(points, steps, strict=True)
    ]
    responses = _responses(likelihood, people, stepped)
    ends = np.cumsum(np.diff(likelihood.steps.first_trial)[people])
    slopes = np.empty((size, ends[-1], len(responses), draws), np.float32)
    scales = np.ones(slopes.shape[1:], np.float32)
    for at, (logs, binary) in enumerate(responses):
        logs = logs.reshape(-1, size + 1, draws)
        np.subtract(logs[:, :-1], logs[:, -1:], out=slopes[:, :, at].swapaxes(0, 1))
        if binary:
            # This gives the mean over both outcomes. With few errors, the one that happened says too little.
            chance = np.minimum(np.exp(logs[:, -1]), _SUREST)
            scales[:, at] = np.sqrt(chance / (1 - chance))
    np.clip(slopes, -_STEEPEST * STEP, _STEEPEST * STEP, out=slopes)

    scores, information = np.empty((len(people), draws, size)), np.empty((len(people), size, size))
    ones = np.ones(ends[-1] * len(responses), np.float32)
    for at, (start, stop) in enumerate(zip([0, *ends], ends, strict=False)):
        own = slopes[:, start:stop].reshape(size, -1, draws)
        scores[at] = (ones[: own.shape[1]] @ own).T
        scaled = own.reshape(size, -1) * scales[start:stop].ravel()
        information[at] = scaled @ scaled.T
    return np.nan_to_num(scores / signed[:, None]), np.nan_to_num(information / (draws * STEP**2))
