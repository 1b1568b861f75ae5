"""Adaptive multiple importance sampling with Student proposals (Cornuet et al. 2012), and diagnostics."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.stats import qmc

from ...agents.distributions import Array
from ..engine.streams import name_bits

STUDENT_DF = 4.0
MAX_ROUNDS = 8
MAX_VARIANCE_SHARE = 0.07
"""The share of any variance that one draw may account for. A far, flat tail is easy to hit only once."""
WORST_SHAPE = 0.7
"""Above this Pareto k̂, importance weights cannot be trusted (Vehtari et al. 2024)."""


class WeightedDraws(NamedTuple):
    points: Array
    weights: Array
    log_evidence: float
    ess: float
    pareto_k: float

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """Indices of equally weighted draws, by systematic resampling, in random order."""
        picks = np.searchsorted(np.cumsum(self.weights), (np.arange(count) + rng.random()) / count)
        return rng.permutation(np.minimum(picks, len(self.weights) - 1))


@lru_cache(64)
def sobol_points(count: int, dimension: int) -> Array:
    """Scrambled Sobol points. They are the same in every fit; the seed only rotates them."""
    return qmc.Sobol(dimension, rng=dimension).random_base2((count - 1).bit_length())[:count] + 2.0**-31


@lru_cache(64)
def student_points(count: int, dimension: int) -> Array:
    """Quasi-random standard Student draws, in antithetic pairs."""
    uniforms = sobol_points(count // 2, dimension + 1)
    half = special.ndtri(uniforms[:, 1:]) * np.sqrt(STUDENT_DF / special.chdtri(STUDENT_DF, uniforms[:, :1]))
    return np.concatenate([half, -half])


def rotation(dimension: int, rng: np.random.Generator) -> Array:
    """A random orthogonal matrix for the shared points, so that their errors differ between uses."""
    orthogonal, triangle = np.linalg.qr(rng.standard_normal((dimension, dimension)))
    return orthogonal * np.sign(np.diag(triangle))


def stream(seed: int, purpose: str, person: str = "") -> np.random.Generator:
    """Returns a generator keyed by the person's id, so that nobody's draws depend on who else is there."""
    return np.random.default_rng([int(seed), int(name_bits(purpose)), int(name_bits(person))])


def rotations(dimension: int, seed: int, people: Sequence[str]) -> Array:
    """Returns a rotation for each person, which depends only on their id and the seed."""
    return np.array([rotation(dimension, stream(seed, "turn", name)) for name in people])


def balanced(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """Standard normal draws, each beside its opposite, with as near the right covariance as can be."""
    left, _, right = np.linalg.svd(rng.standard_normal((count // 2, dimension)), full_matrices=False)
    half = left @ right * np.sqrt(max(count // 2, dimension))
    return np.stack([half, -half], axis=1).reshape(count, dimension)


def propose(mean: Array, factor: Array, count: int, rng: np.random.Generator) -> Array:
    """Returns Student draws with this mean and this Cholesky factor of their scale matrix."""
    return mean + student_points(count, len(mean)) @ (factor @ rotation(len(mean), rng)).T


def student_log_density(points: Array, mean: Array, factor: Array) -> Array:
    """Returns the Student log density of the points. `factor` is the scale matrix's Cholesky factor."""
    dimension = len(mean)
    whitened = (points - mean) @ np.linalg.inv(factor).T
    constant = (
        lgamma((STUDENT_DF + dimension) / 2) - lgamma(STUDENT_DF / 2) - dimension / 2 * log(STUDENT_DF * pi)
    )
    distance = np.einsum("ij,ij->i", whitened, whitened)
    return (
        constant
        - np.log(np.diag(factor)).sum()
        - (STUDENT_DF + dimension) / 2 * np.log1p(distance / STUDENT_DF)
    )


def normalised(log_weights: Array) -> tuple[Array, float]:
    """Returns weights that sum to 1, and the log of their mean before that."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum(), log_weights.max() + log(weights.mean())


def tempered(weights: Array, min_ess: float) -> Array:
    """Returns the highest power of the weights, up to 1, whose effective sample size is `min_ess`."""
    flat, power = weights, 1.0
    while flat @ flat * min_ess > 1 and power > 1e-3:
        power *= 0.85
        flat = weights**power / (weights**power).sum()
    return flat


def match_moments(points: Array, weights: Array, factor: Array) -> tuple[Array, Array]:
    """The weighted mean and a Cholesky factor, shrunk toward the old one when few points carry weight."""
    mean = weights @ points
    covariance = (weights * (points - mean).T) @ (points - mean)
    shrinkage = 1 / (1 + 1 / (weights @ weights) / (len(mean) + 2))
    return mean, np.linalg.cholesky((1 - shrinkage) * covariance + shrinkage * factor @ factor.T)


def pareto_shape(weights: Array) -> float:
    """The PSIS diagnostic k̂ of the largest weights, by Zhang and Stephens' (2009) estimator."""
    count = int(min(len(weights) / 5, 3 * len(weights) ** 0.5))
    largest = np.sort(weights)[-count - 1 :]
    excess = largest[1:] - largest[0]
    quartile = excess[count // 4]
    if quartile <= 1e-12 * excess[-1]:
        return np.inf if largest[-1] > 2 * largest[0] else 0.0
    rates = 1 / excess[-1] + (1 - np.sqrt(40 / (np.arange(40) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = normalised(count * (np.log(-rates / shapes) - shapes - 1))[0] @ rates
    return float((count * np.log1p(-rate * excess).mean() + 5) / (count + 10))


def importance_sample(
    target: Callable[[Array], Array],
    mean: Array,
    factor: Array,
    batch: int,
    target_ess: float,
    rng: np.random.Generator,
    first: tuple[Array, Array] | None = None,
    rounds: int = MAX_ROUNDS,
) -> WeightedDraws:
    """Adds batches, each from a proposal matched to those before, until the ESS is `target_ess`.

    `target` is an unnormalised log density. `first` is a batch already proposed, with its target's values.
    """
    points, log_targets, proposals = np.empty((0, len(mean))), np.empty(0), []
    while True:
        if proposals or first is None:
            new = propose(mean, factor, batch, rng)
            first = new, target(new)
        points, log_targets = np.concatenate([points, first[0]]), np.concatenate([log_targets, first[1]])
        proposals.append((mean, factor))
        mixture = np.logaddexp.reduce([student_log_density(points, *proposal) for proposal in proposals])
        weights, log_evidence = normalised(log_targets - mixture + log(len(proposals)))
        ess, pareto_k = 1 / float(weights @ weights), pareto_shape(weights)
        squares = weights[:, None] * (points - weights @ points) ** 2
        most = max(MAX_VARIANCE_SHARE, 10 / target_ess) * squares.sum(axis=0)
        reliable = pareto_k <= WORST_SHAPE and (squares.max(axis=0) <= most).all()
        if (ess >= target_ess and reliable) or len(proposals) == rounds:
            return WeightedDraws(points, weights, log_evidence, ess, pareto_k)
        mean, factor = match_moments(points, tempered(weights, min(10 * len(mean), batch / 4)), factor)
