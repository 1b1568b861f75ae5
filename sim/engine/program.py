"""Lays a setup out as the tables that the driver reads: what to load, draw and call in each block."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.schedule import Block, Scenario
from ...scenarios.task import Task
from .layout import model_columns, padded, task_columns
from .rows import Rows, per_cell
from .stages import Call, agents_of, bank_of, block_calls, item_streams_for, streams_for, with_counterpart


class BlockProgram(NamedTuple):
    """What the driver does in one block."""

    loads: dict[int, Array]
    """By column, the values to load on entering the block."""
    entering: list[Call]
    calls: list[Call]
    streams: list[tuple[int, ...]]
    item_streams: list[tuple[int, ...]]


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


def agent_values(
    agent: Agent, values: Mapping[str, Array], scenario: Scenario, block: Block
) -> dict[int, Array]:
    """An agent's parameters and derived values in a block, by column."""
    columns = model_columns(agent.model)
    prepared = agent.model.prepare(values, scenario.options, scenario.levels_met(block))
    return {columns[name]: np.asarray(value) for name, value in prepared.items() if name in columns}


def _task_values(scenario: Scenario, block: Block) -> dict[int, Array]:
    """By column, the fields that the block sets, and 0 for those that a fresh start clears."""
    columns, to_standard, values = task_columns(scenario.task), STANDARD_STAKES / scenario.stakes, {}
    for name, field in scenario.task.fields.items():
        if field.setting:
            values[columns[name]] = per_cell(
                field.setting(block) * (to_standard if field.kind == "points" else 1)
            )
        elif field.carried and name in columns and not block.carry_on:
            values[columns[name]] = np.zeros(1)
    return values


def idle_parameters(rows: Rows) -> list[str]:
    """The parameters that scale a draw and are 0 for everyone, so that the draw can be skipped."""
    scenario, people = rows.setup.scenario, rows.human()
    scales = {draw.scaled_by for draw in scenario.task.draws.values() if draw.scaled_by} & people.keys()
    return [name for name in scales - rows.setup.changing if not people[name].any()]


def _human_values(rows: Rows, block: Block, first: bool) -> dict[int, Array]:
    """The person's parameters by column: all in the first block, and later those that some block changes."""
    scenario, human, changed = rows.setup.scenario, rows.setup.human, rows.setup.changing
    if not (first or changed):
        return {}
    values = agent_values(human, rows.human(standard=True, block=block), scenario, block)
    columns = [model_columns(human.model)[name] for name in (*changed, *human.model.derived)]
    return values if first else {column: values[column] for column in columns if column in values}


def _loads(rows: Rows, block: Block, starting: set[str], first: bool) -> dict[int, Array]:
    """By column, everything to load on entering the block."""
    scenario, human = rows.setup.scenario, rows.setup.human
    loads = _task_values(scenario, block) | _human_values(rows, block, first)
    for kind, agent in agents_of(human, block).items():
        columns = model_columns(agent.model)
        if kind in starting:
            loads |= {columns[name]: np.zeros(1) for name in (*agent.model.state, *agent.model.scratch)}
        if kind != "human":
            loads |= agent_values(agent, rows.parameters(agent), scenario, block)
    places, banked = bank_of(scenario.task, human, block), {}
    for number, counterpart in enumerate(block.advisers):
        of_counterpart = (
            loads
            if block.solo
            else loads | agent_values(counterpart, rows.parameters(counterpart), scenario, block)
        )
        banked |= {
            places[column] + number: of_counterpart[column]
            for column in places.keys() & of_counterpart.keys()
        }
    return loads | banked


def _entering(task: Task, human: Agent, block: Block, starting: set[str]) -> list[Call]:
    """The calls that start the `starting` agents, and tell the others of a change."""
    calls = [call for call in block_calls(task, human, block, "start") if call.stage.agent in starting]
    if block.carry_on:
        calls += [c for c in block_calls(task, human, block, "change") if c.stage.agent not in starting]
    for_each = [with_counterpart(task, human, block, calls, number) for number in range(len(block.advisers))]
    return [call for of_adviser in for_each for call in of_adviser] or calls


def build_program(
    rows: Rows, wanted: Collection[str] = (), blocks: Sequence[Block] = ()
) -> list[BlockProgram]:
    """A program for each block, by default the scenario's. The caller will read the `wanted` fields."""
    scenario, human = rows.setup.scenario, rows.setup.human
    task, blocks, idle, program = scenario.task, blocks or scenario.blocks, idle_parameters(rows), []
    for block, starting in zip(blocks, starting_agents(blocks), strict=True):
        loads = _loads(rows, block, starting, first=not program)
        calls = block_calls(task, human, block, wanted=wanted)
        entering = _entering(task, human, block, starting)
        streams = streams_for(task, calls, wanted, idle), item_streams_for(task, calls, wanted)
        program.append(BlockProgram(loads, entering, calls, *streams))
    return program


def table(rows: Sequence[Sequence[Any]], filler: Any, dtype: Any = np.int64) -> Array:
    """Lists of any length as one array, each ended by at least one `filler`."""
    width = max(map(len, rows)) + 1
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows], dtype=dtype)


def call_table(blocks: Sequence[Sequence[Call]]) -> Array:
    """Compiles the calls, and returns their addresses as (block, call, code or data)."""
    return table([[call.addresses for call in calls] for calls in blocks], (0, 0))


def stream_table(blocks: Sequence[Sequence[tuple[int, ...]]]) -> Array:
    """The rows of `streams_for`, as (block, stream, part)."""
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
