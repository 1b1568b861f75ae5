"""Estimates a number with normal noise, errs more on some items, and may show an interval (ours).

On an item of hardness h ~ N(0, 1) its error has the SD σ·exp(u·h − u²), where u is `unevenness`. That leaves
the SD over all items at σ. It knows h, so its interval is wider where it errs more.
"""

from collections.abc import Mapping

import numpy as np

from ..distributions import Array
from ..maths import exp
from ..parameters import Derived, Parameter
from ._estimating import Estimating, EstimatingAI


class Me(EstimatingAI):
    unevenness = Parameter("how far items differ in its noise, as the SD of a logarithm", 0.3, 0, 2)
    coverage = Parameter(
        "how often its interval would hold the truth if it had no bias; 0 shows none", 0, 0, 1, open_high=True
    )
    reach = Derived("half the width of its interval, in SDs of its error")


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    if not values["coverage"].any():  # SciPy is slow to import.
        return {"reach": np.zeros((1, 1))}
    from scipy.special import ndtri

    return {"reach": ndtri(0.5 + values["coverage"] / 2)}


def _sd_on_item(me: Me, trial: Estimating) -> float:
    return trial.ai_sd * exp(me.unevenness * (trial.hardness - me.unevenness))


def estimation_error(me: Me, trial: Estimating) -> float:
    return _sd_on_item(me, trial) * trial.ai_noise


def interval_width(me: Me, trial: Estimating) -> float:
    return 2.0 * me.reach * _sd_on_item(me, trial)
