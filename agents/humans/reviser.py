"""Keeps their estimate, adopts the advice or settles between, by confidence, distance and record (ours).

That people often choose one estimate, and do not average, is the finding of Soll and Larrick (2009). One
inclination η toward the advice moves all three responses:

    η = beta0 + record_weight·record − letdown_weight·letdown − doubt_weight·(confidence − 0.6)
        + discernment·advice hunch + distance_weight·(d / (d + 0.3) − 0.6) + interval_weight·sharpness
        + own_error_weight·log(e),

where d is the distance to the advice and e the person's root mean square error, both in SDs of the true
values. The last term lets a fit find that the worst estimators also take the least advice, which raises the
team's error. In turn, the person

- keeps their estimate, with the log odds keeping + inertia·0.15 / (0.15 + d) − decisiveness·η;
- adopts the advice, with the log odds adopting + decisiveness·η;
- or else settles, with a weight on the advice about logistic(η).

Feedback moves two running means, which start at 0. The record follows how much nearer the truth the advice
was than the first estimate. The letdown follows m / (m + the person's usual miss), for advice that missed by
m, so every error that is seen costs the adviser something.
"""

from dataclasses import replace
from typing import Any

from ..distributions import LogNormal, Normal
from ..maths import log, logistic
from ..parameters import Parameter, Scratch, State
from ._estimating import USUAL_CONFIDENCE, USUAL_MISS, EstimatingHuman, Responding, Reviewing, Revising

REMOTE, NEAR = 0.3, 0.15
"""At these distances, remoteness has risen to a half and nearness has fallen to a half."""
USUAL_REMOTENESS = 0.6
"""A common value, at which `beta0` holds."""
PRIOR_TRIALS = 3.0
"""The 0 at which the record and the letdown start counts for so many trials."""
_SLIP_PRIOR = LogNormal(0.005, 1.5)


def _log_odds(meaning: str, default: float, prior: Normal, **settings: Any) -> Parameter:
    return Parameter(meaning, default, -50, 50, prior=prior, **settings)


class Me(EstimatingHuman):
    beta0 = _log_odds("inclination toward advice", 1, Normal(0, 1), is_bias=True)
    keeping = _log_odds("tendency to keep", -2, Normal(-2, 2.5), needs="first_estimate")
    adopting = _log_odds("tendency to adopt", -4, Normal(-2, 2.5))
    decisiveness = Parameter(
        "how far the inclination sways keeping and adopting", 1, 0, 50, prior=LogNormal(1, 0.6), shared=True
    )
    inertia = _log_odds(
        "how much more often an estimate is kept if the advice is near it",
        1,
        Normal(1, 2),
        shared=True,
        needs="first_estimate",
    )
    distance_weight = _log_odds("weight on the distance to the advice", 2, Normal(0.5, 1.5), shared=True)
    own_error_weight = _log_odds(
        "weight on the log of one's own usual error", 0, Normal(0, 1), shared=True, needs="first_estimate"
    )
    discernment = _log_odds(
        "weight on sensing which estimate is nearer the truth", 0.3, Normal(0, 0.5), shared=True
    )
    doubt_weight = _log_odds(
        "weight on one's own confidence", 1.5, Normal(1.5, 1.5), shared=True, needs="rated_confidence"
    )
    record_weight = _log_odds(
        "weight on the adviser's record", 1.1, Normal(1, 1.5), shared=True, needs="feedback"
    )
    letdown_weight = _log_odds(
        "weight on the size of the adviser's errors", 4, Normal(2, 2), shared=True, needs="feedback"
    )
    interval_weight = _log_odds(
        "weight on a narrow interval", 0.5, Normal(0.5, 0.7), shared=True, needs="interval"
    )
    forgetting = Parameter("the least share of the record that the latest trial has", 0.05, 0, 1)
    keep_slip = replace(EstimatingHuman.keep_slip, prior=_SLIP_PRIOR, shared=True, needs="first_estimate")
    adopt_slip = replace(EstimatingHuman.adopt_slip, prior=_SLIP_PRIOR, shared=True)

    record = State("from −1 to 1, how much nearer the truth the adviser has been than the person")
    letdown = State("from 0 to 1, how far off the adviser has been seen to be")
    reviewed = Scratch("trials with feedback")


def incline(me: Me, trial: Revising) -> float:
    remoteness = trial.advice_distance / (trial.advice_distance + REMOTE) - USUAL_REMOTENESS
    sharpness = (trial.first_sd - trial.stated_sd) / (trial.first_sd + trial.stated_sd)
    for_advice = me.record_weight * me.record + me.discernment * trial.advice_hunch
    for_advice += me.distance_weight * remoteness - me.letdown_weight * me.letdown
    for_advice += me.own_error_weight * log(trial.first_rmse)
    for_advice += me.interval_weight * (sharpness if trial.stated_sd > 0.0 else 0.0)
    return me.beta0 + for_advice - me.doubt_weight * (trial.felt_confidence - USUAL_CONFIDENCE)


def keep_chance(me: Me, trial: Responding) -> float:
    nearness = NEAR / (NEAR + trial.advice_distance)
    return logistic(me.keeping + me.inertia * nearness - me.decisiveness * trial.inclination)


def adopt_chance(me: Me, trial: Responding) -> float:
    return logistic(me.adopting + me.decisiveness * trial.inclination)


def review(me: Me, trial: Reviewing) -> None:
    me.reviewed += trial.feedback
    rate = trial.feedback * max(1.0 / (me.reviewed + PRIOR_TRIALS), me.forgetting)
    me.record += rate * (trial.advice_hunch - me.record)
    letdown = trial.ai_miss / (trial.ai_miss + USUAL_MISS * trial.first_rmse)
    me.letdown += rate * (letdown - me.letdown)
