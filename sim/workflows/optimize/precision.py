"""How exactly a winner's settings matter: the digits worth giving, and where a setting changes nothing."""

from collections.abc import Iterator
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...config.derived_plans import plan_with, values_at
from ...errors import InputError
from .calibration import estimate_prior
from .goals import Goal, Tuning
from .search import FIGURES, SAFETY, best_settings, evaluate, merit, search, violation

NEGLIGIBLE, WITHIN_LUCK = 0.1, 0.5
"""In standard errors of the search: what one digit may cost, and what two or more may."""
STEPS, FEWEST_STEPS = 20, 2
"""A range is scanned in so many steps, and a setting must be idle over so many to be called so."""


def _allowed(tuning: Tuning, key: str, value: float) -> bool:
    """Says whether the value is in the range and can be run. A range's end may be an open bound."""
    span = tuning.ranges[key]
    if value not in (span.low, span.high):
        return span.low < value < span.high
    try:
        plan_with(tuning.untuned.overriding({key: value}))
    except InputError:
        return False
    return True


def _varying(settings: dict[str, Any], key: str, values: list[Any]) -> dict[str, list[Any]]:
    """Returns the points at which one of the settings takes each of these values."""
    return {name: [value] * len(values) for name, value in settings.items()} | {key: values}


def _roundings(tuning: Tuning, key: str, value: float) -> dict[float, int]:
    """Returns the neighbours with fewer digits, and how many each has.

    The shortest and nearest come first.
    """
    span, digits_of = tuning.ranges[key], {}
    magnitude = ceil(log10(value if span.log else span.high - span.low))
    for digits in range(1, FIGURES + 1):
        places = digits - magnitude
        neighbours = (
            round(way(round(value * 10.0**places, 9)) / 10.0**places, places) for way in (floor, ceil)
        )
        for neighbour in sorted(neighbours, key=lambda neighbour: abs(neighbour - value)):
            digits_of.setdefault(neighbour, digits)
    return {neighbour: digits for neighbour, digits in digits_of.items() if _allowed(tuning, key, neighbour)}


def rounded_search(tuning: Tuning, goal: Goal) -> pd.DataFrame:
    """Returns the candidates, headed by the best of them with every digit dropped that does not matter."""
    candidates = search(tuning, goal)
    best = winner = candidates.iloc[:1]
    level, error = merit(best, goal)[0], best[f"{goal.metric}_se"].iloc[0]
    for key in (key for key in tuning.ranges if key not in tuning.whole):
        settings = best_settings(tuning, winner)
        if not (digits_of := _roundings(tuning, key, settings[key])):
            continue
        tried = evaluate(tuning.untuned, _varying(settings, key, list(digits_of)), goal)
        digits, cost = np.array(list(digits_of.values())), level - merit(tried, goal)
        good = cost <= error * np.where(digits == 1, NEGLIGIBLE, WITHIN_LUCK)
        good &= violation(tried, goal, SAFETY) <= violation(best, goal, SAFETY)
        if good.any():
            winner = tried.iloc[[np.lexsort((cost, digits, ~good))[0]]].assign(round=best["round"].iloc[0])
    if winner is best:
        return candidates
    return pd.concat([winner, candidates]).drop_duplicates(list(tuning.ranges)).reset_index(drop=True)


class Searched(NamedTuple):
    """What a search of one condition found."""

    tuning: Tuning
    """With the policy's prior held at its estimate."""
    candidates: pd.DataFrame
    settings: dict[str, Any]
    """Those of the best candidate, with the prior."""


def calibrate_and_search(tuning: Tuning, goal: Goal) -> Searched:
    """Estimates the policy's prior, if it has one, and then searches the ranges under that estimate."""
    prior = estimate_prior(tuning)
    candidates = rounded_search(calibrated := tuning.given(prior), goal)
    return Searched(calibrated, candidates, best_settings(tuning, candidates) | prior)


def _scanned(tuning: Tuning, key: str) -> list[Any]:
    span, whole = tuning.ranges[key], key in tuning.whole
    inner = values_at(key, span, np.arange(1, STEPS) / STEPS, whole)
    ends = [ceil(span.low), floor(span.high)] if whole else [span.low, span.high]
    return sorted({*inner, *(end for end in ends if _allowed(tuning, key, end))})


def idle_settings(tuning: Tuning, goal: Goal, winner: pd.DataFrame) -> Iterator[str]:
    """Yields a sentence for each setting that can move far from the winner's with no effect on the goal."""
    settings, outcomes = best_settings(tuning, winner), " or ".join(goal.watched)
    levels, errors = (winner[[name + end for name in goal.watched]].to_numpy()[0] for end in ("", "_se"))
    for key, value in settings.items():
        values = sorted({*_scanned(tuning, key), value})
        moved = np.abs(
            evaluate(tuning.untuned, _varying(settings, key, values))[goal.watched].to_numpy() - levels
        )
        differs, at = np.flatnonzero(~(moved <= NEGLIGIBLE * errors).all(axis=1)), values.index(value)
        first, last = (
            max(differs[differs <= at], default=-1) + 1,
            min(differs[differs >= at], default=len(values)) - 1,
        )
        idle = f"Here {key} makes no difference to {outcomes}"
        if not len(differs):
            yield f"{idle}, anywhere in its range."
        elif last - first > FEWEST_STEPS:
            yield f"{idle} from {values[first]:.3g} to {values[last]:.3g}."
