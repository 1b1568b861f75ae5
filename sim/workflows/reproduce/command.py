"""The command `reproduce`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from ...config import options as shared
from ...config.options import Option
from ...config.request import Request
from ...errors import InputError
from ...io.folders.result import Result, Table
from ...networks import require_libraries
from .. import command
from .warmsley.classifiers import CLASSIFIERS, requests

EXAMPLES = ("paper=ding2025 seed=1", "paper=warmsley unaware.auroc=0.97 repeats=100")


class ReproduceResult(Result):
    """The tables of `reproduce`."""

    claims = Table("each claim with the paper's number, the simulated one and a verdict")
    table4 = Table("for ding2025, each person's fitted parameters beside the paper's")
    table5 = Table("for ding2025, each person's threshold and accuracy beside the paper's")
    recovery = Table("for ding2025, how well the fits recover each parameter")
    tests = Table("for warmsley, the aware classifier against the unaware one, in each round")
    controls = Table("for warmsley, the same under other policies")
    people = Table("for warmsley, the simulated people of one experiment")


@command
def reproduce(
    *overrides: shared.Override,
    paper: Annotated[Literal["ding2025", "warmsley"] | None, Option("the paper to reproduce")] = None,
    repeats: Annotated[
        int,
        Option(
            "repeats of the experiment; a tenth are fitted or trained on, so some verdicts need 400",
            low=20,
            high=20_000,
        ),
    ] = 1000,
    choice: Annotated[
        Literal["logistic", "threshold"],
        Option("for ding2025, how the simulated people choose: by eq. 15 or by eq. 16"),
    ] = "logistic",
    aware: Annotated[
        Mapping[str, Any], Option("for warmsley, another aware.auroc or aware.bias for that classifier")
    ] = {},
    unaware: Annotated[
        Mapping[str, Any], Option("for warmsley, another unaware.auroc or unaware.bias for that classifier")
    ] = {},
    seed: shared.Seed = None,
    out: shared.Out = None,
    workers: shared.Workers = None,
    report: shared.Report = True,
) -> ReproduceResult:
    """Run a paper's experiment on simulated people, and judge each of its claims.

    Tables: claims, with tests, controls and people for warmsley, or table4, table5 and recovery for ding2025.
    """
    ...


def execute(request: Request) -> Result:
    options = request.options
    if options["paper"] is None:
        raise InputError("Say which paper to reproduce: paper=ding2025 or paper=warmsley.")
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
    from .findings import conclude
    from .repeating import Effort

    effort = Effort(options["seed"], options["repeats"], worker_count(options))
    with Output(request) as output:
        if changes:
            output.note("The classifiers were changed, so this is not the paper's design.")
        if asked:
            from .warmsley.findings import reproduce

            conclude(output, effort, reproduce(effort, asked))
        else:
            from .ding.findings import reproduce

            conclude(output, effort, reproduce(effort, options["choice"]))
    return output.result
