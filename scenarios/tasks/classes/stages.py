"""Draws each case's class, and scores the three answers to it."""

from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...task import Stage
from .fields import Trial


def pick_truth(trial: Trial, data: Array) -> None:
    """`data` holds the cumulative base rates."""
    passed = 0.0
    for k in range(np.int32(trial.options) - 1):
        passed += 1.0 if trial.truth_draw >= data[k] else 0.0
    trial.true_answer = passed


def _hit(answer: float, trial: Trial) -> float:
    return 1.0 if trial.true_answer != trial.negative and answer != trial.negative else 0.0


def _rejection(answer: float, trial: Trial) -> float:
    return 1.0 if trial.true_answer == trial.negative and answer == trial.negative else 0.0


def _cost(answer: float, trial: Trial, data: Array) -> float:
    # A model's NaN, which is caught elsewhere, must not become an index.
    return data[np.int32(trial.true_answer * trial.options + answer) if answer >= 0.0 else np.int32(0)]


def tally_first_errors(trial: Trial, data: Array) -> None:
    trial.n_positive += 0.0 if trial.true_answer == trial.negative else 1.0
    trial.n_human_hits += _hit(trial.initial_answer, trial)
    trial.n_human_rejections += _rejection(trial.initial_answer, trial)
    trial.sum_human_cost += _cost(trial.initial_answer, trial, data)


def tally_later_errors(trial: Trial, data: Array) -> None:
    trial.n_ai_hits += _hit(trial.ai_answer, trial)
    trial.n_ai_rejections += _rejection(trial.ai_answer, trial)
    trial.sum_ai_cost += _cost(trial.ai_answer, trial, data)
    trial.n_team_hits += _hit(trial.final_answer, trial)
    trial.n_team_rejections += _rejection(trial.final_answer, trial)
    trial.sum_team_cost += _cost(trial.final_answer, trial, data)


def tally_least_cost(trial: Trial, data: Array) -> None:
    trial.sum_least_cost += min(_cost(trial.initial_answer, trial, data), _cost(trial.ai_answer, trial, data))


def _costs(block: Any) -> Array:
    return np.ravel(block.classes.costs)


STAGES = (
    Stage(pick_truth, solo=True, gives="true_answer", data=lambda block: np.cumsum(block.classes.rates)),
    Stage(tally_first_errors, solo=True, data=_costs),
    Stage(tally_later_errors, data=_costs),
    Stage(tally_least_cost, gives="sum_least_cost", data=_costs),
)
