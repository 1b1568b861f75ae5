"""Populations that come from fits: that of a fit's folder, and the empirical one from real studies.

Both are described by a record, as in a fit's population.json. For each fitted parameter it holds the
prior, and posterior draws of each group's centre and of the spread between people. A person's value is

    prior.from_normal(centre + spread·z),  with z standard normal.

Effects add to that centre. Each of a parameter's `person_slopes` adds its spread times another such z, times
a weighted sum of terms, each measured from the person's mean.

A parameter that the trials could not show is `unknown`, and each draw gives it a value from other studies.
Where the trials showed only its sum with the bias, what a draw adds to it is `taken_from` that bias, and
without a draw it has its `usual` value in the same way.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from math import exp
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from ...agents.distributions import (
    FAR,
    Array,
    Distribution,
    LogitNormal,
    LogNormal,
    Normal,
    Tabulated,
    Uniform,
    describe,
)
from ...agents.maths import logistic, logit
from ...agents.model import Model
from ...agents.parameters import Parameter
from ...scenarios import empirical
from ..engine.streams import name_bits
from ..errors import InputError, one_line
from .options import choice, whole_number
from .studies import studies_of
from .values import distribution

FITTED_FILE = "population.json"
FITTED_VERSION = 4
_DRAWS = 500
"""The number of draws in a record, which is as many as a fit keeps."""
_STRATA = 20
_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / _DRAWS) for rank in range(_DRAWS)])
_CEILING_GRID = np.linspace(-FAR, FAR, 1401)
"""The centres, 0.01 apart, among which the highest one under a parameter's ceiling is sought."""
_NEGLIGIBLE = 1e-9
"""A spread or a truncated share below this counts as none."""


def is_fitted(node: Mapping[str, Any]) -> bool:
    """Whether the population's settings name a fit's folder. Unlike a built-in source, that has a slash."""
    source = node.get("source")
    return isinstance(source, str) and Path(source).name != source


def studies_left_out(node: Mapping[str, Any]) -> list[str]:
    """Returns the names in `population.without`, which may be one name or a list."""
    without = node.get("without", [])
    return [str(name) for name in (without if isinstance(without, list) else [without])]


def draw_count(record: Mapping[str, Any]) -> int:
    """Returns the number of posterior draws in one model's record."""
    return len(next(iter(record["fitted"].values()))["spreads"])


def read_fitted(folder: str) -> dict[str, Any]:
    """Returns the contents of a fit's population.json. Do not change them: they are shared."""
    path = Path(folder).expanduser() / FITTED_FILE
    if not path.is_file():
        raise InputError(f"population: {folder} is not a finished fit's folder: it has no {FITTED_FILE}.")
    return _parsed(path, path.stat().st_mtime_ns)


@lru_cache(8)
def _parsed(path: Path, modified: int) -> dict[str, Any]:
    """Reads the file. `modified` only keeps an edited file out of the cache."""
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"population: {path} cannot be read: {one_line(error)}") from None
    if version not in range(1, FITTED_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}; this trustsim reads up to {FITTED_VERSION}. Upgrade."
        )
    return record


def fitted_human(folder: str) -> tuple[dict[str, Any], str]:
    """Returns the settings and the name of the fit's model with the most evidence."""
    record = read_fitted(folder)
    node = dict(record["models"][record["best"]]["human"])
    if node["model"].endswith(".py"):
        node["model"] = str(Path(folder) / node["model"])
    return node, record["best"]


def _stratified(rng: np.random.Generator) -> Array:
    """Returns evenly spaced normal quantiles, in an order that spreads each run of `_STRATA` of them evenly.

    A command takes only the first hundred or so, and random ones would misjudge its interval by chance.
    """
    ranks = rng.permuted(np.arange(_DRAWS).reshape(_STRATA, -1), axis=1).T
    return _QUANTILES[rng.permuted(ranks, axis=1).ravel()]


