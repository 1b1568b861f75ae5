"""Names the people and parameters whose estimates should not be taken at face value."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ....agents.distributions import Array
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
    "always_relies": "always relied, so the data bound their bias from one side only",
    "never_relies": "never relied, so the data bound their bias from one side only",
    "below_chance": "scored under chance, which is below what the model allows; try free=handicap",
    "outside_prior": f"lie over {MAX_Z:g} SDs out in its prior, which pulls them in; try pooling=partial",
    "poor_sample": f"have rough intervals, with ess under {LEAST_ESS} or pareto_k over {WORST_SHAPE}",
}


def _tests(fit: Fit, trials: pd.DataFrame) -> Iterator[tuple[str, str | None, Array]]:
    """Yields each flag, the parameter that it concerns if any, and for each person whether it is raised."""
    unit = unit_of_rows(fit)
    relied, correct = choices(fit), column(trials, "human_correct")
    yes, no = np.bincount(unit, relied == 1), np.bincount(unit, relied == 0)
    right, wrong = np.bincount(unit, correct == 1), np.bincount(unit, correct == 0)
    observed = np.bincount(unit, ~np.isnan(relied) | ~np.isnan(correct))
    yield "few_trials", None, observed < FEW_TRIALS
    yield "no_choices", None, yes + no == 0
    yield "always_relies", None, (yes > 0) & (no == 0)
    yield "never_relies", None, (no > 0) & (yes == 0)
    steps = fit.steps
    others = steps.options - 1 if steps.task.names_answers else 1
    yield "below_chance", None, (right * others < wrong) & (fit.parameters.fixed.get("handicap", np.inf) <= 0)
    yield "poor_sample", None, (fit.ess < LEAST_ESS) | (fit.pareto_k > WORST_SHAPE)
    for name, sd_ratio, mean_z in zip(fit.names, fit.sd_ratios.T, fit.z.mean(axis=1).T, strict=True):
        yield "not_pinned_down", name, sd_ratio > MAX_SD_RATIO
        yield "outside_prior", name, (np.abs(mean_z) > MAX_Z) & (fit.pooling == "none")


def flags_of(fit: Fit, trials: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each flag raised in a fit of `trials`, indexed by position in `fit.people`."""
    rows = [
        (at, fit.people[at], flag, name)
        for flag, name, raised in _tests(fit, trials)
        for at in np.flatnonzero(raised)
    ]
    table = pd.DataFrame(rows, columns=["at", "person", "flag", "parameter"]).set_index("at")
    return table.astype("string")
