"""The counterparts of Warmsley's Figs. 1, 2, 4 and 6."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .....agents.policies.learned import WINDOW
from .....scenarios import warmsley_results as paper
from ....reports.style import COLOURS, add_legend, panels
from ..statistics import central_range
from .claims import LABELS
from .classifiers import CLASSIFIERS
from .experiment import RATING_SCALE, Experiment
from .sessions import Round, compared, reported

COLOUR: dict[str, str] = dict(zip(CLASSIFIERS, COLOURS, strict=False))
PAPER: dict[str, Any] = {"marker": "D", "color": "black", "linestyle": "none", "markersize": 5}


def confidence_figure(experiment: Experiment) -> Figure:
    figure, axes = panels(4, columns=2, tall=0.7)
    cases = [(name, outcome) for name in reversed(CLASSIFIERS) for outcome in (True, False)]
    for axis, letter, (name, outcome) in zip(axes, "ABCD", cases, strict=True):
        confidence, right = experiment.answers[name]
        counts, edges = np.histogram(confidence[right == outcome], 20, (0, 1))
        axis.stairs(counts / counts.sum(), edges, fill=True, color=COLOUR[name])
        title = f"{letter}. {name}, {'right' if outcome else 'wrong'} labels"
        axis.set(title=title, xlabel="confidence", ylabel="share of labels")
    return figure


def prediction_figure(experiment: Experiment) -> Figure:
    figure, axes = panels(2, columns=2, legend_rows=1)
    for axis, name in zip(axes, CLASSIFIERS, strict=True):
        predictions = experiment.trained[name][0].predictions
        trials = predictions[predictions["person"] == predictions["person"].iloc[0]].iloc[WINDOW:]
        axis.plot(trials["trial"], RATING_SCALE * trials["trust"], color="black")
        axis.plot(trials["trial"], RATING_SCALE * trials["predicted_trust"], "--", color=COLOURS[2])
        axis.set(title=name, xlabel="trial", ylabel=LABELS["trust"], ylim=(0, RATING_SCALE))
    add_legend(figure, list(axes[0].lines), ["the simulated person's trust", "the LSTM's prediction"], 2)
    return figure


def _mean_and_range(axis: Any, at: float, values: Any, colour: str) -> Any:
    axis.plot([at, at], central_range(values), color=colour, linewidth=2)
    return axis.plot(at, values.mean(), "o", color=colour, markersize=7)[0]


def round_figure(sessions: Round, published: Mapping[str, float]) -> Figure:
    figure, axes = panels(4, columns=2, legend_rows=1)
    handles = {}
    for axis, (measure, label) in zip(axes, LABELS.items(), strict=True):
        people = np.array([sessions[name][measure][0] for name in CLASSIFIERS])
        lines = axis.plot([0.15, 0.85], people, ".-", color="0.7", lw=0.8)
        handles["a person in the first repeat"] = lines[0]
        for at, name in enumerate(CLASSIFIERS):
            mean = _mean_and_range(axis, at, sessions[name][measure].mean(-1), COLOUR[name])
            handles.setdefault("mean and 95% range of repeats", mean)
            if (key := f"{measure}_{name}") in published:
                handles["the paper"] = axis.plot(1.3 * at - 0.15, published[key], **PAPER)[0]
        test = compared(sessions, measure)
        title = f"median p = {np.median(test.p):.2g}, mean d = {test.d.mean():.2f}"
        axis.set(title=title, ylabel=label, xlim=(-0.4, 1.4))
        axis.set_xticks([0, 1], CLASSIFIERS)
    add_legend(figure, list(handles.values()), list(handles), 3)
    return figure


def gain_figure(experiment: Experiment) -> Figure:
    figure, (axis,) = panels(1, legend_rows=1)
    gains = [reported(sessions)["trust_gain"] for sessions in experiment.rounds]
    ours = [_mean_and_range(axis, at, gain, COLOURS[0]) for at, gain in enumerate(gains)]
    theirs = axis.plot([0.1, 1.1], [paper.ROUND_ONE["trust_gain"], paper.ROUND_TWO_TRUST_GAIN], **PAPER)
    axis.axhline(0, color="0.7", linewidth=0.8)
    axis.set(ylabel="gain in trust with aware (%)", xlim=(-0.5, 1.6))
    axis.set_xticks([0.05, 1.05], ["round one\n(tuned to)", "round two\n(not tuned to)"])
    add_legend(figure, [ours[0], *theirs], ["simulated, with 95% range", "the paper"], 2)
    return figure
