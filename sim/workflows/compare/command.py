"""The command `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from ...config import options as shared
from ...config.options import Option
from ...config.request import Request
from ...contrasts.keywords import Cautious, DrawCount
from ...errors import InputError
from ...io.folders.result import Result, SweepResult, Table
from .. import command

EXAMPLES = (
    "scenario=images policy=silent,fixed,dynamic",
    "scenario=images policy=fixed ai=unaware,aware baseline=unaware",
)


class CompareResult(SweepResult):
    """The tables of `compare`."""

    summary = Table("each condition's metrics, and whether its policy never acts")
    blocks = Table("the same for each block")
    contrasts = Table("each condition's paired difference from the baseline, for each metric")
    block_contrasts = Table("with several blocks, the same for each block")
    references = Table("each condition against the person alone, the AI alone and never asking")
    attainable = Table("each condition's workload and share of the attainable gain, beside the ceiling")
    who = Table("the contrasts within thirds of the people, by each trait that varies")
    repair = Table(
        "where the AI has a fault, how far trust drops below its course without it, and for how long"
    )
    robustness = Table("for each metric and assumption, the ranking and whether it survives")
    robustness_contrasts = Table("the contrasts under each assumption")
    populations = Table("the contrasts with the people as given and with empirical people")
    verdict = Table("the verdict, a paragraph a row, with the best condition if there is one")


@command
def compare(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    people: Annotated[int, replace(shared.PEOPLE, low=2)] = 10_000,
    baseline: Annotated[
        str | None,
        Option("the condition to compare with, as fixed or 'policy=fixed ai=aware'", shapes_design=True),
    ] = None,
    robustness: Annotated[
        bool, Option("check the ranking under other assumptions", shapes_design=True)
    ] = True,
    check_humans: Annotated[
        Sequence[str], Option("human models to check the ranking under", shapes_design=True)
    ] = ["bayes", "rw", "beta", "projection"],
    check_heed: Annotated[
        Sequence[float] | float, Option("values of human.heed to check it under", shapes_design=True)
    ] = [1, 0.5, 0.25],
    check_correlation: Annotated[
        Sequence[float] | float,
        Option("values of ai.error_correlation to check it under", shapes_design=True),
    ] = [0, 0.3, 0.6],
    cautious: Cautious = True,
    draws: DrawCount = 100,
    seed: shared.Seed = None,
    out: shared.Out = None,
    workers: shared.Workers = None,
    report: shared.Report = True,
    design: shared.Design = "grid",
    samples: shared.Samples = None,
    paired: shared.Paired = None,
    conditions: shared.Conditions = None,
    executor: shared.Executor = "threads",
    dry_run: shared.DryRun = False,
) -> CompareResult:
    """Compare conditions with a baseline, on the same people and random numbers.

    Tables: summary, contrasts, references, attainable, who, robustness, robustness_contrasts, populations and
    verdict; with several blocks, also block_contrasts and repair. The first condition is the default
    baseline. A condition is called the best only if empirical people agree.
    """
    ...


def execute(request: Request) -> Result:
    checks = [key for key in request.typed if key.startswith("check_") and key in request.declared]
    if checks and not request.options["robustness"]:
        raise InputError(f"{checks[0]} would have no effect with robustness=false. Remove one of them.")

    from ...contrasts.job import ComparisonJob
    from ...execution.sweep import sweep
    from .findings import conclude
    from .plan import plan_comparison

    study, plan = plan_comparison(request)
    # Recorded, so that a resumed run whose first condition has changed is told what is wrong.
    request = request.overriding({"baseline": study.names[study.baseline]})
    job = ComparisonJob(repair=True, by_third=True)
    return sweep(request, plan, job, lambda output: conclude(study, plan, output))
