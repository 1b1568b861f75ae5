"""A metric's sums over groups of people, which give an interval between any two cells (batch means)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..metrics.batch_means import group_sizes
from ..stats import Moments, deviations, divergence, margin
from .pairing import change_between


class GroupSums(NamedTuple):
    """One metric in some cells, summed over each group of people. The groups give the intervals."""

    people: int
    sums: Array
    """(cell, group)."""
    step: Array
    """The most that one trial can move a person's value."""
    identity: Array
    """Equal only in cells that are the same condition."""
    fit_deviations: Array
    """(cell, draw), scaled so that the distance between two rows is the margin from a fit's uncertainty."""

    @classmethod
    def of(
        cls, sums: Array, people: int, step: Array, identity: Array, draws: Array | None = None
    ) -> "GroupSums":
        """Takes sums over people as (cell, group), and any draws' means as (cell, draw), centre first."""
        return cls(people, sums, step, identity, sums[:, :0] if draws is None else deviations(draws))

    @property
    def mean(self) -> Array:
        return self.sums.sum(axis=1) / self.people

    def take(self, cells: Sequence[int]) -> "GroupSums":
        return GroupSums(self.people, *(field[list(cells)] for field in self[1:]))

    def _residuals(self, sums: Array) -> Moments:
        sizes = group_sizes(self.people, sums.shape[1])
        return Moments.of(sums - sums.sum(axis=1, keepdims=True) / self.people * sizes)

    def minus(self, other: "GroupSums") -> tuple[Array, Array]:
        """Returns the differences from `other`, cell by cell, and their 95% margins."""
        changes, groups = change_between(self.sums, other.sums), self.sums.shape[1]
        changed, per_group = np.count_nonzero(changes, axis=1), self.people / groups
        step = np.maximum(self.step, other.step) * ((changed > 0) | (self.identity != other.identity))
        unpaired = (self._residuals(self.sums).variance + self._residuals(other.sums).variance) / per_group
        error = self._residuals(changes).error(step, divergence(self.people, changed, unpaired)) / per_group
        fit_margin = np.linalg.norm(self.fit_deviations - other.fit_deviations, axis=1)
        return self.mean - other.mean, np.hypot(margin(error, groups), fit_margin)
