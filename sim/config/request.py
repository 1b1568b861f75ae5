"""One call of a command: what was typed, and the top-level options that follow from it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob

from ...scenarios.task import built_in_tasks
from ..errors import InputError, require_extra, suggest
from .catalogue import KINDS, built_in_models, choices_of, find_task, known_keys
from .covariate_sweeps import check_covariate_sweeps
from .dotted_keys import assign, references, refuse_dotted, resolved
from .groups import PRIMARY, Groups, Tree
from .manifest import NAME, read_manifest, recorded_overrides
from .options import Option
from .overrides import GROUPS, SECTIONS, Each, Interval, as_argument, flattened, read_overrides
from .plugins import forget_plugins, plugin_path
from .recorded import RECORDED, forget_studies
from .stored_code import PLUGIN_FLAG, Stored, python_files
from .tables_of_fits import with_table_of_fit

# Hydra's other spellings of the two flags.
_FLAGS = {
    "-cd": "--config-dir",
    "-cp": "--config-dir",
    "--config-path": "--config-dir",
    "-cn": "--config-name",
}
_MAY_BE_NULL = re.compile(r"scenario\.(blocks|(columns|keep|drop|scale)\..+)")


@dataclass(frozen=True)
class Request:
    """What the user asked of a command, before it is expanded into cells."""

    command: str
    declared: Mapping[str, Option]
    """The options that the command takes."""
    typed: Mapping[str, Any]
    """The settings that were given, by dotted key. Each is a value, an `Each` or an `Interval`."""
    groups: Groups
    options: Mapping[str, Any]
    """The value of every option, checked. A swept one holds its first; see `Batch.options`."""
    always_write: bool = False
    """The command line makes a folder even without `out`."""
    defaulted: frozenset[str] = frozenset()
    """The keys of `typed` that are the command's own defaults."""
    real_ai: bool = False
    """The AI's answers and confidence come from outside, so a simulated AI's need not be possible."""

    def overriding(self, changes: Mapping[str, Any], without: Sequence[str] = ()) -> "Request":
        """Returns the request with `changes` made and the keys in `without` unset.

        It is for a command that runs sweeps of its own making.
        """
        typed = {key: value for key, value in self.typed.items() if key not in without} | dict(changes)
        options = dict(self.options) | {
            key: self.declared[key].default for key in without if key in self.declared
        }
        options |= {key: first(value) for key, value in changes.items() if key in self.declared}
        return replace(self, typed=typed, options=options)

    @property
    def arguments(self) -> list[str]:
        """The request as it would be typed."""
        flags = [f"--config-dir={self.groups.folder}"] if self.groups.folder else []
        if self.groups.primary != PRIMARY:
            flags.append(f"--config-name={self.groups.primary}")
        if self.groups.is_recorded:  # Its config_dir is the file's choice, and must not pass for the user's.
            flags = [f"--config-name={self.groups.data_file}"]
        flags += [f"{PLUGIN_FLAG}={path}" for path in sorted(self.groups.named - self._typed_files)]
        return [*flags, *(as_argument(key, value, self.groups.names) for key, value in self.typed.items())]

    @property
    def _typed_files(self) -> set[Path]:
        return {plugin_path(name, self.groups.folder) for name in python_files(self.typed)}

    def tree(self, values: Mapping[str, Any]) -> Tree:
        """Returns the composed groups, with these values laid over them."""
        return _tree(self.groups, values)


def first(value: Any) -> Any:
    """Returns the first value of a sweep, the low end of a range, or a single value as it is."""
    return value.values[0] if isinstance(value, Each) else value.low if isinstance(value, Interval) else value


def _tree(groups: Groups, values: Mapping[str, Any]) -> Tree:
    tree = groups.compose({key: value for key, value in values.items() if key in groups.names})
    groups.refuse_unnamed(values, groups.data_file)
    if of_fit := with_table_of_fit(
        tree["scenario"], values.get("scenario.data", tree["scenario"].get("data"))
    ):
        tree["scenario"] = of_fit
        values = {key: value for key, value in values.items() if key != "scenario.data"}
    # Whole values first, so that a part typed before its whole is not lost.
    for key in sorted(values, key=lambda key: key.count(".")):
        if key not in groups.names:
            assign(tree, key, values[key])
    return tree


