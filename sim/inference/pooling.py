"""Fits the hierarchical model by expectation propagation: each round finds every person's Gaussian site under
the present population, and then the population under those sites."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax

from ...agents.distributions import Array
from ..threads import in_threads
from .importance import rotations, stream, student_log_density, student_points
from .information import score_and_information
from .likelihood import Likelihood, likelihood_points
from .population import Mode, PopulationPosterior, Shapes
from .shared import floored, shared_scores, site_precision, standing_in
from .sites import Gaussians, Sites, matvec
from .specification import Specification
from .trust_region import TrustRegion
from .variational import Variational

MOST_ROUGH, MOST_ROUNDS = 6, 30
NEAR, CONVERGED = 1.0, 0.2
"""Moves of the population, in its posterior SDs. From the first on, rounds are `CAREFUL`."""

Parts = TypeVar("Parts", Sites, Shapes)


class Sampling(NamedTuple):
    draws: int
    """For a person's mean and covariance."""
    picks: int
    """Of those, for their slopes."""


ROUGH, CAREFUL = Sampling(128, 8), Sampling(512, 32)


@cache
def _student(count: int, size: int) -> tuple[Array, Array, Array, Array]:
    """Points, their log densities, their products, and the covariance that they give a standard normal."""
    points = student_points(count, size)
    log_density = student_log_density(points, np.zeros(size), np.eye(size))
    products = (points[:, :, None] * points[:, None]).reshape(count, -1)
    weights = np.exp(-0.5 * (points**2).sum(axis=1) - log_density)
    return points, log_density, products, (weights @ products / weights.sum()).reshape(size, size)


def _prior_scores(deviations: Array, precision: Array) -> Array:
    """The slopes of a person's log prior in its means and then, but for a constant, in its log spreads."""
    pulls = deviations @ precision
    return np.concatenate([pulls, pulls * deviations], axis=-1)


def _covariance(values: Array, weights: Array) -> Array:
    """For each person, over their draws."""
    means = weights[:, None] @ values
    return (values * weights[..., None]).mT @ values - means.mT @ means


class Checkpoint(NamedTuple):
    """What `ExpectationPropagation` needs in order to match further sites after its last round."""

    around: Array
    variational_sites: Sites
    variational_posteriors: Gaussians
    random_state: Any


class Approximation(NamedTuple):
    """Where expectation propagation ended. A `Fit` keeps this as its `approximation`."""

    posterior: PopulationPosterior
    mode: Mode
    checkpoint: Checkpoint


