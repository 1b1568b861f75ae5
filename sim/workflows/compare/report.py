"""The page of a comparison."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...config.plan import Plan
from ...contrasts.attainable import MEANINGS
from ...contrasts.keywords import gain_metric
from ...contrasts.thirds import THIRDS
from ...io.folders.result import Result
from ...metrics.repair_figures import add_repair
from ...reports.formats import left_out
from ...reports.histograms import add_simulated_histograms
from ...reports.page import Page
from ...reports.style import (
    COLOURS,
    add_legend,
    condition_panels,
    dodge,
    panels,
    style_forest_plot,
)
from ...reports.trial_figures import WITHOUT_FAULT, Curves
from ...reports.workload_figure import REFERENCES, draw_references
from .plan import AS_GIVEN
from .tables import ComparisonTables
from .verdict import Verdict

MOST_ROWS_DRAWN = 30
MOST_LINES = len(COLOURS) - 1
MOST_TRAITS = 6
MARGINS = {
    "monte_carlo_margin": (
        "the part of an interval's half-width that simulating more people would shrink",
        "Monte Carlo margin",
    ),
    "fit_margin": ("the part that comes from the spread over the simulated studies", "margin over studies"),
}
"""For the page's glossary, each column's meaning and plain name."""
MARKERS = "osD^vPX<>"
WORKLOAD_MARKERS = "o^vPX<>ph*"
"""Without the square and the diamond, which are the members'."""


def _leading(tables: ComparisonTables, most: int) -> list[str]:
    """Names the `most` best conditions other than the baseline, in the order typed."""
    order = tables.standings[AS_GIVEN, tables.main_metric].order
    others = [cell for cell in order if tables.names[cell] != tables.baseline] or order
    return [tables.names[cell] for cell in sorted(others[:most])]


def _left_out(tables: ComparisonTables, most: int) -> str:
    return left_out(tables.names, [*_leading(tables, most), tables.baseline])


