"""Picks the earliest of five noisy arrival times (Ding's Multi-Ball Motion AI)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..distributions import Array
from ..maths import exp, sqrt
from ..parameters import Parameter
from ..views import Answering
from ._ability import STANDARD_MIX, AbilityCurve
from ._self_assessment import SelfAssessing

OPTIONS = 5
_GUESS, _DECAY, _GROWTH = 0.841621, (2.403, 0.7073), (-1.975, 0.911)
"""The coefficients of `crowding`. The first is Φ⁻¹(4/5), so that a guess is right once in five."""


class Me(SelfAssessing):
    accuracy = replace(SelfAssessing.accuracy, low=1 / OPTIONS)
    noise = Parameter(
        "noise λ on each arrival time, in place of accuracy", None, 0.02, 1000, replaces="accuracy"
    )


def error_rate(spacing: Array) -> Array:
    """1 − ∫ φ(z) ∏ₖ Φ(k·spacing − z) dz, where the spacing Δt/λ is in SDs of the noise on one arrival."""
    from scipy.special import log_ndtr

    z = np.linspace(-8, 12, 51)
    weights = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
    log_right = np.sum([log_ndtr(k * spacing[..., None] - z) for k in range(1, OPTIONS)], axis=0)
    return (-np.expm1(log_right) * weights).sum(axis=-1)


def crowding(gap: float) -> float:
    """What the three latest balls cost: Φ(gap − crowding) is within 0.0013 of 1 − `error_rate`.

    The gap between two arrivals is in SDs of the noise on their difference. It is negative for someone
    who is misled about their order.
    """
    ahead, behind = max(gap, 0.0), min(gap, 0.0)
    return _GUESS * exp(-ahead * (_DECAY[0] + _DECAY[1] * ahead)) + behind * (
        _GROWTH[0] + _GROWTH[1] * behind
    )


@cache
def _curve() -> AbilityCurve:
    def errors(log_noise: Array) -> Array:
        spacing = (1 - np.array(STANDARD_MIX)) / np.exp(log_noise)[..., None]
        return error_rate(spacing).mean(axis=-1) / (1 - 1 / OPTIONS)

    return AbilityCurve(errors, -4.5, 14)


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    if "noise" not in values:
        return {"noise": np.exp(_curve().ability(values["accuracy"], 1 / OPTIONS))}
    return {"accuracy": _curve().accuracy(np.log(values["noise"]), 1 / OPTIONS)}


def accuracy_on_levels(values: Mapping[str, Array], levels: Sequence[Array], options: int) -> Array:
    return 1 - np.mean([error_rate((1 - level) / values["noise"]) for level in levels], axis=0)


def _later_arrivals(me: Me, trial: Answering) -> tuple[float, float, float, float]:
    spacing = 1.0 - trial.difficulty
    second = spacing + me.noise * trial.noise_2
    third = 2.0 * spacing + me.noise * trial.noise_3
    fourth = 3.0 * spacing + me.noise * trial.noise_4
    fifth = 4.0 * spacing + me.noise * trial.noise_5
    return second, third, fourth, fifth


def answer(me: Me, trial: Answering) -> bool:
    """It times all five balls, unless errors are shared.

    Then the one noise that it shares with the person decides, with the same chance of being right.
    """
    second, third, fourth, fifth = _later_arrivals(me, trial)
    timed = me.noise * trial.noise < min(min(second, third), min(fourth, fifth))
    gap = sqrt(0.5) * (1.0 - trial.difficulty) / me.noise
    return timed if me.error_correlation == 0.0 else trial.noise < gap - crowding(gap)


def runner_up(me: Me, trial: Answering) -> float:
    """Which of the four later balls seems to arrive first, from 1."""
    second, third, fourth, fifth = _later_arrivals(me, trial)
    if min(second, third) < min(fourth, fifth):
        return 1.0 if second < third else 2.0
    return 3.0 if fourth < fifth else 4.0
