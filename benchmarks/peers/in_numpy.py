"""The default trial in NumPy: float64, vectorised over a batch of people, with a thread a core."""

import numpy as np
from scipy.special import erfc

from . import constants as c
from .batches import even_size, run_batches

BATCHES = (2048, 4096, 8192, 16384, 32768)  # worth trying; the best depends on the CPU's caches
GRID = c.HALF_GRID[:, None]
PLACES = np.arange(1, c.BALLS)[:, None]


def run_batch(people, trials, rng):
    sigma_h, alpha, beta0, beta1 = c.DING2025.draw(people, rng)
    pay = c.MBM_PAYOFFS
    sharpness = -0.5 / sigma_h**2
    sigma_ai = sigma_h
    kept, broken = np.full(people, c.KEPT), np.full(people, c.BROKEN)
    sums = np.zeros((len(c.METRICS), people))
    for _ in range(trials):
        spacing = 1 - rng.integers(c.LEVELS, size=people) / c.LEVELS
        z = rng.standard_normal((1 + c.BALLS, people))
        percept = sigma_h * z[0] - spacing
        own_right = percept < 0
        ai_right = z[1] < (PLACES * (spacing / c.SOLVER_NOISE) + z[2:]).min(axis=0)

        # The grid is symmetric, so the AI's terms are computed on its positive half only.
        below = np.exp(sharpness * np.square(percept + GRID))
        weight = np.exp(sharpness * np.square(percept - GRID))
        weight += below
        total = weight.sum(axis=0)
        confidence = below.sum(axis=0) / total
        scaled = GRID * (np.sqrt(0.5) / sigma_ai)
        doubt = 0.5 * np.einsum("gp,gp->p", weight, erfc(scaled)) / total
        slope = np.einsum("gp,gp,gp->p", weight, scaled, np.exp(-np.square(scaled)))
        slope /= -np.sqrt(np.pi) * sigma_ai * total

        advantage = (
            (pay.rely_right - pay.self_wrong)
            - (pay.rely_right - pay.rely_wrong) * doubt
            - (pay.self_right - pay.self_wrong) * confidence
        )
        relied = rng.random(people) * (1 + np.exp(-beta0 - beta1 * advantage)) < 1

        ai_wrong = ~ai_right
        moved = sigma_ai + alpha * (doubt - ai_wrong) / np.minimum(slope, -1e-12)
        sigma_ai = moved.clip(0.8 * sigma_ai, sigma_ai + 0.5).clip(0.02, 10)
        kept += ai_right
        broken += c.LETDOWN * ai_wrong

        # Arithmetic on masks is faster than np.where, which branches.
        rightly_relied, own_stands = relied & ai_right, ~relied & own_right
        score = (
            pay.self_wrong
            + (pay.self_right - pay.self_wrong) * own_stands
            + (pay.rely_wrong - pay.self_wrong) * relied
            + (pay.rely_right - pay.rely_wrong) * rightly_relied
        )
        answers = own_right, ai_right, rightly_relied | own_stands
        choices = relied, relied & ai_wrong, ~relied & ai_right
        beliefs = confidence, 1 - doubt, kept / (kept + broken)
        for row, value in zip(sums, (*answers, *choices, *beliefs, score), strict=True):
            row += value
    return sums / trials


def simulate(people, trials, seed, batch=8192):
    size = even_size(people, batch)
    return run_batches(lambda i: run_batch(size, trials, np.random.default_rng([seed, i])), people, size)
