"""A network that predicts whether the classifier is right (as in Warmsley §3.1; the design is ours).

It starts as the recalibrated top probability and learns a correction, which early stopping keeps small.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from scipy.optimize import minimize
from scipy.special import entr, expit, log_expit

from ....agents.distributions import Array
from ...io.tables.answers import Answers
from ...networks.descent import Schedule, descend, on_every_row
from ...progress import progress

HIDDEN, RANKS, MOST_CLASSES = 64, 5, 100
SMALLEST = 1e-12
LARGEST_Z = 10
RIDGE = 0.01
"""Keeps Platt's line finite where confidence separates right from wrong perfectly."""
VALIDATION_FOLDS = 5
SCHEDULE = Schedule(rate=0.002, patience=6, may_keep_start=True)


class Assessor(NamedTuple):
    hidden: Any
    bias: Any
    output: Any
    shift: Any

    def __call__(self, inputs: Any, start: Any) -> Any:
        return start + self.shift + jax.nn.relu(inputs @ self.hidden + self.bias) @ self.output


def _loss(network: Assessor, inputs: Any, start: Any, correct: Any) -> Any:
    return optax.sigmoid_binary_cross_entropy(network(inputs, start), correct)


def network_inputs(answers: Answers) -> Array:
    """Returns the standardised inputs. The first is the top probability's log odds. None uses a label."""
    probabilities = answers.probabilities
    ranked = np.sort(probabilities, axis=1)[:, ::-1]
    # Rounding turns small probabilities into 0, which should not look far smaller than the smallest kept.
    floor = max(probabilities[probabilities > 0].min() / 2, SMALLEST)
    log_odds = np.log(ranked[:, 0]) - np.log(ranked[:, 1:].sum(axis=1).clip(floor))
    columns = [log_odds, np.log(ranked[:, :RANKS].clip(floor)), entr(probabilities).sum(axis=1)]
    if len(answers.classes) <= MOST_CLASSES:
        columns += [np.log(probabilities.clip(floor)), np.eye(len(answers.classes))[answers.predicted]]
    inputs = np.column_stack([*columns, answers.features])
    spread = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1)
    return ((inputs - inputs.mean(axis=0)) / spread).clip(-LARGEST_Z, LARGEST_Z).astype(np.float32)


def stratified_folds(correct: Array, count: int, rng: np.random.Generator) -> Array:
    """Returns each item's fold, with the errors dealt evenly."""
    folds = np.empty(len(correct), int)
    folds[np.lexsort((rng.random(len(correct)), correct))] = np.arange(len(correct)) % count
    return folds


def recalibrated(log_odds: Array, correct: Array, known: Array) -> Array:
    """Fits Platt scaling on the `known` items, and returns every item's log odds of being right."""
    x, y = np.column_stack([log_odds[known], np.ones(len(known))]), correct[known]

    def penalised_loss(line: Array) -> tuple[float, Array]:
        z = x @ line
        loss = -(y * log_expit(z) + (1 - y) * log_expit(-z)).sum() + RIDGE / 2 * line @ line
        return loss, x.T @ (expit(z) - y) + RIDGE * line

    slope, intercept = minimize(penalised_loss, np.zeros(2), jac=True).x
    return (slope * log_odds + intercept).astype(np.float32)


def cross_fit(answers: Answers, folds: int, seed: int) -> dict[str, Array]:
    """Returns each item's fold, and its confidences from models that were fitted on the other folds."""
    rng = np.random.default_rng(seed)
    inputs, correct = network_inputs(answers), answers.correct.astype(np.float32)
    fold = stratified_folds(correct, folds, rng)
    log_odds = np.empty((2, len(correct)))
    with progress("training the assessor", folds) as advance:
        for number in range(folds):
            known, unseen = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            start = recalibrated(inputs[:, 0], correct, known)
            log_odds[:, unseen] = _learned(inputs, start, correct, known, unseen, rng), start[unseen]
            advance(1)
    learned, scaled = expit(log_odds)
    return {"learned_confidence": learned, "recalibrated_confidence": scaled, "fold": fold + 1}


def _learned(
    inputs: Array, start: Array, correct: Array, known: Array, unseen: Array, rng: np.random.Generator
) -> Array:
    width = inputs.shape[1]
    arrays = rng.normal(0, width**-0.5, (width, HIDDEN)), np.zeros(HIDDEN), np.zeros(HIDDEN), np.zeros(())
    validation = stratified_folds(correct[known], VALIDATION_FOLDS, rng) == 0
    network = descend(
        Assessor(*(array.astype(np.float32) for array in arrays)),
        _loss,
        lambda rows: (inputs[rows], start[rows], correct[rows]),
        (known[~validation], known[validation]),
        rng,
        SCHEDULE,
    )
    return on_every_row(network, lambda rows: (inputs[unseen[rows]], start[unseen[rows]]), len(unseen))
