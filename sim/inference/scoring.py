"""A task's stages as a fit runs them: what was recorded is supplied, and the responses are scored."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model, names_used
from ...agents.parameters import view_fields
from ...scenarios.observations import Decision, Given, Judgement
from ...scenarios.task import Stage, Task
from ..engine.compiling.cache import compile_stage
from ..engine.compiling.scope import assigned_fields
from ..engine.layout import REGIONS, task_columns
from ..engine.program import table
from ..engine.stages import Call, views_of
from ..errors import InputError
from . import filtering

Function = Callable[..., None]


class Scoring(NamedTuple):
    """The person's part of a task. The other stages set only fields that a table records."""

    task: Task
    model: Model

    @property
    def judgement(self) -> tuple[str, Judgement]:
        (found,) = self.task.observed(Judgement).items()
        return found

    @property
    def stages(self) -> list[Stage]:
        own = [stage for stage in self.task.stages if stage.agent == "human" and stage.at != "change"]
        return [stage for stage in own if stage.gives not in self.task.observations]

    def reads(self, field: str, but: tuple[str, ...] = ()) -> bool:
        """Whether a stage or a hook names the field, leaving out some stages."""
        stages = [stage for stage in self.stages if stage.name not in but]
        return any(field in Call(stage, self.task, self.model, None, frozenset()).reads for stage in stages)

    @property
    def supplied(self) -> list[str]:
        return _supplied(self)


@cache
def _supplied(scoring: Scoring) -> list[str]:
    task = scoring.task
    responses = task.observed(Judgement | Decision)
    settings = [name for name, field in task.fields.items() if field.setting]
    given = [name for name in dict.fromkeys([*task.observed(Given), *settings]) if scoring.reads(name)]
    _refuse_unrecorded(scoring, {*given, *responses})
    return [*given, *responses]


def _refuse_unrecorded(scoring: Scoring, supplied: set[str]) -> None:
    task = scoring.task
    drawing = {each.stage for each in task.observed(Judgement | Decision).values()}
    others = [stage for stage in task.stages if stage.agent != "human"]
    unknown = {name for stage in others for name in assigned_fields(stage.function)} - supplied
    for stage in scoring.stages:
        if stage.when or stage.data:
            raise InputError(f"A fit cannot run the person's stage {stage.name}, which has `when` or `data`.")
        needed = unknown if stage.name in drawing else unknown | task.draws.keys()
        for name in sorted(needed & names_used(stage.function)):
            raise InputError(
                f"The person's stage {stage.name} reads {name}, which a fit cannot know. "
                "Put it, or the field that follows from it, in the task's OBSERVATIONS."
            )


@cache
def stage_table(scoring: Scoring, blurred: bool) -> Array:
    """The filter's stages, as (solo or with an AI, list, address)."""
    task, model, supplied = scoring.task, scoring.model, frozenset(scoring.supplied)
    judgement, choices = scoring.judgement[1], task.observed(Decision)
    columns = task_columns(task) | filtering.WORK
    node = judgement.likelihood.__annotations__["node"]
    spare = (column for column in REGIONS["ai"] if column not in filtering.WORK.values())
    columns |= {name: next(spare) for name in view_fields(node) if name not in columns}

    def fused(*functions: Function, choice: str | None = None) -> int:
        own = columns
        if choice:
            own = own | {"value": columns[choice], "probability": columns[choices[choice].probability]}
        parts = [(function, views_of(function, own, model)) for function in functions]
        return compile_stage(parts, model, supplied).address

    def scored(stage: Stage) -> list[int]:
        """A stage, and the scores of the choices that it draws."""
        first, *others = [name for name, choice in choices.items() if choice.stage == stage.name] or [None]
        functions: list[Any] = [stage.function]
        if first:
            functions.append(filtering.score_choice)
        if first == next(iter(choices)):
            functions.append(filtering.add_forecast)
        return [fused(*functions, choice=first), *(fused(filtering.score_choice, choice=c) for c in others)]

    lists = []
    for with_ai in (False, True):
        stages = [stage for stage in scoring.stages if stage.at == "trial" and (with_ai or stage.solo)]
        at = [stage.name for stage in stages].index(judgement.stage)
        placing = [judgement.place, judgement.blur] if blurred else [judgement.place]
        lists += [
            [fused(stage.function) for stage in scoring.stages if stage.at == "start"],
            [fused(stage.function) for stage in stages[:at]],
            [fused(filtering.open_step, judgement.likelihood, filtering.add_judgement)],
            [fused(judgement.bound)],
            [
                fused(*placing, filtering.open_node),
                *(code for stage in stages[at + 1 :] for code in scored(stage)),
            ],
            [fused(filtering.close_trial)],
        ]
    return np.ascontiguousarray(table(lists, 0).reshape(2, len(lists) // 2, -1))
