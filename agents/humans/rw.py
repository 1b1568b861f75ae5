"""Tracks the AI's accuracy with a Rescorla-Wagner rule, blind to difficulty."""

from ..parameters import State
from ..views import Learning
from ._common import LEARNING_RATE, Human


class Me(Human):
    alpha = LEARNING_RATE
    expectation = State("the expected accuracy q of the AI")


def start(me: Me) -> None:
    me.expectation = 0.75


def believe(me: Me) -> float:
    return me.expectation


def learn(me: Me, trial: Learning) -> None:
    me.expectation += me.alpha * (trial.outcome - me.expectation)
