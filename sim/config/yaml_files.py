"""Reads a config file as it was typed, for Hydra.

Hydra's own reader follows YAML 1.1, where `off` is false, `020` is 16 and `1:30` is 90.
"""

import re
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import create_defaults_list
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf

from ...scenarios.payoffs import Payoffs
from ..errors import InputError
from .options import is_number
from .overrides import stays_text
from .stored_code import refuse_resolvers

_DIGITS = r"\d+(_\d+)*"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": rf"[-+]?{_DIGITS}",
    "float": rf"[-+]?(({_DIGITS}(\.\d*)?|\.\d+)([eE][-+]?\d+)?|\.inf|\.Inf|\.INF)",
    "merge": "<<",
}
_TAG = "tag:yaml.org,2002:"
_HEADER_LENGTH = 512
"""As in Hydra, `# @package` is sought in a file's first so many characters."""


class _Loader(yaml.SafeLoader):
    """Reads scalars as the command line does, and refuses a key that is set twice."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is not yaml.ScalarNode or not implicit[0]:
            return super().resolve(kind, value, implicit)
        return _TAG + next((tag for tag, form in _SCALARS.items() if re.fullmatch(form, value)), "str")

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = set()
        for key, value in node.value:
            if key.value in keys:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            keys.add(key.value)
            if isinstance(value, yaml.ScalarNode) and stays_text(key.value, value.value):
                value.tag = _TAG + "str"
        return super().construct_mapping(node, deep)


_Loader.add_constructor(_TAG + "int", lambda _, node: int(str(node.value)))


def _check_encoding(path: Path) -> None:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeError:
        text = None
    if text is None or "\0" in text:  # UTF-16 without its byte-order mark decodes, but has these.
        raise InputError(f"{path} is not UTF-8 text. Save it again, with UTF-8 as its encoding.")


def read_yaml(path: Path) -> Any:
    """Returns the plain values in a YAML file."""
    _check_encoding(path)
    with path.open(encoding="utf-8-sig") as file:
        return yaml.load(file, _Loader)


def _state_unit(scenario: dict[str, Any]) -> None:
    """Sets `stakes` in a scenario that gives a full set of payoffs.

    Such a file brings its own unit, which later changes to its payoffs keep.
    """
    blocks = scenario.get("blocks")
    blocks = (
        [block for block in blocks if isinstance(block, dict) and not block.get("solo")]
        if type(blocks) is list
        else []
    )
    payoffs: dict[str, Any] = {"takeover": 0}
    for layer in (scenario, *blocks[:1]):
        if isinstance(layer.get("payoffs"), dict):
            payoffs |= layer["payoffs"]
        if payoffs.keys() == set(Payoffs._fields):
            are_numbers = all(map(is_number, payoffs.values()))
            scenario.setdefault("stakes", Payoffs(**payoffs).stakes if are_numbers else None)
            return


class YamlFiles(FileConfigSource):
    """Hydra's source of config files, with our reader and without any way to run code."""

    @staticmethod
    def scheme() -> str:
        return "trustsim"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        settings = read_yaml(path) or {}
        header = self._get_header_dict(path.read_text("utf-8-sig")[:_HEADER_LENGTH])
        refuse_resolvers(settings)
        if isinstance(settings, dict):
            # Hydra would import the packages that it lists.
            if not isinstance(hydra := settings.get("hydra", {}), dict) or "searchpath" in hydra:
                raise InputError(f"{path}: hydra.searchpath cannot be set. Use --config-dir.")
            scenario = settings.get("scenario", settings)
            if isinstance(scenario, dict):
                _state_unit(scenario)
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(settings), header)


class ShippedLoader(ConfigLoaderImpl):
    """Composes without Hydra's own settings, which take most of its time and which our files never set.

    Each override must choose a member of a group.
    """

    def load_configuration(
        self, config_name: str | None, overrides: list[str], *_: Any, **__: Any
    ) -> DictConfig:
        parsed, files = self._parse_overrides_and_create_caching_repo(config_name, overrides)
        chosen = create_defaults_list(files, config_name, parsed, prepend_hydra=False, skip_missing=False)
        config = self._compose_config_from_defaults_list(chosen.defaults, files)
        config.hydra = {"runtime": {"choices": chosen.overrides.known_choices}, "sweeper": {"params": None}}
        return config


def reaches_other_groups(path: Path) -> bool:
    """Whether a group's file can set more than its own group."""
    loaded = YamlFiles("user", f"{YamlFiles.scheme()}://{path.parent}").load_config(path.name)
    return loaded.header["package"] is not None or "defaults" in loaded.config
