# pyright: reportAttributeAccessIssue=false, reportOptionalMemberAccess=false, reportCallIssue=false
"""The few machine-level operations that numba does not offer."""

import platform
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.cgutils import alloca_once, get_or_insert_function
from numba.extending import intrinsic

from ..layout import LANES

STAGE_SIGNATURE = types.void(types.CPointer(types.float32), types.intp, types.CPointer(types.float32))
_WORD = ir.IntType(32)
_FLUSH_DENORMALS = 0x8040
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def _bitcast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@intrinsic
def bits_of(typing: Any, value: Any) -> Any:
    return types.int32(types.float32), _bitcast


@intrinsic
def float_with_bits(typing: Any, bits: Any) -> Any:
    return types.float32(types.int32), _bitcast


@intrinsic
def single(typing: Any, value: Any) -> Any:
    """Narrows a float64, which `1 - x` would otherwise spread. Leaves other types alone."""
    result = types.float32 if isinstance(value, types.Float) else value
    return result(value), lambda context, builder, _, args: context.cast(builder, args[0], value, result)


@intrinsic
def add_in_any_order(typing: Any, total: Any, term: Any) -> Any:
    """Lets a sum vectorise. Its order then depends on the processor, but on nothing else."""
    return total(total, total), lambda context, builder, _, args: builder.fadd(*args, flags=["reassoc"])


@intrinsic
def borrowed(typing: Any, array: Any) -> Any:
    """The same array with no owner. Slicing it then takes no atomic reference count, which in the trial
    loop would cost as much as a random draw."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), codegen


@cache
def lane_view(layout: np.dtype[np.void]) -> Any:
    """A lane, or its copy, as a record: attribute access on a struct of arrays."""
    record = from_dtype(layout)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.gep(args[0], [args[1]], inbounds=True), context.get_value_type(record))

    return intrinsic(lambda typing, lanes, lane: (record(lanes, types.intp), codegen))


@cache
def lane_copier(columns: frozenset[int], zeros: frozenset[int]) -> tuple[Any, Any]:
    """Two functions: one copies these columns of a lane side by side, and the other puts them back.

    LLVM keeps the copy in registers, and drops what goes unread or unchanged. An assignment under an `if`
    then becomes a blend. In place it would be a masked store, which is very slow on AMD's AVX2.
    The `zeros` are not copied, but compiled in as 0.
    """

    def places(builder: Any, lanes: Any, lane: Any, copy: Any) -> Iterator[tuple[Any, Any]]:
        first = builder.gep(lanes, [lane], inbounds=True)
        for column in sorted(columns - zeros):
            yield builder.gep(first, [_WORD(column * LANES)], True), builder.gep(copy, [_WORD(column)], True)

    def take(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        space = alloca_once(builder, ir.ArrayType(ir.FloatType(), max(columns, default=0) + 1))
        copy = builder.bitcast(space, args[0].type)
        for in_lanes, in_copy in places(builder, args[0], args[1], copy):
            builder.store(builder.load(in_lanes), in_copy)
        for column in sorted(columns & zeros):
            builder.store(ir.FloatType()(0.0), builder.gep(copy, [_WORD(column)], True))
        return copy

    def put_back(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for in_lanes, in_copy in places(builder, *args):
            builder.store(builder.load(in_copy), in_lanes)

    return (
        intrinsic(lambda typing, lanes, lane: (lanes(lanes, types.intp), take)),
        intrinsic(lambda typing, lanes, lane, copy: (types.void(lanes, types.intp, copy), put_back)),
    )


@intrinsic
def call_stage(typing: Any, address: Any, lanes: Any, count: Any, data: Any) -> Any:
    """Calls a stage by address, so that the driver is compiled once for every model."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = ir.FloatType().as_pointer()
        stage = ir.FunctionType(ir.VoidType(), [pointer, args[2].type, pointer])
        arguments = [builder.inttoptr(args[1], pointer), args[2], builder.inttoptr(args[3], pointer)]
        builder.call(builder.inttoptr(args[0], stage.as_pointer()), arguments)

    return types.void(types.intp, types.intp, types.intp, types.intp), codegen


@intrinsic
def call_with_pointers(typing: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    """Calls a function of three pointers by address."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = ir.FloatType().as_pointer()
        function = builder.inttoptr(args[0], ir.FunctionType(ir.VoidType(), [pointer] * 3).as_pointer())
        builder.call(function, [builder.inttoptr(each, pointer) for each in args[1:]])

    return types.void(types.intp, types.intp, types.intp, types.intp), codegen


def _control_register(builder: Any, instruction: str, slot: Any) -> None:
    byte_pointer = ir.IntType(8).as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [byte_pointer])
    function = get_or_insert_function(builder.module, signature, f"llvm.x86.sse.{instruction}")
    builder.call(function, [builder.bitcast(slot, byte_pointer)])


@intrinsic
def swap_float_mode(typing: Any, mode: Any) -> Any:
    """Sets this thread's denormal flags to those of `mode`, and returns the mode that it had.

    Far grid weights underflow all the time, and on x86 each denormal can cost a hundred cycles.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not _IS_X86:
            return args[0]
        slot = alloca_once(builder, _WORD)
        _control_register(builder, "stmxcsr", slot)
        before = builder.load(slot)
        others = builder.and_(before, _WORD(~_FLUSH_DENORMALS))
        builder.store(builder.or_(others, builder.and_(args[0], _WORD(_FLUSH_DENORMALS))), slot)
        _control_register(builder, "ldmxcsr", slot)
        return before

    return types.int32(types.int32), codegen


@intrinsic
def prefer_wide_vectors(typing: Any) -> Any:
    """Lets LLVM use 512-bit registers, which it avoids by default on Intel processors."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # llvmlite's own `add` knows only the attributes that take no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), codegen


def _hint_loops(builder: Any, hints: dict[str, Any]) -> None:
    """Tags every loop so far in the function, by its backward branch."""
    module, blocks = builder.module, builder.function.blocks
    options = [
        module.add_metadata([ir.MetaDataString(module, f"llvm.loop.{k}"), v]) for k, v in hints.items()
    ]
    loop = ir.MDValue(module, options, name=str(len(module.metadata)))
    loop.operands = (loop, *options)  # LLVM wants a loop's tag to begin with itself
    for position, block in enumerate(blocks):
        branch = block.terminator
        if (
            branch
            and branch.opname == "br"
            and any(target in blocks[:position] for target in branch.operands)
        ):
            branch.set_metadata("llvm.loop", loop)


_SIXTEEN = {"vectorize.width": _WORD(16), "interleave.count": _WORD(1)}


@intrinsic
def sixteen_at_a_time(typing: Any) -> Any:
    """Call after a `while` loop over padded lanes, so that even the shortest runs as one full vector.

    A `for` loop would lose the tag on its way through numba.
    """
    return types.void(), lambda context, builder, *_: _hint_loops(builder, _SIXTEEN)
