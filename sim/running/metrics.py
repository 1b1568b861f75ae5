"""Metrics: means over a person's trials, then over people, with standard errors across people."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.protocol import numbers
from ..engine.setup import Setup
from .moments import Moments
from .series import RATIO_PARTS, RATIOS, SERIES, person_series

__all__ = ["METRICS", "RATIOS", "SERIES", "SOLO_METRICS", "means", "person_series"]

METRICS = {
    "human_accuracy": "the person's own answer is right",
    "ai_accuracy": "the AI's answer is right",
    "team_accuracy": "the final answer is right",
    "reliance": "relied on the AI",
    "over_reliance": "relied on a wrong AI",
    "under_reliance": "overrode a right AI",
    "rair": "relied, given own answer wrong and AI right",
    "rsr": "overrode, given own answer right and AI wrong",
    "self_confidence": "C, belief that one's own answer is right",
    "confidence_in_ai": "P, belief that the AI is right",
    "trust": "T, how far the AI's word has held",
    "ask_rate": "the AI asked for help",
    "signal_rate": "the AI gave any signal",
    "compliance": "did as told, given a 0-or-1 signal",
    "score": "the person's points per trial",
    "synergy": "team accuracy minus the better of the two alone",
    "value": "team accuracy, less the owner's costs of asks and overrides",
}
SOLO_METRICS = ("human_accuracy", "self_confidence")
BELIEFS = ("self_confidence", "confidence_in_ai", "trust")
"""These move a little on every trial. The other metrics count events, which may be rare."""
PRICED = ("score", "value")
RESTS_ON = {"human_accuracy": "human", "self_confidence": "human", "ai_accuracy": "ai"}
"""What no other agent's settings can change. The rest depend on the whole team."""


def means(series: Mapping[str, Array]) -> dict[str, Array]:
    """The metrics, from one person's series or from their means over people."""
    metrics = dict(series) | {"synergy": np.minimum(series["gain_on_human"], series["gain_on_ai"])}
    with np.errstate(invalid="ignore"):
        metrics |= {name: series[f"{name}_top"] / series[f"{name}_base"] for name in RATIOS}
    return {name: metrics[name] for name in METRICS}


def trial_steps(setup: Setup, blocks: list[int], told: Any = True) -> dict[str, Any]:
    """The most that one trial can move a person's metric, or a ratio's top. `told` marks the cells whose
    policy gives 0-or-1 signals."""
    own = [setup.scenario.blocks[block] for block in blocks]
    paid = [
        points
        for p in (block.points for block in own)
        for cost in (0, p.takeover)
        for points in (p.rely_right, p.rely_wrong, p.self_right - cost, p.self_wrong - cost)
    ]
    ranges = dict.fromkeys(METRICS, 1.0) | {
        "score": reduce(np.maximum, paid) - reduce(np.minimum, paid),
        "value": 1 + numbers(setup.ask_cost) + numbers(setup.override_cost),
        # Whether to signal, and in what form, is the policy's design and no matter of luck.
        "signal_rate": 0.0,
        "ask_rate": told,
    }
    trials = sum(block.trials for block in own)
    return {name: span / trials for name, span in ranges.items()} | {"rair": 1.0, "rsr": 1.0}


def among(names: Collection[str]) -> Array:
    """Marks rows of a (metric, cell) array."""
    return np.array([[name in names] for name in METRICS])


_IS_RATIO, _IS_BELIEF = among(RATIOS), among(BELIEFS)


class Levels(NamedTuple):
    """Every metric over some blocks. The arrays are (metric, cell)."""

    moments: Moments
    """Of each person's part in the metric. For a ratio, that comes from the delta method."""
    step: Array
    """The most that one trial can move that part."""

    @classmethod
    def of(cls, setup: Setup, blocks: list[int], series: Moments) -> "Levels":
        """From the moments of SERIES, as (series, cell)."""
        rows = dict(zip(SERIES, np.stack(series[1:], axis=1), strict=True))
        steps = trial_steps(setup, blocks, rows["compliance_base"][0] > 0)
        human, ai = rows["gain_on_human"], rows["gain_on_ai"]
        rows["synergy"] = np.where(human[0] < ai[0], human, ai)
        parts = np.array([[rows[f"{name}_{part}"] for name in RATIOS] for part in RATIO_PARTS])
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = _ratio(*(Moments(series.count, *part.swapaxes(0, 1)) for part in parts))
            rows |= dict(zip(RATIOS, np.stack(ratios[1:], axis=1), strict=True))
            steps |= {name: steps[name] / rows[f"{name}_base"][0] for name in RATIOS}
        step = np.empty((len(METRICS), setup.cells))
        for at, name in enumerate(METRICS):
            step[at] = steps[name]
        return cls(Moments(series.count, *np.stack([rows[name] for name in METRICS], axis=1)), step)

    @property
    def error(self) -> Array:
        # A belief that is the same in everyone may only lack the rare trial that would move it.
        error = self.moments.error(np.where(_IS_BELIEF & (self.moments.squares > 0), 0, self.step))
        # No share's standard deviation exceeds a half, however few trials it rests on.
        return np.where(_IS_RATIO, np.minimum(error, 0.5), error)


def _ratio(top: Moments, base: Moments, both: Moments, gap: Moments) -> Moments:
    """The moments of ratio + (top − ratio · base) / mean base."""
    ratio = top.mean / base.mean
    top_base = (both.squares - gap.squares) / 4
    top_top_base = (both.cubes - gap.cubes - 2 * base.cubes) / 6
    top_base_base = (both.cubes + gap.cubes - 2 * top.cubes) / 6
    squares = top.squares - 2 * ratio * top_base + ratio**2 * base.squares
    cubes = top.cubes - 3 * ratio * top_top_base + 3 * ratio**2 * top_base_base - ratio**3 * base.cubes
    return Moments(top.count, ratio, np.maximum(squares, 0) / base.mean**2, cubes / base.mean**3)
