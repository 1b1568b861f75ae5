"""Progress on the terminal, which only the command line turns on, and in notebooks. Scripts see nothing."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from html import escape
from importlib import import_module

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_BEFORE_NOTEBOOK_BAR, SECONDS_BETWEEN_NOTEBOOK_BARS = 2, 0.5

console = Console(stderr=True, quiet=True, markup=False, highlight=False, soft_wrap=True)


def progress(description: str, total: float) -> AbstractContextManager[Callable[[float], None]]:
    """Shows a bar for `total` units of work, and yields a function that takes the amount just finished."""
    return (_in_notebook if console.is_jupyter else _on_terminal)(description, total)


@contextmanager
def silently() -> Iterator[None]:
    """Hides progress, for work made of many small sweeps that would each report their own."""
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before


@contextmanager
def _in_notebook(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Shows a bar in plain HTML, since rich's needs ipywidgets. Quick work shows none."""
    handle = import_module("IPython.display").DisplayHandle()
    done, shown, due = 0.0, False, time.monotonic() + SECONDS_BEFORE_NOTEBOOK_BAR

    def advance(amount: float) -> None:
        nonlocal done, shown, due
        done += amount
        if time.monotonic() >= due:
            show = handle.update if shown else handle.display
            shown, due = True, time.monotonic() + SECONDS_BETWEEN_NOTEBOOK_BARS
            bar = f'{escape(description)} <progress value="{done}" max="{total}"></progress>'
            show({"text/html": bar}, raw=True)

    try:
        yield advance
    finally:
        if shown:
            handle.update({"text/html": ""}, raw=True)


@contextmanager
def _on_terminal(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Shows an animated bar on a terminal, and an occasional line in a log file."""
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
