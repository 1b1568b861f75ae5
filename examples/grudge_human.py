"""A human model: a simulated person who learns faster from an AI's failures than from its successes.

trustsim run human=examples/grudge_human.py human.loss_rate=0.05,0.2,0.5
"""

from trustsim.agents.distributions import LogitNormal
from trustsim.agents.parameters import Parameter

# A parameter with a prior varies in population=wide, and is free in a fit.
PARAMETERS = {
    "gain_rate": Parameter("learning rate after a success", 0.05, 0, 1, prior=LogitNormal(0.05, 0.8)),
    "loss_rate": Parameter("learning rate after a failure", 0.15, 0, 1, prior=LogitNormal(0.15, 0.8)),
}
STATE = {"expectation": "how often the person expects the AI to be right"}

FIRST_IMPRESSION = 0.75


def start(me):
    """At a fresh block."""
    me.expectation = FIRST_IMPRESSION


def believe(me, percept):
    """The probability that the AI is right on this trial, before any signal."""
    return me.expectation


def learn(me, trial):
    """After a trial with feedback. The outcome is 1 if the AI was right, and 0 if not."""
    error = trial.outcome - me.expectation
    rate = me.gain_rate if error > 0 else me.loss_rate
    me.expectation += rate * error
