"""The command `recover`."""

from dataclasses import replace
from math import ceil
from typing import Annotated, Literal

from ...config import options as shared
from ...config.options import Each, Option
from ...config.plan import make_plan
from ...config.request import Request
from ...inference.options import FITTING
from ...io.folders.result import Result, SweepResult, Table
from ...records.recording import Dropout, Missed
from .. import command
from ..keywords import Fix, Formulas, Free, Pooling, Prior

EXAMPLES = ("scenario=ding2025 people=100", "human=bayes,rw scenario.trials=50,200 people=30")


class RecoverResult(SweepResult):
    """The tables of `recover`."""

    recovery = Table("for each parameter, the correlation, bias, error and coverage of its estimates")
    shared = Table("for each parameter that everyone shares, its true value, estimate and verdict")
    effects = Table("for each term of an effect, its true size, estimate and 95% interval")
    tradeoffs = Table("for each pair of parameters, the correlation of their errors")
    confusion = Table("with several humans, the share of each one's people that each fitted model wins")
    estimates = Table("each person's true value, estimate and 90% interval")
    evidence = Table("each person's log evidence under each fitted model")


@command
def recover(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = "wide",
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    people: Annotated[int | Each, replace(shared.PEOPLE, low=3, high=10**6)] = 200,
    pooling: Annotated[Pooling | Each, FITTING["pooling"]] = "partial",
    free: Free = None,
    fix: Fix = None,
    prior: Prior = None,
    effects: Formulas = None,
    ratings: Annotated[
        Literal["none", "confidence", "all"] | Each | None,
        Option(
            "the ratings to record. A pooled fit by default has all if your task adds one, first confidence "
            "in the advice task, and else none"
        ),
    ] = None,
    missed: Missed = 0,
    dropout: Dropout = 0,
    seed: shared.Seeds = None,
    out: shared.Out = None,
    workers: shared.Workers = None,
    report: shared.Report = True,
    design: shared.Design = "grid",
    samples: shared.Samples = None,
    paired: shared.Paired = None,
    conditions: shared.Conditions = None,
    replicates: shared.Replicates = None,
    executor: shared.Executor = "threads",
    dry_run: shared.DryRun = False,
) -> RecoverResult:
    """Find which parameters and models an experiment can recover, by fitting simulated people.

    Sweep human= to tell models apart, and any other setting to compare designs. Unless a population is
    given, people are `wide`. Tables: recovery, shared, effects, tradeoffs, confusion, estimates and
    evidence.
    """
    ...


def execute(request: Request) -> Result:
    simulated, options = make_plan(request), request.options

    from ...execution.executors import worker_count
    from ...execution.sweep import sweep
    from .crossing import plan_fits
    from .findings import conclude
    from .job import RecoveryJob

    plan = plan_fits(request, simulated)
    threads_per_fit = ceil(worker_count(options) / len(plan)) if options["executor"] == "threads" else 1
    job = RecoveryJob(threads_per_fit, options["dry_run"])
    return sweep(request, plan, job, lambda output: conclude(plan, output))
