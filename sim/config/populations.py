"""Where people's parameters come from, before `human.NAME=` overrides any."""

from collections.abc import Mapping
from functools import lru_cache
from math import atanh, tanh
from statistics import NormalDist
from typing import Any

import numpy as np

from ...agents.humans._study import SHARED_ERRORS
from ...agents.model import Model, PerPerson, Value
from ...scenarios import ding_participants
from ...scenarios.empirical import DISCERNMENT_SD, shared_errors_sd
from ...scenarios.payoffs import STANDARD_STAKES
from ..errors import InputError
from .fitted_populations import Fitted, draw_count, is_fitted, read_fitted, studies_left_out
from .options import Option
from .values import parameter_value

EMPIRICAL = "empirical"
STRUCTURE = ("covariates", "effects", "correlations")
_SETTINGS = ("stakes", "source", "draw", "group", "without", "discernment_sd", *STRUCTURE)
_STAKES = Option("the stakes that per-point values belong to", STANDARD_STAKES, float, low=1e-12, high=1e13)
_DISCERNMENT_SD = Option("how far tasks differ in discernment", DISCERNMENT_SD, float, low=0, high=20)
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class _SameFitted:
    """A key under which the same people, from the same record, count as equal."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self._key = fitted, (id(fitted.record), fitted.model, fitted.draw, fitted.group)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: Any) -> bool:
        return self._key == other._key


@lru_cache(1024)
def _fitted_values(people: _SameFitted) -> dict[str, Any]:
    """Every batch asks for the same draws, and working one out takes as long as simulating it."""
    return people.fitted.values


def _values(node: Mapping[str, Any], model: Model) -> dict[str, Any]:
    source, values = node.get("source"), {}
    if source != EMPIRICAL and "without" in node:
        raise InputError("population.without leaves studies out of population=empirical. Set that too.")
    if "discernment_sd" in node and source != EMPIRICAL:
        raise InputError("population.discernment_sd varies the tasks of population=empirical. Set that too.")
    discernment_sd(node)  # A bad value is refused even where nothing is drawn.
    if fitted := Fitted.of(node, model):
        values = _fitted_values(_SameFitted(fitted))
    elif stray := [key for key in ("draw", "group") if node.get(key) is not None]:
        raise InputError(f"population.{stray[0]} needs a fitted population, as in population=outputs/pilot.")
    elif source == "priors":
        values = {name: parameter.prior for name, parameter in model.parameters.items() if parameter.prior}
    elif source == "table4":
        values = {name: PerPerson(np.array(listed)) for name, listed in ding_participants.PARAMETERS.items()}
    elif source is not None:
        raise InputError(
            f"population.source cannot be {source!r}. Choose {EMPIRICAL}, priors or table4, or give the path "
            "of a fit's folder with a slash in it, as in ./pilot."
        )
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
    """The AI's defaults: how far these people share its errors, if it can take that.

    Where the population does not say, a draw of it varies the AI's own default as real studies vary.
    """
    if SHARED_ERRORS not in ai.parameters:
        return {}
    value, default = _values(node, human).get(SHARED_ERRORS), ai.parameters[SHARED_ERRORS].default
    if value is None and node.get("draw") is not None and default is not None and abs(default) < 1:
        # Steps of the golden ratio fill the quantiles evenly, however few draws are made.
        z = NormalDist().inv_cdf((node["draw"] + 0.5) * _GOLDEN_RATIO % 1)
        value = tanh(atanh(default) + shared_errors_sd(studies_left_out(node)) * z)
    return {} if value is None else {SHARED_ERRORS: value}


def draws_held(node: Mapping[str, Any], model: Model) -> int:
    """The number of values that `population.draw` can take, for fitted or empirical people."""
    fitted = Fitted.of(node, model)
    assert fitted
    return draw_count(fitted.record)


def discernment_sd(node: Mapping[str, Any]) -> float:
    """How far discernment differs between the tasks of new studies. A fit is of one task, and so has 0."""
    usual = DISCERNMENT_SD if node.get("source") == EMPIRICAL else 0
    return float(_DISCERNMENT_SD.checked("population.discernment_sd", node.get("discernment_sd", usual)))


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
