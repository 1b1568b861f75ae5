"""A network that predicts whether the classifier is right (as in Warmsley §3.1; the design is ours).

It starts as the recalibrated top probability and learns a correction, which early stopping keeps small.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from ....agents.distributions import Array
from ...io.tables.answers import Answers
from ...networks.descent import Schedule, descend, on_every_row
from ...networks.self_assessment import SelfAssessment, raw_inputs, standardised
from ...progress import progress

HIDDEN = 64
SMALLEST = 1e-12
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


class Scaling(NamedTuple):
    """What turns a classifier's outputs into the network's inputs."""

    floor: Array
    mean: Array
    spread: Array


def network_inputs(answers: Answers) -> tuple[Array, Scaling]:
    """Returns the standardised inputs, and how they were made."""
    probabilities = answers.probabilities
    # Rounding turns small probabilities into 0, which should not look far smaller than the smallest kept.
    floor = max(probabilities[probabilities > 0].min() / 2, SMALLEST)
    inputs = raw_inputs(probabilities, answers.features, floor)
    mean, spread = inputs.mean(axis=0), np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1)
    return standardised(inputs, mean, spread), Scaling(np.array(floor), mean, spread)


def stratified_folds(correct: Array, count: int, rng: np.random.Generator) -> Array:
    """Returns each item's fold, with the errors dealt evenly."""
    folds = np.empty(len(correct), int)
    folds[np.lexsort((rng.random(len(correct)), correct))] = np.arange(len(correct)) % count
    return folds


def platt_line(log_odds: Array, correct: Array, known: Array) -> Array:
    """Fits Platt scaling on the `known` items, and returns its slope and intercept."""
    x, y = np.column_stack([log_odds[known], np.ones(len(known))]), correct[known]

    def penalised_loss(line: Array) -> tuple[float, Array]:
        z = x @ line
        loss = -(y * log_expit(z) + (1 - y) * log_expit(-z)).sum() + RIDGE / 2 * line @ line
        return loss, x.T @ (expit(z) - y) + RIDGE * line

    return minimize(penalised_loss, np.zeros(2), jac=True).x


def cross_fit(answers: Answers, folds: int, seed: int) -> tuple[dict[str, Array], SelfAssessment]:
    """Returns each item's fold and its confidences from the other folds' models, and those models."""
    rng = np.random.default_rng(seed)
    (inputs, scaling), correct = network_inputs(answers), answers.correct.astype(np.float32)
    fold = stratified_folds(correct, folds, rng)
    log_odds, lines, networks = np.empty((2, len(correct))), [], []
    with progress("training the assessor", folds) as advance:
        for number in range(folds):
            known, unseen = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
            slope, intercept = line = platt_line(inputs[:, 0], correct, known)
            start = (slope * inputs[:, 0] + intercept).astype(np.float32)
            network = _trained(inputs, start, correct, known, rng)
            log_odds[:, unseen] = _applied(network, inputs[unseen], start[unseen]), start[unseen]
            lines.append(line)
            networks.append(network)
            advance(1)
    learned, scaled = expit(log_odds)
    kept = SelfAssessment(
        classes=np.array(answers.classes),
        features=np.array(answers.feature_names, dtype=str),
        platt=np.array(lines),
        **scaling._asdict(),
        **{name: np.stack([getattr(each, name) for each in networks]) for name in Assessor._fields},
    )
    return {"learned_confidence": learned, "recalibrated_confidence": scaled, "fold": fold + 1}, kept


def _trained(inputs: Array, start: Array, correct: Array, known: Array, rng: np.random.Generator) -> Assessor:
    width = inputs.shape[1]
    arrays = rng.normal(0, width**-0.5, (width, HIDDEN)), np.zeros(HIDDEN), np.zeros(HIDDEN), np.zeros(())
    validation = stratified_folds(correct[known], VALIDATION_FOLDS, rng) == 0
    return descend(
        Assessor(*(array.astype(np.float32) for array in arrays)),
        _loss,
        lambda rows: (inputs[rows], start[rows], correct[rows]),
        (known[~validation], known[validation]),
        rng,
        SCHEDULE,
    )


def _applied(network: Assessor, inputs: Array, start: Array) -> Array:
    return on_every_row(network, lambda rows: (inputs[rows], start[rows]), len(inputs))
