"""Scores candidates over the population's draws, so that a winner does not suit only the likeliest people."""

from dataclasses import replace

import numpy as np

from ....agents.distributions import Array
from ....agents.model import PerCell
from ...config.plan import Batch, Plan, with_population_draw
from ...config.populations import draws_held
from ...config.request import Request
from ...contrasts.job import PairedPlanBuilder
from ...engine.setup import Setup
from ...execution.sweep import sweep_in_memory
from ...metrics.job import RunJob
from ...predictive.new_studies import source_of

OVER_DRAWS = "over_draws"
"""The column of the goal's mean over the draws."""
MOST_DRAWS = 20


def reads_answers(plan: Plan) -> bool:
    """Whether a policy reads the person's answers. Its best settings then turn on who the people are."""
    blocks = plan.batches[0].setup.scenario.scored
    return any(block.policy.model.reads_of_answers for block in blocks)


def drawn_setups(request: Request, batch: Batch) -> list[Setup]:
    """Returns the batch's cells under each draw of the population, or none if it has no draws.

    The draws share the search's number of people between them, and each has people of its own.
    """
    count = min(request.options["draws"], MOST_DRAWS)
    if not (count and source_of(batch)):
        return []
    held, setups = draws_held(batch.tree["population"], batch.setup.human.model), []
    for draw in range(count):
        setup = with_population_draw(request, batch, draw % held)
        seed = PerCell(setup.seed.values + np.uint64(draw + 1))
        setups.append(replace(setup, people=max(2, setup.people // count), seed=seed))
    return setups


def mean_over_draws(request: Request, plan: Plan, metric: str) -> Array | None:
    """Returns each cell's metric on average over the draws, or None if the population has none."""
    cells = PairedPlanBuilder()
    for batch in plan.batches:
        for draw, setup in enumerate(drawn_setups(request, batch)):
            cells.add(replace(batch, setup=setup), list(map(str, batch.cells)), str(draw), None)
    if not cells.batches:
        return None
    drawn = cells.plan()
    summary = sweep_in_memory(request, drawn, RunJob(drawn, by_trial=False))["summary"]
    return np.asarray(summary[metric].groupby(summary["condition"].astype(int)).mean())
