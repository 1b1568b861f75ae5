"""Perception and self-confidence (Ding eqs. 1-6).

Beliefs live on the grid ±0.1, ..., ±1. Everything that uses them is symmetric in the grid but for
self-confidence, so the two signs of each level share one weight.
"""

from typing import NamedTuple

from ..maths import clip, exp, rounded, sqrt

STEP = 0.1
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


class Percept(NamedTuple):
    value: float
    """x′: negative when the trial seems within the person's ability."""
    confidence: float
    """C, the belief that their own answer is right."""
    weights: tuple[float, ...]
    """The posterior weight of each ±level, up to the factor `total`."""
    total: float


def sense(difficulty: float, handicap: float, sigma_h: float, noise: float) -> float:
    """x = s + handicap + σ_h z, with s = d − 1. The person's own answer is right when x < 0."""
    return difficulty - 1.0 + handicap + sigma_h * noise


def _gaussian(distance: float, least_square: float) -> float:
    return exp(least_square - distance * distance)


def perceive(value: float, sigma_h: float, sigma_m: float) -> Percept:
    """wⱼ ∝ exp(−(x′ − Gⱼ)² / 2(σ_h² + σ_m²)), and C = Σ wⱼ over Gⱼ < 0."""
    precision = 1.0 / (sigma_h * sigma_h + sigma_m * sigma_m)
    scale = sqrt(0.5 * precision)
    size = abs(value)
    # Weights are relative to the nearest level's, so that none overflows however small σ is.
    nearest = STEP * clip(rounded(size * 10.0), 1.0, 10.0)
    least = size * scale - nearest * scale
    near = tuple(_gaussian(size * scale - level * scale, least * least) for level in LEVELS)
    # A level of the other sign is less likely by a factor that is geometric in the level.
    mirror = exp(-2.0 * STEP * size * precision)
    far = tuple(near[j] * mirror ** (j + 1) for j in range(10))
    near_total, far_total = sum(near[j] for j in range(10)), sum(far[j] for j in range(10))
    total = near_total + far_total
    confidence = (near_total if value < 0.0 else far_total) / total
    return Percept(value, confidence, tuple(near[j] + far[j] for j in range(10)), total)
