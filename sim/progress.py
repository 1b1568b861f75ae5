"""Progress on the terminal. Only the command line turns it on, so Python callers see nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

SECONDS_BETWEEN_LOG_LINES = 10

console = Console(stderr=True, quiet=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the amount of work just finished. In a log file, the bar is lines."""
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    animated = console.is_terminal and not console.quiet
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task(description, total=total)
    last_line = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal last_line
        if bar.finished:
            return
        bar.advance(task, amount)
        if not animated and (bar.finished or time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES):
            last_line = time.monotonic()
            console.print(f"{description}: {bar.tasks[0].percentage:.0f}%")

    if animated:
        bar.start()
    try:
        yield advance
    finally:
        if animated:
            bar.stop()
