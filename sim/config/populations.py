"""Where people's parameters come from, before `human.NAME=` overrides any."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agents.humans._study import SHARED_ERRORS
from ...agents.model import Model, PerPerson, Value
from ...scenarios import ding_participants
from ...scenarios.payoffs import STANDARD_STAKES
from ..errors import InputError
from .fitted_populations import Fitted, is_fitted, read_fitted
from .options import Option, choice
from .values import parameter_value

STRUCTURE = ("covariates", "effects", "correlations")
_SETTINGS = ("stakes", "source", "draw", "group", "without", *STRUCTURE)
_STAKES = Option("the stakes that per-point values belong to", STANDARD_STAKES, float, low=1e-12, high=1e13)


def _values(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    source, values = node.get("source"), {}
    if source != "empirical" and "without" in node:
        raise InputError("population.without leaves studies out of population=empirical. Set that too.")
    if fitted := Fitted.of(node, model):
        values = fitted.values
    elif stray := [key for key in ("draw", "group") if node.get(key) is not None]:
        raise InputError(f"population.{stray[0]} needs a fitted population, as in population=outputs/pilot.")
    elif source and choice("population.source", source, ("priors", "table4")) == "priors":
        values = {name: parameter.prior for name, parameter in model.parameters.items() if parameter.prior}
    elif source:
        values = {name: PerPerson(np.array(listed)) for name, listed in ding_participants.PARAMETERS.items()}
    return values | {name: value for name, value in node.items() if name not in _SETTINGS}


def population_values(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """The population's values of the person's parameters. They are unchecked, and the model may lack some."""
    of_study = model.task_study.parameters
    return {name: value for name, value in _values(node, model).items() if name not in of_study}


def population_ratings(node: Mapping[str, Any], model: Model) -> dict[str, Value]:
    """How the people use rating scales, as far as the population says."""
    of_study = model.task_study.parameters
    return {
        name: parameter_value(f"population.{name}", value, of_study[name])
        for name, value in _values(node, model).items()
        if name in of_study and name != SHARED_ERRORS
    }


def population_ai(node: Mapping[str, Any], human: Model, ai: Model) -> dict[str, Any]:
    """The AI's defaults: how far these people share its errors, if it can take that."""
    value = _values(node, human).get(SHARED_ERRORS)
    return {SHARED_ERRORS: value} if value is not None and SHARED_ERRORS in ai.parameters else {}


def stakes_of(node: Mapping[str, Any], model: Model, origins: Mapping[str, str]) -> dict[str, float]:
    """The stakes that each per-point value belongs to. `origins` has the key that each value came from.

    A value typed as human.NAME is left out, since it is in the scenario's own points.
    """
    stated = float(_STAKES.checked("population.stakes", node.get("stakes", STANDARD_STAKES)))
    fitted = read_fitted(node["source"])["models"][model.name]["stakes"] if is_fitted(node) else {}
    stakes = {}
    for name, parameter in model.parameters.items():
        if not parameter.per_point:
            continue
        if name not in origins:
            stakes[name] = STANDARD_STAKES
        elif origins[name] == f"population.{name}":
            stakes[name] = stated if name in node else fitted.get(name, stated)
    return stakes
