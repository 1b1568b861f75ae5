"""The page of `optimize`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ...config.derived_plans import plan_with
from ...config.overrides import as_text
from ...contrasts.attainable import MEANINGS
from ...contrasts.job import CEILING
from ...io.folders.result import Result
from ...reports.formats import left_out, listed
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, line_style, panels
from ...reports.workload_figure import REFERENCES, draw_references
from .goals import Goal, Tuning
from .scoring import BY_CLASS
from .search import SAFETY, violation

MOST_PANELS = 9
STAR = {"marker": "*", "markersize": 13, "markeredgecolor": "black", "linestyle": "", "zorder": 5}
FAINT = {"marker": ".", "markersize": 3, "alpha": 0.2, "linestyle": ""}


def _draw_limits(axis: Any, goal: Goal, across: str) -> None:
    """Shades what a constraint rules out."""
    for metric, sign, limit in goal.constraints:
        if metric in (across, goal.metric):
            line, span, ends, fix = (
                (axis.axvline, axis.axvspan, axis.get_xlim, axis.set_xlim)
                if metric == across
                else (axis.axhline, axis.axhspan, axis.get_ylim, axis.set_ylim)
            )
            line(limit, color="0.3", linestyle=":")
            low, high = fix(ends())
            span(*((limit, high) if sign > 0 else (low, limit)), color="0.93", zorder=0, linewidth=0)


def front_figure(result: Result, goal: Goal) -> Figure:
    colours = dict(zip(result["best"]["condition"], COLOURS, strict=False))
    alone = result["alone"].loc[result["alone"]["condition"].isin(list(colours))]
    best = result["best"].loc[result["best"]["condition"].isin(list(colours))]
    ceiling = pd.DataFrame(
        {"member": CEILING, "condition": best["condition"], goal.gain_metric: best[CEILING]}
    )
    references = pd.concat([alone, ceiling])
    figure, axes = panels(len(goal.against), 2, tall=1.3, legend=[*colours, *REFERENCES])
    for at, (axis, (across, _)) in enumerate(zip(axes, goal.against, strict=True)):
        handles = {}
        for line, (name, colour) in enumerate(colours.items()):
            tables = result["candidates"], result["front"], result["best"]
            tried, front, winner = (table.loc[table["condition"] == name] for table in tables)
            style = {"color": colour, "linestyle": ""} if at else line_style(line)
            axis.plot(tried[across], tried[goal.metric], color=colour, **FAINT)
            (handles[name],) = axis.plot(front[across], front[goal.metric], marker="o", markersize=3, **style)
            axis.plot(winner[across], winner[goal.metric], color=colour, **STAR)
        handles |= draw_references(axis, references, across, goal.metric, colours)
        _draw_limits(axis, goal, across)
        axis.set(xlabel=across, ylabel=goal.metric)
        if not at:
            add_legend(figure, handles.values(), list(handles))
    return figure


def search_figure(result: Result, goal: Goal, shown: Sequence[tuple[str, str]]) -> Figure:
    figure, axes = panels(len(shown), 2 if len(shown) == 4 else 3)
    for axis, (name, key) in zip(axes, shown, strict=True):
        tried = result["candidates"].loc[result["candidates"]["condition"] == name]
        allowed = violation(tried, goal, SAFETY) == 0
        axis.plot(tried[key][~allowed], tried[goal.metric][~allowed], "x", color="0.7", markersize=3)
        axis.plot(tried[key][allowed], tried[goal.metric][allowed], ".", color=COLOURS[0])
        axis.plot(tried[key][:1], tried[goal.metric][:1], color=COLOURS[4], **STAR)
        axis.set(xlabel=key, ylabel=goal.metric, title=name)
    return figure


def fill_report(
    page: Page, result: Result, goal: Goal, tunings: Sequence[Tuning], covered: str, winners: pd.DataFrame
) -> None:
    setups = [batch.setup for tuning in tunings for batch in plan_with(tuning.untuned).batches]
    page.explain(setups)
    for column, words in MEANINGS.items():
        page.glossary.define(column, *words)
    for metric in BY_CLASS:  # whose usual names say "of the team", in a table that has the members too
        page.glossary.names.pop(metric, None)
    page.failures["constraints"] = "missed"
    names = [tuning.name for tuning in tunings]
    options = tunings[0].untuned.options
    limits = f", with {listed(list(map(str, goal.constraints)))}" if goal.constraints else ""
    page.text(
        f"The {'highest' if goal.sign > 0 else 'lowest'} {goal.metric}{limits}. "
        f"The search used {options['people']:,} simulated people, and the figures here come from "
        f"{options['fresh_people']:,} others. "
        f"The 95% intervals of differences cover {covered}. Nobody real was measured."
    )
    page.table(
        winners,
        "The winners, and each member alone, who pays nothing for asks or overrides. A negative share of "
        "gain falls short of the better member, and is large where there was little to gain. best.csv has "
        "every metric, with its standard error.",
    )
    if "empirical" in result:
        table = result["empirical"]
        columns = ["condition", goal.metric, *(limit.metric for limit in goal.constraints), "gain", "gain_lo"]
        columns += ["gain_hi", *(name for name in table if name.startswith("own_best")), "agrees"]
        page.table(
            table.loc[:, list(dict.fromkeys(columns))],
            "The same winners with empirical people: judge as fitted to real studies, with the same ability. "
            "Gain is over the untuned settings. Own best is what a shorter search among them found, and its "
            "gain is over the winner.",
        )
    page.payoffs(setups)

    page.heading("The trade-off")
    shaded = " The dotted line is a constraint, and the shaded side breaks it." if goal.constraints else ""
    caption = (
        f"Stars are the winners.{shaded} Each curve joins the settings that no other candidate beat on both "
        f"{goal.metric} and {goal.against[0].metric}, scored on the fresh people. Faint dots are all the "
        "candidates on the search's people, whose luck can put them a little above or below it."
        f"{left_out(names, names[: len(COLOURS)])}"
    )
    page.figure("front", partial(front_figure, result, goal), caption, lead=True)
    keys = [key for tuning in tunings for key in tuning.ranges]
    columns = [name for name in dict.fromkeys(["condition", *keys, *winners]) if name in result["front"]]
    page.table(result["front"].loc[:, columns], "The settings on each curve, from front.csv.", folded=True)

    page.heading("The search")
    ranges = [(t.name, key, as_text(span)) for t in tunings for key, span in t.ranges.items()]
    caption = "Every candidate, on the search's people."
    if goal.constraints:
        caption += " Crosses do not clearly keep the constraints."
    titles = [f"{key} of {name}" for name, key, _ in ranges]
    caption += left_out(titles, titles[:MOST_PANELS])
    shown = [(name, key) for name, key, _ in ranges[:MOST_PANELS]]
    page.figure("search", partial(search_figure, result, goal, shown), caption)
    page.table(pd.DataFrame(ranges, columns=["condition", "setting", "range"]), "What was tuned.")
    if estimated := list(dict.fromkeys(key for tuning in tunings for key in tuning.estimated)):
        page.table(
            result["best"].loc[:, ["condition", *estimated]].dropna(thresh=2),
            "The policy's prior, which was fitted to simulated trials before the search.",
        )
