"""A model: files of parameters, state and hooks, layered so that each adds to the one before."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from inspect import get_annotations, unwrap
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .distributions import Array, Distribution
from .humans._study import STANDARD_STUDY, Study
from .parameters import DataFile, Derived, Parameter, Scratch, State, declarations_in
from .source import Source
from .views import Responding

HOOKS = {
    "human": ("start", "believe", "weigh_signal", "choose", "stray", "learn", "remember", "rate_trust"),
    "ai": ("start", "answer", "assess"),
    "policy": ("start", "signal", "observe"),
}
OPTIONAL_HOOKS = {"ai": ("item_level", "runner_up"), "policy": ("respond", "update_all")}
FOLDERS = {"human": "humans", "ai": "ais", "policy": "policies", "choice": "choices"}


OPTIONAL = {"optional": True}
"""Marks a setting that is part of a condition's identity only where it is not the default."""


class Returns(NamedTuple):
    kind: str
    """`probability`, `claim` (that, or SILENT), `response` (a claim, WITHHOLD or OVERRULE), `verdict`
    (true or false) or `finite` (any number)."""
    wanted: str


RETURNS = {
    "believe": Returns("probability", "a probability from 0 to 1"),
    "choose": Returns("probability", "a probability from 0 to 1"),
    "weigh_signal": Returns("probability", "a probability from 0 to 1"),
    "stray": Returns("probability", "a probability from 0 to 1"),
    "rate_trust": Returns("probability", "a share from 0 to 1"),
    "assess": Returns("probability", "a confidence from 0 to 1"),
    "signal": Returns("claim", "ASK, CONFIDENT, SILENT or a confidence from 0 to 1"),
    "respond": Returns("response", "WITHHOLD, OVERRULE, ASK, CONFIDENT, SILENT or a confidence from 0 to 1"),
    "answer": Returns("verdict", "True or False; to be right with probability p, return trial.ai_draw < p"),
    "incline": Returns("finite", "the log odds of the weight on advice"),
    "ignore_chance": Returns("probability", "a probability from 0 to 1"),
    "keep_chance": Returns("probability", "a probability from 0 to 1"),
    "adopt_chance": Returns("probability", "a probability from 0 to 1"),
    "estimation_error": Returns("finite", "an error, in SDs of the true values"),
    "interval_width": Returns("finite", "a width, in SDs of the true values"),
}


EVIDENCE = Source("ais._evidence")
"""The layer that gives an adviser its confidence, unless the adviser has an `assess` of its own."""


@cache
def declarations(sources: tuple[Source, ...], kind: type) -> dict[str, Any]:
    """The fields of `me` of one kind, by name. Do not change the result: it is shared."""
    classes = [source.module.Me for source in sources if hasattr(source.module, "Me")]
    return {name: item for name, item in declarations_in(classes).items() if isinstance(item, kind)}


