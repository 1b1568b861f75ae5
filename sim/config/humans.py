"""Builds the simulated people: their population, what is typed over it, and what a block changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents.distributions import Distribution, Tabulated
from ...agents.model import Agent, Model, PerCell, Shift, Value
from ...agents.parameters import Parameter
from ...scenarios.ability import noise_for_accuracy
from ...scenarios.schedule import Block
from ..errors import InputError
from .agents import build_agent, refuse_unknown
from .catalogue import ACCURACY
from .effects import Effects
from .groups import Tree
from .populations import population_values, stakes_of
from .values import number, parameter_value

_SHIFT = Parameter("", None, -1e6, 1e6)


def build_human(
    model: Model, tree: Tree, block: Block, effects: Effects, lacking: Mapping[str, str]
) -> tuple[Agent, dict[str, float]]:
    """The people, and the stakes that their per-point values belong to. `block` is any of the scenario's."""
    population, own = population_values(tree["population"], model), dict(tree["human"])
    if "accuracy" not in model.parameters and (accuracy := own.pop("accuracy", None)) is not None:
        if clash := own.keys() & _ability(model, 0).keys():
            raise InputError(
                f"human.accuracy and human.{min(clash)} both set a person's ability. Remove one."
            )
        population |= _ability(model, _noise("human.accuracy", accuracy, block))
        effects.used.add("human.accuracy")
    human, origins = build_agent(model, [("population", population), ("human", own)], effects, lacking)
    if "sigma_m" not in model.parameters:
        effects.absent["human.sigma_m"] = (
            f"{model.name} has no sigma_m, and the noise in its confidence is set by human.insight and "
            "human.confidence_spread"
        )
    return human, stakes_of(tree["population"], model, origins)


def _ability(model: Model, noise: Value) -> dict[str, Value]:
    """The values under which σ_h alone says how often a person is right."""
    return {"sigma_h": noise} | {name: 0.0 for name in ("handicap", "bend") if name in model.parameters}


def typed_parameters(tree: Tree, model: Model) -> set[str]:
    """Those whose values take the place of a fitted population's."""
    by_accuracy = "accuracy" in tree["human"] and "accuracy" not in model.parameters
    return {*tree["population"], *tree["human"], *(_ability(model, 0) if by_accuracy else ())}


def _noise(key: str, accuracy: Any, block: Block) -> Value:
    """The σ_h of people who are right so often."""
    checked = parameter_value(key, accuracy, replace(ACCURACY, low=1 / block.options))
    if isinstance(checked, Distribution):
        return Tabulated.of(lambda z: noise_for_accuracy(checked.from_normal(z), block))
    if isinstance(checked, PerCell):
        return PerCell(noise_for_accuracy(checked.values, block))
    return float(noise_for_accuracy(np.asarray(checked), block))


def block_changes(
    prefix: str, node: Any, model: Model, block: Block, effects: Effects
) -> dict[str, Value | Shift]:
    """A block's own values of the person's parameters."""
    refuse_unknown(prefix, node, [*model.parameters, "accuracy"])
    changes: dict[str, Value | Shift] = {}
    for name, value in node.items():
        effects.used.add(key := f"{prefix}.{name}")
        if name not in model.parameters:
            changes |= _ability(model, _noise(key, value, block))
        elif isinstance(value, Mapping) and set(value) == {"shift"}:
            changes[name] = Shift(number(f"{key}.shift", value["shift"], _SHIFT))
        else:
            changes[name] = parameter_value(key, value, model.parameters[name])
    return changes
