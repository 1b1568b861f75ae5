"""The page of a power analysis."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ...io.folders.result import Result
from ...reports.axes import describe_cell
from ...reports.formats import left_out
from ...reports.histograms import add_simulated_histograms
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, evenly, line_style, panels
from .contrasts import ContrastPlan
from .findings import largest_studies

MOST_CURVES = len(COLOURS)
MOST_MEASURES = 9
TESTS = {
    "within": "a paired t test within subjects",
    "between": "Welch's t test between subjects",
    "mixed": "Welch's t test of each person's mean or difference",
}


def _method(options: Mapping[str, Any], subjects: list[str]) -> str:
    level, studies = options["significance"], f"{options['studies']:,} simulated studies"
    if options["parameter"]:
        return (
            f"Power is the chance that the hierarchical model of fit gives the effect a "
            f"{100 * (1 - level):g}% interval that leaves out 0. It is worked out from one fit of "
            f"{options['pool']:,} simulated people in each condition."
        )
    if options["test"]:
        return (
            f"Power is the share of {studies} in which your test gives True, or a p below {level:g}. It was "
            "run at sizes that halve, and the curve between them is interpolated."
        )
    return (
        f"Power is the share of {studies} in which {' or '.join(map(TESTS.__getitem__, subjects))} gives a "
        f"two-sided p below {level:g}. Each study has its own people, and each condition fresh noise."
    )


def fill_report(
    page: Page, plan: ContrastPlan, result: Result, keys: list[str], options: Mapping[str, Any]
) -> None:
    assert result.headline is not None
    setups = [arm.setup for contrast in plan.batches for arm in contrast.arms]
    page.explain(setups)
    page.text(
        f"{_method(options, list(result['power']['subjects'].unique()))} People are counted per "
        "condition, so multiply by the number of groups. The answer holds as far as real people resemble "
        "these."
    )
    caption = f"The people needed are for a power of {options['target']:g}, with a 95% interval."
    page.table(result.headline, caption, keys)
    curves: Any = largest_studies(result["curves"], keys).dropna(subset="power")
    drawn = keys
    if "empirical_curves" in result:
        theirs = largest_studies(result["empirical_curves"], keys).dropna(subset="power")
        curves = pd.concat([curves.assign(who="chosen"), theirs.assign(who="empirical")])
        drawn = [*keys, "who"]
    designs = [key for key in drawn if key != "measure" and curves[key].nunique(dropna=False) > 1]
    count = len(curves.drop_duplicates(designs)) if designs else 1
    caption = "Power against the size of the study, with 95% intervals. The grey line is the target."
    if count > MOST_CURVES:
        caption += f" {MOST_CURVES} of the {count:,} curves are drawn."
    measures = list(curves["measure"].unique())
    caption += left_out(measures, measures[:MOST_MEASURES])
    if len(curves):
        page.figure(
            "power_curves", partial(power_curves, curves, designs, options["target"]), caption, lead=True
        )
    page.table(result["power"], "From power.csv. Cohen's d is d_z within subjects.", keys, folded=True)
    if "empirical_power" in result:
        page.table(
            result["empirical_power"], "The same with people fitted to real studies.", keys, folded=True
        )
    arms = plan.batches[0].arms
    add_simulated_histograms(page, {describe_cell(arm.labels): arm.setup for arm in arms})
    page.payoffs(setups)


def power_curves(curves: Any, designs: list[str], target: float) -> Figure:
    lines = evenly(curves.groupby(designs or "baseline", dropna=False, sort=False), MOST_CURVES)
    names = [describe_cell(line[designs].iloc[0].to_dict()).replace("condition=", "") for _, line in lines]
    measures, largest = curves["measure"].unique()[:MOST_MEASURES], curves["first_people"].max()
    legend = names if designs else []
    figure, axes = panels(len(measures), tall=1.25, legend=legend)
    for axis, measure in zip(axes, measures, strict=True):
        for at, (_, line) in enumerate(lines):
            curve = line[line["measure"] == measure]
            people, low, high = curve["first_people"], curve["power_lo"], curve["power_hi"]
            axis.plot(people, curve["power"], **line_style(at))
            axis.fill_between(people, low, high, color=COLOURS[at], alpha=0.2, linewidth=0)
        axis.axhline(target, color="0.6", linewidth=0.8, zorder=0)
        axis.set(xlim=(2, max(3, largest)), ylim=(0, 1.02))
        axis.set(xlabel="people per condition", ylabel="power", title=measure, xscale="log")
        axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if largest <= 500 else (1,)))
        axis.xaxis.set_major_formatter("{x:,.0f}")
        axis.xaxis.set_minor_formatter(NullFormatter())
    add_legend(figure, axes[0].lines[: len(lines)], legend)
    return figure
