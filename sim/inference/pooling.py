"""Fits the hierarchical model by expectation propagation: each round finds every person's Gaussian site under
the present population, and then the population under those sites."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..threads import in_threads
from .importance import rotations, stream, student_log_density, student_points
from .information import score_and_information
from .likelihood import Likelihood
from .population import Hyperprior, Mode, PopulationPosterior
from .sites import Gaussians, Sites, matvec
from .trust_region import TrustRegion
from .variational import Variational

MOST_ROUGH, MOST_ROUNDS = 8, 40
NEAR, SETTLED = 1.5, 0.2
"""Moves of the population, in its posterior SDs. From the first on, rounds are `CAREFUL`."""
_RIDGE = 0.2


class Effort(NamedTuple):
    draws: int
    """For a person's mean and covariance."""
    picks: int
    """Of those, for their slopes."""


ROUGH, CAREFUL = Effort(128, 8), Effort(512, 32)


@cache
def _student(count: int, size: int) -> tuple[Array, Array, Array, Array]:
    """Points, their log densities, their products, and the covariance that they give a standard normal."""
    points = student_points(count, size)
    log_density = student_log_density(points, np.zeros(size), np.eye(size))
    products = (points[:, :, None] * points[:, None]).reshape(count, -1)
    weights = np.exp(-0.5 * (points**2).sum(axis=1) - log_density)
    return points, log_density, products, (weights @ products / weights.sum()).reshape(size, size)


