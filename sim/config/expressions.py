"""An expression in a formula, such as scale(log(age)) or C(dose). It is read as data, and never run."""

import ast
import keyword
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..errors import InputError, one_line, suggest
from ..io.tables.names import normalise
from .levels import as_factor, find_level, meaning
from .transforms import BASES, CONTRASTS, LEARNING, POINTWISE, learning_transform

LONGEST = 400
QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""
_FACTORS_IN_R = ("factor", "ordered")
_OPERATORS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.BitAnd: np.logical_and, ast.BitOr: np.logical_or, ast.Invert: np.logical_not},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
}


class FactorOptions(NamedTuple):
    """What follows the first argument of C(...)."""

    contrast: str = "Treatment"
    baseline: Any = None
    levels: list[Any] | None = None


@dataclass
class Expression:
    """An expression that has been read and checked. It is cached and shared, so do not change it."""

    text: str
    """As a term's name spells it."""
    tree: ast.expr
    """Without any C(...) or I(...) around it."""
    factor: FactorOptions | None = None
    variables: set[str] = field(default_factory=set)
    as_is: set[str] = field(default_factory=set)
    """The variables whose numbers are all meant, even 999."""
    compared: set[tuple[str, str]] = field(default_factory=set)
    """Each variable that is compared with a level, and that level, as in arm == 'plain'."""
    learns: bool = False
    """Whether it takes a centre, a scale or knots from the data."""

    @property
    def identity(self) -> str:
        """The same for I(np.log(Age)-3) and {log(age) - 3}."""
        return _identity(self.tree)

    @property
    def is_variable(self) -> bool:
        """Whether it is just a column, with or without as_is(...) around it."""
        tree: Any = self.tree
        return isinstance(tree.args[0] if _function(tree) == "as_is" else tree, ast.Name)

    @property
    def is_basis(self) -> bool:
        return _function(self.tree) in BASES

    @property
    def shape(self) -> str:
        """`spline`, `polynomial` or `plain`, by how fast it can run away beyond the fitted values."""
        nodes = list(ast.walk(self.tree))
        functions = {_function(node) for node in nodes if isinstance(node, ast.Call)}
        if functions & {"bs", "cr"}:
            return "spline"
        has_power = any(isinstance(node, ast.Pow) for node in nodes)
        return "polynomial" if has_power or functions & {"poly", "square", "power"} else "plain"

    def check_compared_levels(self, key: str, columns: Mapping[str, Any]) -> None:
        """Refuses a comparison with a level that one of these columns lacks, since it would never hold."""
        for name, level in sorted(self.compared):
            if name in columns:
                levels = list(as_factor(columns[name]).categories)
                if find_level(key, level, levels) is None:
                    raise InputError(f"{key}: {name} has no level {level}. {suggest(level, levels)}")

    def evaluate(self, key: str, columns: Mapping[str, Any], learnt: dict[str, Any], learning: bool) -> Any:
        """Numbers, a Categorical, or a basis's columns by label.

        `learnt` has what each transform took from the data. With `learning`, what it lacks is added.
        """
        with _blaming(key, self.text), np.errstate(all="ignore"):
            value = _Evaluation(key, columns, learnt, learning).value(self.tree)
            return as_factor(value) if self.factor else value


