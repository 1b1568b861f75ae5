"""Counts the AI's successes and failures, with a weight on each (Guo and Yang, arXiv:2007.13151)."""

from ..distributions import LogNormal
from ..parameters import Parameter, State
from ..views import Learning
from ._common import Human


class Me(Human):
    w_success = Parameter("weight w_s of a success", 1, 0, 1000, prior=LogNormal(1, 0.5))
    w_failure = Parameter("weight w_f of a failure", 2, 0, 1000, prior=LogNormal(2, 0.5))
    successes = State("weighted count a of successes")
    failures = State("weighted count b of failures")


def start(me: Me) -> None:
    me.successes = 3.0
    me.failures = 1.0


def believe(me: Me) -> float:
    return me.successes / (me.successes + me.failures)


def learn(me: Me, trial: Learning) -> None:
    me.successes += me.w_success * trial.outcome
    me.failures += me.w_failure * (1.0 - trial.outcome)
