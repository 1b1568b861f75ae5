"""Running batches of people on a thread a core."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .constants import METRICS

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def even_size(people, batch):
    """The batch size, at most `batch`, that gives every core the same number of batches."""
    count = CORES * -(-people // (CORES * batch))
    return -(-people // count)


def run_batches(run, people, size, metrics=METRICS):
    """Join what run(index) gives for each batch: a row a metric and a column a person."""
    with ThreadPoolExecutor(CORES) as pool:
        parts = list(pool.map(run, range(-(-people // size))))
    return dict(zip(metrics, np.concatenate(parts, axis=1)[:, :people], strict=True))
