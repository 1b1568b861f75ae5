"""The further rewrites for a user's functions, so that ordinary Python means what it means in Python.

A watched function also takes the lane as a hidden first argument, and notes there whatever would have raised,
and any result that its hook may not give.
"""

import ast
import copy
import inspect
import math
import threading
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np

from ....agents import maths
from ....agents.model import RETURNS
from . import fastmath, faults, guards, intrinsics
from .scope import UNKNOWN, is_number, is_users, plain, text_of
from .translate import FAULT, Rewriter, translate_callee

_ON_SCALARS = {np.exp: fastmath.exp, np.log: fastmath.log, np.tanh: fastmath.tanh}
_ON_SCALARS |= {np.clip: maths.clip, np.where: guards.pick}
_SCIPY = {"expit": maths.logistic, "logit": maths.logit, "ndtr": maths.normal_cdf}
_PARTIAL = (math.log, math.log2, math.log10, math.log1p, math.sqrt, math.pow, math.acos, math.asin)
_REDUCTIONS = (sum, min, max, any, all, list)
_ON_ARRAYS = (np.mean, np.sum, np.prod, np.min, np.max, np.std, np.var, np.median, np.argmin, np.argmax)
_open = threading.local()


@cache
def _guards_digest() -> str:
    return sha256(inspect.getsource(guards).encode()).hexdigest()


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _fixed(value: Any) -> ast.expr:
    return ast.Constant(value)


def _flag(name: str, value: bool) -> ast.stmt:
    return ast.Assign([ast.Name(f"has_{name}_", ast.Store())], ast.Constant(value))


def _targets(node: ast.AST, kind: type) -> list[Any]:
    return [part for part in ast.walk(node) if isinstance(part, kind) and type(part.ctx) is ast.Store]  # pyright: ignore


def _doubtful(definition: ast.FunctionDef) -> set[str]:
    """Variables that are only ever assigned inside a branch or loop. Left unset, numba would read 0."""
    nested, certain = set(), set()
    for line in definition.body:
        for node in ast.walk(line):
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                (certain if node is line else nested).update(part.id for part in _targets(node, ast.Name))
            elif isinstance(node, ast.For | ast.comprehension):
                certain.update(part.id for part in _targets(node.target, ast.Name))
            elif isinstance(node, ast.FunctionDef | ast.Lambda):
                certain.update(part.id for part in _targets(node, ast.Name))
    return nested - certain - {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}


