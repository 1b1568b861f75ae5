"""Loads a user's own model file."""

import traceback
from pathlib import Path

from ...agents.model import Model, Source
from ..errors import InputError, one_line


def read_plugin(kind: str, name: str, folder: Path | None) -> Source:
    """Reads the file anew each time, so that an edit takes effect within a running Python too."""
    path = Path(name).expanduser()
    if folder and not path.exists():
        path = folder / path
    try:
        source = Source(str(path.resolve()), path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"{kind}: cannot read {name} ({getattr(error, 'strerror', error)}).") from None
    try:
        _ = source.module
    except Exception as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == source.name
        ]
        line = lines[-1] if lines else getattr(error, "lineno", "?")
        raise InputError(f"{source.name}, line {line}: {type(error).__name__}: {one_line(error)}") from None
    return source


def check_model(model: Model) -> None:
    for hook, function in model.hooks.items():
        if function is None:
            raise InputError(f"{model.sources[-1].name}: a {model.kind} model must define `{hook}`.")
