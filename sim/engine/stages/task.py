"""Picks a trial's difficulty."""

from typing import Any

import numpy as np


def pick_even(trial: Any) -> None:
    """For one level or evenly spaced ones, where arithmetic is five times quicker than a look-up."""
    level = np.floor(trial.difficulty_draw * trial.level_count)
    # Snapped to six decimals, so that a model which tests `difficulty >= 0.5` finds the 0.5 that was typed.
    trial.difficulty = min(np.rint((trial.easiest + level * trial.level_step) * 1e6) / 1e6, 1.0)


def pick_listed(trial: Any, data: Any) -> None:
    trial.difficulty = data[np.int32(trial.difficulty_draw * trial.level_count)]
