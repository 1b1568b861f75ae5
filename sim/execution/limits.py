"""Refuses a sweep that cannot fit, before it starts."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ..config.plan import Batch
from ..config.request import Request
from ..errors import InputError
from ..io.folders.output import DEFAULT_HOME
from .job import Job

MOST_WORK = 10**14
MOST_ROWS_ON_DISK = 10**10
MOST_ROWS_IN_MEMORY = 10**8
# Upper estimates, from typical runs.
BYTES_PER_ROW = {"trials": 50, "people": 150, "by_trial": 30}
BYTES_PER_OTHER_ROW = 100
BYTES_PER_BLOCK = 2000


def destination(request: Request) -> Path | None:
    """Returns the folder that the results will be written in or under, or None if they stay in memory."""
    if out := request.options["out"]:
        return Path(out)
    return DEFAULT_HOME.absolute() if request.always_write else None


def check_size(job: Job, batches: Sequence[Batch], folder: Path | None) -> None:
    """Raises an `InputError` if the sweep is too large for the `folder`, or for memory if there is none."""
    if (work := job.total_cost(batches)) > MOST_WORK:
        raise InputError(
            f"people: this sweep costs {work:.1e} simulated trials, and the limit is {MOST_WORK:.0e}."
        )
    rows = job.total_rows(batches)
    most = MOST_ROWS_ON_DISK if folder else MOST_ROWS_IN_MEMORY
    for name, count in rows.items():
        if count > most:
            key = "by_trial" if name == "by_trial" else "record"
            advice = "Record less." if folder else "Record less, or give out= to write them to disk."
            raise InputError(
                f"{key}: the table {name} would have {count:,} rows, and the limit is {most:,}. {advice}"
            )
    if folder:
        needed = sum(count * BYTES_PER_ROW.get(name, BYTES_PER_OTHER_ROW) for name, count in rows.items())
        needed += BYTES_PER_BLOCK * sum(len(batch) * len(batch.setup.scenario.blocks) for batch in batches)
        free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
        if needed > free and needed > 10**6:
            raise InputError(
                f"out: the results need up to {needed / 1e6:,.0f} MB of disk, and {free / 1e6:,.0f} MB are "
                "free. Free some, or record less."
            )
