"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def draft_of(path: Path) -> Path:
    """Returns the path to write before `publish`. It is hidden, so readers of a Parquet folder skip it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.tmp")


def publish(draft: Path, path: Path) -> None:
    """Flushes the draft to disk, and gives it its final name in one step."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields the path to write to. Only the holder of the folder's lock may call this."""
    draft = draft_of(path)
    try:
        yield draft
        publish(draft, path)
    except OSError as error:
        if error.filename is None and error.errno:  # a failed write does not say where
            error.filename = str(path.parent)
        raise
    finally:
        draft.unlink(missing_ok=True)
