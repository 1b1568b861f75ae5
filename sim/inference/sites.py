"""Gaussian stand-ins for people's likelihoods, and their algebra. Everything runs over leading axes."""

from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array


def times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def diagonal(matrices: Array) -> Array:
    return np.einsum("...ii->...i", matrices)


class Sites(NamedTuple):
    """exp(shift·z − z·precision·z / 2), as a function of scores z."""

    precision: Array
    shift: Array

    def take(self, index: Any) -> "Sites":
        return Sites(self.precision[index], self.shift[index])

    def plus(self, other: "Sites", sign: float = 1) -> "Sites":
        return Sites(self.precision + sign * other.precision, self.shift + sign * other.shift)

    def log_height(self, points: Array) -> Array:
        """Of one site, at each of the points."""
        return points @ self.shift - 0.5 * np.einsum("ij,ij->i", points @ self.precision, points)

    def integrated(self) -> tuple[Array, Array, Array]:
        """The log integral, but for a constant; and the mean and covariance."""
        covariance = np.linalg.inv(self.precision)
        mean = times(covariance, self.shift)
        return 0.5 * ((self.shift * mean).sum(-1) - np.linalg.slogdet(self.precision)[1]), mean, covariance

    def about_centres(self, spreads: Array) -> tuple[Array, "Sites"]:
        """With z ~ N(centre, spreads²) integrated out: a log height, and a site for the centre.

        The results run over (row of `spreads`, person).
        """
        outer, identity = (spreads[:, :, None] * spreads[:, None, :])[:, None], np.eye(spreads.shape[1])
        scaled = Sites(identity + outer * self.precision, spreads[:, None] * self.shift)
        height, mean, covariance = scaled.integrated()
        return height, Sites((identity - covariance) / outer, mean / spreads[:, None])


class Gaussians(NamedTuple):
    means: Array
    factors: Array
    """Lower-triangular roots of the covariances."""

    @classmethod
    def of(cls, natural: Sites) -> "Gaussians":
        covariances = np.linalg.inv(natural.precision)
        return cls(times(covariances, natural.shift), np.linalg.cholesky(covariances))

    @classmethod
    def round(cls, count: int, size: int, sd: float = 1) -> "Gaussians":
        return cls(np.zeros((count, size)), np.tile(sd * np.eye(size), (count, 1, 1)))

    def take(self, index: Any) -> "Gaussians":
        return Gaussians(self.means[index], self.factors[index])

    def natural(self) -> Sites:
        undo = np.linalg.inv(self.factors)
        return Sites(undo.mT @ undo, times(undo.mT @ undo, self.means))

    def divergence(self, other: "Gaussians") -> Array:
        """KL(self ‖ other)."""
        undo = np.linalg.inv(other.factors)
        ratio = undo @ self.factors
        squares = (ratio**2).sum((-2, -1)) + (times(undo, other.means - self.means) ** 2).sum(-1)
        return 0.5 * (squares - self.means.shape[-1]) - np.log(diagonal(ratio)).sum(-1)
