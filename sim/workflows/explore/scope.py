"""Which sliders one choice of groups has, and which settings it has no use for."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....agents.model import Model, PerCell
from ....agents.parameters import Parameter
from ...config.accuracy import set_by_accuracy
from ...config.catalogue import ACCURACY, DIFFICULTY, KINDS, model_in, settings_of
from ...config.groups import Tree
from ...config.request import Request
from ...config.setups import build_setup, interpolated
from ...config.usage import SettingUsage
from ...errors import InputError

FEEDBACK_MENU, OPTIONS_SLIDER = "scenario.feedback", "scenario.options"
SCENARIO_SLIDERS = ("scenario.trials", "scenario.difficulty", OPTIONS_SLIDER)
MOST_OPTIONS = 10**6


class Scope(NamedTuple):
    parameters: dict[str, Parameter]
    idle: dict[str, str]
    """Why a control, or one of the request's settings, would change nothing."""
    replaced_by: dict[str, str]
    """For a slider, the one that takes its place when it is set."""

    def with_set(self, keys: Collection[str]) -> "Scope":
        beaten = {key: f"{rival} takes its place" for key, rival in self.replaced_by.items() if rival in keys}
        return self._replace(idle=self.idle | beaten)


def most_trials(people: int) -> int:
    """Returns the most trials that each person may do. A billion in all take several seconds."""
    return min(10_000, 10**9 // people)


def slider_of(key: str) -> str:
    """Names the slider that a setting is behind, if it is behind any: human.beta0 for population.beta0.sd."""
    return ".".join(key.replace("population.", "human.", 1).split(".")[:2])


def _scenario_parameters(node: Tree, people: int) -> dict[str, Parameter]:
    lengths = [block.get("trials", 0) for block in node.get("blocks") or [{}]]
    longest = max(1, (most_trials(people) - sum(lengths)) // max(lengths.count(0), 1))
    trials = Parameter("trials in each block", 100, 1, longest, integer=True)
    difficulty = replace(DIFFICULTY, meaning="difficulty of every trial; 0 is easiest")
    options = Parameter("possible answers, which fix the chance level", 2, 2, MOST_OPTIONS, integer=True)
    return dict(zip(SCENARIO_SLIDERS, (trials, difficulty, options), strict=True))


def _sliders(model: Model, given: Tree) -> tuple[dict[str, Parameter], dict[str, str]]:
    """Returns a model's sliders by name, and the slider that can take each one's place."""
    declared = model.parameters
    sliders = {
        name: parameter for name, parameter in declared.items() if name in given or not parameter.replaces
    }
    replaced_by = {parameter.replaces: name for name, parameter in sliders.items() if parameter.replaces}
    if model.kind == "human" and "accuracy" not in declared:
        sliders = {"accuracy": ACCURACY} | sliders
        replaced_by |= dict.fromkeys(set_by_accuracy(model), "accuracy")
    return sliders, replaced_by


def _usage(request: Request, tree: Tree) -> SettingUsage:
    zero = PerCell(np.zeros(1, np.uint64))
    return build_setup(request, tree, {"people": 1, "seed": zero, "replicate": zero}, False)[1]


def _unmet_need(request: Request, tree: Tree, key: str, parameter: Parameter) -> str | None:
    """Says why a parameter with no default would change nothing, as a trial value shows."""
    kind, name = key.split(".")
    try:
        usage = _usage(request, tree | {kind: tree[kind] | {name: parameter.limits[0]}})
    except InputError:
        return None  # The value was read, and another may do.
    return None if key in usage.used else usage.reasons.get(key)


def scope_of(request: Request) -> Scope:
    tree = interpolated(request, request.tree(request.typed))
    node, idle, replaced_by, unset = tree["scenario"], {}, {}, []
    is_recorded = "data" in node
    parameters = {} if is_recorded else _scenario_parameters(node, request.options["people"])
    for kind in KINDS:
        model, given = model_in(tree, kind, request.groups.folder), tree[kind]
        sliders, rivals = _sliders(model, given)
        for name in given.keys() - settings_of(model):
            idle[f"{kind}.{name}"] = f"{model.name} has no {name}"
        replaced_by |= {f"{kind}.{name}": f"{kind}.{rival}" for name, rival in rivals.items()}
        for name, parameter in sliders.items():
            parameters[key := f"{kind}.{name}"] = parameter
            if rivals.get(name) in given:
                idle[key] = f"{replaced_by[key]} takes its place"
            elif parameter.default is not None:
                given[name] = parameter.default  # Written out, to learn whether it has an effect.
            elif name not in given:
                unset.append(key)

    usage = _usage(request, tree)
    # The defaults above hide the population's values, which stand or fall with their sliders.
    settings = [key for key in request.typed if key in usage.reasons and slider_of(key) not in parameters]
    for key in (*parameters, *settings, FEEDBACK_MENU):
        if key not in unset:
            idle.setdefault(key, usage.reasons.get(key, "it plays no part here"))
    idle = {key: reason for key, reason in idle.items() if key not in usage.used}
    for key in unset:
        if parameters[key].needs and (reason := _unmet_need(request, tree, key, parameters[key])):
            idle[key] = reason
    if is_recorded:
        idle["ai.accuracy"] = "the table settles it"
    if node.get("classes"):
        idle[OPTIONS_SLIDER] = "the scenario's classes are the answers"
    return Scope(parameters, idle, replaced_by)
