"""Makes plain Python functions, and all that they call, into numba functions that vectorise.

Three rewrites do it: numbers become single precision, short loops over constants are unrolled, and library
calls give way to `fastmath`. Each result carries a digest of exactly what is compiled in, callees and
constants included, because numba's own cache would miss an edit to a callee.
"""

import ast
import builtins
import copy
import linecache
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from hashlib import sha256
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numba
import numpy as np

from . import fastmath, intrinsics

JIT_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
LONGEST_UNROLLED = 32
_UNKNOWN: Any = object()
_ARITHMETIC: dict[type, Any] = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


class Translation(NamedTuple):
    function: Any
    digest: str


def translate(function: Callable[..., Any], single: bool = True, model: Any = None) -> Translation:
    """`model`, a namespace of hooks, is compiled in as the argument of that name.

    With `single`, a float literal is float32, so that it does not widen the lanes that it meets.
    """
    assert isinstance(function, FunctionType)
    rewriter = _Rewriter(function, single, {"model": model} if model else {})
    definition = ast.fix_missing_locations(rewriter.rewrite())
    digest = sha256(repr((ast.dump(definition), rewriter.identities)).encode()).hexdigest()
    if digest not in _translated:
        namespace = {"__name__": __name__, **rewriter.constants}
        exec(compile(ast.Module([definition], []), function.__code__.co_filename, "exec"), namespace)
        inline = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **JIT_OPTIONS)
        _translated[digest] = inline(namespace[definition.name])
    return Translation(_translated[digest], digest)


_translated: dict[str, Any] = {}
_translate_callee = cache(translate)


@cache
def _definitions(text: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}


def _fresh(node: Any) -> Any:
    """A copy of a syntax tree, several times quicker than `deepcopy`."""
    if isinstance(node, list):
        return [_fresh(item) for item in node]
    if isinstance(node, ast.AST):
        node = copy.copy(node)
        vars(node).update({field: _fresh(value) for field, value in ast.iter_fields(node)})
    return node


def _narrow(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_narrow, value))
    return np.float32(value) if isinstance(value, float) else value


