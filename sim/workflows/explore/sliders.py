"""A condition's sliders: their stops, from the declared bounds, and where they stand."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ....agents.distributions import Array, Distribution
from ....agents.model import PerPerson
from ....agents.parameters import Parameter
from ....scenarios.payoffs import STANDARD_STAKES
from ....scenarios.schedule import Mix, numbers
from .session import Condition

STEPS = 200
FARTHEST = 1e9
"""Stands in for an infinite bound."""


@cache
def stops(parameter: Parameter) -> Array:
    """Returns round values across the bounds: even or, if those are wide, crowded near the default."""
    low, high = max(parameter.low, -FARTHEST), min(parameter.high, FARTHEST)
    size = max(abs(parameter.default or 1), 1 / FARTHEST)
    if high - low <= max(20 * size, 1) or (parameter.integer and high - low <= 1000):
        step = 10 ** np.floor(np.log10((high - low) / 50))
        values = np.round(np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step, 12)
    else:
        first, last = np.arcsinh(np.arcsinh(np.array([low, high]) / size))
        warped = np.linspace(first, last, STEPS)
        values = np.array([float(f"{value:.2g}") for value in size * np.sinh(np.sinh(warped))] + [0])
    values = np.append(values, [low, high, low if parameter.default is None else parameter.default])
    values = np.unique(np.rint(values) if parameter.integer else values) + 0.0
    return values[(values >= parameter.limits[0]) & (values <= parameter.limits[1])]


def parameter_in(now: Condition, key: str) -> Parameter:
    """Returns a slider's parameter. A per-point default is in the scenario's points, as a typed value is."""
    parameter = now.scope.parameters[key]
    if key == "human.accuracy" and parameter.default is None:
        return replace(parameter, low=1 / now.setup.scenario.scored[0].options)
    if not parameter.per_point:
        return parameter
    usual = (parameter.default or 1) * STANDARD_STAKES / float(now.setup.scenario.stakes)
    return replace(parameter, default=float(f"{usual:.2g}"))


def _typical(value: Any) -> tuple[float, bool]:
    """Returns the median, and whether the value varies."""
    if isinstance(value, Distribution):
        return float(value.from_normal(0)), True
    if isinstance(value, PerPerson | Mix):
        return float(np.median(value.values if isinstance(value, PerPerson) else value.levels)), True
    return float(value), False


def _implied(now: Condition, key: str, parameter: Parameter) -> float:
    """Returns a setting that follows from others, as the AI derives it or as the run measured it."""
    (kind, name), block = key.split("."), now.setup.scenario.scored[0]
    value: float = now.summary.to_dict().get(f"{kind}_{name}", np.nan)
    if kind == "ai":
        typical = {other: np.array([_typical(each)[0]]) for other, each in block.ai.values.items()}
        derived = block.ai.model.prepare(typical, block.options, now.setup.scenario.levels_met(block))
        value = float(np.ravel(derived[name])[0]) if name in derived else value
    return float(stops(parameter)[0] if np.isnan(value) else value)


def slider(now: Condition, key: str) -> dict[str, Any]:
    """Returns what the page shows of one slider."""
    (kind, name), parameter = key.split("."), parameter_in(now, key)
    setup, block, typed = now.setup, now.setup.scenario.scored[0], now.request.typed.get(key)
    agents = {"human": setup.human, "ai": block.ai, "policy": block.policy}
    values = agents[kind].values if kind in agents else vars(block) | {"options": setup.scenario.options}
    is_exact = isinstance(typed, int | float)
    stated = typed if is_exact else values.get(name)
    value, varies = _typical(_implied(now, key, parameter) if stated is None else stated)
    if kind == "human" and (shift := setup.human.shifts.get(name)):
        value = float(parameter.shifted(np.array(value), numbers(shift.by)))
    if kind == "human" and parameter.per_point and not is_exact:
        stakes = float(setup.scenario.stakes)
        value *= setup.stakes_of.get(name, stakes) / stakes
    text = str(typed) if is_exact else f"{value:.4g}"
    return {
        "key": key,
        "name": name,
        "meaning": parameter.meaning,
        "position": int(np.abs(stops(parameter) - value).argmin()),
        "last": len(stops(parameter)) - 1,
        "value": text if is_exact or (name in values and not varies) else "",
        "median": f"{value:.3g}" if varies else "",
        "placeholder": "varies" if varies else "not set",
        "changed": key in now.changes,
        "idle": now.scope.idle.get(key, ""),
    }
