# pyright: reportCallIssue=false
"""The loop over blocks and trials. It knows no task and no model: it calls stages by address."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Annotated, Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from .compiling.cache import compile_kernel
from .compiling.intrinsics import borrowed, call_stage
from .draws import draw_normals, draw_uniforms
from .layout import LANES, STREAMS, VECTOR
from .streams import draw_bits

BLOCK_STRIDE = 2**40
FLUSH_EVERY = 128
"""Trials between moving the single-precision sums into double-precision totals."""
CURVE_UNIT = 2.0**23
"""Curves are summed as integers, so the order in which people are added cannot matter."""


class Outputs(NamedTuple):
    """What this loop and the replay's fill in, and from which columns."""

    summed: Array
    """The column of each running sum."""
    totals: Array
    """(block, sum, row)."""
    curves: Array
    """(cell, trial, curve), in `CURVE_UNIT`s."""
    traced: Array
    """The column of each traced field."""
    trace: Array
    """(field, row, trial)."""


def compile_loop(loop: Callable[..., None]) -> Callable[..., None]:
    """Compiles a loop whose arguments are annotated with their numba types. The result takes them by name."""
    types = {name: each.annotation.__metadata__[0] for name, each in signature(loop).parameters.items()}
    kernel = compile_kernel(loop, ", ".join(types.values()))
    return lambda **arguments: kernel(*(arguments[name] for name in types))


def column_of(lanes: Any, column: int) -> Any:
    return lanes[column * LANES :]


def fill(target: Any, value: float, count: int) -> None:
    for lane in range(count):
        target[lane] = value


def load_columns(lanes: Any, loads: Any, constants: Any, varying: Any, first: int, count: int) -> None:
    """Each load is (column, its row of `varying`, or −1 for a constant). Column −1 ends the list."""
    for k in range(len(loads)):
        if loads[k, 0] < 0:
            break
        target = column_of(lanes, loads[k, 0])
        if loads[k, 1] < 0:
            fill(target, constants[k], count)
        else:
            source = varying[loads[k, 1]][first:]
            for lane in range(count):
                target[lane] = source[lane]


def call_stages(lanes: Any, stages: Any, count: int) -> None:
    """Each stage is (its address, its data's address). Address 0 ends the list."""
    for k in range(len(stages)):
        if stages[k, 0] == 0:
            break
        call_stage(stages[k, 0], lanes.ctypes.data, count, stages[k, 1])


def draw_trial(lanes: Any, keys: Any, streams: Any, block: int, trial: int, count: int) -> None:
    """Each stream is (its number, whether it is normal, two columns to fill). Number −1 ends the list."""
    for k in range(len(streams)):
        if streams[k, 0] < 0:
            break
        first, second = column_of(lanes, streams[k, 2]), column_of(lanes, streams[k, 3])
        counter = np.uint64(block * BLOCK_STRIDE + trial * STREAMS + streams[k, 0])
        if streams[k, 1]:
            draw_normals(keys, counter, first, second, count)
        else:
            draw_uniforms(keys, counter, first, second, count)


def draw_items(lanes: Any, set_keys: Any, item_keys: Any, streams: Any, column: int, count: int) -> None:
    """Makes the draws of each lane's item, whose number is in `column`. `item_keys` is scratch space."""
    items = column_of(lanes, column)
    for lane in range(count):
        item_keys[lane] = draw_bits(set_keys[lane], np.uint64(np.int32(items[lane]) + 1))
    draw_trial(lanes, item_keys, streams, 0, 0, count)


def _meet_items(items: Any, order: Any, step: int, count: int, padded: int) -> None:
    """`order` is (lane, trial). The lanes beyond `count` copy the last."""
    for lane in range(count):
        items[lane] = order[lane, np.uint64(step)]
    fill(items[count:], items[count - 1], padded - count)


def _look_up_items(
    lanes: Any, items: Any, columns: Any, draws: Any, starts: Any, places: Any, count: int
) -> None:
    """Does what `draw_items` does, from an `ItemTable`. `places` is scratch space."""
    for lane in range(count):
        places[lane] = starts[lane] + np.uint32(np.int32(items[lane]))
    for k in range(len(columns)):
        source, target = draws[k], column_of(lanes, columns[k])
        for lane in range(count):
            target[lane] = source[places[lane]]


def flush_sums(lanes: Any, summed: Any, totals: Any, first: int, count: int) -> None:
    for k in range(len(summed)):
        source, target = column_of(lanes, summed[k]), totals[k][first:]
        for lane in range(count):
            target[lane] += source[lane]
            source[lane] = 0.0


def _add_no_curves(lanes: Any, curves: Any, step: int, first: int, count: int, people: int) -> None:
    """Numba cannot compile a sum over an empty tuple."""


