"""What the advice task adds to a trial.

Stages deal in lures: how far a wrong answer lies from the true one, counted round the options from 1.
"""

from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from ...fields import Draw, Field, Sum
from .. import delegation


def _answer(meaning: str, **settings: Any) -> Field:
    return Field(meaning, "label", labels=lambda scenario: scenario.answers, **settings)


def _lure(meaning: str, **settings: Any) -> Field:
    return Field(meaning, column=False, setting=lambda block: 1, **settings)


def _lure_of(answer: str) -> Any:
    return lambda table: np.maximum((table[answer] - table["true_answer"]) % table.options, 1)


def _guess(block: Any) -> float:
    return NormalDist().inv_cdf(1 - 1 / block.options)


def _followed(table: Any) -> Any:
    """A table of outcomes leaves `relied` empty where the two agreed, and shows nobody who strayed."""
    if "followed" in table:
        return np.where(np.isnan(table["followed"]), table["relied"], table["followed"])
    return np.where(
        np.isnan(table["relied"]) & (table["human_correct"] == table["ai_correct"]), 1, table["relied"]
    )


def _same_lure(table: Any) -> Any:
    """Where the table does not show it, it is a matter of chance."""
    both_wrong, agreed = (table["human_correct"] == 0) & (table["ai_correct"] == 0), table["agreed"]
    if "followed" not in table and table.options > 2:
        agreed = np.isnan(table["relied"])
    return np.where(both_wrong & ~np.isnan(agreed), agreed, 1 / (table.options - 1))


def _advice_first(table: Any) -> Any:
    """It came first where a person has no first answer in a whole condition. A few gaps are missed answers.

    A design that has no responses yet does not say.
    """
    arms = np.column_stack([table.stretch, np.nan_to_num(table["condition_code"])])
    arm, advised = np.unique(arms, axis=0, return_inverse=True)[1].ravel(), table["ai_correct"] >= 0
    answered, responded = (
        np.bincount(arm, advised & (column >= 0))[arm] > 0
        for column in (table["human_correct"], _followed(table))
    )
    return np.where(answered | responded, ~answered, np.nan)


class Trial(delegation.Trial):
    truth_draw = Draw("picks the true answer", "uniform", 6)
    adviser_draw = Draw("picks the adviser", "uniform", 6)
    lure_draw = Draw("picks the person's wrong answer", "uniform", 7)
    stray_draw = Draw("picks where a person goes on leaving an agreed answer", "uniform", 7)
    ai_lure_draw = Draw("picks the AI's wrong answer", "uniform", 8)
    coincidence_draw = Draw("decides whether the same wrong answer tempts both", "uniform", 8)
    ball_2 = Draw("the person's noise on a ball's arrival", "normal", 9)
    ball_3 = Draw("the same", "normal", 9)
    ball_4 = Draw("the same", "normal", 10)
    ball_5 = Draw("the same", "normal", 10)

    relied = Field("the final answer is the AI's", "flag", from_table=_followed)
    agreed = Field("the person's first answer is the AI's", "flag")
    adviser = Field(
        "who gave the advice", "label", labels=lambda s: s.advisers, setting=lambda b: 0, varies=True
    )
    true_answer = _answer("the right answer", solo=True)
    initial_answer = _answer("the person's first answer", solo=True)
    ai_answer = _answer("the AI's answer")
    final_answer = _answer("the person's final answer")
    final_confidence = Field("belief that the final answer is right", "share")

    options = Field("how many answers are possible", column=False, setting=lambda block: block.options)
    guess = replace(delegation.Trial.guess, setting=_guess)
    advice_first = replace(
        delegation.Trial.advice_first, setting=lambda block: block.advice_first, from_table=_advice_first
    )
    explained = replace(
        delegation.Trial.explained, setting=lambda block: block.explained, from_table=lambda t: t["explained"]
    )
    errors_shared = Field(
        "whether the AI's errors are correlated with the person's",
        column=False,
        setting=lambda block: block.shares_errors,
    )
    lure = _lure(
        "how far the person's answer lies after the true one, if it is wrong",
        from_table=_lure_of("initial_answer"),
    )
    ai_lure = _lure(
        "how far the AI's answer lies after the true one, if it is wrong", from_table=_lure_of("ai_answer")
    )
    same_lure = _lure("whether those two wrong answers would be the same", from_table=_same_lure)
    stray_step = _lure("how far a person moves on leaving an agreed answer")
    last_right = Field("1 + C on the person's latest right answer, or 0", column=False, carried=True)
    last_wrong = Field("1 + C on their latest wrong answer, or 0", column=False, carried=True)

    n_agreed = Sum("first answers agree")
    n_agreed_right = Sum("they agree, and are right")
    n_switched = Sum("disagreed, and then took the AI's answer")
    n_pairs = Sum("answers with an earlier one of the other outcome")
    n_ordered = Sum("such pairs in which the right answer had the higher confidence")
