"""Finds models by name or path, and lists what is built in."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ...agents import Doubting, Human
from ...agents.model import EVIDENCE, FOLDERS, Model, Source, declarations
from ...agents.parameters import Parameter
from ...scenarios.payoffs import Payoffs
from ...scenarios.task import BUILT_IN, DELEGATION, Task, TaskSource
from ..errors import InputError
from .model_checks import check_plugin, check_size
from .options import choice
from .plugins import read_plugin
from .recorded import read_study
from .task_checks import check_task

AGENTS = Path(import_module("...agents", __package__).__path__[0])
KINDS = ("human", "ai", "policy")
BINARY = TaskSource("classes.binary")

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
    "task": f"what happens on a trial: {', '.join(BUILT_IN)}, or a .py file",
    "extends": "the built-in task that such a file extends",
    "metrics": "a .py file of further metrics, or a [list] of them",
    "trials": "trials in each block that does not set its own",
    "difficulty": "a number in [0, 1], a [list] of equally likely levels, or a distribution",
    "options": "possible answers, which fix the chance level",
    "feedback": "when the AI's outcome is shown: always, only when relied on (relied), or never",
    "payoffs": f"points for {', '.join(Payoffs._fields)}",
    "stakes": "the unit: how many of these points equal Ding's stakes of 80; `own` takes each cell's payoffs",
    "blocks": "a list of blocks",
    "first_answer": "in the advice task, whether the person answers before they see the advice",
    "advisers": "in the advice task, several AIs by name, as in {good:{accuracy:0.85},bad:{accuracy:0.65}}",
    "classes": "in the advice task, the answers by name, as in {healthy:{cost:1},diseased:{rate:0.1,cost:5}}",
    "data": "for scenario=recorded, the trial table. scenario.columns, keep and the rest say how to read it",
    "first_answers": "for scenario=recorded: simulated, or recorded, which keeps them and their confidence",
}


@cache
def built_in(kind: str) -> list[str]:
    return sorted(file.stem for file in (AGENTS / FOLDERS[kind]).glob("[!_]*.py"))


def find_model(
    kind: str, node: Mapping[str, Any], folder: Path | None = None, task: Task = DELEGATION
) -> Model:
    """The model that a group's settings name. A user's file is looked for here, then in their `folder`."""
    name = node.get("model")
    if name is None:
        raise InputError(f"{kind}.model is not set. Give one of {', '.join(built_in(kind))}, or a .py file.")
    if str(name).endswith(".py"):
        own = read_plugin(kind, str(name), folder)
        name = Path(name).stem
    else:
        own = Source(f"{FOLDERS[kind]}.{choice(f'{kind}.model', name, built_in(kind))}")
    layers = [f"{FOLDERS[kind]}._common"]
    if (
        kind == "human"
        and isinstance(me := getattr(own.module, "Me", None), type)
        and issubclass(me, Doubting)
    ):
        layers.append("humans._doubt")
    if kind == "human" and not hasattr(own.module, "choose"):
        layers.append(f"choices.{choice('human.choice', node.get('choice', 'logistic'), built_in('choice'))}")
    if kind == "ai" and task.advises:
        layers.append("ais._adviser")
    if kind == "ai" and not hasattr(own.module, "assess"):
        layers += ["ais._self_assessment", *([EVIDENCE.name] if task.advises else [])]
    traits, files = (task.traits, task.files) if kind == "human" else ((), ())
    model = Model(kind, name, (*map(Source, layers), *traits, own), files)
    if own.text is not None:
        check_plugin(model, task)
    check_size(model)
    return model


def find_task(node: Mapping[str, Any], folder: Path | None = None) -> Task:
    """The task that the scenario's settings name, with any further files of metrics."""
    name, metrics = str(node.get("task", "delegation")), node.get("metrics") or []
    is_file = name.endswith(".py")
    key, base = (
        ("scenario.extends", node.get("extends", "delegation")) if is_file else ("scenario.task", name)
    )
    if base == "auto":
        base = read_study(node).task
    sources = BUILT_IN[choice(key, base, list(BUILT_IN))].sources
    if (classes := node.get("classes")) is not None:
        if base != "advice":
            raise InputError(f"scenario.classes belongs to the advice task. Set {key}=advice.")
        sources += (TaskSource("classes"),)
        if isinstance(classes, Mapping) and len(classes) == 2:
            sources += (BINARY,)
    if node.get("data") is not None:
        sources += (TaskSource("recorded"),)
    if is_file:
        sources += (read_plugin("scenario.task", name, folder),)
    files = metrics if isinstance(metrics, list) else [metrics]
    task = Task(sources, tuple(read_plugin("scenario.metrics", str(file), folder) for file in files))
    if task.files or task.measures:
        check_task(task)
    return task


def model_in(tree: Mapping[str, Any], kind: str, folder: Path | None = None) -> Model:
    """The human, AI or policy that composed settings name, as their task extends it."""
    return find_model(kind, tree[kind], folder, find_task(tree["scenario"], folder))


def settings_of(model: Model) -> list[str]:
    """The keys that a model takes."""
    keys = ["model", *model.parameters]
    if model.kind == "human" and "accuracy" not in keys:
        keys.append("accuracy")
    if any(source.name.startswith("choices.") for source in model.sources):
        keys.append("choice")
    return [*keys, *model.data_file.settings] if model.data_file else keys


def rule_parameters(rule: str) -> dict[str, Parameter]:
    """Those that a choice rule adds to a human."""
    found = declarations((Source(f"choices.{rule}"),), Parameter)
    return {name: parameter for name, parameter in found.items() if not hasattr(Human, name)}


@cache
def owners(kind: str) -> dict[str, list[str]]:
    """For each key of the built-in models of a kind, the choices that have it."""
    found: dict[str, list[str]] = {}
    for name in built_in(kind):
        for key in settings_of(find_model(kind, {"model": name})):
            found.setdefault(key, []).append(f"{kind}.model={name}" if kind == "ai" else f"{kind}={name}")
    if kind == "human":
        for rule in built_in("choice"):
            for key in rule_parameters(rule):
                found.setdefault(key, []).append(f"human.choice={rule}")
        for key in sorted(declarations((BINARY,), Parameter).keys() - vars(Human).keys()):
            found.setdefault(key, []).append("a scenario with two scenario.classes")
    return found


def known_keys() -> list[str]:
    return [
        *(f"{kind}.{key}" for kind in KINDS for key in owners(kind)),
        *(f"scenario.{key}" for key in SCENARIO_KEYS),
        *(f"scenario.payoffs.{key}" for key in Payoffs._fields),
        *(f"costs.{key}" for key in COSTS),
    ]
