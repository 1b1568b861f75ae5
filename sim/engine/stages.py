"""Picks the stages of a task that a block needs, and binds each to its agent and its columns."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent, Model, names_used
from ...agents.parameters import view_fields
from ...scenarios.schedule import Block
from ...scenarios.task import Stage, Task
from .compiling.cache import compile_stage
from .compiling.scope import is_users
from .counterparts import RECALL, STORE, bank, exchange_data
from .layout import SPARE, model_columns, task_columns
from .streams import name_bits

Columns = Mapping[str, int]


def views_of(function: Callable[..., Any], columns: Columns, model: Model | None) -> dict[str, Columns]:
    """For each argument of a stage that stands for a lane, the columns that it reaches."""
    views: dict[str, Columns] = {}
    for name, argument in inspect.signature(function, eval_str=True).parameters.items():
        if name == "me" and model:
            views[name] = model_columns(model)
        elif name == "trial" and is_users(function):
            views[name] = columns
        elif name == "trial":
            # Leaving out what it never names keeps its compiled code valid when a task gains fields.
            views[name] = {field: at for field, at in columns.items() if field in names_used(function)}
        elif name not in ("model", "data", "state", "lanes", "count"):
            views[name] = {field: columns[field] for field in view_fields(argument.annotation)}
    return views


class Call(NamedTuple):
    """A stage, as one block runs it."""

    stage: Stage
    task: Task
    model: Model | None
    data: Array | None
    supplied: frozenset[str]
    """The fields that it must leave as they are."""
    off: frozenset[str] = frozenset()
    """The switches that are 0 throughout its block."""

    @property
    def views(self) -> dict[str, Columns]:
        return views_of(self.stage.function, task_columns(self.task), self.model)

    @property
    def reads(self) -> frozenset[str]:
        """The fields that it or its hooks name."""
        return _fields_named(self.stage.function, self.task, self.model)

    @property
    def compiled(self) -> Any:
        reads = self.reads
        return _compiled(self.stage.function, self.task, self.model, self.supplied & reads, self.off & reads)

    @property
    def addresses(self) -> tuple[int, int]:
        """The addresses of its compiled code and of its data."""
        return self.compiled.address, 0 if self.data is None else self.data.ctypes.data


@cache
def _fields_named(function: Callable[..., Any], task: Task, model: Model | None) -> frozenset[str]:
    named, views = names_used(function), views_of(function, task_columns(task), model)
    of_trial = {field for field in views.get("trial", ()) if field in named}
    if is_users(function):
        of_trial |= {
            field for field in task_columns(task) if any(layer.mentions(field) for layer in task.layers)
        }
    shown = {field for name, view in views.items() if name not in ("me", "trial") for field in view}
    return frozenset(
        of_trial | {field for field in shown if field in named or (model and model.reads(field, named))}
    )


@cache
def _compiled(
    function: Callable[..., Any],
    task: Task,
    model: Model | None,
    supplied: frozenset[str],
    off: frozenset[str],
) -> Any:
    columns = task_columns(task)
    zeros = frozenset(columns[name] for name in off)
    return compile_stage([(function, views_of(function, columns, model))], model, supplied, task, zeros)


def _switched_off(task: Task, block: Block) -> frozenset[str]:
    """The switches that are 0 in a block, and not swept. A user's file could set them, so it has none."""
    fields = {} if task.extended or task.measures else task.fields
    values = {name: field.setting(block) for name, field in fields.items() if field.switch and field.setting}
    return frozenset(name for name, value in values.items() if np.ndim(value) == 0 and value == 0)


def agents_of(human: Agent, block: Block) -> dict[str, Agent]:
    """The agents who take part in a block, by kind."""
    return {"human": human} if block.solo else {"human": human, "ai": block.ai, "policy": block.policy}