def curve_adder(curve_columns: tuple[int, ...]) -> Callable[..., None]:
    """The function that adds a trial to the curves. Their columns are compiled in, so one pass sums all."""
    if not curve_columns:
        return _add_no_curves
    offsets, curve_count = tuple(column * LANES for column in curve_columns), len(curve_columns)

    def add_to_curves(lanes: Any, curves: Any, step: int, first: int, count: int, people: int) -> None:
        """The lanes begin at row `first`, part of the way through some cell's people."""
        cell, done = first // people, 0
        while done < count:
            of_cell, size = lanes[done:], min((cell + 1) * people - first, count) - done
            sums = tuple(np.int32(0) for _ in range(curve_count))
            for lane in range(size):
                units = tuple(np.int32(of_cell[lane + offset] * CURVE_UNIT) for offset in offsets)
                sums = tuple(np.int32(sums[k] + units[k]) for k in range(curve_count))
            for k in range(curve_count):
                curves[cell, step, k] += sums[k]
            cell, done = cell + 1, done + size

    return add_to_curves


@cache
def trial_loop(curve_columns: tuple[int, ...], has_items: bool) -> Callable[..., None]:
    """Returns the compiled loop. Without items, it compiles none of their code."""
    add_to_curves = curve_adder(curve_columns)

    def loop(
        lanes: Annotated[Any, "f4[::1]"],
        keys: Annotated[Any, "u8[::1]"],
        rows: Annotated[int, "i8"],
        people: Annotated[int, "i8"],
        trials: Annotated[Any, "i8[::1]"],
        streams: Annotated[Any, "i8[:,:,::1]"],
        loads: Annotated[Any, "i8[:,:,::1]"],
        constants: Annotated[Any, "f4[:,::1]"],
        varying: Annotated[Any, "f4[:,::1]"],
        entering: Annotated[Any, "i8[:,:,::1]"],
        stages: Annotated[Any, "i8[:,:,::1]"],
        order: Annotated[Any, "i4[:,::1]"],
        set_keys: Annotated[Any, "u8[::1]"],
        item_keys: Annotated[Any, "u8[::1]"],
        item_streams: Annotated[Any, "i8[:,:,::1]"],
        item_column: Annotated[int, "i8"],
        table_columns: Annotated[Any, "i8[::1]"],
        table_draws: Annotated[Any, "f4[:,::1]"],
        table_starts: Annotated[Any, "u4[::1]"],
        summed: Annotated[Any, "i8[::1]"],
        totals: Annotated[Any, "f8[:,:,::1]"],
        curves: Annotated[Any, "i8[:,:,::1]"],
        traced: Annotated[Any, "i8[::1]"],
        trace: Annotated[Any, "f4[:,:,::1]"],
    ) -> None:
        """A row is one person in one cell. The keys, `varying` and `totals` are padded to whole vectors.

        `order` has each row's item on each trial. Then come `ItemDraws`, `ItemTable` and `Outputs`.
        """
        lanes, keys, streams, stages, curves = (
            borrowed(lanes), borrowed(keys), borrowed(streams), borrowed(stages), borrowed(curves)
        )  # fmt: skip
        order, set_keys, item_keys = borrowed(order), borrowed(set_keys), borrowed(item_keys)
        item_streams, table_columns = borrowed(item_streams), borrowed(table_columns)
        table_draws, table_starts = borrowed(table_draws), borrowed(table_starts)
        for first in range(0, rows, LANES):
            count = min(LANES, rows - first)
            padded, step = (count + VECTOR - 1) // VECTOR * VECTOR, np.int64(0)
            for block in range(len(trials)):
                load_columns(lanes, loads[block], constants[block], varying, first, padded)
                call_stages(lanes, entering[block], padded)
                lane_keys, block_streams, block_stages = keys[first:], streams[block], stages[block]
                for trial in range(trials[block]):
                    draw_trial(lanes, lane_keys, block_streams, block, trial, padded)
                    if has_items:
                        items = column_of(lanes, item_column)
                        _meet_items(items, order[first:], step, count, padded)
                        if len(table_starts):
                            starts = table_starts[first:]
                            _look_up_items(
                                lanes, items, table_columns, table_draws, starts, item_keys, padded
                            )
                        else:
                            sets = set_keys[first:]
                            draw_items(lanes, sets, item_keys, item_streams[block], item_column, padded)
                    call_stages(lanes, block_stages, padded)
                    if len(curves):
                        add_to_curves(lanes, curves, step, first, count, people)
                    for k in range(len(traced)):
                        source = column_of(lanes, traced[k])
                        for lane in range(count):
                            trace[k, first + lane, step] = source[lane]
                    step += 1
                    if (trial + 1) % FLUSH_EVERY == 0 or trial + 1 == trials[block]:
                        flush_sums(lanes, summed, totals[block], first, padded)

    return compile_loop(loop)
