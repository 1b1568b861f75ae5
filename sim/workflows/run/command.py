"""Simulate people working with an AI, over any sweep of settings.

Tables: summary, blocks and by_trial, and on request people and trials.
"""

from typing import TYPE_CHECKING

from ...config.plan import make_plan
from ...config.request import Request
from ...experiments.options import RUN
from ...experiments.points import check_sampled

if TYPE_CHECKING:
    from ...io.folders.result import Result

OPTIONS = RUN
EXAMPLES = ("ai.accuracy=0.6,0.8 policy=silent,dynamic people=10000 seed=1 out=sweep",)


def execute(request: Request) -> "Result":
    check_sampled(request)
    record = request.options["record"]
    plan = make_plan(request, records_confidence=record == "trials")

    from ...execution.sweep import sweep
    from ...experiments.job import RunJob
    from .conclusion import conclude

    job = RunJob(plan, record, request.options["by_trial"])
    return sweep(request, plan, job, lambda output: conclude(plan, output))
