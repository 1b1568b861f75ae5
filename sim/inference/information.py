"""Each person's score and Fisher information, averaged over draws from their posterior.

A model's hooks have no derivatives, but lanes are cheap, so slopes are differences. The information is the sum
of the products of each response's slopes, which is never negative however far a fit is from its end.
"""

from collections.abc import Sequence

import numpy as np

from ...agents.distributions import Array
from .likelihood import Likelihood

STEP = 0.01
"""In SDs of the priors. Draws take it in turns to step up and down, so that its bias cancels."""
_STEEPEST = 300.0
"""A hook with a threshold in it has no slope there, and must not drown the other trials."""


def score_and_information(
    likelihood: Likelihood, people: Array, points: Sequence[Array], coordinates: Array
) -> tuple[Array, Array]:
    """For these coordinates: each draw's score, as (person, draw, coordinate), and each person's information."""
    size, draws = len(coordinates), max(own.shape[1] for own in points)
    signed = np.where(np.arange(draws) % 2, STEP, -STEP).astype(np.float32)
    steps = (np.arange(len(points))[:, None] == np.append(coordinates, -1))[:, :, None] * signed
    stepped = [
        (own[:, None] + step).reshape(len(own), -1) if step.any() or own.shape[1] > 1 else own
        for own, step in zip(points, steps, strict=True)
    ]
    trace = likelihood.run(people, stepped, ("log_before", "log_trial"))[1]
    trace = trace.reshape(2, -1, size + 1, draws)
    # Apart, a trial's responses add no chance products to the information.
    trace[1] -= trace[0]
    slopes = np.empty((size, trace.shape[1], 2, draws), np.float32)
    np.subtract(trace[:, :, :-1], trace[:, :, -1:], out=slopes.transpose(2, 1, 0, 3))
    slopes = np.clip(
        slopes.reshape(size, -1), -_STEEPEST * STEP, _STEEPEST * STEP, out=slopes.reshape(size, -1)
    )

    ends = np.cumsum(np.diff(likelihood.steps.first_trial)[people]) * 2 * draws
    ones = np.ones(ends[-1] // draws, np.float32)
    scores, information = np.empty((len(people), draws, size)), np.empty((len(people), size, size))
    for at, (start, stop) in enumerate(zip([0, *ends], ends, strict=False)):
        own = slopes[:, start:stop]
        scores[at], information[at] = (
            (ones[: (stop - start) // draws] @ own.reshape(size, -1, draws)).T,
            own @ own.T,
        )
    return np.nan_to_num(scores / signed[:, None]), np.nan_to_num(information / (draws * STEP**2))
