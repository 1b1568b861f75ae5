"""The population's posterior, given a Gaussian site for each person's likelihood.

That is a linear mixed model. A person's coordinates are matrix·β + deviation, where only the varying
coordinates deviate. β is integrated out exactly, and the spreads and correlations τ numerically.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.special import logsumexp, ndtr, softmax

from ...agents.distributions import Array
from .draws import PopulationDraws
from .importance import balanced
from .options import DRAWS
from .sites import Gaussians, Sites, diagonal, matvec
from .specification import Hyperprior

_LEAST_CURVATURE = 0.5
"""A site that curves upward may at most double a person's variance."""
_LEAST_SHARE = 0.3
"""Of the sites' information on τ, that their shapes must leave."""
_FARTHEST = 6.0
_GRID = np.linspace(-4, 4, 7)
_FINE = np.linspace(-8, 8, 641)


class Shapes(NamedTuple):
    """What a Gaussian site misses of each person's evidence: its second derivatives in the log spreads."""

    skews: Array
    """(person, coordinate, spread)."""
    kurtoses: Array
    """(person, spread, spread)."""
    variances: Array
    """The population's, under which they were found."""

    def changes(self, variances: Array) -> tuple[Array, Array]:
        """Nearby, the changes of the log spreads, but bounded; and their slopes in the variances."""
        total = self.variances + np.maximum(variances, self.variances)
        return (variances - self.variances) / total, 2 * self.variances / total**2


class Conditional(NamedTuple):
    """β's posterior at one covariance of the deviations."""

    mean: Array
    covariance: Array
    log_evidence: float
    messages: Sites
    """Each person's likelihood of their coordinates' population mean."""
    log_scales: Array


