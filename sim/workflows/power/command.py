"""Find how many people and trials a study needs to detect a contrast.

Sweep the setting to test, the baseline first: policy=silent,dynamic. Sweep people, scenario.trials or
subjects beside it to compare designs. Tables: power, needed and curves.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, SWEEP, Option
from ...config.plan import make_plan
from ...config.request import Request
from ...errors import InputError
from ...inference.options import FITTING
from .contrasts import BLOCK, plan_contrasts

if TYPE_CHECKING:
    from ...io.folders.result import Result

_FIT = {key: option for key, option in FITTING.items() if key != "pooling"}
OPTIONS = {
    "people": replace(
        SIMULATION["people"], meaning="people per condition in a study", default=100, low=2, high=100_000
    ),
    "contrast": Option("the swept key to test, or block; needed only if several are swept", None, str),
    "blocks": Option("the blocks to measure; with contrast=block, those to compare", None, list),
    "metric": Option("the metrics to test; by default team_accuracy", None, list),
    "parameter": Option("fitted parameters to test, in place of metrics", None, list),
    "subjects": Option(
        "whether the conditions have different people, or the same",
        "between",
        choices=("between", "within"),
        sweeps=True,
    ),
    "studies": Option("simulated studies behind each power", 1000, int, low=10, high=10**6),
    "significance": Option("the two-sided level of the test", 0.05, float, low=1e-9, high=0.5),
    "target": Option("the power that people_needed is for", 0.8, float, low=0.5, high=0.999),
    "pool": Option(
        "with parameter, the fitted people that studies are drawn from", 1000, int, low=20, high=10**6
    ),
    **_FIT,
    **EVERY_COMMAND,
    **{key: option for key, option in SWEEP.items() if key != "replicates"},
}
EXAMPLES = ("policy=silent,dynamic subjects=within,between metric=team_accuracy,trust",)


def execute(request: Request) -> "Result":
    options = request.options
    for key in ("metric", "blocks") if options["parameter"] else ("pool", *_FIT):
        if any(typed.partition(".")[0] == key for typed in request.typed):
            reason = "with" if options["parameter"] else "without"
            raise InputError(f"{key} would have no effect {reason} parameter=. Remove one, or change that.")
    if options["parameter"] and options["contrast"] == BLOCK:
        raise InputError("contrast=block takes a metric: a person's parameters are the same in every block.")
    plan = plan_contrasts(request, make_plan(request))

    from ...execution.executors import worker_count
    from ...execution.sweep import sweep
    from .conclusion import conclude
    from .studies import StudiesJob

    if options["parameter"]:
        from .pool import PoolJob

        job = PoolJob(plan, options)
    else:
        threads = worker_count(options) if options["executor"] == "threads" else 1
        job = StudiesJob(plan, options["metric"] or ["team_accuracy"], threads)
    result = sweep(request, plan, job, lambda output: conclude(plan, output))
    if options["dry_run"]:
        result.estimate["trials"] = sum(map(job.trials, plan.batches))
    return result
