"""Runs plain Python on symbols. Where a condition is unknown, it goes both ways and joins the results."""

import ast
import builtins
import inspect
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ..engine.compiling.scope import definition_of, is_source, plain
from . import graph
from .graph import Node, Untraceable, as_flag, negation, where, with_slope
from .library import DIRECT, SLOPES, TRACED

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.Not: negation,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_MOST_STATEMENTS = 200_000
"""Loops are unrolled, and a longer trace would take longer to compile than it saves."""
_NOT_RETURNED: Any = object()
Variables = ChainMap[str, Any]


class Writable:
    """The base of objects whose attributes or items may be set. They keep them in a `Tracer`'s memory."""


class _Binding(NamedTuple):
    """A statement that gives a loop's variable its next value."""

    target: ast.expr
    value: Any


def _holds_symbols(value: Any) -> bool:
    return any(map(_holds_symbols, value)) if isinstance(value, tuple | list) else isinstance(value, Node)


class Tracer:
    """Calls functions on symbols.

    `stand_ins` are functions that are called as they are, each in place of its key.
    """

    def __init__(self, stand_ins: Mapping[Any, Callable[..., Any]] = {}) -> None:
        self.stand_ins, self._statements = stand_ins, 0
        self.memory = ChainMap[Any, Any]()
        """What traced code reads and changes through `Writable` objects. Changes go to its first map."""

    def call(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        function = plain(function)
        if function in self.stand_ins:
            return self.stand_ins[function](*arguments, **keywords)
        if _holds_symbols(arguments):
            function = TRACED.get(function, function)
            if function in DIRECT:
                return DIRECT[function](*arguments, **keywords)
        if is_source(function):
            result = self._run(function, arguments, keywords)
            if function in SLOPES and isinstance(result, Node):
                return with_slope(result, arguments[0], SLOPES[function](arguments[0], result))
            return result
        if isinstance(getattr(function, "__self__", None), list | np.ndarray):
            raise Untraceable("a list or an array may change on one branch alone")
        return function(*arguments, **keywords)

    def _run(self, function: FunctionType, arguments: Any, keywords: Any) -> Any:
        bound = inspect.signature(function).bind(*arguments, **keywords)
        bound.apply_defaults()
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        outer: Any = {name: cell.cell_contents for name, cell in cells}, function.__globals__, vars(builtins)
        result = self._block(definition_of(function).body, ChainMap(dict(bound.arguments), *outer))
        return None if result is _NOT_RETURNED else result

    def _either(
        self, condition: Any, ways: Sequence[Callable[[Variables], Any]], variables: Variables
    ) -> Any:
        """Takes the first of two `ways` where the condition holds, and the second elsewhere."""
        condition = as_flag(condition)
        if not isinstance(condition, Node):
            return ways[not condition](variables)
        start, ends = self.memory.maps, []
        for way in ways:
            self.memory.maps, branch = [{}, *start], variables.copy()
            ends.append((way(branch), ChainMap(*self.memory.maps), branch.maps[0]))
        results, (first, second), names = zip(*ends, strict=True)
        self.memory.maps = start
        for key in first.maps[0] | second.maps[0]:
            self.memory[key] = where(condition, first[key], second[key])
        if results[0] is _NOT_RETURNED or results[0] is None:
            # A variable that only one way sets can be read only where that way was taken.
            for name, value in (names[1] | names[0]).items():
                variables[name] = where(condition, value, names[1].get(name, value))
            return results[0]
        return where(condition, *results)

    def _block(self, statements: Sequence[Any], variables: Variables) -> Any:
        """Runs statements, and returns what they return."""
        pending = list(reversed(statements))
        while pending:
            self._statements += 1
            if self._statements > _MOST_STATEMENTS:
                raise Untraceable("the loops are too long")
            match statement := pending.pop():
                case ast.Return(value):
                    return self._value(value, variables) if value else None
                case ast.If(test, body, orelse):
                    ways = [body, orelse]
                    if any(isinstance(part, ast.Return) for part in ast.walk(statement)):
                        ways, pending = [[*way, *reversed(pending), ast.Return(None)] for way in ways], []
                    blocks = [partial(self._block, way) for way in ways]
                    result = self._either(self._value(test, variables), blocks, variables)
                    if result is not _NOT_RETURNED:
                        return result
                case ast.For(target, source, body, []):
                    for item in reversed(list(self._value(source, variables))):
                        pending += [*reversed(body), _Binding(target, item)]
                case _:
                    self._simple(statement, variables)
        return _NOT_RETURNED

    def _simple(self, statement: Any, variables: Variables) -> None:
        match statement:
            case _Binding(target, value):
                self._assign(target, value, variables)
            case ast.Assign(targets, source):
                value = self._value(source, variables)
                for target in targets:
                    self._assign(target, value, variables)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._assign(target, self._value(source, variables), variables)
            case ast.AugAssign(target, operation, source):
                self._assign(target, self._value(ast.BinOp(target, operation, source), variables), variables)
            case ast.Expr(value):
                self._value(value, variables)
            case ast.Pass() | ast.Assert():
                pass
            case _:
                raise Untraceable(f"{type(statement).__name__} cannot be differentiated")

    def _assign(self, target: ast.expr, value: Any, variables: Variables) -> None:
        match target:
            case ast.Name(name):
                variables[name] = value
            case ast.Tuple(targets):
                for part, item in zip(targets, value, strict=True):
                    self._assign(part, item, variables)
            case ast.Attribute(owner, name) if isinstance(view := self._value(owner, variables), Writable):
                setattr(view, name, value)
            case ast.Subscript(owner, index) if isinstance(view := self._value(owner, variables), Writable):
                operator.setitem(view, self._value(index, variables), value)  # pyright: ignore
            case _:
                raise Untraceable("a list or an array may change on one branch alone")

    def _values(self, expressions: Sequence[ast.expr], variables: Variables) -> Iterator[Any]:
        for expression in expressions:
            if isinstance(expression, ast.Starred):
                yield from self._value(expression.value, variables)
            else:
                yield self._value(expression, variables)

    def _value(self, expression: Any, variables: Variables) -> Any:
        def value(part: Any) -> Any:
            return part and self._value(part, variables)

        match expression:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return variables[name]
            case ast.Attribute(owner, name):
                return getattr(value(owner), name)
            case ast.Subscript(owner, index):
                return value(owner)[value(index)]
            case ast.Slice(lower, upper, step):
                return slice(value(lower), value(upper), value(step))
            case ast.Tuple(items) | ast.List(items):
                return tuple(self._values(items, variables))
            case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]):
                return _OPERATORS[type(operation)](value(left), value(right))
            case ast.UnaryOp(operation, operand):
                return _OPERATORS[type(operation)](value(operand))
            case ast.Compare(left, operations, others):
                pairs = zip([left, *others], operations, others, strict=False)
                return value(ast.BoolOp(ast.And(), [ast.Compare(a, [test], [b]) for a, test, b in pairs]))
            case ast.BoolOp(operation, [first, *others]):
                left = ast.Constant(value(first))
                right = ast.BoolOp(operation, others) if len(others) > 1 else others[0]
                ways = (right, left) if isinstance(operation, ast.And) else (left, right)
                return value(ast.IfExp(left, *ways))
            case ast.IfExp(test, body, orelse):
                return self._either(
                    value(test), [partial(self._value, way) for way in (body, orelse)], variables
                )
            case ast.Call(function, arguments, keywords):
                by_name = {str(keyword.arg): value(keyword.value) for keyword in keywords}
                return self.call(value(function), *self._values(arguments, variables), **by_name)
            case ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop]) if not loop.ifs:
                items, inner = [], variables.new_child()
                for each in value(loop.iter):
                    self._assign(loop.target, each, inner)
                    items.append(self._value(item, inner))
                return tuple(items)
        raise Untraceable(f"{type(expression).__name__} cannot be differentiated")


# NumPy code, such as a model's `prepare`, runs as it is, and comes here for its functions.
graph.NUMPY.update(
    {
        function: partial(lambda *arguments: Tracer().call(*arguments), function)
        for function in (*DIRECT, *TRACED)
        if isinstance(function, np.ufunc) or function is np.clip
    }
)
