"""Weighs an adviser's record and word against their own doubt, as real participants do (ours).

    logit P(switch) = β₀ + gain·(for the adviser − for oneself + β₁·stakes) + stickiness·habit

    for the adviser = trust_weight·logit q + heed·(m − ¾) + projection·(0.45 − d)
    for oneself = doubt_weight·(C − ¾) + contrast_weight·(C in SDs from one's usual)
                  + hunch_weight·(a sense of being right) + record_weight·(s − 0.65)

Trust q and the belief s in oneself move toward each outcome that is shown. Without feedback, q moves toward
agreement. Each side counts by its share of the stakes; `stakes` is what relying would gain at even beliefs.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..choices._utility import payoffs_of, utility_difference
from ..distributions import Array, LogitNormal, LogNormal, Normal
from ..maths import clip, exp, logistic, logit, sqrt
from ..parameters import Derived, Parameter, State
from ..signals import ASK, SILENT, UNSEEN
from ..views import Deciding, Hearing, Learning
from ._doubt import Doubting


def _weight(meaning: str, prior: Normal, needs: str | None = None, shared: bool = True) -> Parameter:
    return Parameter(meaning, prior.mean, -100, 100, prior=prior, shared=shared, needs=needs)


def _size(meaning: str, prior: LogNormal) -> Parameter:
    return Parameter(meaning, prior.median, 0, 1000, prior=prior, shared=True)


def _share(meaning: str, prior: LogitNormal, needs: str | None = None) -> Parameter:
    return Parameter(meaning, prior.median, 0, 1, prior=prior, shared=True, needs=needs)


class Me(Doubting):
    STUDIES = Path(__file__).with_name("judge_studies.yaml")

    beta0 = replace(Doubting.beta0, default=-0.3, prior=Normal(-0.3, 1.2))
    beta1 = replace(Doubting.beta1, default=0.08, prior=LogNormal(0.08, 0.7), shared=True)
    gain = Parameter(
        "how sharply choices follow the weights", 1, 0, 100, prior=LogNormal(1, 0.5), relative=True
    )
    stickiness = _weight("log odds that a settled habit adds", Normal(0.4, 0.6), shared=False)
    lapse = replace(
        _share("chance of leaving an answer that the adviser gave too", LogitNormal(0.005, 1.5), "advice"),
        ceiling=0.03,
    )

    trust_weight = _size("weight on the log odds of trust", LogNormal(0.8, 0.6))
    heed = _weight("weight on the adviser's signal", Normal(5, 3), "signal", shared=False)
    ask_confidence = Parameter(
        "the confidence that a request for help is taken for", 0.5, 0, 1, needs="signal"
    )
    projection = _weight("weight on ease, as a sign that the adviser is right", Normal(0, 2), "difficulty")
    doubt_weight = _weight("weight on one's own confidence", Normal(3, 3))
    contrast_weight = _weight("weight on that confidence against one's usual", Normal(0.5, 0.4))
    hunch_weight = _weight("weight on an unreported sense of being right", Normal(0.2, 0.2))
    record_weight = _weight("weight on one's own recent record", Normal(1.5, 1.5), "advice")

    first_trust = Parameter("trust in a new adviser; choices alone cannot tell it from β₀", 0.55, 0, 1)
    alpha = _share("rate at which trust rises after a success", LogitNormal(0.04, 1))
    letdown = _size("how much more an error moves trust than a success does", LogNormal(2, 0.8))
    first_impression = _size("how much faster trust moves at the start", LogNormal(1.5, 0.7))
    agreement_rate = _share(
        "without feedback, the rate at which trust follows agreement", LogitNormal(0.02, 1), "advice"
    )

    forgetting = Derived("always 0: trust q takes the place of the counts of claims")  # pyright: ignore[reportAssignmentType]
    leaning = Derived("exp(β₀ / 2): what the person's bias does to the odds of their trust")
    expectation = State("trust q: the belief that this adviser is right")
    met = State("trials with this adviser")
    record = State("s: the belief that one's own answers are right", personal=True)
    habit = State("the fading mean of past choices, from −1 to 1", personal=True)
    usual_confidence = State("the mean of the person's confidence so far", personal=True)
    confidence_squares = State("the sum of its squared deviations", personal=True)
    answers = State("the answers behind these two", personal=True)


PIVOT = 0.75
LEAST_SUPPORT = 0.1
"""However unsure both are, the odds of leaving an agreed answer rise only tenfold, as in real studies."""
FIRST_RECORD = 0.65
LEAST_TRUST = 0.01
RECORD_RATE, HABIT_RATE = 0.07, 0.3
IMPRESSION_TRIALS = 5.0
"""After so many, half of the first impression is left."""
USUAL_SD, USUAL_SD_ANSWERS = 0.1, 3.0
"""What a person takes the SD of their confidence to be at first, and how many answers that counts for."""
FAINT = 0.2
"""Evidence of about this strength is enough for a hunch."""
EVEN_STAKE = 40.0
"""Half of the stakes, as models see them."""


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    return {"leaning": np.exp(np.clip(values["beta0"], -20, 20) / 2), "forgetting": np.zeros(1)}


def start(me: Me) -> None:
    me.expectation, me.record = me.first_trust, FIRST_RECORD


def believe(me: Me) -> float:
    return me.expectation


def rate_trust(me: Me) -> float:
    """Someone who leans toward advice also says that they trust it."""
    inclined = me.expectation * me.leaning
    return inclined / (inclined + 1.0 - me.expectation)


def _claim(me: Me, signal: float) -> float:
    """A request for help says that the adviser is unsure, and not that it is surely wrong."""
    confidence = me.ask_confidence if signal == ASK else signal
    return 0.0 if signal == SILENT else confidence - PIVOT


def _log_odds(me: Me) -> float:
    return logit(clip(me.expectation, LEAST_TRUST, 1.0 - LEAST_TRUST))


def _this_answer(me: Me, trial: Hearing) -> float:
    """What speaks for the adviser's present answer, beyond their record."""
    return me.heed * _claim(me, trial.signal) + me.projection * me.clarity


