"""The likelihood of each person's trials under one model, for many parameter values at once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...scenarios.observations import Judgement
from ...scenarios.payoffs import STANDARD_STAKES
from ..engine.compiling.cache import compile_kernel
from ..engine.counterparts import bank
from ..engine.layout import new_lanes, own_columns, padded
from ..errors import InputError
from ..threads import in_threads
from . import filtering
from .design import make_design
from .options import free_priors
from .scoring import stage_table
from .steps import Steps

IMPOSSIBLE = -1e30
_FARTHEST = 12.0
_NUMBERS_AT_ONCE = 2**16
"""Of each parameter, so that a call's values stay in the processor's cache."""
_TRIALS_AT_ONCE = 2**22

Points = Sequence[Array] | Array
"""Scores by coordinate. Each broadcasts to (person, draw)."""


@cache
def _nodes(judgement: Judgement) -> Array:
    return np.stack(judgement.nodes(), axis=1, dtype=np.float32)


def ranges(starts: Array, stops: Array) -> Array:
    """The numbers from each start up to its stop, end to end."""
    counts = stops - starts
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


class Likelihood:
    """Free parameters are given as scores: the standard normal draws that their priors turn into values."""

    def __init__(
        self,
        steps: Steps,
        fixed: Mapping[str, Any],
        priors: Mapping[str, Distribution],
        effects: Mapping[str, str] = {},
    ) -> None:
        self.steps, self.model = steps, (model := steps.scoring.model)
        self.priors, parameters = free_priors(model, fixed, priors), model.parameters
        self.given = {*fixed, *priors}
        self._whole = {name for name, parameter in parameters.items() if parameter.integer}
        replaced = {parameters[name].replaces for name in self.given}
        self.fixed = {
            name: self._for_each_person(name, fixed.get(name, parameter.default))
            for name, parameter in parameters.items()
            if name not in (*self.priors, *replaced) and fixed.get(name, parameter.default) is not None
        }
        scales = parameters.keys() & {draw.scaled_by or "" for draw in steps.task.draws.values()}
        self._blurred = any(name in self.priors or self.fixed[name].any() for name in scales)
        self.design = make_design(steps.frame, steps.first_trial, list(self.priors), effects)
        self._table = steps.table
        if len(self.design.within):
            self._table = steps.table.copy()
            self._table[:, filtering.VARIANT] = np.repeat(self.design.variants[0], np.diff(steps.first_step))

    def _for_each_person(self, name: str, value: Any) -> Array:
        """Or one for all."""
        people, parameter = self.steps.people, self.model.parameters[name]
        if hasattr(value, "items"):
            listed = {str(person): number for person, number in value.items()}
            value = [listed.get(person, np.nan) for person in people]
        values = np.atleast_1d(np.asarray(value, dtype=float))
        legal = (values >= parameter.limits[0]) & (values <= parameter.limits[1])
        if not legal.all():
            raise InputError(
                f"{name} needs a value in {parameter.bounds} for person {people[legal.argmin()]}."
            )
        return values

    def unit(self, name: str) -> Array:
        """For each person, what turns a value of this parameter's prior into one per point of the table."""
        rescaled = self.model.parameters[name].per_point and name not in self.given
        return STANDARD_STAKES / self.steps.stakes if rescaled else np.ones(len(self.steps.people))

    @property
    def held_medians(self) -> set[str]:
        """Parameters that only scale others, so that their spread is fitted and their median is not."""
        return {name for name in self.priors if self.model.parameters[name].relative} - self.given

    @property
    def stakes_of(self) -> dict[str, float]:
        """The stakes that each per-point parameter's values belong to."""
        per_point = [name for name, parameter in self.model.parameters.items() if parameter.per_point]
        return {
            name: float(self.steps.stakes.mean()) if name in self.given else STANDARD_STAKES
            for name in per_point
        }

    def value(self, name: str, scores: Array) -> Array:
        """In its prior's unit."""
        prior = self.priors[name]
        with np.errstate(over="ignore"):
            value = np.clip(prior.from_normal(np.clip(scores, -_FARTHEST, _FARTHEST)), prior.low, prior.high)
        return np.rint(value) if name in self._whole else value

    def chunks(self, people: Array, draws: int, workers: int) -> list[slice]:
        """Cuts the people into runs that are each worth one call."""
        variants = np.diff(self.design.variants[1])[people] if len(self.design.within) else 1
        trials = np.diff(self.steps.first_trial)[people]
        loads = np.cumsum(draws * np.maximum(variants / _NUMBERS_AT_ONCE, trials / _TRIALS_AT_ONCE))
        count = workers * np.ceil(loads[-1] / workers)
        ends = np.unique(np.searchsorted(loads, loads[-1] * np.arange(1, count) / count))
        ends = [0, *ends[ends > 0], len(people)]
        return list(map(slice, ends, ends[1:]))

    def __call__(self, people: Any, points: Points) -> Array:
        """The log likelihood, as (person, draw)."""
        totals = self.run(people, points)[0]
        broken = ~np.isfinite(totals)
        if broken.all(axis=1).any():
            person = self.steps.people[people[broken.all(axis=1).argmax()]]
            raise InputError(
                f"{self.model.name} gives NaN on the trials of person {person}. Check its hooks."
            )
        return np.where(broken, IMPOSSIBLE, totals)

    def _loaded(self, people: Array, points: Points) -> tuple[dict[str, Array], Array]:
        """Every parameter and derived value, to broadcast to (variant, draw); and each person's variants."""
        design, scores, counts = self.design, list(points[: len(self.priors)]), np.ones(len(people), int)
        if len(design.within):
            _, first, offsets = design.variants
            counts, offsets = np.diff(first)[people], offsets[ranges(first[people], first[people + 1])]
            scores = [np.repeat(own, counts, axis=0) if len(own) > 1 else own for own in points]
            for at, term in enumerate(design.within):
                moved = design.terms[term].parameter
                scores[moved] = scores[moved] + offsets[:, at, None] * scores[len(self.priors) + at]
            people = np.repeat(people, counts)
        every = {name: own[people, None] if len(own) > 1 else own[None] for name, own in self.fixed.items()}
        every |= {name: self.value(name, own) for name, own in zip(self.priors, scores, strict=False)}
        for name in self.given:
            if self.model.parameters[name].per_point:
                every[name] = every[name] * (self.steps.stakes[people, None] / STANDARD_STAKES)
        return self.model.prepare(every, self.steps.options), counts

    def run(
        self, people: Any, points: Points, traced: Sequence[str] = (), trials: Array | None = None
    ) -> tuple[Array, Array]:
        """Log likelihoods as (person, draw), and a trace as (name, trial, draw) with the people end to end.

        Traced names are the model's states, the trial's columns and the filter's `WORK`. `trials` says how
        many of each person's to take, by default all.
        """
        steps, model, people = self.steps, self.model, np.asarray(people)
        draws, own = max(own.shape[1] for own in points), own_columns(model)
        every, variants = self._loaded(people, points)
        every = {name: value for name, value in every.items() if name in own}
        loaded = np.empty((len(every), variants.sum(), padded(draws)), dtype=np.float32)
        for target, value in zip(loaded, every.values(), strict=True):
            target[:, :draws] = value.astype(np.float32)
        loaded[..., draws:] = loaded[..., :1]

        first = steps.first_trial[people]
        counts = steps.first_trial[people + 1] - first if trials is None else trials
        spans = steps.first_step[first], steps.first_step[first + counts]
        spans += np.cumsum(variants) - variants, np.cumsum(counts) - counts
        task, columns = steps.task, steps.scoring.columns | own
        latent = [name for name in traced if name in task.fields and name not in self._lasting]

        def at(names: Iterable[str]) -> Array:
            return np.array([columns[name] for name in names], dtype=np.int64)

        totals = np.zeros((len(people), padded(draws)))
        trace = np.empty((len(traced), counts.sum(), padded(draws)), dtype=np.float32)
        banked = bank(task, steps.counterparts, model) if steps.counterparts > 1 else {}
        compile_kernel(filtering.filter_trials, filtering.SIGNATURE)(
            new_lanes(),
            self._table,
            np.array([steps.scoring.columns[name] for name in steps.scoring.supplied]),
            np.stack(spans, axis=1),
            at(every),
            loaded,
            at([*model.state, *model.scratch, *self._lasting]),
            at([*model.state, *self._lasting, *latent]),
            np.array(list(banked.items()), dtype=np.int64).reshape(-1, 2),
            steps.counterparts,
            stage_table(steps.scoring, self._blurred, bool(set(traced) - {"log_trial"})),
            _nodes(steps.scoring.judgement[1]),
            bool(latent) or task.extended,
            totals,
            at(traced),
            trace,
        )
        return totals[:, :draws], trace[..., :draws]

    @cached_property
    def _lasting(self) -> list[str]:
        scoring = self.steps.scoring
        carried = [name for name, field in scoring.task.fields.items() if field.carried]
        return [name for name in carried if name not in scoring.supplied and scoring.reads(name)]

    def bearing(self, workers: int = 1) -> Array:
        """(trial, parameter): whether the parameter makes any difference to the trial's likelihood."""
        count, everyone = len(self.priors), np.arange(len(self.steps.people))
        # Away from the priors' centres, where a weight of exactly 0 would hide what it multiplies.
        points = 0.1 + np.eye(self.design.coordinates, count + 1)[:, None] * (np.arange(count + 1) < count)

        def moved(part: slice) -> Array:
            trace = self.run(everyone[part], points, ["log_trial"])[1][0]
            return np.abs(trace[:, :-1] - trace[:, -1:]) > 3e-6

        return np.concatenate(in_threads(moved, self.chunks(everyone, count + 1, workers), workers))
