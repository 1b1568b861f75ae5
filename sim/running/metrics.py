"""Metrics: means over a person's trials, then over people, with standard errors across people."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.protocol import numbers
from ..engine.layout import TALLIES
from ..engine.rows import per_cell
from ..engine.simulate import Outcome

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
RATIOS = ("rair", "rsr", "compliance")
"""Each is the mean of NAME_top over the mean of NAME_base."""
_PLAIN = tuple(name for name in METRICS if name not in (*RATIOS, "synergy"))
SERIES = (
    *_PLAIN,
    *("gain_on_human", "gain_on_ai"),
    *(f"{name}_{part}" for name in RATIOS for part in ("top", "base", "sum")),
)
"""Per-person quantities whose means and variances give every metric and its standard error."""


def person_series(outcome: Outcome, blocks: list[int]) -> dict[str, Array]:
    """Each of SERIES over these blocks, as (cell, person)."""
    setup = outcome.rows.setup
    own = [setup.scenario.blocks[block] for block in blocks]
    trials = sum(block.trials for block in own)
    totals = outcome.totals[blocks[0]] if len(blocks) == 1 else outcome.totals[blocks].sum(axis=0)
    # Whole counts first and division last, so that a rate that cannot occur is exactly 0.
    human, ai, relied, both, relied_human, relied_ai, relied_both, *rest = totals
    n = dict(zip(TALLIES[7:], rest, strict=True))
    team = relied_ai + human - relied_human
    told = n["n_told"] > 0
    score = 0.0
    for position, block in zip(blocks, own, strict=True):
        b = dict(zip(TALLIES, outcome.totals[position], strict=True))
        points = type(block.points)(*map(per_cell, block.points))
        kept_right, overrode_right = b["n_human"] - b["n_relied_human"], b["n_ai"] - b["n_relied_ai"]
        score = score + points.score(
            block.trials, b["n_relied"], b["n_relied_ai"], kept_right, overrode_right
        )
    ask_cost, override_cost = per_cell(numbers(setup.ask_cost)), per_cell(numbers(setup.override_cost))
    counts = {
        "human_accuracy": human,
        "ai_accuracy": ai,
        "team_accuracy": team,
        "reliance": relied,
        "over_reliance": relied - relied_ai,
        "under_reliance": ai - relied_ai,
        "self_confidence": n["sum_self_confidence"],
        "confidence_in_ai": n["sum_confidence_in_ai"],
        "trust": n["sum_trust"],
        "ask_rate": n["n_asked"],
        "signal_rate": n["n_signalled"],
        "score": score,
        "value": team - ask_cost * n["n_asked"] - override_cost * (trials - relied),
        "gain_on_human": team - human,
        "gain_on_ai": team - ai,
    }
    ratios = {
        "rair": (relied_ai - relied_both, ai - both),
        "rsr": (human - both - relied_human + relied_both, human - both),
        "compliance": (n["n_complied"] / np.maximum(n["n_told"], 1), told.astype(float)),
    }
    series = {name: count / trials for name, count in counts.items()}
    for name, (top, base) in ratios.items():
        series |= {f"{name}_top": top, f"{name}_base": base, f"{name}_sum": top + base}
    return series


def means(series: Mapping[str, Array]) -> dict[str, Array]:
    """The metrics, from one person's series or from their means over people."""
    metrics = dict(series) | {"synergy": np.minimum(series["gain_on_human"], series["gain_on_ai"])}
    with np.errstate(invalid="ignore"):
        metrics |= {name: series[f"{name}_top"] / series[f"{name}_base"] for name in RATIOS}
    return {name: metrics[name] for name in METRICS}


class Moments(NamedTuple):
    """Over people. The arrays are (..., series, cell)."""

    count: int
    mean: Array
    squares: Array
    """The sum of squared deviations."""

    @classmethod
    def of(cls, scopes: list[Mapping[str, Array]]) -> "Moments":
        cells, count = scopes[0][SERIES[0]].shape
        mean, squares = np.empty((2, len(scopes), len(SERIES), cells))
        for scope, series in enumerate(scopes):
            values = np.stack([series[name] for name in SERIES])
            mean[scope] = values.mean(axis=-1)
            values -= mean[scope, ..., None]
            squares[scope] = np.square(values, out=values).sum(axis=-1)
        return cls(count, mean, squares)

    def merged(self, other: "Moments") -> "Moments":
        count, shift = self.count + other.count, other.mean - self.mean
        between = shift**2 * (self.count * other.count / count)
        return Moments(
            count, self.mean + shift * (other.count / count), self.squares + other.squares + between
        )

    def metrics(self) -> dict[str, Array]:
        """Each metric and NAME_se, as (scope, cell). A ratio's error comes from the delta method."""
        mean = dict(zip(SERIES, self.mean.swapaxes(0, 1), strict=True))
        estimates = means(mean)
        with np.errstate(invalid="ignore", divide="ignore"):
            error = dict(
                zip(SERIES, self.squares.swapaxes(0, 1) / (self.count - 1) / self.count, strict=True)
            )
            human_is_better = mean["gain_on_human"] < mean["gain_on_ai"]
            error["synergy"] = np.where(human_is_better, error["gain_on_human"], error["gain_on_ai"])
            for name in RATIOS:
                top, base, both = (error[f"{name}_{part}"] for part in ("top", "base", "sum"))
                residual = top - estimates[name] * (both - top - base) + estimates[name] ** 2 * base
                error[name] = np.maximum(residual, 0) / mean[f"{name}_base"] ** 2
        columns = {}
        for name, estimate in estimates.items():
            columns |= {name: estimate, f"{name}_se": np.sqrt(error[name])}
        return columns
