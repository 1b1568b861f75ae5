"""The command `validate`."""

from typing import Annotated, Literal

from ....scenarios.empirical import DEFAULT_HUMAN
from ...config import options as common
from ...config.options import Option
from ...config.overrides import Each, Interval
from ...config.request import Request
from ...errors import InputError
from ...inference.options import DRAWS
from ...io.folders.result import Result, Table
from .. import command
from .. import keywords as fitting

EXAMPLES = (
    "data=trials.csv",
    "data=trials.csv human=extended by='[condition,adviser]'",
    "data=trials.csv train.condition=control",
)


class ValidateResult(Result):
    """The tables of `validate`. With `train`, the statistics are those of the rows that were not fitted."""

    statistics = Table("each real statistic beside the simulated one, with its 90% interval and a verdict")
    conditions = Table("the same in each condition")
    over_trials = Table("the same in successive stretches of each person's trials with an AI")
    log_loss = Table("of one-step-ahead forecasts for people left out, beside two that use no model")
    squared_error = Table("in place of log_loss, where the task's response is a number")
    histograms = Table("where the task has any, the real and simulated share of the trials in each bar")


@command
def validate(
    *overrides: common.Override,
    data: Annotated[fitting.Data, Option("a trial table, or a pattern such as 'lab/{person}.csv'")] = None,
    human: Annotated[
        common.Member | None, Option("the model to check: by default judge, or another, or mine.py")
    ] = None,
    train: Annotated[
        fitting.Entries, Option("fit only these rows, and forecast the rest: train.condition='[a,b]'")
    ] = None,
    by: Annotated[
        common.Names | None,
        Option(
            "columns whose combinations are the conditions; by default condition, adviser and block in turn"
        ),
    ] = None,
    first_answers: Annotated[
        Literal["simulated", "recorded"],
        Option("recorded keeps the real first answers and confidence, where the advice depended on them"),
    ] = "simulated",
    repeats: Annotated[int, Option("how often the study is simulated", low=20, high=DRAWS)] = 200,
    free: fitting.Free = None,
    fix: fitting.Fix = None,
    prior: fitting.Prior = None,
    effects: fitting.Formulas = None,
    shared: fitting.Shared = None,
    vary: fitting.Vary = None,
    correlated: fitting.Correlated = None,
    leave_out: fitting.LeaveOut = None,
    scenario: Annotated[
        common.Member | None,
        Option("supplies the payoffs, difficulties and feedback that the table leaves out"),
    ] = None,
    columns: fitting.Columns = None,
    keep: fitting.Keep = None,
    drop: fitting.Drop = None,
    scale: fitting.Scale = None,
    numbering: fitting.Numbering = None,
    difficulty: fitting.Difficulty = None,
    block_order: fitting.BlockOrder = None,
    seed: common.Seed = None,
    out: common.Out = None,
    workers: common.Workers = None,
    report: common.Report = True,
) -> ValidateResult:
    """Check a human model against a trial table: fit it, and set its people beside the real ones.

    Tables: statistics, conditions, over_trials and log_loss.
    """
    ...


def execute(request: Request) -> Result:
    options = request.options
    if options["data"] is None:
        raise InputError("validate needs a trial table, as in data=trials.csv.")
    if swept := [key for key, value in request.typed.items() if isinstance(value, Each | Interval)]:
        raise InputError(f"{swept[0]} takes one value in validate.")
    if options["train"] and options["difficulty"] == "items":
        raise InputError("train cannot be used with difficulty=items, which reads the answers in every row.")

    from ...fitting.assumptions import as_used
    from ...fitting.preparation import read_study
    from ...io.folders.output import Output
    from .findings import conclude
    from .validation import plan_validation, run_validation

    study = read_study(request, [DEFAULT_HUMAN])
    plan = plan_validation(request, study)
    with Output(as_used(request, study)) as output:
        conclude(study, plan, run_validation(plan, options), output)
    return output.result
