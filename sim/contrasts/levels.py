"""The metrics' levels in a draw of the population, whose differences give the spread between studies.

A draw needs no standard errors, so its cells are not paired person by person. Each is simulated once, and
the baseline's levels are subtracted afterwards.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...agents.distributions import Array
from ..engine.setup import Setup
from ..metrics.estimates import metric_values
from ..metrics.series import OVERALL, Scope, Series
from .pairing import change_between
from .thirds import THIRDS, sum_by_third

CONTRAST_KEYS = ["block", "trait", "third", "metric"]
"""The block is "" in rows about all the scored blocks, as are the trait and third in rows about everyone."""


def keyed_table(keys: list[tuple[str, str, str, str]], columns: Mapping[str, Array]) -> pa.Table:
    """Returns a row for each cell and each of the `CONTRAST_KEYS`, from columns that are (cell, key)."""
    cells = len(next(iter(columns.values())))
    labels = {
        name: pa.array([key[at] for key in keys] * cells, pa.string())
        for at, name in enumerate(CONTRAST_KEYS)
    }
    return pa.table(labels | {name: values.ravel() for name, values in columns.items()})


class LevelSums(NamedTuple):
    """Sums over some people."""

    series: dict[Scope, dict[str, Array]]
    """For each cell."""
    ranked: dict[str, Array]
    """By trait, the ranked metrics as (cell, metric, third)."""
    counts: dict[str, Array]
    """By trait, the people in each third."""

    @classmethod
    def of(cls, setup: Setup, series: Mapping[Scope, Series], thirds: Mapping[str, Array]) -> "LevelSums":
        ranked = np.stack([series[OVERALL][name] for name in setup.scenario.task.display.ranked], axis=1)
        return cls(
            {scope: {name: part.sum(axis=-1) for name, part in series[scope].items()} for scope in series},
            {trait: sum_by_third(ranked, third) for trait, third in thirds.items()},
            {trait: np.bincount(third, minlength=len(THIRDS)) for trait, third in thirds.items()},
        )

    def table(self, setup: Setup) -> pa.Table:
        """Returns the working table `_levels`, once these are the sums over all the people."""
        task, keys, levels = setup.scenario.task, [], []
        for scope, sums in self.series.items():
            values = metric_values(task, {name: total / setup.people for name, total in sums.items()})
            keys += [(scope or "", "", "", name) for name in values]
            levels.append(np.transpose(list(values.values())))
        for trait, sums in self.ranked.items():
            keys += [("", trait, third, metric) for metric in task.display.ranked for third in THIRDS]
            with np.errstate(invalid="ignore"):  # A trait with few values may leave a third empty.
                levels.append((sums / self.counts[trait]).reshape(setup.cells, -1))
        return keyed_table(keys, {"level": np.hstack(levels)})


def drawn_differences(levels: pd.DataFrame, baseline: str, draws: list[str]) -> pd.DataFrame:
    """Returns each condition's levels less the baseline's, with a column for each of the `draws`.

    `levels` is the table `_levels`. The index is the condition and then the `CONTRAST_KEYS`.
    """
    wide: Any = levels.pivot(index=["condition", *CONTRAST_KEYS], columns="variant", values="level")[draws]
    of_baseline = wide.loc[baseline].reindex(wide.index.droplevel("condition"))
    return pd.DataFrame(change_between(wide.to_numpy(), of_baseline.to_numpy()), wide.index, draws)
