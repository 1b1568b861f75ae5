"""Fits each model of the `fit` command, and joins their tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...config.request import Request
from ...execution.executors import worker_count
from ...fitting.preparation import Study, pooled_specifications, unpooled_specifications
from ...inference.draws import Fit
from ...inference.effects import effects_table
from ...inference.posterior import sample_from, sample_posterior
from ...inference.selection import select_models
from ...inference.specification import Specification
from ...predictive.checks import quick_check
from ...progress import progress
from .groups import correlations_table, group_differences, items_table, population_table
from .tables import tables_of

FAR_BEHIND = 20.0
"""A model is not sampled if it is so many nats behind another, beyond what the approximation may err by."""


class ModelSpecifications(NamedTuple):
    pooled: Specification
    unpooled: Specification | None
    """It is there only under pooling=none."""


class ModelFit(NamedTuple):
    """One model's fits and its part of each table."""

    people: Fit
    """The fit of the people, with the pooling that was asked for."""
    pooled: Fit
    """The fit that the population comes from. With partial pooling, the two are the same."""
    tables: dict[str, Any]


def _pooled_fits(models: Sequence[ModelSpecifications], options: Mapping[str, Any]) -> list[Fit]:
    """Approximates every model, and samples those that are asked for: by default, those not far behind."""
    seed, workers, ess = options["seed"], worker_count(options), options["ess"]
    sample_at_once = options["sample"] if options["sample"] is not None else len(models) == 1
    fits = []
    for model in models:
        with progress(f"fitting {model.pooled.model.name}", len(model.pooled.people)) as advance:
            fits.append(sample_posterior(model.pooled, seed, workers, advance, ess, sample_at_once))
    if sample_at_once or options["sample"] is not None:
        return fits
    approximate = np.array([fit.total_log_evidence for fit in fits])
    for at in np.argsort(-approximate):
        if is_far_behind(at, approximate, np.array([fit.total_log_evidence for fit in fits])):
            break
        with progress(f"sampling {fits[at].model.name}", len(fits[at].people)) as advance:
            fits[at] = sample_from(fits[at], workers, advance, ess)
    return fits


def is_far_behind(model: int, approximate: Array, latest: Array) -> bool:
    """Whether a model would still lose if it were sampled.

    `approximate` has each model's approximate log evidence, and `latest` has the sampled one where there is
    one. Sampling can add scores of nats, so a model is allowed twice the most that it has changed any other.
    """
    error = np.abs(latest - approximate).max()
    return approximate[model] + 2 * error + FAR_BEHIND < latest.max()


def _diagnostics(fit: Fit) -> dict[str, Any]:
    return {
        "method": "sampled" if fit.chains else "approximate",
        "r_hat": fit.r_hat,
        "ess": fit.least_ess,
        "ess_tail": fit.least_tail_ess,
        "divergences": fit.divergences if fit.chains else np.nan,
        "settled": fit.converged,
    }


def _with_tables(
    model: ModelSpecifications, pooled: Fit, trials: Any, options: Mapping[str, Any], names: Sequence[str]
) -> ModelFit:
    """`names` are those of all the models that are fitted."""
    seed, workers = options["seed"], worker_count(options)
    passes = bool(model.unpooled) + options["held_out"]
    with progress(f"scoring {pooled.model.name}", max(passes, 1) * len(pooled.people)) as advance:
        people = sample_posterior(model.unpooled, seed, workers, advance) if model.unpooled else pooled
        tables = tables_of(people, trials, options["held_out"], workers, advance)
    tables["models"] = tables["models"].assign(**_diagnostics(pooled))
    if pooled.items:
        tables["items"] = items_table(pooled.items)
    tables["population"] = population_table(pooled)
    if pooled.design.terms:
        tables["effects"] = effects_table(pooled)
    if pooled.correlations:
        tables["correlations"] = correlations_table(pooled)
    if pooled.by:
        tables["groups"] = group_differences(pooled)
    # As text, the model's name on millions of draws would take half as much memory as the draws.
    of_draws = pd.Categorical([pooled.model.name], names).repeat(len(tables["draws"]))
    for name, table in tables.items():
        table.insert(0, "model", of_draws if name == "draws" else pooled.model.name)
    return ModelFit(people, pooled, tables)


def _add_comparison(models: Any, compared: Sequence[Fit]) -> None:
    """Adds the evidence and the random-effects model selection to the table `models`."""
    models["log_evidence"] = [fit.total_log_evidence for fit in compared]
    evidence: Any = pd.DataFrame(np.transpose([fit.log_evidence for fit in compared]))
    selection = select_models(evidence.groupby(np.array(compared[0].people)).sum().to_numpy())
    for name in ("frequency", "exceedance", "protected_exceedance"):
        models[name] = getattr(selection, name)


class FittedStudy(NamedTuple):
    """The fits of all the models, with the command's tables."""

    fits: list[ModelFit]
    best: Fit
    """The pooled fit with the most evidence."""
    tables: dict[str, Any]
    compared_pooled: bool
    """Whether the pooled fits were compared in place of unpooled ones, whose evidence was not comparable."""


def specify_models(request: Request, study: Study) -> list[ModelSpecifications]:
    """Returns what is to be fitted for each of the study's models."""
    alone = request.options["pooling"] == "none"
    unpooled = unpooled_specifications(request, study) if alone else [None] * len(study.candidates)
    return list(map(ModelSpecifications, pooled_specifications(request, study), unpooled))


def fit_models(
    study: Study, models: Sequence[ModelSpecifications], options: Mapping[str, Any]
) -> FittedStudy:
    """Fits and compares the `models`, and checks the best one's simulated people against the study."""
    names = sorted(model.pooled.model.name for model in models)
    fits = [
        _with_tables(model, pooled, study.table.frame, options, names)
        for model, pooled in zip(models, _pooled_fits(models, options), strict=True)
    ]
    tables = _stacked_tables(fits)
    # Evidence is comparable only if it is of the same responses.
    rated = {bool(np.isfinite(fit.people.steps.rated).any()) for fit in fits if fit.people.pooling == "none"}
    compared_pooled = len(rated) > 1
    if len(fits) > 1:
        _add_comparison(tables["models"], [fit.pooled if compared_pooled else fit.people for fit in fits])
    best = fits[tables["models"]["log_evidence"].argmax()].pooled
    tables["check"] = quick_check(best, study.table, study.scenario, worker_count(options))
    tables["check"].insert(0, "model", best.model.name)
    return FittedStudy(fits, best, tables, compared_pooled)


def _stacked_tables(fits: Sequence[ModelFit]) -> dict[str, Any]:
    """Returns each table with every model's rows."""
    tables: dict[str, Any] = {
        name: pd.concat([fit.tables[name] for fit in fits if name in fit.tables], ignore_index=True)
        for name in dict.fromkeys(name for fit in fits for name in fit.tables)
    }
    # Models differ in their parameters, and all of those come before the evidence and the diagnostics.
    columns = list(fits[0].tables["people"])
    ending = columns[columns.index("log_evidence") :]
    tables["people"] = tables["people"][[*tables["people"].columns.drop(ending), *ending]]
    return tables
