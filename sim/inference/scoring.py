"""A task's stages as a fit runs them: what was recorded is supplied, and the responses are scored."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model, names_used
from ...agents.parameters import view_fields
from ...scenarios.observations import Decision, Given, Judgement, Rating
from ...scenarios.task import Stage, Task
from ..engine.compiling.cache import compile_stage
from ..engine.compiling.scope import assigned_fields
from ..engine.layout import REGIONS, own_columns, task_columns
from ..engine.program import table
from ..engine.stages import Call, views_of
from ..errors import InputError
from . import filtering

Function = Callable[..., None]
PINNED = ("rated", "rated_low", "rated_high")


class Scoring(NamedTuple):
    """The person's part of a task. The other stages set only fields that a table records."""

    task: Task
    model: Model
    skipped: frozenset[str] = frozenset()
    """Stages that the scenario has no use for."""
    ratings: tuple[str, ...] = ()
    """Those to score by a scale of the person's own. One that pins the hidden field needs none."""

    @property
    def stages(self) -> list[Stage]:
        own = [stage for stage in self.task.stages if stage.agent == "human" and stage.at != "change"]
        own = [stage for stage in own if stage.serves(self.model) and stage.name not in self.skipped]
        return [stage for stage in own if stage.gives not in self.task.observations]

    @property
    def judgement(self) -> tuple[str, Judgement]:
        ((name, own),) = self.task.observed(Judgement).items()
        return name, own.rival if own.rival and all(own.stage != s.name for s in self.stages) else own

    def reads(self, field: str, but: tuple[str, ...] = ()) -> bool:
        """Whether a stage, a hook or the judgement names the field, leaving out some stages."""
        judgement = self.judgement[1]
        stages = [stage for stage in self.stages if stage.name not in but]
        named = any(field in Call(stage, self.task, self.model, None, frozenset()).reads for stage in stages)
        return named or field in names_used(judgement.likelihood)

    @property
    def supplied(self) -> list[str]:
        """Fields, and then the ends of the levels that were rated."""
        return _supplied(self)

    @property
    def columns(self) -> dict[str, int]:
        """Those of the task, the model and the filter's own work."""
        return _columns(self)


@cache
def _supplied(scoring: Scoring) -> list[str]:
    task = scoring.task
    responses = task.observed(Judgement | Decision)
    assigned = {name for stage in scoring.stages for name in assigned_fields(stage.function)}
    settings = [name for name, field in task.fields.items() if field.setting and name not in assigned]
    given = [name for name in dict.fromkeys([*task.observed(Given), *settings]) if scoring.reads(name)]
    _refuse_unrecorded(scoring, {*given, *responses, *assigned})
    ends = [f"{name}_{end}" for name in scoring.ratings for end in ("low", "high")]
    return [*given, *responses, *ends, *(PINNED if scoring.judgement[1].pin else ())]


@cache
def _columns(scoring: Scoring) -> dict[str, int]:
    columns = task_columns(scoring.task) | filtering.WORK
    node = scoring.judgement[1].likelihood.__annotations__["node"]
    spare = (column for column in REGIONS["ai"] if column not in filtering.WORK.values())
    return columns | {
        name: next(spare) for name in (*view_fields(node), *scoring.supplied) if name not in columns
    }


def _refuse_unrecorded(scoring: Scoring, known: set[str]) -> None:
    task = scoring.task
    drawing = {scoring.judgement[1].stage, *(each.stage for each in task.observed(Decision).values())}
    others = [stage for stage in task.stages if stage.agent != "human"]
    unknown = {name for stage in others for name in assigned_fields(stage.function)} - known
    for stage in scoring.stages:
        if stage.data:
            raise InputError(f"A fit cannot run the person's stage {stage.name}, which has `data`.")
        needed = unknown if stage.name in drawing else unknown | task.draws.keys()
        if hidden := needed & names_used(stage.function):
            raise InputError(
                f"The person's stage {stage.name} reads {min(hidden)}, which a fit cannot know. "
                "Put it, or the field that follows from it, in the task's OBSERVATIONS."
            )


