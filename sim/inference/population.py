"""The population's posterior, given a Gaussian site for each person's likelihood.

That is a linear mixed model. A person's coordinates are matrix·β + deviation, where only the varying
coordinates deviate. β is integrated out exactly, and the spreads and correlations τ numerically.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.special import logsumexp, ndtr, softmax

from ...agents.distributions import Array, Distribution
from .importance import balanced
from .options import DRAWS
from .sites import Gaussians, Sites, diagonal, matvec

CORRELATION_SD = 0.6
"""Of each free entry of the correlations' Cholesky factor, before its rows are scaled to length 1."""
_LEAST_CURVATURE = 0.5
"""A site that curves upward may at most double a person's variance."""
_GRID = np.linspace(-4, 4, 7)
_FINE = np.linspace(-8, 8, 641)


class Hyperprior(NamedTuple):
    means: Array
    sds: Array
    """Of the coefficients, which are independent and normal."""
    spreads: Sequence[Distribution]
    """Of each varying coordinate's SD."""
    correlated: Sequence[tuple[int, int]] = ()
    """Pairs among the varying coordinates, the later one first."""

    @property
    def size(self) -> int:
        return len(self.spreads) + len(self.correlated)

    def factor(self, tau: Array) -> Array:
        """The Cholesky factor of the deviations' covariance, over the leading axes of τ's standard scores."""
        sds = np.stack([own.from_normal(tau[..., at]) for at, own in enumerate(self.spreads)], axis=-1)
        factor = np.tile(np.eye(len(self.spreads)), (*tau.shape[:-1], 1, 1))
        for at, (row, column) in enumerate(self.correlated, len(self.spreads)):
            factor[..., row, column] = CORRELATION_SD * tau[..., at]
        return factor * (np.maximum(sds, 1e-4) / np.linalg.norm(factor, axis=-1))[..., None]


class Conditional(NamedTuple):
    """β's posterior at one covariance of the deviations."""

    mean: Array
    covariance: Array
    log_evidence: float
    messages: Sites
    """Each person's likelihood of their coordinates' population mean."""
    log_scales: Array


class PopulationDraws(NamedTuple):
    coefficients: Array
    """(draw, coefficient)."""
    factors: Array
    """(draw, varying, varying): Cholesky factors of the deviations' covariance."""
    log_evidence: float
    """Of the sites."""

    @property
    def spreads(self) -> Array:
        return np.linalg.norm(self.factors, axis=-1)

    @property
    def covariance(self) -> Array:
        """The deviations', on average."""
        return (self.factors @ self.factors.mT).mean(axis=0)


