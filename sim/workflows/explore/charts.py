"""Line charts of shares against the trial number, in percentages of the plot."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np

from ....agents.distributions import Array

MOST_POINTS = 600


def across(trial: Any, trials: int) -> Any:
    return np.round((trial - 1) / max(trials - 1, 1) * 100, 2)


def path(shares: Any, trials: int, joined: bool = True) -> str:
    """Returns an SVG path, broken where there is no value.

    A long series is drawn as means of neighbours.
    """
    values: Array = np.asarray(shares, dtype=float)
    starts = np.arange(0, len(values), -(-trials // MOST_POINTS))
    counts = np.diff(starts, append=len(values))
    means, middles = np.add.reduceat(values, starts) / counts, starts + (counts + 1) / 2
    steps, pen_down = [], False
    for x, y in zip(across(middles, trials).tolist(), (100 * (1 - means)).tolist(), strict=True):
        if not isnan(y):  # h0, a step of no length, makes a lone point visible.
            steps.append(f"L{x},{y:.1f}" if pen_down else f"M{x},{y:.1f}h0")
        pen_down = joined and not isnan(y)
    return "".join(steps)


def marks(happened: Any) -> str:
    """Returns an SVG path with an upright stroke on each trial on which something happened."""
    return "".join(f"M{x},20V80" for x in across(np.flatnonzero(happened) + 1, len(happened)).tolist())


def frame(blocks: Sequence[str], trials: int) -> dict[str, Any]:
    """Returns the ticks, and where each block starts. `blocks` names each trial's."""
    round_steps = (size * 10**power for power in range(7) for size in (1, 2, 5))
    step = next(step for step in round_steps if 5 * step >= trials)
    ticks = [{"x": float(across(t, trials)), "text": t} for t in sorted({1, *range(step, trials + 1, step)})]
    starts = [at for at in range(len(blocks)) if not at or blocks[at] != blocks[at - 1]]
    labels = [{"x": float(across(at + 1, trials)), "text": blocks[at]} for at in starts]
    return {"ticks": ticks, "blocks": labels if 1 < len(labels) < 9 else []}
