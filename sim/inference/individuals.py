"""Each person's own posterior, by importance sampling about a Gaussian one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..engine.layout import padded
from ..threads import in_threads
from .draws import PopulationDraws
from .importance import WeightedDraws, importance_sample, rotations, stream, student_points
from .likelihood import Likelihood
from .options import DRAWS
from .pooling import ExpectationPropagation
from .population import PopulationPosterior
from .sites import Gaussians, matvec
from .variational import Variational

BATCH, POOLED_ESS = 768, 150


class Individuals(NamedTuple):
    """Arrays over the people."""

    z: Array
    """(person, draw, varying parameter), equally weighted."""
    log_evidence: Array
    ess: Array
    pareto_k: Array


def _summary(sample: WeightedDraws, rng: np.random.Generator) -> tuple[Array, float, float, float]:
    scores = sample.points[sample.resampled(DRAWS, rng)].astype(np.float32)
    return scores, sample.log_evidence, sample.ess, sample.pareto_k


def each_alone(
    likelihood: Likelihood,
    informative: Array,
    ess: int,
    seed: int,
    workers: int,
    advance: Callable[[float], None],
) -> Individuals:
    """Under the priors. A parameter that has no bearing on a person's trials keeps its prior."""
    people, size = likelihood.steps.people, likelihood.design.parameters
    bears = np.logical_or.reduceat(informative, likelihood.steps.first_trial[:-1])
    found: list = [None] * len(people)
    # Apart by what bears on them, so that one person's signals do not change another's draws.
    for own in np.unique(bears, axis=0):
        members, free = np.flatnonzero((bears == own).all(axis=1)), np.flatnonzero(own | ~own.any())
        for person, summary in zip(
            members, _alone(likelihood, members, free, ess, seed, workers, advance), strict=True
        ):
            scores = stream(seed, "prior", people[person]).standard_normal((DRAWS, size), dtype=np.float32)
            scores[:, free] = summary[0]
            found[person] = scores, *summary[1:]
    return Individuals(*map(np.array, zip(*found, strict=True)))


def _alone(
    likelihood: Likelihood,
    members: Array,
    free: Array,
    ess: int,
    seed: int,
    workers: int,
    advance: Callable[[float], None],
) -> list[tuple[Array, float, float, float]]:
    names, prior = [likelihood.steps.people[person] for person in members], Gaussians.isotropic(1, len(free))

    def log_likelihood(among: Array, own: Array) -> Array:
        points = [np.zeros((1, 1))] * likelihood.design.parameters
        for at, coordinate in enumerate(free):
            points[coordinate] = own[..., at]
        return likelihood(members[among], points)

    def in_chunks(among: Array, own: Array) -> Array:
        parts = likelihood.chunks(members[among], own.shape[1], workers)
        return np.concatenate(in_threads(lambda part: log_likelihood(among[part], own[part]), parts, workers))

    variational = Variational(in_chunks, rotations(len(free), seed, names))
    guesses = variational.optimise(Gaussians.isotropic(len(members), len(free)))

    def sample(at: int) -> tuple[Array, float, float, float]:
        def target(own: Array) -> Array:
            return log_likelihood(np.array([at]), own[None])[0] + prior.log_density(own[None])[0]

        rng = stream(seed, "draws", names[at])
        found = _summary(importance_sample(target, *guesses.take(at), padded(int(2.56 * ess)), ess, rng), rng)
        advance(1)
        return found

    return in_threads(sample, range(len(members)), workers)


def among_others(
    pooling: ExpectationPropagation, posterior: PopulationPosterior, population: PopulationDraws, seed: int
) -> tuple[Individuals, float]:
    """Under the population, and the log evidence of everyone's trials.

    People are sampled at the population's mean, and then follow each of its draws as their sites say. Each
    person's evidence is given the others' trials.
    """
    varying, likelihood = pooling.varying, pooling.likelihood
    mean, factor = population.coefficients.mean(axis=0), np.linalg.cholesky(population.covariance)
    means, priors, sites = pooling.means(mean), pooling.priors(mean, factor), posterior.sites
    guesses = posterior.people_given(mean, factor)
    factors, points = guesses.factors @ pooling.turns, student_points(BATCH, len(varying))
    # How each person's posterior mean follows the coordinates' population means.
    follows = (
        np.eye(means.shape[1])[varying] - guesses.factors @ guesses.factors.mT @ sites.precision[:, varying]
    )
    follows, moves = follows @ pooling.matrices, (population.coefficients - mean).astype(np.float32)

    # How each person's posterior variance follows the population's, one coordinate at a time.
    variances = np.diag(population.covariance)
    from_prior = np.minimum((guesses.factors**2).sum(axis=2) / variances, 1).astype(np.float32)
    tighter = (variances / population.spreads**2 - 1).astype(np.float32)

    def follow(part: slice, scores: Array) -> Array:
        """From the population's mean to each of its draws."""
        matrices = pooling.matrices[part] if len(pooling.matrices) > 1 else pooling.matrices
        centres = (population.coefficients @ matrices[:, varying].mT).astype(np.float32)
        mean, shrinkage = scores.mean(axis=1, keepdims=True), 1 / (1 + from_prior[part, None] * tighter)
        deviations = mean + moves @ follows[part].mT.astype(np.float32) - centres
        return centres + shrinkage * deviations + np.sqrt(shrinkage) * (scores - mean)

    def target(people: Array, own: Array) -> Array:
        return likelihood(people, pooling.points(people, own, means)) + priors.take(people).log_density(own)

    def work(part: slice) -> tuple[Array, ...]:
        people, own = pooling.everyone[part], guesses.means[part, None] + points @ factors[part].mT
        found = []
        for person, *first in zip(people, own, target(people, own), strict=True):
            rng, one = stream(seed, "draws", likelihood.steps.people[person]), np.array([person])
            sample = importance_sample(
                lambda more, one=one: target(one, more[None])[0],
                *guesses.take(person), BATCH, POOLED_ESS, rng, (first[0], first[1]), rounds=4,
            )  # fmt: skip
            found.append(_summary(sample, rng))
        scores, *rest = map(np.array, zip(*found, strict=True))
        return follow(part, scores), *rest

    scores, evidence, ess, pareto_k = pooling.in_chunks(work, pooling.everyone, BATCH)
    found = posterior.given(factor)
    messages, covariance = found.messages, pooling.matrices @ found.covariance @ pooling.matrices.mT
    slopes = messages.shift - matvec(messages.precision, means)
    of_sites = found.log_scales + ((messages.shift + slopes) * means).sum(axis=1) / 2
    optimism = (slopes * matvec(covariance, slopes)).sum(axis=1) + (messages.precision * covariance).sum(
        (1, 2)
    )
    correction = float((evidence - of_sites).sum())
    return Individuals(scores, evidence - np.maximum(optimism, 0) / 2, ess, pareto_k), correction
