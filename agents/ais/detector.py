"""A binary classifier with an operating threshold: equal-variance signal detection, whatever the difficulty.

Its evidence is x = ±(d′/2 − z), with + for a positive case. The posterior of "positive" is
logistic(d′x + logit(base rate)), and it answers so when that exceeds the threshold.
"""

from collections.abc import Mapping

import numpy as np

from ..distributions import Array
from ..maths import logistic
from ..parameters import Parameter, Scratch
from ..views import Answering, Assessing
from ._common import Classifying

OPTIONS = 2


class Me(Classifying):
    auroc = Parameter("how well its score tells the two classes apart", 0.9, 0.5, 1, open_high=True)
    d_prime = Parameter("d′ = √2 Φ⁻¹(AUROC), in place of auroc", None, 0, 12, replaces="auroc")
    threshold = Parameter("the posterior of the positive class above which it answers so", 0.5, 0, 1)
    for_truth = Scratch("the posterior log odds of the true class")


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    from scipy.special import ndtri

    return {} if "d_prime" in values else {"d_prime": np.sqrt(2) * ndtri(values["auroc"])}


def answer(me: Me, trial: Answering) -> bool:
    either = 1.0 if trial.ai_draw < 0.5 else -1.0
    side = either if me.side == 0.0 else me.side
    me.for_truth = me.d_prime * (0.5 * me.d_prime - trial.noise) + side * me.base_log_odds
    return (logistic(side * me.for_truth) > me.threshold) == (side > 0.0)


def assess(me: Me, trial: Assessing) -> float:
    """The posterior of the answer given."""
    return logistic((2.0 * trial.ai_correct - 1.0) * me.for_truth)
