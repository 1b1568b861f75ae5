"""Differences between two conditions on the same people, from sums that add up over pieces of people."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.model import PerPerson, Shift
from ...scenarios.metrics import Metric
from ...scenarios.schedule import Mix, numbers
from ..engine.setup import Setup
from ..metrics.estimates import MetricMoments, Metrics, rows_where
from ..metrics.series import Series, series_names
from ..stats import Moments, divergence, margin, power_sums

ROUNDING = 1e-12


def is_compound(metric: Metric) -> bool:
    """Says whether it is a function of several means over people, and so has no value for one person."""
    return len(metric.formulas) > 1


def is_behaviour(metric: Metric) -> bool:
    return not (is_compound(metric) or metric.priced)


class Side(NamedTuple):
    """One side of a contrast: some cells, or their baseline, over some blocks."""

    setup: Setup
    blocks: list[int]
    series: Moments

    @property
    def means(self) -> Series:
        return dict(zip(series_names(self.setup.scenario.task), self.series.mean, strict=True))


def change_between(condition: Array, baseline: Array) -> Array:
    """Returns condition minus baseline, with a difference that is only rounding set to 0."""
    change = condition - baseline
    return change * (np.abs(change) > ROUNDING * np.abs(baseline))


def _gradient(name: str, metric: Metric, means: Series) -> Array:
    return metric.gradient(*(means[name + end] for end in metric.formulas))


def _difference_gradient(name: str, metric: Metric, condition: Series, baseline: Series) -> Array:
    """Returns a difference's gradient on the changes in the metric's parts, then on the baseline's parts."""
    slope = _gradient(name, metric, condition)
    return np.concatenate([slope, slope - _gradient(name, metric, baseline)])


def paired_sums(metrics: Metrics, condition: Series, baseline: Series) -> dict[str, Array]:
    """Returns the changes' power sums, as (power, metric, cell), and how many rose, fell and changed."""
    sums, powers, counts = {}, [], []
    for name, metric in metrics.items():
        parts = [name + end for end in metric.formulas]
        changes = [change_between(condition[part], baseline[part]) for part in parts]
        change = changes[0]
        if is_compound(metric):
            # Changes rather than the condition's own values, so that no change gives exactly no error.
            terms = np.broadcast_arrays(*changes, *(baseline[part] for part in parts))
            sums[name] = np.stack([term.sum(axis=-1) for term in terms])
            products = sums[f"{name}_products"] = np.empty((len(terms), len(terms), len(change)))
            for row, column in zip(*np.triu_indices(len(terms)), strict=True):
                products[row, column] = products[column, row] = (terms[row] * terms[column]).sum(axis=-1)
            # Only the cubes are taken from this. They matter with few people, who are all in one piece.
            means = ({part: side[part].mean(axis=-1) for part in parts} for side in (condition, baseline))
            slopes = _difference_gradient(name, metric, *means)[..., None]
            change = sum(map(np.multiply, slopes, terms), np.zeros(1))
        powers.append(power_sums(change))
        marks = change > 0, change < 0, np.any(changes, axis=0)
        counts.append([np.count_nonzero(mark, axis=-1) for mark in marks])
    return sums | {"powers": np.stack(powers, axis=1), "counts": np.stack(counts, axis=1)}


def _as_number(value: Any) -> Any:
    if isinstance(value, Distribution):
        return value.from_normal(np.ones(1))
    if isinstance(value, Mix):
        return value.levels.sum()
    return value.values.sum() if isinstance(value, PerPerson) else numbers(value)


