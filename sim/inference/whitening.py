"""Coordinates in which each person, or each item, is nearly a standard normal whatever the population is.

A unit's deviation is d = Fη, where η is standard normal a priori. Under the approximation's own population,
the posterior of η has the mean m, the variances w and the covariance CCᵀ. A chain holds the u in

    η = ρ R² (m + J Δβ) + R C u,    R² = 1 / (w + (1 − w) ρ²),

where Δβ is how far the coefficients have moved, and ρ is the factor by which each SD has grown. That is exact
for a Gaussian likelihood of one coordinate. So a unit follows the population as far as its trials let it, and
neither the centred nor the non-centred form has to be chosen. Any m, J, w and C leave the posterior as it is.

Arrays are (chain, coordinate, unit), in single precision.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .levels import Conditional
from .sites import diagonal, matvec


class Frame(NamedTuple):
    """Where the units stand under each chain's population."""

    factor: Array
    """F."""
    mean: Array
    scale: Array
    """R."""
    response: Array
    """ρR², by which the mean follows m + JΔβ."""

    @property
    def log_determinant(self) -> Array:
        return np.log(self.scale).sum(axis=2).sum(axis=1, dtype=float)


def _by_coordinate(of_units: Array) -> Array:
    return np.array(of_units.T, np.float32, order="C")


@dataclass(frozen=True, eq=False)
class Whitening:
    """Places the units of one level."""

    theta: Array
    sds: Array
    """The population at which the rest holds, and the diagonal of its F."""
    means: Array
    slopes: Array
    """J, as (coefficient, coordinate, unit)."""
    roots: Array
    """C, as (row, column, unit)."""

    @classmethod
    def of(cls, conditional: Conditional, theta: Array, coefficients: int) -> "Whitening":
        """Takes the Gaussian posteriors of the units under θ, which begins with so many `coefficients`."""
        roots, factor = conditional.whiten[0].mT, conditional.factor[0]
        slopes = roots @ roots.mT @ factor.T @ conditional.level.pulls[..., 1 : 1 + coefficients]
        means = matvec(roots, conditional.whitened_mean[0])
        return cls(theta, diagonal(factor), *map(_by_coordinate, (means, slopes, roots.mT)))

    @cached_property
    def variances(self) -> Array:
        return (self.roots**2).sum(axis=1).clip(max=1)

    def frame(self, theta: Array, factor: Array) -> Frame:
        growth = (diagonal(factor) / self.sds).astype(np.float32)[..., None]
        squared_scale = 1 / (self.variances + (1 - self.variances) * growth**2)
        count = len(self.slopes)
        moves = (theta - self.theta)[:, :count].astype(np.float32) @ self.slopes.reshape(count, -1)
        response = growth * squared_scale
        mean = response * (self.means + moves.reshape(response.shape))
        return Frame(factor.astype(np.float32), mean, np.sqrt(squared_scale), response)

    def moved(self, theta: Array, factor: Array, means: Array, roots: Array) -> "Whitening":
        """Returns the whitening at another θ with its F, where the present u has been found to lie.

        Its `means` are (coordinate, unit), and the `roots` of its covariances are (unit, row, column).
        """
        frame = self.frame(theta[None], factor[None])
        means = self.standardised(frame, means[None].astype(np.float32))[0]
        roots = np.einsum("kn,kjn,njl->nlk", frame.scale[0], self.roots, roots)
        return Whitening(theta, diagonal(factor), means, frame.response * self.slopes, _by_coordinate(roots))

    def standardised(self, frame: Frame, normals: Array) -> Array:
        """Returns η, given u."""
        return frame.mean + frame.scale * np.einsum("kjn,cjn->ckn", self.roots, normals)

    def normals(self, frame: Frame, eta: Array) -> Array:
        """Undoes `standardised`."""
        centred = ((eta - frame.mean) / frame.scale).T
        return np.ascontiguousarray(np.linalg.solve(self.roots.transpose(2, 0, 1), centred).T)

    def gradient_in_normals(self, frame: Frame, eta: Array, in_values: Array) -> Array:
        """Returns the gradient in u of ℓ(d) − ½|η|², where `in_values` is that of ℓ in d."""
        return np.einsum("kjn,ckn->cjn", self.roots, frame.scale * (frame.factor.mT @ in_values - eta))

    def gradients_in_population(self, frame: Frame, eta: Array, in_values: Array) -> tuple[Array, Array]:
        """Returns the gradients in β and in F of ℓ(d) − ½|η|² + Σ log R, with u held."""
        in_eta = frame.factor.mT @ in_values - eta
        in_beta = (in_eta * frame.response).reshape(len(eta), -1) @ self.slopes.reshape(
            len(self.slopes), -1
        ).T
        shrinkage = 1 - self.variances * frame.scale**2  # −d log R / d log ρ
        in_growth = (in_eta * (frame.mean - shrinkage * (frame.mean + eta)) - shrinkage).sum(axis=2)
        in_factor = in_values @ eta.mT
        diagonal(in_factor)[:] += in_growth / diagonal(frame.factor)
        return in_beta, in_factor
