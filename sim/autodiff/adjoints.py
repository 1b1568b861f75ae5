"""Reverse-mode differentiation of a graph (Griewank and Walther 2008).

A node's adjoint is the derivative of the result in that node. It flows from each node to its operands.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .graph import FLOAT, Node, in_order, where

Branches = dict[tuple[Node, bool], None]
"""The conditions, each with its outcome, under which alone a value is used: a set that keeps its order."""


def smooth_operands(node: Node) -> list[Any]:
    """Returns the operands, with None for those in which the node has no slope."""
    match node.operation, node.operands:
        case "where", (_, if_true, if_false) if node.type == FLOAT:
            return [None, if_true, if_false]
        case "with slope", (_, argument, _):
            return [None, argument]
        case "add" | "subtract" | "multiply" | "divide" | "negative" | "abs" | "sqrt", operands:
            return list(operands)
    return []


def _passed_back(node: Node, at: int, adjoint: Any) -> Any:
    """Returns what the node's `adjoint` adds to that of its operand at this position."""
    match node.operation, at:
        case ("subtract", 1) | ("negative", _):
            return -adjoint
        case "multiply", _:
            return adjoint * node.operands[1 - at]
        case "divide", _:
            scaled = adjoint / node.operands[1]
            return -(scaled * node) if at else scaled
        case "abs", _:
            return where(node.operands[0] < 0.0, -adjoint, adjoint)
        case "sqrt", _:
            return where(node > 0.0, 0.5 * adjoint / node, 0.0)
        case "with slope", _:
            return adjoint * node.operands[2]
    return adjoint


def gradient(seeds: Sequence[tuple[Any, Any]], varying: Collection[Any]) -> Mapping[Any, Any]:
    """Returns the adjoints of the inputs that are named in `varying`, and that a result depends on.

    Each of the `seeds` is a result with its adjoint. A branch that is not taken may hold an infinity, which
    an adjoint of 0 would turn into NaN. So an adjoint is masked as it leaves a branch, not as it enters.
    """
    order, is_varying = in_order([result for result, _ in seeds], smooth_operands), set()
    for node in order:
        is_source = node.operation == "input" and node.detail in varying
        if is_source or any(isinstance(each, Node) and each in is_varying for each in smooth_operands(node)):
            is_varying.add(node)

    arriving: dict[Node, list[tuple[Any, Branches]]] = {node: [] for node in is_varying}
    for result, adjoint in seeds:
        if isinstance(result, Node) and result in is_varying:
            arriving[result].append((adjoint, {}))
    adjoints = {}
    for node in reversed(order):
        if not arriving.get(node):
            continue
        uses = [branches for _, branches in arriving[node]]
        common = {key: None for key in uses[0] if node.operands and all(key in use for use in uses)}
        adjoint = sum(_masked(part, branches, common) for part, branches in arriving[node])
        if node.operation == "input":
            adjoints[node.detail] = adjoint
        for at, operand in enumerate(smooth_operands(node)):
            if isinstance(operand, Node) and operand in is_varying:
                entered = {(node.operands[0], at == 1): None} if node.operation == "where" else {}
                arriving[operand].append((_passed_back(node, at, adjoint), common | entered))
    return adjoints


def _masked(adjoint: Any, branches: Branches, kept: Branches) -> Any:
    """Returns the adjoint, with 0 wherever one of the branches that it leaves was not taken."""
    for condition, outcome in branches:
        if (condition, outcome) not in kept:
            adjoint = where(condition, adjoint, 0.0) if outcome else where(condition, 0.0, adjoint)
    return adjoint
