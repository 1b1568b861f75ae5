"""The command `power`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from ...config import options as shared
from ...config.options import Each, Option
from ...config.plan import Plan, make_plan
from ...config.request import Request
from ...contrasts.keywords import MOST_DRAWS
from ...errors import InputError
from ...io.folders.result import Result, SweepResult, Table
from ...records.recording import RATING_NOISE
from .. import command
from ..keywords import Fix, Free, Prior
from .contrasts import ITEM_COUNT, ContrastPlan, plan_contrasts

EXAMPLES = (
    "scenario=advice human.accuracy=0.62 ai.accuracy=0.82 policy=silent,transparent scenario.items=100",
    "policy=silent,dynamic subjects=within,between metric=team_accuracy,trust",
    "policy=silent,transparent ai.accuracy=0.7,0.9 contrast=policy,ai.accuracy subjects=mixed",
)
ANALYSES = ("parameter", "test", "metric")
ONLY_WITH = {
    **dict.fromkeys(("pool", "free", "fix", "prior"), ("parameter",)),
    "ratings": ("parameter", "test"),
    "calibrate": ("metric",),
    "smallest_effect": ("metric", "parameter"),
    **dict.fromkeys(("person_cost", "item_cost"), ("metric", "test")),
}


class PowerResult(SweepResult):
    """The tables of `power`."""

    power = Table("the power of each contrast, measure and design, with its interval")
    needed = Table("the people per condition that reach the target power")
    curves = Table("power against the number of people")
    detectable = Table("the smallest effect that each number of people detects")
    item_designs = Table("the people that each number of items needs, and what that costs")
    item_curves = Table("power against the numbers of people and of items")
    study = Table("the study to run, with a paragraph for its preregistration")
    trial_lists = Table("the trials that each person of that study is to meet")
    empirical_power = Table("the same as power, with `empirical` people")
    empirical_curves = Table("the same as curves, with `empirical` people")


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
        shared.Names | None, Option("the swept key to test, or block; two give a factorial design")
    ] = None,
    blocks: Annotated[
        shared.Names | None, Option("the blocks to measure; with contrast=block, those to compare")
    ] = None,
    metric: Annotated[
        shared.Names | None, Option("the metrics to test; by default the first of the task, as team_accuracy")
    ] = None,
    parameter: Annotated[
        shared.Names | None, Option("fitted parameters to test, in place of metrics")
    ] = None,
    test: Annotated[
        Callable[[Any], Any] | shared.File | None,
        Option("your own test, in place of metrics: a function of the trial table, or a .py file with one"),
    ] = None,
    subjects: Annotated[
        Literal["between", "within", "mixed"] | Each,
        Option("whether conditions have different people or the same; mixed: the second factor is within"),
    ] = "between",
    cautious: Annotated[
        bool, Option("run empirical people too, and advise the larger size", shapes_design=True)
    ] = True,
    ratings: Annotated[
        bool | None, Option("whether a test or a fit sees ratings; by default only a test does")
    ] = None,
    rating_noise: Annotated[
        float | Each, Option("SD of the noise on a rating, on a 0-1 scale", low=0, high=10)
    ] = RATING_NOISE,
    rating_every: Annotated[
        int | Each, Option("ask the ratings that follow a choice on every so many trials", low=1, high=10**6)
    ] = 1,
    studies: Annotated[int, Option("simulated studies behind each power", low=10, high=10**6)] = 1000,
    significance: Annotated[float, Option("the two-sided level of the test", low=1e-9, high=0.5)] = 0.05,
    target: Annotated[float, Option("the power that people_needed is for", low=0.5, high=0.999)] = 0.8,
    smallest_effect: Annotated[
        float | None,
        Option("the smallest difference of interest, to size for in place of the simulated one", low=1e-9),
    ] = None,
    draws: Annotated[
        int,
        Option(
            "populations to average the power over, if fitted or empirical; 0 for none",
            low=0,
            high=MOST_DRAWS,
        ),
    ] = 250,
    calibrate: Annotated[
        bool, Option("with items, use a stricter level if the model's test gives too many false positives")
    ] = True,
    attrition: Annotated[
        float, Option("the share of recruits that you expect to lose", low=0, high=0.9, shapes_design=True)
    ] = 0.0,
    person_cost: Annotated[
        float | None, Option("what a recruit costs, to find the cheapest design", low=0, shapes_design=True)
    ] = None,
    item_cost: Annotated[
        float | None, Option("what an item costs to make", low=0, shapes_design=True)
    ] = None,
    pool: Annotated[
        int, Option("with parameter, the people fitted in each condition, in all", low=20, high=10**6)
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
    """Find how many people and items a study needs, and write out its design.

    Sweep the setting to test, the baseline first: policy=silent,dynamic. Sweep people, scenario.trials or
    subjects beside it to compare designs. Name two keys in contrast for their interaction.
    With scenario.items, people and items are both random. Tables: power, needed, study and trial_lists.
    """
    ...


def _refuse_idle(request: Request) -> None:
    options, typed = request.options, {key.partition(".")[0] for key in request.typed}
    analysis, *others = [key for key in ANALYSES if options[key]] or ["metric"]
    if options["blocks"] and analysis != "metric" and "block" not in str(options["contrast"]):
        others.append("blocks")
    if others:
        raise InputError(f"{others[0]} would have no effect with {analysis}=. Remove one, or change that.")
    for key, analyses in ONLY_WITH.items():
        if key in typed and analysis not in analyses:
            why = f"with {analysis}=" if "metric" in analyses else f"without {'= or '.join(analyses)}="
            raise InputError(f"{key} would have no effect {why}. Remove it.")


def _check_item_options(request: Request, has_items: bool) -> None:
    given = [key for key in ("person_cost", "item_cost") if request.options[key] is not None]
    if given and not has_items:
        raise InputError(f"{given[0]} weighs people against items, so it needs {ITEM_COUNT}.")
    if "calibrate" in request.typed and not has_items:
        raise InputError(f"calibrate would have no effect without {ITEM_COUNT}. Remove it.")
    if len(given) == 1:
        raise InputError("To find the cheapest design, give both person_cost and item_cost.")


def _prepared(request: Request, cells: Plan) -> tuple[ContrastPlan, Any]:
    """Returns the contrasts among these cells, and the job that finds their power."""
    from .job import PowerJob
    from .users_test import UsersTest

    options, varies_items = request.options, ITEM_COUNT not in cells.labels
    test = UsersTest.of(options["test"], request.groups.folder) if options["test"] else None
    plan = plan_contrasts(request, cells, f"{test.digest if test else ''} {varies_items}")
    job = PowerJob(plan, options, test, varies_items)
    for key in ("rating_noise", "rating_every"):
        if key in request.typed and not any(each.rates(options) for each in job.analyses.values()):
            raise InputError(f"{key} would have no effect, since this analysis reads no ratings. Remove it.")
    return plan, job


def execute(request: Request) -> Result:
    _refuse_idle(request)
    records_confidence = bool(request.options["test"])
    cells = make_plan(request, records_confidence)
    has_items = any(batch.setup.scenario.shares_items for batch in cells.batches)
    _check_item_options(request, has_items)

    from ...contrasts.empirical_people import rerun_with_empirical_people
    from ...execution.estimate import START_AND_REPORT_SECONDS, estimate
    from ...execution.sweep import sweep, sweep_in_memory
    from ...predictive.new_studies import check_draws
    from .findings import conclude

    def prepared_again(empirical: Request) -> tuple[ContrastPlan, Any]:
        # The rerun may set the size, so it needs all the draws.
        empirical = replace(empirical, options={**empirical.options, "draws": request.options["draws"]})
        return _prepared(empirical, make_plan(empirical, records_confidence, strict=False))

    plan, job = _prepared(request, cells)
    rerun = rerun_with_empirical_people(request, cells).then(prepared_again)
    check_draws(request, bool(has_items or rerun.work or any(each.draws > 1 for each in plan.batches)))

    def finish(output: Any) -> None:
        tables = rerun.then(lambda prepared: sweep_in_memory(request, *prepared))
        conclude(plan, job, output, tables, rerun.work[0] if rerun.work else None)

    result = sweep(request, plan, job, finish)
    if request.options["dry_run"]:
        expected = result["estimate"]
        expected["trials"] = sum(map(job.trials, plan.batches))
        if rerun.work:
            rerun_plan, rerun_job = rerun.work
            expected["trials"] += sum(map(rerun_job.trials, rerun_plan.batches))
            seconds = estimate(rerun_job, rerun_plan, request.options)["seconds"]
            expected["seconds"] += seconds - START_AND_REPORT_SECONDS
    return result
