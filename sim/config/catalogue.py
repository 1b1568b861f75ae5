"""Finds models by name or path, and lists what is built in."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ...agents import Doubting, Human
from ...agents.humans._study import Study
from ...agents.model import FOLDERS, Model, Source, declarations
from ...agents.parameters import Parameter
from ...scenarios.payoffs import Payoffs
from ...scenarios.task import DELEGATION, Task, built_in_tasks
from ..errors import InputError
from .model_checks import REQUIRED_HOOK, check_plugin, check_size
from .options import choice
from .plugins import read_plugin
from .recorded import read_study
from .task_checks import check_model_of_task, check_task

AGENTS = Path(import_module("...agents", __package__).__path__[0])
KINDS = ("human", "ai", "policy")

COSTS = {
    "ask": Parameter("what one request for help costs the owner, in right answers", 0, 0, 1000),
    "override": Parameter("what one override costs the owner, in right answers", 0, 0, 1000),
}
PAYOFF = Parameter("points", None, -1e12, 1e12)
STAKES = Parameter("points", None, 1e-12, 1e13)
DIFFICULTY = Parameter("0 is easiest", None, 0, 1)
ACCURACY = Parameter(
    "how often a person is right over the standard mix, or a table's own items, in place of sigma_h",
    None,
    0,
    1,
)
SCENARIO_KEYS = {
    "task": f"what happens on a trial: {', '.join(built_in_tasks())}, or a .py file",
    "extends": "the built-in task that such a file extends",
    "metrics": "a .py file of further metrics, or a [list] of them",
    "trials": "trials in each block that does not set its own",
    "difficulty": "a number in [0, 1], a [list] of equally likely levels, or a distribution",
    "options": "possible answers, which fix the chance level",
    "feedback": "when the AI's outcome is shown: always, only when relied on (relied), or never",
    "payoffs": f"points for {', '.join(Payoffs._fields)}",
    "stakes": "the unit: how many of these points equal Ding's stakes of 80; `own` takes each cell's payoffs",
    "blocks": "a list of blocks",
    "first_answer": "with advice or estimates, whether the person answers before they see the advice",
    "explanation": "in the advice task, whether the AI's answer comes with an explanation",
    "advisers": "with advice or estimates, AIs by name, as in {good:{accuracy:0.85},bad:{accuracy:0.65}}",
    "classes": "in the advice task, the answers by name, as in {healthy:{cost:1},diseased:{rate:0.1,cost:5}}",
    "items": "how many items there are, which everyone meets in an order of their own",
    "item_ease_sd": "the SD of the items' effects on people's first answers being right, in probits",
    "item_pull_sd": "the SD of the items' effects on following the AI, in probits",
    "item_set": "which of a seed's sets of items everyone meets, from 0",
    "data": "for scenario=recorded, the trial table, or a fit's folder for the table as that fit read it. "
    "scenario.columns, keep and the rest say how to read one",
    "first_answers": "for scenario=recorded: simulated, or recorded, which keeps them and their confidence",
} | {
    key: f"in the {name} task, {parameter.meaning}"
    + ("" if parameter.default is None else f" (by default {parameter.default:g})")
    for name, task in built_in_tasks().items()
    for key, parameter in task.scenario_parameters.items()
}


@cache
def built_in(kind: str) -> list[str]:
    """The names of the models of one kind that come with trustsim."""
    return sorted(file.stem for file in (AGENTS / FOLDERS[kind]).glob("[!_]*.py"))


def find_model(
    kind: str, node: Mapping[str, Any], folder: Path | None = None, task: Task = DELEGATION
) -> Model:
    """The model that a group's settings name.

    Args:
        kind: `human`, `ai` or `policy`.
        node: The group's settings. `model` is a built-in name, or the path of a user's file.
        folder: Where to look for a user's file that is not in the working folder.
        task: The task that the model is for, which may add to it.

    Returns:
        The model, with every layer that the task gives it.
    """
    name = node.get("model")
    if name is None:
        raise InputError(f"{kind}.model is not set. Give one of {', '.join(built_in(kind))}, or a .py file.")
    if str(name).endswith(".py"):
        name, file = Path(name).stem, read_plugin(kind, str(name), folder)
        if file == task.sources[0]:  # The task's file stands for its own model, to set that beside a rival.
            name, file = task.role(kind).name, task.role(kind)
    elif not task.standard_agents and not serves(kind, name, task):
        # The default human and AI mean nothing to such a task. `suited_to_task` refuses any that was typed.
        name = usual_model(kind, task)
        file = task.role(kind) if name == task.role(kind).name else Source(f"{FOLDERS[kind]}.{name}")
    else:
        file = Source(f"{FOLDERS[kind]}.{choice(f'{kind}.model', name, built_in(kind))}")
        if not serves(kind, name, task):
            owner = next(
                other for other, its_task in built_in_tasks().items() if serves(kind, name, its_task)
            )
            raise InputError(
                f"The {kind} model {name} is not made for the {task.name} task. Set scenario={owner}."
            )
    shared = _shared_layers(kind, file, node, task) if task.standard_agents else [task.role(kind)]
    hooks = None if task.standard_agents else tuple(task.hooks.get(kind, ()))
    model = Model(kind, name, tuple(dict.fromkeys([*shared, file])), task_hooks=hooks)
    if kind == "human":
        study = Study(ratings=task.scored_ratings, shared_errors=task.shares_errors)
        sources = (*model.sources[:-1], *task.traits, file)
        model = replace(model, sources=sources, extensions=task.extensions, task_study=study)
    if file.text is not None:
        (check_plugin if task.standard_agents else check_model_of_task)(model, task)
    check_size(model)
    return model


def serves(kind: str, name: str, task: Task) -> bool:
    """Whether there is a built-in model of this name, with the hook that the task needs of it."""
    needed = [REQUIRED_HOOK[kind]] if task.standard_agents else task.hooks.get(kind, ())[:1]
    return name in built_in(kind) and any(
        hasattr(Source(f"{FOLDERS[kind]}.{name}").module, n) for n in needed
    )


def choices_of(task: Task, group: str) -> list[str]:
    """The shipped choices of a group that are made for a built-in task with agents of its own."""
    if group in KINDS:
        return [name for name in built_in(group) if serves(group, name, task)]
    return [task.name] if group == "scenario" else list(task.usual(group))


def usual_model(kind: str, task: Task) -> str:
    """Names a task's usual model, or its own if that has every hook, or else the first made for it."""
    role = task.role(kind)
    if task.usual(kind):
        return task.usual(kind)[0]
    if all(hasattr(role.module, hook) for hook in task.hooks.get(kind, ())):
        return role.name
    return next(name for name in built_in(kind) if serves(kind, name, task))


