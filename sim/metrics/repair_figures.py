"""Trust after a fault, on the pages of `run` and `compare`."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..reports.formats import evenly, left_out
from ..reports.page import Page
from ..reports.style import COLOURS, condition_panels, style_forest_plot, zero_line
from ..reports.trial_figures import WITHOUT_FAULT, Curves, over_trials
from .trust_repair import MOST_TOLD, RECOVERED

MOST_ROWS_DRAWN = 30


def repair_figure(rows: pd.DataFrame) -> Figure:
    figure, (drops, shares) = condition_panels(list(rows["condition"]), 2)
    heights = np.arange(len(rows))
    for axis, measure in ((drops, "drop"), (shares, "regained")):
        axis.hlines(heights, rows[f"{measure}_lo"], rows[f"{measure}_hi"], color=COLOURS[0])
        axis.plot(rows[measure], heights, "o", color=COLOURS[0])
        zero_line(axis, upright=True)
    shares.axvline(RECOVERED, color="0.4", linestyle=":")
    shares.xaxis.set_major_formatter("{x:.0%}")
    style_forest_plot(drops, "fall in mean trust")
    style_forest_plot(shares, "regained by the last trial")
    return figure


def _add_figures(page: Page, table: pd.DataFrame, curves: Mapping[str, Curves], name: str) -> None:
    """Of the table's first fault. Few conditions lead with their curves, and many with a row for each."""
    rows = table.loc[table["block"] == table["block"].iloc[0]]
    names, few = list(rows["condition"]), len(rows) <= MOST_TOLD
    if not few:
        drawn = rows.iloc[evenly(range(len(rows)), MOST_ROWS_DRAWN)]
        caption = (
            "Each condition against the same people without the fault, with 95% intervals. Right of the "
            f"dotted line, trust has come back.{left_out(names, set(drawn['condition']))}"
        )
        page.figure("repair", partial(repair_figure, drawn), caption, lead=True)
    if curves := {key: curve for key, curve in curves.items() if WITHOUT_FAULT in curve.means}:
        caption = "Mean trust after each trial. Each pale line is the same people without the fault."
        page.figure(
            name, partial(over_trials, curves, ["trust"]), caption + left_out(names, curves), lead=few
        )


def add_repair(page: Page, table: pd.DataFrame, curves: Mapping[str, Curves], name: str) -> None:
    """The section on trust repair, and the page's lead figure. The figure of the curves gets the `name`."""
    page.glossary.define("drop", "mean trust without the fault minus with it, at the fault's end", "fall")
    page.glossary.define(
        "trials_to_recover", f"trials until {RECOVERED:.0%} of the fall is regained", "trials to come back"
    )
    page.glossary.define("regained", "the share of the fall that is gone by the last trial")
    page.heading("Trust repair")
    _add_figures(page, table, curves, name)
    times = {key: table[key].round(1) for key in map(str, table) if key.startswith("trials_to_recover")}
    page.table(
        table.assign(**times),
        "Each condition against the same people without the fault, with 95% intervals. A dash means that "
        "trust did not clearly fall or did not come back, and inf that an end lies beyond the last trial.",
        list(times),
    )
