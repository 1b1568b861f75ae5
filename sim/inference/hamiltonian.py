"""Hamiltonian Monte Carlo (Neal 2011) on the population, with people and items redrawn along the way.

Between leapfrog steps, every unit is redrawn given the population, and the trajectory is accepted by the
energy that the leapfrog steps alone gained (Zhou 2022). The part of the motion that is due to a reference
Gaussian is a rotation, and is made exactly (Shahbaba et al. 2014). An error in the gradient lowers the
acceptance, and cannot bias the draws. Every array has a row for each chain.
"""

from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .matching import Sample
from .whitening import Normals, Whitened

PERSISTENCE = 0.7
"""A trajectory keeps so much of the last one's momentum, to press on in slow directions (Horowitz 1991)."""
DIVERGENT = 1000.0
"""A trajectory whose energy errs by more than this has diverged, as in Stan."""


class Reference(NamedTuple):
    """θ = centre + factor·q. The momentum of q is standard normal."""

    centre: Array
    factor: Array

    def theta(self, q: Array) -> Array:
        return self.centre + q @ self.factor.T


class State(NamedTuple):
    theta: Array
    normals: Normals
    log_density: Array
    momentum: Array

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.theta, *self.normals, self.log_density, self.momentum


class Visit(NamedTuple):
    """What one leapfrog step saw, from which warm-up learns."""

    theta: Array
    gradient: Array
    sample: Sample
    moved: dict[int, Array]


class Transition(NamedTuple):
    state: State
    acceptance: Array
    """The probability with which each chain's trajectory was accepted."""
    diverged: Array
    visits: list[Visit]


def init(posterior: Whitened, theta: Array, normals: Normals, rng: np.random.Generator) -> State:
    """Returns the state at θ, after the units have been redrawn once."""
    redrawn = posterior.redraw(theta, normals, rng)
    return State(theta, redrawn.normals, redrawn.after, rng.standard_normal(theta.shape))


def step(
    posterior: Whitened,
    start: State,
    reference: Reference,
    sizes: Array,
    count: int,
    rng: np.random.Generator,
) -> Transition:
    """Makes `count` leapfrog steps, of each chain's size in radians, and accepts or rejects their end."""
    q, size = np.linalg.solve(reference.factor, (start.theta - reference.centre).T).T, sizes[:, None]
    momentum = PERSISTENCE * start.momentum + np.sqrt(1 - PERSISTENCE**2) * rng.standard_normal(q.shape)
    state, visits, turned_back = start, [], start._replace(momentum=-momentum)
    error, diverged = np.zeros(len(q)), np.zeros(len(q), dtype=bool)

    def rotated(q: Array, momentum: Array) -> tuple[Array, Array]:
        cosine, sine = np.cos(size / 2), np.sin(size / 2)
        return cosine * q + sine * momentum, cosine * momentum - sine * q

    for remaining in reversed(range(count)):
        error -= (momentum**2).sum(axis=1) / 2 - state.log_density
        q, momentum = rotated(q, momentum)
        midway = reference.theta(q)
        gradient, sample = posterior.gradient(midway, state.normals)
        force = gradient @ reference.factor + q
        diverged |= ~((force**2).sum(axis=1) * sizes**2 < 2 * DIVERGENT)
        # A chain that has diverged coasts to the end, where the density is still defined.
        q, momentum = rotated(q, momentum + np.where(diverged[:, None], 0, size * force))
        redrawn = posterior.redraw(reference.theta(q), state.normals, rng if remaining else None)
        state = State(reference.theta(q), redrawn.normals, redrawn.after, momentum)
        error += (momentum**2).sum(axis=1) / 2 - redrawn.before
        diverged |= ~(error < DIVERGENT)
        visits.append(Visit(midway, gradient, sample, redrawn.moved))

    acceptance = np.where(diverged, 0, np.exp(-np.nan_to_num(error).clip(0)))
    rejected = rng.random(len(q)) >= acceptance
    for new, old in zip(state.arrays, turned_back.arrays, strict=True):
        new[rejected] = old[rejected]
    return Transition(state, acceptance, diverged, visits)