def entry_from_studies(
    name: str, prior: Distribution, experience: empirical.Experience, ceiling: float | None = None
) -> dict[str, Any]:
    """Returns a parameter's entry in a record, in which each draw is a study that might be run.

    `experience` says how the centre and the spread vary between studies. No centre passes `ceiling`. The
    draws are seeded by `name`, so they are the same in every run.
    """
    rng = np.random.default_rng(int(name_bits(name)))
    centre_z, spread_z = _stratified(rng), _stratified(rng)
    spreads = experience.spread.from_normal(spread_z) if experience.spread else np.zeros(_DRAWS)
    centres = experience.centre.from_normal(centre_z)[:, None]
    if ceiling is not None:
        centres = np.minimum(centres, _CEILING_GRID[prior.from_normal(_CEILING_GRID) <= ceiling].max())
    return {"prior": describe(prior), "centres": centres.tolist(), "spreads": spreads.tolist()}


@lru_cache(8)
def _empirical(model: Model, without: tuple[str, ...], written: int) -> dict[str, Any]:
    """Returns the record of the empirical population, from all studies but those in `without`.

    `written` only keeps an edited file of studies out of the cache.
    """
    studies = studies_of(model)
    if not studies.fits:
        raise InputError(
            f"population=empirical needs a model that was fitted to real studies, and {model.name} was not. "
            f"Leave population= out, or choose human={empirical.DEFAULT_HUMAN}."
        )
    for name in without:
        choice("population.without", name, list(studies.fits))
    if set(without) == set(studies.fits):
        raise InputError("population.without leaves no study. For the priors alone, use population=wide.")
    fitted = {
        name: entry_from_studies(name, prior, experience, model.parameters[name].ceiling)
        for name, experience in studies.experience(without).items()
        if (prior := model.parameters[name].prior)
    }
    return {"human": {}, "groups": {"all": 1}, "assumed": {}, "fitted": fitted}


def _record(folder: str, model: Model) -> dict[str, Any]:
    """Returns a fit's record of this model, and refuses one that would give the wrong people."""
    models = read_fitted(folder)["models"]
    if model.name not in models:
        raise InputError(
            f"population: {folder} holds a fit of {' and '.join(models)}, not of {model.name}. "
            "Choose that human, or fit this one."
        )
    record = models[model.name]
    if not record.get("settled", True):
        raise InputError(
            f"population: the fit of {model.name} in {folder} did not converge, so its people would be "
            "wrong. Fit it again with fewer parameters that differ between people, by shared=, or with "
            "another seed."
        )
    rule = record["human"].get("choice", "logistic")
    if rule != "logistic" and all(source.name != f"choices.{rule}" for source in model.sources):
        raise InputError(f"population: {folder} was fitted with human.choice={rule}. Set that too.")
    if lost := [name for name in record["fitted"] if name not in parameters_of(model)]:
        raise InputError(
            f"population: {folder} was fitted with {lost[0]}, which {model.name} lacks in this task."
        )
    return _migrated(record, read_fitted(folder)["format_version"], model)


def _migrated(record: dict[str, Any], version: int, model: Model) -> dict[str, Any]:
    """Returns a record of any format with what the current format would have said."""
    described = record["fitted"].keys() | record["assumed"].keys()
    added = {
        name: parameter.formerly
        for name, parameter in model.parameters.items()
        if parameter.formerly is not None and name not in described
    }
    record = record | {"assumed": record["assumed"] | added}
    if version < 3 and "ask_confidence" in model.parameters and "heed" in record["fitted"]:
        # That heed was fitted with a request for help read as a confidence of 0.
        record = record | {"assumed": record["assumed"] | {"ask_confidence": 0.0}}
    if "unknown" not in record and record["assumed"].get("heed") == 1:
        # Format 1 did not mark the heed that it had to assume where there were no signals.
        heed = entry_from_studies("heed", Uniform(low=0, high=1), empirical.Experience(Normal(0, 1)))
        return record | {"unknown": {"heed": heed}}
    return record


@cache
def parameters_of(model: Model) -> dict[str, Parameter]:
    """Returns all that a population describes: the model's parameters, rating scales and shared errors."""
    return model.task_study.parameters | model.parameters


