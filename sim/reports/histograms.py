"""Draws the distributions over trials that a task declares in its HISTOGRAMS."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...agents.distributions import Array
from ...scenarios.statistics import Behaviour, Histogram
from ...scenarios.task import Task
from ..config.plan import Plan
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..records.trials import positions
from .axes import describe_cell
from .formats import evenly, left_out
from .page import Page
from .style import COLOURS, add_legend, line_style, panels

MOST_CONDITIONS = 6
SAMPLED_TRIALS = 100_000
_ENDS = "The bars at either end also count what lies beyond them."


def _advised_trials(setup: Setup) -> Behaviour:
    """Returns the observations of the first few people's trials with an AI, in the setup's first cell."""
    scenario, task = setup.scenario, setup.scenario.task
    people = range(max(16, SAMPLED_TRIALS // scenario.trials))
    trace = simulate(setup.take([0]), people, trace=task.table.traced).trace
    if recorded := scenario.recorded:
        met = recorded.rows(people)
        advised = (met >= 0) & ~recorded.solo[met]
    else:
        advised = np.tile([not scenario.blocks[at].solo for at in positions(scenario)[0]], (len(people), 1))
    return {name: values[:, advised] for name, values in trace.items()}


def _axes(histogram: Histogram, legend: list[str]) -> tuple[Figure, Any]:
    figure, (axis,) = panels(1, legend=legend)
    axis.set(xlabel=histogram.label, ylabel="share of trials")
    return figure, axis


def _by_condition(histogram: Histogram, shares: Mapping[str, Array]) -> Figure:
    legend = list(shares) if len(shares) > 1 else []
    figure, axis = _axes(histogram, legend)
    for line, bars in enumerate(shares.values()):
        axis.stairs(bars, histogram.edges, fill=not legend, linewidth=1.4, **line_style(line))
    add_legend(figure, axis.patches, legend)
    return figure


def _real_and_simulated(histogram: Histogram, bars: Any) -> Figure:
    legend = ["real", "simulated, with 90% interval"]
    figure, axis = _axes(histogram, legend)
    middles = (bars["bar_from"] + bars["bar_to"]) / 2
    real = axis.stairs(bars["real"], histogram.edges, fill=True, color="0.8")
    axis.vlines(middles, bars["lo"], bars["hi"], color=COLOURS[0])
    add_legend(figure, [real, *axis.plot(middles, bars["simulated"], "s", color=COLOURS[0])], legend)
    return figure


def named_setups(plan: Plan) -> dict[str, Setup]:
    """Returns the setups of a few of the plan's cells, spread over it, by name."""
    cells = evenly(range(len(plan)), MOST_CONDITIONS)
    return {
        describe_cell({key: labels[cell] for key, labels in plan.labels.items()}): plan.cell(cell).setup
        for cell in cells
    }


def add_simulated_histograms(page: Page, setups: Mapping[str, Setup]) -> None:
    """Adds each of the task's histograms, for simulated people in a few of these named conditions."""
    task = next((setup.scenario.task for setup in setups.values()), None)
    if not (task and task.histograms):
        return
    drawn = evenly(setups, MOST_CONDITIONS)
    trials = {condition: _advised_trials(setups[condition]) for condition in drawn}
    for name, histogram in task.histograms.items():
        shares = {condition: histogram.shares(behaviour)[0] for condition, behaviour in trials.items()}
        if shares := {condition: bars for condition, bars in shares.items() if np.isfinite(bars).all()}:
            page.heading(f"The distribution of the {histogram.label}")
            caption = f"Simulated people. {histogram.caption} {_ENDS}{left_out(list(setups), drawn)}"
            page.figure(name, partial(_by_condition, histogram, shares), caption)


def add_compared_histograms(page: Page, table: Any, task: Task, lead: bool = False) -> None:
    """Adds each histogram in a `table` of `compared_histograms`, under the findings if they `lead`."""
    for name, bars in table.groupby("histogram", sort=False):
        histogram = task.histograms[name]
        if not lead:
            page.heading(f"The distribution of the {histogram.label}")
        caption = f"Real people, and simulated ones on the same trials. {histogram.caption} {_ENDS}"
        page.figure(name, partial(_real_and_simulated, histogram, bars), caption, lead)
