"""Turns how often a person is right into the sensory noise and handicap that give it."""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..agents.ais._ability import STANDARD_MIX
from ..agents.ais.solver import error_rate
from ..agents.distributions import Array
from .classes import Classes
from .tasks.classes.binary import criterion_at

_NOISES = np.geomspace(100, 0.02, 2049)
_HANDICAPS = np.linspace(2, -2, 401)
MISLED_NOISE = 1.0
"""The σ_h of people who are no better than chance. Noise cannot make anyone that bad, so a handicap does."""


class Items(NamedTuple):
    """Equally likely items."""

    difficulty: tuple[float, ...] = STANDARD_MIX
    uncertainty: tuple[float, ...] = (0.0,)
    """The SD of a difficulty that stands for several."""


class Curve(NamedTuple):
    """Rising accuracies, and the value of a parameter that gives each."""

    accuracies: Array
    values: Array

    def value_for(self, accuracy: Array) -> Array:
        return np.interp(accuracy, self.accuracies, self.values)


class Circumstances(NamedTuple):
    """All that decides how often a person is right, but for their ability."""

    items: Items
    options: int
    balls: bool
    classes: Classes | None = None
    """Two of them, for people who lean toward one."""
    criterion: float = 0.0
    adaptation: float = 0.0

    def accuracy(self, noise: Array | float, handicap: Array | float) -> Array:
        """The arguments broadcast against the items, which are the last axis."""
        from scipy.special import ndtr

        signal = 1 - np.array(self.items.difficulty) - handicap
        spread = np.hypot(noise, self.items.uncertainty)
        if self.balls:
            return 1 - error_rate(np.sqrt(2) * signal / spread).mean(axis=-1)
        if not self.classes:
            return ndtr((signal + noise * NormalDist().inv_cdf(1 / self.options)) / spread).mean(axis=-1)
        d_prime, negative = 2 * np.abs(signal) / noise, self.classes.rates[self.classes.negative]
        shift = noise * criterion_at(d_prime, self.criterion, self.adaptation, self.classes.log_beta)
        hits, rejections = ndtr((signal - shift) / spread), ndtr((signal + shift) / spread)
        return (negative * rejections + (1 - negative) * hits).mean(axis=-1)


@lru_cache(64)
def by_noise(circumstances: Circumstances) -> Curve:
    """Its values are ln σ_h, for people with no handicap."""
    accuracies = circumstances.accuracy(_NOISES[:, None], 0.0)
    # Someone who sees nothing can still answer with the commoner class, so past a point more noise helps.
    worst = accuracies.argmin()
    return Curve(accuracies[worst:], np.log(_NOISES[worst:]))


@lru_cache(8)
def by_handicap(circumstances: Circumstances) -> Curve:
    """Its values are handicaps, for people with `MISLED_NOISE` who lean toward no class."""
    return Curve(circumstances.accuracy(MISLED_NOISE, _HANDICAPS[:, None]), _HANDICAPS)
