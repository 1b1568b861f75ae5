"""The evidence of a pooled model, and each person's posterior given the population.

People are integrated out by importance sampling, with the population θ and the items at their posterior
means. Items are then integrated out likewise, with people at theirs, and θ by Laplace's method.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri
from scipy.stats import iqr

from ...agents.distributions import Array
from ..threads import in_threads
from .approximation import Approximation
from .importance import importance_sample, rotations, stream, student_log_density, student_points
from .individuals import Individuals, summarise
from .likelihood import Likelihood, item_shifts
from .mixed_model import sum_by_item
from .sites import Gaussians, matvec

BATCH, ENOUGH_ESS, MOST_BATCHES = 448, 150, 4
"""A person is sampled in batches, until this effective sample size or this many batches."""
ITEM_DRAWS = 62


class Evidence(NamedTuple):
    people: Individuals
    """Each person's deviations given θ, and their evidence given everyone else's trials."""
    total: float


class _AtMeans:
    """The model with its population held at one θ."""

    def __init__(
        self,
        approximation: Approximation,
        likelihood: Likelihood,
        guesses: Sequence[Gaussians],
        theta: Array,
        workers: int,
    ) -> None:
        self.hierarchy, self.likelihood, self.workers = approximation.hierarchy, likelihood, workers
        self.population = self.hierarchy.population(theta)
        self.people, self.items = guesses
        self.scales = self.population.gamma[self.hierarchy.coefficients :, None]
        self.shifts = item_shifts(self.scales, self.items.means[..., None])

    def points(self, people: Array, deviations: Array) -> list[Array]:
        """`deviations` is (person, draw, varying coordinate)."""
        return self.hierarchy.points(self.population.gamma[None], deviations.mT, people)

    def sample_people(self, seed: int) -> Individuals:
        likelihood, guesses, size = self.likelihood, self.people, len(self.hierarchy.varying)
        names, prior = (
            likelihood.steps.people,
            Gaussians.about(np.zeros(size), self.population.people_factor, 1),
        )
        factors, student = guesses.factors @ rotations(size, seed, names), student_points(BATCH, size)

        def target(people: Array, deviations: Array) -> Array:
            return likelihood(people, self.points(people, deviations), self.shifts) + prior.log_density(
                deviations
            )

        def sample(person: int, first: tuple[Array, Array]) -> Individuals:
            rng, start = stream(seed, "draws", names[person]), guesses.take(person)

            def of_one(deviations: Array) -> Array:
                return target(np.array([person]), deviations[None])[0]

            return summarise(
                importance_sample(of_one, *start, BATCH, ENOUGH_ESS, rng, first, MOST_BATCHES), rng
            )

        def work(people: Array) -> list[Individuals]:
            proposed = guesses.means[people, None] + student @ factors[people].mT
            return list(map(sample, people, zip(proposed, target(people, proposed), strict=True)))

        chunks = in_threads(work, likelihood.everyone_in_chunks(BATCH, self.workers), self.workers)
        return Individuals(
            *map(np.array, zip(*(person for chunk in chunks for person in chunk), strict=True))
        )

    def item_correction(self) -> float:
        """Returns how the log evidence changes when items are integrated out, not held at their means."""
        table, size = self.likelihood.steps, self.hierarchy.effects
        if not size:
            return 0.0
        student, (means, factors) = student_points(ITEM_DRAWS, size), self.items
        effects = means[:, None] + np.vstack([np.zeros(size), student]) @ factors.mT
        shifts = item_shifts(self.scales, effects.mT)

        def work(people: Array) -> Array:
            points = self.points(people, self.people.means[people, None])
            log_trials = self.likelihood.run(people, points, ["log_trial"], shifts=shifts)[1][0]
            item = table.item[table.first_trial[people[0]] : table.first_trial[people[-1] + 1]]
            return sum_by_item(item, len(table.items), log_trials)

        chunks = in_threads(work, self.likelihood.everyone_in_chunks(ITEM_DRAWS, self.workers), self.workers)
        log_likelihoods = np.sum(chunks, axis=0)
        log_priors = Gaussians.about(np.zeros(size), self.population.item_factor, 1).log_density(
            effects[:, 1:]
        )
        log_proposals = (
            student_log_density(student, np.zeros(size), np.eye(size))
            - np.linalg.slogdet(factors)[1][:, None]
        )
        log_weights = log_likelihoods[:, 1:] - log_likelihoods[:, :1] + log_priors - log_proposals
        return float(np.sum(logsumexp(log_weights, axis=1) - np.log(ITEM_DRAWS)))


def evidence(
    approximation: Approximation,
    likelihood: Likelihood,
    guesses: Sequence[Gaussians],
    draws: Array,
    seed: int,
    workers: int,
) -> Evidence:
    """Returns the `Evidence`, given posterior `draws` of θ and `guesses` at people and items."""
    theta = draws.mean(axis=0)
    at_means = _AtMeans(approximation, likelihood, guesses, theta, workers)
    people = at_means.sample_people(seed)
    # The draws give the widths and the approximation the axes, since a whole covariance would be too noisy.
    # Quartiles, unlike SDs, tell how high the density is near its middle even if the tails are heavy.
    widths = iqr(np.linalg.solve(approximation.factor, draws.T), axis=1, scale=2 * ndtri(0.75))
    log_volume = np.linalg.slogdet(np.sqrt(2 * np.pi) * approximation.factor * widths)[1]
    total = (
        people.log_evidence.sum()
        + at_means.item_correction()
        + approximation.hierarchy.log_prior(theta)
        + log_volume
    )
    return Evidence(
        people._replace(log_evidence=people.log_evidence - _optimism(approximation)), float(total)
    )


def _optimism(approximation: Approximation) -> Array:
    """Returns how far each person's evidence is flattered by their having helped to place the population."""
    count, covariance = approximation.hierarchy.coefficients, np.linalg.inv(approximation.beta_precision)
    slopes = approximation.solution.gradients[:, :count]
    gradients = slopes @ np.append(1, approximation.population.gamma)
    doubt = -(slopes[..., 1 : 1 + count] * covariance).sum(axis=(1, 2))
    return np.maximum((gradients * matvec(covariance, gradients)).sum(axis=1) + doubt, 0) / 2
