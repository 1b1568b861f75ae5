"""A condition of an experiment, described by the settings that `trustsim run` takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...config.options import EVERY_COMMAND, SIMULATION
from ...config.plan import make_plan
from ...config.request import Request, make_request
from ...engine.setup import Setup


def run_request(settings: Mapping[str, Any]) -> Request:
    return make_request("run", SIMULATION | EVERY_COMMAND, [dict(settings)])


def setup_of(request: Request, occasion: int = 0) -> Setup:
    """Returns the setup of a request that has one cell.

    Each occasion gives the same people fresh trial noise, as a second session gives real ones.
    """
    return replace(make_plan(request, records_confidence=True).batches[0].setup, occasion=occasion)
