"""Runs the `fit` command: fits each model, and saves the tables, the population and the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....agents.model import Model
from ....scenarios.schedule import Scenario
from ...config.plugins import Plugin
from ...config.request import Request
from ...fitting.as_used import as_used
from ...fitting.effect_words import effect_wordings
from ...fitting.naming import Candidate, names_no_human
from ...fitting.preparing import assumption_notes, fit_settings, prior_note, seen
from ...inference.effects import effects_table
from ...inference.posterior import Fit, fit_people
from ...inference.prediction import FOLDS
from ...inference.selection import select_models
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...io.tables.trials import TrialTable
from ...notes import Routine
from ...predictive.checks import quick_check
from ...progress import progress
from .groups import group_differences, population_table
from .notes import findings, flag_notes
from .saving import keep_plugin, population_record, write_populations, write_posterior
from .tables import tables_of

_LONG_TABLES = ("trials", "draws")
_HEADLINE = ("model", "log_evidence", "log_loss", "base_log_loss", "accuracy", "base_accuracy", "frequency")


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
    evidence: Any = pd.DataFrame(np.transpose([fit.log_evidence for fit in compared]))
    found = select_models(evidence.groupby(np.array(compared[0].people)).sum().to_numpy())
    models[["frequency", "exceedance", "protected_exceedance"]] = np.transpose(found[:3])


def fit_and_conclude(
    request: Request, data: TrialTable, candidates: Sequence[Candidate], scenario: Scenario
) -> Result:
    options, remarks = request.options, list(data.notes)
    trials: Any = seen(data, len(candidates), remarks).frame
    settings = fit_settings(request, trials, candidates, scenario)
    parts: dict[str, list[pd.DataFrame]] = {}
    records, fits = {}, []
    with Output(as_used(request, trials, scenario, [each.model for each in candidates])) as output:
        notes, folder = output.result.notes, output.folder
        notes += [*remarks, *assumption_notes(trials, scenario)]
        for (model, _, choice), own in zip(candidates, settings, strict=True):
            fit, pooled, tables = _fit(trials, model, own, options)
            fits.append((fit, pooled))
            for name, table in tables.items():
                table.insert(0, "model", model.name)
                parts.setdefault(name, []).append(table)
            if own["experience"]:
                notes.append(Routine(prior_note(model, trials, options["leave_out"] or ())))
            if folder:
                records[model.name] = population_record(pooled, choice)
                write_posterior(folder, fit)
                if isinstance(source := model.sources[-1], Plugin):
                    records[model.name]["human"]["model"] = keep_plugin(folder, model.name, source)

        results: dict[str, Any] = {name: _stacked(frames) for name, frames in parts.items()}
        models, people = results["models"], trials["person"].nunique()
        if len(candidates) > 1:
            _compare(models, fits, notes)
        first = int(models.sort_values(["settled", "log_evidence"], ascending=False).index[0])
        best = str(models["model"][first])
        check = quick_check(fits[first][1], data, scenario, settings[first]["workers"])
        results["check"] = check.table
        check.table.insert(0, "model", best)
        for name, table in results.items():
            if name not in ("ratings", "check") or len(table):
                output.save(name, table, parquet=name in _LONG_TABLES)
        if folder:
            write_populations(folder, records, best)

        if names_no_human(request):
            notes.append(
                Routine(
                    "No human was named, so the tables have rows for bayes and for judge. human= picks one."
                )
            )
        if options["held_out"] and people < FOLDS:
            notes.append(f"With under {FOLDS} people, held-out scores rest mostly on the priors.")
        notes += flag_notes(results["flags"], people, len(candidates), best)
        if "effects" in results:
            wordings = [wording for _, pooled in fits for wording in effect_wordings(pooled)]
            results["effects"] = results["effects"].join(pd.DataFrame(wordings))
        found = findings(results, fits[first][1].likelihood.model, settings[0]["by"])
        if check.sentences:
            found.append(" ".join(check.sentences))
        notes[:0] = found
        output.result.headline = models[[name for name in _HEADLINE if name in models]].dropna(
            axis=1, how="all"
        )

        def fill(page: Any) -> None:
            from .report import fill_report

            fill_report(page, results, found, scenario, [pooled for _, pooled in fits], best)

        output.report("Fit", fill)
    return output.result


def _stacked(frames: list[pd.DataFrame]) -> Any:
    """Every model's rows, with the columns that all of them end with kept last."""
    table = pd.concat(frames, ignore_index=True)
    ending = list(frames[0].columns[list(frames[0]).index("log_evidence") :]) if "flags" in table else []
    return table[[*(name for name in table if name not in ending), *ending]]
