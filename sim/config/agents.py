"""Builds a human, AI or policy from its settings, and notes which settings had an effect."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...agents.model import Agent, Model, PerCell, Value
from ..errors import InputError, suggest
from .catalogue import owners, settings_of
from .data_files import default_file, read_data
from .options import choice
from .values import parameter_value

Layer = tuple[str, Mapping[str, Any]]
"""A key prefix, and the settings under it."""


@dataclass
class Effects:
    """What became of each setting in one batch of cells."""

    used: set[str] = field(default_factory=set)
    idle: dict[str, str] = field(default_factory=dict)
    """Part of the cells, but changing nothing in them; with the reason."""
    absent: dict[str, str] = field(default_factory=dict)
    """No part of the cells; with the reason."""
    unknown: dict[str, str] = field(default_factory=dict)
    """Belongs to no model that these cells know of; with a suggestion."""


def refuse_unknown(prefix: str, node: Any, known: Any) -> None:
    if not isinstance(node, Mapping):
        raise InputError(f"{prefix} takes named entries ({', '.join(known)}), not {node!r}.")
    for name in node:
        if name not in known:
            options = [f"{prefix}.{other}" for other in known]
            raise InputError(f"Unknown setting {prefix}.{name}. {suggest(f'{prefix}.{name}', options)}")


def build_agent(
    model: Model,
    layers: list[Layer],
    effects: Effects,
    lacking: Mapping[str, str],
    chance: float = 0,
    ai: str | None = None,
) -> tuple[Agent, dict[str, str]]:
    """Later layers win. `lacking` says why a parameter's `needs` is not met.

    `ai` is the name of the run's AI, which picks among a model's shipped data files.
    Returns the agent, and the key that each value came from.
    """
    parameters, accepted = model.parameters, settings_of(model)
    given: dict[str, tuple[str, Any]] = {}
    for prefix, node in layers:
        for name, value in node.items():
            key = f"{prefix}.{name}"
            if name not in accepted:
                _note_foreign(model, key, name, effects)
            elif value is not None:
                rivals = [o for o, p in parameters.items() if p.replaces == name]
                rivals += [parameters[name].replaces or ""] if name in parameters else []
                for beaten in filter(given.__contains__, [name, *rivals]):
                    earlier = given.pop(beaten)[0]
                    effects.absent[earlier] = f"{key} takes its place"
                given[name] = key, value
    replaced = {parameters[name].replaces for name in given if name in parameters}
    values: dict[str, Value] = {}
    for name, parameter in parameters.items():
        key, value = given.get(name, (f"{model.kind}.{name}", parameter.default))
        if value is not None and name not in replaced:
            bounded = (
                replace(parameter, low=chance) if model.kind == "ai" and name == "accuracy" else parameter
            )
            values[name] = parameter_value(key, value, bounded)
    file = model.data_file
    declared = parameters | {c.key: c for c in (file.choices if file else ())}
    for name, (key, _) in given.items():
        if name in declared and (reason := lacking.get(declared[name].needs or "")):
            effects.idle[key] = reason
        else:
            effects.used.add(key)
    data = None
    if file:
        shipped = default_file(file, ai)
        chosen = {c.key: choice(*given.get(c.key, (c.key, c.names[0])), c.names) for c in file.choices}
        columns = given["columns"][1] if file.classifier and "columns" in given else ()
        data = read_data(*given.get(file.key, (f"{model.kind}.{file.key}", shipped)), file, columns, **chosen)
    agent = Agent(model, values, data)
    if agent.item_scale and "error_correlation" in given:
        correlation = values["error_correlation"]
        if np.any(correlation.values if isinstance(correlation, PerCell) else correlation != 0):
            raise InputError(
                f"{given['error_correlation'][0]} must be 0 here: the {agent.item_scale} of each item in the "
                "file already says which errors are shared."
            )
    return agent, {name: key for name, (key, _) in given.items()}


def _note_foreign(model: Model, key: str, name: str, effects: Effects) -> None:
    if holders := owners(model.kind).get(name):
        effects.absent[key] = f"{model.name} has no {name}; it belongs to {' or '.join(holders)}"
    else:
        prefix = key.removesuffix(str(name))
        own = [prefix + other for other in settings_of(model)]
        advice = suggest(key, {*own, *(prefix + other for other in owners(model.kind))})
        effects.unknown[key] = advice
