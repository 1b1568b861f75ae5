"""Builds the simulated people: their population, what is typed over it, and what a block changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...agents import Doubting
from ...agents.model import Agent, Model, Shift, Value
from ...agents.parameters import Parameter
from ...scenarios.schedule import Block, Scenario
from ..errors import InputError
from .accuracy import ability_for, items_met, items_of_block, set_by_accuracy
from .agents import build_agent, refuse_unknown
from .fitted_populations import is_fitted, read_fitted
from .groups import Tree
from .populations import population_values, stakes_of
from .usage import SettingUsage
from .values import number, parameter_value

_SHIFT = Parameter("", None, -1e6, 1e6)


def build_human(
    model: Model, tree: Tree, scenario: Scenario, usage: SettingUsage, lacking: Mapping[str, str]
) -> tuple[Agent, dict[str, float]]:
    """The people, and the stakes that their per-point values belong to."""
    population, typed = population_values(tree["population"], model), _typed_values(tree, model)
    if is_fitted(tree["population"]) and "sigma_h" not in typed_parameters(tree, model):
        _refuse_other_five(tree["population"]["source"], scenario)
    if _takes_accuracy(model) and (accuracy := typed.pop("accuracy", None)) is not None:
        _refuse_two_abilities("human", typed, model)
        items = items_met(scenario)
        population |= ability_for(
            "human.accuracy", accuracy, model, population | typed, scenario.scored[0], items
        )
        usage.used.add("human.accuracy")
    human, origins = build_agent(model, [("population", population), ("human", typed)], usage, lacking)
    shifts = {
        name: _shift(f"human.{name}", value, human, usage, lacking)
        for name, value in tree["human"].items()
        if name in model.parameters and _is_shift(value)
    }
    if model.sources[-1].text is not None:  # A built-in model reads all that it declares.
        for name in tree["human"].keys() & model.parameters.keys():
            if not scenario.task.reads_parameter(name, model):
                usage.used.discard(key := f"human.{name}")
                usage.inert[key] = f"{model.name} never reads {name}"
    if model.inherits(Doubting):
        usage.absent["human.sigma_m"] = (
            f"{model.name} has no sigma_m, and the noise in its confidence is set by human.insight and "
            "human.confidence_spread"
        )
    return replace(human, shifts=shifts), stakes_of(tree["population"], model, origins)


def _refuse_other_five(folder: str, scenario: Scenario) -> None:
    """At the same σ_h, people are far more accurate among five balls than among five like answers."""
    fitted, simulated = read_fitted(folder).get("five_are_balls"), scenario.five_are_balls
    if {fitted, simulated} != {True, False}:
        return
    if simulated:
        raise InputError(
            f"population: {folder} was fitted to five equally tempting answers, and here they are Ding's "
            "balls, so its people would be too accurate. Use scenario=advice scenario.options=5. If the "
            "study had the balls, fit it again with scenario=mbm scenario.task=advice."
        )
    raise InputError(
        f"population: {folder} was fitted to Ding's balls, and here the five answers are equally tempting, "
        "so its people would err too often. Use scenario=mbm scenario.task=advice, or fit without those."
    )


def _is_shift(value: Any) -> bool:
    return isinstance(value, Mapping) and set(value) == {"shift"}


def _typed_values(tree: Tree, model: Model) -> dict[str, Any]:
    """The human's settings but for shifts, which leave the population's values in use."""
    return {
        name: value
        for name, value in tree["human"].items()
        if not (name in model.parameters and _is_shift(value))
    }


def _shift(key: str, node: Any, human: Agent, usage: SettingUsage, lacking: Mapping[str, str]) -> Shift:
    """Checks a shift of one of the people's parameters, and notes whether it can change anything."""
    name = key.removeprefix("human.")
    if name not in human.values:
        raise InputError(f"{key}: these people have no {name} to shift. Give one, as in population.{name}=1.")
    if reason := lacking.get(human.model.parameters[name].needs or ""):
        usage.inert[key] = reason
    else:
        usage.used.add(key)
    return Shift(number(f"{key}.shift", node["shift"], _SHIFT))


def _takes_accuracy(model: Model) -> bool:
    """Whether `accuracy` stands in for the parameters of a standard human's ability."""
    return model.task_hooks is None and "accuracy" not in model.parameters


def _refuse_two_abilities(prefix: str, node: Mapping[str, Any], model: Model) -> None:
    if clash := node.keys() & set_by_accuracy(model):
        raise InputError(
            f"{prefix}.accuracy and {prefix}.{min(clash)} both set a person's ability. Remove one."
        )


def replaced_by_accuracy(tree: Tree, model: Model) -> set[str]:
    """The names of the parameters whose values follow from `human.accuracy`, if that is set."""
    return set_by_accuracy(model) if "accuracy" in tree["human"] and _takes_accuracy(model) else set()


def typed_parameters(tree: Tree, model: Model) -> set[str]:
    """The names of the parameters whose typed values take the place of a fitted population's."""
    return {*tree["population"], *_typed_values(tree, model), *replaced_by_accuracy(tree, model)}


def block_changes(
    prefix: str, node: Any, model: Model, tree: Tree, block: Block, usage: SettingUsage
) -> dict[str, Value | Shift]:
    """A block's own values of the person's parameters."""
    refuse_unknown(prefix, node, [*model.parameters, *(["accuracy"] if _takes_accuracy(model) else [])])
    changes: dict[str, Value | Shift] = {}
    if "accuracy" in node and _takes_accuracy(model):
        _refuse_two_abilities(prefix, node, model)
        given = population_values(tree["population"], model) | _typed_values(tree, model) | node
        items = items_of_block(block, f"{prefix}.accuracy")
        changes |= ability_for(f"{prefix}.accuracy", node["accuracy"], model, given, block, items)
    for name, value in node.items():
        usage.used.add(key := f"{prefix}.{name}")
        if _is_shift(value) and name in model.parameters:
            changes[name] = Shift(number(f"{key}.shift", value["shift"], _SHIFT))
        elif name in model.parameters:
            changes[name] = parameter_value(key, value, model.parameters[name])
    return changes
