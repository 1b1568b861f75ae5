"""What a run says once its cells are done: the short table, the cautions and the report."""

from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Distribution
from ...agents.model import Agent, PerPerson
from ...scenarios.schedule import numbers
from ..config.plan import Plan
from ..reports.axes import over_replicates
from ..storage.output import Output
from ..storage.result import Result
from .metrics import added_metrics

HEADLINE = ("human_accuracy", "ai_accuracy", "team_accuracy", "synergy", "reliance", "trust", "score")


def conclude(plan: Plan, output: Output) -> None:
    if output.folder:
        _conclude(plan, output)
    else:
        # It would add half again to a small run, and callers make those by the thousand.
        output.result.defer(lambda: _conclude(plan, output))


def _conclude(plan: Plan, output: Output) -> None:
    result, keys = output.result, list(plan.labels)
    shown = over_replicates(result.summary, keys)
    result.headline = shown.loc[:, [*(key for key in keys if key in shown), *HEADLINE, *added_metrics(plan)]]
    unbelievable = below_floor(plan, result)
    if len(unbelievable):
        where = (
            f"{len(unbelievable[keys].drop_duplicates()):,} of {len(plan):,} cells" if keys else "this run"
        )
        result.notes.append(
            f"In {where} the AI is right less often than the simulated people are able to believe (see "
            "human.floor), so they over-rely on it by construction. The report lists where."
        )

    def fill(page: Any) -> None:
        from .report import fill_report

        fill_report(page, plan, result, unbelievable)

    output.report("Simulated people working with an AI", fill)


def typical_floor(human: Agent) -> Any:
    floor = human.values.get("floor", human.model.declared("LOWEST_BELIEF", 0.0))
    if isinstance(floor, Distribution):
        return floor.from_normal(0)
    return np.median(floor.values) if isinstance(floor, PerPerson) else numbers(floor)


def below_floor(plan: Plan, result: Result) -> pd.DataFrame:
    """The blocks whose AI is worse than the lowest belief that the human model allows."""
    assert result.shards is not None
    floors, blocks = np.zeros(len(plan)), np.zeros(len(plan), dtype=int)
    for batch in plan.batches:
        floors[batch.cells] = typical_floor(batch.setup.human)
        blocks[batch.cells] = len(batch.setup.scenario.blocks)
    # An AI that is right on the floor is not flagged for its sampling noise.
    at_most = result.blocks["ai_accuracy"] + 2 * result.blocks["ai_accuracy_se"].fillna(0)
    low = at_most.to_numpy() < np.repeat(floors, blocks * result.shards.finished)
    return result.blocks.loc[low, [*plan.labels, "block", "ai_accuracy", "confidence_in_ai", "over_reliance"]]
