"""The table of Sobol indices, from the summary of a sensitivity analysis's cells."""

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from .sobol import sobol_indices

ROUNDING = 1e-12


def _allowing_for_noise(indices: dict[str, Array], noise: float) -> dict[str, Array]:
    """Widens the intervals to span the bias from Monte Carlo noise, which more samples do not remove.

    Noise adds its share to the whole variance, and from none to all of it to a setting's part.
    """
    signal, widened = max(1 - noise, ROUNDING), dict(indices)
    for order in ("first", "total"):
        low, high = indices[f"{order}_lo"], indices[f"{order}_hi"]
        widened[f"{order}_lo"] = np.minimum(low, np.maximum((low - noise) / signal, 0))
        widened[f"{order}_hi"] = np.maximum(high, np.minimum(high / signal, 1))
    return widened


def index_table(summary: pd.DataFrame, keys: list[str], metric: str, seed: int) -> pd.DataFrame:
    """Returns one metric's indices, with a row for each of the varied `keys`.

    Only whole samples count, since leaving some cells out would change the ranges.
    """
    outputs = summary[metric].to_numpy(dtype=float).reshape(-1, len(keys) + 2)
    independent = outputs[:, :2]
    spread = independent.std()
    if not spread > ROUNDING * np.abs(independent).max():
        outputs, spread = outputs * np.nan, spread * 0
    errors = summary[f"{metric}_se"].to_numpy(dtype=float).reshape(outputs.shape)[:, :2]
    noise = np.mean(errors**2) / spread**2 if spread else np.nan
    indices = _allowing_for_noise(sobol_indices(outputs, seed), noise)
    table = pd.DataFrame({"metric": metric, "parameter": keys, **indices})
    return table.assign(metric_sd=spread, noise_share=noise)
