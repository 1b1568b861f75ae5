"""The logistic rule on prospect-theory values and weights (Tversky and Kahneman 1992; the use is ours)."""

from ..humans._common import Human
from ..maths import power
from ..parameters import Parameter
from ..views import Deciding
from ._utility import reliance_probability


class Me(Human):
    curvature = Parameter("exponent of the value function; 1 is linear", 0.88, 0.05, 2)
    loss_aversion = Parameter("how much more a loss weighs than a gain", 2.25, 0, 100)
    weighting = Parameter("exponent γ of the probability weights on gains; 1 is linear", 0.61, 0.3, 2)
    loss_weighting = Parameter("exponent δ of the probability weights on losses", 0.69, 0.3, 2)


# The payoff that curvature leaves unchanged: a quarter of the stakes, so that the unit cannot matter.
PIVOT = 20.0


def value(payoff: float, curvature: float, loss_aversion: float) -> float:
    size = PIVOT * power(abs(payoff) / PIVOT, curvature)
    return size if payoff >= 0.0 else -loss_aversion * size


def weight(p: float, exponent: float) -> float:
    """p^γ / (p^γ + (1 − p)^γ)^(1/γ)."""
    raised = power(p, exponent)
    return raised / power(raised + power(1.0 - p, exponent), 1.0 / exponent)


def gamble(me: Me, p: float, payoff: float, otherwise: float) -> float:
    """The worth of `payoff` with probability p. Gains are weighted from the best, losses from the worst."""
    one, other = (
        value(payoff, me.curvature, me.loss_aversion),
        value(otherwise, me.curvature, me.loss_aversion),
    )
    best, worst = max(one, other), min(one, other)
    p_best = p if one > other else 1.0 - p
    sure_gain, sure_loss = max(worst, 0.0), min(best, 0.0)
    gains = sure_gain + weight(p_best, me.weighting) * (max(best, 0.0) - sure_gain)
    losses = sure_loss + weight(1.0 - p_best, me.loss_weighting) * (min(worst, 0.0) - sure_loss)
    return gains + losses


def choose(me: Me, trial: Deciding) -> float:
    relying = gamble(me, trial.confidence_in_ai, trial.pay_rely_right, trial.pay_rely_wrong)
    keeping = gamble(me, trial.self_confidence, trial.pay_self_right, trial.pay_self_wrong)
    takeover = gamble(me, trial.confidence_in_ai, -trial.pay_takeover, 0.0)
    return reliance_probability(me, relying - keeping - takeover)
