"""Reads a user's hooks, and all that they call, for mistakes that compiled code would hide or garble."""

import ast
import inspect
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from ...agents import views
from ...agents.humans._perception import Percept
from ...agents.model import Model
from ...agents.parameters import view_fields
from ...scenarios.task import DELEGATION
from ..engine.compiling.scope import UNKNOWN, Scope, is_users, plain
from ..errors import suggest

TRIAL = (*DELEGATION.fields, *DELEGATION.draws)
VISIBLE = {
    name.lower(): tuple(view_fields(view)) for name, view in vars(views).items() if isinstance(view, type)
}

ARGUMENTS = {
    "start": ("me", "data"),
    "believe": ("me", "percept"),
    "choose": ("me", "deciding"),
    "learn": ("me", "learning"),
    "remember": ("me", "learning"),
    "answer": ("me", "answering", "data"),
    "assess": ("me", "assessing", "data"),
    "item_level": ("me", "assessing", "data"),
    "signal": ("me", "signalling", "data"),
    "observe": ("me", "observing", "data"),
}
RESULTS = {
    "believe": "the probability that the AI is right",
    "choose": "the probability of relying",
    "answer": "whether the AI is right",
    "assess": "the AI's confidence",
    "item_level": "the item's difficulty",
    "signal": "the signal",
}
_UNSUPPORTED: dict[Any, str] = {
    ast.Global: "a hook cannot change a global. Declare it in STATE, and keep it on `me`.",
    ast.Try: "`try` cannot be compiled. Test for the case with `if`.",
    ast.With: "`with` cannot be compiled. Read files through DATA.",
    ast.NamedExpr: "`:=` cannot be compiled. Assign on a line of its own.",
    ast.Yield: "`yield` cannot be compiled.",
    ast.ClassDef: "a class cannot be compiled.",
}
_DRAWS = (
    "a model draws no random numbers of its own, since seeds and paired comparisons would fail. "
    "A policy has trial.policy_draw, an AI trial.ai_draw, and a human's `choose` returns a probability."
)


class View(NamedTuple):
    """An argument, and what the hook may do with it."""

    name: str
    readable: tuple[str, ...]
    writable: tuple[str, ...] = ()


def arguments_of(model: Model, hook: str) -> list[str]:
    names = [name for name in ARGUMENTS[hook] if name != "data" or model.data_file]
    return [
        name.replace("signalling", "foreseeing") if model.declared("SEES_OUTCOME") else name for name in names
    ]


def check_hooks(model: Model) -> None:
    kept = (*model.state, *model.scratch)
    views = {name: View("trial", fields) for name, fields in VISIBLE.items()}
    views["me"] = View("me", (*model.parameters, *model.derived, *kept), kept)
    views |= {"percept": View("percept", Percept._fields), "data": View("data", ())}
    for name, hook in model.hooks.items():
        if name not in ARGUMENTS or not is_users(hook := plain(hook)):
            continue
        scope, given = Scope(hook), [views[view] for view in arguments_of(model, name)]
        taken, offered = scope.definition.args.args, [view.name for view in given]
        misplaced = any(a.arg in offered and a.arg != view for a, view in zip(taken, offered, strict=False))
        if len(taken) > len(given) or misplaced:
            raise scope.mistake(scope.definition, f"write it as {name}({', '.join(offered)}).")
        _check_result(scope, name)
        _Reader(name, set()).read(hook, {a.arg: view for a, view in zip(taken, given, strict=False)})


def _returns(node: ast.AST) -> list[ast.Return]:
    inside = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.FunctionDef))
    return [node] if isinstance(node, ast.Return) else [found for part in inside for found in _returns(part)]


