"""What the model gets right and wrong, in plain words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ....scenarios.task import Task
from ...config.studies import experience_for
from ...fitting.assumptions import assumption_notes, prior_note, task_in_words
from ...fitting.preparation import Study
from ...io.folders.output import Output
from ...io.tables.names import normalise
from ...notes import Detail, Finding, NextStep, Routine
from ...predictive.baselines import averaged_measure
from ...predictive.checks import (
    COPIED,
    FEWEST_PEOPLE,
    MOST_ERRORS,
    MOST_SDS,
    RIGHT,
    UNJUDGED,
    WHEN_WRONG,
    WRONG,
    format_statistic,
    misses,
)
from ...predictive.replay import Replay
from ...reports import lazy_report
from ...reports.formats import MOST_LISTED, listed, sentences
from .splitting import by_column
from .validation import Validation, ValidationPlan


def plain_names(task: Task) -> dict[str, str]:
    """Returns the name that sentences and figures give to each of the task's statistics."""
    return {name: statistic.label or name.replace("_", " ") for name, statistic in task.statistics.items()}


def _leading(task: Task) -> str:
    """Names the statistic that the task puts first."""
    return max(task.statistics, key=lambda name: task.statistics[name].leads)


def _named(table: Any, verdict: str, task: Task) -> list[str]:
    return [plain_names(task)[name] for name in table["statistic"][table["verdict"] == verdict]]


def _is_outside(table: Any) -> Any:
    """Marks the judged statistics whose real value lies outside the simulated 90% interval."""
    return table["verdict"].isin([RIGHT, WRONG]) & ~table["real"].between(table["lo"], table["hi"])


def _headline(table: Any, task: Task) -> Any:
    """Returns the rows to look at first: the leading statistic, and any that is wrong or may seem so."""
    shown = (table["statistic"] == _leading(task)) | (table["verdict"] == WRONG) | _is_outside(table)
    rows = table[shown] if shown.any() else table
    return rows.drop(columns=["people", "covered"], errors="ignore").reset_index(drop=True)


def _near_misses(table: Any, task: Task) -> list[str]:
    """Explains the statistics that are right by the rule, although the table may suggest otherwise."""
    notes: list[str] = []
    if outside := _named(table[_is_outside(table)], RIGHT, task):
        notes.append(
            Finding(
                f"For {listed(outside)}, the real value lies outside the 90% interval, but not far enough to "
                "be wrong. Even under the true model, that can happen to one value in ten."
            )
        )
    if far := _named(table[table["z"].abs() > MOST_ERRORS], RIGHT, task):
        notes.append(
            Detail(
                f"For {listed(far)}, the gap is over {MOST_ERRORS} standard errors, but within {MOST_SDS} "
                "SDs of the simulated repeats, which also carry the fit's uncertainty."
            )
        )
    return notes


def _overall(model: str, table: Any, task: Task) -> list[str]:
    """Says how many statistics are right, what that means, and which are wrong."""
    right, wrong = ((table["verdict"] == verdict).sum() for verdict in (RIGHT, WRONG))
    trials = "the rows that were not fitted" if "no_change" in table else "held-out people's trials"
    if (table["verdict"] == UNJUDGED).any():
        count = f"Under {FEWEST_PEOPLE} people are too few to judge {model} by, so there is no verdict."
    else:
        count = (
            f"On {trials}, {model}'s simulated people get {right} of {right + wrong} statistics right, which "
            f"means only that they are not clearly wrong. {WHEN_WRONG}"
        )
    if "covered" in table:
        held = table["covered"]
        count += f" The forecasts' 90% intervals hold {held.sum()} of the {held.count()} real values."
    notes: list[str] = [Finding(count)]
    if wrong:
        notes.append(Finding(sentences(f"They get {wrong} wrong.", *misses(table, task.statistics))))
    notes += _near_misses(table, task)
    if copied := _named(table, COPIED, task):
        notes.append(Finding(f"Copied from the data, and so not counted: {listed(copied)}."))
    return notes


def _by_condition(table: Any, task: Task) -> list[str]:
    judged = table[table["verdict"].isin([RIGHT, WRONG])]
    wrong = judged[judged["verdict"] == WRONG].sort_values("z", key=abs, ascending=False)
    where = [f"{plain_names(task)[row.statistic]} in {row.by} {row.level}" for row in wrong.itertuples()]
    if where:
        verb = "is" if len(where) == 1 else "are"
        return [f"Within conditions, {len(where)} of {len(judged)} statistics {verb} wrong: {listed(where)}."]
    return [f"Within conditions, all {len(judged)} statistics are right."] if len(judged) else []


