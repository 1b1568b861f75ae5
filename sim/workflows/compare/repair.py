"""Trust repair in a comparison: each condition's fall and recovery, beside the baseline's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...metrics.trust_repair import falls, mean_and_margin, repair_columns

COLUMNS = ["condition", "baseline", "block", "measure", "estimate", "estimate_lo", "estimate_hi"]


class Shortfall(NamedTuple):
    """Trust without a fault minus trust with it."""

    trials: slice
    """The fault's last, and those that follow."""
    sums: Array
    """(group, trial)."""
    drawn: Array | None
    """(the centre and then each draw of the population, trial): means."""

    @property
    def afterwards(self) -> tuple[Array, Array | None]:
        return self.sums[:, self.trials], None if self.drawn is None else self.drawn[:, self.trials]


Shortfalls = Mapping[tuple[str, str], Shortfall]
"""By condition and block."""


def recoveries(shortfalls: Shortfalls, people: int) -> pd.DataFrame:
    """Returns a row for each condition and fault, as `run` gives."""
    rows = []
    for (condition, block), shortfall in shortfalls.items():
        sums, drawn = shortfall.afterwards
        measures = {name: value.item() for name, value in repair_columns(sums, people, drawn).items()}
        rows.append({"condition": condition, "block": block, **measures})
    return falls(pd.DataFrame(rows)) if rows else pd.DataFrame()


def _drop_difference(shortfall: Shortfall, baseline: Shortfall | None, people: int) -> Array:
    """Returns the drop less the baseline's, and the ends of its interval. Without the fault, that is 0."""
    sums, drawn = shortfall.afterwards
    if baseline:
        their_sums, their_drawn = baseline.afterwards
        sums = sums[:, :1] - their_sums[:, :1]
        drawn = None if drawn is None or their_drawn is None else drawn[:, :1] - their_drawn[:, :1]
    difference, half = mean_and_margin(sums, people, drawn)
    return difference[0] + half[0] * np.array([0, -1, 1])


def _time_difference(time: Array, baseline: Array) -> Array:
    """Returns the time to recover less the baseline's. Each is an estimate and its interval's ends.

    The intervals are skewed, so they are combined end by end, which takes no credit for the pairing.
    """
    (_, below, above), (_, their_below, their_above) = time - time[0], baseline - baseline[0]
    return time[0] - baseline[0] + np.array([0, -np.hypot(below, their_above), np.hypot(above, their_below)])


def repair_table(levels: pd.DataFrame, shortfalls: Shortfalls, baseline: str, people: int) -> pd.DataFrame:
    """Returns a row for the drop and one for the time to recover, from each row that `recoveries` gives."""
    rows, by_key = [], {(row["condition"], row["block"]): row for row in levels.to_dict("records")}

    def estimate(key: tuple[str, str], measure: str) -> Array:
        return np.array(
            [by_key[key][measure + end] if key in by_key else np.nan for end in ("", "_lo", "_hi")]
        )

    for key in by_key:
        condition, block = key
        shortfall, theirs = shortfalls[key], shortfalls.get((baseline, block))
        time = _time_difference(*(estimate(each, "trials_to_recover") for each in (key, (baseline, block))))
        if theirs and np.array_equal(shortfall.afterwards[0], theirs.afterwards[0]):
            time[1:] = time[0]
        differences = {"drop": _drop_difference(shortfall, theirs, people), "trials_to_recover": time}
        for measure, difference in differences.items():
            rows.append((condition, baseline, block, measure, *estimate(key, measure), *difference))
    return pd.DataFrame(rows, columns=[*COLUMNS, "difference", "lo", "hi"])
