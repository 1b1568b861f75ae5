"""Runs Markov chains from the approximation, until they have enough effective draws."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from . import hamiltonian
from .approximation import Approximation
from .diagnostics import bulk_ess, r_hat, tail_ess
from .gradients import Differences
from .hamiltonian import Reference, Transition, Visit
from .levels import Level
from .matching import Sample, matched
from .options import CHAINS, DRAWS, WORST_R_HAT
from .whitening import Normals, Whitened

WINDOWS = (8, 14, 20)
"""The iterations of warm-up after each of which the sampler is tuned anew."""
LAST_WINDOW = 10
"""The last iterations of warm-up, which tune the step size alone."""
LEAPFROGS = (3, 4, 5)
FIRST_STEP, LONGEST_STEP = 0.3, 0.7
ACCEPTANCE = 0.85
"""The mean acceptance that the step size is tuned to. A rejection turns the chain back, so it is high."""
FIRST_REACH, SHORTEST_REACH, MOVE_RATE = 0.9, 0.05, 0.5
"""A unit's reach is tuned so that it moves at least at this rate."""
LEAST_EFFICIENCY, PATIENCE = 0.1, 3
"""Sampling is given up if an iteration brings fewer effective draws than this, once there have been so many
iterations for each effective draw that is wanted."""
CHECK_EVERY = 25
_LONGEST_GRADIENT = 1.4
"""Gradients are cut to this multiple of their median length, or one steep spot would slow every step."""


class Chains(NamedTuple):
    """The draws that were kept, as (chain, draw, ...)."""

    theta: Array
    deviations: Array
    """(chain, draw, person, varying coordinate)."""
    effects: Array
    """(chain, draw, item, item effect)."""
    levels: Sequence[Level]
    """The Gaussian likelihoods, as warm-up matched them."""
    iterations: int
    """Those of each chain after warm-up."""
    divergences: int


class Diagnostics(NamedTuple):
    """Each has a value for every entry of θ."""

    r_hat: Array
    bulk_ess: Array
    tail_ess: Array

    @classmethod
    def of(cls, theta: Array) -> "Diagnostics":
        """`theta` is (chain, draw, entry)."""
        by_entry = np.moveaxis(theta, -1, 0)
        return cls(r_hat(by_entry), bulk_ess(by_entry), tail_ess(by_entry))

    def unconverged(self, ess: int) -> list[int]:
        """Returns the entries that fall short of this bulk effective sample size or in R̂, worst first."""
        has_converged = (self.bulk_ess >= ess) & (self.r_hat < WORST_R_HAT)
        return [int(at) for at in self.bulk_ess.argsort() if not has_converged[at]]

    def are_final(self, ess: int, iterations: int) -> bool:
        """Whether to stop. The tails are waited for only a while, since a far one can take very long."""
        if not self.unconverged(ess):
            return self.tail_ess.min() >= ess or iterations >= ess
        is_worthwhile = min(self.bulk_ess.min(), ess) > LEAST_EFFICIENCY * iterations
        return iterations >= PATIENCE * ess and not is_worthwhile


def _reference(approximation: Approximation, last: Reference, visits: list[Visit]) -> Reference:
    """Returns a Gaussian with the chains' mean, and a precision halfway between two, as a geometric mean.

    One is the approximation's, which says how far θ must travel. The other is the covariance of the
    gradients, which is the curvature with the units held, and says how long a step can be.
    """
    gradients = np.concatenate([visit.gradient for visit in visits])
    lengths = np.linalg.norm(gradients @ last.factor, axis=1, keepdims=True)
    gradients /= np.maximum(lengths / (_LONGEST_GRADIENT * np.median(lengths)), 1)
    curvatures, axes = np.linalg.eigh(np.atleast_2d(np.cov((gradients @ approximation.factor).T)))
    centre = np.mean([visit.theta for visit in visits], axis=(0, 1))
    return Reference(centre, approximation.factor @ (axes / curvatures.clip(1) ** 0.25) @ axes.T)


