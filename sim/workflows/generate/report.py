"""The page that describes a synthetic data set."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....scenarios.payoffs import Payoffs
from ...config.plan import Plan
from ...reports.formats import payoff_table
from ...reports.page import Page
from ...reports.style import add_legend, legend_shape, panels

MOST_GROUPS_DRAWN = 6


def fill_report(
    page: Page, plan: Plan, summary: pd.DataFrame, first_rows: pd.DataFrame, truth: pd.DataFrame
) -> None:
    page.text(
        f"{summary['rows'].sum():,} trials of {summary['people'].sum():,} simulated people. Nobody real was "
        "measured. The trial table holds only what an experiment would record, and the table truth holds "
        "each person's parameters."
    )
    page.table(summary, "Shares of the recorded trials. Each condition has people of its own.")
    page.table(payoff_table(plan), "Payoffs, in points. They shape how much people defer.", Payoffs._fields)
    page.table(first_rows, "The first rows of the trial table.", first_rows.columns.drop("ai_confidence"))
    values: Any = truth.drop(columns=list(plan.labels)).select_dtypes("number")
    varying = [name for name in values if values[name].nunique() > 1]
    if varying:
        page.heading("The simulated people")
        caption = f"The true parameters that vary, in {len(truth):,} of the people."
        page.figure("truth", partial(histograms, truth, varying[:12]), caption)
    constant = values.drop(columns=varying).bfill().head(1)
    page.table(constant, "Parameters that are the same for everyone.", constant.columns)


def histograms(truth: Any, parameters: list[str]) -> Figure:
    grouped = "condition" in truth and truth["condition"].nunique() <= MOST_GROUPS_DRAWN
    groups = dict(list(truth.groupby("condition", sort=False))) if grouped else {"": truth}
    columns = 2 if len(parameters) == 4 else 3
    rows, across = legend_shape(list(map(str, groups)), columns) if grouped else (0, 0)
    figure, axes = panels(len(parameters), columns, rows)
    for axis, name in zip(axes, parameters, strict=True):
        bins = int(np.clip(np.sqrt(len(truth) / len(groups)), 6, 30))
        edges = np.histogram_bin_edges(truth[name].dropna(), bins)
        for group in groups.values():
            axis.hist(group[name].dropna(), edges, histtype="step" if grouped else "bar", linewidth=1.3)
        axis.set(xlabel=name, ylabel="people")
    if grouped:
        add_legend(figure, list(axes[0].patches), list(map(str, groups)), across)
    return figure
