"""Weighs stakes, confidences, ease and habit separately, as real participants do (ours).

    logit P(rely) = β₀ + β₁ ΔEU(P′, C′) + ease_bias·(½ − d) + stickiness·habit

P′ and C′ are the two confidences, stretched about 0.75 by their weights. P₀ follows a Rescorla-Wagner rule
from a free start, and the habit is a fading mean of past choices, from −1 (overrode) to 1 (relied).
"""

from dataclasses import replace

from ..choices._utility import payoffs_of, utility_difference
from ..distributions import LogitNormal, LogNormal, Normal
from ..maths import logistic
from ..parameters import Parameter, State
from ..views import Deciding, Learning
from ._common import LEARNING_RATE, Human


class Me(Human):
    beta0 = replace(Human.beta0, prior=Normal(0.3, 1.2))
    beta1 = replace(Human.beta1, default=0.08, prior=LogNormal(0.08, 0.6))
    heed = replace(Human.heed, default=0.7, prior=LogitNormal(0.7, 0.8))
    # One person's trials cannot tell these three from β₀, β₁ and heed, so by default a fit shares them.
    alpha = replace(LEARNING_RATE, shared=True)
    first_belief = Parameter(
        "belief in the AI at the start of a block", 0.65, 0, 1, prior=LogitNormal(0.65, 0.4), shared=True
    )
    ai_weight = Parameter(
        "weight on confidence in the AI; 1 is rational", 1.5, 0, 100, prior=LogNormal(1.5, 0.5), shared=True
    )
    self_weight = Parameter(
        "weight on self-confidence; 1 is rational", 0.6, 0, 100, prior=LogNormal(0.6, 0.7)
    )
    ease_bias = Parameter(
        "log odds of relying on the easiest trial against the hardest", 0, -100, 100, prior=Normal(0, 2)
    )
    stickiness = Parameter("log odds that a settled habit adds", 0, -100, 100, prior=Normal(0, 0.7))
    expectation = State("the expected accuracy q of the AI")
    habit = State("the fading mean of past choices")


PIVOT = 0.75
HABIT_RATE = 0.3


def start(me: Me) -> None:
    me.expectation = me.first_belief


def believe(me: Me) -> float:
    return me.expectation


def choose(me: Me, trial: Deciding) -> float:
    ai_right = PIVOT + me.ai_weight * (trial.confidence_in_ai - PIVOT)
    self_right = PIVOT + me.self_weight * (trial.self_confidence - PIVOT)
    gain = utility_difference(ai_right, self_right, payoffs_of(trial))
    leaning = me.ease_bias * (0.5 - trial.difficulty) + me.stickiness * me.habit
    return logistic(me.beta0 + me.beta1 * gain + leaning)


def learn(me: Me, trial: Learning) -> None:
    me.expectation += me.alpha * (trial.outcome - me.expectation)


def remember(me: Me, trial: Learning) -> None:
    me.habit += HABIT_RATE * (2.0 * trial.relied - 1.0 - me.habit)
