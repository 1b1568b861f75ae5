"""The mixed model with crossed random effects of people and items, fitted to many studies at once.

In arm a, the outcome of person p on item i has the linear predictor β_a + u_pa + v_ia. An item's effects
are multivariate normal over all arms, and a person's over the arms that they meet. That is the maximal
model of Barr et al. (2013), or `y ~ x + (1 + x | person) + (1 + x | item)` in lme4. The link is the logit
for outcomes of 0 and 1, and otherwise the identity.

The fit maximises the Laplace approximation of the likelihood, as lme4 does, with one shortcut. It takes
people and items in turn, each given the other (backfitting), and leaves their coupling out of the log
determinant. So no matrix is larger than the number of arms. The two levels trade their means slowly unless
β moves with them, so both steps move β.

Small matrices are held as (arm, arm, study, group, unit), so that NumPy's loops run over the units.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from ....agents.distributions import Array
from ...engine.compiling.cache import compile_kernel

ROUNDS, TILTED_ROUNDS = 12, 4
"""A round is one step for the items and one for the people. More change z by about 0.02."""
TILT = 0.3
"""In standard errors."""
MOST_TRIALS_FOR_HESSIAN = 10_000
"""In a larger study, and in a singular fit, lme4 2.0 takes Σ as known when it gives the errors of β."""
FIRST_VARIANCE = 0.25
LONGEST_STEP = 2.0
"""In log odds. Newton's method overshoots where nearly all outcomes are alike."""
LARGEST_EFFECT = 20.0
"""In log odds. Estimates are infinite where all outcomes are alike."""
TINY = 1e-9

_SIGNATURE = "f4[:,:,::1], i4[:,:,::1], f8[:,:,::1], f8[:,:,::1], b1, b1, f8[:,:,::1]"


def _sum_trials(
    outcomes: Any, items: Any, of_people: Any, of_items: Any, is_logistic: bool, by_item: bool, sums: Any
) -> None:
    """Adds each trial's residual, weight and third term to its item's or its person's `sums`.

    A row is one arm of one study. Each person and item has three numbers, as `_Level.terms` gives them. In a
    logistic model the third term is the trial's part in the pull, and in a linear one its squared residual.
    """
    for row in range(outcomes.shape[0]):
        for person in range(outcomes.shape[1]):
            mode, variance, skew = (
                of_people[row, person, 0],
                of_people[row, person, 1],
                of_people[row, person, 2],
            )
            residuals, weights, thirds = 0.0, 0.0, 0.0
            for trial in range(outcomes.shape[2]):
                outcome, item = outcomes[row, person, trial], np.uint32(items[row, person, trial])
                if outcome != outcome:
                    continue
                if is_logistic:
                    failure = 1.0 / (1.0 + mode * of_items[row, item, 0])
                    residual, weight = outcome - 1.0 + failure, failure * (1.0 - failure)
                    spread = variance + of_items[row, item, 1]
                    third = weight * ((0.5 - failure) * spread - skew - of_items[row, item, 2])
                else:
                    residual, weight = outcome - mode - of_items[row, item, 0], 1.0
                    third = residual * residual
                if by_item:
                    sums[row, item, 0] += residual
                    sums[row, item, 1] += weight
                    sums[row, item, 2] += third
                else:
                    residuals, weights, thirds = residuals + residual, weights + weight, thirds + third
            if not by_item:
                sums[row, person, 0], sums[row, person, 1], sums[row, person, 2] = residuals, weights, thirds


def _times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("ij...,j...->i...", matrices, vectors)


def _inverse(matrices: Array) -> Array:
    """Gauss–Jordan elimination. It needs no pivoting, since every leading minor here is positive."""
    inverse = matrices.copy()
    for k in range(len(inverse)):
        pivot, inverse[k, k] = inverse[k, k].copy(), 1
        inverse[k] /= pivot
        for other in range(len(inverse)):
            if other != k:
                factor, inverse[other, k] = inverse[other, k].copy(), 0
                inverse[other] -= factor * inverse[k]
    return inverse


