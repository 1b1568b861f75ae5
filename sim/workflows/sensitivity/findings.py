"""What a sensitivity analysis says once its cells are done."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...config.derived_plans import Range
from ...config.plan import Plan
from ...io.folders.output import Output
from ...notes import Finding
from ...reports import lazy_report
from ...reports.formats import listed
from .tables import index_table

MOST_NOISE, MOSTLY_NOISE = 0.05, 0.5
SETTING = "share of variance (total Sobol index) due to"


def _dependence(indices: pd.DataFrame) -> str:
    """Says what one metric depends on, in words that other metrics may share."""
    if np.isnan(indices["total"].to_numpy()).all():
        why = "does not vary" if indices["metric_sd"].iloc[0] == 0 else "is undefined in some cells"
        return f"{why} over these ranges, so it has no indices"
    if indices["noise_share"].iloc[0] > MOSTLY_NOISE:
        return "barely depends on these settings: most of its variance is Monte Carlo noise"
    ranked = indices.sort_values("total", ascending=False)
    top, rest = ranked.iloc[0], ranked.iloc[1:]
    rivals = list(rest.loc[rest["total_hi"] >= top["total_lo"], "parameter"])
    overlap = f", though its interval overlaps with {', '.join(rivals)}" if rivals else ""
    return f"depends most on {top['parameter']}{overlap}"


def _findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Returns a sentence for each distinct finding."""
    sharing: dict[str, list[str]] = {}
    for metric, indices in tables.items():
        sharing.setdefault(_dependence(indices), []).append(metric)
    return [
        Finding(f"{'Each of ' if len(metrics) > 1 else ''}{listed(metrics)} {words}.")
        for words, metrics in sharing.items()
    ]


def _noise(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    shares = {metric: indices["noise_share"].iloc[0] for metric, indices in tables.items()}
    noisy = [
        f"{share:.0%} for {metric}" for metric, share in shares.items() if MOST_NOISE < share <= MOSTLY_NOISE
    ]
    caution = "Monte Carlo noise distorts the indices, so raise people. Its share of the variance is"
    return [f"{caution} {listed(noisy)}."] if noisy else []


def _share(total: float, low: float, high: float) -> str | None:
    """An estimate can stray past 100% by chance, but the share itself cannot."""
    total, low, high = np.clip([total, low, high], 0, 1)
    return None if np.isnan(total) else f"{total:.0%} ({low:.0%} to {high:.0%})"


def _headline(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Returns the total indices with their intervals, in a row for each setting."""
    shares = {
        metric: list(map(_share, indices["total"], indices["total_lo"], indices["total_hi"]))
        for metric, indices in tables.items()
    }
    return pd.DataFrame({SETTING: next(iter(tables.values()))["parameter"], **shares})


def conclude(plan: Plan, ranges: Mapping[str, Range], output: Output) -> None:
    """Saves the Sobol indices over these ranges, and states which setting matters most."""
    result, options = output.result, output.request.options
    if "failures" in result:
        output.note("There are no indices, since they need every cell. Narrow the ranges.")
        return
    metrics = dict.fromkeys(options["metrics"])
    tables = {
        metric: index_table(result["summary"], list(ranges), metric, options["seed"]) for metric in metrics
    }
    output.save("indices", pd.concat(tables.values(), ignore_index=True))
    output.conclude(
        "Which settings matter",
        headline=_headline(tables),
        notes=[*_findings(tables), *_noise(tables), *plan.input_notes],
        fill_page=lazy_report(__package__, result, ranges, options["people"]),
    )
