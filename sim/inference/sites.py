"""Sites, as in expectation propagation: Gaussian stand-ins for likelihoods. All runs over leading axes."""

from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array


def matvec(matrices: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def diagonal(matrices: Array) -> Array:
    return np.einsum("...ii->...i", matrices)


class Sites(NamedTuple):
    """exp(shift·z − z·precision·z / 2), as a function of z: a Gaussian in natural parameters."""

    precision: Array
    shift: Array

    def take(self, index: Any) -> "Sites":
        return Sites(self.precision[index], self.shift[index])

    def times(self, other: "Sites") -> "Sites":
        return Sites(self.precision + other.precision, self.shift + other.shift)

    def over(self, other: "Sites") -> "Sites":
        return Sites(self.precision - other.precision, self.shift - other.shift)


class Gaussians(NamedTuple):
    means: Array
    factors: Array
    """Cholesky factors of the covariances."""

    @classmethod
    def of(cls, natural: Sites) -> "Gaussians":
        covariances = np.linalg.inv(natural.precision)
        return cls.with_covariances(matvec(covariances, natural.shift), covariances)

    @classmethod
    def with_covariances(cls, means: Array, covariances: Array) -> "Gaussians":
        return cls(means, np.linalg.cholesky(covariances))

    @classmethod
    def about(cls, means: Array, factor: Array, count: int) -> "Gaussians":
        """Returns `count` Gaussians with one covariance. `means` has a row for each, or one for all."""
        size = len(factor)
        return cls(np.broadcast_to(means, (count, size)), np.broadcast_to(factor, (count, size, size)))

    @classmethod
    def isotropic(cls, count: int, dimension: int, sd: float = 1) -> "Gaussians":
        return cls(np.zeros((count, dimension)), np.tile(sd * np.eye(dimension), (count, 1, 1)))

    def take(self, index: Any) -> "Gaussians":
        return Gaussians(self.means[index], self.factors[index])

    @property
    def covariances(self) -> Array:
        return self.factors @ self.factors.mT

    def natural(self) -> Sites:
        whiten = np.linalg.inv(self.factors)
        precision = whiten.mT @ whiten
        return Sites(precision, matvec(precision, self.means))

    def log_density(self, points: Array) -> Array:
        """Returns each Gaussian's log density at its points, which are (Gaussian, point, coordinate)."""
        whitened = (points - self.means[:, None]) @ np.linalg.inv(self.factors).mT
        constant = np.log(diagonal(self.factors) * np.sqrt(2 * np.pi)).sum(axis=-1, keepdims=True)
        return -0.5 * np.einsum("...i,...i->...", whitened, whitened) - constant

    def divergence(self, other: "Gaussians") -> Array:
        """Returns KL(self ‖ other)."""
        whiten = np.linalg.inv(other.factors)
        ratio = whiten @ self.factors
        squares = (ratio**2).sum((-2, -1)) + (matvec(whiten, other.means - self.means) ** 2).sum(-1)
        return 0.5 * (squares - self.means.shape[-1]) - np.log(diagonal(ratio)).sum(-1)
