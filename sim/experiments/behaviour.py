"""Statistics of what people did, computed alike for a real study and for simulated repeats of it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.table import Table

STATISTICS = {
    "own_accuracy": "how often the first answer is right",
    "confidence_auroc": "how well confidence tells right first answers from wrong ones",
    "disagreement": "how often the first answer is not the AI's",
    "switch_rate": "how often people take the AI's answer, given a choice",
    "discernment": "the switch rate when the AI is right, less that when it is wrong",
    "team_gain": "how much more often the final answer is right than the first",
    "switch_sd": "the SD of people's own switch rates",
    "never_switch": "the share of people who never take the AI's answer",
    "after_error": "the switch rate just after the AI is seen to err, less that just after it is seen to be right",
}


class Behaviour(NamedTuple):
    """Each is (repeat, trial), with NaN where it was not recorded. A real study is one repeat."""

    human_correct: Array
    confidence: Array
    agreed: Array
    switched: Array
    """NaN too where there was no choice."""
    team_correct: Array
    ai_correct: Array
    last_outcome: Array
    """Whether the same adviser was right on their trial before, if that was shown."""

    @classmethod
    def of(cls, columns: Mapping[str, Array], design: Table, with_ai: Array) -> "Behaviour":
        """`columns` are named as the fields of a trial. Only trials with an AI count."""
        own = {name: np.where(with_ai, np.atleast_2d(values), np.nan) for name, values in columns.items()}
        shown = np.where(own["feedback"] == 0, np.nan, own["ai_correct"])
        order = np.flatnonzero(with_ai)[np.argsort(design.pairing[with_ai], kind="stable")]
        follows = np.diff(design.pairing[order]) == 0
        last_outcome = np.full(shown.shape, np.nan)
        last_outcome[:, order[1:][follows]] = shown[:, order[:-1][follows]]
        switched = np.where(own["agreed"] == 1, np.nan, own["relied"])
        first = own["human_correct"], own["self_confidence"], own["agreed"]
        return cls(*first, switched, own["team_correct"], own["ai_correct"], last_outcome)


def statistics(behaviour: Behaviour, person: Array, rows: Array | slice = slice(None)) -> dict[str, Array]:
    """By name, the value in each repeat, over these rows. `person` numbers the rows' people in order."""
    own, starts = Behaviour(*(values[:, rows] for values in behaviour)), _starts(person[rows])
    switched = own.switched

    def contrast(flag: Array, first: int) -> Array:
        return _mean(switched, flag == first) - _mean(switched, flag == 1 - first)

    with np.errstate(invalid="ignore", divide="ignore"):
        switches, choices = (np.add.reduceat(own, starts, 1, float) for own in (switched == 1, switched >= 0))
        rates, people = switches / choices, (choices > 0).sum(axis=1)
        return {
            "own_accuracy": _mean(own.human_correct),
            "confidence_auroc": _auroc(own.confidence, own.human_correct),
            "disagreement": 1 - _mean(own.agreed),
            "switch_rate": _mean(switched),
            "discernment": contrast(own.ai_correct, 1),
            "team_gain": _mean(own.team_correct) - _mean(own.human_correct),
            "switch_sd": np.sqrt(_mean((rates - _mean(rates)[:, None]) ** 2) * people / (people - 1)),
            "never_switch": (rates == 0).sum(axis=1) / people,
            "after_error": contrast(own.last_outcome, 0),
        }


def resampled(
    behaviour: Behaviour, person: Array, rows: Array, count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """The statistics of one study over so many bootstrap samples of its people."""
    people = np.split(rows, _starts(person[rows])[1:])
    found = []
    for picks in rng.integers(len(people), size=(count, len(people))):
        picked = [people[at] for at in picks]
        sample = Behaviour(*(values[:, np.concatenate(picked)] for values in behaviour))
        found.append(statistics(sample, np.repeat(np.arange(len(picks)), list(map(len, picked)))))
    return {name: np.concatenate([each[name] for each in found]) for name in STATISTICS}


def _starts(person: Array) -> Array:
    return np.flatnonzero(np.diff(person, prepend=-1))


def _mean(values: Array, among: Array | bool = True) -> Array:
    known = ~np.isnan(values) & among
    return np.where(known, values, 0).sum(axis=1, dtype=float) / known.sum(axis=1)


def _auroc(confidence: Array, correct: Array) -> Array:
    """With confidence in hundredths, and ties counting a half."""
    known = ~np.isnan(confidence + correct)
    cell = (2 * np.nonzero(known)[0] + correct[known]) * 101 + np.rint(100 * confidence[known])
    counts = np.bincount(cell.astype(int), minlength=len(known) * 202).reshape(-1, 2, 101)
    wrong, right = counts[:, 0], counts[:, 1]
    return (right * (np.cumsum(wrong, axis=1) - wrong / 2)).sum(axis=1) / (
        right.sum(axis=1) * wrong.sum(axis=1)
    )
