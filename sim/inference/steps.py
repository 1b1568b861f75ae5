"""A trial table as the rows that the likelihood loop reads.

A trial is one step. Where something that matters went unobserved, it is one step for each possibility.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.observations import Decision, Given, Judgement, Number, Rating
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.schedule import Block, Scenario
from ...scenarios.table import TrialArrays
from ...scenarios.task import Task, built_in_tasks
from ..config.blocks import plain_scenario
from ..errors import InputError, suggest
from ..io.tables.labels import check_groups
from ..io.tables.layout import LABELS
from ..io.tables.names import some
from ..io.tables.trials import TrialTable
from . import filtering
from .completions import Ways
from .options import with_study
from .ratings import is_rated, with_ratings
from .scoring import Scoring, was_recorded

FIRST_ANSWERS, RATINGS = "first answers", "ratings"
FEWEST_ITEMS = 5
"""With fewer items than this, the SD between them would be little more than its prior."""


@dataclass(frozen=True, eq=False)
class Steps:
    """A table, laid out by unit: a person, or with `by`, a person's trials in one group."""

    table: Array
    """A row for each step: the filter's own columns, and then what `scoring` says is supplied."""
    scoring: Scoring
    frame: pd.DataFrame
    """The trials, unit by unit."""
    first_step: Array
    """The row of each trial's first step, and then the number of steps."""
    first_trial: Array
    """The position of each unit's first trial, and then the number of trials."""
    rows: Array
    """Each trial's position in the frame."""
    people: list[str]
    groups: Array
    """For each unit, an index into `group_names`."""
    group_names: list[str]
    stakes: Array
    """For each unit, the stakes S by which its payoffs were rescaled."""
    options: int
    counterparts: int
    """The most advisers that anyone has in mind at once."""
    choices: Array
    """For each trial, the task's response. It is NaN where there was none to make, or none was seen."""
    rated: Array
    """The ratings that pin the hidden field."""
    items: list[str]
    """The items that have random effects."""
    item: Array
    """For each trial, its position among `items`, or their number if it has none of them."""

    @property
    def task(self) -> Task:
        return self.scoring.task

    @cached_property
    def scored_kinds(self) -> list[str]:
        """The kinds of response that the likelihood scores, in the order in which results list them."""
        judged = self.scoring.judged
        kinds = {
            "choices" if self.task.forecasts_choice else "responses": True,
            FIRST_ANSWERS: judged is not None and not np.isnan(self.arrays[judged]).all(),
            RATINGS: bool(self.scoring.ratings) or self.rates_before_response,
        }
        return [kind for kind, is_scored in kinds.items() if is_scored]

    @cached_property
    def rates_before_response(self) -> bool:
        """Whether a rating is scored before the task's response."""
        ratings = self.task.observed(Rating)
        return (
            any(ratings[name].before_choice for name in self.scoring.ratings)
            or not np.isnan(self.rated).all()
        )

    @cached_property
    def ends_with_one_choice(self) -> bool:
        """Whether all that is scored from the response on is a single choice between two."""
        ratings, responses = self.task.observed(Rating), self.task.observed(Decision | Number)
        rates_after = not all(ratings[name].before_choice for name in self.scoring.ratings)
        is_one_choice = len(responses) == 1 and bool(self.task.observed(Decision))
        return is_one_choice and not rates_after and bool((self.table[:, filtering.SEQUEL] == 1).all())

    @cached_property
    def arrays(self) -> TrialArrays:
        """The frame's numbers, with the empty cells filled that follow from the scenario."""
        trials, supplied = self.table[self.first_step[:-1]], self.scoring.supplied
        filled = {
            name: trials[:, filtering.SUPPLIED + supplied.index(name)]
            for name, given in self.task.observed(Given).items()
            if given.otherwise and name in supplied
        }
        return TrialArrays.of(self.frame, trials[:, filtering.FRESH] > 0, self.options, filled)


def column(trials: pd.DataFrame, name: str, default: Any = np.nan) -> Array:
    """A column as floats, with the default where it is empty or absent."""
    if name not in trials:
        return np.full(len(trials), default)
    values = trials[name].to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isnan(values), default, values)


