"""The figures of a fit's report."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...reports.style import COLOURS, add_legend, condition_panels, evenly, legend_shape, panels

MOST_PEOPLE, MOST_BINS, EXAMPLES = 60, 10, 3
Z_90 = 1.645
"""A normal distribution has 90% of its mass within this many SDs of its mean."""


def estimates(people: pd.DataFrame, population: pd.DataFrame) -> Figure:
    names = [name for name in dict.fromkeys(population["parameter"]) if name in people]
    figure, axes = panels(len(names), 2 if len(names) == 4 else 3)
    for ax, name in zip(axes, names, strict=True):
        ranked = people.sort_values(name)
        ranks = np.array(evenly(range(len(ranked)), MOST_PEOPLE))
        shown = ranked.iloc[ranks]
        ax.vlines(ranks + 1, shown[f"{name}_lo"], shown[f"{name}_hi"], color=COLOURS[5], linewidth=1)
        ax.plot(ranks + 1, shown[name], "o", color=COLOURS[0], markersize=2.5)
        for median in population.loc[population["parameter"] == name, "median"].dropna():
            ax.axhline(median, color="0.4", linestyle="--", linewidth=0.8)
        ax.set(xlabel="person, by rank", ylabel=name)
        ax.locator_params("x", integer=True)
    return figure


def forest(effects: Any) -> Figure:
    names = effects["quantity"] + ", " + effects["step"]
    if effects["model"].nunique() > 1:
        names = effects["model"] + ": " + names
    figure, (ax,) = condition_panels(list(names), 1)
    ax.axvline(0, color="0.4", linewidth=0.8)
    ax.hlines(range(len(names)), effects["lo"], effects["hi"], color=COLOURS[0])
    ax.plot(effects["estimate"], range(len(names)), "o", color=COLOURS[0])
    ax.set_xlabel("change in the parameter")
    return figure


def _binned(rows: Any, along: str, seen: str, expected: str) -> pd.DataFrame:
    rows = rows.dropna(subset=[along, seen, expected])
    x, p = rows[along], rows[expected]
    bins = x if x.nunique() <= MOST_BINS else np.floor(x.rank(pct=True) * (MOST_BINS - 1e-9))
    columns = {"x": x, "seen": rows[seen], "expected": p, "variance": p * (1 - p)}
    groups = pd.DataFrame(columns).groupby(bins.to_numpy())
    means: Any = groups.mean()
    return means.assign(reach=Z_90 * np.sqrt(means["variance"] / groups.size()))


def predictive(trials: Any, best: str) -> Figure:
    models = list(dict.fromkeys([best, *trials["model"]]))
    trials = trials.assign(position=trials.groupby(["model", "person", "block"]).cumcount() + 1)
    views = [
        ("difficulty", "human_correct", "p_correct", "difficulty", "own answer right"),
        ("difficulty", "relied", "p_rely", "difficulty", "relied"),
        ("position", "relied", "p_rely", "trial in the block", "relied"),
        ("p_rely_held_out", "relied", "p_rely_held_out", "held-out forecast", "relied"),
        ("position", "human_correct", "p_correct", "trial in the block", "own answer right"),
    ]
    views = [view for view in views if trials[list(view[:3])].notna().all(axis=1).any()][:4]
    rows, across = legend_shape([*models, "observed"], min(len(views), 2))
    figure, axes = panels(len(views), 2, rows)
    handles = {}
    for ax, (along, seen, expected, xlabel, ylabel) in zip(axes, views, strict=True):
        for at, model in enumerate(models):
            bins, colour = _binned(trials[trials["model"] == model], along, seen, expected), COLOURS[at % 6]
            calibration = along == expected
            shown, marker = ("seen", ".") if calibration else ("expected", "")
            line = ax.plot(bins["x"], bins[shown], color=colour, marker=marker)
            handles[model] = line[0]
            if model == best and not calibration:
                band = (np.clip(bins["expected"] + side * bins["reach"], 0, 1) for side in (-1, 1))
                ax.fill_between(bins["x"], *band, color=colour, alpha=0.2, linewidth=0)
                handles["observed"] = ax.plot(bins["x"], bins["seen"], "o", color="black", zorder=3)[0]
        if along == expected:
            ax.plot([0, 1], [0, 1], color="0.6", linestyle=":", zorder=0)
        ax.set(xlabel=xlabel, ylabel=ylabel)
    add_legend(figure, list(handles.values()), list(handles), across)
    return figure


def latent_paths(trials: Any, states: list[str]) -> Figure:
    labels = {"self_confidence": "self-confidence C", "confidence_in_ai": "confidence in the AI, P"}
    labels |= {name: name for name in states[:1]}
    trials = trials[trials["p_rely"].notna()]
    people = evenly(dict.fromkeys(trials["person"]), EXAMPLES)
    figure, axes = panels(len(people) * len(labels), len(labels), tall=0.7)
    for at, ax in enumerate(axes):
        person, name = people[at // len(labels)], list(labels)[at % len(labels)]
        rows = trials[trials["person"] == person]
        style = {"marker": ".", "markersize": 2, "linewidth": 0} if at % len(labels) < 2 else {"linewidth": 1}
        ax.plot(np.arange(len(rows)) + 1, rows[name], color=COLOURS[at % len(labels)], **style)
        for edge in np.flatnonzero(np.diff(pd.factorize(rows["block"])[0]))[:50]:
            ax.axvline(edge + 1.5, color="0.8", linewidth=0.8)
        ax.set(xlabel="trial with an AI", ylabel=labels[name], title=f"person {person[:30]}")
        if at % len(labels) < 2:
            ax.set_ylim(-0.03, 1.03)
    return figure
