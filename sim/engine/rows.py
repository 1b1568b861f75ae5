"""Parameter values for some people in every cell of a setup."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.model import Agent, PerCell, PerPerson, Shift, Value
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.schedule import Block
from .compiling.cache import compile_kernel
from .draws import DRAW_SIGNATURE, draw_normals
from .setup import Setup
from .streams import draw_bits, name_bits


def standard_normals(keys: Array, purpose: str) -> Array:
    """One standard normal draw from each stream, in the shape of `keys`. `purpose` tells draws apart."""
    first, second = np.empty((2, keys.size), dtype=np.float32)
    kernel = compile_kernel(draw_normals, DRAW_SIGNATURE)
    kernel(keys.ravel(), name_bits(purpose), first, second, keys.size)
    return first.reshape(keys.shape)


def _fill_person_keys(cell_keys: Any, firsts: Any, keys: Any) -> None:
    """`subkey(cell key, person)`, in one pass."""
    for cell in range(len(cell_keys)):
        key, first, of_cell = cell_keys[cell], firsts[cell], keys[cell]
        for person in range(len(of_cell)):
            of_cell[person] = draw_bits(key, np.uint64(first + person + 1))


def per_cell(value: float | Array) -> Array:
    """A number, or one for each cell, as a column that broadcasts over people."""
    return np.reshape(value, (-1, 1))


class Rows:
    """Every array here broadcasts to (cells, people), and is no larger than what really varies."""

    def __init__(self, setup: Setup, people: range, offsets: Any = 0) -> None:
        """Every cell has the same people, unless it has an offset of its own to add to their numbers."""
        self.setup, self.people = setup, people
        self.shape = (setup.cells, len(people))
        self.numbers = np.arange(people.start, people.stop) + per_cell(offsets)

    def _person_keys(self, cell_keys: Array) -> Array:
        shared = cell_keys[:1] if (cell_keys == cell_keys[0]).all() else cell_keys
        count = max(len(shared), len(self.numbers))
        keys, firsts = np.empty((count, len(self.people)), dtype=np.uint64), self.numbers[:, :1]
        kernel = compile_kernel(_fill_person_keys, "u8[::1], i8[::1], u8[:,::1]")
        kernel(np.resize(shared, count), np.resize(firsts, count), keys)
        return keys

    @cached_property
    def people_keys(self) -> Array:
        """For each person, the stream behind their parameters."""
        return self._person_keys(self.setup.people_keys)

    @cached_property
    def noise_keys(self) -> Array:
        """For each person, the stream behind their trials."""
        return self._person_keys(self.setup.noise_keys)

    def value(self, value: Value, name: str) -> Array:
        """A setting's value for each person. `name` picks the stream of any draw."""
        if isinstance(value, Distribution):
            return value.from_normal(standard_normals(self.people_keys, name))
        if isinstance(value, PerPerson):
            return value.values[self.numbers % len(value.values)]
        return per_cell(value.values if isinstance(value, PerCell) else value)

    def parameters(self, agent: Agent) -> dict[str, Array]:
        """By name, each person's value of an agent's parameters."""
        kind, declared = agent.model.kind, agent.model.parameters
        values = {name: self.value(value, f"{kind}.{name}") for name, value in agent.values.items()}
        return {name: np.rint(value) if declared[name].integer else value for name, value in values.items()}

    @cached_property
    def _profiles(self) -> Array:
        return self.setup.structure.profiles_of(self.people_keys, self.numbers)

    def covariates(self) -> dict[str, Array]:
        """By name, each person's value of the population's covariates."""
        return {
            name: by_profile[self._profiles] for name, by_profile in self.setup.structure.covariates.items()
        }

    def _normal_scores(self, name: str) -> Array:
        """Each person's standard normal score of a parameter or a slope, with any correlations."""
        loadings = self.setup.structure.mixing.get(name, {name: 1.0})
        return np.asarray(
            sum(by * standard_normals(self.people_keys, f"human.{n}") for n, by in loadings.items())
        )

    def _drawn(self, name: str, value: Value) -> Array:
        """A person's own value, before any effect."""
        if isinstance(value, Distribution) and name in self.setup.structure.mixing:
            return value.from_normal(self._normal_scores(name))
        return self.value(value, f"human.{name}")

    def _moved(self, values: Mapping[str, Array], block: Block | None) -> dict[str, Array]:
        """The values under the population's effects, in a block or else on average."""
        moved = dict(values)
        for effect in self.setup.structure.effects:
            if (name := effect.parameter) in moved:
                times = self._normal_scores(effect.slope) if effect.slope else 1.0
                moved[name] = effect.moved(moved[name], self._profiles, block and block.name, times)
        return moved

    @cached_property
    def _human(self) -> dict[str, Array]:
        return {name: self._drawn(name, value) for name, value in self.setup.human.values.items()}

    def ratings(self, block: Block | None = None) -> dict[str, Array]:
        """How the people use each rating's scale."""
        return self._moved(
            {name: self._drawn(name, value) for name, value in self.setup.ratings.items()}, block
        )

    def _shifted(self, name: str, values: Array, shift: Shift) -> Array:
        return self.setup.human.model.parameters[name].shifted(values, self.value(shift.by, name))

    def human(self, standard: bool = False, block: Block | None = None) -> dict[str, Array]:
        """The people's parameters, per point of the scenario's own payoffs or else of standard ones.

        With a block, they are as that block changes them. Without, effects are at their mean over the trials.
        """
        values, stakes, human = self._moved(self._human, block), self.setup.scenario.stakes, self.setup.human
        values |= {name: self._shifted(name, values[name], shift) for name, shift in human.shifts.items()}
        values |= {
            name: np.rint(drawn) for name, drawn in values.items() if human.model.parameters[name].integer
        }
        stakes_of: dict[str, Any] = dict(self.setup.stakes_of)
        if block:
            for name, change in block.human.items():
                if isinstance(change, Shift):
                    values[name] = self._shifted(name, values[name], change)
                else:
                    values |= self.parameters(Agent(human.model, {name: change}))
                    stakes_of.pop(name, None)
        for name, parameter in human.model.parameters.items():
            if parameter.per_point and name in values:
                belongs_to: Any = stakes_of.get(name, stakes)
                values[name] = values[name] * per_cell(belongs_to / (STANDARD_STAKES if standard else stakes))
        return values

    def flat(self, values: Array) -> Array:
        """One value for each row, cell by cell."""
        return np.broadcast_to(values, self.shape).ravel()
