"""The filter's steps as graphs, which `autodiff` can differentiate. They come from tracing the filter itself.

A slot is a column of the lanes, or one of a person's coordinates. A datum is a column of the table of steps,
or something of the person's. Where all the steps of a kind have the same datum, it is compiled in.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..autodiff.graph import Node, as_float, inputs_of, interpolate, where
from ..autodiff.programs import DATUM, Step, datum, slot
from ..autodiff.tracing import Tracer, Writable
from ..engine.driver import column_of
from ..engine.layout import WIDTH, model_columns
from . import filtering
from .likelihood import Likelihood
from .parameters import LARGEST_Z
from .scoring import Fused, stage_lists

COORDINATE, OFFSET, FIXED, STAKES, SCALE, FACING = (
    "coordinate",
    "offset",
    "fixed",
    "stakes",
    "scale",
    "facing",
)
"""With a position or a name, each is the key of a slot or of a datum. So is a column's number alone."""

Data = Callable[[Any], Any]
"""Gives the datum with a key, as a symbol or a number."""


class _Column(Writable):
    """One column, of the only lane. As a row of data, it reads the columns of a step."""

    def __init__(self, read: Callable[[int], Any], write: Callable[[Any], None] | None = None) -> None:
        self.read, self.write = read, write

    def __getitem__(self, at: int) -> Any:
        return self.read(at)

    def __setitem__(self, lane: int, value: Any) -> None:
        assert self.write
        self.write(as_float(value))


class _View(Writable):
    """A stage's argument, whose fields are columns. What is assigned to a `supplied` one is dropped."""

    def __init__(self, memory: Any, columns: Mapping[str, int], supplied: Any) -> None:
        vars(self)["_parts"] = memory, columns, supplied

    def __getattr__(self, name: str) -> Any:
        memory, columns, _ = self._parts
        return memory[columns[name]]

    def __setattr__(self, name: str, value: Any) -> None:
        memory, columns, supplied = self._parts
        if name not in supplied:
            memory[columns[name]] = as_float(value)


class TracedFilter:
    """Traces each kind of step of one likelihood. The methods take that kind's `Data`."""

    def __init__(self, likelihood: Likelihood, of_people: Data) -> None:
        self.likelihood, self.scoring = likelihood, likelihood.steps.scoring
        self.stages = stage_lists(self.scoring, likelihood.blurred, False)
        stand_ins = {
            column_of: lambda _, at: _Column(lambda _: self.memory[at], partial(self.memory.__setitem__, at)),
            filtering.call_stages: self._call_stages,
            filtering.row_of: lambda table, row: table[row].astype(float),
        }
        self.tracer = Tracer(stand_ins)
        self.memory, self.slots = self.tracer.memory, {at: slot(at) for at in range(WIDTH)}
        hooks = {name: partial(self._call_hook, hook) for name, hook in likelihood.model.hooks.items()}
        self.model = SimpleNamespace(**hooks)
        parameters = self._parameters(of_people)
        self.constants = {at: value for at, value in parameters.items() if not isinstance(value, Node)}
        self.load = Step({at: value for at, value in parameters.items() if at not in self.constants})
        """Turns a person's coordinates into parameters."""

    @property
    def reload(self) -> Step:
        """Does what `load` does, for the parameters that change within people."""
        offsets = {(DATUM, (OFFSET, at)) for at in range(len(self.likelihood.design.within))}
        return Step({at: value for at, value in self.load.changes.items() if offsets & {*inputs_of([value])}})

    def _call_hook(self, hook: Any, *arguments: Any) -> Any:
        """A hook may leave out the trailing arguments that it has no use for."""
        code = hook.__code__
        taken = arguments if code.co_flags & inspect.CO_VARARGS else arguments[: code.co_argcount]
        return self.tracer.call(hook, *taken)

    def _call_stages(self, lanes: Any, stages: list[Fused], data: Any, count: int) -> None:
        for function, views in (part for fused in stages for part in fused):
            given: dict[str, Any] = {"model": self.model, "data": data}
            for name, columns in views.items():
                given[name] = _View(self.memory, columns, self.scoring.supplied if name == "trial" else ())
            self.tracer.call(function, *(given[name] for name in inspect.signature(function).parameters))

    def _begin(self, data: Data, cleared: Iterable[int] = ()) -> None:
        """Fills the memory as a step finds it."""
        scoring, columns = self.scoring, self.likelihood.columns
        given = {columns[name]: data(at) for at, name in enumerate(scoring.supplied, filtering.SUPPLIED)}
        given |= {
            columns[name]: data((SCALE, at)) for at, name in enumerate(scoring.shifted[: self._effects])
        }
        self.memory.maps = [{}, self.slots | dict.fromkeys(cleared, 0.0) | self.constants | given]

    @property
    def _effects(self) -> int:
        return len(self.scoring.item_effects)

    def _changes(self) -> dict[Any, Any]:
        written, before = self.memory.maps
        return {at: value for at, value in written.items() if value is not before[at]}

    def _parameters(self, data: Data) -> dict[int, Any]:
        likelihood, design, parameters = self.likelihood, self.likelihood.design, self.likelihood.parameters
        z = [slot((COORDINATE, at)) for at in range(design.coordinates)]
        for at, term in enumerate(design.within):
            z[design.terms[term].parameter] += datum((OFFSET, at)) * z[design.parameters + at]
        values = {name: data((FIXED, name)) for name in parameters.fixed}
        for at, name in enumerate(parameters.priors):
            values[name] = interpolate(z[at], partial(parameters.value, name), LARGEST_Z)
        columns = model_columns(likelihood.model)
        return {
            columns[name]: value if isinstance(value, Node) else np.ravel(value).astype(float)[0]
            for name, value in likelihood.prepared(values, data(STAKES)).items()
        }

    def start(self, data: Data, with_ai: bool) -> Step:
        """Clears what the person has learned."""
        self._begin(data)
        self.memory.update({self.likelihood.columns[name]: 0.0 for name in self.likelihood.zeroed})
        self._call_stages(None, self.stages[with_ai][filtering.START], None, 1)
        for column, first in self.likelihood.banked.items():
            for other in range(self.likelihood.steps.counterparts):
                self.memory[first + other] = self.memory[column]
        return Step(self._changes())

    def turn(self, data: Data) -> Step:
        """Puts what the person thinks of one counterpart in the bank, and takes another's out."""
        changes = {}
        for column, first in self.likelihood.banked.items():
            changes[column] = slot(column)
            for other in range(self.likelihood.steps.counterparts):
                changes[first + other] = where(data(FACING) == other, slot(column), slot(first + other))
                is_next = data(filtering.COUNTERPART) == other
                changes[column] = where(is_next, slot(first + other), changes[column])
        return Step(changes)

    def step(self, data: Data, with_ai: bool, pinned: bool, opens: bool, last: bool, learns: bool) -> Step:
        """Does what `filtering.take_step` does."""
        likelihood = self.likelihood
        cleared = filtering.ACCUMULATORS if opens else ()
        self._begin(data, cleared)
        carried = tuple(likelihood.columns[name] for name in likelihood.carried)
        arguments = self.stages[with_ai], likelihood.nodes, carried, _Column(data)
        self.tracer.call(filtering.take_step, None, *arguments, pinned, opens, last, learns, 1)
        changes = self._changes()
        if not last:
            return Step(dict.fromkeys(cleared, 0.0) | changes)
        lasting = {at: value for at, value in changes.items() if at not in filtering.ACCUMULATORS}
        return Step(lasting, changes[filtering.WORK["log_trial"]])
