"""A task's stages as a fit runs them: what was recorded is supplied, and the responses are scored."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.humans._study import scale_parameters
from ...agents.model import Model, names_used
from ...agents.parameters import view_fields
from ...scenarios.observations import Decision, Given, Judgement, Number, Rating
from ...scenarios.task import Stage, Task
from ..engine.compiling.cache import compile_stage
from ..engine.compiling.scope import assigned_fields
from ..engine.layout import REGIONS, model_columns, task_columns
from ..engine.program import table
from ..engine.stages import Call, Columns, views_of
from ..errors import InputError
from . import filtering
from .influence import influenced, read_before_set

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
    by_item: tuple[str, ...] = ()
    """The responses on which items have a random effect."""

    @property
    def item_effects(self) -> dict[str, str]:
        """The name of the items' effect on each of those responses."""
        return {
            name: str(self.task.observed(Judgement | Decision)[name].item_effect) for name in self.by_item
        }

    @property
    def shifted(self) -> list[str]:
        """The names of the columns that an item fills: every response's scale, and then every effect."""
        return [f"{name}_item_{part}" for part in ("scale", "effect") for name in self.item_effects]

    @property
    def stages(self) -> list[Stage]:
        """The person's stages that a fit runs, in order."""
        return [
            stage
            for stage in self.task.stages
            if stage.agent == "human" and stage.at != "change" and stage.serves(self.model)
            if stage.name not in self.skipped and stage.gives not in self.task.observations
        ]

    @property
    def judged(self) -> str | None:
        """The name of the task's `Judgement`, if it has one."""
        return next(iter(self.task.observed(Judgement)), None)

    @property
    def judgement(self) -> Judgement:
        """The one that serves this model. A task without a hidden field gets one that is always certain."""
        if not self.judged:
            return filtering.NO_JUDGEMENT
        declared = self.task.observed(Judgement)[self.judged]
        is_drawn = any(stage.name == declared.stage for stage in self.stages)
        return declared.rival if declared.rival and not is_drawn else declared

    @property
    def densities(self) -> list[Function]:
        """The task's own functions for the probability of what was recorded."""
        numbers = self.task.observed(Number).values()
        return [self.judgement.likelihood, *(number.log_density for number in numbers if number.log_density)]

    def reads(self, field: str, but: tuple[str, ...] = ()) -> bool:
        """Whether a stage, a hook or a density names the field, leaving out some stages."""
        stages = [stage for stage in self.stages if stage.name not in but]
        named = any(field in Call(stage, self.task, self.model, None, frozenset()).reads for stage in stages)
        return named or any(field in names_used(density) for density in self.densities)

    def reads_choice(self, name: str) -> bool:
        """Whether a `Decision` matters to anything but the stage that draws it."""
        return self.reads(name, but=(self.task.observed(Decision)[name].stage,))

    def resting_on(self, source: str) -> set[str]:
        """The responses and ratings whose probability may depend on a value, and any state that may."""
        task, responses = self.task, self.task.observed(Decision | Number)
        if getattr(responses.get(source), "may_be_empty", False):
            return set()  # The stages have a stand-in for it.
        stages = [s.function for s in self.stages if s.at == "trial" and s.name != self.judgement.stage]
        reached = influenced(stages, self.model.hooks, [source], responses)
        carried = {name for name, field in task.fields.items() if field.carried} - task.observations.keys()
        lasting = {*self.model.state, *self.model.scratch, *(read_before_set(stages) & carried)}
        resting = reached & ((lasting | set(self.ratings)) - {source})
        for name, response in responses.items():
            if isinstance(response, Decision):
                needs = {response.probability}
            else:
                needs = {response.mean, response.sd, *names_used(response.log_density)}
            if name != source and needs & reached:
                resting.add(name)
        return resting

    @property
    def supplied(self) -> list[str]:
        """The names of what a step supplies: fields, the ends of rated levels, and flags for numbers."""
        return _supplied(self)

    @property
    def columns(self) -> dict[str, int]:
        """The column of each of the task's fields, the filter's working values and what is supplied."""
        return _columns(self)


def was_recorded(number: str) -> str:
    """The name of the supplied flag that says where a `Number` was recorded."""
    return f"{number}_was_recorded"


@cache
def _supplied(scoring: Scoring) -> list[str]:
    task = scoring.task
    responses = task.observed(Judgement | Decision | Number)
    assigned = {name for stage in scoring.stages for name in assigned_fields(stage.function)}
    settings = [name for name, field in task.fields.items() if field.setting and name not in assigned]
    scored_by = {field for number in task.observed(Number).values() for field in (number.mean, number.sd)}
    candidates = dict.fromkeys([*task.observed(Given), *settings])
    given = [name for name in candidates if scoring.reads(name) or name in scored_by]
    _refuse_unrecorded(scoring, {*given, *responses, *assigned})
    ends = [f"{name}_{end}" for name in scoring.ratings for end in ("low", "high")]
    pinned = PINNED if scoring.judgement.pin else ()
    return [*given, *responses, *ends, *pinned, *map(was_recorded, task.observed(Number))]


