"""Works out the shape of a sweep from its table, to choose figures for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import pandas as pd

from .formats import label

MOST_FILLED_ROWS = 2_000_000
MOST_PAIRED_LEVELS = 30
FULL_ENOUGH = 0.9
"""A sweep with this share of all the combinations of its levels is drawn as a grid."""
REPLICATES_WORTH = 20
"""How many replicates their own standard errors count for, beside the spread between them."""


@dataclass(frozen=True)
class SweepShape:
    """The keys that a sweep varies, and how its cells are laid out along them."""

    frame: pd.DataFrame
    """A row per condition. Replicates are averaged, and a cell is repeated along keys that it lacks."""
    levels: Mapping[str, list[Any]]
    """For each key that varies in its own right."""
    is_grid: bool
    sampled: Sequence[str]
    """The keys that were drawn at random together, so that no line can join their cells."""
    followers: Sequence[str]
    """The keys that move in step with one in `levels`."""

    def is_numeric(self, key: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.frame[key])

    @property
    def ranked(self) -> list[str]:
        """The keys, with those that make the best x axis first."""
        return sorted(self.levels, key=lambda key: (not self.is_numeric(key), -len(self.levels[key])))


def describe_cell(values: Mapping[Any, Any]) -> str:
    """Names a cell as "key=value, key=value", leaving out the keys that do not apply to it."""
    return ", ".join(f"{key}={label(value)}" for key, value in values.items() if not pd.isna(value))


def over_replicates(frame: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Returns the means over replicates, with standard errors.

    A few replicates say little about their own spread, so it is pooled with the errors that they report, if
    any.
    """
    keys = [key for key in keys if key != "replicate"]
    if "replicate" not in frame or len(frame["replicate"].unique()) == 1:
        return frame.drop(columns="replicate", errors="ignore")
    numbers = frame.select_dtypes("number").columns
    metrics = [name for name in numbers if name not in (*keys, "replicate") and not name.endswith("_se")]
    by = [frame[key] for key in keys] or (lambda _: 0)
    squared_errors = frame.reindex(columns=[f"{name}_se" for name in metrics]).set_axis(metrics, axis=1) ** 2
    groups: Any = frame[metrics].groupby(by, dropna=False, sort=False)
    within: Any = squared_errors.groupby(by, dropna=False, sort=False).mean()
    between, count = groups.var(), groups.count()
    weight = (count - 1) / (count - 1 + REPLICATES_WORTH)
    variance = (weight * between.fillna(0) + (1 - weight) * within).fillna(between)
    errors = (variance / count)[[name for name in metrics if not name.endswith(("_lo", "_hi"))]] ** 0.5
    return groups.mean().join(errors.add_suffix("_se")).reset_index(drop=not keys)


def shape_of(frame: pd.DataFrame, keys: Sequence[str], sampled: Collection[str] = ()) -> SweepShape:
    """Works out how the rows lie along the swept `keys`, of which the `sampled` were drawn at random."""
    frame = over_replicates(frame, keys)
    levels: dict[str, list[Any]] = {}
    followers = []
    for key in keys:
        if key not in frame:
            continue
        values = frame[key].dropna().unique()
        # A key that is paired with an earlier one adds nothing, unless both are samples.
        paired = (
            key not in sampled
            and len(values) <= MOST_PAIRED_LEVELS
            and any(
                len(other_values) == len(values) == len(frame[[other, key]].drop_duplicates())
                for other, other_values in levels.items()
            )
        )
        if paired:
            followers.append(key)
        elif len(values) > 1:
            levels[key] = sorted(values) if pd.api.types.is_numeric_dtype(frame[key]) else list(values)
    together = [key for key in levels if key in sampled]
    if len(together) > 1:
        return SweepShape(frame, levels, False, together, followers)
    cells = prod(map(len, levels.values()))
    filled = _filled(frame, levels) if cells <= MOST_FILLED_ROWS else frame
    is_grid = len(filled) >= FULL_ENOUGH * cells
    return SweepShape(filled if is_grid else frame, levels, is_grid, [], followers)


def _filled(frame: Any, levels: Mapping[str, list[Any]]) -> pd.DataFrame:
    """Repeats each cell along the keys that do not apply to it."""
    for key, values in levels.items():
        lacking = frame[key].isna()
        if lacking.any():
            repeated = frame[lacking].drop(columns=key).merge(pd.DataFrame({key: values}), how="cross")
            frame = pd.concat([frame[~lacking], repeated], ignore_index=True)
    return frame
