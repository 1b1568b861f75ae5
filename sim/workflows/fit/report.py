"""report.html of a fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import describe
from ....scenarios.task import Task
from ...config.overrides import as_text
from ...fitting.assumptions import held_values
from ...fitting.effect_wording import Wording
from ...inference.draws import Fit
from ...inference.effects import SLOPE_SD_COLUMNS
from ...predictive.baselines import averaged_measure
from ...predictive.checks import WHEN_WRONG, WRONG, format_statistic
from ...reports.histograms import add_compared_histograms
from ...reports.page import Page
from .figures import MOST_PEOPLE, estimates, forest, latent_paths, predictive
from .measures import WHOLE_STUDY
from .tables import estimate_in_words, evidence_columns, with_whole_sizes

MOST_EFFECTS = 30
_DIAGNOSTICS = {"r_hat": "largest R̂", "ess": "effective sample size", "ess_tail": "in the tails"}


def _thresholds(thresholds: pd.DataFrame) -> pd.DataFrame:
    names = ["tuned_accuracy", "usual_choice_accuracy", "held_out_accuracy"]
    means: Any = thresholds.groupby("model", sort=False)[names].mean()
    return means.reset_index()


def _assumptions(fit: Fit) -> pd.DataFrame:
    rows = [
        (name, "fitted for each" if name in fit.names else "fitted for all", as_text(describe(prior)))
        for name, prior in fit.parameters.priors.items()
    ]
    rows += [
        (name, "assumed", f"{value:g}") for name, value in held_values(fit.parameters, fit.steps.task).items()
    ]
    return pd.DataFrame(rows, columns=["parameter", "status", "prior or value"])


def _with_intervals(table: Any, **columns: Sequence[str]) -> Any:
    """Joins each estimate and the ends of its interval, which are three `columns`, into one."""
    for name, parts in columns.items():
        if parts[0] in table:
            cells = [estimate_in_words(*figures) for figures in table[list(parts)].to_numpy(dtype=float)]
            table = table.drop(columns=list(parts)).assign(**{name: cells})
    return table


def _add_lead(page: Page, tables: Mapping[str, Any], fits: Sequence[Fit], best: str, task: Task) -> None:
    """Leads with the effects that were asked about, or else with how well the models forecast."""
    effects: Any = []
    if "effects" in tables:
        term_sds = np.concatenate([fit.design.values.std(axis=0) for fit in fits])
        effects = tables["effects"].assign(term_sd=term_sds).dropna(subset="estimate")
    if len(effects):
        shown = effects.sort_values("model", key=lambda names: names != best, kind="stable").head(
            MOST_EFFECTS
        )
        some = f" The first {len(shown)} of {len(effects)} are shown." if len(shown) < len(effects) else ""
        caption = f"Each effect with its 95% interval. One that crosses the line at 0 is not clear.{some}"
        page.figure("effects", lambda: forest(shown), caption, lead=True)
    histograms = tables.get("histograms", [])
    if len(histograms):
        add_compared_histograms(page, histograms, task, lead=not len(effects))
    page.figure(
        "predictive",
        lambda: predictive(tables["trials"], best, task),
        f"Observed means against the posterior predictions. Bands are where 90% of {best}'s replicated means "
        "would fall, given the earlier trials. A calibrated held-out forecast follows the dotted line.",
        lead=not (len(effects) or len(histograms)),
    )


def _rows_of(table: Any, model: str) -> Any:
    return table[table["model"] == model].drop(columns="model").dropna(axis=1, how="all")


def _add_measures(page: Page, measures: Any, task: Task) -> None:
    """Adds a table for each column of conditions, with a row for each measure."""
    page.heading("What people did")
    page.glossary.add_task(task)
    cells = [
        format_statistic(row.value)
        + (f" ({format_statistic(row.lo)} to {format_statistic(row.hi)})" if pd.notna(row.lo) else "")
        for row in measures.itertuples()
    ]
    for by, rows in measures.assign(cell=cells).groupby("by", sort=False):
        table = pd.DataFrame({"measure": list(dict.fromkeys(rows["measure"]))})
        for level, theirs in rows.groupby("level", sort=False):
            heading = f"{level} (n = {theirs['people'].max():,})"
            table[heading] = table["measure"].map(theirs.set_index("measure")["cell"]).fillna("")
        split = "" if by == WHOLE_STUDY else f" by {by}"
        caption = f"The real data{split}, on trials with an AI, with 95% intervals over people."
        page.table(table, caption, folded=by == WHOLE_STUDY and measures["by"].nunique() > 1)


def _add_models(page: Page, tables: Mapping[str, pd.DataFrame], fit: Fit) -> None:
    models, best, task = tables["models"].dropna(axis=1, how="all"), fit.model.name, fit.steps.task
    page.heading("Models")
    parts = evidence_columns(models)
    page.glossary.names |= {name: f"from {scored}" for name, scored in parts.items()} | _DIAGNOSTICS
    evidence = ["model", "parameters", "log_evidence", *parts, "frequency", "protected_exceedance"]
    caption = "Log evidence is of all the responses and ratings; higher is better."
    if parts:
        caption += (
            " The columns after it add up to it. Each is the log probability of held-out people's responses "
            "of one kind, except the last. That is the remainder, which holds any ratings, and the small gap "
            "between held-out forecasts and the evidence."
        )
    if len(models) > 1:
        caption += (
            " Frequency is the share of people who follow each model, and protected exceedance the "
            "probability that it is the commonest."
        )
    page.table(models.filter(evidence), caption)
    if "r_hat" in models:
        page.table(
            with_whole_sizes(models).filter(["model", "method", *_DIAGNOSTICS, "settled"]),
            "Chains that agree have an R̂ near 1. A rival that is far behind is only approximated, so it has "
            "no diagnostics.",
        )
    if "log_loss" in models:
        page.table(
            models.filter(regex="model|log_loss|accuracy"),
            "Each choice is forecast one step ahead, for people left out of the population. Lower log "
            "loss is better. The base forecast is the other people's rate, and own rate is the "
            "person's so far.",
        )
    if "rmse" in models:
        page.table(
            models.filter(regex="model|rmse"),
            "Each response is forecast one step ahead, for people left out of the population. A lower root "
            f"mean squared error is better. The base forecast is the other people's {averaged_measure(fit)}, "
            "and own mean is the person's so far.",
        )
    if len(tables["check"]):
        page.failures["verdict"] = WRONG
        for name, statistic in task.statistics.items():
            page.glossary.define(name, statistic.meaning)
        page.table(
            tables["check"].drop(columns=["model", "people"]).rename(columns={"statistic": "measure"}),
            f"A posterior predictive check: simulated people from {best}'s fit did held-out people's trials. "
            "90% of their repeats lie between the two ends, and z is their gap from the real figure in "
            "standard errors. " + WHEN_WRONG,
        )
    if len(tables["ratings"]):
        page.table(
            tables["ratings"],
            "Within-person correlation of ratings with the model, on the trials that it was fitted to.",
        )


def _add_parameters(page: Page, tables: Mapping[str, pd.DataFrame], fit: Fit) -> None:
    model = fit.model.name
    page.glossary.add_model(fit.model)
    page.heading(f"Parameters of {model}")
    people, population = _rows_of(tables["people"], model), _rows_of(tables["population"], model)
    caption = (
        "The median person, with a 90% interval, and the range that holds 90% of people. A parameter "
        "that everyone shares has no range, and one that the trials do not bear on has no figure."
    )
    if fit.design.terms:
        caption += " The range is among people with the same, average values of the formulas' terms."
    page.table(population.drop(columns=["shared", *([] if fit.by else ["group", "people"])]), caption)
    sample = f" {MOST_PEOPLE} people are shown, evenly by rank." if len(people) > MOST_PEOPLE else ""
    page.figure(
        f"estimates_{model}",
        lambda: estimates(people, population),
        f"Posterior means and 90% intervals. Dashes mark the population's median.{sample}",
    )
    page.table(people, "Each person's posterior.", folded=True)
    page.table(_assumptions(fit), "What was fitted, and what assumed.", folded=True)


def _add_trials(page: Page, tables: Mapping[str, pd.DataFrame], fit: Fit) -> None:
    page.heading("Trial by trial")
    best = fit.model.name
    rows = _rows_of(tables["trials"], best)
    page.figure(
        "paths",
        lambda: latent_paths(rows, fit.steps.task, fit.model.shown_state),
        f"Posterior means under {best}. Grey lines part the blocks. trials.parquet has everyone.",
    )
    if "thresholds" not in tables:
        return
    page.heading("Ding's thresholds")
    page.table(
        _thresholds(tables["thresholds"]),
        "Means over people. Tuned accuracy (Ding eq. 17) picks each person's threshold on the very "
        "choices that it scores, so it flatters: compare it with always guessing their usual choice, and "
        "with the held-out forecast.",
    )


def fill_report(
    page: Page, tables: Mapping[str, pd.DataFrame], fits: Sequence[Fit], best: str, methods: Sequence[str]
) -> None:
    """Adds the figures and tables. `fits` are the pooled ones, and the effects come with their wordings."""
    page.glossary.models.clear()
    for fit in sorted(fits, key=lambda fit: fit.model.name == best):
        page.glossary.add_model(fit.model)
    page.keep_used_settings()
    leader = next(fit for fit in fits if fit.model.name == best)
    task = leader.steps.task
    _add_lead(page, tables, fits, best, task)
    if len(tables["measures"]):
        _add_measures(page, tables["measures"], task)
    if "effects" in tables:
        page.glossary.define("slope_sd", "how far people differ in a within-person effect", "SD of slopes")
        page.heading("Effects")
        page.table(
            _with_intervals(
                tables["effects"].drop(columns=list(Wording._fields)),
                estimate=("estimate", "lo", "hi"),
                slope_sd=SLOPE_SD_COLUMNS,
            ),
            "On the scale of each parameter's prior (log, log odds or linear), per unit of the term, with "
            "95% intervals. A term with no figure is not estimable.",
        )
    if "correlations" in tables:
        page.heading("Correlations")
        page.table(
            tables["correlations"],
            "How people's parameters and slopes go together, as normal scores of their priors, with 95% "
            "intervals. A parameter is taken at the person's mean conditions.",
        )
    _add_models(page, tables, leader)
    if "groups" in tables:
        page.heading("Groups")
        page.table(
            _with_intervals(tables["groups"], difference=("difference", "lo", "hi")),
            "The median person in each group less that in the baseline, with 95% intervals.",
        )

    page.heading("Methods")
    page.text("The text below is also in methods.txt, to paste into a paper.")
    for paragraph in methods:
        page.quotation(paragraph)

    for fit in fits:
        _add_parameters(page, tables, fit)
    if tables["trials"][task.response].notna().to_numpy().any():
        _add_trials(page, tables, leader)
    if len(tables["flags"]):
        page.heading("Flags")
        page.table(tables["flags"], "People and parameters to treat with care.", folded=True)
