"""Relies exactly when that probability exceeds the person's threshold (Ding eq. 16)."""

from ..humans._common import Human
from ..parameters import Parameter
from ..views import Deciding
from ._utility import reliance_probability


class Me(Human):
    threshold = Parameter("P(rely) above which the person relies", 0.5, 0, 1)


def choose(me: Me, trial: Deciding) -> float:
    return 1.0 if reliance_probability(me, trial.delta_eu) > me.threshold else 0.0
