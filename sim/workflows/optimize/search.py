"""Searches one condition's ranges. Every candidate meets the same people and random numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.stats import qmc

from ....agents.distributions import Array
from ...config.derived_plans import EDGE, plan_of_points, plan_with, values_at
from ...config.request import Request
from ...contrasts.attainable import effort
from ...errors import InputError
from ...execution.sweep import sweep_in_memory
from ...metrics.job import RunJob
from .goals import Axis, Goal, Tuning
from .over_draws import OVER_DRAWS, mean_over_draws, reads_answers

SAMPLES_PER_SETTING = 16
ABOVE_ANY_METRIC = 1e15
SAFETY = 2.5
"""Standard errors by which a candidate must clear a constraint, so that it still does on fresh people."""
FIGURES = 4
"""Candidates are rounded to so many digits of their range."""


def evaluate(request: Request, points: Mapping[str, Sequence[Any]], goal: Goal | None = None) -> pd.DataFrame:
    """Returns a row of settings and metrics for each point, or with no points for the request as it is.

    With a `goal`, a policy that reads the person's answers is also scored over the population's draws.
    """
    count = len(next(iter(points.values()), ()))
    plan = plan_of_points(request, points, range(count)) if points else plan_with(request)
    summary = sweep_in_memory(request, plan, RunJob(plan, by_trial=False))["summary"]
    added = {"effort": effort(summary, plan.batches[0].setup.scenario)}
    if goal and reads_answers(plan) and (means := mean_over_draws(request, plan, goal.metric)) is not None:
        added[OVER_DRAWS] = means
    return summary.drop(columns="label", errors="ignore").assign(**added)


def merit(table: pd.DataFrame, goal: Goal) -> Array:
    """Returns what the search maximises, constraints aside."""
    return goal.sign * table[OVER_DRAWS if OVER_DRAWS in table else goal.metric].to_numpy()


def violation(table: pd.DataFrame, goal: Goal, errors: float) -> Array:
    """Returns how far each row misses the constraints, once moved `errors` standard errors toward them."""
    total = np.zeros(len(table))
    for metric, sign, limit in goal.constraints:
        excess = sign * (table[metric] - limit) + errors * table[f"{metric}_se"]
        total += np.maximum(excess.to_numpy(), 0) / (abs(limit) or 1)
    return np.nan_to_num(total, nan=ABOVE_ANY_METRIC)


def loss(table: pd.DataFrame, goal: Goal) -> Array:
    """Returns what the search minimises. Any row that keeps the constraints beats any that does not."""
    violated = violation(table, goal, SAFETY) + table[goal.metric].isna().to_numpy()
    return np.where(violated > 0, ABOVE_ANY_METRIC * (1 + violated), -merit(table, goal))


def _points(tuning: Tuning, unit: Array) -> dict[str, list[Any]]:
    points = {}
    for at, (key, span) in enumerate(tuning.ranges.items()):
        values = np.array(values_at(key, span, unit[:, at], key in tuning.whole))
        scale = span.low if span.log else span.high - span.low
        rounded = values.round(FIGURES - int(np.floor(np.log10(scale))))
        inside = (span.low < rounded) & (rounded < span.high)
        points[key] = (values if key in tuning.whole else np.where(inside, rounded, values)).tolist()
    return points


def search(tuning: Tuning, goal: Goal) -> pd.DataFrame:
    """Returns every candidate that was tried, with the best first.

    Round 0 is the untuned condition, which competes if it lies in the ranges. Round 1 covers the ranges with
    a Sobol sample, and differential evolution goes on from there.
    """
    options, size = tuning.untuned.options, len(tuning.ranges)
    if not size:
        return evaluate(tuning.untuned, {}).assign(round=0)
    samples, rounds = options["samples"] or SAMPLES_PER_SETTING * size, []

    def losses(unit: Array) -> Array:
        points = _points(tuning, unit.T.clip(EDGE, 1 - EDGE))
        rounds.append(evaluate(tuning.untuned, points, goal).assign(round=len(rounds) + 1))
        return loss(rounds[-1], goal)

    start: Any = qmc.Sobol(size, rng=options["seed"]).random_base2(samples.bit_length())[:samples]
    untuned = _untuned_point(tuning)
    if untuned and reads_answers(plan_with(tuning.untuned)):
        start = _around(tuning, untuned, start)
    try:
        differential_evolution(
            losses,
            [(0, 1)] * size,
            maxiter=options["rounds"] - 1,
            tol=0,
            rng=options["seed"],
            polish=False,
            init=start,
            updating="deferred",
            vectorized=True,
        )
    except RuntimeError as error:
        # SciPy wraps any ValueError that the objective raises.
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise
    if untuned:
        rounds.insert(0, evaluate(tuning.untuned, untuned, goal).assign(round=0))
    table = pd.concat(rounds, ignore_index=True)
    ranked = table.iloc[np.argsort(loss(table, goal), kind="stable")]
    return ranked.drop_duplicates(list(tuning.ranges)).reset_index(drop=True)


def best_settings(tuning: Tuning, candidates: pd.DataFrame) -> dict[str, Any]:
    """Returns the tuned settings of the first candidate."""
    return {key: candidates[key].iloc[0].item() for key in tuning.ranges}


def _untuned_point(tuning: Tuning) -> dict[str, list[Any]]:
    """Returns the untuned settings as one point, or none unless they all lie in the ranges."""
    policy = plan_with(tuning.untuned).batches[0].setup.scenario.scored[0].policy
    values: dict[str, Any] = {f"policy.{name}": value for name, value in policy.values.items()}
    if policy.model.reads_of_answers:  # A setting for positive answers starts as the one for all.
        values = {key.replace(".", ".positive_"): value for key, value in values.items()} | values
    for key, span in tuning.ranges.items():
        if not (isinstance(values.get(key), float) and span.low <= values[key] <= span.high):
            return {}
    return {key: [int(values[key]) if key in tuning.whole else values[key]] for key in tuning.ranges}


def _around(tuning: Tuning, point: Mapping[str, Sequence[Any]], unit: Array) -> Array:
    """Draws a sample of the unit cube toward a point: its first member all the way, and its last not at all.

    With many settings, an even sample has none as good as the untuned ones.
    """
    centre = np.empty(len(point))
    for at, (key, span) in enumerate(tuning.ranges.items()):
        scale = np.log if span.log else np.asarray
        centre[at] = np.interp(scale(point[key][0]), scale([span.low, span.high]), [0, 1])
    return centre + np.linspace(0, 1, len(unit))[:, None] * (unit - centre)


def on_front(table: pd.DataFrame, across: Axis, up: Axis) -> pd.DataFrame:
    """Returns the rows that no other beats on both axes, from the best on `across` to the worst."""
    merits = pd.DataFrame({"across": across.sign * table[across.metric], "up": up.sign * table[up.metric]})
    heights: Any = (
        merits.dropna().astype(float).sort_values(["across", "up"], ascending=False, kind="stable")["up"]
    )
    return table.loc[heights.index[heights > heights.cummax().shift(fill_value=-np.inf)]]
