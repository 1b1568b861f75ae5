"""Simulation as a job for the sweep runner."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ..config.plan import Batch, Plan
from ..engine.setup import Setup
from ..engine.simulate import compile_setup, simulate
from ..execution.job import CellRows, Part, by_cell
from ..execution.pieces import SplitJob, in_ranges
from ..records.trials import column_types, traced_fields, trials_table
from ..stats import Moments
from . import tables
from .faults import TRUST_GROUPS, Fault, faults, shortfall_sums
from .series import Scope, moments_by_scope
from .trust_repair import repair_columns

TRIALS_PER_PIECE = 2**22
PEOPLE_PER_PIECE = 2**15
TRACED_PER_PIECE = 2**17
TRACE_EFFORT = 50


class RunPiece(NamedTuple):
    people: range
    traced: bool
    summarised: bool


class RunTotals(NamedTuple):
    moments: dict[Scope, Moments]
    curves: Array
    shortfalls: dict[Fault, Array]


def people_per_piece(setup: Setup) -> int:
    """Depends on the scenario alone, so that the order of every sum, and so each last digit, is fixed."""
    trials, blocks = setup.scenario.trials, len(setup.scenario.blocks)
    most = min(TRIALS_PER_PIECE // trials, 4 * PEOPLE_PER_PIECE // (3 + blocks))
    return max(16, 2 ** int(np.log2(most)))


class RunJob(SplitJob):
    def __init__(
        self, plan: Plan, record: str = "summary", by_trial: bool = True, repair: bool = False
    ) -> None:
        """With `repair`, the people also go through the scenario without each of its faults."""
        self.repair = repair
        self.by_trial, self.traces = by_trial, record == "trials"
        recorded = {"summary": [], "people": ["people"], "trials": ["people", "trials"]}[record]
        self.long_tables = ["by_trial", *recorded] if by_trial else recorded
        self.parameters = tables.parameter_names(plan)
        # Every cell's long tables get the columns of every model and task in the sweep.
        every = [batch.setup for batch in plan.batches]
        setups = {(each.scenario.task, each.human.model, each.scenario.recorded): each for each in every}
        self.columns: dict[str, dict[str, pa.DataType]] = {"by_trial": {}, "people": {}, "trials": {}}
        for (task, *_), setup in setups.items():
            self.columns["by_trial"] |= dict.fromkeys(task.curves, pa.float32())
            self.columns["people"] |= dict.fromkeys(task.metrics, pa.float64())
            self.columns["trials"] |= column_types(setup) if self.traces else {}

    def _runs(self, batch: Batch) -> int:
        """How often each person goes through the scenario."""
        return 1 + (len(faults(batch.setup)) if self.repair else 0)

    def cost(self, batch: Batch) -> float:
        return super().cost(batch) * (self._runs(batch) + (TRACE_EFFORT if self.traces else 0))

    def long_rows(self, batch: Batch) -> dict[str, int]:
        people, trials = batch.setup.people, batch.setup.scenario.trials
        rows = {"by_trial": trials, "people": people, "trials": people * trials}
        return {name: count for name, count in rows.items() if name in self.long_tables}

    def cells_together(self, batch: Batch) -> int:
        rows = self.long_rows(batch)
        by_rows = TRACED_PER_PIECE // max(1, rows.get("trials", 0), rows.get("by_trial", 0))
        return max(1, min(people_per_piece(batch.setup) // batch.setup.people, by_rows))

    def pieces(self, batch: Batch) -> Iterator[tuple[RunPiece, float]]:
        """Trials are recorded in smaller pieces of their own; simulating them twice costs next to nothing."""
        everyone, trials = range(batch.setup.people), batch.setup.scenario.trials
        size, traced_size = people_per_piece(batch.setup), TRACED_PER_PIECE // trials
        if self.traces and len(everyone) <= min(size, traced_size):
            yield RunPiece(everyone, traced=True, summarised=True), len(batch) * RunJob.cost(self, batch)
            return
        cost, runs = len(batch) * trials, self._runs(batch)
        if self.traces:
            for people in in_ranges(everyone, max(1, traced_size)):
                yield RunPiece(people, traced=True, summarised=False), cost * len(people) * TRACE_EFFORT
        for people in in_ranges(everyone, size):
            yield RunPiece(people, traced=False, summarised=True), cost * len(people) * runs

    def prepare(self, batch: Batch) -> None:
        compile_setup(batch.setup, traced_fields(batch.setup) if self.traces else ())

    def compute(self, batch: Batch, piece: RunPiece) -> Part:
        setup, by_name = batch.setup, {}
        has_faults = piece.summarised and self._runs(batch) > 1
        trace = traced_fields(setup) if piece.traced else ["trust"] if has_faults else ()
        simulation = simulate(setup, piece.people, self.by_trial and piece.summarised, trace)
        simulation.refuse_undefined()
        if piece.traced:
            by_name["trials"] = trials_table(simulation)
        if not piece.summarised:
            return Part(self._by_cell(batch, by_name))
        if "people" in self.long_tables:
            by_name["people"] = tables.people_table(simulation, self.parameters)
        # Each group keeps a curve, so a very long scenario gets fewer.
        groups = min(setup.people, TRUST_GROUPS, people_per_piece(setup))
        shortfalls = shortfall_sums(simulation, groups) if has_faults else {}
        totals = RunTotals(moments_by_scope(simulation), simulation.curves, shortfalls)
        return Part(self._by_cell(batch, by_name), totals)

    def finish(self, batch: Batch, carry: RunTotals) -> dict[str, CellRows]:
        by_name = tables.summary_tables(batch.setup, carry.moments)
        if self.by_trial:
            by_name["by_trial"] = tables.by_trial_table(
                batch.setup.scenario, carry.curves, batch.setup.people
            )
        people, shortfalls = batch.setup.people, carry.shortfalls
        repair = tables.by_fault(
            batch, "repair", shortfalls, lambda trials, sums: repair_columns(sums[..., trials], people)
        )
        curves = tables.by_fault(
            batch, "_shortfall", shortfalls, lambda _, sums: {"means": list(sums.sum(axis=1) / people)}
        )
        return self._by_cell(batch, by_name) | repair | curves

    def _by_cell(self, batch: Batch, by_name: Mapping[str, pa.Table]) -> dict[str, CellRows]:
        padded = {
            name: tables.with_columns(table, self.columns.get(name, {})) for name, table in by_name.items()
        }
        return by_cell(batch, padded)
