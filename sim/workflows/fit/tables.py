"""One model's part of each table that `fit` saves."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from ....agents.distributions import Array
from ....scenarios.observations import Given, Rating
from ...inference.cross_validation import HeldOut, baselines, cross_validate
from ...inference.draws import Fit
from ...inference.prediction import choice_scores, choices, losses, paths, thresholds, unit_of_rows
from ...inference.steps import FIRST_ANSWERS, RATINGS, column, groups_of
from ...predictive.baselines import plain_forecasts
from ...reports.formats import NOT_APPLICABLE
from ...stats import mean_over_people
from .flags import flags_of

_EVIDENCE_PART = "log_evidence_"


def evidence_columns(models: pd.DataFrame) -> dict[str, str]:
    """Returns the columns of `models` that split the evidence, choices first, each with what it scores."""
    names = [name for name in models.columns if name.startswith(_EVIDENCE_PART)]
    scored = {name: name.removeprefix(_EVIDENCE_PART).replace("_", " ") for name in names}
    return dict(sorted(scored.items(), key=lambda pair: pair[1] != "choices"))


def with_whole_sizes(models: Any) -> Any:
    """Returns the table `models` as it is shown, with whole numbers for its effective sample sizes."""
    sizes = models.filter(["ess", "ess_tail"])
    return models.assign(**sizes.round().astype("Int64"))


def estimate_in_words(estimate: float, lo: float, hi: float) -> str:
    """Gives each number three figures, since every parameter and term has a unit of its own."""
    return NOT_APPLICABLE if np.isnan(estimate) else f"{estimate:.3g} ({lo:.3g} to {hi:.3g})"


def _evidence_parts(fit: Fit, left_out: HeldOut) -> dict[str, float]:
    """Splits the log evidence, which is a sum of log probabilities of forecasts, by the kind of response.

    The ratings take the remainder, since a forecast of choices has no need to forecast them.
    """
    kinds = fit.steps.scored_kinds
    parts = {kinds[0]: left_out.log_responses.sum()}
    if FIRST_ANSWERS in kinds:
        parts[FIRST_ANSWERS] = left_out.log_judgements.sum()
    parts[RATINGS if RATINGS in kinds else "rest"] = fit.total_log_evidence - sum(parts.values())
    return {_EVIDENCE_PART + kind.replace(" ", "_"): float(part) for kind, part in parts.items()}


def _with_groups(table: pd.DataFrame, groups: Array | None) -> pd.DataFrame:
    if groups is not None:
        table.insert(1, "group", groups)
    return table.reset_index(drop=True)


def _groups(fit: Fit, trials: pd.DataFrame, unit: Array) -> tuple[Array, Array]:
    """Returns each trial's group and each person's. Someone who is in several has them all, as a+b."""
    group, names = groups_of(trials, fit.by)
    labels, member = np.array(names, dtype=object), np.zeros((len(fit.people), len(names)), dtype=bool)
    member[unit, group] = True
    return labels[group], np.array(["+".join(labels[memberships]) for memberships in member], dtype=object)


def _choice_scores(fit: Fit, chose: Array, forecast: Array | None) -> dict[str, float]:
    """Returns the log loss and accuracy of the held-out forecast and of the two baselines."""
    made = ~np.isnan(chose)
    names = ("log_loss", "log_loss_se", "accuracy", "base_log_loss", "base_accuracy")
    scores: dict[str, float] = dict.fromkeys((*names, "own_rate_log_loss", "own_rate_accuracy"), np.nan)
    if forecast is None or not made.any():
        return scores
    for prefix, predicted in zip(("base_", "own_rate_", ""), (*baselines(fit, chose), forecast), strict=True):
        loss, right = choice_scores(chose[made], predicted[made])
        scores |= {f"{prefix}log_loss": loss.mean(), f"{prefix}accuracy": right.mean()}
    person = np.unique(fit.people, return_inverse=True)[1][unit_of_rows(fit)[made]]
    scores["log_loss_se"] = mean_over_people(choice_scores(chose[made], forecast[made])[0], person).se
    return scores


def _number_scores(fit: Fit, responses: Array, forecast: Array | None) -> dict[str, float]:
    """Returns the root mean squared error of the held-out forecast and of the two baselines."""
    names, given = ("rmse", "base_rmse", "own_mean_rmse"), ~np.isnan(responses)
    if forecast is None or not given.any():
        return dict.fromkeys(names, np.nan)
    forecasts = zip(names, (forecast, *plain_forecasts(fit)), strict=True)
    return {name: np.sqrt(losses(fit, responses, predicted)[given].mean()) for name, predicted in forecasts}


def _by_trial(fit: Fit, trials: pd.DataFrame, fitted: pd.DataFrame, forecast: Array | None) -> pd.DataFrame:
    """Returns what was recorded on each trial, beside the `fitted` paths and the held-out `forecast`."""
    task = fit.steps.task
    levelled = [name for name, given in task.observed(Given).items() if given.levels]
    recorded = trials.reindex(columns=["person", "block", "trial", *levelled, *task.table.outcomes])
    table = pd.concat([recorded.reset_index(drop=True), fitted], axis=1)
    table[task.response] = choices(fit)
    if judged := fit.steps.scoring.judged:
        correct, answered = column(trials, judged), table.pop("p_answer")
        table["p_correct"] = correct * answered + (1 - correct) * (1 - answered)
    table[f"{task.forecast_column}_held_out"] = np.nan if forecast is None else forecast
    return table


def _ratings(names: list[str], trials: pd.DataFrame, fitted: pd.DataFrame, unit: Array) -> pd.DataFrame:
    """Correlates ratings with the model within people, so that their use of the scale does not count."""
    rows = []
    for name in names:
        pair = pd.DataFrame({"rated": column(trials, name), "fitted": fitted[name]}).dropna()
        rated, model = (pair - pair.groupby(unit[pair.index]).transform("mean")).to_numpy().T
        both_vary = np.linalg.norm(rated) * np.linalg.norm(model) > 1e-9
        rows.append((name, len(pair), pearsonr(rated, model)[0] if both_vary else np.nan))
    return pd.DataFrame(rows, columns=["rating", "trials", "r"])


def tables_of(
    fit: Fit, trials: pd.DataFrame, forecasts: bool, workers: int, advance: Callable[[float], None]
) -> dict[str, pd.DataFrame]:
    """Returns the tables about the people of a fit of `trials`, by name.

    With `forecasts` they include held-out forecasts, whose progress goes to `advance`.
    """
    everyone, unit, responses = np.arange(len(fit.people)), unit_of_rows(fit), choices(fit)
    task, fitted = fit.steps.task, paths(fit, workers)
    rated = [name for name in task.observed(Rating) if name in trials and name in fitted]
    left_out = cross_validate(fit, workers, advance) if forecasts else None
    forecast = left_out.forecast if left_out else None

    flags = flags_of(fit, trials)
    words = (flags["flag"] + (":" + flags["parameter"]).fillna("")).groupby(level=0).agg(" ".join)
    people = fit.table().assign(trials=np.bincount(unit), flags=words.reindex(everyone).fillna("").to_numpy())

    by_trial = _by_trial(fit, trials, fitted, forecast)
    by_trial = by_trial.assign(**{f"{name}_rating": column(trials, name) for name in rated})

    count = fit.draws.shape[1]
    whose = np.repeat(everyone, count)
    draws = pd.DataFrame(fit.draws.reshape(len(whose), -1), columns=fit.names, copy=False)
    draws.insert(0, "draw", np.tile(np.arange(count, dtype=np.int32), len(everyone)))
    # As text, the labels of millions of draws would take as much memory as the draws.
    draws.insert(0, "person", pd.Categorical(people["person"]).take(whose))
    summary = {"parameters": len(fit.parameters.priors), "log_evidence": fit.total_log_evidence}
    summary |= _evidence_parts(fit, left_out) if left_out else {}
    flagged, (of_trials, of_people) = flags.index.to_numpy(dtype=int), _groups(fit, trials, unit)
    grouped = {
        "people": (people, of_people),
        "flags": (flags, of_people[flagged]),
    }
    if task.forecasts_choice:
        tuned = thresholds(fit, responses, fitted[task.forecast_column].to_numpy(), forecast)
        grouped["thresholds"] = tuned, of_people
    grouped |= {"trials": (by_trial, of_trials), "draws": (draws, of_people[whose])}
    scores = _choice_scores if task.forecasts_choice else _number_scores
    # A rating that pins the model's belief is an input, so the two would agree by construction.
    judgement = fit.steps.scoring.judgement
    predicted = [name for name in rated if not (judgement.pin and name == judgement.hidden)]
    return {
        "models": pd.DataFrame([summary | scores(fit, responses, forecast)]),
        "ratings": _ratings(predicted, trials, fitted, unit),
    } | {name: _with_groups(table, labels if fit.by else None) for name, (table, labels) in grouped.items()}
