"""Runs the `validate` command."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...config.request import Request
from ...config.studies import experience_for, shift_sd_for
from ...errors import InputError
from ...execution.executors import worker_count
from ...fitting.assumptions import as_used, assumption_notes, prior_note, task_in_words
from ...fitting.preparation import Study, pooled_specifications
from ...inference.design import Design
from ...inference.draws import Fit
from ...inference.posterior import sample_posterior
from ...inference.prediction import base_rates, choice_scores, choices, held_out, unit_of_rows
from ...inference.steps import make_steps
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...notes import Routine
from ...predictive.checks import side_by_side
from ...predictive.draws import forecast_people, held_out_people, run_free
from ...predictive.replay import Replay
from ...predictive.statistics import Behaviour, statistics
from ...progress import progress
from ...stats import mean_over_people
from .findings import findings, procedure
from .splitting import conditions, stretches, term_columns, training_rows


def _rows_to_check(replay: Replay, trained: Array | None) -> Array:
    """Returns the positions of the trials with an AI, without any that `train` marked for the fit."""
    chose = replay.real.switched[0] >= 0
    if not chose.any():
        raise InputError("The data has no trial on which a person chose whether to take the AI's answer.")
    if replay.first_answers and np.isnan(replay.real.human_correct).all():
        raise InputError("first_answers=recorded needs the people's own answers, and the table has none.")
    if trained is None:
        return np.flatnonzero(replay.with_ai)
    for part, purpose in ((trained, "fit"), (~trained, "forecast")):
        if not chose[part].any():
            raise InputError(f"train leaves no choices to {purpose}.")
    return np.flatnonzero(replay.with_ai & ~trained)


def _log_loss(fit: Fit, forecast: Array) -> pd.DataFrame:
    relied, rows = choices(fit), []
    chose = ~np.isnan(relied)
    forecasts = (forecast, *base_rates(fit, relied))
    losses, person = [choice_scores(relied, own)[0][chose] for own in forecasts], unit_of_rows(fit)[chose]
    for name, own in zip((fit.model.name, "constant", "own rate"), losses, strict=True):
        loss, excess = mean_over_people(own, person), mean_over_people(own - losses[0], person)
        rows.append((name, chose.sum(), *loss[:2], *excess[:2]))
    return pd.DataFrame(rows, columns=["forecast", "choices", "log_loss", "se", "excess", "excess_se"])


def _joined(replay: Replay, trained: Array, parts: Mapping[Any, pd.DataFrame], keys: Sequence[str]) -> Any:
    """The statistics of each part, after the columns that name it."""
    found = [table.assign(**dict(zip(keys, key, strict=True))) for key, table in parts.items()]
    table: Any = pd.concat([own for own in found if len(own)] or found, ignore_index=True)
    if not trained.all():
        before = statistics(replay.real, replay.person, np.flatnonzero(trained & replay.with_ai))
        table["no_change"] = [before[name][0] for name in table["statistic"]]
        covered = table["real"].between(table["lo"], table["hi"]).astype("boolean")
        table["covered"] = covered.where(table["z"].notna())
    return table[[*keys, *table.columns.drop(list(keys))]]


def _compared(
    replay: Replay, simulated: Iterable[Behaviour], trained: Array, checked: Array, cells: Any, seed: int
) -> dict[str, Any]:
    """Over all the checked trials, by condition, and by stretch of trials."""
    splits = {
        "statistics": ((), {(): checked}),
        "conditions": (("by", "level"), cells or {("study", "all"): checked}),
        "over_trials": (("first", "last"), stretches(replay.person, replay.with_ai, checked)),
    }
    every = [rows for _, parts in splits.values() for rows in parts.values()]
    found = iter(side_by_side(replay, simulated, every, seed))
    tables = {
        name: _joined(replay, trained, {key: next(found) for key in parts}, keys)
        for name, (keys, parts) in splits.items()
    }
    return tables | {"conditions": tables["conditions"].head(None if cells else 0)}


def _cautions(fit: Fit, replay: Replay, design: Design, shift_sd: float) -> list[str]:
    notes, model = [], fit.model
    if not fit.converged:
        notes.append("The fit did not settle, so its people are rough. Fewer free parameters would help.")
    if np.diff(design.columns, axis=0)[~replay.filled.frame["fresh"].to_numpy()[1:]].any():
        notes.append(
            "A term of effects changes while beliefs carry on. Simulated people keep its mean until the next "
            "fresh start, so the conditions and trials within that stretch do not show the effect."
        )
    if shift_sd and model.bias:
        notes.append(
            Routine(
                "Conditions also differ in ways that no model explains. So each repeat shifts the "
                f"log odds of switching at random, by the SD that other real studies show: {shift_sd:.2f}."
            )
        )
    elif shift_sd:
        notes.append(
            f"{model.name} has no bias to shift, so the intervals leave out the unexplained differences "
            "between conditions, and are too narrow."
        )
    return notes


def validate_and_conclude(request: Request, study: Study) -> Result:
    """Fits the study's model, sets its simulated people beside the real ones, and saves the result."""
    options, scenario, model = request.options, study.scenario, study.candidates[0].model
    trials, left_out = study.table.frame, options["leave_out"] or ()
    seed, workers, repeats = options["seed"], worker_count(options), options["repeats"]
    # Here `by` splits the statistics, and not the population.
    ungrouped = replace(request, options={**options, "by": None})
    trained = (
        training_rows(trials, options["train"]) if options["train"] else np.ones(len(trials), dtype=bool)
    )
    if trained.all():
        (specification,) = pooled_specifications(ungrouped, study)
        whole = specification.steps
    else:
        specification, whole = None, make_steps(trials, model, scenario)
    replay = Replay(study.table, whole, scenario, options["first_answers"] == "recorded")
    checked = _rows_to_check(replay, trained if options["train"] else None)
    arms = [name for name, values in (options["train"] or {}).items() if not isinstance(values, Mapping)]
    cells = conditions(trials, checked, options["by"] or (), arms)
    specification = specification or pooled_specifications(ungrouped, study, trained)[0]
    effects = {name: str(formula) for name, formula in (options["effects"] or {}).items()}
    terms = None if trained.all() else term_columns(whole, trained, effects)

    with Output(as_used(request, trials, scenario, [model])) as output:
        with progress(f"fitting {model.name}", 2 * len(specification.people)) as advance:
            fit = sample_posterior(specification, seed, workers, advance)
            forecast = held_out(fit, workers, advance)
        if terms is None:
            design, shift_sd, cast = fit.design, 0.0, held_out_people(fit, repeats, workers)
        else:
            design = replace(fit.design, columns=terms, first_trial=whole.first_trial)
            shift_sd = shift_sd_for(model, trials, left_out)
            cast = forecast_people(fit, whole.people, repeats, shift_sd)
        tables = _compared(replay, run_free(replay, fit, cast, design), trained, checked, cells, seed)
        tables["log_loss"] = _log_loss(fit, forecast)
        for name, table in tables.items():
            output.save(name, table)
        found = [
            procedure(model.name, replay, trained, options["train"]),
            *findings(model.name, tables),
            Routine(f"The table was read as {task_in_words(scenario)}."),
        ]
        notes = output.result.notes
        notes += [*found, *_cautions(fit, replay, design, shift_sd)]
        if experience_for(model, trials, left_out):
            notes.append(Routine(prior_note(model, trials, left_out)))
        notes += [*study.table.notes, *assumption_notes(trials, scenario)]
        output.result.headline = tables["statistics"].drop(columns=["people", "covered"], errors="ignore")

        def fill(page: Any) -> None:
            from .report import fill_report

            fill_report(page, tables, found, model)

        output.report("Validation", fill)
    return output.result
