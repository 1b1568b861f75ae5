"""The short table and notes that a command ends with. A terminal gets them fitted to its width."""

import os
import re
import shutil
import sys
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

from ...notes import Routine

if TYPE_CHECKING:
    import pandas as pd

    from ...io.folders.result import Result

NARROWEST_TEXT = 16


def terminal_width() -> int | None:
    """None for a pipe or a file, whose lines are left whole."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def wrapped(text: str, width: int | None, indent: int = 0) -> str:
    if width is None:
        return text
    return fill(text, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False)


def _on_two_lines(name: str) -> str:
    joints = [joint.end() for joint in re.finditer(r"(?<=..)[._ ](?=.)", name)]
    at = min(joints, key=lambda at: abs(2 * at - len(name)), default=0)
    return f"{name[:at].rstrip()}\n{name[at:]}".strip()


def fitted(table: "pd.DataFrame", width: int | None) -> str:
    """Where a table of text is too wide, its headers and its phrases fold. Numbers never do."""
    plain = table.to_string(index=False)
    if width is None or max(map(len, plain.splitlines())) <= width:
        return plain
    from rich.console import Console
    from rich.table import Table

    folded, least = Table(box=None, padding=(0, 0, 0, 1), pad_edge=False, header_style=""), 0
    for name, cells in table.items():
        header = _on_two_lines(str(name))
        longest = max(map(len, cells))
        is_text = longest > NARROWEST_TEXT and any(re.search(r"[^\W\d] ", cell) for cell in cells)
        needed = max(NARROWEST_TEXT if is_text else longest, *map(len, header.splitlines()))
        folded.add_column(
            header, justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold"
        )
        least += needed + 1
    for row in table.itertuples(index=False):
        folded.add_row(*row)
    console = Console(width=max(width, least), markup=False, emoji=False, highlight=False, color_system=None)
    with console.capture() as captured:
        console.print(folded)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def print_result(result: "Result") -> None:
    width = terminal_width()
    if result.headline is not None:
        from ...reports.formats import as_text_table, some_rows

        shown, rest = some_rows(result.headline)
        print(fitted(as_text_table(shown), width))
        if rest:
            print(rest)
    has_page = bool(result.folder and (result.folder / "report.html").exists())
    for note in result.notes:
        if has_page and isinstance(note, Routine):
            continue
        # What follows a line break is there to be copied, so it stays on one line.
        prose, line_break, command = note.partition("\n")
        print(f"\n{wrapped(prose, width)}{line_break}{command}")
    if result.folder:
        inside = result.folder.is_relative_to(Path.cwd())
        folder = Path(os.path.relpath(result.folder)) if inside else result.folder
        hint = " (open report.html)" if has_page else ""
        print(f"\nResults are in {folder}{hint}")
