"""The command `run`."""

from dataclasses import replace
from typing import Annotated, Literal

from ...config import options as shared
from ...config.derived_plans import check_sampled
from ...config.options import Option
from ...config.plan import make_plan
from ...config.request import Request
from ...contrasts.keywords import MOST_DRAWS
from ...io.folders.result import Result, SweepResult, Table
from .. import command

EXAMPLES = ("ai.accuracy=0.6,0.8 policy=silent,dynamic people=10000 seed=1 out=sweep",)


class RunResult(SweepResult):
    """The tables of `run`."""

    summary = Table("a row for each cell: the swept keys, then the metrics with their errors and intervals")
    blocks = Table("the same for each cell and block")
    by_trial = Table("unless by_trial=False, mean trust, confidence, reliance and accuracy by trial number")
    repair = Table(
        "where the AI has a fault, how far trust drops below its course without it, and for how long"
    )
    draws = Table("with draws, the metrics of each cell in each study that was drawn")
    people = Table("with record=people or trials, each simulated person's parameters and metrics")
    trials = Table("with record=trials, a row for each cell, person and trial")


@command
def run(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    people: shared.People = 1000,
    record: Annotated[
        Literal["summary", "people", "trials"], Option("also keep each person, or each trial too")
    ] = "summary",
    by_trial: Annotated[bool, Option("keep mean trust, confidence and reliance by trial number")] = True,
    draws: Annotated[
        int | None,
        Option(
            "studies to draw for each metric's 90% prediction interval; 0 for none. By default 100, for a "
            "small sweep of fitted or empirical people",
            low=0,
            high=MOST_DRAWS,
        ),
    ] = None,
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
) -> RunResult:
    """Simulate people working with an AI, over any sweep of settings.

    Tables: summary, blocks and by_trial, and on request people and trials.
    """
    ...


def execute(request: Request) -> Result:
    check_sampled(request)
    record = request.options["record"]
    plan = make_plan(request, records_confidence=record == "trials")

    from ...execution.sweep import sweep
    from ...metrics.job import RunJob
    from ...predictive.intervals import IntervalJob, with_studies
    from .draw_count import draws_for
    from .findings import conclude

    draws = draws_for(request, plan)
    # Recorded in config.yaml, so that a resumed run keeps it.
    request = replace(request, options={**request.options, "draws": draws.count})
    if draws.count:
        plan = with_studies(request, plan, draws.count)
    by_trial = request.options["by_trial"]
    job = (IntervalJob if draws.count else RunJob)(plan, record, by_trial, repair=by_trial)
    return sweep(request, plan, job, lambda output: conclude(plan, draws, output))
