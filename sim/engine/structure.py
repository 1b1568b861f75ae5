"""What a population has beyond each parameter's own distribution: covariates, effects and correlations.

Each person draws one of a few thousand profiles, which holds their covariates and how far those move them.
So memory does not grow with the people, and a person does not depend on who is simulated with them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

import numpy as np

from ...agents.distributions import Array, Distribution
from .streams import subkey

_SCORES = np.linspace(-12, 12, 2401)


@dataclass(frozen=True, eq=False)
class Effect:
    """Moves one parameter. A person keeps their own deviation, wherever it moves them."""

    parameter: str
    scale: Distribution
    """Within the parameter's limits."""
    in_scores: bool
    """Whether shifts are standard normal scores of `scale`, as a fit's are, and not on its link."""
    usual: Array
    """Each profile's shift, on average over the trials."""
    by_block: Mapping[str, Array]
    """Empty, unless the shift differs between blocks."""
    slope: str | None = None
    """Names the standard normal score that multiplies the shift, where this is how people's slopes differ."""

    def moved(self, values: Array, profiles: Array, block: str | None, times: Array | float = 1.0) -> Array:
        scale, by = self.scale, times * self.by_block.get(block or "", self.usual)[profiles]
        if self.in_scores:
            scores = np.interp(scale.link(values), scale.link(scale.from_normal(_SCORES)), _SCORES)
            return scale.from_normal(scores + by).clip(scale.low, scale.high)
        with np.errstate(over="ignore"):
            return scale.unlink(scale.link(values) + by).clip(scale.low, scale.high)


@dataclass(frozen=True, eq=False)
class Structure:
    covariates: Mapping[str, Array] = field(default_factory=dict)
    """For each profile: numbers, or a factor's levels as text."""
    effects: tuple[Effect, ...] = ()
    profiles: int = 1
    sources: int = 1
    """The people of a recorded study. Profile k has the covariates of number k mod so many."""
    mixing: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each correlated parameter or slope, its row of the correlations' Cholesky factor."""
    notes: tuple[str, ...] = ()
    """What could not apply in this scenario, and what was done instead."""

    def profiles_of(self, keys: Array, people: Array) -> Array:
        drawn = subkey(keys, "covariates") % np.uint64(self.profiles // self.sources)
        return drawn.astype(np.int64) * self.sources + people % self.sources

    @cached_property
    def digest(self) -> str | None:
        """None where there is no structure."""
        if not (self.covariates or self.effects or self.mixing):
            return None
        shifts = [shift for effect in self.effects for shift in (effect.usual, *effect.by_block.values())]
        names = [
            *self.covariates,
            *((effect.parameter, effect.scale) for effect in self.effects),
            self.mixing,
            *(effect.slope for effect in self.effects if effect.slope),
        ]
        arrays = (array.tobytes() for array in (*self.covariates.values(), *shifts))
        return sha256(b"".join([repr(names).encode(), *arrays])).hexdigest()
