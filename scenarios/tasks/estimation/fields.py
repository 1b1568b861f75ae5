"""The fields of a trial. Answers are in their own unit, and all other sizes are the scores of `scale`."""

from typing import Any

import numpy as np

from ....agents.distributions import Array
from ....agents.parameters import Fields
from ...fields import Draw, Field, Sum
from ...table import TrialArrays
from .scale import Scale


def _of_scale(name: str, meaning: str, switch: bool = False) -> Field:
    return Field(meaning, column=False, setting=lambda block: getattr(Scale.of(block), name), switch=switch)


def _hidden(meaning: str) -> Field:
    return Field(meaning, column=False)


def first_answers(table: TrialArrays) -> Array:
    """Without advice a person has one answer, in whichever column it stands."""
    is_only = np.isnan(table["ai_answer"]) & np.isnan(table["initial_answer"])
    return np.where(is_only, table["final_answer"], table["initial_answer"])


def has_responses(table: TrialArrays) -> bool:
    """A design has none yet."""
    return bool(np.isfinite(table["final_answer"]).any())


def _flag_of_responses(flags: Any) -> Any:
    return lambda table: np.where(has_responses(table), flags(table), np.nan)


def _ai_luck(table: TrialArrays) -> Array:
    """The normal score of the rank of the advice's error, among that adviser's in that condition."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    errors, luck = table["ai_answer"] - table["true_answer"], np.zeros(len(table.fresh))
    known = np.isfinite(errors)
    # Errors that are equal must stay so in any unit.
    errors = (errors / (np.abs(errors[known]).mean() or 1)).round(7) if known.any() else errors
    groups = np.nan_to_num(np.column_stack([table["adviser"], table["condition_code"]]), nan=-1)
    group = np.unique(groups, axis=0, return_inverse=True)[1].ravel()
    for number in np.unique(group[known]):
        rows = known & (group == number)
        luck[rows] = ndtri((rankdata(errors[rows]) - 0.5) / rows.sum())
    return luck


class Trial(Fields):
    truth_noise = Draw("picks the true value", "normal", 0)
    ai_noise = Draw("the draw behind the AI's error", "normal", 0)
    hardness = Draw("how hard the item is for the AI", "normal", 1)
    first_noise = Draw("the draw behind the person's error", "normal", 1)
    confidence_noise = Draw("noise on their confidence", "normal", 2)
    final_noise = Draw("noise on their final estimate", "normal", 2)
    choice_draw = Draw("decides whether they keep, settle or adopt", "uniform", 3)
    adviser_draw = Draw("picks the adviser", "uniform", 3)

    adviser = Field(
        "who gave the advice", "label", labels=lambda s: s.advisers, setting=lambda b: 0, varies=True
    )
    true_answer = Field("the true value", solo=True)
    initial_answer = Field("the person's first estimate", solo=True, from_table=first_answers)
    self_confidence = Field("their confidence in it", "share", solo=True)
    ai_answer = Field("the AI's estimate")
    ai_width = Field("the width of its interval", empty=0, setting=lambda block: 0, varies=True)
    final_answer = Field("the person's final estimate")
    feedback = Field("the person then saw the true value", "flag", setting=lambda b: b.feedback_always)
    p_keep = Field("the probability of keeping the first estimate", "share")
    p_adopt = Field("the probability of adopting the advice", "share")
    expected_weight = Field("the weight on advice to expect", "share")
    expected_answer = Field("the final estimate to expect")

    truth_median = _of_scale("median", "the median of the true values, whose score is 0")
    truth_sd = _of_scale("sd", "the SD of the true values, which is the unit of a score")
    log_origin = _of_scale("origin", "the value from which a logarithmic scale starts")
    scale_curvature = _of_scale("curvature", "how far the scale bends; 0 if it is linear", switch=True)
    lowest_answer = _of_scale("lowest", "the least that anyone can answer")
    highest_answer = _of_scale("highest", "the most that anyone can answer")
    rounding = _of_scale("rounding", "the step to which answers are rounded; 0 for none", switch=True)
    rounding_origin = _of_scale("rounding_origin", "a value from which those steps are counted")
    advice_first = Field(
        "the person gave no first estimate",
        column=False,
        setting=lambda block: block.advice_first,
        from_table=_flag_of_responses(lambda table: np.isnan(first_answers(table))),
    )
    unrated = Field(
        "the person gave no confidence",
        column=False,
        setting=lambda block: block.advice_first,
        from_table=_flag_of_responses(lambda table: np.isnan(table["self_confidence"])),
    )
    ai_luck = Field(
        "the normal score of the AI's error", column=False, setting=lambda block: 0, from_table=_ai_luck
    )

    true_score = _hidden("the true value, as a score")
    ai_sd = _hidden("the SD of the AI's error")
    first_mean = _hidden("the first estimate to expect, as a score")
    first_sd = _hidden("the SD of the noise in the first estimate")
    first_rmse = _hidden("the root mean square of the person's errors over all items")
    first_score = _hidden("the first estimate as a score, or its mean where none was given")
    starting_answer = _hidden("that estimate in the answers' unit")
    first_miss = _hidden("how far that estimate is from the truth, as a score")
    mean_confidence = _hidden("the confidence to expect")
    felt_confidence = _hidden("the confidence that was given, or else the one to expect")
    ai_score = _hidden("the advice, as a score")
    advice_distance = _hidden("the distance between the first estimate and the advice")
    advice_hunch = _hidden("how much nearer the truth the advice is than the first estimate, from −1 to 1")
    stated_sd = _hidden("the SD that the AI's interval implies, or 0")
    inclination = _hidden("the log odds of the weight in a compromise")
    settling_weight = _hidden("the mean of that weight")
    p_settle = _hidden("the probability of a compromise")
    ai_miss = _hidden("how far off the advice was seen to be; 0 without feedback")

    sum_human_error = Sum("of the first estimate's distance from the truth")
    sum_ai_error = Sum("of the advice's distance from the truth")
    sum_team_error = Sum("of the final estimate's distance from the truth")
    n_human_differs = Sum("the first estimate is not the advice")
    sum_weight = Sum("of the weight on advice, held within 0 to 1")
    n_kept = Sum("kept the first estimate")
    n_adopted = Sum("adopted the advice")
