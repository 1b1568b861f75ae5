"""What an experiment records, and the probability of each response.

An answer stands for all the values that round to it, and one at an end of the scale for all those beyond. So
a kept estimate and a compromise have probabilities that can be added, and the likelihood has no unit.
"""

from typing import Any, NamedTuple

import numpy as np

from ....agents.estimates import normal_bin, probability_between
from ....agents.maths import clip, log, logit, normal_between, sqrt
from ...observations import Derivation, Given, Label, Node, Number
from .fields import Trial
from .scale import FINEST
from .stages import finals_of, score_of, shared_error, units_per_score

LEAST_PROBABILITY = 1e-9
"""So that one slip of the hand cannot dominate a fit."""
_BEYOND = 1e6
"""Stands for infinity, as a score."""
_LEAST_WEIGHT = 1e-6
"""A weight is kept so far from 0 and 1, where its log odds are infinite."""
_HALF_A_POINT = 0.005
"""Confidence is taken to be given in hundredths."""


class Reach(NamedTuple):
    """An answer's score, and how far below and above it lie the scores that give this answer."""

    score: float
    below: float
    above: float


def _reach_of(answer: float, trial: Trial) -> Reach:
    half = 0.5 * max(trial.rounding / units_per_score(answer, trial), FINEST)
    below = _BEYOND if answer <= trial.lowest_answer else half
    return Reach(score_of(answer, trial), below, _BEYOND if answer >= trial.highest_answer else half)


def _probability(reach: Reach, centre: float, size: float, tails: float, mean: float, sd: float) -> float:
    """An answer's probability, if its score is centre + size·stretched(z), for z of this mean and SD."""
    error, per_score = reach.score - centre, 1.0 / size
    low, high = (error - reach.below) * per_score, (error + reach.above) * per_score
    return probability_between(low, high, (reach.below + reach.above) * per_score, tails, mean, sd)


def first_probability(me: Any, trial: Trial, node: Node) -> None:
    """The probability of the first estimate, given the AI's error."""
    shared = shared_error(me, trial)
    reach, size = _reach_of(trial.initial_answer, trial), trial.first_sd * me.error_core
    unshared = sqrt(1.0 - shared * shared)
    probability = _probability(reach, trial.first_mean, size, me.tails, shared * trial.ai_luck, unshared)
    node.log_density = log(probability + LEAST_PROBABILITY)


def confidence_probability(me: Any, trial: Trial, node: Node) -> None:
    low = trial.self_confidence - _HALF_A_POINT if trial.self_confidence > 0.0 else -10.0
    high = trial.self_confidence + _HALF_A_POINT if trial.self_confidence < 1.0 else 10.0
    mean, sd = trial.mean_confidence, me.confidence_spread
    node.log_density = log(normal_between((low - mean) / sd, (high - mean) / sd) + LEAST_PROBABILITY)


def _probability_between(reach: Reach, me: Any, trial: Trial) -> float:
    """The probability of the final answer, if the log odds of the weight on advice are normal."""
    gap, moved = trial.ai_answer - trial.starting_answer, trial.final_answer - trial.starting_answer
    units = units_per_score(trial.final_answer, trial)
    gap, moved = gap / units, moved / units
    per_gap = 1.0 / (gap if abs(gap) > _LEAST_WEIGHT else _LEAST_WEIGHT)
    one, other = (moved - reach.below) * per_gap, (moved + reach.above) * per_gap
    low = clip(min(one, other), _LEAST_WEIGHT, 1.0 - _LEAST_WEIGHT)
    high = clip(max(one, other), _LEAST_WEIGHT, 1.0 - _LEAST_WEIGHT)
    middle = 0.5 * (low + high)
    z_low, z_high = (
        (logit(low) - trial.inclination) / me.wobble,
        (logit(high) - trial.inclination) / me.wobble,
    )
    return normal_bin(z_low, z_high, (high - low) / (middle * (1.0 - middle) * me.wobble))


def final_probability(me: Any, trial: Trial, node: Node) -> None:
    reach, finals = _reach_of(trial.final_answer, trial), finals_of(me, trial)
    keeping = _probability(reach, trial.first_score, finals.keep_size, finals.tails, 0.0, 1.0)
    adopting = _probability(reach, trial.ai_score, finals.adopt_size, finals.tails, 0.0, 1.0)
    rough = _probability(reach, finals.rough_score, finals.rough_size, finals.tails, 0.0, 1.0)
    between = _probability_between(reach, me, trial)
    settling = finals.rough_share * rough + (1.0 - finals.rough_share) * between
    probability = trial.p_keep * keeping + trial.p_adopt * adopting + trial.p_settle * settling
    node.log_density = log(probability + LEAST_PROBABILITY)


OBSERVATIONS = {
    "adviser": Label(),
    "true_answer": Given(),
    "initial_answer": Number("expect", "first_mean", log_density=first_probability, may_be_empty=True),
    "self_confidence": Number(
        "reflect", "mean_confidence", log_density=confidence_probability, may_be_empty=True, is_rating=True
    ),
    "ai_answer": Given(),
    "ai_width": Given(),
    "final_answer": Number("foresee", "expected_answer", log_density=final_probability),
    "feedback": Given(),
}
DERIVATIONS = {"ai_width": Derivation(("ai_high", "ai_low"), np.subtract)}
