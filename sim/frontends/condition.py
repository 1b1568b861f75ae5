"""The one condition that a stepped model runs."""

from dataclasses import replace
from typing import Any

from ..config.plan import make_plan
from ..config.request import Request
from ..config.stored_code import Stored
from ..engine.setup import Setup
from ..errors import InputError
from ..workflows import request_for


def one_condition(*overrides: Any, real_ai: bool = False) -> tuple[Request, Setup]:
    """The single cell that `run` would simulate. With `real_ai`, the caller supplies the AI's confidence."""
    request = replace(request_for("run", overrides), real_ai=real_ai)
    if idle := request.typed.keys() & {"out", "dry_run", "executor"}:
        raise InputError(
            f"{min(idle)} would have no effect: this runs here, a trial at a time, and writes nothing."
        )
    # A saved session must open, even if one of its settings changes nothing.
    was_saved = any(isinstance(override, Stored) for override in overrides)
    plan = make_plan(request, records_confidence=True, strict=not was_saved)
    if len(plan) > 1:
        raise InputError(f"This takes one condition, but {', '.join(plan.labels)} is swept. Give one value.")
    return request, plan.batches[0].setup
