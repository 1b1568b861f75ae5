"""One condition's people and AIs, and where in the scenario each has got to. Needs no Mesa."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import nan
from typing import Any

import numpy as np

from ...agents.humans._trust import credibility
from ...agents.model import Agent, Model
from ...agents.parameters import Parameter
from ...agents.signals import SILENT
from ...scenarios.payoffs import STANDARD_STAKES, score
from ...scenarios.protocol import Block, numbers
from ..commands import request_for
from ..config.plan import make_plan
from ..config.values import number
from ..engine.layout import COLUMN, LANES, PAYOFFS, own_columns
from ..engine.program import own_values
from ..engine.setup import Setup
from ..errors import InputError, suggest
from ..running import tables
from .lanes import PERSON, Lanes, Watcher

MOST_PEOPLE = 200_000
_SHARE = Parameter("", None, 0, 1)
_FLAG = replace(_SHARE, integer=True)
_STATE = Parameter("", None, -1e38, 1e38)
_GIVEN = {"difficulty": _SHARE, "ai_correct": _FLAG, "ai_confidence": _SHARE, "signal": _SHARE}
_WITNESSED = ("difficulty", "percept", "signal", "human_correct", "relied")


def one_condition(*overrides: Any) -> Setup:
    """The single cell that `run` would simulate."""
    request = request_for("run", overrides)
    for key in request.typed.keys() & {"out", "dry_run", "executor"}:
        raise InputError(f"{key} would have no effect: a Mesa model runs here, and writes nothing.")
    plan = make_plan(request, records_confidence=True)
    if len(plan) > 1:
        raise InputError(
            f"A Mesa model is one condition, but {', '.join(plan.labels)} is swept. Give one value."
        )
    return plan.batches[0].setup


class Cohort:
    """Takes the overrides of `run`. Agent k made from it is person k of that run, with the same luck."""

    def __init__(self, *overrides: Any, watcher: Watcher | None = None, **settings: Any) -> None:
        given = overrides[0] if overrides else None
        self.setup = setup = given if isinstance(given, Setup) else one_condition(*overrides, settings)
        if setup.people > MOST_PEOPLE:
            raise InputError(
                f"people={setup.people:,} is too many to step; the limit is {MOST_PEOPLE:,}. Use run."
            )
        self.people, self.trials, self.seed = setup.people, setup.scenario.trials, int(setup.seed.values[0])
        self.lanes, self.blocks = Lanes(setup, watcher), setup.scenario.blocks
        self._traced = tables.traced_columns(setup.human.model)
        self._listed = [(at, trial) for at, block in enumerate(self.blocks) for trial in range(block.trials)]
        order = tables.trial_order(self.lanes.rows)
        self._order = None if order is None else order[0]
        self._unit = float(np.ravel(setup.scenario.stakes)[0]) / STANDARD_STAKES
        self._points = [type(b.points)(*(float(np.ravel(x)[0]) for x in b.points)) for b in self.blocks]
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
        readings = ("difficulty", *tables.FLAGS, *tables.READINGS, *PAYOFFS, "score", *tables.INTERNALS)
        return [
            "person",
            "block",
            "trial",
            "carry_on",
            *readings,
            *tables.belief_states(self.setup.human.model),
        ]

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
            self.lanes.enter(block, agents, PERSON if is_person else self.lanes.ai_side)
            for agent in agents:
                (self._person_in if is_person else self._ai_in)[agent] = block
                for kind in () if is_person else ("ai", "policy"):
                    self._changed.pop((kind, agent), None)

    def step(self, people: Sequence[int], ais: Sequence[int], given: Mapping[str, Any] = {}) -> None:
        """Each person's next trial, with the AI at the same place in `ais`."""
        given = {name: _given(name, value) for name, value in given.items()}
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
                self.lanes.trial(block, trial, some, theirs, given)
                self._record(block, some)

    def _record(self, at: int, people: list[int]) -> None:
        block, points = self.blocks[at], self._points[at]
        shared = dict.fromkeys(self.columns) | dict(zip(PAYOFFS, points, strict=True))
        shared |= {"block": block.name, "carry_on": int(block.carry_on)}
        values = self.lanes.values[people][:, list(self._traced.values())]
        values[:, list(self._traced).index("delta_eu")] *= np.float32(self._unit)
        for person, own in zip(people, values.tolist(), strict=True):
            self.done[person] += 1
            row: dict[str, Any] = shared | dict(zip(self._traced, own, strict=True))
            for name in tables.FLAGS:
                row[name] = int(row[name] == 1)
            relied, kept = row["relied"], 1 - row["relied"]
            right, own_right = row["ai_correct"], row["human_correct"]
            row["person"], row["trial"] = person + 1, self.done[person]
            row["difficulty"] = round(row["difficulty"], 6)
            row["signal"] = nan if row["signal"] == SILENT else row["signal"]
            row["score"] = score(points, 1, relied, relied * right, kept * own_right, kept * right)
            if block.solo:
                row = {name: value if name in tables.ON_SOLO_TRIALS else nan for name, value in row.items()}
            self.last_trials[person] = row

    def witness(self, person: int, trial: Mapping[str, Any]) -> None:
        if missing := [name for name in (*_WITNESSED, "ai_correct") if name not in trial]:
            raise InputError(f"witness takes a person's last_trial, and this has no {missing[0]}.")
        if trial.get("feedback") == 1 and not self.blocks[self._person_in[person]].solo:
            seen = {name: trial[name] for name in _WITNESSED} | {
                "feedback": 1,
                "outcome": trial["ai_correct"],
            }
            self.lanes.witness(person, seen | ({"signal": SILENT} if np.isnan(trial["signal"]) else {}))

    def agent(self, kind: str, index: int) -> Agent:
        """The human, AI or policy model now at work, with its settings."""
        block: Block = self.blocks[self._ai_in[index]]
        return {"human": self.setup.human, "ai": block.ai, "policy": block.policy}[kind]

    def fields(self, kind: str, index: int) -> tuple[str, ...]:
        """The names that can be read and set."""
        return _fields(self.agent(kind, index).model)

    def read(self, kind: str, index: int, name: str) -> float:
        model = self.agent(kind, index).model
        column = COLUMN[name] if (kind, name) == ("human", "trust") else own_columns(model)[name]
        value = float(self.lanes.values[index, column])
        return value / self._unit if kind == "human" and _is_per_point(model.parameters.get(name)) else value

    def write(self, kind: str, index: int, name: str, value: Any) -> None:
        agent, rows = self.agent(kind, index), self.lanes.rows
        model, options, key = agent.model, self.setup.scenario.options, f"{kind}.{name}"
        if name not in model.parameters:
            self.lanes.values[index, own_columns(model)[name]] = numbers(number(key, value, _STATE))
            if kind == "human" and name in ("kept", "broken"):
                counts = (self.read(kind, index, count) for count in ("kept", "broken"))
                self.lanes.values[index, COLUMN["trust"]] = credibility(*counts)
            return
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
            self.lanes.values[index, column] = own.item()
        self.lanes.changed(agent, index)


@cache
def _fields(model: Model) -> tuple[str, ...]:
    return (*model.state, *model.parameters)


def _is_per_point(parameter: Parameter | None) -> bool:
    return parameter is not None and parameter.per_point


def _given(name: str, value: Any) -> float:
    if name not in _GIVEN:
        raise InputError(f"A trial's {name} cannot be given. {suggest(name, _GIVEN)}")
    if name == "signal" and (value is None or value == SILENT):
        return SILENT
    return numbers(number(name, float(value) if isinstance(value, bool | np.bool_) else value, _GIVEN[name]))
