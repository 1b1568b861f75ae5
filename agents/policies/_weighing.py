"""Which member is right, given both answers, both confidences and each member's record so far (ours).

A trial has four outcomes, whose probabilities are in proportion to these weights:

    both right: A·H·e^λ        only the AI: A        only the person: H        neither: 1

    ln A = a₀ + a₁·logit c − λ·h̄        ln H = h₀ + h₁·(C − 0.7)

c is the AI's confidence, and C the person's. λ says how far the two fail together, and h̄ is the person's
usual accuracy, so that a calibrated AI has a₀ = 0 and a₁ = 1.
Two answers agree if both are right, or if both are wrong in the same way.

The two calibration lines, (a₀, a₁) and (h₀, h₁), are learnt for each person by an extended Kalman filter,
which is online Bayesian logistic regression. Without feedback, the probability of each outcome given the
agreement stands in for the outcome itself. Kerrigan, Smyth and Steyvers (2021) combine the two members with
a calibration that is fitted beforehand.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..distributions import Array
from ..maths import clip, exp, logistic, logit, sqrt
from ..parameters import Derived, Parameter, Scratch, State
from ..signals import UNSEEN
from ..views import Responding, Reviewing, Signalling
from ._common import FOUND_POSITIVE, Policy

# These five constants were tuned on `TUNING` in benchmarks/policy_worlds.py.
SHARED_ERRORS = 1.75
"""λ, the log odds ratio between the two members' being right."""
SHARED_OFFSET = 1.4
"""What the logit of a person's accuracy exceeds h₀ by, since beside a usual AI most of it is shared."""
AI_SLOPE_SD = 0.85
"""The prior SD of a₁, in SDs of a₀."""
SLOPE_PER_LEVEL = 2.8
"""Better people's confidence says more: h₁ is expected to rise by so much with each unit of h₀."""
HUMAN_SLOPE_SD = 3.6
"""The prior SD of the rest of h₁, in SDs of h₀."""
USUAL_CONFIDENCE = 0.7
SHARED_LURES = 0.4
"""How often, beyond chance, two wrong answers are the same one."""
SUREST = 0.9999
LARGEST_LOG_WEIGHT = 20.0
PRIOR = ("human_accuracy", "human_spread", "insight", "ai_offset", "ai_scale", "miscalibration")
"""The parameters of the prior over the two lines. `optimize` estimates them from the log loss, because a
search for the best team would bend them until the AI's chances were flattering."""


class Weighing(Policy):
    """The `me` of a policy that weighs the two members' answers."""

    lead = Parameter("log odds by which the AI's answer must be the likelier for it to step in", 0, -4, 4)
    positive_lead = Parameter(
        "with two classes, takes its place where the AI's answer is positive", None, -4, 4, needs="classes"
    )
    human_accuracy = Parameter("the accuracy expected of a new person", 0.75, 0.05, 0.99, tuned=False)
    human_spread = Parameter(
        "how far a person may differ from that, as an SD in log odds", 0.7, 0, 2, tuned=False
    )
    insight = Parameter(
        "log odds of being right expected per unit of a new person's confidence", 3.3, 0, 20, tuned=False
    )
    ai_offset = Parameter(
        "log odds added to the AI's confidence; negative for an overconfident AI", 0, -6, 6, tuned=False
    )
    ai_scale = Parameter("what the log odds of its confidence are first multiplied by", 1, 0, 3, tuned=False)
    miscalibration = Parameter(
        "how far the AI's confidence may still be off, as an SD in log odds",
        0.3,
        0,
        2,
        tuned=False,
    )
    first_level = Derived("h₀ for a new person")
    same_error = Derived("the probability that two wrong answers agree")

    ai_level = State("a₀")
    ai_slope = State("a₁")
    human_level = State("h₀")
    human_slope = State("h₁")
    ai_level_variance = Scratch("of the estimate of a₀")
    ai_slope_variance = Scratch("of that of a₁")
    ai_covariance = Scratch("of the two")
    human_level_variance = Scratch("of the estimate of h₀")
    human_slope_variance = Scratch("of that of h₁")
    human_covariance = Scratch("of the two")

    found_positive = FOUND_POSITIVE
    ai_evidence = Scratch("logit c")
    for_ai = Scratch("ln A")
    human_evidence = Scratch("C − 0.7")
    ai_expected = Scratch("the probability that the AI is right, before the answers are compared")
    human_expected = Scratch("the same for the person")
    ai_chance = Scratch("the probability that the AI is right, once they are")
    human_chance = Scratch("the same for the person")


class Line(NamedTuple):
    """A normal posterior over the level and the slope of a calibration line."""

    level: float
    slope: float
    level_variance: float
    slope_variance: float
    covariance: float


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    accuracy = values["human_accuracy"]
    return {
        "positive_lead": values.get("positive_lead", values["lead"]),
        "first_level": np.log(accuracy / (1 - accuracy)) - SHARED_OFFSET,
        "same_error": np.array(SHARED_LURES + (1 - SHARED_LURES) / (options - 1)),
    }


