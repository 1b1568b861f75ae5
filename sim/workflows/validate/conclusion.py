"""Runs the `validate` command."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.schedule import Scenario
from ...config.request import Request
from ...config.studies import experience_for, shift_sd_for
from ...errors import InputError
from ...fitting.as_used import as_used, task_in_words
from ...fitting.naming import Candidate
from ...fitting.preparing import assumption_notes, fit_settings, prior_note, rows_of, seen
from ...inference.design import Design
from ...inference.posterior import Fit, fit_people
from ...inference.prediction import base_rates, choice_scores, choices, held_out, unit_of_rows
from ...inference.steps import make_steps
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...io.tables.trials import TrialTable
from ...notes import Routine
from ...predictive.checks import side_by_side
from ...predictive.draws import forecast_people, held_out_people, run_free
from ...predictive.replay import Replay
from ...predictive.statistics import Behaviour, statistics
from ...progress import progress
from ...stats import mean_over_people
from .findings import findings, procedure
from .splitting import conditions, stretches, term_columns, training_rows


def _parts(replay: Replay, options: Mapping[str, Any]) -> tuple[Array, Array]:
    """Marks the rows to fit, and lists those to check."""
    chose, everything = replay.real.switched[0] >= 0, np.ones(len(replay.person), dtype=bool)
    if not chose.any():
        raise InputError("The data has no trial on which a person chose whether to take the AI's answer.")
    if replay.first_answers and np.isnan(replay.real.human_correct).all():
        raise InputError("first_answers=recorded needs the people's own answers, and the table has none.")
    if not options["train"]:
        return everything, np.flatnonzero(replay.with_ai)
    trained = training_rows(replay.study.frame, options["train"])
    for part, purpose in ((trained, "fit"), (~trained, "forecast")):
        if not chose[part].any():
            raise InputError(f"train leaves no choices to {purpose}.")
    return trained, np.flatnonzero(replay.with_ai & ~trained)


def _log_loss(fit: Fit, forecast: Array) -> pd.DataFrame:
    relied, rows = choices(fit), []
    chose = ~np.isnan(relied)
    forecasts = (forecast, *base_rates(fit, relied))
    losses, person = [choice_scores(relied, own)[0][chose] for own in forecasts], unit_of_rows(fit)[chose]
    for name, own in zip((fit.likelihood.model.name, "constant", "own rate"), losses, strict=True):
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
    assert fit.pooled
    notes, model = [], fit.likelihood.model
    if not fit.pooled.pooling.settled:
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


def validate_and_conclude(
    request: Request, data: TrialTable, candidate: Candidate, scenario: Scenario
) -> Result:
    options, remarks, model = request.options, list(data.notes), candidate.model
    study, left_out = seen(data, 1, remarks), options["leave_out"] or ()
    whole = make_steps(study.frame, model, scenario)
    replay = Replay(study, whole, scenario, options["first_answers"] == "recorded")
    trained, checked = _parts(replay, options)
    arms = [name for name, values in (options["train"] or {}).items() if not isinstance(values, Mapping)]
    cells = conditions(study.frame, checked, options["by"] or (), arms)
    trials: Any = rows_of(study, trained).frame
    pooled = replace(request, options={**options, "by": None, "pooling": "partial"})
    (settings,) = fit_settings(pooled, trials, [candidate], scenario)
    # Only the whole table shows which study it is.
    settings["experience"] = experience_for(model, study.frame, left_out)
    terms = None if trained.all() else term_columns(whole, trained, settings["effects"])
    seed, workers, repeats = options["seed"], settings["workers"], options["repeats"]

    with Output(as_used(request, study.frame, scenario, [model])) as output:
        with progress(f"fitting {model.name}", 2 * trials["person"].nunique()) as advance:
            fit = fit_people(trials, model, **settings, advance=advance)
            forecast = held_out(fit, workers, advance)
        if terms is None:
            design, shift_sd, cast = fit.likelihood.design, 0.0, held_out_people(fit, repeats, workers)
        else:
            design = replace(fit.likelihood.design, columns=terms, first_trial=whole.first_trial)
            shift_sd = shift_sd_for(model, study.frame, left_out)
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
        if settings["experience"]:
            notes.append(Routine(prior_note(model, study.frame, left_out)))
        notes += [*remarks, *assumption_notes(study.frame, scenario)]
        output.result.headline = tables["statistics"].drop(columns=["people", "covered"], errors="ignore")

        def fill(page: Any) -> None:
            from .report import fill_report

            fill_report(page, tables, found, model)

        output.report("Validation", fill)
    return output.result
