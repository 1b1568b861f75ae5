"""One layer of a model or a task."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

from .distributions import Array


@dataclass(frozen=True)
class Source:
    """A module of this package. A user's file is a subclass that carries its text."""

    name: str
    text: str | None = None

    @property
    def module(self) -> ModuleType:
        return _built_in(self.name)

    def mentions(self, name: str) -> bool:
        """Whether it might use a field in a way that `names_used` cannot see."""
        return False

    def prepare(self, values: Mapping[str, Array], options: int) -> dict[str, Array]:
        prepare = getattr(self.module, "prepare", None)
        return prepare(values, options) if prepare else {}


@cache
def _built_in(name: str) -> ModuleType:
    return import_module(f".{name}", __package__)
