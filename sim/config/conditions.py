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
    """Returns the settings as they would be typed, with spaces between them."""
    return " ".join(f"{key}={_text(value)}" for key, value in settings.items())


def single_cells(plan: Plan) -> Iterator[Batch]:
    """Yields a batch for each cell, in the plan's order."""
    places = {cell: (batch, row) for batch in plan.batches for row, cell in enumerate(batch.cells.tolist())}
    return (batch.take([row]) for _, (batch, row) in sorted(places.items()))


def settings_of(plan: Plan, cell: int) -> dict[str, Any]:
    """Returns the swept settings that apply to a cell. The others are None or NaN in the plan."""
    values = {key: labels[cell] for key, labels in plan.labels.items() if key != REMARKS}
    return {key: value for key, value in values.items() if value is not None and value == value}


def condition_names(plan: Plan) -> list[str]:
    """Returns a name for each cell.

    These are the names in a conditions table if they tell all cells apart. Otherwise they also hold the
    swept settings, as they would be typed.
    """
    table_names, full_names = [], []
    for cell in range(len(plan)):
        settings = settings_of(plan, cell)
        name = " ".join(filter(None, [str(settings.pop(key)) for key in NAME_COLUMNS if key in settings]))
        table_names.append(name)
        full_names.append(f"{name} {describe(settings)}".strip() or "defaults")
    return table_names if all(table_names) and len(set(table_names)) == len(table_names) else full_names


def _has_term(settings: Mapping[str, Any], term: str) -> bool:
    """Whether the settings hold this `key=value`, or this bare value under any key."""
    wanted_key, _, text = term.rpartition("=")
    return any(wanted_key in ("", key) and _reads_as(text, value) for key, value in settings.items())


def _reads_as(text: str, value: Any) -> bool:
    try:
        return float(text) == value if is_number(value) else text == value
    except ValueError:
        return False


def find_baseline(plan: Plan, names: list[str], wanted: str | None) -> int:
    """Returns the number of the baseline's cell, which by default is the first.

    `wanted` is one of the conditions' `names`, or enough values or key=value pairs to single one out.
    """
    if wanted is None or wanted in names:
        return names.index(wanted) if wanted else 0
    terms = re.split(r"[,\s]+", wanted.strip())
    matching = [
        cell for cell in range(len(plan)) if all(_has_term(settings_of(plan, cell), term) for term in terms)
    ]
    if not matching:
        raise InputError(f"baseline={wanted} is none of the conditions. {suggest(wanted, names)}")
    if len(matching) > 1:
        raise InputError(
            f"baseline={wanted} fits {len(matching)} conditions. "
            f"Name one, as in baseline='{names[matching[0]]}'."
        )
    return matching[0]


def typed_twice(request: Request, plan: Plan, cell: int) -> bool:
    """Whether the user asked for this condition against itself. A plan keeps only one of the two."""
    return any(
        isinstance(typed := request.typed.get(key), Each)
        and key not in str(request.options["paired"])
        and [_text(item) for item in typed.values].count(_text(value)) > 1
        for key, value in settings_of(plan, cell).items()
    )
