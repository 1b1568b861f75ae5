"""A command's hold on its result folder, from the first file to the report."""

import json
import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from ...atomic import atomically
from ...config.manifest import NAME, read_manifest, write_manifest
from ...config.plan import Plan
from ...config.request import Request
from ...errors import InputError
from ...reports.undocumented import skip_matplotlib_docstrings
from ..tables.writing import write_csv
from .journal import UNFINISHED, recorded, remove_written, written
from .provenance import (
    changed_code,
    changed_settings,
    combined,
    environment,
    make_manifest,
    package_code,
    plugin_code,
)
from .result import Result
from .shards import CELLS, STORE, FolderShards, Shards, cells_table, reading

if TYPE_CHECKING:
    from ...reports.page import Page

DEFAULT_HOME = Path("outputs")
BEFORE_REPLICATES = "before_replicates"


class Stopped(InputError):
    """The workers went away. Nothing is wrong with the settings, so the command can be repeated."""


class Output:
    """A command's result while it is being made, and the folder that it is written to.

    Use it as `with Output(request) as output:`, `save` the tables, `conclude`, and return `output.result`.
    With no folder, the tables stay in memory and nothing is drawn. A folder is locked while it is written.
    """

    def __init__(self, request: Request, resumable: bool = False) -> None:
        """Only a `resumable` command, one that sweeps, may go back into a folder that holds results."""
        self.request, self.resumable = request, resumable
        self.result = Result(make_manifest(request))
        self.folder: Path | None = None
        self._earlier: dict[str, Any] | None = None
        self._gains_replicates = False

    def __enter__(self) -> Self:
        out = self.request.options["out"]
        if out or self.request.always_write:
            try:
                self._claim(Path(out) if out else _new_folder(self.request.command))
            except OSError as error:
                raise InputError(f"out: cannot write to {out or DEFAULT_HOME} ({error.strerror}).") from None
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not self.folder:
            return
        try:
            if error is None:
                (self.folder / UNFINISHED).unlink(missing_ok=True)
        finally:
            self._lock.release()
        if error is not None and not self.request.options["out"] and not _holds_results(self.folder):
            shutil.rmtree(self.folder)
        elif isinstance(error, KeyboardInterrupt | OSError | MemoryError | Stopped):
            outcome = "to go on from the saved cells" if self.resumable else "to start it again"
            error.add_note(f"Repeat the command with out={self.folder} {outcome}.")

    def _claim(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / STORE).exists() and any(folder.glob("[!.]*")):
            raise InputError(f"out: {folder} already holds other files. Choose a new or empty folder.")
        (folder / STORE).mkdir(exist_ok=True)
        self._lock = _locked(folder)
        try:
            self._earlier = self._earlier_run(folder)
            if not self.resumable:
                self._start_writing(folder)
        except BaseException:
            self._lock.release()
            raise
        self.folder = self.result.folder = folder

    def _earlier_run(self, folder: Path) -> dict[str, Any] | None:
        """Returns the manifest of any results that this command may add to or replace."""
        earlier, unfinished = read_manifest(folder), (folder / UNFINISHED).exists()
        if earlier is None and any(folder.glob("[!.]*")):
            raise InputError(
                f"out: {folder} has lost its {NAME}, so there is no telling what its results are of. "
                "Restore that file, or choose another folder."
            )
        if earlier is None or (unfinished and not _holds_results(folder)):
            # Emptied by hand, or stopped before it saved anything: what remains belongs to no result.
            remains = [f"{name}.parquet" for name in (earlier or {}).get("long_tables", [])]
            for path in (*(folder / STORE).glob("*/"), *(p for p in folder.glob("*/") if p.name in remains)):
                shutil.rmtree(path)
            (folder / CELLS).unlink(missing_ok=True)
            return None
        if not _holds_results(folder):
            return None
        if earlier["command"] != self.request.command or not (self.resumable or unfinished):
            raise InputError(
                f"out: {folder} holds the results of `trustsim {earlier['command']}`. Choose another."
            )
        return earlier

    def _start_writing(self, folder: Path) -> None:
        (folder / UNFINISHED).touch()
        remove_written(folder)
        write_manifest(folder, self.result.config)

    def shards(self, plan: Plan, long_tables: Sequence[str]) -> Shards:
        """Returns the store for a sweep, with any cells that an earlier run finished. `begin` must follow."""
        self._cells = cells_table(plan.labels, plan.ids)
        if not self.folder:
            return Shards(self._cells, long_tables)
        self.result.config |= {"long_tables": list(long_tables), "code": plugin_code(plan) | package_code()}
        shards = FolderShards(self.folder, self._cells, long_tables)
        if old := self._earlier:
            self._gains_replicates = bool(self.result.config.get("replicates") and not old.get("replicates"))
            if not self._gains_replicates:
                shards.reopen(whole_only=True)
            self._refuse_changes(old, shards)
        return shards

    def _refuse_changes(self, old: Mapping[str, Any], shards: FolderShards) -> None:
        new, declared = self.result.config, self.request.declared
        shaping = {key for key, option in declared.items() if option.sweeps or option.shapes_design}
        altered = any(old.get(key) != new[key] for key in declared.keys() & new.keys() - shaping)
        changes = [f"the code in {name} changed" for name in changed_code(old.get("code", {}), new["code"])]
        if self._gains_replicates:
            changes = changed_settings(old, new, declared, ignored="replicates") + changes
        elif altered or not np.isin(_promised_ids(shards), shards.ids).all():
            changes = changed_settings(old, new, declared) + changes
            changes = changes or ["the contents of a file that it reads changed"]
        if changes:
            raise InputError(
                f"out: {self.folder} holds a different run: {'; '.join(changes[:3])}. Choose another folder."
            )

    def begin(self, shards: Shards) -> None:
        """Makes a sweep's first write, once nothing can refuse it, and removes the earlier report."""
        if not isinstance(shards, FolderShards):
            return
        if self._earlier and self._gains_replicates:
            _set_aside(shards.folder, self._earlier["long_tables"])
            self.note(
                "Every replicate has new people, so the earlier run is not one of them. "
                f"It is kept in {BEFORE_REPLICATES}/."
            )
        if shards.environments:
            self.result.config["versions"] = json.loads(combined(shards.environments))
        self._start_writing(shards.folder)
        shards.discard()
        with atomically(shards.folder / CELLS) as draft:
            pq.write_table(self._cells, draft)

    def attach(self, shards: Shards) -> None:
        """Gives the result a sweep's tables, and records what computed them."""
        result = self.result
        result.attach(shards)
        computing, summarising = result.config["versions"], json.loads(environment())
        if others := {
            name: version for name, version in summarising.items() if computing.get(name) != version
        }:
            result.config["summarised_with"] = others
        if "computed_by" in result:
            self.note(
                "The cells were not all computed with the same libraries and kind of CPU, which can change "
                "the last digits; see computed_by."
            )
        if self.folder:
            write_manifest(self.folder, result.config)

    def save(self, name: str, table: pd.DataFrame, parquet: bool = False) -> None:
        """Adds a table to the result, and writes NAME.csv or NAME.parquet."""
        self.result[name] = table
        if self.folder:
            # CSV loses types, so `load` reads a hidden Parquet twin.
            home = "" if parquet else f"{STORE}/tables/"
            with atomically(recorded(self.folder, f"{home}{name}.parquet")) as draft:
                table.to_parquet(draft, index=False)
            pa.default_memory_pool().release_unused()  # Arrow would keep the room that a long table took.
            if not parquet:
                write_csv(table, recorded(self.folder, f"{name}.csv"))

    def note(self, note: str) -> None:
        """Adds a note on the way, such as the reason why a command stops short of `conclude`."""
        self.result.notes.append(note)

    def conclude(
        self,
        title: str,
        headline: pd.DataFrame | None,
        notes: Iterable[str],
        fill_page: Callable[["Page"], None],
    ) -> None:
        """States what the command found. The terminal, `result.notes` and report.html all follow from it.

        Parameters
        ----------
        title
            The heading of the page.
        headline
            The short table that the terminal and a notebook show.
        notes
            The findings, details, cautions and routine notes, in reading order. See `sim/notes.py`.
        fill_page
            Adds the figures and tables to the page. It is called only if a page is wanted.
        """
        self.result.headline = headline
        self.result.offer_report(title, notes, fill_page)
        if self.folder and self.request.options["report"]:
            if self.request.always_write:
                skip_matplotlib_docstrings()
            # Drawn apart, which tells its figures from any that the user keeps beside them.
            scratch = self.folder / STORE / "report"
            shutil.rmtree(scratch, ignore_errors=True)
            self.result.write_report(scratch, once=True)
            for drawn in (*scratch.glob("figures/*"), scratch / "report.html"):
                _move(drawn, recorded(self.folder, drawn.relative_to(scratch).as_posix()))
            shutil.rmtree(scratch)


