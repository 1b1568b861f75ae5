"""Builds a human, AI or policy from its settings, and records which of them were used."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...agents.model import Agent, Model, PerCell, Value
from ..errors import InputError, suggest
from .catalogue import owners, settings_of
from .data_files import Packed, default_file, read_data
from .dotted_keys import refuse_dotted
from .options import choice
from .usage import SettingUsage
from .values import parameter_value

Layer = tuple[str, Mapping[str, Any]]
"""A key prefix, and the settings under it."""


class _Setting(NamedTuple):
    """A value, with the full key that gave it, for messages to name."""

    key: str
    value: Any


def refuse_unknown(prefix: str, node: Any, known: Collection[str]) -> None:
    """Refuses the settings under `prefix` unless they are a mapping with only `known` names."""
    if not isinstance(node, Mapping):
        raise InputError(f"{prefix} takes named entries ({', '.join(known)}), not {node!r}.")
    for name in node:
        if name not in known:
            if str(name).partition(".")[0] in known:
                refuse_dotted(name, prefix)
            options = [f"{prefix}.{other}" for other in known]
            raise InputError(f"Unknown setting {prefix}.{name}. {suggest(f'{prefix}.{name}', options)}")


def build_agent(
    model: Model,
    layers: list[Layer],
    usage: SettingUsage,
    lacking: Mapping[str, str],
    ai: str | None = None,
) -> tuple[Agent, dict[str, str]]:
    """Returns the agent, and for each of its settings that was given, the key that gave it.

    Later `layers` override earlier ones, and `usage` is told what became of each setting. `lacking` maps
    what a parameter may need, such as a signal, to the reason why this run has none. `ai` is the name of the
    run's AI, which picks among a model's shipped data files.
    """
    parameters, given = model.parameters, winning_settings(model, layers, usage)
    replaced = {parameters[name].replaces for name in given if name in parameters}
    values: dict[str, Value] = {}
    for name, parameter in parameters.items():
        key, value = given.get(name, (f"{model.kind}.{name}", parameter.default))
        if value is not None and name not in replaced:
            values[name] = parameter_value(key, value, parameter)
    file_choices = model.data_file.choices if model.data_file else ()
    declared = parameters | {option.key: option for option in file_choices}
    for name, setting in given.items():
        if name in declared and (reason := lacking.get(declared[name].needs or "")):
            usage.inert[setting.key] = reason
        else:
            usage.used.add(setting.key)
    agent = Agent(model, values, *_data_of(model, given, ai))
    if agent.item_scale:
        _drop_error_correlation(agent.item_scale, values, given.get("error_correlation"), usage)
    return agent, {name: setting.key for name, setting in given.items()}


def _data_of(model: Model, given: Mapping[str, _Setting], ai: str | None) -> Packed:
    """Returns the packed contents of the model's data file, if it declares one."""
    file = model.data_file
    if not file:
        return Packed()
    key, name = given.get(file.key, (f"{model.kind}.{file.key}", default_file(file, ai)))
    chosen = {}
    for option in file.choices:
        setting = given.get(option.key, _Setting(option.key, option.names[0]))
        chosen[option.key] = choice(setting.key, setting.value, option.names)
    columns = given["columns"].value if file.classifier and "columns" in given else ()
    return read_data(key, name, file, columns, **chosen)


def _drop_error_correlation(
    item_scale: str, values: dict[str, Value], setting: _Setting | None, usage: SettingUsage
) -> None:
    """Keeps error_correlation at 0 for an AI whose items already say which errors people share.

    A default or a population's value gives way. Any other value that the user chose is refused.
    """
    if setting is None:
        values["error_correlation"] = 0.0
    elif setting.key.startswith("population."):
        usage.used.discard(setting.key)
        usage.inert[setting.key] = "the items of ai.data already say which errors are shared"
        values["error_correlation"] = 0.0
    else:
        correlation = values["error_correlation"]
        if np.any(correlation.values if isinstance(correlation, PerCell) else correlation != 0):
            raise InputError(
                f"{setting.key} must be 0 here: the {item_scale} of each item in the file already says "
                "which errors are shared."
            )


def winning_settings(model: Model, layers: list[Layer], usage: SettingUsage) -> dict[str, _Setting]:
    """Returns, for each of the model's settings that some layer gives, the last one to give it."""
    accepted = settings_of(model)
    given: dict[str, _Setting] = {}
    # Of two parameters that stand in for each other, such as noise and accuracy, only the later counts.
    alternatives = [
        {name, parameter.replaces} for name, parameter in model.parameters.items() if parameter.replaces
    ]
    for prefix, node in layers:
        for name, value in node.items():
            key = f"{prefix}.{name}"
            if name not in accepted:
                _note_foreign(model, prefix, name, usage)
            elif value is not None:
                rivals = {name}.union(*(pair for pair in alternatives if name in pair))
                for overridden in rivals & given.keys():
                    usage.absent[given.pop(overridden).key] = f"{key} takes its place"
                given[name] = _Setting(key, value)
    return given


def _note_foreign(model: Model, prefix: str, name: str, usage: SettingUsage) -> None:
    """Records a setting that this model lacks: as absent if a built-in model has it, else as unknown."""
    refuse_dotted(name, prefix)
    key, built_in = f"{prefix}.{name}", owners(model.kind)
    if name in built_in:
        usage.absent[key] = f"{model.name} has no {name}; it belongs to {' or '.join(built_in[name])}"
    else:
        usage.unknown[key] = suggest(key, [f"{prefix}.{known}" for known in (*settings_of(model), *built_in)])
