"""Refuses a user's task for what it declares, before anything is compiled."""

import inspect
from collections import Counter
from collections.abc import Collection
from functools import cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from ...agents import Human
from ...agents.model import HOOKS, Model, declarations
from ...agents.parameters import (
    MANIPULATIONS,
    Declaration,
    Derived,
    Fields,
    Parameter,
    Scratch,
    State,
    declarations_in,
    view_fields,
)
from ...scenarios.display import Display
from ...scenarios.fields import Draw, Field, Sum
from ...scenarios.metrics import Mean, Metric
from ...scenarios.observations import Decision, Derivation, Judgement, Number, Observation, Rating
from ...scenarios.statistics import Histogram, Statistic
from ...scenarios.table_rules import TableRules
from ...scenarios.task import AGENT_CLASSES, DELEGATION, Chance, Stage, Task, built_in_tasks
from ..engine.compiling.scope import assigned_fields, field_uses, mistake, plain
from ..engine.layout import REGIONS, STREAMS, task_columns
from ..errors import suggest
from .plugin_file import UsersFile

TASK_NAMES = {
    "STAGES": Stage,
    "OBSERVATIONS": Observation,
    "METRICS": Metric,
    "CURVES": str,
    "DERIVATIONS": Derivation,
    "STATISTICS": Statistic,
    "HISTOGRAMS": Histogram,
    "SCENARIO": Parameter,
}
ME_FIELD_TYPES = (Parameter, Derived, State, Scratch)
_METRIC_PARTS = ("se", "top", "base", "sum", "gap", "first", "second")
_SCENARIO_SETTINGS = ("difficulty", "feedback", "payoffs", "options", "advisers", "classes", *MANIPULATIONS)
MODEL_SETTINGS = ("model", "choice", "name")
KEY_COLUMNS = ("person", "block", "trial", "carry_on", *MODEL_SETTINGS)


def reserved_names(task: Task) -> dict[type, Collection[str]]:
    """A human's state shares the trials table with the task's fields, and its parameters one with metrics."""
    added = task_columns(task).keys() - task_columns(DELEGATION).keys()
    columns = {name for name, field in task.fields.items() if field.column}
    return {Declaration: KEY_COLUMNS, State: columns | added, Parameter: task.metrics}


@cache
def check_task(task: Task) -> None:
    """Checks each of the users' files against the layers beneath it."""
    for count, layer in enumerate(task.layers):
        if layer.text is None:
            continue
        file = UsersFile(layer)
        below, whole = Task(task.layers[:count]), Task(task.layers[: count + 1])
        _check_declarations(file, whole)
        _check_base(file, below, "scenario.extends" if count < len(task.sources) else "scenario.task")
        _check_stages(file, below)
        _check_names(file, whole)
        _check_observations(file, whole)
        file.check_fields(declarations_in([Human] if task.standard_agents else []), reserved_names(whole))
        if count >= len(task.sources):
            _check_only_watches(file, below)
        _check_order(file, whole)
        _check_replacements(file, below, whole)
        _try_formulas(file, whole)
    if not (task.metrics and task.sums):
        raise UsersFile(task.sources[0]).refuse("METRICS", "a task needs a Sum, and METRICS to report it.")


@cache
def check_model_of_task(model: Model, task: Task) -> None:
    """Checks a user's model for a task that has hooks of its own."""
    file, hooks = UsersFile(model.sources[-1]), model.task_hooks
    if not hooks:
        raise file.refuse("Me", f"the {task.name} task lists no HOOKS that a {model.kind} could replace.")
    if hooks[0] not in file.namespace:
        raise file.refuse(hooks[0], f"a {model.kind} of the {task.name} task needs a function `{hooks[0]}`.")
    file.check_unused(hooks, ("Me",))
    file.check_class("Me", Fields, ME_FIELD_TYPES)
    shared = declarations((*model.sources[:-1], *model.extensions), Declaration)
    file.check_fields(
        shared, reserved_names(task) if model.kind == "human" else {Declaration: MODEL_SETTINGS}
    )


