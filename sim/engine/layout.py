"""Where each field lies in the lanes array.

Column c of lane i is at c·LANES + i. The constant stride is what lets LLVM vectorise across people.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.task import Task

LANES = 224
"""Enough to pay for calling each stage, and under 256, where the curves' 32-bit sums would overflow."""
VECTOR = 16
"""Lane counts are padded to this, so that no person's result depends on their place in the array."""
STREAMS = 16
"""The random streams that a trial can have."""
FAULT = {"site": 0, "value": 1}
"""Where a user's code notes its first mistake."""
SPARE = 2
"""Takes the second number of a random stream that has one draw."""
REGIONS = {
    "task": range(3, 160),
    "human": range(160, 272),
    "person's bank": range(272, 448),
    "ai": range(448, 512),
    "policy": range(512, 768),
    "AI's bank": range(768, 1536),
}
WIDTH = REGIONS["AI's bank"].stop


@cache
def task_columns(task: Task) -> dict[str, int]:
    """A file's additions come after the built-in task's, whose compiled stages therefore serve both."""
    names: dict[str, None] = {}
    for count in range(1, len(task.layers) + 1):
        part = Task(task.layers[:count])
        stored = [name for name, field in part.fields.items() if not field.formula]
        names |= dict.fromkeys([*part.draws, *part.item_draws, *stored, *part.sums])
    return dict(zip(names, REGIONS["task"], strict=False))


@cache
def model_columns(model: Model) -> dict[str, int]:
    """The columns of a model's state, scratch values, parameters and derived values."""
    # State comes first, so that `update_all` finds each of its rows by the order declared.
    names = [*model.state, *model.scratch, *model.parameters, *model.derived]
    return dict(zip(names, REGIONS[model.kind], strict=False))


def record(columns: Mapping[str, int], stride: int = LANES) -> np.dtype[np.void]:
    """The structured type through which a stage sees these fields of one lane. A copy's `stride` is 1."""
    offsets = [4 * stride * column for column in columns.values()]
    return np.dtype(
        {"names": list(columns), "formats": ["f4"] * len(columns), "offsets": offsets}, align=True
    )


def padded(count: int) -> int:
    """The count, rounded up to whole vectors."""
    return -(-count // VECTOR) * VECTOR


def new_lanes() -> Array:
    """A zeroed lanes array, aligned to a cache line."""
    spare = np.zeros(WIDTH * LANES + VECTOR, dtype=np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + WIDTH * LANES]
