"""Simulation as a job for the sweep runner."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ..config.plan import Batch, Plan
from ..engine.setup import Setup
from ..engine.simulate import compile_setup, simulate
from ..execution.job import CellRows, Job, Part, by_cell
from ..stats import Moments
from . import tables
from .series import series_moments
from .trials import column_types, traced_fields, trials_table

TRIALS_PER_PIECE = 2**22
PEOPLE_PER_PIECE = 2**15
TRACED_PER_PIECE = 2**17
TRACE_EFFORT = 50


class Piece(NamedTuple):
    people: range
    traced: bool
    summarised: bool


class Carry(NamedTuple):
    moments: list[Moments]
    """Of the series, in each scope."""
    curves: Array


def people_per_piece(setup: Setup) -> int:
    """Depends on the scenario alone, so that the order of every sum, and so each last digit, is fixed."""
    most = min(
        TRIALS_PER_PIECE // setup.scenario.trials, 4 * PEOPLE_PER_PIECE // (3 + len(setup.scenario.blocks))
    )
    return max(16, 2 ** int(np.log2(most)))


class RunJob(Job):
    def __init__(self, plan: Plan, record: str = "summary", by_trial: bool = True) -> None:
        self.by_trial = by_trial
        recorded = {"summary": [], "people": ["people"], "trials": ["people", "trials"]}[record]
        self.long_tables = [*["by_trial"] * by_trial, *recorded]
        self.parameters = tables.parameter_names(plan)
        # Every cell's long tables get the columns of every model and task in the sweep.
        setups = {(batch.setup.scenario.task, batch.setup.human.model): batch.setup for batch in plan.batches}
        self.columns: dict[str, dict[str, pa.DataType]] = {"by_trial": {}, "people": {}, "trials": {}}
        for (task, _), setup in setups.items():
            self.columns["by_trial"] |= dict.fromkeys(task.curves, pa.float32())
            self.columns["people"] |= dict.fromkeys(task.metrics, pa.float64())
            self.columns["trials"] |= column_types(setup) if record == "trials" else {}

    def cost(self, batch: Batch) -> float:
        return super().cost(batch) * (1 + TRACE_EFFORT * ("trials" in self.long_tables))

    def long_rows(self, batch: Batch) -> dict[str, int]:
        people, trials = batch.setup.people, batch.setup.scenario.trials
        rows = {"by_trial": trials, "people": people, "trials": people * trials}
        return {name: rows[name] for name in self.long_tables}

    def cells_together(self, batch: Batch) -> int:
        rows = self.long_rows(batch)
        by_rows = TRACED_PER_PIECE // max(1, rows.get("trials", 0), rows.get("by_trial", 0))
        return max(1, min(people_per_piece(batch.setup) // batch.setup.people, by_rows))

    def pieces(self, batch: Batch) -> Iterator[tuple[Piece, float]]:
        """Trials are recorded in smaller pieces of their own; simulating them twice costs next to nothing."""
        people, trials = batch.setup.people, batch.setup.scenario.trials
        sizes = {False: people_per_piece(batch.setup)}
        if "trials" in self.long_tables:
            if people * trials <= TRACED_PER_PIECE and people <= sizes[False]:
                yield Piece(range(people), True, True), len(batch) * self.cost(batch)
                return
            sizes = {True: max(1, TRACED_PER_PIECE // trials), **sizes}
        for traced, size in sizes.items():
            for start in range(0, people, size):
                own = range(start, min(people, start + size))
                yield (
                    Piece(own, traced, not traced),
                    len(batch) * len(own) * trials * (TRACE_EFFORT if traced else 1),
                )

    def prepare(self, batch: Batch) -> None:
        compile_setup(batch.setup, traced_fields(batch.setup) if "trials" in self.long_tables else ())

    def compute(self, batch: Batch, piece: Piece) -> Part:
        setup, found = batch.setup, {}
        trace = traced_fields(setup) if piece.traced else ()
        simulation = simulate(setup, piece.people, self.by_trial and piece.summarised, trace)
        simulation.refuse_undefined()
        if piece.traced:
            found["trials"] = trials_table(simulation)
        if not piece.summarised:
            return Part(self._by_cell(batch, found))
        if "people" in self.long_tables:
            found["people"] = tables.people_table(simulation, self.parameters)
        moments = [series_moments(simulation, blocks) for blocks in tables.scopes(setup.scenario)]
        return Part(self._by_cell(batch, found), Carry(moments, simulation.curves))

    def merge(self, carry: Carry, more: Carry) -> Carry:
        return Carry(list(map(Moments.merged, carry.moments, more.moments)), carry.curves + more.curves)

    def finish(self, batch: Batch, carry: Any) -> dict[str, CellRows]:
        scenario = batch.setup.scenario
        found: dict[str, pa.Table] = dict(
            zip(("summary", "blocks"), tables.summary_tables(batch.setup, carry.moments), strict=True)
        )
        if self.by_trial:
            found["by_trial"] = tables.by_trial_table(scenario, carry.curves / batch.setup.people)
        return self._by_cell(batch, found)

    def _by_cell(self, batch: Batch, found: Mapping[str, pa.Table]) -> dict[str, CellRows]:
        return by_cell(
            batch, {name: tables.with_columns(t, self.columns.get(name, {})) for name, t in found.items()}
        )
