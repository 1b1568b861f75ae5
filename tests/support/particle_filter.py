"""The `bayes` likelihood by a bootstrap particle filter, written from the equations alone."""

import numpy as np
from scipy.special import expit, ndtr, ndtri, softmax

LEVELS = np.arange(1, 11) / 10
GRID = np.concatenate([-LEVELS, LEVELS])


def log_likelihood(trials, rng, sigma_h, alpha, beta0, beta1, sigma_m=0.0, handicap=0.0, count=4000):
    """For a silent AI and Ding's payoffs. An unknown difficulty is drawn from the standard mix."""
    total, block, sigma_ai = 0.0, None, None
    for trial in trials.itertuples():
        if trial.block != block:
            block, sigma_ai = trial.block, np.full(count, sigma_h)
        unknown = np.isnan(trial.difficulty)
        centre = (np.arange(10) / 10 if unknown else np.array([trial.difficulty])) - 1 + handicap
        right = ndtr(-centre / sigma_h)
        chances = np.ones_like(right) if np.isnan(trial.human_correct) else right
        chances = 1 - right if trial.human_correct == 0 else chances
        total += np.log(chances.mean())
        if np.isnan(trial.ai_correct):
            continue
        level = rng.choice(len(centre), count, p=chances / chances.sum())
        below = rng.permutation((np.arange(count) + rng.random()) / count) * chances[level]
        z = -ndtri(below) if trial.human_correct == 0 else ndtri(below)
        percept = centre[level] + sigma_h * z + sigma_m * rng.standard_normal(count)
        weights = softmax(-((percept[:, None] - GRID) ** 2) / (2 * (sigma_h**2 + sigma_m**2)), axis=1)
        confidence, weights = weights[:, :10].sum(1), weights[:, :10] + weights[:, 10:]
        ratio = LEVELS / sigma_ai[:, None]
        belief = 1 - (weights * ndtr(-ratio)).sum(1)
        slope = -(weights * ratio * np.exp(-(ratio**2) / 2)).sum(1) / sigma_ai / np.sqrt(2 * np.pi)
        relying = expit(beta0 + beta1 * (60 * belief - 30 - (20 * confidence - 10)))
        step = sigma_ai + alpha * (trial.ai_correct - belief) / np.minimum(slope, -1e-12)
        sigma_ai = np.clip(np.clip(step, 0.8 * sigma_ai, sigma_ai + 0.5), 0.02, 10)
        if not np.isnan(trial.relied):
            chance = relying if trial.relied else 1 - relying
            total += np.log(chance.mean())
            spots = (np.arange(count) + rng.random()) / count * chance.sum()
            sigma_ai = sigma_ai[np.minimum(np.searchsorted(np.cumsum(chance), spots), count - 1)]
    return total
