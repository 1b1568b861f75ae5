"""Streams the generated tables to their files, a piece at a time, so that memory stays flat."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...atomic import atomically
from ...config.plan import Batch, Plan
from ...config.request import Request
from ...errors import InputError
from ...execution.executors import worker_count
from ...execution.job import Job
from ...execution.limits import MOST_ROWS_IN_MEMORY, MOST_ROWS_ON_DISK, check_size, destination
from ...io.folders.journal import recorded
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...io.tables.writing import csv_header, csv_rows, read_written
from ...metrics.tables import with_columns
from ...progress import progress
from ...threads import in_order
from .findings import conclude
from .groups import Generated, SyntheticStudy, joined

TABLES = ("trials", "truth")
ROWS_SHOWN = 8
PEOPLE_SHOWN = 5000


class _Size(Job):
    """Tells `check_size` how much is to be written. A person's row of the truth counts as two trials."""

    def long_rows(self, batch: Batch) -> dict[str, int]:
        return {"generated": batch.setup.people * (batch.setup.scenario.trials + 2)}


def _check_rows(plan: Plan, folder: Path | None) -> int:
    rows = int(sum(len(batch) * _Size().cost(batch) for batch in plan.batches))
    if rows > (most := MOST_ROWS_ON_DISK if folder else MOST_ROWS_IN_MEMORY):
        advice = "" if folder else " Give out= to write them to disk."
        raise InputError(f"people: the table would have {rows:,} rows, and the limit is {most:,}.{advice}")
    check_size(_Size(), plan.batches, folder)
    return rows


def _open(stack: ExitStack, path: Path, schema: pa.Schema, study: SyntheticStudy) -> Callable[[Any], Any]:
    """Opens a table's file, and returns the function that writes a piece to it."""
    draft = stack.enter_context(atomically(path))
    if path.suffix == ".parquet":
        repeating: Any = [field.name for field in schema if field.type != pa.float32()]
        return stack.enter_context(pq.ParquetWriter(draft, schema, use_dictionary=repeating)).write_table
    # The header comes before any row exists, and must say whether any text is beyond ASCII.
    texts = [pa.chunked_array([[block.name for block in study.blocks]]), *study.labels.columns]
    names = [
        name
        for batch in study.plan.batches
        for name in (*batch.setup.scenario.answers, *batch.setup.scenario.advisers)
    ]
    texts.append(pa.chunked_array([names], pa.string()))
    scenarios = [batch.setup.scenario for batch in study.plan.batches]
    texts += [pa.chunked_array([scenario.item_names], pa.string()) for scenario in scenarios]
    texts += [cells for source in study.recordings for cells in source.labels.columns]
    covariates = [
        values for batch in study.plan.batches for values in batch.setup.structure.covariates.values()
    ]
    texts += [pa.chunked_array([np.unique(values)]) for values in covariates]
    file = stack.enter_context(draft.open("wb"))
    file.write(csv_header(schema.names, [cells for cells in texts if cells.type == pa.string()]))
    return file.write


def _read(path: Path, schema: pa.Schema) -> pd.DataFrame:
    return pd.read_parquet(path) if path.suffix == ".parquet" else read_written(path, schema)


def _frame(parts: list[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables(parts).to_pandas()


def _kind_of(batch: Batch) -> tuple[Any, ...]:
    """Returns what the batches that record the same columns share."""
    scenario = batch.setup.scenario
    return (
        frozenset(batch.setup.models),
        tuple(batch.setup.structure.covariates),
        scenario.task,
        scenario.first_answer,
        scenario.has("explained"),
        scenario.advisers,
        scenario.signals,
        scenario.recorded,
    )


def _shared_schema(schemas: list[pa.Schema]) -> pa.Schema:
    """Returns every condition's columns. They are empty in a condition that lacks them."""
    if len({"final_answer" in schema.names for schema in schemas}) > 1:
        raise InputError("Some of these conditions record answers, and others outcomes. Generate each apart.")
    return pa.unify_schemas(sorted(schemas, key=len, reverse=True), promote_options="permissive")


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    return (
        table
        if table.schema == schema
        else with_columns(table, dict(zip(schema.names, schema.types, strict=True))).cast(schema)
    )


def _writer(
    stack: ExitStack, output: Output, name: str, schema: pa.Schema, study: SyntheticStudy
) -> Callable[[Any], Any]:
    """Offers a table in the result, and returns the function that adds a piece to its file or to memory."""
    if output.folder:
        path = recorded(output.folder, f"{name}.{output.request.options['format']}")
        output.result[name] = partial(_read, path, schema)
        return _open(stack, path, schema, study)
    parts: list[pa.Table] = []
    output.result[name] = partial(_frame, parts)
    return parts.append


def _to_draw(cells: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Marks the people of a piece whom the page draws: the first few of each cell that has no rows yet."""
    place_in_cell = np.arange(len(cells)) - np.searchsorted(cells, cells)
    is_early = (place_in_cell < max(1, PEOPLE_SHOWN // len(counts))) & (cells < PEOPLE_SHOWN)
    return is_early & (counts[cells, 0] == 0)


def generate(request: Request, plan: Plan) -> Result:
    """Simulates a group of people for each cell, and returns the result with the tables trials and truth."""
    folder, form = destination(request), request.options["format"]
    rows, study = _check_rows(plan, folder), SyntheticStudy(plan)
    # One person under each set of models compiles them, so that a faulty one is reported before any writing.
    samples = {_kind_of(batch): batch for batch in reversed(plan.batches)}.values()
    first, *others = [study.generate(batch.take([0]), range(1)) for batch in samples]
    trials_schema = _shared_schema([made.trials.schema for made in (first, *others)])
    schemas = dict(zip(TABLES, (trials_schema, first.truth.schema), strict=True))

    def work(people: range) -> tuple[Generated, list[Any]]:
        made = joined(
            [part._replace(trials=_conformed(part.trials, trials_schema)) for part in study.parts(people)]
        )
        tables = [made.trials, made.truth]
        return made, list(map(csv_rows, tables)) if folder and form == "csv" else tables

    counts, shown = np.zeros((len(plan), first.counts.shape[1])), []
    workers = worker_count(request.options)
    with Output(request) as output:
        with ExitStack() as stack, progress(f"generating {rows:,} trials", study.sizes.sum()) as advance:
            writers = [_writer(stack, output, name, schema, study) for name, schema in schemas.items()]
            for made, encoded in in_order(work, study.pieces(), workers, ahead=workers):
                for write, part in zip(writers, encoded, strict=True):
                    write(part)
                if not shown:
                    first = made
                if (drawn := _to_draw(made.cells, counts)).any():
                    shown.append(made.truth.filter(drawn))
                np.add.at(counts, made.cells, made.counts)
                advance(len(made.truth))
        conclude(output, plan, _summary(study, counts), first.trials.slice(0, ROWS_SHOWN), shown)
    return output.result


def _summary(study: SyntheticStudy, counts: np.ndarray) -> pd.DataFrame:
    names = {"condition": study.labels["condition"].to_pylist()} if study.labels.num_columns else {}
    with np.errstate(invalid="ignore"):
        rates = dict(zip(study.recorded_means, (counts[:, 1::2] / counts[:, 2::2]).T, strict=True))
    return pd.DataFrame(names | {"people": study.sizes, "rows": counts[:, 0].astype(np.int64)} | rates)
