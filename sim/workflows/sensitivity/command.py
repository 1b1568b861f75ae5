"""The command `sensitivity`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from ...config import options as shared
from ...config.options import Option, choice
from ...config.request import Request
from ...errors import InputError
from ...io.folders.result import Result, SweepResult, Table
from .. import command
from .plan import plan_sensitivity, varied

EXAMPLES = ("policy=fixed,dynamic ai.accuracy='interval(0.6,0.95)' human.heed='interval(0,1)'",)


class SensitivityResult(SweepResult):
    """The tables of `sensitivity`."""

    indices = Table("first-order and total Sobol indices for each metric and setting, with intervals")
    summary = Table("the metrics of every cell")
    blocks = Table("the same for each block")


@command
def sensitivity(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    metrics: Annotated[Sequence[str], Option("the metrics to explain", shapes_design=True)] = [
        "team_accuracy",
        "score",
        "reliance",
    ],
    samples: Annotated[
        int,
        Option(
            "a power of two; there are samples × (settings + 2) cells", low=16, high=2**18, shapes_design=True
        ),
    ] = 1024,
    people: Annotated[int, replace(shared.PEOPLE, low=2)] = 250,
    seed: shared.Seed = None,
    out: shared.Out = None,
    workers: shared.Workers = None,
    report: shared.Report = True,
    executor: shared.Executor = "threads",
    dry_run: shared.DryRun = False,
) -> SensitivityResult:
    """Find which settings matter: Sobol indices over the ranges that you give.

    Vary a setting as ai.accuracy='interval(0.6,0.9)', or over equally likely levels as human=bayes,rw.
    Tables: indices, and summary with every cell.
    """
    ...


def execute(request: Request) -> Result:
    ranges = varied(request)

    from ...execution.sweep import sweep
    from ...metrics.estimates import shared_metrics
    from ...metrics.job import RunJob
    from .findings import conclude

    plan = plan_sensitivity(request, ranges)
    known = list(shared_metrics(batch.setup for batch in plan.batches))
    task = plan.batches[0].setup.scenario.task
    if not task.standard_agents and "metrics" not in request.typed:
        request = request.overriding({"metrics": list(task.display.main)})
    elif "expected_cost" in known and "metrics" not in request.typed:
        request = request.overriding({"metrics": ["expected_cost", *request.options["metrics"]]})
    for metric in request.options["metrics"]:
        choice("metrics", metric, known)
    if not request.options["metrics"]:
        raise InputError("metrics is empty. Name at least one, as in metrics=team_accuracy.")
    return sweep(request, plan, RunJob(plan, by_trial=False), lambda output: conclude(plan, ranges, output))
