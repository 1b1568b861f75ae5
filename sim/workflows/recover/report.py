"""The page of a recovery study."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import describe
from ...config.overrides import as_text
from ...inference.options import free_priors
from ...io.folders.result import Result
from ...reports.axes import describe_cell
from ...reports.formats import evenly, sentences
from ...reports.histograms import add_simulated_histograms
from ...reports.page import Page
from ...reports.sweep_figures import add_sweep_figures
from . import figures
from .crossing import RecoveryPlan
from .scores import GOOD, ROUGH

MOST_CELLS_DRAWN = 8
MOST_DESIGNS_LISTED = 12


def _names(frame: Any, keys: list[str]) -> list[str]:
    return [describe_cell(row) for _, row in frame[keys].iterrows()]


def _design_names(frame: Any, designs: list[str]) -> list[str]:
    return _names(frame, ["condition"] if "condition" in designs else designs)


def fill_report(page: Page, plan: RecoveryPlan, result: Result, verdicts: Any, cell_keys: list[str]) -> None:
    designs = [key for key in cell_keys if key != "replicate"]
    averaged, shared = (verdicts[verdicts["shared"] == is_shared] for is_shared in (False, True))
    page.explain(batch.setup for batch in plan.batches)
    caption = sentences(
        "The correlation r between truth and estimate.",
        "Each design has a point." if designs else "",
        "For a shared parameter, marked *, it is the r to expect over studies." if len(shared) else "",
    )
    overview = partial(figures.overview, verdicts, _design_names(verdicts, designs))
    page.figure("finding", overview, caption, lead=True)
    page.heading("Each person's parameters")
    poolings = " or ".join(dict.fromkeys(batch.options["pooling"] for batch in plan.batches))
    page.text(
        "Simulated people with known parameters went through the experiment, and its record was fitted "
        f"with pooling={poolings}. r, bias and rmse compare posterior means with the truth on the "
        "prior's scale, and coverage90 is the share of 90% intervals that hold it. We call an r of "
        f"{GOOD} or more good, and one below {ROUGH} not recoverable. r also depends on how much the people "
        "differ. Real people follow no model exactly, so this is the best case."
    )
    # The verdict comes early, since a wide table's last columns go on to a table of their own.
    first = [*designs, "model", "parameter", "verdict"]
    rest = [name for name in result["recovery"] if name not in (*first, "replicate", "people")]
    shown = averaged.loc[:, [*first, *rest]]
    shown = shown.assign(people=averaged["people"].astype(int)) if "people" in designs else shown
    caption = "From recovery.csv." if designs == cell_keys else "From recovery.csv, averaged over replicates."
    page.table(shown, caption, designs)
    if len(shared):
        page.heading("Shared parameters")
        caption = (
            "From shared.csv, with 90% intervals. A study has one value of each, so r is the root of the "
            "share of the prior's variance that the data remove. Use replicates= to judge the coverage."
        )
        columns = [name for name in result["shared"] if name != "replicate"]
        page.table(shared.loc[:, columns], caption, designs)
    if "effects" in result:
        page.heading("Effects")
        page.table(
            result["effects"], "From effects.csv, on the priors' scales, with 95% intervals.", cell_keys
        )
    if designs:
        _add_designs(page, shown, designs)
    if "confusion" in result:
        _add_models(page, result["confusion"], cell_keys)
    _add_cells(page, plan, result, [*cell_keys, "model"])
    named = zip(_design_names(pd.DataFrame(plan.labels), [*designs, "model"]), plan.batches, strict=True)
    add_simulated_histograms(page, {name: batch.setup for name, batch in named})
    page.heading("What the fits assumed")
    page.table(
        _assumed(plan),
        "Any other parameter is held at its default, as is one that needs a column that the design lacks.",
        ["prior or value"],
    )
    page.payoffs(batch.setup for batch in plan.batches)


def _assumed(plan: RecoveryPlan) -> pd.DataFrame:
    rows = []
    for batch, model in zip(plan.batches, plan.labels["fitted"], strict=True):
        priors = free_priors(*batch.candidate, batch.setup.scenario.task).items()
        rows += [(model, name, "fitted", as_text(_tidy(describe(prior)))) for name, prior in priors]
        rows += [(model, name, "fixed", f"{value:g}") for name, value in batch.candidate.fixed.items()]
    return pd.DataFrame(list(dict.fromkeys(rows)), columns=["model", "parameter", "role", "prior or value"])


def _tidy(prior: dict[str, Any]) -> dict[str, Any]:
    """Drops the legal range from a prior's description, since it seldom cuts anything off."""
    return {k: v for k, v in prior.items() if k not in ("low", "high") or prior["dist"] == "uniform"}


