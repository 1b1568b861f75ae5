"""People who know how strong their evidence is, and not whether it points the right way (ours).

The evidence has strength μ = (1 − d − handicap) / σ_h. As in signal detection, it feels stronger behind a right
answer than behind a wrong one, by an amount that grows with μ:

    logit C = logit(confidence) + confidence_spread·(insight·(±μ) + ease·(|μ| − 0.6) + z)

The sign is + for a right answer. Where μ < 0, most people are wrong, and the wrong ones are the surer.
"""

from collections.abc import Mapping

from ..distributions import Array, LogitNormal, LogNormal, Normal
from ..maths import clip, sqrt
from ..parameters import Derived, Parameter, Scratch
from ._common import Human


class Doubting(Human):
    """The `me` of a model with such confidence, in place of Ding's. Its `believe` takes no percept."""

    sigma_m = None  # pyright: ignore[reportAssignmentType]
    sigma_h = Parameter("sensory noise σ_h", 0.9, 0.001, 100, prior=LogNormal(0.8, 0.7))
    handicap = Parameter(Human.handicap.meaning, 0, -2, 2, prior=Normal(0, 0.25), shared=True, needs="difficulty")
    confidence = Parameter(
        "usual confidence in one's own answer", 0.73, 0.001, 0.999, prior=LogitNormal(0.73, 0.8)
    )
    confidence_spread = Parameter(
        "SD of confidence from trial to trial, in log odds", 0.8, 0.001, 100, prior=LogNormal(0.8, 0.6)
    )
    insight = Parameter(
        "how far confidence tells right from wrong; about 0.6 is ideal, and 0 is not at all",
        0.35, -10, 10, prior=Normal(0.35, 0.25), shared=True,
    )  # fmt: skip
    ease = Parameter(
        "how far confidence follows the ease of the item", 0.5, -20, 20, prior=Normal(0.8, 1), shared=True, needs="difficulty"
    )
    lowest_confidence = Parameter("the bottom of the scale of confidence", 0, 0, 1)
    usual_log_odds = Derived("logit(confidence)")
    clarity = Scratch("|μ| on this trial, less a usual one")
    hunch = Scratch("±μ: what the person senses of being right, whether or not they report it")


REPORTS = ("self_confidence",)
"""C is what these people say, so a rating of it has no further noise."""
CLEAREST = 2.0
"""Stronger evidence than this feels no different."""
USUAL_STRENGTH = 0.6


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    from scipy.special import logit

    return {"usual_log_odds": logit(values["confidence"])}


def evidence_strength(me: Doubting, difficulty: float, uncertainty: float) -> float:
    """μ. `uncertainty` is the SD of a difficulty that is not known."""
    return (1.0 - difficulty - me.handicap) / sqrt(me.sigma_h * me.sigma_h + uncertainty * uncertainty)


def feel(me: Doubting, strength: float, correct: float) -> float:
    """The mean of logit C, for a right or a wrong answer."""
    felt = clip(strength, -CLEAREST, CLEAREST)
    me.hunch = (2.0 * correct - 1.0) * felt
    me.clarity = abs(felt) - USUAL_STRENGTH
    return me.usual_log_odds + me.confidence_spread * (me.insight * me.hunch + me.ease * me.clarity)
