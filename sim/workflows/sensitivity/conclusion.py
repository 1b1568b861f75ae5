"""What a sensitivity analysis says once its cells are done."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...experiments.points import Range
from ...io.folders.output import Output
from ...reports import lazy_report
from .sobol import sobol_indices

MOST_NOISE = 0.05
ROUNDING = 1e-12


def allowing_for_noise(indices: dict[str, Array], noise: float) -> dict[str, Array]:
    """Noise adds its share to the whole variance, and from none to all of it to a setting's part. More
    samples do not remove that bias, so the intervals are widened to span it."""
    signal, widened = max(1 - noise, ROUNDING), dict(indices)
    for order in ("first", "total"):
        low, high = indices[f"{order}_lo"], indices[f"{order}_hi"]
        widened[f"{order}_lo"] = np.minimum(low, np.maximum((low - noise) / signal, 0))
        widened[f"{order}_hi"] = np.maximum(high, np.minimum(high / signal, 1))
    return widened


def index_table(summary: pd.DataFrame, keys: list[str], metric: str, seed: int) -> pd.DataFrame:
    """Only whole samples count, since leaving some out would change the ranges."""
    outputs = summary[metric].to_numpy(dtype=float).reshape(-1, len(keys) + 2)
    independent = outputs[:, :2]
    spread = independent.std()
    if not spread > ROUNDING * np.abs(independent).max():
        outputs, spread = outputs * np.nan, spread * 0
    errors = summary[f"{metric}_se"].to_numpy(dtype=float).reshape(outputs.shape)[:, :2]
    noise = np.mean(errors**2) / spread**2 if spread else np.nan
    indices = allowing_for_noise(sobol_indices(outputs, seed), noise)
    table = pd.DataFrame({"metric": metric, "parameter": keys, **indices})
    return table.assign(metric_sd=spread, noise_share=noise)


def _remark(metric: str, own: pd.DataFrame) -> str:
    if np.isnan(own["total"].to_numpy()).all():
        why = "does not vary" if own["metric_sd"].iloc[0] == 0 else "is undefined in some cells"
        return f"{metric} {why} over these ranges, so it has no indices."
    ranked = own.sort_values("total", ascending=False)
    top, rest = ranked.iloc[0], ranked.iloc[1:]
    rivals = list(rest.loc[rest["total_hi"] >= top["total_lo"], "parameter"])
    noise = own["noise_share"].iloc[0]
    if noise > 0.5:
        return f"{metric} barely depends on these settings: most of its variance is Monte Carlo noise."
    remark = (
        f"{metric} depends most on {top['parameter']} (total index {top['total']:.2f}, "
        f"{top['total_lo']:.2f} to {top['total_hi']:.2f})"
    )
    remark += f", though that interval overlaps with {', '.join(rivals)}." if rivals else "."
    if noise > MOST_NOISE:
        remark += (
            f" {noise:.0%} of its variance is Monte Carlo noise, which distorts the indices: raise people."
        )
    return remark


def conclude(ranges: Mapping[str, Range], output: Output) -> None:
    result, options = output.result, output.request.options
    if "failures" in result:
        result.notes.append("There are no indices, since they need every cell. Narrow the ranges.")
        return
    metrics = dict.fromkeys(options["metrics"])
    tables = {m: index_table(result["summary"], list(ranges), m, options["seed"]) for m in metrics}
    output.save("indices", pd.concat(tables.values(), ignore_index=True))
    result.headline = result["indices"].drop(columns=["metric_sd", "noise_share"]).round(3)
    result.notes += [_remark(metric, own) for metric, own in tables.items()]
    output.report("Which settings matter", lazy_report(__package__, result, ranges, options["people"]))
