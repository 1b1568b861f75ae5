"""What every report is made of: a page, figures and formatted tables."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_report(package: str | None, *arguments: Any) -> Callable[[Any], None]:
    """Fills a page with the package's `report.fill_report`. Matplotlib is slow to import, so that waits."""
    return lambda page: import_module(".report", package).fill_report(page, *arguments)