class _Fuser(NamedTuple):
    """Compiles functions to run one after another on each lane."""

    scoring: Scoring

    def __call__(self, *parts: Function | tuple[Function, dict[str, int]] | None) -> int:
        """A pair gives a function further columns. None is passed over."""
        scoring, own = self.scoring, [p if isinstance(p, tuple) else (p, {}) for p in parts if p]
        bound = [
            (function, views_of(function, scoring.columns | more, scoring.model)) for function, more in own
        ]
        return compile_stage(bound, scoring.model, frozenset(scoring.supplied)).address

    def choice(self, function: Function, name: str) -> tuple[Function, dict[str, int]]:
        columns, choice = self.scoring.columns, self.scoring.task.observations[name]
        assert isinstance(choice, Decision)
        return function, {"value": columns[name], "probability": columns[choice.probability]}

    def ratings(self, with_ai: bool, before_choice: bool) -> list[tuple[Function, dict[str, int]]]:
        scoring, found = self.scoring, []
        columns, own, declared = scoring.columns, own_columns(scoring.model), scoring.task.observed(Rating)
        for name in scoring.ratings:
            if declared[name].before_choice == before_choice and (with_ai or scoring.task.fields[name].solo):
                rated = {
                    "belief": columns[name],
                    "low": columns[f"{name}_low"],
                    "high": columns[f"{name}_high"],
                }
                scale = {part: own[f"{name}_rating_{part}"] for part in ("bias", "gain", "noise")}
                found.append((filtering.score_rating, rated | scale))
        return found


def _after_judgement(fused: _Fuser, stages: list[Stage], with_ai: bool, forecasts: bool) -> list[int]:
    """The person's stages, with each rating and choice scored in its turn."""
    choices, codes = fused.scoring.task.observed(Decision), []
    earlier: list[Any] = [*fused.ratings(with_ai, True), filtering.add_prior if forecasts else None]
    for stage in stages:
        parts: list[Any] = [stage.function]
        for name, choice in choices.items():
            if choice.stage != stage.name:
                continue
            if earlier:
                parts += [*earlier, fused.choice(filtering.add_forecast, name) if forecasts else None]
            parts.append(fused.choice(filtering.score_choice, name))
            earlier = []
        codes.append(parts)
    last = [*(codes.pop() if codes else []), *earlier, *fused.ratings(with_ai, False), filtering.close_node]
    return [fused(*parts) for parts in (*codes, last)]


@cache
def stage_table(scoring: Scoring, blurred: bool, forecasts: bool) -> Array:
    """The filter's stages, as (solo or with an AI, list, address)."""
    fused, judgement, lists = _Fuser(scoring), scoring.judgement[1], []
    judging = filtering.open_step, judgement.likelihood, filtering.add_judgement
    placing = judgement.place, judgement.blur if blurred else None, filtering.weigh_node, filtering.open_node
    for with_ai in (False, True):
        stages = [stage for stage in scoring.stages if stage.at == "trial" and (with_ai or stage.solo)]
        at = [stage.name for stage in stages].index(judgement.stage)
        lists += [
            [fused(stage.function) for stage in scoring.stages if stage.at == "start"],
            [fused(stage.function) for stage in stages[:at]],
            [fused(*judging)],
            [fused(*judging), fused(judgement.pin, filtering.open_node)] if judgement.pin else [],
            [fused(judgement.bound)] if judgement.bound else [],
            [fused(*placing)],
            _after_judgement(fused, stages[at + 1 :], with_ai, forecasts),
            [fused(filtering.keep_forecast if forecasts else None, filtering.close_trial)],
        ]
    return np.ascontiguousarray(table(lists, 0).reshape(2, len(lists) // 2, -1))
