"""The one condition that a stepped model runs."""

from typing import Any

from ..config.plan import make_plan
from ..config.request import Request
from ..engine.setup import Setup
from ..errors import InputError
from ..workflows import request_for


def one_condition(*overrides: Any) -> tuple[Request, Setup]:
    """The single cell that `run` would simulate."""
    request = request_for("run", overrides)
    if idle := request.typed.keys() & {"out", "dry_run", "executor"}:
        raise InputError(
            f"{min(idle)} would have no effect: this runs here, a trial at a time, and writes nothing."
        )
    plan = make_plan(request, records_confidence=True)
    if len(plan) > 1:
        raise InputError(f"This takes one condition, but {', '.join(plan.labels)} is swept. Give one value.")
    return request, plan.batches[0].setup
