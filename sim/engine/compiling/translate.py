"""Makes plain Python functions, and all that they call, into numba functions that vectorise.

Three rewrites do it: numbers become single precision, short loops over constants are unrolled, and library
calls give way to `fastmath`. Each result carries a digest of exactly what is compiled in, callees and
constants included, because numba's own cache would miss an edit to a callee.
"""

import ast
import copy
from collections.abc import Callable, Mapping
from functools import cache, reduce
from hashlib import sha256
from inspect import CO_VARARGS, signature
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ....agents.model import Returns, names_used
from . import fastmath, intrinsics
from .scope import UNKNOWN, FunctionScope, is_source, is_users, plain
from .shortcuts import inlined

JIT_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
LONGEST_UNROLLED = 32
FAULT = "fault_"
"""The hidden first argument of a watched function, where it notes its mistakes."""
_SMALLEST, _LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)


class Translation(NamedTuple):
    function: Any
    digest: str


def translate(
    function: Callable[..., Any],
    single: bool = True,
    model: Any = None,
    watch: str | None = None,
    supplied: frozenset[str] = frozenset(),
    ranges: tuple[tuple[str, Returns], ...] = (),
) -> Translation:
    """`model`, a namespace of hooks, is compiled in as the argument of that name.

    With `single`, a float literal is float32, so that it does not widen the lanes that it meets. With
    `watch`, the function's role, a user's code reports its mistakes as it runs: see `users_code`.
    Here and in callees, assignments to the `supplied` fields of `trial` are dropped, and a user's assignments
    to the fields in `ranges` are checked.
    """
    function = plain(function)
    assert isinstance(function, FunctionType)
    kind, takes_model = Rewriter, model and "model" in signature(function).parameters
    if is_users(function):
        from .users_code import UsersRewriter as kind
    rewriter = kind(function, single, {"model": model} if takes_model else {}, watch, supplied, ranges)
    definition = ast.fix_missing_locations(rewriter.rewrite())
    digest = sha256(repr((ast.dump(definition), rewriter.identities)).encode()).hexdigest()
    # The place is in the key so that a typing error names this file, and not its twin.
    key = (digest, function.__code__.co_filename, function.__code__.co_firstlineno)
    if key not in _translated:
        namespace = {"__name__": __name__, **rewriter.constants}
        exec(compile(ast.Module([definition], []), function.__code__.co_filename, "exec"), namespace)
        _translated[key] = inlined(namespace[definition.name], boundscheck=rewriter.users, **JIT_OPTIONS)
    return Translation(_translated[key], digest)


_translated: dict[tuple[str, str, int], Any] = {}
translate_callee = cache(translate)


def _fresh(node: Any) -> Any:
    """A copy of a syntax tree, several times quicker than `deepcopy`."""
    if isinstance(node, list):
        return [_fresh(item) for item in node]
    if isinstance(node, ast.AST):
        node = copy.copy(node)
        vars(node).update({field: _fresh(value) for field, value in ast.iter_fields(node)})
    return node


def narrow(value: Any) -> Any:
    """Returns a float, or a tuple of them, in single precision."""
    if type(value) is tuple:
        return tuple(map(narrow, value))
    if not isinstance(value, float):
        return value
    # A guard such as 1e-300 must not become 0, nor 1e300 infinite.
    extreme = 0 < abs(value) < _SMALLEST or _LARGEST < abs(value) < np.inf
    return np.float32(np.copysign(np.clip(abs(value), _SMALLEST, _LARGEST), value) if extreme else value)