def _shared_layers(kind: str, file: Source, node: Mapping[str, Any], task: Task) -> list[Source]:
    """The layers beneath a standard agent's own file, which give what that file leaves out."""
    layers = [Source(f"{FOLDERS[kind]}._common")]
    if kind == "human":
        if isinstance(me := getattr(file.module, "Me", None), type) and issubclass(me, Doubting):
            layers.append(Source("humans._doubt"))
        if not hasattr(file.module, "choose"):
            rule = choice("human.choice", node.get("choice", "logistic"), built_in("choice"))
            layers.append(Source(f"choices.{rule}"))
    if kind == "ai":
        layers += task.declared("AI_LAYERS", ())
        if not hasattr(file.module, "assess"):
            layers += [Source("ais._self_assessment"), *task.declared("AI_CONFIDENCE_LAYERS", ())]
    return layers


def find_task(node: Mapping[str, Any], folder: Path | None = None) -> Task:
    """The task that the scenario's settings name, with its occasional layers and any files of metrics."""
    task = _named_task(node, folder)
    if (classes := node.get("classes")) is not None:
        require_setting(task, "classes", "scenario.extends" if task.files else "scenario.task")
        task = task.under("classes")
        if isinstance(classes, Mapping) and len(classes) == 2:
            task = task.under("two_classes")
    if node.get("data") is not None:
        task = task.under("recorded")
    metrics = node.get("metrics") or []
    files = metrics if isinstance(metrics, list) else [metrics]
    task = replace(task, measures=tuple(read_plugin("scenario.metrics", str(file), folder) for file in files))
    if task.files or task.measures:
        check_task(task)
    return task


