"""Runs the `fit` command: fits each model, and saves the tables, the population and the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....agents.humans._study import RATINGS
from ....agents.model import Model
from ....scenarios.schedule import Scenario
from ...config.plugins import Plugin
from ...config.request import Request
from ...errors import InputError
from ...execution.executors import worker_count
from ...inference.posterior import Fit, experience_for, fit_people, structures
from ...inference.prediction import FOLDS
from ...inference.selection import select_models
from ...inference.steps import decided_alone, groups_of, make_steps
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...io.tables.layout import PAYOFFS
from ...io.tables.names import normalise, some
from ...io.tables.trials import TrialTable
from ...progress import progress
from .candidates import Candidate, names_no_human
from .groups import effects_table, group_differences, population_table
from .notes import assumption_notes, findings, flag_notes, prior_note
from .tables import tables_of

MOST_GROUPS = 12
_LONG_TABLES = ("trials", "draws")
_HEADLINE = ("model", "log_evidence", "log_loss", "base_log_loss", "accuracy", "base_accuracy", "frequency")


def _seen(data: TrialTable, models: int, notes: list[str]) -> Any:
    """The trials that people met, and only what every model can be scored on."""
    trials: Any = data.frame
    if (alone := decided_alone(trials)).any():
        stretch = np.cumsum(trials["fresh"].to_numpy())[~alone]
        trials = trials[~alone].assign(fresh=np.diff(stretch, prepend=0) != 0).reset_index(drop=True)
        notes.append(
            f"{alone.sum():,} trials that the AI decided alone are left out, since nobody saw them. The "
            "estimates, error_correlation above all, describe the cases that were handed over."
        )
    if "p_rely" in trials and models > 1:
        notes.append(
            "A simulation's exact beliefs are not ratings, so they are left out. generate gives ratings."
        )
        return trials.drop(columns=list(RATINGS), errors="ignore")
    return trials


def _check(request: Request, trials: Any, scenario: Scenario, by: str | None) -> None:
    if by and not 2 <= len(names := groups_of(trials, by)[1]) <= MOST_GROUPS:
        raise InputError(f"by: {by} must have 2 to {MOST_GROUPS} values to compare, and has {some(names)}.")
    with_ai = trials["ai_correct"].notna() | trials["relied"].notna()
    for key in request.typed:
        name = key.replace("scenario.payoffs.", "pay_").replace("scenario.", "")
        is_column = (
            key.startswith("scenario.") and name in trials and name in (*PAYOFFS, "difficulty", "feedback")
        )
        if is_column and trials[name][with_ai | (name == "difficulty")].notna().all():
            raise InputError(f"{key} would have no effect: the data gives {name} on every trial.")


def _settings(
    request: Request, trials: Any, candidates: Sequence[Candidate], scenario: Scenario
) -> list[dict[str, Any]]:
    """For each model's pooled fit. What cannot be fitted is refused here, before a folder is made."""
    options = request.options
    by = options["by"] and normalise(options["by"])
    _check(request, trials, scenario, by)
    if options["pooling"] == "none":
        make_steps(trials, candidates[0].model, scenario, by, False)
    studies = [(make_steps(trials, model, scenario), asked) for model, asked, _ in candidates]
    common = {"seed": options["seed"], "scenario": scenario, "by": by, "workers": worker_count(options)}
    found = [
        common
        | own
        | asked._asdict()
        | {"experience": experience_for(model, trials, options["leave_out"] or ())}
        for (model, asked, _), own in zip(candidates, structures(studies, {**options, "by": by}), strict=True)
    ]
    if options["leave_out"] and not any(experience_for(model, trials) for model, *_ in candidates):
        raise InputError("leave_out would have no effect: only judge has a prior from real studies.")
    return found


