"""The figures of a fit's report."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....scenarios.observations import Given, Judgement
from ....scenarios.task import Task
from ...fitting.effect_wording import PER_UNIT
from ...reports.formats import evenly
from ...reports.style import COLOURS, add_legend, condition_panels, legend_shape, panels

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
    """Draws a slope for a round number of units near its term's SD, so that one axis suits every effect."""
    names, units, several_models = [], [], effects["model"].nunique() > 1
    for row in effects.itertuples():
        model = f"{row.model}: " if several_models else ""
        name = f"{model}{row.quantity}, {row.step}{row.where}"
        count = 10.0 ** round(np.log10(row.term_sd)) if PER_UNIT in name else 1
        names.append(name if count == 1 else name.replace(PER_UNIT, f"for each {count:,.10g} units of", 1))
        units.append(count)
    estimates, lows, highs = (effects[name] * units for name in ("estimate", "lo", "hi"))
    figure, (ax,) = condition_panels(names, 1)
    ax.axvline(0, color="0.4", linewidth=0.8)
    ax.hlines(range(len(names)), lows, highs, color=COLOURS[0])
    ax.plot(estimates, range(len(names)), "o", color=COLOURS[0])
    ax.set_xlabel("change in the parameter")
    return figure


class _View(NamedTuple):
    """One panel of the predictive figure. The first three are columns of the table `trials`."""

    along: str
    seen: str
    expected: str
    xlabel: str
    ylabel: str


def _binned(rows: Any, view: _View, is_choice: bool) -> pd.DataFrame:
    rows = rows.dropna(subset=[view.along, view.seen, view.expected])
    x, seen, expected = rows[view.along], rows[view.seen], rows[view.expected]
    bins = x if x.nunique() <= MOST_BINS else np.floor(x.rank(pct=True) * (MOST_BINS - 1e-9))
    variance = expected * (1 - expected) if is_choice else (seen - expected) ** 2
    groups = pd.DataFrame({"x": x, "seen": seen, "expected": expected, "variance": variance}).groupby(
        bins.to_numpy()
    )
    means: Any = groups.mean()
    return means.assign(reach=Z_90 * np.sqrt(means["variance"] / groups.size()))


def _views(task: Task) -> list[_View]:
    """Returns the panels that the task's observations allow, the most telling first."""
    response, expected, held_out = (
        str(task.response),
        task.forecast_column,
        f"{task.forecast_column}_held_out",
    )
    judged = [(name, "p_correct", "own answer right") for name in task.observed(Judgement)]
    views = [
        _View(along, seen, predicted, along, label)
        for along, given in task.observed(Given).items()
        if given.levels
        for seen, predicted, label in (*judged, (response, expected, response))
    ]
    views.append(_View("position", response, expected, "trial in the block", response))
    views.append(_View(held_out, response, held_out, "held-out forecast", response))
    return views + [
        _View("position", seen, predicted, "trial in the block", label) for seen, predicted, label in judged
    ]


def predictive(trials: Any, best: str, task: Task) -> Figure:
    """Draws the observed responses against each model's predictions, with a band for the `best` model."""
    models = list(dict.fromkeys([best, *trials["model"]]))
    trials = trials.assign(position=trials.groupby(["model", "person", "block"]).cumcount() + 1)
    views = [view for view in _views(task) if trials[list(view[:3])].notna().all(axis=1).any()][:4]
    rows, across = legend_shape([*models, "observed"], min(len(views), 2))
    figure, axes = panels(len(views), 2, rows)
    handles, limits = {}, (0, 1) if task.forecasts_choice else (-np.inf, np.inf)
    for ax, view in zip(axes, views, strict=True):
        calibration = view.along == view.expected
        for at, model in enumerate(models):
            bins, colour = (
                _binned(trials[trials["model"] == model], view, task.forecasts_choice),
                COLOURS[at % 6],
            )
            shown, marker = ("seen", ".") if calibration else ("expected", "")
            handles[model] = ax.plot(bins["x"], bins[shown], color=colour, marker=marker)[0]
            if model == best and not calibration:
                band = (np.clip(bins["expected"] + side * bins["reach"], *limits) for side in (-1, 1))
                ax.fill_between(bins["x"], *band, color=colour, alpha=0.2, linewidth=0)
                handles["observed"] = ax.plot(bins["x"], bins["seen"], "o", color="black", zorder=3)[0]
        if calibration:
            ends = limits if task.forecasts_choice else ax.get_xlim()
            ax.plot(ends, ends, color="0.6", linestyle=":", zorder=0)
        ax.set(xlabel=view.xlabel, ylabel=view.ylabel)
    add_legend(figure, list(handles.values()), list(handles), across)
    return figure


def latent_paths(trials: Any, task: Task, states: list[str]) -> Figure:
    """Draws, for a few people, the task's paths or else its forecast, and the first of the `states`."""
    shares = task.table.drawn_paths
    dotted = shares or {task.forecast_column: task.forecast_column}
    labels = {**dotted, **{name: name for name in states[:1]}}
    trials = trials[trials[task.forecast_column].notna()]
    people = evenly(dict.fromkeys(trials["person"]), EXAMPLES)
    figure, axes = panels(len(people) * len(labels), len(labels) if len(labels) > 1 else EXAMPLES, tall=0.7)
    for at, ax in enumerate(axes):
        person, name = people[at // len(labels)], list(labels)[at % len(labels)]
        rows = trials[trials["person"] == person]
        style = {"marker": ".", "markersize": 2, "linewidth": 0} if name in dotted else {"linewidth": 1}
        ax.plot(np.arange(len(rows)) + 1, rows[name], color=COLOURS[at % len(labels)], **style)
        for edge in np.flatnonzero(np.diff(pd.factorize(rows["block"])[0]))[:50]:
            ax.axvline(edge + 1.5, color="0.8", linewidth=0.8)
        ax.set(xlabel="trial with an AI", ylabel=labels[name], title=f"person {person[:30]}")
        if name in shares:
            ax.set_ylim(-0.03, 1.03)
    return figure