class ExpectationPropagation:
    """The state of a pooled fit while it runs."""

    def __init__(self, specification: Specification, informative: Array, seed: int, workers: int) -> None:
        assert specification.hyperprior
        steps, design = specification.steps, specification.design
        self.likelihood = Likelihood(steps, specification.parameters, design)
        self.varying, self.prior, self.workers = specification.varying, specification.hyperprior, workers
        self.everyone, self.matrices = np.arange(len(steps.people)), design.matrices
        informed = np.logical_or.reduceat(informative, steps.first_trial[:-1])
        self.informed = np.hstack(
            [informed, informed[:, [design.terms[at].parameter for at in design.within]]]
        )
        """(person, coordinate): whether the coordinate changes the likelihood of that person's trials."""
        self.shared = np.setdiff1d(np.flatnonzero(self.informed.any(axis=0)), self.varying)
        self.turns, self.rng = rotations(len(self.varying), seed, steps.people), stream(seed, "rounds")
        self.around = self.prior.means.copy()
        """The coefficients about which the next sites are matched."""
        self.variational = Variational(self._log_likelihood, self.turns)
        self.rounds, self.converged = 0, False

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self.around, self.variational.sites, self.variational.current, self.rng.bit_generator.state
        )

    def restore(self, checkpoint: Checkpoint) -> None:
        state = deepcopy(checkpoint)
        self.around, self.rng.bit_generator.state = state.around, state.random_state
        self.variational.sites, self.variational.current = (
            state.variational_sites,
            state.variational_posteriors,
        )

    def means(self, coefficients: Array) -> Array:
        """Returns Xβ as (person, coordinate), or as one row for everyone."""
        return self.matrices @ coefficients

    def points(self, people: Array, z: Array, means: Array) -> list[Array]:
        return likelihood_points(people, z, means, self.varying)

    def priors(self, coefficients: Array, factor: Array) -> Gaussians:
        """Returns the prior of each person's varying coordinates, under β and the Cholesky factor of Σ."""
        return Gaussians.about(self.means(coefficients)[:, self.varying], factor, len(self.everyone))

    def in_chunks(self, work: Callable[[slice], tuple[Array, ...]], people: Array, draws: int) -> list[Array]:
        parts = in_threads(work, self.likelihood.chunks(people, draws, self.workers), self.workers)
        return [np.concatenate(own) for own in zip(*parts, strict=True)]

    def _log_likelihood(self, people: Array, own: Array) -> Array:
        means = self.means(self.around)

        def work(part: slice) -> tuple[Array]:
            return (self.likelihood(people[part], self.points(people[part], own[part], means)),)

        return self.in_chunks(work, people, own.shape[1])[0]

    def _posteriors(self, priors: Gaussians, effort: Sampling) -> tuple[Gaussians, Array, Array]:
        """By importance sampling about a guess: each person's exact mean and covariance, and some draws; and
        how the covariance of `_prior_scores` exceeds a Gaussian's.

        The same points' error for the guess is taken off, so a posterior that is normal comes out exactly.
        """
        self.variational.refresh()
        guesses, means = self.variational.optimise(priors), self.means(self.around)
        points, log_density, products, of_normal = _student(effort.draws, len(self.varying))
        ranks = (np.arange(effort.picks) + self.rng.random((len(self.everyone), 1))) / effort.picks
        precision = priors.take([0]).natural().precision[0]

        def work(part: slice) -> tuple[Array, ...]:
            people, factors = self.everyone[part], guesses.factors[part] @ self.turns[part]
            own = guesses.means[part, None] + points @ factors.mT
            scores = _prior_scores(own - priors.means[part, None], precision)
            log_priors = -0.5 * scores[..., len(precision) :].sum(axis=2)
            weights = softmax(
                self.likelihood(people, self.points(people, own, means)) + log_priors - log_density, 1
            )
            picks = np.array(list(map(np.searchsorted, np.cumsum(weights[:, :-1], axis=1), ranks[part])))

            first = weights @ points
            covariances = (weights @ products).reshape(factors.shape) - first[:, :, None] * first[:, None]
            variances, axes = np.linalg.eigh(covariances - of_normal + np.eye(len(of_normal)))
            variances = variances.clip(0.25, 4)[:, None]
            excess, roots = (
                np.zeros((len(people), *scores.shape[-1:] * 2)),
                factors @ (axes * np.sqrt(variances)),
            )
            if effort is CAREFUL:
                inverse = (axes / variances) @ axes.mT
                log_normal = (
                    matvec(inverse, first) @ points.T - inverse.reshape(len(people), -1) @ products.T / 2
                )
                excess = _covariance(scores, weights) - _covariance(
                    scores, softmax(log_normal - log_density, 1)
                )
            mean, picked = (
                guesses.means[part] + matvec(factors, first),
                np.take_along_axis(own, picks[..., None], 1),
            )
            return mean, np.linalg.cholesky(roots @ roots.mT), picked, excess

        *moments, picks, excess = self.in_chunks(work, self.everyone, len(points))
        return Gaussians(*moments), picks, excess

    def _slopes(self, picks: Array) -> list[Array]:
        """Each pick's score and each person's information, in the varying and then the shared coordinates."""
        means, order = self.means(self.around), np.concatenate([self.varying, self.shared])

        def work(part: slice) -> tuple[Array, Array]:
            points = self.points(self.everyone[part], picks[part], means)
            return score_and_information(self.likelihood, self.everyone[part], points, order)

        return self.in_chunks(work, self.everyone, 2 * picks.shape[1] * len(order))

    def sites(self, priors: Gaussians, effort: Sampling) -> tuple[Sites, Shapes]:
        """They match the exact posteriors in the varying coordinates, and the information in the others."""
        size, order = len(self.varying), np.concatenate([self.varying, self.shared])
        posteriors, picks, excess = self._posteriors(priors, effort)
        skews = np.zeros((*self.informed.shape, size))
        skews[:, self.varying] = excess[:, :size, size:]
        own, prior = posteriors.natural().over(priors.natural()), priors.take([0]).natural().precision
        scores, precision = own.shift - matvec(own.precision, posteriors.means), own.precision
        if len(self.shared):
            each, information = self._slopes(picks)
            pulls = (picks - priors.means[:, None]) @ prior[0]
            scores = np.hstack([scores, shared_scores(each, information, pulls, prior)])
            stands_in = standing_in(information, prior)
            precision = site_precision(each, information, stands_in, own.precision, None)
            if effort is CAREFUL:
                corrected = site_precision(each, information, stands_in, own.precision, picks)
                precision = floored(corrected, precision, prior)
            skews[:, order] = stands_in.mT @ skews[:, self.varying]

        bears, centres = self.informed[:, order], np.zeros(self.informed.shape) + self.means(self.around)
        centres[:, self.varying] = posteriors.means
        sites = Sites(np.zeros((*centres.shape, centres.shape[1])), np.zeros(centres.shape))
        sites.precision[:, order[:, None], order] = precision * bears[:, :, None] * bears[:, None]
        sites.shift[:, order] = scores * bears
        own = bears[:, None, :size]
        variances = (priors.factors[0] ** 2).sum(axis=1)
        shapes = Shapes(
            skews * self.informed[..., None] * own, excess[:, size:, size:] * own * own.mT, variances
        )
        return Sites(sites.precision, sites.shift + matvec(sites.precision, centres)), shapes

    def fit(self, advance: Callable[[float], None] = lambda share: None) -> tuple[PopulationPosterior, Mode]:
        """Goes on until a round hardly moves the population, which `converged` then records."""
        tau, effort, count = np.zeros(self.prior.size), ROUGH, len(self.around)
        region, averaged = TrustRegion(count + len(tau)), 1
        found = self.sites(self.priors(self.around, self.prior.factor(tau)), effort)
        while True:
            self.rounds += 1
            posterior = PopulationPosterior(*found, self.matrices, self.varying, self.prior, self.around)
            mode = posterior.mode(tau, region.reach[count:])
            wanted = np.concatenate([mode.conditional.mean - self.around, mode.tau - tau])
            moved = np.abs(wanted / mode.sds).max()
            advance(0.5**self.rounds)
            self.converged = averaged > 1 and moved < CONVERGED
            if self.converged or self.rounds == MOST_ROUNDS:
                return posterior, mode

            if region.adapt(wanted, CONVERGED * mode.sds)[count:].any():
                mode = posterior.mode(tau, region.reach[count:])
            step = region.step(
                mode.conditional.mean - self.around, mode.conditional.covariance, mode.tau - tau
            )
            self.around, tau = self.around + step, mode.tau
            # Near the end, rounds are averaged, which calms both swings and noise.
            averaged = min(averaged + 1, 3) if effort is CAREFUL and moved < NEAR else 1
            if effort is ROUGH and (moved < 2 * NEAR or self.rounds >= MOST_ROUGH):
                effort, region = CAREFUL, TrustRegion(len(wanted))
            anchor = mode.factor * np.sqrt(mode.widened / mode.variances)[:, None]
            new = self.sites(self.priors(self.around, anchor), effort)
            found = _toward(found[0], new[0], 1 / averaged), _toward(found[1], new[1], 1 / averaged)


def _toward(old: Parts, new: Parts, share: float) -> Parts:
    return type(old)(*(own + share * (other - own) for own, other in zip(old, new, strict=True)))
