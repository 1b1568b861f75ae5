"""The part of a person's site that concerns the coordinates that everyone shares.

Everything here is by person, and lists the varying coordinates first. `gradients` are the log likelihood's
slopes at a few picks from the person's posterior, and `information` is the mean Fisher information there.
"""

import numpy as np

from ...agents.distributions import Array

_RIDGE = 0.2
"""How strongly a person's regression in `standing_in` is pulled toward everyone's, in units of the prior."""
_LEAST_KEPT = 0.4
"""The share of the information that Louis's correction must leave."""


def shared_gradients(gradients: Array, information: Array, pulls: Array, prior: Array) -> Array:
    """Returns the mean gradient in each shared coordinate. `pulls` are `prior` precision × deviation.

    The log posterior's slope in a person's own coordinates is 0 on average. So letting them follow the shared
    ones adds no bias, and removes most of the picks' noise.
    """
    size = pulls.shape[-1]
    follows = -np.linalg.solve(information[:, :size, :size] + prior, information[:, :size, size:])
    return (gradients[..., size:] + (gradients[..., :size] - pulls) @ follows).mean(axis=1)


def standing_in(information: Array, prior: Array) -> Array:
    """Regresses each coordinate on the varying ones, whose change it most resembles in its effect.

    The result is (person, varying, coordinate).
    """
    size = prior.shape[-1]
    rows = information[:, :size]
    usual = np.linalg.solve(rows.sum(axis=0)[:, :size] + prior[0], rows.sum(axis=0))
    stands_in = np.linalg.solve(rows[..., :size] + _RIDGE * prior, rows + _RIDGE * prior @ usual)
    stands_in[..., :size] = np.eye(size)
    return stands_in


def site_precision(
    gradients: Array, information: Array, stands_in: Array, varying_precision: Array, picks: Array | None
) -> Array:
    """Returns the precision of each person's site, in all the coordinates.

    As far as a shared coordinate stands in for varying ones, it takes their exact `varying_precision`.
    The rest of it has its Fisher information. With `picks`, that is corrected as in Louis (1982): not
    knowing a person costs as much information as their gradient varies.
    """
    size, every = varying_precision.shape[-1], np.eye(information.shape[-1])
    rest = every[:, size:] - every[:, :size] @ stands_in[..., size:]
    crossed, alone = information[:, :size] @ rest, rest.mT @ information @ rest
    if picks is not None:
        gradients = gradients - gradients.mean(axis=1, keepdims=True)
        moves = picks - picks.mean(axis=1, keepdims=True)
        count, linear = moves.shape[1], np.linalg.qr(moves)[0]
        curved = gradients - linear @ (linear.mT @ gradients)
        crossed = crossed - curved[..., :size].mT @ curved @ rest / max(count - size - 1, 1)
        # The site's cross term allows for that much of the gradient's variance already.
        gaps = gradients @ rest + moves @ crossed
        alone = alone - gaps.mT @ gaps / (count - 1)
    precision, mixed = stands_in.mT @ varying_precision @ stands_in, stands_in.mT @ crossed
    precision[:, :, size:] += mixed
    precision[:, size:] += mixed.mT
    precision[:, size:, size:] += alone
    return precision


def _in_all(precision: Array, prior: Array) -> Array:
    """Returns everyone's information on the shared coordinates, with the population's means unknown."""
    size, rows = prior.shape[-1], precision[:, : prior.shape[-1]]
    messages = precision - rows.mT @ np.linalg.solve(rows[..., :size] + prior, rows)
    total = messages.sum(axis=0) + np.eye(precision.shape[-1])
    return total[size:, size:] - total[size:, :size] @ np.linalg.solve(
        total[:size, :size], total[:size, size:]
    )


def floored(corrected: Array, plain: Array, prior: Array) -> Array:
    """Returns the `corrected` precisions, raised until they keep `_LEAST_KEPT` of the `plain` information.

    Where the correction takes nearly all the information, what is left is mostly the picks' noise.
    """
    size = prior.shape[-1]
    sizes, axes = np.linalg.eigh(_in_all(plain, prior))
    root = axes * np.sqrt(np.maximum(sizes, 1))
    shares, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, _in_all(corrected, prior)).T))
    lacking = root @ axes * np.sqrt(np.maximum(_LEAST_KEPT - shares, 0))
    raised = corrected.copy()
    raised[:, size:, size:] += lacking @ lacking.T / len(raised)
    return raised
