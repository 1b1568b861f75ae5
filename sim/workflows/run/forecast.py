"""What a run says of a new study: its prediction intervals, apart from its Monte Carlo error."""

from collections.abc import Sequence

import pandas as pd

from ...notes import Finding, Routine
from ...predictive.new_studies import Draws
from ...reports.formats import as_text_table, listed
from .draw_count import DEFAULT_DRAWS


def with_intervals(cells: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    """Returns those of the metrics that have a prediction interval in some cell."""
    filled = set(cells.dropna(axis=1, how="all"))
    return [name for name in dict.fromkeys(metrics) if f"{name}_lo" in filled]


def _ends(cell: pd.Series, metric: str) -> str:
    ends = as_text_table(pd.DataFrame({metric: [cell[f"{metric}_lo"], cell[f"{metric}_hi"]]}))
    return " to ".join(ends[metric])


def forecast_note(cells: pd.DataFrame, metrics: Sequence[str], draws: Draws, was_chosen: bool) -> str:
    """Says what to expect of a new study. `was_chosen` is whether the user typed the number of draws."""
    if not (metrics := with_intervals(cells, metrics)):
        if was_chosen or draws.count or not draws.are_possible:
            return ""
        return Routine(
            f"This sweep is too large to get prediction intervals by default. Add draws={DEFAULT_DRAWS} to "
            "see how far a new study may differ."
        )
    if len(cells) == 1:
        ranges = listed([f"{name} from {_ends(cells.iloc[0], name)}" for name in metrics])
        forecast = f"In a new study, expect {ranges}, with a probability of 90%."
    else:
        forecast = f"{metrics[0]}_lo and {metrics[0]}_hi give a 90% prediction interval for a new study."
    return Finding(f"{forecast} That covers {listed(draws.varied)}.")
