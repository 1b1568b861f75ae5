"""Slopes and curvatures of each person's log likelihood in the coordinates that everyone shares.

A model's hooks have no derivatives, but lanes are cheap. So these are differences, over steps of √3 posterior
SDs: the degree-5 rule, which gives their means under the posterior and not their values at its mode.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array

STEP = np.sqrt(3)


class Stencil(NamedTuple):
    """Points in SDs: of the shared coordinates, and of a person's varying ones given those."""

    shared: Array
    varying: Array
    corners: Array
    """The varying points that stand for the person's posterior."""


class Derivatives(NamedTuple):
    gradient: Array
    """(person, shared)."""
    hessian: Array
    cross: Array
    """(person, shared, varying)."""


@cache
def stencil(shared: int, varying: int) -> Stencil:
    """Each shared axis at each corner of a simplex and of its mirror image; then each pair of axes."""
    corners = np.linalg.qr(np.tri(varying + 1))[0][:, 1:] * np.sqrt(varying + 1)
    axes, (first, second) = STEP * np.eye(shared + 1, shared, -1), np.triu_indices(shared, 1)
    at_corners = np.tile(axes, (len(corners), 1)), np.repeat(corners, len(axes), axis=0)
    pairs = np.concatenate([axes, axes[1:][first] + axes[1:][second], axes[1:][first] - axes[1:][second]])
    half = np.concatenate([at_corners[0], pairs]), np.pad(at_corners[1], ((0, len(pairs)), (0, 0)))
    return Stencil(*(np.concatenate([own, -own]) for own in half), corners)


def derivatives(values: Array, shared: int, varying: int) -> Derivatives:
    """From the log likelihoods (person, point) at the stencil's points."""
    corners, (first, second) = stencil(shared, varying).corners, np.triu_indices(shared, 1)
    ahead, behind = np.split(values, 2, axis=1)
    cuts = np.cumsum([len(corners) * (shared + 1), shared + 1, len(first)])
    (odd, odd_axes, odd_sum, odd_gap), (even, _, even_sum, even_gap) = (
        np.split(own / 2, cuts, axis=1) for own in (ahead - behind, ahead + behind)
    )
    odd, even = (own.reshape(len(values), len(corners), shared + 1) for own in (odd, even))
    odd, even = odd[..., 1:] - odd[..., :1], even[..., 1:] - even[..., :1]

    # How a step along one axis changes the slope along another, on average over its two signs.
    bends = np.zeros((len(values), shared, shared))
    bends[:, first, second] = (odd_sum + odd_gap) / 2 - odd_axes[:, 1:][:, first]
    bends[:, second, first] = (odd_sum - odd_gap) / 2 - odd_axes[:, 1:][:, second]
    gradient = (odd.mean(axis=1) + bends.sum(axis=2) / STEP**2) / STEP

    hessian = np.zeros_like(bends)
    hessian[:, first, second] = hessian[:, second, first] = (even_sum - even_gap) / (2 * STEP**2)
    hessian[:, range(shared), range(shared)] = 2 * even.mean(axis=1) / STEP**2
    return Derivatives(gradient, hessian, even.mT @ corners / (len(corners) * STEP))
