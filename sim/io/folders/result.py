"""What a command returns, and what `load` reopens. Light to import, so that commands can declare theirs."""

from __future__ import annotations

import json
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...errors import InputError, suggest
from ...notes import Detail
from .provenance import combined

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow.dataset

    from ...reports.page import Page
    from ...reports.viewing import Picture, Report
    from .shards import Shards


class Table:
    """Declares one of a result's tables, and says what it holds."""

    def __init__(self, meaning: str) -> None:
        self.__doc__ = meaning

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: Result | None, owner: type | None = None) -> pd.DataFrame:
        return self if result is None else result._table(self.name)  # pyright: ignore[reportReturnType]


@dataclass
class _Conclusion:
    """What a command says of its tables, and the work toward it that is still to do."""

    headline: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    deferred: Callable[[], None] | None = None
    undrawn: tuple[str, list[str], Callable[[Page], None]] | None = None

    def abandon(self) -> None:
        self.deferred = self.undrawn = None


class Result:
    """Tables are pandas frames, named after their files: `result.summary`. Each is read on first use.

    A notebook shows the result as the command line would, and shows `report` and each of `figures`.
    """

    def __init__(self, config: dict[str, Any], folder: Path | None = None) -> None:
        self.config, self.folder = config, folder
        self.shards: Shards | None = None
        self._conclusion = _Conclusion()
        self._tables: dict[str, pd.DataFrame | Callable[[], pd.DataFrame]] = {}

    def defer(self, conclude: Callable[[], None]) -> None:
        """Leaves the headline, notes and report until one of them is wanted."""
        self._conclusion.deferred = conclude

    def _concluded(self) -> _Conclusion:
        conclude, self._conclusion.deferred = self._conclusion.deferred, None
        if conclude:
            conclude()
        return self._conclusion

    @property
    def headline(self) -> pd.DataFrame | None:
        """The short table that the command line prints."""
        return self._concluded().headline

    @headline.setter
    def headline(self, table: pd.DataFrame | None) -> None:
        self._conclusion.headline = table

    @property
    def notes(self) -> list[str]:
        return self._concluded().notes

    @notes.setter
    def notes(self, notes: list[str]) -> None:
        self._conclusion.notes = notes

    @property
    def tables(self) -> list[str]:
        return list(self._tables)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            raise KeyError(self._no_table(name))
        table = self._tables[name]
        if isinstance(table, Callable):
            table = self._tables[name] = table()
        return table

    def __setitem__(self, name: str, table: pd.DataFrame | Callable[[], pd.DataFrame]) -> None:
        self._tables[name] = table

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        """Gives the names of the tables, as a dict gives its keys."""
        return iter(self.tables)

    def _table(self, name: str) -> pd.DataFrame:
        if name in self.__dict__.get("_tables", {}):
            return self[name]
        raise AttributeError(self._no_table(name))

    if not TYPE_CHECKING:  # which would then accept any misspelling
        __getattr__ = _table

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
        if drawable:
            contents += " See also .report and .figures."
        return overview(self.headline, self.notes, contents)

    def __fspath__(self) -> str:
        """Lets a result stand for its folder, as in `population=result`."""
        if self.folder is None:
            raise InputError(f"This result has no folder to pass on. Give {self.config['command']} an out=.")
        return str(self.folder)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_conclusion": replace(self._concluded(), undrawn=None)
        }  # pickle refuses a closure

    @classmethod
    def adopt(cls, working: Result) -> Self:
        """Returns the result that a command filled, as the class that its caller gets.

        Work left for later refers back to `working`. It is dropped along with the caller's result, or that
        cycle would keep the tables in memory until a full garbage search.
        """
        result = cls(working.config)
        vars(result).update(vars(working))
        weakref.finalize(result, working._conclusion.abandon)
        return result

    def offer_report(self, title: str, notes: Iterable[str], fill: Callable[[Page], None]) -> None:
        """Adds the notes, and keeps what the report needs. Nothing is drawn until it is wanted."""
        stated = [*self.notes, *(note for note in notes if note)]
        self.notes = [note for note in stated if not isinstance(note, Detail)]
        self._conclusion.undrawn = title, stated, fill

    def write_report(self, folder: Path, once: bool = False) -> None:
        """Draws the page into the folder. With `once`, it then lets go of what the drawing needed."""
        from ...reports.page import Page

        assert self._conclusion.undrawn is not None
        title, notes, fill = self._conclusion.undrawn
        page = Page(title, folder, self.config, notes)
        fill(page)
        page.write()
        if once:
            self._conclusion.undrawn = None

    def _has_report_file(self) -> bool:
        return bool(self.folder and (self.folder / "report.html").exists())

    @cached_property
    def report(self) -> Report:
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
    def figures(self) -> dict[str, Picture]:
        """The report's figures, by name."""
        return self.report.figures

    def attach(self, shards: Shards) -> None:
        """Offers a sweep's tables, and credits what computed its cells."""
        self.shards = shards
        for name in shards.names:
            if not name.startswith("_"):
                self[name] = partial(_frame, shards, name)
        environments = shards.environments
        if environments and (versions := json.loads(combined(environments))):
            self.config["versions"] = versions
        if len(environments) > 1:
            self["computed_by"] = partial(_computed_by, shards)

    def scan(self, name: str) -> pyarrow.dataset.Dataset:
        """Returns a table as a dataset, to filter or stream one that is too long for memory."""
        import pyarrow.dataset

        from .shards import FolderShards

        if isinstance(self.shards, FolderShards) and name in self.shards.long_tables and name in self:
            self.shards.check(name)
            return pyarrow.dataset.dataset([str(path) for path in self.shards.paths(name)])
        return pyarrow.dataset.dataset(pyarrow.table(self._table(name)))


class SweepResult(Result):
    """The result of a command that runs cells, which may have these tables too."""

    estimate = Table("with dry_run, the only table: the cells, time and disk to expect")
    failures = Table("if any cells failed, their errors")
    computed_by = Table("if cells differ in the libraries or kind of CPU that computed them, each cell's")


def _frame(shards: Shards, name: str) -> pd.DataFrame:
    return shards.read(name).to_pandas()


def _computed_by(shards: Shards) -> pd.DataFrame:
    import pyarrow

    environments = shards.environments
    rows = shards.rows_of(np.concatenate(list(environments.values())))
    which = np.repeat(np.arange(len(environments)), list(map(len, environments.values())))
    table, order = pyarrow.Table.from_pylist(list(map(json.loads, environments))), np.argsort(rows)
    return shards.labelled(table.take(which[order]), rows[order]).to_pandas()
