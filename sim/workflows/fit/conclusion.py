"""Runs the `fit` command: fits each model, and saves the tables, the population and the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....agents.model import Model
from ....scenarios.schedule import Scenario
from ...config.plugins import Plugin
from ...config.request import Request
from ...errors import InputError
from ...execution.executors import worker_count
from ...inference.options import Assumptions
from ...inference.posterior import fit_people, population_of
from ...inference.prediction import FOLDS
from ...inference.selection import select_models
from ...inference.steps import make_steps
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...io.tables.layout import PAYOFFS
from ...io.tables.names import normalise, some
from ...io.tables.trials import TrialTable
from ...progress import progress
from .candidates import Candidate
from .flags import LEAST_ESS
from .groups import group_differences, population_table, with_borrowed_centres
from .notes import assumption_notes, findings, flag_notes, winner
from .saving import keep_plugin, population_record, write_populations, write_posterior
from .tables import tables_of

MOST_GROUPS = 12
_LONG_TABLES = ("trials", "draws")
_HEADLINE = ("model", "log_evidence", "log_loss", "base_log_loss", "accuracy", "base_accuracy", "frequency")


def _check(request: Request, trials: Any, first: Candidate, scenario: Scenario, by: str | None) -> int:
    """Refuses what cannot be fitted before a folder is made. Returns the number of people to fit."""
    steps = make_steps(trials, first.model, scenario, by, request.options["pooling"] == "partial")
    if by and not 2 <= len(steps.group_names) <= MOST_GROUPS:
        found = some(steps.group_names)
        raise InputError(f"by: {by} must have 2 to {MOST_GROUPS} values to compare, and has {found}.")
    with_ai = trials["ai_correct"].notna() | trials["relied"].notna()
    for key in request.typed:
        name = key.replace("scenario.payoffs.", "pay_").replace("scenario.", "")
        is_column = (
            key.startswith("scenario.") and name in trials and name in (*PAYOFFS, "difficulty", "feedback")
        )
        if is_column and trials[name][with_ai | (name == "difficulty")].notna().all():
            raise InputError(f"{key} would have no effect: the data gives {name} on every trial.")
    return len(steps.people)


def _without_signals(model: Model, asked: Assumptions) -> Assumptions:
    """What only a signal could reveal is assumed, unless the user gave it a prior."""
    idle = {name: each.default for name, each in model.parameters.items() if each.needs == "signal"}
    held = {name: value for name, value in idle.items() if name not in asked.priors and value is not None}
    return Assumptions(held | asked.fixed, asked.priors)


def fit_and_conclude(
    request: Request, data: TrialTable, candidates: Sequence[Candidate], scenario: Scenario
) -> Result:
    options = request.options
    trials: Any = data.frame
    by, workers = options["by"] and normalise(options["by"]), worker_count(options)
    count = _check(request, trials, candidates[0], scenario, by)
    settings: Any = {"pooling": options["pooling"], "seed": options["seed"], "scenario": scenario, "by": by}
    parts: dict[str, list[pd.DataFrame]] = {}
    records, evidence = {}, []
    with Output(request) as output:
        notes, folder = output.result.notes, output.folder
        notes += [*data.notes, *assumption_notes(trials, scenario)]
        for model, asked, choice in candidates:
            assumed = asked if trials["signal"].notna().any() else _without_signals(model, asked)
            with progress(f"fitting {model.name}", count * (1 + options["held_out"])) as advance:
                fit = fit_people(
                    trials, model, **assumed._asdict(), **settings, workers=workers, advance=advance
                )
                population = population_of(fit, workers)
                tables = tables_of(fit, trials, options["held_out"], workers, advance)
            tables["population"] = population_table(fit, population)
            if by:
                tables["groups"] = group_differences(fit, population)
            for name, table in tables.items():
                table.insert(0, "model", model.name)
                parts.setdefault(name, []).append(table)
            evidence.append(fit.log_evidence)
            records[model.name] = population_record(fit, with_borrowed_centres(fit, population), choice)
            if population.ess < LEAST_ESS / 2:
                notes.append(
                    f"{model.name}: the population has an effective sample of {population.ess:.0f}, "
                    "so its intervals and the log evidence are rough. Fewer free parameters would help."
                )
            if folder:
                write_posterior(folder, fit)
                if isinstance(own := model.sources[-1], Plugin):
                    records[model.name]["human"]["model"] = keep_plugin(folder, model.name, own)

        results: dict[str, Any] = {name: _stacked(frames) for name, frames in parts.items()}
        models, people = results["models"], trials["person"].nunique()
        if len(candidates) > 1:
            by_person: Any = (
                pd.DataFrame(np.transpose(evidence)).groupby(results["people"]["person"][:count]).sum()
            )
            models[["frequency", "exceedance", "protected_exceedance"]] = np.transpose(
                select_models(by_person.to_numpy())[:3]
            )
        best = str(models["model"][models["log_evidence"].idxmax()])
        for name, table in results.items():
            if name != "ratings" or len(table):
                output.save(name, table, parquet=name in _LONG_TABLES)
        if folder:
            write_populations(folder, records, best)

        if people < count:
            notes.append(
                "People in several groups are fitted afresh in each, so differences ignore the pairing."
            )
        if options["held_out"] and people < FOLDS:
            notes.append(f"With under {FOLDS} people, held-out scores rest mostly on the priors.")
        notes += flag_notes(results["flags"], people, len(candidates), best)
        notes[:0] = [*winner(models), *findings(results, best, by)]
        output.result.headline = models[[name for name in _HEADLINE if name in models]].dropna(
            axis=1, how="all"
        )

        def fill(page: Any) -> None:
            from .report import fill_report

            fill_report(page, results, records, best)

        output.report("Fit", fill)
    return output.result


def _stacked(frames: list[pd.DataFrame]) -> Any:
    """Every model's rows, with the columns that all of them end with kept last."""
    table = pd.concat(frames, ignore_index=True)
    ending = list(frames[0].columns[list(frames[0]).index("log_evidence") :]) if "flags" in table else []
    return table[[*(name for name in table if name not in ending), *ending]]
