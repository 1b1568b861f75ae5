"""The person keeps the last word, and the AI chooses whether to advise them and how sure to sound.

Let p be the probability that the AI is right given all that it knows, the person's answer included. It never
states more than p, unless it is given some `boldness`. Against the person's answer it states less:

    logit(stated) = logit p − (the standard error of logit p) − max(shortfall, 0) + boldness

The standard error allows for its speaking up just where its estimates happen to favour it. The shortfall
guards against a prior that is wrong. It starts at the sum of the prior's two SDs, and after each such piece
of advice moves by (stated − outcome). So the AI has to earn its confidence, and loses it by being wrong.

Where the two disagree, it advises only if its answer is the likelier:

    ln A − ln H > lead + reserve·(uptake − ½)

`uptake` is the share of such advice that this person has taken. It leaves out a confidence so low
that it would talk the person out of the better answer.

Where they agree, saying so builds the AI's record, and may unsettle someone who was unsure. So it confirms
only an answer that is likely enough and that the person is sure enough of, and it does so modestly.

Noti and Chen (2023) learn when to advise, and Vodrahalli et al. (2022) tune the confidence that is shown.
The rule here is ours.
"""

from collections.abc import Mapping

import numpy as np

from ..distributions import Array
from ..maths import clip, exp
from ..parameters import Derived, Parameter, Scratch, State
from ..signals import LEAST_SURE, SILENT, SUREST, WITHHOLD
from ..views import Responding, Reviewing, Signalling
from . import _weighing
from ._weighing import Weighing, lead_error, learn_calibration, weigh, weigh_ai

FIRST_UPTAKE, OPEN_MIND = 0.5, 2.0
"""The uptake starts as if from so many choices, with this share of the advice taken."""


class Me(Weighing):
    boldness = Parameter("log odds by which it overstates itself where they disagree", 0, 0, 10, tuned=False)

    reserve = Parameter(
        "further lead needed with someone who always follows, over one who never does", -0.5, -3, 3
    )
    quiet_below = Parameter("confidence under which it advises with no word on how sure it is", 0.72, 0, 1)
    confirm_above = Parameter("probability that an agreed answer needs for it to confirm that", 0.65, 0, 1)
    confirm_surer = Parameter("how much surer than usual the person must be for it to confirm", 0, -1, 1)
    confirm_word = Parameter("the most confidence that it states when it confirms", 0.65, 0.01, 1)

    bold_odds = Derived("exp(boldness)")
    uptake = State("the share of advice against their answer that the person has taken")
    choices = Scratch("how often they have had such advice")
    usual_confidence = State("the mean of the person's confidence")
    answers = Scratch("the answers behind that")
    warranted = Scratch("the confidence that it may honestly state against this answer")
    shortfall = Scratch("the log odds of confidence that its advice has yet to earn")
    differed = Scratch("whether the two answers differ")


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    return _weighing.prepare(values, options) | {"bold_odds": np.exp(values["boldness"])}


def start(me: Me) -> None:
    _weighing.start(me)
    me.uptake = FIRST_UPTAKE
    me.shortfall = me.miscalibration + me.human_spread


def signal(me: Me, trial: Signalling) -> float:
    """It has nothing to say until the person has answered."""
    weigh_ai(me, trial)
    return SILENT


def _on_agreement(me: Me, confidence: float) -> float:
    is_safe = min(me.ai_chance - me.confirm_above, confidence - me.usual_confidence - me.confirm_surer) >= 0.0
    return clip(min(me.ai_chance, me.confirm_word), LEAST_SURE, SUREST) if is_safe else WITHHOLD


def _on_disagreement(me: Me, lead: float) -> float:
    for_it, against = me.ai_chance * exp(-lead_error(me) - max(me.shortfall, 0.0)), 1.0 - me.ai_chance
    me.warranted = for_it / (for_it + against)
    stated = clip(for_it * me.bold_odds / (for_it * me.bold_odds + against), LEAST_SURE, SUREST)
    word = SILENT if stated < me.quiet_below else stated
    return word if lead > me.reserve * (me.uptake - FIRST_UPTAKE) else WITHHOLD


def respond(me: Me, trial: Responding) -> float:
    lead, me.differed = weigh(me, trial), 1.0 - trial.agreed
    me.answers += 1.0
    me.usual_confidence += (trial.self_confidence - me.usual_confidence) / me.answers
    confirmation, advice = _on_agreement(me, trial.self_confidence), _on_disagreement(me, lead)
    return confirmation if trial.agreed > 0.0 else advice


def observe(me: Me, trial: Reviewing) -> None:
    learn_calibration(me, trial)
    chose = trial.advice_shown * me.differed
    me.choices += chose
    me.shortfall += chose * trial.feedback * (me.warranted - trial.outcome)
    me.uptake += chose * (trial.relied - me.uptake) / (OPEN_MIND + me.choices)
