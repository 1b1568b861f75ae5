"""Lays a setup out as the tables that the driver reads: what to load, draw and call in each block."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.schedule import Block, Scenario
from .layout import own_columns, padded, task_columns
from .rows import Rows, per_cell
from .stages import Call, agents_of, block_calls, streams_for


class BlockProgram(NamedTuple):
    loads: dict[int, Array]
    """By column, the values to load on entering the block."""
    entering: list[Call]
    calls: list[Call]
    streams: list[tuple[int, ...]]


def starting_agents(blocks: Sequence[Block]) -> list[set[str]]:
    """For each block, the kinds of agent whose state it resets."""
    starting, running = [], None
    for block in blocks:
        kinds = set()
        if not block.carry_on:
            kinds, running = {"human"}, None
        if not block.solo:
            if running is None:
                kinds.add("ai")
            if block.policy.model != running:
                kinds.add("policy")
            running = block.policy.model
        starting.append(kinds)
    return starting


def own_values(agent: Agent, values: Mapping[str, Array], options: int) -> dict[int, Array]:
    """An agent's parameters and derived values, by column."""
    columns = own_columns(agent.model)
    prepared = agent.model.prepare(values, options)
    return {columns[name]: np.asarray(value) for name, value in prepared.items() if name in columns}


def _task_values(scenario: Scenario, block: Block) -> dict[int, Array]:
    columns, to_standard, values = task_columns(scenario.task), STANDARD_STAKES / scenario.stakes, {}
    for name, field in scenario.task.fields.items():
        if field.setting:
            values[columns[name]] = per_cell(
                field.setting(block) * (to_standard if field.kind == "points" else 1)
            )
        elif field.carried and name in columns and not block.carry_on:
            values[columns[name]] = np.zeros(1)
    return values


def build_program(rows: Rows, wanted: Collection[str] = ()) -> list[BlockProgram]:
    """A program for each block. `wanted` are the fields that the caller will read."""
    scenario, human = rows.setup.scenario, rows.setup.human
    task, people, program = scenario.task, rows.human(standard=True), []
    scales = {draw.scaled_by for draw in task.draws.values() if draw.scaled_by}
    idle = [name for name in scales if not people[name].any()]
    for block, starting in zip(scenario.blocks, starting_agents(scenario.blocks), strict=True):
        loads = _task_values(scenario, block)
        for kind, agent in agents_of(human, block).items():
            columns = own_columns(agent.model)
            if kind in starting:
                loads |= {columns[name]: np.zeros(1) for name in (*agent.model.state, *agent.model.scratch)}
            if kind != "human":
                loads |= own_values(agent, rows.parameters(agent), scenario.options)
            elif not program:
                loads |= own_values(agent, people, scenario.options)
        entering = [call for call in block_calls(task, human, block, "start") if call.stage.agent in starting]
        if block.carry_on:
            entering += [
                c for c in block_calls(task, human, block, "change") if c.stage.agent not in starting
            ]
        calls = block_calls(task, human, block, wanted=wanted)
        program.append(BlockProgram(loads, entering, calls, streams_for(task, calls, wanted, idle)))
    return program


def table(rows: Sequence[Sequence[Any]], filler: Any, dtype: Any = np.int64) -> Array:
    """Lists of any length as one array, each ended by at least one `filler`."""
    width = max(map(len, rows)) + 1
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows], dtype=dtype)


def call_table(blocks: Sequence[Sequence[Call]]) -> Array:
    """Compiles the calls."""
    return table([[call.addresses for call in calls] for calls in blocks], (0, 0))


def stream_table(blocks: Sequence[Sequence[tuple[int, ...]]]) -> Array:
    return table(blocks, (-1, 0, 0, 0))


def load_tables(blocks: Sequence[Mapping[int, Array]], shape: tuple[int, int]) -> tuple[Array, Array, Array]:
    """The `loads`, `constants` and `varying` of the driver's `load_columns`, with a row for each block."""
    count = shape[0] * shape[1]
    varying = np.empty(
        (sum(v.size > 1 for block in blocks for v in block.values()), padded(count)), np.float32
    )
    loads, constants, filled = [], [], 0
    for block in blocks:
        loads.append([])
        constants.append([value.flat[0] for value in block.values()])
        for column, value in block.items():
            loads[-1].append((column, filled if value.size > 1 else -1))
            if value.size > 1:
                varying[filled, :count].reshape(shape)[:] = value
                filled += 1
    varying[:, count:] = varying[:, :1]
    return table(loads, (-1, -1)), table(constants, 0, np.float32), varying
