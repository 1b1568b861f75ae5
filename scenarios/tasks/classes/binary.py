"""With two classes, the person and the AI can each lean toward one, as in signal detection."""

from typing import Any

import numpy as np

from ....agents import Classifying, HandingOver, Human, Parameter
from ...fields import Field
from ...task import Stage
from .. import advice
from . import fields

LACKS = {"classes": None}
FAINTEST = 0.1
"""The d′ that stands for any smaller one, where the ideal criterion would run off to infinity."""


class Me(Human):
    criterion = Parameter("reluctance to answer positive, in SDs of the person's noise", 0, -10, 10)
    adaptation = Parameter(
        "share of the ideal shift of criterion for base rates and costs that the person makes", 0.5, 0, 2
    )


class Trial(fields.Trial):
    first_rate = Field(
        "the first class's base rate", column=False, setting=lambda block: block.classes.rates[0]
    )
    base_log_odds = Field(
        "the log odds of a positive case", column=False, setting=lambda block: block.classes.log_odds
    )
    log_beta = Field("the ideal observer's ln β", column=False, setting=lambda block: block.classes.log_beta)


class Table(advice.Table):
    def refusal(self) -> str:
        return (
            "A fit cannot estimate a lean toward one of two classes, so it takes no scenario.classes. "
            "With scenario=advice it estimates their accuracy over all cases, and how they take advice."
        )


def pick_truth(trial: Trial) -> None:
    """Draws the class without a loop, so that it vectorises."""
    trial.true_answer = 1.0 if trial.truth_draw >= trial.first_rate else 0.0


def _side(trial: Trial) -> float:
    return -1.0 if trial.true_answer == trial.negative else 1.0


def show_case(me: Classifying, trial: Trial) -> None:
    me.side = _side(trial)
    me.base_log_odds = trial.base_log_odds


def show_finding(me: HandingOver, trial: Trial) -> None:
    me.found_positive = 0.0 if trial.ai_answer == trial.negative else 1.0


def criterion_at(d_prime: Any, criterion: float, adaptation: float, log_beta: float) -> Any:
    """c = criterion + adaptation·ln β / d′ (ours)."""
    return criterion + adaptation * log_beta / np.maximum(d_prime, FAINTEST)


def lean(me: Me, trial: Trial) -> None:
    """A higher criterion makes positive cases harder, and others easier."""
    d_prime = 2.0 * abs(1.0 - trial.difficulty - me.handicap - trial.impairment) / me.sigma_h
    trial.guess = _side(trial) * criterion_at(d_prime, me.criterion, me.adaptation, trial.log_beta)


STAGES = (
    Stage(pick_truth, solo=True, gives="true_answer"),
    Stage(show_case, "ai", using=lambda ai: ai.inherits(Classifying), before="ai_answer"),
    Stage(show_finding, "policy", using=lambda policy: "found_positive" in policy.scratch, before="signal"),
    Stage(lean, "human", solo=True, before="answer"),
)
