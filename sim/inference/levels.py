"""The posterior of people's deviations, or of items' effects, where each has a Gaussian likelihood.

A unit is a person or an item. Its likelihood is exp(b·d − d·Λd / 2), and its prior is d = Fη, for a standard
normal η. Let M = I + FᵀΛF, and let W be the inverse of M's Cholesky factor. Then the posterior is

    η = Wᵀ(WFᵀb + u), for a standard normal u,

and the log evidence is ½ |WFᵀb|² + log |W|.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..engine.compiling.cache import compile_kernel
from .hierarchy import Population
from .sites import Gaussians, diagonal, matvec

PEOPLE, ITEMS = range(2)
"""The order of the two levels, wherever they are listed."""


class Level(NamedTuple):
    """The Gaussian likelihoods of all people, or of all items."""

    precision: Array
    """Λ, as (unit, coordinate, coordinate)."""
    pulls: Array
    """(unit, coordinate, 1 + entry of γ): b is the first of the last axis, plus the others times γ."""

    def given(self, gamma: Array, factor: Array) -> "Conditional":
        """Returns the posteriors under several populations, each with a row of `gamma` and an F."""
        units, size, _ = self.precision.shape
        shape, rows = (len(factor), units, size, size), (len(factor), units * size, size)
        pressed = (self.precision.reshape(rows[1:]) @ factor).reshape(shape)
        whiten = (pressed.mT.reshape(rows) @ factor).reshape(shape)
        compile_kernel(_whiten, "f8[:,:,::1]", False)(whiten.reshape(len(factor) * units, size, size))
        pull = (
            np.hstack([np.ones((len(gamma), 1)), gamma])
            @ self.pulls.reshape(units * size, self.pulls.shape[2]).T
        )
        pull = pull.reshape(shape[:3])
        return Conditional(self, factor, pressed, whiten, matvec(whiten, pull @ factor))


@dataclass(frozen=True, eq=False)
class Conditional:
    """A level under several populations. Arrays run over those first, and then over the units."""

    level: Level
    factor: Array
    pressed: Array
    """ΛF."""
    whiten: Array
    """W."""
    whitened_mean: Array
    """WFᵀb."""

    @property
    def log_determinant(self) -> Array:
        """The sum of log |W| over the units."""
        return np.log(diagonal(self.whiten)).sum(axis=(1, 2))

    @property
    def posteriors(self) -> Gaussians:
        """The posteriors of d under the first population. Their factors are not triangular."""
        factors = self.factor[0] @ self.whiten[0].mT
        return Gaussians(matvec(factors, self.whitened_mean[0]), factors)

    def values(self, u: Array) -> Array:
        """Returns d = Fη. It and `u` are (population, unit, coordinate)."""
        return matvec(self.whiten.mT, self.whitened_mean + u) @ self.factor.mT


def conditionals(levels: Sequence[Level], population: Population) -> list[Conditional]:
    """Returns people and items under each of several populations."""
    pairs = zip(levels, population.factors, strict=True)
    return [level.given(population.gamma, factor) for level, factor in pairs]


def posteriors(levels: Sequence[Level], population: Population) -> list[Gaussians]:
    """Returns the posteriors of people's deviations and of items' effects, under one population."""
    several = Population(*(part[None] for part in population))
    return [conditional.posteriors for conditional in conditionals(levels, several)]


def _whiten(matrices: Any) -> None:
    """Replaces each A with the inverse of the Cholesky factor of I + A. LAPACK is slow on such small ones."""
    size = matrices.shape[1]
    for unit in range(len(matrices)):
        for row in range(size):
            # The rows above, already inverted, give this row of the factor. It waits in the upper triangle.
            variance = 1.0 + matrices[unit, row, row]
            for column in range(row):
                entry = 0.0
                for k in range(column + 1):
                    entry += matrices[unit, column, k] * matrices[unit, row, k]
                matrices[unit, column, row] = entry
                variance -= entry * entry
            scale = 1.0 / sqrt(variance)
            for column in range(row):
                entry = 0.0
                for k in range(column, row):
                    entry += matrices[unit, k, row] * matrices[unit, k, column]
                matrices[unit, row, column] = -scale * entry
            for column in range(row):
                matrices[unit, column, row] = 0.0
            matrices[unit, row, row] = scale
