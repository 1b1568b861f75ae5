"""A dry run: times a sample of the work, and scales it up."""

import io
import time
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from ..config.plan import Plan
from .executors import worker_count
from .job import Job
from .work_items import compute, work_items

SAMPLED_BATCHES, SAMPLED_ITEMS = 6, 2
START_AND_REPORT_SECONDS = 2
BYTES_PER_FOLDER, BYTES_PER_CELL, BYTES_PER_UNSAMPLED_ROW = 1e6, 1500, 30


def estimate(job: Job, plan: Plan, options: Mapping[str, Any]) -> pd.DataFrame:
    """Returns one row with the cells, trials, seconds and megabytes of disk that the sweep would take."""
    sample = plan.batches[:: max(1, len(plan.batches) // SAMPLED_BATCHES)]
    computing = writing = cost = 0.0
    rows, size = Counter[str](), Counter[str]()
    for batch in sample:
        job.prepare(batch)
        for item in islice(work_items(job, [batch]), SAMPLED_ITEMS):
            started = time.perf_counter()
            part = compute(job, item)
            computed = time.perf_counter()
            for name, (table, _) in part.tables.items():
                pq.write_table(table, buffer := io.BytesIO(), use_dictionary=False, compression="snappy")
                rows[name] += len(table)
                size[name] += buffer.tell()
            computing += computed - started
            writing += time.perf_counter() - computed
            cost += item.cost
    scale = job.total_cost(plan.batches) / cost
    disk = BYTES_PER_FOLDER + BYTES_PER_CELL * len(plan)
    for name, count in job.total_rows(plan.batches).items():
        disk += count * size.get(name, BYTES_PER_UNSAMPLED_ROW) / rows.get(name, 1)
    seconds = START_AND_REPORT_SECONDS + scale * max(writing, (computing + writing) / worker_count(options))
    trials = sum(len(batch) * batch.setup.people * batch.setup.scenario.trials for batch in plan.batches)
    row = {"cells": len(plan), "trials": trials, "seconds": round(seconds), "disk_mb": round(disk / 1e6)}
    return pd.DataFrame([row])