def start(me: Weighing) -> None:
    me.ai_level, me.ai_slope = me.ai_offset, me.ai_scale
    me.ai_level_variance = me.miscalibration * me.miscalibration
    me.ai_slope_variance = me.ai_level_variance * (AI_SLOPE_SD * AI_SLOPE_SD)
    me.human_level, me.human_slope = me.first_level, me.insight
    me.human_level_variance = variance = me.human_spread * me.human_spread
    me.human_slope_variance = variance * (SLOPE_PER_LEVEL * SLOPE_PER_LEVEL + HUMAN_SLOPE_SD * HUMAN_SLOPE_SD)
    me.human_covariance = variance * SLOPE_PER_LEVEL


def _ai_line(me: Weighing) -> Line:
    return Line(me.ai_level, me.ai_slope, me.ai_level_variance, me.ai_slope_variance, me.ai_covariance)


def _human_line(me: Weighing) -> Line:
    return Line(
        me.human_level, me.human_slope, me.human_level_variance, me.human_slope_variance, me.human_covariance
    )


def _variance_at(line: Line, evidence: float) -> float:
    return line.level_variance + evidence * (2.0 * line.covariance + evidence * line.slope_variance)


def lead_error(me: Weighing) -> float:
    """The posterior SD of the lead that `weigh` last gave."""
    variance = _variance_at(_ai_line(me), me.ai_evidence) + _variance_at(_human_line(me), me.human_evidence)
    return sqrt(max(variance, 0.0))


def weigh_ai(me: Weighing, trial: Signalling) -> None:
    """Notes ln A. It is apart from `weigh`, because two short loops are quicker than one long one."""
    me.ai_evidence = logit(clip(trial.ai_confidence, 1.0 - SUREST, SUREST))
    usual_accuracy = logistic(me.human_level + SHARED_OFFSET)
    me.for_ai = me.ai_level + me.ai_slope * me.ai_evidence - SHARED_ERRORS * usual_accuracy


def weigh(me: Weighing, trial: Responding) -> float:
    """Notes each member's chance of being right, and returns the AI's lead beyond the one that it needs.

    That lead is ln A − ln H: the log odds that the AI is right, if just one of the two is.
    """
    me.human_evidence = trial.self_confidence - USUAL_CONFIDENCE
    for_human = me.human_level + me.human_slope * me.human_evidence
    only_ai = exp(clip(me.for_ai, -LARGEST_LOG_WEIGHT, LARGEST_LOG_WEIGHT))
    only_human = exp(clip(for_human, -LARGEST_LOG_WEIGHT, LARGEST_LOG_WEIGHT))
    both = only_ai * only_human * exp(SHARED_ERRORS)

    share = 1.0 / (both + only_ai + only_human + 1.0)
    me.ai_expected, me.human_expected = (both + only_ai) * share, (both + only_human) * share
    agreed, differ = trial.agreed, 1.0 - trial.agreed
    share = 1.0 / (agreed * (both + me.same_error) + differ * (only_ai + only_human + (1.0 - me.same_error)))
    me.ai_chance = (agreed * both + differ * only_ai) * share
    me.human_chance = (agreed * both + differ * only_human) * share

    needed = me.found_positive * me.positive_lead + (1.0 - me.found_positive) * me.lead
    return me.for_ai - for_human - needed


def _revised(line: Line, evidence: float, expected: float, chance: float, outcome: float, met: float) -> Line:
    """One step of the filter. `chance` stands in for an unseen outcome, and nothing moves unless `met` is 1.

    An outcome carries the information p·(1 − p). For what stands in, it is taken as the squared surprise.
    """
    surprise = met * ((chance if outcome == UNSEEN else outcome) - expected)
    information = surprise * surprise if outcome == UNSEEN else met * expected * (1.0 - expected)
    of_level = line.level_variance + line.covariance * evidence
    of_slope = line.covariance + line.slope_variance * evidence
    damping = 1.0 / (1.0 + information * (of_level + of_slope * evidence))
    step, gain = surprise * damping, information * damping
    return Line(
        line.level + step * of_level,
        line.slope + step * of_slope,
        line.level_variance - gain * of_level * of_level,
        line.slope_variance - gain * of_slope * of_slope,
        line.covariance - gain * of_level * of_slope,
    )


def learn_calibration(me: Weighing, trial: Reviewing) -> None:
    """Revises both calibration lines, after a trial that the person answered."""
    ai, human = _ai_line(me), _human_line(me)
    me.ai_level, me.ai_slope, me.ai_level_variance, me.ai_slope_variance, me.ai_covariance = _revised(
        ai, me.ai_evidence, me.ai_expected, me.ai_chance, trial.outcome, trial.handed_over
    )
    me.human_level, me.human_slope, me.human_level_variance, me.human_slope_variance, me.human_covariance = (
        _revised(
            human,
            me.human_evidence,
            me.human_expected,
            me.human_chance,
            trial.first_outcome,
            trial.handed_over,
        )
    )
