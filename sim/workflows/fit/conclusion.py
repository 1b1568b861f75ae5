"""Runs the `fit` command: fits each model, and saves the tables, the population and the report."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...config.plugins import Plugin
from ...config.request import Request
from ...config.studies import experience_for
from ...execution.executors import worker_count
from ...fitting.assumptions import as_used, assumption_notes, prior_note
from ...fitting.effect_wording import effect_wordings
from ...fitting.preparation import Study, names_no_human, pooled_specifications, unpooled_specifications
from ...inference.draws import Fit
from ...inference.effects import effects_table
from ...inference.posterior import sample_posterior
from ...inference.prediction import FOLDS
from ...inference.selection import select_models
from ...inference.specification import Specification
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...notes import Routine
from ...predictive.checks import quick_check
from ...progress import progress
from .groups import group_differences, population_table
from .notes import findings, flag_notes
from .saving import keep_plugin, population_record, write_populations, write_posterior
from .tables import tables_of

_LONG_TABLES = ("trials", "draws")
_HEADLINE = ("model", "log_evidence", "log_loss", "base_log_loss", "accuracy", "base_accuracy", "frequency")


class ModelFit(NamedTuple):
    """One model's fits and its part of each table."""

    people: Fit
    """The fit of the people, with the pooling that was asked for."""
    pooled: Fit
    """The fit that the population comes from. With partial pooling, the two are the same."""
    tables: dict[str, Any]


def _fit_model(
    pooled_model: Specification, unpooled_model: Specification | None, trials: Any, options: Mapping[str, Any]
) -> ModelFit:
    seed, workers = options["seed"], worker_count(options)
    passes = 1 + bool(unpooled_model) + options["held_out"]
    with progress(f"fitting {pooled_model.model.name}", passes * len(pooled_model.people)) as advance:
        pooled = sample_posterior(pooled_model, seed, workers, advance)
        people = sample_posterior(unpooled_model, seed, workers, advance) if unpooled_model else pooled
        tables = tables_of(people, trials, options["held_out"], workers, advance)
    tables["models"]["settled"] = pooled.converged
    tables["population"] = population_table(pooled)
    if pooled.design.terms:
        tables["effects"] = effects_table(pooled)
    if pooled.by:
        tables["groups"] = group_differences(pooled)
    for table in tables.values():
        table.insert(0, "model", pooled.model.name)
    return ModelFit(people, pooled, tables)


def _compare(models: Any, fits: Sequence[ModelFit], notes: list[str]) -> None:
    """Adds the random-effects comparison. Evidence is comparable only if it is of the same responses."""
    compared = [fit.people for fit in fits]
    if len({bool(np.isfinite(fit.steps.rated).any()) for fit in compared if fit.pooling == "none"}) > 1:
        compared = [fit.pooled for fit in fits]
        models["log_evidence"] = [fit.total_log_evidence for fit in compared]
        notes.append(
            "Unpooled, only some models score the ratings, so the models are compared by pooled fits."
        )
    evidence: Any = pd.DataFrame(np.transpose([fit.log_evidence for fit in compared]))
    selection = select_models(evidence.groupby(np.array(compared[0].people)).sum().to_numpy())
    for name in ("frequency", "exceedance", "protected_exceedance"):
        models[name] = getattr(selection, name)


def fit_and_conclude(request: Request, study: Study) -> Result:
    """Fits each of the study's models, and saves the tables, the populations and the report."""
    options, scenario, candidates = request.options, study.scenario, study.candidates
    trials: Any = study.table.frame
    alone = options["pooling"] == "none"
    unpooled = unpooled_specifications(request, study) if alone else [None] * len(candidates)
    pooled = pooled_specifications(request, study)
    records, fits, left_out = {}, [], options["leave_out"] or ()
    with Output(as_used(request, trials, scenario, [candidate.model for candidate in candidates])) as output:
        notes, folder = output.result.notes, output.folder
        notes += [*study.table.notes, *assumption_notes(trials, scenario)]
        for (model, _, choice), pooled_model, unpooled_model in zip(
            candidates, pooled, unpooled, strict=True
        ):
            fit = _fit_model(pooled_model, unpooled_model, trials, options)
            fits.append(fit)
            if experience_for(model, trials, left_out):
                notes.append(Routine(prior_note(model, trials, left_out)))
            if folder:
                records[model.name] = population_record(fit.pooled, choice)
                write_posterior(folder, fit.people)
                if isinstance(source := model.sources[-1], Plugin):
                    records[model.name]["human"]["model"] = keep_plugin(folder, model.name, source)

        results = _stacked_tables(fits)
        models, people = results["models"], trials["person"].nunique()
        if len(candidates) > 1:
            _compare(models, fits, notes)
        first = int(models.sort_values(["settled", "log_evidence"], ascending=False).index[0])
        best = str(models["model"][first])
        check = quick_check(fits[first].pooled, study.table, scenario, worker_count(options))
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
            wordings = [wording for fit in fits for wording in effect_wordings(fit.pooled)]
            results["effects"] = results["effects"].join(pd.DataFrame(wordings))
        found = findings(results, pooled[first].model, pooled[first].by)
        if check.sentences:
            found.append(" ".join(check.sentences))
        notes[:0] = found
        output.result.headline = models[[name for name in _HEADLINE if name in models]].dropna(
            axis=1, how="all"
        )

        def fill(page: Any) -> None:
            from .report import fill_report

            fill_report(page, results, found, scenario, [fit.pooled for fit in fits], best)

        output.report("Fit", fill)
    return output.result


def _stacked_tables(fits: Sequence[ModelFit]) -> dict[str, Any]:
    """Returns each table with every model's rows."""
    tables = {
        name: pd.concat([fit.tables[name] for fit in fits if name in fit.tables], ignore_index=True)
        for name in dict.fromkeys(name for fit in fits for name in fit.tables)
    }
    # Models differ in their parameters, and all of those come before the evidence and the diagnostics.
    columns = list(fits[0].tables["people"])
    ending = columns[columns.index("log_evidence") :]
    tables["people"] = tables["people"][[*tables["people"].columns.drop(ending), *ending]]
    return tables
