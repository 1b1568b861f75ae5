"""The gain from relying (Ding eq. 14, with our takeover cost), and its odds (eq. 15)."""

from typing import Any

from ..humans._common import Human
from ..maths import logistic


def utility_difference(
    ai_right: float,
    self_right: float,
    payoffs: tuple[float, float, float, float, float],
) -> float:
    """ΔEU, from the two confidences and (rely right, rely wrong, self right, self wrong, takeover cost)."""
    relying = payoffs[1] + ai_right * (payoffs[0] - payoffs[1])
    overriding = payoffs[3] + self_right * (payoffs[2] - payoffs[3]) - ai_right * payoffs[4]
    return relying - overriding


def payoffs_of(trial: Any) -> tuple[float, float, float, float, float]:
    return (
        trial.pay_rely_right,
        trial.pay_rely_wrong,
        trial.pay_self_right,
        trial.pay_self_wrong,
        trial.pay_takeover,
    )


def reliance_probability(me: Human, difference: float) -> float:
    return logistic(me.beta0 + me.beta1 * difference)
