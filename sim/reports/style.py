"""One look for every figure."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from textwrap import fill
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from ...scenarios.schedule import Block

# Okabe and Ito's palette, which stays distinct under colour blindness, then two of Tol's.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"),
    *("#882255", "#999933"),
)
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

WIDEST, SMALLEST_TEXT = 9.0, 9
"""In inches and points. Together they keep text at 10 px on a tablet, and on a printed page."""
_PANEL = (2.9, 2.05)
_LETTER = 0.072
_GAP = (0.85, 0.85)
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
    """Returns a figure of equal panels.

    Margins are fixed, since automatic layout would double the drawing time. `left` is extra room, in inches,
    for long tick labels, and `tall` stretches the panels. Room is left above them for a legend of so many
    rows, or for one with the names in `legend`.
    """
    columns = min(columns, count)
    rows = ceil(count / columns)
    wide, high = _PANEL[0] * (1.8 if columns == 1 else 1), _PANEL[1] * tall
    wide = min(wide, (WIDEST - left - 0.25) / columns - _GAP[0])
    width = left + columns * (wide + _GAP[0]) + 0.25
    top = 0.2 + (legend_rows or _legend_across(legend, width)[0]) * _LEGEND_ROW
    height = rows * (high + _GAP[1]) + top - 0.1
    figure = Figure(figsize=(width, height))
    axes = []
    for row, column in (divmod(panel, columns) for panel in range(count)):
        x = left + _GAP[0] + column * (wide + _GAP[0])
        y = height - top - 0.15 - high - row * (high + _GAP[1])
        axes.append(figure.add_axes((x / width, y / height, wide / width, high / height)))
        axes[-1].locator_params(nbins=5)
    return figure, axes


def _legend_across(names: Sequence[str], width: float) -> tuple[int, int]:
    """Returns the rows of text and the columns of a legend that is at most so many inches wide."""
    letters = int(width / _LETTER)
    across = max(1, letters // (max(map(len, names), default=0) + 9))
    lines = sum(fill(name, letters - 9).count("\n") + 1 for name in names)
    return ceil(lines / across), across


def legend_shape(names: Sequence[str], columns: int = 3) -> tuple[int, int]:
    """Returns the rows and columns of a legend across a figure that is so many panels wide."""
    return _legend_across(names, min(WIDEST, max(columns, 1.6) * (_PANEL[0] + _GAP[0])))


def add_legend(figure: Figure, handles: Iterable[Any], names: Sequence[str], across: int = 0) -> None:
    """Adds a legend on top, by default with as many names across as fit. With no names there is none."""
    if names:
        width = figure.get_figwidth()
        across = across or _legend_across(names, width)[1]
        names = [fill(name, int(width / _LETTER) - 9) for name in names]
        figure.legend(list(handles), names, loc="upper center", ncols=across, borderaxespad=0.3)


def condition_panels(
    names: Sequence[str], count: int, tall: float = 0, legend: Sequence[str] = ()
) -> tuple[Figure, list[Any]]:
    """Panels side by side, with one row for each named condition."""
    names = [fill(name, 40) for name in names]
    lines = [name.split("\n") for name in names]
    left = max(0, _LETTER * max(len(line) for name_lines in lines for line in name_lines) - 0.6)
    needed = 0.085 * len(names) * max(map(len, lines))
    columns = 3 if left < 1.5 else 2
    figure, axes = panels(count, columns, left=left, tall=max(tall or 0.8, needed), legend=legend)
    for at, axis in enumerate(axes):
        axis.set_yticks(range(len(names)), [""] * len(names) if at % columns else names)
        axis.set_ylim(len(names) - 0.4, -0.6)
    return figure, axes


def finish(figure: Figure, name: Callable[[str], str], logarithmic: Collection[str]) -> None:
    """Gives axes their plain names and their scales, and raises any small print to a legible size."""
    for axis in figure.axes:
        if axis.get_xlabel() in logarithmic:
            axis.set_xscale("log")
            axis.xaxis.set_major_formatter("{x:g}")
            axis.tick_params(axis="x", which="minor", labelbottom=False)
        wide, high = axis.get_position().size * figure.get_size_inches()
        for text, room in ((axis.xaxis.label, wide), (axis.yaxis.label, high), (axis.title, wide)):
            lines = name(text.get_text()).split("\n")
            text.set_text("\n".join(fill(line, max(16, int((room + 0.35) / _LETTER))) for line in lines))
    for text in figure.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), SMALLEST_TEXT))


def zero_line(axis: Any, upright: bool = False) -> None:
    (axis.axvline if upright else axis.axhline)(0, color="0.35", linewidth=0.9, zorder=1)


def style_forest_plot(axis: Any, label: str) -> None:
    axis.set_xlabel(label)
    axis.locator_params(axis="x", nbins=4)
    axis.grid(axis="y", color="0.92")


def dodge(line: int, lines: int, width: float = 0.6) -> float:
    """Returns how far to move one of several markers that share a row, and take this `width` of it."""
    return width * ((line + 0.5) / lines - 0.5)


def line_style(line: int) -> dict[str, Any]:
    return {"color": COLOURS[line], "linestyle": DASHES[line % len(DASHES)]}


def mark_blocks(axis: Any, blocks: Sequence[Block]) -> None:
    """Marks where blocks start on an axis of trials. Names alternate in height, so that each has room."""
    start, above = 0.5, axis.get_xaxis_transform()
    for at, block in enumerate(blocks):
        axis.axvline(start, color="0.8", linewidth=0.7, zorder=0)
        axis.text(start, 1.01 + 0.07 * (at % 2), block.name[:12], transform=above, color="0.35")
        start += block.trials
