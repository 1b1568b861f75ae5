"""Means with their standard errors, for the commands that score predictions."""

from typing import NamedTuple

import numpy as np

from ..agents.distributions import Array

Z_95 = 1.959964


class Estimate(NamedTuple):
    value: float
    se: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - Z_95 * self.se, self.value + Z_95 * self.se


def mean_of(values: Array) -> Estimate:
    return Estimate(values.mean(), values.std(ddof=1) / np.sqrt(len(values)))


def mean_over_people(values: Array, person: Array) -> Estimate:
    """The mean over trials, with each person as one cluster. One person gives no standard error."""
    people, index = np.unique(person, return_inverse=True)
    count, gaps = len(people), np.bincount(index, values - values.mean())
    error = np.sqrt(gaps @ gaps * count / (count - 1)) / len(values) if count > 1 else np.nan
    return Estimate(values.mean(), float(error))
