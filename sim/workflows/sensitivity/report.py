"""The page of a sensitivity analysis."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...config.derived_plans import Range
from ...config.overrides import as_text
from ...io.folders.result import Result
from ...reports.formats import left_out
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, condition_panels, panels

MOST_POINTS = 2000
MOST_PANELS = 6
BINS = 12


def index_figure(indices: pd.DataFrame, name: Callable[[str], str]) -> Figure:
    names = list(map(name, indices["parameter"].unique()))
    by_metric = indices.groupby("metric", sort=False)
    legend = ["first order: alone", "total: with interactions"]
    figure, axes = condition_panels(names, len(by_metric), max(0.7, 0.14 * len(names)), legend)
    for axis, (metric, rows) in zip(axes, by_metric, strict=True):
        for line, order in enumerate(("first", "total")):
            heights = np.arange(len(names)) + 0.36 * line - 0.18
            axis.barh(heights, rows[order], 0.34, color=COLOURS[(5, 0)[line]])
            axis.hlines(heights, rows[f"{order}_lo"], rows[f"{order}_hi"], color="black", linewidth=1)
        axis.set_xlabel(f"share of the variance of {metric}")
        axis.set_xlim(right=max(1, axis.get_xlim()[1]))
    add_legend(figure, axes[0].containers, legend)
    return figure


def effect_figure(cells: pd.DataFrame, keys: list[str], metric: str) -> Figure:
    figure, axes = panels(len(keys), 2 if len(keys) == 4 else 3)
    for axis, key in zip(axes, keys, strict=True):
        rows = cells.dropna(subset=key)
        places = rows[key]
        if not pd.api.types.is_numeric_dtype(places):
            codes, levels = pd.factorize(places, sort=True)
            places = pd.Series(codes, rows.index)
            axis.set_xticks(range(len(levels)), [level[-14:] for level in levels])
            axis.set_xlim(-0.5, len(levels) - 0.5)
        few = len(set(places)) <= BINS
        bins = places if few else pd.qcut(places, BINS, labels=False, duplicates="drop")
        axis.plot(places[:MOST_POINTS], rows[metric][:MOST_POINTS], ".", color="0.75", markersize=2)
        axis.plot(places.groupby(bins).mean(), rows[metric].groupby(bins).mean(), "o" if few else "o-")
        axis.set(xlabel=key, ylabel=metric)
    return figure


def fill_report(page: Page, result: Result, ranges: Mapping[str, Range], people: int) -> None:
    page.text(
        f"{len(result['summary']):,} cells of {people:,} simulated people. The settings vary independently "
        "over these ranges, and the indices hold for these ranges only. Nobody real was measured."
    )
    page.table(pd.DataFrame({"setting": list(ranges), "range": list(map(as_text, ranges.values()))}))
    page.heading("Sobol indices")
    defined = result["indices"].dropna(subset="total")
    if len(defined):
        caption = "The share of each metric's variance that a setting accounts for, with 95% intervals."
        page.figure("indices", partial(index_figure, defined, page.glossary.name), caption, lead=True)
    page.table(
        result["indices"].round(4),
        "Metric sd is how much the metric varies in all. Noise share is the part of that variance which "
        "is Monte Carlo noise. A true index lies between 0 and 1, but an estimate can stray beyond by "
        "chance, and less so with more samples.",
    )
    cells = result["summary"].loc[result["summary"]["matrix"].isin(["A", "B"])]
    if len(defined):
        page.heading("Which way each setting pushes")
        metric = defined["metric"].iloc[0]
        keys = list(defined.loc[defined["metric"] == metric].nlargest(MOST_PANELS, "total")["parameter"])
        caption = f"Single cells (grey), and the mean {metric} over all the other settings."
        caption += left_out(list(ranges), keys)
        page.figure("effects", partial(effect_figure, cells, keys, metric), caption)
