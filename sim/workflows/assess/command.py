"""Learn a real classifier's self-assessment, and compare it with its top probability.

Tables: scores, gains, calibration, and items, which ai=replay reads.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, Option
from ...config.request import Request
from ...errors import InputError
from ...networks import require_libraries

if TYPE_CHECKING:
    from ...io.folders.result import Result

FEWEST_OF_EACH = 20
OPTIONS = {
    "data": Option(
        "a table with label, p_CLASS or logit_CLASS for each class, and any feature_NAME", None, Path
    ),
    "columns": Option("names for the table's columns, in order: [label,p_0,p_1], [label,p_*]", None, list),
    "folds": Option("each item is assessed by a network trained on the other folds", 5, int, low=2, high=20),
    **{key: EVERY_COMMAND[key] for key in ("seed", "out", "report")},
}
EXAMPLES = ("data=classifier.csv out=assessed",)


def execute(request: Request) -> "Result":
    options = request.options
    if options["data"] is None:
        raise InputError(f"data is needed: {OPTIONS['data'].meaning}.")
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
    from .report import conclude

    with Output(request) as output:
        conclude(output, answers, cross_fit(answers, options["folds"], options["seed"]))
    return output.result
