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


def number(key: str, value: Any, parameter: Parameter) -> float | PerCell:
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
    """A value supplied for one of a trial's fields, as stages see it. `unit` is one of Ding's points."""
    open_to = [n for n, f in task.fields.items() if f.column and not (f.setting or f.formula)]
    if name not in open_to:
        raise InputError(f"A trial's {name} cannot be given. {suggest(name, open_to)}")
    field = task.fields[name]
    if field.empty is not None and (value is None or value == field.empty):
        return field.empty
    low, high = (0, 1) if field.kind in ("flag", "share") else (-1e38, 1e38)
    value = float(value) if isinstance(value, bool | np.bool_) else value
    checked = numbers(number(name, value, Parameter("", None, low, high, integer=field.kind == "flag")))
    return checked / unit if field.kind == "points" else checked


def distribution(key: str, node: dict[str, Any]) -> Distribution:
    """From settings such as {dist: lognormal, median: 0.4, sd: 0.4}."""
    if "dist" not in node:
        raise InputError(
            f"{key}: a distribution is written whole, as in {{dist:lognormal,median:0.4,sd:0.4}}."
        )
    kind = BY_NAME[choice(f"{key}.dist", node["dist"], list(BY_NAME))]
    given = {name: value for name, value in node.items() if name != "dist"}
    names = [field.name for field in fields(kind)]
    for name, value in given.items():
        if name not in names:
            raise InputError(
                f"{key}: a {node['dist']} distribution has no {name}. {suggest(str(name), names)}"
            )
        if not (is_number(value) and isfinite(value)):
            raise InputError(f"{key}.{name} must be a finite number, not {value!r}.")
    if missing := [f.name for f in fields(kind) if f.default is MISSING and f.name not in given]:
        raise InputError(f"{key}: a {node['dist']} distribution needs {' and '.join(missing)}.")
    made = kind(**{name: float(value) for name, value in given.items()})
    if fault := made.fault():
        raise InputError(f"{key}: {node['dist']} {fault}.")
    return made


def describe(spread: Distribution) -> dict[str, Any]:
    """The settings that `distribution` would turn into this."""
    arguments = {name: value for name, value in vars(spread).items() if isfinite(value)}
    return {"dist": type(spread).__name__.lower(), **arguments}


def parameter_value(key: str, value: Any, parameter: Parameter) -> Value:
    if isinstance(value, dict):
        value = distribution(key, value)
    if not isinstance(value, Distribution):
        return number(key, value, parameter)
    bounded = value.within(*parameter.limits)
    own, kept = (1 - sum(value.tails(each.low, each.high)) for each in (value, bounded))
    if own < 1e-6:
        raise InputError(f"{key}: low and high leave almost none of the distribution.")
    if kept < own * (1 - MOST_OUT_OF_BOUNDS) or (type(value) is BY_NAME["uniform"] and kept < own - 1e-12):
        raise InputError(
            f"{key}: {min(1 - kept / own, 1):.1%} of this distribution lies outside {parameter.bounds}. "
            "Narrow it, or truncate it with low and high."
        )
    return bounded
