"""What a command gives the sweep runner."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ..config.plan import Batch


class CellRows(NamedTuple):
    """A table, and the cell that each of its rows belongs to."""

    table: pa.Table
    cells: Array
    """Each row's cell, as its row number in the plan."""


def by_cell(batch: Batch, tables: Mapping[str, pa.Table]) -> dict[str, CellRows]:
    """Labels the rows of tables in which each cell of the batch has equally many rows, in order."""
    return {
        name: CellRows(table, np.repeat(batch.cells, len(table) // len(batch)))
        for name, table in tables.items()
    }


class Part(NamedTuple):
    """What one piece of work gives."""

    tables: Mapping[str, CellRows]
    carry: Any = None
    """Merged over the pieces in order, and handed to `finish`."""


class Job:
    """The work that a sweep does for each cell.

    A job runs on workers, so it must pickle. A cell's result must not depend on the cells beside it.
    """

    long_tables: Sequence[str] = ()
    """Streamed to NAME.parquet, with the same columns from every piece. Other tables become NAME.csv,
    but for working tables, whose names begin with _ and which only `result.shards.read` gives."""

    def cost(self, batch: Batch) -> float:
        """Returns roughly the work of one cell, in simulated trials."""
        return batch.setup.people * batch.setup.scenario.trials

    def long_rows(self, batch: Batch) -> dict[str, int]:
        """Returns the number of rows that one cell adds to each long table."""
        return {}

    def total_cost(self, batches: Iterable[Batch]) -> float:
        return sum(len(batch) * self.cost(batch) for batch in batches)

    def total_rows(self, batches: Iterable[Batch]) -> Counter[str]:
        rows = Counter[str]()
        for batch in batches:
            rows.update({name: count * len(batch) for name, count in self.long_rows(batch).items()})
        return rows

    def cells_together(self, batch: Batch) -> int:
        """Returns how many of the batch's cells are computed at once."""
        return 1

    def pieces(self, batch: Batch) -> Iterator[tuple[Any, float]]:
        """Yields the pieces that these cells' work splits into, each with its cost."""
        yield None, len(batch) * self.cost(batch)

    def prepare(self, batch: Batch) -> None:
        """Compiles, so that a faulty model is reported before anything is written."""

    def compute(self, batch: Batch, piece: Any) -> Part:
        """Does one of the `pieces`, on a worker."""
        raise NotImplementedError

    def merge(self, carry: Any, more: Any) -> Any:
        """Combines the `carry` of the earlier pieces with that of the next."""
        raise NotImplementedError

    def finish(self, batch: Batch, carry: Any) -> Mapping[str, CellRows]:
        """Returns the batch's remaining tables, given the merged `carry` of all its pieces."""
        return {}
