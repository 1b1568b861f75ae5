"""The page of a comparison."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...config.plan import Plan
from ...contrasts.job import THIRDS
from ...io.folders.result import Result
from ...metrics.repair_figures import add_repair
from ...reports.formats import left_out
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
from .findings import Findings
from .plan import AS_GIVEN

MOST_ROWS_DRAWN = 30
MOST_LINES = len(COLOURS) - 1
MOST_TRAITS = 6
MARKERS = "osD^vPX<>"


def _leading(found: Findings, most: int) -> list[str]:
    """The best few, without the baseline, in the order typed."""
    order = found.standings[AS_GIVEN, found.main_metric].order
    others = [cell for cell in order if found.names[cell] != found.baseline] or order
    return [found.names[cell] for cell in sorted(others[:most])]


def _left_out(found: Findings, most: int) -> str:
    return left_out(found.names, [*_leading(found, most), found.baseline])


def _bars(rows: pd.DataFrame) -> np.ndarray:
    return np.asarray(rows["hi"] - rows["difference"])


def contrast_figure(found: Findings) -> Figure:
    names = _leading(found, MOST_ROWS_DRAWN)
    metrics = [*found.metrics, "reliance"][:3]
    each = [found, found.empirical] if found.empirical else [found]
    legend = [f"{own.study.population} population" for own in each] if found.empirical else []
    figure, axes = condition_panels(names, len(metrics), legend=legend)
    for axis, metric in zip(axes, metrics, strict=True):
        axis.axvline(0, color="0.5", linewidth=0.8)
        for line, own in enumerate(each):
            rows = own.contrasts.loc[own.contrasts["metric"] == metric].set_index("condition").reindex(names)
            heights = np.arange(len(names)) + dodge(line, len(each))
            axis.errorbar(
                rows["difference"], heights, xerr=_bars(rows), fmt=MARKERS[line], color=COLOURS[line]
            )
        style_forest_plot(axis, f"change in {metric}")
    if legend:
        add_legend(figure, axes[0].containers, legend)
    return figure


def robustness_figure(found: Findings) -> Figure:
    names, variants = _leading(found, MOST_LINES), [AS_GIVEN, *found.checks]
    figure, axes = condition_panels(
        variants, len(found.metrics), max(1, max(0.16, 0.04 * len(names)) * len(variants)), names
    )
    table = found.robustness_contrasts
    for axis, metric in zip(axes, found.metrics, strict=True):
        axis.axvline(0, color="0.5", linewidth=0.8)
        for line, name in enumerate(names):
            own = table.loc[(table["metric"] == metric) & (table["condition"] == name)]
            heights = np.arange(len(own)) + dodge(line, len(names))
            axis.errorbar(own["difference"], heights, xerr=_bars(own), fmt=MARKERS[line], color=COLOURS[line])
        style_forest_plot(axis, f"change in {metric}")
    add_legend(figure, axes[0].containers, names)
    return figure


def who_figure(found: Findings) -> Figure:
    table = found.who.loc[found.who["metric"] == "score"]
    names = _leading(found, MOST_LINES)
    spans: Any = table.groupby(["trait", "condition"], sort=False)["difference"].agg(np.ptp)
    traits = list(spans.groupby(level="trait").max().nlargest(MOST_TRAITS).index)
    figure, axes = panels(len(traits), 2 if len(traits) == 4 else 3, legend=names)
    for axis, trait in zip(axes, traits, strict=True):
        axis.axhline(0, color="0.5", linewidth=0.8)
        for line, name in enumerate(names):
            own = table.loc[(table["trait"] == trait) & (table["condition"] == name)]
            places = [THIRDS.index(third) for third in own["third"]]
            axis.errorbar(places, own["difference"], _bars(own), marker=MARKERS[line], color=COLOURS[line])
        axis.set_xticks(range(len(THIRDS)), [f"{third}\nthird" for third in THIRDS])
        axis.set(xlabel=trait, ylabel="change in score", xlim=(-0.3, 2.3))
    for axis in axes[1:]:
        axis.sharey(axes[0])
    axes[0].autoscale(axis="y")
    add_legend(figure, axes[0].containers, names)
    return figure


def _trust_curves(found: Findings) -> dict[str, Curves]:
    """With and without the first fault."""
    wanted, block = [*_leading(found, MOST_LINES), found.baseline], found.recoveries["block"].iloc[0]
    names = [name for name in found.names if (name, block) in found.shortfalls]
    curves = {}
    for name in [name for name in names if name in wanted] or names[:MOST_LINES]:
        scenario = found.setups[name].scenario
        solo = np.repeat([block.solo for block in scenario.blocks], [b.trials for b in scenario.blocks])
        trust = np.where(solo, np.nan, found.mean_trust[name])
        spared = trust + found.shortfalls[name, block].sums.sum(axis=0) / found.people
        curves[name] = Curves(scenario, pd.DataFrame({"trust": trust, WITHOUT_FAULT: spared}))
    return curves


def _outcomes(found: Findings, table: pd.DataFrame, *more: str) -> pd.DataFrame:
    return table.loc[table["metric"].isin([*found.metrics, *more])].drop(columns="baseline")


def fill_report(
    page: Page,
    found: Findings,
    plan: Plan,
    result: Result,
    verdict: Sequence[str],
    repair: Sequence[str],
) -> None:
    assert result.headline is not None
    page.explain(batch.setup for batch in plan.batches)
    page.failures["ranking_survives"] = "no"
    page.finding(*repair)
    main = verdict[found.metrics.index(found.main_metric)]
    conclusion, caveat, scope = verdict[-1].partition("This is about")
    ranked, stop, remarks = conclusion.partition(". ")
    page.finding(ranked + stop, remarks, main, caveat + scope)
    fitted = f", and again under {len(found.draws) - 1} draws of the population" if found.draws else ""
    page.text(
        f"The same {found.people:,} simulated people met every condition, with the same random numbers"
        f"{fitted}. Δ is a condition minus {found.baseline}, with its 95% interval. Nobody real was measured."
    )
    caption = "Means over people. references.csv has each condition against the first rows."
    if found.empirical:
        caption += f" This table and those after the next are of the {found.study.population} population."
    if found.has_classes:
        caption += (
            " Team accuracy and score count every error alike. The owner's value is 1 − expected cost, less "
            "any costs.ask and costs.override."
        )
    page.table(result.headline, caption)
    if found.empirical:
        page.table(
            _outcomes(found, found.populations).sort_values(
                "metric", kind="stable", key=lambda m: m.map(found.metrics.index)
            ),
            "From populations.csv. The empirical people are judge as fitted to real studies, with the same "
            "ability as the others. Their intervals also say how much one study differs from the next.",
        )
    page.payoffs(batch.setup for batch in found.study.conditions.batches)

    page.heading("Differences from the baseline")
    caption = f"Each condition minus {found.baseline}, with 95% intervals.{_left_out(found, MOST_ROWS_DRAWN)}"
    page.figure("contrasts", partial(contrast_figure, found), caption, lead=found.repair.empty)
    page.table(
        _outcomes(found, found.contrasts),
        "Cohen's d is the difference over the spread between people. Share higher and share lower are the "
        "people whose own figure rose and fell on the same trials, luck included. Independent runs would "
        "need more people for the same Monte Carlo error, by the pairing factor.",
    )
    page.table(found.contrasts.drop(columns="baseline"), "Every metric.", folded=True)
    page.table(found.references, "Against the person alone, the AI alone and never asking.", folded=True)
    if len(found.who):
        page.heading("Who gains and who loses")
        caption = f"The mean change in score for each third of the people, by up to {MOST_TRAITS} traits."
        caption += _left_out(found, MOST_LINES)
        page.figure("who", partial(who_figure, found), caption)
        page.table(found.who.drop(columns="baseline"), "From who.csv.", folded=True)
    if len(found.block_contrasts):
        page.heading("By block")
        page.table(_outcomes(found, found.block_contrasts, "trust", "reliance"), "From block_contrasts.csv.")
    if len(found.repair):
        add_repair(page, found.recoveries, _trust_curves(found), "trust")
        columns = ["condition", "block", "measure", "difference", "lo", "hi"]
        page.table(
            found.repair.loc[found.repair["condition"] != found.baseline, columns],
            f"Each condition minus {found.baseline}. Times are compared only if both came back.",
        )
    _add_robustness(page, found)
    page.heading("The other outcomes")
    for paragraph in verdict[:-1]:
        if paragraph != main:
            page.text(paragraph)


def _add_robustness(page: Page, found: Findings) -> None:
    page.heading("Does the ranking survive other assumptions?")
    if found.checks:
        caption = (
            f"Each condition minus {found.baseline}, with one assumption changed at a time. Two conditions "
            "whose bars overlap can still differ clearly, since their errors move together."
            f"{_left_out(found, MOST_LINES)}"
        )
        page.figure("robustness", partial(robustness_figure, found), caption)
        page.table(
            found.robustness,
            "yes: every pair that was clearly ordered still is. no: some such pair is clearly reversed. "
            "≈ joins neighbours whose interval includes 0.",
        )
    else:
        page.text("No other assumption was checked.")
