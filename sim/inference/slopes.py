"""What the chains need of the likelihood: its value and gradient for every person, in every chain."""

from collections.abc import Callable
from typing import NamedTuple

from ...agents.distributions import Array


class Slopes(NamedTuple):
    log_likelihoods: Array
    """(chain, person)."""
    of_people: Array
    """(chain, coordinate, person)."""
    of_trials: Array
    """(chain, item effect, trial): the slopes in the effects of that trial's item."""


SlopeFunction = Callable[[Array, Array], Slopes]
"""Takes coordinates as (chain, coordinate, person), and effects as (chain, item effect, item)."""
