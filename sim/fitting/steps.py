"""A trial table as the rows that the likelihood loop reads.

A trial is one step. Where something that matters went unobserved, it is one step for each possibility.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...agents.model import Model
from ...agents.signals import SILENT, UNSEEN
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs
from ...scenarios.protocol import Mix, Scenario, numbers
from ..engine.layout import PAYOFFS
from ..errors import InputError, suggest

DIFFICULTY, SIDE, RELIED, CHOSEN, OUTCOME, FEEDBACK, SIGNAL, SHARE, FRESH, WITH_AI, LAST, PAY = range(12)
"""The fields of a step. The payoffs lie from PAY on."""
MOST_LEVELS = 10
"""An unknown difficulty is summed over at most so many equally likely levels."""
_DING_PAYOFFS = Payoffs(30, -30, 10, -10, 0)
_STANDARD_MIX = np.arange(10) / 10


@dataclass(frozen=True, eq=False)
class Steps:
    """The units are people, or with `by`, each person's trials in one group."""

    table: Array
    """(step, field)."""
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


def column(trials: pd.DataFrame, name: str, default: float = np.nan) -> Array:
    if name not in trials:
        return np.full(len(trials), default)
    values = trials[name].to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isnan(values), default, values)


def _fresh(trials: pd.DataFrame, person: Array, scenario: Scenario | None) -> Array:
    """Where beliefs reset, for rows that lie person by person."""
    if "fresh" in trials:
        changed = trials["fresh"].to_numpy(dtype=bool)
    else:
        block = pd.factorize(trials["block"])[0] if "block" in trials else np.zeros(len(trials))
        changed = (np.diff(block, prepend=-1) != 0) & (column(trials, "carry_on", 0) == 0)
    newcomer = np.diff(person, prepend=-1) != 0
    if scenario and "block" in trials:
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


def _groups(trials: pd.DataFrame, by: str | None, fresh: Array) -> tuple[Array, list[str]]:
    if by is None:
        return np.zeros(len(trials), dtype=int), ["all"]
    if by not in trials:
        raise InputError(f"by: the data has no column {by}. {suggest(by, map(str, trials.columns))}")
    group, names = pd.factorize(trials[by], sort=True)
    changes = (np.diff(group, prepend=group[0]) != 0) & ~fresh
    for bad, fault in ((group < 0, "is empty"), (changes, "changes while beliefs carry on")):
        if bad.any():
            row = trials.iloc[int(np.argmax(bad))]
            raise InputError(f"by: {by} {fault}, for person {row['person']} at trial {row.get('trial')}.")
    return group, [str(name) for name in names]


def _by_block(
    trials: pd.DataFrame, scenario: Scenario | None
) -> tuple[Array, list[Payoffs], list[Array], Array]:
    """Each trial's block of the scenario: the one of its name, or else the first with an AI.

    Then, for each of those blocks: its payoffs, its difficulties, and whether feedback is always given.
    """
    if scenario is None:
        return np.zeros(len(trials), dtype=int), [_DING_PAYOFFS], [_STANDARD_MIX], np.array([True])
    blocks = (scenario.scored[0], *scenario.blocks)
    names = pd.Index([block.name for block in scenario.blocks])
    index = (
        names.get_indexer(pd.Index(trials["block"]).astype(str)) + 1
        if "block" in trials
        else np.zeros(len(trials))
    )
    mixes = []
    for block in blocks:
        given = block.difficulty
        levels = given.levels if isinstance(given, Mix) else np.ravel(numbers(given))[:1]
        count = min(len(levels), MOST_LEVELS)
        mixes.append(levels[((np.arange(count) + 0.5) * len(levels) / count).astype(int)])
    payoffs = [Payoffs(*(np.ravel(points)[0] for points in block.points)) for block in blocks]
    return index.astype(int), payoffs, mixes, np.array([block.feedback_always for block in blocks])


def _stakes(
    payoffs: Payoffs, with_ai: Array, unit: Array, people: list[str], shared: bool, usual: float
) -> Array:
    index = np.zeros_like(unit) if shared else unit
    total, count = np.bincount(index, payoffs.stakes * with_ai), np.bincount(index, with_ai)
    stakes = np.where(count > 0, total / np.maximum(count, 1), usual)
    if not (stakes > 0).all():
        whose = "" if shared else f" of person {people[int(np.argmin(stakes))]}"
        raise InputError(f"The payoffs{whose} must pay more for right answers than for wrong ones, in total.")
    return np.broadcast_to(stakes, len(people))


