"""Decides how many studies a run draws."""

from pathlib import Path

from ...config.manifest import read_manifest
from ...config.plan import Plan
from ...config.request import Request
from ...predictive.new_studies import Draws, check_draws

DEFAULT_DRAWS = 100
MOST_QUICK_CELLS, MOST_QUICK_TRIALS = 12, 3000
"""Up to so many cells, whose trials add up to so many, the default draws take a few seconds at most."""


def is_quick(plan: Plan) -> bool:
    """Whether the plan is small enough to get intervals without being asked."""
    trials = sum(len(batch) * batch.setup.scenario.trials for batch in plan.batches)
    return len(plan) <= MOST_QUICK_CELLS and trials <= MOST_QUICK_TRIALS


def draws_for(request: Request, plan: Plan) -> Draws:
    """Returns the draws that were asked for, or else those of a resumed run, or else the default."""
    count, out = request.options["draws"], request.options["out"]
    if count is None:
        earlier = (out and read_manifest(Path(out))) or {}
        count = request.declared["draws"].checked("draws", earlier.get("draws"))
    if count is None:
        count = DEFAULT_DRAWS if is_quick(plan) else 0
    draws = Draws.of(plan.batches, count)
    check_draws(request, used=draws.are_possible)
    return draws