def _split_flags(arguments: Sequence[Any]) -> tuple[dict[str, str], list[str], list[Any]]:
    """Returns the flags that take one value, the files of --plugin, and the settings."""
    flags, plugins, rest, remaining = {}, [], [], flattened(arguments)
    for argument in remaining:
        if not (isinstance(argument, str) and argument.startswith("-")):
            rest.append(argument)
        elif argument == "--dry-run":
            rest.append("dry_run=true")
        elif argument not in ("-m", "--multirun"):
            name, _, value = argument.partition("=")
            if (name := _FLAGS.get(name, name)) not in (*_FLAGS.values(), PLUGIN_FLAG):
                known = [*_FLAGS.values(), PLUGIN_FLAG, "--cfg", "--dry-run", "--help", "--multirun"]
                raise InputError(
                    f"Unknown flag {name}; settings are typed as key=value. {suggest(name, known)}"
                )
            if not (value := str(value or next(remaining, ""))):
                raise InputError(f"{name} needs a value.")
            if name == PLUGIN_FLAG:
                plugins.append(value)
            elif flags.setdefault(name, value) != value:
                raise InputError(f"{name} is set twice, to {flags[name]} and to {value}. Remove one.")
    return flags, plugins, rest


def _groups_and_recorded(
    command: str, flags: Mapping[str, str], named: Sequence[str], data_file: Path | None
) -> tuple[Groups, dict[str, Any]]:
    """Returns the groups that the flags select, and the overrides of any result that they repeat."""
    folder = Path(flags["--config-dir"]).expanduser().absolute() if "--config-dir" in flags else None
    if "--config-name" not in flags:
        return Groups(folder, named=named, data_file=data_file), {}
    file = (folder or Path.cwd()) / Path(flags["--config-name"]).expanduser().with_suffix(".yaml")
    if not file.is_file():
        raise InputError(f"--config-name: there is no file {file}.")
    # By its name, since an edit can make a result's file look like a user's own.
    is_stored = file.name.lower() == NAME
    manifest = read_manifest(file.parent) if is_stored else None
    data_file = file if is_stored else data_file
    if manifest is None:
        return Groups(file.parent, file.stem, named=named, data_file=data_file), {}
    if manifest["command"] != command:
        raise InputError(f"{file} records `trustsim {manifest['command']}`, not `trustsim {command}`.")
    folder = manifest.get("config_dir") and Path(manifest["config_dir"])
    groups = Groups(
        folder, manifest.get("config_name", PRIMARY), manifest["composed"] or {}, named, data_file
    )
    return groups, recorded_overrides(manifest)


def make_request(
    command: str, declared: Mapping[str, Option], arguments: Sequence[Any], defaults: Mapping[str, str] = {}
) -> Request:
    """Reads a command's arguments, checks its options and settles its seed.

    `declared` holds the options that the command takes. `defaults` are its own choices of groups, which
    yield to the user's. What is typed overrides a save's arguments, which override those of a repeated
    result, which override the sweep of a YAML file.
    """
    forget_plugins()
    forget_studies()
    arguments = list(flattened(arguments))
    stored = next((argument for argument in arguments if isinstance(argument, Stored)), None)
    flags, plugins, rest = _split_flags([argument for argument in arguments if argument is not stored])
    given = read_overrides(rest, declared)
    named, saved = [*plugins, *python_files(given)], {}
    if stored:
        flags, _, rest = _split_flags(stored.arguments)
        saved = read_overrides(rest, declared)
    groups, recorded = _groups_and_recorded(command, flags, named, stored.path if stored else None)
    typed = _expanded(recorded | saved | given, groups, declared)
    defaulted = _defaults_that_apply(defaults, typed, groups)
    typed = defaulted | typed
    chosen = {key: first(value) for key, value in typed.items() if key in groups.names}
    typed = _expanded(read_overrides([groups.compose(chosen)["sweep"]], declared), groups, declared) | typed

    tree = _tree(groups, {key: first(value) for key, value in typed.items()})
    groups.refuse_unnamed(typed, groups.data_file)
    _refuse_unknown(typed, tree, declared, groups)
    check_covariate_sweeps(typed, tree["population"])
    options = checked_options(declared, tree)
    _check_executor(options.get("executor", "threads"), None if "executor" in given else groups.data_file)
    if options["seed"] is None:
        # Resuming takes the folder's seed.
        earlier = options["out"] and read_manifest(Path(options["out"]))
        typed["seed"] = recorded_overrides(earlier)["seed"] if earlier else secrets.randbelow(2**32)
        options["seed"] = first(typed["seed"])
    typed.setdefault("seed", options["seed"])
    return Request(command, declared, typed, groups, options, defaulted=frozenset(defaulted))


def _defaults_that_apply(
    defaults: Mapping[str, str], typed: Mapping[str, Any], groups: Groups
) -> dict[str, Any]:
    """Returns the command's defaults that neither the user nor their experiment sets."""
    taken = set(typed)
    if defaults and "experiment" in typed:
        picked = groups.compose({"experiment": first(typed["experiment"])})["choices"]
        usual = groups.compose({"scenario": picked["scenario"]})["choices"]
        usual["scenario"] = groups.compose({})["choices"]["scenario"]
        taken |= {group for group, name in picked.items() if name != usual.get(group)}
    return {key: value for key, value in defaults.items() if key not in taken}


