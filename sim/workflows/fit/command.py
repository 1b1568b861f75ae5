"""The command `fit`."""

from typing import Annotated

from ...config import options as common
from ...config.options import Option
from ...config.request import Request
from ...errors import InputError
from ...inference.options import FITTING, TARGET_ESS
from ...io.folders.result import Result, Table
from .. import command
from ..keywords import (
    BlockOrder,
    Columns,
    Correlated,
    Data,
    Difficulty,
    Drop,
    Fix,
    Formulas,
    Free,
    Keep,
    LeaveOut,
    Numbering,
    Pooling,
    Prior,
    Scale,
    Shared,
    Vary,
)

EXAMPLES = (
    "data=study/trials.csv human=bayes,rw out=pilot",
    "data=trials.csv effects.alpha='condition + age'",
    "data='lab/{person}.csv' numbering=file columns.relied=UsedAI drop.phase=practice",
)


class FitResult(Result):
    """The tables of `fit`."""

    people = Table("each person's posterior means and 90% intervals, log evidence and diagnostics")
    models = Table(
        "each model's log evidence and diagnostics, and how well it predicts people who were left out"
    )
    population = Table("for each parameter, the median person and the range that holds 90% of people")
    effects = Table("with effects or by, each term's estimate and 95% interval, on its prior's scale")
    correlations = Table("each correlation between people's parameters or slopes that was asked for")
    groups = Table("with by, the differences between the groups' median people")
    items = Table("where the data has items, each one's ease and pull, in probits")
    measures = Table("what the real people did, by condition, in the metrics of run, with 95% intervals")
    check = Table("the best model's posterior predictive statistics, beside the real ones")
    histograms = Table("where the task has any, the real and simulated share of the trials in each bar")
    flags = Table("who and what to treat with care")
    thresholds = Table("Ding's threshold for each person, and its accuracy")
    ratings = Table("where the data has ratings, how they correlate with the model's confidence and trust")
    trials = Table("each trial with the model's forecasts and states")
    draws = Table("draws from each person's posterior")


@command
def fit(
    *overrides: common.Override,
    data: Annotated[
        Data, Option("a trial table, or a pattern such as 'lab/{person}_{condition}.csv'")
    ] = None,
    human: Annotated[
        common.Group,
        Option("the models, or mine.py; by default bayes,judge. human.NAME= is fix.NAME= or prior.NAME="),
    ] = None,
    pooling: Annotated[Pooling, FITTING["pooling"]] = "partial",
    free: Free = None,
    fix: Fix = None,
    prior: Prior = None,
    effects: Formulas = None,
    shared: Shared = None,
    vary: Vary = None,
    correlated: Correlated = None,
    leave_out: LeaveOut = None,
    by: Annotated[str | None, Option("a column whose groups are compared")] = None,
    sample: Annotated[
        bool | None,
        Option("whether to run Markov chains; by default they run for every model but a clear loser"),
    ] = None,
    ess: Annotated[
        int, Option("the effective sample size that the chains run to", low=50, high=4000)
    ] = TARGET_ESS,
    held_out: Annotated[
        bool, Option("score one-step-ahead forecasts for people left out, in 5 folds")
    ] = True,
    scenario: Annotated[
        common.Member | None,
        Option("supplies the payoffs, difficulties and feedback that the table leaves out"),
    ] = None,
    columns: Columns = None,
    keep: Keep = None,
    drop: Drop = None,
    scale: Scale = None,
    numbering: Numbering = None,
    difficulty: Difficulty = None,
    block_order: BlockOrder = None,
    seed: common.Seed = None,
    out: common.Out = None,
    workers: common.Workers = None,
    report: common.Report = True,
) -> FitResult:
    """Fit human models to a trial table: each person's posterior, the evidence, and held-out predictions.

    Tables: people, models, population, measures, check, flags, thresholds, trials and draws. Some data and
    settings add items, effects, correlations and groups.
    """
    ...


def execute(request: Request) -> Result:
    if request.options["data"] is None:
        raise InputError("fit needs a trial table, as in data=trials.csv.")

    from ...fitting.assumptions import as_used
    from ...fitting.preparation import read_study
    from ...io.folders.output import Output
    from .findings import conclude
    from .model_fits import fit_models, specify_models

    study = read_study(request)
    models = specify_models(request, study)
    with Output(as_used(request, study)) as output:
        conclude(request, study, fit_models(study, models, request.options), output)
    return output.result
