"""Runs some people through every cell of a setup."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents.distributions import Array
from .compiling.second_core import compiling_meanwhile
from .dealing import ItemDraws, ItemTable, item_order
from .driver import CURVE_UNIT, Outputs, trial_loop
from .layout import VECTOR, model_columns, new_lanes, padded, task_columns
from .program import BlockProgram, build_program, call_table, load_tables, stream_table
from .replay import replay, replay_program
from .rows import Rows
from .setup import Setup


@dataclass(frozen=True)
class Simulation:
    """What the trial loop gives for some people in every cell of a setup."""

    rows: Rows
    totals: Array
    """(block, sum, cell, person), for the task's running sums."""
    curves: Array
    """(cell, trial, curve): sums over the people. Empty unless asked for."""
    trace: dict[str, Array]
    """Each traced field, as (cell, person, trial), with the blocks in the scenario's order."""

    def refuse_undefined(self) -> None:
        """Raises FloatingPointError if any sum is not a number."""
        for block, totals in zip(self.rows.setup.scenario.blocks, self.totals, strict=True):
            if not np.isfinite(totals.sum()):
                raise FloatingPointError(f"a model gave a value that is not a number, in block {block.name}")


def traceable(setup: Setup) -> dict[str, int]:
    """The column of each field of the task and the human, and of each `ai.NAME` and `policy.NAME`."""
    block = setup.scenario.scored[0]
    columns = model_columns(setup.human.model) | task_columns(setup.scenario.task)
    for model in (block.ai.model, block.policy.model):
        columns |= {f"{model.kind}.{name}": column for name, column in model_columns(model).items()}
    return columns


def _program(rows: Rows, wanted: Collection[str]) -> list[BlockProgram]:
    recorded = rows.setup.scenario.recorded
    return replay_program(rows, recorded, wanted) if recorded else build_program(rows, wanted)


def _curve_columns(setup: Setup) -> tuple[int, ...]:
    task = setup.scenario.task
    return tuple(task_columns(task)[name] for name in task.curves.values())


def compile_setup(setup: Setup, trace: Collection[str] = ()) -> None:
    """Compiles what `simulate` will need, so that a faulty model is reported before any work."""
    of_loop = _curve_columns(setup), setup.scenario.has_items
    with nullcontext() if setup.scenario.recorded else compiling_meanwhile(trial_loop, *of_loop):
        program = _program(Rows(setup.take([0]), range(1)), trace)
        call_table([block.entering + block.calls for block in program])


def simulate(
    setup: Setup,
    people: range,
    curves: bool = False,
    trace: Collection[str] = (),
    offsets: Any = 0,
    wanted: Collection[str] = (),
) -> Simulation:
    """Runs the trial loop.

    Args:
        setup: The cells to simulate.
        people: The numbers of the people, from 0.
        curves: Whether to sum the task's curves over people on each trial.
        trace: The fields to record after every trial.
        offsets: For each cell, a number to add to its people's. A recorded scenario takes none.
        wanted: Sums that the task keeps only on request, through a stage that `gives` them.

    Returns:
        Each person's sums, and any curves and traces.
    """
    rows, scenario = Rows(setup, people, offsets), setup.scenario
    task, count = scenario.task, setup.cells * len(people)
    columns = traceable(setup) if trace else task_columns(task)
    program = _program(rows, {*trace, *wanted, *task.curves.values()})
    keys = np.zeros(padded(count), dtype=np.uint64)
    keys[:count] = rows.flat(rows.noise_keys)
    # The spare vector keeps rows from lying a power of two apart, where they would fight for cache sets.
    totals = np.zeros((len(scenario.blocks), len(task.sums), padded(count) + VECTOR))
    curve_sums = np.zeros((setup.cells if curves else 0, scenario.trials, len(task.curves)), dtype=np.int64)
    traces = np.zeros((len(trace), count, scenario.trials), dtype=np.float32)
    curve_columns = _curve_columns(setup)
    summed, traced = (
        np.array([columns[name] for name in names], dtype=np.int64) for names in (task.sums, trace)
    )
    outputs = Outputs(summed, totals, curve_sums, traced, traces)
    if scenario.recorded:
        replay(rows, scenario.recorded, program, keys, curve_columns, outputs)
    else:
        loads, constants, varying = load_tables([block.loads for block in program], rows.shape)
        tabulated = ItemTable.of(rows, program)
        trial_loop(curve_columns, scenario.has_items)(
            lanes=new_lanes(),
            keys=keys,
            rows=count,
            people=len(people),
            trials=np.array([block.trials for block in scenario.blocks]),
            streams=stream_table([block.streams for block in program]),
            loads=loads,
            constants=constants,
            varying=varying,
            entering=call_table([block.entering for block in program]),
            stages=call_table([block.calls for block in program]),
            order=item_order(rows),
            **ItemDraws.of(rows, program)._asdict(),
            table_columns=tabulated.columns,
            table_draws=tabulated.draws,
            table_starts=tabulated.starts,
            **outputs._asdict(),
        )
    return Simulation(
        rows,
        totals[..., :count].reshape(*totals.shape[:2], *rows.shape),
        curve_sums / CURVE_UNIT,
        dict(zip(trace, traces.reshape(len(trace), *rows.shape, scenario.trials), strict=True)),
    )
