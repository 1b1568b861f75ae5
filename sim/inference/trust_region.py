"""Limits each round's move of the population, since sites hold only near where they were found."""

import numpy as np

from ...agents.distributions import Array

LONGEST_MOVE = 1.0
"""The longest move in a round, in SDs of the parameters' priors."""


class TrustRegion:
    """A reach for each coefficient, and then for each entry of τ."""

    def __init__(self, size: int) -> None:
        self.reach, self.last = np.full(size, LONGEST_MOVE), np.zeros(size)

    def adapt(self, wanted: Array, least: Array) -> Array:
        """Where a step would undo the last one, the reach falls to half of that. Returns where."""
        swings = (wanted * self.last < 0) & (np.abs(wanted) > np.maximum(np.abs(self.last) / 2, least))
        grown = np.minimum(1.5 * self.reach, LONGEST_MOVE)
        self.reach = np.where(swings, np.maximum(np.abs(self.last) / 2, least), grown)
        return swings

    def step(self, wanted: Array, covariance: Array, tau_step: Array) -> Array:
        """The coefficients' Newton step, with Levenberg-Marquardt damping on each that would go too far."""
        step, damping = wanted, np.zeros(len(wanted))
        while (over := np.abs(step) > self.reach[: len(step)]).any():
            damping[over] = 1.3 * damping[over] + 0.1 / np.diag(covariance)[over]
            step = np.linalg.solve(np.eye(len(step)) + covariance * damping, wanted)
        self.last = np.concatenate([step, tau_step])
        return step
