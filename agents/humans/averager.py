"""An ideal Bayesian, who always averages, and weighs the two estimates by their precisions.

With independent errors of variance v for the person and V for the adviser, the posterior mean gives the
advice the weight v / (v + V). The person knows v. They take V to be a multiple of what the adviser's interval
claims, or without one of v, and learn that multiple as a running mean under a conjugate prior. Feedback shows
the adviser's squared error. Without it, the squared distance between the two estimates has the mean v + V.
"""

from ..distributions import LogNormal
from ..maths import log
from ..parameters import Parameter, Scratch
from ._estimating import EstimatingHuman, Reviewing, Revising

LEAST_MULTIPLE = 1e-3
"""Distances alone can suggest a variance under 0."""


class Me(EstimatingHuman):
    presumption = Parameter(
        "variance expected of a new adviser, as a multiple of one's own", 1, 1e-3, 1000, prior=LogNormal(1, 1)
    )
    patience = Parameter(
        "the trials that this expectation is worth", 3, 0.01, 1e6, prior=LogNormal(5, 1.5), shared=True
    )
    reviewed = Scratch("trials with the adviser")
    sum_multiples = Scratch("of the adviser's squared error over its claimed variance")


def _claimed_variance(trial: Revising) -> float:
    sd = trial.stated_sd if trial.stated_sd > 0.0 else trial.first_rmse
    return sd * sd


def incline(me: Me, trial: Revising) -> float:
    multiple = (me.patience * me.presumption + me.sum_multiples) / (me.patience + me.reviewed)
    variance = max(multiple, LEAST_MULTIPLE) * _claimed_variance(trial)
    return log(trial.first_rmse * trial.first_rmse / variance)


def review(me: Me, trial: Reviewing) -> None:
    inferred = trial.advice_distance * trial.advice_distance - trial.first_rmse * trial.first_rmse
    squared_error = trial.ai_miss * trial.ai_miss if trial.feedback > 0.0 else inferred
    me.sum_multiples += squared_error / _claimed_variance(trial)
    me.reviewed += 1.0
