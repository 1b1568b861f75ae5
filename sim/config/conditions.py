"""Names the conditions of a comparison, and finds its baseline."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import InputError, suggest
from .design import NAME_COLUMNS, REMARKS
from .options import is_number
from .overrides import Each, as_text
from .plan import Batch, Plan
from .request import Request


def _text(value: Any) -> str:
    return f"{value:.12g}" if is_number(value) else as_text(value)


def describe(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_text(value)}" for key, value in settings.items())


def single_cells(plan: Plan) -> Iterator[Batch]:
    """A batch for each cell, in the plan's order."""
    places = {cell: (batch, row) for batch in plan.batches for row, cell in enumerate(batch.cells.tolist())}
    return (batch.take([row]) for _, (batch, row) in sorted(places.items()))


def settings_of(plan: Plan, cell: int) -> dict[str, Any]:
    """The swept settings that apply to a cell."""
    values = {key: labels[cell] for key, labels in plan.labels.items() if key != REMARKS}
    return {key: value for key, value in values.items() if value is not None and value == value}


def condition_names(plan: Plan) -> list[str]:
    """A conditions table's own names, or else the swept settings as they would be typed."""
    given, full = [], []
    for cell in range(len(plan)):
        settings = settings_of(plan, cell)
        name = " ".join(filter(None, [str(settings.pop(key)) for key in NAME_COLUMNS if key in settings]))
        given.append(name)
        full.append(f"{name} {describe(settings)}".strip() or "defaults")
    return given if all(given) and len(set(given)) == len(given) else full


def _same(text: str, value: Any) -> bool:
    try:
        return float(text) == value if is_number(value) else text == value
    except ValueError:
        return False


def find_baseline(plan: Plan, names: list[str], wanted: str | None) -> int:
    """`wanted` is a condition's name, or enough of its values or key=value pairs to single it out."""
    if wanted is None or wanted in names:
        return names.index(wanted) if wanted else 0
    terms = [term.rpartition("=") for term in re.split(r"[,\s]+", wanted.strip())]

    def matches(cell: int) -> bool:
        settings = settings_of(plan, cell).items()
        return all(any(key in ("", k) and _same(text, v) for k, v in settings) for key, _, text in terms)

    found = list(filter(matches, range(len(plan))))
    if not found:
        raise InputError(f"baseline={wanted} is none of the conditions. {suggest(wanted, names)}")
    if len(found) > 1:
        raise InputError(
            f"baseline={wanted} fits {len(found)} conditions. Name one, as in baseline='{names[found[0]]}'."
        )
    return found[0]


def typed_twice(request: Request, plan: Plan, cell: int) -> bool:
    """Whether the user asked for this condition against itself. A plan keeps only one of the two."""
    return any(
        isinstance(typed := request.typed.get(key), Each)
        and key not in str(request.options["paired"])
        and [_text(item) for item in typed.values].count(_text(value)) > 1
        for key, value in settings_of(plan, cell).items()
    )
