"""The distributions that a task declares, for real people and for simulated repeats of their study."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...scenarios.statistics import Behaviour
from ..inference.draws import INTERVAL
from .replay import Replay

_COLUMNS = ["histogram", "bar_from", "bar_to", "real", "simulated", "lo", "hi"]


def compared_histograms(replay: Replay, simulated: Iterable[Behaviour], rows: Array) -> pd.DataFrame:
    """Returns the share of these `rows` in each bar of the task's histograms, real and `simulated`.

    90% of the repeats lie between `lo` and `hi`. A histogram that the table cannot show is left out, and if
    that leaves none, `simulated` is never read.
    """

    def shares(name: str, behaviour: Behaviour) -> Array:
        return replay.task.histograms[name].shares({key: cells[:, rows] for key, cells in behaviour.items()})

    real = {name: shares(name, replay.real)[0] for name in replay.task.histograms}
    real = {name: bars for name, bars in real.items() if np.isfinite(bars).all()}
    batches = [{name: shares(name, batch) for name in real} for batch in simulated] if real else []
    table = []
    for name, bars in real.items():
        repeats, edges = (
            np.concatenate([batch[name] for batch in batches]),
            replay.task.histograms[name].edges,
        )
        ends = np.nanquantile(repeats, INTERVAL, axis=0, method="hazen")
        columns = np.round(edges[:-1], 4), np.round(edges[1:], 4), bars, np.nanmean(repeats, axis=0), *ends
        table += [(name, *bar) for bar in zip(*columns, strict=True)]
    return pd.DataFrame(table, columns=_COLUMNS)
