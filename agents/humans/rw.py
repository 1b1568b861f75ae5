"""Tracks the AI's accuracy with a Rescorla-Wagner rule, blind to difficulty."""

from typing import Any

from ._common import LEARNING_RATE

PARAMETERS = {"alpha": LEARNING_RATE}
STATE = {"expectation": "the expected accuracy q of the AI"}


def start(me: Any) -> None:
    me.expectation = 0.75


def believe(me: Any) -> float:
    return me.expectation


def learn(me: Any, trial: Any) -> None:
    me.expectation += me.alpha * (trial.outcome - me.expectation)
