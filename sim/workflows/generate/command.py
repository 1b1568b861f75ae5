"""The command `generate`."""

from typing import Annotated, Literal

from ...config import options as shared
from ...config.options import Each, Option
from ...config.plan import make_plan
from ...config.request import Request
from ...errors import InputError
from ...io.folders.result import Result, Table
from ...records.recording import RATING_NOISE, Dropout, Missed
from .. import command

EXAMPLES = (
    "scenario=ding2025 population=wide people=21 missed=0.02 out=study",
    "policy=silent,dynamic people=40",
)


class GenerateResult(Result):
    """The tables of `generate`."""

    trials = Table("the trial table that the experiment would record, which `fit` reads")
    truth = Table("each simulated person's parameters")


@command
def generate(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    people: shared.People = 100,
    format: Annotated[Literal["csv", "parquet"], Option("of the two files")] = "csv",
    ratings: Annotated[bool, Option("record ratings of confidence and trust")] = True,
    rating_noise: Annotated[
        float | Each, Option("SD of the noise on a rating, on a 0-1 scale", low=0, high=10)
    ] = RATING_NOISE,
    rating_every: Annotated[
        int | Each, Option("ask the ratings that follow a choice on every so many trials", low=1, high=10**6)
    ] = 1,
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
) -> GenerateResult:
    """Write the trial table that an experiment on simulated people would record, and the truth behind it.

    Tables: trials and truth. A sweep gives groups of different people, named in the column `condition`.
    """
    ...


def execute(request: Request) -> Result:
    for key in ("rating_noise", "rating_every"):
        if key in request.typed and not request.options["ratings"]:
            raise InputError(f"{key} would have no effect with ratings=false. Remove one of them.")
    if "format" in request.typed and not (request.options["out"] or request.always_write):
        raise InputError("format would have no effect, since nothing is written without out=.")
    plan = make_plan(request, records_confidence=True)

    from .writing import generate

    return generate(request, plan)
