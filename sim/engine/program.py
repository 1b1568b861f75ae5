"""Lays a setup out as the tables that the driver reads: what to load, draw and call in each block."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...agents.ais._self_assessment import recalibrate
from ...agents.distributions import Array
from ...agents.model import Agent, Model, PerCell, Source
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.protocol import Block, Mix, numbers
from .compiling.cache import compile_stage
from .layout import COLUMN, PAIRS, PAYOFFS, VECTOR, own_columns, views
from .rows import Rows, per_cell
from .stages import ai, human, policy, task
from .stages.tally import tally, tally_signal

Stage = tuple[int, int]
"""The addresses of a compiled stage and of its model's data."""
_SILENT = Source("policies.silent")


class Program(NamedTuple):
    """Each array but `varying` has a row per block."""

    trials: Array
    pairs: Array
    loads: Array
    constants: Array
    varying: Array
    starts: Array
    stages: Array


@cache
def stage_address(body: Callable[..., Any], model: Model | None = None) -> int:
    return compile_stage(body, views(model), model).address


def stage(body: Callable[..., Any], agent: Agent | None = None) -> Stage:
    data = 0 if agent is None or agent.data is None else agent.data.ctypes.data
    return stage_address(body, agent and agent.model), data


def difficulty_stage(difficulty: float | PerCell | Mix) -> tuple[Stage, dict[str, Any]]:
    """The stage that picks a trial's difficulty, and the columns that it reads."""
    if not isinstance(difficulty, Mix):
        return stage(task.pick_even), {"easiest": numbers(difficulty), "level_step": 0, "level_count": 1}
    levels = difficulty.levels
    step = (levels[-1] - levels[0]) / max(len(levels) - 1, 1)
    if np.abs(levels[0] + step * np.arange(len(levels)) - levels).max() < 2e-7:
        return stage(task.pick_even), {"easiest": levels[0], "level_step": step, "level_count": len(levels)}
    return (stage_address(task.pick_listed), levels.ctypes.data), {"level_count": len(levels)}


def policy_stages(agent: Agent) -> list[Stage]:
    """The stage that signals, then any that follow the person's choice."""
    model = agent.model
    return [
        stage(policy.foresee if model.declared("SEES_OUTCOME") else policy.signal, agent),
        *([stage(policy.observe, agent)] if model.state or model.scratch else []),
        *([stage(policy.update_all, agent)] if model.declared("update_all") else []),
    ]


def trial_stages(person: Agent, block: Block, assess: bool) -> list[Stage]:
    if block.solo:
        return [stage(human.answer, person), stage(human.reflect, person), stage(tally)]
    signalling, *observing = policy_stages(block.policy)
    return [
        stage(ai.answer, block.ai),
        *([stage(ai.assess, block.ai)] if assess else []),
        *([stage(ai.set_level, block.ai)] if block.ai.item_scale else []),
        *([stage(ai.match_accuracy, person)] if block.ai.item_scale == "human_accuracy" else []),
        signalling,
        stage(human.answer, person),
        stage(human.reflect, person),
        stage(human.believe, person),
        stage(human.weigh, person),
        stage(human.act),
        stage(human.learn, person),
        *observing,
        stage(tally),
        *([] if block.policy.model.sources[-1] == _SILENT else [stage(tally_signal)]),
    ]


def after_change(agent: Agent) -> list[Stage]:
    """The stages to run when an agent's parameters change while its state carries on."""
    return [stage(recalibrate, agent)] if "assumed_log_odds" in agent.model.state else []


def starting_agents(person: Agent, blocks: Sequence[Block]) -> list[list[Agent]]:
    """For each block, the agents whose state it resets."""
    starting, running = [], None
    for block in blocks:
        if not block.carry_on:
            running = None
        if block.solo:
            starting.append([])
            continue
        changed = [] if block.policy.model == running else [block.policy]
        starting.append(changed if running else [person, block.ai, block.policy])
        running = block.policy.model
    return starting


def wanted_pairs(block: Block, assess: bool, meta_noise: bool) -> list[bool]:
    """Skipping a pair changes no other, since each has its own counter."""
    always = {"difficulty_draw", "percept_noise"} | ({"meta_noise"} if assess or meta_noise else set())
    readers = [] if block.solo else [block.ai.model, block.policy.model]
    return [any(n in always or any(model.reads(n) for model in readers) for n in pair) for pair in PAIRS]


def padded(count: int) -> int:
    return -(-count // VECTOR) * VECTOR


def table(rows: Sequence[Sequence[Any]], filler: Any, dtype: Any) -> Array:
    width = max(map(len, rows)) + 1
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows], dtype=dtype)


def own_values(agent: Agent, values: Mapping[str, Array], options: int) -> dict[int, Array]:
    """An agent's parameters and derived values, by column."""
    columns = own_columns(agent.model)
    prepared = agent.model.prepare(values, options)
    return {columns[name]: np.asarray(value) for name, value in prepared.items() if name in columns}


def build_program(rows: Rows, always_assess: bool = False) -> Program:
    scenario, person = rows.setup.scenario, rows.setup.human
    people = rows.human(standard=True)
    to_standard = STANDARD_STAKES / scenario.stakes
    start_bodies = {"human": human.start, "ai": ai.start, "policy": policy.start}
    values, starts, stages, pairs = [], [], [], []
    for block, starting in zip(scenario.blocks, starting_agents(person, scenario.blocks), strict=True):
        pick, levels = difficulty_stage(block.difficulty)
        shared = {
            **levels,
            "feedback_always": block.feedback_always,
            **{name: points * to_standard for name, points in zip(PAYOFFS, block.points, strict=True)},
        }
        loaded = {COLUMN[name]: per_cell(value) for name, value in shared.items()}
        for agent in starting:
            columns = own_columns(agent.model)
            loaded |= {columns[name]: np.zeros(1) for name in (*agent.model.state, *agent.model.scratch)}
        if not values:
            loaded |= own_values(person, people, scenario.options)
        for agent in () if block.solo else (block.ai, block.policy):
            loaded |= own_values(agent, rows.parameters(agent), scenario.options)
        assess = always_assess or block.policy.model.reads("ai_confidence")
        values.append(loaded)
        starts.append([stage(start_bodies[agent.model.kind], agent) for agent in starting])
        if not (block.solo or block.ai in starting):
            starts[-1] += after_change(block.ai)
        stages.append([pick, *trial_stages(person, block, assess)])
        pairs.append(wanted_pairs(block, assess, bool(people["sigma_m"].any())))
    return Program(
        np.array([block.trials for block in scenario.blocks]),
        np.array(pairs),
        *_load_tables(values, rows.shape),
        table(starts, (0, 0), np.int64),
        table(stages, (0, 0), np.int64),
    )


def _load_tables(blocks: Sequence[Mapping[int, Array]], shape: tuple[int, int]) -> tuple[Array, Array, Array]:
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
    return table(loads, (-1, -1), np.int64), table(constants, 0, np.float32), varying
