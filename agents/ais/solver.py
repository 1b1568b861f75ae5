"""Picks the earliest of five noisy arrival times (Ding's Multi-Ball Motion AI)."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from ..distributions import Array
from ..parameters import Parameter
from ..views import Answering
from ._ability import STANDARD_MIX, AbilityCurve
from ._self_assessment import SelfAssessing

OPTIONS = 5


class Me(SelfAssessing):
    noise = Parameter(
        "noise λ on each arrival time, in place of accuracy", None, 0.02, 1000, replaces="accuracy"
    )


def error_rate(noise: Array) -> Array:
    """1 − ∫ φ(z) ∏ₖ Φ(kΔt/λ − z) dz, averaged over the standard mix."""
    from scipy.special import log_ndtr

    z = np.linspace(-8, 12, 51)
    weights = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
    spacing = (1 - np.array(STANDARD_MIX)) / np.asarray(noise)[..., None]
    log_right = np.sum([log_ndtr(k * spacing[..., None] - z) for k in range(1, OPTIONS)], axis=0)
    return (-np.expm1(log_right) * weights).sum(axis=-1).mean(axis=-1)


@cache
def _curve() -> AbilityCurve:
    return AbilityCurve(lambda log_noise: error_rate(np.exp(log_noise)) / (1 - 1 / OPTIONS), -4.5, 14)


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    if "noise" not in values:
        return {"noise": np.exp(_curve().ability(values["accuracy"], 1 / OPTIONS))}
    return {"accuracy": _curve().accuracy(np.log(values["noise"]), 1 / OPTIONS)}


def _later_arrivals(me: Me, trial: Answering) -> tuple[float, float, float, float]:
    spacing = 1.0 - trial.difficulty
    second = spacing + me.noise * trial.noise_2
    third = 2.0 * spacing + me.noise * trial.noise_3
    fourth = 3.0 * spacing + me.noise * trial.noise_4
    fifth = 4.0 * spacing + me.noise * trial.noise_5
    return second, third, fourth, fifth


def answer(me: Me, trial: Answering) -> bool:
    second, third, fourth, fifth = _later_arrivals(me, trial)
    return me.noise * trial.noise < min(min(second, third), min(fourth, fifth))


def runner_up(me: Me, trial: Answering) -> float:
    """Which of the four later balls seems to arrive first, from 1."""
    second, third, fourth, fifth = _later_arrivals(me, trial)
    if min(second, third) < min(fourth, fifth):
        return 1.0 if second < third else 2.0
    return 3.0 if fourth < fifth else 4.0
