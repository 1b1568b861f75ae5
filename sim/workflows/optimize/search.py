"""Searches one condition's ranges. Every candidate meets the same people and random numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.stats import qmc

from ....agents.distributions import Array
from ....scenarios.schedule import Scenario
from ...config.derived_plans import EDGE, plan_of_points, plan_with, values_at
from ...config.request import Request
from ...errors import InputError
from ...execution.sweep import sweep_in_memory
from ...metrics.job import RunJob
from .goals import Axis, Goal, Tuning

SAMPLES_PER_SETTING = 16
ABOVE_ANY_METRIC = 1e15
SAFETY = 2.5
"""Standard errors by which a candidate must clear a constraint, so that it still does on fresh people."""
FIGURES = 4
"""Candidates are rounded to so many digits of their range."""


def effort(summary: pd.DataFrame | pd.Series, scenario: Scenario) -> Any:
    """Returns the share of cases that the person works on.

    In the advice task, they answer all that they see.
    """
    if scenario.task.names_answers or any(block.hands_over for block in scenario.scored):
        return summary.get("handover_rate", 1.0)
    return 1 - summary["reliance"]


def evaluate(request: Request, points: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """Returns a row of settings and metrics for each point, or with no points for the request as it is."""
    count = len(next(iter(points.values()), ()))
    plan = plan_of_points(request, points, range(count)) if points else plan_with(request)
    summary = sweep_in_memory(request, plan, RunJob(plan, by_trial=False))["summary"]
    return summary.drop(columns="label", errors="ignore").assign(
        effort=effort(summary, plan.batches[0].setup.scenario)
    )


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
    return np.where(violated > 0, ABOVE_ANY_METRIC * (1 + violated), -goal.sign * table[goal.metric])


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
        rounds.append(evaluate(tuning.untuned, points).assign(round=len(rounds) + 1))
        return loss(rounds[-1], goal)

    start: Any = qmc.Sobol(size, rng=options["seed"]).random_base2(samples.bit_length())[:samples]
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
    table = pd.concat([*_starting_points(tuning), *rounds], ignore_index=True)
    ranked = table.iloc[np.argsort(loss(table, goal), kind="stable")]
    return ranked.drop_duplicates(list(tuning.ranges)).reset_index(drop=True)


def best_settings(tuning: Tuning, candidates: pd.DataFrame) -> dict[str, Any]:
    """Returns the tuned settings of the first candidate."""
    return {key: candidates[key].iloc[0].item() for key in tuning.ranges}


def _starting_points(tuning: Tuning) -> list[pd.DataFrame]:
    policy = plan_with(tuning.untuned).batches[0].setup.scenario.scored[0].policy
    values: dict[str, Any] = {f"policy.{name}": value for name, value in policy.values.items()}
    for key, span in tuning.ranges.items():
        if not (isinstance(values.get(key), float) and span.low <= values[key] <= span.high):
            return []
    points = {key: [int(values[key]) if key in tuning.whole else values[key]] for key in tuning.ranges}
    return [evaluate(tuning.untuned, points).assign(round=0)]


def on_front(table: pd.DataFrame, across: Axis, up: Axis) -> pd.DataFrame:
    """Returns the rows that no other beats on both axes, from the best on `across` to the worst."""
    merits = pd.DataFrame({"across": across.sign * table[across.metric], "up": up.sign * table[up.metric]})
    heights: Any = (
        merits.dropna().astype(float).sort_values(["across", "up"], ascending=False, kind="stable")["up"]
    )
    return table.loc[heights.index[heights > heights.cummax().shift(fill_value=-np.inf)]]
