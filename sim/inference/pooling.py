"""Fits the hierarchical model by expectation propagation (Minka 2001; Vehtari et al. 2020).

Each person's likelihood is replaced by a Gaussian site. A round first matches the sites: prior × site is
given the mean and covariance of prior × likelihood, under the present population. It then moves the
population to its mode under those sites. Rounds go on until the population stops moving.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax

from ...agents.distributions import Array
from ..threads import in_threads
from .importance import rotations, stream, student_log_density, student_points
from .information import gradient_and_information
from .likelihood import Likelihood, likelihood_points
from .population import Mode, PopulationPosterior, Shapes
from .shared import floored, shared_gradients, site_precision, standing_in
from .sites import Gaussians, Sites, matvec
from .specification import Specification
from .trust_region import TrustRegion
from .variational import Variational

MOST_ROUGH, MOST_ROUNDS = 6, 30
NEAR, CONVERGED = 1.0, 0.2
"""These are moves of the population, in its posterior SDs. After a near one, rounds are averaged."""
MOST_AVERAGED = 3
VARIANCE_LIMITS = (0.25, 4)
"""Importance sampling may correct the variational variances by a factor within these."""

Parts = TypeVar("Parts", Sites, Shapes)


class Sampling(NamedTuple):
    draws: int
    """The number of draws for a person's mean and covariance."""
    picks: int
    """The number of those at which gradients are taken."""


ROUGH, CAREFUL = Sampling(128, 8), Sampling(512, 32)


@cache
def _student(count: int, size: int) -> tuple[Array, Array, Array, Array]:
    """Returns Student points, their log densities and outer products, and their estimate of I.

    That estimate is the covariance which importance sampling with these points gives a standard normal.
    """
    points = student_points(count, size)
    log_density = student_log_density(points, np.zeros(size), np.eye(size))
    products = (points[:, :, None] * points[:, None]).reshape(count, -1)
    weights = np.exp(-0.5 * (points**2).sum(axis=1) - log_density)
    return points, log_density, products, (weights @ products / weights.sum()).reshape(size, size)


def _prior_gradients(deviations: Array, precision: Array) -> Array:
    """Returns the gradient of a log prior in its means and then, up to a constant, in its log spreads."""
    pulls = deviations @ precision
    return np.concatenate([pulls, pulls * deviations], axis=-1)


