"""The report of a run."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....scenarios.schedule import Scenario
from ...config.plan import Plan
from ...engine.simulate import simulate
from ...experiments.metrics import added_metrics, metrics_of, person_metrics
from ...experiments.series import scored_blocks
from ...io.folders.result import Result
from ...reports.axes import describe_cell, over_replicates
from ...reports.page import Page
from ...reports.style import (
    COLOURS,
    add_legend,
    condition_panels,
    evenly,
    line_style,
    mark_blocks,
    panels,
)
from ...reports.sweep_figures import add_sweep_figures
from ...stats import Z_95, margin

DRAWN = ("team_accuracy", "synergy", "reliance", "trust", "confidence_in_ai", "score")
OVER_TRIALS = ("trust", "confidence_in_ai", "reliance")
OVER_PEOPLE = ("team_accuracy", "reliance", "trust")
MOST_CELLS_DRAWN = 6
MOST_POINTS = 400
SAMPLED_TRIALS = 500_000


def fill_report(page: Page, plan: Plan, result: Result, below_floor: pd.DataFrame) -> None:
    keys, drawn = list(plan.labels), [*DRAWN, *added_metrics(plan)]
    people = sorted({batch.setup.people for batch in plan.batches})
    each = f"{people[0]:,}" if len(people) == 1 else f"{people[0]:,} to {people[-1]:,}"
    cells = "1 cell" if len(plan) == 1 else f"{len(plan):,} cells"
    page.text(f"{cells} of {each} simulated people. Nobody real was measured.")
    page.payoffs(batch.setup for batch in plan.batches)

    page.heading("Results")
    solo = bool(np.all(result["summary"]["team_accuracy"].isna()))
    metrics = ("human_accuracy", "self_confidence") if solo else drawn
    add_sweep_figures(page, _widened(result["summary"], people[0]), keys, metrics)
    shown = over_replicates(result["summary"], keys)
    own_keys, main = [key for key in keys if key in shown], ["human_accuracy", "ai_accuracy", *drawn]
    averaged = " Averaged over replicates." if len(shown) < len(result["summary"]) else ""
    caption = f"Means over people.{averaged} summary.csv has every metric."
    page.table(shown.loc[:, [*own_keys, *main]], caption, keys)
    caption = "Every metric, with its standard error (first 50 cells at most)."
    page.table(shown.head(50), caption, keys, folded=True)
    if len(result["blocks"]) > len(result["summary"]):
        page.heading("By block")
        blocks = over_replicates(result["blocks"], [*keys, "block"])
        plotted = _widened(blocks if solo else blocks.dropna(subset="reliance"), people[0])
        metrics = ("human_accuracy",) if solo else OVER_PEOPLE
        add_sweep_figures(page, plotted, [*own_keys, "block"], metrics, "blocks_")
        page.table(blocks.loc[:, [*own_keys, "block", *main]], "From blocks.csv.", keys)
    if len(below_floor):
        caption = "Cells where the AI is worse than the simulated people are able to believe."
        page.table(below_floor, caption, keys, folded=True)

    if not solo:
        _add_details(page, plan, result)
    meanings = [(name, metric.meaning) for name, metric in metrics_of(plan).items()]
    page.table(pd.DataFrame(meanings, columns=["metric", "meaning"]), "What the metrics mean.", folded=True)


def _widened(table: pd.DataFrame, people: int) -> pd.DataFrame:
    """The figures draw 1.96 standard errors, which few people must widen to Student's t."""
    factor = margin(1, table.get("people", people)) / Z_95
    return table.assign(**{name: table[name] * factor for name in map(str, table) if name.endswith("_se")})


def _add_details(page: Page, plan: Plan, result: Result) -> None:
    assert result.shards is not None
    first_replicate = plan.labels.get("replicate", np.ones(len(plan))) == 1
    candidates = np.flatnonzero(result.shards.finished & first_replicate)
    if not len(candidates):
        return
    cells = evenly(candidates, MOST_CELLS_DRAWN)
    setups = [plan.cell(cell).setup for cell in cells]
    names = [describe_cell({key: own[cell] for key, own in plan.labels.items()}) or "all" for cell in cells]
    which = f", in {len(cells)} of the {len(plan):,} cells" if len(cells) < len(plan) else ""
    page.heading("Over trials and people")
    if "by_trial" in result:
        table = result.shards.read("by_trial", np.array(cells)).to_pandas()
        curves = [curve for _, curve in table.groupby((table["trial"] == 1).cumsum())]
        caption = f"Means over people by trial{which}. Blocks stand in their listed order."
        page.figure("over_trials", partial(over_trials, curves, names, setups[0].scenario), caption)
    samples = []
    for setup in setups:
        people = range(min(setup.people, max(16, SAMPLED_TRIALS // setup.scenario.trials)))
        samples.append(person_metrics(simulate(setup, people), scored_blocks(setup.scenario)))
    count = max(sample["trust"].size for sample in samples)
    spread = f"The spread over the first {count:,} people{which}"
    caption = f"{spread}: median, quartiles, and 5th to 95th percentile."
    page.figure("over_people", partial(over_people, samples, names), caption)


def over_trials(curves: Sequence[pd.DataFrame], names: list[str], scenario: Scenario) -> Figure:
    legend = names if len(names) > 1 else []
    figure, axes = panels(len(OVER_TRIALS), legend=legend)
    for axis, metric in zip(axes, OVER_TRIALS, strict=True):
        for line, curve in enumerate(curves):
            bins = np.arange(len(curve)) // ceil(len(curve) / MOST_POINTS)
            binned: Any = curve[["trial", metric]].groupby(bins).mean()
            axis.plot(binned["trial"], binned[metric], linewidth=1.2, **line_style(line))
        axis.set(xlabel="trial", ylabel=metric)
        if 1 < len(scenario.blocks) <= 6:
            mark_blocks(axis, scenario.blocks)
    add_legend(figure, axes[0].lines[: len(curves)], legend)
    return figure


def over_people(samples: Sequence[dict[str, np.ndarray]], names: list[str]) -> Figure:
    figure, axes = condition_panels(names, len(OVER_PEOPLE))
    rows = np.arange(len(names))
    for axis, metric in zip(axes, OVER_PEOPLE, strict=True):
        percentiles = [np.percentile(sample[metric], [5, 25, 50, 75, 95]) for sample in samples]
        low, lower, median, upper, high = np.transpose(percentiles)
        axis.hlines(rows, low, high, color=COLOURS[0], linewidth=1)
        axis.hlines(rows, lower, upper, color=COLOURS[5], linewidth=7)
        axis.plot(median, rows, "|", color="black", markersize=9)
        axis.set_xlabel(f"a person's {metric}")
    return figure
