"""Reads `scenario.classes`: the answers' names, their base rates and the cost of each kind of error."""

from collections.abc import Mapping
from math import isclose
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.model import Model
from ...agents.parameters import Parameter
from ...scenarios.classes import Classes
from ...scenarios.schedule import numbers
from ..errors import InputError
from .agents import refuse_unknown
from .values import number

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

MOST_CLASSES = 100
RATE = Parameter("the class's share of the cases", None, 1e-6, 1, open_high=True)
COST = Parameter("of a wrong answer to a case of the class", 1, 0, 1e9)


def read_classes(node: Any, ai: Model, study: "TrialTable | None") -> Classes:
    """Returns the classes that `scenario.classes` describes, of which the first is the negative one.

    A recorded `study` gives the base rates and the order of the answers.
    """
    if not (isinstance(node, Mapping) and 2 <= len(node) <= MOST_CLASSES):
        raise InputError(
            f"scenario.classes takes 2 to {MOST_CLASSES} named classes, the negative one first, as in "
            "{healthy:{cost:1},diseased:{rate:0.1,cost:5}}."
        )
    given = {str(name): {} if settings is None else settings for name, settings in node.items()}
    for name, settings in given.items():
        refuse_unknown(f"scenario.classes.{name}", settings, ("rate", "cost"))
    _check_ai(ai, len(given))
    names, rates = (study.answers, _recorded_rates(given, study)) if study else (tuple(given), _rates(given))
    costs = tuple(_costs(name, given[name].get("cost", COST.default), names) for name in names)
    if not np.any(costs):
        raise InputError("scenario.classes: every error is free. Give some class a cost above 0.")
    return Classes(names, rates, costs, names.index(next(iter(given))))


def _check_ai(ai: Model, count: int) -> None:
    """Refuses an AI that cannot answer with this many classes, or that brings items of its own."""
    if (options := ai.declared("OPTIONS", count)) != count:
        raise InputError(
            f"scenario.classes names {count} classes, and the AI {ai.name} always has {options} answers. "
            "ai=classifier takes any number."
        )
    if ai.declared("item_scale"):
        raise InputError(
            f"The AI {ai.name} brings its own items, which scenario.classes would relabel at random. "
            "Use ai=detector with its AUROC, or scenario=recorded."
        )


def _rates(given: Mapping[str, Any]) -> tuple[float, ...]:
    """Returns each class's base rate. Classes without one share what the others leave."""
    rates = {
        name: numbers(number(f"scenario.classes.{name}.rate", settings["rate"], RATE))
        for name, settings in given.items()
        if settings.get("rate") is not None
    }
    total, unrated = sum(rates.values()), len(given) - len(rates)
    if unrated and 1 - total < unrated * RATE.low:
        raise InputError(f"scenario.classes: the rates add up to {total:g}, which leaves the others none.")
    if not unrated and not isclose(total, 1, abs_tol=1e-9):
        raise InputError(
            f"scenario.classes: the rates add up to {total:g}, not 1. Leave one out, and it takes the rest."
        )
    return tuple(rates[name] if name in rates else (1 - total) / unrated for name in given)


def _recorded_rates(given: Mapping[str, Any], study: "TrialTable") -> tuple[float, ...]:
    """Returns each answer's share of the true answers in a recorded study."""
    if not study.answers:
        raise InputError("scenario.classes must name the answers in scenario.data, which were not recorded.")
    if set(given) != set(study.answers):
        raise InputError(
            f"scenario.classes must name the answers in scenario.data, which are {', '.join(study.answers)}."
        )
    if rated := [name for name, settings in given.items() if settings.get("rate") is not None]:
        raise InputError(f"scenario.classes.{rated[0]}.rate would have no effect: scenario.data settles it.")
    counts = (study.table()["true_answer"][:, None] == np.arange(len(given))).sum(axis=0)
    if not counts.all():
        raise InputError(f"scenario.data has no case whose true answer is {study.answers[counts.argmin()]}.")
    return tuple((counts / counts.sum()).tolist())


def _costs(truth: str, node: Any, names: tuple[str, ...]) -> tuple[float, ...]:
    """Returns the cost of each answer to a case whose class is `truth`.

    `node` is one number for all wrong answers, or a mapping with one for each.
    """
    key, wrong = f"scenario.classes.{truth}.cost", [name for name in names if name != truth]
    if isinstance(node, Mapping):
        node = {str(name): cost for name, cost in node.items()}
        refuse_unknown(key, node, wrong)
        if missing := [name for name in wrong if name not in node]:
            raise InputError(f"{key}.{missing[0]} is missing. Give each wrong answer's cost, or one number.")
        costs = {name: number(f"{key}.{name}", node[name], COST) for name in wrong}
    else:
        costs = dict.fromkeys(wrong, number(key, node, COST))
    return tuple(numbers(costs.get(name, 0.0)) for name in names)
