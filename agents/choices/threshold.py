"""Relies exactly when that probability exceeds the person's threshold (Ding eq. 16)."""

from typing import Any

from ..parameters import Parameter
from ._utility import reliance_probability

PARAMETERS = {"threshold": Parameter("P(rely) above which the person relies", 0.5, 0, 1)}


def choose(me: Any, trial: Any) -> float:
    return 1.0 if reliance_probability(me, trial.delta_eu) > me.threshold else 0.0
