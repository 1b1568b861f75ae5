"""The work of `validate`: a fit, and then a posterior predictive check on trials that it did not see."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.statistics import Behaviour
from ...config.request import Request
from ...config.studies import shift_sd_for
from ...errors import InputError
from ...execution.executors import worker_count
from ...fitting.preparation import Study, pooled_specifications
from ...inference.cross_validation import cross_validate
from ...inference.design import Design
from ...inference.draws import Fit
from ...inference.posterior import sample_posterior
from ...inference.prediction import choices, losses, unit_of_rows
from ...inference.specification import Specification
from ...inference.steps import make_steps
from ...predictive.baselines import plain_forecasts
from ...predictive.checks import side_by_side
from ...predictive.draws import forecast_people, held_out_people, posterior_predictive
from ...predictive.histograms import compared_histograms
from ...predictive.replay import Replay
from ...progress import progress
from ...stats import mean_over_people
from .splitting import by_column, conditions, on_every_row, stretches, training_rows


def _rows_to_check(replay: Replay, trained: Array | None) -> Array:
    """Returns the positions of the trials with an AI, without any that `train` marked for the fit."""
    task, chose = replay.task, replay.responded
    if not task.statistics:
        raise InputError(f"The {task.name} task declares no STATISTICS, so validate has nothing to check.")
    if not (chose & replay.with_ai).any():
        raise InputError(
            f"The data has no trial with an AI on which a person chose: {task.response} is empty."
        )
    if replay.first_answers and all(np.isnan(replay.real[name]).all() for name in task.first_answer[:1]):
        raise InputError("first_answers=recorded needs the people's own answers, and the table has none.")
    if trained is None:
        return np.flatnonzero(replay.with_ai)
    for part, purpose in ((trained, "fit"), (~trained, "forecast")):
        if not chose[part].any():
            raise InputError(f"train leaves no choices to {purpose}.")
    return np.flatnonzero(replay.with_ai & ~trained)


def _one_step_ahead(fit: Fit, forecast: Array) -> dict[str, pd.DataFrame]:
    """Returns the table of the held-out forecast's loss and the baselines', under the name of that loss."""
    responses, rows = choices(fit), []
    given = ~np.isnan(responses)
    by_forecast = [losses(fit, responses, each)[given] for each in (forecast, *plain_forecasts(fit))]
    person = unit_of_rows(fit)[given]
    is_choice = fit.steps.task.forecasts_choice
    running, counted, measure = (
        ("own rate", "choices", "log_loss") if is_choice else ("own mean", "responses", "squared_error")
    )
    for name, per_trial in zip((fit.model.name, "constant", running), by_forecast, strict=True):
        loss, excess = (
            mean_over_people(per_trial, person),
            mean_over_people(per_trial - by_forecast[0], person),
        )
        rows.append((name, given.sum(), *loss[:2], *excess[:2]))
    return {measure: pd.DataFrame(rows, columns=["forecast", counted, measure, "se", "excess", "excess_se"])}


def _joined(replay: Replay, trained: Array, parts: Mapping[Any, pd.DataFrame], keys: Sequence[str]) -> Any:
    """Stacks the statistics of the parts, each after the columns `keys` that name it."""
    labelled = [table.assign(**dict(zip(keys, key, strict=True))) for key, table in parts.items()]
    table: Any = pd.concat([part for part in labelled if len(part)] or labelled, ignore_index=True)
    if not trained.all():
        before = replay.statistics(replay.real, np.flatnonzero(trained & replay.with_ai))
        table["no_change"] = [before[name][0] for name in table["statistic"]]
        covered = table["real"].between(table["lo"], table["hi"]).astype("boolean")
        table["covered"] = covered.where(table["z"].notna())
    return table[[*keys, *table.columns.drop(list(keys))]]


class ValidationPlan(NamedTuple):
    """What is to be fitted, and what is to be checked. Rows are those of the whole table."""

    specification: Specification
    replay: Replay
    """The whole table, ready to be met by simulated people."""
    people: list[str]
    """Everyone in the whole table."""
    design: Design
    """The fit's terms on every row."""
    trained: Array
    """Whether each row is fitted."""
    checked: Array
    """The positions of the rows whose statistics are compared."""
    conditions: dict[tuple[str, str], Array]
    """Those positions for each column and level."""