def _fresh(trials: pd.DataFrame, person: Array, scenario: Scenario) -> Array:
    """Where beliefs reset, for rows that lie person by person."""
    if "fresh" in trials:
        changed = trials["fresh"].to_numpy(dtype=bool)
    else:
        block = pd.factorize(trials["block"])[0] if "block" in trials else np.zeros(len(trials))
        changed = (np.diff(block, prepend=-1) != 0) & (column(trials, "carry_on", 0) == 0)
    newcomer = np.diff(person, prepend=-1) != 0
    if "block" in trials and any(block.carry_on for block in scenario.blocks):
        names, unstated = trials["block"].astype(str).to_numpy(), np.isnan(column(trials, "carry_on"))
        for before, block in pairwise(scenario.blocks):
            if block.carry_on:
                entering = changed & unstated & ~newcomer & (names == block.name)
                if (stray := entering & (np.roll(names, 1) != before.name)).any():
                    raise InputError(
                        f"In the scenario, block {block.name} carries on from {before.name}, but person "
                        f"{trials['person'].iloc[stray.argmax()]} meets it after another. "
                        "Give a carry_on column."
                    )
                changed = changed & ~entering
    return changed | newcomer


def _refuse(trials: pd.DataFrame, bad: Array, fault: str) -> None:
    if bad.any():
        row = trials.iloc[int(np.argmax(bad))]
        raise InputError(f"{fault}, for person {row['person']} at trial {row.get('trial')}.")


def levels_of(values: Any) -> tuple[Array, Any]:
    """Returns the position of each of a column's values among its levels, and those levels.

    They are in the order that a formula gives them, so 5 comes before 10 even if the column holds text.
    """
    codes, levels = pd.factorize(values, sort=True, use_na_sentinel=False)
    if isinstance(values.dtype, pd.CategoricalDtype) or values.name in LABELS:
        return codes, levels
    numbers = np.asarray(pd.to_numeric(levels, errors="coerce"), dtype=float)
    order = numbers.argsort() if np.isfinite(numbers).all() else np.arange(len(levels))
    return order.argsort()[codes], levels[order]


def groups_of(trials: pd.DataFrame, by: str | None) -> tuple[Array, list[str]]:
    """Each trial's group, and their names."""
    if by is None:
        return np.zeros(len(trials), dtype=int), ["all"]
    if by not in trials:
        raise InputError(f"by: the data has no column {by}. {suggest(by, map(str, trials.columns))}")
    if (blank := trials[by].isna().to_numpy()).any():
        people = list(map(str, trials.loc[blank, "person"].unique()))
        raise InputError(
            f"by: {by} is empty for {len(people):,} of {trials['person'].nunique():,} people "
            f"({some(people)}). Give them a group, or leave those rows out with drop.{by}=null."
        )
    check_groups(trials, by)
    group, names = levels_of(trials[by])
    return group, [str(name) for name in names]


def blocks_of(trials: pd.DataFrame, scenario: Scenario) -> tuple[list[Block], Array]:
    """Some blocks, and each trial's among them: the one of its name, or else the first with an AI."""
    names = pd.Index([block.name for block in scenario.blocks])
    position = -1
    if "block" in trials:
        codes, met = pd.factorize(trials["block"], use_na_sentinel=False)
        position = names.get_indexer(pd.Index(met).astype(str))[codes]
    return [scenario.scored[0], *scenario.blocks], np.broadcast_to(position + 1, len(trials))


def field_values(table: TrialArrays, task: Task, blocks: list[Block], block: Array) -> dict[str, Array]:
    """Each field that the table or its trials' blocks can give, with NaN where neither does."""
    values = {}
    for name, field in task.fields.items():
        default: Any = np.nan if field.empty is None else field.empty
        if field.setting:
            settings = np.array([np.ravel(field.setting(each))[0] for each in blocks], dtype=float)
            default = settings[block] if np.ptp(settings) else np.broadcast_to(settings[0], len(block))
        if field.from_table or name in task.observations:
            recorded = field.from_table(table) if field.from_table else table[name]
            values[name] = np.where(np.isnan(recorded), default, recorded)
        elif field.setting:
            values[name] = default
    return values


