"""Groups of people, whose sums give intervals without keeping each person (batch means)."""

import numpy as np

from ...agents.distributions import Array


def group_sums(values: Array, people: range, groups: int) -> Array:
    """Sums over the people of each group, where person k is in group k mod `groups`. People are axis 1."""
    before = people.start % groups
    after = -(before + len(people)) % groups
    if before or after:
        values = np.pad(values, [(0, 0), (before, after), *[(0, 0)] * (values.ndim - 2)])
    return values.reshape(len(values), -1, groups, *values.shape[2:]).sum(1, dtype=float)


def group_sizes(people: int, groups: int) -> Array:
    return people // groups + (np.arange(groups) < people % groups)
