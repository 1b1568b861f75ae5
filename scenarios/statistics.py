"""Statistics of what people did, computed alike for a real study and for simulated repeats of it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..agents.distributions import Array

Behaviour = Mapping[str, Array]
"""Columns as (repeat, trial), with NaN where nothing was recorded. A real study is one repeat."""


class Sample:
    """Some trials of a study. Each column of its behaviour is an attribute, as (repeat, trial).

    Its means and totals give one value for each repeat or, where the people of one repeat are resampled to
    find a standard error, for each resample.
    """

    def __init__(
        self, behaviour: Behaviour, person: Array, rows: Array, weights: Array | None = None
    ) -> None:
        """`rows` picks the trials, which lie person by person. `weights`, as (resample, person), say how
        often each of their people counts."""
        self._columns = {name: values[:, rows] for name, values in behaviour.items()}
        newcomer = np.diff(person[rows], prepend=-1) != 0
        self._first_rows, self.weights = np.flatnonzero(newcomer), weights
        self.person_of_row = np.cumsum(newcomer) - 1
        self.size = max(map(len, behaviour.values())) if weights is None else len(weights)

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or name not in self._columns:
            raise AttributeError(f"there is no observation {name}.")
        return self._columns[name]

    def by_person(self, values: Array) -> Array:
        """Each person's sum over their trials, as (repeat, person)."""
        return np.add.reduceat(
            values, self._first_rows, axis=1, dtype=np.int32 if values.dtype == bool else float
        )

    def over_people(self, by_person: Array) -> Array:
        """The sum over people, each as often as they count."""
        return by_person.sum(axis=1) if self.weights is None else self.weights @ by_person[0]

    def share(self, flags: Array, among: Array | bool = True) -> Array:
        """How often a flag is 1, among the trials that are marked and have it."""
        ones, known = self.by_person((flags == 1) & among), self.by_person((flags >= 0) & among)
        return self.over_people(ones) / self.over_people(known)

    def mean(self, values: Array, among: Array | bool = True) -> Array:
        """The mean of the values, among the trials that are marked and have one."""
        sums, counts = self._sums_and_counts(values, among)
        return self.over_people(sums) / self.over_people(counts)

    def sd_between_people(self, values: Array) -> Array:
        """The standard deviation of people's own means."""
        sums, counts = self._sums_and_counts(values, True)
        means, people = sums / np.maximum(counts, 1), self.over_people(counts > 0)
        squares = np.maximum(self.over_people(means**2) - self.over_people(means) ** 2 / people, 0)
        return np.where(people > 1, np.sqrt(squares / (people - 1)), np.nan)

    def _sums_and_counts(self, values: Array, among: Array | bool) -> tuple[Array, Array]:
        known = np.isfinite(values) & among
        return self.by_person(np.where(known, values, 0.0)), self.by_person(known)


@dataclass(frozen=True)
class Statistic:
    """A figure that `validate` compares between real people and simulated ones."""

    meaning: str
    formula: Callable[[Sample], Array]
    _: KW_ONLY
    label: str = ""
    """Its plain name on a page, where the name with spaces would not do."""
    leads: bool = False
    """A forecast is stated in it. By default that is the first statistic."""
    of_first_answers: bool = False
    """It rests on first answers alone, so it proves nothing where simulated people copy those."""
    cases: Callable[[Sample], int] | None = None
    """For a rate, counts the cases behind it. Resampling gives no error for what nobody did, so the standard
    error is at least the step that one more case would make."""


@dataclass(frozen=True)
class Histogram:
    """A quantity of each trial, whose distribution the commands' pages draw."""

    label: str
    formula: Callable[[Any], Array]
    """Gives it from the trials' observations, as attributes. It is NaN where a trial has none."""
    edges: tuple[float, ...]
    """The edges of the bars. The first and the last bar also count what lies beyond them."""
    caption: str = ""

    def shares(self, behaviour: Behaviour) -> Array:
        """Returns the share of the trials in each bar, as (repeat, bar). It is NaN if none has a value."""
        values = self.formula(SimpleNamespace(**behaviour))
        bins = np.array([-np.inf, *self.edges[1:-1], np.inf])
        counts = np.array([np.histogram(repeat[np.isfinite(repeat)], bins)[0] for repeat in values])
        with np.errstate(invalid="ignore"):
            return counts / counts.sum(axis=1, keepdims=True)
