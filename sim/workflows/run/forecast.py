"""What a run says and shows of a new study: its prediction intervals, apart from its Monte Carlo error."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from ...notes import Finding, Routine
from ...predictive.new_studies import Draws
from ...reports.axes import describe_cell
from ...reports.formats import as_text_table, left_out, listed
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, condition_panels, evenly, style_forest_plot, zero_line
from ...reports.sweep_figures import MOST_DOTS, SIGNED
from ...stats import Z_95
from .draw_count import DEFAULT_DRAWS

LEGEND = ("90% prediction interval for a new study", "estimate, with its 95% Monte Carlo interval")


def with_intervals(cells: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    """Returns those of the metrics that have a prediction interval in some cell."""
    filled = set(cells.dropna(axis=1, how="all"))
    return [name for name in dict.fromkeys(metrics) if f"{name}_lo" in filled]


def _ends(cell: pd.Series, metric: str) -> str:
    ends = as_text_table(pd.DataFrame({metric: [cell[f"{metric}_lo"], cell[f"{metric}_hi"]]}))
    return " to ".join(ends[metric])


def forecast_note(cells: pd.DataFrame, metrics: Sequence[str], draws: Draws, was_chosen: bool) -> str:
    """Says what to expect of a new study. `was_chosen` is whether the user typed the number of draws."""
    if not (metrics := with_intervals(cells, metrics)):
        if was_chosen or draws.count or not draws.are_possible:
            return ""
        return Routine(
            f"This sweep is too large to get prediction intervals by default. Add draws={DEFAULT_DRAWS} to "
            "see how far a new study may differ."
        )
    if len(cells) == 1:
        ranges = listed([f"{name} from {_ends(cells.iloc[0], name)}" for name in metrics])
        forecast = f"In a new study, expect {ranges}, with a probability of 90%."
    else:
        forecast = f"{metrics[0]}_lo and {metrics[0]}_hi give a 90% prediction interval for a new study."
    return Finding(
        f"{forecast} That covers {listed(draws.varied)}. The 95% intervals cover Monte Carlo error only."
    )


def add_forecast(page: Page, cells: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> None:
    """Adds the section on a new study, if there are intervals. `cells` has a row for each condition."""
    if not (metrics := with_intervals(cells, metrics)):
        return
    page.heading("In a new study")
    page.text(
        "Each interval is for the true value in a study that has these settings, and is like other "
        "studies in all that you left open. What a small study observes will stray further, by its own "
        "sampling error."
    )
    names = pd.Series([describe_cell({key: cells[key][row] for key in keys}) or "all" for row in cells.index])
    rows = evenly(list(range(len(cells))), MOST_DOTS)
    caption = "Where a new study may lie, beside the simulation's own error."
    caption += left_out(list(names), set(names[rows]))
    page.figure("new_study", partial(_forest, cells.iloc[rows], list(names[rows]), metrics[:3]), caption)
    ends = [name + end for name in metrics for end in ("", "_lo", "_hi")]
    caption = "The estimates, with the ends of their 90% prediction intervals."
    page.table(cells.loc[:, [*keys, *ends]], caption, keys, folded=True)


def _forest(cells: pd.DataFrame, names: list[str], metrics: Sequence[str]) -> Figure:
    figure, axes = condition_panels(names, len(metrics), legend=LEGEND)
    rows, handles = range(len(cells)), []
    for axis, metric in zip(axes, metrics, strict=True):
        ends = cells[f"{metric}_lo"], cells[f"{metric}_hi"]
        handles = [
            axis.hlines(rows, *ends, color=COLOURS[5], linewidth=7),
            axis.errorbar(cells[metric], rows, xerr=Z_95 * cells[f"{metric}_se"], fmt="|", color="black"),
        ]
        style_forest_plot(axis, metric)
        if metric in SIGNED:
            zero_line(axis, upright=True)
    add_legend(figure, handles, LEGEND)
    return figure
