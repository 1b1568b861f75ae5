"""Picks a trial's difficulty."""

from typing import Any

import numpy as np


def pick_even(trial: Any) -> None:
    """For one level or evenly spaced ones, where arithmetic is five times quicker than a look-up."""
    level = np.floor(trial.difficulty_draw * trial.level_count)
    trial.difficulty = min(trial.easiest + level * trial.level_step, 1.0)


def pick_listed(trial: Any, data: Any) -> None:
    trial.difficulty = data[np.int32(trial.difficulty_draw * trial.level_count)]
