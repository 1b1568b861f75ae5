"""Which sliders one choice of groups has, and which settings it has no use for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....agents.model import PerCell
from ....agents.parameters import Parameter
from ...config.agents import declared_parameters
from ...config.catalogue import ACCURACY, DIFFICULTY, KINDS, model_in, settings_of
from ...config.groups import Tree
from ...config.request import Request
from ...config.setups import build_setup, interpolated

SCENARIO_SLIDERS = ("scenario.trials", "scenario.difficulty")


class Scope(NamedTuple):
    parameters: dict[str, Parameter]
    idle: dict[str, str]
    """Why a slider, or one of the request's settings, would change nothing."""


def most_trials(people: int) -> int:
    """For each person. A billion in all take several seconds."""
    return min(10_000, 10**9 // people)


def slider_of(key: str) -> str:
    """The slider that a setting is behind, if it is behind any: human.beta0 for population.beta0.sd."""
    return ".".join(key.replace("population.", "human.", 1).split(".")[:2])


def _scenario_parameters(node: Tree, people: int) -> dict[str, Parameter]:
    own = [block.get("trials", 0) for block in node.get("blocks") or [{}]]
    longest = max(1, (most_trials(people) - sum(own)) // max(own.count(0), 1))
    trials = Parameter("trials in each block", 100, 1, longest, integer=True)
    difficulty = replace(DIFFICULTY, meaning="difficulty of every trial; 0 is easiest")
    return dict(zip(SCENARIO_SLIDERS, (trials, difficulty), strict=True))


def scope_of(request: Request) -> Scope:
    tree = interpolated(request, request.tree(request.typed))
    node, idle = tree["scenario"], {}
    is_recorded = "data" in node
    options = 2 if is_recorded else len(node.get("classes") or ()) or node["options"]
    parameters = {} if is_recorded else _scenario_parameters(node, request.options["people"])
    for kind in KINDS:
        model, given = model_in(tree, kind, request.groups.folder), tree[kind]
        declared = declared_parameters(model, options)
        replaced = {p.replaces: name for name, p in declared.items() if name in given}
        if kind == "human" and "accuracy" in given and "accuracy" not in declared:
            declared = {"accuracy": replace(ACCURACY, low=0)} | declared
            replaced |= dict.fromkeys(("sigma_h", "handicap"), "accuracy")
        for name in given.keys() - settings_of(model):
            idle[f"{kind}.{name}"] = f"{model.name} has no {name}"
        for name, parameter in declared.items():
            if parameter.default is not None or name in given:
                parameters[f"{kind}.{name}"] = parameter
            if name in replaced:
                idle[f"{kind}.{name}"] = f"{kind}.{replaced[name]} takes its place"
            elif parameter.default is not None:
                given[name] = parameter.default  # Written out, to learn whether it has an effect.

    zero = PerCell(np.zeros(1, np.uint64))
    _, effects = build_setup(request, tree, {"people": 1, "seed": zero, "replicate": zero}, False)
    # The defaults above hide the population's values, which stand or fall with their sliders.
    settings = [key for key in request.typed if key in effects.reasons and slider_of(key) not in parameters]
    for key in (*parameters, *settings):
        idle.setdefault(key, effects.reasons.get(key, "it plays no part here"))
    idle = {key: reason for key, reason in idle.items() if key not in effects.used}
    if is_recorded:
        idle["ai.accuracy"] = "the table settles it"
    return Scope(parameters, idle)
