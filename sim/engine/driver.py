# pyright: reportCallIssue=false
"""The loop over blocks and trials. It knows no model: it calls the stages of a `Program` by address."""

from typing import Any

import numpy as np

from .compiling.intrinsics import borrowed, call_stage
from .layout import COLUMN, CURVES, LANES, TALLIES, UNIFORM_PAIRS, VECTOR
from .stages.draws import draw_normals, draw_uniforms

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
            counter = np.uint64(block * BLOCK_STRIDE + trial * PURPOSES + pair)
            if pair < _UNIFORM_PAIRS:
                draw_uniforms(keys, counter, first, second, count)
            else:
                draw_normals(keys, counter, first, second, count)


def flush_tallies(lanes: Any, totals: Any, first: int, count: int) -> None:
    for k in range(len(totals)):
        source, target = column_of(lanes, _FIRST_TALLY + k), totals[k][first:]
        for lane in range(count):
            target[lane] += source[lane]
            source[lane] = 0.0


def _curve_sums(values: Any, count: int) -> tuple[Any, ...]:
    a = b = c = d = e = np.int32(0)
    for lane in range(count):
        a = np.int32(a + np.int32(values[lane] * CURVE_UNIT))
        b = np.int32(b + np.int32(values[lane + LANES] * CURVE_UNIT))
        c = np.int32(c + np.int32(values[lane + 2 * LANES] * CURVE_UNIT))
        d = np.int32(d + np.int32(values[lane + 3 * LANES] * CURVE_UNIT))
        e = np.int32(e + np.int32(values[lane + 4 * LANES] * CURVE_UNIT))
    return a, b, c, d, e


def add_to_curves(lanes: Any, curves: Any, step: int, cell: int, left: int, count: int, people: int) -> None:
    """The lanes begin with the last `left` people of `cell`, and the following cells fill the rest."""
    lane = 0
    while lane < count:
        sums = _curve_sums(lanes[_FIRST_CURVE * LANES + lane :], min(left, count - lane))
        for k in range(_CURVES):
            curves[cell, step, k] += sums[k]
        cell, lane, left = cell + 1, lane + left, people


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
    lanes, keys, pairs, stages, curves = (
        borrowed(lanes), borrowed(keys), borrowed(pairs), borrowed(stages), borrowed(curves)
    )  # fmt: skip
    for first in range(0, rows, LANES):
        count = min(LANES, rows - first)
        padded = (count + VECTOR - 1) // VECTOR * VECTOR
        step, cell = 0, first // people
        for block in range(len(trials)):
            load_columns(lanes, loads[block], constants[block], varying, first, padded)
            call_stages(lanes, starts[block], padded)
            own_keys, own_pairs, own_stages = keys[first:], pairs[block], stages[block]
            for trial in range(trials[block]):
                draw_trial(lanes, own_keys, own_pairs, block, trial, padded)
                call_stages(lanes, own_stages, padded)
                if len(curves):
                    add_to_curves(lanes, curves, step, cell, (cell + 1) * people - first, count, people)
                for k in range(len(traced)):
                    source = column_of(lanes, traced[k])
                    for lane in range(count):
                        trace[k, first + lane, step] = source[lane]
                step += 1
                if (trial + 1) % FLUSH_EVERY == 0 or trial + 1 == trials[block]:
                    flush_tallies(lanes, totals[block], first, padded)
