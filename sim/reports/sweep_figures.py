"""The figures that suit a sweep's axes. Any table with swept keys, metrics and NAME_se columns will do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from ..stats import Z_95
from .axes import SweepShape, describe_cell, shape_of
from .formats import evenly, label, left_out, listed
from .page import Page
from .style import (
    COLOURS,
    DASHES,
    DIVERGING,
    SEQUENTIAL,
    add_legend,
    condition_panels,
    panels,
    style_forest_plot,
    zero_line,
)

MOST_LINES = 6
MOST_FACETS = 3
MOST_EFFECTS = 12
MOST_DOTS = 30
MOST_POINTS = 3000
SIGNED = ("synergy", "bias", "difference")

Where = Mapping[str, Any]


class Drawing(NamedTuple):
    name: str
    draw: Callable[[], Figure]
    caption: str


def add_sweep_figures(
    page: Page, frame: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str], name: str = ""
) -> None:
    """Adds the figures that suit a table of cells, with the most important `metrics` listed first.

    `keys` are the table's swept columns. `name` prefixes the files, where a page has several sweeps.
    """
    for kind, draw, caption in drawings(shape_of(frame, keys, page.glossary.sampled), metrics):
        page.figure(name + kind, draw, caption)


def drawings(shape: SweepShape, metrics: Sequence[str]) -> Iterator[Drawing]:
    """Yields the figures that suit the sweep, with the most telling first."""
    metrics = [metric for metric in metrics if np.any(shape.frame[metric].notna())]
    ranked, counts = shape.ranked, [len(shape.levels[key]) for key in shape.ranked]
    bands = "with 95% intervals of the mean" if f"{metrics[0]}_se" in shape.frame else "as simulated"
    moving = f" Changing in step: {listed(shape.followers)}." if shape.followers else ""

    def drawing(kind: str, caption: str, draw: Any, *arguments: Any) -> Drawing:
        return Drawing(kind, partial(draw, shape, *arguments), caption + moving)

    on_a_line = shape.is_grid and bool(ranked) and shape.is_numeric(ranked[0])
    unshown = left_out(list(shape.levels), list(shape.levels)[:MOST_EFFECTS])
    if not (on_a_line or shape.sampled) and len(shape.frame) <= MOST_DOTS:
        yield drawing("conditions", f"Each condition, {bands}.", dots, metrics[:3])
    elif not shape.is_grid:
        caption = f"Each point is one condition, against one setting while all vary.{unshown}"
        if len(shape.frame) > MOST_POINTS:
            caption += f" At most {MOST_POINTS:,} of the {len(shape.frame):,} are drawn."
        yield drawing("samples", caption, effects, metrics[:2])
    elif len(ranked) <= 2 or prod(counts[1:]) <= MOST_LINES:
        caption = f"Results against {ranked[0]}, {bands}.{_thinned(shape, ranked[1:], MOST_LINES)}"
        yield drawing("lines", caption, lines, metrics)
    else:
        caption = f"Results against {ranked[0]}, {bands}."
        if len(ranked) > 4:
            caption += f" Averaged over {', '.join(ranked[4:])}."
        caption += _thinned(shape, ranked[1:2], MOST_LINES) + _thinned(shape, ranked[2:4], MOST_FACETS)
        yield drawing("facets", caption, facets, metrics[0])
        caption = f"The effect of each setting, averaged over all the others.{unshown}"
        yield drawing("effects", caption, effects, metrics[:2])
    if shape.is_grid and len(ranked) > 1 and shape.is_numeric(ranked[1]) and counts[1] > 3:
        averaged = f", averaged over {', '.join(ranked[2:])}" if len(ranked) > 2 else ""
        caption = f"Results over {ranked[0]} and {ranked[1]}{averaged}."
        yield drawing("heat_maps", caption, heat_maps, metrics[:3])


def _drawn(shape: SweepShape, key: str, most: int) -> list[Any]:
    """Numbers can be thinned, since neighbours are alike. Choices are kept while there are colours."""
    return evenly(shape.levels[key], most if shape.is_numeric(key) else len(COLOURS))


def _thinned(shape: SweepShape, keys: Sequence[str], most: int) -> str:
    def named(key: str, values: Sequence[Any]) -> list[str]:
        return [describe_cell({key: value}) for value in values]

    return "".join(
        left_out(named(key, shape.levels[key]), named(key, _drawn(shape, key, most))) for key in keys
    )


def _label(axis: Any, x: str, metric: str) -> None:
    axis.set(xlabel=x, ylabel=metric)
    if metric in SIGNED:
        zero_line(axis)


def _select(frame: Any, where: Where) -> pd.DataFrame:
    for key, value in where.items():
        frame = frame[frame[key] == value]
    return frame


def _combinations(shape: SweepShape, keys: Sequence[str], most: int) -> list[Where]:
    levels = [_drawn(shape, key, most) for key in keys]
    return [dict(zip(keys, values, strict=True)) for values in product(*levels)]


def _curve(
    axis: Any, shape: SweepShape, frame: Any, x: str, metric: str, line: int = 0, per_colour: int = 1
) -> Any:
    """Cells share their random numbers, so the mean of their errors stands for the error of their mean."""
    columns = [name for name in (metric, f"{metric}_se") if name in frame]
    means = frame.groupby(x, sort=False)[columns].mean().reindex(shape.levels[x])
    y, colour = means[metric].to_numpy(), COLOURS[line // per_colour % len(COLOURS)]
    dash = line if per_colour == 1 else line % per_colour
    margin = Z_95 * means[columns[-1]].to_numpy() if len(columns) > 1 else np.full(len(y), np.nan)
    if not line:
        _label(axis, x, metric)
    if shape.is_numeric(x):
        axis.fill_between(means.index, y - margin, y + margin, color=colour, alpha=0.2, linewidth=0)
        style = {"marker": "o" if len(y) <= 12 else "", "linestyle": DASHES[dash % len(DASHES)]}
        return axis.plot(means.index, y, color=colour, **style)[0]
    ticks = [label(level)[:14] for level in means.index]
    axis.set_xticks(range(len(y)), ticks, rotation=30 if len(y) > 3 else 0)
    axis.set_xlim(-0.5, len(y) - 0.5)
    return axis.errorbar(np.arange(len(y)) + 0.06 * line, y, margin, fmt="o", color=colour)


def _line_panels(
    shape: SweepShape, cells: Sequence[tuple[Where, str]], hues: Sequence[Where], columns: int, shared: bool
) -> Figure:
    """Draws a panel for each (selection, metric), with a line for each hue."""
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
        axis.set_title(describe_cell(where))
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
    across = len(_drawn(shape, ranked[2], MOST_FACETS))
    columns = 2 if across == 4 else min(across, MOST_FACETS)
    return _line_panels(shape, cells, _combinations(shape, ranked[1:2], MOST_LINES), columns, shared=True)


def effects(shape: SweepShape, metrics: Sequence[str]) -> Figure:
    """Draws the metrics against each key. Colour shows any choices that were crossed with samples."""
    crossed = [key for key in shape.levels if key not in shape.sampled] if shape.sampled else []
    points = shape.frame
    if len(points) > MOST_POINTS:
        points = points.sample(MOST_POINTS, random_state=0).sort_index()
    hues: Any = list(points.groupby(crossed, dropna=False, sort=False)) if crossed else []
    if not 0 < len(hues) <= len(COLOURS):
        crossed, hues = [], [((), points)]
    names = [describe_cell(dict(zip(crossed, values, strict=True))) for values, _ in hues if crossed]
    keys = [key for key in shape.levels if key not in crossed][:MOST_EFFECTS]
    metrics = metrics if len(keys) <= 3 else metrics[:1]
    figure, axes = panels(len(keys) * len(metrics), min(len(keys), 3) if len(keys) > 1 else 3, legend=names)
    style = {"markersize": 7 if len(points) < 200 else 3, "alpha": 0.7, "rasterized": True}
    for at, (axis, (metric, key)) in enumerate(zip(axes, product(metrics, keys), strict=True)):
        if shape.is_grid:
            _curve(axis, shape, shape.frame[[key, metric]], key, metric)  # with no errors, and so no band
        else:
            for _, rows in hues:
                axis.plot(
                    rows[key] if shape.is_numeric(key) else rows[key].map(label), rows[metric], ".", **style
                )
            _label(axis, key, metric)
        axis.sharey(axes[at - at % len(keys)])
        axis.autoscale(axis="y")
    add_legend(figure, axes[0].lines[: len(names)], names)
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
        axis.set_position((box.x0, box.y0, box.width * 0.74, box.height))
        bar = figure.add_axes((box.x0 + box.width * 0.77, box.y0, box.width * 0.04, box.height))
        figure.colorbar(mesh, bar)
        axis.set(xlabel=x, ylabel=y, title=metric)
    return figure


def dots(shape: SweepShape, metrics: Sequence[str]) -> Figure:
    frame = shape.frame
    keys = ["condition"] if "condition" in shape.levels else list(shape.levels)
    names = [describe_cell({key: row[key] for key in keys}) or "all" for _, row in frame.iterrows()]
    figure, axes = condition_panels(names, len(metrics))
    for axis, metric in zip(axes, metrics, strict=True):
        margin = Z_95 * frame[f"{metric}_se"] if f"{metric}_se" in frame else None
        axis.errorbar(frame[metric], range(len(frame)), xerr=margin, fmt="o")
        style_forest_plot(axis, metric)
        if metric in SIGNED:
            zero_line(axis, upright=True)
    return figure
