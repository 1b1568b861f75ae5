"""Compare conditions with a baseline, on the same people and random numbers.

Tables: summary, contrasts, references, who, robustness, robustness_contrasts and verdict; with several
blocks, also block_contrasts and repair. The first condition is the default baseline.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, SWEEP, Option
from ...config.request import Request
from ...errors import InputError
from .plan import plan_comparison

if TYPE_CHECKING:
    from ...io.folders.result import Result

CHECKS = {
    "check_humans": Option(
        "human models to check the ranking under",
        ["bayes", "rw", "beta", "projection"],
        list,
        shapes_design=True,
    ),
    "check_heed": Option("values of human.heed to check it under", [1, 0.5, 0.25], list, shapes_design=True),
    "check_correlation": Option(
        "values of ai.error_correlation to check it under", [0, 0.3, 0.6], list, shapes_design=True
    ),
}
OPTIONS = {
    "people": replace(SIMULATION["people"], default=10_000, low=2, sweeps=False),
    "baseline": Option(
        "the condition to compare with, as fixed or 'policy=fixed ai=aware'", None, str, shapes_design=True
    ),
    "robustness": Option("check the ranking under other assumptions", True, bool, shapes_design=True),
    **CHECKS,
    "draws": Option(
        "draws of a fitted population's uncertainty to carry into the intervals; 0 for none",
        100,
        int,
        low=0,
        high=500,
        shapes_design=True,
    ),
    **EVERY_COMMAND,
    "seed": replace(EVERY_COMMAND["seed"], sweeps=False),
    **{key: option for key, option in SWEEP.items() if key != "replicates"},
}
EXAMPLES = (
    "scenario=images policy=silent,fixed,dynamic",
    "scenario=images policy=fixed ai=unaware,aware baseline=unaware",
)


def execute(request: Request) -> "Result":
    for key in () if request.options["robustness"] else CHECKS.keys() & request.typed.keys():
        raise InputError(f"{key} would have no effect with robustness=false. Remove one of them.")
    study = plan_comparison(request)

    from ...execution.sweep import sweep
    from ...experiments.comparing import ComparisonJob
    from .conclusion import conclude

    # Recorded, so that a resumed run whose first condition has changed is told what is wrong.
    request = request.overriding({"baseline": study.names[study.baseline]})
    return sweep(request, study.plan, ComparisonJob(), lambda output: conclude(study, output))