def block_calls(
    task: Task,
    human: Agent,
    block: Block,
    at: str = "trial",
    supplied: Collection[str] = (),
    wanted: Collection[str] = (),
) -> list[Call]:
    """Picks the stages that a block runs, in order.

    Args:
        task: Gives the stages.
        human: The simulated people.
        block: Gives the AI, the policy and the settings.
        at: `trial`, `start` or `change`.
        supplied: The fields whose values are given, so that no stage may set them.
        wanted: The fields that the caller will read, so that a stage which only gives one must run.
    """
    agents, calls, off = agents_of(human, block), [], _switched_off(task, block).difference(supplied)
    for stage in task.stages:
        applies = stage.at == at and (stage.solo or not block.solo) and (not stage.when or stage.when(block))
        agent = agents[stage.agent] if applies and stage.agent else None
        if applies and stage.gives not in supplied and stage.serves(agent and agent.model):
            data = np.ascontiguousarray(stage.data(block), np.float32) if stage.data else agent and agent.data
            calls.append(Call(stage, task, agent and agent.model, data, frozenset(supplied), off))

    needs, unread = [(call.stage.gives, call.reads) for call in calls], set[str]()

    def is_read(field: str) -> bool:
        read = any(field in reads for gives, reads in needs if gives != field and gives not in unread)
        return read or field in wanted or field == task.counterpart

    # Again and again, since what gives a field may itself be read only by a stage that goes.
    while more := {gives for gives, _ in needs if gives and gives not in unread and not is_read(gives)}:
        unread |= more
    calls = [call for call in calls if call.stage.gives not in unread]
    if at != "trial" or block.solo or not block.advisers:
        return calls
    picked = max((k + 1 for k, call in enumerate(calls) if call.stage.gives == task.counterpart), default=0)
    return [*calls[:picked], *with_counterpart(task, human, block, calls[picked:])]


def bank_of(task: Task, human: Agent, block: Block) -> dict[int, int]:
    """For each column that the block keeps for each adviser apart, its first place in the bank."""
    models = (agent.model for agent in agents_of(human, block).values())
    return bank(task, len(block.advisers), *models) if block.advisers else {}


def with_counterpart(
    task: Task, human: Agent, block: Block, calls: list[Call], fixed: int = -1
) -> list[Call]:
    """The calls, made with each person's present adviser, or else with the `fixed` one."""
    data = exchange_data(task, len(block.advisers), bank_of(task, human, block), fixed)
    return [Call(RECALL, task, None, data, frozenset()), *calls, Call(STORE, task, None, data, frozenset())]


def streams_for(
    task: Task, calls: Sequence[Call], wanted: Collection[str], idle: Collection[str]
) -> list[tuple[int, ...]]:
    """(stream, whether it is normal, a column for each of its two numbers), for the draws that are needed.

    `idle` are the parameters that are 0 for everyone. A built-in stage does not need a draw that one of them
    scales, but a user's stage may use the draw as it is. Skipping a stream changes no other.
    """
    read = frozenset().union(*(call.reads for call in calls))
    wanted = frozenset(wanted).union(*(call.reads for call in calls if is_users(call.stage.function)))
    needed = {
        draw.stream
        for name, draw in task.draws.items()
        if name in wanted or (name in read and draw.scaled_by not in idle)
    }
    return [_streams(task)[stream] for stream in sorted(needed)]


def item_streams_for(task: Task, calls: Sequence[Call], wanted: Collection[str]) -> list[tuple[int, ...]]:
    """As `streams_for`, for the item's draws. Each has a stream of its own, which goes by its name."""
    read, columns = frozenset(wanted).union(*(call.reads for call in calls)), task_columns(task)
    return [
        (int(name_bits(name)) % 2**32, draw.distribution == "normal", columns[name], SPARE)
        for name, draw in task.item_draws.items()
        if name in read
    ]


@cache
def _streams(task: Task) -> dict[int, tuple[int, ...]]:
    """For each stream, the row that `streams_for` describes."""
    rows: dict[int, tuple[int, ...]] = {}
    for name, draw in task.draws.items():
        start = rows.get(draw.stream, (draw.stream, draw.distribution == "normal"))
        rows[draw.stream] = (*start, task_columns(task)[name])
    return {stream: (*row, SPARE)[:4] for stream, row in rows.items()}
