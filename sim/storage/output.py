"""A command's hold on its result folder, from the first file to the report."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from ..atomic import atomically
from ..config.manifest import NAME, read_manifest, write_manifest
from ..config.plan import Plan
from ..config.request import Request
from ..errors import InputError
from ..files.writing import write_csv
from .provenance import changed_settings, make_manifest, plugin_code
from .result import Result
from .shards import STORE, FolderShards, Shards, cells_table

if TYPE_CHECKING:
    from ..reports.page import Page

DEFAULT_HOME = Path("outputs")


class Output:
    """Use as `with Output(request) as output:`, and return `output.result`.

    With no folder, tables stay in memory and nothing is drawn. A folder is locked while it is written.
    """

    def __init__(self, request: Request, resumable: bool = False) -> None:
        """Only a `resumable` command, one that sweeps, may go back into a folder that holds results."""
        self.request, self.resumable = request, resumable
        self.result = Result(make_manifest(request))
        self.folder: Path | None = None
        self._earlier: dict[str, Any] | None = None

    def __enter__(self) -> Self:
        out = self.request.options["out"]
        if out or self.request.always_write:
            try:
                self._claim(Path(out) if out else _new_folder(self.request.command))
            except Timeout:
                raise InputError(f"out: another trustsim command is writing to {out}.") from None
            except OSError as error:
                raise InputError(f"out: cannot write to {out or DEFAULT_HOME} ({error.strerror}).") from None
        return self

    def __exit__(self, kind: type[BaseException] | None, error: Any, trace: TracebackType | None) -> None:
        if self.folder:
            self._lock.release()
            if error is not None and not self.request.options["out"] and not _holds_results(self.folder):
                shutil.rmtree(self.folder)

    def _claim(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / STORE).exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"out: {folder} already holds other files. Choose a new or empty folder.")
        (folder / STORE).mkdir(exist_ok=True)
        self._lock = FileLock(folder / STORE / "lock", timeout=0)
        self._lock.acquire()
        try:
            earlier = read_manifest(folder) if _holds_results(folder) else None
            if earlier and not (self.resumable and earlier["command"] == self.request.command):
                raise InputError(
                    f"out: {folder} holds the results of `trustsim {earlier['command']}`. Choose another."
                )
            if not self.resumable:
                write_manifest(folder, self.result.config)
        except BaseException:
            self._lock.release()
            raise
        self._earlier, self.folder, self.result.folder = earlier, folder, folder

    def shards(self, plan: Plan, long_tables: Sequence[str], code: Mapping[str, str]) -> Shards:
        """The store for a sweep, with any cells that an earlier run of it finished."""
        cells, manifest = cells_table(plan.labels, plan.ids), self.result.config
        if not self.folder:
            return Shards(cells, long_tables)
        manifest |= {"long_tables": list(long_tables), "code": dict(code) | plugin_code(plan)}
        planned = self.folder / STORE / "cells.parquet"
        if self._earlier:
            self._refuse_changes(self._earlier, pq.read_table(planned)["_id"].to_numpy(), plan)
        with atomically(planned) as draft:
            pq.write_table(cells, draft)
        write_manifest(self.folder, manifest)
        shards = FolderShards(self.folder, cells, long_tables)
        shards.discard()
        return shards

    def _refuse_changes(self, old: Mapping[str, Any], old_ids: np.ndarray, plan: Plan) -> None:
        new, declared = self.result.config, self.request.declared
        shaping = {key for key, option in declared.items() if option.sweeps or option.shapes_design}
        altered = any(old.get(key) != new[key] for key in declared.keys() & new.keys() - shaping)
        if altered or not np.isin(old_ids, plan.ids).all():
            changes = changed_settings(old, new, declared) or ["the contents of a file that it reads changed"]
        else:
            changes = [
                f"the code in {name} changed"
                for name, d in old["code"].items()
                if new["code"].get(name, d) != d
            ]
        if changes:
            raise InputError(
                f"out: {self.folder} holds a different run: {'; '.join(changes[:3])}. Choose another folder."
            )

    def save(self, name: str, table: pd.DataFrame, parquet: bool = False) -> None:
        """Adds a table to the result, and writes NAME.csv or NAME.parquet."""
        self.result[name] = table
        if self.folder:
            # CSV loses types, so `load` reads a hidden Parquet twin.
            home = self.folder if parquet else self.folder / STORE / "tables"
            with atomically(home / f"{name}.parquet") as draft:
                table.to_parquet(draft, index=False)
            if not parquet:
                write_csv(table, self.folder / f"{name}.csv")

    def remove(self, name: str) -> None:
        """Deletes a table that an earlier run of this sweep saved."""
        for path in (f"{name}.csv", f"{STORE}/tables/{name}.parquet") if self.folder else ():
            (Path(str(self.folder)) / path).unlink(missing_ok=True)

    def report(self, title: str, fill: Callable[["Page"], None]) -> None:
        """Writes report.html and its figures. `fill` is called only if they are wanted."""
        self.result.offer_report(title, fill)
        if self.folder and self.request.options["report"]:
            self.result.write_report(self.folder)


def _holds_results(folder: Path) -> bool:
    visible = any(path.name != NAME and path.is_file() for path in folder.glob("[!.]*"))
    return visible or any((folder / STORE).glob("*/*.parquet"))


def _new_folder(command: str) -> Path:
    DEFAULT_HOME.mkdir(exist_ok=True)
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{command}"
    for attempt in count(1):
        folder = DEFAULT_HOME / (stem if attempt == 1 else f"{stem}_{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            return folder.absolute()
    raise AssertionError
