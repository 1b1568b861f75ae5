"""Builds a human, AI or policy from its settings, and notes which settings had an effect."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...agents.model import Agent, Model, PerCell, Value
from ..errors import InputError, suggest
from .catalogue import owners, settings_of
from .data_files import default_file, read_data
from .options import choice
from .usage import SettingUsage
from .values import parameter_value

Layer = tuple[str, Mapping[str, Any]]
"""A key prefix, and the settings under it."""


def refuse_unknown(prefix: str, node: Any, known: Collection[str]) -> None:
    if not isinstance(node, Mapping):
        raise InputError(f"{prefix} takes named entries ({', '.join(known)}), not {node!r}.")
    for name in node:
        if name not in known:
            options = [f"{prefix}.{other}" for other in known]
            raise InputError(f"Unknown setting {prefix}.{name}. {suggest(f'{prefix}.{name}', options)}")


def build_agent(
    model: Model,
    layers: list[Layer],
    usage: SettingUsage,
    lacking: Mapping[str, str],
    ai: str | None = None,
) -> tuple[Agent, dict[str, str]]:
    """Later layers win. `lacking` says why a parameter's `needs` is not met.

    `ai` is the name of the run's AI, which picks among a model's shipped data files.
    Returns the agent, and the key that each value came from.
    """
    parameters, given = model.parameters, _merged(model, layers, usage)
    replaced = {parameters[name].replaces for name in given if name in parameters}
    values: dict[str, Value] = {}
    for name, parameter in parameters.items():
        key, value = given.get(name, (f"{model.kind}.{name}", parameter.default))
        if value is not None and name not in replaced:
            values[name] = parameter_value(key, value, parameter)
    file = model.data_file
    declared = parameters | {c.key: c for c in (file.choices if file else ())}
    for name, (key, _) in given.items():
        if name in declared and (reason := lacking.get(declared[name].needs or "")):
            usage.inert[key] = reason
        else:
            usage.used.add(key)
    data = None
    if file:
        key, name = given.get(file.key, (f"{model.kind}.{file.key}", default_file(file, ai)))
        chosen = {c.key: choice(*given.get(c.key, (c.key, c.names[0])), c.names) for c in file.choices}
        columns = given["columns"][1] if file.classifier and "columns" in given else ()
        data = read_data(key, name, file, columns, **chosen)
    agent = Agent(model, values, data)
    if agent.item_scale and "error_correlation" not in given:
        values["error_correlation"] = 0.0
    elif agent.item_scale and (key := given["error_correlation"][0]).startswith("population."):
        usage.used.discard(key)
        usage.inert[key] = "the items of ai.data already say which errors are shared"
        values["error_correlation"] = 0.0
    elif agent.item_scale:
        correlation = values["error_correlation"]
        if np.any(correlation.values if isinstance(correlation, PerCell) else correlation != 0):
            raise InputError(
                f"{given['error_correlation'][0]} must be 0 here: the {agent.item_scale} of each item in the "
                "file already says which errors are shared."
            )
    return agent, {name: key for name, (key, _) in given.items()}


def _merged(model: Model, layers: list[Layer], usage: SettingUsage) -> dict[str, tuple[str, Any]]:
    """For each of the model's settings that some layer gives, the key and the value that win."""
    accepted, given = settings_of(model), {}
    alternatives = [{name, p.replaces} for name, p in model.parameters.items() if p.replaces]
    for prefix, node in layers:
        for name, value in node.items():
            key = f"{prefix}.{name}"
            if name not in accepted:
                _note_foreign(model, prefix, name, usage)
            elif value is not None:
                for beaten in {name}.union(*(pair for pair in alternatives if name in pair)) & given.keys():
                    usage.absent[given.pop(beaten)[0]] = f"{key} takes its place"
                given[name] = key, value
    return given


def _note_foreign(model: Model, prefix: str, name: str, usage: SettingUsage) -> None:
    key, built_in = f"{prefix}.{name}", owners(model.kind)
    if name in built_in:
        usage.absent[key] = f"{model.name} has no {name}; it belongs to {' or '.join(built_in[name])}"
    else:
        usage.unknown[key] = suggest(key, [f"{prefix}.{own}" for own in (*settings_of(model), *built_in)])
