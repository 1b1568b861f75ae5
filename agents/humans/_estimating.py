"""What everyone in the estimation task has: a first estimate, confidence in it, and noise on the final one.

All of it is ours. Sizes are scores, as `agents/estimates.py` describes. For a true value t, the first
estimate is

    tracking·t + bias + an error with the SD σ.

A person senses how far off they are. The *hunch* runs from 1, for an exact estimate, toward −1, and their
confidence is `confidence` + `insight`·hunch + normal noise, held within 0 to 1.
"""

from collections.abc import Mapping
from typing import Any

from ..distributions import Array, LogitNormal, LogNormal, Normal
from ..estimates import core_share, in_either_unit
from ..parameters import Derived, Fields, Parameter

USUAL_CONFIDENCE = 0.6
USUAL_MISS = 0.6
"""About the median size of an error, in SDs of the errors."""
_RATED: dict[str, Any] = {"needs": "rated_confidence"}
_TWO_STAGE: dict[str, Any] = {"needs": "first_estimate"}


class EstimatingHuman(Fields):
    relative_noise = Parameter(
        "noise in the first estimate, as an SD in SDs of the true values",
        0.8,
        1e-4,
        1000,
        prior=LogNormal(0.7, 0.9),
    )
    noise = Parameter(
        "noise in the first estimate, as an SD in the answers' unit", None, 0, 1e30, replaces="relative_noise"
    )
    relative_bias = Parameter(
        "bias of the first estimate, in SDs of the true values", 0, -1000, 1000, prior=Normal(0, 0.6)
    )
    bias = Parameter(
        "bias of the first estimate, in the answers' unit", None, -1e30, 1e30, replaces="relative_bias"
    )
    tracking = Parameter(
        "slope of estimates on the truth, which is under 1 if they hug the middle",
        1,
        -10,
        10,
        prior=Normal(0.8, 0.3),
    )
    tails = Parameter(
        "heaviness of the errors' tails, from 0 for normal ones",
        0.45,
        0.02,
        2.5,
        prior=LogNormal(0.6, 0.5),
        shared=True,
    )
    confidence = Parameter(
        "mean confidence in the first estimate", USUAL_CONFIDENCE, -1, 2, prior=Normal(0.6, 0.2), **_RATED
    )
    insight = Parameter(
        "how far confidence follows the hunch", 0.05, -2, 2, prior=Normal(0.05, 0.1), shared=True, **_RATED
    )
    confidence_spread = Parameter(
        "SD of confidence between trials", 0.15, 0.01, 2, prior=LogNormal(0.15, 0.5), **_RATED
    )
    wobble = Parameter(
        "SD of the log odds of the weight in a compromise",
        1.3,
        0.01,
        20,
        prior=LogNormal(1, 0.5),
        **_TWO_STAGE,
    )
    roughness = Parameter(
        "share of compromises that are rough, and can fall outside the two estimates",
        0.7,
        0,
        1,
        prior=LogitNormal(0.4, 1.5),
        shared=True,
        **_TWO_STAGE,
    )
    drift = Parameter(
        "how far one's own estimate shifts in a rough compromise, as a multiple of its noise",
        0.11,
        0,
        100,
        prior=LogNormal(0.15, 1.2),
        **_TWO_STAGE,
    )
    slip_tails = Parameter(
        "heaviness of the tails of the noise on a final estimate",
        0.65,
        0.02,
        2.5,
        prior=LogNormal(0.6, 0.5),
        shared=True,
        **_TWO_STAGE,
    )
    keep_slip = Parameter("SD of the noise on a kept estimate, in SDs of the true values", 0, 0, 100)
    adopt_slip = Parameter("SD of the noise on adopted advice, in SDs of the true values", 0, 0, 100)

    noise_in_units = Derived("noise, or 0")
    noise_in_scores = Derived("relative_noise, unless noise is given")
    bias_in_units = Derived("bias, or 0")
    bias_in_scores = Derived("relative_bias, unless bias is given")
    error_core = Derived("s over the SD, under tails")
    slip_core = Derived("s over the SD, under slip_tails")

    @staticmethod
    def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
        return {
            **in_either_unit(values, "noise", "relative_noise"),
            **in_either_unit(values, "bias", "relative_bias"),
            "error_core": core_share(values["tails"]),
            "slip_core": core_share(values["slip_tails"]),
        }


class Revising:
    """The `trial` of a person's `incline`. Sizes are in SDs of the true values.

    Where no first estimate was given, the distance and the misses are root mean squares over what it might
    have been.
    """

    first_sd: float
    """σ."""
    first_rmse: float
    """The root mean square of the person's errors over all items, with their bias."""
    advice_hunch: float
    """From −1 to 1: how much nearer the truth the advice is than the first estimate."""
    felt_confidence: float
    advice_distance: float
    """Between the first estimate and the advice."""
    stated_sd: float
    """The SD of the AI's error, if its interval is an honest one of 90%. It is 0 without an interval."""


class Responding(Revising):
    """The `trial` of a person's `keep_chance` and `adopt_chance`."""

    inclination: float
    """What `incline` gave: the log odds of the weight on advice in a compromise."""


class Reviewing(Responding):
    """The `trial` of a person's `review`."""

    feedback: float
    ai_miss: float
    """How far off the advice was. It is 0 without feedback."""


def keep_chance(me: EstimatingHuman, trial: Responding) -> float:
    """The probability of keeping the first estimate."""
    return 0.0


def adopt_chance(me: EstimatingHuman, trial: Responding) -> float:
    """The probability of adopting the advice, for a person who does not keep their estimate."""
    return 0.0


def review(me: EstimatingHuman, trial: Reviewing) -> None:
    """Learns from the trial."""
