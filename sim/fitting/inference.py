"""From a likelihood to each person's weighted sample: variational fit, population, importance sampling."""

from collections.abc import Callable

import numpy as np

from ...agents.distributions import Array
from ..engine.streams import name_bits
from ..threads import in_threads
from .checks import Checks
from .importance import Sample, importance_sample, normalised, propose, rotation, student_density
from .likelihood import Likelihood
from .pooling import Crowd, Population
from .priors import Mixture, OthersSay
from .sites import Gaussians
from .variational import Variational

BATCH = 768
ENOUGH = 300
"""Importance draws are added a batch at a time, until they are worth this many independent ones."""
SITE_ROUNDS, CHECKED_ROUNDS = 8, 10
NARROWEST_GUESS = -0.5
"""As the score of a spread: 0.4 of the prior's."""
NEAR = 0.12
"""The divergence, in nats a parameter, over which draws made under one population serve for another."""
_PEOPLE_AT_ONCE = 16


def stream(seed: int, purpose: str, person: str = "") -> np.random.Generator:
    """Keyed by the person's id, so that nobody's draws depend on who else is there."""
    return np.random.default_rng([int(seed), int(name_bits(purpose)), int(name_bits(person))])


class Inference:
    def __init__(self, likelihood: Likelihood, seed: int, workers: int) -> None:
        self.likelihood, self.seed, self.workers = likelihood, seed, workers
        self.people, self.size = likelihood.steps.people, len(likelihood.priors)
        turns = np.array([rotation(self.size, stream(seed, "turn", name)) for name in self.people])
        self._variational = Variational(self._evaluate, turns)
        self._guess = self._variational.settle(Gaussians.round(len(self.people), self.size))
        self._standard = Mixture.of(Gaussians.round(1, self.size))
        self._others: OthersSay | None = None
        self._drawn: list[tuple[Array, Array]] = []

    def _evaluate(self, people: Array, scores: Array) -> Array:
        size = min(_PEOPLE_AT_ONCE, -(-len(people) // self.workers))
        pieces = [slice(first, first + size) for first in range(0, len(people), size)]
        found = in_threads(lambda part: self.likelihood(people[part], scores[part]), pieces, self.workers)
        return np.concatenate(found)

    def _checks(self, anchors: Gaussians, done: int, advance: Callable[[float], None]) -> Checks:
        """Draws a batch for each person, which is kept for their own posterior too."""
        sites, count = self._variational.sites, len(self.people)
        groups = self.likelihood.steps.groups
        origins = anchors.means[groups]
        priors = [Mixture.of(anchors.take([group])) for group in range(len(anchors.means))]
        points = np.empty((count, BATCH, 2 * self.size), dtype=np.float32)
        log_weights, ratios = np.empty((2, count, BATCH), dtype=np.float32)
        heaviest, scales = np.empty((2, count))

        def draw(person: int) -> tuple[Array, Array]:
            guess = self._guess.take(person)
            scores = propose(*guess, BATCH, stream(self.seed, f"check {done}", self.people[person]))
            heights, site = self.likelihood([person], scores[None])[0], sites.take(person).log_height(scores)
            proposed, offsets = student_density(scores, *guess), scores - origins[person]
            weights = site - proposed - np.log(BATCH)
            points[person] = np.hstack([offsets, offsets**2])
            heaviest[person], log_weights[person] = weights.max(), weights - weights.max()
            usual = weights + priors[groups[person]].log_density(scores)
            scales[person] = normalised(usual + heights - site)[1] - normalised(usual)[1]
            ratios[person] = np.exp(np.clip(heights - site - scales[person], -25, 25))
            advance(1)
            return scores.astype(np.float32), heights

        self._drawn = in_threads(draw, range(count), self.workers)
        return Checks(points, origins, log_weights, heaviest, ratios, scales)

    def pool(self, advance: Callable[[float], None] = lambda people: None) -> tuple[Crowd, Population]:
        """Learns the population, which from then on gives each person's prior."""
        steps = self.likelihood.steps
        crowd = Crowd(self._variational.sites, steps.groups, len(steps.group_names))
        place = np.zeros((crowd.group_count + 1) * self.size)
        priors = Gaussians.round(crowd.group_count, self.size)
        # Sites alone are cheap, and bring a distant population near. They make spreads too small.
        for _ in range(SITE_ROUNDS):
            place, before = crowd.likeliest(place, 2.0), priors
            place[-self.size :] = np.maximum(place[-self.size :], NARROWEST_GUESS)
            priors = crowd.newcomers(place)
            if np.abs(priors.means - before.means).max() < 0.75:
                break
            self._variational.settle(priors.take(steps.groups))
        anchor = crowd.widened(place)
        priors = crowd.newcomers(anchor)
        # People's errors add up, so a larger study needs draws from nearer its population.
        near = NEAR * np.clip(100 / len(self.people), 0.25, 1)
        for done in range(CHECKED_ROUNDS):
            self._guess = self._variational.settle(priors.take(steps.groups))
            checks = self._checks(priors, done, advance if done == 0 else lambda _: None)
            crowd = crowd.checked(checks, anchor)
            place, before = crowd.likeliest(place, 1.0), priors
            anchor = crowd.widened(place)
            priors = crowd.newcomers(anchor)
            if priors.divergence(before).max() < near * self.size:
                break
        population = crowd.population(place, stream(self.seed, "population"))
        self._others = OthersSay(crowd, population)
        return crowd, population

    def sample(self, person: int, rng: np.random.Generator) -> Sample:
        prior, first = self._others.prior(person) if self._others else self._standard, None
        if self._drawn:
            scores, heights = self._drawn[person]
            first = scores.astype(float), heights + prior.log_density(scores.astype(float))

        def target(scores: Array) -> Array:
            return self.likelihood([person], scores[None])[0] + prior.log_density(scores)

        return importance_sample(target, *self._guess.take(person), BATCH, ENOUGH, rng, first)
