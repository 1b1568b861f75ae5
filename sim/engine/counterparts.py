"""Lets a person face several AIs, and keep a separate mind about each.

Stages know of one AI. What belongs to the others waits in a bank of spare columns, from which a trial recalls
the one that it is with, and to which it stores it again.
"""

from functools import cache
from typing import Any

import numpy as np

from ...agents import Doubting
from ...agents.distributions import Array
from ...agents.model import Model, declarations
from ...agents.parameters import Scratch, State
from ...scenarios.task import Stage, Task
from ..errors import InputError
from .layout import LANES, REGIONS, model_columns, task_columns

# The data of `recall` and `store`. After this header come pairs of a column and its first place in the bank.
_INDEX, _FIXED, _COUNT, _PAIRS, _HEADER = range(5)


def _move(lanes: Any, count: int, data: Any, storing: bool) -> None:
    index, fixed = np.int64(data[_INDEX]) * LANES, data[_FIXED]
    for pair in range(np.int64(data[_PAIRS])):
        in_use, first = np.int64(data[_HEADER + 2 * pair]), np.int64(data[_HEADER + 2 * pair + 1])
        for other in range(np.int64(data[_COUNT])):
            source = (in_use if storing else first + other) * LANES
            target, number = (first + other if storing else in_use) * LANES, np.float32(other)
            for lane in range(count):
                met = (lanes[index + lane] if fixed < 0.0 else fixed) == number
                new, old = lanes[source + lane], lanes[target + lane]
                lanes[target + lane] = new if met else old


def recall(lanes: Any, count: int, data: Any) -> None:
    """Brings each lane's present counterpart out of the bank."""
    _move(lanes, count, data, False)


def store(lanes: Any, count: int, data: Any) -> None:
    """Puts each lane's present counterpart back in the bank."""
    _move(lanes, count, data, True)


RECALL, STORE = Stage(recall), Stage(store)


@cache
def mind(task: Task, human: Model) -> list[int]:
    """The columns in which a person keeps what they think of one AI."""
    # What a task adds to a person, such as skill, is not about the AI. Nor is a doubter's sense of the trial.
    names = [name for name, state in declarations(human.sources, State).items() if not state.personal]
    names += [name for name in declarations(human.sources, Scratch) if not hasattr(Doubting, name)]
    fields = [task_columns(task)[name] for name, field in task.fields.items() if field.relational]
    return [*fields, *(model_columns(human)[name] for name in names)]


@cache
def bank(task: Task, count: int, human: Model, *machine: Model) -> dict[int, int]:
    """For each column that is kept by counterpart, the first of its `count` places."""
    kept = {
        "person's bank": mind(task, human),
        "AI's bank": [
            column
            for model in machine
            for name, column in model_columns(model).items()
            if model.kind == "ai" or name in (*model.state, *model.scratch)
        ],
    }
    places = {}
    for region, columns in kept.items():
        if len(columns) * count > len(REGIONS[region]):
            most = len(REGIONS[region]) // len(columns)
            raise InputError(f"A person meets {count} advisers, and with these models the limit is {most}.")
        places |= dict(zip(columns, REGIONS[region][::count], strict=False))
    return places


def exchange_data(task: Task, count: int, places: dict[int, int], fixed: int = -1) -> Array:
    """The data of `recall` and `store`, which go by each lane's counterpart or else the `fixed` one."""
    header = task_columns(task)[str(task.counterpart)], fixed, count, len(places)
    return np.array([*header, *np.ravel(list(places.items()))], dtype=np.float32)
