"""Records what a result came from, and says how a new request differs from it."""

import json
import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import Any

from .... import __version__  # pyright: ignore[reportMissingImports]
from ...config.manifest import FORMAT_VERSION, recorded_overrides, storable
from ...config.overrides import SECTIONS, Each, as_text
from ...config.plan import Plan
from ...config.plugins import plugins_of
from ...config.request import Request, first
from ...config.setups import filled_in, interpolated

ROOT = Path(__file__).parents[3]
LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "pandas")
EXEMPT = ("sim/frontends/", "sim/workflows/explore/", "sim/reports/")  # They have no part in any cell.
AND = " and "


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


@cache
def package_code() -> dict[str, str]:
    """Returns a digest of every file that may have a hand in a cell's results."""
    files = [file for folder in ("agents", "scenarios", "sim") for file in (ROOT / folder).rglob("*.py")]
    names = [file.relative_to(ROOT).as_posix() for file in sorted(files) if file.name != "report.py"]
    return {name: _digest((ROOT / name).read_text("utf-8")) for name in names if not name.startswith(EXEMPT)}


def changed_code(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Names the files that differ. Adding a model, in the package or as a plug-in, is no change."""
    names = [*old, *(name for name in new if name.startswith("sim/") and name not in old)]
    return [name for name in names if old.get(name) != new.get(name) and ("/" in name or name in new)]


def plugin_code(plan: Plan) -> dict[str, str]:
    """Returns a digest of each plug-in's text, and of the functions that it imports."""
    from ...engine.compiling.translate import translate

    code = {}
    distinct = {(batch.setup.scenario.task, *batch.setup.models): batch.setup for batch in plan.batches}
    for setup in distinct.values():
        functions = [stage.function for stage in setup.scenario.task.stages]
        functions += [hook for model in setup.models for hook in model.hooks.values()]
        for plugin in plugins_of(setup):
            used = [
                function
                for function in functions
                if any(function is value for value in vars(plugin.module).values())
            ]
            compiled = sorted(translate(f).digest for f in used if "model" not in signature(f).parameters)
            parts = list(plugin.files.values()), plugin.constants, compiled
            code[Path(plugin.name).name] = _digest(repr(parts))
    return code


@cache
def environment() -> str:
    """This process's libraries and kind of CPU, as JSON. Either can change a result's last digits."""
    from llvmlite.binding import get_host_cpu_name

    cpu = f"{platform.machine()} {os.environ.get('NUMBA_CPU_NAME') or get_host_cpu_name()}"
    versions = {"trustsim": __version__} | {name: version(name) for name in LIBRARIES}
    return json.dumps(versions | {"python": platform.python_version(), "cpu": cpu})


def combined(environments: Iterable[str]) -> str:
    """Merges environments into one that names every version in them, as in `2.3.1 and 2.4.6`."""
    first, *others = environments
    if not others:
        return first
    by_library: dict[str, set[str]] = {}
    for text in (first, *others):
        for name, versions in json.loads(text).items():
            by_library.setdefault(name, set()).update(versions.split(AND))
    return json.dumps({name: AND.join(sorted(versions)) for name, versions in by_library.items()})


def make_manifest(request: Request) -> dict[str, Any]:
    """Returns the contents of config.yaml.

    Its sections show the first cell's settings in full. `overrides` and `composed` repeat the run.
    """
    declared = request.declared
    operational = {key for key, option in declared.items() if option.operational}
    typed = {key: value for key, value in request.typed.items() if key not in operational}
    paths = {key: request.options[key] for key in typed if key in declared and declared[key].kind is Path}
    tree = request.tree({key: first(value) for key, value in typed.items()})
    sections = filled_in(request, interpolated(request, tree)) if "people" in declared else {}
    return storable(
        {
            "format_version": FORMAT_VERSION,
            "command": request.command,
            "versions": json.loads(environment()),
            **{key: value for key, value in request.options.items() if key not in operational},
            "overrides": typed | paths,
            **{key: sections[key] for key in ("choices", *SECTIONS) if key in sections},
            "config_dir": request.groups.folder and str(request.groups.folder),
            "config_name": request.groups.primary,
            "composed": request.groups.composed,
        }
    )


def _leaves(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict) and "dist" not in node:
        for key, child in node.items():
            yield from _leaves(child, f"{path}.{key}")
    else:
        yield path, node


def _settings(manifest: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Returns every setting's values."""
    settings = {key: [name] for key, name in manifest.get("choices", {}).items()}
    settings |= {
        key: [value] for section in SECTIONS for key, value in _leaves(manifest.get(section, {}), section)
    }
    settings |= {key: [manifest[key]] for key in options if key in manifest}
    for key, value in recorded_overrides(manifest).items():
        settings[key] = list(value.values) if isinstance(value, Each) else [value]
    return settings


def changed_settings(
    old: Mapping[str, Any], new: Mapping[str, Any], options: Mapping[str, Any], ignored: str = ""
) -> list[str]:
    """Describes each setting that has lost a value that it had, with the typed ones first."""
    before, after = _settings(old, options), _settings(new, options)
    changes = []
    for key in dict.fromkeys([*new["overrides"], *old["overrides"], *before]):
        was, now = before.get(key, [None]), after.get(key, [None])
        if key != ignored and not _comparable(was) <= _comparable(now):
            changes.append(f"{key} was {_short(was)} and is now {_short(now)}")
    return changes


def _comparable(values: list[Any]) -> set[Any]:
    """Numbers stay numbers, so that 1 is 1.0."""
    return {value if isinstance(value, int | float) else as_text(value) for value in values}


def _short(values: list[Any]) -> str:
    text = ",".join(map(as_text, values))
    if text == "null":
        return "not set"
    return text if len(text) <= 60 else f"{text[:40]}… ({len(values):,} values)"
