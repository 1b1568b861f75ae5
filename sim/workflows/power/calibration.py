"""The level at which a mixed model's test has the promised rate of false positives.

Its errors are right only if people differ by no more than the model allows, and they often do. Someone who
relies more gains on the items that the AI gets right and loses on the rest, which no intercept describes. So
studies of like conditions are simulated. If their z has an SD of λ, and that is clearly over 1, the critical
value is raised λ times, to a round level that can be preregistered.
"""

import numpy as np
from scipy.special import ndtri

from ....agents.distributions import Array
from .effects import Measured

STRICTER = (0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01)
"""The other levels that can be chosen, as shares of `significance`."""
TOLERATED_SD = 1.05
"""At a level of 0.05, this gives 6.2% false positives."""
MOST_NULL_STUDIES = 1000


def possible_levels(significance: float) -> Array:
    """Returns `significance` and then the stricter levels."""
    return np.array([significance, *(float(f"{significance * share:.6g}") for share in STRICTER)])


def critical_values(significance: float) -> Array:
    """Returns the two-sided critical z of each level that can be chosen."""
    return -ndtri(possible_levels(significance) / 2)


def chosen_levels(z_squared: Measured, significance: float) -> Array:
    """Returns each row's place among the `possible_levels`, given its z² between like conditions."""
    is_inflated = (z_squared.mean > TOLERATED_SD**2) & (z_squared.mean - z_squared.margin > 1)
    critical = critical_values(significance)
    wanted = critical[0] * np.sqrt(np.where(is_inflated, z_squared.mean, 1))
    return np.abs(wanted[:, None] - critical).argmin(axis=1)
