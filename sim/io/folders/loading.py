"""Reopens a result folder."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from ...config.manifest import read_manifest
from ...errors import InputError
from ..tables.writing import read_written
from .journal import UNFINISHED
from .result import Result
from .shards import CELLS, STORE, FolderShards, reading


def _read(path: Path) -> pd.DataFrame:
    with reading(path):
        return read_written(path) if path.suffix == ".csv" else pd.read_parquet(path)


def _saved_shards(folder: Path, manifest: dict[str, Any]) -> FolderShards:
    with reading(folder / CELLS) as path:
        shards = FolderShards(folder, pq.read_table(path), manifest["long_tables"])
    shards.reopen()
    return shards


def read_folder(folder: str | os.PathLike[str]) -> Result:
    """Returns the folder's result. Each table is read when it is first used."""
    folder = Path(folder).expanduser().absolute()
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} is not a trustsim result folder: it has no config.yaml with a format version."
        )
    result, store = Result(manifest, folder), folder / STORE
    unfinished = (folder / UNFINISHED).exists()
    # The visible files serve where a copy has left the hidden store behind, or it is damaged.
    for path in (*sorted(folder.glob("*.csv")), *sorted(folder.glob("*.parquet"))):
        result[path.stem] = partial(_read, path)
    if "long_tables" in manifest and (store / "ledger").exists():
        concluded = not unfinished and "failures" not in result and any(store.glob("tables/*.parquet"))
        try:
            shards = _saved_shards(folder, manifest)
            if shards.finished.all() or not concluded:
                result.attach(shards)
        except InputError:
            if not concluded:
                raise
    for path in sorted(store.glob("tables/*.parquet")):
        result[path.stem] = partial(_read, path)
    if unfinished:
        result.notes.append(
            "This command has not finished. Repeat it with the same out= for the whole result."
        )
    return result