def _identity(arms: int) -> Array:
    return np.eye(arms)[..., None, None, None]


def _contrast_variances(covariance: Array, contrasts: Array) -> Array:
    """Returns the contrasts' variances as (study, contrast), given each group's covariance of its arms."""
    weights = contrasts.reshape(len(contrasts), -1, len(covariance))
    return np.einsum("cgi,ijsg,cgj->sc", weights, covariance[..., 0], weights)


class _Level:
    """The people or the items. Their vectors are (a group's arm, study, group, unit)."""

    def __init__(self, arms: int, studies: int, groups: int, units: int) -> None:
        self.modes, self.variances, self.skews, self.weights = np.zeros((4, arms, studies, groups, units))
        """Each effect's conditional mode and variance, its mean less its mode, and its trials' weight W."""
        self.covariance = FIRST_VARIANCE * (_identity(arms) + np.ones((studies, 1, 1))) / 2
        """The effects' covariance Σ, which the groups share."""
        self.beta_covariance = self.covariance
        """The covariance of β, if Σ and the other level's effects were known."""

    @property
    def is_singular(self) -> Array:
        """Whether each study's Σ has a variance of 0 or a correlation of ±1."""
        return np.linalg.eigvalsh(np.moveaxis(self.covariance[..., 0, 0], -1, 0))[:, 0] < TINY

    @staticmethod
    def by_arm(vectors: Array) -> Array:
        """Returns a level's vectors as (study, arm, unit)."""
        return np.moveaxis(vectors, 0, 2).reshape(vectors.shape[1], -1, vectors.shape[-1])

    def by_group(self, values: Array) -> Array:
        """Undoes `by_arm`."""
        arms, studies, groups, _ = self.modes.shape
        return np.ascontiguousarray(np.moveaxis(values.reshape(studies, groups, arms, -1), 2, 0))

    def terms(self, beta: Array | float, as_odds: bool) -> Array:
        """Returns β + the mode, the variance and the skew, as (study × arm, unit, 3)."""
        modes = self.by_arm(self.modes) + beta
        terms = [np.exp(modes) if as_odds else modes, self.by_arm(self.variances), self.by_arm(self.skews)]
        return np.ascontiguousarray(np.stack(terms, axis=-1).reshape(-1, modes.shape[-1], 3))

    def step(self, residuals: Array, weights: Array, thirds: Array, tilt: Array) -> Array:
        """Takes a Newton step in β and the effects, and a scoring step in Σ. It returns the change in β.

        A unit's working response has the precision P = (Σ + W⁻¹)⁻¹, as in a random-effects meta-analysis.
        The gradient of the log likelihood in β is the sum of the units' scores and pulls. A pull is the part
        that comes from the log determinant, and `tilt` is added to that sum.
        """
        identity, self.weights = _identity(len(weights)), weights
        shrinkage = _inverse(identity + weights[:, None] * self.covariance)
        precisions = shrinkage * weights
        self.beta_covariance = _inverse(precisions.sum(axis=-1, keepdims=True) + TINY * identity)
        scores = _times(shrinkage, weights * self.modes + residuals)
        pulls = _times(shrinkage, weights * self.skews + thirds)
        change = _times(self.beta_covariance, (scores + pulls).sum(axis=-1, keepdims=True) + tilt)
        change = change.clip(-LONGEST_STEP, LONGEST_STEP)
        scores -= _times(precisions, change)

        move = (_times(self.covariance, scores) - self.modes).clip(-LONGEST_STEP, LONGEST_STEP)
        self.modes = (self.modes + move).clip(-LARGEST_EFFECT, LARGEST_EFFECT)
        self.skews = _times(self.covariance, pulls).clip(-LONGEST_STEP, LONGEST_STEP)
        self.variances = np.einsum("ij...,ji...->i...", self.covariance, shrinkage)
        self._score_covariance(precisions, scores, pulls)
        return self.by_arm(change)

    def _score_covariance(self, precisions: Array, scores: Array, pulls: Array) -> None:
        """Moves Σ along its gradient, and back to the nearest covariance matrix if it leaves them.

        Both are done where the mean precision is the identity, which makes this close to Fisher scoring.
        """
        arms, units = len(scores), scores[0, 0].size
        mean_precision = np.einsum("ijsgu->sij", precisions) / units
        products = np.einsum("isgu,jsgu->sij", scores, scores + 2 * pulls) / units
        gradient = (products + products.mT) / 2 - mean_precision
        root = np.linalg.cholesky(mean_precision + TINY * np.eye(arms))
        whitening = np.linalg.inv(root)
        relative = np.einsum("sij,jksgu->iksgu", whitening.mT @ whitening, precisions)
        curvature = (np.einsum("ijsgu,jisgu->s", relative, relative) / units / arms).clip(1)
        covariance = np.moveaxis(self.covariance[..., 0, 0], -1, 0)
        moved = root.mT @ covariance @ root + whitening @ gradient @ whitening.mT / curvature[:, None, None]
        variances, axes = np.linalg.eigh(moved)
        axes = whitening.mT @ axes
        covariance = (axes * variances.clip(0)[:, None]) @ axes.mT
        covariance /= np.maximum(covariance.max(axis=(1, 2), keepdims=True) / LARGEST_EFFECT**2, 1)
        self.covariance = np.moveaxis(covariance, 0, -1)[..., None, None]


