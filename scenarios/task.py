"""A task: what happens on a trial, what an experiment records of it, and what a run measures.

A task's file declares any of `Trial`, `STAGES`, `OBSERVATIONS`, `METRICS` and `CURVES`, and `Me` for what it
adds to each person. A user's file adds to a built-in task's, name by name. See docs/own-tasks.md.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

from ..agents.model import Model, Source, names_used
from ..agents.parameters import declarations_in
from .fields import Draw, Field, Sum
from .metrics import Metric
from .observations import Observation


@dataclass(frozen=True)
class Stage:
    """One step of a trial: a function that is compiled, and run for every simulated person.

    It asks for what it needs by its arguments' names: `trial`; `me` and `model`, the agent's fields and
    hooks; `data`; or, to loop over people itself, `state` and `count`. Any other argument is a view for a
    hook, with the fields of the class that annotates it.
    """

    function: Callable[..., None]
    agent: Literal["human", "ai", "policy"] | None = None
    _: KW_ONLY
    at: Literal["trial", "start", "change"] = "trial"
    """It runs on each trial, when its agent starts afresh, or when the agent carries on through a change."""
    solo: bool = False
    """Whether it runs on trials without an AI too."""
    when: Callable[[Any], Any] | None = None
    """Says, from the `Block`, whether it runs."""
    using: Callable[[Model], Any] | None = None
    """Says, from its agent's model, whether it runs."""
    gives: str | None = None
    """The one field that it exists for. It is skipped where that is supplied, or where nothing reads it."""
    data: Callable[[Any], Any] | None = None
    """Gives its `data` from the `Block`, in place of the agent's."""
    before: str | None = None
    """The stage to go before. By default it goes last, or replaces the stage of its own name."""

    @property
    def name(self) -> str:
        return self.function.__name__

    def serves(self, model: Any) -> bool:
        return not self.using or bool(self.using(model))


class TaskSource(Source):
    @property
    def module(self) -> ModuleType:
        return import_module(f".{self.name}", f"{__package__}.tasks")


@dataclass(frozen=True)
class Task:
    """The properties are shared between calls, so do not change them."""

    sources: tuple[Source, ...] = (TaskSource("delegation"),)
    """Built-in tasks, and then any file. Each extends the one before."""
    measures: tuple[Source, ...] = ()
    """Files of further metrics. They watch the trials, and change none."""

    @property
    def layers(self) -> tuple[Source, ...]:
        return (*self.sources, *self.measures)

    @property
    def extended(self) -> bool:
        """Whether a user's file changes what happens on a trial."""
        return bool(self.files)

    @property
    def files(self) -> tuple[Source, ...]:
        return tuple(source for source in self.sources if source.text is not None)

    @property
    def traits(self) -> tuple[Source, ...]:
        """The built-in layers that add parameters to each person."""
        return tuple(own for own in self.sources if own.text is None and hasattr(own.module, "Me"))

    def adding(self, *names: str) -> "Task":
        """With further built-in layers, beneath any file."""
        built_in = [source for source in self.sources if source.text is None]
        return replace(self, sources=(*built_in, *map(TaskSource, names), *self.files))

    def includes(self, name: str) -> bool:
        """Whether it is, or extends, this built-in task."""
        return TaskSource(name) in self.sources

    @property
    def counterpart(self) -> str | None:
        """The label that says which of several AIs the person faces."""
        return next(filter(None, (getattr(layer.module, "COUNTERPART", None) for layer in self.layers)), None)

    @property
    def advises(self) -> bool:
        """Whether the person sees the AI's answer, which must then be the one that it finds likeliest."""
        return any(getattr(layer.module, "ADVISES", False) for layer in self.layers if layer.text is None)

    @property
    def fields(self) -> dict[str, Field]:
        return _fields(self.layers, Field)

    @property
    def draws(self) -> dict[str, Draw]:
        return _fields(self.layers, Draw)

    @property
    def sums(self) -> dict[str, Sum]:
        return _fields(self.layers, Sum)

    @property
    def stages(self) -> list[Stage]:
        return _stages(self.layers)

    @property
    def observations(self) -> dict[str, Observation]:
        """By field, in the order of a trial table's columns."""
        return _merged(self.layers, "OBSERVATIONS")

    @property
    def metrics(self) -> dict[str, Metric]:
        return _merged(self.layers, "METRICS")

    @property
    def curves(self) -> dict[str, str]:
        """The means over people to keep for each trial: by name, a flag or a share."""
        return _merged(self.layers, "CURVES")

    def observed(self, kind: Any) -> dict[str, Any]:
        """The observations of one kind."""
        return {name: each for name, each in self.observations.items() if isinstance(each, kind)}

    def reads(self, field: str) -> bool:
        """Whether a stage needs the field, beyond the one that gives it."""
        named = any(field in names_used(stage.function) for stage in self.stages if stage.gives != field)
        return named or field in self.curves.values() or any(layer.mentions(field) for layer in self.layers)


DELEGATION = Task()
ADVICE = Task((*DELEGATION.sources, TaskSource("advice")))
SETS = Task((*DELEGATION.sources, TaskSource("sets")))
BUILT_IN = {"delegation": DELEGATION, "advice": ADVICE, "sets": SETS}


@cache
def _merged(layers: tuple[Source, ...], name: str) -> dict[str, Any]:
    return {key: value for layer in layers for key, value in getattr(layer.module, name, {}).items()}


@cache
def _fields(layers: tuple[Source, ...], kind: type) -> dict[str, Any]:
    classes = [layer.module.Trial for layer in layers if hasattr(layer.module, "Trial")]
    built_in, found = declarations_in(layer.module.Trial for layer in layers if layer.text is None), {}
    for name, item in declarations_in(classes).items():
        if isinstance(item, kind):
            # A field that is read before it is set must not hold some other person's value.
            found[name] = replace(item, carried=True) if kind is Field and name not in built_in else item
    return found


@cache
def _stages(layers: tuple[Source, ...]) -> list[Stage]:
    stages: list[Stage] = []
    for layer in layers:
        for stage in getattr(layer.module, "STAGES", ()):
            names = [other.name for other in stages]
            if stage.name in names:
                stages[names.index(stage.name)] = stage
            else:
                stages.insert(names.index(stage.before) if stage.before else len(stages), stage)
    return stages
