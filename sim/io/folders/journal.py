"""The list of tables, figures and reports that a command wrote, so that a repeat removes only its own."""

from contextlib import suppress
from pathlib import Path

from ...atomic import draft_of
from .shards import STORE

JOURNAL = f"{STORE}/written"
UNFINISHED = f"{STORE}/unfinished"
"""Exists from a command's first write to its last."""


def recorded(folder: Path, name: str) -> Path:
    """Lists a file and returns its path. Call it before writing, since a kill may come between."""
    with (folder / JOURNAL).open("a", encoding="utf-8") as journal:
        journal.write(f"{name}\n")
    return folder / name


def written(folder: Path) -> list[Path]:
    """Returns the listed files that lie inside the folder."""
    names = (folder / JOURNAL).read_text("utf-8").splitlines() if (folder / JOURNAL).exists() else []
    paths = [folder / name for name in dict.fromkeys(names)]
    return [path for path in paths if folder.resolve() in path.resolve().parents and not path.is_dir()]


def remove_written(folder: Path) -> None:
    """Removes the listed files, the drafts that a kill left, and the folders that this empties."""
    for path in written(folder):
        path.unlink(missing_ok=True)
        draft_of(path).unlink(missing_ok=True)
        with suppress(OSError):
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()
    (folder / JOURNAL).unlink(missing_ok=True)
