"""A function's syntax tree, and which of its expressions are fixed before it runs. Needs no numba."""

import ast
import builtins
import linecache
import operator
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from ...errors import InputError, one_line

UNKNOWN: Any = object()
SOURCE = "__source__"
"""The global that holds a user's file as it was loaded, since the one on disk may have changed since."""
_LIBRARIES = ("numpy", "scipy", "numba", "math", "random", "statistics")
_WHOLE: dict[type, Any] = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_ARITHMETIC = _WHOLE | {ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Pow: operator.pow}


def mistake(path: str, line: int | None, message: str) -> InputError:
    return InputError(f"{path}{f', line {line}' if line else ''}: {one_line(message)}")


def plain(value: Any) -> Any:
    """The function inside `@njit` or `@cache`, neither of which changes what it computes."""
    if callable(value) and hasattr(value, "cache_info"):
        return getattr(value, "__wrapped__", value)
    return getattr(value, "py_func", value)


def _package(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def is_source(value: Any) -> bool:
    """Whether it is compiled from its text, as opposed to being a library's, which numba knows or refuses."""
    return isinstance(value, FunctionType) and _package(value) not in _LIBRARIES


def is_users(value: Any) -> bool:
    return is_source(plain(value)) and _package(plain(value)) != __name__.partition(".")[0]


def text_of(function: FunctionType) -> str:
    return function.__globals__.get(SOURCE) or "".join(linecache.getlines(function.__code__.co_filename))


@cache
def _definitions(text: str, nested: bool) -> dict[str, list[ast.FunctionDef]]:
    by_name: dict[str, list[ast.FunctionDef]] = {}
    for node in ast.walk(ast.parse(text)) if nested else ast.parse(text).body:
        if isinstance(node, ast.Lambda):
            body: Any = [ast.copy_location(ast.Return(node.body), node)]
            named = ast.FunctionDef(name="anonymous", args=node.args, body=body, decorator_list=[])
            by_name.setdefault("<lambda>", []).append(ast.copy_location(named, node))
        elif isinstance(node, ast.FunctionDef):
            by_name.setdefault(node.name, []).append(node)
    return by_name


def definition_of(function: FunctionType) -> ast.FunctionDef:
    """By the code's own name and line, which a decorator or a second `def` of that name cannot disguise."""
    code = function.__code__
    candidates = _definitions(text_of(function), is_users(function) or "." in code.co_qualname).get(
        code.co_name, []
    )
    if len(candidates) > 1:
        candidates = [
            node for node in candidates if [*node.decorator_list, node][0].lineno == code.co_firstlineno
        ]
    if len(candidates) != 1:
        advice = f"{code.co_name} cannot be compiled. Define it with `def`, in a file."
        raise mistake(code.co_filename, code.co_firstlineno, advice)
    return candidates[0]


def _local_names(code: CodeType) -> Iterator[str]:
    yield from code.co_varnames + code.co_cellvars
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _local_names(inner)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class FunctionScope:
    def __init__(self, function: FunctionType, bound: Mapping[str, Any] = {}) -> None:
        self.function, self.bound = function, dict(bound)
        self.definition, self.users = definition_of(function), is_users(function)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self._outer = {name: cell.cell_contents for name, cell in cells}
        if self.users:
            for node in ast.walk(self.definition):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    try:
                        exec(compile(ast.Module([node], []), "", "exec"), function.__globals__, self._outer)
                    except ImportError as error:
                        raise self.mistake(node, f"{type(error).__name__}: {error}") from None
        self.locals = set(_local_names(function.__code__)) - self._outer.keys()

    def mistake(self, node: Any, message: str) -> InputError:
        line = getattr(node, "lineno", self.definition.lineno)  # a default value has none
        return mistake(self.function.__code__.co_filename, line, message)

    def known(self, node: ast.AST) -> Any:
        """The value of an expression that is fixed at compile time, or else UNKNOWN."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name, ast.Load()) if name in self.bound:
                return self.bound[name]
            case ast.Name(name, ast.Load()) if name not in self.locals:
                of_module = self.function.__globals__.get(name, getattr(builtins, name, UNKNOWN))
                return self._outer.get(name, of_module)
            case ast.Attribute(owner, name, ast.Load()):
                holder = self.known(owner)
                is_record = is_dataclass(holder) or name in getattr(holder, "_fields", ())
                if is_record or isinstance(holder, ModuleType | SimpleNamespace | type):
                    return getattr(holder, name, UNKNOWN)
            case ast.Subscript(owner, index, ast.Load()):
                items, key = self.known(owner), self.known(index)
                if isinstance(items, tuple | list | dict) and type(key) in (int, str):
                    with suppress(LookupError, TypeError):
                        return items[key]
            case ast.BinOp(left, op, right) if type(op) in (_ARITHMETIC if self.users else _WHOLE):
                a, b = self.known(left), self.known(right)
                if all(is_number(x) if self.users else type(x) is int for x in (a, b)):
                    with suppress(ArithmeticError):
                        return _ARITHMETIC[type(op)](a, b)
            case ast.UnaryOp(ast.USub(), operand) if type(value := self.known(operand)) in (int, float):
                return -value
            case ast.Call(callee, [items], []) if self.known(callee) is len:
                if hasattr(sized := self.known(items), "__len__"):
                    return len(sized)
        return UNKNOWN


class Use(NamedTuple):
    """A place where code names a field."""

    field: str
    action: str
    """`read`, `set` or `add`."""
    path: str
    line: int


@cache
def field_uses(stage: Any) -> list[Use]:
    """Where a stage, or any function that it names, uses a field of anything but `me`."""
    uses, functions = [], [plain(stage)]
    for function in functions:
        scope = FunctionScope(function)
        nodes = [node for line in scope.definition.body for node in ast.walk(line)]
        added = [n.target for n in nodes if isinstance(n, ast.AugAssign) and type(n.op) in (ast.Add, ast.Sub)]
        for node in nodes:
            value = scope.known(node)
            for callee in map(plain, value if isinstance(value, tuple | list) else [value]):
                if is_source(callee) and callee not in functions:
                    functions.append(callee)
            if isinstance(node, ast.Attribute) and value is UNKNOWN and ast.unparse(node.value) != "me":
                action = "add" if node in added else "set" if type(node.ctx) is ast.Store else "read"
                uses.append(Use(node.attr, action, function.__code__.co_filename, node.lineno))
    return uses


def assigned_fields(stage: Any) -> set[str]:
    """The fields of `trial` that a stage changes."""
    return {use.field for use in field_uses(stage) if use.action != "read"}
