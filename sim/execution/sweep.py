"""Runs a job over a plan: the entry point for every command that sweeps."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..config.plan import Batch, Plan
from ..config.request import Request
from ..errors import InputError, ModelFault
from ..io.folders.output import Output
from ..io.folders.provenance import make_manifest
from ..io.folders.result import Result
from ..io.folders.shards import FolderShards, Shards, cells_table
from ..progress import console, progress
from .estimate import estimate
from .executors import open_pool
from .job import Job
from .limits import check_size, destination
from .runner import Runner


def sweep(request: Request, plan: Plan, job: Job, conclude: Callable[[Output], None]) -> Result:
    """Fills the result folder with the job's tables, then calls `conclude` to add to them and report.

    It handles the dry run, the limits, resuming, the executor and failing cells.

    Parameters
    ----------
    request
        Its options say where the results go, and where the work runs.
    plan
        The cells to compute.
    job
        The work to do for each cell.
    conclude
        Saves any further tables and calls `Output.conclude`. It is skipped if every cell failed.

    Returns
    -------
    Result
        The tables and notes, or after a dry run only the table `estimate`.
    """
    out = request.options["out"]
    # A resumed sweep is checked later, for only the cells that are left.
    if not (out and Path(out, "config.yaml").exists()):
        check_size(job, plan.batches, destination(request))
    if request.options["dry_run"]:
        result = Result(make_manifest(request))
        result["estimate"] = result.headline = estimate(job, plan, request.options)
        return result
    _prepare(job, plan.batches)
    with Output(request, resumable=True) as output:
        shards = output.shards(plan, job.long_tables)
        failures = _compute(job, plan, shards, request.options, output)
        if isinstance(shards, FolderShards):
            shards.conform()
        output.attach(shards)
        if output.folder:
            for name in output.result.tables:
                if name not in job.long_tables:
                    output.save(name, output.result[name])
        if failures:
            errors = list(failures.values())
            table = shards.labelled(pa.table({"error": errors}), np.array(list(failures)))
            output.save("failures", table.to_pandas())
            output.note(f"{len(errors):,} of {len(plan):,} cells failed; see failures. {errors[0]}")
        if len(failures) < len(plan):
            conclude(output)
    return output.result


def sweep_in_memory(request: Request, plan: Plan, job: Job) -> Result:
    """Returns the job's tables without writing anything, for a command's working runs.

    A failing cell raises an `InputError`.
    """
    check_size(job, plan.batches, None)
    _prepare(job, plan.batches)
    shards = Shards(cells_table(plan.labels, plan.ids), job.long_tables)
    if failures := _compute(job, plan, shards, request.options, None):
        raise InputError(f"A simulated condition failed. {failures[min(failures)]}")
    result = Result({"command": request.command})
    result.attach(shards)
    return result


def _prepare(job: Job, batches: Sequence[Batch]) -> None:
    for batch in {frozenset(batch.setup.models): batch for batch in batches}.values():
        job.prepare(batch)


def _compute(
    job: Job, plan: Plan, shards: Shards, options: Mapping[str, Any], output: Output | None
) -> dict[int, str]:
    """Runs the cells that are not yet in the shards. Returns the error of each that failed."""
    left = ~shards.finished
    batches = plan.batches
    if not left.all():
        console.print(f"resuming: {(~left).sum():,} of {len(plan):,} cells are already done")
        batches = [batch.take(left[batch.cells]) for batch in batches if left[batch.cells].any()]
    check_size(job, batches, output.folder if output else None)
    description = "running 1 cell" if left.sum() == 1 else f"running {left.sum():,} cells"
    with open_pool(options) if batches else nullcontext() as pool:
        if output:
            output.begin(shards)
        if pool is None:
            return {}
        with progress(description, job.total_cost(batches)) as advance:
            runner = Runner(job, shards, pool, advance)
            runner.run(batches)
    failures = sorted(runner.failures.items())
    if len(failures) == len(plan) and failures[0][1].users_model:
        raise ModelFault(failures[0][1].message)
    return {cell: failure.message for cell, failure in failures}
