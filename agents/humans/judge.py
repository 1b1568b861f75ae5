"""Weighs an adviser's record and word against their own doubt, as real participants do (ours)."""

from dataclasses import replace

from ..choices._utility import payoffs_of, utility_difference
from ..distributions import LogitNormal, LogNormal, Normal
from ..maths import clip, exp, log, logistic, logit, sqrt
from ..parameters import Parameter, State
from ..signals import SILENT, UNSEEN
from ..views import Deciding, Hearing, Learning
from ._doubt import Doubting


def _weight(meaning: str, prior: Normal, needs: str | None = None, shared: bool = True) -> Parameter:
    return Parameter(meaning, prior.mean, -100, 100, prior=prior, shared=shared, needs=needs)


def _rate(meaning: str, median: float, sd: float = 1) -> Parameter:
    return Parameter(meaning, median, 0, 1, prior=LogitNormal(median, sd), shared=True)


class Me(Doubting):
    beta0 = replace(Doubting.beta0, default=-0.5, prior=Normal(-0.5, 1.2))
    gain = Parameter("how sharply choices follow the weights below", 1, 0, 100, prior=LogNormal(1, 0.5), relative=True)
    beta1 = replace(Doubting.beta1, default=0.08, prior=LogNormal(0.08, 0.7), shared=True)
    trust_weight = Parameter("weight on the log odds of trust", 1, 0, 100, prior=LogNormal(1, 0.6), shared=True)
    heed = _weight("weight on the adviser's signal", Normal(5, 3), needs="signal", shared=False)
    projection = _weight("weight on the ease of the item, as a reason to expect the adviser to be right", Normal(0, 2), "difficulty")
    doubt_weight = _weight("weight on one's own confidence", Normal(2, 2))
    contrast_weight = _weight("weight on that confidence against one's usual", Normal(0.5, 0.4))
    hunch_weight = _weight("weight on an unreported sense of being right", Normal(0.2, 0.3))
    stickiness = _weight("log odds that a settled habit adds", Normal(0.4, 0.6), shared=False)
    lapse = _rate("chance of leaving an agreed answer, at usual confidence", 0.01)
    first_trust = _rate("trust in a new adviser", 0.7, 0.6)
    alpha = _rate("share of the way that trust rises after a success", 0.04)
    letdown = replace(Doubting.letdown, default=2.5, prior=LogNormal(2.5, 0.6), shared=True)
    agreement_rate = _rate("without feedback, the share of the way that trust moves toward agreement", 0.03)
    self_weight = _weight("x", Normal(0.3, 0.4))
    self_rate = _rate("x", 0.07)
    agree_fb = _weight("x", Normal(0.0, 1))
    agree_rate = _rate("x", 0.1)
    signal_contrast = _weight("x", Normal(0.0, 3), "signal")
    drift = _weight("x", Normal(0, 0.3))
    early = _rate("x", 0.1)
    self_belief = State("x", personal=True)
    agreement = State("x")
    usual_signal = State("x")
    met = State("x")
    expectation = State("trust q: the belief that this adviser is right")
    habit = State("the fading mean of past choices", personal=True)
    usual_confidence = State("the mean of the person's confidence so far", personal=True)
    confidence_squares = State("the sum of its squared deviations", personal=True)
    answers = State("the answers behind that mean", personal=True)


PIVOT = 0.75
HABIT_RATE = 0.3


def start(me: Me) -> None:
    me.expectation = me.first_trust
    me.self_belief = me.agreement = 0.65


def believe(me: Me) -> float:
    return me.expectation


def rate_trust(me: Me) -> float:
    return me.expectation


def _log_odds(me: Me) -> float:
    return logit(clip(me.expectation, 0.01, 0.99))


def _claim(signal: float) -> float:
    return 0.0 if signal == SILENT else signal - PIVOT


def weigh_signal(me: Me, trial: Hearing) -> float:
    return logistic(_log_odds(me) + me.heed * _claim(trial.signal))


def _for_adviser(me: Me, trial: Deciding) -> float:
    return me.trust_weight * (_log_odds(me) - logit(PIVOT)) + me.heed * _claim(trial.signal) + me.projection * me.clarity + me.agree_fb * (me.agreement - 0.65) + me.signal_contrast * me.usual_signal / (me.met + 2.0)


def _for_self(me: Me, trial: Deciding) -> float:
    gap = trial.self_confidence - me.usual_confidence
    share = me.answers / (me.answers + 1.0)
    contrast = gap * share * sqrt((me.answers + 3.0) / (me.confidence_squares + gap * gap * share + 3.0 * 0.01))
    reported = me.doubt_weight * (trial.self_confidence - PIVOT) + me.contrast_weight * contrast
    return reported + me.hunch_weight * me.hunch + me.self_weight * 4.0 * (me.self_belief - 0.65)


def choose(me: Me, trial: Deciding) -> float:
    own_stake = (trial.pay_self_right - trial.pay_self_wrong) / 40.0
    evidence = (trial.pay_rely_right - trial.pay_rely_wrong + trial.pay_takeover) / 40.0 * _for_adviser(me, trial) - own_stake * _for_self(me, trial)
    stakes = me.beta1 * utility_difference(PIVOT, PIVOT, payoffs_of(trial))
    return logistic(me.beta0 + me.gain * (evidence + stakes) + me.stickiness * me.habit + me.drift * (log(me.answers + 1.0) - 2.5))


def stray(me: Me, trial: Deciding) -> float:
    return me.lapse / (
        me.lapse + (1.0 - me.lapse) * exp(_for_self(me, trial) + me.heed * _claim(trial.signal))
    )


def learn(me: Me, trial: Learning) -> None:
    rate = me.alpha if trial.outcome > 0.0 else me.alpha * me.letdown * (1.0 + _claim(trial.signal) / PIVOT)
    rate *= 1.0 + me.early * 100.0 / (me.met + 5.0)
    me.self_belief += me.self_rate * (trial.human_correct - me.self_belief) * (0.0 if trial.agreed == UNSEEN else 1.0)
    me.expectation += min(rate, 1.0) * (trial.outcome - me.expectation)


def remember(me: Me, trial: Learning) -> None:
    agreed = max(trial.agreed, 0.0)
    compares = trial.feedback == 0.0 and trial.agreed != UNSEEN
    me.expectation += (me.agreement_rate if compares else 0.0) * (agreed - me.expectation)
    me.habit += (1.0 - agreed) * HABIT_RATE * (2.0 * trial.relied - 1.0 - me.habit)
    me.answers += 1.0
    me.met += 1.0
    me.usual_signal += _claim(trial.signal)
    me.agreement += (0.0 if trial.agreed == UNSEEN else me.agree_rate) * (agreed - me.agreement)
    gap = trial.self_confidence - me.usual_confidence
    me.usual_confidence += gap / me.answers
    me.confidence_squares += gap * (trial.self_confidence - me.usual_confidence)
