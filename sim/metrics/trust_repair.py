"""How far a fault leaves mean trust below that of the same people without it, and for how long."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..reports.formats import listed
from ..stats import Moments, deviations, margin
from .batch_means import group_sizes

RECOVERED = 0.9
"""The share of the drop that must be regained."""
CAME_BACK = "came back"
MOST_TOLD = 4
"""More conditions than this are summed up, and left to the table."""
DEFINITION = (
    "A fall is measured against the same simulated people without the fault. To come back is to regain "
    f"{RECOVERED:.0%} of it. Intervals are 95%."
)


def _excess(shortfall: Array) -> Array:
    """What is still to be regained after each trial."""
    return shortfall - (1 - RECOVERED) * shortfall[..., :1]


def _first_zero(curves: Array) -> Array:
    """Interpolated between trials. It is 0 for a curve that starts there, and infinite if none is reached."""
    reached = curves <= 0
    at = reached.argmax(axis=-1)
    after, before = (np.take_along_axis(curves, k[..., None], -1)[..., 0] for k in (at, at - 1))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(reached.any(axis=-1), np.where(at > 0, at + after / (before - after), 0), np.inf)


def drop_and_recovery(shortfall: Array) -> Array:
    """(measure, ...), from (..., trial), which starts with the fault's last trial.

    The time is NaN if trust never fell or never came back.
    """
    drop, trials = shortfall[..., 0], _first_zero(_excess(shortfall))
    return np.stack([drop, np.where((drop > 0) & np.isfinite(trials), trials, np.nan)])


def mean_and_margin(sums: Array, people: int, drawn: Array | None = None) -> tuple[Array, Array]:
    """From sums as (..., group, trial), and any means as (the centre and then each draw, trial)."""
    groups, mean = sums.shape[-2], sums.sum(axis=-2) / people
    residuals = sums - mean[..., None, :] * group_sizes(people, groups)[:, None]
    half = margin(Moments.of(residuals.swapaxes(-1, -2)).error(0) * groups / people, groups)
    return mean, half if drawn is None else np.hypot(half, np.linalg.norm(deviations(drawn.T), axis=-1))


def _regained(sums: Array, people: int, drawn: Array | None, drop: Array, half: Array) -> list[Array]:
    """The share of a clear drop that is gone by the last trial, and the ends of Fieller's interval."""
    weights = np.array([[0, 1, 1], [1, 1, -1]])  # what remains, and the drop plus and minus it
    mixed = sums[..., [0, -1]] @ weights
    means, margins = mean_and_margin(mixed, people, None if drawn is None else drawn[:, [0, -1]] @ weights)
    remains, (variance, plus, minus) = means[..., 0], np.moveaxis(margins**2, -1, 0)
    # The shares r that remain for which (remains − r · drop)² is within its squared margin.
    a, b, c = drop**2 - half**2, remains * drop - (plus - minus) / 4, remains**2 - variance
    root = np.sqrt(np.maximum(b**2 - a * c, 0))
    return [1 - remains / drop, 1 - (b + root) / a, 1 - (b - root) / a]


def repair_columns(sums: Array, people: int, drawn: Array | None = None) -> dict[str, Array]:
    """The drop, the time to recover and the share regained by the last trial, with their 95% intervals.

    The shortfalls are as for `mean_and_margin`, from the fault's last trial on. The time's interval holds the
    trials at which the data allow that just `RECOVERED` is regained, as in Fieller's method. An end is
    infinite if it lies beyond the last trial.
    """
    shortfall, half = mean_and_margin(sums, people, drawn)
    excess, band = mean_and_margin(_excess(sums), people, None if drawn is None else _excess(drawn))
    drop, trials = drop_and_recovery(shortfall)
    fell = drop > half[..., 0]
    regained = _regained(sums, people, drawn, np.where(fell, drop, np.nan), half[..., 0])
    return {
        "drop": drop,
        "drop_lo": drop - half[..., 0],
        "drop_hi": drop + half[..., 0],
        "trials_to_recover": trials,
        "trials_to_recover_lo": np.where(fell, _first_zero(excess - band), np.nan),
        "trials_to_recover_hi": np.where(fell, _first_zero(excess + band), np.nan),
        **dict(zip(("regained", "regained_lo", "regained_hi"), regained, strict=True)),
        "trials_after": np.full(drop.shape, sums.shape[-1] - 1),
    }


