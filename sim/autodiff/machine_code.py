"""Compiles a graph into one function on a vector of lanes, with LLVM.

The function is `void(float*, float*, float*)`. It has no branch, so LLVM needs only to pick instructions.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from ..engine.compiling.translate import narrow
from .graph import FLAG, FLOAT, INTEGER, Node, as_float, in_order

_CONTEXT: Any = cpu_target.target_context
_TRIPLE, _PROCESSOR, _FEATURES = _CONTEXT.codegen().magic_tuple()
WIDTH = 16 if "+avx512f" in _FEATURES else 8
"""The lanes of a vector. More than a register holds would only take longer to compile."""


class Place(NamedTuple):
    """Where a vector lies."""

    pointer: int
    """The position of the function's argument that points to it."""
    offset: int
    """How many such vectors come before it."""
    copies: int = 1
    """Each number in memory serves so many neighbouring lanes."""


_FLOATS, _INTEGERS, _FLAGS = (f"<{WIDTH} x {each}>" for each in (FLOAT, INTEGER, FLAG))
_POINTERS, _SUFFIX = f"<{WIDTH} x ptr>", f"v{WIDTH}f32"
_UNARY = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "rint": "rint"}
_GATHER = f"@llvm.masked.gather.{_SUFFIX}.v{WIDTH}p0"
_INSTRUCTIONS = {
    "add": "fadd contract {0}, {b}",
    "subtract": "fsub contract {0}, {b}",
    "multiply": "fmul contract {0}, {b}",
    "divide": "fdiv {0}, {b}",
    "negative": "fneg {0}",
    "less": "fcmp olt {0}, {b}",
    "at most": "fcmp ole {0}, {b}",
    "equal": "fcmp oeq {0}, {b}",
    "not": "xor {0}, splat (i1 1)",
    "where": "select {0}, {1}, {2}",
    "add integers": "add {0}, {b}",
    "subtract integers": "sub {0}, {b}",
    "shift left": "shl {0}, {b}",
    "shift right": "ashr {0}, {b}",
    "to float": f"sitofp {{0}} to {_FLOATS}",
    "bits": f"bitcast {{0}} to {_INTEGERS}",
    "from bits": f"bitcast {{0}} to {_FLOATS}",
    **{name: f"call {_FLOATS} @llvm.{llvm}.{_SUFFIX}({{0}})" for name, llvm in _UNARY.items()},
}
"""{0}, {1} and {2} are the operands with their types, and {b} is the second without."""
_DECLARATIONS = [
    *(f"declare {_FLOATS} @llvm.{llvm}.{_SUFFIX}({_FLOATS})" for llvm in _UNARY.values()),
    f"declare {_FLOATS} {_GATHER}({_POINTERS}, i32, {_FLAGS}, {_FLOATS})",
]


class _Writer:
    """Writes the text of one function."""

    def __init__(self, place_of: Callable[[Any], Place]) -> None:
        self.place_of, self.lines, self.names, self.tables = place_of, [], {}, {}

    def emit(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def operand(self, value: Any, type: str) -> tuple[str, str]:
        """Returns the type and the text of a node, or of a number that is to have this `type`."""
        if isinstance(value, Node):
            return f"<{WIDTH} x {value.type}>", self.names[value]
        bits = np.float64(narrow(float(value))).view(np.uint64)
        return f"<{WIDTH} x {type}>", f"splat ({type} {f'0x{bits:016X}' if type == FLOAT else int(value)})"

    def address(self, place: Place) -> str:
        return self.emit(
            f"getelementptr float, ptr %p{place.pointer}, i64 {place.offset * WIDTH // place.copies}"
        )

    def load(self, place: Place) -> str:
        stored = f"<{WIDTH // place.copies} x float>"
        vector = self.emit(f"load {stored}, ptr {self.address(place)}, align 4")
        sources = ", ".join(f"i32 {lane // place.copies}" for lane in range(WIDTH))
        return self.emit(f"shufflevector {stored} {vector}, {stored} poison, {_INTEGERS} <{sources}>")

    def look_up(self, node: Node) -> str:
        table = self.tables.setdefault(node.detail, f"@table{len(self.tables)}")
        positions = self.emit(f"fptosi {' '.join(self.operand(node.operands[0], FLOAT))} to {_INTEGERS}")
        pointers = self.emit(f"getelementptr float, ptr {table}, {_INTEGERS} {positions}")
        arguments = f"{_POINTERS} {pointers}, i32 4, {_FLAGS} splat (i1 1), {_FLOATS} poison"
        return self.emit(f"call {_FLOATS} {_GATHER}({arguments})")

    def compute(self, node: Node) -> str:
        if node.operation == "input":
            return self.load(self.place_of(node.detail))
        if node.operation == "look up":
            return self.look_up(node)
        if node.operation == "with slope":
            return self.names[node.operands[0]]
        numbers = node.type if node.operation == "where" else INTEGER if node.type == INTEGER else FLOAT
        operands = [self.operand(each, numbers) for each in node.operands]
        return self.emit(_INSTRUCTIONS[node.operation].format(*map(" ".join, operands), b=operands[-1][1]))

    def function(self, stores: Sequence[tuple[Place, Any]]) -> str:
        values = [as_float(value) for _, value in stores]
        for node in in_order(values, computed_operands):
            self.names[node] = self.compute(node)
        # Stores come last, so that every load sees what was there at the start.
        for (place, _), value in zip(stores, values, strict=True):
            address = self.address(place)
            # Unless it is volatile, storing a choice becomes a masked store, which is slow on AMD's Zen 3.
            stored = " ".join(self.operand(value, FLOAT))
            self.lines.append(f"store volatile {stored}, ptr {address}, align 4")
        tables = (
            f'{name} = private constant [{len(table)} x i8] c"\\{table.hex(chr(92))}", align 4'
            for table, name in self.tables.items()
        )
        head = "define void @entry(ptr noalias %p0, ptr noalias %p1, ptr noalias %p2) nounwind {"
        return "\n".join([*_DECLARATIONS, *tables, head, *self.lines, "ret void", "}"])


def computed_operands(node: Node) -> Sequence[Any]:
    """Returns the operands that the node's value needs, which a slope is not."""
    return node.operands[:1] if node.operation == "with slope" else node.operands


class Function(NamedTuple):
    address: int
    engine: Any
    """Owns the code, which lasts as long as it does."""


def compile_stores(stores: Sequence[tuple[Place, Any]], place_of: Callable[[Any], Place]) -> Function:
    """Returns a function that puts each value in its place. `place_of` says where each named input lies."""
    return _compiled(_Writer(place_of).function(stores))


@lru_cache(64)
def _compiled(text: str) -> Function:
    with global_compiler_lock:
        machine = binding.Target.from_triple(_TRIPLE).create_target_machine(_PROCESSOR, _FEATURES, jit=True)
        engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
        engine.finalize_object()
        return Function(engine.get_function_address("entry"), engine)
