"""The ways of filling in a trial table's empty cells, which the likelihood sums over."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.observations import Decision, Given, Number
from ...scenarios.schedule import Block
from ...scenarios.task import Task
from ..errors import InputError
from .filtering import UNOBSERVED
from .ratings import is_rated
from .scoring import Scoring, was_recorded

MOST_LEVELS = 10
"""An unknown level is summed over at most so many equally likely ones."""
_PRIOR_ONES, _PRIOR_TRIALS = 1.5, 2
"""Before any is seen, a flag is taken to be 1 three times in four, with the weight of two trials."""


class _Bands(NamedTuple):
    """Runs of neighbouring levels. Each array has a value for each run."""

    mean: Array
    sd: Array
    share: Array

    @classmethod
    def of(cls, levels: Array, most: int) -> "_Bands":
        runs = np.array_split(levels, min(most, len(levels)))
        return cls(*np.array([(run.mean(), run.std(), len(run) / len(levels)) for run in runs]).T)


class Ways:
    """Every way of filling in the trials' empty cells. Arrays have a row for each way, trial by trial.

    Attributes:
        values: Each supplied field.
        trial: The row of the table that the way completes.
        with_ai: Whether that trial had an AI.
        share: The probability of the way.
        count: How many ways there are of filling in the trial's choices.
    """

    def __init__(self, values: dict[str, Array], with_ai: Array, order: Array) -> None:
        """Starts with one way for each of the table's rows, in this order, with NaN for an empty cell."""
        self._recorded, self.trial = values, order
        self.values = {name: column[order].astype(np.float32) for name, column in values.items()}
        self.with_ai, self.share = with_ai[order], np.ones(len(order), np.float32)
        self.count = np.ones(len(order), np.float32)

    def split(self, name: str, ways: Any) -> tuple[Array, Array]:
        """Repeats the rows where the field is unknown. Returns which are copies, and each copy's number."""
        unknown = np.isnan(self.values[name])
        counts = np.where(unknown, ways, 1)
        if (counts > 1).any():
            self.values = {other: np.repeat(column, counts) for other, column in self.values.items()}
            for part in ("trial", "with_ai", "share", "count"):
                setattr(self, part, np.repeat(getattr(self, part), counts))
        copies = np.repeat(unknown, counts)
        return copies, (np.arange(len(copies)) - np.repeat(np.cumsum(counts) - counts, counts))[copies]

    def fill_in(self, scoring: Scoring, blocks: Sequence[Block], block: Array, stretch: Array) -> None:
        """Replaces every NaN, with a way for each value that it could have had where that matters.

        Args:
            scoring: Says what is observed, and what the person's stages read.
            blocks: The blocks whose levels stand in for an unknown one.
            block: Each trial's position among those.
            stretch: Numbers the runs of trials between fresh starts.

        Raises:
            InputError: If the task needs a value that is empty and cannot be summed over.
        """
        task = scoring.task
        self._follow(task)
        self._over_givens(scoring, blocks, block, stretch)
        if scoring.judged:
            # Either judgement is scored, so their likelihoods are the shares. On their own they add up to 1.
            self._both_ways(scoring.judged, self.with_ai | task.extended, UNOBSERVED)
        self._over_choices(scoring)
        self._follow(task)
        self._pass_over_numbers(scoring)
        for name, column in self.values.items():
            if name in task.fields and (np.isnan(column) & (self.with_ai | task.fields[name].solo)).any():
                raise InputError(f"The task needs {name} on every trial, and the data lacks it on some.")
            np.nan_to_num(column, copy=False)

    def _pass_over_numbers(self, scoring: Scoring) -> None:
        """An empty `Number` is not scored. It cannot be summed over, so nothing else may rest on it."""
        task = scoring.task
        for name in task.observed(Number):
            empty = np.isnan(self.values[name]) & (self.with_ai | task.fields[name].solo)
            for resting in sorted(scoring.resting_on(name)) if empty.any() else ():
                if (empty & self._counts(resting, scoring)).any():
                    raise InputError(
                        f"{name} is empty on some trials, and {resting} depends on it. Leave those trials "
                        f"out with drop.{name}=null."
                    )
            np.nan_to_num(self.values[name], copy=False)

    def _counts(self, name: str, scoring: Scoring) -> Array | bool:
        """Marks the rows where a response or a rating is scored. State counts on every row."""
        if name in scoring.ratings:
            return is_rated(self.values, name)
        if name in scoring.task.observed(Number):
            return self.values[was_recorded(name)] > 0
        return (
            ~np.isnan(self._recorded[name][self.trial]) if name in scoring.task.observed(Decision) else True
        )

    def _follow(self, task: Task) -> Array:
        """Fills in the fields that follow from others. Returns the rows where one is still unknown."""
        waiting = np.zeros(len(self.trial), dtype=bool)
        for name, given in task.observed(Given).items():
            if given.otherwise and name in self.values:
                column = self.values[name]
                np.copyto(column, given.otherwise(SimpleNamespace(**self.values)), where=np.isnan(column))
                waiting |= np.isnan(column) & self.with_ai
        return waiting

    def _both_ways(self, name: str, matters: Array, otherwise: float) -> Array:
        """Makes an unknown flag 0 and 1 in turn where it matters. Returns which rows are such copies."""
        self.values[name][np.isnan(self.values[name]) & ~matters] = otherwise
        copies, number = self.split(name, 2)
        self.values[name][copies] = number
        return copies

    def _over_givens(self, scoring: Scoring, blocks: Sequence[Block], block: Array, stretch: Array) -> None:
        task = scoring.task
        drawing = tuple(choice.stage for choice in task.observed(Decision).values())
        for name, given in task.observed(Given).items():
            if name not in self.values:
                continue
            if given.levels:
                spread = given.spread if given.spread in self.values else None
                most = scoring.judgement.bands if spread else MOST_LEVELS
                self._over_levels(
                    name, spread, [_Bands.of(given.levels(each), most) for each in blocks], block
                )
            elif task.fields[name].kind == "flag" and not given.otherwise:
                matters = self.with_ai | task.fields[name].solo
                if given.shown_by and not scoring.reads(name, but=drawing):
                    matters = matters & (self.values[given.shown_by] != 0)
                self._at_its_rate(name, matters, stretch)

    def _over_levels(self, name: str, spread: str | None, by_block: list[_Bands], block: Array) -> None:
        sizes = np.array([len(bands.mean) for bands in by_block])
        copies, number = self.split(name, sizes[block[self.trial]])
        place = (np.cumsum(sizes) - sizes)[block[self.trial[copies]]] + number
        bands = _Bands(*np.concatenate(by_block, axis=1)[:, place])
        self.values[name][copies], self.share[copies] = bands.mean, self.share[copies] * bands.share
        if spread:
            self.values[spread][copies] = bands.sd

    def _at_its_rate(self, name: str, matters: Array, stretch: Array) -> None:
        """A flag that went unrecorded is 1 as often as in the rest of that stretch of trials."""
        flags = self._recorded[name]
        ones, known = np.bincount(stretch, flags == 1), np.bincount(stretch, ~np.isnan(flags))
        copies = self._both_ways(name, matters, 0)
        rate = ((ones + _PRIOR_ONES) / (known + _PRIOR_TRIALS))[stretch[self.trial[copies]]]
        self.share[copies] *= np.where(self.values[name][copies], rate, 1 - rate)

    def _over_choices(self, scoring: Scoring) -> None:
        """An unobserved choice matters only where a later stage reads it, or a field follows from it."""
        task = scoring.task
        for name in task.observed(Decision):
            made = self.with_ai | task.fields[name].solo
            matters = made if scoring.reads_choice(name) else self._follow(task)
            copies = self._both_ways(name, matters, UNOBSERVED)
            self.share[copies] /= 2
            self.count[copies] *= 2
