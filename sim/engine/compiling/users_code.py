"""The further rewrites for a user's functions, so that ordinary Python means what it means in Python.

A watched function also takes the lane as a hidden first argument, and notes there whatever would have raised,
and any result that its hook may not give. What cannot be made to mean the same is refused here, in whichever
branch it lies. Wrong names and types are left to numba, whose errors `faults` puts into words.
"""

import ast
import copy
import math
import threading
from functools import cache
from hashlib import sha256
from inspect import getsource, ismodule
from typing import Any

import numpy as np

from ....agents import maths
from ....agents.model import RETURNS, Returns
from ...errors import suggest
from . import fastmath, faults, guards, intrinsics
from .scope import UNKNOWN, is_number, is_users, plain, text_of
from .translate import FAULT, Rewriter, translate_callee

_ON_SCALARS = {np.exp: fastmath.exp, np.log: fastmath.log, np.tanh: fastmath.tanh}
_ON_SCALARS |= {np.clip: maths.clip, np.where: guards.pick}
_SCIPY = {"expit": maths.logistic, "logit": maths.logit, "ndtr": maths.normal_cdf}
_PARTIAL = (math.log, math.log2, math.log10, math.log1p, math.sqrt, math.pow, math.acos, math.asin)
_REDUCTIONS = (sum, min, max, any, all, list)
_ON_ARRAYS = (np.mean, np.sum, np.prod, np.min, np.max, np.std, np.var, np.median, np.argmin, np.argmax)
_MUTATORS = ("append", "extend", "pop", "insert", "update", "fill", "sort")
_GLOBAL = "a hook cannot change a global. Declare it as State, and keep it on `me`."
_UNSUPPORTED: dict[type, str] = {
    ast.Global: _GLOBAL,
    ast.Try: "`try` cannot be compiled. Test for the case with `if`.",
    ast.With: "`with` cannot be compiled. Read files through DATA.",
    ast.NamedExpr: "`:=` cannot be compiled. Assign on a line of its own.",
    ast.Yield: "`yield` cannot be compiled.",
    ast.ClassDef: "a class cannot be compiled.",
}
_DRAWS = (
    "a model draws no random numbers of its own, since seeds and paired comparisons would fail. A policy has "
    "trial.policy_draw, an AI trial.ai_draw, a human's `choose` returns a probability, and a task declares "
    "a Draw."
)
_open = threading.local()


@cache
def _guards_digest() -> str:
    return sha256(getsource(guards).encode()).hexdigest()


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _flag(name: str, value: bool) -> ast.stmt:
    return ast.Assign([ast.Name(f"has_{name}_", ast.Store())], ast.Constant(value))


def _targets(node: ast.AST, kind: type) -> list[Any]:
    return [part for part in ast.walk(node) if isinstance(part, kind) and type(part.ctx) is ast.Store]  # pyright: ignore


def _is_random(value: Any) -> bool:
    owner = getattr(value, "__self__", None)
    homes = (getattr(value, "__module__", None), type(value).__module__, type(owner).__module__)
    homes += (value.__name__,) if ismodule(value) else ()
    return any(str(home) in ("random", "secrets") or str(home).startswith("numpy.random") for home in homes)


