# pyright: reportCallIssue=false
"""The loop over blocks and trials. It knows no model: it calls the stages of a `Program` by address."""

from typing import Any

import numpy as np

from .compiling.intrinsics import call_stage
from .layout import COLUMN, CURVES, LANES, TALLIES, UNIFORM_PAIRS, VECTOR
from .stages.draws import split_bits, to_normals, to_uniforms

PURPOSES = 16
BLOCK_STRIDE = 2**40
FLUSH_EVERY = 128
"""Trials between moving the single-precision tallies into double-precision totals."""
CURVE_UNIT = 2.0**23
"""Curves are summed as integers, so the order in which people are added cannot matter."""

_UNIFORM_PAIRS, _CURVES = len(UNIFORM_PAIRS), len(CURVES)
_FIRST_TALLY, _FIRST_CURVE = COLUMN[TALLIES[0]], COLUMN[CURVES[0]]


def column_of(lanes: Any, column: int) -> Any:
    return lanes[column * LANES :]


def load_columns(lanes: Any, loads: Any, constants: Any, varying: Any, first: int, count: int) -> None:
    """Each load is (column, its row of `varying`, or −1 for a constant). Column −1 ends the list."""
    for k in range(len(loads)):
        if loads[k, 0] < 0:
            break
        target = column_of(lanes, loads[k, 0])
        if loads[k, 1] < 0:
            constant = constants[k]
            for lane in range(count):
                target[lane] = constant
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


def draw_trial(lanes: Any, keys: Any, pairs: Any, block: int, trial: int, count: int) -> None:
    """Fills the pairs of draws that are wanted."""
    for pair in range(len(pairs)):
        if pairs[pair]:
            first, second = column_of(lanes, 2 * pair), column_of(lanes, 2 * pair + 1)
            split_bits(keys, np.uint64(block * BLOCK_STRIDE + trial * PURPOSES + pair), first, second, count)
            if pair < _UNIFORM_PAIRS:
                to_uniforms(first, second, count)
            else:
                to_normals(first, second, count)


def flush_tallies(lanes: Any, totals: Any, first: int, count: int) -> None:
    for k in range(len(totals)):
        source, target = column_of(lanes, _FIRST_TALLY + k), totals[k][first:]
        for lane in range(count):
            target[lane] += source[lane]
            source[lane] = 0.0


def add_to_curves(lanes: Any, curves: Any, step: int, first: int, count: int, people: int) -> None:
    cell, lane = first // people, 0
    while lane < count:
        length = min(count, (cell + 1) * people - first) - lane
        values = lanes[_FIRST_CURVE * LANES + lane :]
        a = b = c = d = e = np.int32(0)
        for i in range(length):
            a = np.int32(a + np.int32(values[i] * CURVE_UNIT))
            b = np.int32(b + np.int32(values[i + LANES] * CURVE_UNIT))
            c = np.int32(c + np.int32(values[i + 2 * LANES] * CURVE_UNIT))
            d = np.int32(d + np.int32(values[i + 3 * LANES] * CURVE_UNIT))
            e = np.int32(e + np.int32(values[i + 4 * LANES] * CURVE_UNIT))
        sums = (a, b, c, d, e)
        for k in range(_CURVES):
            curves[cell, step, k] += sums[k]
        cell, lane = cell + 1, lane + length


SIGNATURE = (
    "f4[::1], u8[::1], i8, i8, i8[::1], b1[:,::1], i8[:,:,::1], f4[:,::1], f4[:,::1], "
    "i8[:,:,::1], i8[:,:,::1], f8[:,:,::1], i8[:,:,::1], i8[::1], f4[:,:,::1]"
)


def trial_loop(
    lanes: Any,
    keys: Any,
    rows: int,
    people: int,
    trials: Any,
    pairs: Any,
    loads: Any,
    constants: Any,
    varying: Any,
    starts: Any,
    stages: Any,
    totals: Any,
    curves: Any,
    traced: Any,
    trace: Any,
) -> None:
    """A row is one person in one cell. `keys`, `varying` and `totals` are padded to whole vectors."""
    for first in range(0, rows, LANES):
        count = min(LANES, rows - first)
        padded = (count + VECTOR - 1) // VECTOR * VECTOR
        step = 0
        for block in range(len(trials)):
            load_columns(lanes, loads[block], constants[block], varying, first, padded)
            call_stages(lanes, starts[block], padded)
            own_keys, own_pairs, own_stages = keys[first:], pairs[block], stages[block]
            for trial in range(trials[block]):
                draw_trial(lanes, own_keys, own_pairs, block, trial, padded)
                call_stages(lanes, own_stages, padded)
                if len(curves):
                    add_to_curves(lanes, curves, step, first, count, people)
                for k in range(len(traced)):
                    source = column_of(lanes, traced[k])
                    for lane in range(count):
                        trace[k, first + lane, step] = source[lane]
                step += 1
                if (trial + 1) % FLUSH_EVERY == 0 or trial + 1 == trials[block]:
                    flush_tallies(lanes, totals[block], first, padded)