def falls(table: pd.DataFrame) -> pd.DataFrame:
    """Without the blocks that raised trust, or left it as it was, in every condition."""
    may_fall = table["drop_hi"].fillna(table["drop"]) > 0
    return table.loc[may_fall.groupby(table["block"], observed=True).transform("any")]


def _outcome(row: Mapping[str, Any]) -> str:
    if not row["drop_lo"] > 0:
        return "did not clearly fall"
    if not row["trials_after"]:
        return "had no trials left to come back in"
    if np.isfinite(row["trials_to_recover_hi"]):
        return CAME_BACK
    return "may have come back" if np.isfinite(row["trials_to_recover_lo"]) else "had not yet come back"


def _drop(row: Mapping[str, Any]) -> str:
    half = row["drop_hi"] - row["drop"]
    return f"{row['drop']:.3f} ± {max(half, 0.001):.3f}" if half > 0 else f"{row['drop']:.3f}"


def _time(row: Mapping[str, Any]) -> str:
    lo, hi = np.floor(row["trials_to_recover_lo"]), np.ceil(row["trials_to_recover_hi"])
    return f"{row['trials_to_recover']:.0f} trials ({lo:.0f} to {hi:.0f})"


def _share(row: Mapping[str, Any]) -> str:
    return f"{row['regained']:z.0%} ({row['regained_lo']:z.0%} to {row['regained_hi']:z.0%})"


def _story(row: Mapping[str, Any]) -> str:
    outcome, place = _outcome(row), f"in block {row['block']}"
    if not row["drop_lo"] > 0:
        return f"{outcome} {place} (the estimate is {_drop(row)})"
    if outcome == CAME_BACK:
        outcome += f" in {_time(row)}"
    elif row["trials_after"]:
        outcome = f"had regained {_share(row)} of that after {row['trials_after']:,} more trials"
    return f"fell by {_drop(row)} {place}, and {outcome}"


def _extremes(rows: list[Any], column: str, show: Any) -> str:
    ends = (pick(rows, key=lambda row: row[column]) for pick in (min, max))
    return " to ".join(dict.fromkeys(f"{show(row)} with {row['condition']}" for row in ends))


def _summed_up(rows: list[Any], noun: str) -> str:
    outcomes = pd.Series(map(_outcome, rows)).value_counts()
    counts = listed([f"{outcome} in {count:,}" for outcome, count in outcomes.items()])
    text = (
        f"Of {len(rows):,} {noun}, mean trust after block {rows[0]['block']} {counts}. The fall ranges "
        f"from {_extremes(rows, 'drop', _drop)}."
    )
    if len(fell := [row for row in rows if row["drop_lo"] > 0 and row["trials_after"]]) > 1:
        shares = [row["regained"] for row in fell]
        text += (
            f" By the last trial, {min(shares):z.0%} to {max(shares):z.0%} of each clear fall was regained."
        )
    return f"{text} The table repair has each."


def repair_findings(table: pd.DataFrame, conditions: int, noun: str = "conditions") -> list[str]:
    """A paragraph for each fault, from `repair_columns` with a condition and a block, among so many."""
    if table.empty:
        return []
    paragraphs = []
    for _, part in table.groupby("block", sort=False, observed=True):
        rows: list[Any] = part.to_dict("records")
        if conditions == 1:
            text = f"Mean trust {_story(rows[0])}."
        elif len(rows) <= MOST_TOLD:
            text = " ".join(f"With {row['condition']}, mean trust {_story(row)}." for row in rows)
        else:
            text = _summed_up(rows, noun)
        if spared := conditions - len(rows):
            text += f" There is no such fault in {spared:,} of the {conditions:,} {noun}."
        paragraphs.append(text)
    return [*paragraphs, DEFINITION]
