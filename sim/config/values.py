"""Checks one parameter's value: a number, a swept number or a distribution."""

from dataclasses import MISSING, fields
from math import isfinite
from statistics import NormalDist
from typing import Any

import numpy as np

from ...agents.distributions import BY_NAME, Distribution
from ...agents.model import PerCell, PerPerson, Value
from ...agents.parameters import Parameter
from ...scenarios.schedule import numbers
from ...scenarios.task import Task
from ..errors import InputError, suggest
from .options import choice, is_number
from .overrides import as_text

# Truncating more than this would change the distribution from the one that the user has in mind.
MOST_OUT_OF_BOUNDS = 0.01
RARE_SCORE = NormalDist().inv_cdf(1 - MOST_OUT_OF_BOUNDS)
"""That share of people lie beyond this many SDs."""
_LEAST_KEPT = 1e-6
"""A distribution's own low and high must leave at least this share of it."""
_ROUNDING = 1e-12
_LARGEST_FIELD = 1e38
"""A trial's fields are held in single precision."""


def number(key: str, value: Any, parameter: Parameter) -> float | PerCell:
    """Returns a number, or a sweep of them, and refuses any that the parameter does not allow."""
    low, high = parameter.limits
    if isinstance(value, PerCell | PerPerson):
        values = value.values
        legal = (values >= low) & (values <= high) & (values % 1 == 0 if parameter.integer else True)
        if legal.all():
            return value  # pyright: ignore[reportReturnType]
        value = values[np.argmin(legal)].item()
    if isinstance(value, list):
        raise InputError(
            f"{key} takes a number, not a [list]. To sweep it, write {key}={as_text(value)[1:-1]}."
        )
    if not is_number(value):
        raise InputError(f"{key} must be a number in {parameter.bounds}, not {as_text(value, True)}.")
    if not low <= value <= high:
        raise InputError(f"{key}={value} is out of bounds. Choose a value in {parameter.bounds}.")
    if parameter.integer and value % 1:
        raise InputError(f"{key} must be a whole number, not {value}.")
    return float(value)


def field_value(task: Task, name: str, value: Any, unit: float = 1) -> float:
    """Checks a value supplied for one of a trial's fields, and returns it as stages see it.

    `unit` is the size of one of Ding's points in the scenario's payoffs.
    """
    suppliable = [
        key for key, field in task.fields.items() if field.column and not (field.setting or field.formula)
    ]
    if name not in suppliable:
        raise InputError(f"A trial's {name} cannot be given. {suggest(name, suppliable)}")
    field = task.fields[name]
    if field.empty is not None and (value is None or value == field.empty):
        return field.empty
    low, high = (0, 1) if field.kind in ("flag", "share") else (-_LARGEST_FIELD, _LARGEST_FIELD)
    value = float(value) if isinstance(value, bool | np.bool_) else value
    checked = numbers(number(name, value, Parameter("", None, low, high, integer=field.kind == "flag")))
    return checked / unit if field.kind == "points" else checked


def distribution(key: str, node: dict[str, Any]) -> Distribution:
    """Returns the distribution for settings such as {dist: lognormal, median: 0.4, sd: 0.4}."""
    if "dist" not in node:
        raise InputError(
            f"{key}: a distribution is written whole, as in {{dist:lognormal,median:0.4,sd:0.4}}."
        )
    family = BY_NAME[choice(f"{key}.dist", node["dist"], list(BY_NAME))]
    given = {name: value for name, value in node.items() if name != "dist"}
    names = [field.name for field in fields(family)]
    for name, value in given.items():
        if name not in names:
            raise InputError(
                f"{key}: a {node['dist']} distribution has no {name}. {suggest(str(name), names)}"
            )
        if not (is_number(value) and isfinite(value)):
            raise InputError(f"{key}.{name} must be a finite number, not {value!r}.")
    if missing := [f.name for f in fields(family) if f.default is MISSING and f.name not in given]:
        raise InputError(f"{key}: a {node['dist']} distribution needs {' and '.join(missing)}.")
    spread = family(**{name: float(value) for name, value in given.items()})
    if fault := spread.fault():
        raise InputError(f"{key}: {node['dist']} {fault}.")
    return spread


def parameter_value(key: str, value: Any, parameter: Parameter) -> Value:
    """Returns the checked number, or the distribution truncated to the parameter's bounds."""
    if isinstance(value, dict):
        value = distribution(key, value)
    if not isinstance(value, Distribution):
        return number(key, value, parameter)
    bounded = value.within(*parameter.limits)
    mass_as_typed = 1 - sum(value.tails(value.low, value.high))
    mass_in_bounds = 1 - sum(value.tails(bounded.low, bounded.high))
    if mass_as_typed < _LEAST_KEPT:
        raise InputError(f"{key}: low and high leave almost none of the distribution.")
    # A uniform has no tails to trim: its ends were typed, so they must be in bounds.
    is_cut_uniform = type(value) is BY_NAME["uniform"] and mass_in_bounds < mass_as_typed - _ROUNDING
    if mass_in_bounds < mass_as_typed * (1 - MOST_OUT_OF_BOUNDS) or is_cut_uniform:
        outside = min(1 - mass_in_bounds / mass_as_typed, 1)
        raise InputError(
            f"{key}: {outside:.1%} of this distribution lies outside {parameter.bounds}. "
            "Narrow it, or truncate it with low and high."
        )
    return bounded


def task_setting(key: str, value: Any, parameter: Parameter) -> float | PerCell:
    """Checks a number of a task's SCENARIO. One that can only be 0 or 1 may be typed as false or true."""
    is_flag = parameter.integer and parameter.limits == (0, 1)
    return number(key, int(value) if is_flag and isinstance(value, bool) else value, parameter)
