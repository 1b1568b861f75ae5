"""Names the people and parameters whose estimates should not be taken at face value."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.observations import Judgement, Number
from ...inference.draws import Fit
from ...inference.importance import WORST_SHAPE
from ...inference.prediction import choices, unit_of_rows
from ...inference.steps import column

FEW_TRIALS = 10
MAX_SD_RATIO = 0.8
"""A parameter is not pinned down if the person's own trials leave it this share of its prior's SD."""
MAX_Z = 3.0
LEAST_ESS = 100

MEANINGS = {
    "few_trials": f"have fewer than {FEW_TRIALS} trials",
    "no_choices": "made no reliance choice",
    "always_relies": "always relied when they had a choice, so their bias is bounded on one side only",
    "never_relies": "never relied when they had a choice, so their bias is bounded on one side only",
    "below_chance": "scored under chance, perhaps by luck; otherwise, try free=handicap where a model has it",
    "outside_prior": f"lie over {MAX_Z:g} SDs out in its prior, which pulls them in; try pooling=partial",
    "poor_sample": f"have rough intervals, with ess under {LEAST_ESS} or pareto_k over {WORST_SHAPE}",
}


def _tests(fit: Fit, trials: pd.DataFrame) -> Iterator[tuple[str, str | None, Array]]:
    """Yields each flag, the parameter that it concerns if any, and for each person whether it is raised."""
    unit, task, responses = unit_of_rows(fit), fit.steps.task, choices(fit)
    recorded = [responses, *(column(trials, name) for name in task.observed(Judgement | Number))]
    yield "few_trials", None, np.bincount(unit, ~np.isnan(recorded).all(axis=0)) < FEW_TRIALS
    if task.standard_agents:
        yes, no = np.bincount(unit, responses == 1), np.bincount(unit, responses == 0)
        yield "no_choices", None, yes + no == 0
        yield "always_relies", None, (yes > 0) & (no == 0)
        yield "never_relies", None, (no > 0) & (yes == 0)
    if task.chance:
        correct, odds_against = (
            column(trials, task.chance.column),
            1 / task.chance.level(fit.steps.options) - 1,
        )
        is_below = np.bincount(unit, correct == 1) * round(odds_against, 9) < np.bincount(unit, correct == 0)
        # A free or positive handicap lets the model do worse than chance.
        handicap = fit.parameters.fixed.get("handicap", np.inf if task.standard_agents else 0)
        yield "below_chance", None, is_below & (handicap <= 0)
    yield "poor_sample", None, (fit.ess < LEAST_ESS) | (fit.pareto_k > WORST_SHAPE)
    for at, name in enumerate(fit.names):
        yield "not_pinned_down", name, fit.sd_ratios[:, at] > MAX_SD_RATIO
        yield "outside_prior", name, (np.abs(fit.z[..., at].mean(axis=1)) > MAX_Z) & (fit.pooling == "none")


def flags_of(fit: Fit, trials: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each flag raised in a fit of `trials`, indexed by position in `fit.people`."""
    rows = [
        (at, fit.people[at], flag, name)
        for flag, name, raised in _tests(fit, trials)
        for at in np.flatnonzero(raised)
    ]
    table = pd.DataFrame(rows, columns=["at", "person", "flag", "parameter"]).set_index("at")
    return table.astype("string")
