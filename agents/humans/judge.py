"""Weighs an adviser's record and word against their own doubt, as real participants do (ours).

    logit P(switch) = β₀ + setting + gain·(for the adviser − for oneself + β₁·stakes) + stickiness·habit

    for the adviser = trust_weight·logit q + reputation_weight·reputation + agreement_weight·like-mindedness
                      + heed·(the signal as heard) + projection·(0.45 − d)
    for oneself     = doubt_weight·(C − ¾) + contrast_weight·(C in SDs from one's usual)
                      + hunch_weight·(a sense of being right) + skill_weight·skill + record_weight·(s − 0.65)
    setting         = complacency·(time on the task) + anchoring·(advice came first) + persuasion·(explained)

Trust q and the belief s in oneself move toward each outcome that is shown, so old outcomes fade. Reputation
and like-mindedness are means over all earlier trials, and do not fade. Each side is multiplied by twice its
share of the stakes, which is 1 where those are even. `stakes` is what relying would gain at beliefs of ¾.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..choices._utility import payoffs_of, utility_difference
from ..distributions import Array, LogitNormal, LogNormal, Normal
from ..maths import clip, exp, logistic, logit, sqrt
from ..parameters import Derived, Parameter, State
from ..signals import ASK, SILENT, UNSEEN
from ..views import Deciding, Hearing, Learning
from ._doubt import Doubting


def _weight(meaning: str, prior: Normal, shared: bool = True, **more: Any) -> Parameter:
    return Parameter(meaning, prior.mean, -100, 100, prior=prior, shared=shared, **more)


def _size(meaning: str, prior: LogNormal, **more: Any) -> Parameter:
    return Parameter(meaning, prior.median, 0, 1000, prior=prior, shared=True, **more)


def _share(meaning: str, prior: LogitNormal, **more: Any) -> Parameter:
    return Parameter(meaning, prior.median, 0, 1, prior=prior, shared=True, **more)


class Me(Doubting):
    STUDIES = Path(__file__).with_name("judge_studies.yaml")

    beta0 = replace(Doubting.beta0, default=-0.6, prior=Normal(-0.6, 1.2))
    beta1 = replace(Doubting.beta1, default=0.08, prior=LogNormal(0.08, 0.7), shared=True)
    gain = Parameter(
        "how sharply choices follow the weights", 1, 0, 100, prior=LogNormal(1, 0.5), relative=True
    )
    stickiness = _weight("log odds that a settled habit adds", Normal(0.4, 0.6), shared=False)
    lapse = _share(
        "chance of leaving an answer that the adviser gave too",
        LogitNormal(0.005, 1.5), needs="advice", ceiling=0.03,
    )  # fmt: skip

    complacency = _weight("log odds that time on the task adds in the end", Normal(0.3, 0.7), formerly=0)
    anchoring = Parameter(
        "log odds added where the advice comes before any answer of one's own",
        -0.4, -100, 100, prior=Normal(0, 1), shared=True, needs="advice_first", formerly=0,
    )  # fmt: skip
    persuasion = _weight(
        "log odds added where the advice is explained", Normal(0.4, 1), needs="explained", formerly=0
    )

    trust_weight = _size("weight on the log odds of trust", LogNormal(0.5, 0.6), needs="feedback")
    reputation_weight = _weight("weight on the adviser's whole record", Normal(1, 1), formerly=0)
    agreement_weight = _weight(
        "weight on how often the adviser has agreed with one", Normal(1.5, 1.2), needs="advice", formerly=0
    )
    heed = _weight("weight on the adviser's signal", Normal(6, 3.5), shared=False, needs="signal")
    levelling = _size(
        "how soon a signal's effect levels off, either side of ½",
        LogNormal(2, 0.8),
        needs="signal",
        formerly=0,
    )
    habituation = _weight(
        "share of an adviser's usual signal that is discounted", Normal(0.25, 0.3), needs="signal", formerly=0
    )
    ask_confidence = Parameter(
        "the confidence that a request for help is taken for", 0.5, 0, 1, needs="signal"
    )
    projection = _weight(
        "weight on ease, as a sign that the adviser is right", Normal(0, 2), needs="difficulty"
    )

    doubt_weight = _weight("weight on one's own confidence", Normal(3, 3), needs="rated_confidence")
    contrast_weight = _weight(
        "weight on that confidence against one's usual", Normal(0.5, 0.4), needs="rated_confidence"
    )
    hunch_weight = _weight("weight on an unreported sense of being right", Normal(0.3, 0.4))
    record_weight = _weight("weight on one's own recent record", Normal(1.5, 1.5), needs="advice")
    # People in one study differ too little in skill for a fit to show these two.
    skill_weight = Parameter("weight on one's own skill, per probit of accuracy", 1, -100, 100, formerly=0)
    realism = replace(Doubting.realism, default=0.12)

    first_trust = Parameter("trust in a new adviser; choices alone cannot tell it from β₀", 0.75, 0, 1)
    alpha = _share("rate at which trust rises after a success", LogitNormal(0.08, 0.8))
    letdown = _size("how much more an error moves trust than a success does", LogNormal(2, 0.8))
    first_impression = Parameter("how much faster trust moves at the start", 0, 0, 1000, shared=True)
    agreement_rate = Parameter(
        "without feedback, the rate at which trust follows agreement", 0, 0, 1, shared=True, needs="advice"
    )
    candour = Parameter(
        "weight of reputation and like-mindedness in what one says of an adviser; no choice depends on it",
        1, 0, 10, shared=True, formerly=0,
    )  # fmt: skip

    forgetting = Derived("always 0: trust q takes the place of the counts of claims")  # pyright: ignore[reportAssignmentType]
    leaning = Derived("exp(β₀ / 2): what the person's bias does to the odds of their trust")
    expectation = State("trust q: the belief that this adviser is right")
    reputation = State("the mean credit that this adviser's outcomes have earned")
    outcomes = State("the outcomes behind that")
    like_mindedness = State("how much more often than is usual this adviser has agreed")
    usual_signal = State("the mean of this adviser's signals, as heard")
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
CREDIT, OVERCLAIM = 0.5, 3.0
"""A success earns CREDIT. An error loses as much, and OVERCLAIM times the confidence shown beyond ½."""
USUAL_AGREEMENT = 0.65
OPEN_MIND = 6.0
"""Reputation and like-mindedness start as if from so many ordinary trials."""
SETTLING_TRIALS = 20.0
"""After so many, half of the complacency has set in."""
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


def _standing(me: Me) -> float:
    """What the lasting record adds to the log odds of a stated belief.

    It has a weight of its own, so that ratings cannot pull the weights behind choices.
    """
    return me.candour * (me.reputation + me.like_mindedness)


def _raised(belief: float, odds_ratio: float) -> float:
    return belief * odds_ratio / (belief * odds_ratio + (1.0 - belief))


def believe(me: Me) -> float:
    return _raised(me.expectation, exp(_standing(me)))


def rate_trust(me: Me) -> float:
    """Someone who leans toward advice also says that they trust it."""
    return _raised(me.expectation, me.leaning * exp(_standing(me)))


def _claim(me: Me, signal: float) -> float:
    """A request for help says that the adviser is unsure, and not that it is surely wrong."""
    confidence = me.ask_confidence if signal == ASK else signal
    return 0.0 if signal == SILENT else confidence - PIVOT


def _levelled(me: Me, signal: float) -> float:
    """The claim, made steeper about a confidence of ½ and flatter far from it. One of ¾ is still 0."""
    beyond_half = _claim(me, signal) + 0.25
    return beyond_half * (1.0 + 0.25 * me.levelling) / (1.0 + me.levelling * abs(beyond_half)) - 0.25


def _word(me: Me, signal: float) -> float:
    """What the signal counts for. People discount an adviser who is always sure, or always unsure."""
    heard = _levelled(me, signal) - me.habituation * me.usual_signal
    return 0.0 if signal == SILENT else me.heed * heard


def _this_answer(me: Me, trial: Hearing) -> float:
    """What speaks for the adviser's present answer, beyond their record."""
    return _word(me, trial.signal) + me.projection * me.clarity