class UsersRewriter(Rewriter):
    def rewrite(self) -> ast.FunctionDef:
        faults.remember_file(self.function.__code__.co_filename, text_of(self.function))
        callers = vars(_open).setdefault("functions", set())
        if self.function in callers:
            raise self.mistake(self.definition, f"{self.definition.name} calls itself. Write it as a loop.")
        self.identities.append(_guards_digest())
        self.doubtful = _doubtful(self.definition) if self.watch else set()
        self.result = RETURNS.get(self.watch)
        callers.add(self.function)
        try:
            definition = super().rewrite()
        finally:
            callers.remove(self.function)
        if self.watch:
            definition.body[:0] = [_flag(name, False) for name in sorted(self.doubtful)]
        return definition

    def site(self, node: Any, message: str) -> ast.expr:
        return self.constant(faults.site(self.function.__code__.co_filename, node.lineno, message))

    def guard(self, check: Any, node: Any, message: str, *values: ast.expr) -> ast.expr:
        """The first value, checked if this function is watched."""
        return self.call(check, _name(FAULT), *values, self.site(node, message)) if self.watch else values[0]

    def constant(self, value: Any) -> ast.expr:
        if isinstance(value, list):
            value = tuple(value)
        if type(value) is int and abs(value) >= 2**63:
            value = float(value)
        if value is any or value is all:
            value = guards.any_of if value is any else guards.all_of
        if isinstance(value, np.ufunc):
            value = _SCIPY.get(value.__name__, value)
        for function, scalar in _ON_SCALARS.items():
            if value is function:
                identity = f"{function.__name__} {translate_callee(scalar, self.single).digest}"
                return self.named(guards.by_type(scalar, function, self.single), identity)
        return super().constant(value)

    def items(self, node: ast.expr) -> ast.expr:
        """A constant list that is indexed or looped over at run time, where (0, 0.5) must be of one type."""
        values = self.known(node) if self.short_sequence(node) is None else self.short_sequence(node)
        if isinstance(values, tuple | list) and values and all(map(is_number, values)):
            whole = all(type(value) is int for value in values)
            table = np.array(values, np.int64 if whole else np.float32 if self.single else float)
            return ast.copy_location(_fixed(table), node)
        return node

    def visit_Import(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    visit_ImportFrom = visit_Import  # pyright: ignore[reportAssignmentType]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        result, self.result, node.returns = self.result, None, None
        self.generic_visit(node)
        self.result = result
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        self.generic_visit(node)
        if self.result and node.value:
            check, wanted = getattr(guards, self.result.kind), self.result.wanted
            if check is guards.claim:
                advice = (
                    f"{self.watch} returned True or False. Return ask_if(...), which asks when given True."
                )
                node.value = self.guard(guards.not_flag, node, advice, node.value)
            node.value = self.guard(
                check, node, f"{self.watch} returned {{}}, and must give {wanted}.", node.value
            )
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.doubtful and type(node.ctx) is ast.Load:
            message = f"{node.id} has no value here: a branch above leaves it unset."
            return self.guard(guards.holds, node, message, node, _name(f"has_{node.id}_"))
        return node

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> Any:
        fixed = self.known(node.value) is not UNKNOWN  # so that `me.last = math.nan` can be meant
        after = [_flag(part.id, True) for part in _targets(node, ast.Name) if part.id in self.doubtful]
        for field in _targets(node, ast.Attribute) if self.watch else ():
            site = self.site(node, f"{ast.unparse(field)} was set to nan, which is not a number.")
            value = ast.Constant(0) if fixed else ast.Attribute(field.value, field.attr, ast.Load())
            after.append(ast.Expr(self.call(guards.stored, _name(FAULT), value, site)))
        self.generic_visit(node)
        return [node, *(ast.copy_location(line, node) for line in after)]

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if isinstance(node.op, ast.Pow):
            base = copy.copy(node.target)
            base.ctx = ast.Load()
            power = ast.copy_location(ast.BinOp(base, node.op, node.value), node)
            return self.visit(ast.copy_location(ast.Assign([node.target], power), node))
        before = []
        if isinstance(node.target, ast.Name) and node.target.id in self.doubtful:
            read = self.visit_Name(ast.copy_location(_name(node.target.id), node))
            before = [ast.copy_location(ast.Expr(read), node)]
        divides = self._divides(node.op, node.value)
        lines = self.visit_Assign(node)
        if divides:
            node.value = self.guard(guards.nonzero, node, "division by zero.", node.value)
        return [*before, *lines]

    def _divides(self, op: ast.operator, divisor: ast.expr) -> bool:
        value = self.known(divisor)
        return isinstance(op, ast.Div | ast.FloorDiv | ast.Mod) and not (is_number(value) and value)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        divides, exponent = self._divides(node.op, node.right), self.known(node.right)
        rewritten = super().visit_BinOp(node)
        if divides:
            node.right = self.guard(guards.nonzero, node, "division by zero.", node.right)
        if isinstance(node.op, ast.Pow) and not (type(exponent) is int and exponent >= 0):
            # Between integers, numba would make 2 ** -1 zero.
            node.left = ast.BinOp(node.left, ast.Mult(), self.constant(1.0))
            return self.guard(guards.finite, node, "this power is {}, and no finite number.", node)
        return rewritten

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        moving = self.known(node.slice) is UNKNOWN and not isinstance(node.slice, ast.Slice | ast.Tuple)
        node.value = self.items(node.value) if moving else node.value
        self.generic_visit(node)
        if moving and self.watch and isinstance(node.value, ast.Name | ast.Attribute):
            site = self.site(node, "the index {} is out of range, or not whole.")
            node.slice = ast.Call(
                self.named(guards.position, "position"), [_name(FAULT), node.value, node.slice, site], []
            )
        return node

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        node.iter = self.items(node.iter)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = plain(self.known(node.func))
        if self.watch and is_users(callee):
            watched = self.named(*translate_callee(callee, self.single, watch="helper"))
            return ast.Call(
                watched, [_name(FAULT), *map(self.visit, node.args)], list(map(self.visit, node.keywords))
            )
        if (callee is pow or callee is np.power) and len(node.args) == 2:
            return self.visit(ast.copy_location(ast.BinOp(node.args[0], ast.Pow(), node.args[1]), node))
        if any(callee is function for function in _ON_ARRAYS):
            node.args = list(map(self._as_array, node.args))
        if callee is math.log and len(node.args) == 2:
            top, base = (ast.copy_location(ast.Call(node.func, [each], []), node) for each in node.args)
            return self.visit(ast.copy_location(ast.BinOp(top, ast.Div(), base), node))
        if any(callee is function for function in (zip, enumerate, reversed, *_REDUCTIONS)):
            node.args = [self.items(each) if self.known(each) is not UNKNOWN else each for each in node.args]
        moving = [self.known(each) is UNKNOWN for each in node.args]
        rewritten = super().visit_Call(node)
        if callee is range:
            message = "range needs whole numbers, and got {}."
            node.args = [
                self.guard(guards.whole, node, message, each) if moves else each
                for each, moves in zip(node.args, moving, strict=True)
            ]
        elif any(callee is function for function in _PARTIAL):
            return self.guard(
                guards.finite, node, f"{callee.__name__} is undefined for this value.", rewritten
            )
        elif self.single and (callee is min or callee is max or callee is float):
            return self.call(intrinsics.single, rewritten)
        return rewritten

    def _as_array(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple | ast.ListComp) or isinstance(
            self.known(node), list | tuple
        ):
            return ast.copy_location(ast.Call(_fixed(np.array), [node], []), node)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        """Numba has no generators, but makes lists."""
        return self.generic_visit(ast.ListComp(node.elt, node.generators))

    def visit_Assert(self, node: ast.Assert) -> Any:
        if not self.watch:
            return self.generic_visit(node)
        message = f"`{ast.unparse(node)}` failed."
        failed = self.guard(guards.holds, node, message, ast.Constant(0), self.visit(node.test))
        return ast.copy_location(ast.Expr(failed), node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        noted = self.guard(
            guards.holds, node, f"`{ast.unparse(node)}` ran.", ast.Constant(0), ast.Constant(False)
        )
        return [ast.copy_location(line, node) for line in (ast.Expr(noted), ast.Raise(_name("Exception")))]
