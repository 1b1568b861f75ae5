"""A task: what happens on a trial, what an experiment records of it, and what a run measures.

A task is a stack of layers. Each is a module, and a later one adds to the earlier ones name by name. The
properties of `Task` say what a layer may declare, and docs/own-tasks.md says how to write one.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, Literal, NamedTuple

from ..agents.model import Model, Source, names_used
from ..agents.parameters import Fields, Parameter, declarations_in
from .display import Display
from .fields import Draw, Field, ItemDraw, Sum
from .metrics import Metric
from .observations import Decision, Derivation, Number, Observation, Rating
from .statistics import Histogram, Statistic
from .table_rules import TableRules

AGENT_CLASSES = {"human": "Me", "ai": "Ai"}
"""The class in which a task that stands alone declares each agent's parameters and state."""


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
        """Whether it runs for an agent with this model."""
        return not self.using or bool(self.using(model))


class Chance(NamedTuple):
    """How well a person who only guesses does."""

    column: str
    """The flag that says whether the person's own answer is right."""
    level: Callable[[int], float]
    """Gives the probability that a guess is right, from the number of options."""


class TaskSource(Source):
    """A module of `scenarios.tasks`."""

    @property
    def module(self) -> ModuleType:
        return import_module(f".{self.name}", f"{__package__}.tasks")


@dataclass(frozen=True, kw_only=True)
class Role(Source):
    """What a task that stands alone declares of one kind of agent, as the first layer of its models."""

    root: Source
    kind: str

    @property
    def module(self) -> ModuleType:
        return _role_module(self)

    def mentions(self, name: str) -> bool:
        return self.root.mentions(name)


