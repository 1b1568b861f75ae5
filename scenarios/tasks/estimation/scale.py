"""The scale of the answers: its settings, and what a table shows of them.

People and AIs deal in *scores*, which have no unit. On a linear scale an answer x has the score
(x − median) / sd. On a logarithmic one it has log((x − origin) / (median − origin)) / c, where the curvature
c = sd / (median − origin) gives the two the same slope at the median.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Array
from ....agents.parameters import Parameter
from ...schedule import numbers

LARGEST = 1e30
FARTHEST_SCORE = 6.0
"""A logarithmic scale with no stated top ends here, or a heavy tail would leave the errors no mean."""
FINEST = 1e-3
"""Two scores that are closer than this are the same answer."""
_LEAST_CURVATURE = 0.01
"""A scale that bends less is linear, which single precision serves better."""
_SINGLE_PRECISION = 2.0**-23
_ON_GRID, _MOST_GAPS = 0.95, 20
"""Answers are rounded to a step if this share of them lie on its grid. So many common gaps are tried."""
_OFF_GRID = 0.02
"""An answer that is this share of a step from the grid is not on it."""
_ORIGINS = 2.0 ** np.arange(-16, 4)
"""Origins are tried at these distances below the least value, in units of its distance from the median."""
_CLEAR_GAIN = 0.02
"""A logarithmic scale must raise the log likelihood of each answer by so much."""

SCENARIO = {
    "truth_median": Parameter("the median of the true values", 100, -LARGEST, LARGEST),
    "truth_sd": Parameter("the SD of the true values", 20, 1 / LARGEST, LARGEST),
    "logarithmic": Parameter(
        "whether errors grow with the answer, as with prices and counts", 0, 0, 1, integer=True
    ),
    "log_origin": Parameter("the value from which a logarithmic scale starts", 0, -LARGEST, LARGEST),
    "lowest_answer": Parameter("the least that anyone can answer", None, -LARGEST, LARGEST),
    "highest_answer": Parameter("the most that anyone can answer", None, -LARGEST, LARGEST),
    "rounding": Parameter("the step to which answers are rounded; 0 for none", 0, 0, LARGEST),
    "rounding_origin": Parameter("a value from which those steps are counted", 0, -LARGEST, LARGEST),
}


class Scale(NamedTuple):
    """A block's scale. Each is a number, or an array where it is swept."""

    median: Any
    sd: Any
    origin: Any
    curvature: Any
    """0 on a linear scale."""
    lowest: Any
    highest: Any
    rounding: Any
    rounding_origin: Any

    @classmethod
    def of(cls, block: Any) -> "Scale":
        given = {name: numbers(value) for name, value in block.task_settings.items()}
        median, sd, origin = given["truth_median"], given["truth_sd"], given["log_origin"]
        with np.errstate(divide="ignore", invalid="ignore"):
            curvature = np.where(given["logarithmic"], np.divide(sd, median - origin), 0)
        is_curved, growth = curvature > _LEAST_CURVATURE, np.exp(np.clip(curvature * FARTHEST_SCORE, 0, 20))
        return cls(
            median,
            sd,
            np.where(is_curved, origin, median - sd),
            np.where(is_curved, curvature, 0),
            given.get("lowest_answer", np.where(is_curved, origin + (median - origin) / growth, -LARGEST)),
            given.get("highest_answer", np.where(is_curved, origin + (median - origin) * growth, LARGEST)),
            given["rounding"],
            given["rounding_origin"],
        )


def fault_in(block: Any) -> str | None:
    """Says why a block's settings do not go together, if they do not."""
    given = {name: numbers(value) for name, value in block.task_settings.items()}
    median, origin = given["truth_median"], given["log_origin"]
    if block.feedback_relied and not block.feedback_always:
        return (
            "scenario.feedback must be always or never here, since a person can rely on an estimate in part."
        )
    if np.any(origin != 0) and not np.any(given["logarithmic"]):
        return "scenario.log_origin would have no effect without scenario.logarithmic=true."
    if np.any(np.logical_and(given["logarithmic"], origin >= median)):
        return "scenario.log_origin must lie below scenario.truth_median."
    scale = Scale.of(block)
    if np.any(scale.lowest >= scale.highest):
        return "scenario.lowest_answer must lie below scenario.highest_answer."
    if np.any(np.maximum(scale.lowest - median, median - scale.highest) > FARTHEST_SCORE * scale.sd):
        return "scenario.truth_median lies far outside the lowest and highest answers. Set it and truth_sd."
    if np.any(_SINGLE_PRECISION * np.abs(median) > FINEST * scale.sd):
        return (
            "The true values are too large for how little they differ, so their last digits would be lost. "
            "Subtract the part that they share from every answer, or from scenario.truth_median."
        )
    return None


