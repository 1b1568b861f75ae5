"""The likelihood of each person's trials under one model, for many parameter values at once."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.model import Model
from ...scenarios.payoffs import STANDARD_STAKES
from ..engine.compiling.cache import compile_kernel
from ..engine.layout import new_lanes, own_columns, padded, task_columns
from ..errors import InputError
from . import filtering
from .options import free_priors
from .scoring import Scoring, stage_table
from .steps import Steps

NODES = 8
IMPOSSIBLE = -1e30
_FARTHEST = 12.0


@cache
def _nodes(count: int) -> Array:
    positions, weights = np.polynomial.legendre.leggauss(count)
    return np.stack([(positions + 1) / 2, weights / 2], axis=1, dtype=np.float32)


class Likelihood:
    """Free parameters are given as scores: the standard normal draws that their priors turn into values."""

    def __init__(
        self, steps: Steps, model: Model, fixed: Mapping[str, Any], priors: Mapping[str, Distribution]
    ) -> None:
        self.steps, self.model, self.priors = steps, model, free_priors(model, fixed, priors)
        parameters = model.parameters
        self.given = {*fixed, *priors}
        replaced = {parameters[name].replaces for name in self.given}
        self.fixed = {
            name: self._for_each_person(name, fixed.get(name, parameter.default))
            for name, parameter in parameters.items()
            if name not in (*self.priors, *replaced) and fixed.get(name, parameter.default) is not None
        }
        scales = [draw.scaled_by for draw in steps.task.draws.values() if draw.scaled_by]
        self._blurred = any(name in self.priors or self.fixed[name].any() for name in scales)

    def _for_each_person(self, name: str, value: Any) -> Array:
        people, parameter = self.steps.people, self.model.parameters[name]
        if hasattr(value, "items"):
            listed = {str(person): number for person, number in value.items()}
            value = [listed.get(person, np.nan) for person in people]
        values = np.broadcast_to(np.asarray(value, dtype=float), len(people))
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

    def values(self, people: Any, scores: Array) -> dict[str, Array]:
        """The free parameters, per point of the table, from scores of shape (person, draw, parameter)."""
        values = {}
        for at, (name, prior) in enumerate(self.priors.items()):
            parameter = self.model.parameters[name]
            with np.errstate(over="ignore"):
                value = prior.from_normal(np.clip(scores[..., at], -_FARTHEST, _FARTHEST))
            value = np.clip(value, prior.low, prior.high)
            value = np.rint(value) if parameter.integer else value
            values[name] = value * self.unit(name)[people, None] if parameter.per_point else value
        return values

    def __call__(self, people: Any, scores: Array) -> Array:
        """The log likelihood, as (person, draw)."""
        totals = self.run(people, self.values(people, scores))[0]
        broken = ~np.isfinite(totals)
        if broken.all(axis=1).any():
            person = self.steps.people[people[broken.all(axis=1).argmax()]]
            raise InputError(
                f"{self.model.name} gives NaN on the trials of person {person}. Check its hooks."
            )
        return np.where(broken, IMPOSSIBLE, totals)

    def run(
        self, people: Any, values: Mapping[str, Array], traced: Sequence[str] = (), trials: int | None = None
    ) -> tuple[Array, Array]:
        """Log likelihoods of values (person, draw), and for one person, a trace (name, trial, draw).

        Traced names are the model's states, the trial's columns and the filter's `WORK`.
        """
        steps, model, people = self.steps, self.model, np.asarray(people)
        draws = next(iter(values.values())).shape[1]
        own = own_columns(model)
        every = {name: value[people, None] for name, value in self.fixed.items()} | dict(values)
        for name, parameter in model.parameters.items():
            if parameter.per_point and name in every and (name in values or name in self.given):
                every[name] = every[name] * (steps.stakes[people, None] / STANDARD_STAKES)
        every = {name: value for name, value in model.prepare(every, steps.options).items() if name in own}
        loaded = np.empty((len(people), len(every), padded(draws)), dtype=np.float32)
        for row, value in enumerate(every.values()):
            loaded[:, row, :draws] = value
        loaded[..., draws:] = loaded[..., :1]

        first = steps.first_trial[people]
        stop = steps.first_trial[people + 1] if trials is None else first + trials
        task, columns = steps.task, task_columns(steps.task)
        lasting = [name for name, field in task.fields.items() if field.carried and name in columns]
        lasting = [name for name in lasting if name not in steps.supplied]
        latent = [name for name in traced if name in columns and name not in lasting]
        columns = columns | own | filtering.WORK

        def at(names: Iterable[str]) -> Array:
            return np.array([columns[name] for name in names], dtype=np.int64)

        totals = np.zeros((len(people), padded(draws)))
        trace = np.empty((len(traced), stop[0] - first[0], padded(draws)), dtype=np.float32)
        compile_kernel(filtering.filter_trials, filtering.SIGNATURE)(
            new_lanes(),
            steps.table,
            at(steps.supplied),
            np.stack([steps.first_step[first], steps.first_step[stop]], axis=1),
            at(every),
            loaded,
            at([*model.state, *model.scratch, *lasting]),
            at([*model.state, *lasting, *latent]),
            stage_table(Scoring(task, model), self._blurred),
            _nodes(NODES),
            bool(latent) or task.extended,
            totals,
            at(traced),
            trace,
        )
        return totals[:, :draws], trace[..., :draws]