def _locked(folder: Path) -> BaseFileLock:
    busy = f"out: another trustsim command is writing to {folder}."
    try:
        (lock := FileLock(folder / STORE / "lock", timeout=0, fallback_to_soft=False)).acquire()
    except Timeout:
        raise InputError(busy) from None
    except OSError:  # Some network file systems have no locks. There, a file's existence does the job.
        try:
            (lock := SoftFileLock(folder / STORE / "lock.soft", timeout=0)).acquire()
        except Timeout:
            raise InputError(f"{busy} If none is, delete {folder / STORE / 'lock.soft'}.") from None
    return lock


def _promised_ids(shards: FolderShards) -> np.ndarray:
    """Returns the cells that a resumed sweep must keep: those saved, and all those of a run that finished."""
    if not (shards.folder / UNFINISHED).exists():
        with suppress(InputError), reading(shards.folder / CELLS) as path:
            return np.append(shards.finished_ids, pq.read_table(path)["_id"].to_numpy())
    return shards.finished_ids


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, target)


def _set_aside(folder: Path, long_tables: Sequence[str]) -> None:
    """Moves a sweep into a result folder of its own. The manifest goes first, so a half-move is refused."""
    (folder / BEFORE_REPLICATES).mkdir()
    store = [path for path in (folder / STORE).iterdir() if not path.name.startswith("lock")]
    long = [path for path in folder.glob("*.parquet") if path.stem in long_tables]
    for path in (folder / NAME, *store, *long, *written(folder)):
        if path.exists():
            _move(path, folder / BEFORE_REPLICATES / path.relative_to(folder))


def _holds_results(folder: Path) -> bool:
    visible = any(path.name != NAME and path.is_file() for path in folder.glob("[!.]*"))
    return visible or any((folder / STORE).glob("*/*.parquet"))


def _new_folder(command: str) -> Path:
    DEFAULT_HOME.mkdir(exist_ok=True)
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{command}"
    folder, attempts = DEFAULT_HOME / stem, count(2)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder.absolute()
        folder = DEFAULT_HOME / f"{stem}_{next(attempts)}"
