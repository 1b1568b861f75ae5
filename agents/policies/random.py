"""Asks at a set rate, whatever the confidence: an uninformative control."""

from typing import Any

from ..parameters import Parameter
from ..signals import ask_if

PARAMETERS = {"rate": Parameter("share of trials on which it asks", 0.2, 0, 1)}


def signal(me: Any, trial: Any) -> float:
    return ask_if(trial.policy_draw < me.rate)
