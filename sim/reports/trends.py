"""Which settings of a sampled design matter most, by the slopes of a linear fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..stats import margin
from .axes import SweepShape
from .formats import format_interval, listed

SPARE_SAMPLES = 5
"""Beyond one for each coefficient."""
GOOD_FIT = 0.7


def trends(samples: Any, keys: Sequence[str], metric: str) -> tuple[Any, float]:
    """Returns each key's effect from one end of its range to the other, largest first, and the variance
    explained.

    Ranks stand for the values, which suits a logarithmic range too. The errors are HC3's. Cells share their
    people, whose luck the residuals cannot show, so the error of a difference of two cells is added.
    """
    x = np.column_stack([np.ones(len(samples)), samples[list(keys)].rank(pct=True)])
    y, solver = samples[metric].to_numpy(), np.linalg.pinv(x)
    slopes = solver @ y
    residuals, leverage = y - x @ slopes, np.einsum("ij,ji->i", x, solver)
    variance = solver**2 @ (residuals / (1 - leverage)) ** 2 + 2 * np.mean(samples[f"{metric}_se"] ** 2)
    table: Any = pd.DataFrame({"change": slopes, "margin": margin(np.sqrt(variance), len(y) - len(keys))})
    ordered = table[1:].set_axis(list(keys)).sort_values(by="change", key=abs, ascending=False)
    return ordered, 1 - residuals.var() / y.var()


def what_matters(shape: SweepShape, metric: str) -> list[str]:
    """Says which sampled setting matters most to the metric, as a finding and then its detail.

    A setting is put first only if its interval lies clear of all the others'.
    """
    keys = list(shape.sampled)
    frame: Any = shape.frame
    samples = frame.groupby(keys)[[metric, f"{metric}_se"]].mean().dropna().reset_index()
    if len(samples) <= len(keys) + SPARE_SAMPLES:
        return [f"{len(samples)} samples are too few to say which of {len(keys)} settings matter most."]
    if samples[metric].nunique() == 1:
        return [f"The sampled settings leave {metric} unchanged."]
    table, explained = trends(samples, keys, metric)
    least, most = (table["change"].abs() + sign * table["margin"] for sign in (-1, 1))
    clear = [str(key) for key in table.index if least[key] > 0]
    if not clear:
        first = f"No sampled setting shows a clear trend in {metric}."
    elif least.iloc[0] > most.iloc[1:].max():
        claim = "matters most to" if explained >= GOOD_FIT else "has the steepest trend in"
        first = f"Of the sampled settings, {clear[0]} {claim} {metric}."
    else:
        first = f"There is a clear trend in {metric} with {listed(clear)}, but no setting is clearly first."
    each = [f"{format_interval(change, half)} with {key}" for key, change, half in table.itertuples()]
    crossed = [key for key in shape.levels if key not in keys]
    averaged = f", averaged over {listed(crossed)} where every sampled setting applies" if crossed else ""
    return [
        first,
        f"From one end of a setting's range to the other, it changes by {listed(each)}. These are straight-"
        f"line trends with 95% intervals{averaged}. They explain {explained:.0%} of the variation; the "
        "command sensitivity also finds curves and interactions.",
    ]
