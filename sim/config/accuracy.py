"""Reads `human.accuracy`: the values of a person's parameters under which they are right that often."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agents.ais._ability import STANDARD_MIX
from ...agents.distributions import Array, Distribution, Tabulated
from ...agents.model import Model, PerCell, Value
from ...scenarios.ability import MISLED_NOISE, Circumstances, Items, by_handicap, by_noise
from ...scenarios.schedule import Block, Scenario, few_levels, numbers
from ..errors import InputError
from .catalogue import ACCURACY
from .values import RARE_SCORE, parameter_value

LEAN = ("criterion", "adaptation")
SLACK = 0.001
"""An accuracy this near to what is possible is taken as that, so that 1 can be typed."""
_PERCENTILES = 100


def set_by_accuracy(model: Model) -> set[str]:
    """The parameters that `accuracy` stands in for."""
    return {"sigma_h", "handicap", "bend"} & model.parameters.keys()


def items_of_block(block: Block, key: str) -> Items:
    """What a typed accuracy refers to: the items that the AI brings, or else the standard mix."""
    scale = None if block.solo else block.ai.item_scale
    if scale == "human_accuracy":
        raise InputError(f"{key} would have no effect: ai.data says how often people get each item right.")
    if scale is None:
        return Items()
    return Items(tuple(few_levels(block.ai.model.declared("item_levels")(block.ai.data))))


def items_met(scenario: Scenario) -> Items:
    """As `items_of_block`, for the whole scenario. A recorded study brings items too."""
    if not scenario.recorded:
        return items_of_block(scenario.scored[0], "human.accuracy")
    supplied, with_ai = scenario.recorded.supplied, ~scenario.recorded.solo
    if "human_correct" in supplied:
        raise InputError("human.accuracy would have no effect: scenario.first_answers=recorded settles it.")
    if "difficulty" not in supplied:
        return Items()
    difficulty = supplied["difficulty"][with_ai].astype(float)
    uncertainty = supplied["difficulty_sd"][with_ai] if "difficulty_sd" in supplied else 0 * difficulty
    # The table's gaps are filled from the standard mix, here as on the trials.
    unknown = np.isnan(difficulty)
    difficulty[unknown] = np.resize(STANDARD_MIX, unknown.sum())
    order = np.lexsort((difficulty, np.nan_to_num(uncertainty)))
    picked = order[((np.arange(_PERCENTILES) + 0.5) * len(order) / _PERCENTILES).astype(int)]
    return Items(tuple(difficulty[picked]), tuple(np.nan_to_num(uncertainty[picked]).astype(float)))


def ability_for(
    key: str, accuracy: Any, model: Model, given: Mapping[str, Any], block: Block, items: Items
) -> dict[str, Value]:
    """By parameter, the values for people who are right so often on these items.

    `given` holds the person's other settings. With two classes, people lean toward neither unless it says so.
    """
    if isinstance(accuracy, Mapping) and "shift" in accuracy:
        raise InputError(f"{key} takes a value and not a shift. Shift sigma_h or handicap in its place.")
    circumstances = Circumstances(items, block.options, block.has_balls)
    lean = {name: _lean(key, name, given, model) for name in LEAN if _has_two_classes(block)}
    wanted = parameter_value(key, accuracy, ACCURACY)
    if any(np.any(numbers(value)) for value in lean.values()):
        noise, handicap = (
            _noise_with_lean(key, wanted, circumstances._replace(classes=block.classes), lean),
            0.0,
        )
    elif isinstance(wanted, Distribution):
        noise, handicap = _across_people(wanted, circumstances)
    else:
        noise, handicap = _in_each_cell(key, np.asarray(numbers(wanted)), circumstances)  # pyright: ignore[reportArgumentType]
    values = {"sigma_h": noise, "handicap": handicap, "bend": 0.0}
    return {name: values[name] for name in sorted(set_by_accuracy(model))} | {
        name: value for name, value in lean.items() if name not in given
    }


def _has_two_classes(block: Block) -> bool:
    return bool(block.classes and len(block.classes.names) == 2)


def _lean(key: str, name: str, given: Mapping[str, Any], model: Model) -> float | PerCell:
    value = given.get(name, 0.0)
    if isinstance(value, Mapping | Distribution):
        raise InputError(f"{key} needs one value of human.{name} for everyone. Set sigma_h in its place.")
    return parameter_value(f"human.{name}", value, model.parameters[name])  # pyright: ignore[reportReturnType]


def _value(values: Array) -> float | PerCell:
    return PerCell(values) if np.ndim(values) else float(values)


def _refuse_beyond(key: str, accuracy: Array, lowest: float, highest: float, why: str = "") -> None:
    beyond = (accuracy < lowest - SLACK) | (accuracy > highest + SLACK)
    if beyond.any():
        raise InputError(
            f"{key}={accuracy[beyond].flat[0]} is not possible here{why}. "
            f"Choose a value from {lowest:.3f} to {highest:.3f}."
        )


def _in_each_cell(key: str, accuracy: Array, circumstances: Circumstances) -> tuple[Value, Value]:
    """σ_h and the handicap."""
    able = by_noise(circumstances)
    noise, misled = np.exp(able.value_for(accuracy)), accuracy < able.accuracies[0]
    lowest = by_handicap(circumstances).accuracies[0] if misled.any() else 0
    _refuse_beyond(key, accuracy, lowest, able.accuracies[-1])
    if not misled.any():
        return _value(noise), 0.0
    handicap = by_handicap(circumstances).value_for(accuracy)
    return _value(np.where(misled, MISLED_NOISE, noise)), _value(np.where(misled, handicap, 0))


def _across_people(spread: Distribution, circumstances: Circumstances) -> tuple[Value, Value]:
    """People differ in σ_h or, if some are no better than chance, in their handicap."""
    chance, able = 1 / circumstances.options, by_noise(circumstances)
    if spread.from_normal(-RARE_SCORE) > chance:
        above = spread.within(chance, 1)
        return Tabulated.of(lambda z: np.exp(able.value_for(above.from_normal(z)))), 0.0
    curve = by_handicap(circumstances)
    return MISLED_NOISE, Tabulated.of(lambda z: curve.value_for(spread.from_normal(z)))


def _noise_with_lean(
    key: str, wanted: Value, circumstances: Circumstances, lean: Mapping[str, float | PerCell]
) -> Value:
    if isinstance(wanted, Distribution):
        raise InputError(
            f"{key} takes one value for everyone where people lean toward a class. Set sigma_h in its place."
        )
    cells = np.broadcast(numbers(wanted), *map(numbers, lean.values()))  # pyright: ignore[reportArgumentType]
    noises = []
    for accuracy, criterion, adaptation in cells:
        curve = by_noise(circumstances._replace(criterion=float(criterion), adaptation=float(adaptation)))
        why = f", for people with a criterion of {criterion:g} and an adaptation of {adaptation:g}"
        _refuse_beyond(key, np.asarray(accuracy), curve.accuracies[0], curve.accuracies[-1], why)
        noises.append(np.exp(curve.value_for(accuracy)))
    return _value(np.reshape(noises, cells.shape))
