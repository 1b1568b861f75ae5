"""Symbols that record the arithmetic that is done with them.

A value is either a `Node` or a plain number, so constants fold by themselves. Equal expressions are the same
node, so nothing is computed twice.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np

FLOAT, FLAG, INTEGER = "float", "i1", "i32"
"""The types of a node, by their names in LLVM."""
_KNOTS_PER_UNIT = 256
"""Linear interpolation then errs by two millionths of the function's second derivative."""
_LARGEST = 1e30


class Untraceable(Exception):
    """The code does something that a graph cannot hold, such as a loop whose length depends on a symbol."""


class Node:
    """The result of an `operation` on some `operands`. A `detail` names an input, or holds a table."""

    __slots__ = ("__weakref__", "detail", "operands", "operation", "type")
    __hash__ = object.__hash__

    def __init__(self, operation: str, type: str, operands: tuple[Any, ...], detail: Any) -> None:
        self.operation, self.type, self.operands, self.detail = operation, type, operands, detail

    def __bool__(self) -> NoReturn:
        raise Untraceable("a symbol was used where a known value is needed")

    def __add__(self, other: Any) -> Any:
        return add(self, other)

    def __radd__(self, other: Any) -> Any:
        return add(other, self)

    def __sub__(self, other: Any) -> Any:
        return subtract(self, other)

    def __rsub__(self, other: Any) -> Any:
        return subtract(other, self)

    def __mul__(self, other: Any) -> Any:
        return multiply(self, other)

    def __rmul__(self, other: Any) -> Any:
        return multiply(other, self)

    def __truediv__(self, other: Any) -> Any:
        return divide(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return divide(other, self)

    def __neg__(self) -> Any:
        return apply("negative", self)

    def __abs__(self) -> Any:
        return apply("abs", self)

    def __pow__(self: Any, exponent: Any) -> Any:
        return np.power(self, exponent)

    def __rpow__(self: Any, base: Any) -> Any:
        return np.power(base, self)

    def __lshift__(self, places: int) -> Any:
        return node("shift left", INTEGER, self, places)

    def __rshift__(self, places: int) -> Any:
        return node("shift right", INTEGER, self, places)

    def __lt__(self, other: Any) -> Any:
        return compare("less", self, other)

    def __le__(self, other: Any) -> Any:
        return compare("at most", self, other)

    def __gt__(self, other: Any) -> Any:
        return compare("less", other, self)

    def __ge__(self, other: Any) -> Any:
        return compare("at most", other, self)

    def __eq__(self, other: Any) -> Any:
        return compare("equal", self, other)

    def __ne__(self, other: Any) -> Any:
        return negation(self == other)

    def __array_ufunc__(self, function: Any, method: str, *arguments: Any) -> Any:
        return self.__array_function__(function, (), arguments, {})

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function not in NUMPY:
            raise Untraceable(f"{function.__name__} cannot be differentiated")
        return NUMPY[function](*arguments, **keywords)


_nodes = WeakValueDictionary[Hashable, Node]()


def node(operation: str, type: str, *operands: Any, detail: Any = None) -> Node:
    """Returns the one node of this expression."""
    operands = tuple(each if isinstance(each, Node) else np.asarray(each, float).item() for each in operands)
    key = operation, detail, *(id(each) if isinstance(each, Node) else repr(each) for each in operands)
    return _nodes.setdefault(key, Node(operation, type, operands, detail))


def symbol(name: Hashable) -> Node:
    return node("input", FLOAT, detail=name)


def _equals(value: Any, number: float) -> bool:
    return not isinstance(value, Node) and bool(value == number)


def _are_known(*values: Any) -> bool:
    return not any(isinstance(value, Node) for value in values)


def _has_type(type: str, *values: Any) -> bool:
    return any(isinstance(value, Node) and value.type == type for value in values)


def as_float(value: Any) -> Any:
    if _has_type(FLAG, value):
        return where(value, 1.0, 0.0)
    return node("to float", FLOAT, value) if _has_type(INTEGER, value) else value


def as_flag(value: Any) -> Any:
    return value if _has_type(FLAG, value) else value != 0.0 if isinstance(value, Node) else bool(value)


def apply(operation: str, *operands: Any) -> Node:
    """Returns the node of an operation on floats."""
    return node(operation, FLOAT, *map(as_float, operands))


def add(a: Any, b: Any) -> Any:
    if _has_type(INTEGER, a, b):
        return node("add integers", INTEGER, a, b)
    return as_float(b) if _equals(a, 0) else as_float(a) if _equals(b, 0) else apply("add", a, b)


def subtract(a: Any, b: Any) -> Any:
    if _has_type(INTEGER, a, b):
        return node("subtract integers", INTEGER, a, b)
    return 0.0 if a is b else as_float(a) if _equals(b, 0) else apply("subtract", a, b)


def multiply(a: Any, b: Any) -> Any:
    if _equals(a, 0) or _equals(b, 0):
        return 0.0
    return as_float(b) if _equals(a, 1) else as_float(a) if _equals(b, 1) else apply("multiply", a, b)


def divide(a: Any, b: Any) -> Any:
    if _equals(a, 0):
        return 0.0
    return multiply(a, 1 / np.float64(b)) if _are_known(b) else apply("divide", a, b)


def compare(operation: str, a: Any, b: Any) -> Node:
    return node(operation, FLAG, as_float(a), as_float(b))


def negation(condition: Any) -> Any:
    condition = as_flag(condition)
    return not condition if _are_known(condition) else node("not", FLAG, condition)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Chooses between two numbers, two flags, or two tuples of them."""
    condition = as_flag(condition)
    if _are_known(condition):
        return if_true if condition else if_false
    if if_true is if_false:
        return if_true
    if isinstance(if_true, tuple):
        chosen = (where(condition, *pair) for pair in zip(if_true, if_false, strict=True))
        return getattr(type(if_true), "_make", tuple)(chosen)
    if _are_known(if_true, if_false) and if_true == if_false:
        return if_true
    if all(_has_type(FLAG, each) or isinstance(each, bool) for each in (if_true, if_false)):
        return node("where", FLAG, condition, if_true, if_false)
    return node("where", FLOAT, condition, as_float(if_true), as_float(if_false))


def with_slope(value: Any, argument: Node, slope: Any) -> Node:
    """Returns the `value` of a function, whose derivative is `slope` however the value is computed."""
    return apply("with slope", value, argument, slope)


def interpolate(x: Node, function: Callable[[Any], Any], reach: float) -> Node:
    """Returns any `function` of x, from a table of its values. Beyond ±`reach`, it is taken to be flat."""
    last = int(reach * _KNOTS_PER_UNIT)
    values = function(np.arange(-last, last + 2) / _KNOTS_PER_UNIT).clip(-_LARGEST, _LARGEST)
    # Written so that a NaN becomes a position within the table too.
    position = x * _KNOTS_PER_UNIT
    position = where(position < last, where(position > -last, position, -last), last)
    knot = apply("floor", position)
    here, rise = (
        node("look up", FLOAT, knot + last, detail=table.astype(np.float32).tobytes())
        for table in (values, np.diff(values))
    )
    return here + rise * (position - knot)


def in_order(
    results: Iterable[Any], operands: Callable[[Node], Any] = lambda each: each.operands
) -> list[Node]:
    """Returns the nodes that the `results` need, each after its operands."""
    ordered, seen, pending = [], set(), [(result, False) for result in reversed(list(results))]
    while pending:
        each, is_ready = pending.pop()
        if is_ready:
            ordered.append(each)
        elif isinstance(each, Node) and each not in seen:
            seen.add(each)
            pending += [(each, True), *((operand, False) for operand in reversed(operands(each)))]
    return ordered


def inputs_of(results: Iterable[Any], **options: Any) -> list[Any]:
    """Returns the names of the symbols that the `results` need. The `options` are those of `in_order`."""
    return [each.detail for each in in_order(results, **options) if each.operation == "input"]


NUMPY: dict[Any, Callable[..., Any]] = {
    np.add: add,
    np.subtract: subtract,
    np.multiply: multiply,
    np.divide: divide,
    np.less: partial(compare, "less"),
    np.less_equal: partial(compare, "at most"),
    np.greater: lambda a, b: compare("less", b, a),
    np.greater_equal: lambda a, b: compare("at most", b, a),
    np.equal: partial(compare, "equal"),
    np.not_equal: lambda a, b: negation(compare("equal", a, b)),
    np.where: where,
    np.abs: partial(apply, "abs"),
    np.sqrt: partial(apply, "sqrt"),
    np.floor: partial(apply, "floor"),
    np.rint: partial(apply, "rint"),
}
"""What NumPy's functions do to symbols. `tracing` adds those that are not single instructions."""
