"""The counterparts of Ding's Figs. 7, 8, 10 and 11. Data points are those of the first repeat."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import t as student

from .....agents.distributions import Array
from .....scenarios import ding_results as paper
from .....scenarios.ding_participants import PARAMETERS
from ....reports.style import COLOURS, add_legend, panels
from ..statistics import TAIL, central_range
from .claims import ACCURACIES, column
from .experiment import BLOCKS, BinnedTrials, Observed, correlation
from .pipeline import Analysis

NAMES = [f"AI {accuracy} right" for accuracy in BLOCKS.values()]
TRIAL_NUMBERS = np.arange(1, paper.TRIALS + 1)


def prediction_interval(x: Array, y: Array, at: Array) -> tuple[Array, Array]:
    """Returns the 95% interval for a new point about the least-squares line."""
    line, n = np.polynomial.Polynomial.fit(x, y, 1), len(x)
    leverage = 1 / n + (at - x.mean()) ** 2 / (n * x.var())
    margin = student.isf(TAIL, n - 2) * np.sqrt(np.sum((y - line(x)) ** 2) / (n - 2) * (1 + leverage))
    return line(at) - margin, line(at) + margin


def solo_figure(observed: Observed) -> Figure:
    figure, axes = panels(2, columns=2)
    rating = "rated self-confidence (1-7)"
    for axis, pairs, letter, key, x, y in (
        (axes[0], observed.by_difficulty, "a", "difficulty", "difficulty", rating),
        (axes[1], observed.by_rating, "c", "accuracy", rating, "accuracy"),
    ):
        axis.plot(*pairs[0], ".", color=COLOURS[0], alpha=0.5)
        axis.plot(*np.polynomial.Polynomial.fit(pairs[0, 0], pairs[0, 1], 1).linspace(), color="black")
        title = f"({letter}) ρ = {correlation(pairs[:1])[0]:.3f}; paper {paper.CORRELATIONS[key]:.3f}"
        axis.set(title=title, xlabel=x, ylabel=y)
    # (c) is a step, so a band about its line would hold under 80% of the middle ratings.
    difficulty, ratings = observed.by_difficulty[0]
    grid = np.linspace(difficulty.min(), difficulty.max())
    axes[0].fill_between(grid, *prediction_interval(difficulty, ratings, grid), alpha=0.12, linewidth=0)
    return figure


def _band(axis: Any, x: Array, middle: Array, low: Array, high: Array, colour: str, marker: str = "") -> None:
    axis.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
    axis.plot(x, middle, color=colour, marker=marker)


def confidence_figure(curves: BinnedTrials, scale: str, sigma_ai: Array | None = None) -> Figure:
    figure, axes = panels(2 if sigma_ai is None else 3, legend_rows=1)
    titles = "(a) self-confidence", "(b) confidence in the AI"
    for axis, title, values in zip(axes, titles, curves[1:], strict=False):
        for x, block, colour in zip(curves.difficulty[0], values[0], COLOURS, strict=False):
            mean, sd = block.mean(0), block.std(0, ddof=1)
            _band(axis, x.mean(0), mean, mean - sd, mean + sd, colour, "o")
        axis.set(title=title, xlabel="difficulty", ylabel=scale)
    axes[1].sharey(axes[0])
    axes[0].update_datalim(axes[1].dataLim.get_points())
    axes[0].autoscale_view()
    if sigma_ai is not None:
        for block, colour in zip(sigma_ai, COLOURS, strict=False):
            _band(axes[2], TRIAL_NUMBERS, *np.quantile(block, (0.5, 0.25, 0.75), axis=0), colour=colour)
        axes[2].set(title="(c) estimate of the AI's noise", xlabel="trial", ylabel="σ_AI")
    add_legend(figure, list(axes[0].lines), NAMES, 3)
    return figure


def rules_figure(rules: Mapping[str, Array]) -> Figure:
    figure, axes = panels(2, columns=2, legend_rows=1)
    axes[1].sharey(axes[0])
    for axis, (name, estimates) in zip(axes, rules.items(), strict=True):
        for block, colour in zip(estimates.swapaxes(0, 1), COLOURS, strict=False):
            _band(axis, TRIAL_NUMBERS, block.mean(0), *central_range(block), colour=colour)
        axis.set(title=f"the {name} learning rule", xlabel="trial")
        axis.set_ylabel("σ_AI, the AI's perceived noise")
    axes[0].set_ylim(bottom=0)
    add_legend(figure, list(axes[0].lines), NAMES, 3)
    return figure


def _confusion(axis: Any, predicted: Array, relied: Array) -> None:
    counts = np.bincount((2 * relied + predicted).astype(int), minlength=4).reshape(2, 2)
    axis.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max(), aspect="auto")
    for (row, place), count in np.ndenumerate(counts):
        axis.text(place, row, str(count), ha="center", va="center")
    axis.set_xticks([0, 1], ["override", "rely"])
    axis.set_yticks([0, 1], ["overrode", "relied"], rotation=90, va="center")
    axis.set(xlabel="predicted", title=f"(d) {np.trace(counts) / counts.sum():.1%} right, in sample")


def choice_figure(analysis: Analysis, observed: Observed) -> Figure:
    figure, axes = panels(4, columns=2)
    axes[0].plot(*analysis.latent.by_utility[0], label="fitted P(rely)")
    axes[0].plot(*observed.by_utility[0], "o", label="share relied, by true ΔEU")
    axes[0].set(title="(a) reliance and the gain from it", xlabel="ΔEU (points)", ylabel="reliance")
    axes[0].legend(loc="lower right")
    people = analysis.people
    axes[1].plot(people["person"], people["threshold"], "o", label="simulated")
    axes[1].plot(people["person"], PARAMETERS["threshold"], "D", color="black", markersize=3, label="paper")
    axes[1].set(title="(b) thresholds", xlabel="person", ylabel="threshold", ylim=(-0.05, 1.2))
    axes[1].legend(loc="upper center", ncols=2, borderaxespad=0)
    (p_rely, relied), threshold = analysis.example, people["threshold"].iloc[paper.EXAMPLE_PERSON - 1]
    for choice, label, style in ((1, "relied", "."), (0, "overrode", "x")):
        axes[2].plot(np.flatnonzero(relied == choice) + 1, p_rely[relied == choice], style, label=label)
    axes[2].axhline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
    axes[2].set(title=f"(c) person {paper.EXAMPLE_PERSON}", ylabel="fitted P(rely)", ylim=(-0.03, 1.03))
    middles = (np.arange(len(BLOCKS)) + 0.5) * paper.TRIALS
    axes[2].set_xticks(middles, [f"AI {name}" for name in BLOCKS.values()])
    axes[2].legend(loc="lower left")
    _confusion(axes[3], p_rely > threshold, relied)
    return figure


def accuracy_figure(analyses: Sequence[Analysis]) -> Figure:
    figure, (axis,) = panels(1, left=1.3, tall=0.6)
    for at, name in enumerate(ACCURACIES):
        means = column(analyses, name).mean(1)
        axis.plot(central_range(means), [at, at], color=COLOURS[0], linewidth=2)
        axis.plot(means.mean(), at, "o", color=COLOURS[0], markersize=7)
    axis.axvline(paper.MEAN_ACCURACY, color="black", linestyle="--", linewidth=1)
    axis.text(paper.MEAN_ACCURACY, 1, "the paper  ", ha="right", va="center")
    axis.set_yticks(range(len(ACCURACIES)), list(ACCURACIES.values()))
    axis.set(xlabel="share of choices predicted", ylim=(len(ACCURACIES) - 0.5, -0.5))
    return figure
