"""Each person's own posterior, by importance sampling about a Gaussian one."""

from collections.abc import Callable
from typing import Any, NamedTuple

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

BATCH, POOLED_ESS, POOLED_ROUNDS = 768, 150, 4
"""A pooled person is sampled in batches, until this effective sample size or this many rounds."""
DRAWS_PER_ESS = 2.56
"""An unpooled person's batch is this multiple of the effective sample size that is wanted."""


class Individuals(NamedTuple):
    """The fields of `Fit` that have these names, for everyone or for one person."""

    z: Array
    log_evidence: Any
    ess: Any
    pareto_k: Any


def _summary(sample: WeightedDraws, rng: np.random.Generator) -> Individuals:
    z = sample.points[sample.resampled(DRAWS, rng)].astype(np.float32)
    return Individuals(z, sample.log_evidence, sample.ess, sample.pareto_k)


def each_alone(
    likelihood: Likelihood,
    informative: Array,
    ess: int,
    seed: int,
    workers: int,
    advance: Callable[[float], None],
) -> Individuals:
    """Samples each person under the priors. A parameter that their trials cannot inform keeps its prior."""
    people, size = likelihood.steps.people, likelihood.design.parameters
    informed = np.logical_or.reduceat(informative, likelihood.steps.first_trial[:-1])
    summaries: list = [None] * len(people)
    # People are grouped by what their trials inform, so one person's signals cannot change another's draws.
    for pattern in np.unique(informed, axis=0):
        members, free = (
            np.flatnonzero((informed == pattern).all(axis=1)),
            np.flatnonzero(pattern | ~pattern.any()),
        )
        for person, summary in zip(
            members, _alone(likelihood, members, free, ess, seed, workers, advance), strict=True
        ):
            z = stream(seed, "prior", people[person]).standard_normal((DRAWS, size), dtype=np.float32)
            z[:, free] = summary.z
            summaries[person] = summary._replace(z=z)
    return Individuals(*map(np.array, zip(*summaries, strict=True)))


def _alone(
    likelihood: Likelihood,
    members: Array,
    free: Array,
    ess: int,
    seed: int,
    workers: int,
    advance: Callable[[float], None],
) -> list[Individuals]:
    """Samples the `members`, whose trials all inform just the parameters at the positions `free`."""
    names, prior = [likelihood.steps.people[person] for person in members], Gaussians.isotropic(1, len(free))

    def log_likelihood(among: Array, z: Array) -> Array:
        points = [np.zeros((1, 1))] * likelihood.design.parameters
        for at, coordinate in enumerate(free):
            points[coordinate] = z[..., at]
        return likelihood(members[among], points)

    def in_chunks(among: Array, z: Array) -> Array:
        parts = likelihood.chunks(members[among], z.shape[1], workers)
        return np.concatenate(in_threads(lambda part: log_likelihood(among[part], z[part]), parts, workers))

    variational = Variational(in_chunks, rotations(len(free), seed, names))
    guesses = variational.optimise(Gaussians.isotropic(len(members), len(free)))

    def sample(at: int) -> Individuals:
        def target(z: Array) -> Array:
            return log_likelihood(np.array([at]), z[None])[0] + prior.log_density(z[None])[0]

        rng = stream(seed, "draws", names[at])
        summary = _summary(
            importance_sample(target, *guesses.take(at), padded(int(DRAWS_PER_ESS * ess)), ess, rng), rng
        )
        advance(1)
        return summary

    return in_threads(sample, range(len(members)), workers)


def among_others(
    sampler: ExpectationPropagation, posterior: PopulationPosterior, population: PopulationDraws, seed: int
) -> tuple[Individuals, float]:
    """Samples each person under the population. Also returns log evidence − the sites' log evidence.

    People are sampled at the population's mean, and then follow each of its draws as their sites say. Each
    person's evidence is given the others' trials.
    """
    varying, likelihood = sampler.varying, sampler.likelihood
    mean, factor = population.coefficients.mean(axis=0), np.linalg.cholesky(population.covariance)
    means, priors, sites = sampler.means(mean), sampler.priors(mean, factor), posterior.sites
    guesses = posterior.people_given(mean, factor)
    factors, points = guesses.factors @ sampler.turns, student_points(BATCH, len(varying))
    # How each person's posterior mean follows the coordinates' population means.
    follows = (
        np.eye(means.shape[1])[varying] - guesses.factors @ guesses.factors.mT @ sites.precision[:, varying]
    )
    follows, moves = follows @ sampler.matrices, (population.coefficients - mean).astype(np.float32)

    # How each person's posterior variance follows the population's, one coordinate at a time.
    variances = np.diag(population.covariance)
    from_prior = np.minimum((guesses.factors**2).sum(axis=2) / variances, 1).astype(np.float32)
    tighter = (variances / population.spreads**2 - 1).astype(np.float32)

    def follow(part: slice, z: Array) -> Array:
        """Carries draws from under the population's mean to under each of its draws."""
        matrices = sampler.matrices[part] if len(sampler.matrices) > 1 else sampler.matrices
        centres = (population.coefficients @ matrices[:, varying].mT).astype(np.float32)
        mean, shrinkage = z.mean(axis=1, keepdims=True), 1 / (1 + from_prior[part, None] * tighter)
        deviations = mean + moves @ follows[part].mT.astype(np.float32) - centres
        return centres + shrinkage * deviations + np.sqrt(shrinkage) * (z - mean)

    def target(people: Array, proposed: Array) -> Array:
        return likelihood(people, sampler.points(people, proposed, means)) + priors.take(people).log_density(
            proposed
        )

    def work(part: slice) -> tuple[Array, ...]:
        people, proposed = sampler.everyone[part], guesses.means[part, None] + points @ factors[part].mT
        summaries = []
        for person, first in zip(people, zip(proposed, target(people, proposed), strict=True), strict=True):
            rng, one = stream(seed, "draws", likelihood.steps.people[person]), np.array([person])
            sample = importance_sample(
                lambda more, one=one: target(one, more[None])[0],
                guesses.means[person],
                guesses.factors[person],
                BATCH,
                POOLED_ESS,
                rng,
                first,
                POOLED_ROUNDS,
            )
            summaries.append(_summary(sample, rng))
        z, *rest = map(np.array, zip(*summaries, strict=True))
        return follow(part, z), *rest

    z, evidence, ess, pareto_k = sampler.in_chunks(work, sampler.everyone, BATCH)
    beta = posterior.given(factor)
    messages, covariance = beta.messages, sampler.matrices @ beta.covariance @ sampler.matrices.mT
    slopes = messages.shift - matvec(messages.precision, means)
    of_sites = beta.log_scales + ((messages.shift + slopes) * means).sum(axis=1) / 2
    # Each person helped to place the population, which flatters their evidence by about half of this.
    optimism = (slopes * matvec(covariance, slopes)).sum(axis=1) + (messages.precision * covariance).sum(
        (1, 2)
    )
    correction = float((evidence - of_sites).sum())
    return Individuals(z, evidence - np.maximum(optimism, 0) / 2, ess, pareto_k), correction
