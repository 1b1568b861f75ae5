"""Metrics: means over a person's trials, then over people, with standard errors across people."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...agents.distributions import Array
from ..engine.simulate import Outcome
from .series import RATIOS, SERIES, person_series, series_moments

__all__ = ["METRICS", "RATIOS", "SERIES", "SOLO_METRICS", "Moments", "means", "person_series"]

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


def means(series: Mapping[str, Array]) -> dict[str, Array]:
    """The metrics, from one person's series or from their means over people."""
    metrics = dict(series) | {"synergy": np.minimum(series["gain_on_human"], series["gain_on_ai"])}
    with np.errstate(invalid="ignore"):
        metrics |= {name: series[f"{name}_top"] / series[f"{name}_base"] for name in RATIOS}
    return {name: metrics[name] for name in METRICS}


@dataclass(frozen=True)
class Moments:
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

    @classmethod
    def over(cls, outcome: Outcome, scopes: list[list[int]]) -> "Moments":
        """The same as `of` on each scope's `person_series`, but compiled and with no array per person."""
        means, squares = zip(*(series_moments(outcome, blocks) for blocks in scopes), strict=True)
        return cls(len(outcome.rows.people), np.stack(means), np.stack(squares))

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
