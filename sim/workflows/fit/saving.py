"""Saves a fit's populations, for simulating."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ....agents.distributions import Array, Distribution, Normal, describe
from ....agents.parameters import NEEDS_OF_FITS
from ....scenarios.empirical import Experience
from ...atomic import atomically
from ...config.fitted_populations import FITTED_FILE, FITTED_VERSION, entry_from_studies
from ...config.fitted_terms import stored_terms
from ...config.plugins import Plugin
from ...config.studies import experience_for
from ...errors import InputError
from ...fitting.preparation import Study
from ...inference.draws import Fit
from ...inference.options import spare_prior
from ...inference.parameters import confounded_with_bias
from ...inference.steps import groups_of
from ...io.folders.journal import recorded
from .arviz_file import write_posterior
from .flags import MAX_SD_RATIO
from .groups import centres, group_spreads
from .model_fits import FittedStudy

_OF_SIGNALS = ("letdown", "forgetting")
"""In the paper's models they shape trust, which acts only through a signal."""


def _listed(values: Array) -> list[Any]:
    return values.round(5).tolist()


def population_record(fit: Fit, choice: str | None) -> dict[str, Any]:
    """Returns the stored form of a pooled fit's population, under the `choice` rule if the model takes one.

    Centres, spreads and slopes are z-values of each prior, with a row for each draw.
    """
    assert fit.population
    parameters, draws = fit.parameters, fit.population
    frame, (group, labels) = fit.trials, groups_of(fit.trials, fit.by)
    spreads = dict(zip(fit.varying_names, draws.spreads.T, strict=True))
    not_pinned_down = dict(zip(fit.varying_names, (fit.sd_ratios > MAX_SD_RATIO).mean(axis=0), strict=True))
    fitted, (effects, people) = {}, _effects(fit, len(labels))
    for at, (name, z) in enumerate(centres(fit)):
        # A group that says nothing of a parameter takes the others' mean. If none does, it keeps its prior.
        silent = np.isnan(z[:, 0])
        z[silent] = draws.coefficients[:, at] if silent.all() else z[~silent].mean(axis=0)
        fitted[name] = {
            "prior": describe(parameters.priors[name]),
            "share_not_pinned_down": float(not_pinned_down.get(name, silent.all())),
            "centres": _listed(z.T),
            "spreads": _listed(spreads.get(name, 0 * z[0])),
            "effects": effects.get(name, {}),
        }
    for name in fitted.keys() & confounded_with_bias(fit.steps, parameters):
        fitted[name]["share_not_pinned_down"] = 1.0
    for name, by_group in group_spreads(fit).items():
        if not np.allclose(by_group, spreads[name]):
            fitted[name]["group_spreads"] = _listed(by_group.T)
    for name, slopes in _person_slopes(fit, effects).items():
        fitted[name]["person_slopes"] = slopes
    assumed = {
        name: float(values[0])
        for name, values in parameters.fixed.items()
        if name in parameters.given or name not in fit.model.task_study.parameters
    }
    return {
        "human": {"model": fit.model.name} | ({"choice": choice} if choice else {}),
        "groups": {label: len(set(frame["person"][group == at])) for at, label in enumerate(labels)},
        "settled": fit.converged,
        "assumed": assumed,
        "stakes": parameters.stakes_of,
        "fitted": fitted,
        "unknown": _unknown(fit, assumed),
        "correlations": _correlations(fit),
        "people": people,
        "items": {name: _listed(sds) for name, sds in fit.items.spreads.items()} if fit.items else {},
    }


def _varying_labels(fit: Fit) -> list[str]:
    """Names the varying coordinates. Slopes go by number, since a term's name may hold a colon."""
    free, terms = list(fit.parameters.priors), fit.design.terms
    return [*fit.names, *(f"{free[terms[at].parameter]}_slope_{at + 1}" for at in fit.design.slopes)]


def _correlations(fit: Fit) -> dict[str, list[float]]:
    """Returns draws of each correlation between parameters or slopes that is not held at 0."""
    assert fit.population
    labels, rows = _varying_labels(fit), fit.population.factors / fit.population.spreads[..., None]
    correlations = rows @ rows.mT
    return {
        f"{labels[first]}:{labels[second]}": _listed(correlations[:, first, second])
        for first, second in np.argwhere(np.triu(correlations.any(axis=0), 1))
    }


