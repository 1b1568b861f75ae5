"""Run a paper's experiment on simulated people, and judge each of its claims.

Tables: claims, with tests, controls and people for warmsley, and table4, table5 and recovery for ding2025.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, Option
from ...config.request import Request
from ...errors import InputError
from ...networks import require_libraries
from .warmsley.classifiers import CLASSIFIERS, requests

if TYPE_CHECKING:
    from ...io.folders.result import Result

PAPERS = ("ding2025", "warmsley")
OPTIONS = {
    "paper": Option("the paper to reproduce", None, choices=PAPERS),
    "repeats": Option(
        "repeats of the experiment; a tenth are fitted or trained on, so some verdicts need 400",
        1000,
        int,
        low=20,
        high=20_000,
    ),
    "choice": Option(
        "for ding2025, how the simulated people choose: by eq. 15 or by eq. 16",
        "logistic",
        choices=("logistic", "threshold"),
    ),
    **{
        name: Option(f"for warmsley, another {name}.auroc or {name}.bias for that classifier", {}, dict)
        for name in CLASSIFIERS
    },
    **EVERY_COMMAND,
    "seed": replace(EVERY_COMMAND["seed"], sweeps=False),
}
EXAMPLES = ("paper=ding2025 seed=1", "paper=warmsley unaware.auroc=0.97 repeats=100")


def execute(request: Request) -> "Result":
    options = request.options
    if options["paper"] is None:
        raise InputError(f"Say which paper to reproduce: {' or '.join(f'paper={name}' for name in PAPERS)}.")
    changes = {name: options[name] for name in CLASSIFIERS if options[name]}
    asked = None
    if options["paper"] == "warmsley":
        if "choice" in request.typed:
            raise InputError("choice would have no effect: it belongs to paper=ding2025.")
        asked = requests(options["seed"], changes)
        require_libraries()
    elif changes:
        raise InputError(f"{next(iter(changes))} would have no effect: it belongs to paper=warmsley.")

    from ...execution.executors import worker_count
    from ...io.folders.output import Output
    from .repeating import Effort

    effort = Effort(options["seed"], options["repeats"], worker_count(options))
    with Output(request) as output:
        if asked:
            from .warmsley.report import reproduce

            if changes:
                output.result.notes.append("The classifiers were changed, so this is not the paper's design.")
            reproduce(output, effort, asked)
        else:
            from .ding.report import reproduce

            reproduce(output, effort, options["choice"])
    return output.result
