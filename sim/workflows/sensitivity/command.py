"""Find which settings matter: Sobol indices over the ranges that you give.

Vary a setting as ai.accuracy='interval(0.6,0.9)', or over equally likely levels as human=bayes,rw.
Tables: indices, and summary with every cell.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, SWEEP, Option, choice
from ...config.request import Request
from ...errors import InputError
from .plan import plan_sensitivity, varied

if TYPE_CHECKING:
    from ...io.folders.result import Result

OPTIONS = {
    "metrics": Option(
        "the metrics to explain", ["team_accuracy", "score", "reliance"], list, shapes_design=True
    ),
    "samples": Option(
        "a power of two; there are samples × (settings + 2) cells",
        1024,
        int,
        low=16,
        high=2**18,
        shapes_design=True,
    ),
    "people": replace(SIMULATION["people"], default=250, low=2, sweeps=False),
    **EVERY_COMMAND,
    "seed": replace(EVERY_COMMAND["seed"], sweeps=False),
    **{key: SWEEP[key] for key in ("executor", "dry_run")},
}
EXAMPLES = ("policy=fixed,dynamic ai.accuracy='interval(0.6,0.95)' human.heed='interval(0,1)'",)


def execute(request: Request) -> "Result":
    ranges = varied(request)

    from ...execution.sweep import sweep
    from ...experiments.job import RunJob
    from ...experiments.metrics import shared_metrics
    from .conclusion import conclude

    plan = plan_sensitivity(request, ranges)
    known = list(shared_metrics(batch.setup for batch in plan.batches))
    if not [choice("metrics", metric, known) for metric in request.options["metrics"]]:
        raise InputError("metrics is empty. Name at least one, as in metrics=team_accuracy.")
    return sweep(request, plan, RunJob(plan, by_trial=False), lambda output: conclude(ranges, output))