class _Model:
    """The fit of some studies, as it goes."""

    def __init__(self, outcomes: Array, items: Array, groups: int, beta: Array, is_logistic: bool) -> None:
        studies, arms, people, trials = outcomes.shape
        self.outcomes = np.ascontiguousarray(outcomes, np.float32).reshape(-1, people, trials)
        self.item_numbers = np.ascontiguousarray(items, np.int32).reshape(self.outcomes.shape)
        self.is_logistic, self.beta = is_logistic, beta
        self.items = _Level(arms, studies, 1, int(items.max()) + 1)
        self.people = _Level(arms // groups, studies, groups, people)

    def improve(self, rounds: int, tilt: Array) -> None:
        """Climbs the log likelihood plus tilt·β. Both are (study, arm)."""
        kernel = compile_kernel(_sum_trials, _SIGNATURE, single=False)
        for level in (self.items, self.people) * rounds:
            of_people = self.people.terms(self.beta[..., None], self.is_logistic)
            of_items, by_item = self.items.terms(0.0, self.is_logistic), level is self.items
            sums = np.zeros_like(of_items if by_item else of_people)
            kernel(self.outcomes, self.item_numbers, of_people, of_items, self.is_logistic, by_item, sums)
            residuals, weights, thirds = (level.by_group(sums[..., at]) for at in range(3))
            if not self.is_logistic:
                noise = self._residual_variance(thirds, counts=weights)[:, None, None]
                residuals, weights, thirds = residuals / noise, weights / noise, np.zeros_like(thirds)
            self.beta = self.beta + level.step(residuals, weights, thirds, level.by_group(tilt))[..., 0]

    def _residual_variance(self, squares: Array, counts: Array) -> Array:
        """Returns each study's residual sum of squares, over the trials less the effective parameters."""
        units = (0, 2, 3)
        used = sum((level.variances * level.weights).sum(axis=units) for level in (self.items, self.people))
        return (squares.sum(axis=units) / (counts.sum(axis=units) - used).clip(1)).clip(TINY)

    def observed_variance(self, contrast: Array, rough: Array) -> Array:
        """Returns the variance of c·β from the observed information of β and Σ together.

        Adding ε c·β to the log likelihood moves the estimate of c·β by ε times that variance. `rough` is
        the variance with Σ known, which sets ε.
        """
        size, ends = TILT / np.sqrt(rough), []
        for sign in (1, -1):
            tilted = copy(self)
            tilted.items, tilted.people = copy(self.items), copy(self.people)
            tilted.improve(TILTED_ROUNDS, sign * np.outer(size, contrast))
            ends.append(tilted.beta @ contrast)
        return np.maximum((ends[0] - ends[1]) / (2 * size), rough)


class CrossedFit(NamedTuple):
    """Contrasts of β, as (study, contrast). They are in log odds if the model is logistic."""

    estimate: Array
    variance: Array
    item_variance: Array
    """The part of `variance` that comes from how the items differ, which more people would not reduce."""
    p_value: Array
    """Two-sided: Wald's z as in glmer, or for a linear model a t with Satterthwaite's degrees of freedom."""
    unit: Array
    """How far the mean outcome moves for each unit of β."""


def fit_crossed(
    outcomes: Array, items: Array, groups: int, contrasts: Array, is_logistic: bool
) -> CrossedFit:
    """Fits the model to each study, and tests contrasts between its arms.

    Parameters
    ----------
    outcomes
        As (study, arm, person, trial), with NaN where there is none.
    items
        Each trial's item, numbered from 0 without gaps in each study.
    groups
        The arms are split evenly, and in order, between this many groups of people.
    contrasts
        Each arm's weight, as (contrast, arm).
    is_logistic
        Whether the outcomes are 0 or 1, and the link is the logit.
    """
    studies, _, people, _ = outcomes.shape
    counts = (~np.isnan(outcomes)).sum(axis=(2, 3))
    total = counts.sum(axis=1, keepdims=True).clip(1)
    means = np.nansum(outcomes, axis=(2, 3), dtype=float) / counts.clip(1)
    if is_logistic:
        start, scale = np.log((counts * means + 0.5) / (counts * (1 - means) + 0.5)), np.ones((studies, 1))
    else:  # Centred and in units of their SD, the outcomes suit the same start and limits as log odds.
        outcomes = outcomes - means[..., None, None]
        scale = np.sqrt(np.nansum(outcomes**2, axis=(1, 2, 3))[:, None] / total + TINY**2)
        start, outcomes = np.zeros_like(means), outcomes / scale[..., None, None]
    model = _Model(outcomes, items, groups, start, is_logistic)
    model.improve(ROUNDS, tilt=np.zeros_like(start))
    estimate = (model.beta if is_logistic else model.beta * scale + means) @ contrasts.T
    estimate[(counts == 0).any(axis=1)] = np.nan

    # Each level's variance holds that of the trials, which is to count once, as in a quasi-F ratio.
    information = _Level.by_arm(model.people.weights).sum(axis=-1) + TINY
    over_trials = (1 / information) @ contrasts.T**2
    over_items = _contrast_variances(model.items.beta_covariance, contrasts)
    over_people = _contrast_variances(model.people.beta_covariance, contrasts)
    item_count = items.reshape(studies, -1).max(axis=1, keepdims=True) + 1
    if is_logistic:
        variance = np.maximum(over_items + over_people - over_trials, TINY)
        is_singular = model.items.is_singular | model.people.is_singular
        if (has_hessian := (total[:, 0] < MOST_TRIALS_FOR_HESSIAN) & ~is_singular).any():
            observed = np.transpose(list(map(model.observed_variance, contrasts, variance.T)))
            variance[has_hessian] = observed[has_hessian]
        p_value = 2 * ndtr(-np.abs(estimate) / np.sqrt(variance))
    else:
        item_freedom, people_freedom = (item_count - 1).clip(1), groups * (people - 1)
        over_items, over_people = over_items * item_count / item_freedom, over_people * people / (people - 1)
        variance = np.maximum(over_items + over_people - over_trials, TINY)
        freedom = variance**2 / (over_items**2 / item_freedom + over_people**2 / people_freedom)
        p_value = 2 * stdtr(freedom, -np.abs(estimate) / scale / np.sqrt(variance))
    item_variance = np.minimum(_contrast_variances(model.items.covariance, contrasts) / item_count, variance)
    unit = information.sum(axis=1, keepdims=True) / total if is_logistic else 1.0
    return CrossedFit(
        estimate, variance * scale**2, item_variance * scale**2, p_value, unit * np.ones_like(variance)
    )
