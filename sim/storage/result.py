"""What a command returns, and what `load` reopens."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.dataset
import pyarrow.parquet as pq

from ..errors import InputError, suggest
from .manifest import read_manifest
from .shards import STORE, FolderShards, Shards


class Result:
    """Tables are pandas frames, named after their files: `result.summary`. Each is read on first use."""

    def __init__(self, config: dict[str, Any], folder: Path | None = None) -> None:
        self.config, self.folder = config, folder
        self.shards: Shards | None = None
        self.headline: pd.DataFrame | None = None
        """The short table that the command line prints."""
        self.notes: list[str] = []
        self._tables: dict[str, pd.DataFrame | Callable[[], pd.DataFrame]] = {}

    @property
    def tables(self) -> list[str]:
        return list(self._tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self._tables[name]
        if not isinstance(table, pd.DataFrame):
            table = self._tables[name] = table()
        return table

    def __setitem__(self, name: str, table: pd.DataFrame | Callable[[], pd.DataFrame]) -> None:
        self._tables[name] = table

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in (tables := self.__dict__.get("_tables", {})):
            return self[name]
        advice = f"Ask for it with record={name}." if name in ("people", "trials") else suggest(name, tables)
        raise AttributeError(f"This result has no table {name}. {advice}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        return f"<trustsim {self.config['command']}{place}: {', '.join(self._tables)}>"

    def attach(self, shards: Shards) -> None:
        self.shards = shards
        for name in (name for name in shards.names if not name.startswith("_")):
            self[name] = partial(_frame, shards, name)

    def scan(self, name: str) -> Any:
        """A table as a `pyarrow.dataset.Dataset`, to filter or stream one that is too long for memory."""
        if isinstance(self.shards, FolderShards) and name in self.shards.long_tables and name in self:
            return pyarrow.dataset.dataset([str(path) for path in self.shards.paths(name)])
        return pyarrow.dataset.dataset(pyarrow.table(getattr(self, name)))


def _frame(shards: Shards, name: str) -> pd.DataFrame:
    return shards.read(name).to_pandas()


def load(folder: str | os.PathLike[str]) -> Result:
    """Reopens any command's result folder. A sweep that was stopped gives the cells that it finished."""
    folder = Path(folder).expanduser().absolute()
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} is not a trustsim result folder: it has no config.yaml with a format version."
        )
    result, store = Result(manifest, folder), folder / STORE
    # The visible files serve where a copy has left the hidden store behind.
    for path in sorted(folder.glob("*.csv")):
        result[path.stem] = partial(pd.read_csv, path, dtype={"person": str})
    for path in sorted(folder.glob("*.parquet")):
        result[path.stem] = partial(pd.read_parquet, path)
    if (store / "cells.parquet").exists():
        result.attach(FolderShards(folder, pq.read_table(store / "cells.parquet"), manifest["long_tables"]))
    for path in sorted(store.glob("tables/*.parquet")):
        result[path.stem] = partial(pd.read_parquet, path)
    return result
