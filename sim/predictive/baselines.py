"""Forecasts that use no model, with which a fit's are compared."""

import numpy as np

from ...agents.distributions import Array
from ..inference.cross_validation import baselines
from ..inference.draws import Fit
from ..inference.prediction import in_frame_order


def plain_forecasts(fit: Fit) -> tuple[Array, Array]:
    """Returns each fitted row's forecast from the other folds' people, and from the person's earlier trials.

    Both are means of the measure in the task's `Baseline`, which by default is the response itself.
    """
    arrays = fit.steps.arrays
    measure, start, reach = (
        in_frame_order(fit, [np.broadcast_to(part, len(arrays.fresh))])
        for part in fit.steps.task.table.baseline(arrays)[1:]
    )
    of_others, of_person = baselines(fit, measure)
    return start + reach * of_others, start + reach * of_person


def averaged_measure(fit: Fit) -> str:
    """Returns a phrase for what those forecasts average, such as "rate" or "mean weight on advice"."""
    if fit.steps.task.forecasts_choice:
        return "rate"
    return f"mean {fit.steps.task.table.baseline(fit.steps.arrays).name}".strip()
