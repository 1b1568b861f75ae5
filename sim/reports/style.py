"""One look for every figure."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ...scenarios.schedule import Block

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("-", "--", ":", "-.")
SEQUENTIAL, DIVERGING = "viridis", "RdBu"
# Matplotlib's own font has no Chinese, Japanese or Korean. These come with Linux, macOS and Windows.
FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans JP", "Source Han Sans", "IPAexGothic", "IPAGothic", "TakaoGothic"),
    *("VL Gothic", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "NanumGothic", "Droid Sans Fallback"),
    *("Hiragino Sans", "PingFang SC", "Apple SD Gothic Neo", "Arial Unicode MS"),
    *("Yu Gothic", "Meiryo", "MS Gothic", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a user's name with $ in it stays text
}

_PANEL = (2.55, 2.05)
_GAP = (0.8, 0.75)
_LEGEND_ROW = 0.2


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save figures under this. A letter that no installed font has becomes a box, quietly."""
    installed = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(name for name in FALLBACK_FONTS if name in installed)]
    with rc_context(STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def panels(
    count: int,
    columns: int = 3,
    legend_rows: int = 0,
    left: float = 0.0,
    tall: float = 1.0,
    legend: Sequence[str] = (),
) -> tuple[Figure, list[Any]]:
    """A figure of equal panels. Margins are fixed, since automatic layout would double the drawing time.

    `left` is extra room, in inches, for long tick labels, and `tall` stretches the panels. Room is left above
    them for a legend of so many rows, or for one with the names in `legend`.
    """
    columns = min(columns, count)
    rows = ceil(count / columns)
    wide, high = _PANEL[0] * (1.8 if columns == 1 else 1), _PANEL[1] * tall
    width = left + columns * (wide + _GAP[0]) + 0.25
    top = 0.2 + (legend_rows or legend_shape(legend, columns)[0]) * _LEGEND_ROW
    height = rows * (high + _GAP[1]) + top - 0.05
    figure = Figure(figsize=(width, height))
    axes = []
    for row, column in (divmod(panel, columns) for panel in range(count)):
        x = left + _GAP[0] + column * (wide + _GAP[0])
        y = height - top - 0.15 - high - row * (high + _GAP[1])
        axes.append(figure.add_axes((x / width, y / height, wide / width, high / height)))
        axes[-1].locator_params(nbins=5)
    return figure, axes


def legend_shape(names: Sequence[str], columns: int = 3) -> tuple[int, int]:
    """The rows and columns of a legend across a figure that is so many panels wide."""
    across = max(1, int(48 * max(columns, 1.6)) // (max(map(len, names), default=0) + 9))
    return ceil(len(names) / across), across


def add_legend(figure: Figure, handles: Iterable[Any], names: Sequence[str], across: int = 0) -> None:
    """By default, with as many names across as fit. With no names there is no legend."""
    if names:
        columns = len({axis.get_position().x0 for axis in figure.axes})
        across = across or legend_shape(names, columns)[1]
        figure.legend(list(handles), names, loc="upper center", ncols=across, borderaxespad=0.3)


def condition_panels(
    names: Sequence[str], count: int, tall: float = 0, legend: Sequence[str] = ()
) -> tuple[Figure, list[Any]]:
    """Panels side by side, with one row for each named condition."""
    names = [fill(name, 48 if len(names) <= 6 else 200) for name in names]
    longest = max(len(line) for name in names for line in name.split("\n"))
    left = max(0, 0.068 * longest - 0.6)
    figure, axes = panels(count, left=left, tall=tall or max(1, 0.1 * len(names)), legend=legend)
    for at, axis in enumerate(axes):
        axis.set_yticks(range(len(names)), [""] * len(names) if at % 3 else names, fontsize=8)
        axis.set_ylim(len(names) - 0.4, -0.6)
    return figure, axes


def style_forest_plot(axis: Any, label: str) -> None:
    axis.set_xlabel(label)
    axis.locator_params(axis="x", nbins=4)
    axis.grid(axis="y", color="0.92")


def dodge(line: int, lines: int) -> float:
    """How far to move one of several markers that share a row."""
    return 0.6 * ((line + 0.5) / lines - 0.5)


def line_style(line: int) -> dict[str, Any]:
    return {"color": COLOURS[line], "linestyle": DASHES[line % len(DASHES)]}


def mark_blocks(axis: Any, blocks: Sequence[Block]) -> None:
    """On an axis of trial numbers."""
    start, above = 0.5, axis.get_xaxis_transform()
    for block in blocks:
        axis.axvline(start, color="0.8", linewidth=0.7, zorder=0)
        axis.text(start + 1, 1.01, block.name[:12], transform=above, fontsize=7, color="0.35")
        start += block.trials


def evenly(values: Any, most: int) -> list[Any]:
    """At most so many of the values, spread from first to last."""
    values = list(values)
    return [values[at] for at in np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]