class Pooling:
    def __init__(
        self, likelihood: Likelihood, varying: Array, prior: Hyperprior, seed: int, workers: int
    ) -> None:
        self.likelihood, self.varying, self.prior, self.workers = likelihood, varying, prior, workers
        steps, design = likelihood.steps, likelihood.design
        self.everyone, self.matrices = np.arange(len(steps.people)), design.matrices
        self.bearing = likelihood.bearing(workers)
        bears = np.logical_or.reduceat(self.bearing, steps.first_trial[:-1])
        self.bears = np.hstack([bears, bears[:, [design.terms[at].parameter for at in design.within]]])
        """(person, coordinate): whether it makes any difference to their trials."""
        self.shared = np.setdiff1d(np.flatnonzero(self.bears.any(axis=0)), varying)
        self.turns, self.rng = rotations(len(varying), seed, steps.people), stream(seed, "rounds")
        self.around = prior.means.copy()
        """The coefficients about which the next sites are found."""
        self.variational = Variational(self._log_likelihood, self.turns)
        self.rounds, self.settled = 0, False

    def means(self, coefficients: Array) -> Array:
        """(person, coordinate), or one row for everyone."""
        return self.matrices @ coefficients

    def points(self, people: Array, own: Array, means: Array) -> list[Array]:
        """By coordinate: `own`, as (person, draw, varying), and the `means` of the others."""
        means, alike = means[people] if len(means) > 1 else means, np.ptp(means, axis=0) == 0
        points = [mean[: 1 if same else None, None] for mean, same in zip(means.T, alike, strict=True)]
        for at, coordinate in enumerate(self.varying):
            points[coordinate] = own[..., at]
        return points

    def priors(self, coefficients: Array, factor: Array) -> Gaussians:
        """Of each person's varying coordinates."""
        shape = len(self.everyone), len(self.varying)
        means = np.broadcast_to(self.means(coefficients)[:, self.varying], shape)
        return Gaussians(means, np.broadcast_to(factor, (*shape, shape[1])))

    def in_chunks(self, work: Callable[[slice], tuple[Array, ...]], people: Array, draws: int) -> list[Array]:
        parts = in_threads(work, self.likelihood.chunks(people, draws, self.workers), self.workers)
        return [np.concatenate(own) for own in zip(*parts, strict=True)]

    def _log_likelihood(self, people: Array, own: Array) -> Array:
        means = self.means(self.around)

        def work(part: slice) -> tuple[Array]:
            return (self.likelihood(people[part], self.points(people[part], own[part], means)),)

        return self.in_chunks(work, people, own.shape[1])[0]

    def _posteriors(self, priors: Gaussians, effort: Effort) -> tuple[Gaussians, Array]:
        """Each person's exact mean and covariance, and some draws, by importance sampling about a guess.

        The same points' error for the guess is taken off, so a posterior that is normal comes out exactly.
        """
        self.variational.refresh()
        guesses, means = self.variational.optimise(priors), self.means(self.around)
        points, log_density, products, of_normal = _student(effort.draws, len(self.varying))
        factors, whiten = guesses.factors @ self.turns, np.linalg.inv(priors.factors[0])
        ranks = (np.arange(effort.picks) + self.rng.random((len(factors), 1))) / effort.picks

        def work(part: slice) -> tuple[Array, ...]:
            people, own = self.everyone[part], guesses.means[part, None] + points @ factors[part].mT
            log_weights = self.likelihood(people, self.points(people, own, means)) - log_density
            distances = (own - priors.means[part, None]) @ whiten.T
            log_weights -= 0.5 * np.einsum("...i,...i->...", distances, distances)
            weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
            weights /= weights.sum(axis=1, keepdims=True)
            picks = list(map(np.searchsorted, np.cumsum(weights[:, :-1], axis=1), ranks[part]))
            return (
                weights @ points,
                weights @ products,
                np.take_along_axis(own, np.array(picks)[..., None], 1),
            )

        first, second, picks = self.in_chunks(work, self.everyone, len(points))
        covariances = second.reshape(factors.shape) - first[:, :, None] * first[:, None]
        variances, axes = np.linalg.eigh(covariances - of_normal + np.eye(len(of_normal)))
        roots = factors @ (axes * np.sqrt(variances.clip(0.25, 4))[:, None])
        return Gaussians(guesses.means + matvec(factors, first), np.linalg.cholesky(roots @ roots.mT)), picks

    def _slopes(self, picks: Array) -> list[Array]:
        """Each pick's score and each person's information, in the varying and then the shared coordinates."""
        means, order = self.means(self.around), np.concatenate([self.varying, self.shared])

        def work(part: slice) -> tuple[Array, Array]:
            points = self.points(self.everyone[part], picks[part], means)
            return score_and_information(self.likelihood, self.everyone[part], points, order)

        return self.in_chunks(work, self.everyone, 2 * picks.shape[1] * len(order))

    def _sites(self, priors: Gaussians, effort: Effort) -> Sites:
        """They match the exact posteriors in the varying coordinates, and the information in the others."""
        size, order = len(self.varying), np.concatenate([self.varying, self.shared])
        posteriors, picks = self._posteriors(priors, effort)
        own, prior = posteriors.natural().over(priors.natural()), priors.take([0]).natural().precision
        scores, precision = own.shift - matvec(own.precision, posteriors.means), own.precision
        if len(self.shared):
            each, precision = self._slopes(picks)
            follows = -np.linalg.solve(precision[:, :size, :size] + prior, precision[:, :size, size:])
            # The log posterior's slope in a person's own coordinates is 0 on average. So letting them follow
            # the shared ones adds no bias, and removes most of the picks' noise.
            along = each[..., size:] + (each[..., :size] - (picks - priors.means[:, None]) @ prior) @ follows
            scores, gaps = np.hstack([scores, along.mean(axis=1)]), along - along.mean(axis=1, keepdims=True)
            if effort is CAREFUL:
                # Louis (1982): not knowing a person costs as much information as their score varies.
                precision[:, size:, size:] -= gaps.mT @ gaps / (effort.picks - 1)
            # Where a shared coordinate stands in for a varying one, it takes that one's exact precision too.
            stands_in = np.linalg.solve(precision[:, :size, :size] + _RIDGE * prior, precision[:, :size])
            stands_in[..., :size] = np.eye(size)
            precision += stands_in.mT @ (own.precision - precision[:, :size, :size]) @ stands_in

        bears, centres = self.bears[:, order], np.zeros(self.bears.shape) + self.means(self.around)
        centres[:, self.varying] = posteriors.means
        sites = Sites(np.zeros((*centres.shape, centres.shape[1])), np.zeros(centres.shape))
        sites.precision[:, order[:, None], order] = precision * bears[:, :, None] * bears[:, None]
        sites.shift[:, order] = scores * bears
        return Sites(sites.precision, sites.shift + matvec(sites.precision, centres))

    def fit(self, advance: Callable[[float], None] = lambda share: None) -> tuple[PopulationPosterior, Mode]:
        """Goes on until a round hardly moves the population, which `settled` then records."""
        tau, effort, count = np.zeros(self.prior.size), ROUGH, len(self.around)
        factor, region = self.prior.factor(tau), TrustRegion(count + len(tau))
        sites, averaged = self._sites(self.priors(self.around, factor), effort), 0
        while True:
            self.rounds += 1
            posterior = PopulationPosterior(sites, self.matrices, self.varying, self.prior, self.around)
            mode = posterior.mode(tau, region.reach[count:])
            wanted = np.concatenate([mode.found.mean - self.around, mode.tau - tau])
            moved = np.abs(wanted / mode.sds).max()
            __import__('os').environ.get('DBG') and print(self.rounds, averaged, moved.round(2), np.abs(wanted / mode.sds).argmax(), mode.variances.round(2), self.around.round(1), mode.sds.round(1))
            advance(0.5**self.rounds)
            self.settled = averaged > 1 and moved < SETTLED
            if self.settled or self.rounds == MOST_ROUNDS:
                return posterior, mode

            if region.adapt(wanted, SETTLED * mode.sds)[count:].any():
                mode = posterior.mode(tau, region.reach[count:])
            step = region.step(mode.found.mean - self.around, mode.found.covariance, mode.tau - tau)
            self.around, tau = self.around + step, mode.tau
            # Near the end, sites are averaged over the rounds, which calms both swings and noise.
            averaged = averaged + 1 if moved < NEAR and effort is CAREFUL else int(effort is CAREFUL)
            if effort is ROUGH and (moved < NEAR or self.rounds >= MOST_ROUGH):
                effort, region, averaged = CAREFUL, TrustRegion(len(wanted)), 1
            factor = mode.factor * np.sqrt(mode.widened / mode.variances)[:, None]
            sites = sites.toward(self._sites(self.priors(self.around, factor), effort), 1 / np.clip(averaged, 1, 3))
