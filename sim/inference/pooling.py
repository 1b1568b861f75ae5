"""Fits the hierarchical model by expectation propagation: each round finds every person's Gaussian site under
the present population, and then the population under those sites."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...agents.distributions import Array
from ..threads import in_threads
from .curvature import derivatives, stencil
from .importance import rotations, student_log_density, student_points, stream
from .likelihood import Likelihood
from .population import Hyperprior, Mode, PopulationPosterior
from .sites import Gaussians, Sites, matvec
from .variational import MAX_DROP, Variational

MOST_ROUNDS = 40
MATCHED_DRAWS = 512
NEAR, SETTLED = 1.5, 0.15
"""Moves of the population, in its posterior SDs. From the first on, sites are matched by importance sampling."""
LONGEST_MOVE = 0.75
"""Of any coefficient in one round, in SDs of its parameter's prior."""
FIRST_SD = 0.1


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
        self.turns = rotations(len(varying), seed, steps.people)
        self.around = prior.means.copy()
        self.variational = Variational(self.log_likelihood, self.turns)
        self.rounds, self.settled = 0, False

    def means(self, coefficients: Array) -> Array:
        """(person, coordinate), or one row for everyone."""
        return self.matrices @ coefficients

    def points(self, people: Array, own: Array, means: Array, moves: Array | None = None) -> list[Array]:
        """By coordinate. `own` is (person, draw, varying), and `moves` (draw, shared) from their `means`."""
        means, alike = means[people] if len(means) > 1 else means, np.ptp(means, axis=0) == 0
        points = [mean[: 1 if same else None, None] for mean, same in zip(means.T, alike, strict=True)]
        for at, coordinate in enumerate(self.shared if moves is not None else ()):
            points[coordinate] = points[coordinate] + moves[:, at]  # pyright: ignore[reportOptionalSubscript]
        for at, coordinate in enumerate(self.varying):
            points[coordinate] = own[..., at]
        return points

    def in_chunks(self, work: Callable[[slice], tuple[Array, ...]], people: Array, draws: int) -> list[Array]:
        parts = in_threads(work, self.likelihood.chunks(people, draws, self.workers), self.workers)
        return [np.concatenate(own) for own in zip(*parts, strict=True)]

    def log_likelihood(self, people: Array, own: Array) -> Array:
        """With the shared coordinates where the population now has them."""
        means = self.means(self.around)

        def work(part: slice) -> tuple[Array]:
            return (self.likelihood(people[part], self.points(people[part], own[part], means)),)

        return self.in_chunks(work, people, own.shape[1])[0]

    def priors(self, coefficients: Array, factor: Array) -> Gaussians:
        """Of each person's varying coordinates."""
        shape = len(self.everyone), len(self.varying)
        means = np.broadcast_to(self.means(coefficients)[:, self.varying], shape)
        return Gaussians(means, np.broadcast_to(factor, (*shape, shape[1])))

    @cached_property
    def _student(self) -> tuple[Array, Array, Array, Array]:
        """Points, their log densities, their products, and the errors that these make for a standard normal."""
        size = len(self.varying)
        points = student_points(MATCHED_DRAWS, size)
        log_density = student_log_density(points, np.zeros(size), np.eye(size))
        products = (points[:, :, None] * points[:, None]).reshape(len(points), -1)
        weights = np.exp(-0.5 * (points**2).sum(axis=1) - log_density)
        return points, log_density, products, (weights @ products / weights.sum()).reshape(size, size)

    def _matched(self, guesses: Gaussians, priors: Gaussians) -> Gaussians:
        """The mean and covariance of each person's exact posterior, by importance sampling about a guess.

        The same points' error for the guess is taken off, so a posterior that is normal comes out exactly.
        """
        (points, log_density, products, of_normal), means = self._student, self.means(self.around)
        factors, whiten = guesses.factors @ self.turns, np.linalg.inv(priors.factors[0])

        def work(part: slice) -> tuple[Array, Array]:
            people, own = self.everyone[part], guesses.means[part, None] + points @ factors[part].mT
            log_weights = self.likelihood(people, self.points(people, own, means)) - log_density
            log_weights -= 0.5 * (((own - priors.means[part, None]) @ whiten.T) ** 2).sum(axis=2)
            weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
            weights /= weights.sum(axis=1, keepdims=True)
            return weights @ points, weights @ products

        first, second = self.in_chunks(work, self.everyone, len(points))
        covariances = second.reshape(factors.shape) - first[:, :, None] * first[:, None]
        variances, axes = np.linalg.eigh(covariances - of_normal + np.eye(len(of_normal)))
        roots = factors @ (axes * np.sqrt(variances.clip(0.25, 4))[:, None])
        return Gaussians(guesses.means + matvec(factors, first), np.linalg.cholesky(roots @ roots.mT))

    def _sites(self, posteriors: Gaussians, own: Sites, slopes: Array, shared_factor: Array) -> Sites:
        """Extends the sites of the varying coordinates to the shared ones.

        `slopes` say how a person's posterior follows the shared coordinates. Stepping along them measures
        directly the little that a person's own deviation cannot make up for.
        """
        size, count, means = len(self.varying), len(self.shared), self.means(self.around)
        factors, follows = posteriors.factors @ self.turns, slopes @ shared_factor
        order = np.concatenate([self.varying, self.shared])
        hessians = np.zeros((len(factors), size + count, size + count))
        hessians[:, :size, :size] = -factors.mT @ own.precision @ factors
        gradients = matvec(factors.mT, own.shift - matvec(own.precision, posteriors.means))
        if count:
            points = stencil(count, size)
            moves, steps = points.shared @ shared_factor.T, np.hstack([points.varying, points.shared])
            maps = np.concatenate([factors, follows], axis=2)

            def work(part: slice) -> tuple[Array, ...]:
                people, at = self.everyone[part], posteriors.means[part, None] + steps @ maps[part].mT
                values = self.likelihood(people, self.points(people, at, means, moves))
                return derivatives(np.maximum(values - values.max(1, keepdims=True), -MAX_DROP), count, size)

            gradient, hessians[:, size:, size:], cross = self.in_chunks(work, self.everyone, len(steps))
            hessians[:, size:, :size], hessians[:, :size, size:] = cross, cross.mT
            gradients = np.hstack([gradients, gradient])

        whiten = np.zeros_like(hessians)
        whiten[:, :size, :size], whiten[:, size:, size:] = np.linalg.inv(factors), np.linalg.inv(shared_factor)
        whiten[:, :size, size:] = -whiten[:, :size, :size] @ slopes
        bears = self.bears[:, order]
        local = -(whiten.mT @ hessians @ whiten) * bears[:, :, None] * bears[:, None]
        centres = np.hstack([posteriors.means, np.broadcast_to(means[:, self.shared], (len(local), count))])
        return self._embedded(Sites(local, matvec(whiten.mT, gradients) * bears + matvec(local, centres)), order)

    def _embedded(self, sites: Sites, coordinates: Array) -> Sites:
        """As sites of all the coordinates, which are flat in the others."""
        precision, shift = np.zeros((*self.bears.shape, self.bears.shape[1])), np.zeros(self.bears.shape)
        precision[:, coordinates[:, None], coordinates], shift[:, coordinates] = sites
        return Sites(precision, shift)

    def _shared_factor(self, covariance: Array, widest: float) -> Array:
        """A root of the shared coordinates' posterior covariance, for a typical person."""
        rows = self.matrices.mean(axis=0)[self.shared]
        variances, axes = np.linalg.eigh(rows @ covariance @ rows.T)
        # The symmetric root changes smoothly from round to round, as the axes do not.
        return (axes * np.sqrt(variances.clip(1e-6, widest**2))) @ axes.T

    def fit(self, advance: Callable[[float], None] = lambda share: None) -> tuple[PopulationPosterior, Mode]:
        tau, size = np.zeros(self.prior.size), len(self.varying)
        factor, covariance = self.prior.factor(tau), np.diag(self.prior.sds**2)
        cross, last_step = np.zeros((len(self.everyone), size, len(self.shared))), np.zeros_like(self.around)
        exact, length, widest = False, 1.0, FIRST_SD
        while True:
            self.rounds += 1
            priors = self.priors(self.around, factor)
            self.variational.refresh()
            posteriors, own = self.variational.optimise(priors), self.variational.sites
            if exact:
                posteriors = self._matched(posteriors, priors)
                own = posteriors.natural().over(priors.natural())
            slopes = -posteriors.factors @ posteriors.factors.mT @ cross
            sites = self._sites(posteriors, own, slopes, self._shared_factor(covariance, widest))
            cross = sites.precision[:, self.varying[:, None], self.shared]
            posterior = PopulationPosterior(sites, self.matrices, self.varying, self.prior, self.around)
            # Far from the mode, the shared coordinates' sites would mislead the spreads.
            mode = replace(posterior, sites=self._embedded(own, self.varying)).mode(tau, steps=3)
            found = posterior.given(mode.factor)

            step, covariance = found.mean - self.around, found.covariance
            sds = np.sqrt(np.diag(covariance))
            moved = max(np.abs(step / sds).max(), (np.abs(mode.tau - tau) * np.sqrt(np.diag(mode.information))).max())
            DEBUG and print(self.rounds, exact, round(moved, 2), round(length, 2), np.abs(step / sds).argmax(), mode.variances.round(2), self.around.round(1))
            advance(0.5**self.rounds)
            self.settled = exact and moved < SETTLED / length
            if self.settled or self.rounds == MOST_ROUNDS:
                return posterior, posterior.mode(mode.tau)
            turned = (step / sds) @ (last_step / sds) < -0.3 * np.linalg.norm(step / sds) * np.linalg.norm(last_step / sds)
            length = max(length * 0.6, 0.2) if turned else min(length * 1.3, 1)
            self.around = self.around + length * _within_reach(step, covariance)
            tau, last_step, widest = mode.tau, step, min(2 * widest, 1) if moved < 4 * NEAR else widest
            exact = exact or (moved < NEAR and widest > 0.5) or self.rounds > MOST_ROUNDS / 2
            factor = mode.factor * np.sqrt(mode.widened / mode.variances)[:, None]


def _within_reach(step: Array, covariance: Array) -> Array:
    """Newton's step, damped as Levenberg and Marquardt do until no coefficient moves too far."""
    damped, damping = step, 0.25
    while np.abs(damped).max() > LONGEST_MOVE:
        damped, damping = np.linalg.solve(np.eye(len(step)) + damping * covariance, step), 1.5 * damping
    return damped


import os
DEBUG = os.environ.get("DBG")
