"""The logistic rule on prospect-theory values and weights (Tversky and Kahneman 1992; the use is ours)."""

from typing import Any

from ..maths import power
from ..parameters import Parameter
from ._utility import reliance_probability, utility_difference

PARAMETERS = {
    "curvature": Parameter("exponent of the value function; 1 is linear", 0.88, 0.05, 2),
    "loss_aversion": Parameter("how much more a loss weighs than a gain", 2.25, 0, 100),
    "weighting": Parameter("exponent of the probability weights; 1 is linear", 0.61, 0.3, 2),
}

# The payoff that curvature leaves unchanged: a quarter of the stakes, so that the unit cannot matter.
PIVOT = 20.0


def value(payoff: float, curvature: float, loss_aversion: float) -> float:
    size = PIVOT * power(abs(payoff) / PIVOT, curvature)
    return size if payoff >= 0.0 else -loss_aversion * size


def weight(p: float, exponent: float) -> float:
    """p^γ / (p^γ + (1 − p)^γ)^(1/γ)."""
    raised = power(p, exponent)
    return raised / power(raised + power(1.0 - p, exponent), 1.0 / exponent)


def choose(me: Any, trial: Any) -> float:
    values = (
        value(trial.pay_rely_right, me.curvature, me.loss_aversion),
        value(trial.pay_rely_wrong, me.curvature, me.loss_aversion),
        value(trial.pay_self_right, me.curvature, me.loss_aversion),
        value(trial.pay_self_wrong, me.curvature, me.loss_aversion),
        -value(-trial.pay_takeover, me.curvature, me.loss_aversion),
    )
    ai_right = weight(trial.confidence_in_ai, me.weighting)
    self_right = weight(trial.self_confidence, me.weighting)
    return reliance_probability(me, utility_difference(ai_right, self_right, values))
