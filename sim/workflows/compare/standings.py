"""How any two cells of a comparison stand to each other, where neither need be the baseline."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...contrasts.pairing import change_between
from ...metrics.batch_means import group_sizes
from ...stats import Moments, deviations, divergence, margin

MOST_RANKED = 8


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


class Standings:
    """Every pair of conditions on one metric. Entry (i, j) is condition i minus condition j."""

    def __init__(self, names: Sequence[str], sums: GroupSums, lower_is_better: bool = False) -> None:
        self.names, self.mean = list(names), sums.mean
        self.sign = -1 if lower_is_better else 1
        """Turns a difference into a lead."""
        rows = [sums.take([cell]).minus(sums) for cell in range(len(names))]
        self.difference, self.margin = map(np.array, zip(*rows, strict=True))

    def agree_with(self, contrasts: pd.DataFrame, baseline: str) -> None:
        """Takes over the intervals against the baseline, which come from single people and not groups."""
        rows, at = contrasts.set_index("condition").loc[self.names], self.names.index(baseline)
        self.margin[at] = self.margin[:, at] = rows["margin"]
        self.difference[at], self.difference[:, at] = -rows["difference"], rows["difference"]

    @property
    def beats(self) -> Array:
        """Entry (i, j) is whether condition i is clearly ahead of condition j."""
        return self.sign * self.difference > self.margin

    @property
    def order(self) -> list[int]:
        return np.argsort(-self.sign * self.mean, kind="stable").tolist()

    def ranking(self) -> str:
        """Lists the conditions from the best, with ≈ between neighbours whose interval includes 0."""
        order, beats = self.order[:MOST_RANKED], self.beats
        text = self.names[order[0]]
        for above, below in pairwise(order):
            text += f" {'>' if beats[above, below] else '≈'} {self.names[below]}"
        return f"{text} …" if len(self.names) > MOST_RANKED else text

    def survives(self, claims: Array) -> str:
        """Says whether the pairs marked in `claims` are still clearly in that order here."""
        if not claims.any():
            return "no claim"
        if (claims & self.beats.T).any():
            return "no"
        return "yes" if self.beats[claims].all() else "unclear"