def _named_task(node: Mapping[str, Any], folder: Path | None) -> Task:
    """A built-in task, or a user's file on top of the task that it extends, if any."""
    key, name, files = "scenario.task", str(node.get("task", DELEGATION.name)), ()
    if name.endswith(".py"):
        files = (read_plugin(key, name, folder),)
        key, name = "scenario.extends", node.get("extends", DELEGATION.name)
        if hasattr(files[0].module, "EXTENDS"):
            key, name = f"EXTENDS in {Path(files[0].name).name}", files[0].module.EXTENDS
            if name is None:
                return Task(files)
    if name == "auto":
        name = read_study(node).task
    return Task((*built_in_tasks()[choice(key, name, list(built_in_tasks()))].sources, *files))


def require_setting(task: Task, setting: str, key: str = "scenario.task") -> None:
    """Refuses a setting of the scenario that the task does not read. `key` is how to pick another task."""
    if setting not in task.settings:
        owner = next(name for name, other in built_in_tasks().items() if setting in other.settings)
        raise InputError(f"scenario.{setting} belongs to the {owner} task. Set {key}={owner}.")


def require_standard_agents(task: Task, user: str) -> None:
    """Refuses a task with agents of its own. `user` names what is built on the standard ones."""
    if not task.standard_agents:
        raise InputError(f"{user} is about signals and reliance, which the {task.name} task does not have.")


def built_in_models(kind: str) -> dict[str, Model]:
    """Each built-in model of a kind, as the first built-in task that it serves has it."""
    models = {}
    for name in built_in(kind):
        task = next(task for task in built_in_tasks().values() if serves(kind, name, task))
        models[name] = find_model(kind, {"model": name}, task=task)
    return models


def model_in(tree: Mapping[str, Any], kind: str, folder: Path | None = None) -> Model:
    """The human, AI or policy that composed settings name, as their task extends it."""
    return find_model(kind, tree[kind], folder, find_task(tree["scenario"], folder))


def settings_of(model: Model) -> list[str]:
    """The keys that a model takes."""
    keys = ["model", *model.parameters]
    if model.kind == "human" and model.task_hooks is None and "accuracy" not in keys:
        keys.append("accuracy")
    if any(source.name.startswith("choices.") for source in model.sources):
        keys.append("choice")
    return [*keys, *model.data_file.settings] if model.data_file else keys


def rule_parameters(rule: str) -> dict[str, Parameter]:
    """The parameters that a choice rule adds to a human."""
    parameters = declarations((Source(f"choices.{rule}"),), Parameter)
    return {name: parameter for name, parameter in parameters.items() if not hasattr(Human, name)}


@cache
def owners(kind: str) -> dict[str, list[str]]:
    """For each key of the built-in models of a kind, the choices that have it."""
    choices: dict[str, list[str]] = {}
    for name, model in built_in_models(kind).items():
        for key in settings_of(model):
            choices.setdefault(key, []).append(f"{kind}.model={name}" if kind == "ai" else f"{kind}={name}")
    if kind == "human":
        for rule in built_in("choice"):
            for key in rule_parameters(rule):
                choices.setdefault(key, []).append(f"human.choice={rule}")
        leaning = [
            trait
            for task in built_in_tasks().values()
            for trait in task.under("two_classes").traits
            if trait not in task.traits
        ]
        for key in sorted(declarations(tuple(leaning), Parameter).keys() - vars(Human).keys()):
            choices.setdefault(key, []).append("a scenario with two scenario.classes")
    return choices


def known_keys() -> list[str]:
    return [
        *(f"{kind}.{key}" for kind in KINDS for key in owners(kind)),
        *(f"scenario.{key}" for key in SCENARIO_KEYS),
        *(f"scenario.payoffs.{key}" for key in Payoffs._fields),
        *(f"costs.{key}" for key in COSTS),
    ]