def quoted(name: str) -> str:
    """A column's name as an expression."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


@contextmanager
def _blaming(key: str, text: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except SyntaxError:
        raise InputError(f"{key}: {text} cannot be read. Put a column's odd name in `backticks`.") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError) as error:
        raise InputError(f"{key}: in {text}, {one_line(error).rstrip('.')}.") from None


@lru_cache(1024)
def read_expression(key: str, text: str) -> Expression:
    """Refuses anything but columns, numbers, arithmetic, comparisons and the listed transforms."""
    if len(text) > LONGEST:
        raise InputError(f"{key}: a term has {len(text):,} characters, and the limit is {LONGEST}.")
    with _blaming(key, one_line(text)):
        tree = _parse(text)
        expression = Expression(ast.unparse(tree), tree)
        if isinstance(tree, ast.Call) and tree.args and _function(tree) == "C":
            expression.tree, expression.factor = tree.args[0], _factor_options(tree)
        _check(expression.tree, expression)
        if not expression.variables:
            raise ValueError("no column is named")
        if isinstance(tree, ast.Call) and _function(tree) == "I":
            expression.tree = tree.args[0]
    return expression


def _parse(text: str) -> ast.expr:
    """A name in backticks becomes a Name that keeps them."""
    names: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        if not (name := match["called"] or (match[0][0] == "`" and match[0][1:-1])):
            return match[0]
        names[alias := f"_quoted_{len(names)}_"] = quoted(name)
        return f" {alias} "

    source = re.sub(rf"""\bQ\(['"](?P<called>[^'"]+)['"]\)|{QUOTED}""", stand_in, text)
    source = re.sub(r"\bas\.factor\(", "factor(", source)  # Python would not parse it.
    tree = ast.parse(source.strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return tree


def _variable(node: ast.Name) -> str:
    return normalise(node.id.strip("`"))


def _identity(tree: ast.expr) -> str:
    for node in ast.walk(tree := deepcopy(tree)):
        if isinstance(node, ast.Name):
            node.id = _variable(node)
        elif isinstance(node, ast.Call):
            node.func = ast.Name(str(_function(node)))
    return ast.unparse(tree)


def _function(node: ast.expr) -> str | None:
    return ast.unparse(node.func).removeprefix("np.") if isinstance(node, ast.Call) else None


def _arguments(call: ast.Call, names: tuple[str, ...], skipped: int = 1) -> dict[str, ast.expr]:
    """By name, after the first few."""
    given = dict(zip(names, call.args[skipped:], strict=False))
    given |= {str(argument.arg): argument.value for argument in call.keywords}
    if not given.keys() <= set(names) or len(given) != len(call.args) - skipped + len(call.keywords):
        raise ValueError(f"{_function(call)} takes a column, and then {', '.join(names) or 'nothing'}")
    return given


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return -value
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
    raise ValueError(f"{ast.unparse(node)} must be a number, text in quotes, or a [list] of them")


def _options(call: ast.Call) -> dict[str, Any]:
    return {name: _literal(node) for name, node in _arguments(call, LEARNING[str(_function(call))]).items()}


def _factor_options(call: ast.Call) -> FactorOptions:
    given = _arguments(call, ("contrasts", "levels"))
    levels = _literal(given["levels"]) if "levels" in given else None
    node = given.get("contrasts", ast.Name("Treatment"))
    contrast = (_function(node) or ast.unparse(node)).removeprefix("contr.").capitalize()
    if contrast not in CONTRASTS or not isinstance(levels, list | None):
        raise ValueError(f"C takes a column, one of {', '.join(CONTRASTS)}, and levels=[...]")
    names = ("reference", "base") if contrast == "Treatment" else ()
    baselines = _arguments(node, names, skipped=0).values() if isinstance(node, ast.Call) else ()
    return FactorOptions(contrast, next(map(_literal, baselines), None), levels)


def _check(node: ast.expr, expression: Expression, as_is: bool = False) -> None:
    """Also notes in `expression` what the node reads."""
    function, operands = _function(node), []
    match node:
        case ast.Name():
            expression.variables.add(_variable(node))
            expression.as_is.update([_variable(node)] if as_is else [])
        case ast.Constant(int() | float() | str()):
            pass
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            operands = [operand]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            operands = [left, right]
        case ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
            operands = [left, right]
            for column, level in (operands, operands[::-1]):
                is_text = isinstance(level, ast.Constant) and isinstance(level.value, str)
                if is_text and isinstance(column, ast.Name) and isinstance(operator, ast.Eq | ast.NotEq):
                    expression.compared.add((_variable(column), _literal(level)))
        case ast.Call(_, operands, keywords) if function in POINTWISE:
            if keywords or len(operands) != POINTWISE[function][1]:
                raise ValueError(f"{function} takes {POINTWISE[function][1]} unnamed arguments")
        case ast.Call(_, [operand, *_]) if function in LEARNING:
            _options(node)
            operands, expression.learns = [operand], True
        case ast.BinOp(left, ast.BitXor(), right):
            raise ValueError(
                f"a power is written with **, as in {ast.unparse(ast.BinOp(left, ast.Pow(), right))}"
            )
        case ast.Call(_, [operand, *_]) if function in _FACTORS_IN_R:
            raise ValueError(f"a factor is written C({ast.unparse(operand)})")
        case _:
            raise ValueError(
                f"{function or ast.unparse(node)} is not allowed. A term may use columns, arithmetic, "
                f"comparisons and {', '.join([*POINTWISE, *LEARNING])}, with C(...) around it for a factor"
            )
    for operand in operands:
        _check(operand, expression, as_is or function == "as_is")


def as_numbers(value: Any) -> Array:
    """Of a factor too, if its levels are all numbers, or true and false."""
    if isinstance(value, dict):
        raise ValueError("a transform that gives several columns must stand alone")
    if not isinstance(value, pd.Categorical | str):
        return np.asarray(value, dtype=float)
    factor = as_factor([value] if isinstance(value, str) else value)
    numbers = [meaning(level) for level in factor.categories]
    if texts := [number for number in numbers if isinstance(number, str)]:
        raise ValueError(f"{texts[0]!r} is not a number")
    return np.array(numbers)[factor.codes]


class _Evaluation(NamedTuple):
    key: str
    columns: Mapping[str, Any]
    learnt: dict[str, Any]
    learning: bool

    def value(self, node: Any) -> Any:
        match node:
            case ast.Name():
                return self.columns[_variable(node)]
            case ast.Constant(value):
                return value
            case ast.UnaryOp(operator, operand):
                return _OPERATORS[type(operator)](self.numbers(operand))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
                return self.same(self.value(left), self.value(right)) == isinstance(operator, ast.Eq)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return _OPERATORS[type(operator)](self.numbers(left), self.numbers(right))
        function = str(_function(node))
        if function in ("I", "as_is"):
            return self.value(node.args[0])
        if function in POINTWISE:
            return POINTWISE[function][0](*map(self.numbers, node.args))
        if (call := _identity(node)) not in self.learnt and not self.learning:
            raise ValueError(f"what {call} learnt from the data is missing")
        state = self.learnt.setdefault(call, {})
        return learning_transform(function, self.numbers(node.args[0]), _options(node), state)

    def numbers(self, node: ast.expr) -> Array:
        return as_numbers(self.value(node))

    def same(self, one: Any, other: Any) -> Array:
        one, other = (other, one) if isinstance(one, str) else (one, other)
        if isinstance(other, str):
            factor = as_factor(one)
            return np.asarray(factor == find_level(self.key, other, list(factor.categories)))
        if isinstance(one, pd.Categorical) and isinstance(other, pd.Categorical):
            return np.asarray(one) == np.asarray(other)
        return as_numbers(one) == as_numbers(other)
