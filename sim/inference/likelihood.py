"""The likelihood of each person's trials under one model, for many parameter values at once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.payoffs import STANDARD_STAKES
from ..engine.compiling.cache import compile_kernel
from ..engine.counterparts import bank
from ..engine.layout import model_columns, new_lanes, padded
from ..errors import InputError
from ..threads import in_threads
from . import filtering
from .design import Design
from .parameters import Parameters
from .scoring import stage_table
from .steps import Steps

IMPOSSIBLE = -1e30
"""The log likelihood of values under which the model gives NaN."""
_LEAST_CHANGE = 3e-6
"""A trial's log likelihood must move by more than this to count as moved. Less is rounding."""
_NUMBERS_AT_ONCE = 2**16
"""A call takes so many values of each parameter, so that they stay in the processor's cache."""
_TRIALS_AT_ONCE = 2**22

Points = Sequence[Array] | Array
"""The z-values of each coordinate of the design. Each broadcasts to (person, draw)."""


def ranges(starts: Array, stops: Array) -> Array:
    """Returns the numbers from each start up to its stop, end to end."""
    counts = stops - starts
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def item_shifts(scales: Any, effects: Array) -> Array:
    """Returns what the filter reads of the items: (item, each scale and then each effect, draw).

    `effects` is (item, effect, draw), and `scales` broadcasts to it. A last row serves trials with no item.
    """
    items, size, draws = effects.shape
    shifts = np.empty((items + 1, 2 * size, draws), dtype=np.float32)
    shifts[:-1, :size], shifts[:-1, size:] = scales, effects
    shifts[-1, :size], shifts[-1, size:] = 1, 0
    return shifts