def _check_executor(executor: Any, data_file: Path | None) -> None:
    is_address = isinstance(executor, str) and ":" in executor
    if not (is_address or isinstance(executor, Executor) or executor in ("threads", "dask")):
        raise InputError(
            f"executor must be threads, dask or an address such as tcp://HOST:8786, not {executor!r}."
        )
    if is_address and data_file:  # A scheduler's replies are unpickled.
        raise InputError(f"{data_file} cannot choose a scheduler. If you trust it, type executor={executor}.")
    if is_address or executor == "dask":
        require_extra("dask", f"executor={executor}", "distributed")


def checked_options(declared: Mapping[str, Option], tree: Tree) -> dict[str, Any]:
    """Returns the checked value of every declared option, from the tree or else its default."""
    given = {key: tree[key] for key in declared if key in tree}
    if references(given):
        given = resolved({key: option.default for key, option in declared.items()} | tree)
    return {key: option.checked(key, given.get(key, option.default)) for key, option in declared.items()}


def usable_choices(groups: Groups, group: str, typed: Mapping[str, Any]) -> list[str]:
    """Returns the group's members that can run together with what was typed.

    Some need a table, and a task with agents of its own shares no models with the others.
    """
    names = [name for name in groups.choices(group) if name != RECORDED or "scenario.data" in typed]
    chosen = str(typed.get("scenario.task", typed.get("scenario")))
    for task in built_in_tasks().values():
        if not task.standard_agents and task.name != chosen:
            names = [name for name in names if name not in choices_of(task, group)]
        elif not task.standard_agents and group in KINDS:
            return choices_of(task, group)
    return names


def _expanded(typed: Mapping[str, Any], groups: Groups, declared: Mapping[str, Option]) -> dict[str, Any]:
    """Returns the settings with globs filled in, and with lists told apart from sweeps."""
    expanded = {}
    for key, value in typed.items():
        option = declared.get(key.partition(".")[0])
        if isinstance(value, Glob):
            names = list(option.choices) if option else usable_choices(groups, key, typed)
            value = Each(tuple(value.filter(names)))
        if value is None and key.partition(".")[0] in SECTIONS and not _MAY_BE_NULL.fullmatch(key):
            raise InputError(f"{key} needs a value. Leave it out to get its default.")
        if isinstance(value, Each) and not value.values:
            raise InputError(f"{key} has no values to sweep.")
        if isinstance(value, Each | Interval) and option and not option.sweeps:
            if option.kind not in (list, dict) or isinstance(value, Interval):
                raise InputError(f"{key} takes one value, and cannot be swept.")
            value = list(value.values)
        expanded[key] = value
    if isinstance(typed.get("policy"), Glob) and not _takes_first_answers(expanded, groups):
        listening = [name for name, model in built_in_models("policy").items() if model.reads_of_answers]
        if usable := tuple(name for name in expanded["policy"].values if name not in listening):
            expanded["policy"] = Each(usable)
    return expanded


def _takes_first_answers(typed: Mapping[str, Any], groups: Groups) -> bool:
    """Whether, in the first cell, the person gives an answer that a policy could read."""
    scenario = _tree(groups, {key: first(value) for key, value in typed.items()})["scenario"]
    return find_task(scenario, groups.folder).names_answers and scenario.get("first_answer", True)


def _refuse_unknown(
    typed: Mapping[str, Any], tree: Tree, declared: Mapping[str, Option], groups: Groups
) -> None:
    """Refuses a top-level key that is no option or group. Deeper keys are checked by their builders."""
    sections = (*SECTIONS, *groups.names) if "people" in declared else ()
    # A key of the user's own is welcome as long as some ${...} refers to it.
    welcome = {*declared, *sections, *(key.partition(".")[0] for key in references(tree))}
    composed = set(tree) - {*GROUPS, "choices", "sweep", "people"}
    for key in (*typed, *composed):
        if key.startswith(("hydra.", "hydra/")):
            raise InputError(f"{key}: trustsim runs its own sweeps. Use out= and executor= instead.")
        if key.partition(".")[0] not in welcome:
            known = [*declared, *sections, *(known_keys() if sections else ())]
            same_ending = sorted(other for other in known if other.endswith(f".{key}"))
            raise InputError(
                f"Unknown setting {key}. {suggest(same_ending[0] if same_ending else key, known)}"
            )
        if key in composed:
            refuse_dotted(key)
