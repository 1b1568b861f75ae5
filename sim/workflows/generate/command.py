"""Write the trial table that an experiment on simulated people would record, and the truth behind it.

Tables: trials and truth. A sweep gives groups of different people, named in the column `condition`.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, SWEEP, Option
from ...config.plan import make_plan
from ...config.request import Request
from ...errors import InputError
from ...experiments.recording import MISSINGNESS, RATING

if TYPE_CHECKING:
    from ...io.folders.result import Result

OPTIONS = {
    "people": replace(SIMULATION["people"], default=100),
    "format": Option("of the two files", "csv", choices=("csv", "parquet")),
    **RATING,
    **MISSINGNESS,
    **EVERY_COMMAND,
    **{key: option for key, option in SWEEP.items() if option.shapes_design},
}
EXAMPLES = (
    "scenario=ding2025 population=wide people=21 missed=0.02 out=study",
    "policy=silent,dynamic people=40",
)


def execute(request: Request) -> "Result":
    if "rating_noise" in request.typed and not request.options["ratings"]:
        raise InputError("rating_noise would have no effect with ratings=false. Remove one of them.")
    if "format" in request.typed and not (request.options["out"] or request.always_write):
        raise InputError("format would have no effect, since nothing is written without out=.")
    plan = make_plan(request, records_confidence=True)

    from .writing import generate

    return generate(request, plan)
