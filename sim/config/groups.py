"""Config groups: composes our YAML files and the user's, through Hydra."""

import shlex
import warnings
from collections.abc import Collection, Mapping
from copy import deepcopy
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from ...agents.model import Model, Source
from ...scenarios import empirical
from ..errors import InputError, one_line, suggest
from .catalogue import built_in
from .fitted_populations import FITTED_FILE, fitted_human
from .overrides import GROUPS, as_text
from .plugins import plugin_path, read_plugin
from .saved_policies import is_saved_policy, read_policy
from .stored_code import python_files
from .yaml_files import ShippedLoader, YamlFiles, reaches_other_groups

SHIPPED = Path(__file__).parents[2] / "conf"
PRIMARY = "trustsim"
_PAPER_POPULATIONS = ("ding2025", "warmsley")

Tree = dict[str, Any]
"""Nested settings, as Hydra composes them."""


class Groups:
    """The config groups that one command can choose from: ours, and those in the user's `folder`.

    Composing is the slow part of Hydra, so it is done once for each choice of groups. `primary` is the
    name of the top-level config.
    """

    def __init__(
        self,
        folder: Path | None = None,
        primary: str = PRIMARY,
        composed: Any = None,
        named: Collection[str] = (),
        data_file: Path | None = None,
    ) -> None:
        self.folder, self.primary = folder, primary
        self.named = {plugin_path(name, folder) for name in named}
        """The Python files that the user typed."""
        self.data_file = data_file
        """A file of data that has a hand in the settings. With one, only the `named` files may run."""
        self.composed: dict[str, Tree] = dict(composed or {})
        """The tree for each choice of groups. A result keeps these, to repeat without the user's files."""
        self.is_recorded = composed is not None
        if folder and not composed:
            if not folder.is_dir():
                raise InputError(f"--config-dir: there is no folder {folder}.")
            for file in (*folder.glob("*.yaml"), *folder.glob("*/*.yaml")):
                if (SHIPPED / file.relative_to(folder)).exists():
                    raise InputError(
                        f"{file} has the name of a built-in choice, which would hide it. Rename it."
                    )

    @property
    def _folders(self) -> list[Path]:
        return [SHIPPED, self.folder] if self.folder else [SHIPPED]

    @property
    def _is_shipped(self) -> bool:
        return not self.folder and self.primary == PRIMARY

    @cached_property
    def names(self) -> set[str]:
        return {file.parent.name for folder in self._folders for file in folder.glob("*/*.yaml")}

    def choices(self, group: str) -> list[str]:
        """Returns the names of the group's members."""
        homes = [folder / group for folder in self._folders]
        files = [file.relative_to(home) for home in homes for file in home.rglob("[!_]*.yaml")]
        return sorted(file.with_suffix("").as_posix() for file in files)

    @cached_property
    def _loader(self) -> ConfigLoaderImpl:
        # Hydra's public `initialize` is global, and fails inside a caller's own Hydra app.
        setup_globals()
        SourcesRegistry.instance().register(YamlFiles)
        search_path = create_config_search_path(f"{YamlFiles.scheme()}://{SHIPPED}")
        if self.folder:
            users_path = f"{YamlFiles.scheme()}://{self.folder}"
            search_path.prepend("user", users_path, SearchPathQuery(provider="schema"))
        return (ShippedLoader if self._is_shipped else ConfigLoaderImpl)(search_path)

    def compose(self, chosen: Mapping[str, Any]) -> Tree:
        """Returns the settings for a choice of each group's member, with `${...}` unresolved.

        The tree's `choices` names the member that each group ended up with, and its `sweep` holds any
        sweep that the files ask for.
        """
        key = " ".join(f"{group}={name}" for group, name in sorted(chosen.items())) or "defaults"
        if key not in self.composed:
            self.composed[key] = self._compose(chosen)
        self.refuse_unnamed({**self.composed[key], "sweep": None}, self.data_file)
        return deepcopy(self.composed[key])

    def refuse_unnamed(self, settings: Any, data_file: Path | None) -> None:
        """Refuses any Python file that the user did not type, if the settings come from a file of data."""
        for name in python_files(settings) if data_file else ():
            if (path := plugin_path(name, self.folder)) not in self.named:
                raise InputError(
                    f"{data_file} asks to run {path}, and a file of data runs no code unless you name it. "
                    f"If you trust that file, add {shlex.quote(f'--plugin={path}')}."
                )

    def _compose(self, chosen: Mapping[str, Any]) -> Tree:
        paths = {group: name for group, name in chosen.items() if self._is_path(group, name)}
        tree = self._load(chosen, paths)
        hydra = tree.pop("hydra")
        if missing := [group for group in GROUPS if not isinstance(tree.get(group), dict)]:
            raise InputError(
                f"{missing[0]} is not set. Begin your config with `defaults: [{PRIMARY}, _self_]`."
            )
        for group, path in paths.items():
            if group == "policy" and is_saved_policy(path):
                tree[group], file = read_policy(path)
                self.refuse_unnamed(tree[group], file)
            else:
                key = "source" if group == "population" else "model"
                tree[group][key] = str(Path(path).expanduser().absolute())
        picked = {group: name for group, name in hydra["runtime"]["choices"].items() if group in self.names}
        population = self.folder and self.folder / "population" / f"{picked.get('population')}.yaml"
        if population and population.is_file() and reaches_other_groups(population):
            self.data_file = self.data_file or population
        if "population" not in chosen:
            self._suit_population(tree, picked)
        elif "human" not in chosen:
            self._suit_human(tree, picked, chosen["population"], is_folder="population" in paths)
        return tree | {"choices": picked | paths, "sweep": hydra["sweeper"]["params"] or {}}

    def _load(self, chosen: Mapping[str, Any], paths: Collection[str]) -> Any:
        """Returns Hydra's composition. A group in `paths` gets the placeholder member `_path`."""
        overrides = [
            f"{'' if group in GROUPS else '+'}{group}={'_path' if group in paths else name!r}"
            for group, name in chosen.items()
        ]
        if not self._is_shipped:
            return self._through_hydra(overrides)
        return deepcopy(_load_shipped(tuple(overrides)))

    def _through_hydra(self, overrides: list[str]) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                config = self._loader.load_configuration(
                    self.primary, overrides, RunMode.RUN, from_shell=False
                )
            return OmegaConf.to_container(config)
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError, OSError) as error:
            reason = f"{error} {error.__cause__ or ''}".split("Config search path")[0]
            raise InputError(f"{' '.join(overrides) or self.primary}: {one_line(reason)}") from None

    def _suit_human(self, tree: Tree, picked: dict[str, str], population: str, is_folder: bool) -> None:
        """Where the user chose a fitted population and no human, picks a human that it describes."""
        if is_folder:
            source = tree["population"]["source"]
            tree["human"], picked["human"] = fitted_human(source)
            self.refuse_unnamed(tree["human"], Path(source, FITTED_FILE))
        elif population == "empirical" and not self._has_studies(tree):
            tree["human"], picked["human"] = {"model": empirical.DEFAULT_HUMAN}, empirical.DEFAULT_HUMAN

    def _has_studies(self, tree: Tree) -> bool:
        """Whether the chosen human was fitted to real studies. An unknown name is refused later."""
        name = str(tree["human"].get("model"))
        if name.endswith(".py"):
            self.refuse_unnamed(name, self.data_file)
            source = read_plugin("human", name, self.folder)
        elif name in built_in("human"):
            source = Source(f"humans.{name}")
        else:
            return False
        return empirical.has_studies(Model("human", name, (source,)))

    def _suit_population(self, tree: Tree, picked: dict[str, str]) -> None:
        """Where the user chose no population, swaps the scenario's for one that suits the human.

        A human that was fitted to real studies gets the empirical population, and any other gets Ding's.
        What a user's file adds to the population is kept.
        """
        old = picked.get("population")
        if old not in ("empirical", *_PAPER_POPULATIONS) or self._has_studies(tree) == (old == "empirical"):
            return
        new = _PAPER_POPULATIONS[0] if old == "empirical" else "empirical"
        replaced, suited = (Groups()._load({"population": name}, ())["population"] for name in (old, new))
        # How well people see belongs to the task.
        kept = {
            key: value
            for key, value in tree["population"].items()
            if key == "sigma_h" or value != replaced.get(key)
        }
        if "source" not in kept:
            tree["population"], picked["population"] = suited | kept, new

    def _is_path(self, group: str, name: Any) -> bool:
        """Whether the choice is a user's file or folder. One that is no known name either is refused."""
        choices = self.choices(group)
        if name in choices:
            return False
        if group == "population" and Path(str(name)).expanduser().is_dir():
            return True
        if group in ("human", "ai", "policy") and str(name).endswith(".py"):
            return True
        if group == "policy" and is_saved_policy(name):
            return True
        if isinstance(name, list):
            raise InputError(
                f"{group} takes a name, not a [list]. To sweep it, write {group}={as_text(name)[1:-1]}."
            )
        if self.folder and (file := self.folder / group / f"{name}.yml").is_file():
            raise InputError(f"{file} is not read. Rename it to end in .yaml.")
        sentences = [f"{group} cannot be {name!r}.", suggest(str(name), choices)]
        if group == "population":
            sentences.append("A fit's result folder will do too.")
        if group == "policy":
            sentences.append("A file that `optimize` saved will do too, as in tuned/policy.yaml.")
        elif not self.folder:
            sentences.append("Your own YAML needs --config-dir.")
        raise InputError(" ".join(sentences))


@cache
def _load_shipped(overrides: tuple[str, ...]) -> Tree:
    """Our own files do not change, so a loop of Python calls pays for Hydra once."""
    return Groups()._through_hydra(list(overrides))
