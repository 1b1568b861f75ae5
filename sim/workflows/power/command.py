"""The command `power`."""

from typing import Annotated, Literal

from ...config import options as shared
from ...config.options import Each, Option
from ...config.plan import make_plan
from ...config.request import Request
from ...errors import InputError
from ...experiments.options import (
    Fix,
    Free,
    Prior,
)
from ...io.folders.result import Result, SweepResult, Table
from .. import command
from .contrasts import BLOCK, plan_contrasts

EXAMPLES = ("policy=silent,dynamic subjects=within,between metric=team_accuracy,trust",)


class PowerResult(SweepResult):
    """The tables of `power`."""

    power = Table("the power of each contrast, measure and design, with its interval")
    needed = Table("the people per condition that reach the target power")
    curves = Table("power against the number of people")


@command
def power(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    people: Annotated[int | Each, Option("people per condition in a study", low=2, high=100_000)] = 100,
    contrast: Annotated[
        str | None, Option("the swept key to test, or block; needed only if several are swept")
    ] = None,
    blocks: Annotated[
        shared.Names | None, Option("the blocks to measure; with contrast=block, those to compare")
    ] = None,
    metric: Annotated[shared.Names | None, Option("the metrics to test; by default team_accuracy")] = None,
    parameter: Annotated[
        shared.Names | None, Option("fitted parameters to test, in place of metrics")
    ] = None,
    subjects: Annotated[
        Literal["between", "within"] | Each,
        Option("whether the conditions have different people, or the same"),
    ] = "between",
    studies: Annotated[int, Option("simulated studies behind each power", low=10, high=10**6)] = 1000,
    significance: Annotated[float, Option("the two-sided level of the test", low=1e-9, high=0.5)] = 0.05,
    target: Annotated[float, Option("the power that people_needed is for", low=0.5, high=0.999)] = 0.8,
    pool: Annotated[
        int, Option("with parameter, the fitted people that studies are drawn from", low=20, high=10**6)
    ] = 1000,
    free: Free = None,
    fix: Fix = None,
    prior: Prior = None,
    seed: shared.Seeds = None,
    out: shared.Out = None,
    workers: shared.Workers = None,
    report: shared.Report = True,
    design: shared.Design = "grid",
    samples: shared.Samples = None,
    paired: shared.Paired = None,
    conditions: shared.Conditions = None,
    executor: shared.Executor = "threads",
    dry_run: shared.DryRun = False,
) -> PowerResult:
    """Find how many people and trials a study needs to detect a contrast.

    Sweep the setting to test, the baseline first: policy=silent,dynamic. Sweep people, scenario.trials or
    subjects beside it to compare designs. Tables: power, needed and curves.
    """
    ...


def execute(request: Request) -> Result:
    options = request.options
    idle = ("metric", "blocks") if options["parameter"] else ("pool", "free", "fix", "prior")
    for key in idle:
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
        result["estimate"]["trials"] = sum(map(job.trials, plan.batches))
    return result
