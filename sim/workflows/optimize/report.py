"""The page of `optimize`."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from ...config.overrides import as_text
from ...experiments.points import plan_with
from ...io.folders.result import Result
from ...reports.formats import left_out, listed
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, line_style, panels
from .goals import Goal, Tuning
from .search import SAFETY, violation

MOST_PANELS = 9
STAR = {"marker": "*", "markersize": 13, "markeredgecolor": "black", "linestyle": "", "zorder": 5}
FAINT = {"marker": ".", "markersize": 3, "alpha": 0.2, "linestyle": ""}
AXES = ("effort", "ask_rate")


def front_figure(result: Result, goal: Goal) -> Figure:
    names = list(result["best"]["condition"][: len(COLOURS)])
    figure, axes = panels(2, tall=1.2, legend=names)
    for axis, column in zip(axes, AXES, strict=True):
        handles = []
        for line, name in enumerate(names):
            tables = result["candidates"], result["front"], result["best"]
            tried, front, best = (table.loc[table["condition"] == name] for table in tables)
            style = line_style(line) if column == "effort" else {"color": COLOURS[line], "linestyle": ""}
            axis.plot(tried[column], tried["team_accuracy"], color=COLOURS[line], **FAINT)
            handles += axis.plot(front[column], front["team_accuracy"], marker="o", markersize=3, **style)
            axis.plot(best[column], best["team_accuracy"], color=COLOURS[line], **STAR)
        for metric, _, limit in goal.constraints:
            if metric in (column, "team_accuracy"):
                (axis.axvline if metric == column else axis.axhline)(limit, color="0.4", linestyle=":")
        axis.set(xlabel=column, ylabel="team_accuracy")
        if column == "effort":
            add_legend(figure, handles, names)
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


def fill_report(page: Page, result: Result, goal: Goal, tunings: Sequence[Tuning], covered: str) -> None:
    assert result.headline is not None
    setups = [batch.setup for tuning in tunings for batch in plan_with(tuning.untuned).batches]
    page.explain(setups)
    page.glossary.define("effort", "the share of trials that the person answers", "the person's effort")
    page.failures["constraints"] = "missed"
    names = [tuning.name for tuning in tunings]
    for start in ("With the settings found", *(f"{name}: " for name in names)):
        page.finding(*(note for note in page.notes if note.startswith(start)))
    options, costs = tunings[0].untuned.options, result.config["costs"]
    limits = f", with {listed(list(map(str, goal.constraints)))}" if goal.constraints else ""
    charged = " and ".join(f"{cost} for each {name}" for name, cost in costs.items() if cost)
    unpriced = "1 − expected cost" if "expected_cost" in goal.metrics else "team accuracy"
    value = f"{unpriced}, less {charged}" if charged else f"{unpriced}, since effort has no cost"
    page.text(
        f"The {'highest' if goal.sign > 0 else 'lowest'} {goal.metric}{limits}. Here value is {value}. "
        f"The search used {options['people']:,} simulated people, and the figures here come from "
        f"{options['fresh_people']:,} others. "
        f"The 95% intervals of differences cover {covered}. Nobody real was measured."
    )
    page.table(result.headline, "The winners. best.csv has every metric, with its standard error.")
    if "empirical" in result:
        table = result["empirical"]
        columns = ["condition", goal.metric, *(limit.metric for limit in goal.constraints), "gain", "gain_lo"]
        columns += ["gain_hi", *(name for name in table if name.startswith("own_best")), "agrees"]
        page.table(
            table.loc[:, list(dict.fromkeys(columns))],
            "The same winners with empirical people: judge as fitted to real studies, with the same ability. "
            "Own best is what a shorter search among them found, and its gain is over the winner.",
        )
    page.payoffs(setups)

    page.heading("Team accuracy against human effort")
    caption = (
        "The front: settings that no other candidate beat on both accuracy and effort, scored on the fresh "
        "people. Stars are the winners, and a dotted line a constraint. Faint dots are all the candidates on "
        "the search's people, whose luck can put them a little above or below the front."
        f"{left_out(names, names[: len(COLOURS)])}"
    )
    page.figure("front", partial(front_figure, result, goal), caption, lead=True)
    keys = [key for tuning in tunings for key in tuning.ranges]
    columns = [
        name for name in dict.fromkeys(["condition", *keys, *result.headline]) if name in result["front"]
    ]
    page.table(result["front"].loc[:, columns], "From front.csv.", folded=True)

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
