"""The command `assess`."""

from typing import Annotated

from ...config import options as shared
from ...config.options import Option
from ...config.request import Request
from ...errors import InputError
from ...io.folders.result import Result, Table
from ...networks import require_libraries
from .. import command
from ..keywords import Data

FEWEST_OF_EACH = 20
EXAMPLES = ("data=classifier.csv out=assessed",)


class AssessResult(Result):
    """The tables of `assess`."""

    scores = Table("each confidence's AUROC, calibration error and Brier score")
    gains = Table("what the learned confidence gains over the others, with paired intervals")
    calibration = Table("accuracy against confidence, by bin")
    items = Table("each item's outcome and its three confidences, which ai=replay reads")


@command
def assess(
    *overrides: shared.Override,
    data: Annotated[
        Data, Option("a table with label, p_CLASS or logit_CLASS for each class, and any feature_NAME")
    ] = None,
    columns: Annotated[
        shared.Names | None, Option("names for the table's columns, in order: [label,p_0,p_1], [label,p_*]")
    ] = None,
    folds: Annotated[
        int, Option("each item is assessed by a network trained on the other folds", low=2, high=20)
    ] = 5,
    seed: shared.Seeds = None,
    out: shared.Out = None,
    report: shared.Report = True,
) -> AssessResult:
    """Learn a real classifier's self-assessment, and compare it with its top probability.

    Tables: scores, gains, calibration, and items, which ai=replay reads. The folder also gets the network,
    which SelfAssessment.load reads.
    """
    ...


def execute(request: Request) -> Result:
    options = request.options
    if options["data"] is None:
        raise InputError(f"data is needed: {request.declared['data'].meaning}.")
    require_libraries()

    from ...io.tables.answers import read_answers

    answers = read_answers(options["data"], options["columns"] or ())
    for kind, count in (("errors", (~answers.correct).sum()), ("right answers", answers.correct.sum())):
        if count < FEWEST_OF_EACH:
            raise answers.sheet.error(
                None,
                None,
                f"the classifier has {f'only {count}' if count else 'no'} {kind} to learn from, and at least "
                f"{FEWEST_OF_EACH} are needed. Give more items, and ones that it was not trained on.",
            )

    from ...io.folders.output import Output
    from .assessor import cross_fit
    from .findings import conclude

    with Output(request) as output:
        conclude(output, answers, *cross_fit(answers, options["folds"], options["seed"]))
    return output.result
