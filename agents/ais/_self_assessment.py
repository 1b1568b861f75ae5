"""Confidence from noisy evidence on being right (ours). An AI with its own `assess` does without it."""

from collections.abc import Mapping

import numpy as np

from ..distributions import Array
from ..maths import logistic
from ..parameters import Derived, Parameter, Scratch, State
from ..views import Assessing
from ._common import AI


class SelfAssessing(AI):
    """The `me` of an AI that has no `assess` of its own. Subclass it as `Me` to add fields.

    It gets a confidence from its `accuracy`, `auroc` and `bias`. Its `answer` must honour `accuracy`.
    """

    accuracy = Parameter("mean accuracy over the standard mix", 0.8, 0, 1)
    auroc = Parameter(
        "how well confidence tells right from wrong; in the advice task it follows from the accuracy",
        0.9, 0.5, 1, open_high=True, needs="confidence",
    )  # fmt: skip
    bias = Parameter("overconfidence, in log odds", 0, -20, 20, needs="confidence")
    separation = Derived("d′ = √2 Φ⁻¹(AUROC)")
    log_odds = Derived("logit(accuracy)")
    assumed_log_odds = State("logit(accuracy) when the AI was last calibrated")
    last_log_odds = Scratch("logit(accuracy) before the latest change")


Me = SelfAssessing
LARGEST_LOG_ODDS = 100.0
"""For an AI that is always right, or never."""


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    from scipy.special import logit, ndtri

    if "auroc" not in values:
        return {}
    log_odds = np.clip(logit(values["accuracy"]), -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
    return {"separation": np.sqrt(2) * ndtri(values["auroc"]), "log_odds": log_odds}


def start(me: SelfAssessing) -> None:
    me.assumed_log_odds = me.last_log_odds = me.log_odds


def recalibrate(me: SelfAssessing) -> None:
    """After a change of accuracy. An improvement is somebody's work; nobody tells an AI that it degraded."""
    if me.log_odds > me.last_log_odds:
        me.assumed_log_odds = me.log_odds
    me.last_log_odds = me.log_odds


def assess(me: SelfAssessing, trial: Assessing) -> float:
    """c = logistic(d′e + logit(accuracy) + bias), with evidence e = d′(o − ½) + z."""
    evidence = me.separation * (trial.ai_correct - 0.5) + trial.confidence_noise
    return logistic(me.separation * evidence + me.assumed_log_odds + me.bias)
