"""Turns a person's accuracy over the standard mix into the sensory noise that gives it."""

from functools import cache
from statistics import NormalDist

import numpy as np

from ..agents.ais._ability import STANDARD_MIX
from ..agents.ais.solver import error_rate
from ..agents.distributions import Array
from .schedule import Block

_LOG_NOISE = np.linspace(np.log(100), np.log(0.02), 2049)


@cache
def _accuracies(options: int, balls: bool) -> Array:
    from scipy.special import ndtr

    if balls:
        return 1 - error_rate(np.exp(_LOG_NOISE) / np.sqrt(2))
    strength = (1 - np.array(STANDARD_MIX)) / np.exp(_LOG_NOISE)[:, None]
    return ndtr(strength + NormalDist().inv_cdf(1 / options)).mean(axis=1)


def noise_for_accuracy(accuracy: Array, block: Block) -> Array:
    return np.exp(np.interp(accuracy, _accuracies(block.options, block.has_balls), _LOG_NOISE))
