"""A trial table as the rows that the likelihood loop reads.

A trial is one step. Where something that matters went unobserved, it is one step for each possibility.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.observations import Decision, Given, Rating
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs
from ...scenarios.schedule import Block, Scenario
from ...scenarios.table import TrialArrays
from ...scenarios.task import Task
from ..config.blocks import ScenarioBuilder
from ..config.groups import Groups
from ..config.request import Request
from ..config.usage import SettingUsage
from ..errors import InputError, suggest
from ..io.tables.labels import check_groups
from ..io.tables.names import some
from ..io.tables.trials import TrialTable
from .filtering import SEQUEL, UNOBSERVED
from .options import with_study
from .ratings import OPEN, with_ratings
from .scoring import Scoring

MOST_LEVELS = 10
"""An unknown level is summed over at most so many equally likely ones."""


@dataclass(frozen=True, eq=False)
class Steps:
    """The units are people, or with `by`, each person's trials in one group."""

    table: Array
    """A row for each step: the filter's own columns, and then what `scoring` says is supplied."""
    scoring: Scoring
    frame: pd.DataFrame
    """The trials, unit by unit."""
    first_step: Array
    """Of each trial, and then the number of steps."""
    first_trial: Array
    """Of each unit, and then the number of trials."""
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
    """For each trial, whether the person relied; NaN where there was no choice to make, or none was seen."""
    rated: Array
    """The ratings that pin the hidden field."""

    @property
    def task(self) -> Task:
        return self.scoring.task

    @cached_property
    def responses(self) -> tuple[bool, bool]:
        """Whether a rating is scored before the choice, and whether only the choice is scored after."""
        before = [self.task.observed(Rating)[name].before_choice for name in self.scoring.ratings]
        alone = all(before) and len(self.task.observed(Decision)) == 1 and (self.table[:, SEQUEL] == 1).all()
        return any(before) or not np.isnan(self.rated).all(), bool(alone)


def column(trials: pd.DataFrame, name: str, default: Any = np.nan) -> Array:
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


def groups_of(trials: pd.DataFrame, by: str | None) -> tuple[Array, list[str]]:
    """Each trial's group, and their names."""
    if by is None:
        return np.zeros(len(trials), dtype=int), ["all"]
    if by not in trials:
        raise InputError(f"by: the data has no column {by}. {suggest(by, map(str, trials.columns))}")
    group, names = pd.factorize(trials[by], sort=True)
    if (blank := group < 0).any():
        people = list(map(str, trials.loc[blank, "person"].unique()))
        raise InputError(
            f"by: {by} is empty for {len(people):,} of {trials['person'].nunique():,} people "
            f"({some(people)}). Give them a group, or leave those rows out with drop.{by}=null."
        )
    check_groups(trials, by)
    return group, [str(name) for name in names]


def decided_alone(trials: pd.DataFrame) -> Array:
    """The trials that the AI kept, and the person never saw."""
    if "handed_over" not in trials:
        return np.zeros(len(trials), dtype=bool)
    return trials["handed_over"].astype(str).str.casefold().isin(["0", "0.0", "false", "no"]).to_numpy()


def _blocks(trials: pd.DataFrame, scenario: Scenario) -> tuple[list[Block], Array]:
    """Some blocks, and each trial's among them: the one of its name, or else the first with an AI."""
    names = pd.Index([block.name for block in scenario.blocks])
    found = -1
    if "block" in trials:
        codes, met = pd.factorize(trials["block"], use_na_sentinel=False)
        found = names.get_indexer(pd.Index(met).astype(str))[codes]
    return [scenario.scored[0], *scenario.blocks], np.broadcast_to(found + 1, len(trials))