@dataclass(frozen=True, eq=False)
class Fitted:
    """The people of one posterior draw, or without one, of the posterior's mean."""

    record: Mapping[str, Any]
    model: Model
    draw: int | None
    group: str | None

    @classmethod
    def of(cls, node: Mapping[str, Any], model: Model) -> "Fitted | None":
        """Returns the people that the population's settings name, or None if they come from no fit."""
        if node.get("source") == "empirical":
            record = _empirical(model, tuple(studies_left_out(node)), studies_of(model).written)
        elif is_fitted(node):
            record = _record(node["source"], model)
        else:
            return None
        draw, group = node.get("draw"), node.get("group")
        if draw is not None:
            draw = whole_number("population.draw", draw, 0, draw_count(record) - 1)
        if group is not None:
            from .levels import find_level  # It needs pandas, which a plain population does without.

            key, groups = "population.group", list(record["groups"])
            group = choice(key, find_level(key, group, groups) or str(group), groups)
        return cls(record, model, draw, group)

    def selected_draws(self, draws: list[Any]) -> Any:
        """Returns the chosen draw, or all of them if none was chosen, along the first axis.

        The draws of an unknown parameter repeat, since chains may keep more than it has.
        """
        return np.array(draws if self.draw is None else [draws[self.draw % len(draws)]])

    def prior(self, name: str, entry: Mapping[str, Any]) -> Distribution:
        """Returns the prior that the parameter was fitted under, truncated to its limits."""
        prior = distribution(f"{FITTED_FILE}: {name}", entry["prior"])
        return prior.within(*parameters_of(self.model)[name].limits)

    @cached_property
    def values(self) -> dict[str, Any]:
        """Each parameter's number or distribution, with every term of its effects at the fit's mean."""
        parameters, groups = parameters_of(self.model), self.record["groups"]
        shares = np.array([size * (self.group in (None, name)) for name, size in groups.items()], dtype=float)
        values = {name: value for name, value in self.record["assumed"].items() if name in parameters}
        for name, entry in self.record["fitted"].items():
            values[name] = self._value(name, entry, shares / shares.sum())
        for name, entry in self.record.get("unknown", {}).items():
            drawn = self.draw is not None and name in parameters
            if (bias := entry.get("taken_from")) in values:
                effect = _median(self._value(name, entry, np.ones(1))) if drawn else entry["usual"]
                change = effect - _median(values[name])
                values[name], values[bias] = _moved(values[name], change), _moved(values[bias], -change)
            elif drawn:
                values[name] = self._value(name, entry, np.ones(1))
        return values

    def _value(self, name: str, entry: Mapping[str, Any], shares: Any) -> Any:
        """Returns one parameter's distribution over the groups, which are mixed in these shares.

        The variance of the mixture is that within groups plus that between their centres.
        """
        centres, prior = self.selected_draws(entry["centres"]).mean(0), self.prior(name, entry)
        centre = float(shares @ centres)
        variances = np.mean(self.selected_draws(entry.get("group_spreads", entry["spreads"])) ** 2, axis=0)
        within_groups = shares @ variances if "group_spreads" in entry else variances
        spread = float(np.sqrt(within_groups + shares @ (centres - centre) ** 2))
        integer = parameters_of(self.model)[name].integer
        if spread < _NEGLIGIBLE:
            value = float(prior.from_normal(centre))
            return round(value) if integer else value
        if named := _named_distribution(prior, centre, spread):
            return named
        return Tabulated.of(lambda z: prior.from_normal(centre + spread * z).clip(prior.low, prior.high))


def _median(value: float | Distribution) -> float:
    return float(value.from_normal(np.zeros(1))[0]) if isinstance(value, Distribution) else value


def _moved(value: float | Distribution, by: float) -> float | Distribution:
    """Returns a number, or a distribution between people, with `by` added for everyone."""
    if not isinstance(value, Distribution):
        return value + by
    if isinstance(value, Normal):
        return replace(value, mean=value.mean + by)
    return Tabulated.of(lambda z: value.from_normal(z) + by)


def _named_distribution(prior: Distribution, centre: float, spread: float) -> Distribution | None:
    """Returns the distribution of prior.from_normal(centre + spread·z), if it has a name."""
    if sum(prior.tails(prior.low, prior.high)) < _NEGLIGIBLE:
        match prior:
            case Normal(mean, sd):
                return replace(prior, mean=mean + sd * centre, sd=sd * spread)
            case LogNormal(median, sd):
                return replace(prior, median=median * exp(sd * centre), sd=sd * spread)
            case LogitNormal(median, sd):
                return replace(prior, median=logistic(logit(median) + sd * centre), sd=sd * spread)
    return None