def _identity(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return repr((getattr(value, "_fields", None), [_identity(item) for item in value]))
    if callable(value):
        name = getattr(value, "__name__", type(value).__name__)
        fields = f"{getattr(value, '_fields', '')}{getattr(value, '_field_defaults', '') or ''}"
        return f"{getattr(value, '__module__', '')}.{name}{fields}"
    return repr(value)


def _rebinds(name: str, nodes: list[Any]) -> bool:
    return any(
        (isinstance(part, ast.Name) and part.id == name and type(part.ctx) is ast.Store)
        or (isinstance(part, ast.arg) and part.arg == name)
        for node in nodes
        for part in ast.walk(node)
    )


class _Supplying(ast.NodeTransformer):
    """Sends what is assigned to a supplied field to a variable that nothing reads."""

    def __init__(self, supplied: frozenset[str], users: bool) -> None:
        self.supplied, self.users = supplied, users

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.attr in self.supplied and type(node.ctx) is ast.Store:
            owner = ast.unparse(node.value)
            if owner == "trial" or (self.users and owner != "me"):  # a user's helper may call it anything
                return ast.copy_location(ast.Name(f"unused_{node.attr}_", ast.Store()), node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        dropped = isinstance(node.target, ast.Attribute) and self.visit(node.target) is not node.target
        return ast.copy_location(ast.Pass(), node) if dropped else node


class Rewriter(FunctionScope, ast.NodeTransformer):
    def __init__(
        self,
        function: FunctionType,
        single: bool,
        bound: Mapping[str, Any],
        watch: Any,
        supplied: frozenset[str],
        ranges: tuple[tuple[str, Returns], ...],
    ) -> None:
        super().__init__(function, bound)
        self.single, self.watch, self.supplied, self.ranges = single, watch, supplied, ranges
        self.constants: dict[str, Any] = {}
        self.identities: list[str] = []
        self._names: dict[str, str] = {}

    def rewrite(self) -> ast.FunctionDef:
        definition: ast.FunctionDef = _fresh(self.definition)
        definition.decorator_list, definition.returns = [], None
        # Defaults are the values that Python fixed at the `def`. Numba mishandles keyword-only arguments.
        given, by_keyword = definition.args, self.function.__kwdefaults__ or {}
        defaults = [*(self.function.__defaults__ or ()), *(by_keyword.get(a.arg) for a in given.kwonlyargs)]
        given.defaults = [ast.Constant(value) for value in defaults]
        given.args = [a for a in given.posonlyargs + given.args + given.kwonlyargs if a.arg not in self.bound]
        given.posonlyargs, given.kwonlyargs, given.kw_defaults = [], [], []
        _Supplying(self.supplied, self.users).visit(definition)
        self.generic_visit(definition)
        if self.watch:
            definition.args.args.insert(0, ast.arg(FAULT))
        return definition

    def named(self, value: Any, identity: str) -> ast.expr:
        if identity not in self._names:
            label = getattr(value, "__name__", "constant").strip("<>")
            self._names[identity] = f"{label}_{len(self.identities)}_"
            self.constants[self._names[identity]] = value
            self.identities.append(identity)
        return ast.Name(self._names[identity], ast.Load())

    def constant(self, value: Any) -> ast.expr:
        if value is None or type(value) in (bool, int, str):
            return ast.Constant(value)
        if self.single and callable(value):
            value = fastmath.REPLACEMENTS.get(value, value)
        if is_source(value := plain(value)):
            return self.callee(value)
        value = narrow(value) if self.single else value
        return self.named(value, _identity(value))

    def callee(self, function: FunctionType, watch: str | None = None) -> ast.expr:
        if is_users(function):
            return self.named(
                *translate_callee(function, self.single, None, watch, self.supplied, self.ranges)
            )
        supplied = self.supplied and self.supplied & names_used(function)  # so that most are translated once
        return self.named(*translate_callee(function, self.single, supplied=supplied))

    def visit(self, node: ast.AST) -> Any:
        value = self.known(node)
        rewritten = super().visit(node) if value is UNKNOWN else self.constant(value)
        return ast.copy_location(rewritten, node) if isinstance(rewritten, ast.expr) else rewritten

    def call(self, function: Any, *arguments: ast.expr) -> ast.expr:
        return ast.Call(self.constant(function), list(arguments), [])

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        bare = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.visit(ast.copy_location(bare, node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        widens = type(self.known(node.left)) is int or type(self.known(node.right)) is int
        self.generic_visit(node)
        if self.single and widens and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Div):
            return self.call(intrinsics.single, node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = self.known(node.func)
        simple = not node.keywords and not any(isinstance(item, ast.Starred) for item in node.args)
        match node.args if simple else None:
            case [ast.GeneratorExp(item, [ast.comprehension(ast.Name(name), source, [])])] if (
                (callee is tuple or callee is sum)
                and (values := self.short_sequence(source))
                and not _rebinds(name, [item])
            ):
                items = [copy for value in values for copy in self.with_value(name, value, [item])]
                total = reduce(lambda a, b: ast.BinOp(a, ast.Add(), b), items)
                return total if callee is sum else ast.Tuple(items, ast.Load())
            case [a, b] if callee is min or callee is max:
                choose = fastmath.smaller if callee is min else fastmath.larger
                return self.call(choose, self.visit(a), self.visit(b))
        match node.func:
            case ast.Attribute(ast.Name("model"), hook) if "model" in self.bound:
                return self.call_hook(hook, plain(callee), node.args)
        match node.args if simple and "model" in self.bound and not self.users else None:
            case [ast.Name("model"), *arguments]:
                return self.call_stage(plain(callee), arguments)
        self.generic_visit(node)
        return node

    def call_stage(self, stage: FunctionType, arguments: list[ast.expr]) -> ast.expr:
        """A built-in stage may call another, and pass its `model` on."""
        translation = translate(stage, self.single, self.bound["model"], self.watch, self.supplied)
        fault = [ast.Name(FAULT, ast.Load())] if self.watch else []
        return ast.Call(self.named(*translation), [*fault, *map(self.visit, arguments)], [])

    def call_hook(self, name: str, hook: FunctionType, arguments: list[ast.expr]) -> ast.expr:
        """A hook may leave out the trailing arguments that it has no use for."""
        arguments = [self.visit(argument) for argument in arguments]
        taken = arguments if hook.__code__.co_flags & CO_VARARGS else arguments[: hook.__code__.co_argcount]
        if self.watch and is_users(hook):
            watched = self.named(*translate_callee(hook, self.single, watch=name))
            return ast.Call(watched, [ast.Name(FAULT, ast.Load()), *taken], [])
        return ast.Call(self.named(*translate_callee(hook, self.single)), taken, [])

    def visit_For(self, node: ast.For) -> Any:
        """LLVM vectorises only innermost loops, and the loop over people has to be the innermost."""
        values = self.short_sequence(node.iter)
        if values and isinstance(node.target, ast.Name) and not node.orelse:
            name, inside = node.target.id, [part for line in node.body for part in ast.walk(line)]
            jumps = any(isinstance(part, ast.Break | ast.Continue) for part in inside)
            if not jumps and not _rebinds(name, node.body):
                lines = [line for value in values for line in self.with_value(name, value, node.body)]
                if callable(values[-1]):
                    return lines
                return [*lines, ast.copy_location(ast.Assign([node.target], self.constant(values[-1])), node)]
        return self.generic_visit(node)

    def short_sequence(self, node: ast.expr) -> Any:
        values = self.known(node)
        if isinstance(node, ast.Call) and self.known(node.func) is range:
            bounds = [self.known(argument) for argument in node.args]
            values = range(*bounds) if all(type(bound) is int for bound in bounds) else None
        elif isinstance(node, ast.Tuple | ast.List):
            values = [self.known(item) for item in node.elts]
            values = None if any(value is UNKNOWN for value in values) else values
        return (
            values if isinstance(values, tuple | list | range) and len(values) <= LONGEST_UNROLLED else None
        )

    def with_value(self, name: str, value: Any, nodes: list[Any]) -> list[Any]:
        outer, self.bound = self.bound, {**self.bound, name: value}
        results = [self.visit(_fresh(node)) for node in nodes]
        self.bound = outer
        return [item for result in results for item in (result if isinstance(result, list) else [result])]
