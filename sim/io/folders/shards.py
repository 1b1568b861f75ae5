"""Where a sweep's tables go as they are computed: a few Parquet shards, or memory.

A shard is one file for each table, and a ledger that says which cells' rows they hold. The ledger is
written last, so a shard without one never happened. All of a cell's rows are in one shard.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ....agents.distributions import Array
from ...atomic import atomically, draft_of, publish
from ...errors import InputError

STORE = ".trustsim"
ROW_GROUP = 2**19
DONE = ""
"""The ledger's name for the list of finished cells."""
CELLS = f"{STORE}/cells.parquet"

Runs = tuple[Array, Array]
"""A run-length encoding of the rows' cells: their ids, and how many rows each has."""
Ledger = dict[tuple[str, str], Runs]
"""By (table, ""), and for the finished cells by (DONE, the environment that computed them)."""


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Names a file of ours that cannot be read."""
    try:
        yield path
    except (OSError, pa.ArrowInvalid):
        raise InputError(
            f"{path} is damaged or missing. Delete what is left of it and repeat the command: a sweep "
            "computes only the lost cells, and any other command needs a new out=."
        ) from None


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def _joined_runs(runs: Sequence[Runs]) -> Runs:
    return np.concatenate([ids for ids, _ in runs]), np.concatenate([counts for _, counts in runs])


class _Segment(NamedTuple):
    """One shard's rows of one table."""

    source: Any
    """A table, or the path of one."""
    ids: Array
    counts: Array

    def read(self) -> pa.Table:
        if isinstance(self.source, pa.Table):
            return self.source
        with reading(self.source):
            return pq.ParquetFile(self.source).read()

    def stream(self) -> Iterator[tuple[int, pa.Table]]:
        """Yields the rows in pieces that fit in memory, each with the number of its first row."""
        if isinstance(self.source, pa.Table):
            yield 0, self.source
            return
        start = 0
        with reading(self.source):
            for piece in pq.ParquetFile(self.source).iter_batches(ROW_GROUP // 8):
                yield start, pa.table(piece)
                start += len(piece)


class Shards:
    """Keeps the tables in memory. `FolderShards` keeps them on disk."""

    def __init__(self, cells: pa.Table, long_tables: Sequence[str]) -> None:
        """`cells` has the plan's labels, and its ids in the last column."""
        self.labels, self.long_tables = cells.select(range(cells.num_columns - 1)), tuple(long_tables)
        self.ids = cells.column(-1).to_numpy()
        self._by_id = np.argsort(self.ids)
        self.environments: dict[str, Array] = {}
        """The ids of the finished cells, by what computed them."""
        self._segments: dict[str, list[_Segment]] = {}
        # What has been added since the last commit.
        self._pending_runs: dict[tuple[str, str], list[Runs]] = {}
        self._pending_rows: dict[str, list[pa.Table]] = {}

    def rows_of(self, ids: Array) -> Array:
        """Returns the row of the plan that each cell's id belongs to."""
        return self._by_id[np.searchsorted(self.ids, ids, sorter=self._by_id)]

    def labelled(self, table: pa.Table, rows: Array) -> pa.Table:
        """Returns the table with the labels of these rows of the plan in front."""
        columns = [name for name in table.column_names if name not in self.labels.column_names]
        labels = self.labels.take(rows) if self.labels.num_columns else self.labels
        return pa.table([*labels.columns, *table.select(columns).columns], [*labels.column_names, *columns])

    @property
    def names(self) -> list[str]:
        return list(self._segments)

    @property
    def finished(self) -> Array:
        """For each cell of the plan, whether it is committed."""
        return np.isin(self.ids, self.finished_ids)

    @property
    def finished_ids(self) -> Array:
        return np.concatenate([self.ids[:0], *self.environments.values()])

    def add(self, name: str, table: pa.Table, cells: Array) -> None:
        """Adds rows to a table, pending the next commit. `cells` gives each row's place in the plan."""
        starts = np.append(0, np.flatnonzero(cells[1:] != cells[:-1]) + 1)[: len(cells)]
        runs = self.ids[cells[starts]], np.diff(starts, append=len(cells))
        self._pending_runs.setdefault((name, ""), []).append(runs)
        self._pending_rows.setdefault(name, []).append(table)

    def mark_finished(self, cells: Array, environment: str) -> None:
        runs = self.ids[cells], np.zeros(len(cells), dtype=np.int64)
        self._pending_runs.setdefault((DONE, environment), []).append(runs)

    def commit(self) -> None:
        if self._pending_runs:
            self._save({key: _joined_runs(runs) for key, runs in self._pending_runs.items()})
            self._pending_runs = {}

    def discard(self) -> None:
        """Forgets what was added since the last commit."""
        self._pending_runs, self._pending_rows = {}, {}

    def _save(self, ledger: Ledger) -> None:
        self._register(ledger, lambda name: joined(self._pending_rows.pop(name)))

    def _register(self, ledger: Ledger, source_of: Callable[[str], pa.Table | Path]) -> None:
        for (name, environment), (ids, counts) in ledger.items():
            if name == DONE:
                self.environments[environment] = np.append(self.environments.get(environment, ids[:0]), ids)
            else:
                self._segments.setdefault(name, []).append(_Segment(source_of(name), ids, counts))

    def read(self, name: str, cells: Array | None = None) -> pa.Table:
        """Returns a table with its labels, in the plan's order, and of only these `cells` if given."""
        tables, rows = [], []
        for segment in self._segments[name]:
            places = self.rows_of(segment.ids)
            if cells is None:
                tables.append(segment.read())
                rows.append(np.repeat(places, segment.counts))
            elif (wanted := np.isin(places, cells)).any():
                chosen = np.repeat(wanted, segment.counts)
                tables += [piece.filter(chosen[at : at + len(piece)]) for at, piece in segment.stream()]
                rows.append(np.repeat(places[wanted], segment.counts[wanted]))
        table, rows = joined(tables), np.concatenate(rows)
        if (rows[1:] < rows[:-1]).any():
            order = np.argsort(rows, kind="stable")
            table, rows = table.take(order), rows[order]
        return self.labelled(table, rows)


class FolderShards(Shards):
    def __init__(self, folder: Path, cells: pa.Table, long_tables: Sequence[str]) -> None:
        """Long tables are folders of labelled parts that any Parquet reader opens. Short ones are hidden."""
        super().__init__(cells, long_tables)
        self.folder, self._number = folder, 0
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._ledgers: set[Path] = set()

    def reopen(self, whole_only: bool = False) -> None:
        """Takes up the saved shards. With `whole_only`, the cells of a damaged one count as not done."""
        for path in sorted((self.folder / STORE / "ledger").glob("part-*.parquet")):
            self._number = int(path.stem.removeprefix("part-"))
            try:
                with reading(path):
                    ledger = _read_ledger(path)
                for (name, _), (_, counts) in ledger.items():
                    if whole_only and name != DONE:
                        _check_part(self._path(name), counts.sum())
                self._register_files(ledger)
            except InputError:
                if not whole_only:
                    raise

    def _path(self, name: str) -> Path:
        home = self.folder / f"{name}.parquet" if name in self.long_tables else self.folder / STORE / name
        return home / f"part-{self._number:06d}.parquet"

    def _register_files(self, ledger: Ledger) -> None:
        self._register(ledger, self._path)
        self._ledgers.add(self._path("ledger"))
        self._number += 1

    def add(self, name: str, table: pa.Table, cells: Array) -> None:
        is_long = name in self.long_tables
        super().add(name, self.labelled(table, cells) if is_long else table, cells)
        if is_long and sum(map(len, self._pending_rows[name])) >= ROW_GROUP:
            self._write(name)

    def _write(self, name: str) -> None:
        table = joined(self._pending_rows.pop(name))
        if name not in self._writers:
            self._writers[name] = _writer(draft_of(self._path(name)), table.schema)
        self._writers[name].write_table(table)

    def _save(self, ledger: Ledger) -> None:
        for name in list(self._pending_rows):
            self._write(name)
        for name, writer in self._writers.items():
            writer.close()
            publish(draft_of(self._path(name)), self._path(name))
        _write_ledger(ledger, self._path("ledger"))
        self._register_files(ledger)
        self._writers = {}

    def discard(self) -> None:
        """Also clears what a killed run left behind, and what remains of a damaged shard."""
        for writer in self._writers.values():
            with suppress(OSError):
                writer.close()
            writer.is_open = False  # or it would fail again, aloud, when it is collected
        self._writers = {}
        super().discard()
        committed = self._ledgers | {path for name in self.names for path in self.paths(name)}
        long_homes = (self.folder / f"{name}.parquet" for name in self.long_tables)
        for home in (*(self.folder / STORE).glob("*/"), *long_homes):
            for path in {*home.glob("part-*.parquet"), *home.glob(".part-*.tmp")} - committed:
                path.unlink()

    def paths(self, name: str) -> list[Path]:
        return [segment.source for segment in self._segments[name]]

    def check(self, name: str) -> None:
        """Refuses a table whose parts are not all there."""
        for segment in self._segments[name]:
            _check_part(segment.source, segment.counts.sum())

    def conform(self) -> None:
        """Gives every part of a long table the same columns, which an added axis or model can change."""
        for name in self._segments.keys() & self.long_tables:
            schemas = [pq.read_schema(path) for path in self.paths(name)]
            wanted = joined([self.labelled(schema.empty_table(), self.ids[:0]) for schema in schemas])
            for segment, schema in zip(self._segments[name], schemas, strict=True):
                if schema != wanted.schema:
                    self._rewrite(segment, wanted)

    def _rewrite(self, segment: _Segment, template: pa.Table) -> None:
        ends, places = np.cumsum(segment.counts), self.rows_of(segment.ids)
        with atomically(segment.source) as draft, _writer(draft, template.schema) as writer:
            for start, piece in segment.stream():
                rows = places[np.searchsorted(ends, start + np.arange(len(piece)), side="right")]
                writer.write_table(joined([template, self.labelled(piece, rows)]))


def _check_part(path: Path, rows: int) -> None:
    with reading(path):
        if pq.read_metadata(path).num_rows != rows:
            raise pa.ArrowInvalid("it does not match its ledger")


def _write_ledger(ledger: Ledger, path: Path) -> None:
    ids, counts = _joined_runs(list(ledger.values()))
    entry = np.repeat(np.arange(len(ledger)), [len(cells) for cells, _ in ledger.values()])
    names, environments = (pa.array(key).dictionary_encode().take(entry) for key in zip(*ledger, strict=True))
    table = pa.table({"table": names, "cell": ids, "rows": counts, "environment": environments})
    with atomically(path) as draft:
        pq.write_table(table, draft)


def _read_ledger(path: Path) -> Ledger:
    """Format 1 does not require the column of environments."""
    frame: Any = pq.read_table(path).to_pandas()
    keys = [frame["table"], frame.get("environment", np.full(len(frame), "{}"))]
    groups = frame.groupby(keys, observed=True, sort=False)
    return {key: (entry["cell"].to_numpy(), entry["rows"].to_numpy()) for key, entry in groups}


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Simulated float32 values never repeat, and trying a dictionary on them triples the time.
    repeating: Any = [field.name for field in schema if field.type != pa.float32()]
    return pq.ParquetWriter(path, schema, use_dictionary=repeating, write_statistics=repeating)


def cells_table(labels: Mapping[str, Array], ids: Array) -> pa.Table:
    """Returns a plan's labels with its ids as the last column, which is what `Shards` takes."""
    columns = {
        key: pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
        for key, values in labels.items()
    }
    return pa.table(columns | {"_id": ids})
