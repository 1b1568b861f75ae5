"""What an experiment records. Each kind says how a value is drawn, and how a fit treats a recorded one."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ..agents.distributions import Array

RATING_POINTS = 7
LEAST_RATING = 1e-5
"""The chance of any level of a scale, so that one slip of the hand cannot dominate a fit."""


@dataclass(frozen=True, kw_only=True)
class Given:
    """Not the person's doing, so a fit takes it as it is. The options say what an empty cell means.

    Without one, a setting is the scenario's, and a flag is as often 1 as in the person's other trials.
    """

    levels: Callable[[Any], Array] | None = None
    """Gives, from the `Block`, the equally likely values to sum over."""
    spread: str | None = None
    """A field for the SD of a band of those levels, with which a few bands can stand for them all."""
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
    _: KW_ONLY
    item_effect: str | None = None
    """Names the random effect that items have on it, in a fit of a table that has `item`."""


@dataclass(frozen=True)
class Number:
    """A response on a continuous scale, such as an estimate or a time.

    A fit runs the stage with the recorded value in place of the one that it draws. By default the value is
    normal: log p = −½·((value − mean) / sd)² − log(sd) − ½·log(2π).
    """

    stage: str
    """The stage that draws it. Nothing else that is scored or remembered may depend on its draws."""
    mean: str
    """The field with its expected value, which is a fit's forecast of it."""
    sd: str | None = None
    """The field with its standard deviation."""
    _: KW_ONLY
    log_density: Callable[..., None] | None = None
    """In place of `sd`, a function that is compiled as stages are, and sets `node.log_density`."""
    may_be_empty: bool = False
    """The person's stages allow for an empty cell, which they see as 0, and learn of from another field."""
    is_rating: bool = False
    """It is a share that is read on a rating's scale, and that an experiment without ratings lacks."""


def legendre(count: int) -> tuple[Array, Array]:
    """The positions and weights of Gauss-Legendre quadrature from 0 to 1."""
    positions, weights = np.polynomial.legendre.leggauss(count)
    return (positions + 1) / 2, weights / 2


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
    bound: Callable[..., None] | None = None
    """Finds the range of the hidden field that the recorded value leaves likely."""
    place: Callable[..., None]
    """Sets the hidden field and `node.density`. `data` is a node's position and weight."""
    blur: Callable[..., None] | None = None
    """Follows `place`, unless every draw that is `scaled_by` a parameter is scaled to 0."""
    pin: Callable[..., None] | None = None
    """Where the hidden field is itself a rating and is recorded, takes the place of `bound` and `place`."""
    nodes: Callable[[], tuple[Array, Array]] = lambda: legendre(8)
    """Gives the positions and weights of the quadrature."""
    bands: int = 3
    """An unknown `Given` with a `spread` is summed over so many bands of its levels."""
    rival: "Judgement | None" = None
    """Serves the humans that do not use `stage`."""
    item_effect: str | None = None
    """Names the random effect that items have on it, in a fit of a table that has `item`."""


class Node:
    """What an observation's functions share with a fit. A `Judgement`'s subclass may add working values."""

    share: float
    """The probability of this way of filling in the trial's empty cells. The density includes it."""
    likelihood: float
    density: float
    weight: float
    """The density, times the likelihood of the ratings and choices so far. `pin` begins it."""
    rated: float
    """For `pin`: the recorded rating."""
    rated_low: float
    rated_high: float
    """The beliefs between which it is given."""
    log_density: float
    """For a `Number`: the log of the density, or of the probability, of the recorded value."""


@dataclass(frozen=True, kw_only=True)
class Rating:
    """The person's noisy report of a share."""

    probability: bool = False
    """It is given in hundredths, where otherwise it is on 7 points."""
    before_choice: bool = False
    """So it is asked on every trial, and a forecast of that trial's choice may use it."""
    scored: bool = True
    asked_with: str | None = None
    """Another rating, whose trials and scale it takes in a repeat of a recorded study."""

    def draw(self, belief: Array, noise: Array | float) -> Array:
        """belief + noise, held within 0 to 1 and rounded to the scale. NaN stays NaN."""
        if self.probability:
            return np.clip(belief + noise, 0, 1).astype(float).round(2)
        return np.clip(np.rint(1 + (RATING_POINTS - 1) * (belief + noise)), 1, RATING_POINTS)


@dataclass(frozen=True, kw_only=True)
class Label:
    """A name, such as an answer."""

    response: bool = False
    """It is the person's, and so is lost on a missed trial."""
    implies: tuple[str, ...] = ()
    """Observations that a reader derives from it, and that a table therefore leaves out."""


Observation = Given | Decision | Number | Judgement | Rating | Label


@dataclass(frozen=True)
class Derivation:
    """How a reader works out an observed column that a table lacks, from others that it has."""

    sources: tuple[str, ...]
    formula: Callable[..., Array]
    """Takes an array for each source, with NaN for an empty cell and a code for each class of answer."""
    _: KW_ONLY
    unless_same: tuple[str, str] | None = None
    """Two answers. In a table that has both, the column has a value only where they differ."""


def same(one: Array, other: Array) -> Array:
    """1 where the two are equal, 0 where they differ, and NaN where either is."""
    return np.where(np.isnan(one + other), np.nan, one == other)
