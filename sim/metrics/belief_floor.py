"""Finds where an AI is worse than the simulated people are able to believe."""

from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Distribution
from ...agents.model import Agent, PerPerson
from ...scenarios.schedule import numbers
from ..config.plan import Plan
from ..io.folders.result import Result


def typical_floor(human: Agent) -> Any:
    floor = human.values.get("floor", human.model.declared("LOWEST_BELIEF", 0.0))
    if isinstance(floor, Distribution):
        return floor.from_normal(0)
    return np.median(floor.values) if isinstance(floor, PerPerson) else numbers(floor)


def below_floor(plan: Plan, result: Result) -> pd.DataFrame:
    """The blocks whose AI is worse than the lowest belief that the human model allows."""
    assert result.shards is not None
    if not plan.batches[0].setup.scenario.task.standard_agents:
        return pd.DataFrame()
    floors, blocks = np.zeros(len(plan)), np.zeros(len(plan), dtype=int)
    for batch in plan.batches:
        floors[batch.cells] = typical_floor(batch.setup.human)
        blocks[batch.cells] = len(batch.setup.scenario.blocks)
    # An AI that is right on the floor is not flagged for its sampling noise.
    at_most = result["blocks"]["ai_accuracy"] + 2 * result["blocks"]["ai_accuracy_se"].fillna(0)
    low = at_most.to_numpy() < np.repeat(floors, blocks * result.shards.finished)
    return result["blocks"].loc[
        low, [*plan.labels, "block", "ai_accuracy", "confidence_in_ai", "over_reliance"]
    ]