def make_steps(
    trials: pd.DataFrame, model: Model, scenario: Scenario | None, by: str | None, shared_stakes: bool
) -> Steps:
    """Each person's rows must be in the order met."""
    if trials.empty:
        raise InputError("There are no trials to fit.")
    person, ids = pd.factorize(trials["person"])
    rows = np.argsort(person, kind="stable")
    trials, person = trials.iloc[rows], person[rows]
    fresh = _fresh(trials, person, scenario)
    group, group_names = _groups(trials, by, fresh)
    keys, unit = np.unique(person * len(group_names) + group, return_inverse=True)
    people = [str(name) for name in np.asarray(ids)[keys // len(group_names)]]

    correct, outcome, relied = (column(trials, name) for name in ("human_correct", "ai_correct", "relied"))
    with_ai = ~np.isnan(outcome) | ~np.isnan(relied)
    block, defaults, mixes, always = _by_block(trials, scenario)
    feedback = column(trials, "feedback")
    feedback = np.where(np.isnan(feedback), np.where(always[block] | ~with_ai, 1, relied), feedback)
    given = np.array([column(trials, name) for name in PAYOFFS])
    payoffs = Payoffs(*np.where(np.isnan(given), np.array(defaults, dtype=float)[block].T, given))
    stakes = _stakes(payoffs, with_ai, unit, people, shared_stakes, defaults[0].stakes)
    if scenario and scenario.stated_stakes:
        stakes = np.full(len(people), scenario.stated_stakes)
    fields = (
        *(column(trials, "difficulty"), 2 * correct - 1, relied, ~np.isnan(relied)),
        *(np.where(with_ai & (feedback != 0), outcome, UNSEEN), feedback, column(trials, "signal", SILENT)),
        *(np.ones(len(trials)), fresh, with_ai, np.zeros(len(trials))),
        *(points * STANDARD_STAKES / stakes[unit] for points in payoffs),
    )
    table = np.stack(fields, axis=1, dtype=np.float32)
    # An outcome that was shown but not recorded is right as often as the rest of that stretch of beliefs.
    stretch, seen = np.cumsum(fresh) - 1, ~np.isnan(outcome)
    accuracy = ((np.bincount(stretch, outcome == 1) + 1.5) / (np.bincount(stretch, seen) + 2))[stretch]

    order = np.argsort(unit, kind="stable")
    table, trial = _branched(table[order], model, block[order], mixes, accuracy[order])
    first_step = np.searchsorted(trial, np.arange(len(trials) + 1))
    table[first_step[1:] - 1, LAST] = 1
    first_trial = np.searchsorted(unit[order], np.arange(len(people) + 1))
    options = scenario.options if scenario else 5
    groups = keys % len(group_names)
    return Steps(table, first_step, first_trial, rows[order], people, groups, group_names, stakes, options)


def _branched(
    table: Array, model: Model, block: Array, mixes: list[Array], accuracy: Array
) -> tuple[Array, Array]:
    """The steps, and the trial of each."""
    trial = np.arange(len(table))

    def split(field: int, ways: Any) -> tuple[Array, Array]:
        """Repeats the steps where `field` is unknown. Returns which are copies, and each copy's number."""
        nonlocal table, trial
        unknown = np.isnan(table[:, field])
        counts = np.where(unknown, ways, 1)
        if (counts > 1).any():
            table, trial = np.repeat(table, counts, axis=0), np.repeat(trial, counts)
        copies = np.repeat(unknown, counts)
        return copies, (np.arange(len(table)) - np.repeat(np.cumsum(counts) - counts, counts))[copies]

    sizes = np.array([len(levels) for levels in mixes])
    copies, number = split(DIFFICULTY, sizes[block])
    mix = block[trial[copies]]
    table[copies, DIFFICULTY] = np.concatenate(mixes)[(np.cumsum(sizes) - sizes)[mix] + number]
    table[copies, SHARE] /= sizes[mix]

    copies, number = split(OUTCOME, 2)
    table[copies, OUTCOME] = number
    table[copies, SHARE] *= np.where(number, accuracy[trial[copies]], 1 - accuracy[trial[copies]])

    copies, number = split(SIDE, 1 + (table[:, WITH_AI] > 0))
    table[copies, SIDE] = (2 * number - 1) * table[copies, WITH_AI]
    # An unobserved choice matters only if it decides the feedback, or the model learns from its own choices.
    ignored = np.isnan(table[:, RELIED]) & ~np.isnan(table[:, FEEDBACK]) & (not model.reads("relied"))
    table[ignored, RELIED] = 0.5
    copies, number = split(RELIED, 1 + (table[:, WITH_AI] > 0))
    table[copies, RELIED] = number
    table[copies & (table[:, WITH_AI] > 0), SHARE] /= 2
    follows_choice = np.isnan(table[:, FEEDBACK])
    table[follows_choice, FEEDBACK] = table[follows_choice, RELIED]
    table[table[:, FEEDBACK] == 0, OUTCOME] = UNSEEN
    return table, trial
