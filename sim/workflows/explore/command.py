"""Move sliders and watch trust, reliance and accuracy redraw, in a page on this computer only.

Other settings of `run` say where the page starts. It runs until Ctrl-C.
"""

import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, Option
from ...config.overrides import Each, Interval
from ...config.plan import make_plan
from ...config.request import Request
from ...errors import InputError, require_extra

if TYPE_CHECKING:
    from ...io.folders.result import Result

OPTIONS = {
    "people": replace(SIMULATION["people"], default=10_000, high=10**6, sweeps=False),
    "seed": replace(EVERY_COMMAND["seed"], meaning="fixes every random number", default=1, sweeps=False),
    "workers": replace(EVERY_COMMAND["workers"], meaning="threads; by default one per core"),
    "port": Option("the port on 127.0.0.1; 0 takes a free one", 0, int, low=0, high=65535, operational=True),
    "browser": Option("open the page in the default browser", True, bool, operational=True),
}
EXAMPLES = ("scenario=images policy=fixed",)


def execute(request: Request) -> "Result":
    for key, value in request.typed.items():
        if isinstance(value, Each | Interval):
            raise InputError(
                f"{key}: the page starts from one condition. Give one value, and pin it to compare."
            )
    make_plan(request)
    require_extra("explore", "explore", "solara")

    from ...io.folders.result import Result

    with suppress(KeyboardInterrupt):
        if request.always_write:
            from .server import serve

            serve(request)
        # Solara's server patches IPython, so a caller's notebook must not share its process.
        elif subprocess.run([sys.executable, "-m", "trustsim", "explore", *request.arguments]).returncode:
            raise InputError("The explorer stopped with the error above.")
    return Result({"command": "explore"})
