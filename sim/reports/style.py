"""One look for every figure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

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
    count: int, columns: int = 3, legend_rows: int = 0, left: float = 0.0, tall: float = 1.0
) -> tuple[Figure, list[Any]]:
    """A figure of equal panels. Margins are fixed, since automatic layout would double the drawing time.

    `left` is extra room, in inches, for long tick labels, and `tall` stretches the panels.
    """
    columns = min(columns, count)
    rows = -(-count // columns)
    wide, high = _PANEL[0] * (1.8 if columns == 1 else 1), _PANEL[1] * tall
    width = left + columns * (wide + _GAP[0]) + 0.25
    top = 0.2 + legend_rows * _LEGEND_ROW
    height = rows * (high + _GAP[1]) + top - 0.05
    figure = Figure(figsize=(width, height))
    axes = []
    for row, column in (divmod(panel, columns) for panel in range(count)):
        x = left + _GAP[0] + column * (wide + _GAP[0])
        y = height - top - 0.15 - high - row * (high + _GAP[1])
        axes.append(figure.add_axes((x / width, y / height, wide / width, high / height)))
        axes[-1].locator_params(nbins=5)
    return figure, axes


def legend_shape(names: list[str], columns: int = 3) -> tuple[int, int]:
    """The rows and columns of a legend across a figure that is so many panels wide."""
    across = max(1, int(48 * max(columns, 1.6)) // (max(map(len, names), default=0) + 9))
    return -(-len(names) // across), across


def add_legend(figure: Figure, handles: list[Any], names: list[str], across: int) -> None:
    figure.legend(handles, names, loc="upper center", ncols=across, borderaxespad=0.3)


def wrapped(text: str, width: int = 36) -> str:
    return fill(text, width)


def evenly(values: Any, most: int) -> list[Any]:
    """At most so many of the values, spread from first to last."""
    values = list(values)
    return [values[at] for at in np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]
