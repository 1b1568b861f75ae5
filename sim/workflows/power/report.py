"""The page of a power analysis."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ...reports.axes import describe_cell
from ...reports.formats import evenly, left_out, sentences
from ...reports.histograms import add_simulated_histograms
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, line_style, panels
from .advice import Advice, largest_studies
from .effects import OUTLOOKS
from .planned import TEST_KEYS
from .studies import Analysis

MOST_CURVES = len(COLOURS)
MOST_MEASURES = 9
SHOWN_TRIALS = 8


def _method(advice: Advice, analysis: Analysis, draws: int) -> str:
    options, contrast = advice.options, advice.study.contrasts[0]
    studies = analysis.first_studies(contrast)
    items = " and items" if contrast.has_open_items else ""
    if smallest := options["smallest_effect"]:
        power = f"They measure the noise, and normal theory gives the power for an effect of {smallest:g}."
    elif analysis.counts_detections:
        power = "Power is the share that find the effect."
    else:
        power = "They measure the effect and its posterior SD, and normal theory gives the power."
    return sentences(
        f"Each of {studies.count:,} simulated studies has its own people{items}, and is analysed with "
        f"{analysis.in_words(contrast)}.",
        power,
        f"The significance level is {options['significance']:g}.",
        "Where that gives too many false positives, the test uses the stricter level in needed.csv."
        if (advice.needed["level"] < options["significance"]).any()
        else "",
        "Where there is an effect, only its expected direction counts."
        if "difference" in advice.chosen["power"]
        else "",
        f"The studies' populations are up to {draws:,} draws of what the real one may be like, so their mean "
        "power is the assurance."
        if draws > 1
        else "",
        "Simulated people start each condition afresh, so nothing carries over from one to the next."
        if len(contrast.sittings[0]) > 1
        else "",
        "The answer holds as far as real people resemble these.",
    )


def _varying(table: Any, keys: list[str]) -> list[str]:
    return [key for key in keys if key in table and table[key].nunique(dropna=False) > 1]


def _add_curves(page: Page, advice: Advice) -> None:
    keys = line_keys = advice.keys
    curves = largest_studies(advice.chosen["curves"], keys).dropna(subset="power")
    if advice.empirical is not None:
        theirs = largest_studies(advice.empirical["curves"], keys).dropna(subset="power")
        curves = pd.concat(
            [curves.assign(who="the people in your settings"), theirs.assign(who="empirical people")]
        )
        line_keys = [*keys, "who"]
    designs = [key for key in _varying(curves, line_keys) if key != "measure"]
    count = len(curves.drop_duplicates(designs)) if designs else 1
    caption = "Power against the size of the study, with 95% intervals. The grey line is the target."
    if count > MOST_CURVES:
        caption += f" {MOST_CURVES} of the {count:,} curves are drawn."
    measures = list(curves["measure"].unique())
    caption += left_out(measures, measures[:MOST_MEASURES])
    if len(curves):
        draw = partial(power_curves, curves, designs, advice.options["target"])
        page.figure("power_curves", draw, caption, lead=True)


def _add_outlooks(page: Page, advice: Advice) -> None:
    needed, keys = advice.needed, _varying(advice.needed, advice.keys) or ["measure"]
    page.heading("If the study turns out better or worse")
    who = "" if advice.empirical is None else " Those three are for empirical people."
    page.table(
        needed[[*keys, "people_needed", *OUTLOOKS]],
        "People per condition. One study in ten needs fewer than the optimistic one, half need fewer than "
        "the typical one, and one in ten needs more than the pessimistic one."
        f"{who} A dash means that no size was found that would do.",
        keys,
    )


def _add_items(page: Page, advice: Advice) -> None:
    curves, designs = advice.item_curves.dropna(subset="power"), advice.item_designs
    if len(designs) < 2 or curves.empty:
        return
    page.heading("People and items")
    caption = (
        "Power against the number of people, for each number of items. A curve that levels off is held down "
        "by its items. With more items than trials, each person meets a sample of them."
    )
    page.figure("people_and_items", partial(people_and_items, curves, advice.options["target"]), caption)
    costs = "" if "cost" in designs else " Give person_cost= and item_cost= to find the cheapest."
    page.table(designs, f"The people per condition that each number of items needs.{costs}")


def _add_detectable(page: Page, advice: Advice) -> None:
    table, keys = advice.detectable, _varying(advice.detectable, advice.keys) or ["measure"]
    names = [describe_cell(row).replace("measure=", "") for row in table[keys].to_dict("records")]
    wide = table.assign(test=names).pivot_table("smallest", "first_people", "test", sort=False)
    page.heading("The smallest effect that each size detects")
    page.table(
        wide.iloc[:, :MOST_MEASURES].sort_index().rename_axis("people per condition").reset_index(),
        f"With a power of {advice.options['target']:g}, in the units of the measure, by normal theory."
        + left_out(list(wide), list(wide)[:MOST_MEASURES]),
    )


def fill_report(page: Page, advice: Advice, analysis: Analysis, draws: int) -> None:
    result, keys = advice.chosen, advice.keys
    assert result.headline is not None
    setups = [arm.setup for contrast in advice.plan.batches for arm in contrast.arms]
    page.explain(setups)
    page.text(_method(advice, analysis, draws))
    caption = (
        f"The people needed are per condition, for a power of {advice.options['target']:g}, with a 95% "
        "interval for the simulation's own error."
    )
    page.table(result.headline.dropna(axis=1, how="all"), caption, keys)
    _add_curves(page, advice)
    if draws > 1 and advice.needed[list(OUTLOOKS)].notna().any(axis=None):
        _add_outlooks(page, advice)
    if advice.has_items:
        _add_items(page, advice)
    if advice.detectable is not None and advice.detectable["smallest"].notna().any():
        _add_detectable(page, advice)
    page.heading("For the preregistration")
    page.quotation(str(result["study"]["preregistration"][0]))
    lists = result["trial_lists"].head(SHOWN_TRIALS)
    page.table(lists, "The first rows of trial_lists.csv.", list(lists), folded=True)
    page.heading("Details")
    page.table(result["power"], "From power.csv. Cohen's d is d_z within subjects.", keys, folded=True)
    if advice.empirical is not None:
        page.table(
            advice.empirical["power"], "The same with people fitted to real studies.", keys, folded=True
        )
    arms = advice.plan.batches[0].arms
    add_simulated_histograms(page, {describe_cell(arm.labels): arm.setup for arm in arms})
    page.payoffs(setups)


def _people_axis(axis: Any, people: Any) -> None:
    smallest, largest = people.min(), max(people.max(), people.min() + 1)
    axis.set(xscale="log", xlim=(smallest, largest), xlabel="people per condition")
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if largest / smallest <= 250 else (1,)))
    axis.xaxis.set_major_formatter("{x:,.0f}")
    axis.xaxis.set_minor_formatter(NullFormatter())


def people_and_items(curves: Any, target: float) -> Figure:
    """Draws a panel for each test, and in it a curve for each number of items."""
    tests = _varying(curves, list(TEST_KEYS)) or ["measure"]
    titles = [", ".join(map(str, row)) for row in curves[tests].to_numpy()]
    return power_curves(curves.assign(measure=titles), _varying(curves, ["items", "trials"]), target)


def power_curves(curves: Any, designs: list[str], target: float) -> Figure:
    lines = evenly(curves.groupby(designs or "baseline", dropna=False, sort=False), MOST_CURVES)
    names = [describe_cell(line[designs].iloc[0].to_dict()) for _, line in lines]
    names = [name.replace("condition=", "").replace("who=", "") for name in names]
    measures = curves["measure"].unique()[:MOST_MEASURES]
    legend = names if designs else []
    figure, axes = panels(len(measures), tall=1.25, legend=legend)
    for axis, measure in zip(axes, measures, strict=True):
        for at, (_, line) in enumerate(lines):
            curve = line[line["measure"] == measure]
            people, low, high = curve["first_people"], curve["power_lo"], curve["power_hi"]
            axis.plot(people, curve["power"], **line_style(at))
            axis.fill_between(people, low, high, color=COLOURS[at], alpha=0.2, linewidth=0)
        axis.axhline(target, color="0.6", linewidth=0.8, zorder=0)
        axis.set(ylim=(0, 1.02), ylabel="power", title=measure)
        _people_axis(axis, curves["first_people"])
    add_legend(figure, axes[0].lines[: len(lines)], legend)
    return figure
