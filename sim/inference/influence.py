"""What a value that a fit does not know can reach, found by reading the person's stages.

It goes by names alone and follows every branch, so it errs toward saying that something is reached.
"""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from ..engine.compiling.scope import FunctionScope, field_uses, is_source, plain

Function = Callable[..., Any]


def influenced(
    stages: Sequence[Function],
    hooks: Mapping[str, Function],
    sources: Collection[str],
    supplied: Collection[str],
) -> set[str]:
    """Returns the sources, and every field, state and local name whose value may depend on one.

    Args:
        stages: The functions of one trial, in order.
        hooks: The model's, which they call as `model.NAME`.
        sources: The names of the unknown values.
        supplied: Fields whose recorded values stand, whatever a stage assigns to them.
    """
    reached = set(sources)

    def follow(statements: Iterable[ast.stmt], scope: FunctionScope, in_doubt: bool) -> None:
        """`in_doubt` says that whether the statements run at all depends on a source."""
        for statement in statements:
            if isinstance(statement, ast.If | ast.While | ast.For):
                test = statement.iter if isinstance(statement, ast.For) else statement.test
                depends = bool(reached & _names(test, scope, hooks, ast.Load))
                follow([*statement.body, *statement.orelse], scope, in_doubt or depends)
                in_doubt |= depends and any(isinstance(node, ast.Return) for node in ast.walk(statement))
            elif in_doubt or reached & _names(statement, scope, hooks, ast.Load):
                reached.update(_names(statement, scope, hooks, ast.Store) - set(supplied))

    for stage in stages:
        scope = FunctionScope(plain(stage))
        follow(scope.definition.body, scope, False)
    return reached


def _names(code: ast.AST, scope: FunctionScope, hooks: Mapping[str, Function], action: type) -> set[str]:
    """The names and attributes that the code loads or stores, and the attributes that its callees do."""
    names, seen, waiting = set(), [], [(code, scope)]
    for part, within in waiting:
        for node in ast.walk(part):
            if not isinstance(node, ast.Attribute | ast.Name):
                continue
            is_attribute = isinstance(node, ast.Attribute)
            if isinstance(node.ctx, action) and (is_attribute or part is code):
                names.add(node.attr if is_attribute else node.id)
            callee = plain(
                hooks.get(node.attr) if is_attribute and node.attr in hooks else within.known(node)
            )
            if is_source(callee) and callee not in seen:
                seen.append(callee)
                waiting += [(line, FunctionScope(callee)) for line in FunctionScope(callee).definition.body]
    return names


def read_before_set(stages: Sequence[Function]) -> set[str]:
    """Returns the fields that a trial reads before it sets them, and so takes from the trial before."""
    first_uses: dict[str, str] = {}
    for stage in stages:
        for use in sorted(field_uses(stage), key=lambda use: (use.line, use.action == "set")):
            first_uses.setdefault(use.field, use.action)
    return {field for field, action in first_uses.items() if action != "set"}
