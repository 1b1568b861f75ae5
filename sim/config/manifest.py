"""Reads and writes a result's config.yaml, which says what made it in enough detail to repeat it."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ..atomic import atomically
from ..errors import InputError, one_line
from .overrides import DELETE, Each, Interval, as_text

FORMAT_VERSION = 1
NAME = "config.yaml"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Returns the contents of the folder's config.yaml, or None if the folder holds no result."""
    if not (folder / NAME).is_file():
        return None
    try:
        manifest = yaml.load((folder / NAME).read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{folder / NAME} cannot be read: {one_line(error)}") from None
    if not isinstance(manifest, dict) or "format_version" not in manifest:
        return None
    if manifest["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest['format_version']}, and this trustsim reads version "
            f"{FORMAT_VERSION}. Upgrade trustsim."
        )
    if not manifest.keys() >= {"command", "overrides", "composed"}:
        raise InputError(f"{folder / NAME} is cut short. Restore it, or run the command in another folder.")
    return manifest


def write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "default_flow_style": None}
    with atomically(folder / NAME) as draft:
        draft.write_text(yaml.dump(dict(manifest), Dumper=yaml.CSafeDumper, **options), encoding="utf-8")


def storable(value: Any) -> Any:
    """Returns a typed value as plain YAML. An object such as a DataFrame is only named."""
    match value:
        case Each(values):
            return {"each": storable(list(values))}
        case Interval(low, high, log):
            return {"interval": [low, high, log]}
        case list() | tuple():
            return [storable(item) for item in value]
        case dict():
            return {key: storable(item) for key, item in value.items()}
        case None | bool() | int() | float() | str():
            return value
    return f"<{type(value).__name__}>"


def recorded_overrides(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that were typed, with their sweeps and ranges restored."""

    def restored(value: Any) -> Any:
        match value:
            case {"each": values}:
                return Each(tuple(values))
            case {"interval": ends}:
                return Interval(*ends)
        return value

    return {key: restored(value) for key, value in manifest["overrides"].items()}


def command_line(manifest: Mapping[str, Any], longest: int = 200) -> str:
    """Returns the command as it could be typed, with values over `longest` characters cut short."""
    words = ["trustsim", manifest["command"]]
    if manifest.get("config_dir"):
        words += ["--config-dir", shlex.quote(manifest["config_dir"])]
    for key, value in recorded_overrides(manifest).items():
        text = as_text(value)
        if len(text) > longest:
            text = f"{text[: longest // 2]}… (all are in config.yaml)"
        plus = "+" if key == "experiment" else ""
        words.append(f"~{key}" if text == DELETE else f"{plus}{key}={shlex.quote(text)}")
    return " ".join(words)
