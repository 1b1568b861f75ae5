"""The report of a run."""

from collections.abc import Sequence, Sized
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...config.plan import Plan
from ...engine.simulate import simulate
from ...io.folders.result import Result
from ...metrics.estimates import display_of, person_metrics
from ...metrics.repair_figures import add_repair
from ...metrics.series import scored_blocks
from ...reports.axes import describe_cell, over_replicates
from ...reports.formats import evenly, left_out
from ...reports.histograms import add_simulated_histograms
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, condition_panels, style_forest_plot, zero_line
from ...reports.sweep_figures import MOST_DOTS, SIGNED, add_sweep_figures, drawings
from ...reports.trial_figures import WITHOUT_FAULT, Curves, over_trials
from ...stats import Z_95
from .findings import Reading, cell_name, with_t_errors
from .forecast import with_intervals

MOST_CELLS_DRAWN = 6
SAMPLED_TRIALS = 500_000
FORECAST_LEGEND = ("90% prediction interval for a new study", "estimate, with its 95% Monte Carlo interval")


def fill_report(page: Page, plan: Plan, result: Result, reading: Reading, below_floor: pd.DataFrame) -> None:
    keys, display = list(plan.labels), display_of(plan)
    page.explain(batch.setup for batch in plan.batches)
    people = sorted({batch.setup.people for batch in plan.batches})
    each = f"{people[0]:,}" if len(people) == 1 else f"{people[0]:,} to {people[-1]:,}"
    size = "1 cell" if len(plan) == 1 else f"{len(plan):,} cells"
    page.text(f"{size} of {each} simulated people. Nobody real was measured.")
    page.payoffs(batch.setup for batch in plan.batches)

    summary = reading.summary
    solo = all(batch.setup.scenario.scored[0].solo for batch in plan.batches)
    cells = {} if solo else _some_cells(plan, result)
    curves = _curves(plan, result, cells)
    _add_lead_figure(page, reading, _with_controls(result, reading, cells, curves))

    conditions = over_replicates(summary, keys)
    _add_forecast(page, conditions, [key for key in keys if key in conditions], display.drawn)

    page.heading("Results")
    add_sweep_figures(page, summary, keys, display.drawn_solo if solo else display.drawn)
    shown = over_replicates(result["summary"], keys)
    shown_keys, main = (
        [key for key in keys if key in shown],
        list(dict.fromkeys([*display.headline, *display.drawn])),
    )
    averaged = " Averaged over replicates." if len(shown) < len(result["summary"]) else ""
    caption = f"Means over people.{averaged} summary.csv has every metric."
    page.table(shown.loc[:, [*shown_keys, *main]], caption, keys)
    caption = "Every metric, with its standard error (first 50 cells at most)."
    page.table(shown.head(50), caption, keys, folded=True)
    if len(result["blocks"]) > len(result["summary"]):
        page.heading("By block")
        blocks = over_replicates(result["blocks"], [*keys, "block"])
        plotted = with_t_errors(blocks if solo else blocks.dropna(subset=display.over_people[0]), people[0])
        metrics = display.drawn_solo[:1] if solo else display.over_people
        add_sweep_figures(page, plotted, [*shown_keys, "block"], metrics, "blocks_")
        page.table(blocks.loc[:, [*shown_keys, "block", *main]], "From blocks.csv.", keys)
    if len(below_floor):
        caption = "Cells where the AI is worse than the simulated people are able to believe."
        page.table(below_floor, caption, keys, folded=True)

    if cells:
        add_simulated_histograms(page, {name: plan.cell(cell).setup for name, cell in cells.items()})
        _add_details(page, plan, cells, curves)


def _add_lead_figure(page: Page, reading: Reading, curves: dict[str, Curves]) -> None:
    if reading.on_repair:
        add_repair(page, reading.repair, curves, "finding")
    else:
        _, draw, caption = next(drawings(reading.shape, [reading.metric]))
        if reading.metric == "synergy":
            caption += " On the negative side of the zero line, one member would do better alone."
        page.figure("finding", draw, caption, lead=True)


