"""Loads a user's own model file, and the files beside it that it imports."""

import ast
import builtins
import linecache
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from inspect import isclass
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...agents import Doubting, EstimatingAI, EstimatingHuman, SelfAssessing
from ...agents.distributions import Array
from ...agents.model import HOOKS, OPTIONAL_HOOKS, Source, declarations, names_in
from ...agents.parameters import Derived, declarations_in
from ..engine.compiling.scope import SOURCE, mistake, plain
from ..engine.setup import Setup
from ..errors import InputError

_ENTRY_POINTS = {
    *("DATA", "OPTIONS", "SIGNALS", "SEES_OUTCOME", "prepare"),
    *("REPORTS", "STAGES", "OBSERVATIONS", "METRICS", "CURVES", "DERIVATIONS", "STATISTICS"),
    *(hook for hooks in (*HOOKS.values(), *OPTIONAL_HOOKS.values()) for hook in hooks),
}
_NEVER_BESIDE = {*sys.stdlib_module_names, "trustsim", "numpy", "scipy", "numba"}


class Helper(NamedTuple):
    """A file that a user's file imports from its own folder."""

    dotted_name: str
    path: str
    text: str


@dataclass(frozen=True)
class Plugin(Source):
    """A user's Python file. It carries its text, so that a worker needs no copy of the file."""

    helpers: tuple[Helper, ...] = ()
    """The files beside it that it imports, which travel with it."""
    constants: str = ""
    """A digest of the values that its code uses, which may have come from other files."""

    @property
    def files(self) -> dict[str, str]:
        """The text of the file and of each of its helpers, by path."""
        return {self.name: str(self.text)} | {path: text for _, path, text in self.helpers}

    @property
    def module(self) -> ModuleType:
        if self not in _modules:  # on a worker
            if _constants(module := _load(self)) != self.constants:
                raise mistake(
                    self.name, None, "it loads other values in a worker. Copy the files that it reads."
                )
            _modules[self] = module
        return _modules[self]

    def mentions(self, name: str) -> bool:
        """Whether any of its files might use the field. It errs toward yes: a skipped draw reads as 0."""
        return any(re.search(rf"[.'\"]{name}\b", text) for text in self.files.values())

    def prepare(self, values: Mapping[str, Array], options: int) -> dict[str, Array]:
        """Runs the file's `prepare`, and refuses a result that leaves a derived field without a number."""
        try:
            derived = super().prepare(dict(values), options)
        except Exception as error:
            raise self.blame(error) from None
        code = getattr(vars(self.module).get("prepare"), "__code__", None)
        line = code.co_firstlineno if code else None
        if not isinstance(derived, dict):
            raise mistake(self.name, line, "prepare must return a dict of the derived values.")
        shared = declarations_in([SelfAssessing, Doubting, EstimatingHuman, EstimatingAI])
        for name in declarations((self,), Derived).keys() - shared.keys():
            if name not in derived or np.isnan(np.asarray(derived[name], dtype=float)).any():
                raise mistake(self.name, line, f"{name} is derived, so prepare must give it a number.")
        return derived

    def blame(self, error: BaseException) -> InputError:
        """Returns the error as a message at the innermost line of these files that it passed through."""
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        message = str(error)
        if isinstance(error, SyntaxError):
            frames, message = [*frames, (str(error.filename), error.lineno)], error.msg
        path, line = [(self.name, None), *(frame for frame in frames if frame[0] in self.files)][-1]
        return mistake(path, line, f"{type(error).__name__}: {message}")


_modules: dict[Plugin, ModuleType] = {}


def _is_hook(value: Any) -> bool:
    """Whether it is a function of `me`. A task that stands alone gives its hooks any names."""
    return isinstance(plain(value), FunctionType) and plain(value).__code__.co_varnames[:1] == ("me",)


def _constants(module: ModuleType) -> str:
    """Returns a digest of a file's functions and declarations, and of every value that they name."""
    seen: set[int] = set()

    def describe(value: Any, names: tuple[str, ...] = ()) -> Any:
        """Returns the value's contents as plain data. `names` are those that its user mentions."""
        value = plain(value)
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.shape, sha256(value.tobytes()).hexdigest()
        if isinstance(value, dict | list | tuple):
            return [describe(item, names) for item in (value.items() if isinstance(value, dict) else value)]
        if isinstance(value, ModuleType | type | SimpleNamespace) or is_dataclass(value):
            inside = getattr(value, "__dict__", {})
            wanted = list(inside)
            if isinstance(value, ModuleType | type):  # these hold far more than the function uses
                wanted = [name for name in names if name in inside]
            return [
                describe(inside[name], tuple(other for other in names if other != name)) for name in wanted
            ]
        if isinstance(value, FunctionType) and SOURCE in value.__globals__ and id(value) not in seen:
            seen.add(id(value))
            names = tuple(names_in(value.__code__))
            outer = [cell.cell_contents for cell in value.__closure__ or ()]
            used = [value.__globals__.get(name) for name in names]
            return describe([used, outer, value.__defaults__, value.__kwdefaults__], names)
        if to_numpy := getattr(value, "to_numpy", None):  # a pandas table
            return describe(to_numpy().tolist())
        return value if isinstance(value, int | float | str | np.generic) else None

    entries = [
        declared for entry, declared in vars(module).items() if entry in _ENTRY_POINTS or _is_hook(declared)
    ]
    entries += [
        declarations_in([vars(module)[name]])
        for name in ("Me", "Ai", "Trial")
        if isclass(vars(module).get(name))
    ]
    return sha256(repr(describe(entries)).encode()).hexdigest()