def weigh_signal(me: Me, trial: Hearing) -> float:
    """logistic(logit q + standing + what speaks for this answer), with no logarithm to wait for."""
    trust = clip(me.expectation, LEAST_TRUST, 1.0 - LEAST_TRUST)
    return trust / (trust + (1.0 - trust) * exp(min(-_standing(me) - _this_answer(me, trial), 80.0)))


def _for_adviser(me: Me, trial: Deciding) -> float:
    recent = me.trust_weight * logit(clip(me.expectation, LEAST_TRUST, 1.0 - LEAST_TRUST))
    lasting = me.reputation_weight * me.reputation + me.agreement_weight * me.like_mindedness
    return recent + lasting + _this_answer(me, trial)


def _for_self(me: Me, trial: Deciding) -> float:
    gap = (trial.self_confidence - me.usual_confidence) * me.answers / (me.answers + 1.0)
    squares = me.confidence_squares + gap * gap + USUAL_SD_ANSWERS * USUAL_SD * USUAL_SD
    contrast = gap * sqrt((me.answers + USUAL_SD_ANSWERS) / squares)
    reported = me.doubt_weight * (trial.self_confidence - PIVOT) + me.contrast_weight * contrast
    hunch = me.hunch / (abs(me.hunch) + FAINT)
    ability = me.skill_weight * me.skill + me.record_weight * (me.record - FIRST_RECORD)
    return reported + me.hunch_weight * hunch + ability