def _skipped(scenario: Scenario) -> frozenset[str]:
    """The person's stages that run in none of the blocks."""
    skipped = set()
    for stage in scenario.task.stages:
        if stage.agent != "human":
            continue
        runs = {bool(stage.when(block)) for block in scenario.blocks} if stage.when else {True}
        if len(runs) > 1 and stage.gives not in scenario.task.observations:
            raise InputError(
                f"A fit cannot run the person's stage {stage.name}, which only some blocks have."
            )
        if True not in runs:
            skipped.add(stage.name)
    return frozenset(skipped)


def _varying_by_item(table: TrialArrays, task: Task) -> tuple[str, ...]:
    """Returns the responses on which items have an effect, which one that was never recorded cannot show."""
    names = [name for name, response in task.observed(Judgement | Decision).items() if response.item_effect]
    return tuple(
        name for name, values in task.table.values_of(names, table).items() if np.isfinite(values).any()
    )


def _items_of(trials: pd.DataFrame) -> tuple[list[str], Array]:
    """Returns the `items` and `item` of `Steps`.

    An item that was met only once needs no effect, since averaging over that effect changes nothing.
    """
    labels: Any = trials["item"].astype("string")
    items = pd.Index(sorted(labels[labels.duplicated()].dropna().unique()), dtype="string")
    if len(items) < FEWEST_ITEMS:
        items = items[:0]
    return list(items), items.get_indexer(pd.Index(labels)) % (len(items) + 1)


def has_exact_beliefs(trials: pd.DataFrame, task: Task) -> bool:
    """Whether the trials come from `run`, as the hidden probability or mean of a response shows."""
    hidden = [choice.probability for choice in task.observed(Decision).values()]
    hidden += [number.mean for number in task.observed(Number).values()]
    return any(name in trials and name not in task.observations for name in hidden)


def _stakes(
    values: dict[str, Array], with_ai: Array, unit: Array, people: list[str], shared: bool, scenario: Scenario
) -> Array:
    """For each unit, the mean stakes of its trials with an AI, or if `shared` of everyone's."""
    of_trial = scenario.task.table.stakes(values)
    if of_trial is None:
        return np.full(len(people), STANDARD_STAKES)
    index = np.zeros_like(unit) if shared else unit
    total, count = np.bincount(index, of_trial * with_ai), np.bincount(index, with_ai)
    stakes = np.where(count > 0, total / np.maximum(count, 1), np.ravel(scenario.scored[0].points.stakes)[0])
    if not (stakes > 0).all():
        whose = "" if shared else f" of person {people[int(np.argmin(stakes))]}"
        raise InputError(f"The payoffs{whose} must pay more for right answers than for wrong ones, in total.")
    return np.broadcast_to(scenario.stated_stakes or stakes, len(people))


