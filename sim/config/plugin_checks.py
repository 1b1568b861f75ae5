"""Refuses a user's model or task for what it declares, before anything is compiled."""

import ast
import inspect
from collections import Counter
from difflib import get_close_matches
from functools import cache
from keyword import iskeyword
from math import isfinite
from types import FunctionType
from typing import Any

from ...agents import Human
from ...agents.distributions import Distribution
from ...agents.model import HOOKS, OPTIONAL_HOOKS, SHORT_FORMS, Model, declarations
from ...agents.parameters import DataFile, Declaration, Parameter, State, declarations_in
from ...scenarios.metrics import Metric
from ...scenarios.observations import Decision, Judgement, Observation
from ...scenarios.task import Stage, Task
from ..engine.compiling.scope import assigned_fields, mistake, plain
from ..engine.layout import REGIONS, STREAMS
from ..errors import InputError, suggest
from .options import is_number
from .plugin_hooks import check_hooks
from .plugins import Plugin
from .values import number, parameter_value

NEEDED = {"human": "believe", "ai": "answer", "policy": "signal"}
_MODEL_NAMES = ("PARAMETERS", *SHORT_FORMS, "DATA", "OPTIONS", "SIGNALS", "SEES_OUTCOME")
_TASK_NAMES = {"STAGES": Stage, "OBSERVATIONS": Observation, "METRICS": Metric, "CURVES": str}
_KEYS = ("person", "block", "trial", "carry_on", "model", "choice", "name")


class _File:
    def __init__(self, plugin: Any) -> None:
        assert isinstance(plugin, Plugin)
        self.plugin, self.own, self.tree = plugin, vars(plugin.module), ast.parse(str(plugin.text))

    def refuse(self, name: str, message: str, key: Any = None) -> InputError:
        """At the line that defines the module-level `name`, or at `key` within it."""
        line = None
        for node in self.tree.body:
            stored = {p.id: p for p in ast.walk(node) if isinstance(p, ast.Name) and type(p.ctx) is ast.Store}
            if getattr(node, "name", None) == name or (not hasattr(node, "name") and name in stored):
                keys = [p for p in ast.walk(node) if isinstance(p, ast.Constant) and key and p.value == key]
                line = (keys[0] if keys else stored.get(key, node)).lineno
        return mistake(self.plugin.name, line, message)

    def check_unused(self, hooks: tuple[str, ...], names: tuple[str, ...]) -> None:
        """A misspelt hook or declaration would otherwise be passed over in silence."""
        nodes = list(ast.walk(self.tree))
        used = {node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}
        defined = [node.name for node in self.tree.body if isinstance(node, ast.FunctionDef)]
        for name, value in self.own.items():
            if name in (*hooks, *names, *used, "prepare") or name.startswith("_"):
                continue
            if name in defined:
                close = get_close_matches(name.lower(), {*hooks, "prepare"} - self.own.keys(), 1, 0.7)
                code = getattr(plain(value), "__code__", None)
                if close or (code and {"me", "trial"} & set(code.co_varnames[:1])):
                    advice = f"The hooks are {', '.join(hooks)}." if hooks else "List it in STAGES."
                    advice = f"Did you mean {close[0]}?" if close else advice
                    raise self.refuse(name, f"{name} is not a hook, and nothing calls it. {advice}")
            elif isinstance(value, dict | list | bool | DataFile):
                if close := get_close_matches(name.upper(), set(names) - self.own.keys(), 1, 0.7):
                    raise self.refuse(name, f"nothing reads {name}. Did you mean {close[0]}?")
            elif (
                isinstance(value, type)
                and value.__module__ == self.own["__name__"]
                and declarations_in([value])
            ):
                raise self.refuse(name, f"nothing reads {name}. Name the class Me, or a task's fields Trial.")

    def declared_fields(self) -> list[tuple[str, str, Declaration]]:
        """The group, name and declaration of each field that the file itself gives `me`."""
        found = [("Me", name, item) for name, item in vars(self.own.get("Me", object)).items()]
        found = [entry for entry in found if isinstance(entry[2], Declaration)]
        for group, make in {"PARAMETERS": None, **SHORT_FORMS}.items():
            example = '"meaning"' if make else 'Parameter("meaning", default, low, high)'
            shape = f'{group} must be a dict, as in {{"name": {example}}}.'
            if not isinstance(declared := self.own.get(group, {}), dict):
                raise self.refuse(group, shape)
            for name, value in declared.items():
                if not (isinstance(name, str) and name.isidentifier()) or iskeyword(name):
                    raise self.refuse(group, f"{name!r} cannot be written after `me.`. Rename it.", name)
                if not isinstance(value, str if make else Parameter):
                    advice = " State starts at 0, or where `start` sets it." if make is State else ""
                    raise self.refuse(group, shape + advice, name)
                found.append((group, name, make(value) if make else value))
        return found

    def check_fields(self, shared: dict[str, Any], task: Task | None) -> None:
        """`shared` are the fields of the layers below. A human's are columns of its `task`'s tables too."""
        own, seen = self.declared_fields(), {}
        parameters = {
            name for name, item in (*shared.items(), *(e[1:] for e in own)) if type(item) is Parameter
        }
        for group, name, item in own:
            overrides = isinstance(item, Parameter) and isinstance(shared.get(name), Parameter)
            if name in seen or (name in shared and not overrides):
                where = seen.get(name, "what every such model has")
                raise self.refuse(group, f"{name} is already in {where}. Rename it.", name)
            columns = {}
            if task and isinstance(item, Parameter | State):
                fields = [other for other, field in task.fields.items() if field.column]
                columns = fields if isinstance(item, State) else task.metrics
            if name in (_KEYS if task else _KEYS[-3:]) or name in columns:
                raise self.refuse(group, f"trustsim has a column or setting named {name}. Rename it.", name)
            if isinstance(item, Parameter) and (fault := _fault(name, item, parameters)):
                raise self.refuse(group, fault, name)
            seen[name] = group