def _person_slopes(fit: Fit, effects: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Returns, by parameter, how people differ in the slopes of its stored `effects`.

    They stay slopes of the design's columns, each a weighted sum of terms. Those of the terms themselves may
    correlate almost perfectly, as with a year and its square.
    """
    assert fit.population
    design, free, count = fit.design, list(fit.parameters.priors), len(fit.names)
    spreads, by_parameter = fit.population.spreads.T[count:], {}
    for column, label, spread in zip(design.slopes, _varying_labels(fit)[count:], spreads, strict=True):
        name = free[design.terms[column].parameter]
        weights = {
            design.terms[at].name: float(design.basis[at, column])
            for at in design.slopes
            if design.basis[at, column] and design.terms[at].name in effects.get(name, {})
        }
        if weights:
            by_parameter.setdefault(name, {})[label] = {"terms": weights, "spreads": _listed(spread)}
    return by_parameter


def _effects(fit: Fit, groups: int) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    """Returns the estimable terms other than the groups', and the people's columns that those terms read.

    Each term has a slope per unit, and the value at which the centres hold.
    """
    design, informative, names = fit.design, fit.informative, list(fit.parameters.priors)
    kept = {
        at: term
        for at, (term, known) in enumerate(zip(design.terms, design.estimable(informative), strict=True))
        if known and sum(other.parameter == term.parameter for other in design.terms[:at]) >= groups - 1
    }
    steps, slopes, effects = fit.steps, fit.in_terms.coefficients.T[design.parameters :], {}
    entries, people = stored_terms([term.parts for term in kept.values()], steps.frame, steps.first_trial)
    for (at, term), entry in zip(kept.items(), entries, strict=True):
        usual = design.values[informative[:, term.parameter], at].mean()
        effect = {"at": float(usual), "slopes": [float(f"{slope:.10g}") for slope in slopes[at]]}
        effects.setdefault(names[term.parameter], {})[term.name] = entry | effect
    return effects, people


def _unknown(fit: Fit, assumed: Mapping[str, float]) -> dict[str, Any]:
    """Returns draws from the prior of each parameter that was fixed because the trials could not show it.

    So it does for an effect that is confounded with the bias, and names that as what it is `taken_from`.
    """
    parameters, unknown = fit.parameters, {}
    model, experience = fit.model, experience_for(fit.model, fit.trials)

    def drawn(name: str) -> dict[str, Any]:
        prior: Distribution = model.parameters[name].prior or spare_prior(model, name)
        return entry_from_studies(name, prior, experience.get(name, Experience(Normal(0, 1))))

    for name, value in assumed.items():
        parameter = model.parameters[name]
        is_held = parameter.needs not in (None, *NEEDS_OF_FITS) and value == parameter.default
        is_switched_off = value == 0 and not parameter.prior
        idle = is_held and not (parameter.of_items or is_switched_off)
        if idle or (name in _OF_SIGNALS and name not in parameters.given):
            with suppress(InputError):  # A user's parameter may have no prior to draw from.
                unknown[name] = drawn(name)
    for name in confounded_with_bias(fit.steps, parameters):
        if name in unknown or name in parameters.priors:
            unknown[name] = drawn(name) | {"taken_from": model.bias, "usual": model.parameters[name].default}
    return unknown


def keep_plugin(folder: Path, name: str, plugin: Plugin) -> str:
    """Copies a user's model and the files that it imports, so that the population outlives later edits."""
    home = Path(plugin.name).parent
    for path, text in plugin.files.items():
        inside = f"{name}.py" if path == plugin.name else Path(path).relative_to(home)
        with atomically(recorded(folder, f"models/{name}/{inside}")) as draft:
            draft.write_text(text, encoding="utf-8")
    return f"models/{name}/{name}.py"


def write_fits(folder: Path, study: Study, fitted: FittedStudy, workers: int) -> None:
    """Writes each model's draws for ArviZ, and the one file that holds all their populations."""
    records = {}
    for candidate, fit in zip(study.candidates, fitted.fits, strict=True):
        name = candidate.model.name
        records[name] = population_record(fit.pooled, candidate.choice)
        write_posterior(folder, f"posterior_{name}.nc", fit.people, workers)
        if fit.pooled is not fit.people:
            write_posterior(folder, f"pooled_posterior_{name}.nc", fit.pooled, workers)
        if isinstance(source := candidate.model.sources[-1], Plugin):
            records[name]["human"]["model"] = keep_plugin(folder, name, source)
    content = {"format_version": FITTED_VERSION, "best": fitted.best.model.name, "models": records}
    content["five_are_balls"] = study.scenario.five_are_balls
    with atomically(recorded(folder, FITTED_FILE)) as draft:
        draft.write_text(json.dumps(content))
