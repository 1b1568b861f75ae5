"""The page of a power analysis."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ....scenarios.payoffs import Payoffs
from ...config.plan import Batch, Plan
from ...io.folders.result import Result
from ...reports.axes import describe_cell
from ...reports.formats import payoff_table
from ...reports.page import Page
from ...reports.style import COLOURS, DASHES, add_legend, evenly, legend_shape, panels
from .conclusion import largest_studies

MOST_CURVES = 8
MOST_MEASURES = 9
TESTS = {"within": "a paired t test", "between": "Welch's t test"}


def fill_report(
    page: Page,
    plan: Plan,
    result: Result,
    headline: pd.DataFrame,
    keys: list[str],
    options: Mapping[str, Any],
) -> None:
    tests = " or ".join(f"{TESTS[name]} {name} subjects" for name in result.power["subjects"].unique())
    source = (
        f"Studies are drawn from {options['pool']:,} simulated people, each fitted alone in each condition, "
        "and test the posterior means on the prior's scale."
        if options["parameter"]
        else "Each study has simulated people of its own, and fresh trial noise in each condition."
    )
    page.text(
        f"Power is the share of {options['studies']:,} simulated studies in which {tests} gives a two-sided "
        f"p below {options['significance']:g}. {source} People are counted per condition, so a study between "
        "subjects needs twice as many in all. The answer holds as far as real people resemble these."
    )
    page.table(
        headline, f"people_needed is for a power of {options['target']:g}, with its 95% interval.", keys
    )
    curves: Any = largest_studies(result.curves, keys).dropna(subset="power")
    designs = [key for key in keys if key != "measure" and curves[key].nunique(dropna=False) > 1]
    count = len(curves.drop_duplicates(designs)) if designs else 1
    thinned = f" {MOST_CURVES} of the {count:,} curves are drawn." * (count > MOST_CURVES)
    if len(curves):
        page.figure(
            "power_curves",
            partial(power_curves, curves, designs, options["target"]),
            f"Power against the size of the study, with 95% intervals. The grey line is the target.{thinned}",
        )
    page.table(result.power, "From power.csv. cohens_d is d_z within subjects.", keys, folded=True)
    contrasts: Any = plan.batches
    arms = [Batch(arm.setup, c.cells, {}, {}) for c in contrasts for arm in (c.baseline, c.condition)]
    payoffs = payoff_table(Plan(arms, {}, plan.ids))
    page.table(payoffs, "Payoffs, in points. They shape how much people defer.", Payoffs._fields)


def power_curves(curves: Any, designs: list[str], target: float) -> Figure:
    lines = evenly(curves.groupby(designs or "baseline", dropna=False, sort=False), MOST_CURVES)
    names = [describe_cell(line[designs].iloc[0].to_dict()).replace("condition=", "") for _, line in lines]
    measures = curves["measure"].unique()[:MOST_MEASURES]
    rows, across = legend_shape(names, min(len(measures), 3)) if designs else (0, 0)
    figure, axes = panels(len(measures), legend_rows=rows, tall=1.25)
    for axis, measure in zip(axes, measures, strict=True):
        for at, (_, line) in enumerate(lines):
            own, colour = line[line["measure"] == measure], COLOURS[at]
            axis.plot(own["first_people"], own["power"], color=colour, linestyle=DASHES[at % len(DASHES)])
            axis.fill_between(
                own["first_people"], own["power_lo"], own["power_hi"], color=colour, alpha=0.2, linewidth=0
            )
        axis.axhline(target, color="0.6", linewidth=0.8, zorder=0)
        axis.set(xlim=(2, max(3, curves["first_people"].max())), ylim=(0, 1.02))
        axis.set(xlabel="people per condition", ylabel="power", title=measure, xscale="log")
        axis.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if curves["first_people"].max() <= 500 else (1,))
        )
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.xaxis.set_minor_formatter(NullFormatter())
    if designs:
        add_legend(figure, list(axes[0].lines[: len(lines)]), names, across)
    return figure
