"""What an experiment records. Each kind says how a value is drawn, and how a fit treats a recorded one."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ..agents.distributions import Array

RATING_POINTS = 7


@dataclass(frozen=True, kw_only=True)
class Given:
    """Not the person's doing, so a fit takes it as it is. The options say what an empty cell means.

    Without one, a setting is the scenario's, and a flag is as often 1 as in the person's other trials.
    """

    levels: Callable[[Any], Array] | None = None
    """Gives, from the `Block`, the equally likely values to sum over."""
    otherwise: Callable[[Any], Array] | None = None
    """Gives the value from the trial's other fields, as attributes."""
    shown_by: str | None = None
    """A flag without which the person never learns the value."""


@dataclass(frozen=True)
class Decision:
    """A flag that is 1 with the probability in another field."""

    stage: str
    """The stage that draws it."""
    probability: str


@dataclass(frozen=True)
class Judgement:
    """A flag that follows from a hidden field, which later stages read and so a fit must integrate out.

    A task has at most one. Its functions are compiled as stages are, and see an empty cell as 0.5.
    """

    stage: str
    """The stage that draws it and the hidden field. A fit runs the functions below in its place."""
    hidden: str
    _: KW_ONLY
    likelihood: Callable[..., None]
    """Sets `node.likelihood`, the probability of the recorded value."""
    bound: Callable[..., None]
    """Finds the range of the hidden field that the recorded value leaves likely."""
    place: Callable[..., None]
    """Sets the hidden field and `node.density`. `data` is a position in [0, 1] and its quadrature weight."""
    blur: Callable[..., None]
    """Follows `place`, unless every draw that is `scaled_by` a parameter is scaled to 0."""


class Node:
    """What a `Judgement`'s functions share with a fit. A subclass may add working values."""

    share: float
    """The probability of this way of filling in the trial's empty cells. The density includes it."""
    likelihood: float
    density: float


@dataclass(frozen=True)
class Rating:
    """The person's noisy report of a share. A fit compares it with the model, and does not score it."""

    def draw(self, belief: Array, noise: Array | float) -> Array:
        """1 + 6·(belief + noise), rounded and held within 1 to 7. NaN stays NaN."""
        return np.clip(np.rint(1 + (RATING_POINTS - 1) * (belief + noise)), 1, RATING_POINTS)


Observation = Given | Decision | Judgement | Rating
