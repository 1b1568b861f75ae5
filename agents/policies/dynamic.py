"""Moves its threshold whenever the person does not do as told (Warmsley, round one)."""

from typing import Any

from ..maths import clip
from ..parameters import Parameter
from ..signals import ask_if
from ._common import THRESHOLD

PARAMETERS = {"threshold": THRESHOLD, "step": Parameter("how far the threshold moves", 0.05, 0, 1)}
STATE = {"current": "the threshold now"}


def start(me: Any) -> None:
    me.current = me.threshold


def signal(me: Any, trial: Any) -> float:
    return ask_if(trial.ai_confidence < me.current)


def observe(me: Any, trial: Any) -> None:
    # Down when it asked and got no help, up when it was helped unasked.
    me.current = clip(me.current + me.step * (trial.signal - trial.relied), 0.0, 1.0)
