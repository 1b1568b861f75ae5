"""Keeps each agent's columns between trials, and runs the engine's stages on any of them. Needs no Mesa."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent
from ..engine.compiling.cache import compile_kernel
from ..engine.driver import call_stages, draw_trial
from ..engine.layout import COLUMN, LANES, REGIONS, new_lanes, own_columns
from ..engine.program import Program, after_change, build_program, padded, stage
from ..engine.rows import Rows
from ..engine.setup import Setup
from ..engine.stages import human

PERSON = slice(0, REGIONS["ai"].start)
"""The columns that go with a person: the trial's, and the human model's. The rest go with an AI."""

Watcher = Callable[[int, Array, Callable[[], None]], None]
"""Takes a stage's address, the lanes as (column, lane), and a function that runs the stage."""


class Lanes:
    """Row k of `values` holds person k's columns and then AI k's. Any person can be paired with any AI."""

    def __init__(self, setup: Setup, watcher: Watcher | None = None) -> None:
        self.rows = Rows(setup, range(setup.people))
        width = 1 + max(column for model in setup.models for column in own_columns(model).values())
        self.ai_side = slice(PERSON.stop, width)
        self.values = np.zeros((setup.people, width), np.float32)
        self.keys = self.rows.flat(self.rows.noise_keys)
        self.watcher = watcher
        columns = own_columns(setup.human.model)
        self._fixed = [columns[name] for name in (*setup.human.model.parameters, *setup.human.model.derived)]
        for column, values in self._loads(0).items():
            if column in self._fixed:
                self.values[:, column] = values

    @cached_property
    def program(self) -> Program:
        return build_program(self.rows, always_assess=True)

    @cached_property
    def _flat(self) -> Array:
        return new_lanes()

    def __getstate__(self) -> dict[str, Any]:
        """Addresses mean nothing in another process, so a copy compiles its own."""
        return {name: value for name, value in vars(self).items() if name not in ("program", "_flat")}

    def _loads(self, block: int) -> dict[int, Array]:
        program, people = self.program, len(self.values)
        return {
            column: np.broadcast_to(constant, people) if row < 0 else program.varying[row, :people]
            for (column, row), constant in zip(
                program.loads[block].tolist(), program.constants[block], strict=True
            )
            if column >= 0
        }

    def _gather(self, people: Sequence[int], ais: Sequence[int]) -> Array:
        """Fills whole vectors with copies of the last lane, so that each takes the batch loop's path."""
        count = len(people)
        grid = self._flat.reshape(-1, LANES)[: self.ai_side.stop, : padded(count)]
        grid[PERSON, :count] = self.values[people, PERSON].T
        grid[self.ai_side, :count] = self.values[ais, self.ai_side].T
        grid[:, count:] = grid[:, count - 1 : count]
        return grid

    def _call(self, stages: Array, grid: Array, given: Mapping[str, float] = {}) -> None:
        kernel = compile_kernel(call_stages, "f4[::1], i8[:,::1], i8")
        if not (given or self.watcher):
            return kernel(self._flat, stages, grid.shape[1])
        for row in stages[stages[:, 0] != 0]:
            watcher = self.watcher or (lambda address, grid, run: run())
            watcher(int(row[0]), grid, lambda row=row: kernel(self._flat, row[None], grid.shape[1]))
            for name, value in given.items():
                grid[COLUMN[name]] = value
        return None

    def enter(self, block: int, agents: Sequence[int], side: slice) -> None:
        """Takes people, or AIs, into a block: loads its settings, and starts afresh where it says so."""
        loads = {column: values for column, values in self._loads(block).items() if column not in self._fixed}
        for first in range(0, len(agents), LANES):
            some = list(agents[first : first + LANES])
            grid = self._gather(some, some)
            whole = some + some[-1:] * (grid.shape[1] - len(some))
            for column, values in loads.items():
                grid[column] = values[whole]
            self._call(self.program.starts[block], grid)
            self.values[some, side] = grid[side, : len(some)].T

    def trial(
        self, block: int, trial: int, people: list[int], ais: list[int], given: Mapping[str, float]
    ) -> None:
        """At most LANES pairs, none sharing an AI. `given` columns keep their values, whatever is drawn."""
        grid, program = self._gather(people, ais), self.program
        keys = self.keys[people + people[-1:] * (grid.shape[1] - len(people))]
        draw = compile_kernel(draw_trial, "f4[::1], u8[::1], b1[::1], i8, i8, i8")
        draw(self._flat, keys, program.pairs[block], block, trial, grid.shape[1])
        self._call(program.stages[block], grid, given)
        self.values[people, PERSON] = grid[PERSON, : len(people)].T
        self.values[ais, self.ai_side] = grid[self.ai_side, : len(people)].T

    def changed(self, agent: Agent, index: int) -> None:
        """After one agent's parameters were set by hand."""
        if stages := after_change(agent):
            grid = self._gather([index], [index])
            self._call(np.array(stages), grid)
            self.values[index] = grid[:, 0]

    def witness(self, person: int, seen: Mapping[str, float]) -> None:
        """Runs the person's appraisal and learning on the columns of someone else's trial."""
        grid = self._gather([person], [person])
        for name, value in seen.items():
            grid[COLUMN[name]] = value
        bodies = (human.reflect, human.believe, human.weigh, human.learn)
        self._call(np.array([stage(body, self.rows.setup.human) for body in bodies]), grid)
        self.values[person, PERSON] = grid[PERSON, 0]