def _check_declarations(file: UsersFile, task: Task) -> None:
    """Each declaration must have its form, and none may go unread."""
    stands_alone = len(task.layers) == 1
    declared = file.namespace.get("HOOKS", {}) if stands_alone else {}
    is_listed = isinstance(declared, dict) and all(
        isinstance(names, list | tuple) for names in declared.values()
    )
    if not is_listed or declared.keys() - AGENT_CLASSES.keys():
        raise file.refuse("HOOKS", 'write it as HOOKS = {"human": ["NAME"], "ai": ["NAME"]}.')
    hooks = tuple(name for names in declared.values() for name in names)
    for hook in hooks:
        if not isinstance(plain(file.namespace.get(hook)), FunctionType):
            raise file.refuse("HOOKS", f"{hook} is a hook, so the file needs a function of that name.", hook)
    file.check_unused((), (*TASK_NAMES, *hooks, "HOOKS", "fault_in"))
    file.check_class("Me", Human if task.standard_agents else Fields, ME_FIELD_TYPES)
    file.check_class("Trial", Fields, (Field, Draw, Sum))
    if stands_alone:
        file.check_class("Ai", Fields, (Parameter, State, Scratch))
    elif "Ai" in file.namespace:
        raise file.refuse("Ai", "nothing reads Ai, which belongs to a task with EXTENDS = None.")
    for name, kind in TASK_NAMES.items():
        items = file.namespace.get(name, [] if name == "STAGES" else {})
        shape = list | tuple if name == "STAGES" else dict
        listed = items.values() if isinstance(items, dict) else items
        if not (isinstance(items, shape) and all(isinstance(item, kind) for item in listed)):
            raise file.refuse(name, f"{name} is not in the form that the built-in task's has.")
    table = file.namespace.get("Table", TableRules)
    if not (inspect.isclass(table) and issubclass(table, TableRules)):
        raise file.refuse("Table", "Table must be a subclass of TableRules. Rename anything else.")
    for name, kind in {"CHANCE": Chance, "DISPLAY": Display}.items():
        if not isinstance(file.namespace.get(name), kind | None):
            raise file.refuse(name, f"{name} must be a {kind.__name__}. Rename anything else.")
    for name, known in {"FIRST_ANSWER": task.fields, "SETTINGS": _SCENARIO_SETTINGS}.items():
        listed = file.namespace.get(name, ())
        if not (isinstance(listed, list | tuple) and all(item in known for item in listed)):
            raise file.refuse(name, f"{name} must list some of {', '.join(known)}. Rename anything else.")


def _check_base(file: UsersFile, below: Task, key: str) -> None:
    """A file's `Trial` may build only on a task that lies beneath it. The setting `key` picks that."""
    for name, task in reversed(built_in_tasks().items()):
        layer = task.sources[-1]
        if issubclass(file.namespace.get("Trial", object), layer.module.Trial) and layer not in below.sources:
            advice = f"Set {key}={name}." if below.sources else f'Write EXTENDS = "{name}".'
            raise file.refuse("Trial", f"this builds on the {name} task. {advice}")


def _check_stages(file: UsersFile, below: Task) -> None:
    known = [stage.name for stage in below.stages]
    for stage in file.namespace.get("STAGES", ()):
        if not isinstance(plain(stage.function), FunctionType):
            raise file.refuse("STAGES", "a Stage takes the function itself first, as in Stage(tally).")
        if fault := _stage_fault(stage, known, file.namespace["STAGES"]):
            raise file.refuse("STAGES", fault, stage.name)
        _check_signature(file, stage)
        known.append(stage.name)


def _check_signature(file: UsersFile, stage: Stage) -> None:
    code = inspect.unwrap(plain(stage.function)).__code__
    refuse = partial(mistake, code.co_filename, code.co_firstlineno)
    try:
        arguments = inspect.signature(stage.function, eval_str=True).parameters
    except (NameError, AttributeError) as error:
        raise refuse(f"an annotation of {stage.name} is unknown: {error}.") from None
    for name in arguments.keys() - {"model", "me", "trial", "data", "state", "count"}:
        view = arguments[name].annotation
        if not (inspect.isclass(view) and view_fields(view)):
            advice = "A decorator needs functools.wraps." if "<locals>" in code.co_qualname else ""
            raise refuse(f"a stage takes `me` and `trial` by name, and there is no {name}. {advice}")
    if stage.agent is None and {"me", "model", "state"} & arguments.keys():
        raise file.refuse("STAGES", f"say whose `me` {stage.name} takes: human, ai or policy.", stage.name)
    if "data" in arguments and not stage.data and stage.agent in (None, "human"):
        raise file.refuse("STAGES", f"{stage.name} takes `data`, so give its Stage data=.", stage.name)


