"""A policy: after a confident claim turns out wrong, the AI asks for help more readily for a while.

trustsim compare scenario=images policy=fixed,examples/humble_policy.py
"""

from trustsim.agents import Observing, Parameter, Policy, Signalling, State
from trustsim.agents.signals import CONFIDENT, ask_if


class Me(Policy):
    threshold = Parameter("confidence below which the AI usually asks", 0.5, 0, 1)
    remorse = Parameter("share of the way to 1 that a broken claim moves the threshold", 0.6, 0, 1)
    recovery = Parameter("share of the extra caution lost on each trial", 0.2, 0, 1)
    caution = State("from 0, as usual, to 1, always asking")


def signal(me: Me, trial: Signalling):
    """What the AI says before the person decides."""
    threshold = me.threshold + me.caution * (1 - me.threshold)
    return ask_if(trial.ai_confidence < threshold)


def observe(me: Me, trial: Observing):
    """After every trial. The outcome is 1 if the AI was right, 0 if not, and UNSEEN without feedback."""
    me.caution *= 1 - me.recovery
    if trial.signal == CONFIDENT and trial.outcome == 0:
        me.caution += me.remorse * (1 - me.caution)
