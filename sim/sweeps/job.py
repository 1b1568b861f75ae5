"""What a command gives the sweep runner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...agents.distributions import Array
from ..config.plan import Batch


class CellRows(NamedTuple):
    table: pa.Table
    cells: Array
    """Each row's cell, as its row number in the plan."""


class Part(NamedTuple):
    """What one piece of work gives."""

    tables: Mapping[str, CellRows]
    carry: Any = None
    """Merged over the pieces in order, and handed to `finish`."""


class Job:
    """Runs on workers, so it must pickle. A cell's result must not depend on the cells beside it."""

    long_tables: Sequence[str] = ()
    """Streamed to NAME.parquet, with the same columns from every piece. Other tables become NAME.csv,
    but for working tables, whose names begin with _ and which only `result.shards.read` gives."""

    def cost(self, batch: Batch) -> float:
        """Roughly the work of one cell, in simulated trials."""
        return batch.setup.people * batch.setup.scenario.trials

    def long_rows(self, batch: Batch) -> dict[str, int]:
        """The rows that one cell adds to each long table."""
        return {}

    def cells_together(self, batch: Batch) -> int:
        return 1

    def pieces(self, batch: Batch) -> Iterator[tuple[Any, float]]:
        """The pieces that these cells' work splits into, each with its cost."""
        yield None, len(batch) * self.cost(batch)

    def prepare(self, batch: Batch) -> None:
        """Compiles, so that a faulty model is reported before anything is written."""

    def compute(self, batch: Batch, piece: Any) -> Part:
        raise NotImplementedError

    def merge(self, carry: Any, more: Any) -> Any:
        raise NotImplementedError

    def finish(self, batch: Batch, carry: Any) -> Mapping[str, CellRows]:
        return {}


class CellJob(Job):
    """For work that is done one cell at a time, by a function that returns frames by table name."""

    def __init__(
        self,
        function: Callable[[Batch], Mapping[str, pd.DataFrame]],
        effort: float = 1,
        long_tables: Sequence[str] = (),
    ) -> None:
        """`effort` is the cost of a cell relative to simulating it."""
        self.function, self.effort, self.long_tables = function, effort, long_tables

    def cost(self, batch: Batch) -> float:
        return self.effort * super().cost(batch)

    def compute(self, batch: Batch, piece: Any) -> Part:
        tables = {
            name: pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
            for name, frame in self.function(batch).items()
        }
        return Part(
            {name: CellRows(table, np.repeat(batch.cells, len(table))) for name, table in tables.items()}
        )
