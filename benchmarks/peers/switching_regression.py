"""The forecast that a simulator must beat: a logistic regression of switching on what a design fixes.

It reads no earlier choice, so it needs no simulation. Its prior is a random-effects meta-analysis of other
studies, and a pilot's evidence is weighed with errors that are clustered by person.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from trustsim.agents.distributions import Array

USUAL_ACCURACY, USUAL_OWN_ACCURACY, USUAL_AGREEMENT, USUAL_SURE_ERRORS = 0.7, 0.65, 0.65, 0.12
PRIOR_TRIALS = 6
"""A mean over earlier trials starts as if from so many usual ones."""
FADING_RATE = 0.25
RIDGE = 0.01
LEAST_NOISE = 0.3
"""The share of the model's variance that is added to the clustered one, which few people leave singular."""
BETWEEN_SD = 0.5
"""The SD of a weight between studies, in one imagined study more."""
NEWTON_STEPS, LONGEST_STEP, EM_STEPS = 30, 3, 200


class Evidence(NamedTuple):
    """What some choices say of the weights."""

    weights: Array
    precision: Array


class Belief(NamedTuple):
    """Independent normal distributions of the weights."""

    means: Array
    variances: Array

    def given(self, evidence: Evidence) -> "Belief":
        covariance = np.linalg.inv(evidence.precision + np.diag(1 / self.variances))
        means = covariance @ (evidence.precision @ evidence.weights + self.means / self.variances)
        return Belief(means, covariance.diagonal())


def _lasting(values: Any, groups: Any, usual: float) -> Any:
    """How far the mean of the group's earlier values lies above the usual one."""
    counted = pd.DataFrame({"excess": (values - usual).fillna(0), "count": values.notna().astype(float)})
    earlier = counted.groupby(groups).cumsum() - counted
    return earlier["excess"] / (earlier["count"] + PRIOR_TRIALS)


def _recent(values: Any, groups: Any, usual: float) -> Array:
    """The same for a mean in which old values fade."""
    excess, latest = np.zeros(len(values)), {}
    for row, (group, value) in enumerate(zip(groups, values - usual, strict=True)):
        excess[row] = latest.get(group, 0.0)
        if not np.isnan(value):
            latest[group] = excess[row] + FADING_RATE * (value - excess[row])
    return excess


def progress(trials: Any) -> Any:
    """For each trial, the share of the person's trials that came before it."""
    people = trials.groupby("person", sort=False)
    return people.cumcount() / people["person"].transform("size")


def terms(trials: Any) -> Array:
    """The eleven terms, as (trial, term), for the advised trials of a frame from `read_trials`."""
    names = ["ai_correct", "human_correct", "agreed", "signal", "self_confidence", "feedback"]
    table = trials.reindex(columns=names).astype(float)
    person = trials["person"].factorize()[0]
    pair = trials.groupby([name for name in ("person", "adviser") if name in trials], dropna=False).ngroup()
    has_feedback = table["feedback"] > 0
    shown = table.where(has_feedback)
    sure_errors = (1 - shown["ai_correct"]) * (2 * shown["signal"] - 1).clip(lower=0)
    columns = [
        np.ones(len(table)),
        _lasting(shown["ai_correct"], pair, USUAL_ACCURACY),
        _recent(shown["ai_correct"], pair, USUAL_ACCURACY),
        _lasting(sure_errors, pair, USUAL_SURE_ERRORS),
        _lasting(shown["human_correct"], person, USUAL_OWN_ACCURACY),
        _lasting(table["agreed"].mask(has_feedback), pair, USUAL_AGREEMENT),
        _lasting(shown["agreed"], pair, USUAL_AGREEMENT),
        *(table[name] - table[name].mean() for name in ("signal", "self_confidence")),
        table["ai_correct"] - 0.5,
        progress(trials) - 0.5,
    ]
    return np.nan_to_num(np.column_stack(columns))


def evidence_of(terms: Array, switched: Array, person: Array) -> Evidence:
    """Fits the choices by Newton's method, and gives the weights a sandwich estimate of their precision."""
    weights, ridge = np.zeros(terms.shape[1]), RIDGE * np.eye(terms.shape[1])
    chance, information = np.zeros(0), ridge
    for _ in range(NEWTON_STEPS):
        chance = expit(terms @ weights)
        information = terms.T @ (terms * (chance * (1 - chance))[:, None])
        step = np.linalg.solve(information + ridge, terms.T @ (switched - chance) - RIDGE * weights)
        weights = weights + step * LONGEST_STEP / max(LONGEST_STEP, abs(step).max())
    gradients = np.zeros((person.max() + 1, len(weights)))
    np.add.at(gradients, person, terms * (switched - chance)[:, None])
    noise = gradients.T @ gradients + LEAST_NOISE * information
    return Evidence(weights, information @ np.linalg.pinv(noise, 1e-9) @ information)


def prior_from(studies: Sequence[Evidence]) -> Belief:
    """The weights' means and variances between studies, by expectation-maximisation."""
    prior = Belief(np.zeros_like(studies[0].weights), np.ones_like(studies[0].weights))
    for _ in range(EM_STEPS):
        means, variances = np.stack([prior.given(study) for study in studies], axis=1)
        squares = len(studies) * (means.var(axis=0) + variances.mean(axis=0))
        prior = Belief(means.mean(axis=0), (squares + BETWEEN_SD**2) / (len(studies) + 1))
    return prior
