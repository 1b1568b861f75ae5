"""One condition's people and AIs, and where in the scenario each has got to. Needs no Mesa."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import cycle
from math import nan
from typing import Any

import numpy as np

from ....agents.model import Agent, Model
from ....agents.parameters import Parameter
from ....scenarios.observations import Decision, Given, Judgement
from ....scenarios.payoffs import STANDARD_STAKES
from ....scenarios.schedule import Block, numbers
from ...config.values import field_value, number
from ...engine.layout import LANES, own_columns
from ...engine.program import own_values
from ...engine.setup import Setup
from ...engine.simulate import traceable
from ...engine.stepping import PERSON, Stepper, Watcher
from ...errors import InputError
from ...experiments import trials
from ..condition import one_condition

MOST_PEOPLE = 200_000
_STATE = Parameter("", None, -1e38, 1e38)


class Cohort:
    """Takes the overrides of `run`. Agent k made from it is person k of that run, with the same luck."""

    def __init__(self, *overrides: Any, watcher: Watcher | None = None, **settings: Any) -> None:
        given = overrides[0] if overrides else None
        self.setup = setup = given if isinstance(given, Setup) else one_condition(*overrides, settings)[1]
        if setup.people > MOST_PEOPLE:
            raise InputError(
                f"people={setup.people:,} is too many to step; the limit is {MOST_PEOPLE:,}. Use run."
            )
        self.people, self.trials, self.seed = setup.people, setup.scenario.trials, int(setup.seed.values[0])
        self.stepper, self.blocks, self.task = (
            Stepper(setup, watcher),
            setup.scenario.blocks,
            setup.scenario.task,
        )
        self._traced = {name: traceable(setup)[name] for name in trials.traced_fields(setup)}
        self._listed = [(at, trial) for at, block in enumerate(self.blocks) for trial in range(block.trials)]
        order = trials.trial_order(self.stepper.rows)
        self._order = None if order is None else order[0]
        self._unit = float(np.ravel(setup.scenario.stakes)[0]) / STANDARD_STAKES
        self._made = {"human": 0, "ai": 0}
        self._changed: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
        self.done = [0] * self.people
        self.last_trials: list[dict[str, Any]] = [{} for _ in range(self.people)]
        self._person_in, self._ai_in = [-1] * self.people, [-1] * self.people
        self._serving: set[int] = set()
        everyone = list(range(self.people))
        self._enter(everyone, everyone)

    @cached_property
    def columns(self) -> list[str]:
        """Those of `run`'s trials table."""
        fields = [name for name, field in self.task.fields.items() if field.column]
        return [*trials.KEYS, *fields, *trials.belief_states(self.setup.human.model)]

    def claim(self, kind: str) -> int:
        """The number, from 0, of the next human or AI."""
        if self._made[kind] == self.people:
            raise InputError(
                f"This cohort has people={self.people}, and that many {kind} agents exist. Raise it."
            )
        self._made[kind] += 1
        return self._made[kind] - 1

    def _next(self, person: int) -> tuple[int, int]:
        """The block, and the trial within it."""
        if (done := self.done[person]) == self.trials:
            raise InputError(
                f"Person {person + 1} has done all {self.trials:,} trials. Raise scenario.trials."
            )
        return self._listed[done if self._order is None else self._order[person, done]]

    def _enter(self, people: Sequence[int], ais: Sequence[int]) -> None:
        """Takes into their next block whoever is not yet in it."""
        entering: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for person, ai in zip(people, ais, strict=True):
            block, trial = self._next(person)
            if self._person_in[person] != block:
                entering[block, True].append(person)
            if (before := self._ai_in[ai]) != block:
                if trial and ai in self._serving:
                    raise InputError(
                        f"Person {person + 1} is in block {self.blocks[block].name}, and their AI in "
                        f"{self.blocks[before].name}. To share an AI, go through the blocks together."
                    )
                first = block
                while self.blocks[first].carry_on and first - 1 != before:
                    first -= 1
                for passed in range(first, block + 1):
                    entering[passed, False].append(ai)
        for (block, is_person), agents in sorted(entering.items()):
            self.stepper.enter(block, agents, PERSON if is_person else self.stepper.ai_side)
            for agent in agents:
                (self._person_in if is_person else self._ai_in)[agent] = block
                for kind in () if is_person else ("ai", "policy"):
                    self._changed.pop((kind, agent), None)

    def step(self, people: Sequence[int], ais: Sequence[int], given: Mapping[str, Any] = {}) -> None:
        """Each person's next trial, with the AI at the same place in `ais`."""
        supplied = {name: field_value(self.task, name, value, self._unit) for name, value in given.items()}
        if len(set(ais)) < len(ais):
            for person, ai in zip(people, ais, strict=True):
                self.step([person], [ai], given)
            return
        self._enter(people, ais)
        self._serving.update(ais)
        together: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        for pair in zip(people, ais, strict=True):
            together[self._next(pair[0])].append(pair)
        for (block, trial), pairs in together.items():
            for first in range(0, len(pairs), LANES):
                some, theirs = map(list, zip(*pairs[first : first + LANES], strict=True))
                self.stepper.run(block, some, theirs, supplied, trial=trial)
                self._record(block, some)

    def _record(self, at: int, people: list[int]) -> None:
        shape, values = (1, len(people), 1), self.stepper.values[people]
        trace = {name: values[:, column].reshape(shape) for name, column in self._traced.items()}
        rows = [{"person": person + 1, "block": self.blocks[at].name} for person in people]
        for person, row in zip(people, rows, strict=True):
            self.done[person] += 1
            row["trial"], self.last_trials[person] = self.done[person], row
        for name, (cells, empty) in trials.trial_columns(
            self.setup.scenario, trace, np.full(shape, at)
        ).items():
            cells = (np.where(empty, nan, cells) if np.any(empty) else cells).ravel().tolist()
            for row, cell in zip(rows, cycle(cells)):
                row[name] = cell

    def witness(self, person: int, trial: Mapping[str, Any]) -> None:
        """Runs the person's own stages on what was seen and done in someone else's trial."""
        fields, hidden = self.task.fields, [each.hidden for each in self.task.observed(Judgement).values()]
        names = [
            name for name in self.task.observed(Given | Judgement | Decision) if not fields[name].setting
        ]
        if missing := [name for name in (*names, *hidden) if name not in trial]:
            raise InputError(f"witness takes a person's last_trial, and this has no {missing[0]}.")
        block = self._person_in[person]
        shown = all(
            trial[given.shown_by] == 1 for given in self.task.observed(Given).values() if given.shown_by
        )
        if shown and not self.blocks[block].solo:
            seen: dict[str, Any] = {
                name: fields[name].empty if np.isnan(trial[name]) else trial[name]
                for name in (*names, *hidden)
            }
            own = [stage.name for stage in self.task.stages if stage.agent == "human"]
            self.stepper.run(block, [person], [person], seen, only=own)

    def agent(self, kind: str, index: int) -> Agent:
        """The human, AI or policy model now at work, with its settings."""
        block: Block = self.blocks[self._ai_in[index]]
        return {"human": self.setup.human, "ai": block.ai, "policy": block.policy}[kind]

    def fields(self, kind: str, index: int) -> tuple[str, ...]:
        """The names that can be read and set."""
        return _fields(self.agent(kind, index).model)

    def read(self, kind: str, index: int, name: str) -> float:
        model = self.agent(kind, index).model
        value = float(self.stepper.values[index, (self.stepper.columns | own_columns(model))[name]])
        return value / self._unit if kind == "human" and _is_per_point(model.parameters.get(name)) else value

    def write(self, kind: str, index: int, name: str, value: Any) -> None:
        agent = self.agent(kind, index)
        model, key = agent.model, f"{kind}.{name}"
        if name not in model.parameters:
            self.stepper.values[index, own_columns(model)[name]] = numbers(number(key, value, _STATE))
        else:
            self._set_parameter(agent, index, name, value)
        block = (self._person_in if kind == "human" else self._ai_in)[index]
        own = [stage.name for stage in self.task.stages if stage.agent == kind]
        self.stepper.run(block, [index], [index], at="change", only=own)

    def _set_parameter(self, agent: Agent, index: int, name: str, value: Any) -> None:
        model, rows, options = agent.model, self.stepper.rows, self.setup.scenario.options
        kind, key = model.kind, f"{model.kind}.{name}"
        parameter, changed = model.parameters[name], self._changed[kind, index]
        if key == "ai.accuracy":
            parameter = replace(parameter, low=1 / model.declared("OPTIONS", options))
        value = number(key, value, parameter)
        changed[name] = np.full((1, 1), value) * (
            self._unit if kind == "human" and _is_per_point(parameter) else 1
        )
        # Whatever is derived from the parameters follows them.
        drawn = rows.human(standard=True) if kind == "human" else rows.parameters(agent)
        values = {n: np.broadcast_to(v, rows.shape)[:, index : index + 1] for n, v in drawn.items()} | changed
        for rival in [other for other, p in model.parameters.items() if p.replaces == name]:
            values.pop(rival, None)
            changed.pop(rival, None)
        for column, own in own_values(agent, values, options).items():
            self.stepper.values[index, column] = own.item()


@cache
def _fields(model: Model) -> tuple[str, ...]:
    return (*model.state, *model.parameters)


def _is_per_point(parameter: Parameter | None) -> bool:
    return parameter is not None and parameter.per_point
