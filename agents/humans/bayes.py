"""Estimates the AI's noise, and expects less of it on harder trials (Ding eqs. 7-13, corrected)."""

from ..maths import NORMAL_PEAK, clip, exp, mills_ratio
from ..parameters import Parameter, Scratch, State
from ..views import Learning
from ._common import LEARNING_RATE, Human
from ._perception import LEVELS, STEP, Percept


class Me(Human):
    alpha = LEARNING_RATE
    floor = Parameter("the lowest possible belief that the AI is right", 0.5, 0, 1, open_high=True)
    sigma_ai = State("the person's estimate σ_AI of the AI's noise")
    doubt = Scratch("1 − P₀, kept apart for its relative accuracy")
    slope = Scratch("D = dP₀/dσ_AI")


def doubt_and_slope(percept: Percept, sigma_ai: float, floor: float) -> tuple[float, float]:
    """1 − P₀ = k Σ wⱼ Φ(−|Gⱼ|/σ) and D = −k Σ wⱼ (|Gⱼ|/σ²) φ(|Gⱼ|/σ), with k = 2(1 − floor)."""
    sharpness = 1.0 / sigma_ai
    # On an even grid φ follows a recurrence, so one exponential serves all ten levels.
    ratio = exp(-0.5 * STEP * STEP * sharpness * sharpness)
    decay = ratio * ratio
    density, tail, moment = 1.0, 0.0, 0.0
    for j in range(10):
        density *= ratio
        ratio *= decay
        weighted = percept.weights[j] * density
        tail += weighted * mills_ratio(LEVELS[j] * sharpness)
        moment += weighted * LEVELS[j]
    scale = 2.0 * (1.0 - floor) * NORMAL_PEAK / percept.total
    return scale * tail, -scale * moment * sharpness * sharpness


def revised_noise(sigma_ai: float, alpha: float, error: float, slope: float) -> float:
    """σ + α·error / D. The bounds are ours: the step is a linearisation, and overshoots."""
    stepped = sigma_ai + alpha * error / min(slope, -1e-12)
    return clip(clip(stepped, 0.8 * sigma_ai, sigma_ai + 0.5), 0.02, 10.0)


def start(me: Me) -> None:
    me.sigma_ai = me.sigma_h


def believe(me: Me, percept: Percept) -> float:
    me.doubt, me.slope = doubt_and_slope(percept, me.sigma_ai, me.floor)
    return 1.0 - me.doubt


def learn(me: Me, trial: Learning) -> None:
    me.sigma_ai = revised_noise(me.sigma_ai, me.alpha, (trial.outcome - 1.0) + me.doubt, me.slope)
