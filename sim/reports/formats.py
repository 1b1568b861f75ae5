"""Numbers and labels as people read them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

NOT_APPLICABLE = "-"
WHOLE_UP_TO, ROWS_SHOWN = 20, 6
MOST_LISTED = 5


def label(value: Any) -> str:
    """Returns a setting's value as text, in full."""
    if pd.isna(value):
        return NOT_APPLICABLE
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def evenly(values: Any, most: int) -> list[Any]:
    """Returns at most `most` of the values, spread evenly from the first to the last."""
    values = list(values)
    return [values[at] for at in np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]


def some_rows(frame: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Returns a short table whole, or else a few rows of it and a line that says so."""
    if len(frame) <= WHOLE_UP_TO:
        return frame, ""
    shown = frame.iloc[evenly(range(len(frame)), ROWS_SHOWN)]
    return shown, f"These are {ROWS_SHOWN} of the {len(frame):,} rows, spread from the first to the last."


def as_text_table(frame: pd.DataFrame, settings: Collection[str] = ()) -> pd.DataFrame:
    """Results get three decimals, or three figures where that would hide them. Settings keep their form."""

    def column(name: str, values: pd.Series) -> list[str]:
        if name in settings or "." in str(name) or not pd.api.types.is_float_dtype(values):
            return [label(value) for value in values]
        largest = np.nanmax(np.abs(values.to_numpy(dtype=float)), initial=0)
        form = ".3g" if 0 < largest < 0.01 or largest >= 1e7 else ",.1f" if largest >= 1000 else ".3f"
        return [NOT_APPLICABLE if pd.isna(value) else format(value, f"z{form}") for value in values]

    return pd.DataFrame({name: column(str(name), values) for name, values in frame.items()})


def joined(items: Sequence[str]) -> str:
    """Lists the items as "a, b and c", however many there are."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def listed(items: Sequence[str]) -> str:
    """Lists the items as "a, b and c", with a count in place of the rest of a long list."""
    if len(items) > MOST_LISTED:
        items = [*items[: MOST_LISTED - 1], f"{len(items) - MOST_LISTED + 1} more"]
    return joined(items)


def left_out(every: Sequence[str], drawn: Collection[str]) -> str:
    """Returns a sentence to end a caption, with a space before it, if not everything was drawn."""
    missing = [name for name in every if name not in drawn]
    return f" Not drawn: {listed(missing)}." if missing else ""


def format_interval(difference: float, margin: float) -> str:
    """Returns "difference [low, high]", with enough decimals that an end which excludes 0 is not 0."""
    if difference == 0 and margin == 0:
        return "0"
    if not np.isfinite(difference + margin):
        return "-"
    nearest = min(margin, abs(difference) - margin) if abs(difference) > margin else margin
    form = f"+.{int(np.clip(np.ceil(-np.log10(nearest or abs(difference))), 3, 9))}f"
    return f"{difference:{form}} [{difference - margin:{form}}, {difference + margin:{form}}]"


def sentences(*texts: str) -> str:
    """Joins sentences into a paragraph, leaving out any that are empty."""
    return " ".join(filter(None, texts))
