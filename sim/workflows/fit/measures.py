"""What the real people did, by condition, in the metrics that `run` reports for simulated ones."""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.metrics import Contrast, Least, Metric, Ratio
from ....scenarios.task import Task
from ...fitting.preparation import MOST_GROUPS
from ...inference.draws import Fit
from ...inference.steps import levels_of
from ...predictive.replay import Replay
from ...reports.formats import label
from ...stats import Moments, margin

WHOLE_STUDY = "study"
USUAL_COLUMNS = ("condition", "group", "block")
_COLUMNS = ["by", "level", "measure", "people", "value", "se", "lo", "hi"]


def _as_blocks(task: Task, sums: Mapping[str, Array]) -> SimpleNamespace:
    """Returns the `n` of a metric's formula, with each trial as a block of one. What the table lacks is NaN.

    As in a run, it has no sum that the task does not keep, since a formula may ask whether there is one.
    """
    names = [*task.sums, *task.fields, "ask_cost", "override_cost", "unit"]
    return SimpleNamespace(**dict.fromkeys(names, np.nan) | {**sums, "trials": 1.0})


def _conditions(frame: Any, fit: Fit, rows: Array) -> Iterator[tuple[str, str, Array]]:
    """Yields the whole study and then each level of each column of conditions, with its `rows`."""
    yield WHOLE_STUDY, "all", rows
    read = [(part.read("effects"), part.coding) for term in fit.design.terms for part in term.parts]
    variables = [name for expression, _ in read for name in sorted(expression.variables)]
    factors = {min(expression.variables) for expression, coding in read if coding and expression.is_variable}
    for name in [name for name in dict.fromkeys([*variables, *USUAL_COLUMNS]) if name in frame]:
        codes, levels = levels_of(frame[name].iloc[rows])
        # A covariate with just two values is a condition too.
        if 2 <= len(levels) <= (MOST_GROUPS if name in (*factors, *USUAL_COLUMNS) else 2):
            for code, level in enumerate(levels):
                yield name, label(level) or "(blank)", rows[codes == code]


def _parts(metric: Metric, n: SimpleNamespace, trials: int) -> Array:
    """Returns what each trial adds to each part of the metric, as (part, trial)."""
    return np.array([np.broadcast_to(formula(n), trials) for formula in metric.formulas.values()])


def _estimate(metric: Metric, parts: Array, person: Array) -> tuple[int, float, float] | None:
    """Returns the number of people, the metric and its standard error, or None if no trial shows it.

    `parts` is (part, trial). As in a run, a mean counts each person alike, a ratio pools their trials, and
    the error is over people, by the delta method.
    """
    known = np.isfinite(parts).all(axis=0)
    _, index, trials = np.unique(person[known], return_inverse=True, return_counts=True)
    if not len(trials):
        return None
    totals = np.array([np.bincount(index, part) for part in parts[:, known]])
    step = 1.0 if isinstance(metric, Contrast) else np.nan_to_num(np.ptp(np.array(metric.bounds)), posinf=0)
    if isinstance(metric, Ratio) and metric.by_person:
        totals = np.stack([totals[0] / np.where(totals[1], totals[1], 1), np.sign(totals[1])])
    elif not isinstance(metric, Ratio | Contrast):
        totals, step = totals / trials, step / trials.mean()
    means = totals.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        value, gradient = metric.value(*means).item(), metric.gradient(*means)
    if not np.isfinite(value):
        return None
    moments = Moments.of((gradient * (totals - means)).sum(axis=0))
    if isinstance(metric, Contrast):  # A run takes it as symmetric.
        moments = moments._replace(cubes=0 * moments.cubes)
    return len(trials), value, float(moments.error(step * np.abs(gradient).max()))


def real_measures(replay: Replay, fit: Fit) -> pd.DataFrame:
    """Returns each metric that the table can show, with a 95% interval, overall and by condition.

    Only trials with an AI count. The conditions are the factors in the `fit`'s formulas and `USUAL_COLUMNS`.
    """
    task, rows = replay.task, []
    sums = task.table.real_sums(replay.study.table(), replay.real)
    if not (sums and replay.with_ai.any()):
        return pd.DataFrame(columns=_COLUMNS)
    # Points and costs are no part of the sums.
    metrics = {
        name: metric
        for name, metric in task.metrics.items()
        if not (metric.priced or callable(metric.bounds))
    }
    n = _as_blocks(task, sums)
    parts = {name: _parts(metric, n, len(replay.person)) for name, metric in metrics.items()}
    for by, level, chosen in _conditions(replay.study.frame, fit, np.flatnonzero(replay.with_ai)):
        for name, metric in metrics.items():
            if estimate := _estimate(metric, parts[name][:, chosen], replay.person[chosen]):
                people, value, error = estimate
                ends = value + np.array([-1, 1]) * margin(error, people)
                if not isinstance(metric, Least):
                    ends = ends.clip(*np.array(metric.bounds))
                rows.append((by, level, name, people, value, error, *ends))
    return pd.DataFrame(rows, columns=_COLUMNS)
