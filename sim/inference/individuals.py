"""Each person's posterior without pooling, by importance sampling about a Gaussian one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..engine.layout import padded
from ..threads import in_threads
from .importance import WeightedDraws, importance_sample, rotations, stream
from .likelihood import Likelihood
from .options import DRAWS
from .sites import Gaussians
from .variational import variational_fit

DRAWS_PER_ESS = 2.56
"""An unpooled person's batch is this multiple of the effective sample size that is wanted."""


class Individuals(NamedTuple):
    """The fields of `Fit` that have these names, for everyone or for one person."""

    z: Array
    log_evidence: Any
    ess: Any
    pareto_k: Any


def summarise(sample: WeightedDraws, rng: np.random.Generator) -> Individuals:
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

    guesses = variational_fit(in_chunks, rotations(len(free), seed, names))

    def sample(at: int) -> Individuals:
        def target(z: Array) -> Array:
            return log_likelihood(np.array([at]), z[None])[0] + prior.log_density(z[None])[0]

        rng = stream(seed, "draws", names[at])
        summary = summarise(
            importance_sample(target, *guesses.take(at), padded(int(DRAWS_PER_ESS * ess)), ess, rng), rng
        )
        advance(1)
        return summary

    return in_threads(sample, range(len(members)), workers)
