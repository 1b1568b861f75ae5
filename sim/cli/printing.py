"""The short table and notes that a command ends with."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..storage.result import Result

MOST_ROWS = 24


def print_result(result: "Result") -> None:
    if result.headline is not None:
        from ..reports.formats import as_text_table

        print(as_text_table(result.headline.head(MOST_ROWS)).to_string(index=False))
        if len(result.headline) > MOST_ROWS:
            print(f"... and {len(result.headline) - MOST_ROWS:,} more rows")
    for note in result.notes:
        print(f"\n{note}")
    if result.folder:
        inside = result.folder.is_relative_to(Path.cwd())
        print(f"\nResults are in {os.path.relpath(result.folder) if inside else result.folder}")
