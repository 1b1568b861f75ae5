"""The fields of a trial. Those with a column stand in the order of the trials table."""

from typing import Any

from ....agents.choices._utility import payoffs_of
from ....agents.parameters import Fields
from ....agents.signals import SILENT, UNSEEN
from ...fields import Draw, Field, Sum
from ...payoffs import score
from ...table import ai_luck, luck_share


def _score(row: Any) -> Any:
    kept = 1 - row.relied
    overrode = kept * getattr(row, "advice_shown", 1)
    counts = row.relied, row.relied * row.ai_correct, kept * row.team_correct, overrode * row.ai_correct
    return score(payoffs_of(row), 1, *counts)


def _payoff(name: str, meaning: str) -> Field:
    return Field(f"points for {meaning}", "points", setting=lambda block: getattr(block.points, name))


def _weight(level: int) -> Field:
    return Field(f"the posterior weight of level ±{level / 10}, up to weight_total", column=False)


def _constant(meaning: str, value: float, from_table: Any = None) -> Field:
    return Field(meaning, column=False, setting=lambda block: value, from_table=from_table)


class Trial(Fields):
    difficulty_draw = Draw("picks the difficulty", "uniform", 0)
    choice_draw = Draw("decides whether the person relies", "uniform", 0)
    policy_draw = Draw("for the policy's own use", "uniform", 1)
    ai_draw = Draw("for the AI's own use", "uniform", 1)
    percept_noise = Draw("the person's sensory noise", "normal", 2)
    own_noise = Draw("the part of the AI's noise that the person does not share", "normal", 2)
    meta_noise = Draw("further noise on the person's confidence", "normal", 3, scaled_by="sigma_m")
    confidence_noise = Draw("noise on the AI's self-assessment", "normal", 3)
    noise_2 = Draw("for an AI that weighs several options", "normal", 4)
    noise_3 = Draw("the same", "normal", 4)
    noise_4 = Draw("the same", "normal", 5)
    noise_5 = Draw("the same", "normal", 5)

    difficulty = Field("d, from 0 (easiest) to 1", "share", solo=True, decimals=6)
    human_correct = Field("the person's own answer is right", "flag", solo=True)
    ai_correct = Field("the AI's answer is right", "flag")
    relied = Field("the person relied on the AI", "flag")
    team_correct = Field("the final answer is right", "flag")
    feedback = Field("the person learnt whether the AI was right", "flag")
    signal = Field("m, the AI's claim: 0 asks for help, and 1 declines it", "share", empty=SILENT)
    ai_confidence = Field("c, the AI's confidence", "share")
    self_confidence = Field("C, belief that one's own answer is right", "share", solo=True)
    confidence_in_ai = Field("P, belief that the AI is right", "share")
    trust = Field("T after the trial: how far the AI's word has held", "share", carried=True, relational=True)
    pay_rely_right = _payoff("rely_right", "relying on a right AI")
    pay_rely_wrong = _payoff("rely_wrong", "relying on a wrong AI")
    pay_self_right = _payoff("self_right", "keeping a right answer")
    pay_self_wrong = _payoff("self_wrong", "keeping a wrong answer")
    pay_takeover = _payoff("takeover", "overriding a right AI, as a cost")
    score = Field(
        "the person's points; only tables have it, and no stage can read it", "points", formula=_score
    )
    percept = Field("x′, negative when the trial seems within the person's ability", solo=True)
    belief = Field("P₀, belief that the AI is right before any signal", "share")
    delta_eu = Field("ΔEU, the expected gain from relying", "points")
    p_rely = Field("the probability of relying", "share")

    outcome = Field("ai_correct as shown: UNSEEN without feedback", column=False)
    noise = Field("the AI's noise, correlated with the person's by ai.error_correlation", column=False)
    impairment = Field("adds to the person's handicap; 0 unless a task sets it", column=False, carried=True)
    feedback_always = Field(
        "whether feedback is always given", column=False, setting=lambda b: b.feedback_always
    )
    feedback_relied = Field(
        "whether relying brings feedback", column=False, setting=lambda b: b.feedback_relied
    )
    agreed = _constant("the first answer is the AI's; UNSEEN where the person never sees that", UNSEEN)
    advice_shown = _constant("the person was offered the AI's answer, and had the last word", 1)
    advice_first = _constant("the AI's answer came before any of the person's", 0)
    explained = _constant("the AI's answer came with an explanation", 0)
    guess = _constant("adds to the person's noise, so that a guess is right once in `options`", 0)
    difficulty_sd = _constant("where difficulty was not recorded, its SD", 0)
    ai_luck = _constant("where its outcome was recorded, the mean of the AI's noise", 0, ai_luck)
    luck_share = _constant("the share of that noise's variance that the outcome removes", 0, luck_share)
    easiest = Field("the lowest difficulty", column=False, setting=lambda block: block.spacing.lowest)
    level_step = Field(
        "the step between difficulties", column=False, setting=lambda block: block.spacing.step
    )
    level_count = Field(
        "the number of difficulties", column=False, setting=lambda block: block.spacing.levels
    )
    weight_1, weight_2, weight_3, weight_4, weight_5 = map(_weight, range(1, 6))
    weight_6, weight_7, weight_8, weight_9, weight_10 = map(_weight, range(6, 11))
    weight_total = Field("the sum of the ten weights", column=False)

    # The first seven fix every rate among (own answer right, AI right, relied).
    n_human = Sum("own answer right")
    n_ai = Sum("AI right")
    n_relied = Sum("relied")
    n_both = Sum("both right")
    n_relied_human = Sum("relied, with own answer right")
    n_relied_ai = Sum("relied on a right AI")
    n_relied_both = Sum("relied, with both right")
    n_team = Sum("final answer right")
    sum_self_confidence = Sum("of C")
    sum_confidence_in_ai = Sum("of P")
    sum_trust = Sum("of T")
    n_signalled = Sum("any signal")
    n_asked = Sum("asks for help")
    n_told = Sum("signals of 0 or 1, where the person had a choice")
    n_complied = Sum("did as such a signal said")
