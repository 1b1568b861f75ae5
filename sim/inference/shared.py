"""The part of a person's site that concerns the coordinates that everyone shares.

Everything here is by person, and lists the varying coordinates first. `scores` are the log likelihood's
slopes at a few picks from the person's posterior, and `information` is the mean Fisher information there.
"""

import numpy as np

from ...agents.distributions import Array

_RIDGE, _LEAST_KEPT = 0.2, 0.4


def shared_scores(scores: Array, information: Array, pulls: Array, prior: Array) -> Array:
    """The mean slope in each shared coordinate. `pulls` are those of the prior, whose precision is `prior`.

    The log posterior's slope in a person's own coordinates is 0 on average. So letting them follow the shared
    ones adds no bias, and removes most of the picks' noise.
    """
    size = pulls.shape[-1]
    follows = -np.linalg.solve(information[:, :size, :size] + prior, information[:, :size, size:])
    return (scores[..., size:] + (scores[..., :size] - pulls) @ follows).mean(axis=1)


def standing_in(information: Array, prior: Array) -> Array:
    """(person, varying, coordinate): the change in the varying coordinates that each one most resembles."""
    size = prior.shape[-1]
    rows = information[:, :size]
    usual = np.linalg.solve(rows.sum(axis=0)[:, :size] + prior[0], rows.sum(axis=0))
    stands_in = np.linalg.solve(rows[..., :size] + _RIDGE * prior, rows + _RIDGE * prior @ usual)
    stands_in[..., :size] = np.eye(size)
    return stands_in


def site_precision(
    scores: Array, information: Array, stands_in: Array, own: Array, picks: Array | None
) -> Array:
    """As far as a shared coordinate stands in for varying ones, it takes their exact precision, `own`.

    The rest of it has its Fisher information. With `picks`, that is corrected as in Louis (1982): not
    knowing a person costs as much information as their score varies.
    """
    size, every = own.shape[-1], np.eye(information.shape[-1])
    rest = every[:, size:] - every[:, :size] @ stands_in[..., size:]
    crossed, alone = information[:, :size] @ rest, rest.mT @ information @ rest
    if picks is not None:
        scores = scores - scores.mean(axis=1, keepdims=True)
        moves = picks - picks.mean(axis=1, keepdims=True)
        count, linear = moves.shape[1], np.linalg.qr(moves)[0]
        curved = scores - linear @ (linear.mT @ scores)
        crossed = crossed - curved[..., :size].mT @ curved @ rest / max(count - size - 1, 1)
        # The site's cross term allows for that much of the score's variance already.
        gaps = scores @ rest + moves @ crossed
        alone = alone - gaps.mT @ gaps / (count - 1)
    precision, mixed = stands_in.mT @ own @ stands_in, stands_in.mT @ crossed
    precision[:, :, size:] += mixed
    precision[:, size:] += mixed.mT
    precision[:, size:, size:] += alone
    return precision


def _in_all(precision: Array, prior: Array) -> Array:
    """Everyone's information on the shared coordinates, with the population's means unknown too."""
    size, rows = prior.shape[-1], precision[:, : prior.shape[-1]]
    messages = precision - rows.mT @ np.linalg.solve(rows[..., :size] + prior, rows)
    total = messages.sum(axis=0) + np.eye(precision.shape[-1])
    return total[size:, size:] - total[size:, :size] @ np.linalg.solve(
        total[:size, :size], total[:size, size:]
    )


def floored(corrected: Array, plain: Array, prior: Array) -> Array:
    """Where the correction takes nearly all the information, what is left is mostly the picks' noise."""
    size = prior.shape[-1]
    sizes, axes = np.linalg.eigh(_in_all(plain, prior))
    root = axes * np.sqrt(np.maximum(sizes, 1))
    shares, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, _in_all(corrected, prior)).T))
    lacking = root @ axes * np.sqrt(np.maximum(_LEAST_KEPT - shares, 0))
    found = corrected.copy()
    found[:, size:, size:] += lacking @ lacking.T / len(found)
    return found