@dataclass(frozen=True, eq=False)
class PopulationPosterior:
    sites: Sites
    matrices: Array
    """(person, coordinate, coefficient), or one for everyone."""
    varying: Array
    prior: Hyperprior
    around: Array
    """The β about which the sites were found."""

    def take(self, people: Array) -> "PopulationPosterior":
        matrices = self.matrices[people] if len(self.matrices) > 1 else self.matrices
        return replace(self, sites=self.sites.take(people), matrices=matrices)

    @cached_property
    def _rows(self) -> Array:
        return np.ascontiguousarray(self.sites.precision[:, self.varying])

    def _roots(self, factor: Array) -> tuple[Array, Array]:
        """Of each person's posterior covariance; and how far their trials have raised its precision."""
        own = factor.T @ self._rows[..., self.varying] @ factor
        curvatures, axes = np.linalg.eigh(np.eye(len(factor)) + own)
        curvatures = np.maximum(curvatures, _LEAST_CURVATURE)
        return factor @ axes / np.sqrt(curvatures)[:, None], curvatures

    def people_given(self, coefficients: Array, factor: Array) -> Gaussians:
        """The posteriors of their varying coordinates."""
        means, roots = self.matrices @ coefficients, self._roots(factor)[0]
        slopes, covariances = self.sites.shift[:, self.varying] - matvec(self._rows, means), roots @ roots.mT
        return Gaussians(
            means[:, self.varying] + matvec(covariances, slopes), np.linalg.cholesky(covariances)
        )

    def given(self, factor: Array) -> Conditional:
        """Integrates out each person's deviation, and then β."""
        roots, curvatures = self._roots(factor)
        rows, pull = roots.mT @ self._rows, matvec(roots.mT, self.sites.shift[:, self.varying])
        messages = Sites(self.sites.precision - rows.mT @ rows, self.sites.shift - matvec(rows.mT, pull))
        log_scales = 0.5 * (pull**2 - np.log(curvatures)).sum(axis=1)

        matrices, (means, sds, *_) = self.matrices, self.prior
        if len(matrices) == 1:
            precision, shift = (
                matrices[0].T @ messages.precision.sum(0) @ matrices[0],
                messages.shift.sum(0) @ matrices[0],
            )
        else:
            flat = matrices.reshape(-1, len(means))
            precision, shift = (
                flat.T @ (messages.precision @ matrices).reshape(flat.shape),
                messages.shift.ravel() @ flat,
            )
        # Where the likelihood curves upward in all, a step goes by its slope, and is the shorter for a sharper curve.
        gains, axes = np.linalg.eigh(precision * np.outer(sds, sds))
        axes = axes / sds[:, None]
        gains = np.maximum(gains, -gains - 1).clip(0)
        mended = (axes * gains) @ axes.T
        shift = shift + (mended - precision) @ self.around
        covariance = np.linalg.inv(mended + np.diag(sds**-2))
        mean = covariance @ (shift + means / sds**2)
        fit = (
            mean @ (shift + means / sds**2)
            - (means / sds) @ (means / sds)
            - self.around @ (mended - precision) @ self.around
        )
        log_evidence = log_scales.sum() + 0.5 * (fit - np.log1p(gains).sum())
        return Conditional(mean, covariance, float(log_evidence), messages, log_scales)

    def _slopes(self, found: Conditional) -> tuple[Array, Array]:
        """The log evidence's gradient in the covariance, and the people's precisions about the varying means."""
        rows = found.messages.precision[:, self.varying]
        leverage = rows @ self.matrices
        residuals = found.messages.shift[:, self.varying] - leverage @ found.mean
        precisions = rows[..., self.varying]
        doubt = np.einsum("nij,nkj->ik", leverage @ found.covariance, leverage, optimize=True)
        return 0.5 * (residuals.T @ residuals + doubt - precisions.sum(axis=0)), precisions

    def _information(self, tau: Array, precisions: Array) -> tuple[Array, Array]:
        """The covariance's derivatives in τ, and τ's Fisher information with its prior's."""
        nudged = self.prior.factor(tau + 1e-4 * np.stack([np.eye(len(tau)), -np.eye(len(tau))]))
        derivatives = np.subtract(*(nudged @ nudged.mT)) / 2e-4
        flat = precisions.reshape(len(precisions), -1)
        crossed = (flat.T @ flat).reshape(*precisions.shape[1:], *precisions.shape[1:])
        information = 0.5 * np.einsum("abcd,ibc,jda->ij", crossed, derivatives, derivatives, optimize=True)
        gains, axes = np.linalg.eigh(information)
        return derivatives, (axes * (1 + np.maximum(gains, 0))) @ axes.T

    def mode(self, tau: Array, reach: Array | float, steps: int = 3) -> "Mode":
        """By Fisher scoring from this τ, no further than `reach`: sites say little of a distant population."""
        found, length, limits = self.given(self.prior.factor(tau)), 1.0, (tau - reach, tau + reach)
        for _ in range(steps):
            slope, precisions = self._slopes(found)
            derivatives, information = self._information(tau, precisions)
            gradient = np.einsum("ijk,jk->i", derivatives, slope) - tau
            tried = np.clip(tau + length * np.linalg.solve(information, gradient), *limits)
            if (tried - tau) @ gradient < 0.01:
                break
            there = self.given(self.prior.factor(tried))
            if there.log_evidence - tried @ tried / 2 > found.log_evidence - tau @ tau / 2:
                tau, found = tried, there
            else:
                length /= 2
        return Mode(tau, self.prior.factor(tau), found, precisions, information)

    def rough_sample(self, mode: "Mode", rng: np.random.Generator) -> PopulationDraws:
        """As if the posterior were normal, which is quicker."""
        own, others = np.split(
            balanced(DRAWS, len(mode.tau) + len(self.around), rng), [len(mode.tau)], axis=1
        )
        tau = mode.tau + own @ np.linalg.cholesky(np.linalg.inv(mode.information)).T
        coefficients = mode.found.mean + others @ np.linalg.cholesky(mode.found.covariance).T
        return PopulationDraws(coefficients, self.prior.factor(tau), np.nan)

    def sample(self, mode: "Mode", rng: np.random.Generator) -> PopulationDraws:
        """Each spread from a grid of its own, since it may be skewed; the correlations as normal."""
        count, size = len(self.varying), self.prior.size
        scores = rng.permutation(balanced(DRAWS, size + len(mode.found.mean), rng))
        covariance = np.linalg.inv(mode.information)
        sds = np.sqrt(np.diag(covariance))
        scores[:, :size] = scores[:, :size] @ np.linalg.cholesky(covariance / np.outer(sds, sds)).T
        tau = mode.tau + scores[:, :size] * sds
        means, spread = np.tile(mode.found.mean, (DRAWS, 1)), mode.found.covariance.copy()
        log_evidence = mode.found.log_evidence - mode.tau @ mode.tau / 2
        log_evidence += 0.5 * (np.linalg.slogdet(covariance)[1] - 2 * np.log(sds[:count]).sum())
        for at in range(count):
            tau[:, at], moves, widening, log_width = self._along(mode, at, scores[:, at])
            means, spread, log_evidence = means + moves, spread + widening, log_evidence + log_width
        gains, axes = np.linalg.eigh(spread)
        coefficients = means + scores[:, size:] @ (axes * np.sqrt(np.maximum(gains, 0))).T
        return PopulationDraws(coefficients, self.prior.factor(tau), float(log_evidence))

    def _along(self, mode: "Mode", at: int, scores: Array) -> tuple[Array, Array, Array, float]:
        """Draws of one spread; how they move β's mean, and widen its covariance; and the log width of its mode.

        The evidence is nearly normal in the log of the spread's variance plus that of a person's own estimate.
        """
        own, variance = self.prior.spreads[at], mode.variances[at]
        fine = own.from_normal(_FINE) ** 2
        total = mode.variance_errors[at] * np.sqrt(len(mode.precisions) / 2)
        offset, error = max(total - variance, 1e-3 * variance), np.sqrt(2 / len(mode.precisions))
        ends = (variance + offset) * np.exp(error * _GRID[[0, -1]] * 1.2) - offset
        ends = ends.clip(max(fine[0], 1e-8), max(fine[-180], 1.5 * variance))
        grid = np.geomspace(*(ends + offset), len(_GRID)) - offset
        scale = np.where(np.arange(len(mode.factor)) == at, np.sqrt(grid / variance)[:, None], 1)
        found = [self.given(mode.factor * row[:, None]) for row in scale]
        heights = np.array([each.log_evidence for each in found]) - mode.found.log_evidence
        # Sites were matched under a population no wider than this, and cannot speak for a wider one.
        beyond = grid >= mode.widened[at]
        heights[beyond] = np.minimum.accumulate(heights[beyond])

        taus = np.linspace(*np.interp(ends, fine, _FINE), 200)
        places = np.log(own.from_normal(taus) ** 2 + offset).clip(*np.log(grid[[0, -1]] + offset))
        curve = CubicSpline(np.log(grid + offset), heights)
        density = curve(places) - (taus**2 - mode.tau[at] ** 2) / 2
        weights = softmax(density)
        drawn = np.interp(ndtr(scores), np.cumsum(weights) - weights / 2, taus)
        shares = PchipInterpolator(np.log(grid + offset), np.eye(len(grid)))(np.interp(drawn, taus, places))
        shares /= shares.sum(axis=1, keepdims=True)
        moves = shares @ np.array([each.mean for each in found]) - mode.found.mean
        widening = (
            np.tensordot(shares.mean(0), [each.covariance for each in found], 1) - mode.found.covariance
        )
        return (
            drawn,
            moves,
            widening,
            float(logsumexp(density) + np.log((taus[1] - taus[0]) / np.sqrt(2 * np.pi))),
        )


class Mode(NamedTuple):
    tau: Array
    factor: Array
    found: Conditional
    precisions: Array
    information: Array

    @property
    def sds(self) -> Array:
        """Of the coefficients, and then of τ."""
        return np.sqrt(np.concatenate([np.diag(self.found.covariance), 1 / np.diag(self.information)]))

    @property
    def variances(self) -> Array:
        return (self.factor**2).sum(axis=1)

    @property
    def variance_errors(self) -> Array:
        return np.sqrt(2 / ((diagonal(self.precisions) ** 2).sum(axis=0) + 1e-6))

    @property
    def widened(self) -> Array:
        """Wider where a variance is in doubt, since sites matched under one serve only for smaller ones."""
        variances, errors = self.variances, self.variance_errors
        most = np.maximum(1 - variances, 0.2 * variances)
        return variances + np.minimum(errors * np.minimum(errors / variances, 1), most)
