"""The population's posterior, given a Gaussian site for each person's likelihood.

Person i's site is exp(hᵢ·z − z·Λᵢ·z / 2), and z = Xᵢβ + u with u ~ Normal(0, Σ) in the varying coordinates.
That is a linear mixed model. Integrating out u leaves the person's message about the mean Xᵢβ:

    precision  Λᵢ − Λᵢ Vᵢ Λᵢ,    shift  hᵢ − Λᵢ Vᵢ hᵢ,    where Vᵢ = (Σ⁻¹ + Λᵢ)⁻¹.

Given Σ, the messages and a normal prior make β normal, so it is integrated out exactly. Σ is a function of τ
(see `Hyperprior`), whose mode is found by Fisher scoring and whose spreads are then drawn from grids.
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
"""The `Shapes` must leave at least this share of the sites' information on τ."""
_LARGEST_TAU = 6.0
_TAU_STEP = 1e-4
"""The step of the central differences of Σ in τ."""
_LEAST_GAIN = 0.01
"""Fisher scoring stops when a step would gain fewer nats than about this."""
_GRID_POINTS, _GRID_REACH = 7, 4.8
"""A spread's evidence is computed at so many points, to so many standard errors either side of its mode."""
_TAUS = np.linspace(-8, 8, 641)
"""The values of τ at which a spread's prior is tabulated."""
_HIGH_TAU = 461
"""The position in `_TAUS` of τ = 3.5, where a grid ends unless the mode is near or beyond it."""
_MOST_RISE = 0.5
"""The nats by which the evidence may rise beyond the population that the sites were matched under."""


class Shapes(NamedTuple):
    """What a Gaussian site misses of each person's evidence: its second derivatives in the log spreads."""

    skews: Array
    """(person, coordinate, spread)."""
    kurtoses: Array
    """(person, spread, spread)."""
    variances: Array
    """The population's variances, under which these were measured."""

    def changes(self, variances: Array) -> tuple[Array, Array]:
        """Returns the changes of the log spreads, bounded far away, and their slopes in the variances."""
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
    """The log of each message's constant factor."""


