"""Each cell of a sweep is a group of people of its own, as in a between-subjects study."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ....agents.distributions import Array
from ...config.plan import Batch, Plan
from ...errors import InputError
from ...experiments.conditions import condition_names, single_cells
from ...experiments.job import TRACED_PER_PIECE
from ...experiments.observing import as_published, run_experiment
from ...experiments.pieces import in_ranges
from ...experiments.recording import Recording
from ...experiments.tables import parameter_columns, parameter_names
from ...io.folders.shards import cells_table
from ...io.tables.layout import PAYOFFS
from ...io.tables.sheets import pc

SUMMARISED = {"human_accuracy": "human_correct", "ai_accuracy": "ai_correct", "reliance": "relied"}


class Generated(NamedTuple):
    cell: int
    trials: pa.Table
    truth: pa.Table
    counts: Array
    """Rows, and then each of SUMMARISED's sum and count."""


class SyntheticStudy:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.parameters = plan, parameter_names(plan)
        if len({tuple(batch.setup.scenario.task.observations) for batch in plan.batches}) > 1:
            raise InputError("scenario.task: these tasks record different columns. Generate each apart.")
        self.sizes = np.zeros(len(plan), dtype=np.int64)
        for batch in plan.batches:
            self.sizes[batch.cells] = batch.setup.people
        self.digits = len(str(self.sizes.sum()))
        self.recordings = [own for batch in plan.batches if (own := batch.setup.scenario.recorded)]
        self.blocks = [block for batch in plan.batches for block in batch.setup.scenario.blocks]
        self.carries_on = any(block.carry_on for block in self.blocks) or any(
            pc.any(pc.equal(own.labels["carry_on"], 1)).as_py() for own in self.recordings
        )
        self.labels = cells_table(plan.labels, plan.ids).drop_columns("_id")
        if plan.labels and "condition" not in plan.labels:
            self.labels = self.labels.add_column(0, "condition", pa.array(condition_names(plan)))

    def pieces(self) -> Iterator[tuple[Batch, range]]:
        """People are numbered on through the cells, which gives each group new people and new noise."""
        for batch, end in zip(single_cells(self.plan), np.cumsum(self.sizes).tolist(), strict=True):
            size = max(1, TRACED_PER_PIECE // batch.setup.scenario.trials)
            for people in in_ranges(range(end - batch.setup.people, end), size):
                yield batch, people

    def generate(self, batch: Batch, people: range) -> Generated:
        """For some people of one cell."""
        cell = int(batch.cells[0])
        trials, rows = run_experiment(batch.setup, people, Recording.of(batch.options))
        numbers = pa.array(np.arange(people.start, people.stop) + 1).cast(pa.string())
        # With a letter in front, no spreadsheet or CSV reader takes an id for a number.
        ids = pc.binary_join_element_wise("p", pc.utf8_lpad(numbers, self.digits, "0"), "")
        owners = ids.take(trials["person"].to_numpy() - people.start - 1)
        published = as_published(trials, batch.setup.scenario)
        columns = {name: published[name] for name in published.column_names[1:]}
        columns |= {name: columns[name].cast(pa.float64()) for name in PAYOFFS}
        if not self.carries_on:
            del columns["carry_on"]
        counts = [len(trials)]
        for name in SUMMARISED.values():
            flags = trials[name] if name in trials.column_names else pa.nulls(0, pa.int8())
            counts += [pc.sum(flags, min_count=0).as_py(), pc.count(flags).as_py()]
        truth = self._table(cell, ids, parameter_columns(rows, self.parameters))
        return Generated(cell, self._table(cell, owners, columns), truth, np.array(counts))

    def _table(self, cell: int, ids: pa.Array, columns: dict[str, pa.Array]) -> pa.Table:
        labels = {name: pa.repeat(self.labels[name][cell], len(ids)) for name in self.labels.column_names}
        # A real study's own conditions give way to the sweep's.
        columns = {f"source_{name}" if name in labels else name: own for name, own in columns.items()}
        return pa.table({"person": ids, **labels, **columns})