def make_steps(
    trials: pd.DataFrame,
    model: Model,
    scenario: Scenario | None = None,
    by: str | None = None,
    pooled: bool = True,
) -> Steps:
    """Lays a trial table out for the likelihood.

    Args:
        trials: A clean frame, with each person's rows in the order met.
        model: The human model to fit.
        scenario: Gives the task, and what the table leaves out. By default the table picks a built-in one.
        by: A column in each of whose groups a person is a unit of their own.
        pooled: Whether people are fitted together. If not, each has their own stakes, no rating scales
            and no item effects.

    Raises:
        InputError: If the task cannot be fitted, or not to these trials.
    """
    scenario = scenario or scenario_of(trials, model)
    task, rules = scenario.task, scenario.task.table
    if trials.empty:
        raise InputError("There are no trials to fit.")
    if refusal := rules.refusal():
        raise InputError(refusal)
    person, ids = pd.factorize(trials["person"])
    rows = np.argsort(person, kind="stable")
    trials, person = trials.iloc[rows], person[rows]
    fresh = _fresh(trials, person, scenario)
    _refuse(
        trials, rules.unseen(trials), "A fit cannot take trials that nobody saw, and this was not handed over"
    )
    group, group_names = groups_of(trials, by)
    changes = (np.diff(group, prepend=group[0]) != 0) & ~fresh
    _refuse(
        trials,
        changes,
        f"by: without pooling a group needs a fresh start, but {by} changes while beliefs carry on",
    )
    keys, unit = np.unique(person * len(group_names) + group, return_inverse=True)
    people = [str(name) for name in np.asarray(ids)[keys // len(group_names)]]

    table = TrialArrays.of(trials, fresh, scenario.scored[0].options)
    # One person's trials cannot tell a scale from what it measures, and a run's exact beliefs have none.
    scales = pooled and not has_exact_beliefs(trials, task)
    by_item = _varying_by_item(table, task) if pooled and "item" in trials else ()
    items, item = _items_of(trials) if by_item else ([], np.zeros(len(trials), dtype=int))
    scoring = Scoring(task, with_study(model, task), _skipped(scenario), by_item=by_item if items else ())
    scoring, rated = with_ratings(scoring, table, scales)
    blocks, block = blocks_of(trials, scenario)
    values = field_values(table, task, blocks, block) | rated
    values |= {was_recorded(name): ~np.isnan(values[name]) for name in task.observed(Number)}
    with_ai = rules.with_ai(values)
    stakes = _stakes(values, with_ai, unit, people, pooled, scenario)
    for name in values.keys() & task.fields.keys():
        if task.fields[name].kind == "points":
            values[name] = values[name] * STANDARD_STAKES / stakes[unit]

    order = np.argsort(unit, kind="stable")
    ways = Ways({name: values[name] for name in scoring.supplied}, with_ai, order)
    ways.fill_in(scoring, blocks, block, table.stretch)
    sequel = rules.sequel(table, ways)
    last, counterpart = np.diff(ways.trial, append=-1) != 0, table.counterpart * bool(task.counterpart)
    pinned = ~np.isnan(values["rated"]) if "rated" in values else np.zeros(len(trials), dtype=bool)
    responded = [is_rated(values, name) for name in scoring.ratings]
    control = {
        filtering.SHARE: ways.share,
        filtering.FRESH: fresh[ways.trial],
        filtering.WITH_AI: ways.with_ai,
        filtering.LAST: last,
        filtering.WAYS: ways.count,
        filtering.PINNED: pinned[ways.trial],
        # Without a judgement, there is nothing to score on a solo trial but by running its stages.
        filtering.RATED: (np.any([pinned, *responded], axis=0) | (not scoring.judged))[ways.trial],
        filtering.COUNTERPART: counterpart[ways.trial],
        filtering.VARIANT: np.zeros(len(ways.trial)),
        filtering.ITEM: item[ways.trial],
        filtering.SEQUEL: sequel,
    }
    columns = [*(control[at] for at in range(filtering.SUPPLIED)), *ways.values.values()]
    return Steps(
        table=np.stack(columns, axis=1, dtype=np.float32),
        scoring=scoring,
        frame=trials.iloc[order],
        first_step=np.concatenate([[0], np.flatnonzero(last) + 1]),
        first_trial=np.searchsorted(unit[order], np.arange(len(people) + 1)),
        rows=rows[order],
        people=people,
        groups=keys % len(group_names),
        group_names=group_names,
        stakes=stakes,
        options=scenario.options,
        counterparts=int(counterpart.max()) + 1,
        choices=rules.responses(table)[order],
        rated=values.get("rated", np.empty(0)),
        items=items,
        item=item[order],
    )


def scenario_of(trials: pd.DataFrame, model: Model) -> Scenario:
    """The scenario for trials that come with none: that of the task which the table shows.

    Its payoffs are a unit of their own.
    """
    if model.task_hooks is not None:
        raise InputError(f"{model.name} belongs to a task that stands alone, so give that task's scenario.")
    table = TrialTable.of(trials)
    task = built_in_tasks()[table.task]
    settings = {"population": "wide", "scenario.stakes": "own"} | table.scenario_settings
    return plain_scenario(settings, Task((*task.sources, *model.extensions)))
