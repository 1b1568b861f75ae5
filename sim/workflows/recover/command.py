"""Find which parameters and models an experiment can recover, by fitting simulated people.

Sweep human= to tell models apart, and any other setting to compare designs. Unless a population is
given, people are `wide`. Tables: recovery, tradeoffs, confusion, estimates and evidence.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, SWEEP
from ...config.plan import make_plan
from ...config.request import Request
from ...experiments.recording import MISSINGNESS
from ...inference.options import FITTING
from .crossing import plan_fits

if TYPE_CHECKING:
    from ...io.folders.result import Result

DEFAULTS = ("population=wide",)
OPTIONS = {
    "people": replace(SIMULATION["people"], default=200, low=3, high=10**6),
    **FITTING,
    "pooling": replace(FITTING["pooling"], sweeps=True),
    **MISSINGNESS,
    **EVERY_COMMAND,
    **SWEEP,
}
EXAMPLES = ("scenario=ding2025 people=100", "human=bayes,rw scenario.trials=50,200 people=30")


def execute(request: Request) -> "Result":
    plan, options = plan_fits(request, make_plan(request)), request.options

    from ...execution.executors import worker_count
    from ...execution.sweep import sweep
    from .conclusion import conclude
    from .job import RecoveryJob

    spare = -(-worker_count(options) // len(plan)) if options["executor"] == "threads" else 1
    return sweep(request, plan, RecoveryJob(spare, options["dry_run"]), lambda output: conclude(plan, output))
