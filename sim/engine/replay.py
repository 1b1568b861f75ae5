# pyright: reportCallIssue=false
"""The loop over a recorded study's trials.

Simulated people who share a recorded person run side by side. So on each trial every lane has the same
supplied values, and runs the same stages.
"""

from collections.abc import Callable, Collection
from functools import cache, lru_cache
from typing import Annotated, Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.recording import Recorded
from .compiling.intrinsics import borrowed
from .dealing import ItemDraws
from .driver import (
    FLUSH_EVERY,
    Outputs,
    call_stages,
    column_of,
    compile_loop,
    curve_adder,
    draw_items,
    draw_trial,
    fill,
    flush_sums,
)
from .layout import LANES, VECTOR, new_lanes, task_columns
from .program import BlockProgram, build_program, call_table, idle_parameters, load_tables, stream_table
from .rows import Rows
from .stages import block_calls, item_streams_for, streams_for

_KIND, _BLOCK, _FRESH, _WITH_AI = range(4)
"""The columns of a trial's `script`."""


def _gather(
    lanes: Any, loads: Any, constants: Any, varying: Any, members: Any, count: int, padded: int
) -> None:
    """As the driver's `load_columns`, for rows that lie apart."""
    for k in range(len(loads) - 1):
        target = column_of(lanes, loads[k, 0])
        if loads[k, 1] < 0:
            fill(target, constants[k], padded)
        else:
            for lane in range(padded):
                target[lane] = varying[loads[k, 1], members[min(lane, count - 1)]]