def _stage_fault(stage: Stage, known: list[str], declared: list[Stage]) -> str | None:
    if [other.name for other in declared].count(stage.name) > 1:
        return f"two stages are named {stage.name}. If they are decorated, use functools.wraps."
    if stage.before not in (None, *known):
        return f"there is no stage {stage.before}. {suggest(str(stage.before), known)}"
    if stage.before and stage.name in known:
        return f"{stage.name} replaces the stage of that name, so it takes no `before`. To add it, rename it."
    if stage.agent not in (None, *HOOKS):
        return f"the agent of {stage.name} must be human, ai or policy."
    if stage.at not in ("trial", "start", "change") or (stage.at != "trial" and not stage.agent):
        return f"{stage.name} must run at `trial`, or at an agent's `start` or `change`."
    if stage.solo and stage.agent in ("ai", "policy"):
        return f"{stage.name} cannot run on solo trials, which have no {stage.agent}."
    return None


def _check_order(file: UsersFile, task: Task) -> None:
    """Until a stage sets it, a field may hold some other person's value. A sum is emptied as the run goes."""
    fleeting = {
        name for name, field in task.fields.items() if not (field.carried or field.setting or field.formula)
    }
    ready: dict[str, set[str]] = {"trial": set(), "start": set(), "change": set()}
    for stage in task.stages:
        ready[stage.at] |= assigned_fields(stage.function)
        for use in field_uses(stage.function):
            if use.path not in file.plugin.files:
                continue
            if use.field in task.sums and use.action != "add":
                advice = "so a stage can only add to it, with +=. To read a count, keep it in a Field."
                raise mistake(use.path, use.line, f"{use.field} is a Sum, {advice}")
            if use.field in fleeting - ready[stage.at]:
                advice = "Move the stage later, or copy the last trial's value to a field of your own."
                raise mistake(
                    use.path, use.line, f"{use.field} is not set yet when {stage.name} runs. {advice}"
                )


def _check_replacements(file: UsersFile, below: Task, task: Task) -> None:
    """A stage that happens to be named `tally` or `learn` takes the place of the built-in one."""
    still_set = {(stage.at, field) for stage in task.stages for field in assigned_fields(stage.function)}
    for old in below.stages:
        if lost := sorted(
            field for field in assigned_fields(old.function) if (old.at, field) not in still_set
        ):
            message = f"{old.name} replaces the stage of that name, and then nothing sets {lost[0]}."
            raise file.refuse("STAGES", f"{message} To add a stage, rename it.", old.name)


def _try_formulas(file: UsersFile, task: Task) -> None:
    """Runs each on three made-up people: one whose sums are 0, and one with twice the trials of another."""
    settings = {name: 1.0 for name, field in task.fields.items() if field.setting}
    sums = {name: np.array([[0.0, at, 2 * at]]) for at, name in enumerate(task.sums, 1)}
    n = SimpleNamespace(
        **sums, **settings, trials=np.array([[200, 200, 400]]), ask_cost=1.0, override_cost=1.0, unit=1.0
    )

    def tried(group: str, name: str, formula: Any, given: SimpleNamespace) -> Any:
        try:
            with np.errstate(all="ignore"):
                first, again = (np.full((1, 3), formula(given), float) for _ in range(2))
        except Exception as error:
            missing = error.name if isinstance(error, AttributeError) and error.obj is given else None
            reason = f"there is no {missing}. {suggest(missing, vars(given))}" if missing else error
            raise file.refuse(group, f"the formula of {name} failed: {reason}", name) from None
        if not np.array_equal(first, again, equal_nan=True):
            raise file.refuse(
                group, f"the formula of {name} is random. Declare a Draw, for a stage to use.", name
            )
        return first[0]

    for name, metric in file.namespace.get("METRICS", {}).items():
        for formula in metric.formulas.values():
            idle, once, twice = tried("METRICS", name, formula, n)
            if not np.isfinite(idle):
                raise file.refuse(
                    "METRICS", f"{name} is {idle} where the sums are 0. To divide, use a Ratio.", name
                )
            if isinstance(metric, Mean) and once == twice != 0:
                raise file.refuse(
                    "METRICS", f"{name} must give a total, which Mean divides by the trials.", name
                )
    row = SimpleNamespace()
    for name, field in task.fields.items():
        if field.formula:
            tried("Trial", name, field.formula, row)
        if field.column:
            setattr(row, name, np.array([[0.0, 0.5, 1.0]]))