def weigh_signal(me: Me, trial: Hearing) -> float:
    """logistic(logit q + what speaks for this answer), with no logarithm to wait for."""
    trust = clip(me.expectation, LEAST_TRUST, 1.0 - LEAST_TRUST)
    return trust / (trust + (1.0 - trust) * exp(min(-_this_answer(me, trial), 80.0)))


def _for_self(me: Me, trial: Deciding) -> float:
    """What speaks for the person's own answer: "for oneself" in the equations above."""
    gap = (trial.self_confidence - me.usual_confidence) * me.answers / (me.answers + 1.0)
    squares = me.confidence_squares + gap * gap + USUAL_SD_ANSWERS * USUAL_SD * USUAL_SD
    contrast = gap * sqrt((me.answers + USUAL_SD_ANSWERS) / squares)
    reported = me.doubt_weight * (trial.self_confidence - PIVOT) + me.contrast_weight * contrast
    hunch = me.hunch / (abs(me.hunch) + FAINT)
    return reported + me.hunch_weight * hunch + me.record_weight * (me.record - FIRST_RECORD)


def choose(me: Me, trial: Deciding) -> float:
    for_adviser = me.trust_weight * _log_odds(me) + _this_answer(me, trial)
    adviser_stake = trial.pay_rely_right - trial.pay_rely_wrong + trial.pay_takeover
    self_stake = trial.pay_self_right - trial.pay_self_wrong
    evidence = (adviser_stake * for_adviser - self_stake * _for_self(me, trial)) * (1.0 / EVEN_STAKE)
    stakes = me.beta1 * utility_difference(PIVOT, PIVOT, payoffs_of(trial))
    return logistic(me.beta0 + me.gain * (evidence + stakes) + me.stickiness * me.habit)


def stray(me: Me, trial: Deciding) -> float:
    """The less sure either is, the likelier, up to a limit. A request for help is no reason to change."""
    backing = 0.0 if trial.signal == ASK else _claim(me, trial.signal)
    support = max(exp(_for_self(me, trial) + me.heed * backing), LEAST_SUPPORT)
    return me.lapse / (me.lapse + (1.0 - me.lapse) * support)


def _move_trust(me: Me, rate: float, target: float) -> None:
    """A weighted mean, in which the target counts `rate` times as much, or more at first."""
    known = IMPRESSION_TRIALS + me.met
    weight = rate * (known + me.first_impression * IMPRESSION_TRIALS)
    me.expectation = min((known * me.expectation + weight * target) / (known + weight), 1.0)


def learn(me: Me, trial: Learning) -> None:
    """A confident error costs the most."""
    fall = me.letdown * (1.0 + _claim(me, trial.signal) * (1.0 / PIVOT))
    _move_trust(me, me.alpha if trial.outcome > 0.0 else me.alpha * fall, trial.outcome)
    if trial.agreed != UNSEEN:
        me.record += RECORD_RATE * (trial.human_correct - me.record)


def remember(me: Me, trial: Learning) -> None:
    agreed = max(trial.agreed, 0.0)
    _move_trust(me, me.agreement_rate if trial.feedback == 0.0 and trial.agreed != UNSEEN else 0.0, agreed)
    me.habit += (1.0 - agreed) * HABIT_RATE * (2.0 * trial.relied - 1.0 - me.habit)
    me.met, me.answers = me.met + 1.0, me.answers + 1.0
    gap = trial.self_confidence - me.usual_confidence
    me.usual_confidence += gap / me.answers
    me.confidence_squares += gap * (trial.self_confidence - me.usual_confidence)
