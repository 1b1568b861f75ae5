"""What an experiment records, and the range of percepts that a right or wrong answer leaves likely."""

import numpy as np

from ....agents import Human
from ....agents.distributions import Array
from ....agents.humans._perception import sense
from ....agents.maths import normal_cdf, normal_pdf, sqrt
from ...observations import Decision, Given, Judgement, Node, Rating
from ...payoffs import Payoffs
from .fields import Trial

REACH = 3.5
"""How far the nodes reach, in SDs of the percept."""
FARTHEST_CUT = 9.0


class PerceptNode(Node):
    """x′ = origin + scale·z, for z from `lowest` to `lowest + span`. The answer happens when z > cut."""

    origin: float
    scale: float
    lowest: float
    span: float
    cut: float
    steepness: float


def answer_likelihood(me: Human, trial: Trial, node: PerceptNode) -> None:
    side = 2.0 * trial.human_correct - 1.0
    node.origin = sense(trial.difficulty, me.handicap + trial.impairment, me.sigma_h, 0.0)
    node.cut = side * node.origin / me.sigma_h if side != 0.0 else -100.0
    node.likelihood = normal_cdf(-node.cut)


def bound_percept(me: Human, trial: Trial, node: PerceptNode) -> None:
    spread = sqrt(me.sigma_h * me.sigma_h + me.sigma_m * me.sigma_m)
    shared, own = me.sigma_h / spread, me.sigma_m / spread
    cut = min(node.cut, FARTHEST_CUT)
    direction = -1.0 if trial.human_correct > 0.5 else 1.0
    node.origin += direction * me.sigma_h * (node.cut - cut)
    node.scale = direction * spread
    node.lowest = max(shared * cut - 2.5 * own, -REACH) if cut > -REACH else -REACH
    top = shared * max(cut, 0.0) + REACH * own
    node.span = sqrt(top * top + REACH * REACH * shared * shared) - node.lowest
    node.steepness = shared / max(own, 1e-6)
    node.cut = cut / max(own, 1e-6)


def place_percept(trial: Trial, node: PerceptNode, data: Array) -> None:
    z = node.lowest + node.span * data[0]
    trial.percept = node.origin + node.scale * z
    node.density = node.share * node.span * data[1] * normal_pdf(z)


def blur_percept(node: PerceptNode, data: Array) -> None:
    """With σ_m > 0, the answer weights x′ by a Φ instead of cutting it off."""
    node.density *= normal_cdf(node.steepness * (node.lowest + node.span * data[0]) - node.cut)


OBSERVATIONS = {
    "difficulty": Given(levels=lambda block: block.levels, spread="difficulty_sd"),
    "human_correct": Judgement(
        "answer",
        "percept",
        likelihood=answer_likelihood,
        bound=bound_percept,
        place=place_percept,
        blur=blur_percept,
    ),
    "ai_correct": Given(shown_by="feedback"),
    "relied": Decision("act", "p_rely"),
    "signal": Given(),
    "ai_confidence": Given(),
    "feedback": Given(
        otherwise=lambda row: np.where(
            row.feedback_always == row.feedback_relied, row.feedback_always, row.relied
        )
    ),
    **{f"pay_{name}": Given() for name in Payoffs._fields},
    "self_confidence": Rating(before_choice=True),
    "confidence_in_ai": Rating(),
    "trust": Rating(),
}
