"""Hamiltonian Monte Carlo (Neal 2011), in which each person accepts or rejects their own moves.

A trajectory moves what people have in common. Between its leapfrog steps every person makes one of their own,
so a person whose posterior is awkward holds up nobody else. The trajectory is accepted by the energy that its
own steps gained (Zhou 2022). The motion that is due to a standard normal is a rotation, and is made exactly
(Shahbaba et al. 2014). An error in the gradient lowers the acceptance, and cannot bias the draws.
"""

from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from .density import Common, Density, People, squares

PERSISTENCE = 0.7
"""A trajectory keeps so much of the last one's momentum, to press on in slow directions (Horowitz 1991)."""
DIVERGENT = 1000.0
"""A trajectory whose energy errs by more than this has diverged, as in Stan."""


class State(NamedTuple):
    common: Common
    people: People
    gradient: Array
    momentum: Array


class StepSizes(NamedTuple):
    """How many leapfrog steps a trajectory has, and their sizes in radians."""

    leapfrogs: int
    common: Array
    """(chain, 1)."""
    people: Array
    """(chain, 1, person)."""


class Visit(NamedTuple):
    """What one leapfrog step saw, from which warm-up learns."""

    position: Array
    gradient: Array
    normals: Array
    people_gradient: Array


class Transition(NamedTuple):
    state: State
    acceptance: Array
    """The probability with which each chain's trajectory was accepted."""
    people_acceptance: Array
    """The mean probability with which each person's steps were accepted."""
    diverged: Array
    visits: list[Visit]


def init(density: Density, position: Array, normals: Array, rng: np.random.Generator) -> State:
    common = density.common(position)
    people = density.people(common, normals)
    return State(common, people, density.gradient(common, people), rng.standard_normal(position.shape))


def _leap(position: Array, gradient: Array, momentum: Array, size: Array) -> tuple[Array, Array]:
    """Makes the first half kick of a leapfrog step, and its rotation."""
    momentum, cosine, sine = _kicked(position, gradient, momentum, size), np.cos(size), np.sin(size)
    return cosine * position + sine * momentum, cosine * momentum - sine * position


def _kicked(position: Array, gradient: Array, momentum: Array, size: Array) -> Array:
    return momentum + size / 2 * (gradient + position)


def _acceptance(energy_error: Array) -> Array:
    return np.where(energy_error < DIVERGENT, np.exp(-np.maximum(energy_error, 0)), 0)


def _move_people(
    density: Density, state: State, size: Array, rng: np.random.Generator
) -> tuple[State, Array]:
    """Makes one leapfrog step for each person, from a fresh momentum. Returns their acceptances too."""
    old, fresh = state.people, rng.standard_normal(state.people.normals.shape, np.float32)
    normals, momentum = _leap(old.normals, old.gradient, fresh, size)
    new = density.people(state.common, normals)
    kinetic = squares(_kicked(normals, new.gradient, momentum, size)) - squares(fresh)
    acceptance = _acceptance(kinetic / 2 - new.log_densities + old.log_densities)
    people = density.chosen(rng.random(acceptance.shape) < acceptance, new, old)
    return state._replace(people=people, gradient=density.gradient(state.common, people)), acceptance


def _move_common(density: Density, state: State, size: Array) -> State:
    position, momentum = _leap(state.common.position, state.gradient, state.momentum, size)
    common = density.common(position)
    people = density.people(common, state.people.normals)
    gradient = density.gradient(common, people)
    return State(common, people, gradient, _kicked(position, gradient, momentum, size))


def _energy(density: Density, state: State) -> Array:
    return squares(state.momentum) / 2 - density.log_density(state.common, state.people)


def _by_chain(kept: Array, new: Any, old: Any) -> Any:
    """Returns `new` in the chains that are `kept`, and `old` in the others, through any nested tuples."""
    if isinstance(new, tuple):
        return type(new)(*(_by_chain(kept, *pair) for pair in zip(new, old, strict=True)))
    return np.where(kept.reshape(-1, *[1] * (new.ndim - 1)), new, old)


@np.errstate(all="ignore")
def step(density: Density, state: State, sizes: StepSizes, rng: np.random.Generator) -> Transition:
    """Moves people once, and then makes a trajectory, whose end is accepted or rejected."""
    state, acceptance = _move_people(density, state, sizes.people, rng)
    fresh = np.sqrt(1 - PERSISTENCE**2) * rng.standard_normal(state.momentum.shape)
    state = start = state._replace(momentum=PERSISTENCE * state.momentum + fresh)
    error, acceptances, visits = np.zeros(len(fresh)), [acceptance], []
    for done in range(sizes.leapfrogs):
        if done:
            state, acceptance = _move_people(density, state, sizes.people, rng)
            acceptances.append(acceptance)
        before, state = state, _move_common(density, state, sizes.common)
        error += _energy(density, state) - _energy(density, before)
        if (diverged := ~(error < DIVERGENT)).any():
            # A chain that has diverged waits at its start, where the density is defined.
            state, error[diverged] = _by_chain(diverged, start, state), np.inf
        visits.append(
            Visit(state.common.position, state.gradient, state.people.normals, state.people.gradient)
        )

    acceptance, diverged = _acceptance(error), np.isinf(error)
    if not (accepted := rng.random(len(acceptance)) < acceptance).all():
        state = _by_chain(accepted, state, start._replace(momentum=-start.momentum))
    return Transition(state, acceptance, np.mean(acceptances, axis=(0, 1)), diverged, visits)
