"""Where the balls of Ding's Multi-Ball Motion task are (§3.1), for drawing a trial.

From Ding: five balls with random radii and start points move at constant speed toward the centre, arrive
evenly spaced, and are shown for 3 s. The sizes, the distances and the unit of time are ours. No simulated
person or AI reads this geometry: their equations see only the difficulty.
"""

from dataclasses import dataclass

import numpy as np

from ..agents.distributions import Array

BALLS = 5
SECONDS_SHOWN = 3.0
FIRST_ARRIVAL = 4.0
"""Seconds. It follows the last frame shown, so that the answer has to be extrapolated."""
WIDEST_SPACING = 1.0
"""Seconds between arrivals at difficulty 0."""
DISTANCES = (0.55, 0.92)
RADII = (0.035, 0.075)


@dataclass(frozen=True, eq=False)
class Balls:
    """One trial, in an arena of radius 1 around the origin. Each array has a row per ball."""

    starts: Array
    """(ball, xy)."""
    radii: Array
    arrivals: Array
    """When each ball's centre reaches the origin, in seconds."""

    @property
    def first(self) -> int:
        """The right answer. At difficulty 1, where all arrive together, it is ball 0."""
        return int(np.argmin(self.arrivals))

    def positions(self, seconds: float) -> Array:
        """(ball, xy). A ball that has arrived stays at the origin."""
        return self.starts * np.maximum(1 - seconds / self.arrivals, 0)[:, None]


def draw_balls(difficulty: float, rng: np.random.Generator) -> Balls:
    """Arrivals are Δt = 1 − d apart, in units of the widest spacing (Ding eq. 18), in a random order."""
    # Each ball has a sector of its own, so that none overlaps another at the start.
    angles = 2 * np.pi * (rng.random() + (np.arange(BALLS) + rng.uniform(-0.3, 0.3, BALLS)) / BALLS)
    starts = rng.uniform(*DISTANCES, (BALLS, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    arrivals = FIRST_ARRIVAL + rng.permutation(BALLS) * (1 - difficulty) * WIDEST_SPACING
    return Balls(starts, rng.uniform(*RADII, BALLS), arrivals)
