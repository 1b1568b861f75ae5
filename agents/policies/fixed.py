"""Asks for help when confidence is below a threshold."""

from typing import Any

from ..signals import ask_if
from ._common import THRESHOLD

PARAMETERS = {"threshold": THRESHOLD}


def signal(me: Any, trial: Any) -> float:
    return ask_if(trial.ai_confidence < me.threshold)