def _recorded(table: TrialArrays, task: Task, blocks: list[Block], block: Array) -> dict[str, Array]:
    """Each field that a table or the scenario can give, with NaN where neither does."""
    values = {}
    for name, field in task.fields.items():
        default: Any = np.nan if field.empty is None else field.empty
        if field.setting:
            settings = np.array([np.ravel(field.setting(each))[0] for each in blocks], dtype=float)
            default = settings[block] if np.ptp(settings) else np.broadcast_to(settings[0], len(block))
        if field.from_table or name in task.observations:
            own = field.from_table(table) if field.from_table else table[name]
            values[name] = np.where(np.isnan(own), default, own)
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


def _with_ai(task: Task, values: dict[str, Array]) -> Array:
    """Whether a trial records a choice or an event that a solo trial does not have."""
    events = [name for name, given in task.observed(Given).items() if given.shown_by]
    flags = [name for name in (*events, *task.observed(Decision)) if not task.fields[name].solo]
    return np.any([~np.isnan(values[name]) for name in flags], axis=0)


def _stakes(
    values: dict[str, Array], with_ai: Array, unit: Array, people: list[str], shared: bool, scenario: Scenario
) -> Array:
    index = np.zeros_like(unit) if shared else unit
    each = Payoffs(*(values[f"pay_{name}"] for name in Payoffs._fields)).stakes
    total, count = np.bincount(index, each * with_ai), np.bincount(index, with_ai)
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
    """Each person's rows must be in the order met. People who are not `pooled` each have their own stakes."""
    scenario = scenario or scenario_of(trials, model)
    if trials.empty:
        raise InputError("There are no trials to fit.")
    if (classes := scenario.scored[0].classes) and len(classes.names) == 2:
        raise InputError(
            "A fit cannot estimate a lean toward one of two classes, so it takes no scenario.classes. "
            "With scenario=advice it estimates their accuracy over all cases, and how they take advice."
        )
    person, ids = pd.factorize(trials["person"])
    rows = np.argsort(person, kind="stable")
    trials, person = trials.iloc[rows], person[rows]
    fresh = _fresh(trials, person, scenario)
    _refuse(trials, decided_alone(trials), "A fit cannot take trials that nobody saw, and handed_over is 0")
    group, group_names = groups_of(trials, by)
    changes = (np.diff(group, prepend=group[0]) != 0) & ~fresh
    _refuse(
        trials,
        changes,
        f"by: without pooling a group needs a fresh start, but {by} changes while beliefs carry on",
    )
    keys, unit = np.unique(person * len(group_names) + group, return_inverse=True)
    people = [str(name) for name in np.asarray(ids)[keys // len(group_names)]]

    task, table = scenario.task, TrialArrays.of(trials, fresh, scenario.scored[0].options)
    # One person's trials cannot tell a scale from what it measures, and a run's exact beliefs have none.
    scales = pooled and "p_rely" not in trials
    scoring, rated = with_ratings(Scoring(task, with_study(model), _skipped(scenario)), table, scales)
    blocks, block = _blocks(trials, scenario)
    values = _recorded(table, task, blocks, block) | rated
    with_ai = _with_ai(task, values)
    stakes = _stakes(values, with_ai, unit, people, pooled, scenario)
    for name in values.keys() & task.fields.keys():
        if task.fields[name].kind == "points":
            values[name] = values[name] * STANDARD_STAKES / stakes[unit]

    order = np.argsort(unit, kind="stable")
    ways = _Ways({name: values[name] for name in scoring.supplied}, with_ai, order)
    ways.fill_in(scoring, blocks, block, table.stretch)
    sequel = ways.kept_answers(table) if task.includes("advice") else np.ones(len(ways.trial))
    last, counterpart = np.diff(ways.trial, append=-1) != 0, table.counterpart * bool(task.counterpart)
    pinned = ~np.isnan(values.get("rated", table["rated"] * np.nan))
    has_rating = pinned | np.any(
        [values[f"{name}_high"] - values[f"{name}_low"] < OPEN for name in scoring.ratings], axis=0
    )
    of_trial = [own[ways.trial] for own in (pinned, has_rating, counterpart, np.zeros(len(trials)))]
    # In the filter's order.
    control = ways.share, fresh[ways.trial], ways.with_ai, last, ways.count, *of_trial, sequel
    return Steps(
        np.stack([*control, *ways.values.values()], axis=1, dtype=np.float32),
        scoring,
        trials.iloc[order],
        np.concatenate([[0], np.flatnonzero(last) + 1]),
        np.searchsorted(unit[order], np.arange(len(people) + 1)),
        rows[order],
        people,
        keys % len(group_names),
        group_names,
        stakes,
        scenario.options,
        int(counterpart.max()) + 1,
        _choices(task, table)[order],
        values.get("rated", np.empty(0)),
    )


def _choices(task: Task, table: TrialArrays) -> Array:
    if not task.includes("advice"):
        return table["relied"]
    agreed = (table["agreed"] == 1) | (table["human_correct"] + table["ai_correct"] == 2)
    if table.options == 2:
        agreed |= table["human_correct"] == table["ai_correct"]
    return np.where(agreed, np.nan, np.where(np.isnan(table["followed"]), table["relied"], table["followed"]))


def scenario_of(trials: pd.DataFrame, model: Model) -> Scenario:
    """For trials that come with none: the advice task if the table is of that task, and else Ding's."""
    table = TrialTable.of(trials)
    settings: dict[str, Any] = {"scenario.stakes": "own"}
    if table.task == "advice":
        settings |= {"scenario": "advice", "scenario.options": table.options}
    scenario = _built(tuple(settings.items()))
    return replace(scenario, task=Task((*scenario.task.sources, *model.extensions)))


@cache
def _built(settings: tuple[tuple[str, Any], ...]) -> Scenario:
    request = Request("fit", {}, {}, Groups(), {})
    return ScenarioBuilder(
        request, request.tree({"population": "wide", **dict(settings)}), SettingUsage(), False
    ).build()


def _bands(levels: Array, most: int) -> Array:
    """Runs of neighbouring levels, as rows of their mean, their SD and their share."""
    bands = np.array_split(levels, min(most, len(levels)))
    return np.array([(band.mean(), band.std(), len(band) / len(levels)) for band in bands])


class _Ways:
    """Every way of filling in the trials' empty cells, each with its probability, its `share`."""

    def __init__(self, values: dict[str, Array], with_ai: Array, order: Array) -> None:
        self.recorded, self.trial = values, order
        self.values = {name: own[order].astype(np.float32) for name, own in values.items()}
        self.with_ai, self.share = with_ai[order], np.ones(len(order), np.float32)
        self.count = np.ones(len(order), np.float32)

    def split(self, name: str, ways: Any) -> tuple[Array, Array]:
        """Repeats the steps where the field is unknown. Returns which are copies, and each copy's number."""
        unknown = np.isnan(self.values[name])
        counts = np.where(unknown, ways, 1)
        if (counts > 1).any():
            self.values = {other: np.repeat(own, counts) for other, own in self.values.items()}
            for part in ("trial", "with_ai", "share", "count"):
                setattr(self, part, np.repeat(getattr(self, part), counts))
        copies = np.repeat(unknown, counts)
        return copies, (np.arange(len(copies)) - np.repeat(np.cumsum(counts) - counts, counts))[copies]

    def follow(self, task: Task) -> Array:
        """Fills in the fields that follow from others. Returns the steps where one is still unknown."""
        waiting = np.zeros(len(self.trial), dtype=bool)
        for name, given in task.observed(Given).items():
            if given.otherwise and name in self.values:
                own = self.values[name]
                np.copyto(own, given.otherwise(SimpleNamespace(**self.values)), where=np.isnan(own))
                waiting |= np.isnan(own) & self.with_ai
        return waiting

    def fill_in(self, scoring: Scoring, blocks: list[Block], block: Array, stretch: Array) -> None:
        """`stretch` numbers the runs of trials between fresh starts."""
        task = scoring.task
        drawing = tuple(choice.stage for choice in task.observed(Decision).values())
        self.follow(task)
        for name, given in task.observed(Given).items():
            if name not in self.values:
                continue
            if given.levels:
                spread = given.spread if given.spread in self.values else None
                bands = scoring.judgement[1].bands if spread else MOST_LEVELS
                self._over_levels(name, spread, [_bands(given.levels(each), bands) for each in blocks], block)
            elif task.fields[name].kind == "flag" and not given.otherwise:
                matters = self.with_ai | task.fields[name].solo
                if given.shown_by and not scoring.reads(name, but=drawing):
                    matters = matters & (self.values[given.shown_by] != 0)
                self._at_its_rate(name, matters, stretch)

        # Either judgement is scored, so their likelihoods are the shares. Alone on a trial, they add up to 1.
        name = scoring.judgement[0]
        matters = self.with_ai | task.extended
        self.values[name][np.isnan(self.values[name]) & ~matters] = UNOBSERVED
        copies, number = self.split(name, 2)
        self.values[name][copies] = number
        self._over_choices(scoring)
        self.follow(task)
        for name, own in self.values.items():
            if name in task.fields and (np.isnan(own) & (self.with_ai | task.fields[name].solo)).any():
                raise InputError(f"The task needs {name} on every trial, and the data lacks it on some.")
            np.nan_to_num(own, copy=False)

    def kept_answers(self, table: TrialArrays) -> Array:
        """For each step, the chance that the final answer was as right or wrong as it was.

        Among more than two options, turning down a wrong AI shows a first answer that went unrecorded.
        """
        hidden = np.isnan(table["human_correct"]) & (table["ai_correct"] == 0)
        if table.options == 2 or not hidden.any():
            return np.ones(len(self.trial))
        chance = 1 / (table.options - 1)
        self.values["same_lure"][hidden[self.trial] & (self.values["human_correct"] == 0)] = np.nan
        copies, number = self.split("same_lure", 2)
        self.values["same_lure"][copies] = number
        self.share[copies] *= np.where(number, chance, 1 - chance)
        # Someone who agreed at first, and yet did not follow, strayed to any other answer.
        right = np.where(self.values["human_correct"] == 1, 1, self.values["same_lure"] * chance)
        final = np.where(hidden & (table["followed"] == 0), table["team_correct"], np.nan)[self.trial]
        return np.nan_to_num(final * right + (1 - final) * (1 - right), nan=1)

    def _over_levels(self, name: str, spread: str | None, by_block: list[Array], block: Array) -> None:
        sizes = np.array(list(map(len, by_block)))
        copies, number = self.split(name, sizes[block[self.trial]])
        bands = np.concatenate(by_block)[(np.cumsum(sizes) - sizes)[block[self.trial[copies]]] + number]
        self.values[name][copies], self.share[copies] = bands[:, 0], self.share[copies] * bands[:, 2]
        if spread:
            self.values[spread][copies] = bands[:, 1]

    def _at_its_rate(self, name: str, matters: Array, stretch: Array) -> None:
        """A flag that went unrecorded is 1 as often as in the rest of that stretch of trials."""
        known = self.recorded[name]
        rate = (np.bincount(stretch, known == 1) + 1.5) / (np.bincount(stretch, ~np.isnan(known)) + 2)
        self.values[name][np.isnan(self.values[name]) & ~matters] = 0
        copies, number = self.split(name, 2)
        self.values[name][copies] = number
        own = rate[stretch[self.trial[copies]]]
        self.share[copies] *= np.where(number, own, 1 - own)

    def _over_choices(self, scoring: Scoring) -> None:
        """An unobserved choice matters only where a later stage reads it, or a field follows from it."""
        choices = scoring.task.observed(Decision)
        for name, choice in choices.items():
            matters = self.with_ai if scoring.reads(name, but=(choice.stage,)) else self.follow(scoring.task)
            self.values[name][np.isnan(self.values[name]) & ~matters] = UNOBSERVED
            copies, number = self.split(name, 2)
            self.values[name][copies] = number
            self.share[copies] /= 2
            self.count[copies] *= 2
