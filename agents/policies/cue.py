"""Signals as `fixed` does, but only while reliance has lately been wrong (after Okamura and Yamada 2020)."""

from collections.abc import Mapping

from ..distributions import Array
from ..parameters import Derived, Parameter, State
from ..signals import SILENT, UNSEEN, ask_if
from ..views import Observing, Signalling
from ._common import THRESHOLD, Policy


class Me(Policy):
    threshold = THRESHOLD
    window = Parameter("how many recent trials with feedback count", 5, 1, 20, integer=True)
    mistakes = Parameter("how many over- or under-reliances among them turn it on", 2, 0, 20, integer=True)
    oldest_bit = Derived("2 to the power window − 1")
    history = State("one bit per recent trial, set for a mistake")
    recent = State("mistakes in the window")


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    return {"oldest_bit": 2.0 ** (values["window"] - 1)}


def signal(me: Me, trial: Signalling) -> float:
    return ask_if(trial.ai_confidence < me.threshold) if me.recent >= me.mistakes else SILENT


def observe(me: Me, trial: Observing) -> None:
    if trial.outcome != UNSEEN:
        mistake = abs(trial.relied - trial.outcome)
        leaving = 1.0 if me.history >= me.oldest_bit else 0.0
        me.history = 2.0 * (me.history - leaving * me.oldest_bit) + mistake
        me.recent += mistake - leaving
