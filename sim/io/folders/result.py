"""What a command returns, and what `load` reopens."""

import json
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.dataset
import pyarrow.parquet as pq

from ...config.manifest import read_manifest
from ...errors import InputError, suggest
from ..tables.writing import read_written
from .journal import UNFINISHED
from .provenance import combined
from .shards import CELLS, STORE, FolderShards, Shards, reading

if TYPE_CHECKING:
    from ...reports.page import Page
    from ...reports.viewing import Picture, Report


@dataclass
class _Closing:
    """What a command says of its tables, and the work toward it that is still to do."""

    headline: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    deferred: Callable[[], None] | None = None
    undrawn: tuple[str, list[str], Callable[["Page"], None]] | None = None

    def abandon(self) -> None:
        self.deferred = self.undrawn = None


class Result:
    """Tables are pandas frames, named after their files: `result.summary`. Each is read on first use.

    A notebook shows the result as the command line would, and shows `report` and each of `figures`.
    """

    def __init__(self, config: dict[str, Any], folder: Path | None = None) -> None:
        self.config, self.folder = config, folder
        self.shards: Shards | None = None
        self._closing = _Closing()
        self._tables: dict[str, pd.DataFrame | Callable[[], pd.DataFrame]] = {}

    def defer(self, conclude: Callable[[], None]) -> None:
        """Leaves the headline, notes and report until one of them is wanted."""
        self._closing.deferred = conclude

    def _concluded(self) -> _Closing:
        conclude, self._closing.deferred = self._closing.deferred, None
        if conclude:
            conclude()
        return self._closing

    @property
    def headline(self) -> pd.DataFrame | None:
        """The short table that the command line prints."""
        return self._concluded().headline

    @headline.setter
    def headline(self, table: pd.DataFrame | None) -> None:
        self._closing.headline = table

    @property
    def notes(self) -> list[str]:
        return self._concluded().notes

    @notes.setter
    def notes(self, notes: list[str]) -> None:
        self._closing.notes = notes

    @property
    def tables(self) -> list[str]:
        return list(self._tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            raise KeyError(self._no_table(name))
        table = self._tables[name]
        if not isinstance(table, pd.DataFrame):
            table = self._tables[name] = table()
        return table

    def __setitem__(self, name: str, table: pd.DataFrame | Callable[[], pd.DataFrame]) -> None:
        self._tables[name] = table

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in self.__dict__.get("_tables", {}):
            return self[name]
        raise AttributeError(self._no_table(name))

    def _no_table(self, name: str) -> str:
        tables = self.__dict__.get("_tables", {})
        advice = f"Ask for it with record={name}." if name in ("people", "trials") else suggest(name, tables)
        return f"This result has no table {name}. {advice}"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        return f"<trustsim {self.config['command']}{place}: {', '.join(self._tables)}>"

    def _repr_html_(self) -> str:
        from ...reports.viewing import overview

        place = f", in {self.folder}" if self.folder else ""
        contents = f"trustsim {self.config['command']}{place}. Tables: {', '.join(self._tables)}."
        drawable = self._concluded().undrawn or self._has_report_file()
        return overview(
            self.headline, self.notes, contents + " See also .report and .figures." * bool(drawable)
        )

    def __fspath__(self) -> str:
        """Lets a result stand for its folder, as in `population=result`."""
        if self.folder is None:
            raise InputError(f"This result has no folder to pass on. Give {self.config['command']} an out=.")
        return str(self.folder)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_closing": replace(self._concluded(), undrawn=None)}  # pickle refuses a closure

    def for_caller(self) -> "Result":
        """The same result, whose tables are freed as soon as the caller drops it.

        Deferred work refers back to `self`, and that cycle would keep them until a full garbage search.
        """
        handle = object.__new__(Result)
        vars(handle).update(vars(self))
        weakref.finalize(handle, self._closing.abandon)
        return handle

    def offer_report(self, title: str, fill: Callable[["Page"], None]) -> None:
        """Keeps what the report needs. Nothing is drawn until it is written or asked for."""
        self._closing.undrawn = title, list(self.notes), fill

    def write_report(self, folder: Path, once: bool = False) -> None:
        """With `once`, it lets go of what the drawing needed."""
        from ...reports.page import Page

        assert self._closing.undrawn is not None
        title, notes, fill = self._closing.undrawn
        page = Page(title, folder, self.config, notes)
        fill(page)
        page.write()
        if once:
            self._closing.undrawn = None

    def _has_report_file(self) -> bool:
        return bool(self.folder and (self.folder / "report.html").exists())

    @cached_property
    def report(self) -> "Report":
        """The page of report.html, which is drawn now if the command did not write it."""
        from ...reports.viewing import Report

        if self._concluded().undrawn:
            with TemporaryDirectory() as scratch:
                self.write_report(Path(scratch))
                return Report.read(Path(scratch))
        if not (self.folder and self._has_report_file()):
            raise InputError("This result has no report. Repeat its command with out= and report=true.")
        return Report.read(self.folder)

    @property
    def figures(self) -> dict[str, "Picture"]:
        """The report's figures, by name."""
        return self.report.figures

    def attach(self, shards: Shards) -> None:
        """Offers a sweep's tables, and credits what computed its cells."""
        self.shards = shards
        for name in (name for name in shards.names if not name.startswith("_")):
            self[name] = partial(_frame, shards, name)
        environments = shards.environments
        if environments and (versions := json.loads(combined(environments))):
            self.config["versions"] = versions
        if len(environments) > 1:
            self["computed_by"] = partial(_computed_by, shards)

    def scan(self, name: str) -> Any:
        """A table as a `pyarrow.dataset.Dataset`, to filter or stream one that is too long for memory."""
        if isinstance(self.shards, FolderShards) and name in self.shards.long_tables and name in self:
            self.shards.check(name)
            return pyarrow.dataset.dataset([str(path) for path in self.shards.paths(name)])
        return pyarrow.dataset.dataset(pyarrow.table(getattr(self, name)))


def _frame(shards: Shards, name: str) -> pd.DataFrame:
    return shards.read(name).to_pandas()


def _computed_by(shards: Shards) -> pd.DataFrame:
    environments = shards.environments
    rows = shards.rows_of(np.concatenate(list(environments.values())))
    which = np.repeat(np.arange(len(environments)), list(map(len, environments.values())))
    table, order = pyarrow.Table.from_pylist(list(map(json.loads, environments))), np.argsort(rows)
    return shards.labelled(table.take(which[order]), rows[order]).to_pandas()


def _read(path: Path) -> pd.DataFrame:
    with reading(path):
        return read_written(path) if path.suffix == ".csv" else pd.read_parquet(path)


def _saved_shards(folder: Path, manifest: dict[str, Any]) -> FolderShards:
    with reading(folder / CELLS) as path:
        shards = FolderShards(folder, pq.read_table(path), manifest["long_tables"])
    shards.reopen()
    return shards


def load(folder: str | os.PathLike[str]) -> Result:
    """Reopens any command's result folder. A sweep that was stopped gives the cells that it finished."""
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
