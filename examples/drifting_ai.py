"""An AI: a classifier that gets worse as the world drifts from its training data, and does not know it.

trustsim run ai=examples/drifting_ai.py ai.drift=0,0.02,0.04 policy=fixed
"""

from trustsim.agents import AI, Answering, Assessing, Parameter, State
from trustsim.agents.maths import logistic, normal_cdf

STEEPNESS = 3


class Me(AI):
    skill = Parameter("log odds of being right on the easiest item, when new", 4, -5, 10)
    drift = Parameter("log odds lost on each trial", 0.02, 0, 1)
    insight = Parameter("how far confidence rises when right, in noise SDs", 2, 0, 10, needs="confidence")
    age = State("trials answered since the last fresh block")


def log_odds_when_new(me: Me, trial: Answering):
    return me.skill - STEEPNESS * trial.difficulty


def answer(me: Me, trial: Answering):
    """Whether the AI is right. Drawing on `trial.noise` lets ai.error_correlation work."""
    chance = logistic(log_odds_when_new(me, trial) - me.drift * me.age)
    me.age += 1
    return normal_cdf(trial.noise) < chance


def assess(me: Me, trial: Assessing):
    """Its confidence, which is calibrated until it drifts."""
    evidence = me.insight * (trial.ai_correct - 0.5) + trial.confidence_noise
    return logistic(log_odds_when_new(me, trial) + me.insight * evidence)
