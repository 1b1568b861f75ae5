"""A human model: a simulated person who learns faster from an AI's failures than from its successes.

trustsim run human=examples/grudge_human.py human.loss_rate=0.05,0.2,0.5
"""

from trustsim.agents import Human, Learning, Parameter, Percept, State
from trustsim.agents.distributions import LogitNormal

FIRST_IMPRESSION = 0.75


class Me(Human):
    # A parameter with a prior varies in population=wide, and is free in a fit.
    gain_rate = Parameter("learning rate after a success", 0.05, 0, 1, prior=LogitNormal(0.05, 0.8))
    loss_rate = Parameter("learning rate after a failure", 0.15, 0, 1, prior=LogitNormal(0.15, 0.8))
    expectation = State("how often the person expects the AI to be right")


def start(me: Me):
    """At a fresh block."""
    me.expectation = FIRST_IMPRESSION


def believe(me: Me, percept: Percept):
    """The probability that the AI is right on this trial, before any signal."""
    return me.expectation


def learn(me: Me, trial: Learning):
    """After a trial with feedback. The outcome is 1 if the AI was right, and 0 if not."""
    error = trial.outcome - me.expectation
    rate = me.gain_rate if error > 0 else me.loss_rate
    me.expectation += rate * error
