"""Both rounds: new people in the second, under networks that were trained on the first."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import NamedTuple

import numpy as np
import pandas as pd

from .....agents.distributions import Array
from .....agents.policies.learned import WINDOW
from ....config.request import Request
from ....engine.setup import Setup
from ....engine.simulate import simulate
from ....networks.fitting import train_networks
from ....stats import placements
from ..repeating import Effort, batches
from .classifiers import CLASSIFIERS
from .sessions import MEASURES, Round, counterbalanced, examples, measured, people_of, run_round, session

RATING_SCALE = 100
PATIENCE = 8
"""Checks without a gain before training stops: some 35 passes over so few trials."""
CONTROL_POLICIES = ("dynamic", "fixed")
"""Round two tests the learned policy, so its people also meet round one's and a plain threshold."""


class Trained(NamedTuple):
    """What came of one classifier's networks, from one repeat of round one."""

    round_two: dict[str, Array]
    scores: dict[str, float]
    baselines: dict[str, float]
    """The same scores, for guesses that need no network."""
    predictions: pd.DataFrame
    """On the first of its round-two experiments."""


class Experiment(NamedTuple):
    rounds: tuple[Round, Round]
    controls: dict[str, Round]
    """By policy, round two's people without the networks."""
    trained: dict[str, Sequence[Trained]]
    """By classifier, each training of its networks."""
    answers: dict[str, tuple[Array, Array]]
    """By classifier, its confidence and whether it was right, as (repeat, trial) over all eight sessions."""


def _answers(setup: Setup, repeats: int) -> tuple[Array, Array]:
    traced = ("ai_confidence", "ai_correct")
    confidence, right = simulate(setup, people_of(range(repeats)), trace=traced).trace.values()
    return confidence.reshape(repeats, -1), right.reshape(repeats, -1) == 1


def auroc(confidence: Array, right: Array) -> Array:
    """Returns each repeat's AUROC."""
    return np.array([placements(*repeat)[0].mean() for repeat in zip(confidence, right, strict=True)])


def _trust_error(predictions: pd.DataFrame) -> float:
    """Returns the mean squared error on the paper's scale and, as there, only once the window is full."""
    full = predictions[predictions["trial"] > WINDOW]
    return float(np.mean((RATING_SCALE * (full["predicted_trust"] - full["trust"])) ** 2))


def _scores(held_out: pd.DataFrame, round_two: pd.DataFrame) -> dict[str, float]:
    return {
        "validation": _trust_error(held_out),
        "round_two": _trust_error(round_two),
        "assist_accuracy": 100 * float(np.mean((held_out["p_assist"] > 0.5) == held_out["assisted"])),
    }


def _without_networks(predictions: pd.DataFrame, mean_trust: float) -> pd.DataFrame:
    """Guesses the mean rating, and that people assist whenever confidence is below a half."""
    return predictions.assign(predicted_trust=mean_trust, p_assist=1 - predictions["ai_confidence"])


def run_rounds(asked: Mapping[str, Request], effort: Effort) -> Experiment:
    """Runs both rounds and the controls, given each classifier's request.

    Training is slow, so each repeat of round one that is trained on serves ten of round two.

    As in the paper, those meet the same two image sets as the round one before them.
    """
    first = {name: session(asked, name) for name in CLASSIFIERS}
    # Round two's people are numbered after all of round one's, so nobody is in both.
    later = range(effort.repeats, 2 * effort.repeats)
    served = [later[batch.start : batch.stop] for batch in batches(effort.repeats, effort.fits)]
    pairs = np.concatenate([range(effort.repeats), np.repeat(range(effort.fits), list(map(len, served)))])
    configuring = Lock()

    def train_and_run(name: str, repeat: int, folder: str) -> Trained:
        seed = int(np.random.default_rng([effort.seed, repeat, CLASSIFIERS.index(name)]).integers(2**32))
        round_one = counterbalanced(first[name], name, repeat)
        training = train_networks(examples(round_one, repeat), seed, holdout=0, patience=PATIENCE)
        training.networks.save(weights := Path(folder, f"{name}_{repeat}.npz"))
        with configuring:
            second = session(asked, name, {"policy": "learned", "policy.weights": str(weights)})
        second = counterbalanced(second, name, repeat)

        def predicted(setup: Setup, experiment: int) -> pd.DataFrame:
            met = examples(setup, experiment)
            return training.networks.predict(met).assign(ai_confidence=met.confidence)

        experiments = served[repeat]
        predictions = predicted(second, experiments.start)
        # The paper does not say how much it held out. These are eight more people, on the same images.
        held_out = predicted(round_one, effort.fits + repeat)
        mean_trust = float(np.mean(training.predictions["trust"]))
        baselines = _scores(*(_without_networks(each, mean_trust) for each in (held_out, predictions)))
        return Trained(measured(second, experiments), _scores(held_out, predictions), baselines, predictions)

    with TemporaryDirectory() as folder:
        both = effort.each_fit(
            f"training on round one, {effort.fits:,} times",
            lambda repeat: [train_and_run(name, repeat, folder) for name in CLASSIFIERS],
        )
    trained: dict[str, Sequence[Trained]] = dict(zip(CLASSIFIERS, zip(*both, strict=True), strict=True))
    round_two = {
        name: {key: np.concatenate([each.round_two[key] for each in fits]) for key in MEASURES}
        for name, fits in trained.items()
    }
    return Experiment(
        (run_round(asked, range(effort.repeats)), round_two),
        {policy: run_round(asked, later, {"policy": policy}, pairs) for policy in CONTROL_POLICIES},
        trained,
        {
            name: _answers(counterbalanced(setup, name, pairs), effort.repeats)
            for name, setup in first.items()
        },
    )