@dataclass(frozen=True)
class Task:
    """The properties are shared between calls, so do not change them."""

    sources: tuple[Source, ...] = (TaskSource("delegation"),)
    """The layers that make the trial. The first stands alone, and each other extends the one before."""
    measures: tuple[Source, ...] = ()
    """Files of further metrics. They watch the trials, and change none."""

    # Its layers.

    @property
    def layers(self) -> tuple[Source, ...]:
        return (*self.sources, *self.measures)

    @property
    def name(self) -> str:
        """The name of the last layer that is a task in its own right, which says so by declaring EXTENDS."""
        return [_name_of(layer) for layer in self.sources if hasattr(layer.module, "EXTENDS")][-1]

    @property
    def files(self) -> tuple[Source, ...]:
        """The users' files among its sources."""
        return tuple(source for source in self.sources if source.text is not None)

    @property
    def extensions(self) -> tuple[Source, ...]:
        """The users' files that extend another task."""
        return tuple(source for source in self.sources[1:] if source.text is not None)

    @property
    def extended(self) -> bool:
        """Whether a user's file has a say in what happens on a trial."""
        return bool(self.files)

    @property
    def traits(self) -> tuple[Source, ...]:
        """The further built-in layers that add parameters to each person."""
        return tuple(each for each in self.sources[1:] if each.text is None and hasattr(each.module, "Me"))

    def under(self, occasion: str) -> "Task":
        """The task with the built-in layers that its LAYERS name for an occasion, beneath any extension.

        The occasions are `classes`, `two_classes`, `recorded`, `handover`, `items` and `recorded_items`.
        """
        beneath = [source for source in self.sources if source not in self.extensions]
        added = map(TaskSource, _merged(self.layers, "LAYERS").get(occasion, ()))
        return replace(self, sources=(*dict.fromkeys([*beneath, *added]), *self.extensions))

    def declared(self, name: str, default: Any = None) -> Any:
        """The last layer's value of a module-level name."""
        return _latest(self.sources, name, default)

    # The trial.

    @property
    def fields(self) -> dict[str, Field]:
        return _fields(self.layers, Field)

    @property
    def draws(self) -> dict[str, Draw]:
        return _fields(self.layers, Draw)

    @property
    def item_draws(self) -> dict[str, ItemDraw]:
        return _fields(self.layers, ItemDraw)

    @property
    def takes_items(self) -> bool:
        """Whether its LAYERS say what items change on a trial."""
        return "items" in _merged(self.layers, "LAYERS")

    @property
    def sums(self) -> dict[str, Sum]:
        return _fields(self.layers, Sum)

    @property
    def stages(self) -> list[Stage]:
        return _stages(self.layers)

    @property
    def settings(self) -> tuple[str, ...]:
        """SETTINGS: which it reads of difficulty, feedback, payoffs, options, advisers and the like."""
        return (*self.declared("SETTINGS", ()), *self.scenario_parameters)

    @property
    def scenario_parameters(self) -> dict[str, Parameter]:
        """SCENARIO: the task's own numbers among the scenario's settings, for `Block.task_settings`."""
        return _merged(self.sources, "SCENARIO")

    def fault_in(self, block: Any) -> str | None:
        """What its function `fault_in` says against a block's settings, if anything."""
        return self.declared("fault_in", _no_fault)(block)

    @property
    def unread_settings(self) -> set[str]:
        """The settings that every scenario has, and that this task has no use for."""
        unread = {"difficulty", "feedback", "payoffs", "options"} - set(self.settings)
        return unread | {"stakes"} if "payoffs" in unread else unread

    @property
    def counterpart(self) -> str | None:
        """COUNTERPART: the label that says which of several AIs the person faces."""
        return self.declared("COUNTERPART")

    @property
    def names_answers(self) -> bool:
        """NAMES_ANSWERS: whether an answer is one of `scenario.options`, and not just right or wrong."""
        return self.declared("NAMES_ANSWERS", False)

    def reads(self, field: str) -> bool:
        """Whether a stage needs the field, beyond the one that gives it."""
        named = any(field in names_used(stage.function) for stage in self.stages if stage.gives != field)
        return named or field in self.curves.values() or any(layer.mentions(field) for layer in self.layers)

    def reads_parameter(self, name: str, model: Model) -> bool:
        """Whether this model of the person, or a stage, draw or observation, reads the parameter."""
        observations = list(self.observations.values())
        observations += [rival for each in observations if (rival := getattr(each, "rival", None))]
        functions = [stage.function for stage in self.stages]
        functions += [part for each in observations for part in vars(each).values() if callable(part)]
        return (
            name in model.task_study.parameters
            or model.uses(name)
            or any(name in names_used(function) for function in functions)
            or any(draw.scaled_by == name for draw in self.draws.values())
        )

    # Its agents.

    @property
    def standard_agents(self) -> bool:
        """STANDARD_AGENTS: whether its humans, AIs and policies have the hooks of docs/own-models.md."""
        return self.declared("STANDARD_AGENTS", False)

    @property
    def shares_errors(self) -> bool:
        """SHARES_ERRORS: whether its AIs have an `error_correlation`, for a fit to estimate."""
        return self.declared("SHARES_ERRORS", self.standard_agents)

    @property
    def hooks(self) -> Mapping[str, tuple[str, ...]]:
        """HOOKS: without the standard agents, the functions that a model of each kind may replace.

        A model of the task defines at least the first.
        """
        return getattr(self.sources[0].module, "HOOKS", {})

    def usual(self, group: str) -> tuple[str, ...]:
        """USUAL: without the standard agents, the names to take where the user gives none, the default first.

        The groups are `human`, all of whose names a fit compares, `ai` and `population`.
        """
        return _merged(self.sources, "USUAL").get(group, ())

    def role(self, kind: str) -> Role:
        """Without the standard agents, the task's own human, AI or policy."""
        return Role(f"{_name_of(self.sources[0])}_{kind}", root=self.sources[0], kind=kind)

    @property
    def lacks(self) -> dict[str, str]:
        """LACKS: for each `Parameter.needs` that the task does not meet, the reason."""
        return {need: reason for need, reason in _merged(self.layers, "LACKS").items() if reason}

    # What is recorded and scored.

    @property
    def observations(self) -> dict[str, Observation]:
        """OBSERVATIONS: by field, in the order of a trial table's columns."""
        return _merged(self.layers, "OBSERVATIONS")

    def observed(self, kind: Any) -> dict[str, Any]:
        """The observations of one kind."""
        return {name: each for name, each in self.observations.items() if isinstance(each, kind)}

    @property
    def scored_ratings(self) -> tuple[str, ...]:
        """The ratings that a fit scores."""
        return tuple(name for name, rating in self.observed(Rating).items() if rating.scored)

    @property
    def rated_numbers(self) -> tuple[str, ...]:
        """The numbers that are given as ratings."""
        return tuple(name for name, number in self.observed(Number).items() if number.is_rating)

    @property
    def response(self) -> str | None:
        """The response that a fit forecasts: the first `Decision`, or without one the last `Number`."""
        return next(iter([*self.observed(Decision), *reversed(self.observed(Number))]), None)

    @property
    def forecasts_choice(self) -> bool:
        """Whether that response is a choice between two, and not a number."""
        return bool(self.observed(Decision))

    @property
    def forecast_column(self) -> str:
        """The name that a fit's tables give to the expected value of that response."""
        response = self.observed(Decision | Number)[str(self.response)]
        field = response.probability if isinstance(response, Decision) else response.mean
        return f"{self.response}_expected" if field in self.observations else field

    @property
    def derivations(self) -> dict[str, Derivation]:
        """DERIVATIONS: how to work out an observed column that a table lacks."""
        return _merged(self.layers, "DERIVATIONS")

    @property
    def first_answer(self) -> tuple[str, ...]:
        """FIRST_ANSWER: the fields that the person settles before any advice, the answer itself first."""
        return self.declared("FIRST_ANSWER", ())

    @property
    def chance(self) -> Chance | None:
        """CHANCE, if answers can be guessed."""
        return self.declared("CHANCE")

    @property
    def table(self) -> TableRules:
        """Its class `Table`, which says what a recorded table implies."""
        return self.declared("Table", TableRules)(self)

    # What is measured.

    @property
    def metrics(self) -> dict[str, Metric]:
        """METRICS: what a run measures."""
        return _merged(self.layers, "METRICS")

    @property
    def curves(self) -> dict[str, str]:
        """CURVES: by name, a flag or a share whose mean over people is kept for each trial."""
        return _merged(self.layers, "CURVES")

    @property
    def display(self) -> Display:
        """DISPLAY: which metrics the commands put first."""
        responses = list(self.observed(Decision | Number))
        return self.declared("DISPLAY") or Display.of(self.metrics, list(self.curves), responses)

    @property
    def statistics(self) -> dict[str, Statistic]:
        """STATISTICS: what `validate` compares between real people and simulated ones."""
        return _merged(self.layers, "STATISTICS")

    @property
    def histograms(self) -> dict[str, Histogram]:
        """HISTOGRAMS: the distributions over trials that pages draw."""
        return _merged(self.layers, "HISTOGRAMS")


