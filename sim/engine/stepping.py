"""Keeps each agent's columns between trials, and runs any stages on any of them, one trial at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.items import ITEM
from .compiling.cache import compile_kernel
from .counterparts import RECALL, STORE
from .dealing import ItemDraws, item_order
from .driver import call_stages, draw_items, draw_trial
from .layout import LANES, REGIONS, model_columns, new_lanes, padded, task_columns
from .program import BlockProgram, build_program, call_table, stream_table
from .rows import Rows
from .setup import Setup
from .stages import Call, bank_of, block_calls

PERSON = slice(0, REGIONS["ai"].start)
"""The columns that go with a person: the trial's, and the human model's. The rest go with an AI."""

Watcher = Callable[[Call, Array, Callable[[], None]], None]
"""Takes a call, the lanes as (column, lane), and a function that makes the call."""


class Stepper:
    """Row k of `values` holds person k's columns and then AI k's. Any person can be paired with any AI."""

    def __init__(self, setup: Setup, watcher: Watcher | None = None, people: range | None = None) -> None:
        """`people` are some of the setup's, by default all. They are numbered here from 0."""
        self.setup, self.watcher = setup, watcher
        self.rows = Rows(setup, people or range(setup.people))
        self.columns = task_columns(setup.scenario.task)
        used = [column for model in setup.models for column in model_columns(model).values()]
        for block in setup.scenario.blocks:
            used += [
                first + len(block.advisers)
                for first in bank_of(setup.scenario.task, setup.human, block).values()
            ]
        last = max(REGIONS["policy"].start, *used)
        self.ai_side = slice(PERSON.stop, last + 1)
        self.values = np.zeros((len(self.rows.people), last + 1), np.float32)
        self.keys = self.rows.flat(self.rows.noise_keys)
        human, changed = setup.human.model, setup.changing
        steady = human.parameters.keys() - changed if changed else (*human.parameters, *human.derived)
        self._lifelong = {model_columns(human)[name] for name in steady}
        for column in self._lifelong & self._program[0].loads.keys():
            self.values[:, column] = self.rows.flat(self._program[0].loads[column])

    @cached_property
    def _program(self) -> list[BlockProgram]:
        scenario = self.setup.scenario
        if scenario.recorded:  # whose trials with an AI and without come in any order
            return build_program(self.rows, self.columns, scenario.scored) * len(scenario.blocks)
        return build_program(self.rows, self.columns)

    @cached_property
    def _tables(self) -> dict[Any, tuple[list[Call], Array]]:
        return {}

    @cached_property
    def _lanes(self) -> Array:
        return new_lanes()

    @cached_property
    def _item_draws(self) -> ItemDraws:
        return ItemDraws.of(self.rows, self._program)

    @cached_property
    def _item_order(self) -> list[Array]:
        """For each block, the items as (person, trial)."""
        ends = np.cumsum([block.trials for block in self.setup.scenario.blocks])
        return np.split(item_order(self.rows), ends[:-1], axis=1)

    def __getstate__(self) -> dict[str, Any]:
        """Addresses mean nothing in another process, so a copy compiles its own."""
        return {k: v for k, v in vars(self).items() if k not in ("_program", "_tables", "_lanes")}

    def _gather(self, people: Sequence[int], ais: Sequence[int]) -> Array:
        """Fills whole vectors with copies of the last lane, so that each takes the batch loop's path."""
        count = len(people)
        grid = self._lanes.reshape(-1, LANES)[: self.ai_side.stop, : padded(count)]
        grid[PERSON, :count] = self.values[people, PERSON].T
        grid[self.ai_side, :count] = self.values[ais, self.ai_side].T
        grid[:, count:] = grid[:, count - 1 : count]
        return grid

    def _call(self, calls: Sequence[Call], addresses: Array, grid: Array) -> None:
        kernel = compile_kernel(call_stages, "f4[::1], i8[:,::1], i8")
        if self.watcher is None:
            kernel(self._lanes, addresses, grid.shape[1])
            return
        for call, row in zip(calls, addresses, strict=False):
            self.watcher(call, grid, partial(kernel, self._lanes, row[None], grid.shape[1]))

    def _draw(
        self, block: int, trial: int, people: list[int], supplied: Mapping[str, float], grid: Array
    ) -> None:
        """Makes a trial's draws, and those of its item. A recorded trial's item is among the `supplied`."""
        scenario, count = self.setup.scenario, grid.shape[1]
        whole = people + people[-1:] * (count - len(people))
        streams = stream_table([self._program[block].streams])[0]
        draw = compile_kernel(draw_trial, "f4[::1], u8[::1], i8[:,::1], i8, i8, i8")
        draw(self._lanes, self.keys[whole], streams, 0 if scenario.recorded else block, trial, count)
        if scenario.has_items:
            set_keys, item_keys, streams, column = self._item_draws
            grid[column] = supplied[ITEM] if scenario.recorded else self._item_order[block][whole, trial]
            draw = compile_kernel(draw_items, "f4[::1], u8[::1], u8[::1], i8[:,::1], i8, i8")
            draw(self._lanes, set_keys[whole], item_keys, streams[block], column, count)

    def enter(self, block: int, agents: Sequence[int], side: slice) -> None:
        """Takes people, or AIs, into a block: loads its settings, and starts afresh where it says so."""
        program = self._program[block]
        for first in range(0, len(agents), LANES):
            some = list(agents[first : first + LANES])
            grid = self._gather(some, some)
            whole = some + some[-1:] * (grid.shape[1] - len(some))
            for column in program.loads.keys() - self._lifelong:
                grid[column] = np.broadcast_to(program.loads[column], self.rows.shape)[0, whole]
            self._call(program.entering, call_table([program.entering])[0], grid)
            self.values[some, side] = grid[side, : len(some)].T

    def first_impression(self, block: int, person: int, mind: list[int]) -> Array:
        """What the columns of their `mind` would hold, were this person to meet an AI afresh."""
        before, scenario = self.values[person].copy(), self.setup.scenario
        self.values[person, mind] = 0
        starting = [stage.name for stage in scenario.task.stages if stage.agent == "human"]
        self.run(block, [person], [person], at="start", only=starting)
        impression, self.values[person] = self.values[person, mind], before
        return impression

    def run(
        self,
        block: int,
        people: list[int],
        ais: list[int],
        supplied: Mapping[str, float] = {},
        *,
        trial: int | None = None,
        at: str = "trial",
        only: Iterable[str] | None = None,
    ) -> None:
        """Runs the block's stages, or `only` those named, on at most LANES pairs, none sharing an AI.

        `supplied` fields keep their values. `trial`, counted within the block or else the recording,
        makes its random draws first.
        """
        key = block, at, frozenset(supplied), None if only is None else frozenset(only)
        if key not in self._tables:
            scenario = self.setup.scenario
            calls = block_calls(
                scenario.task, self.setup.human, scenario.blocks[block], at, key[2], self.columns
            )
            if only is not None:
                calls = [call for call in calls if call.stage.name in {*only, RECALL.name, STORE.name}]
            self._tables[key] = calls, call_table([calls])[0]
        grid = self._gather(people, ais)
        if trial is not None:
            self._draw(block, trial, people, supplied, grid)
        for name, value in supplied.items():
            grid[self.columns[name]] = value
        self._call(*self._tables[key], grid)
        self.values[people, PERSON] = grid[PERSON, : len(people)].T
        self.values[ais, self.ai_side] = grid[self.ai_side, : len(people)].T