def _add_forecast(page: Page, cells: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> None:
    """Adds the section on a new study, if there are intervals. `cells` has a row for each condition."""
    if not (metrics := with_intervals(cells, metrics)):
        return
    page.heading("In a new study")
    page.text(
        "Each interval is for the true value in a study that has these settings, and is like other "
        "studies in all that you left open. What a small study observes will stray further, by its own "
        "sampling error."
    )
    names = pd.Series([describe_cell({key: cells[key][row] for key in keys}) or "all" for row in cells.index])
    rows = evenly(list(range(len(cells))), MOST_DOTS)
    caption = "Where a new study may lie, beside the simulation's own error."
    caption += left_out(list(names), set(names[rows]))
    page.figure("new_study", partial(_forest, cells.iloc[rows], list(names[rows]), metrics[:3]), caption)
    ends = [name + end for name in metrics for end in ("", "_lo", "_hi")]
    caption = "The estimates, with the ends of their 90% prediction intervals."
    page.table(cells.loc[:, [*keys, *ends]], caption, keys, folded=True)


def _forest(cells: pd.DataFrame, names: list[str], metrics: Sequence[str]) -> Figure:
    figure, axes = condition_panels(names, len(metrics), legend=FORECAST_LEGEND)
    rows, handles = range(len(cells)), []
    for axis, metric in zip(axes, metrics, strict=True):
        ends = cells[f"{metric}_lo"], cells[f"{metric}_hi"]
        handles = [
            axis.hlines(rows, *ends, color=COLOURS[5], linewidth=7),
            axis.errorbar(cells[metric], rows, xerr=Z_95 * cells[f"{metric}_se"], fmt="|", color="black"),
        ]
        style_forest_plot(axis, metric)
        if metric in SIGNED:
            zero_line(axis, upright=True)
    add_legend(figure, handles, FORECAST_LEGEND)
    return figure


def _some_cells(plan: Plan, result: Result) -> dict[str, int]:
    """Returns the finished cells of the first replicate, by name: all, if there are colours enough."""
    assert result.shards is not None
    first_replicate = plan.labels.get("replicate", np.ones(len(plan))) == 1
    cells = list(np.flatnonzero(result.shards.finished & first_replicate))
    cells = cells if len(cells) <= len(COLOURS) else evenly(cells, MOST_CELLS_DRAWN)
    return {cell_name({key: labels[at] for key, labels in plan.labels.items()}): int(at) for at in cells}


def _which(plan: Plan, shown: Sized) -> str:
    return f", in {len(shown)} of the {len(plan):,} cells" if len(shown) < len(plan) else ""


def _curves(plan: Plan, result: Result, cells: dict[str, int]) -> dict[str, Curves]:
    drawn = list(display_of(plan).over_trials)
    if not (cells and drawn) or result.shards is None or "by_trial" not in result:
        return {}
    table = result.shards.read("by_trial", np.array(list(cells.values()))).to_pandas()
    each = table.groupby((table["trial"] == 1).cumsum())
    return {
        name: Curves(plan.cell(cell).setup.scenario, means.loc[:, drawn])
        for (name, cell), (_, means) in zip(cells.items(), each, strict=True)
    }


def _with_controls(
    result: Result, reading: Reading, cells: dict[str, int], curves: dict[str, Curves]
) -> dict[str, Curves]:
    """Returns the curves of the cells that have the first fault, with their trust without it."""
    if reading.repair.empty or result.shards is None:
        return {}
    block = reading.repair["block"].iloc[0]
    faulty, controlled = set(reading.repair.loc[reading.repair["block"] == block, "condition"]), {}
    for name, (scenario, means) in curves.items():
        if name in faulty:
            rows = result.shards.read("_shortfall", np.array([cells[name]])).to_pandas().set_index("block")
            spared = means["trust"] + rows["means"][block]
            controlled[name] = Curves(scenario, means.assign(**{WITHOUT_FAULT: spared}))
    return controlled


def _add_details(page: Page, plan: Plan, cells: dict[str, int], curves: dict[str, Curves]) -> None:
    setups, which = [plan.cell(cell).setup for cell in cells.values()], _which(plan, cells)
    display = display_of(plan)
    page.heading("Over trials and people" if curves else "Over people")
    if curves:
        caption = f"Means over people by trial{which}. Blocks stand in their listed order."
        page.figure("over_trials", partial(over_trials, curves, display.over_trials), caption)
    samples = []
    for setup in setups:
        people = range(min(setup.people, max(16, SAMPLED_TRIALS // setup.scenario.trials)))
        samples.append(person_metrics(simulate(setup, people), scored_blocks(setup.scenario)))
    count = max(sample[display.over_people[0]].size for sample in samples)
    spread = f"The spread over the first {count:,} people{which}"
    caption = f"{spread}: median, quartiles, and 5th to 95th percentile."
    page.figure("over_people", partial(over_people, samples, list(cells), display.over_people), caption)


def over_people(samples: Sequence[dict[str, np.ndarray]], names: list[str], metrics: Sequence[str]) -> Figure:
    """Draws the spread of each metric over the people of each named sample."""
    figure, axes = condition_panels(names, len(metrics))
    rows = np.arange(len(names))
    for axis, metric in zip(axes, metrics, strict=True):
        percentiles = [np.nanpercentile(sample[metric], [5, 25, 50, 75, 95]) for sample in samples]
        low, lower, median, upper, high = np.transpose(percentiles)
        axis.hlines(rows, low, high, color=COLOURS[0], linewidth=1)
        axis.hlines(rows, lower, upper, color=COLOURS[5], linewidth=7)
        axis.plot(median, rows, "|", color="black", markersize=9)
        axis.set_xlabel(metric)
    return figure
