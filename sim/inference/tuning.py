"""The sampler's settings, and how warm-up tunes them."""

import numpy as np

from ...agents.distributions import Array
from . import hamiltonian
from .approximation import Approximation
from .density import Density
from .hamiltonian import StepSizes, Transition, Visit
from .levels import conditionals
from .options import CHAINS
from .slopes import SlopeFunction
from .steps import Steps
from .whitening import Whitening

WINDOWS = (10, 15, 25)
"""The iterations of warm-up after each of which the coordinates are whitened anew."""
LAST_WINDOW = 10
"""The iterations that then tune the step sizes alone."""
DURATION, MOST_LEAPFROGS = 2.0, 12
"""A trajectory turns a standard normal through about so many radians, unless that takes more steps."""
FIRST_STEP, LONGEST_STEP, ACCEPTANCE = 0.2, 0.8, 0.85
"""The step size is tuned to this mean acceptance. A rejection turns the chain back, so it is high."""
FIRST_PEOPLE_STEP, LONGEST_PEOPLE_STEP, PEOPLE_ACCEPTANCE = 0.8, 1.5, 0.7
CAUTIOUS_SHARE, CAUTIOUS_STEP = 0.15, 0.3
"""This share of trajectories take steps that are so much shorter, which frees a chain from a narrow tail."""
_SOUND = 1e-4
"""Warm-up learns nothing from a trajectory whose acceptance is lower."""
_MOST_VISITS = 100
_THETA_PRIOR, _UNIT_PRIOR = 0.2, 5
"""Covariances are shrunk toward the identity. It counts for so many iterations: for each entry of θ, and in
all for a person or an item."""


def _power(matrices: Array, exponent: float) -> Array:
    values, axes = np.linalg.eigh(matrices)
    return (axes * values[..., None, :] ** exponent) @ axes.mT


def _covariances(vectors: Array, weight: float) -> Array:
    """`vectors` is (..., draw, coordinate). Their covariance has this `weight`, and the identity the rest."""
    centred = vectors - vectors.mean(axis=-2, keepdims=True)
    return weight / vectors.shape[-2] * (centred.mT @ centred) + (1 - weight) * np.eye(vectors.shape[-1])


def _balanced_roots(positions: Array, gradients: Array, weight: float) -> Array:
    """Returns a root of the geometric mean of two covariances, which agree where a posterior is Gaussian.

    One is that of the positions, which says how far a chain must travel. The other is the inverse of that of
    the gradients, which says how long a step can be.
    """
    root = _power(_covariances(positions, weight), 1 / 2)
    return root @ _power(root @ _covariances(gradients, weight) @ root, -1 / 4)


def _rewhitened(density: Density, visits: Visit, iterations: int) -> Density:
    """Returns the density in coordinates that suit the `visits`, whose first axis runs over draws."""
    size, shape = len(density.centre), (len(visits.position), *density.of_items.means.shape)
    positions, items = np.split(visits.position, [size], axis=1)
    gradients, item_gradients = np.split(visits.gradient, [size], axis=1)
    centre = density.centre + density.factor @ positions.mean(axis=0)
    weight = iterations / (iterations + _THETA_PRIOR * size)
    factor = density.factor @ _balanced_roots(positions, gradients, weight)

    whitenings, weight = [], iterations / (iterations + _UNIT_PRIOR)
    for whitening, level_factor, normals, slopes in zip(
        (density.of_people, density.of_items),
        density.hierarchy.population(centre).factors,
        (visits.normals, items.reshape(shape)),
        (visits.people_gradient, item_gradients.reshape(shape)),
        strict=True,
    ):
        roots = _balanced_roots(normals.transpose(2, 0, 1), slopes.transpose(2, 0, 1), weight)
        # The gradient's mean is 0 in the long run, and takes most of the noise out of the draws' mean.
        means = normals.mean(axis=0) + np.einsum("nkj,jn->kn", roots @ roots.mT, slopes.mean(axis=0))
        whitenings.append(whitening.moved(centre, level_factor, weight * means, roots))
    return Density(density.hierarchy, density.steps, density.slopes, whitenings, factor)