def _covariance(values: Array, weights: Array) -> Array:
    """Returns each person's weighted covariance over their draws."""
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
        """Runs `work` on slices of the people, in threads, and joins each of the arrays that it returns."""
        parts = in_threads(work, self.likelihood.chunks(people, draws, self.workers), self.workers)
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]

    def _log_likelihood(self, people: Array, z: Array) -> Array:
        means = self.means(self.around)

        def work(part: slice) -> tuple[Array]:
            return (self.likelihood(people[part], self.points(people[part], z[part], means)),)

        return self.in_chunks(work, people, z.shape[1])[0]

    def _posteriors(self, priors: Gaussians, effort: Sampling) -> tuple[Gaussians, Array, Array]:
        """Returns each person's posterior moments, a few draws, and their excess over a Gaussian.

        The moments come from importance sampling about a variational guess. The same points' error for the
        guess is subtracted, so a normal posterior comes out exactly. The excess is that of the covariance of
        `_prior_gradients`, and gives the `Shapes`.
        """
        self.variational.refresh()
        guesses, means = self.variational.optimise(priors), self.means(self.around)
        points, log_density, products, of_normal = _student(effort.draws, len(self.varying))
        ranks = (np.arange(effort.picks) + self.rng.random((len(self.everyone), 1))) / effort.picks
        precision = priors.take([0]).natural().precision[0]

        def work(part: slice) -> tuple[Array, ...]:
            people, factors = self.everyone[part], guesses.factors[part] @ self.turns[part]
            z = guesses.means[part, None] + points @ factors.mT
            gradients = _prior_gradients(z - priors.means[part, None], precision)
            log_priors = -0.5 * gradients[..., len(precision) :].sum(axis=2)
            weights = softmax(
                self.likelihood(people, self.points(people, z, means)) + log_priors - log_density, 1
            )
            picks = np.array(list(map(np.searchsorted, np.cumsum(weights[:, :-1], axis=1), ranks[part])))

            first = weights @ points
            covariances = (weights @ products).reshape(factors.shape) - first[:, :, None] * first[:, None]
            variances, axes = np.linalg.eigh(covariances - of_normal + np.eye(len(of_normal)))
            variances = variances.clip(*VARIANCE_LIMITS)[:, None]
            excess, roots = (
                np.zeros((len(people), *gradients.shape[-1:] * 2)),
                factors @ (axes * np.sqrt(variances)),
            )
            if effort is CAREFUL:
                inverse = (axes / variances) @ axes.mT
                log_normal = (
                    matvec(inverse, first) @ points.T - inverse.reshape(len(people), -1) @ products.T / 2
                )
                excess = _covariance(gradients, weights) - _covariance(
                    gradients, softmax(log_normal - log_density, 1)
                )
            mean, picked = (
                guesses.means[part] + matvec(factors, first),
                np.take_along_axis(z, picks[..., None], 1),
            )
            return mean, np.linalg.cholesky(roots @ roots.mT), picked, excess

        *moments, picks, excess = self.in_chunks(work, self.everyone, len(points))
        return Gaussians(*moments), picks, excess

    def _slopes(self, picks: Array) -> list[Array]:
        """Returns the gradients at the picks and the information, in varying and then shared coordinates."""
        means, order = self.means(self.around), np.concatenate([self.varying, self.shared])

        def work(part: slice) -> tuple[Array, Array]:
            points = self.points(self.everyone[part], picks[part], means)
            return gradient_and_information(self.likelihood, self.everyone[part], points, order)

        return self.in_chunks(work, self.everyone, 2 * picks.shape[1] * len(order))

    def sites(self, priors: Gaussians, effort: Sampling) -> tuple[Sites, Shapes]:
        """Matches sites to the posteriors in the varying coordinates, and to the information in the rest."""
        size, order = len(self.varying), np.concatenate([self.varying, self.shared])
        posteriors, picks, excess = self._posteriors(priors, effort)
        skews = np.zeros((*self.informed.shape, size))
        skews[:, self.varying] = excess[:, :size, size:]
        matched, prior = posteriors.natural().over(priors.natural()), priors.take([0]).natural().precision
        gradient, precision = matched.shift - matvec(matched.precision, posteriors.means), matched.precision
        if len(self.shared):
            gradients, information = self._slopes(picks)
            pulls = (picks - priors.means[:, None]) @ prior[0]
            gradient = np.hstack([gradient, shared_gradients(gradients, information, pulls, prior)])
            stands_in = standing_in(information, prior)
            precision = site_precision(gradients, information, stands_in, matched.precision, None)
            if effort is CAREFUL:
                corrected = site_precision(gradients, information, stands_in, matched.precision, picks)
                precision = floored(corrected, precision, prior)
            skews[:, order] = stands_in.mT @ skews[:, self.varying]

        informed, centres = self.informed[:, order], np.zeros(self.informed.shape) + self.means(self.around)
        centres[:, self.varying] = posteriors.means
        sites = Sites(np.zeros((*centres.shape, centres.shape[1])), np.zeros(centres.shape))
        sites.precision[:, order[:, None], order] = precision * informed[:, :, None] * informed[:, None]
        sites.shift[:, order] = gradient * informed
        spread_informed = informed[:, None, :size]
        variances = (priors.factors[0] ** 2).sum(axis=1)
        shapes = Shapes(
            skews * self.informed[..., None] * spread_informed,
            excess[:, size:, size:] * spread_informed * spread_informed.mT,
            variances,
        )
        return Sites(sites.precision, sites.shift + matvec(sites.precision, centres)), shapes

    def fit(self, advance: Callable[[float], None] = lambda share: None) -> tuple[PopulationPosterior, Mode]:
        """Runs rounds until one hardly moves the population, which `converged` then records."""
        tau, effort, count = np.zeros(self.prior.size), ROUGH, len(self.around)
        region, averaged = TrustRegion(count + len(tau)), 1
        sites, shapes = self.sites(self.priors(self.around, self.prior.factor(tau)), effort)
        while True:
            self.rounds += 1
            posterior = PopulationPosterior(
                sites, shapes, self.matrices, self.varying, self.prior, self.around
            )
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
            averaged = min(averaged + 1, MOST_AVERAGED) if effort is CAREFUL and moved < NEAR else 1
            if effort is ROUGH and (moved < 2 * NEAR or self.rounds >= MOST_ROUGH):
                effort, region = CAREFUL, TrustRegion(len(wanted))
            anchor = mode.factor * np.sqrt(mode.widened / mode.variances)[:, None]
            new_sites, new_shapes = self.sites(self.priors(self.around, anchor), effort)
            sites, shapes = _toward(sites, new_sites, 1 / averaged), _toward(shapes, new_shapes, 1 / averaged)


def _toward(old: Parts, new: Parts, share: float) -> Parts:
    return type(old)(*(start + share * (end - start) for start, end in zip(old, new, strict=True)))