@dataclass(frozen=True)
class Model:
    """A human, AI or policy: a stack of layers, of which the last source is its own file."""

    kind: str
    name: str
    sources: tuple[Source, ...]
    extensions: tuple[Source, ...] = ()
    """A task's files, which add fields and no hooks."""
    study: tuple[Source, ...] = ()
    """In a fit, the parameters of the study that are estimated beside the person's."""
    task_study: Study = STANDARD_STUDY
    """The layer with those parameters, for the task that the model was found for."""
    task_hooks: tuple[str, ...] | None = None
    """The names of its hooks, where its task has its own in place of the standard ones."""

    @property
    def layers(self) -> tuple[Source, ...]:
        """Every layer, in the order in which later ones override earlier ones."""
        return (*self.sources[:-1], *self.extensions, self.sources[-1], *self.study)

    @property
    def me(self) -> type:
        """The class of the last layer that declares one."""
        return self.declared("Me")

    @property
    def bias(self) -> str | None:
        """The name of the parameter that is a person's bias toward relying. A model's own comes first."""
        names = [name for name, parameter in self.parameters.items() if parameter.is_bias and self.uses(name)]
        return names[-1] if names else None

    def declared(self, name: str, default: Any = None) -> Any:
        """The last layer's value of a module-level name."""
        layers = (vars(source.module) for source in reversed(self.sources))
        return next((layer[name] for layer in layers if name in layer), default)

    def defines(self, hook: str) -> bool:
        """Whether the model's own file has the hook, as opposed to a shared layer."""
        return hasattr(self.sources[-1].module, hook)

    def inherits(self, base: type) -> bool:
        """Whether its `Me` is a subclass of this one."""
        return issubclass(getattr(self.sources[-1].module, "Me", object), base)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return declarations(self.layers, Parameter)

    @property
    def state(self) -> dict[str, State]:
        return declarations(self.layers, State)

    @property
    def shown_state(self) -> list[str]:
        """The state that tables show: all but what every standard human has."""
        shared = declarations((Source("humans._common"),), State) if self.task_hooks is None else ()
        return [name for name in self.state if name not in shared]

    @property
    def scratch(self) -> dict[str, Scratch]:
        return declarations(self.layers, Scratch)

    @property
    def derived(self) -> dict[str, Derived]:
        return declarations(self.layers, Derived)

    @property
    def data_file(self) -> DataFile | None:
        return self.declared("DATA")

    @property
    def hooks(self) -> dict[str, Callable[..., Any]]:
        """By name, the function that the last layer to define it gives."""
        if self.task_hooks is not None:
            return {name: self.declared(name) for name in self.task_hooks}
        optional = [name for name in OPTIONAL_HOOKS.get(self.kind, ()) if self.declared(name)]
        return {name: self.declared(name) for name in (*HOOKS[self.kind], *optional)}

    @property
    def reads_of_answers(self) -> list[str]:
        """What a policy's `respond` reads of the two members' answers. To overrule, it must compare them."""
        named = names_used(self.declared("respond"))
        named |= {"agreed"} if "OVERRULE" in named else set()
        return [field for field in get_annotations(Responding) if field in named]

    def prepare(
        self, values: Mapping[str, Array], options: int, levels: Sequence[Array] | None = None
    ) -> dict[str, Array]:
        """Each layer's `prepare`, last first: NumPy work that is done once, outside the trial loop.

        An adviser's confidence is then calibrated to the difficulties in `levels`, or to the standard mix.
        """
        prepared = dict(values)
        for source in reversed(self.layers):
            prepared.update(source.prepare(prepared, options))
        if EVIDENCE in self.sources:
            options = self.declared("OPTIONS", options)
            if levels is None:
                accuracy = prepared["accuracy"]
            else:
                accuracy = self.declared("accuracy_on_levels")(prepared, levels, options)
            prepared |= EVIDENCE.module.calibrated_to(accuracy, values.get("auroc"), options)
        return prepared

    def uses(self, parameter: str) -> bool:
        """Whether a hook or a `prepare` names the parameter. A task's stages may use others."""
        prepares = [source.module.prepare for source in self.layers if hasattr(source.module, "prepare")]
        keys = {key for prepare in prepares for key in unwrap(prepare).__code__.co_consts}
        return self.reads(parameter) or parameter in keys

    def reads(self, field: str, hooks: Iterable[str] | None = None) -> bool:
        """Whether these hooks, or any, name the field, so that what nobody reads need not be drawn."""
        called = [hook for name, hook in self.hooks.items() if hooks is None or name in hooks]
        return any(field in names_used(hook) for hook in called) or self.sources[-1].mentions(field)


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that a function names."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


@cache
def names_used(function: Any) -> frozenset[str]:
    """The globals and attributes that a function names, or that any function does which it names."""
    used: set[str] = set()
    seen, waiting = set(), [function]
    while waiting:
        function = waiting.pop()
        if not isinstance(function, FunctionType) or function in seen:
            continue
        seen.add(function)
        names = list(names_in(function.__code__))
        used.update(names)
        for value in map(function.__globals__.get, names):
            waiting += [vars(value).get(name) for name in names] if isinstance(value, ModuleType) else [value]
    return frozenset(used)


@dataclass(frozen=True, eq=False)
class PerCell:
    """A swept number: one value for each cell of a batch."""

    values: Array


@dataclass(frozen=True, eq=False)
class PerPerson:
    """A listed population: person k takes entry k, and the list repeats."""

    values: Array


@dataclass(frozen=True, eq=False)
class Shift:
    """Moves each person's own value, on the scale on which the parameter's prior is normal."""

    by: float | PerCell


Value = float | PerCell | PerPerson | Distribution


@dataclass(frozen=True, eq=False)
class Agent:
    """A model with values for its parameters."""

    model: Model
    values: Mapping[str, Value]
    data: Array | None = None
    item_names: Any = field(default=None, metadata=OPTIONAL)
    """An Arrow array with the names of the items in its data, where the file gives them."""
    shifts: Mapping[str, Shift] = field(default_factory=dict)
    """How far some of a human's values are moved, throughout the scenario."""

    @property
    def item_outcomes(self) -> Array | None:
        """Whether it is right on each of its items, for an AI that brings items to deal."""
        file = self.model.data_file
        return self.model.declared("item_outcomes")(self.data) if file and file.dealt else None

    @property
    def item_scale(self) -> str | None:
        """`difficulty` or `human_accuracy`, for an AI whose items say how hard they are for people."""
        scale = self.model.declared("item_scale")
        return scale and scale(self.data)
