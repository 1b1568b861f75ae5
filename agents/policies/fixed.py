"""Asks for help when confidence is below a threshold."""

from ..signals import ask_if
from ..views import Signalling
from ._common import THRESHOLD, Policy


class Me(Policy):
    threshold = THRESHOLD


def signal(me: Me, trial: Signalling) -> float:
    return ask_if(trial.ai_confidence < me.threshold)
