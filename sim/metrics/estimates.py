"""Metrics: means over a person's trials, then over people, with standard errors across people."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.display import Display
from ...scenarios.metrics import Contrast, Least, Metric, Ratio
from ...scenarios.task import DELEGATION, Task
from ..config.plan import Plan
from ..engine.setup import Setup
from ..engine.simulate import Simulation
from ..stats import Moments
from .series import RATIO_PARTS, Series, block_settings, person_series, series_names

Metrics = Mapping[str, Metric]


def metrics_of(plan: Plan) -> dict[str, Metric]:
    """The metrics of any of the plan's cells."""
    tasks = dict.fromkeys(batch.setup.scenario.task for batch in plan.batches)
    return {name: metric for task in tasks for name, metric in task.metrics.items()}


def display_of(plan: Plan) -> Display:
    """Which metrics to put first, with any beyond the standard ones, since whoever chose them wants those."""
    task = plan.batches[0].setup.scenario.task
    if not task.standard_agents:
        return task.display
    display, added = task.display, [name for name in metrics_of(plan) if name not in DELEGATION.metrics]
    return display._replace(headline=(*display.headline, *added), drawn=(*display.drawn, *added))


def shared_metrics(setups: Iterable[Setup]) -> dict[str, Metric]:
    """The metrics that all of the setups have."""
    first, *others = dict.fromkeys(setup.scenario.task for setup in setups)
    return {
        name: metric for name, metric in first.metrics.items() if all(name in task.metrics for task in others)
    }


def metric_values(task: Task, series: Series) -> dict[str, Array]:
    """Each metric, from the values of its series or from their means over people."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            name: metric.value(*(series[name + end] for end in metric.formulas))
            for name, metric in task.metrics.items()
        }


def person_metrics(simulation: Simulation, blocks: list[int]) -> dict[str, Array]:
    """Each person's value of each metric over these blocks, as (cell, person)."""
    return metric_values(simulation.rows.setup.scenario.task, person_series(simulation, blocks))


def parts_in_contrast(simulation: Simulation, blocks: list[int], name: str) -> Array:
    """Each person's part in a pooled contrast, as (cell, person), by the delta method.

    Their mean is the pooled value, so a t test of them is a test of it with errors clustered by person.
    """
    metric, series = simulation.rows.setup.scenario.task.metrics[name], person_series(simulation, blocks)
    parts = np.stack([series[name + end] for end in metric.formulas])
    means = parts.mean(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return metric.value(*means) + (metric.gradient(*means) * (parts - means)).sum(axis=0)


def trial_step(metric: Metric, setup: Setup, blocks: list[int]) -> Any:
    """The most that one trial can move a person's metric, or the top of a pooled ratio."""
    measured = [setup.scenario.blocks[position] for position in blocks]
    if callable(metric.bounds):
        lows, highs = zip(*(metric.bounds(block_settings(setup, block)) for block in measured), strict=True)
        span = np.ravel(reduce(np.maximum, highs) - reduce(np.minimum, lows))
    else:
        span = metric.bounds[1] - metric.bounds[0]
    if isinstance(metric, Contrast):
        return 1.0
    span = np.nan_to_num(span, posinf=0)  # With no bounds, the error rests on the sample alone.
    pooled = isinstance(metric, Ratio) and not metric.by_person
    return span if pooled else span / sum(block.trials for block in measured)


def rows_where(metrics: Metrics, test: Callable[[Metric], Any]) -> Array:
    """Marks the rows of a (metric, cell) array whose metrics pass the test."""
    return np.array([[bool(test(metric))] for metric in metrics.values()])


class MetricMoments(NamedTuple):
    """Some metrics over some blocks. The arrays are (metric, cell)."""

    metrics: Metrics
    moments: Moments
    """Of each person's part in the metric. For a ratio, that comes from the delta method."""
    step: Array
    """The most that one trial can move that part."""

    @classmethod
    def of(cls, setup: Setup, blocks: list[int], series: Moments, metrics: Metrics) -> "MetricMoments":
        """Works them out from the moments of the series, which are (series, cell)."""
        task = setup.scenario.task
        rows = dict(zip(series_names(task), np.stack(series[1:], axis=1), strict=True))
        means = {name: row[0] for name, row in rows.items()}
        moments, steps = np.empty((3, len(metrics), setup.cells)), np.empty((len(metrics), setup.cells))
        for at, name in enumerate(metrics):
            metric = task.metrics[name]
            steps[at] = trial_step(metric, setup, blocks)
            if metric.by_design:
                steps[at] *= np.logical_not(metric.by_design(means))
            if isinstance(metric, Ratio):
                parts = (Moments(series.count, *rows[name + end]) for end in RATIO_PARTS)
                with np.errstate(invalid="ignore", divide="ignore"):
                    moments[:, at] = _ratio(*parts)[1:]
                    steps[at] /= means[f"{name}_base"]
            elif isinstance(metric, Contrast):
                with np.errstate(invalid="ignore", divide="ignore"):
                    moments[:, at] = _contrast(name, metric, rows)
                    steps[at] /= np.minimum(means[f"{name}_first_base"], means[f"{name}_second_base"])
            elif isinstance(metric, Least):
                first, second = (rows[name + end] for end in metric.formulas)
                moments[:, at] = np.where(first[0] < second[0], first, second)
            else:
                moments[:, at] = rows[name]
        return cls(metrics, Moments(series.count, *moments), steps)

    @property
    def error(self) -> Array:
        """The standard error of each metric in each cell."""
        # A belief that is the same in everyone may only lack the rare trial that would move it.
        smooth = rows_where(self.metrics, lambda metric: metric.continuous) & (self.moments.squares > 0)
        error = self.moments.error(np.where(smooth, 0, self.step))
        # No share's standard deviation exceeds a half, however few trials it rests on.
        shares = rows_where(self.metrics, lambda ratio: isinstance(ratio, Ratio) and ratio.bounds == (0, 1))
        return np.where(shares, np.minimum(error, 0.5), error)


def _ratio(top: Moments, base: Moments, both: Moments, gap: Moments) -> Moments:
    """The moments of ratio + (top − ratio · base) / mean base."""
    ratio = top.mean / base.mean
    top_base = (both.squares - gap.squares) / 4
    top_top_base = (both.cubes - gap.cubes - 2 * base.cubes) / 6
    top_base_base = (both.cubes + gap.cubes - 2 * top.cubes) / 6
    squares = top.squares - 2 * ratio * top_base + ratio**2 * base.squares
    cubes = top.cubes - 3 * ratio * top_top_base + 3 * ratio**2 * top_base_base - ratio**3 * base.cubes
    return Moments(top.count, ratio, np.maximum(squares, 0) / base.mean**2, cubes / base.mean**3)


def _contrast(name: str, metric: Contrast, rows: Mapping[str, Array]) -> tuple[Array, Array, Array]:
    """Its value, and the squares and cubes of the delta method's linear form, which is taken as symmetric.

    `rows` has each series' mean, squares and cubes.
    """
    means = [rows[name + end][0] for end in metric.formulas]
    slopes = dict(zip(metric.formulas, metric.gradient(*means), strict=True))
    squares = sum(slope**2 * rows[name + end][1] for end, slope in slopes.items())
    for one, other in combinations(slopes, 2):
        twice_covariance = rows[name + one + other][1] - rows[name + one][1] - rows[name + other][1]
        squares = squares + slopes[one] * slopes[other] * twice_covariance
    value = metric.value(*means)
    return value, np.maximum(squares, 0) + 0 * value, np.zeros_like(value)
