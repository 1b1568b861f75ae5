"""A policy with its settings, as a YAML file of plain values. `optimize` writes one for each winner."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError, one_line
from .yaml_files import read_yaml

BEST_POLICY = "policy.yaml"
"""The file that a result folder stands for."""
_SUFFIXES = (".yaml", ".yml")


def is_saved_policy(name: Any) -> bool:
    """Whether the value of `policy=` is meant as such a file, or as a folder that holds one."""
    return str(name).endswith(_SUFFIXES) or (Path(str(name)).expanduser() / BEST_POLICY).is_file()


def read_policy(name: Any) -> tuple[dict[str, Any], Path]:
    """Returns the settings of the group `policy`, and the file that gave them."""
    path = Path(str(name)).expanduser().absolute()
    path = path / BEST_POLICY if path.is_dir() else path
    try:
        settings = read_yaml(path)
    except InputError:
        raise
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"policy: {path} cannot be read: {one_line(error)}") from None
    if not (isinstance(settings, dict) and isinstance(settings.get("model"), str)):
        raise InputError(f"policy: {path} is not a saved policy, which has a line such as `model: defer`.")
    for key, value in settings.items():
        parts = value.values() if isinstance(value, dict) else [value]  # as of a distribution
        if not all(isinstance(part, int | float | str) and "${" not in str(part) for part in parts):
            raise InputError(f"policy: in {path}, {key} must be a plain number or name.")
    return {str(key): value for key, value in settings.items()}, path


def policy_text(settings: Mapping[str, Any], remark: str) -> str:
    """Returns the contents of a file with these settings, headed by a one-line remark."""
    return f"# {one_line(remark)}\n{yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True)}"
