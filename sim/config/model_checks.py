"""Refuses a user's model for what it declares, before anything is compiled.

Each check prevents a wrong number, a declaration that is ignored in silence, or an unreadable traceback.
"""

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
_HOOK_ARGUMENTS = {"start": ("me",), "rate_trust": ("me",), "believe": ("me", "percept")}
"""Every other hook takes `me` and `trial`."""
_BASES = {"human": Human, "ai": AI, "policy": Policy}


@cache
def check_plugin(model: Model, task: Task) -> None:
    """Refuses a user's model whose hooks or declarations could not work as written in this task."""
    file, kind = UsersFile(model.sources[-1]), model.kind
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
    options = file.namespace.get("OPTIONS", 2)
    if type(options) is not int or options < 2:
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
    """Refuses arguments that are too many or out of order, since a hook gets them by position."""
    offered = list(_HOOK_ARGUMENTS.get(hook, ("me", "trial")))
    if has_data:
        offered.append("data")
    code = plain(file.namespace[hook]).__code__
    taken = code.co_varnames[: code.co_argcount]
    is_out_of_order = any(
        name in offered and offered.index(name) != place for place, name in enumerate(taken)
    )
    if len(taken) > len(offered) or is_out_of_order:
        raise file.refuse(hook, f"write it as {hook}({', '.join(offered)}).")


@cache
def check_size(model: Model) -> None:
    """Refuses a model that shares a field's name with its task, or has more fields than the engine holds."""
    model_fields = declarations(model.sources, Declaration)
    for extension in model.extensions:
        file, shared = UsersFile(extension), declarations_in([Human])
        clashes = [
            ("Me", name) for name in file.fields(shared) if name in model_fields and name not in shared
        ]
        reserved = reserved_names(Task((*DELEGATION.sources, extension)))
        clashes += [("Trial", name) for name in model.state if name in reserved[State]]
        clashes += [("METRICS", name) for name in model.parameters if name in reserved[Parameter]]
        if clashes:
            group, name = clashes[0]
            raise file.refuse(group, f"the human model {model.name} has a field {name} too. Rename it.", name)
    count, limit = len(declarations(model.layers, Declaration)), len(REGIONS[model.kind])
    if count > limit:
        message = f"{model.name} has {count} fields, with the shared ones, and the limit is {limit}."
        files = [layer for layer in model.layers if layer.text is not None]
        raise UsersFile(files[-1]).refuse("Me", message) if files else InputError(message)
