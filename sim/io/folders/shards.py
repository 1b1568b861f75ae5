"""Where a sweep's tables go as they are computed: a few Parquet shards, or memory.

A shard is one file for each table, and a ledger that says which cells' rows they hold. The ledger is
written last, so a shard without one never happened. All of a cell's rows are in one shard.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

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
"""The cells that consecutive rows belong to, and how many rows each has."""
Entries = dict[tuple[str, str], Runs]
"""A ledger, by table and, for the list of finished cells, by what computed them."""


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


def _by_environment(finished: Sequence[tuple[str, Runs]]) -> dict[str, Runs]:
    names = dict.fromkeys(name for name, _ in finished)
    return {name: _joined_runs([runs for own, runs in finished if own == name]) for name in names}


class Shards:
    """Keeps the tables in memory. `FolderShards` keeps them on disk."""

    def __init__(self, cells: pa.Table, long_tables: Sequence[str]) -> None:
        """`cells` has the plan's labels, and its ids in the last column."""
        self.labels, self.long_tables = cells.select(range(cells.num_columns - 1)), tuple(long_tables)
        self.ids = cells.column(-1).to_numpy()
        self._by_id = np.argsort(self.ids)
        self._open: dict[str, list[tuple[Any, Runs]]] = {}
        self._parts: dict[str, list[tuple[Any, Runs]]] = {}

    def rows_of(self, ids: Array) -> Array:
        return self._by_id[np.searchsorted(self.ids, ids, sorter=self._by_id)]

    def labelled(self, table: pa.Table, rows: Array) -> pa.Table:
        """With the labels of these rows of the plan in front."""
        own = [name for name in table.column_names if name not in self.labels.column_names]
        labels = self.labels.take(rows) if self.labels.num_columns else self.labels
        return pa.table([*labels.columns, *table.select(own).columns], [*labels.column_names, *own])

    @property
    def names(self) -> list[str]:
        return [name for name in self._parts if name != DONE]

    @property
    def finished(self) -> Array:
        """For each cell of the plan, whether it is committed."""
        return np.isin(self.ids, self.finished_ids)

    @property
    def finished_ids(self) -> Array:
        return np.concatenate([self.ids[:0], *(ids for _, (ids, _) in self._parts.get(DONE, []))])

    @property
    def environments(self) -> dict[str, Array]:
        """The ids of the finished cells, by what computed them."""
        return {name: ids for name, (ids, _) in _by_environment(self._parts.get(DONE, [])).items()}

    def add(self, name: str, table: pa.Table, cells: Array) -> None:
        """`cells` gives each row's place in the plan."""
        starts = np.append(0, np.flatnonzero(cells[1:] != cells[:-1]) + 1)[: len(cells)]
        runs = self.ids[cells[starts]], np.diff(starts, append=len(cells))
        self._open.setdefault(name, []).append((self._hold(name, table, cells), runs))

    def mark_finished(self, cells: Array, environment: str) -> None:
        runs = self.ids[cells], np.zeros(len(cells), dtype=np.int64)
        self._open.setdefault(DONE, []).append((environment, runs))

    def _hold(self, name: str, table: pa.Table, cells: Array) -> Any:
        return table

    def commit(self) -> None:
        for name, parts in self._open.items():
            self._parts.setdefault(name, []).extend(parts)
        self._open = {}

    def discard(self) -> None:
        """Forgets what was added since the last commit."""
        self._open = {}

    def _contents(self, part: Any) -> pa.Table:
        return part

    def _pieces(self, part: Any) -> Iterator[pa.Table]:
        yield part

    def read(self, name: str, cells: Array | None = None) -> pa.Table:
        """A table with its labels, in the plan's order; of some cells only, if they are given."""
        tables, rows = [], []
        for part, (ids, counts) in self._parts[name]:
            places = self.rows_of(ids)
            if cells is None:
                tables.append(self._contents(part))
                rows.append(np.repeat(places, counts))
            elif (wanted := np.isin(places, cells)).any():
                chosen, start = np.repeat(wanted, counts), 0
                for piece in self._pieces(part):
                    tables.append(piece.filter(chosen[start : start + len(piece)]))
                    start += len(piece)
                rows.append(np.repeat(places[wanted], counts[wanted]))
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
        self._waiting: dict[str, list[pa.Table]] = {}
        self._writers: dict[str, pq.ParquetWriter] = {}
        self._ledgers: set[Path] = set()

    def reopen(self, whole_only: bool = False) -> None:
        """Takes up the saved shards. With `whole_only`, the cells of a damaged one count as not done."""
        for path in sorted((self.folder / STORE / "ledger").glob("part-*.parquet")):
            self._number = int(path.stem.removeprefix("part-"))
            try:
                with reading(path):
                    entries = _entries(pq.read_table(path))
                for (name, _), (_, counts) in entries.items():
                    if whole_only and name != DONE:
                        _check_part(self._path(name), counts.sum())
                self._enter(entries)
            except InputError:
                if not whole_only:
                    raise

    def _path(self, name: str) -> Path:
        home = self.folder / f"{name}.parquet" if name in self.long_tables else self.folder / STORE / name
        return home / f"part-{self._number:06d}.parquet"

    def _enter(self, entries: Entries) -> None:
        for (name, environment), runs in entries.items():
            self._parts.setdefault(name, []).append((environment if name == DONE else self._path(name), runs))
        self._ledgers.add(self._path("ledger"))
        self._number += 1

    def _hold(self, name: str, table: pa.Table, cells: Array) -> None:
        is_long = name in self.long_tables
        self._waiting.setdefault(name, []).append(self.labelled(table, cells) if is_long else table)
        if is_long and sum(map(len, self._waiting[name])) >= ROW_GROUP:
            self._write(name)

    def _write(self, name: str) -> None:
        table = joined(self._waiting.pop(name))
        if name not in self._writers:
            self._writers[name] = _writer(draft_of(self._path(name)), table.schema)
        self._writers[name].write_table(table)

    def commit(self) -> None:
        if not self._open:
            return
        for name in list(self._waiting):
            self._write(name)
        for name, writer in self._writers.items():
            writer.close()
            publish(draft_of(self._path(name)), self._path(name))
        finished = _by_environment(self._open.pop(DONE, []))
        entries = {(name, ""): _joined_runs([run for _, run in parts]) for name, parts in self._open.items()}
        entries |= {(DONE, environment): runs for environment, runs in finished.items()}
        with atomically(self._path("ledger")) as draft:
            pq.write_table(_ledger(entries), draft)
        self._enter(entries)
        self._open, self._writers = {}, {}

    def discard(self) -> None:
        """Also clears what a killed run left behind, and what remains of a damaged shard."""
        for writer in self._writers.values():
            with suppress(OSError):
                writer.close()
            writer.is_open = False  # or it would fail again, aloud, when it is collected
        self._open, self._waiting, self._writers = {}, {}, {}
        committed = self._ledgers | {path for name in self.names for path in self.paths(name)}
        long_homes = (self.folder / f"{name}.parquet" for name in self.long_tables)
        for home in (*(self.folder / STORE).glob("*/"), *long_homes):
            for path in {*home.glob("part-*.parquet"), *home.glob(".part-*.tmp")} - committed:
                path.unlink()

    def _contents(self, part: Path) -> pa.Table:
        with reading(part):
            return pq.ParquetFile(part).read()

    def _pieces(self, part: Path) -> Iterator[pa.Table]:
        with reading(part):
            yield from map(pa.table, pq.ParquetFile(part).iter_batches(ROW_GROUP // 8))

    def paths(self, name: str) -> list[Path]:
        return [path for path, _ in self._parts[name]]

    def check(self, name: str) -> None:
        """Refuses a table whose parts are not all there."""
        for path, (_, counts) in self._parts[name]:
            _check_part(path, counts.sum())

    def conform(self) -> None:
        """Gives every part of a long table the same columns, which an added axis or model can change."""
        for name in self._parts.keys() & self.long_tables:
            schemas = [pq.read_schema(path) for path in self.paths(name)]
            wanted = self.labelled(
                joined([self._unlabelled(s.empty_table()) for s in schemas]), self.ids[:0]
            ).schema
            for (path, runs), schema in zip(self._parts[name], schemas, strict=True):
                if schema != wanted:
                    with atomically(path) as draft, _writer(draft, wanted) as writer:
                        for table in self._relabelled(path, runs):
                            writer.write_table(joined([wanted.empty_table(), table]))

    def _unlabelled(self, table: pa.Table) -> pa.Table:
        return table.drop_columns([name for name in self.labels.column_names if name in table.column_names])

    def _relabelled(self, path: Path, runs: Runs) -> Iterator[pa.Table]:
        ends, places, start = np.cumsum(runs[1]), self.rows_of(runs[0]), 0
        for batch in self._pieces(path):
            rows = places[np.searchsorted(ends, np.arange(start, start + len(batch)), side="right")]
            yield self.labelled(batch, rows)
            start += len(batch)


def _check_part(path: Path, rows: int) -> None:
    with reading(path):
        if pq.read_metadata(path).num_rows != rows:
            raise pa.ArrowInvalid("it does not match its ledger")


def _ledger(entries: Entries) -> pa.Table:
    ids, counts = _joined_runs(list(entries.values()))
    entry = np.repeat(np.arange(len(entries)), [len(own) for own, _ in entries.values()])
    names, environments = (
        pa.array(texts).dictionary_encode().take(entry) for texts in zip(*entries, strict=True)
    )
    return pa.table({"table": names, "cell": ids, "rows": counts, "environment": environments})


def _entries(ledger: pa.Table) -> Entries:
    """Format 1 does not require the column of environments."""
    frame: Any = ledger.to_pandas()
    keys = [frame["table"], frame.get("environment", np.full(len(frame), "{}"))]
    groups = frame.groupby(keys, observed=True, sort=False)
    return {key: (own["cell"].to_numpy(), own["rows"].to_numpy()) for key, own in groups}


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Simulated float32 values never repeat, and trying a dictionary on them triples the time.
    repeating: Any = [field.name for field in schema if field.type != pa.float32()]
    return pq.ParquetWriter(path, schema, use_dictionary=repeating, write_statistics=repeating)


def cells_table(labels: Mapping[str, Array], ids: Array) -> pa.Table:
    texts = {key: pa.string() if values.dtype == object else None for key, values in labels.items()}
    return pa.table(
        {key: pa.array(values, texts[key], from_pandas=True) for key, values in labels.items()} | {"_id": ids}
    )