def shown_by(truth: Array, advice: Array, answers: Array, stated: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that a table shows. They move with its unit and its zero, so no score does.

    Args:
        truth: Each trial's true value.
        advice: Each trial's advice.
        answers: People's answers as (first or final, trial), with NaN where there is none.
        stated: The settings that the user gave, which stand.

    Raises:
        ValueError: If the table contradicts them, or its numbers are all the same.
    """
    given = answers[np.isfinite(answers)]
    everything = np.concatenate([truth, advice, given])
    least, shown = np.nanmin(everything), {}
    if not np.nanmax(everything) > least:
        raise ValueError(
            f"Every answer and true value in the table is {least:g}, so there is nothing to estimate."
        )
    if len(np.unique(given)) > 1:
        shown = {"lowest_answer": given.min(), "highest_answer": given.max(), **_grid_of(given)}
    origin = None
    if stated.get("logarithmic", "log_origin" in stated):
        origin = stated.get("log_origin", 0.0)
    elif "logarithmic" not in stated:
        origin = _log_origin(truth, answers, least)
    if origin is not None and origin >= least:
        raise ValueError(
            f"scenario.log_origin must lie below every value in the table, and one is {least:g}."
        )
    # A study of one item has no spread of true values, so that of the estimates stands in.
    values = truth if np.nanmax(truth) > np.nanmin(truth) else everything
    if origin is None:
        median, sd = np.nanmean(values), np.nanstd(values)
    else:
        logs = np.log(values - origin)
        median, sd = origin + np.exp(np.nanmean(logs)), np.exp(np.nanmean(logs)) * np.nanstd(logs)
    shown |= {
        "truth_median": median,
        "truth_sd": sd,
        "logarithmic": origin is not None,
        "log_origin": origin or 0,
    }
    return {name: float(value) for name, value in shown.items()} | dict(stated)


def _grid_of(answers: Array) -> dict[str, float]:
    """Returns the coarsest rounding that nearly all the answers have."""
    levels, counts = np.unique(answers, return_counts=True)
    commonest, gaps = levels[counts.argmax()], np.diff(levels)
    # Gaps that differ only in their last digits are one kind.
    _, kind, sizes = np.unique(np.log(gaps / gaps.max()).round(3), return_inverse=True, return_counts=True)
    steps = (np.bincount(kind, gaps) / sizes)[np.argsort(-sizes, kind="stable")[:_MOST_GAPS]]
    for step in sorted(steps, reverse=True):
        places = (levels - commonest) / step
        is_on_grid = np.abs(places - places.round()) < _OFF_GRID
        # One wild answer makes a gap so wide that all the others lie at a single place.
        tells_apart = len(np.unique(places[is_on_grid].round())) > max(2, is_on_grid.sum() / 2)
        if tells_apart and counts[is_on_grid].sum() >= _ON_GRID * len(answers):
            origin = commonest - step * np.round(commonest / step)
            return {
                "rounding": float(f"{step:.6g}"),
                "rounding_origin": origin if abs(origin) > _OFF_GRID * step else 0,
            }
    return {"rounding": 0.0}


def _log_origin(truth: Array, answers: Array, least: float) -> float | None:
    """Returns the origin of the logarithmic scale that fits people's errors best, or None for a linear one.

    As Box and Cox (1964) do, it compares the likelihoods of a regression of the transformed answers on the
    transformed truth. The errors are taken to be Laplace, and answers at either end to be censored.
    """
    first = np.where(np.isnan(answers[0]), answers[1], answers[0])
    known = np.isfinite(first + truth)
    if not known.any():
        return None
    first, truth = first[known], truth[known]
    is_lowest = first == first.min()
    inside = ~is_lowest & (first < first.max())
    if len(np.unique(first[inside])) < 3:
        return None

    def log_likelihood(estimates: Array, true_values: Array, slope: Array | float) -> float:
        predictors = np.column_stack([np.ones(len(estimates)), true_values])
        residuals = estimates - predictors @ np.linalg.lstsq(predictors[inside], estimates[inside])[0]
        residuals -= np.median(residuals)
        size = np.abs(residuals).mean() + 1e-12
        log_tail = -np.abs(residuals) / size - np.log(2)
        censored = np.where((residuals < 0) == is_lowest, log_tail, np.log1p(-np.exp(log_tail)))
        return np.where(inside, log_tail + np.log(slope / size), censored).mean()

    unit = np.median(first[inside]) - least
    first, truth = (first - least) / unit, (truth - least) / unit
    curved = [
        log_likelihood(np.log(first + below), np.log(truth + below), 1 / (first + below))
        for below in _ORIGINS
    ]
    gains = np.array(curved) - log_likelihood(first, truth, 1.0)
    if gains.max() < _CLEAR_GAIN:
        return None
    # Of origins that fit about alike, the farthest bends the scale least.
    return least - unit * _ORIGINS[gains > gains.max() - _CLEAR_GAIN / 4].max()
