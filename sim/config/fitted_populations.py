"""A population that was fitted: a fit's record, or the empirical one, and the people that it describes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import exp
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.distributions import FAR, Distribution, LogitNormal, LogNormal, Normal, Tabulated, Uniform
from ...agents.humans import _study
from ...agents.maths import logistic, logit
from ...agents.model import Model
from ...agents.parameters import Parameter
from ...scenarios import empirical
from ..engine.streams import name_bits
from ..errors import InputError, one_line
from .options import choice, whole_number
from .studies import studies_of
from .values import describe, distribution

FITTED_FILE = "population.json"
FITTED_VERSION = 3
_DRAWS = 500
"""As many as a fit keeps."""


def is_fitted(node: Mapping[str, Any]) -> bool:
    """Whether the population's settings name a fit's folder."""
    source = node.get("source")
    return source not in (None, "priors", "table4") and Path(str(source)).name != source


def read_fitted(folder: str) -> dict[str, Any]:
    """A fit's record of its populations. Do not change it: it is shared."""
    path = Path(folder).expanduser() / FITTED_FILE
    if not path.is_file():
        raise InputError(f"population: {folder} is not a finished fit's folder: it has no {FITTED_FILE}.")
    return _parsed(path, path.stat().st_mtime_ns)


@lru_cache(8)
def _parsed(path: Path, changed: int) -> dict[str, Any]:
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
    """The settings and name of the fit's model with the most evidence."""
    record = read_fitted(folder)
    node = dict(record["models"][record["best"]]["human"])
    if node["model"].endswith(".py"):
        node["model"] = str(Path(folder) / node["model"])
    return node, record["best"]


def entry_from_studies(
    name: str, prior: Distribution, experience: empirical.Experience, ceiling: float | None = None
) -> dict[str, Any]:
    """A parameter's entry in a record, in which each draw is a study that might be run."""
    scores = np.random.default_rng(int(name_bits(name))).standard_normal((2, _DRAWS // 2))
    first, second = np.concatenate([scores, -scores], axis=1)
    spreads = experience.spread.from_normal(second) if experience.spread else np.zeros(_DRAWS)
    centres = experience.centre.from_normal(first)[:, None]
    if ceiling is not None:
        grid = np.linspace(-FAR, FAR, 1401)
        centres = np.minimum(centres, grid[prior.from_normal(grid) <= ceiling].max())
    return {"prior": describe(prior), "centres": centres.tolist(), "spreads": spreads.tolist()}


@lru_cache(8)
def _empirical(model: Model, without: tuple[str, ...], written: int) -> dict[str, Any]:
    """The record of the empirical population. `written` keeps an edited file of studies out of the cache."""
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
    models = read_fitted(folder)["models"]
    if model.name not in models:
        raise InputError(
            f"population: {folder} holds a fit of {' and '.join(models)}, not of {model.name}. "
            "Choose that human, or fit this one."
        )
    record = models[model.name]
    if not record.get("settled", True):
        raise InputError(
            f"population: the fit of {model.name} in {folder} did not settle, so its people would be wrong. "
            "Fit it again with fewer parameters that differ between people, by shared=, or with another seed."
        )
    rule = record["human"].get("choice", "logistic")
    if rule != "logistic" and all(source.name != f"choices.{rule}" for source in model.sources):
        raise InputError(f"population: {folder} was fitted with human.choice={rule}. Set that too.")
    if lost := [name for name in record["fitted"] if name not in parameters_of(model)]:
        raise InputError(
            f"population: {folder} was fitted with {lost[0]}, which {model.name} lacks in this task."
        )
    if (
        "ask_confidence" in model.parameters
        and "heed" in record["fitted"]
        and read_fitted(folder)["format_version"] < 3
    ):
        # That heed was fitted with a request for help read as a confidence of 0.
        record = record | {"assumed": record["assumed"] | {"ask_confidence": 0.0}}
    if "unknown" not in record and record["assumed"].get("heed") == 1:
        # Format 1 did not mark the heed that it had to assume where there were no signals.
        heed = entry_from_studies("heed", Uniform(low=0, high=1), empirical.Experience(Normal(0, 1)))
        return record | {"unknown": {"heed": heed}}
    return record


def parameters_of(model: Model) -> dict[str, Parameter]:
    """All that a population describes: the person's own, their use of rating scales, and shared errors."""
    return _study.PARAMETERS | model.parameters


@dataclass(frozen=True, eq=False)
class Fitted:
    """The people of one posterior draw, or without one, of the posterior's mean."""

    record: Mapping[str, Any]
    model: Model
    draw: int | None
    group: str | None

    @classmethod
    def of(cls, node: Mapping[str, Any], model: Model) -> "Fitted | None":
        """From the population's settings."""
        if node.get("source") == "empirical":
            without = node.get("without", [])
            without = without if isinstance(without, list) else [without]
            record = _empirical(model, tuple(map(str, without)), studies_of(model).written)
        elif is_fitted(node):
            record = _record(node["source"], model)
        else:
            return None
        draw, group = node.get("draw"), node.get("group")
        if draw is not None:
            count = len(next(iter(record["fitted"].values()))["spreads"])
            draw = whole_number("population.draw", draw, 0, count - 1)
        if group is not None:
            group = choice("population.group", str(group), list(record["groups"]))
        return cls(record, model, draw, group)

    def selected_draws(self, draws: list[Any]) -> Any:
        """The draws that count."""
        return np.array(draws if self.draw is None else [draws[self.draw]])

    def prior(self, name: str, entry: Mapping[str, Any]) -> Distribution:
        prior = distribution(f"{FITTED_FILE}: {name}", entry["prior"])
        return prior.within(*parameters_of(self.model)[name].limits)

    @cached_property
    def values(self) -> dict[str, Any]:
        """By parameter, with every term of its effects at the fit's mean."""
        parameters, groups = parameters_of(self.model), self.record["groups"]
        shares = np.array([size * (self.group in (None, name)) for name, size in groups.items()], dtype=float)
        values = {name: value for name, value in self.record["assumed"].items() if name in parameters}
        for name, entry in self.record["fitted"].items():
            values[name] = self._value(name, entry, shares / shares.sum())
        for name, entry in self.record.get("unknown", {}).items():
            if self.draw is not None and name in parameters:
                values[name] = self._value(name, entry, np.ones(1))
        return values

    def _value(self, name: str, entry: Mapping[str, Any], shares: Any) -> Any:
        centres, prior = self.selected_draws(entry["centres"]).mean(0), self.prior(name, entry)
        centre = float(shares @ centres)
        spread = float(
            np.sqrt(np.mean(self.selected_draws(entry["spreads"]) ** 2) + shares @ (centres - centre) ** 2)
        )
        integer = parameters_of(self.model)[name].integer
        if spread < 1e-9:
            value = float(prior.from_normal(centre))
            return round(value) if integer else value
        if named := _moved(prior, centre, spread):
            return named
        return Tabulated.of(lambda z: prior.from_normal(centre + spread * z).clip(prior.low, prior.high))


def _moved(prior: Distribution, centre: float, spread: float) -> Distribution | None:
    """The distribution of prior.from_normal(centre + spread·z), if it has a name."""
    if sum(prior.tails(prior.low, prior.high)) < 1e-9:
        match prior:
            case Normal(mean, sd):
                return replace(prior, mean=mean + sd * centre, sd=sd * spread)
            case LogNormal(median, sd):
                return replace(prior, median=median * exp(sd * centre), sd=sd * spread)
            case LogitNormal(median, sd):
                return replace(prior, median=logistic(logit(median) + sd * centre), sd=sd * spread)
    return None
