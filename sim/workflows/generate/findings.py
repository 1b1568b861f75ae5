"""What `generate` says of the data set that it made."""

import pandas as pd
import pyarrow as pa

from ...config.plan import Plan
from ...io.folders.output import Output
from ...notes import Detail
from ...reports import lazy_report

WHAT_IT_HOLDS = (
    "Nobody real was measured. The trial table holds only what an experiment would record, and the table "
    "truth holds each person's parameters."
)


def conclude(
    output: Output, plan: Plan, summary: pd.DataFrame, first_trials: pa.Table, people: list[pa.Table]
) -> None:
    """Describes the data set. The page shows `first_trials`, and draws the true parameters of `people`."""
    trials, persons = summary[["rows", "people"]].sum()
    size = f"The data set holds {trials:,} trials of {persons:,} simulated people."
    output.conclude(
        "Synthetic trials",
        headline=summary,
        notes=[Detail(size), Detail(WHAT_IT_HOLDS), *plan.notes],
        fill_page=lazy_report(__package__, plan, summary, first_trials, people),
    )
