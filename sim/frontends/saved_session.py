"""The JSON file in which a `ClosedLoop` is saved."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, one_line

FORMAT_VERSION = 1


def session_path(path: Any) -> Path:
    if not isinstance(path, str | PathLike):
        raise InputError(f"path must name a file, not {type(path).__name__}.")
    return Path(path).expanduser()


def _is_list_of(kind: type, items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def read_session(path: Path) -> dict[str, Any]:
    """Returns the saved session, once its form is checked."""
    try:
        saved = json.loads(path.read_bytes())
        saved = {key: saved[key] for key in ("format_version", "person", "settings", "trials", "pending")}
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved ClosedLoop: {one_line(error)}") from None
    if (version := saved["format_version"]) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this trustsim reads {FORMAT_VERSION}. Upgrade."
        )
    for key, is_sound, wanted in (
        ("settings", _is_list_of(str, saved["settings"]), "a list of settings"),
        ("trials", _is_list_of(dict, saved["trials"]), "a list of rows"),
        ("pending", isinstance(saved["pending"], dict | None), "a row or null"),
    ):
        if not is_sound:
            raise InputError(f"{path} is not a saved ClosedLoop: its {key} must be {wanted}.")
    return saved


def goes_on_from(earlier: list[dict[str, Any]], trials: list[dict[str, Any]]) -> bool:
    """Whether the trials begin with the earlier ones, which may have been saved with fewer columns."""
    return len(earlier) <= len(trials) and all(
        old.items() <= new.items() for old, new in zip(earlier, trials, strict=False)
    )
