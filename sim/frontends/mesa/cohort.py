"""One condition's people and AIs, and where in the scenario each has got to. Needs no Mesa."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import cycle
from math import nan
from typing import Any

import numpy as np

from ....agents import Doubting
from ....agents.distributions import Array
from ....agents.model import Agent, Model
from ....agents.parameters import Parameter
from ....scenarios.observations import Decision, Given, Judgement, Number
from ....scenarios.payoffs import STANDARD_STAKES
from ....scenarios.schedule import Block, numbers
from ...config.options import choice
from ...config.schedule_checks import check_auroc
from ...config.values import field_value, number
from ...engine.counterparts import mind
from ...engine.layout import LANES, REGIONS, model_columns
from ...engine.program import agent_values
from ...engine.setup import Setup
from ...engine.simulate import traceable
from ...engine.stages import bank_of
from ...engine.stepping import PERSON, Stepper, Watcher
from ...errors import InputError
from ...records import trials
from ..condition import one_condition
from .itinerary import Itinerary, Stop

MOST_PEOPLE = 200_000
_STATE = Parameter("", None, -1e38, 1e38)


class Cohort:
    """The people and AIs of one condition, which can be stepped through their trials one at a time.

    It takes the settings of `run`. Agent k is person k of that run, with the same random numbers.
    """

    def __init__(self, *overrides: Any, watcher: Watcher | None = None, **settings: Any) -> None:
        given = overrides[0] if overrides else None
        self.setup = setup = given if isinstance(given, Setup) else one_condition(*overrides, settings)[1]
        if setup.people > MOST_PEOPLE:
            raise InputError(
                f"people={setup.people:,} is too many to step; the limit is {MOST_PEOPLE:,}. Use run."
            )
        self.people, self.trials, self.seed = setup.people, setup.scenario.trials, int(setup.seed.values[0])
        self.stepper = Stepper(setup, watcher)
        self.blocks, self.task = setup.scenario.blocks, setup.scenario.task
        self._traced = {name: traceable(setup)[name] for name in trials.traced_fields(setup)}
        self.itinerary = Itinerary(self.stepper.rows)
        self._unit = float(np.ravel(setup.scenario.stakes)[0]) / STANDARD_STAKES
        self._made = {"human": 0, "ai": 0}
        self._changed: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
        """The parameters that the user has set, by the agent's kind and number."""
        self.done = [0] * self.people
        self.last_trials: list[dict[str, Any]] = [{} for _ in range(self.people)]
        self._person_in, self._ai_in = [-1] * self.people, [-1] * self.people
        """The phase of the itinerary that each person, and each AI, last entered."""
        self._serving: set[int] = set()
        """The AIs that have done a trial."""
        self._facing: dict[int, int] = {}
        """The AI that each person is working with."""
        self._minds: dict[int, dict[int, Array]] = defaultdict(dict)
        """What each person thinks of the AIs that they have met, but for the one that they are facing."""
        everyone = list(range(self.people))
        self._enter(everyone, everyone)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns of `run`'s trials table."""
        return [*trials.KEYS[:-1], *trials.column_types(self.setup)]

    def claim(self, kind: str) -> int:
        """The number, from 0, of the next human or AI."""
        if self._made[kind] == self.people:
            raise InputError(
                f"This cohort has people={self.people}, and that many {kind} agents exist. Raise it."
            )
        self._made[kind] += 1
        return self._made[kind] - 1

    def finished(self, person: int) -> bool:
        return self.done[person] == self.itinerary.lengths[person]

    def _next(self, person: int) -> Stop:
        if self.finished(person):
            advice = "" if self.itinerary.recorded else " Raise scenario.trials."
            raise InputError(f"Person {person + 1} has done all {self.done[person]:,} trials.{advice}")
        return self.itinerary.stop(person, self.done[person])

    def _block(self, phase: int) -> Block:
        return self.blocks[self.itinerary.block_of(phase)]

    def _enter(self, people: Sequence[int], ais: Sequence[int]) -> None:
        """Moves each person and their AI into the block of the person's next trial, if not there yet."""
        entering: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for person, ai in zip(people, ais, strict=True):
            phase, begins, *_ = self._next(person)
            if self._person_in[person] != phase:
                entering[phase, True].append(person)
            if (before := self._ai_in[ai]) != phase:
                if not begins and ai in self._serving and not self._has_left(ai, phase):
                    raise InputError(
                        f"Person {person + 1} is in block {self._block(phase).name}, and their AI in "
                        f"{self._block(before).name}. To share an AI, go through the blocks together."
                    )
                first = phase
                while self._block(first).carry_on and first - 1 != before:
                    first -= 1
                for passed in range(first, phase + 1):
                    entering[passed, False].append(ai)
        for (phase, is_person), agents in sorted(entering.items()):
            side = PERSON if is_person else self.stepper.ai_side
            self.stepper.enter(self.itinerary.block_of(phase), agents, side)
            for agent in agents:
                (self._person_in if is_person else self._ai_in)[agent] = phase
                if is_person:
                    self._arrive(agent, self._block(phase))
                else:
                    for kind in ("ai", "policy"):
                        self._changed.pop((kind, agent), None)

    def _has_left(self, ai: int, phase: int) -> bool:
        """Whether the AI was last used in an earlier block, and nobody faces it there still."""
        before = self._ai_in[ai]
        waiting = (person for person, faced in self._facing.items() if faced == ai)
        return before < phase and all(self._person_in[person] != before for person in waiting)

    def _arrive(self, person: int, block: Block) -> None:
        if not block.carry_on:
            self._minds.pop(person, None)
        if changed := self._changed.get(("human", person)):
            for name in block.human:
                changed.pop(name, None)
            self._load_parameters(self.setup.human, person)

    def face(self, person: int, ai: int) -> None:
        """Sets aside what the person thinks of their last AI, and recalls what they think of this one."""
        if (last := self._facing.setdefault(person, ai)) == ai:
            return
        values, minds, beliefs = (
            self.stepper.values,
            self._minds[person],
            mind(self.task, self.setup.human.model),
        )
        block = self.itinerary.block_of(self._person_in[person])
        count = len(self.blocks[block].advisers)
        bank = list(REGIONS["person's bank"][: count * len(beliefs)])
        minds[last], self._facing[person] = values[person, beliefs + bank], ai
        if ai not in minds:
            fresh = self.stepper.first_impression(block, person, beliefs)
            minds[ai] = np.concatenate([fresh, np.repeat(fresh, count)])
        values[person, beliefs + bank] = minds.pop(ai)

    def _supplied(self, name: str, value: Any) -> float:
        if name == self.task.counterpart:
            if self.itinerary.recorded and self.blocks[-1].advisers:
                raise InputError(f"The table in scenario.data settles each trial's {name}.")
            names = list(self.setup.scenario.advisers or ["1"])
            return names.index(choice(name, str(value), names))
        if name in self.task.fields and self.task.fields[name].kind == "label":
            raise InputError(f"A trial's {name} cannot be given. Give human_correct, ai_correct or relied.")
        return field_value(self.task, name, value, self._unit)

    def step(self, people: Sequence[int], ais: Sequence[int], given: Mapping[str, Any] = {}) -> None:
        """Each person's next trial, with the AI at the same place in `ais`."""
        supplied = {name: self._supplied(name, value) for name, value in given.items()}
        if len(set(ais)) < len(ais):
            for person, ai in zip(people, ais, strict=True):
                self.step([person], [ai], given)
            return
        self._enter(people, ais)
        self._serving.update(ais)
        together: dict[Stop, list[tuple[int, int]]] = defaultdict(list)
        for pair in zip(people, ais, strict=True):
            self.face(*pair)
            together[self._next(pair[0])].append(pair)
        for stop, pairs in together.items():
            for first in range(0, len(pairs), LANES):
                some, theirs = map(list, zip(*pairs[first : first + LANES], strict=True))
                values = self.itinerary.supplied(stop) | supplied
                self.stepper.run(stop.block, some, theirs, values, trial=stop.trial)
                self._record(stop, some)

    def _record(self, stop: Stop, people: list[int]) -> None:
        shape, values, scenario = (1, len(people), 1), self.stepper.values[people], self.setup.scenario
        trace = {name: values[:, column].reshape(shape) for name, column in self._traced.items()}
        rows = [{"person": person + 1, "block": self.blocks[stop.block].name} for person in people]
        for person, row in zip(people, rows, strict=True):
            self.done[person] += 1
            row["trial"], self.last_trials[person] = self.done[person], row
        for name, (cells, empty) in trials.trial_columns(scenario, trace, np.full(shape, stop.block)).items():
            if name in self.task.fields and self.task.fields[name].labels:
                cells = trials.named_column(scenario, name, cells, empty).to_pylist()
            else:
                cells = (np.where(empty, nan, cells) if np.any(empty) else cells).ravel().tolist()
            for row, cell in zip(rows, cycle(cells)):
                row[name] = cell
        labels = self.itinerary.labels(stop)
        for row in rows:
            row |= labels

    def witness(self, person: int, trial: Mapping[str, Any]) -> None:
        """Runs the person's own stages on what was seen and done in someone else's trial."""
        fields, hidden = self.task.fields, [each.hidden for each in self.task.observed(Judgement).values()]
        names = [
            name
            for name in self.task.observed(Given | Judgement | Decision | Number)
            if not fields[name].setting
        ]
        if missing := [name for name in (*names, *hidden) if name not in trial]:
            raise InputError(f"witness takes a person's last_trial, and this has no {missing[0]}.")
        block = self.itinerary.block_of(self._person_in[person])
        shown = all(
            trial[given.shown_by] == 1 for given in self.task.observed(Given).values() if given.shown_by
        )
        if shown and not self.blocks[block].solo:
            seen: dict[str, Any] = {
                name: fields[name].empty if np.isnan(trial[name]) else trial[name] for name in names
            }
            # Someone who doubts has no percept, and passes on their confidence instead.
            felt = ["self_confidence"] if self.setup.human.model.inherits(Doubting) else hidden
            seen |= {name: trial[name] for name in (*felt, "agreed") if name in trial and fields[name].column}
            if (who := self.task.counterpart) and self.blocks[block].advisers:
                seen[who] = self._supplied(who, trial.get(who))
            of_person = [stage.name for stage in self.task.stages if stage.agent == "human"]
            self.stepper.run(block, [person], [person], seen, only=of_person)

    def agent(self, kind: str, index: int) -> Agent:
        """The human, AI or policy model now at work, with its settings."""
        return self.setup.human if kind == "human" else getattr(self._block(self._ai_in[index]), kind)

    def fields(self, kind: str, index: int) -> tuple[str, ...]:
        """The names that can be read and set."""
        return _fields(self.agent(kind, index).model)

    def read(self, kind: str, index: int, name: str) -> float:
        model = self.agent(kind, index).model
        value = float(self.stepper.values[index, (self.stepper.columns | model_columns(model))[name]])
        return value / self._unit if kind == "human" and _is_per_point(model.parameters.get(name)) else value

    def write(self, kind: str, index: int, name: str, value: Any) -> None:
        agent = self.agent(kind, index)
        model, key = agent.model, f"{kind}.{name}"
        block = self.itinerary.block_of((self._person_in if kind == "human" else self._ai_in)[index])
        if model_columns(model)[name] in bank_of(self.task, self.setup.human, self.blocks[block]):
            raise InputError(
                f"{key} is kept for each of the scenario's advisers, and cannot be set. To steer advisers, "
                "leave scenario.advisers out, and make an AIAgent for each."
            )
        if name not in model.parameters:
            self.stepper.values[index, model_columns(model)[name]] = numbers(number(key, value, _STATE))
        else:
            self._set_parameter(agent, index, name, value)
        of_agent = [stage.name for stage in self.task.stages if stage.agent == kind]
        self.stepper.run(block, [index], [index], at="change", only=of_agent)

    def _set_parameter(self, agent: Agent, index: int, name: str, value: Any) -> None:
        model = agent.model
        kind, key = model.kind, f"{model.kind}.{name}"
        parameter, changed = model.parameters[name], self._changed[kind, index]
        value = number(key, value, parameter)
        before = dict(changed)
        changed[name] = np.full((1, 1), value) * (
            self._unit if kind == "human" and _is_per_point(parameter) else 1
        )
        for rival in [other for other, p in model.parameters.items() if p.replaces == name]:
            changed.pop(rival, None)
        try:
            self._load_parameters(agent, index)
        except InputError:
            self._changed[kind, index] = before
            raise

    def _load_parameters(self, agent: Agent, index: int) -> None:
        """Writes an agent's parameters to the engine, with the user's changes and all derived values."""
        model, rows = agent.model, self.stepper.rows
        changed, block = self._changed[model.kind, index], self._block(self._person_in[index])
        drawn = rows.human(standard=True, block=block) if model.kind == "human" else rows.parameters(agent)
        values = {
            name: np.broadcast_to(everyones, rows.shape)[:, index : index + 1]
            for name, everyones in drawn.items()
            if not (name in model.parameters and model.parameters[name].replaces in changed)
        }
        check_auroc(model, values | changed, self.setup.scenario, block)
        for column, value in agent_values(agent, values | changed, self.setup.scenario, block).items():
            self.stepper.values[index, column] = value.item()


@cache
def _fields(model: Model) -> tuple[str, ...]:
    return (*model.state, *model.parameters)


def _is_per_point(parameter: Parameter | None) -> bool:
    return parameter is not None and parameter.per_point