class Validation(NamedTuple):
    fit: Fit
    tables: dict[str, Any]
    shift_sd: float
    """The SD of the random shift in the bias that a forecast allows for. It is 0 without `train`."""


def plan_validation(request: Request, study: Study) -> ValidationPlan:
    """Splits the study's table as `train` and `by` say, and specifies the fit."""
    options, trials, train = request.options, study.table.frame, request.options["train"] or {}
    # Here `by` splits the statistics, and not the population.
    ungrouped = replace(request, options={**options, "by": None})
    specification = None if train else pooled_specifications(ungrouped, study)[0]
    whole = (
        specification.steps
        if specification
        else make_steps(trials, study.candidates[0].model, study.scenario)
    )
    replay = Replay(study.table, whole, study.scenario, options["first_answers"] == "recorded")
    trained = training_rows(trials, train) if train else np.ones(len(trials), dtype=bool)
    checked = _rows_to_check(replay, trained if train else None)
    arms = [name for name, values in by_column(train).items() if not isinstance(values, Mapping)]
    cells = conditions(trials, checked, options["by"] or (), arms)
    if specification:
        return ValidationPlan(
            specification, replay, whole.people, specification.design, trained, checked, cells
        )

    (specification,) = pooled_specifications(ungrouped, study, trained)
    design = on_every_row(specification.design, whole)
    return ValidationPlan(specification, replay, whole.people, design, trained, checked, cells)


def run_validation(plan: ValidationPlan, options: Mapping[str, Any]) -> Validation:
    """Fits the model, and sets the statistics of its simulated people beside the real ones."""
    model, workers, repeats = plan.specification.model, worker_count(options), options["repeats"]
    with progress(f"fitting {model.name}", 2 * len(plan.specification.people)) as advance:
        fit = sample_posterior(plan.specification, options["seed"], workers, advance, sample=False)
        forecast = cross_validate(fit, workers, advance).forecast
    if plan.trained.all():
        shift_sd, draws = 0.0, held_out_people(fit, repeats, workers)
    else:
        shift_sd = shift_sd_for(model, plan.replay.study.frame, options["leave_out"] or ())
        draws = forecast_people(fit, plan.people, plan.design, repeats, shift_sd)
    tables = _compared(plan, posterior_predictive(plan.replay, fit, draws, plan.design), options["seed"])
    if plan.replay.task.histograms:
        repeated = posterior_predictive(plan.replay, fit, draws, plan.design)
        tables["histograms"] = compared_histograms(plan.replay, repeated, plan.checked)
    return Validation(fit, tables | _one_step_ahead(fit, forecast), shift_sd)


def _compared(plan: ValidationPlan, simulated: Iterable[Behaviour], seed: int) -> dict[str, Any]:
    """Returns the statistics over all the checked trials, by condition, and by stretch of trials."""
    replay = plan.replay
    splits = {
        "statistics": ((), {(): plan.checked}),
        "conditions": (("by", "level"), plan.conditions or {("study", "all"): plan.checked}),
        "over_trials": (("first", "last"), stretches(replay.person, replay.with_ai, plan.checked)),
    }
    every_part = [rows for _, parts in splits.values() for rows in parts.values()]
    compared = iter(side_by_side(replay, simulated, every_part, seed))
    tables = {
        name: _joined(replay, plan.trained, {key: next(compared) for key in parts}, keys)
        for name, (keys, parts) in splits.items()
    }
    return tables | {"conditions": tables["conditions"].head(None if plan.conditions else 0)}
