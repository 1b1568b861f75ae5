"""Perception and self-confidence (Ding eqs. 1-6).

Beliefs live on the grid ±0.1, ..., ±1. Everything that uses them is symmetric in the grid but for
self-confidence, so the two signs of each level share one weight.
"""

from typing import NamedTuple

from ..maths import clip, exp, rounded, sqrt

STEP = 0.1
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_NUMBERS = tuple(map(float, range(1, 11)))
_DESCENDING = _NUMBERS[-2::-1]


class Percept(NamedTuple):
    """What a person makes of a trial's difficulty. A human's `believe` takes it after `me`."""

    value: float
    """x′: negative when the trial seems within the person's ability."""
    confidence: float
    """C, the belief that their own answer is right."""
    weights: tuple[float, ...]
    """The posterior weight of each ±level, up to the factor `total`."""
    total: float
    """The sum of the weights."""


def sense(difficulty: float, handicap: float, sigma_h: float, noise: float) -> float:
    """x = s + handicap + σ_h z, with s = d − 1. The person's own answer is right when x < 0."""
    return difficulty - 1.0 + handicap + sigma_h * noise


def given_luck(correlation: float, luck: float, share: float) -> tuple[float, float]:
    """The mean and SD of z, from the mean of the AI's noise and the share of its variance that is known."""
    return correlation * luck, sqrt(1.0 - correlation * correlation * share)


def _near_weights(size: float, precision: float) -> tuple[float, ...]:
    """exp(−precision·(size − level)² / 2) for each level, relative to the nearest level's.

    Neighbours' ratios fall geometrically, so two exponentials serve all ten. Working outward from the
    nearest level keeps every factor that is used below 1, so nothing overflows however small σ is.
    """
    nearest = clip(rounded(size * 10.0), 1.0, 10.0)
    offset = size - STEP * nearest
    upward = exp(min(STEP * precision * (offset - 0.5 * STEP), 80.0))
    downward = exp(min(STEP * precision * (-offset - 0.5 * STEP), 80.0))
    decay = upward * downward
    weight = 1.0
    below = (weight,)
    for level in _DESCENDING:
        weight = weight * downward if level < nearest else weight
        downward = downward * decay if level < nearest else downward
        below = (weight, *below)
    weights = (weight,)
    for j in range(1, 10):
        passed = _NUMBERS[j] > nearest
        weight = weight * upward if passed else below[j]
        upward = upward * decay if passed else upward
        weights = (*weights, weight)
    return weights


def _total(weights: tuple[float, ...]) -> float:
    """In pairs, which halves the chain of additions that wait on each other."""
    return sum(weights[j] + weights[j + 5] for j in range(5))


def perceive(value: float, sigma_h: float, sigma_m: float) -> Percept:
    """Returns the percept of x′ = `value`.

    The weights are wⱼ ∝ exp(−(x′ − Gⱼ)² / 2(σ_h² + σ_m²)), and C = Σ wⱼ over Gⱼ < 0.
    """
    precision = 1.0 / (sigma_h * sigma_h + sigma_m * sigma_m)
    near = _near_weights(abs(value), precision)
    # The level of the other sign is less likely, by a factor that is geometric in the level.
    mirror = exp(-2.0 * STEP * abs(value) * precision)
    weights = tuple(near[j] + near[j] * mirror ** (j + 1) for j in range(10))
    total = _total(weights)
    near_share = _total(near) / total
    return Percept(value, near_share if value < 0.0 else 1.0 - near_share, weights, total)
