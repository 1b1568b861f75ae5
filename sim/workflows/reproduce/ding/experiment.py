"""Ding's Experiments 1 and 2 on Table 4's people, and the statistics that need no fit."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .....agents.distributions import Array
from .....scenarios.ding_results import PEOPLE, TRIALS
from .....scenarios.observations import Rating
from ....engine.setup import Setup
from ....engine.simulate import simulate
from ....records.recording import Recording
from ..conditions import run_request, setup_of
from ..statistics import binned, spearman

BLOCKS = {"ai_90": "90%", "ai_80": "80%", "ai_60": "60%"}
"""Experiment 2's, in the order of the block axis of every array here."""
UTILITY_BINS = 30
REPEATS_AT_ONCE = 50
AS_FITTED = {"scenario.task": "delegation"}
"""The task of the paper's equations, which take no notice of the AI's answer."""
PRINTED_RULE = Path(__file__).with_name("printed_rule.py")
CONTROL_PEOPLE = {
    "population": "wide",
    "human.alpha": 0,
    "population.sigma_h": {"dist": "uniform", "low": 0.1, "high": 1},
    "population.beta0": {"dist": "uniform", "low": -1, "high": 1},
    "population.beta1": {"dist": "uniform", "low": 0.1, "high": 0.3},
}
"""They are not Table 4's and never learn, so what holds of them comes from the other equations' form.

The paper's statistics pool people. Much wider ranges would drown each person's trend in their differences.
"""
CONTROL_REPEATS = 100
_TRACED = ("difficulty", "human_correct", "self_confidence", "confidence_in_ai", "delta_eu", "relied")


class BinnedTrials(NamedTuple):
    """Each is (repeat, block, person, bin), with a block's trials in ten bins of difficulty."""

    difficulty: Array
    self_confidence: Array
    confidence_in_ai: Array


class Observed(NamedTuple):
    by_difficulty: Array
    """Experiment 1's (difficulty, rating), as (repeat, 2, person × bin)."""
    by_rating: Array
    """Its (rating, accuracy), likewise."""
    ratings: BinnedTrials
    by_utility: Array
    """Experiment 2's true (ΔEU, reliance), as (repeat, 2, bin)."""


class Latent(NamedTuple):
    """The model's own quantities in Experiment 2, which no one reports."""

    curves: BinnedTrials
    sigma_ai: Array
    """After the last trial, as (repeat, block, person)."""
    by_utility: Array
    """(ΔEU, P(rely)), as (repeat, 2, bin)."""

    @classmethod
    def of(cls, trace: Mapping[str, Array]) -> "Latent":
        """Takes the columns in `LATENT`, each as (repeat, block, person, trial)."""
        curves = BinnedTrials(*binned(*(trace[name] for name in BinnedTrials._fields)))
        return cls(curves, trace["sigma_ai"][..., -1], _by_utility(trace["delta_eu"], trace["p_rely"]))


LATENT = (*BinnedTrials._fields, "delta_eu", "p_rely", "sigma_ai")


def _by_utility(delta_eu: Array, reliance: Array) -> Array:
    """Pools blocks, people and trials."""
    count = len(delta_eu)
    return np.stack(binned(delta_eu.reshape(count, -1), reliance.reshape(count, -1), bins=UTILITY_BINS), 1)


def concatenated(parts: Sequence[Any]) -> Any:
    """Joins arrays, or named tuples of them, along the axis of repeats."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return parts[0]._make(map(concatenated, zip(*parts, strict=True)))


def design(seed: int, settings: Mapping[str, Any] = {}) -> Setup:
    """Returns the setup of both experiments, with any changed `settings`.

    Table 4 repeats, so people 22 to 42 are the same 21 again, with fresh trial noise.
    """
    as_run: dict[str, Any] = {"scenario": "ding2025", "scenario.task": "advice", "population": "table4"}
    as_run["ai.error_correlation"] = 0  # the paper's AI has noise of its own
    return setup_of(run_request({**as_run, "seed": seed, **settings}))


def people_of(repeats: range) -> range:
    return range(PEOPLE * repeats.start, PEOPLE * repeats.stop)


def _traced(setup: Setup, repeats: range, columns: Sequence[str]) -> dict[str, Array]:
    """Simulates the columns as (repeat, block, person, trial), with the solo block first."""
    trace = simulate(setup, people_of(repeats), trace=columns).trace
    return {name: v.reshape(len(repeats), PEOPLE, -1, TRIALS).swapaxes(1, 2) for name, v in trace.items()}


def _pieces(repeats: int) -> list[range]:
    return [range(at, min(repeats, at + REPEATS_AT_ONCE)) for at in range(0, repeats, REPEATS_AT_ONCE)]


def _observe(setup: Setup, repeats: range, rng: np.random.Generator) -> Observed:
    trace = _traced(setup, repeats, _TRACED)
    in_self, in_ai = (
        Rating().draw(
            trace[name], Recording().rating_noise * rng.standard_normal(trace[name].shape, np.float32)
        )
        for name in ("self_confidence", "confidence_in_ai")
    )
    count, difficulty = len(repeats), trace["difficulty"]
    return Observed(
        np.stack(binned(difficulty[:, 0], in_self[:, 0]), 1).reshape(count, 2, -1),
        np.stack(binned(in_self[:, 0], trace["human_correct"][:, 0]), 1).reshape(count, 2, -1),
        BinnedTrials(*binned(difficulty[:, 1:], in_self[:, 1:], in_ai[:, 1:])),
        _by_utility(trace["delta_eu"][:, 1:], trace["relied"][:, 1:]),
    )


def observe(setup: Setup, repeats: int, seed: int) -> Observed:
    """Repeats both experiments, and returns what the paper would have observed in each repeat."""
    rng = np.random.default_rng(seed)
    return concatenated([_observe(setup, piece, rng) for piece in _pieces(repeats)])


def true_latent(setup: Setup, repeats: int) -> Latent:
    """Returns the latent quantities under the people's own parameters, with no fit."""
    return Latent.of({name: values[:, 1:] for name, values in _traced(setup, range(repeats), LATENT).items()})


def correlation(pairs: Array) -> Array:
    """Returns each repeat's Spearman correlation, from pairs as (repeat, 2, point)."""
    return spearman(pairs[:, 0], pairs[:, 1])


def noise_estimates(setup: Setup, repeats: int) -> Array:
    """Returns the median person's σ_AI after each trial, as (repeat, block, trial)."""
    traces = (_traced(setup, piece, ["sigma_ai"])["sigma_ai"] for piece in _pieces(repeats))
    return np.concatenate([np.median(sigma_ai[:, 1:], 2) for sigma_ai in traces])
