"""A model: files of parameters, state and hooks, layered so that each adds to the one before."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .distributions import Array, Distribution
from .parameters import DataFile, Parameter

HOOKS = {
    "human": ("start", "believe", "choose", "learn", "remember"),
    "ai": ("start", "answer", "assess"),
    "policy": ("start", "signal", "observe"),
}
OPTIONAL_HOOKS = {"ai": ("item_level",), "policy": ("update_all",)}
FOLDERS = {"human": "humans", "ai": "ais", "policy": "policies", "choice": "choices"}


@dataclass(frozen=True)
class Source:
    """A module of this package. A user's file is a subclass that carries its text."""

    name: str
    text: str | None = None

    @property
    def module(self) -> ModuleType:
        return _built_in(self.name)


@cache
def _built_in(name: str) -> ModuleType:
    return import_module(f".{name}", __package__)


@dataclass(frozen=True)
class Model:
    kind: str
    name: str
    sources: tuple[Source, ...]

    def declared(self, name: str, default: Any = None) -> Any:
        """The last layer's value of a module-level name."""
        layers = (vars(source.module) for source in reversed(self.sources))
        return next((layer[name] for layer in layers if name in layer), default)

    def _merged(self, name: str) -> dict[str, Any]:
        return {k: v for source in self.sources for k, v in getattr(source.module, name, {}).items()}

    @property
    def parameters(self) -> dict[str, Parameter]:
        return self._merged("PARAMETERS")

    @property
    def state(self) -> dict[str, str]:
        """What the agent carries from trial to trial, with meanings. It starts at zero."""
        return self._merged("STATE")

    @property
    def scratch(self) -> dict[str, str]:
        """Working values, which are not recorded."""
        return self._merged("SCRATCH")

    @property
    def derived(self) -> dict[str, str]:
        """What `prepare` computes from the parameters before a run."""
        return self._merged("DERIVED")

    @property
    def data_file(self) -> DataFile | None:
        return self.declared("DATA")

    @property
    def hooks(self) -> dict[str, Callable[..., Any]]:
        optional = [name for name in OPTIONAL_HOOKS.get(self.kind, ()) if self.declared(name)]
        return {name: self.declared(name) for name in (*HOOKS[self.kind], *optional)}

    def prepare(self, values: Mapping[str, Array], options: int) -> dict[str, Array]:
        """Each layer's `prepare`, last first: NumPy work that is done once, outside the trial loop."""
        prepared = dict(values)
        for source in reversed(self.sources):
            if prepare := getattr(source.module, "prepare", None):
                prepared.update(prepare(prepared, options))
        return prepared

    def reads(self, field: str) -> bool:
        """Whether any hook names this field, so that what nobody reads need not be drawn."""
        return field in _names_used(self)


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function names."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


@cache
def _names_used(model: Model) -> frozenset[str]:
    seen: set[FunctionType] = set()

    def visit(function: Any) -> Iterator[str]:
        if isinstance(function, FunctionType) and function not in seen:
            seen.add(function)
            used = list(names_in(function.__code__))
            for name in used:
                yield name
                value = function.__globals__.get(name)
                inside = [vars(value).get(other) for other in used] if isinstance(value, ModuleType) else []
                for callee in (value, *inside):
                    yield from visit(callee)

    return frozenset(name for hook in model.hooks.values() for name in visit(hook))


@dataclass(frozen=True, eq=False)
class PerCell:
    """A swept number: one value for each cell of a batch."""

    values: Array


@dataclass(frozen=True, eq=False)
class PerPerson:
    """A listed population: person k takes entry k, and the list repeats."""

    values: Array


Value = float | PerCell | PerPerson | Distribution


@dataclass(frozen=True, eq=False)
class Agent:
    """A model with values for its parameters."""

    model: Model
    values: Mapping[str, Value]
    data: Array | None = None

    @property
    def item_scale(self) -> str | None:
        """`difficulty` or `human_accuracy`, for an AI whose items say how hard they are for people."""
        scale = self.model.declared("item_scale")
        return scale and scale(self.data)
