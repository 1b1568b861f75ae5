"""Is right with probability chance + (1 − chance)·logistic(a − 4.5 d) (ours, after Warmsley's classes)."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from ..distributions import Array
from ..maths import logistic, normal_cdf
from ..parameters import Derived
from ..views import Answering
from ._ability import STANDARD_MIX, AbilityCurve
from ._self_assessment import SelfAssessing


class Me(SelfAssessing):
    ability = Derived("the intercept a")
    chance = Derived("1 / options, or the accuracy if that is lower")


STEEPNESS = 4.5


def miss(ability: float, difficulty: float) -> float:
    return logistic(STEEPNESS * difficulty - ability)


@cache
def _curve() -> AbilityCurve:
    def error_rate(abilities: Array) -> Array:
        return np.array([[miss(a, d) for d in STANDARD_MIX] for a in abilities]).mean(axis=1)

    return AbilityCurve(error_rate, -16, 22)


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    accuracy = values["accuracy"]
    return {"ability": _curve().ability(accuracy, 1 / options), "chance": np.minimum(accuracy, 1 / options)}


def accuracy_on_levels(values: Mapping[str, Array], levels: Sequence[Array], options: int) -> Array:
    from scipy.special import expit

    misses = sum(expit(STEEPNESS * level - values["ability"]) for level in levels) / len(levels)
    return 1 - (1 - values["chance"]) * misses


def answer(me: Me, trial: Answering) -> bool:
    return normal_cdf(-trial.noise) > (1.0 - me.chance) * miss(me.ability, trial.difficulty)
