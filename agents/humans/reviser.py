"""Keeps their estimate, adopts the advice or settles between, by confidence, distance and record (ours).

That people do one of the three, and seldom average, is the finding of Soll and Larrick (2009). One
inclination η toward the advice moves all three:

    η = beta0 + record_weight·record − doubt_weight·(confidence − 0.6) − hunch_weight·hunch
        + discernment·advice hunch + distance_weight·(log(1 + d/σ) − 0.6) + interval_weight·sharpness,

where d is the distance to the advice, and σ the person's noise. The person

- keeps their estimate with the log odds keeping + inertia·nearness − decisiveness·η;
- otherwise adopts the advice with the log odds adopting + decisiveness·η;
- otherwise settles, with a weight on the advice about logistic(η).
"""

from dataclasses import replace

from ..distributions import LogNormal, Normal
from ..maths import log, logistic
from ..parameters import Parameter, Scratch, State
from ._estimating import USUAL_CONFIDENCE, EstimatingHuman, Responding, Reviewing, Revising

USUAL_REMOTENESS = 0.6
"""log(1 + d/σ) at a common distance, so that beta0 is the inclination there."""
NEAR = 0.2
"""Nearness falls from 1 to a half at this distance, in units of σ."""
PRIOR_TRIALS = 3.0
"""A new adviser is taken to have matched the person on so many trials."""
_SLIP = {"prior": LogNormal(0.005, 1.5), "shared": True}


class Me(EstimatingHuman):
    beta0 = Parameter("inclination toward advice, in log odds", 0, -50, 50, prior=Normal(0, 1), is_bias=True)
    keeping = Parameter("tendency to keep, in log odds", -2, -50, 50, prior=Normal(-2, 1.8))
    adopting = Parameter("tendency to adopt, in log odds", -2, -50, 50, prior=Normal(-2, 1.8))
    decisiveness = Parameter(
        "how far the inclination sways keeping and adopting", 1, 0, 50, prior=LogNormal(1, 0.6), shared=True
    )
    inertia = Parameter(
        "how much more often near advice is ignored", 2, -50, 50, prior=Normal(1, 2), shared=True
    )
    distance_weight = Parameter("weight on the advice's distance", 0, -50, 50, prior=Normal(0, 0.7), shared=True)
    hunch_weight = Parameter(
        "weight on sensing one's own error", 0.2, -50, 50, prior=Normal(0, 0.5), shared=True
    )
    discernment = Parameter(
        "weight on sensing which estimate is nearer the truth", 0.2, -50, 50, prior=Normal(0, 0.5), shared=True
    )
    doubt_weight = Parameter(
        "weight on one's own confidence", 1.5, -50, 50, prior=Normal(1.5, 1.5), shared=True, needs="rated_confidence"
    )
    record_weight = Parameter(
        "weight on the adviser's record", 1, -50, 50, prior=Normal(1, 1.5), shared=True, needs="feedback"
    )
    interval_weight = Parameter(
        "weight on a narrow interval", 0.5, -50, 50, prior=Normal(0.5, 0.7), shared=True, needs="interval"
    )
    forgetting = Parameter("the least share of the record that the latest trial has", 0.05, 0, 1)
    keep_slip = replace(EstimatingHuman.keep_slip, **_SLIP)
    adopt_slip = replace(EstimatingHuman.adopt_slip, **_SLIP)

    record = State("from −1 to 1, how much nearer the truth the adviser has been than the person")
    reviewed = Scratch("trials with feedback")


def incline(me: Me, trial: Revising) -> float:
    remoteness = log(1.0 + trial.advice_distance / trial.first_sd) - USUAL_REMOTENESS
    sharpness = (trial.first_sd - trial.stated_sd) / (trial.first_sd + trial.stated_sd)
    for_advice = me.record_weight * me.record + me.distance_weight * remoteness
    for_advice += me.discernment * trial.advice_hunch
    for_advice += me.interval_weight * sharpness if trial.stated_sd > 0.0 else 0.0
    for_self = me.doubt_weight * (trial.felt_confidence - USUAL_CONFIDENCE) + me.hunch_weight * trial.hunch
    return me.beta0 + for_advice - for_self


def keep_chance(me: Me, trial: Responding) -> float:
    nearness = NEAR * trial.first_sd / (NEAR * trial.first_sd + trial.advice_distance)
    return logistic(me.keeping + me.inertia * nearness - me.decisiveness * trial.inclination)


def adopt_chance(me: Me, trial: Responding) -> float:
    return logistic(me.adopting + me.decisiveness * trial.inclination)


def review(me: Me, trial: Reviewing) -> None:
    me.reviewed += trial.feedback
    rate = trial.feedback * max(1.0 / (me.reviewed + PRIOR_TRIALS), me.forgetting)
    me.record += rate * (trial.advice_hunch - me.record)
