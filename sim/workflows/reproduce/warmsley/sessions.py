"""Warmsley's sessions: each person meets both classifiers, and eight people make one experiment."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .....agents.distributions import Array
from .....agents.model import PerPerson
from .....scenarios.warmsley_results import PEOPLE, TRIALS
from ....config.request import Request
from ....engine.setup import Setup
from ....engine.simulate import simulate
from ....metrics.estimates import person_metrics
from ....networks.examples import Examples
from ....records.trials import traced_fields, trials_table
from ..conditions import setup_of
from ..statistics import Difference, t_test
from .classifiers import CLASSIFIERS

MEASURES = {
    "trust": ("trust", 100),
    "takeovers": ("under_reliance", TRIALS),
    "unaided_errors": ("over_reliance", TRIALS),
    "team_accuracy": ("team_accuracy", 100),
}
"""Each of the paper's measures is one of our metrics, times a factor."""
SEEDS, PAIRS_PER_SEED = 100, 4001
"""Each seed starts at another place in the stock of images."""
Round = dict[str, dict[str, Array]]
"""By classifier and measure, as (repeat, person)."""


def session(asked: Mapping[str, Request], classifier: str, settings: Mapping[str, Any] = {}) -> Setup:
    return setup_of(asked[classifier].overriding(settings), occasion=1 + CLASSIFIERS.index(classifier))


def counterbalanced(setup: Setup, classifier: str, pairs: Any) -> Setup:
    """Every other person meets the classifier on the first of two image sets, and the rest on the second.

    `pairs` numbers the two sets of each experiment, from experiment 0, or of all of them.
    """
    if "item_set" not in setup.human.values:
        return setup
    second = (np.arange(PEOPLE) + CLASSIFIERS.index(classifier)) % 2
    first = 1 + 2 * (np.reshape(pairs, (-1, 1)) + int(setup.seed.values[0]) % SEEDS * PAIRS_PER_SEED)
    sets = PerPerson((first + second).ravel().astype(float))
    return replace(setup, human=replace(setup.human, values={**setup.human.values, "item_set": sets}))


def people_of(experiments: range) -> range:
    return range(PEOPLE * experiments.start, PEOPLE * experiments.stop)


def measured(setup: Setup, experiments: range) -> dict[str, Array]:
    metrics = person_metrics(simulate(setup, people_of(experiments)), [0])
    return {name: factor * metrics[metric].reshape(-1, PEOPLE) for name, (metric, factor) in MEASURES.items()}


def examples(setup: Setup, experiment: int) -> Examples:
    people = people_of(range(experiment, experiment + 1))
    trials = trials_table(simulate(setup, people, trace=traced_fields(setup))).to_pandas()
    return Examples.of(trials.assign(fresh=trials["trial"] == 1))


def run_round(
    asked: Mapping[str, Request], experiments: range, settings: Mapping[str, Any] = {}, pairs: Any = None
) -> Round:
    """Runs these experiments, by default under round one's policy and each on fresh image sets."""
    pairs = range(experiments.stop) if pairs is None else pairs
    return {
        name: measured(counterbalanced(session(asked, name, settings), name, pairs), experiments)
        for name in CLASSIFIERS
    }


def compared(sessions: Round, measure: str) -> Difference:
    """Tests aware minus unaware on one measure."""
    return t_test(sessions["aware"][measure], sessions["unaware"][measure])


def reported(sessions: Round) -> dict[str, Array]:
    """Returns each repeat's figures that the paper gives, under their names in `ROUND_ONE`."""
    figures = {f"{key}_{name}": np.mean(sessions[name][key], -1) for key in MEASURES for name in CLASSIFIERS}
    gain = 100 * (figures["trust_aware"] / figures["trust_unaware"] - 1)
    return figures | {"trust_gain": gain, "trust_d": compared(sessions, "trust").d}