@cache
def _loop(curve_columns: tuple[int, ...]) -> Callable[..., None]:
    add_to_curves = curve_adder(curve_columns)

    def loop(
        lanes: Annotated[Any, "f4[::1]"],
        lane_keys: Annotated[Any, "u8[::1]"],
        keys: Annotated[Any, "u8[::1]"],
        lane_totals: Annotated[Any, "f8[:,:,::1]"],
        members: Annotated[Any, "i8[::1]"],
        first_member: Annotated[Any, "i8[::1]"],
        cells: Annotated[int, "i8"],
        first_trial: Annotated[Any, "i8[::1]"],
        script: Annotated[Any, "i8[:,::1]"],
        supplied: Annotated[Any, "i8[::1]"],
        values: Annotated[Any, "f4[:,::1]"],
        streams: Annotated[Any, "i8[:,:,::1]"],
        loads: Annotated[Any, "i8[:,::1]"],
        constants: Annotated[Any, "f4[::1]"],
        varying: Annotated[Any, "f4[:,::1]"],
        entering: Annotated[Any, "i8[:,::1]"],
        stages: Annotated[Any, "i8[:,:,::1]"],
        lane_set_keys: Annotated[Any, "u8[::1]"],
        set_keys: Annotated[Any, "u8[::1]"],
        item_keys: Annotated[Any, "u8[::1]"],
        item_streams: Annotated[Any, "i8[:,:,::1]"],
        item_column: Annotated[int, "i8"],
        summed: Annotated[Any, "i8[::1]"],
        totals: Annotated[Any, "f8[:,:,::1]"],
        curves: Annotated[Any, "i8[:,:,::1]"],
        traced: Annotated[Any, "i8[::1]"],
        trace: Annotated[Any, "f4[:,:,::1]"],
    ) -> None:
        """`members` lists the rows by recorded person, and then by cell. `lane_` arrays are scratch space."""
        lanes, lane_keys, streams, stages, curves = (
            borrowed(lanes), borrowed(lane_keys), borrowed(streams), borrowed(stages), borrowed(curves)
        )  # fmt: skip
        lane_set_keys, item_keys, item_streams = (
            borrowed(lane_set_keys),
            borrowed(item_keys),
            borrowed(item_streams),
        )
        for source in range(len(first_member) - 1):
            group = members[first_member[source] : first_member[source + 1]]
            start, stop = first_trial[source], first_trial[source + 1]
            for first in range(0, len(group), LANES):
                rows, count = group[first:], min(LANES, len(group) - first)
                padded = (count + VECTOR - 1) // VECTOR * VECTOR
                for lane in range(padded):
                    lane_keys[lane] = keys[rows[min(lane, count - 1)]]
                    if len(set_keys):
                        lane_set_keys[lane] = set_keys[rows[min(lane, count - 1)]]
                for at in range(start, stop):
                    step, kind, block = at - start, script[at, _KIND], script[at, _BLOCK]
                    if script[at, _FRESH]:
                        _gather(lanes, loads, constants, varying, rows, count, padded)
                        call_stages(lanes, entering, padded)
                    for k in range(len(supplied)):
                        value = values[at, k]
                        if value == value and (script[at, _FRESH] or value != values[at - 1, k]):
                            fill(column_of(lanes, supplied[k]), value, padded)
                    draw_trial(lanes, lane_keys, streams[kind], 0, step, padded)
                    if len(set_keys):
                        draw_items(lanes, lane_set_keys, item_keys, item_streams[kind], item_column, padded)
                    call_stages(lanes, stages[kind], padded)
                    if len(curves) and script[at, _WITH_AI]:
                        add_to_curves(lanes, curves, step, first, count, len(group) // cells)
                    for k in range(len(traced)):
                        column = column_of(lanes, traced[k])
                        for lane in range(count):
                            trace[k, rows[lane], step] = column[lane]
                    if at + 1 == stop or script[at + 1, _BLOCK] != block or (step + 1) % FLUSH_EVERY == 0:
                        flush_sums(lanes, summed, lane_totals[block], 0, padded)
                for block in range(len(totals)):
                    for k in range(len(summed)):
                        of_lanes, target = lane_totals[block, k], totals[block, k]
                        for lane in range(count):
                            target[rows[lane]] = of_lanes[lane]
                        fill(of_lanes, 0.0, padded)

    return compile_loop(loop)


def replay_program(rows: Rows, recorded: Recorded, wanted: Collection[str]) -> list[BlockProgram]:
    """A program for each of the recording's kinds of trial. They differ in their calls and streams."""
    scenario, human = rows.setup.scenario, rows.setup.human
    opening, idle, program = build_program(rows, wanted, blocks=scenario.scored)[0], idle_parameters(rows), []
    for solo, supplied in recorded.kinds[0]:
        block = next(block for block in scenario.blocks if block.solo == solo)
        calls = block_calls(scenario.task, human, block, supplied=supplied, wanted=wanted)
        streams = streams_for(scenario.task, calls, wanted, idle)
        item_streams = item_streams_for(scenario.task, calls, wanted)
        program.append(opening._replace(calls=calls, streams=streams, item_streams=item_streams))
    return program


def replay(
    rows: Rows,
    recorded: Recorded,
    program: list[BlockProgram],
    keys: Array,
    curves: tuple[int, ...],
    outputs: Outputs,
) -> None:
    """Runs the rows through their recorded trials. It fills the `outputs`."""
    scenario = rows.setup.scenario
    sources = rows.flat(recorded.sources(rows.people))
    first_member = np.concatenate([[0], np.cumsum(np.bincount(sources, minlength=len(recorded.lengths)))])
    loads, constants, varying = load_tables([program[0].loads], rows.shape)
    _loop(curves)(
        lanes=new_lanes(),
        lane_keys=np.empty(LANES, np.uint64),
        keys=keys,
        lane_totals=np.zeros((len(scenario.blocks), len(scenario.task.sums), LANES)),
        members=np.argsort(sources.astype(np.min_scalar_type(len(recorded.lengths))), kind="stable"),
        first_member=first_member,
        cells=rows.setup.cells,
        first_trial=recorded.first_trial,
        script=_script(recorded),
        supplied=np.array([task_columns(scenario.task)[name] for name in recorded.supplied]),
        values=recorded.values,
        streams=stream_table([kind.streams for kind in program]),
        loads=loads[0],
        constants=constants[0],
        varying=varying,
        entering=call_table([program[0].entering])[0],
        stages=call_table([kind.calls for kind in program]),
        lane_set_keys=np.empty(LANES, np.uint64),
        **ItemDraws.of(rows, program)._asdict(),
        **outputs._asdict(),
    )


@lru_cache(4)
def _script(recorded: Recorded) -> Array:
    block = recorded.solo.any() & ~recorded.solo  # any solo block comes first
    return np.stack([recorded.kinds[1], block, recorded.fresh, ~recorded.solo], axis=1, dtype=np.int64)
