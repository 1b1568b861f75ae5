"""Each cell of a sweep is a group of people of its own, as in a between-subjects study."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ....agents.distributions import Array
from ...config.conditions import condition_names
from ...config.plan import Batch, Plan
from ...errors import InputError
from ...io.folders.shards import cells_table
from ...io.tables.cells import pc
from ...io.tables.layout import PAYOFFS
from ...metrics.job import TRACED_PER_PIECE
from ...metrics.tables import parameter_columns, parameter_names
from ...records.experiment import as_published, person_places, run_experiment
from ...records.recording import Recording
from ...records.trials import person_numbers


class Generated(NamedTuple):
    """The rows of some people."""

    cells: Array
    """The cell of each person in `truth`."""
    trials: pa.Table
    truth: pa.Table
    counts: Array
    """For each person: rows, and then the sum and the count of each of the task's `recorded_means`."""


class SyntheticStudy:
    """A plan's cells as groups of people, which are generated a piece at a time."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.parameters = plan, parameter_names(plan)
        # A policy that chooses who decides only adds columns, which the other conditions leave empty.
        tasks = (batch.setup.scenario.task.under("handover") for batch in plan.batches)
        if len({frozenset(task.observations) for task in tasks}) > 1:
            raise InputError("scenario.task: these tasks record different columns. Generate each apart.")
        self.recorded_means = plan.batches[0].setup.scenario.task.display.recorded_means
        # For each cell: its people, its batch, and its row in that batch.
        self.sizes, self._batches, self._rows = np.zeros((3, len(plan)), dtype=np.int64)
        for number, batch in enumerate(plan.batches):
            self.sizes[batch.cells], self._batches[batch.cells] = batch.setup.people, number
            self._rows[batch.cells] = range(len(batch))
        self.ends = np.cumsum(self.sizes)
        self.digits = len(str(self.sizes.sum()))
        self.recordings = [recorded for batch in plan.batches if (recorded := batch.setup.scenario.recorded)]
        self.blocks = [block for batch in plan.batches for block in batch.setup.scenario.blocks]
        self.carries_on = any(block.carry_on for block in self.blocks) or any(
            pc.any(pc.equal(recorded.labels["carry_on"], 1)).as_py() for recorded in self.recordings
        )
        self.labels = cells_table(plan.labels, plan.ids).drop_columns("_id")
        if plan.labels and "condition" not in plan.labels:
            self.labels = self.labels.add_column(0, "condition", pa.array(condition_names(plan)))

    def pieces(self) -> Iterator[range]:
        """Yields ranges of people. Each cell's numbers follow the last cell's, so each has new people."""
        trials = max(batch.setup.scenario.trials for batch in self.plan.batches)
        start, size = 0, max(1, TRACED_PER_PIECE // trials)
        while start < self.ends[-1]:
            cell, last = np.searchsorted(self.ends, [start, start + size], side="right")
            starts_cell = start == self.ends[cell] - self.sizes[cell]
            takes_whole_cells = starts_cell and last > cell and not self.recordings
            stop = int(self.ends[last - 1] if takes_whole_cells else min(start + size, self.ends[cell]))
            yield range(start, stop)
            start = stop

    def parts(self, people: range) -> Iterator[Generated]:
        """A piece is some whole cells, which are simulated batch by batch, or a part of one."""
        first, last = np.searchsorted(self.ends, [people[0], people[-1]], side="right")
        if first == last:
            batch = self.plan.batches[int(self._batches[first])]
            yield self.generate(batch.take(self._rows[[first]]), people)
            return
        cells = np.arange(first, last + 1)
        for number in np.unique(self._batches[cells]):
            in_batch = cells[self._batches[cells] == number]
            batch = self.plan.batches[number].take(self._rows[in_batch])
            yield self.generate(batch, range(batch.setup.people), self.ends[in_batch] - self.sizes[in_batch])

    def generate(self, batch: Batch, people: range, offsets: Any = 0) -> Generated:
        trials, rows = run_experiment(batch.setup, people, Recording.of(batch.options), offsets)
        cells, owners = np.repeat(batch.cells, len(people)), person_places(rows, trials)
        numbers = pa.array(person_numbers(rows)).cast(pa.string())
        # With a letter in front, no spreadsheet or CSV reader takes an id for a number.
        ids = pc.binary_join_element_wise("p", pc.utf8_lpad(numbers, self.digits, "0"), "")
        published = as_published(trials, batch.setup.scenario)
        columns = {name: published[name] for name in published.column_names[1:]}
        columns |= {name: columns[name].cast(pa.float64()) for name in PAYOFFS if name in columns}
        if not self.carries_on:
            del columns["carry_on"]
        tallies = [np.ones(len(trials))]
        for name in self.recorded_means.values():
            values = trials[name].to_numpy() if name in trials.column_names else np.full(len(trials), np.nan)
            tallies += [np.nan_to_num(values), ~np.isnan(values)]
        counts = np.stack([np.bincount(owners, tally, len(ids)) for tally in tallies], axis=1)
        truth = self._table(cells, ids, parameter_columns(rows, self.parameters))
        return Generated(cells, self._table(cells[owners], ids.take(owners), columns), truth, counts)

    def _table(self, cells: Array, ids: pa.Array, columns: dict[str, pa.Array]) -> pa.Table:
        labels = {name: self.labels[name].take(cells) for name in self.labels.column_names}
        # A real study's own conditions give way to the sweep's.
        columns = {f"source_{name}" if name in labels else name: column for name, column in columns.items()}
        return pa.table({"person": ids, **labels, **columns})


def joined(parts: list[Generated]) -> Generated:
    """Joins parts that have the same columns, in the order of the cells."""
    if len(parts) == 1:
        return parts[0]
    cells, trials, truth, counts = zip(*parts, strict=True)
    cells, counts = np.concatenate(cells), np.concatenate(counts)
    order, trial_order = (
        np.argsort(keys, kind="stable") for keys in (cells, np.repeat(cells, counts[:, 0].astype(int)))
    )
    trials, truth = pa.concat_tables(trials).take(trial_order), pa.concat_tables(truth).take(order)
    return Generated(cells[order], trials, truth, counts[order])
