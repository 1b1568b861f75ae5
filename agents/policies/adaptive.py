"""Learns how far the AI's confidence is off, and asks by the corrected confidence (ours).

With x = logit(c), it takes x to be normal about centre ± gap/2 on right and wrong answers, with variance
gap. The log odds of being right are then x − centre + logit(accuracy). All three are estimated as trials go
by, and a slow Kalman filter takes up what that picture misses. The constants were tuned on simulated people.
"""

from collections.abc import Mapping
from typing import Any

from ..distributions import Array
from ..maths import clip, log, logistic, logit, sqrt
from ..parameters import Parameter

PARAMETERS = {
    "threshold": Parameter("corrected confidence below which the AI asks for help", 0.56, 0, 1),
    "expected_accuracy": Parameter("the AI's accuracy, as expected before any feedback", 0.8, 0.01, 0.99),
    "hedge": Parameter("within so many standard errors of the threshold, signal between 0 and 1", 1, 0, 100),
}
DERIVED = {
    "cut": "logit(threshold)",
    "expected_log_odds": "logit(expected_accuracy)",
    "steepness": "1 / (2 hedge)",
}
STATE = {
    "trials": "trials so far; this and the four sums fade",
    "right": "sum of outcomes",
    "sum_x": "sum of x",
    "sum_xx": "sum of x²",
    "unasked": "sum of overrides that were not asked for",
    "centre": "x midway between right and wrong answers",
    "gap": "mean x on right answers less that on wrong ones",
    "offset": "what to add to x to get the log odds of being right",
    "residual": "the Kalman filter's part of the offset",
    "residual_variance": "its uncertainty",
}
SCRATCH = {"x": "logit(c) on this trial"}

LARGEST_X = 10.0
MEMORY = 0.99  # the share of each sum that survives a trial
CENTRE_VARIANCE = 1.2  # how far from calibrated an AI is expected to be
EXPECTED_GAP = 4.0  # counts as one trial
EXPECTED_SQUARE = EXPECTED_GAP + EXPECTED_GAP**2 / 4
ACCURACY_TRIALS, SURPRISE = 20.0, 0.15
DRIFT = 0.001  # the variance that the residual gains each trial
RESTRAINT, RESTRAINT_TRIALS = 2.3, 22.0


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    from scipy.special import logit

    return {
        "cut": logit(values["threshold"]),
        "expected_log_odds": logit(values["expected_accuracy"]),
        "steepness": 0.5 / (values["hedge"] + 1e-30),
    }


def start(me: Any) -> None:
    me.centre = me.expected_log_odds
    me.gap = EXPECTED_GAP


def signal(me: Any, trial: Any) -> float:
    me.x = clip(logit(trial.ai_confidence), -LARGEST_X, LARGEST_X)
    # Someone who overrides unasked needs less prompting.
    margin = me.x + me.offset - me.cut + RESTRAINT * me.unasked / (me.trials + RESTRAINT_TRIALS)
    # A firm claim that fails costs trust, and near the threshold the choice matters least.
    standard_errors = margin * sqrt(me.trials / me.gap + 1.0 / CENTRE_VARIANCE)
    return clip(0.5 + me.steepness * standard_errors, 0.0, 1.0)


def observe(me: Any, trial: Any) -> None:
    expected = logistic(me.x + me.offset)
    outcome = trial.outcome if trial.feedback > 0.0 else expected
    me.trials = MEMORY * me.trials + 1.0
    me.right = MEMORY * me.right + outcome
    me.sum_x = MEMORY * me.sum_x + me.x
    me.sum_xx = MEMORY * me.sum_xx + me.x * me.x
    me.unasked = MEMORY * me.unasked + trial.signal * (1.0 - trial.relied)

    variance = me.residual_variance + DRIFT
    me.residual_variance = variance / (1.0 + trial.feedback * variance * expected * (1.0 - expected))
    me.residual += me.residual_variance * (outcome - expected)
    me.gap = _gap(me)
    me.centre = _centre(me)
    me.offset = _log_odds_right(me) - me.centre + me.residual


def _gap(me: Any) -> float:
    """Solves mean (x − centre)² = gap + gap²/4."""
    squares = me.sum_xx + me.centre * (me.trials * me.centre - 2.0 * me.sum_x)
    return 2.0 * sqrt(1.0 + (squares + EXPECTED_SQUARE) / (me.trials + 1.0)) - 2.0


def _centre(me: Any) -> float:
    """The posterior mean, starting from a calibrated AI."""
    weight = me.gap * (1.0 / CENTRE_VARIANCE)
    total = me.sum_x - me.gap * (me.right - 0.5 * me.trials)
    return (total + weight * me.expected_log_odds) / (me.trials + weight)


def _log_odds_right(me: Any) -> float:
    """The expected accuracy counts as ACCURACY_TRIALS trials, and as fewer once outcomes contradict it."""
    excess = me.right - me.trials * me.expected_accuracy
    # Scaling the outcomes up, and not the expectation down, saves a division.
    scale, weight = me.trials + SURPRISE * excess * excess, ACCURACY_TRIALS * me.trials
    right = scale * me.right + weight * me.expected_accuracy
    return log(right / (scale * me.trials + weight - right))
