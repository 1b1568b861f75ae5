"""Relies with probability logistic(β₀ + β₁ ΔEU) (Ding eq. 15)."""

from ..humans._common import Human
from ..views import Deciding
from ._utility import reliance_probability


def choose(me: Human, trial: Deciding) -> float:
    return reliance_probability(me, trial.delta_eu)