def _check_names(file: UsersFile, task: Task) -> None:
    columns = {name: field for name, field in task.fields.items() if field.column}
    if len(task.fields) + len(task.draws) + len(task.item_draws) + len(task.sums) > len(REGIONS["task"]):
        raise file.refuse("Trial", f"a trial can have {len(REGIONS['task'])} fields, with the built-in ones.")
    for name, field in task.fields.items():
        if field.column and name in KEY_COLUMNS:
            raise file.refuse("Trial", f"trustsim has a column or setting named {name}. Rename it.", name)
        is_added = name in vars(file.namespace.get("Trial", object)) and name != task.counterpart
        if is_added and field.kind not in ("number", "flag", "share", "points"):
            raise file.refuse("Trial", f"the kind of {name} must be number, flag, share or points.", name)
    if name := min(task.sums.keys() & {"trials", "ask_cost", "override_cost", "unit"}, default=None):
        raise file.refuse("Trial", f"a formula has n.{name} already. Rename it.", name)
    for name in task.metrics:
        stem, _, ending = name.rpartition("_")
        if name in KEY_COLUMNS or (stem in task.metrics and ending in _METRIC_PARTS):
            raise file.refuse("METRICS", f"trustsim has a column or setting named {name}. Rename it.", name)
    sharing = Counter(draw.stream for draw in task.draws.values())
    kinds = Counter((draw.stream, draw.distribution) for draw in task.draws.values())
    for name, draw in reversed(task.draws.items()):
        fits = kinds[draw.stream, draw.distribution] == sharing[draw.stream] <= 2
        if not (fits and draw.stream in range(STREAMS) and draw.distribution in ("uniform", "normal")):
            free = min(set(range(STREAMS)) - sharing.keys(), default="none")
            raise file.refuse("Trial", f"{name} must be uniform or normal, on a free stream ({free}).", name)
    for group, names in (("OBSERVATIONS", task.observations), ("CURVES", task.curves.values())):
        for name in names:
            if name not in columns:
                advice = suggest(name, columns)
                raise file.refuse(group, f"{name} is not a column of the trials table. {advice}", name)
            if group == "CURVES" and columns[name].kind not in ("flag", "share"):
                raise file.refuse(group, f"{name} must be a flag or a share, to be averaged by trial.", name)


def _check_observations(file: UsersFile, task: Task) -> None:
    """A fit must be able to find each response's stage, and the fields of its distribution."""
    refuse = partial(file.refuse, "OBSERVATIONS")
    stages = {stage.name: stage for stage in task.stages if stage.agent == "human"}
    for name, response in task.observed(Decision | Judgement | Number).items():
        kinds = ("number", "share") if isinstance(response, Number) else ("flag",)
        if response.stage not in stages or task.fields[name].kind not in kinds:
            raise refuse(f"{name} must be a {kinds[0]} that a stage of the human draws.", name)
        if isinstance(response, Judgement):
            continue
        if isinstance(response, Number) and bool(response.sd) == bool(response.log_density):
            raise refuse(f"give {name} either the field of its sd, or a log_density.", name)
        named = [response.probability] if isinstance(response, Decision) else [response.mean, response.sd]
        for field in filter(None, named):
            if field not in task.fields:
                raise refuse(f"there is no field {field}.", name)
    for name in task.observed(Rating):
        if task.fields[name].kind != "share":
            raise refuse(f"{name} is rated from 0 to 1, so it must be a share.", name)
    if len(task.observed(Judgement)) > 1:
        raise refuse("a task has at most one Judgement.")
    if name := min(task.derivations.keys() - task.observations.keys(), default=None):
        raise file.refuse("DERIVATIONS", f"{name} is not among the OBSERVATIONS.", name)


def _check_only_watches(file: UsersFile, below: Task) -> None:
    """Adding a metric must change no other result."""
    advice = (
        "A file of metrics only adds sums and metrics of its own. To change the trial, use scenario.task."
    )
    theirs = {*below.fields, *below.draws, *below.sums}
    if name := min(file.namespace.keys() & {"Me", "OBSERVATIONS"}, default=None):
        raise file.refuse(name, advice)
    stages = file.namespace.get("STAGES", ())
    for group, added, taken in (
        ("METRICS", file.namespace.get("METRICS", {}), below.metrics),
        ("Trial", vars(file.namespace.get("Trial", object)), theirs),
        ("STAGES", [stage.name for stage in stages], [stage.name for stage in below.stages]),
    ):
        if name := min(set(added) & set(taken), default=None):
            raise file.refuse(group, f"the task has {name} already. Rename it.", name)
    for stage in stages:
        if stage.agent:
            raise file.refuse("STAGES", advice, stage.name)
        for use in field_uses(stage.function):
            if use.field in theirs and use.action != "read":
                raise mistake(use.path, use.line, advice)