def _bars(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(rows["hi"] - rows["difference"])


def contrast_figure(tables: ComparisonTables) -> Figure:
    names = _leading(tables, MOST_ROWS_DRAWN)
    # Where a policy keeps cases or advice from people, their behaviour is measured on different trials in
    # each condition, so only the outcomes can be compared.
    behaviour = () if tables.study.routes else tables.study.task.display.main
    metrics = list(dict.fromkeys([*tables.metrics, *behaviour]))[:3]
    populations = [tables, tables.empirical] if tables.empirical else [tables]
    legend = (
        [f"{population.study.population} population" for population in populations]
        if tables.empirical
        else []
    )
    figure, axes = condition_panels(names, len(metrics), legend=legend)
    for axis, metric in zip(axes, metrics, strict=True):
        axis.axvline(0, color="0.5", linewidth=0.8)
        for line, population in enumerate(populations):
            rows = (
                population.contrasts.loc[population.contrasts["metric"] == metric]
                .set_index("condition")
                .reindex(names)
            )
            heights = np.arange(len(names)) + dodge(line, len(populations))
            axis.errorbar(
                rows["difference"], heights, xerr=_bars(rows), fmt=MARKERS[line], color=COLOURS[line]
            )
        style_forest_plot(axis, f"change in {metric}")
    if legend:
        add_legend(figure, axes[0].containers, legend)
    return figure


def workload_figure(tables: ComparisonTables) -> Figure:
    metric, shown = gain_metric(tables.has_classes), [tables.baseline, *_leading(tables, MOST_LINES)]
    rows = tables.attainable.loc[tables.attainable["condition"].isin(shown)]
    colours = dict(zip(rows["condition"], COLOURS, strict=False))
    figure, (axis,) = panels(1, tall=1.4, legend=[*colours, *REFERENCES])
    handles = {}
    for line, (name, x, y) in enumerate(rows[["condition", "effort", metric]].itertuples(index=False)):
        # Hollow, since many policies have the person work on every case.
        style = {"marker": WORKLOAD_MARKERS[line], "markerfacecolor": "none", "markeredgewidth": 1.6}
        (handles[name],) = axis.plot(x, y, linestyle="", color=colours[name], markersize=8, zorder=5, **style)
    places = zip(REFERENCES, ("person_alone", "ai_alone", "ceiling"), (1, 0, np.nan), strict=True)
    references = pd.concat(
        rows.assign(member=member, effort=effort, **{metric: rows[column]})
        for member, column, effort in places
    )
    handles |= draw_references(axis, references, "effort", metric, colours)
    axis.set(xlabel="effort", ylabel=metric, xlim=(-0.05, 1.05))
    add_legend(figure, handles.values(), list(handles))
    return figure


def _add_workload(page: Page, tables: ComparisonTables) -> None:
    page.heading("What each gains, and for how much work")
    caption = (
        "Each condition beside the person alone and the AI alone. The ceiling always takes the better of "
        f"their two answers, which no real policy can.{_left_out(tables, MOST_LINES)}"
    )
    page.figure("workload", partial(workload_figure, tables), caption)
    page.table(
        tables.attainable,
        "From attainable.csv. A share of 0 matches the better member alone.",
    )


def robustness_figure(tables: ComparisonTables) -> Figure:
    names, variants = _leading(tables, MOST_LINES), [AS_GIVEN, *tables.checks]
    figure, axes = condition_panels(
        variants, len(tables.metrics), max(1, max(0.16, 0.04 * len(names)) * len(variants)), names
    )
    table = tables.robustness_contrasts
    for axis, metric in zip(axes, tables.metrics, strict=True):
        axis.axvline(0, color="0.5", linewidth=0.8)
        for line, name in enumerate(names):
            rows = table.loc[(table["metric"] == metric) & (table["condition"] == name)]
            heights = np.arange(len(rows)) + dodge(line, len(names))
            axis.errorbar(
                rows["difference"], heights, xerr=_bars(rows), fmt=MARKERS[line], color=COLOURS[line]
            )
        style_forest_plot(axis, f"change in {metric}")
    add_legend(figure, axes[0].containers, names)
    return figure


def who_figure(tables: ComparisonTables, metric: str) -> Figure:
    table = tables.who.loc[tables.who["metric"] == metric]
    names = _leading(tables, MOST_LINES)
    spans: Any = table.groupby(["trait", "condition"], sort=False)["difference"].agg(np.ptp)
    traits = list(spans.groupby(level="trait").max().nlargest(MOST_TRAITS).index)
    figure, axes = panels(len(traits), 2 if len(traits) == 4 else 3, legend=names)
    for axis, trait in zip(axes, traits, strict=True):
        axis.axhline(0, color="0.5", linewidth=0.8)
        for line, name in enumerate(names):
            rows = table.loc[(table["trait"] == trait) & (table["condition"] == name)]
            aside = dodge(line, len(names), width=0.4)  # Or one interval would hide another.
            places = [THIRDS.index(third) + aside for third in rows["third"]]
            axis.errorbar(places, rows["difference"], _bars(rows), marker=MARKERS[line], color=COLOURS[line])
        axis.set_xticks(range(len(THIRDS)), [f"{third}\nthird" for third in THIRDS])
        axis.set(xlabel=trait, ylabel=f"change in {metric}", xlim=(-0.3, 2.3))
    for axis in axes[1:]:
        axis.sharey(axes[0])
    axes[0].autoscale(axis="y")
    add_legend(figure, axes[0].containers, names)
    return figure


def _trust_curves(tables: ComparisonTables) -> dict[str, Curves]:
    """Returns each drawn condition's mean trust over trials, with and without the first fault."""
    wanted, block = [*_leading(tables, MOST_LINES), tables.baseline], tables.recoveries["block"].iloc[0]
    names = [name for name in tables.names if (name, block) in tables.shortfalls]
    curves = {}
    for name in [name for name in names if name in wanted] or names[:MOST_LINES]:
        scenario = tables.setups[name].scenario
        solo = np.repeat([block.solo for block in scenario.blocks], [b.trials for b in scenario.blocks])
        trust = np.where(solo, np.nan, tables.mean_trust[name])
        spared = trust + tables.shortfalls[name, block].sums.sum(axis=0) / tables.people
        curves[name] = Curves(scenario, pd.DataFrame({"trust": trust, WITHOUT_FAULT: spared}))
    return curves


def _outcomes(tables: ComparisonTables, table: pd.DataFrame, *more: str) -> pd.DataFrame:
    return table.loc[table["metric"].isin([*tables.metrics, *more])].drop(columns="baseline")


def fill_report(
    page: Page, tables: ComparisonTables, plan: Plan, result: Result, verdict: Verdict, means: pd.DataFrame
) -> None:
    page.explain(batch.setup for batch in plan.batches)
    for column, words in (MEANINGS | MARGINS).items():
        page.glossary.define(column, *words)
    page.failures["ranking_survives"] = "no"
    fitted = f", and again in {len(tables.draws) - 1} studies that might be run" if tables.draws else ""
    page.text(
        f"The same {tables.people:,} simulated people met every condition, with the same random numbers"
        f"{fitted}. Δ is a condition minus {tables.baseline}, with its 95% interval. "
        "Nobody real was measured."
    )
    caption = "Means over people."
    if tables.referenced:
        caption += " references.csv sets each condition against the person alone, the AI alone and silence."
    if tables.empirical:
        caption += f" All tables but the next are of the {tables.study.population} population."
    if tables.has_classes:
        caption += (
            " Team accuracy and score count every error alike. The owner's value is 1 − expected cost, less "
            "any costs.ask and costs.override."
        )
    page.table(means, caption)
    if tables.empirical:
        page.table(
            _outcomes(tables, tables.populations).sort_values(
                "metric", kind="stable", key=lambda m: m.map(tables.metrics.index)
            ),
            "From populations.csv. The empirical people are judge as fitted to real studies, with the same "
            "ability as the others. Their intervals also say how much one study differs from the next.",
        )
    page.payoffs(batch.setup for batch in tables.study.conditions.batches)

    if tables.referenced:
        _add_workload(page, tables)

    page.heading("Differences from the baseline")
    caption = f"Each condition minus {tables.baseline}, with 95% intervals."
    if (tables.empirical or tables).draws:
        caption += " They are symmetric, so one end may lie beyond what any team could reach."
    caption += _left_out(tables, MOST_ROWS_DRAWN)
    page.figure("contrasts", partial(contrast_figure, tables), caption, lead=tables.repair.empty)
    page.table(
        _outcomes(tables, tables.contrasts),
        "Cohen's d is the difference over the spread between people. Share higher and share lower are the "
        "people whose own figure rose and fell on the same trials, luck included. Independent runs would "
        "need more people for the same Monte Carlo error, by the pairing factor.",
    )
    caption = "Every metric."
    if tables.study.routes:
        caption += " A policy keeps cases or advice from people, so their behaviour may not be comparable."
    page.table(tables.contrasts.drop(columns="baseline"), caption, folded=True)
    if tables.referenced:
        page.table(tables.references, "Against the person alone, the AI alone and never asking.", folded=True)
    add_simulated_histograms(page, {name: tables.setups[name] for name in tables.names})
    if len(tables.who):
        page.heading("Who gains and who loses")
        metric = "score" if "score" in tables.metrics else tables.main_metric
        caption = (
            f"The mean change in {metric} from {tables.baseline}, with 95% intervals. Each panel cuts the "
            f"people into thirds by one trait, for up to {MOST_TRAITS} traits that matter most."
            f"{_left_out(tables, MOST_LINES)}"
        )
        page.figure("who", partial(who_figure, tables, metric), caption)
        page.table(tables.who.drop(columns="baseline"), "From who.csv.", folded=True)
    if len(tables.block_contrasts):
        page.heading("By block")
        page.table(
            _outcomes(tables, tables.block_contrasts, "trust", "reliance"), "From block_contrasts.csv."
        )
    if len(tables.repair):
        add_repair(page, tables.recoveries, _trust_curves(tables), "trust")
        columns = ["condition", "block", "measure", "difference", "lo", "hi"]
        page.table(
            tables.repair.loc[tables.repair["condition"] != tables.baseline, columns],
            f"Each condition minus {tables.baseline}. Times are compared only if both came back.",
        )
    _add_robustness(page, tables)
    if len(tables.metrics) > 1:
        page.heading("The other outcomes")
    for metric in tables.metrics:
        if metric != tables.main_metric:
            page.text(verdict.paragraphs[metric])


def _add_robustness(page: Page, tables: ComparisonTables) -> None:
    page.heading("Does the ranking survive other assumptions?")
    if tables.checks:
        caption = (
            f"Each condition minus {tables.baseline}, with one assumption changed at a time. Two conditions "
            "whose bars overlap can still differ clearly, since their errors move together."
            f"{_left_out(tables, MOST_LINES)}"
        )
        page.figure("robustness", partial(robustness_figure, tables), caption)
        page.table(
            tables.robustness,
            "A ranking survives (yes) if every pair that was clearly ordered still is, and does not (no) if "
            "one is clearly reversed. No claim means that no pair was clearly ordered to begin with. ≈ joins "
            "neighbours whose interval includes 0.",
        )
    else:
        page.text("No other assumption was checked.")
