"""Refuses a user's model for what it declares, before anything is compiled."""

from functools import cache
from types import FunctionType

from ...agents import AI, Human, Policy, SelfAssessing
from ...agents.model import HOOKS, OPTIONAL_HOOKS, Model, declarations
from ...agents.parameters import (
    DataFile,
    Declaration,
    Parameter,
    State,
    declarations_in,
)
from ...scenarios.task import DELEGATION, Task
from ..engine.compiling.scope import is_users, plain
from ..engine.layout import REGIONS
from ..errors import InputError
from .plugin_file import UsersFile
from .task_checks import ME_FIELD_TYPES, MODEL_SETTINGS, reserved_names

REQUIRED_HOOK = {"human": "believe", "ai": "answer", "policy": "signal"}
_MODEL_NAMES = ("DATA", "OPTIONS", "SIGNALS", "SEES_OUTCOME", "REPORTS")
_BASES = {"human": Human, "ai": AI, "policy": Policy}


@cache
def check_plugin(model: Model, task: Task) -> None:
    file, kind = UsersFile(model.sources[-1]), model.kind
    if REQUIRED_HOOK[kind] not in file.namespace:
        for other, hook in REQUIRED_HOOK.items():
            if hook in file.namespace:
                raise file.refuse(hook, f"this defines `{hook}`, so name it as {other}=, not {kind}=.")
    file.check_unused(HOOKS[kind], (*_MODEL_NAMES, *OPTIONAL_HOOKS.get(kind, ()), "item_scale", "Me"))
    for name, hook in model.hooks.items():
        if hook is None:
            raise file.refuse(name, f"the {kind} model needs a function `{name}`, at the top level.")
        if not isinstance(plain(hook), FunctionType):
            raise file.refuse(name, f"{name} is a hook, so it must be a function.")
        if name != "update_all" and is_users(hook):
            _check_arguments(file, name, bool(model.data_file))
    if "DATA" in file.namespace and (kind == "human" or not isinstance(file.namespace["DATA"], DataFile)):
        raise file.refuse("DATA", "DATA must be a DataFile, of an AI or a policy. Rename anything else.")
    if "OPTIONS" in file.namespace and not (
        type(file.namespace["OPTIONS"]) is int and file.namespace["OPTIONS"] > 1
    ):
        raise file.refuse("OPTIONS", "OPTIONS must be the number of possible answers, 2 or more.")
    file.check_class("Me", _BASES[kind], ME_FIELD_TYPES)
    if issubclass(file.namespace.get("Me", object), SelfAssessing) and model.defines("assess"):
        raise file.refuse("Me", "an AI with an `assess` of its own has Me(AI), not Me(SelfAssessing).")
    shared = declarations((*model.sources[:-1], *model.extensions), Declaration)
    # What the file inherits from a built-in model is none of its own doing.
    shared = shared | declarations_in(
        base for base in model.me.__mro__ if base.__module__.startswith("trustsim.agents.")
    )
    file.check_fields(shared, reserved_names(task) if kind == "human" else {Declaration: MODEL_SETTINGS})


def _check_arguments(file: UsersFile, hook: str, has_data: bool) -> None:
    offered = {"start": ["me"], "rate_trust": ["me"], "believe": ["me", "percept"]}.get(hook, ["me", "trial"])
    if has_data:
        offered.append("data")
    code = plain(file.namespace[hook]).__code__
    taken = code.co_varnames[: code.co_argcount]
    if len(taken) > len(offered) or any(
        offered.index(own) != at for at, own in enumerate(taken) if own in offered
    ):
        raise file.refuse(hook, f"write it as {hook}({', '.join(offered)}).")


@cache
def check_size(model: Model) -> None:
    """Any model must fit in its lane, beside what its task adds."""
    own = declarations(model.sources, Declaration)
    for extension in model.extensions:
        file, shared = UsersFile(extension), declarations_in([Human])
        taken = [("Me", name) for name in file.fields(shared) if name in own and name not in shared]
        reserved = reserved_names(Task((*DELEGATION.sources, extension)))
        taken += [("Trial", name) for name in model.state if name in reserved[State]]
        taken += [("METRICS", name) for name in model.parameters if name in reserved[Parameter]]
        if taken:
            group, name = taken[0]
            raise file.refuse(group, f"the human model {model.name} has a field {name} too. Rename it.", name)
    count, limit = len(declarations(model.layers, Declaration)), len(REGIONS[model.kind])
    if count > limit:
        message = f"{model.name} has {count} fields, with the shared ones, and the limit is {limit}."
        files = [layer for layer in model.layers if layer.text is not None]
        raise UsersFile(files[-1]).refuse("Me", message) if files else InputError(message)