class _Sampler:
    def __init__(self, posterior: Whitened, approximation: Approximation, rng: np.random.Generator) -> None:
        self.posterior, self.approximation, self.rng = posterior, approximation, rng
        self.reference, self.size = Reference(approximation.theta, approximation.factor), FIRST_STEP
        theta = self.reference.theta(rng.standard_normal((CHAINS, len(approximation.theta))))
        normals = tuple(
            rng.standard_normal((CHAINS, *level.precision.shape[:2])) for level in posterior.levels
        )
        self._start(theta, normals)

    def _start(self, theta: Array, normals: Normals) -> None:
        self.state = hamiltonian.init(self.posterior, theta, normals, self.rng)
        self.posterior = self.posterior.unbiased(theta, self.state.normals)

    def iterate(self) -> Transition:
        # Trajectories vary in length, since one length could resonate with a parameter's period.
        sizes, count = self.size * self.rng.uniform(0.5, 1.3, CHAINS), int(self.rng.choice(LEAPFROGS))
        transition = hamiltonian.step(self.posterior, self.state, self.reference, sizes, count, self.rng)
        self.state = transition.state
        return transition

    def tune_step(self, iterations: int) -> list[Visit]:
        """Iterates, and moves the step size toward the `ACCEPTANCE`. Returns what sound trajectories saw."""
        visits = []
        for done in range(iterations):
            transition = self.iterate()
            error = transition.acceptance.mean() - ACCEPTANCE
            self.size = min(self.size * np.exp(error / np.sqrt(1 + done / 2)), LONGEST_STEP)
            if not transition.diverged.any():
                visits += transition.visits
        return visits

    def tune_rest(self, visits: list[Visit]) -> None:
        """Matches the reference, the levels and the units' reaches to what the chains saw."""
        theta, reaches = self.state.theta, list(self.posterior.reaches)
        for level in visits[0].moved:
            rate = np.mean([visit.moved[level] for visit in visits if visit.moved], axis=0)
            reaches[level] = (reaches[level] * np.exp(2 * (rate - MOVE_RATE))).clip(SHORTEST_REACH, 1)
        values = self.posterior.values(theta, self.state.normals)
        self.reference = _reference(self.approximation, self.reference, visits)
        levels = matched(self.approximation, Sample.joined([visit.sample for visit in visits]))
        self.posterior = replace(self.posterior, levels=levels, reaches=reaches)
        self._start(theta, self.posterior.normals(theta, values))

    def warm_up(self) -> None:
        for window in WINDOWS:
            if visits := self.tune_step(window):
                self.tune_rest(visits)
        self.tune_step(LAST_WINDOW)

    def draw(self) -> tuple[Array, ...]:
        values = self.posterior.values(self.state.theta, self.state.normals)
        return self.state.theta, *(part.astype(np.float32) for part in values)


def run_chains(
    approximation: Approximation,
    differences: Differences,
    ess: int,
    rng: np.random.Generator,
    workers: int,
    advance: Callable[[float], None],
) -> Chains:
    """Warms up, and samples until every entry of θ has this `ess` and a small R̂, or until that is given up.

    At least `DRAWS` draws are kept. Once there are twice as many as that, and as `ess` needs, every second
    one is dropped. `advance` hears of the progress, which adds up to at most 1.
    """
    levels, most_kept = approximation.solution.levels, 2 * max(DRAWS, 2 * ess) // CHAINS
    reaches = [np.full(len(level.precision), FIRST_REACH) for level in levels]
    with ThreadPoolExecutor(workers) as threads:
        posterior = Whitened(approximation.hierarchy, differences, levels, reaches, threads, workers)
        sampler = _Sampler(posterior, approximation, rng)
        sampler.warm_up()
        kept, thinning, divergences, progress, done = [], 1, 0, 0.0, 0
        while True:
            divergences, done = divergences + int(sampler.iterate().diverged.sum()), done + 1
            if done % thinning:
                continue
            kept.append(sampler.draw())
            if len(kept) % CHECK_EVERY == 0 and CHAINS * len(kept) >= DRAWS:
                diagnostics = Diagnostics.of(np.stack([draw[0] for draw in kept], axis=1))
                advance(gain := max(min(diagnostics.bulk_ess.min() / ess, 1) - progress, 0))
                progress += gain
                if diagnostics.are_final(ess, done):
                    break
            if len(kept) >= most_kept:
                kept, thinning = kept[1::2], 2 * thinning
    theta, deviations, effects = (np.stack(part, axis=1) for part in zip(*kept, strict=True))
    return Chains(theta, deviations, effects, sampler.posterior.levels, done, divergences)
