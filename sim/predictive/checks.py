"""Sets simulated people's statistics beside the real ones, and says where they part."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...scenarios.schedule import Scenario
from ...scenarios.statistics import Behaviour, Statistic
from ..inference.draws import INTERVAL, Fit
from ..inference.importance import stream
from ..io.tables.trials import TrialTable
from .draws import held_out_people, posterior_predictive
from .replay import Replay
from .statistics import standard_errors

MOST_ERRORS = 3
MOST_SDS = 2
"""A fit is unsure of its population, so the mean repeat can be several errors from a figure that it expects.
That is so above all for a spread near 0, about which it can only err upward."""
WHEN_WRONG = (
    f"A statistic is wrong if real and simulated are over {MOST_ERRORS} standard errors apart, and also over "
    f"{MOST_SDS} SDs of the simulated repeats."
)
FEWEST_PEOPLE = 10
"""With fewer, resampling them understates the errors."""
QUICK_REPEATS = 20
RIGHT, WRONG, COPIED, UNJUDGED = "right", "wrong", "copied", "too few people"
_ROUNDING = 1e-12
_COLUMNS = ("statistic", "people", "real", "se", "simulated", "lo", "hi", "z", "verdict")


def side_by_side(
    replay: Replay, simulated: Iterable[Behaviour], parts: Sequence[Array], seed: int
) -> list[pd.DataFrame]:
    """Returns a table of real and `simulated` statistics for each of the `parts`, which are lists of rows.

    90% of the repeats lie between `lo` and `hi`. The `seed` is that of the bootstrap of the standard errors.
    """
    batches = [[replay.statistics(batch, rows) for rows in parts] for batch in simulated]
    tables = []
    for at, rows in enumerate(parts):
        repeats = {
            name: np.concatenate([batch[at][name] for batch in batches]) for name in replay.task.statistics
        }
        tables.append(_judged(replay, repeats, rows, seed))
    return tables


def _judged(replay: Replay, repeats: Mapping[str, Array], rows: Array, seed: int) -> pd.DataFrame:
    real = replay.statistics(replay.real, rows)
    errors = standard_errors(
        replay.task.statistics, replay.real, replay.person, rows, stream(seed, "resampling")
    )
    people, judged = len(np.unique(replay.person[rows])), []
    for name, statistic in replay.task.statistics.items():
        value, simulated = real[name][0], repeats[name][np.isfinite(repeats[name])]
        if np.isfinite(value) and len(simulated):
            gap = simulated.mean() - value
            z = gap / errors[name] if errors[name] else np.nan
            is_wrong = abs(gap) > max(MOST_ERRORS * errors[name], MOST_SDS * simulated.std())
            verdict = UNJUDGED if people < FEWEST_PEOPLE else WRONG if is_wrong else RIGHT
            if replay.first_answers and statistic.of_first_answers:
                z, verdict = np.nan, COPIED
            interval = np.quantile(simulated, INTERVAL, method="hazen")
            judged.append((name, people, value, errors[name], simulated.mean(), *interval, z, verdict))
    return pd.DataFrame(judged, columns=list(_COLUMNS))


def format_statistic(value: float) -> str:
    """Returns a statistic with three decimals, unless its unit calls for fewer or more."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}" if _ROUNDING < abs(value) < 0.001 else f"{value:z.3f}"


def misses(table: Any, statistics: Mapping[str, Statistic]) -> list[str]:
    """Returns a sentence for each statistic that is wrong, the worst first."""
    wrong = table[table["verdict"] == WRONG].sort_values("z", key=abs, ascending=False)
    meanings = {name: each.meaning[:1].upper() + each.meaning[1:] for name, each in statistics.items()}
    return [
        f"{meanings[row.statistic]}: {format_statistic(row.simulated)} simulated, against "
        f"{format_statistic(row.real)} in the data ({abs(row.z):.1f} standard errors apart)."
        for row in wrong.itertuples()
    ]


def quick_check(fit: Fit, study: TrialTable, scenario: Scenario, workers: int = 1) -> pd.DataFrame:
    """Runs the quick form of `validate` on a pooled `fit` of the whole `study` in this `scenario`.

    Returns the table of `side_by_side`, which is empty if nobody responded or the task has no statistics.
    """
    replay = Replay(study, fit.steps, scenario)
    if not (replay.task.statistics and (replay.responded & replay.with_ai).any()):
        return pd.DataFrame(columns=list(_COLUMNS))
    simulated = posterior_predictive(replay, fit, held_out_people(fit, QUICK_REPEATS, workers))
    return side_by_side(replay, simulated, [np.flatnonzero(replay.with_ai)], fit.seed)[0]
