"""What an experiment records, and the probability of each response.

An answer stands for all the values that round to it, and one at an end of the scale for all those beyond. So
a kept estimate and a compromise have probabilities that can be added, and the likelihood has no unit.
"""

from typing import Any

import numpy as np

from ....agents.estimates import probability_between
from ....agents.maths import log, normal_between, sqrt
from ...observations import Derivation, Given, Label, Node, Number
from .fields import Trial
from .scale import FINEST
from .stages import finals_of, score_of, units_per_score

LEAST_PROBABILITY = 1e-9
"""So that one slip of the hand cannot dominate a fit."""
_BEYOND = 1e6
"""Stands for infinity, as a score."""
_HALF_A_POINT = 0.005
"""Confidence is taken to be given in hundredths."""


def _reach_of(answer: float, trial: Trial) -> tuple[float, float, float]:
    """An answer's score, and how far below and above that lie the scores which give it."""
    half = 0.5 * max(trial.rounding / units_per_score(answer, trial), FINEST)
    below = _BEYOND if answer <= trial.lowest_answer else half
    return score_of(answer, trial), below, _BEYOND if answer >= trial.highest_answer else half


def _probability(
    reach: tuple[float, float, float], centre: float, size: float, tails: float, mean: float, sd: float
) -> float:
    """The probability of an answer, if it is centre + size·stretched(z), and z has this mean and SD."""
    score, below, above = reach
    error, per_score = score - centre, 1.0 / size
    low, high = (error - below) * per_score, (error + above) * per_score
    return probability_between(low, high, (below + above) * per_score, tails, mean, sd)


def first_probability(me: Any, trial: Trial, node: Node) -> None:
    """Given the AI's error. A trial without an AI has a luck of exactly 0, and shares nothing."""
    shared = 0.0 if trial.ai_luck == 0.0 else me.error_correlation
    reach, size = _reach_of(trial.initial_answer, trial), trial.first_sd * me.error_core
    unshared = sqrt(1.0 - shared * shared)
    probability = _probability(reach, trial.first_mean, size, me.tails, shared * trial.ai_luck, unshared)
    node.log_density = log(probability + LEAST_PROBABILITY)


def confidence_probability(me: Any, trial: Trial, node: Node) -> None:
    low = trial.self_confidence - _HALF_A_POINT if trial.self_confidence > 0.0 else -10.0
    high = trial.self_confidence + _HALF_A_POINT if trial.self_confidence < 1.0 else 10.0
    mean, sd = trial.mean_confidence, me.confidence_spread
    node.log_density = log(normal_between((low - mean) / sd, (high - mean) / sd) + LEAST_PROBABILITY)


def final_probability(me: Any, trial: Trial, node: Node) -> None:
    reach, finals = _reach_of(trial.final_answer, trial), finals_of(me, trial)
    keeping = _probability(reach, trial.first_score, finals.keep_size, finals.tails, 0.0, 1.0)
    adopting = _probability(reach, trial.ai_score, finals.adopt_size, finals.tails, 0.0, 1.0)
    settling = _probability(reach, finals.compromise, finals.settle_size, finals.tails, 0.0, 1.0)
    probability = settling + trial.p_keep * (keeping - settling) + trial.p_adopt * (adopting - settling)
    node.log_density = log(max(probability, 0.0) + LEAST_PROBABILITY)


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
