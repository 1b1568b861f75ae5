"""Asks at a set rate, whatever the confidence: an uninformative control."""

from ..parameters import Parameter
from ..signals import ask_if
from ..views import Signalling
from ._common import Policy


class Me(Policy):
    rate = Parameter("share of trials on which it asks", 0.2, 0, 1)


def signal(me: Me, trial: Signalling) -> float:
    return ask_if(trial.policy_draw < me.rate)
