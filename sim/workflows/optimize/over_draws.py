"""Scores candidates over the population's draws, so that a winner does not suit only the likeliest people."""

from dataclasses import replace

import numpy as np

from ....agents.distributions import Array
from ....agents.model import PerCell
from ...config.plan import Plan, with_population_draw
from ...config.populations import draws_held
from ...config.request import Request
from ...contrasts.job import PairedPlanBuilder
from ...execution.sweep import sweep_in_memory
from ...metrics.job import RunJob
from ...predictive.new_studies import source_of

OVER_DRAWS = "over_draws"
"""The column of the goal's mean over the draws."""
MOST_DRAWS = 20


def is_tailored(plan: Plan) -> bool:
    """Whether a policy reads the person's answers. Its best settings then turn on who the people are."""
    blocks = plan.batches[0].setup.scenario.scored
    return any(block.policy.model.reads_of_answers for block in blocks)


def mean_over_draws(request: Request, plan: Plan, metric: str) -> Array | None:
    """Returns each cell's metric on average over the draws, or None if the population has none.

    The draws share the search's number of people between them, and each has people of its own.
    """
    count, cells = min(request.options["draws"], MOST_DRAWS), PairedPlanBuilder()
    if not (count and source_of(plan.batches[0])):
        return None
    for batch in plan.batches:
        held = draws_held(batch.tree["population"], batch.setup.human.model)
        for draw in range(count):
            setup = with_population_draw(request, batch, draw % held)
            seed = PerCell(setup.seed.values + np.uint64(draw + 1))
            smaller = replace(setup, people=max(2, setup.people // count), seed=seed)
            cells.add(replace(batch, setup=smaller), list(map(str, batch.cells)), str(draw), None)
    drawn = cells.plan()
    summary = sweep_in_memory(request, drawn, RunJob(drawn, by_trial=False))["summary"]
    return np.asarray(summary[metric].groupby(summary["condition"].astype(int)).mean())