@cache
def _columns(scoring: Scoring) -> dict[str, int]:
    # A field of the task may share its name with a working value. `_fused` keeps them apart.
    columns = filtering.WORK | task_columns(scoring.task)
    node = scoring.judgement.likelihood.__annotations__["node"]
    spare = (column for column in REGIONS["ai"] if column not in filtering.WORK.values())
    further = (*view_fields(node), *scoring.supplied, *scoring.shifted)
    return columns | {name: next(spare) for name in further if name not in columns}


def _refuse_unrecorded(scoring: Scoring, known: set[str]) -> None:
    """Nothing that is scored or remembered may rest on a random value that the table does not give."""
    task, numbers = scoring.task, scoring.task.observed(Number)
    drawing = {scoring.judgement.stage, *(each.stage for each in task.observed(Decision | Number).values())}
    others = [stage for stage in task.stages if stage.agent != "human"]
    unknown = {name for stage in others for name in assigned_fields(stage.function)} - known
    advice = "Put it, or the field that follows from it, in the task's OBSERVATIONS."
    for stage in scoring.stages:
        if stage.data:
            raise InputError(f"A fit cannot run the person's stage {stage.name}, which has `data`.")
        needed = unknown if stage.name in drawing else unknown | task.draws.keys()
        if hidden := needed & names_used(stage.function):
            raise InputError(
                f"The person's stage {stage.name} reads {min(hidden)}, which a fit cannot know. {advice}"
            )
    if scoring.judged and not numbers:
        return
    # A hook may be shown such a value, and a stage that draws a response may use its draws for more.
    for source in (*sorted(unknown), *task.draws):
        if resting := scoring.resting_on(source):
            raise InputError(f"{min(resting)} depends on {source}, which a fit cannot know. {advice}")


class _Part(NamedTuple):
    """A function of the filter, with the columns that its stand-in fields take."""

    function: Function
    columns: dict[str, int]


Parts = list[Function | _Part | None]


Fused = list[tuple[Function, dict[str, Columns]]]
"""Functions that run in turn on each lane, each with the columns of its arguments' fields."""


def _fused(scoring: Scoring, *parts: Function | _Part | None) -> Fused:
    """Gives each function its columns. None is passed over."""
    bound = []
    for part in filter(None, parts):
        function, more = part if isinstance(part, _Part) else (part, {})
        views = views_of(function, scoring.columns | more, scoring.model)
        for name in views.keys() & {"work", "node"}:
            views[name] = {field: filtering.WORK.get(field, at) for field, at in views[name].items()}
        bound.append((function, views))
    return bound


def _scoring_ratings(scoring: Scoring, with_ai: bool, before_choice: bool) -> Parts:
    columns, of_model, parts = scoring.columns, model_columns(scoring.model), []
    for name in scoring.ratings:
        is_asked = with_ai or scoring.task.fields[name].solo
        if is_asked and scoring.task.observed(Rating)[name].before_choice == before_choice:
            bias, gain, sd = (of_model[parameter] for parameter in scale_parameters(name).values())
            level = {"latent": columns[name], "low": columns[f"{name}_low"], "high": columns[f"{name}_high"]}
            parts.append(_Part(filtering.score_rating, level | {"bias": bias, "gain": gain, "sd": sd}))
    return parts


def _item_columns(scoring: Scoring, response: str) -> dict[str, int]:
    return {part: scoring.columns[f"{response}_item_{part}"] for part in ("scale", "effect")}


def _judging(scoring: Scoring) -> Parts:
    """Finds the likelihood of the judgement, and adds it to the trial's."""
    opening, judged = [filtering.open_step, scoring.judgement.likelihood], scoring.judged
    if not scoring.item_effects:
        return [*opening, filtering.add_judgement]
    shift = filtering.leave_judgement
    if judged in scoring.item_effects:
        column = scoring.columns[judged]
        columns = {"value": column, "probability": column} | _item_columns(scoring, judged)
        shift = _Part(filtering.shift_judgement, columns)
    return [*opening, shift, filtering.add_shifted_judgement]


def _scoring_choice(scoring: Scoring, name: str, choice: Decision, forecasts: bool) -> Parts:
    chosen = {"value": scoring.columns[name], "probability": scoring.columns[choice.probability]}
    if name in scoring.item_effects:
        return [
            _Part(filtering.shift_choice, chosen | _item_columns(scoring, name)),
            filtering.add_shifted_forecast if forecasts else None,
            _Part(filtering.score_shifted_choice, chosen),
        ]
    forecast = _Part(filtering.add_forecast, {"mean": chosen["probability"]})
    return [forecast if forecasts else None, _Part(filtering.score_choice, chosen)]


