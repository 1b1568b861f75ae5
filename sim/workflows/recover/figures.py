"""The figures of a recovery study."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binom

from ...reports.style import COLOURS, DIVERGING, add_legend, condition_panels, dodge, panels
from .scores import GOOD, ROUGH

MOST_POINTS = 2000
MARKERS = "os^Dv"


def _panels(count: int) -> tuple[Figure, list[Any]]:
    return panels(max(count, 1), 4 if count in (4, 7, 8) else 3)


def overview(verdicts: Any, designs: Sequence[str]) -> Figure:
    """Draws each parameter's r. `designs` names each row's design, which gets a colour if they are few."""
    labels = verdicts["parameter"] + np.where(verdicts["shared"], " *", "")
    if verdicts["model"].nunique() > 1:
        labels = verdicts["model"] + ": " + labels
    rows, names = pd.factorize(labels)
    series, legend = pd.factorize(np.array(designs))
    if not 1 < len(legend) <= len(COLOURS):
        series, legend = np.zeros_like(series), []
    figure, (axis,) = condition_panels(list(names), 1, legend=list(legend))
    for at in np.unique(series):
        style = {"marker": MARKERS[at % len(MARKERS)], "color": COLOURS[at], "alpha": 0.8, "clip_on": False}
        axis.plot(verdicts["r"][series == at], rows[series == at], linestyle="", **style)
    add_legend(figure, list(axis.lines), list(legend))
    for limit in (ROUGH, GOOD):
        axis.axvline(limit, color="0.6", linestyle="--", linewidth=0.8)
    axis.set_xlim(min(0, np.nan_to_num(verdicts["r"].min())), 1)
    axis.set_xlabel(f"r: not recoverable below {ROUGH}, good from {GOOD}")
    return figure


def scatter(estimates: pd.DataFrame, scores: Any) -> Figure:
    figure, axes = _panels(len(scores))
    for axis, (_, score) in zip(axes, scores.iterrows(), strict=True):
        people = estimates[estimates["parameter"] == score["parameter"]].head(MOST_POINTS)
        true, estimated = people["true_scaled"], people["estimate_scaled"]
        name = score["parameter"] if score["scale"] == "linear" else f"{score['scale']} {score['parameter']}"
        ends = min(true.min(), estimated.min()), max(true.max(), estimated.max())
        size = 8 if len(people) <= 300 else 4
        axis.plot(ends, ends, color="0.6", linewidth=0.8)
        axis.plot(true, estimated, ".", markersize=size, alpha=0.6, markeredgewidth=0, rasterized=True)
        title = score["verdict"] if np.isnan(score["r"]) else f"r = {score['r']:.2f}, {score['verdict']}"
        axis.set(xlabel=f"true {name}", ylabel="estimate", title=title)
    return figure


def ranks(estimates: pd.DataFrame) -> Figure:
    by_parameter = estimates.groupby("parameter", sort=False)["rank"]
    figure, axes = _panels(len(by_parameter))
    for axis, (name, shares) in zip(axes, by_parameter, strict=True):
        bins = 10 if len(shares) >= 100 else 5
        axis.hist(shares, np.linspace(0, 1, bins + 1), color=COLOURS[0], rwidth=0.9)
        axis.axhspan(*binom.interval(0.99, len(shares), 1 / bins), color="0.5", alpha=0.2, linewidth=0)
        axis.set(xlabel=f"rank of the true {name}", ylabel="people", xlim=(0, 1), xticks=(0, 0.5, 1))
    return figure


def _matrix(axis: Any, values: pd.DataFrame, **colours: Any) -> None:
    axis.imshow(values.to_numpy(dtype=float), aspect="auto", **colours)
    size = 8 if len(values) <= 6 else 5
    for (row, column), value in np.ndenumerate(values.to_numpy(dtype=float)):
        if not np.isnan(value):
            ink = "white" if abs(value) > 0.6 else "black"
            axis.text(column, row, f"{value:z.2f}", ha="center", va="center", color=ink, fontsize=size)
    slant = {"rotation": 25, "ha": "right"} if sum(map(len, values.columns)) > 26 else {}
    axis.set_xticks(range(values.shape[1]), [name[:12] for name in values.columns], fontsize=size, **slant)
    axis.set_yticks(range(len(values)), [name[:12] for name in values.index], fontsize=size)


def trade_off_matrices(tables: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = panels(max(len(tables), 2), 2 if len(tables) == 4 else 3, left=0.2)
    for axis in axes[len(tables) :]:
        axis.remove()
    for axis, (name, pairs) in zip(axes, tables.items(), strict=False):
        values = pairs.pivot(index="other", columns="parameter", values="error_r")
        values = values.loc[pairs["other"].unique(), pairs["parameter"].unique()]
        _matrix(axis, values, cmap=DIVERGING, vmin=-1, vmax=1)
        axis.set_title(fill(name, 42), fontsize=8)
    return figure


def confusion_matrices(table: pd.DataFrame) -> Figure:
    models = table["model"].unique()
    figure, axes = panels(2, left=0.3)
    titles = {"share": "confusion: P(winner | simulated)", "inversion": "inversion: P(simulated | winner)"}
    for axis, (column, title) in zip(axes, titles.items(), strict=True):
        values = table.pivot(index="model", columns="fitted", values=column).loc[models, models]
        _matrix(axis, values, cmap="Blues", vmin=0, vmax=1)
        axis.set(xlabel="winning model", title=title)
    axes[0].set_ylabel("simulated model")
    return figure


def by_design(scores: pd.DataFrame, names: Sequence[str]) -> Figure:
    """`scores` has a column `design`, with one of the names."""
    by_parameter = scores.groupby("parameter", sort=False)
    figure, (axis,) = condition_panels(names, 1)
    for at, (parameter, designs) in enumerate(by_parameter):
        rows = np.array([names.index(name) for name in designs["design"]]) + dodge(at, len(by_parameter))
        marker = MARKERS[at % len(MARKERS)]
        axis.errorbar(
            designs["r"], rows, xerr=1.96 * designs["r_se"], fmt=marker, linewidth=1, label=parameter
        )
    between = np.arange(len(names) - 1) + 0.5
    axis.hlines(between, 0, 1, "0.9", linewidth=0.7, transform=axis.get_yaxis_transform())
    axis.set_xlim(right=1.01)
    axis.set_xlabel("r between the truth and the estimate")
    box = axis.get_position()
    axis.set_position((box.x0, box.y0, box.width * 0.8, box.height))
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, handletextpad=0.4)
    return figure
