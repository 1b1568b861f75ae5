"""Where people's parameters come from, before `human.NAME=` overrides any."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from math import exp
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.distributions import Distribution, LogitNormal, LogNormal, Normal
from ...agents.maths import logistic, logit
from ...agents.model import Model, PerPerson
from ...agents.parameters import Parameter
from ...scenarios import ding_participants, empirical
from ...scenarios.payoffs import STANDARD_STAKES
from ..engine.streams import name_bits
from ..errors import InputError, one_line
from .options import Option, choice, whole_number
from .values import describe, distribution

FITTED_FILE = "population.json"
FITTED_VERSION = 1
_STAKES = Option("the stakes that per-point values belong to", STANDARD_STAKES, float, low=1e-12, high=1e13)
_SETTINGS = ("stakes", "source", "draw", "group", "without")
_STUDIES = 500
_LISTED_PEOPLE = 2**14


def population_values(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """By parameter. They are unchecked, and the model may lack some of them."""
    source, values = node.get("source"), {}
    if source != "empirical" and "without" in node:
        raise InputError("population.without leaves studies out of population=empirical. Set that too.")
    if is_fitted(node) or source == "empirical":
        values = _fitted(node, model)
    elif stray := [key for key in ("draw", "group") if node.get(key) is not None]:
        raise InputError(f"population.{stray[0]} needs a fitted population, as in population=outputs/pilot.")
    elif source and choice("population.source", source, ("priors", "table4")) == "priors":
        values = {name: parameter.prior for name, parameter in model.parameters.items() if parameter.prior}
    elif source:
        values = {name: PerPerson(np.array(own)) for name, own in ding_participants.PARAMETERS.items()}
    return values | {name: value for name, value in node.items() if name not in _SETTINGS}


def population_ai(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    return {}


def stakes_of(node: Mapping[str, Any], model: Model, origins: Mapping[str, str]) -> dict[str, float]:
    """The stakes that each per-point value belongs to. `origins` has the key that each value came from.

    A value typed as human.NAME is left out, since it is in the scenario's own points.
    """
    stated = float(_STAKES.checked("population.stakes", node.get("stakes", STANDARD_STAKES)))
    fitted = read_fitted(node["source"])["models"][model.name]["stakes"] if is_fitted(node) else {}
    stakes = {}
    for name in (name for name, parameter in model.parameters.items() if parameter.per_point):
        if name not in origins:
            stakes[name] = STANDARD_STAKES
        elif origins[name] == f"population.{name}":
            stakes[name] = stated if name in node else fitted.get(name, stated)
    return stakes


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
    if version != FITTED_VERSION:
        raise InputError(
            f"{path} has format version {version}; this trustsim reads {FITTED_VERSION}. Upgrade."
        )
    return record


def fitted_human(folder: str) -> tuple[dict[str, Any], str]:
    """The settings and name of the fit's model with the most evidence."""
    record = read_fitted(folder)
    node = dict(record["models"][record["best"]]["human"])
    if node["model"].endswith(".py"):
        node["model"] = str(Path(folder) / node["model"])
    return node, record["best"]


def _empirical(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """As a fit's record, in which each draw is a study that might be run."""
    without = node.get("without", [])
    without = without if isinstance(without, list) else [without]
    known = empirical.experience(
        [choice("population.without", name, list(empirical.studies())) for name in without]
    )
    fitted = {}
    for name, (centre, spread) in known.items():
        scores = np.random.default_rng(int(name_bits(name))).standard_normal((2, _STUDIES // 2))
        first, second = np.concatenate([scores, -scores], axis=1)
        if (parameter := model.parameters.get(name)) and parameter.prior:
            fitted[name] = {
                "prior": describe(parameter.prior),
                "centres": centre.from_normal(first)[:, None],
                "spreads": spread.from_normal(second) if spread else 0 * second,
            }
    return {"human": {"model": empirical.MODEL}, "groups": {"all": 1}, "assumed": {}, "fitted": fitted}


def _fitted(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    folder = node["source"]
    models = (
        {empirical.MODEL: _empirical(node, model)} if folder == "empirical" else read_fitted(folder)["models"]
    )
    if model.name not in models:
        raise InputError(
            f"population: {folder} holds a fit of {' and '.join(models)}, not of {model.name}. "
            "Choose that human, or fit this one."
        )
    fit = models[model.name]
    rule = fit["human"].get("choice", "logistic")
    if rule != "logistic" and all(source.name != f"choices.{rule}" for source in model.sources):
        raise InputError(f"population: {folder} was fitted with human.choice={rule}. Set that too.")
    if lost := [name for name in fit["fitted"] if name not in model.parameters]:
        raise InputError(
            f"population: {folder} was fitted with {lost[0]}, which {model.name} lacks in this task."
        )

    count = len(next(iter(fit["fitted"].values()))["spreads"])
    draws = slice(None)
    if node.get("draw") is not None:
        draws = [whole_number("population.draw", node["draw"], 0, count - 1)]
    shares = np.array(list(fit["groups"].values()), dtype=float)
    if node.get("group") is not None:
        chosen = choice("population.group", str(node["group"]), list(fit["groups"]))
        shares = np.array([name == chosen for name in fit["groups"]], dtype=float)
    shares /= shares.sum()
    values = {name: value for name, value in fit["assumed"].items() if name in model.parameters}
    for name, entry in fit["fitted"].items():
        centres = np.array(entry["centres"])[draws].mean(0)
        centre = shares @ centres
        spread = np.sqrt(np.mean(np.array(entry["spreads"])[draws] ** 2) + shares @ (centres - centre) ** 2)
        prior = distribution(f"{FITTED_FILE}: {name}", entry["prior"])
        parameter = model.parameters[name]
        values[name] = (
            _moved(prior, float(centre), float(spread), name, parameter)
            if spread
            else float(prior.within(*parameter.limits).from_normal(centre))
        )
    return values


def _moved(prior: Distribution, centre: float, spread: float, name: str, parameter: Parameter) -> Any:
    """The distribution of prior.from_normal(centre + spread·z)."""
    prior = prior.within(*parameter.limits)
    if sum(prior.tails(prior.low, prior.high)) < 1e-9:
        match prior:
            case Normal(mean, sd):
                return replace(prior, mean=mean + sd * centre, sd=sd * spread)
            case LogNormal(median, sd):
                return replace(prior, median=median * exp(sd * centre), sd=sd * spread)
            case LogitNormal(median, sd):
                return replace(prior, median=logistic(logit(median) + sd * centre), sd=sd * spread)
    # No named distribution has this shape, so the people are listed.
    scores = np.random.default_rng(int(name_bits(name))).standard_normal(_LISTED_PEOPLE)
    values = np.clip(prior.from_normal(centre + spread * scores), prior.low, prior.high)
    return PerPerson(np.rint(values) if parameter.integer else values)