def checksum(setup: Setup, blocks: list[int], agent: str | None = None) -> Array:
    """Returns the sum of the settings behind these blocks: all, or those behind the AI's answers alone.

    It shows a setting that was nudged too little to change any trial. The person's own answers need none,
    since any nudge to them shows in self-confidence.
    """
    if agent == "human":
        return np.zeros(setup.cells)
    every, first = setup.scenario.blocks, min(blocks)
    while first and every[first].carry_on:
        first -= 1
    values: list[Any] = [] if agent == "ai" else list(setup.human.values.values())
    values += [] if agent == "ai" else [shift.by for shift in setup.human.shifts.values()]
    for block in every[first : max(blocks) + 1]:
        values.append(block.difficulty)
        for adviser in block.advisers:
            values += [
                v
                for name, v in adviser.values.items()
                if not (agent and adviser.model.parameters[name].needs)
            ]
        if agent == "ai":
            values += [v for name, v in block.ai.values.items() if not block.ai.model.parameters[name].needs]
        else:
            values += [*block.ai.values.values(), *block.policy.values.values(), *block.payoffs]
            values += [change.by if isinstance(change, Shift) else change for change in block.human.values()]
    if recorded := setup.scenario.recorded:
        values += [
            np.nansum(values_by_trial)
            for name, values_by_trial in recorded.supplied.items()
            if not agent or name == "ai_correct"
        ]
    return sum(map(_as_number, values), np.zeros(setup.cells))


def _can_differ(metrics: Metrics, changed: Array, condition: Side, baseline: Side) -> Array:
    """Says, as (metric, cell), where a difference may be other than 0: where what it rests on changed."""
    can_differ, beliefs = changed > 0, rows_where(metrics, lambda metric: metric.continuous)
    # In a user's task, anything may affect anything.
    extended = condition.setup.scenario.task.extended or baseline.setup.scenario.task.extended
    resting = np.array([[None if extended else metric.rests_on] for metric in metrics.values()])
    for agent in (None, "human", "ai"):
        rows = resting == agent
        seen = np.any((changed > 0) & rows & rows_where(metrics, is_behaviour), axis=0)
        nudged = checksum(condition.setup, condition.blocks, agent) != checksum(
            baseline.setup, baseline.blocks, agent
        )
        # A belief that stayed the same while choices changed does not depend on them.
        can_differ |= rows & np.where(beliefs, nudged & ~seen, nudged | seen)
    return can_differ & ~(beliefs & (changed > 0))


def paired_margin(change: Moments, changed: Any, step: Any, unpaired_variance: Any) -> Array:
    """Returns the 95% margin of a mean change, of which `changed` people had any."""
    return margin(change.error(step, divergence(change.count, changed, unpaired_variance)), change.count)


def differences(
    metrics: Metrics, sums: Mapping[str, Array], condition: Side, baseline: Side
) -> dict[str, Array]:
    """Returns the columns of the table of contrasts, each as (metric, cell).

    `sums` are the `paired_sums` over all the people. The errors of ratios and synergy come from the delta
    method.
    """
    count = condition.series.count
    ours, theirs = (MetricMoments.of(*side, metrics) for side in (condition, baseline))
    change, (higher, lower, changed) = Moments.from_sums(count, sums["powers"]), sums["counts"]
    for at, (name, metric) in enumerate(metrics.items()):
        if not is_compound(metric):
            continue
        slopes = _difference_gradient(name, metric, condition.means, baseline.means)
        total = (slopes * sums[name]).sum(axis=0)
        squares = (slopes[:, None] * slopes * sums[f"{name}_products"]).sum(axis=(0, 1))
        change.squares[at] = Moments.from_sums(count, (total, squares, 0)).squares
    difference = ours.moments.mean - theirs.moments.mean
    unpaired = ours.moments.variance + theirs.moments.variance
    step = np.where(_can_differ(metrics, changed, condition, baseline), np.maximum(ours.step, theirs.step), 0)
    spread, variance = np.sqrt(unpaired / 2), change.variance
    return {
        "difference": difference,
        "margin": paired_margin(change, changed, step, unpaired),
        "cohens_d": np.where(difference == 0, 0, difference / np.where(spread, spread, np.nan)),
        "share_higher": np.where(rows_where(metrics, is_compound), np.nan, higher / count),
        "share_lower": np.where(rows_where(metrics, is_compound), np.nan, lower / count),
        "pairing_factor": unpaired / np.where(variance, variance, np.nan),
        "step": step,
        "unpaired": unpaired,
    }