def _fit(
    trials: Any, model: Model, settings: dict[str, Any], options: Any
) -> tuple[Fit, Fit, dict[str, Any]]:
    """The people's fit, the pooled one that the population comes from, and their tables."""
    alone = options["pooling"] == "none"
    with progress(
        f"fitting {model.name}", trials["person"].nunique() * (1 + alone + options["held_out"])
    ) as advance:
        fit = pooled = fit_people(trials, model, **settings, advance=advance)
        if alone:
            own = {key: settings[key] for key in ("fixed", "priors", "seed", "scenario", "by", "workers")}
            fit = fit_people(trials, model, pooling="none", **own, advance=advance)
        tables = tables_of(fit, trials, options["held_out"], settings["workers"], advance)
    assert pooled.pooled
    tables["models"]["settled"] = pooled.pooled.pooling.settled
    tables["population"] = population_table(pooled)
    if pooled.likelihood.design.terms:
        tables["effects"] = effects_table(pooled)
    if pooled.by:
        tables["groups"] = group_differences(pooled)
    return fit, pooled, tables


def _compare(models: Any, fits: Sequence[tuple[Fit, Fit]], notes: list[str]) -> None:
    """Adds the random-effects comparison. Evidence is comparable only if it is of the same responses."""
    compared = [fit for fit, _ in fits]
    if len({bool(np.isfinite(fit.likelihood.steps.rated).any()) for fit in compared if not fit.pooled}) > 1:
        compared = [pooled for _, pooled in fits]
        models["log_evidence"] = [fit.total_log_evidence for fit in compared]
        notes.append(
            "Unpooled, only some models score the ratings, so the models are compared by pooled fits."
        )
    evidence = pd.DataFrame(np.transpose([fit.log_evidence for fit in compared]))
    found = select_models(evidence.groupby(np.array(compared[0].people)).sum().to_numpy())
    models[["frequency", "exceedance", "protected_exceedance"]] = np.transpose(found[:3])


def fit_and_conclude(
    request: Request, data: TrialTable, candidates: Sequence[Candidate], scenario: Scenario
) -> Result:
    options, remarks = request.options, list(data.notes)
    trials = _seen(data, len(candidates), remarks)
    settings = _settings(request, trials, candidates, scenario)
    parts: dict[str, list[pd.DataFrame]] = {}
    records, fits = {}, []
    with Output(request) as output:
        notes, folder = output.result.notes, output.folder
        if folder:
            from .saving import keep_plugin, population_record, write_populations, write_posterior
        notes += [*remarks, *assumption_notes(trials, scenario)]
        for (model, _, choice), own in zip(candidates, settings, strict=True):
            fit, pooled, tables = _fit(trials, model, own, options)
            fits.append((fit, pooled))
            for name, table in tables.items():
                table.insert(0, "model", model.name)
                parts.setdefault(name, []).append(table)
            if own["experience"]:
                notes.append(prior_note(trials, options["leave_out"] or ()))
            if folder:
                records[model.name] = population_record(pooled, choice)
                write_posterior(folder, fit)
                if isinstance(source := model.sources[-1], Plugin):
                    records[model.name]["human"]["model"] = keep_plugin(folder, model.name, source)

        results: dict[str, Any] = {name: _stacked(frames) for name, frames in parts.items()}
        models, people = results["models"], trials["person"].nunique()
        if len(candidates) > 1:
            _compare(models, fits, notes)
        best = str(models["model"][models["log_evidence"].idxmax()])
        for name, table in results.items():
            if name != "ratings" or len(table):
                output.save(name, table, parquet=name in _LONG_TABLES)
        if folder:
            write_populations(folder, records, best)

        if names_no_human(request):
            notes.append(
                "No human was named, so the tables have rows for bayes and for judge. human= picks one."
            )
        if options["held_out"] and people < FOLDS:
            notes.append(f"With under {FOLDS} people, held-out scores rest mostly on the priors.")
        notes += flag_notes(results["flags"], people, len(candidates), best)
        found = findings(results, best, settings[0]["by"])
        notes[:0] = found
        output.result.headline = models[[name for name in _HEADLINE if name in models]].dropna(
            axis=1, how="all"
        )

        def fill(page: Any) -> None:
            from .report import fill_report

            fill_report(page, results, found, trials, [pooled for _, pooled in fits], best)

        output.report("Fit", fill)
    return output.result


def _stacked(frames: list[pd.DataFrame]) -> Any:
    """Every model's rows, with the columns that all of them end with kept last."""
    table = pd.concat(frames, ignore_index=True)
    ending = list(frames[0].columns[list(frames[0]).index("log_evidence") :]) if "flags" in table else []
    return table[[*(name for name in table if name not in ending), *ending]]