def _add_designs(page: Page, recovery: Any, designs: list[str]) -> None:
    page.heading("The designs compared")
    for at, (model, scores) in enumerate(recovery.dropna(subset="r").groupby("model", sort=False), 1):
        scores = scores.assign(design=_design_names(scores, designs))
        names = scores["design"].unique().tolist()
        if len(names) <= MOST_DESIGNS_LISTED:
            caption = f"Recovery of {model} in each design, with 95% intervals."
            page.figure(f"designs_{at}", partial(figures.by_design, scores, names), caption)
            continue
        wide = scores.drop_duplicates("design").loc[:, [*designs, "design"]]
        for parameter, rows in scores.groupby("parameter", sort=False):
            renamed = rows.rename(columns={"r": f"r of {parameter}", "r_se": f"r of {parameter}_se"})
            wide = wide.merge(renamed[["design", f"r of {parameter}", f"r of {parameter}_se"]], how="left")
        worst_first = scores.groupby("parameter")["r"].mean().sort_values().index
        page.text(f"Recovery of {model}:")
        add_sweep_figures(page, wide, designs, [f"r of {name}" for name in worst_first], f"designs_{at}_")


def _add_models(page: Page, confusion: pd.DataFrame, designs: list[str]) -> None:
    page.heading("Telling the models apart")
    by_design = confusion.groupby(np.array(_names(confusion, designs)), sort=False)
    for at, (name, rows) in enumerate(evenly(by_design, MOST_CELLS_DRAWN), 1):
        design = f", with {name}" if name else ""
        caption = (
            f"The model with the most evidence for each person{design}. Rows of the "
            "confusion matrix add up to 1, and so do columns of the inversion matrix."
        )
        page.figure(f"confusion_{at}", partial(figures.confusion_matrices, rows), caption)
    page.table(confusion, "From confusion.csv.", designs, folded=True)


def _add_cells(page: Page, plan: RecoveryPlan, result: Result, keys: list[str]) -> None:
    shards = result.shards
    assert shards is not None
    done = np.flatnonzero(shards.finished & (plan.labels["model"] == plan.labels["fitted"]))
    cells, tradeoffs = evenly(done, MOST_CELLS_DRAWN), {}
    if len(cells) < len(done):
        page.text(f"The figures below show {len(cells)} of the {len(done):,} cells.")
    for at, cell in enumerate(cells, 1):
        name = describe_cell({key: plan.labels[key][cell] for key in keys})
        estimates, scores = (shards.read(t, np.array([cell])).to_pandas() for t in ("estimates", "recovery"))
        page.heading(name)
        page.figure(f"scatter_{at}", partial(figures.scatter, estimates, scores), "Each point is a person.")
        caption = sentences(
            "The share of a person's posterior that lies below the truth. If the posteriors are calibrated, "
            "99% of the bars end within the grey band; a U means intervals that are too narrow.",
            "That assumes independent errors. Pooled people share the error in their population, which can "
            "tilt the bars beyond the band."
            if plan.batches[cell].options["pooling"] == "partial"
            else "",
        )
        page.figure(f"ranks_{at}", partial(figures.ranks, estimates), caption)
        if len(scores) > 1:
            tradeoffs[name] = shards.read("tradeoffs", np.array([cell])).to_pandas()
    if tradeoffs:
        page.heading("Trade-offs")
        caption = (
            "Correlations between the errors of two parameters. Near ±1, one can stand in for the other."
        )
        page.figure("tradeoffs", partial(figures.trade_off_matrices, tradeoffs), caption)