@dataclass(frozen=True, eq=False)
class PopulationPosterior:
    sites: Sites
    shapes: Shapes
    matrices: Array
    """(person, coordinate, coefficient), or one for everyone."""
    varying: Array
    prior: Hyperprior
    around: Array
    """The β about which the sites were matched."""

    def take(self, people: Array) -> "PopulationPosterior":
        """Returns the posterior given only these people's sites."""
        matrices = self.matrices[people] if len(self.matrices) > 1 else self.matrices
        shapes = self.shapes._replace(skews=self.shapes.skews[people], kurtoses=self.shapes.kurtoses[people])
        return replace(self, sites=self.sites.take(people), shapes=shapes, matrices=matrices)

    @cached_property
    def _shape(self) -> tuple[Array, Array]:
        """The sums over people of the skews, as (coefficient, spread), and of the kurtoses."""
        return (self.matrices.mT @ self.shapes.skews).sum(axis=0), self.shapes.kurtoses.sum(axis=0)

    @cached_property
    def _rows(self) -> Array:
        return np.ascontiguousarray(self.sites.precision[:, self.varying])

    def _roots(self, factor: Array) -> tuple[Array, Array]:
        """Returns a square root of each person's Vᵢ, and how far their trials raise the precision."""
        whitened = factor.T @ self._rows[..., self.varying] @ factor
        curvatures, axes = np.linalg.eigh(np.eye(len(factor)) + whitened)
        curvatures = np.maximum(curvatures, _LEAST_CURVATURE)
        return factor @ axes / np.sqrt(curvatures)[:, None], curvatures

    def people_given(self, coefficients: Array, factor: Array) -> Gaussians:
        """Returns each person's posterior in the varying coordinates, given β and the factor of Σ."""
        means, roots = self.matrices @ coefficients, self._roots(factor)[0]
        slopes, covariances = self.sites.shift[:, self.varying] - matvec(self._rows, means), roots @ roots.mT
        return Gaussians(
            means[:, self.varying] + matvec(covariances, slopes), np.linalg.cholesky(covariances)
        )

    def given(self, factor: Array) -> Conditional:
        """Returns β's posterior and the evidence, given the Cholesky factor of Σ."""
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
        """Returns the product of the messages, as one site of the coefficients."""
        if len(self.matrices) == 1:
            messages = Sites(*(part.sum(axis=0, keepdims=True) for part in messages))
        flat = self.matrices.reshape(-1, len(self.around))
        return Sites(
            flat.T @ (messages.precision @ self.matrices).reshape(flat.shape), messages.shift.ravel() @ flat
        )

    def _newton(self, tau: Array, conditional: Conditional) -> tuple[Array, "Mode"]:
        """Returns the log posterior's gradient in τ, and this τ as a candidate for the mode."""
        factor, (skew, kurtosis) = self.prior.factor(tau), self._shape
        nudged = self.prior.factor(tau + _TAU_STEP * np.stack([np.eye(len(tau)), -np.eye(len(tau))]))
        derivatives = np.subtract(*(nudged @ nudged.mT)) / (2 * _TAU_STEP)  # ∂Σ/∂τ
        changes, rates = self.shapes.changes((factor**2).sum(axis=1))
        rates = diagonal(derivatives) * rates

        rows = conditional.messages.precision[:, self.varying]
        leverage, precisions = rows @ self.matrices, rows[..., self.varying]
        residuals = conditional.messages.shift[:, self.varying] - leverage @ conditional.mean
        doubt = np.einsum("nij,nkj->ik", leverage @ conditional.covariance, leverage, optimize=True)
        slope = (residuals.T @ residuals + doubt - precisions.sum(axis=0)) / 2
        gradient = np.einsum("ijk,jk->i", derivatives, slope) - tau
        gradient += rates @ ((conditional.mean - self.around) @ skew + kurtosis @ changes)

        crossed = np.tensordot(precisions, precisions, (0, 0))
        fisher = np.einsum("abcd,ibc,jda->ij", crossed, derivatives, derivatives, optimize=True) / 2
        gains, axes = np.linalg.eigh(fisher)
        root = axes * np.sqrt(1 + gains.clip(0))
        missed = np.linalg.solve(root, rates)
        shares, axes = np.linalg.eigh(missed @ (kurtosis + skew.T @ conditional.covariance @ skew) @ missed.T)
        information = (root @ axes * np.maximum(1 - shares, _LEAST_SHARE)) @ (root @ axes).T
        stretch = np.sqrt(np.diag(np.linalg.inv(information)) * (root**2).sum(axis=1))
        return gradient, Mode(tau, factor, conditional, precisions, information, stretch)

    def mode(self, tau: Array, reach: Array | float, steps: int = 4) -> "Mode":
        """Finds τ's mode by Fisher scoring, within `reach` of `tau`, since sites hold only nearby."""
        length, limits = 1.0, np.clip([tau - reach, tau + reach], -_LARGEST_TAU, _LARGEST_TAU)
        gradient, mode = self._newton(tau, self.given(self.prior.factor(tau)))
        for _ in range(steps):
            tried = np.clip(mode.tau + length * np.linalg.solve(mode.information, gradient), *limits)
            if abs((tried - mode.tau) @ gradient) < _LEAST_GAIN:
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
        """Draws from the normal approximation at the mode, which is quicker than `sample`."""
        tau_z, beta_z = np.split(
            balanced(DRAWS, len(mode.tau) + len(self.around), rng), [len(mode.tau)], axis=1
        )
        tau = mode.tau + tau_z @ np.linalg.cholesky(np.linalg.inv(mode.information)).T
        coefficients = mode.conditional.mean + beta_z @ np.linalg.cholesky(mode.conditional.covariance).T
        return PopulationDraws(coefficients, self.prior.factor(tau))

    def sample(self, mode: "Mode", rng: np.random.Generator) -> tuple[PopulationDraws, float]:
        """Returns draws of the population, and the log evidence of the sites.

        Each spread is drawn from a grid of its own, since it may be skewed. The correlations are normal.
        """
        count, size = len(self.varying), self.prior.size
        z = rng.permutation(balanced(DRAWS, size + len(mode.conditional.mean), rng))
        covariance = np.linalg.inv(mode.information)
        sds = np.sqrt(np.diag(covariance))
        z[:, :size] = z[:, :size] @ np.linalg.cholesky(covariance / np.outer(sds, sds)).T
        tau = mode.tau + z[:, :size] * sds
        means, beta_covariance = (
            np.tile(mode.conditional.mean, (DRAWS, 1)),
            mode.conditional.covariance.copy(),
        )
        log_evidence = mode.conditional.log_evidence - mode.tau @ mode.tau / 2
        log_evidence += 0.5 * (np.linalg.slogdet(covariance)[1] - 2 * np.log(sds[:count]).sum())
        for at in range(count):
            tau[:, at], moves, widening, log_width = self._draw_spread(mode, at, z[:, at])
            means, beta_covariance, log_evidence = (
                means + moves,
                beta_covariance + widening,
                log_evidence + log_width,
            )
        gains, axes = np.linalg.eigh(beta_covariance)
        coefficients = means + z[:, size:] @ (axes * np.sqrt(np.maximum(gains, 0))).T
        return PopulationDraws(coefficients, self.prior.factor(tau)), float(log_evidence)

    def _draw_spread(self, mode: "Mode", at: int, z: Array) -> tuple[Array, Array, Array, float]:
        """Turns standard normal `z` into draws of one entry of τ, which is a spread.

        Also returns how they move β's mean and widen its covariance, and the log of the posterior's width.
        The evidence is nearly normal in the log of the spread's variance plus that of one person's estimate,
        so the grid is even on that scale.
        """
        prior, variance = self.prior.spreads[at], mode.variances[at]
        prior_variances = prior.from_normal(_TAUS) ** 2
        total = mode.variance_errors[at] * np.sqrt(len(mode.precisions) / 2)
        offset, error = max(total - variance, 1e-3 * variance), np.sqrt(2 / len(mode.precisions))
        ends = (variance + offset) * np.exp(
            error * np.array([-_GRID_REACH, _GRID_REACH]) * mode.stretch[at]
        ) - offset
        ends = ends.clip(max(prior_variances[0], 1e-8), max(prior_variances[_HIGH_TAU], 1.5 * variance))
        grid = np.geomspace(ends[0] + offset, ends[1] + offset, _GRID_POINTS) - offset
        scale = np.where(np.arange(len(mode.factor)) == at, np.sqrt(grid / variance)[:, None], 1)
        conditionals = [self.given(mode.factor * row[:, None]) for row in scale]
        heights = (
            np.array([conditional.log_evidence for conditional in conditionals])
            - mode.conditional.log_evidence
        )
        # Sites were matched under a population no wider than this. If they favour a wider, they have failed.
        failed = (grid[:-1] >= mode.widened[at]) & (np.diff(heights) > _MOST_RISE)
        usable = max(int(failed.argmax()) + 1, 3) if failed.any() else len(grid)
        grid, conditionals, heights, ends[1] = (
            grid[:usable],
            conditionals[:usable],
            heights[:usable],
            grid[usable - 1],
        )

        lowest, highest = np.interp(ends, prior_variances, _TAUS)
        taus = np.linspace(lowest, highest, 200)
        places = np.log(prior.from_normal(taus) ** 2 + offset).clip(*np.log(grid[[0, -1]] + offset))
        curve = CubicSpline(np.log(grid + offset), heights)
        density = curve(places) - (taus**2 - mode.tau[at] ** 2) / 2
        # The rest of τ is not known, which widens this.
        density /= mode.information[at, at] * np.linalg.inv(mode.information)[at, at]
        weights = softmax(density)
        drawn = np.interp(ndtr(z), np.cumsum(weights) - weights / 2, taus)
        shares = PchipInterpolator(np.log(grid + offset), np.eye(len(grid)))(np.interp(drawn, taus, places))
        shares /= shares.sum(axis=1, keepdims=True)
        moves = shares @ np.array([conditional.mean for conditional in conditionals]) - mode.conditional.mean
        widening = (
            np.tensordot(shares.mean(0), [conditional.covariance for conditional in conditionals], 1)
            - mode.conditional.covariance
        )
        return (
            drawn,
            moves,
            widening,
            float(logsumexp(density) + np.log((taus[1] - taus[0]) / np.sqrt(2 * np.pi))),
        )


class Mode(NamedTuple):
    """The mode of τ, with Σ's Cholesky factor and β's posterior there."""

    tau: Array
    factor: Array
    conditional: Conditional
    precisions: Array
    """The precision of each person's message, in the varying coordinates."""
    information: Array
    """The Fisher information on τ, with that of its prior."""
    stretch: Array
    """τ's SDs, over what they would be by the sites alone, with the rest of τ known."""

    @property
    def sds(self) -> Array:
        """The posterior SDs of the coefficients, and then of τ."""
        return np.sqrt(np.concatenate([np.diag(self.conditional.covariance), 1 / np.diag(self.information)]))

    @property
    def variances(self) -> Array:
        return (self.factor**2).sum(axis=1)

    @property
    def variance_errors(self) -> Array:
        """The standard errors of the variances."""
        return np.sqrt(2 / ((diagonal(self.precisions) ** 2).sum(axis=0) + 1e-6))

    @property
    def widened(self) -> Array:
        """The variances, raised where in doubt, since sites matched under one serve only for smaller ones."""
        variances, errors = self.variances, self.variance_errors
        most = np.maximum(1 - variances, 0.2 * variances)
        return variances + np.minimum(errors * np.minimum(errors / variances, 1), most)