class Sampler:
    """Chains that start at draws from the `approximation`."""

    def __init__(
        self, approximation: Approximation, steps: Steps, slopes: SlopeFunction, rng: np.random.Generator
    ) -> None:
        hierarchy, theta = approximation.hierarchy, approximation.theta
        levels = conditionals(approximation.solution.levels, hierarchy.population(theta[None]))
        people, items = (Whitening.of(level, theta, hierarchy.coefficients) for level in levels)
        self.density, self.rng = Density(hierarchy, steps, slopes, (people, items), approximation.factor), rng
        self.size, self.people_sizes = FIRST_STEP, np.full(people.means.shape[1], FIRST_PEOPLE_STEP)
        position = rng.standard_normal((CHAINS, len(theta) + items.means.size))
        normals = rng.standard_normal((CHAINS, *people.means.shape), np.float32)
        self.state = hamiltonian.init(self.density, position, normals, rng)
        self.iterations = self._window_start = 0
        self._visits: list[Visit] = []
        self._stride = 1

    def _sizes(self) -> StepSizes:
        # Trajectories vary in length, since one length could resonate with a parameter's period.
        rng = self.rng
        count = min(int(np.ceil(DURATION * rng.uniform(0.6, 1.4) / self.size)), MOST_LEAPFROGS)
        caution = np.where(rng.random((CHAINS, 1)) < CAUTIOUS_SHARE, CAUTIOUS_STEP, 1)
        people = self.people_sizes * rng.uniform(0.6, 1.2, (CHAINS, 1, len(self.people_sizes)))
        return StepSizes(
            count, self.size * caution * rng.uniform(0.6, 1.2, (CHAINS, 1)), people.astype(np.float32)
        )

    def iterate(self, learning: bool = False) -> Transition:
        """Makes one transition. While `learning`, it keeps an even sample of what the trajectories saw."""
        transition = hamiltonian.step(self.density, self.state, self._sizes(), self.rng)
        self.state, self.iterations = transition.state, self.iterations + 1
        if learning:
            sound, first = transition.acceptance > _SOUND, self.rng.integers(self._stride)
            visits = transition.visits[first :: self._stride]
            self._visits += [Visit(*(part[sound] for part in visit)) for visit in visits]
            if len(self._visits) > 2 * _MOST_VISITS:
                self._visits, self._stride = self._visits[::2], 2 * self._stride
        return transition

    def _tune_sizes(self, iterations: int, learning: bool) -> None:
        for done in range(iterations):
            transition, rate = self.iterate(learning), 1 / np.sqrt(1 + done / 2)
            growth = np.exp(rate * (transition.acceptance.mean() - ACCEPTANCE))
            people_growth = np.exp(rate * (transition.people_acceptance - PEOPLE_ACCEPTANCE))
            self.size = min(self.size * growth, LONGEST_STEP)
            self.people_sizes = np.minimum(self.people_sizes * people_growth, LONGEST_PEOPLE_STEP)

    def _tune_coordinates(self) -> None:
        """Learns from the window that now ends, but for its first quarter."""
        visits = Visit(*map(np.concatenate, zip(*self._visits[len(self._visits) // 4 :], strict=True)))
        if len(visits.position) > CHAINS:
            self.density = _rewhitened(self.density, visits, self.iterations - self._window_start)
            located = self.density.located(self.state.common, self.state.people)
            self.state = hamiltonian.init(self.density, *located, self.rng)
        self._visits, self._stride, self._window_start = [], 1, self.iterations

    def warm_up(self) -> None:
        for window in WINDOWS:
            self._tune_sizes(window, learning=True)
            self._tune_coordinates()
        self._tune_sizes(LAST_WINDOW, learning=False)

    def tune_again(self) -> None:
        """Takes the iterations since the last window as one more."""
        self._tune_coordinates()
        self._tune_sizes(WINDOWS[-1], learning=False)
