"""The figures that suit a sweep's axes. Any table with swept keys, metrics and NAME_se columns will do."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from math import ceil, prod
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from .axes import SweepShape, describe_cell, shape_of
from .formats import label
from .page import Page
from .style import (
    COLOURS,
    DASHES,
    DIVERGING,
    SEQUENTIAL,
    add_legend,
    condition_panels,
    evenly,
    panels,
    style_forest_plot,
)

MOST_LINES = 6
MOST_FACETS = 4
MOST_DOTS = 30
MOST_POINTS = 3000
SIGNED = ("synergy", "bias", "difference")

Where = Mapping[str, Any]


def add_sweep_figures(
    page: Page, frame: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str], name: str = ""
) -> None:
    """The first metrics matter most. `name` prefixes the files, where a page has several sweeps."""
    shape = shape_of(frame, keys)
    metrics = [metric for metric in metrics if np.any(shape.frame[metric].notna())]
    ranked, counts = shape.ranked, [len(shape.levels[key]) for key in shape.ranked]
    bands = "with 95% intervals of the mean" if f"{metrics[0]}_se" in shape.frame else "as simulated"

    def add(kind: str, caption: str, draw: Any, *arguments: Any) -> None:
        page.figure(name + kind, partial(draw, shape, *arguments), caption)

    on_a_line = shape.is_grid and bool(ranked) and shape.is_numeric(ranked[0])
    few_lines = prod(counts[1:]) <= MOST_LINES
    if not on_a_line and len(shape.frame) <= MOST_DOTS:
        add("conditions", f"Each condition, {bands}.", dots, metrics[:3])
    elif not shape.is_grid:
        caption = "Each point is one condition, against one setting while all vary."
        add("samples", caption, effects, metrics[:2])
    elif len(ranked) <= 2 or few_lines:
        thinned = "" if few_lines else " Only some values are drawn as lines."
        add("lines", f"Results against {ranked[0]}, {bands}.{thinned}", lines, metrics)
    else:
        caption = f"{metrics[0]} against {ranked[0]}, {bands}."
        if len(ranked) > 4:
            caption += f" Averaged over {', '.join(ranked[4:])}."
        if counts[1] > MOST_LINES or max(counts[2:4]) > MOST_FACETS:
            caption += " Only some values are drawn."
        add("facets", caption, facets, metrics[0])
        add("effects", "The effect of each setting, averaged over all the others.", effects, metrics[:2])
    if shape.is_grid and len(ranked) > 1 and shape.is_numeric(ranked[1]) and counts[1] > 3:
        averaged = f", averaged over {', '.join(ranked[2:])}" if len(ranked) > 2 else ""
        add("heat_maps", f"Results over {ranked[0]} and {ranked[1]}{averaged}.", heat_maps, metrics[:3])


def _select(frame: Any, where: Where) -> pd.DataFrame:
    for key, value in where.items():
        frame = frame[frame[key] == value]
    return frame


def _combinations(shape: SweepShape, keys: Sequence[str], most: int) -> list[Where]:
    levels = [evenly(shape.levels[key], most) for key in keys]
    return [dict(zip(keys, values, strict=True)) for values in product(*levels)]


def _curve(
    axis: Any, shape: SweepShape, frame: Any, x: str, metric: str, line: int = 0, per_colour: int = 1
) -> Any:
    """Cells share their random numbers, so the mean of their errors stands for the error of their mean."""
    columns = [name for name in (metric, f"{metric}_se") if name in frame]
    means = frame.groupby(x, sort=False)[columns].mean().reindex(shape.levels[x])
    y, colour = means[metric].to_numpy(), COLOURS[line // per_colour % len(COLOURS)]
    dash = line if per_colour == 1 else line % per_colour
    margin = 1.96 * means[columns[-1]].to_numpy() if len(columns) > 1 else np.full(len(y), np.nan)
    axis.set(xlabel=x, ylabel=metric)
    if shape.is_numeric(x):
        axis.fill_between(means.index, y - margin, y + margin, color=colour, alpha=0.2, linewidth=0)
        style = {"marker": "o" if len(y) <= 12 else "", "linestyle": DASHES[dash % len(DASHES)]}
        return axis.plot(means.index, y, color=colour, **style)[0]
    ticks = [label(level)[:14] for level in means.index]
    axis.set_xticks(range(len(y)), ticks, rotation=20 if len(y) > 3 else 0, fontsize=8)
    axis.set_xlim(-0.5, len(y) - 0.5)
    return axis.errorbar(np.arange(len(y)) + 0.06 * line, y, margin, fmt="o", color=colour)


def _line_panels(
    shape: SweepShape, cells: Sequence[tuple[Where, str]], hues: Sequence[Where], columns: int, shared: bool
) -> Figure:
    """A panel for each (selection, metric), with a line for each hue."""
    names = [describe_cell(hue) for hue in hues if hue]
    figure, axes = panels(len(cells), columns, legend=names)
    # With two keys, colour shows the first and dashes the second.
    per_colour = len(hues) // len({next(iter(hue.values()), None) for hue in hues})
    handles = []
    for axis, (where, metric) in zip(axes, cells, strict=True):
        frame = _select(shape.frame, where)
        handles = [
            _curve(axis, shape, _select(frame, hue), shape.ranked[0], metric, at, per_colour)
            for at, hue in enumerate(hues)
        ]
        axis.set_title(fill(describe_cell(where), 42), fontsize=8)
        if shared:
            axis.sharey(axes[0])
    if shared:
        axes[0].autoscale(axis="y")
    add_legend(figure, handles, names)
    return figure


def lines(shape: SweepShape, metrics: Sequence[str]) -> Figure:
    hues = _combinations(shape, shape.ranked[1:], MOST_LINES)
    return _line_panels(shape, [({}, metric) for metric in metrics], hues, 3, shared=False)


def facets(shape: SweepShape, metric: str) -> Figure:
    ranked = shape.ranked
    cells = [(where, metric) for where in _combinations(shape, ranked[2:4][::-1], MOST_FACETS)]
    columns = min(len(shape.levels[ranked[2]]), MOST_FACETS)
    return _line_panels(shape, cells, _combinations(shape, ranked[1:2], MOST_LINES), columns, shared=True)


def effects(shape: SweepShape, metrics: Sequence[str]) -> Figure:
    keys = list(shape.levels)[:12]
    metrics = metrics if len(keys) <= 3 else metrics[:1]
    figure, axes = panels(len(keys) * len(metrics), min(len(keys), 3) if len(keys) > 1 else 3)
    points = shape.frame.iloc[:: ceil(len(shape.frame) / MOST_POINTS)]
    for at, (axis, (metric, key)) in enumerate(zip(axes, product(metrics, keys), strict=True)):
        if shape.is_grid:
            _curve(axis, shape, shape.frame[[key, metric]], key, metric)  # with no errors, and so no band
        else:
            x = points[key] if shape.is_numeric(key) else points[key].map(label)
            axis.plot(x, points[metric], ".", markersize=3, alpha=0.5, rasterized=True)
            axis.set(xlabel=key, ylabel=metric)
        axis.sharey(axes[at - at % len(keys)])
        axis.autoscale(axis="y")
    return figure


def heat_maps(shape: SweepShape, metrics: Sequence[str]) -> Figure:
    x, y = shape.ranked[:2]
    figure, axes = panels(len(metrics))
    means: Any = shape.frame.groupby([y, x])[list(metrics)].mean()
    for axis, metric in zip(axes, metrics, strict=True):
        grid = means[metric].unstack()
        colours = {"cmap": DIVERGING, "norm": CenteredNorm()} if metric in SIGNED else {"cmap": SEQUENTIAL}
        mesh = axis.pcolormesh(grid.columns, grid.index, grid.to_numpy(), rasterized=True, **colours)
        box = axis.get_position()
        axis.set_position((box.x0, box.y0, box.width * 0.8, box.height))
        bar = figure.add_axes((box.x0 + box.width * 0.83, box.y0, box.width * 0.04, box.height))
        figure.colorbar(mesh, bar)
        axis.set(xlabel=x, ylabel=y, title=metric)
    return figure


def dots(shape: SweepShape, metrics: Sequence[str]) -> Figure:
    frame = shape.frame
    keys = ["condition"] if "condition" in shape.levels else list(shape.levels)
    names = [describe_cell({key: row[key] for key in keys}) or "all" for _, row in frame.iterrows()]
    figure, axes = condition_panels(names, len(metrics))
    for axis, metric in zip(axes, metrics, strict=True):
        margin = 1.96 * frame[f"{metric}_se"] if f"{metric}_se" in frame else None
        axis.errorbar(frame[metric], range(len(frame)), xerr=margin, fmt="o")
        style_forest_plot(axis, metric)
    return figure