def _scoring_number(scoring: Scoring, name: str, number: Number, forecasts: bool) -> Parts:
    columns = scoring.columns
    density = number.log_density or _Part(
        filtering.normal_log_density,
        {"value": columns[name], "mean": columns[number.mean], "sd": columns[str(number.sd)]},
    )
    return [
        _Part(filtering.add_forecast, {"mean": columns[number.mean]}) if forecasts else None,
        density,
        _Part(filtering.score_number, {"recorded": columns[was_recorded(name)]}),
    ]


def _after_judgement(
    scoring: Scoring, before: list[Stage], after: list[Stage], with_ai: bool, forecasts: bool
) -> list[Fused]:
    """The stages after the judgement, with each rating and response scored in its turn.

    A response that was drawn in a stage `before` the judgement is scored first.
    """
    task = scoring.task
    until_forecast = [*_scoring_ratings(scoring, with_ai, True), filtering.add_prior if forecasts else None]

    def scoring_responses_of(stages: list[Stage]) -> Parts:
        parts: Parts = []
        for name, response in task.observed(Decision | Number).items():
            if any(stage.name == response.stage for stage in stages):
                if name == task.response:
                    parts += until_forecast
                    until_forecast.clear()
                is_forecast = forecasts and name == task.response
                if isinstance(response, Decision):
                    parts += _scoring_choice(scoring, name, response, is_forecast)
                else:
                    parts += _scoring_number(scoring, name, response, is_forecast)
        return parts

    groups = [scoring_responses_of(before)]
    groups += [[stage.function, *scoring_responses_of([stage])] for stage in after]
    later_ratings = _scoring_ratings(scoring, with_ai, False)
    if later_ratings and forecasts:
        later_ratings = [filtering.add_unrated, *later_ratings, filtering.add_rated]
    groups[-1] += [*until_forecast, *later_ratings]
    groups[-1] += [filtering.weigh_numbers if task.observed(Number) else None, filtering.close_node]
    return [_fused(scoring, *parts) for parts in groups if parts]


def stage_lists(scoring: Scoring, blurred: bool, forecasts: bool) -> list[list[list[Fused]]]:
    """Lists the filter's stages.

    Args:
        scoring: What to run and score.
        blurred: Whether any draw that is scaled by a parameter may be other than 0.
        forecasts: Whether to keep the forecast of the response, which costs time.

    Returns:
        They are nested as (solo or with an AI, list, stage). The lists are the filter's, from START to CLOSE.
    """
    fused, judgement, lists = partial(_fused, scoring), scoring.judgement, []
    judging = _judging(scoring)
    opening = filtering.open_shifted_node if scoring.item_effects else filtering.open_node
    placing = judgement.place, judgement.blur if blurred else None, filtering.weigh_node, opening
    closing = (
        filtering.keep_forecast if forecasts else None,
        filtering.close_trial,
        filtering.close_numbers if scoring.task.observed(Number) else None,
    )
    for with_ai in (False, True):
        stages = [stage for stage in scoring.stages if stage.at == "trial" and (with_ai or stage.solo)]
        before, after = [], stages
        if scoring.judged:
            at = [stage.name for stage in stages].index(judgement.stage)
            before, after = stages[:at], stages[at + 1 :]
        by_position = {
            filtering.START: [fused(stage.function) for stage in scoring.stages if stage.at == "start"],
            filtering.BEFORE: [fused(stage.function) for stage in before],
            filtering.JUDGE: [fused(*judging)],
            filtering.PIN: [fused(*judging), fused(judgement.pin, opening)] if judgement.pin else [],
            filtering.BOUND: [fused(judgement.bound)] if judgement.bound else [],
            filtering.PLACE: [fused(*placing)],
            filtering.AFTER: _after_judgement(scoring, before, after, with_ai, forecasts),
            filtering.CLOSE: [fused(*closing)],
        }
        lists.append([by_position[position] for position in range(len(by_position))])
    return lists


@cache
def stage_table(scoring: Scoring, blurred: bool, forecasts: bool) -> Array:
    """Compiles the `stage_lists`, and returns their addresses in an array of the same shape."""
    solo, with_ai = stage_lists(scoring, blurred, forecasts)
    addresses = [
        [compile_stage(fused, scoring.model, frozenset(scoring.supplied)).address for fused in stages]
        for stages in (*solo, *with_ai)
    ]
    return np.ascontiguousarray(table(addresses, 0).reshape(2, len(solo), -1))
