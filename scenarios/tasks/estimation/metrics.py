"""What a run measures, and what `validate` checks.

The weight on advice is (final − first) / (advice − first). It is undefined where the two were the same.
"""

from math import inf
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...display import Display
from ...metrics import Least, Mean, Ratio
from ...statistics import Histogram, Sample, Statistic

CLOSE_ENOUGH = 0.02001
"""A weight within 0.02 of 0 keeps the first estimate, and one within 0.02 of 1 adopts the advice. The last
digit settles a weight of exactly 0.02 alike in every unit."""
_NEAR_ADVICE = 0.05
"""A final estimate repeats the advice if it is within this share of the advice's mean error."""


def _among_differences(meaning: str, top: Any, label: str = "") -> Ratio:
    return Ratio(meaning, top, lambda n: n.n_human_differs, label=label)


def _error(meaning: str, total: Any, **settings: Any) -> Mean:
    return Mean(meaning, total, bounds=(0, inf), continuous=True, lower_is_better=True, **settings)


METRICS = {
    "team_error": _error("how far the final estimate is from the truth", lambda n: n.sum_team_error),
    "human_error": _error(
        "how far the first estimate is from the truth",
        lambda n: n.sum_human_error,
        label="error of the person alone",
        solo=True,
        rests_on="human",
    ),
    "ai_error": _error(
        "how far the advice is from the truth",
        lambda n: n.sum_ai_error,
        label="error of the AI alone",
        rests_on="ai",
    ),
    "weight_on_advice": _among_differences(
        "the share of the way that people move to the advice, held within 0 to 1", lambda n: n.sum_weight
    ),
    "keep_rate": _among_differences("kept the first estimate", lambda n: n.n_kept),
    "adopt_rate": _among_differences("adopted the advice", lambda n: n.n_adopted),
    "compromise_rate": _among_differences(
        "did neither", lambda n: n.n_human_differs - n.n_kept - n.n_adopted
    ),
    "error_saved": Least(
        "the error of the better of the two alone, less the team's",
        lambda n: n.sum_human_error - n.sum_team_error,
        lambda n: n.sum_ai_error - n.sum_team_error,
        label="gain over the better member",
        bounds=(-inf, inf),
        continuous=True,
    ),
}
CURVES = {"expected_weight": "expected_weight", "p_keep": "p_keep", "p_adopt": "p_adopt"}
DISPLAY = Display(
    ranked=("team_error",),
    main=("team_error", "weight_on_advice", "keep_rate"),
    headline=("human_error", "ai_error", "team_error", "weight_on_advice", "keep_rate", "adopt_rate"),
    drawn=("team_error", "error_saved", "weight_on_advice", "keep_rate", "adopt_rate"),
    drawn_solo=("human_error",),
    over_people=("team_error", "weight_on_advice", "keep_rate"),
    over_trials=tuple(CURVES),
    recorded_means={f"mean_{name}": name for name in ("true_answer", "initial_answer", "final_answer")},
)


def weights(trials: Any) -> Array:
    """The weight on advice of each trial, or NaN. `trials` has the answers as attributes."""
    gap = trials.ai_answer - trials.initial_answer
    return (trials.final_answer - trials.initial_answer) / np.where(gap == 0, np.nan, gap)


def near(weight: Array, value: float) -> Array:
    """1 where a weight is `CLOSE_ENOUGH` to the value, 0 where it is not, and NaN where it is undefined."""
    return np.where(np.isnan(weight), np.nan, np.abs(weight - value) < CLOSE_ENOUGH)


def _mean_distance(one: str, other: str) -> Any:
    return lambda s: s.mean(np.abs(getattr(s, one) - getattr(s, other)))


def _outside(sample: Sample) -> Array:
    weight = weights(sample)
    return sample.mean(np.abs(weight - 0.5) > 0.5 + CLOSE_ENOUGH, among=np.isfinite(weight))


def _repeats_advice(sample: Sample) -> Array:
    reach = _NEAR_ADVICE * np.nanmean(np.abs(sample.ai_answer - sample.true_answer))
    distance = np.abs(sample.final_answer - sample.ai_answer)
    return sample.mean(distance <= reach, among=np.isfinite(distance))


def _rate(meaning: str, formula: Any, **settings: Any) -> Statistic:
    return Statistic(meaning, formula, cases=lambda sample: len(sample.person_of_row), **settings)


STATISTICS = {
    "weight_on_advice": _rate(
        "the share of the way that people move to the advice",
        lambda s: s.mean(weights(s).clip(0, 1)),
        leads=True,
    ),
    "keep_rate": _rate("how often people keep their estimate", lambda s: s.mean(near(weights(s), 0))),
    "adopt_rate": _rate("how often people adopt the advice", lambda s: s.mean(near(weights(s), 1))),
    "compromise_rate": _rate(
        "how often people do neither", lambda s: s.mean(1 - near(weights(s), 0) - near(weights(s), 1))
    ),
    "outside_rate": _rate("how often the final estimate lies outside the other two", _outside),
    "weight_sd": Statistic(
        "the SD of people's mean weights",
        lambda s: s.sd_between_people(weights(s).clip(0, 1)),
        label="SD of people's weights",
    ),
    "human_error": Statistic(
        "how far the first estimate is from the truth",
        _mean_distance("initial_answer", "true_answer"),
        label="error of the person alone",
        of_first_answers=True,
    ),
    "team_error": Statistic(
        "how far the final estimate is from the truth", _mean_distance("final_answer", "true_answer")
    ),
    "distance_from_advice": Statistic(
        "how far the final estimate is from the advice", _mean_distance("final_answer", "ai_answer")
    ),
    "repeat_rate": _rate("how often the final estimate repeats the advice", _repeats_advice),
}
HISTOGRAMS = {
    "weights": Histogram(
        "weight on advice",
        weights,
        tuple(np.arange(-0.55, 1.56, 0.1) + 1e-5),
        "A weight of 0 keeps the first estimate, and 1 adopts the advice.",
    )
}