def _placeholder(value: Any) -> ast.expr:
    """Holds any object, which Python's own constants cannot, until the rewriter gives it a name."""
    return ast.Constant(value)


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
        self.arguments = [argument.arg for argument in self.definition.args.args]
        self.result, self.inner = RETURNS.get(self.watch), False
        callers.add(self.function)
        try:
            definition = super().rewrite()
        finally:
            callers.remove(self.function)
        definition.body[:0] = [_flag(name, False) for name in sorted(self.doubtful)]
        if self.result:  # Python drops these lines where every path has returned
            last = self.definition.body[-1]
            message = f"{self.watch} ended after this without a `return`. It must give {self.result.wanted}."
            ending = self.visit(ast.copy_location(ast.Return(ast.Constant(0.0)), last))
            definition.body += [self.fail(last, message), ending]
        return definition

    def visit(self, node: ast.AST) -> Any:
        if advice := _UNSUPPORTED.get(type(node)) or self._objection(node):
            raise self.mistake(node, advice)
        return super().visit(node)

    def _objection(self, node: ast.AST) -> str | None:
        value = self.known(node)
        match node:
            case ast.Attribute(owner, ctx=ast.Store()) | ast.Subscript(owner, ctx=ast.Store()) if (
                self.known(owner) is not UNKNOWN
            ):
                return _GLOBAL
            case ast.Attribute(owner, name) if name in _MUTATORS and self.known(owner) is not UNKNOWN:
                return _GLOBAL if isinstance(self.known(owner), list | dict | np.ndarray) else None
            case ast.Attribute(owner, name) if value is UNKNOWN and ismodule(self.known(owner)):
                return f"there is no {ast.unparse(node)}. {suggest(name, dir(self.known(owner)))}"
            case ast.Nonlocal(names) if self.locals.isdisjoint(names):
                return _GLOBAL
            case ast.Subscript(ast.Name(owner), ast.Constant(str())) if owner in self.arguments:
                return f"write a field as {owner}.NAME."
            case ast.Name(name, ast.Load()) if value is UNKNOWN and name not in self.locals:
                return f"{name} is not defined. A field is written me.{name} or trial.{name}."
        if value is print:
            return "print would run millions of times. To look inside an agent, step a TrustModel."
        return _DRAWS if _is_random(value) else None

    def site(self, node: Any, message: str) -> ast.expr:
        return self.constant(faults.site(self.function.__code__.co_filename, node.lineno, message))

    def guard(self, check: Any, node: Any, message: str, *values: ast.expr) -> ast.expr:
        """The first value, checked if this function is watched."""
        return self.call(check, _name(FAULT), *values, self.site(node, message)) if self.watch else values[0]

    def fail(self, node: Any, message: str, unless: ast.expr | None = None) -> ast.stmt:
        noted = self.guard(guards.holds, node, message, ast.Constant(0), unless or ast.Constant(False))
        return ast.copy_location(ast.Expr(noted), node)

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
            return ast.copy_location(_placeholder(table), node)
        return node

    def visit_Import(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    visit_ImportFrom = visit_Import  # pyright: ignore[reportAssignmentType]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        outer, self.inner, node.returns = self.inner, True, None
        self.generic_visit(node)
        self.inner = outer
        return node

    def visit_Return(self, node: ast.Return) -> Any:
        if self.inner or self.watch in (None, "helper"):
            return self.generic_visit(node)
        empty = node.value is None or self.known(node.value) is None
        if self.result and empty:
            raise self.mistake(node, f"{self.watch} must return {self.result.wanted}.")
        if not (self.result or empty or isinstance(node.value, ast.Call)):
            raise self.mistake(node, f"what {self.definition.name} returns is not used. Keep it in a field.")
        self.generic_visit(node)
        if self.result and node.value:
            if self.result.kind in ("claim", "response"):
                advice = (
                    f"{self.watch} returned True or False. Return ask_if(...), which asks when given True."
                )
                node.value = self.guard(guards.not_flag, node, advice, node.value)
            node.value = self.in_range(
                node, f"{self.watch} returned {{}}, and must give", self.result, node.value
            )
        return node

    def in_range(self, node: Any, opening: str, allowed: Returns, value: ast.expr) -> ast.expr:
        return self.guard(getattr(guards, allowed.kind), node, f"{opening} {allowed.wanted}.", value)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        """Only a field that may be set has this second name, so numba refuses the rest, under any alias."""
        self.generic_visit(node)
        if type(node.ctx) is ast.Store:
            node.attr += faults.SETTER
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.doubtful and type(node.ctx) is ast.Load:
            message = f"{node.id} has no value here: a branch above leaves it unset."
            return self.guard(guards.holds, node, message, node, _name(f"has_{node.id}_"))
        return node

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> Any:
        fixed = self.known(node.value) is not UNKNOWN  # so that `me.last = math.nan` can be meant
        after = [_flag(part.id, True) for part in _targets(node, ast.Name) if part.id in self.doubtful]
        if self.watch:
            for field in _targets(node, ast.Attribute):
                name, value = ast.unparse(field), ast.Attribute(field.value, field.attr, ast.Load())
                if not name.startswith("me.") and (allowed := dict(self.ranges).get(field.attr)):
                    after.append(
                        ast.Expr(self.in_range(node, f"{name} was set to {{}}, and must be", allowed, value))
                    )
                elif not fixed:
                    message = f"{name} was set to nan, which is not a number."
                    after.append(ast.Expr(self.guard(guards.stored, node, message, value)))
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

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        """Reads both of two fields before choosing, since a choice of which to read would not vectorise."""
        of_fields = all(
            isinstance(branch, ast.Attribute) and ast.unparse(branch.value) in ("me", "trial")
            for branch in (node.body, node.orelse)
        )
        self.generic_visit(node)
        return self.call(guards.pick, node.test, node.body, node.orelse) if of_fields else node

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        node.iter = self.items(node.iter)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = plain(self.known(node.func))
        if self.watch and is_users(callee):
            arguments = [_name(FAULT), *map(self.visit, node.args)]
            return ast.Call(self.callee(callee, "helper"), arguments, list(map(self.visit, node.keywords)))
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
            return ast.copy_location(ast.Call(_placeholder(np.array), [node], []), node)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        """Numba has no generators, but makes lists."""
        return self.generic_visit(ast.ListComp(node.elt, node.generators))

    def visit_Assert(self, node: ast.Assert) -> Any:
        if not self.watch:
            return self.generic_visit(node)
        return self.fail(node, f"`{ast.unparse(node)}` failed.", unless=self.visit(node.test))

    def visit_Raise(self, node: ast.Raise) -> Any:
        stop = ast.copy_location(ast.Raise(_name("Exception")), node)
        return [self.fail(node, f"`{ast.unparse(node)}` ran."), stop]