class _Package(Loader):
    """Serves one version of a user's files to Python's importer, as a package named after their text.

    So two `helpers.py` never meet, a worker needs no files, and no stale .pyc can hide an edit.
    """

    def __init__(self, plugin: Plugin) -> None:
        self.root = "trustsim_plugin_" + sha256(repr(list(plugin.files.values())).encode()).hexdigest()[:12]
        self.files = {f"{self.root}.{name}": (path, text) for name, path, text in plugin.helpers}
        self.files[f"{self.root}.main file"] = plugin.name, str(plugin.text)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if not any(f"{other}.".startswith(f"{name}.") for other in self.files):
            return None
        is_package = name not in self.files or self.files[name][0].endswith("__init__.py")
        return ModuleSpec(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ not in self.files:
            # A folder without an __init__.py has no file. An empty __file__ would break `inspect.stack`.
            return
        path, text = self.files[module.__name__]
        builtins_with_import = vars(builtins) | {"__import__": self.import_beside}
        vars(module).update({"__file__": path, SOURCE: text, "__builtins__": builtins_with_import})
        linecache.cache[path] = (len(text), None, text.splitlines(True), path)
        exec(compile(text, path, "exec"), vars(module))

    def import_beside(
        self, name: str, scope: Any = None, _: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """Reads `import helpers` as `from . import helpers`, where that file lies beside the user's."""
        if not level and self.find_spec(f"{self.root}.{name.partition('.')[0]}"):
            scope, level = {"__package__": self.root}, 1
        return builtins.__import__(name, scope, None, fromlist, level)


def _load(plugin: Plugin) -> ModuleType:
    """Runs the user's file afresh, and returns its module."""
    package = _Package(plugin)
    others = [finder for finder in sys.meta_path if getattr(finder, "root", None) != package.root]
    sys.meta_path[:] = [package, *others]  # it stays, for imports inside functions
    for name in [name for name in list(sys.modules) if name.startswith(package.root)]:
        del sys.modules[name]  # a file that they read may have changed
    try:
        return import_module(f"{package.root}.main file")
    except (Exception, SystemExit) as error:
        raise plugin.blame(error) from None


@cache
def _imports(text: str, package: str) -> list[str]:
    """Returns every dotted name that the text might import, with its parents."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return []  # loading reports it
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            above = f".{package}".rsplit(".", node.level - 1)[0] if node.level else ""
            base = f"{above}.{node.module or ''}".strip(".")
            names += [f"{base}.{alias.name}".lstrip(".") for alias in node.names]
    paths = [name.split(".") for name in names if name.partition(".")[0] not in _NEVER_BESIDE]
    return sorted({".".join(parts[: end + 1]) for parts in paths for end in range(len(parts))})


def _read(path: Path) -> str:
    return decode_source(path.read_bytes())


def _helpers(text: str, package: str, folder: Path, seen: set[str]) -> Iterator[Helper]:
    """Yields each file in the folder that the text imports, directly or through another such file."""
    for name in _imports(text, package):
        stem = folder.joinpath(*name.split("."))
        for path, within in ((stem / "__init__.py", name), (Path(f"{stem}.py"), name.rpartition(".")[0])):
            if name not in seen and path.is_file():
                seen.add(name)
                helper = Helper(name, str(path), _read(path))
                yield helper
                yield from _helpers(helper.text, within, folder, seen)


def forget_plugins() -> None:
    """Each command loads a file anew, so that an edit to it, or to anything that it reads, takes effect."""
    _loaded.cache_clear()


@cache
def _loaded(plugin: Plugin) -> Plugin:
    module = _load(plugin)
    plugin = replace(plugin, constants=_constants(module))
    _modules[plugin] = module
    return plugin


def plugin_path(name: str, folder: Path | None) -> Path:
    """Returns the file's full path, looking in the working folder and then in the config `folder`."""
    path = Path(name).expanduser()
    return (folder / path if folder and not path.exists() else path).resolve()


def read_plugin(kind: str, name: str, folder: Path | None) -> Plugin:
    """Loads the user's file `name`. `kind` is the setting that named it, for messages."""
    if not name.endswith(".py"):  # Under another name, a file of data could slip it past `refuse_unnamed`.
        raise InputError(f"{kind} takes a .py file, not {name}.")
    path = plugin_path(name, folder)
    try:
        text = _read(path)
        return _loaded(Plugin(str(path), text, tuple(_helpers(text, "", path.parent, {path.stem}))))
    except OSError as error:
        raise InputError(f"{kind}: cannot read {name} ({error.strerror}).") from None
    except (UnicodeError, SyntaxError):
        raise InputError(
            f"{kind}: {name}, or a file that it imports, is not UTF-8. Save it as that."
        ) from None


def plugins_of(setup: Setup) -> list[Plugin]:
    """Returns the users' files that a setup runs, in order of path."""
    sources = [*setup.scenario.task.layers, *(model.sources[-1] for model in setup.models)]
    return sorted(
        {source for source in sources if isinstance(source, Plugin)}, key=lambda plugin: plugin.name
    )
