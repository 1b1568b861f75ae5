"""A real study's trials, for simulated people to meet. Simulated person k takes recorded person k mod N's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from ..agents.distributions import Array
from .items import ITEM


@dataclass(frozen=True, eq=False)
class Recorded:
    """Arrays have a row for each trial, person by person, unless they say otherwise."""

    first_trial: Array
    """The row of each person's first trial, and then the number of trials."""
    fresh: Array
    solo: Array
    supplied: Mapping[str, Array]
    """By field, as stages see it. A NaN is left to the simulation."""
    labels: Any
    """An Arrow table of the columns that pass through, with `source`, `block`, `trial` and `carry_on`."""
    asked: Mapping[str, Array]
    """For each column that the study did not record on every trial, where it did."""
    scales: Mapping[str, Array]
    """The levels of each rating."""
    notes: tuple[str, ...] = ()
    """How the table was read."""
    ambiguous: Mapping[str, str] = field(default_factory=dict)
    """By column of `labels`, why text such as 1.250 must not be taken for a number."""
    unclear: Mapping[str, str] = field(default_factory=dict)
    """By a manipulation's flag, why the table does not settle which trials had it."""

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.first_trial)

    @cached_property
    def counts(self) -> dict[bool, Array]:
        """How many solo trials each person has, under True, and how many others, under False."""
        solo = np.add.reduceat(self.solo.astype(int), self.first_trial[:-1])
        return {True: solo, False: self.lengths - solo}

    @cached_property
    def steps(self) -> Array:
        """Each trial's position among its person's."""
        return np.arange(len(self.solo)) - np.repeat(self.first_trial[:-1], self.lengths)

    @cached_property
    def values(self) -> Array:
        """`supplied`, as (trial, field)."""
        return np.stack(list(self.supplied.values()), axis=1)

    @cached_property
    def kinds(self) -> tuple[list[tuple[bool, frozenset[str]]], Array]:
        """The kinds of trial, by whether it is solo and what is supplied; and the kind of each trial."""
        known = ~np.isnan(self.values)
        code = 2 * (known @ 2 ** np.arange(known.shape[1])) + self.solo
        _, examples, kind = np.unique(code, return_index=True, return_inverse=True)
        names = np.array(list(self.supplied))
        return [(bool(self.solo[at]), frozenset(names[known[at]].tolist())) for at in examples], kind

    @cached_property
    def item_codes(self) -> Array:
        """The number of each trial's item, where the labels name items. A trial with none has its own."""
        codes, names = self.labels[ITEM].to_pandas().factorize(sort=True)
        return np.where(codes < 0, len(names) + np.cumsum(codes < 0) - 1, codes)

    def supplying(self, name: str, values: Array) -> "Recorded":
        """Returns the recording with one more supplied field, or itself if it has that already."""
        if name in self.supplied and np.array_equal(self.supplied[name], values):
            return self
        return replace(self, supplied={**self.supplied, name: values.astype(np.float32)})

    def sources(self, people: range) -> Array:
        return np.arange(people.start, people.stop) % len(self.lengths)

    def rows(self, people: range) -> Array:
        """(person, step): the trial met, or −1 after their last."""
        sources, steps = self.sources(people)[:, None], np.arange(self.lengths.max())
        return np.where(steps < self.lengths[sources], self.first_trial[sources] + steps, -1)

    def share_with(self, solo: bool, people: int) -> float:
        """The share of so many simulated people who have any trial without an AI, or with one."""
        return float(self._copies(people) @ (self.counts[solo] > 0)) / people

    def _copies(self, people: int) -> Array:
        """How many of them meet each recorded person's trials."""
        count = len(self.lengths)
        return people // count + (np.arange(count) < people % count)

    def attendance(self, people: int) -> Array:
        """How many of so many simulated people have an AI at each step."""
        return np.bincount(self.steps, np.repeat(self._copies(people), self.lengths) * ~self.solo)

    @cached_property
    def digest(self) -> str:
        arrays = (self.first_trial, self.fresh, self.solo, *self.supplied.values())
        return sha256(b"".join([*map(str.encode, self.supplied), *(a.tobytes() for a in arrays)])).hexdigest()
