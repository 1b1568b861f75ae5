"""The command `explore`."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from ...config import options as shared
from ...config.catalogue import require_standard_agents
from ...config.options import Each, Option
from ...config.overrides import Interval
from ...config.plan import make_plan
from ...config.request import Request
from ...errors import InputError, require_extra
from ...io.folders.result import Result
from .. import command

EXAMPLES = ("scenario=images policy=fixed",)


class ExploreResult(Result):
    """What `explore` returns once it is stopped. It has no tables."""


@command
def explore(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    people: Annotated[int, replace(shared.PEOPLE, high=10**6)] = 10_000,
    seed: Annotated[int, replace(shared.SEED, meaning="fixes every random number")] = 1,
    workers: Annotated[
        int | None, replace(shared.WORKERS, meaning="threads; by default one per core")
    ] = None,
    port: Annotated[
        int, Option("the port on 127.0.0.1; 0 takes a free one", low=0, high=65535, operational=True)
    ] = 0,
    browser: Annotated[bool, Option("open the page in the default browser", operational=True)] = True,
) -> ExploreResult:
    """Move sliders and watch trust, reliance and accuracy redraw, in a page on this computer only.

    Other settings of `run` say where the page starts. It runs until Ctrl-C.
    """
    ...


def execute(request: Request) -> Result:
    for key, value in request.typed.items():
        if isinstance(value, Each | Interval):
            raise InputError(
                f"{key}: the page starts from one condition. Give one value, and pin it to compare."
            )
    require_standard_agents(make_plan(request).batches[0].setup.scenario.task, "explore")
    require_extra("explore", "explore", "solara")

    with suppress(KeyboardInterrupt):
        if request.always_write:
            from .server import serve

            serve(request)
        # Solara's server patches IPython, so a caller's notebook must not share its process.
        elif subprocess.run([sys.executable, "-m", "trustsim", "explore", *request.arguments]).returncode:
            raise InputError("The explorer stopped with the error above.")
    return Result({"command": "explore"})
