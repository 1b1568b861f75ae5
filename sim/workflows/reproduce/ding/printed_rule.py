"""Ding's eqs. 7-13 exactly as printed, to show why `bayes` corrects them. It is loaded as a plug-in.

The error is o − σ_AI, the slope has eq. 13's sign, and eq. 8 takes the signed level. Only the bounds on a
step are ours, and they are those of `bayes`.
"""

# A plug-in imports by full name, which pyright cannot follow inside this source tree.
# pyright: reportMissingImports=false

from typing import Any

from trustsim.agents import Human, Scratch, State
from trustsim.agents.humans._common import LEARNING_RATE
from trustsim.agents.humans._perception import LEVELS
from trustsim.agents.humans.bayes import revised_noise
from trustsim.agents.maths import NORMAL_PEAK, exp, logistic, normal_cdf


class Me(Human):
    alpha = LEARNING_RATE
    sigma_ai = State("the person's estimate σ_AI of the AI's noise")
    slope = Scratch("D, as in eq. 13")


def start(me: Any) -> None:
    me.sigma_ai = me.sigma_h


def believe(me: Any, percept: Any) -> float:
    precision = 1.0 / (me.sigma_h * me.sigma_h + me.sigma_m * me.sigma_m)
    belief, slope = 0.0, 0.0
    for j in range(10):
        # A level and its mirror image share one weight; this is the negative one's part of it.
        easy = logistic(-2.0 * percept.value * LEVELS[j] * precision)
        weight, z = percept.weights[j] / percept.total, LEVELS[j] / me.sigma_ai
        belief += weight * (easy * normal_cdf(z) + (1.0 - easy) * normal_cdf(-z))
        slope += weight * (2.0 * easy - 1.0) * z / me.sigma_ai * NORMAL_PEAK * exp(-0.5 * z * z)
    me.slope = slope
    return min(belief, 1.0)


def learn(me: Any, trial: Any) -> None:
    # revised_noise needs a negative slope, so the slope's sign moves to the error.
    error = trial.outcome - me.sigma_ai
    me.sigma_ai = revised_noise(me.sigma_ai, me.alpha, -error if me.slope > 0.0 else error, -abs(me.slope))
