"""Relies with probability logistic(β₀ + β₁ ΔEU) (Ding eq. 15)."""

from typing import Any

from ._utility import reliance_probability


def choose(me: Any, trial: Any) -> float:
    return reliance_probability(me, trial.delta_eu)