def _forecast(overall: Any, conditions: Any, task: Task) -> list[str]:
    leading = _leading(task)
    said = [
        f"The forecast {plain_names(task)[leading]} is {row.simulated:.3f} (90% interval {row.lo:.3f} to "
        f"{row.hi:.3f}), and the real one {row.real:.3f}. Expecting no change gives {row.no_change:.3f}."
        for row in overall[overall["statistic"] == leading].itertuples()
    ]
    rates = conditions[conditions["statistic"] == leading]
    # Those of a second column would be the same trials again.
    if len(rates := rates[rates["by"].isin(rates["by"].head(1))]) > 1:
        error, unchanged = ((rates[name] - rates["real"]).abs().mean() for name in ("simulated", "no_change"))
        said.append(
            f"Over {len(rates)} conditions, its mean error is {error:.3f}, against {unchanged:.3f} for no "
            f"change, and {rates['covered'].sum()} of the intervals hold the real value."
        )
    return [sentences(*said)] if said else []


def _next_response(tables: Mapping[str, Any], average: str) -> str:
    """Says how well the fitted rows' responses are predicted, each with its person left out."""
    is_choice = "log_loss" in tables
    measure, response = ("log_loss", "choice") if is_choice else ("squared_error", "response")
    model, constant, running = tables[measure].rename(columns={measure: "loss"}).itertuples()
    best = min(constant, running, key=lambda row: row.loss)
    clear = abs(best.excess) > 2 * best.excess_se
    how = ("better" if best.excess > 0 else "worse") if clear else "neither clearly better nor worse"
    name, power = ("log loss", 1) if is_choice else ("root mean squared error", 0.5)
    of_model, of_constant, of_running = (
        format_statistic(row.loss**power) for row in (model, constant, running)
    )
    where = "In the fitted rows, the model" if "no_change" in tables["statistics"] else "The model"
    return (
        f"{where} predicts a held-out person's next {response} {how} than the best plain guess. Its {name} "
        f"is {of_model}, against {of_constant} for other people's {average}, and {of_running} for the "
        "person's own so far."
    )


def _size(replay: Replay, rows: Array) -> str:
    people, responses = len(np.unique(replay.person[rows])), replay.responded[rows].sum()
    counted = "choices" if replay.task.forecasts_choice else "responses"
    return f"{people:,} {'people' if people > 1 else 'person'}, {responses:,} {counted}"


def _rule(column: str, values: Any) -> str:
    """Puts one entry of `train` into words."""
    if isinstance(values, Mapping):
        ends = {"min": "at least", "max": "at most"}
        return f"{column} is " + " and ".join(f"{ends.get(end, end)} {at}" for end, at in values.items())
    values = values if isinstance(values, list) else [values]
    return f"{column} is " + " or ".join("empty" if value is None else str(value) for value in values)


def _procedure(replay: Replay, trained: Array, train: Mapping[str, Any]) -> str:
    """Says what was fitted, and what was forecast. That is news only if `train` split the rows."""
    if trained.all():
        return Routine(
            f"The model was checked by cross-validation over people ({_size(replay, trained)}). Each "
            "person's trials were given to simulated people, from a population fitted without that person."
        )
    rules = " and ".join(_rule(column, values) for column, values in train.items())
    rest, named = replay.study.frame.loc[~trained], ""
    if len(train) == 1 and (column := normalise(next(iter(train)))) in rest:
        levels = [str(level) for level in rest[column].dropna().unique()]
        named = f", where {_rule(column, levels)}" if 0 < len(levels) <= MOST_LISTED else ""
    return Finding(
        f"The model was fitted to the rows where {rules} ({_size(replay, trained)}). It then forecast the "
        f"other rows{named} ({_size(replay, ~trained)})."
    )


def _cautions(plan: ValidationPlan, validation: Validation) -> list[str]:
    notes, model, shift_sd = list(validation.fit.cautions), validation.fit.model, validation.shift_sd
    if not validation.fit.converged:
        notes.append("The fit did not converge, so its people are rough. Fewer free parameters would help.")
    if np.diff(plan.design.columns, axis=0)[~plan.replay.filled.frame["fresh"].to_numpy()[1:]].any():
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


def conclude(study: Study, plan: ValidationPlan, validation: Validation, output: Output) -> None:
    """Saves the tables, and states what the model gets right and wrong."""
    options, trials, model = output.request.options, study.table.frame, study.candidates[0].model
    tables, left_out = validation.tables, options["leave_out"] or ()
    for name, table in tables.items():
        output.save(name, table)
    overall, conditions, task = tables["statistics"], tables["conditions"], study.scenario.task
    notes = [
        *map(Finding, _forecast(overall, conditions, task) if "no_change" in overall else []),
        *_overall(model.name, overall, task),
        *map(Finding, _by_condition(conditions, task)),
        Finding(_next_response(tables, average := averaged_measure(validation.fit))),
        _procedure(plan.replay, plan.trained, by_column(options["train"] or {})),
        Routine(f"The table was read as {task_in_words(study.scenario)}."),
        *_cautions(plan, validation),
    ]
    if experience_for(model, trials, left_out):
        notes.append(Routine(prior_note(model, trials, left_out)))
    if len(headline := _headline(overall, task)) < len(overall):
        notes.append(NextStep(f"The table above is an extract of statistics, which has {len(overall)} rows."))
    output.conclude(
        "Validation",
        headline=headline,
        notes=[*notes, *study.table.notes, *assumption_notes(trials, study.scenario)],
        fill_page=lazy_report(__package__, tables, model, task, average),
    )
