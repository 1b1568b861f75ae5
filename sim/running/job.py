"""Simulation as a job for the sweep runner."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array, Distribution
from ..config.plan import Batch, Plan
from ..engine.layout import TALLIES
from ..engine.program import build_program
from ..engine.rows import Rows
from ..engine.setup import Setup
from ..engine.simulate import Outcome, simulate
from ..sweeps.job import CellRows, Job, Part
from . import tables
from .moments import Moments
from .series import series_moments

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


def refuse_undefined(outcome: Outcome) -> None:
    for block, totals in zip(outcome.rows.setup.scenario.blocks, outcome.totals, strict=True):
        # Any undefined belief, signal or choice reaches one of these.
        names = ["sum_self_confidence"] if block.solo else ["n_relied", "sum_confidence_in_ai", "sum_trust"]
        checked = totals[[TALLIES.index(name) for name in names]]
        if not np.isfinite(checked.sum()):
            raise FloatingPointError(f"a model gave a value that is not a number, in block {block.name}")


class RunJob(Job):
    def __init__(self, plan: Plan, record: str = "summary", by_trial: bool = True) -> None:
        self.by_trial = by_trial
        recorded = {"summary": [], "people": ["people"], "trials": ["people", "trials"]}[record]
        self.long_tables = [*["by_trial"] * by_trial, *recorded]
        # Every cell's tables get the columns of every model in the sweep.
        setups = [batch.setup for batch in plan.batches]
        humans = dict.fromkeys(setup.human.model for setup in setups)
        agents = [
            agent
            for setup in setups
            for agent in (setup.scenario.scored[0].ai, setup.scenario.scored[0].policy)
        ]
        drawn = [
            f"{a.model.kind}.{name}"
            for a in agents
            for name, v in a.values.items()
            if isinstance(v, Distribution)
        ]
        self.parameters = list(
            dict.fromkeys([*(name for human in humans for name in human.parameters), *drawn])
        )
        self.states = list(dict.fromkeys(name for human in humans for name in tables.belief_states(human)))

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
        build_program(Rows(batch.setup.take([0]), range(1)), "trials" in self.long_tables)

    def compute(self, batch: Batch, piece: Piece) -> Part:
        setup, found = batch.setup, {}
        trace = tables.traced_columns(setup.human.model) if piece.traced else {}
        outcome = simulate(setup, piece.people, self.by_trial and piece.summarised, trace)
        refuse_undefined(outcome)
        if piece.traced:
            found["trials"] = tables.trials_table(outcome, self.states)
        if not piece.summarised:
            return Part(_by_cell(batch, found))
        if "people" in self.long_tables:
            found["people"] = tables.people_table(outcome, self.parameters)
        moments = [series_moments(outcome, blocks) for blocks in tables.scopes(setup.scenario)]
        return Part(_by_cell(batch, found), Carry(moments, outcome.curves))

    def merge(self, carry: Carry, more: Carry) -> Carry:
        return Carry(list(map(Moments.merged, carry.moments, more.moments)), carry.curves + more.curves)

    def finish(self, batch: Batch, carry: Any) -> dict[str, CellRows]:
        scenario = batch.setup.scenario
        found: dict[str, pa.Table] = dict(
            zip(("summary", "blocks"), tables.summary_tables(batch.setup, carry.moments), strict=True)
        )
        if self.by_trial:
            found["by_trial"] = tables.by_trial_table(scenario, carry.curves / batch.setup.people)
        return _by_cell(batch, found)


def _by_cell(batch: Batch, found: Mapping[str, pa.Table]) -> dict[str, CellRows]:
    return {
        name: CellRows(table, np.repeat(batch.cells, len(table) // len(batch)))
        for name, table in found.items()
    }