@dataclass(frozen=True, eq=False)
class PopulationPosterior:
    sites: Sites
    shapes: Shapes
    matrices: Array
    """(person, coordinate, coefficient), or one for everyone."""
    varying: Array
    prior: Hyperprior
    around: Array
    """The β about which the sites were found."""

    def take(self, people: Array) -> "PopulationPosterior":
        matrices = self.matrices[people] if len(self.matrices) > 1 else self.matrices
        shapes = self.shapes._replace(skews=self.shapes.skews[people], kurtoses=self.shapes.kurtoses[people])
        return replace(self, sites=self.sites.take(people), shapes=shapes, matrices=matrices)

    @cached_property
    def _shape(self) -> tuple[Array, Array]:
        """Everyone's, as (coefficient, spread) and (spread, spread)."""
        return (self.matrices.mT @ self.shapes.skews).sum(axis=0), self.shapes.kurtoses.sum(axis=0)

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

        # From here on, β is measured from `around`.
        means, sds, (skew, kurtosis) = self.prior.means - self.around, self.prior.sds, self._shape
        total, changes = self._added(messages), self.shapes.changes((factor**2).sum(axis=1))[0]
        slope = total.shift - total.precision @ self.around
        height = log_scales.sum() + (total.shift + slope) @ self.around / 2 + changes @ kurtosis @ changes / 2
        # Where the likelihood curves upward in all, a step is the shorter for a sharper curve.
        gains, axes = np.linalg.eigh(total.precision * np.outer(sds, sds))
        gains, axes = np.maximum(gains, -gains - 1).clip(0), axes * sds[:, None]
        covariance, shift = (axes / (1 + gains)) @ axes.T, slope + skew @ changes + means / sds**2
        height += (shift @ covariance @ shift - (means / sds) @ (means / sds) - np.log1p(gains).sum()) / 2
        return Conditional(self.around + covariance @ shift, covariance, float(height), messages, log_scales)

    def _added(self, messages: Sites) -> Sites:
        """As one site of the coefficients."""
        if len(self.matrices) == 1:
            messages = Sites(*(part.sum(axis=0, keepdims=True) for part in messages))
        flat = self.matrices.reshape(-1, len(self.around))
        return Sites(
            flat.T @ (messages.precision @ self.matrices).reshape(flat.shape), messages.shift.ravel() @ flat
        )

    def _newton(self, tau: Array, found: Conditional) -> tuple[Array, "Mode"]:
        """The log posterior's gradient in τ, and the mode that this would be."""
        factor, (skew, kurtosis) = self.prior.factor(tau), self._shape
        nudged = self.prior.factor(tau + 1e-4 * np.stack([np.eye(len(tau)), -np.eye(len(tau))]))
        derivatives = np.subtract(*(nudged @ nudged.mT)) / 2e-4  # of the covariance
        changes, rates = self.shapes.changes((factor**2).sum(axis=1))
        rates = diagonal(derivatives) * rates

        rows = found.messages.precision[:, self.varying]
        leverage, precisions = rows @ self.matrices, rows[..., self.varying]
        residuals = found.messages.shift[:, self.varying] - leverage @ found.mean
        doubt = np.einsum("nij,nkj->ik", leverage @ found.covariance, leverage, optimize=True)
        slope = (residuals.T @ residuals + doubt - precisions.sum(axis=0)) / 2
        gradient = np.einsum("ijk,jk->i", derivatives, slope) - tau
        gradient += rates @ ((found.mean - self.around) @ skew + kurtosis @ changes)

        crossed = np.tensordot(precisions, precisions, (0, 0))
        fisher = np.einsum("abcd,ibc,jda->ij", crossed, derivatives, derivatives, optimize=True) / 2
        gains, axes = np.linalg.eigh(fisher)
        root = axes * np.sqrt(1 + gains.clip(0))
        missed = np.linalg.solve(root, rates)
        shares, axes = np.linalg.eigh(missed @ (kurtosis + skew.T @ found.covariance @ skew) @ missed.T)
        information = (root @ axes * np.maximum(1 - shares, _LEAST_SHARE)) @ (root @ axes).T
        stretch = np.sqrt(np.diag(np.linalg.inv(information)) * (root**2).sum(axis=1))
        return gradient, Mode(tau, factor, found, precisions, information, stretch)

    def mode(self, tau: Array, reach: Array | float, steps: int = 4) -> "Mode":
        """By Fisher scoring from this τ, no further than `reach`: sites say little of a far population."""
        length, limits = 1.0, np.clip([tau - reach, tau + reach], -_FARTHEST, _FARTHEST)
        gradient, mode = self._newton(tau, self.given(self.prior.factor(tau)))
        for _ in range(steps):
            tried = np.clip(mode.tau + length * np.linalg.solve(mode.information, gradient), *limits)
            if abs((tried - mode.tau) @ gradient) < 0.01:
                break
            there = self.given(self.prior.factor(tried))
            if (
                there.log_evidence - tried @ tried / 2
                > mode.conditional.log_evidence - mode.tau @ mode.tau / 2
            ):
                gradient, mode = self._newton(tried, there)
            else:
                length /= 3
        return mode

    def rough_sample(self, mode: "Mode", rng: np.random.Generator) -> PopulationDraws:
        """As if the posterior were normal, which is quicker."""
        own, others = np.split(
            balanced(DRAWS, len(mode.tau) + len(self.around), rng), [len(mode.tau)], axis=1
        )
        tau = mode.tau + own @ np.linalg.cholesky(np.linalg.inv(mode.information)).T
        coefficients = mode.conditional.mean + others @ np.linalg.cholesky(mode.conditional.covariance).T
        return PopulationDraws(coefficients, self.prior.factor(tau))

    def sample(self, mode: "Mode", rng: np.random.Generator) -> tuple[PopulationDraws, float]:
        """Each spread from a grid of its own, since it may be skewed; the correlations as normal."""
        count, size = len(self.varying), self.prior.size
        scores = rng.permutation(balanced(DRAWS, size + len(mode.conditional.mean), rng))
        covariance = np.linalg.inv(mode.information)
        sds = np.sqrt(np.diag(covariance))
        scores[:, :size] = scores[:, :size] @ np.linalg.cholesky(covariance / np.outer(sds, sds)).T
        tau = mode.tau + scores[:, :size] * sds
        means, spread = np.tile(mode.conditional.mean, (DRAWS, 1)), mode.conditional.covariance.copy()
        log_evidence = mode.conditional.log_evidence - mode.tau @ mode.tau / 2
        log_evidence += 0.5 * (np.linalg.slogdet(covariance)[1] - 2 * np.log(sds[:count]).sum())
        for at in range(count):
            tau[:, at], moves, widening, log_width = self._along(mode, at, scores[:, at])
            means, spread, log_evidence = means + moves, spread + widening, log_evidence + log_width
        gains, axes = np.linalg.eigh(spread)
        coefficients = means + scores[:, size:] @ (axes * np.sqrt(np.maximum(gains, 0))).T
        return PopulationDraws(coefficients, self.prior.factor(tau)), float(log_evidence)

    def _along(self, mode: "Mode", at: int, scores: Array) -> tuple[Array, Array, Array, float]:
        """Draws of one spread, how they move β's mean and widen its covariance, and its mode's log width.

        The evidence is nearly normal in the log of the spread's variance plus that of one person's estimate.
        """
        own, variance = self.prior.spreads[at], mode.variances[at]
        fine = own.from_normal(_FINE) ** 2
        total = mode.variance_errors[at] * np.sqrt(len(mode.precisions) / 2)
        offset, error = max(total - variance, 1e-3 * variance), np.sqrt(2 / len(mode.precisions))
        ends = (variance + offset) * np.exp(error * _GRID[[0, -1]] * 1.2 * mode.stretch[at]) - offset
        ends = ends.clip(max(fine[0], 1e-8), max(fine[-180], 1.5 * variance))
        grid = np.geomspace(ends[0] + offset, ends[1] + offset, len(_GRID)) - offset
        scale = np.where(np.arange(len(mode.factor)) == at, np.sqrt(grid / variance)[:, None], 1)
        found = [self.given(mode.factor * row[:, None]) for row in scale]
        heights = np.array([each.log_evidence for each in found]) - mode.conditional.log_evidence
        # Sites were matched under a population no wider than this. If they favour a wider, they have failed.
        failed = (grid[:-1] >= mode.widened[at]) & (np.diff(heights) > 0.5)
        usable = max(int(failed.argmax()) + 1, 3) if failed.any() else len(grid)
        grid, found, heights, ends[1] = grid[:usable], found[:usable], heights[:usable], grid[usable - 1]

        lowest, highest = np.interp(ends, fine, _FINE)
        taus = np.linspace(lowest, highest, 200)
        places = np.log(own.from_normal(taus) ** 2 + offset).clip(*np.log(grid[[0, -1]] + offset))
        curve = CubicSpline(np.log(grid + offset), heights)
        density = curve(places) - (taus**2 - mode.tau[at] ** 2) / 2
        # The rest of τ is not known, which widens this.
        density /= mode.information[at, at] * np.linalg.inv(mode.information)[at, at]
        weights = softmax(density)
        drawn = np.interp(ndtr(scores), np.cumsum(weights) - weights / 2, taus)
        shares = PchipInterpolator(np.log(grid + offset), np.eye(len(grid)))(np.interp(drawn, taus, places))
        shares /= shares.sum(axis=1, keepdims=True)
        moves = shares @ np.array([each.mean for each in found]) - mode.conditional.mean
        widening = (
            np.tensordot(shares.mean(0), [each.covariance for each in found], 1) - mode.conditional.covariance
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
    conditional: Conditional
    precisions: Array
    information: Array
    stretch: Array
    """τ's SDs, over what they would be by the sites alone, with the rest of τ known."""

    @property
    def sds(self) -> Array:
        """Of the coefficients, and then of τ."""
        return np.sqrt(np.concatenate([np.diag(self.conditional.covariance), 1 / np.diag(self.information)]))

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
