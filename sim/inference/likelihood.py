"""The likelihood of each person's trials under one model, for many parameter values at once."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.observations import Judgement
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


@cache
def _nodes(judgement: Judgement) -> Array:
    return np.stack(judgement.nodes(), axis=1, dtype=np.float32)


def ranges(starts: Array, stops: Array) -> Array:
    """Returns the numbers from each start up to its stop, end to end."""
    counts = stops - starts
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def likelihood_points(people: Array, z: Array, means: Array, varying: Array) -> list[Array]:
    """Returns the `Points` of people in a population.

    The `varying` coordinates come from `z`, which is (person, draw, varying). The others are at their
    `means`, which have a row for each person of the table or one for everyone.
    """
    means, alike = means[people] if len(means) > 1 else means, np.ptp(means, axis=0) == 0
    points = [mean[: 1 if same else None, None] for mean, same in zip(means.T, alike, strict=True)]
    for at, coordinate in enumerate(varying):
        points[coordinate] = z[..., at]
    return points


class Likelihood:
    """log p(a person's trials | their parameters), with the free parameters given as z-values.

    `people` are always positions in `steps.people`.
    """

    def __init__(self, steps: Steps, parameters: Parameters, design: Design) -> None:
        self.steps, self.parameters, self.design, self.model = steps, parameters, design, parameters.model
        scales = self.model.parameters.keys() & {draw.scaled_by or "" for draw in steps.task.draws.values()}
        self._blurred = any(name in parameters.priors or parameters.fixed[name].any() for name in scales)
        self._table = steps.table
        if len(design.within):
            self._table = steps.table.copy()
            self._table[:, filtering.VARIANT] = np.repeat(design.variants.of_trial, np.diff(steps.first_step))

    def chunks(self, people: Array, draws: int, workers: int) -> list[slice]:
        """Cuts the people into runs that are each worth one call."""
        variants = np.diff(self.design.variants.first)[people] if len(self.design.within) else 1
        trials = np.diff(self.steps.first_trial)[people]
        loads = np.cumsum(draws * np.maximum(variants / _NUMBERS_AT_ONCE, trials / _TRIALS_AT_ONCE))
        count = workers * np.ceil(loads[-1] / workers)
        ends = np.unique(np.searchsorted(loads, loads[-1] * np.arange(1, count) / count))
        ends = [0, *ends[ends > 0], len(people)]
        return list(map(slice, ends, ends[1:]))

    def __call__(self, people: Any, points: Points) -> Array:
        """Returns the log likelihood of these people at these points, as (person, draw)."""
        totals = self.run(people, points)[0]
        broken = ~np.isfinite(totals)
        if broken.all(axis=1).any():
            person = self.steps.people[people[broken.all(axis=1).argmax()]]
            raise InputError(
                f"{self.model.name} gives NaN on the trials of person {person}. Check its hooks."
            )
        return np.where(broken, IMPOSSIBLE, totals)

    def _values(self, people: Array, points: Points) -> tuple[dict[str, Array], Array]:
        """Returns each parameter and derived value as (variant, draw), and each person's variant count."""
        design, parameters = self.design, self.parameters
        z, counts = list(points[: design.parameters]), np.ones(len(people), int)
        if len(design.within):
            first = design.variants.first
            counts = np.diff(first)[people]
            offsets = design.variants.offsets[ranges(first[people], first[people + 1])]
            z = [np.repeat(column, counts, axis=0) if len(column) > 1 else column for column in points]
            for at, term in enumerate(design.within):
                moved = design.terms[term].parameter
                z[moved] = z[moved] + offsets[:, at, None] * z[design.parameters + at]
            people = np.repeat(people, counts)
        values = {
            name: held[people, None] if len(held) > 1 else held[None]
            for name, held in parameters.fixed.items()
        }
        values |= {name: parameters.value(name, z[at]) for at, name in enumerate(parameters.priors)}
        for name in parameters.given & values.keys():
            if self.model.parameters[name].per_point:
                values[name] = values[name] * (self.steps.stakes[people, None] / STANDARD_STAKES)
        return self.model.prepare(values, self.steps.options), counts

    def run(
        self, people: Any, points: Points, traced: Sequence[str] = (), trials: Array | None = None
    ) -> tuple[Array, Array]:
        """Log likelihoods as (person, draw), and a trace as (name, trial, draw) with the people end to end.

        Traced names are the model's states, the trial's columns and the filter's `RESULTS`. `trials` says how
        many of each person's to take, by default all.
        """
        steps, model, people = self.steps, self.model, np.asarray(people)
        draws, of_model = max(z.shape[1] for z in points), model_columns(model)
        values, variants = self._values(people, points)
        values = {name: value for name, value in values.items() if name in of_model}
        loaded = np.empty((len(values), variants.sum(), padded(draws)), dtype=np.float32)
        for target, value in zip(loaded, values.values(), strict=True):
            target[:, :draws] = value.astype(np.float32)
        loaded[..., draws:] = loaded[..., :1]

        first = steps.first_trial[people]
        counts = steps.first_trial[people + 1] - first if trials is None else trials
        spans = steps.first_step[first], steps.first_step[first + counts]
        spans += np.cumsum(variants) - variants, np.cumsum(counts) - counts
        task, columns = steps.task, steps.scoring.columns | of_model
        latent = [name for name in traced if name in task.fields and name not in self._lasting]

        def indices(names: Iterable[str]) -> Array:
            return np.array([columns[name] for name in names], dtype=np.int64)

        totals = np.zeros((len(people), padded(draws)))
        trace = np.empty((len(traced), counts.sum(), padded(draws)), dtype=np.float32)
        banked = bank(task, steps.counterparts, model) if steps.counterparts > 1 else {}
        compile_kernel(filtering.filter_trials, filtering.SIGNATURE)(
            new_lanes(),
            self._table,
            np.array([steps.scoring.columns[name] for name in steps.scoring.supplied]),
            np.stack(spans, axis=1),
            indices(values),
            loaded,
            indices([*model.state, *model.scratch, *self._lasting]),
            indices([*model.state, *self._lasting, *latent]),
            np.array(list(banked.items()), dtype=np.int64).reshape(-1, 2),
            steps.counterparts,
            stage_table(steps.scoring, self._blurred, bool(set(traced) - {"log_trial"})),
            _nodes(steps.scoring.judgement),
            bool(latent) or task.extended,
            totals,
            np.array([(columns | filtering.RESULTS)[name] for name in traced], dtype=np.int64),
            trace,
        )
        return totals[:, :draws], trace[..., :draws]

    @cached_property
    def _lasting(self) -> list[str]:
        scoring = self.steps.scoring
        carried = [name for name, field in scoring.task.fields.items() if field.carried]
        return [name for name in carried if name not in scoring.supplied and scoring.reads(name)]

    def informative_trials(self, workers: int = 1) -> Array:
        """Returns (trial, parameter): whether the parameter changes that trial's likelihood."""
        count, everyone = self.design.parameters, np.arange(len(self.steps.people))
        # Away from the priors' centres, where a weight of exactly 0 would hide what it multiplies.
        points = 0.1 + np.eye(self.design.coordinates, count + 1)[:, None] * (np.arange(count + 1) < count)

        def moved(part: slice) -> Array:
            trace = self.run(everyone[part], points, ["log_trial"])[1][0]
            return np.abs(trace[:, :-1] - trace[:, -1:]) > _LEAST_CHANGE

        return np.concatenate(in_threads(moved, self.chunks(everyone, count + 1, workers), workers))