class Likelihood:
    """log p(a person's trials | their parameters), with the free parameters given as z-values.

    `people` are always positions in `steps.people`.
    """

    def __init__(self, steps: Steps, parameters: Parameters, design: Design) -> None:
        self.steps, self.parameters, self.design, self.model = steps, parameters, design, parameters.model
        scales = self.model.parameters.keys() & {draw.scaled_by or "" for draw in steps.task.draws.values()}
        self.blurred = any(name in parameters.priors or parameters.fixed[name].any() for name in scales)
        self.table, self._chunked = steps.table, {}
        self.columns = steps.scoring.columns | model_columns(self.model)
        self._supplied = np.array([steps.scoring.columns[name] for name in steps.scoring.supplied])
        self.nodes = np.stack(steps.scoring.judgement.nodes(), axis=1, dtype=np.float32)
        if len(design.within):
            self.table = steps.table.copy()
            self.table[:, filtering.VARIANT] = np.repeat(design.variants.of_trial, np.diff(steps.first_step))

    def chunks(self, people: Array, draws: int, workers: int) -> list[slice]:
        """Cuts the people into runs that are each worth one call."""
        variants = np.diff(self.design.variants.first)[people] if len(self.design.within) else 1
        trials = np.diff(self.steps.first_trial)[people]
        loads = np.cumsum(draws * np.maximum(variants / _NUMBERS_AT_ONCE, trials / _TRIALS_AT_ONCE))
        count = workers * np.ceil(loads[-1] / workers)
        ends = np.unique(np.searchsorted(loads, loads[-1] * np.arange(1, count) / count))
        ends = [0, *ends[ends > 0], len(people)]
        return list(map(slice, ends, ends[1:]))

    def everyone_in_chunks(self, draws: int, workers: int) -> list[Array]:
        """Returns everyone's positions, cut as by `chunks`."""
        if (draws, workers) not in self._chunked:
            everyone = np.arange(len(self.steps.people))
            self._chunked[draws, workers] = [everyone[part] for part in self.chunks(everyone, draws, workers)]
        return self._chunked[draws, workers]

    def __call__(self, people: Any, points: Points, shifts: Array | None = None) -> Array:
        """Returns the log likelihood of these people at these points, as (person, draw)."""
        totals = self.run(people, points, shifts=shifts)[0]
        self.refuse_undefined(people, totals)
        return np.where(np.isfinite(totals), totals, IMPOSSIBLE)

    def refuse_undefined(self, people: Any, totals: Array) -> None:
        """Raises an `InputError` if any of these people has no finite log likelihood among their `totals`."""
        if (undefined := ~np.isfinite(totals).any(axis=1)).any():
            person = self.steps.people[people[undefined.argmax()]]
            raise InputError(
                f"{self.model.name} gives NaN on the trials of person {person}. Check its hooks."
            )

    def variants_of(self, people: Array) -> tuple[Array, Array]:
        """Returns how many variants each of these people has, and the variants' `offsets`."""
        if not len(self.design.within):
            return np.ones(len(people), int), np.empty((len(people), 0))
        first, offsets = self.design.variants.first, self.design.variants.offsets
        return first[people + 1] - first[people], offsets[ranges(first[people], first[people + 1])]

    def by_variant(self, people: Array, points: Points) -> list[Array]:
        """Returns each free parameter's z-values as (variant, draw), with one row where all are alike."""
        design = self.design
        if not len(design.within):
            return list(points[: design.parameters])
        counts, offsets = self.variants_of(people)
        z = [np.repeat(column, counts, axis=0) if len(column) > 1 else column for column in points]
        for at, term in enumerate(design.within):
            moved = design.terms[term].parameter
            z[moved] = z[moved] + offsets[:, at, None] * z[design.parameters + at]
        return z[: design.parameters]

    def run(
        self,
        people: Any,
        points: Points,
        traced: Sequence[str] = (),
        trials: Array | None = None,
        shifts: Array | None = None,
    ) -> tuple[Array, Array]:
        """Runs the filter on these people, at these points.

        Args:
            people: Their positions.
            points: The z-values of each coordinate.
            traced: Any of the model's states, the trial's columns and the filter's `RESULTS`.
            trials: How many of each person's trials to take. The default is all.
            shifts: What the items do, from `item_shifts`. By default they do nothing.

        Returns:
            The log likelihoods as (person, draw), and a trace as (name, trial, draw), person after person.
        """
        people, parameters = np.asarray(people), self.parameters
        z = self.by_variant(people, points)
        free = {name: parameters.value(name, z[at]) for at, name in enumerate(parameters.priors)}
        return self.run_values(people, free, traced, trials, shifts)

    def prepared(self, values: dict[str, Any], stakes: Any) -> dict[str, Any]:
        """Returns the parameters and derived values that the stages read, given people's `stakes`."""
        for name in self.parameters.given & values.keys():
            if self.model.parameters[name].per_point:
                values[name] = values[name] * (stakes / STANDARD_STAKES)
        prepared = self.model.prepare(values, self.steps.options)
        return {name: value for name, value in prepared.items() if name in model_columns(self.model)}

    def _loaded(self, people: Array, free: Mapping[str, Array], draws: int) -> tuple[Array, Array]:
        """Returns the filter's `loaded` and `values`, for every parameter and derived value."""
        of_model, whose = model_columns(self.model), np.repeat(people, self.variants_of(people)[0])
        fixed = {
            name: held[whose, None] if len(held) > 1 else held[None]
            for name, held in self.parameters.fixed.items()
        }
        prepared = self.prepared(fixed | dict(free), self.steps.stakes[whose, None])
        values = {name: np.atleast_2d(value) for name, value in prepared.items()}
        rows = np.array([len(value) for value in values.values()])
        starts, table = np.cumsum(rows) - rows, np.empty((rows.sum(), padded(draws)), dtype=np.float32)
        for start, value in zip(starts, values.values(), strict=True):
            table[start : start + len(value), :draws] = value
        table[:, draws:] = table[:, :1]
        return np.column_stack([[of_model[name] for name in values], starts, rows > 1]), table

    def run_values(
        self,
        people: Array,
        free: Mapping[str, Array],
        traced: Sequence[str] = (),
        trials: Array | None = None,
        shifts: Array | None = None,
    ) -> tuple[Array, Array]:
        """Does what `run` does, given the values of the `free` parameters as (variant, draw)."""
        steps, task = self.steps, self.steps.task
        if shifts is None:
            shifts = item_shifts(1.0, np.zeros((len(steps.items), len(steps.scoring.item_effects), 1)))
        draws = max(value.shape[-1] for value in (*free.values(), shifts))
        if 1 < shifts.shape[2] < padded(draws):
            shifts = np.pad(shifts, [(0, 0), (0, 0), (0, padded(draws) - draws)], "edge")

        first, variants = steps.first_trial[people], self.variants_of(people)[0]
        counts = steps.first_trial[people + 1] - first if trials is None else trials
        spans = steps.first_step[first], steps.first_step[first + counts]
        spans += np.cumsum(variants) - variants, np.cumsum(counts) - counts
        columns, latent = (
            self.columns,
            [name for name in traced if name in task.fields and name not in self._lasting],
        )

        def indices(names: Iterable[str]) -> Array:
            return np.array([columns[name] for name in names], dtype=np.int64)

        totals = np.zeros((len(people), padded(draws)))
        trace = np.empty((len(traced), counts.sum(), padded(draws)), dtype=np.float32)
        compile_kernel(filtering.filter_trials, filtering.SIGNATURE)(
            new_lanes(),
            self.table,
            self._supplied,
            np.stack(spans, axis=1),
            *self._loaded(people, free, draws),
            indices(steps.scoring.shifted),
            shifts,
            indices(self.zeroed),
            indices([*self.carried, *latent]),
            np.array(list(self.banked.items()), dtype=np.int64).reshape(-1, 2),
            steps.counterparts,
            stage_table(steps.scoring, self.blurred, bool(set(traced) - {"log_trial"})),
            self.nodes,
            bool(latent) or task.extended,
            totals,
            np.array([(columns | filtering.RESULTS)[name] for name in traced], dtype=np.int64),
            trace,
        )
        return totals[:, :draws], trace[..., :draws]

    @property
    def carried(self) -> list[str]:
        """The names of what a person takes from one trial to the next."""
        return [*self.model.state, *self._lasting]

    @property
    def zeroed(self) -> list[str]:
        """The names of what a fresh start clears."""
        return [*self.carried, *self.model.scratch]

    @property
    def banked(self) -> dict[int, int]:
        """For each column that is kept by counterpart, its first place in the bank."""
        count = self.steps.counterparts
        return bank(self.steps.task, count, self.model) if count > 1 else {}

    @cached_property
    def _lasting(self) -> list[str]:
        scoring = self.steps.scoring
        carried = [name for name, field in scoring.task.fields.items() if field.carried]
        return [name for name in carried if name not in scoring.supplied and scoring.reads(name)]

    def informative_trials(self, workers: int = 1) -> Array:
        """Returns (trial, parameter): whether the parameter changes that trial's likelihood."""
        count = self.design.parameters
        # Away from the priors' centres, where a weight of exactly 0 would hide what it multiplies.
        points = 0.1 + np.eye(self.design.coordinates, count + 1)[:, None] * (np.arange(count + 1) < count)

        def moved(people: Array) -> Array:
            trace = self.run(people, points, ["log_trial"])[1][0]
            return np.abs(trace[:, :-1] - trace[:, -1:]) > _LEAST_CHANGE

        return np.concatenate(in_threads(moved, self.everyone_in_chunks(count + 1, workers), workers))
