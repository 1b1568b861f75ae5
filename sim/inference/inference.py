"""From a likelihood to each person's weighted draws: variational fit, population, importance sampling."""

from collections.abc import Callable
from math import ceil

import numpy as np

from ...agents.distributions import Array
from ..engine.streams import name_bits
from ..threads import in_threads
from .checks import Correction
from .importance import WeightedDraws, importance_sample, normalised, propose, rotation, student_log_density
from .likelihood import Likelihood
from .pooling import PopulationDraws, PopulationPosterior
from .priors import CavityPriors, GaussianMixture
from .sites import Gaussians
from .variational import Variational

BATCH, TARGET_ESS = 768, 300
SITE_ROUNDS, CORRECTED_ROUNDS = 8, 10
MIN_SPREAD_SCORE = -0.5
"""A spread of 0.4. Sites alone make spreads too small, so they are held above it."""
REUSE_DIVERGENCE = 0.12
"""The KL divergence, in nats a parameter, over which draws made under one population serve for another."""
_PEOPLE_AT_ONCE = 16


def stream(seed: int, purpose: str, person: str = "") -> np.random.Generator:
    """Keyed by the person's id, so that nobody's draws depend on who else is there."""
    return np.random.default_rng([int(seed), int(name_bits(purpose)), int(name_bits(person))])


class Inference:
    def __init__(self, likelihood: Likelihood, seed: int, workers: int) -> None:
        self.likelihood, self.seed, self.workers = likelihood, seed, workers
        self.people, self.dimension = likelihood.steps.people, len(likelihood.priors)
        rotations = np.array([rotation(self.dimension, stream(seed, "turn", name)) for name in self.people])
        self._variational = Variational(self._evaluate, rotations)
        self._proposals = self._variational.optimise(Gaussians.isotropic(len(self.people), self.dimension))
        self._standard_prior = GaussianMixture.of(Gaussians.isotropic(1, self.dimension))
        self._cavities: CavityPriors | None = None
        self._first_batches: list[tuple[Array, Array]] = []

    def _evaluate(self, people: Array, scores: Array) -> Array:
        size = min(_PEOPLE_AT_ONCE, ceil(len(people) / self.workers))
        chunks = [slice(first, first + size) for first in range(0, len(people), size)]
        found = in_threads(lambda part: self.likelihood(people[part], scores[part]), chunks, self.workers)
        return np.concatenate(found)

    def _correction(self, anchors: Gaussians, iteration: int, advance: Callable[[float], None]) -> Correction:
        """Draws a batch for each person, which is kept for their own posterior too."""
        count, groups = len(self.people), self.likelihood.steps.groups
        origins = anchors.means[groups]
        priors = [GaussianMixture.of(anchors.take([group])) for group in range(len(anchors.means))]
        statistics = np.empty((count, BATCH, 2 * self.dimension), dtype=np.float32)
        log_weights, ratios = np.empty((2, count, BATCH), dtype=np.float32)
        maxima, log_scales = np.empty((2, count))

        def draw(person: int) -> tuple[Array, Array]:
            proposal = self._proposals.take(person)
            scores = propose(*proposal, BATCH, stream(self.seed, f"check {iteration}", self.people[person]))
            log_likelihood, offsets = self.likelihood([person], scores[None])[0], scores - origins[person]
            log_site = self._variational.sites.take(person).log_density(scores)
            log_weight = log_site - student_log_density(scores, *proposal) - np.log(BATCH)
            statistics[person] = np.hstack([offsets, offsets**2])
            maxima[person], log_weights[person] = log_weight.max(), log_weight - log_weight.max()
            anchored = log_weight + priors[groups[person]].log_density(scores)
            log_scales[person] = normalised(anchored + log_likelihood - log_site)[1] - normalised(anchored)[1]
            ratios[person] = np.exp(np.clip(log_likelihood - log_site - log_scales[person], -25, 25))
            advance(1)
            return scores.astype(np.float32), log_likelihood

        self._first_batches = in_threads(draw, range(count), self.workers)
        return Correction(statistics, origins, log_weights, maxima, ratios, log_scales)

    def pool(
        self, advance: Callable[[float], None] = lambda people: None
    ) -> tuple[PopulationPosterior, PopulationDraws]:
        """Learns the population, which from then on gives each person's prior."""
        steps, dimension = self.likelihood.steps, self.dimension
        posterior = PopulationPosterior(self._variational.sites, steps.groups, len(steps.group_names))
        mode = np.zeros((posterior.group_count + 1) * dimension)
        priors = Gaussians.isotropic(posterior.group_count, dimension)
        # Sites alone are cheap, and bring a distant population near.
        for _ in range(SITE_ROUNDS):
            mode = posterior.mode(mode, radius=2.0)
            mode[-dimension:] = np.maximum(mode[-dimension:], MIN_SPREAD_SCORE)
            previous, priors = priors, posterior.predictive(mode)
            if np.abs(priors.means - previous.means).max() < 0.75:
                break
            self._variational.optimise(priors.take(steps.groups))
        anchor = posterior.widened(mode)
        priors = posterior.predictive(anchor)
        # People's errors add up, so a larger study needs draws from nearer its population.
        tolerance = REUSE_DIVERGENCE * np.clip(100 / len(self.people), 0.25, 1) * dimension
        for iteration in range(CORRECTED_ROUNDS):
            self._proposals = self._variational.optimise(priors.take(steps.groups))
            correction = self._correction(priors, iteration, advance if iteration == 0 else lambda _: None)
            posterior = posterior.corrected(correction, anchor)
            mode = posterior.mode(mode, radius=1.0)
            anchor = posterior.widened(mode)
            previous, priors = priors, posterior.predictive(anchor)
            if priors.divergence(previous).max() < tolerance:
                break
        draws = posterior.sample(mode, stream(self.seed, "population"))
        self._cavities = CavityPriors(posterior, draws)
        return posterior, draws

    def sample(self, person: int, rng: np.random.Generator) -> WeightedDraws:
        prior = self._cavities.prior(person) if self._cavities else self._standard_prior
        first = None
        if self._first_batches:
            scores, log_likelihood = self._first_batches[person]
            first = scores.astype(float), log_likelihood + prior.log_density(scores.astype(float))

        def target(scores: Array) -> Array:
            return self.likelihood([person], scores[None])[0] + prior.log_density(scores)

        return importance_sample(target, *self._proposals.take(person), BATCH, TARGET_ESS, rng, first)