@cache
def check_plugin(model: Model, task: Task) -> None:
    file, kind = _File(model.sources[-1]), model.kind
    if NEEDED[kind] not in file.own:
        for other, hook in NEEDED.items():
            if hook in file.own:
                raise file.refuse(hook, f"this defines `{hook}`, so name it as {other}=, not {kind}=.")
    file.check_unused(HOOKS[kind], (*_MODEL_NAMES, *OPTIONAL_HOOKS.get(kind, ()), "item_scale", "Me"))
    for name, hook in model.hooks.items():
        if hook is None:
            raise file.refuse(name, f"the {kind} model needs a function `{name}`, at the top level.")
        if not isinstance(plain(hook), FunctionType):
            raise file.refuse(name, f"{name} is a hook, so it must be a function.")
    if "DATA" in file.own and (kind == "human" or not isinstance(file.own["DATA"], DataFile)):
        raise file.refuse("DATA", "DATA must be a DataFile, of an AI or a policy. Rename anything else.")
    if "OPTIONS" in file.own and not (type(file.own["OPTIONS"]) is int and file.own["OPTIONS"] > 1):
        raise file.refuse("OPTIONS", "OPTIONS must be the number of possible answers, 2 or more.")
    file.check_fields(declarations(model.layers[:-1], Declaration), task if kind == "human" else None)
    check_hooks(model)


def check_size(model: Model) -> None:
    count, limit = len(declarations(model.layers, Declaration)), len(REGIONS[model.kind])
    if count > limit:
        raise InputError(f"{model.name} has {count} fields, with the shared ones, and the limit is {limit}.")


def _fault(name: str, parameter: Parameter, parameters: set[str]) -> str | None:
    ends = (parameter.low, parameter.high)
    if not (isinstance(parameter.meaning, str) and all(map(is_number, ends)) and ends[0] < ends[1]):
        return f'{name} must be Parameter("meaning", default, low, high), with low below high.'
    if parameter.replaces not in (None, *parameters):
        return f"{name} replaces {parameter.replaces}, which is not a parameter."
    if parameter.needs not in (None, "signal", "confidence"):
        return f"{name}: needs must be 'signal' or 'confidence'."
    prior = parameter.prior
    if prior is not None and not isinstance(prior, Distribution):
        return f"the prior of {name} must come from trustsim.agents.distributions, as in LogNormal(1, 0.5)."
    if prior and prior.fault():
        return f"the prior of {name}: {prior.fault()}."
    try:
        if not (parameter.default is None and parameter.replaces):
            default: Any = number(f"the default of {name}", parameter.default, parameter)
            if not isfinite(default):
                return f"the default of {name} must be finite."
        if prior:
            parameter_value(f"the prior of {name}", prior, parameter)
    except InputError as error:
        return str(error)
    return None


@cache
def check_task(task: Task) -> None:
    """Each file against the task that it extends."""
    for count in range(1, len(task.layers)):
        file, below, whole = (
            _File(task.layers[count]),
            Task(task.layers[:count]),
            Task(task.layers[: count + 1]),
        )
        file.check_unused((), (*_TASK_NAMES, "PARAMETERS", *SHORT_FORMS, "Me", "Trial"))
        for name, kind in _TASK_NAMES.items():
            shape = list | tuple if name == "STAGES" else dict
            items = file.own.get(name, [] if name == "STAGES" else {})
            listed = items.values() if isinstance(items, dict) else items
            if not (isinstance(items, shape) and all(isinstance(item, kind) for item in listed)):
                raise file.refuse(name, f"{name} is not in the form that the built-in task's has.")
        _check_stages(file, below)
        _check_names(file, whole)
        file.check_fields(declarations_in([Human]), whole)
        if count >= len(task.sources):
            _check_only_watches(file, below)


