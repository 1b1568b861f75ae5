"""What an experiment records, and what a right or wrong answer leaves likely of the person's mind."""

from typing import Any

import numpy as np

from ....agents import Doubting
from ....agents.distributions import Array
from ....agents.humans._doubt import confidence_at, feel, noise_at, strengths
from ....agents.humans._perception import given_luck, sense
from ....agents.maths import normal_between, normal_cdf, normal_pdf, sqrt
from ...observations import Decision, Given, Judgement, Node, Rating
from ...payoffs import Payoffs
from .fields import Trial

REACH = 3.5
"""How far the nodes reach, in SDs of the hidden field."""
FARTHEST_CUT = 9.0
_LEAST_CONFIDENCE = 1e-12


class PerceptNode(Node):
    """x′ = origin + scale·z, for z from `lowest` to `lowest + span`. The answer happens when z > cut."""

    sigma: float
    origin: float
    scale: float
    lowest: float
    span: float
    cut: float
    steepness: float


def answer_likelihood(me: Any, trial: Trial, node: PerceptNode) -> None:
    side = 2.0 * trial.human_correct - 1.0
    mean, sd = given_luck(me.error_correlation, trial.ai_luck, trial.luck_share)
    node.sigma = sqrt(me.sigma_h * me.sigma_h * sd * sd + trial.difficulty_sd * trial.difficulty_sd)
    node.origin = sense(trial.difficulty, me.handicap + trial.impairment, me.sigma_h, mean + trial.guess)
    node.cut = side * node.origin / node.sigma if side != 0.0 else -100.0
    node.likelihood = normal_cdf(-node.cut)


def bound_percept(me: Any, trial: Trial, node: PerceptNode) -> None:
    spread = sqrt(node.sigma * node.sigma + me.sigma_m * me.sigma_m)
    shared, private = node.sigma / spread, me.sigma_m / spread
    cut = min(node.cut, FARTHEST_CUT)
    direction = -1.0 if trial.human_correct > 0.5 else 1.0
    node.origin += direction * node.sigma * (node.cut - cut)
    node.scale = direction * spread
    node.lowest = max(shared * cut - 2.5 * private, -REACH) if cut > -REACH else -REACH
    top = shared * max(cut, 0.0) + REACH * private
    node.span = sqrt(top * top + REACH * REACH * shared * shared) - node.lowest
    node.steepness = shared / max(private, 1e-6)
    node.cut = cut / max(private, 1e-6)


def place_percept(trial: Trial, node: PerceptNode, data: Array) -> None:
    z = node.lowest + node.span * data[0]
    trial.percept = node.origin + node.scale * z
    node.density = node.share * node.span * data[1] * normal_pdf(z)


def blur_percept(node: PerceptNode, data: Array) -> None:
    """With σ_m > 0, the answer weights x′ by a Φ instead of cutting it off."""
    node.density *= normal_cdf(node.steepness * (node.lowest + node.span * data[0]) - node.cut)


class ConfidenceNode(Node):
    centre: float
    """The mean of C."""


def doubt_likelihood(me: Any, trial: Trial, node: ConfidenceNode) -> None:
    side = 2.0 * trial.human_correct - 1.0
    mean, sd = given_luck(me.error_correlation, trial.ai_luck, trial.luck_share)
    strength, margin = strengths(me, trial.difficulty, trial.difficulty_sd, trial.impairment, trial.guess)
    node.likelihood = normal_cdf(side * (margin - mean) / sd) if side != 0.0 else 1.0
    node.centre = feel(me, trial.difficulty, strength, margin, trial.human_correct)


def place_confidence(me: Doubting, trial: Trial, node: ConfidenceNode, data: Array) -> None:
    trial.self_confidence = confidence_at(me, node.centre, data[0])
    node.density = node.share * node.likelihood * data[1]


def pin_confidence(me: Doubting, trial: Trial, node: ConfidenceNode) -> None:
    low, high = noise_at(me, node.centre, node.rated_low), noise_at(me, node.centre, node.rated_high)
    trial.self_confidence = node.rated
    node.density = node.share * node.likelihood
    node.weight = node.density * (normal_between(low, high) + _LEAST_CONFIDENCE)


def _feedback(row: Any) -> Array:
    return np.where(row.feedback_always == row.feedback_relied, row.feedback_always, row.relied)


OBSERVATIONS = {
    "difficulty": Given(levels=lambda block: block.levels, spread="difficulty_sd"),
    "human_correct": Judgement(
        "answer",
        "percept",
        likelihood=answer_likelihood,
        bound=bound_percept,
        place=place_percept,
        blur=blur_percept,
        item_effect="ease",
        rival=Judgement(
            "doubt",
            "self_confidence",
            likelihood=doubt_likelihood,
            place=place_confidence,
            pin=pin_confidence,
            bands=1,
            nodes=lambda: np.polynomial.hermite_e.hermegauss(4),
        ),
    ),
    "ai_correct": Given(shown_by="feedback"),
    "relied": Decision("act", "p_rely", item_effect="pull"),
    "signal": Given(),
    "ai_confidence": Given(),
    "feedback": Given(otherwise=_feedback),
    **{f"pay_{name}": Given() for name in Payoffs._fields},
    "self_confidence": Rating(before_choice=True),
    "confidence_in_ai": Rating(),
    "trust": Rating(),
}