def _identity(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return repr((getattr(value, "_fields", None), [_identity(item) for item in value]))
    if callable(value):
        name = getattr(value, "__name__", type(value).__name__)
        return f"{getattr(value, '__module__', '')}.{name}{getattr(value, '_fields', '')}"
    return repr(value)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: FunctionType, single: bool, bound: Mapping[str, Any]) -> None:
        self.function, self.single, self.bound = function, single, dict(bound)
        self.constants: dict[str, Any] = {}
        self.identities: list[str] = []
        self._names: dict[str, str] = {}

    def rewrite(self) -> ast.FunctionDef:
        code = self.function.__code__
        found = _definitions("".join(linecache.getlines(code.co_filename))).get(self.function.__qualname__)
        if found is None:
            raise TypeError(
                f"{code.co_filename}, line {code.co_firstlineno}: {self.function.__name__} cannot be "
                "compiled; define it with `def` at the top level of a file"
            )
        definition: ast.FunctionDef = _fresh(found)
        definition.decorator_list, definition.returns = [], None
        definition.args.args = [ast.arg(a.arg) for a in definition.args.args if a.arg not in self.bound]
        self.generic_visit(definition)
        return definition

    def known(self, node: ast.AST) -> Any:
        """The value of an expression that is fixed at compile time."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name, ast.Load()) if name in self.bound:
                return self.bound[name]
            case ast.Name(name, ast.Load()):
                code = self.function.__code__
                if name not in code.co_varnames + code.co_cellvars:
                    return self.function.__globals__.get(name, getattr(builtins, name, _UNKNOWN))
            case ast.Attribute(owner, name) if isinstance(self.known(owner), ModuleType | SimpleNamespace):
                return getattr(self.known(owner), name, _UNKNOWN)
            case ast.Subscript(owner, index):
                items, position = self.known(owner), self.known(index)
                if isinstance(items, tuple) and type(position) is int and abs(position) < len(items):
                    return items[position]
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                if type(a := self.known(left)) is int and type(b := self.known(right)) is int:
                    return _ARITHMETIC[type(op)](a, b)
            case ast.UnaryOp(ast.USub(), operand) if type(value := self.known(operand)) in (int, float):
                return -value
        return _UNKNOWN

    def constant(self, value: Any) -> ast.expr:
        if value is None or type(value) in (bool, int, str):
            return ast.Constant(value)
        if self.single and callable(value):
            value = fastmath.REPLACEMENTS.get(value, value)
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType) and not value.__module__.startswith(("numpy", "scipy", "numba")):
            value, identity = _translate_callee(value, self.single)
        else:
            value = _narrow(value) if self.single else value
            identity = _identity(value)
        if identity not in self._names:
            label = getattr(value, "__name__", "constant").strip("<>")
            self._names[identity] = f"{label}_{len(self.identities)}_"
            self.constants[self._names[identity]] = value
            self.identities.append(identity)
        return ast.Name(self._names[identity], ast.Load())

    def visit(self, node: ast.AST) -> Any:
        value = self.known(node)
        rewritten = super().visit(node) if value is _UNKNOWN else self.constant(value)
        return ast.copy_location(rewritten, node) if isinstance(rewritten, ast.expr) else rewritten

    def call(self, function: Any, *arguments: ast.expr) -> ast.expr:
        return ast.Call(self.constant(function), list(arguments), [])

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(plain, node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        widens = type(self.known(node.left)) is int or type(self.known(node.right)) is int
        self.generic_visit(node)
        if self.single and widens and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Div):
            return self.call(intrinsics.single, node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = self.known(node.func)
        match node.args:
            case [ast.GeneratorExp(item, [ast.comprehension(ast.Name(name), source, [])])] if (
                callee is tuple or callee is sum
            ) and (values := self.short_sequence(source)):
                items = [copy for value in values for copy in self.with_value(name, value, [item])]
                total = reduce(lambda a, b: ast.BinOp(a, ast.Add(), b), items)
                return total if callee is sum else ast.Tuple(items, ast.Load())
            case [a, b] if callee is min or callee is max:
                choose = fastmath.smaller if callee is min else fastmath.larger
                return self.call(choose, self.visit(a), self.visit(b))
        if isinstance(node.func, ast.Attribute) and isinstance(self.known(node.func.value), SimpleNamespace):
            # A hook may leave out the trailing arguments that it has no use for.
            node.args = node.args[: callee.__code__.co_argcount]
        self.generic_visit(node)
        return node

    def visit_For(self, node: ast.For) -> Any:
        """LLVM vectorises only innermost loops, and the loop over people has to be the innermost."""
        values = self.short_sequence(node.iter)
        if values and isinstance(node.target, ast.Name) and not node.orelse:
            name, inside = node.target.id, [part for line in node.body for part in ast.walk(line)]
            jumps = any(isinstance(part, ast.Break | ast.Continue) for part in inside)
            rebinds = any(
                isinstance(p, ast.Name) and p.id == name and type(p.ctx) is ast.Store for p in inside
            )
            if not jumps and not rebinds:
                last = ast.copy_location(ast.Assign([node.target], self.constant(values[-1])), node)
                return [*(line for value in values for line in self.with_value(name, value, node.body)), last]
        return self.generic_visit(node)

    def short_sequence(self, node: ast.expr) -> Any:
        values = self.known(node)
        if isinstance(node, ast.Call) and self.known(node.func) is range:
            bounds = [self.known(argument) for argument in node.args]
            values = range(*bounds) if all(type(bound) is int for bound in bounds) else None
        return values if isinstance(values, tuple | range) and len(values) <= LONGEST_UNROLLED else None

    def with_value(self, name: str, value: Any, nodes: list[Any]) -> list[Any]:
        outer, self.bound = self.bound, {**self.bound, name: value}
        results = [self.visit(_fresh(node)) for node in nodes]
        self.bound = outer
        return [item for result in results for item in (result if isinstance(result, list) else [result])]