def _check_stages(file: _File, below: Task) -> None:
    known = [stage.name for stage in below.stages]
    for stage in file.own.get("STAGES", ()):
        arguments = inspect.signature(stage.function, eval_str=True).parameters
        if stage.before not in (None, *known):
            raise file.refuse("STAGES", f"there is no stage {stage.before}. {suggest(stage.before, known)}")
        if stage.agent not in (None, *HOOKS) or (stage.agent is None and {"me", "model"} & arguments.keys()):
            raise file.refuse("STAGES", f"say whose `me` {stage.name} takes: human, ai or policy.")
        if stage.at not in ("trial", "start", "change") or (stage.at != "trial" and not stage.agent):
            raise file.refuse(
                "STAGES", f"{stage.name} must run at `trial`, or at an agent's `start` or `change`."
            )
        if stage.solo and stage.agent in ("ai", "policy"):
            raise file.refuse(
                "STAGES", f"{stage.name} cannot run on solo trials, which have no {stage.agent}."
            )
        for name in arguments.keys() - {"model", "me", "trial", "data", "state", "count"}:
            if arguments[name].annotation is inspect.Parameter.empty:
                raise file.refuse(
                    stage.name, f"a stage takes `me` and `trial` by name, and there is no {name}."
                )
        known.append(stage.name)


def _check_names(file: _File, task: Task) -> None:
    columns = {name: field for name, field in task.fields.items() if field.column}
    if len(task.fields) + len(task.draws) + len(task.sums) > len(REGIONS["task"]):
        raise file.refuse("Trial", f"a trial can have {len(REGIONS['task'])} fields, with the built-in ones.")
    for name in columns.keys() & _KEYS:
        raise file.refuse("Trial", f"trustsim has a column or setting named {name}. Rename it.", name)
    sharing = Counter(draw.stream for draw in task.draws.values())
    kinds = Counter((draw.stream, draw.distribution) for draw in task.draws.values())
    for name, draw in reversed(task.draws.items()):
        fits = kinds[draw.stream, draw.distribution] == sharing[draw.stream] <= 2
        if not (fits and draw.stream in range(STREAMS) and draw.distribution in ("uniform", "normal")):
            free = min(set(range(STREAMS)) - sharing.keys(), default="none")
            raise file.refuse("Trial", f"{name} must be uniform or normal, on a free stream ({free}).", name)
    for group, names in (("OBSERVATIONS", task.observations), ("CURVES", task.curves.values())):
        for name in (name for name in names if name not in columns):
            raise file.refuse(group, f"{name} is not a column of the trials table. {suggest(name, columns)}")
    for name in (name for name in task.curves.values() if columns[name].kind not in ("flag", "share")):
        raise file.refuse("CURVES", f"{name} must be a flag or a share, to be averaged by trial.")
    own = [stage.name for stage in task.stages if stage.agent == "human"]
    for name, response in task.observed(Decision | Judgement).items():
        if response.stage not in own or columns[name].kind != "flag":
            raise file.refuse("OBSERVATIONS", f"{name} must be a flag that a stage of the human draws.", name)
        if isinstance(response, Decision) and response.probability not in task.fields:
            raise file.refuse("OBSERVATIONS", f"there is no field {response.probability}.", name)
    if len(task.observed(Judgement)) != 1:
        raise file.refuse("OBSERVATIONS", "a task has exactly one Judgement.")


def _check_only_watches(file: _File, below: Task) -> None:
    """Adding a metric must change no other result."""
    advice = (
        "A file of metrics only adds sums and metrics of its own. To change the trial, use scenario.task."
    )
    theirs = {*below.fields, *below.draws, *below.sums}
    for name in file.own.keys() & {"Me", "PARAMETERS", *SHORT_FORMS, "OBSERVATIONS"}:
        raise file.refuse(name, advice)
    for name in file.own.get("METRICS", {}).keys() & below.metrics.keys():
        raise file.refuse("METRICS", f"there is a metric {name} already. Rename it.", name)
    for name in vars(file.own.get("Trial", object)).keys() & theirs:
        raise file.refuse("Trial", f"there is a field {name} already. Rename it.", name)
    for stage in file.own.get("STAGES", ()):
        if stage.name in [other.name for other in below.stages]:
            raise file.refuse(stage.name, f"there is a stage {stage.name} already. Rename it.")
        if stage.agent or assigned_fields(stage.function) & theirs:
            raise file.refuse(stage.name, advice)
