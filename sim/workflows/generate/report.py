"""The page that describes a synthetic data set."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.figure import Figure

from ...config.plan import Plan
from ...reports.formats import left_out
from ...reports.histograms import add_simulated_histograms, named_setups
from ...reports.page import Page
from ...reports.style import add_legend, panels

MOST_GROUPS_DRAWN = 6
MOST_PANELS = 12


def fill_report(
    page: Page, plan: Plan, summary: pd.DataFrame, first_trials: pa.Table, people: list[pa.Table]
) -> None:
    first_rows, truth = first_trials.to_pandas(), pa.concat_tables(people).to_pandas()
    page.explain(batch.setup for batch in plan.batches)
    page.table(summary, "Means over the recorded trials. Each condition has people of its own.")
    page.payoffs(batch.setup for batch in plan.batches)
    page.table(
        first_rows,
        "The first rows of the trial table.",
        first_rows.columns.drop("ai_confidence", errors="ignore"),
    )
    add_simulated_histograms(page, named_setups(plan))
    values: Any = truth.drop(columns=list(plan.labels)).select_dtypes("number")
    varying = [name for name in values if values[name].nunique() > 1]
    if varying:
        caption = f"The true parameters that vary, in {len(truth):,} of the people."
        caption += left_out(varying, varying[:MOST_PANELS])
        page.figure("truth", partial(histograms, truth, varying[:MOST_PANELS]), caption, lead=True)
    constant = values.drop(columns=varying).bfill().iloc[0].dropna()
    if len(constant):
        listing = pd.DataFrame({"parameter": constant.index, "true value": constant.to_numpy()})
        page.table(listing, "Parameters that are the same for everyone.", ["true value"])


def histograms(truth: Any, parameters: list[str]) -> Figure:
    grouped = "condition" in truth and truth["condition"].nunique() <= MOST_GROUPS_DRAWN
    groups = dict(list(truth.groupby("condition", sort=False))) if grouped else {"": truth}
    legend = list(map(str, groups)) if grouped else []
    figure, axes = panels(len(parameters), 2 if len(parameters) == 4 else 3, legend=legend)
    for axis, name in zip(axes, parameters, strict=True):
        bins = int(np.clip(np.sqrt(len(truth) / len(groups)), 6, 30))
        edges = np.histogram_bin_edges(truth[name].dropna(), bins)
        for group in groups.values():
            axis.hist(group[name].dropna(), edges, histtype="step" if grouped else "bar", linewidth=1.3)
        axis.set(xlabel=name, ylabel="people")
    add_legend(figure, axes[0].patches, legend)
    return figure
