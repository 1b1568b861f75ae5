"""People who know how strong their evidence is, and not whether it points the right way (ours).

The evidence has strength μ = (1 − d − handicap) / σ_h + bend·(1 − d)(0.45 − d). As in signal detection, it
feels stronger behind a right answer than behind a wrong one, by an amount that grows with μ:

    C = confidence + realism·skill + confidence_spread·(insight·(±μ) + ease·(0.45 − d) + 2 sinh(z/2))

C is held within the scale. The sign is + for a right answer. Where μ < 0, most people are wrong, and the
wrong ones are the surer. `skill` is Φ⁻¹ of the person's chance on such an item, less that of a usual person.
"""

from ..distributions import LogNormal, Normal
from ..maths import clip, exp, log, sqrt
from ..parameters import Parameter, Scratch
from ._common import Human


class Doubting(Human):
    """The `me` of a model with such confidence, in place of Ding's. Its `believe` takes no percept."""

    sigma_m = None  # pyright: ignore[reportAssignmentType]
    sigma_h = Parameter("sensory noise σ_h", 0.9, 0.001, 100, prior=LogNormal(0.8, 0.65))
    handicap = Parameter(
        Human.handicap.meaning,
        0,
        -2,
        2,
        prior=Normal(0, 0.12),
        shared=True,
        needs="difficulty",
        of_items=True,
    )
    bend = Parameter(
        "how far evidence falls off faster among easy items than among hard ones",
        0, -20, 20, prior=Normal(0, 1), shared=True, needs="difficulty", of_items=True,
    )  # fmt: skip
    confidence = Parameter(
        "usual confidence in one's own answer, at a usual skill",
        0.72, -2, 3, prior=Normal(0.72, 0.15), needs="rated_confidence",
    )  # fmt: skip
    realism = Parameter("confidence gained per probit of accuracy", 0, -10, 10, shared=True, formerly=0)
    confidence_spread = Parameter(
        "SD of confidence from trial to trial",
        0.1, 0.001, 100, prior=LogNormal(0.1, 0.6), needs="rated_confidence",
    )  # fmt: skip
    insight = Parameter(
        "how far confidence tells right from wrong; about 0.6 is ideal, and 0 is not at all",
        0.35, -10, 10, prior=Normal(0.35, 0.25), shared=True, needs="rated_confidence",
    )  # fmt: skip
    ease = Parameter(
        "how far confidence follows the ease of the item",
        1.5, -100, 100, prior=Normal(1.5, 2), shared=True, needs="difficulty",
    )  # fmt: skip
    lowest_confidence = Parameter("the bottom of the scale of confidence", 0, 0, 1, open_high=True)
    clarity = Scratch("how much easier than usual the item is")
    skill = Scratch("how much likelier than a usual person they are to be right on such an item, in probits")
    hunch = Scratch("±μ: what the person senses of being right, whether or not they report it")


REPORTS = ("self_confidence",)
"""C is what these people say, so a rating of it has no further noise."""
CLEAREST = 2.0
"""Stronger evidence than this feels no different."""
USUAL_DIFFICULTY = 0.45
USUAL_MARGIN = 0.5
"""Φ⁻¹ of a usual accuracy, 69%."""
TAILS = 0.5
"""Real ratings have heavier tails than a normal, which is the limit as this goes to 0."""


def strengths(
    me: Doubting, difficulty: float, uncertainty: float, impairment: float, guess: float
) -> tuple[float, float]:
    """μ, and Φ⁻¹ of the chance of a right answer. `uncertainty` is the SD of an unknown difficulty."""
    sharpness = 1.0 / sqrt(me.sigma_h * me.sigma_h + uncertainty * uncertainty)
    strength = (1.0 - difficulty - me.handicap - impairment) * sharpness
    strength += me.bend * (1.0 - difficulty) * (USUAL_DIFFICULTY - difficulty)
    return strength, strength - me.sigma_h * guess * sharpness


def feel(me: Doubting, difficulty: float, strength: float, margin: float, correct: float) -> float:
    """Notes the person's skill and hunch and the item's clarity, and returns this answer's mean C."""
    # People who are misled cannot know it, and feel as skilled as someone who guesses.
    me.skill = clip(margin - min(strength, 0.0), -CLEAREST, CLEAREST) - USUAL_MARGIN
    me.hunch = (2.0 * correct - 1.0) * clip(strength, -CLEAREST, CLEAREST)
    me.clarity = USUAL_DIFFICULTY - difficulty
    usual = me.confidence + me.realism * me.skill
    return usual + me.confidence_spread * (me.insight * me.hunch + me.ease * me.clarity)


def confidence_at(me: Doubting, centre: float, z: float) -> float:
    """Returns C for a standard normal draw z, about its mean `centre`."""
    stretched = exp(TAILS * z)
    noise = (stretched - 1.0 / stretched) / (2.0 * TAILS)
    return clip(centre + me.confidence_spread * noise, me.lowest_confidence, 1.0)


def noise_at(me: Doubting, centre: float, confidence: float) -> float:
    """The z at which C has this value."""
    gap = TAILS * (confidence - centre) / me.confidence_spread
    size = log(abs(gap) + sqrt(gap * gap + 1.0)) / TAILS
    return size if gap > 0.0 else -size
