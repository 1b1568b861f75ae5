"""Moves its threshold whenever the person does not do as told (Warmsley, round one)."""

from ..maths import clip
from ..parameters import Parameter, State
from ..signals import ask_if
from ..views import Observing, Signalling
from ._common import THRESHOLD, Policy


class Me(Policy):
    threshold = THRESHOLD
    step = Parameter("how far the threshold moves", 0.05, 0, 1)
    current = State("the threshold now")


def start(me: Me) -> None:
    me.current = me.threshold


def signal(me: Me, trial: Signalling) -> float:
    return ask_if(trial.ai_confidence < me.current)


def observe(me: Me, trial: Observing) -> None:
    # Down when it asked and got no help, up when it was helped unasked.
    me.current = clip(me.current + me.step * (trial.signal - trial.relied), 0.0, 1.0)
