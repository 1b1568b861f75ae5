"""One model's part of each table that `fit` saves."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from ....agents.distributions import Array
from ....scenarios.observations import Rating
from ...inference.posterior import Fit
from ...inference.prediction import base_rates, choice_scores, held_out, paths, thresholds, unit_of_rows
from ...inference.steps import column
from ...stats import mean_over_people
from .flags import flags_of


def _with_groups(fit: Fit, table: pd.DataFrame, units: Array) -> pd.DataFrame:
    steps = fit.likelihood.steps
    if len(steps.group_names) > 1:
        table.insert(1, "group", np.array(steps.group_names, dtype=object)[steps.groups[units]])
    return table.reset_index(drop=True)


def _scores(fit: Fit, relied: Array, forecast: Array | None) -> dict[str, float]:
    chosen = ~np.isnan(relied)
    names = ("log_loss", "log_loss_se", "accuracy", "base_log_loss", "base_accuracy")
    scores: dict[str, float] = dict.fromkeys((*names, "own_rate_log_loss", "own_rate_accuracy"), np.nan)
    if forecast is None or not chosen.any():
        return scores
    for prefix, each in zip(("base_", "own_rate_", ""), (*base_rates(fit, relied), forecast), strict=True):
        loss, right = choice_scores(relied[chosen], each[chosen])
        scores |= {f"{prefix}log_loss": loss.mean(), f"{prefix}accuracy": right.mean()}
    person = np.unique(fit.people, return_inverse=True)[1][unit_of_rows(fit)[chosen]]
    scores["log_loss_se"] = mean_over_people(choice_scores(relied[chosen], forecast[chosen])[0], person).se
    return scores


def _ratings(names: list[str], trials: pd.DataFrame, fitted: pd.DataFrame, unit: Array) -> pd.DataFrame:
    """Within people, so that their differing use of the scale does not count."""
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
    everyone, unit, relied = np.arange(len(fit.people)), unit_of_rows(fit), column(trials, "relied")
    fitted = paths(fit, workers)
    rated = [name for name in fit.likelihood.steps.task.observed(Rating) if name in trials]
    forecast = held_out(fit, workers, advance) if forecasts else None

    flags = flags_of(fit, trials)
    words = (flags["flag"] + (":" + flags["parameter"]).fillna("")).groupby(level=0).agg(" ".join)
    people = fit.table().assign(trials=np.bincount(unit), flags=words.reindex(everyone).fillna("").to_numpy())

    correct, answered = column(trials, "human_correct"), fitted.pop("p_answer")
    seen = trials[["person", "block", "trial", "difficulty", "human_correct", "ai_correct", "relied"]]
    by_trial = pd.concat([seen.reset_index(drop=True), fitted], axis=1).assign(
        p_correct=correct * answered + (1 - correct) * (1 - answered),
        p_rely_held_out=np.nan if forecast is None else forecast,
        **{f"{name}_rating": column(trials, name) for name in rated},
    )

    count = fit.draws.shape[1]
    whose = np.repeat(everyone, count)
    draws = pd.DataFrame(fit.draws.reshape(len(whose), -1), columns=fit.names)
    draws.insert(0, "draw", np.tile(np.arange(count), len(everyone)))
    draws.insert(0, "person", people["person"].take(whose).array)
    tuned = thresholds(fit, relied, fitted["p_rely"].to_numpy(), forecast)
    summary = {"parameters": len(fit.names), "log_evidence": fit.total_log_evidence}
    return {
        "models": pd.DataFrame([summary | _scores(fit, relied, forecast)]),
        "people": _with_groups(fit, people, everyone),
        "flags": _with_groups(fit, flags, flags.index.to_numpy(dtype=int)),
        "thresholds": _with_groups(fit, tuned, everyone),
        "ratings": _ratings(rated, trials, fitted, unit),
        "trials": _with_groups(fit, by_trial, unit),
        "draws": _with_groups(fit, draws, whose),
    }
