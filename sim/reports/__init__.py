"""What every report is made of: a page, figures and formatted tables.

Every workflow says what it found in the same way, with the same three files:

- `command.py` declares the settings, checks them, and does the work or calls the modules that do.
- `findings.py` has `conclude`, which saves the tables and ends in one call of `Output.conclude`. That call
  takes the title, the headline table and the notes, each marked with its kind (see `sim/notes.py`).
- `report.py` has `fill_report(page, ...)`, which adds figures and tables to a page that holds the notes.

    output.conclude(
        "Which settings matter",
        headline=indices,
        notes=[Finding("Score depends most on ai.accuracy."), "Raise people.", Routine("Ran 64 cells.")],
        fill_page=lazy_report(__package__, result, ranges),
    )
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_report(package: str | None, *arguments: Any) -> Callable[[Any], None]:
    """Returns a function that calls `fill_report(page, *arguments)` of the package's `report` module.

    That module is imported only if a page is drawn, because Matplotlib is slow to import.
    """
    return lambda page: import_module(".report", package).fill_report(page, *arguments)