def _setting(me: Me, trial: Deciding) -> float:
    time_on_task = me.answers / (me.answers + SETTLING_TRIALS) - 0.5
    return me.complacency * time_on_task + me.anchoring * trial.advice_first + me.persuasion * trial.explained


def choose(me: Me, trial: Deciding) -> float:
    adviser_stake = trial.pay_rely_right - trial.pay_rely_wrong + trial.pay_takeover
    self_stake = trial.pay_self_right - trial.pay_self_wrong
    evidence = adviser_stake * _for_adviser(me, trial) - self_stake * _for_self(me, trial)
    stakes = me.beta1 * utility_difference(PIVOT, PIVOT, payoffs_of(trial))
    inclination = me.beta0 + _setting(me, trial) + me.stickiness * me.habit
    return logistic(inclination + me.gain * (evidence * (1.0 / EVEN_STAKE) + stakes))


def stray(me: Me, trial: Deciding) -> float:
    """The less sure either is, the likelier, up to a limit. A request for help is no reason to change."""
    backing = 0.0 if trial.signal == ASK else _word(me, trial.signal)
    support = max(exp(_for_self(me, trial) + backing), LEAST_SUPPORT)
    return me.lapse / (me.lapse + (1.0 - me.lapse) * support)


def _move_trust(me: Me, rate: float, target: float) -> None:
    """A weighted mean, in which the target counts `rate` times as much, or more at first."""
    known = IMPRESSION_TRIALS + me.met
    weight = rate * (known + me.first_impression * IMPRESSION_TRIALS)
    me.expectation = min((known * me.expectation + weight * target) / (known + weight), 1.0)


def learn(me: Me, trial: Learning) -> None:
    """A confident error costs the most, in trust and in reputation."""
    claim, right = _claim(me, trial.signal), trial.outcome > 0.0
    fall = me.letdown * (1.0 + claim * (1.0 / PIVOT))
    _move_trust(me, me.alpha if right else me.alpha * fall, trial.outcome)
    credit = CREDIT if right else -CREDIT - OVERCLAIM * max(claim + 0.25, 0.0)
    me.outcomes += 1.0
    me.reputation += (credit - me.reputation) / (OPEN_MIND + me.outcomes)
    if trial.agreed != UNSEEN:
        me.record += RECORD_RATE * (trial.human_correct - me.record)


def remember(me: Me, trial: Learning) -> None:
    agreed, compared = max(trial.agreed, 0.0), 0.0 if trial.agreed == UNSEEN else 1.0
    _move_trust(me, me.agreement_rate * compared if trial.feedback == 0.0 else 0.0, agreed)
    me.habit += (1.0 - agreed) * HABIT_RATE * (2.0 * trial.relied - 1.0 - me.habit)
    me.met, me.answers = me.met + 1.0, me.answers + 1.0
    # Someone who has given no answer of their own has none to compare with the adviser's.
    noticed = compared * (1.0 - trial.advice_first)
    me.like_mindedness += noticed * (agreed - USUAL_AGREEMENT - me.like_mindedness) / (OPEN_MIND + me.met)
    me.usual_signal += (_levelled(me, trial.signal) - me.usual_signal) / (1.0 + me.met)
    gap = trial.self_confidence - me.usual_confidence
    me.usual_confidence += gap / me.answers
    me.confidence_squares += gap * (trial.self_confidence - me.usual_confidence)
