"""How well the fits found the truth."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from ....agents.distributions import Array
from ...inference.selection import select_models

GOOD, ROUGH = 0.8, 0.5
"""The correlations at which the verdict changes. They are a convention of ours."""
CONSTANT = "does not vary"
NOT_RECOVERABLE = "not recoverable"
_ENDS = {"log": (0,), "logit": (0, 1)}


def correlation(first: Array, second: Array) -> tuple[float, float]:
    """Pearson's r, and its jackknife standard error, which does not assume normality. NaN for a constant."""
    if len(first) < 3 or not (np.ptp(first) > 0 and np.ptp(second) > 0):
        return np.nan, np.nan
    r: Any = pearsonr(first, second)[0]
    x, y = ((values - values.mean()) / values.std() for values in (first, second))
    others = len(first) - 1
    with np.errstate(invalid="ignore", divide="ignore"):
        without_each = (others * r - x * y) / np.sqrt((others - x**2) * (others - y**2))
        return float(r), float(np.sqrt(others * without_each.var()))


def verdict(r: float, varies: bool) -> str:
    r = round(r, 2)  # as it is printed
    if r >= ROUGH:
        return "good" if r >= GOOD else "rough"
    return NOT_RECOVERABLE if varies else CONSTANT


def parameter_scores(estimates: pd.DataFrame) -> pd.DataFrame:
    """Scores each parameter in one cell's estimates. All but the coverage are on the prior's scale."""
    rows = []
    for name, people in estimates.groupby("parameter", sort=False):
        true, estimated = people["true_scaled"].to_numpy(), people["estimate_scaled"].to_numpy()
        (r, r_se), errors, varies = correlation(true, estimated), estimated - true, bool(np.ptp(true) > 0)
        # A truth of 0 has no log, and one of 0 or 1 has no log odds.
        if np.isin(people["true"], _ENDS.get(people["scale"].iloc[0], ())).all():
            errors = errors * np.nan
        rows.append(
            {
                "parameter": name,
                "r": r,
                "r_se": r_se,
                "bias": errors.mean(),
                "rmse": np.sqrt(np.mean(errors**2)),
                "coverage90": people["true"].between(people["lo"], people["hi"]).mean(),
                "scale": people["scale"].iloc[0],
                "true_sd": true.std() * varies,
                "people": len(people),
                "verdict": verdict(r, varies),
            }
        )
    return pd.DataFrame(rows)


def trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    """For each pair of parameters, the correlation over people of their errors, and of their estimates."""
    by_parameter = estimates.groupby("parameter", sort=False)
    estimated = {name: people["estimate_scaled"].to_numpy() for name, people in by_parameter}
    errors = {name: estimated[name] - people["true_scaled"].to_numpy() for name, people in by_parameter}
    rows = [
        (
            one,
            other,
            correlation(errors[one], errors[other])[0],
            correlation(estimated[one], estimated[other])[0],
        )
        for one, other in combinations(estimated, 2)
    ]
    return pd.DataFrame(rows, columns=["parameter", "other", "error_r", "estimate_r"])


def confusion(evidence: pd.DataFrame, designs: list[str]) -> pd.DataFrame:
    """A row for each design, simulated `model` and `fitted` one. A design with a failed fit is left out.

    `share` is P(fitted wins | model), and `inversion` is P(model | fitted wins), with every model equally
    likely. `evidence_gap` is by how much, per person, the true model's log evidence exceeds the fitted one's.
    `group_exceedance` is the fitted model's protected exceedance probability, over all these people.
    """
    tables = []
    for _, rows in evidence.groupby(designs, dropna=False, sort=False) if designs else [(None, evidence)]:
        cells = rows.drop_duplicates(["model", "fitted"]).loc[:, [*designs, "model", "fitted"]]
        count = len({*cells["model"], *cells["fitted"]})
        if count < 2 or len(cells) < count**2:
            continue
        logs = rows["log_evidence"].to_numpy().reshape(count, count, -1)
        best = logs == logs.max(axis=1, keepdims=True)
        share, mean = (best / best.sum(axis=1, keepdims=True)).mean(axis=-1), logs.mean(axis=-1)
        with np.errstate(invalid="ignore"):
            inversion = share / share.sum(axis=0)
        columns = {
            "share": share,
            "inversion": inversion,
            "evidence_gap": mean.diagonal()[:, None] - mean,
            "group_exceedance": np.array([select_models(group.T).protected_exceedance for group in logs]),
        }
        tables.append(cells.assign(**{name: values.ravel() for name, values in columns.items()}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
