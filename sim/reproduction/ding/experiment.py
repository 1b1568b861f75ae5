"""Ding's Experiments 1 and 2 on Table 4's people, and the statistics that need no fit."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....agents.distributions import Array
from ....scenarios.ding_results import PEOPLE, TRIALS
from ...engine.layout import COLUMN, own_columns
from ...engine.setup import Setup
from ...engine.simulate import simulate
from ...generating.observing import rate
from ...generating.options import Observation
from ..conditions import run_request, setup_of
from ..statistics import binned, spearman

BLOCKS = {"ai_90": "90%", "ai_80": "80%", "ai_60": "60%"}
"""Experiment 2's, in the order of the block axis of every array here."""
UTILITY_BINS = 30
REPEATS_AT_ONCE = 50
PRINTED_RULE = Path(__file__).with_name("printed_rule.py")
_TRACED = ("difficulty", "human_correct", "self_confidence", "confidence_in_ai", "delta_eu", "relied")


class Curves(NamedTuple):
    """Each is (repeat, block, person, bin), with a block's trials in ten bins of difficulty."""

    difficulty: Array
    self_confidence: Array
    confidence_in_ai: Array


class Observed(NamedTuple):
    by_difficulty: Array
    """Experiment 1's (difficulty, rating), as (repeat, 2, person × bin)."""
    by_rating: Array
    """Its (rating, accuracy), likewise."""
    ratings: Curves
    by_utility: Array
    """Experiment 2's true (ΔEU, reliance), as (repeat, 2, bin)."""


def design(seed: int, human: str = "bayes", choice: str = "logistic") -> Setup:
    """Table 4 repeats, so people 22 to 42 are the same 21 again, with fresh trial noise."""
    settings = {"scenario": "ding2025", "population": "table4", "human": human, "seed": seed}
    return setup_of(run_request(settings | {"human.choice": choice}))


def people_of(repeats: range) -> range:
    return range(PEOPLE * repeats.start, PEOPLE * repeats.stop)


def _traced(setup: Setup, repeats: range, columns: dict[str, int]) -> dict[str, Array]:
    """As (repeat, block, person, trial), with the solo block first."""
    trace = simulate(setup, people_of(repeats), trace=columns).trace
    return {name: v.reshape(len(repeats), PEOPLE, -1, TRIALS).swapaxes(1, 2) for name, v in trace.items()}


def _pieces(repeats: int) -> list[range]:
    return [range(at, min(repeats, at + REPEATS_AT_ONCE)) for at in range(0, repeats, REPEATS_AT_ONCE)]


def _observe(setup: Setup, repeats: range, rng: np.random.Generator) -> list[Array]:
    trace = _traced(setup, repeats, {name: COLUMN[name] for name in _TRACED})
    own, in_ai = (
        rate(trace[name], Observation().rating_noise * rng.standard_normal(trace[name].shape, np.float32))
        for name in ("self_confidence", "confidence_in_ai")
    )
    count, difficulty = len(repeats), trace["difficulty"]
    utility, relied = (trace[name][:, 1:].reshape(count, -1) for name in ("delta_eu", "relied"))
    return [
        np.stack(binned(difficulty[:, 0], own[:, 0]), 1).reshape(count, 2, -1),
        np.stack(binned(own[:, 0], trace["human_correct"][:, 0]), 1).reshape(count, 2, -1),
        np.stack(binned(utility, relied, bins=UTILITY_BINS), 1),
        *binned(difficulty[:, 1:], own[:, 1:], in_ai[:, 1:]),
    ]


def observe(setup: Setup, repeats: int, seed: int) -> Observed:
    rng = np.random.default_rng(seed)
    found = [_observe(setup, piece, rng) for piece in _pieces(repeats)]
    by_difficulty, by_rating, by_utility, *curves = map(np.concatenate, zip(*found, strict=True))
    return Observed(by_difficulty, by_rating, Curves(*curves), by_utility)


def correlation(pairs: Array) -> Array:
    """From (repeat, 2, point)."""
    return spearman(pairs[:, 0], pairs[:, 1])


def noise_estimates(setup: Setup, repeats: int) -> Array:
    """The median person's σ_AI after each trial, as (repeat, block, trial)."""
    column = {"sigma_ai": own_columns(setup.human.model)["sigma_ai"]}
    return np.concatenate(
        [np.median(_traced(setup, p, column)["sigma_ai"][:, 1:], 2) for p in _pieces(repeats)]
    )