def _open_end(lines: list[ast.stmt]) -> ast.stmt | None:
    """The statement after which these lines can end without a result."""
    match last := lines[-1]:
        case ast.Return() | ast.Raise() | ast.While(ast.Constant(True)) | ast.Try() | ast.With():
            return None
        case ast.If(_, body, otherwise) if otherwise:
            return _open_end(body) or _open_end(otherwise)
        case ast.For(orelse=otherwise) | ast.While(orelse=otherwise) if otherwise:
            return _open_end(otherwise)
        case ast.Match(_, [*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            return next(filter(None, (_open_end(case.body) for case in cases)), None)
    return last


def _check_result(scope: Scope, hook: str) -> None:
    for node in _returns(scope.definition):
        empty = node.value is None or scope.known(node.value) is None
        if empty and hook in RESULTS:
            silent = " To say nothing, return SILENT." * (hook == "signal")
            raise scope.mistake(node, f"{hook} must return {RESULTS[hook]}.{silent}")
        if not (empty or hook in RESULTS or isinstance(node.value, ast.Call)):
            raise scope.mistake(
                node, f"what {hook} returns is not used. Keep it on `me`, as in me.NAME = ..."
            )
    if hook in RESULTS and (end := _open_end(scope.definition.body)):
        raise scope.mistake(
            end, f"{hook} can end after this without a `return`. It must give {RESULTS[hook]}."
        )


def _is_random(value: Any) -> bool:
    owner = getattr(value, "__self__", None)
    homes = (getattr(value, "__module__", None), type(value).__module__, type(owner).__module__)
    homes += (value.__name__,) if isinstance(value, ModuleType) else ()
    return any(str(home) in ("random", "secrets") or str(home).startswith("numpy.random") for home in homes)


class _Reader(NamedTuple):
    hook: str
    seen: set[Any]

    def read(self, function: FunctionType, views: Mapping[str, View]) -> None:
        if (function, *views.items()) in self.seen:
            return
        self.seen.add((function, *views.items()))
        scope = Scope(function)
        nodes = [node for line in scope.definition.body for node in ast.walk(line)]
        rebound = {node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
        rebound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        views = {name: view for name, view in views.items() if name not in rebound}
        for node in nodes:
            if advice := _UNSUPPORTED.get(type(node)) or self._advice(scope, node, views):
                raise scope.mistake(node, advice)
            if isinstance(node, ast.Call) and is_users(callee := plain(scope.known(node.func))):
                self._follow(scope, node, callee, views)
            elif is_users(passed := plain(scope.known(node))):
                self.read(passed, {})

    def _follow(self, scope: Scope, call: ast.Call, callee: FunctionType, views: Mapping[str, View]) -> None:
        if any(isinstance(argument, ast.Starred) for argument in call.args):
            return
        try:
            signature = inspect.signature(callee, follow_wrapped=False)
            given = signature.bind(*call.args, **{str(word.arg): word.value for word in call.keywords})
        except TypeError as error:
            raise scope.mistake(call, f"{callee.__name__}(): {error}.") from None
        names = {own: node.id for own, node in given.arguments.items() if isinstance(node, ast.Name)}
        self.read(callee, {own: views[name] for own, name in names.items() if name in views})

    def _advice(self, scope: Scope, node: ast.AST, views: Mapping[str, View]) -> str | None:
        value = scope.known(node)
        match node:
            case ast.Attribute(ast.Name(owner), field, context) if owner in views:
                return self._field(owner, field, views[owner], type(context) is ast.Store)
            case ast.Subscript(ast.Name(owner)) if owner in views and views[owner].name in ("me", "trial"):
                return f"write a field as {owner}.NAME."
            case ast.Attribute(owner, _, ast.Store()) | ast.Subscript(owner, _, ast.Store()):
                return _UNSUPPORTED[ast.Global] if scope.known(owner) is not UNKNOWN else None
            case ast.Attribute(owner, "append" | "extend" | "pop" | "insert" | "update") if isinstance(
                scope.known(owner), list | dict
            ):
                return _UNSUPPORTED[ast.Global]
            case ast.Attribute(owner, name) if value is UNKNOWN and isinstance(
                scope.known(owner), ModuleType
            ):
                return f"there is no {ast.unparse(node)}. {suggest(name, dir(scope.known(owner)))}"
            case ast.Name(name, ast.Load()) if value is UNKNOWN and name not in scope.locals:
                fields = [f"{owner}.{name}" for owner, view in views.items() if name in view.readable]
                return f"{name} is not defined.{f' Did you mean {fields[0]}?' if fields else ''}"
            case ast.Name() | ast.Attribute() if value is print:
                return "print would run millions of times. To look inside an agent, step a TrustModel."
            case ast.Name() | ast.Attribute() if value is not UNKNOWN and _is_random(value):
                return _DRAWS
        return None

    def _field(self, owner: str, field: str, view: View, writing: bool) -> str | None:
        if field in (view.writable if writing else view.readable):
            return None
        if writing and view.name != "me":
            return f"{owner}.{field} cannot be set: only fields of `me` can."
        if field in view.readable:
            return f"{owner}.{field} is a parameter, and stays fixed. Copy it to a name in STATE, in `start`."
        if view.name == "trial" and field in TRIAL:
            return f"{self.hook} may not see {owner}.{field}. It sees {', '.join(view.readable)}."
        declare = " Or declare it in PARAMETERS or STATE." * (view.name == "me")
        return (
            f"there is no {owner}.{field}. {suggest(field, view.readable) if view.readable else ''}{declare}"
        )
