"""How any two cells of a comparison stand to each other, where neither need be the baseline."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...contrasts.group_sums import GroupSums

MOST_RANKED = 8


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