DELEGATION = Task()
"""The task of any scenario or table that names no other."""


@cache
def built_in_tasks() -> dict[str, Task]:
    """By name, each module of `scenarios.tasks` that declares EXTENDS, after the task that it extends."""

    def stack(name: str) -> tuple[Source, ...]:
        base = TaskSource(name).module.EXTENDS
        return (*(stack(base) if base else ()), TaskSource(name))

    names = [module.name for module in iter_modules([str(Path(__file__).with_name("tasks"))])]
    tasks = {name: Task(stack(name)) for name in names if hasattr(TaskSource(name).module, "EXTENDS")}
    return dict(sorted(tasks.items(), key=lambda pair: (not pair[1].standard_agents, len(pair[1].sources))))


def _no_fault(block: Any) -> None:
    return None


def _name_of(layer: Source) -> str:
    return Path(layer.name).stem.removesuffix("_task")


@cache
def _role_module(role: Role) -> ModuleType:
    root = role.root.module
    declaring = getattr(root, AGENT_CLASSES.get(role.kind, ""), Fields)
    module = ModuleType(role.name, vars(declaring).get("__doc__") or root.__doc__)
    hooks = getattr(root, "HOOKS", {}).get(role.kind, ())
    vars(module).update({hook: getattr(root, hook) for hook in hooks if hasattr(root, hook)})
    vars(module).update(Me=declaring, SIGNALS=False)
    if prepare := getattr(declaring, "prepare", None):  # One file has both agents.
        vars(module).update(prepare=prepare)
    return module


@cache
def _latest(layers: tuple[Source, ...], name: str, default: Any) -> Any:
    values = [getattr(layer.module, name) for layer in layers if hasattr(layer.module, name)]
    return values[-1] if values else default


@cache
def _merged(layers: tuple[Source, ...], name: str) -> dict[str, Any]:
    return {key: value for layer in layers for key, value in getattr(layer.module, name, {}).items()}


@cache
def _fields(layers: tuple[Source, ...], kind: type) -> dict[str, Any]:
    classes = [layer.module.Trial for layer in layers if hasattr(layer.module, "Trial")]
    built_in = declarations_in(layer.module.Trial for layer in layers if layer.text is None)
    fields = {}
    for name, item in declarations_in(classes).items():
        if isinstance(item, kind):
            # A field that is read before it is set must not hold some other person's value.
            fields[name] = replace(item, carried=True) if kind is Field and name not in built_in else item
    return fields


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
