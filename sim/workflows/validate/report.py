"""report.html of a validation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ....agents.model import Model
from ....scenarios.task import Task
from ...predictive.checks import COPIED, WHEN_WRONG, WRONG
from ...reports.formats import left_out
from ...reports.histograms import add_compared_histograms
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, condition_panels, panels, style_forest_plot
from .findings import plain_names

MOST_DRAWN = 16
_REAL = {"color": "black", "marker": "o", "linestyle": ""}
_MARKS: dict[str, Any] = {
    "real, ± 1 standard error": _REAL,
    "simulated, with 90% interval": {"color": COLOURS[0], "marker": "s"},
    "wrong": {"color": COLOURS[1], "marker": "s"},
    "no change": {"color": "0.45", "marker": "x", "linestyle": "", "markersize": 6},
}


def _forecast(table: Any) -> Any:
    return table[table["verdict"] != COPIED]


def _marks(table: Any) -> list[str]:
    return list(_MARKS)[: 4 if "no_change" in table else 3]


def _legend(figure: Figure, names: Sequence[str]) -> Figure:
    add_legend(figure, [Line2D([], [], **_MARKS[name]) for name in names], names)
    return figure


def _draw(axis: Any, rows: Any, places: Any) -> None:
    """Draws each real value just above its place, and the simulated one just below."""
    real, right, wrong, unchanged = _MARKS.values()
    axis.errorbar(rows["real"], places - 0.15, xerr=rows["se"], linewidth=1, **real)
    for row, place in zip(rows.itertuples(), places + 0.15, strict=True):
        style = wrong if row.verdict == WRONG else right
        axis.plot([row.lo, row.hi], [place, place], color=style["color"])
        axis.plot(row.simulated, place, **style)
    if "no_change" in rows:
        axis.plot(rows["no_change"], places + 0.15, **unchanged)


def _are_rates(task: Task) -> bool:
    """Whether the statistics are all proportions, which can share one axis."""
    return all(statistic.cases for statistic in task.statistics.values())


def _overall(table: Any, task: Task) -> Figure:
    if not _are_rates(task):
        return _by_condition(table.assign(level="everyone"), ["everyone"], task)
    names = [plain_names(task)[name] for name in table["statistic"]]
    figure, (axis,) = condition_panels(names, 1, tall=0.17 * max(len(names), 5), legend=_marks(table))
    _draw(axis, table, np.arange(len(table)))
    style_forest_plot(axis, "the statistic, as a proportion")
    axis.locator_params(axis="x", nbins=10, steps=[1, 2, 10])
    return _legend(figure, _marks(table))


def _by_condition(table: Any, levels: list[str], task: Task) -> Figure:
    names = [name for name in task.statistics if name in set(table["statistic"])]
    shown = [level[:60] for level in levels]
    figure, axes = condition_panels(shown, len(names), max(0.4, 0.12 * len(levels)), _marks(table))
    for axis, name in zip(axes, names, strict=True):
        rows = table[(table["statistic"] == name) & table["level"].isin(levels)]
        _draw(axis, rows, np.array([levels.index(level) for level in rows["level"]]))
        style_forest_plot(axis, plain_names(task)[name])
    return _legend(figure, _marks(table))


def _over_trials(table: Any, task: Task) -> Figure:
    names, marks = [name for name in task.statistics if name in set(table["statistic"])], _marks(table)[:3]
    figure, axes = panels(len(names), tall=0.7, legend=marks)
    for axis, name in zip(axes, names, strict=True):
        rows = table[table["statistic"] == name]
        middle, wrong = (rows["first"] + rows["last"]) / 2, rows["verdict"] == WRONG
        axis.fill_between(middle, rows["lo"], rows["hi"], color=COLOURS[0], alpha=0.2, linewidth=0)
        axis.plot(middle, rows["simulated"], **_MARKS[marks[1]])
        axis.plot(middle[wrong], rows["simulated"][wrong], linestyle="", **_MARKS["wrong"])
        axis.errorbar(middle, rows["real"], rows["se"], linewidth=1, **_REAL)
        axis.set(xlabel="trials with an AI", ylabel=plain_names(task)[name])
    return _legend(figure, marks)


def fill_report(page: Page, tables: Mapping[str, Any], model: Model, task: Task, average: str) -> None:
    """Adds the figures and tables of a validation. `average` names what the plain forecasts go by."""
    overall, conditions, over_trials = (tables[n] for n in ("statistics", "conditions", "over_trials"))
    page.glossary.models.clear()
    page.glossary.add_model(model)
    page.keep_used_settings()
    for name, statistic in task.statistics.items():
        page.glossary.define(name, statistic.meaning, plain_names(task)[name])
    page.failures["verdict"] = WRONG

    def table(rows: Any, caption: str, folded: bool = False) -> None:
        rows = rows.drop(columns="covered", errors="ignore")
        page.table(rows.assign(statistic=rows["statistic"].map(page.glossary.name)), caption, folded=folded)

    trials = "the rows that were not fitted" if "no_change" in overall else "the same trials"
    axis = (
        " Each row is one statistic, and 0.1 on the axis is 10 percentage points." if _are_rates(task) else ""
    )
    caption = (
        f"Real and simulated people on {trials}.{axis} Intervals hold 90% of the simulated repeats. The "
        "verdict does not rest on them, so a real value can lie a little outside one and not be wrong."
    )
    page.figure("statistics", lambda: _overall(_forecast(overall), task), caption, lead=True)
    page.heading("Posterior predictive check")
    table(
        overall.drop(columns="people"),
        "The standard error is the real value's, from resampling people, and z is the gap in those errors. "
        + WHEN_WRONG
        + (" No change is its value in the fitted rows." if "no_change" in overall else ""),
    )
    if "histograms" in tables:
        add_compared_histograms(page, tables["histograms"], task)
    response = "choice" if task.forecasts_choice else "response"
    page.heading(f"The next {response}")
    page.table(
        tables["log_loss" if task.forecasts_choice else "squared_error"],
        f"Each fitted {response} is forecast from the person's earlier trials, with that person left out of "
        "the population. Lower is better, and excess is a row's loss minus the model's. Constant guesses the "
        f"other people's {average}, and own {average.split()[0]} guesses the person's so far.",
    )
    for at, (by, rows) in enumerate(conditions.groupby("by", sort=False)):
        page.heading(f"By {by}")
        largest = rows.groupby("level", sort=False)["people"].first()
        levels = [level for level in largest.index if level in largest.nlargest(MOST_DRAWN)]
        page.figure(
            f"conditions_{at + 1}",
            lambda rows=rows, levels=levels: _by_condition(_forecast(rows), levels, task),
            f"Each statistic by {by}.{left_out(list(largest.index), levels)}",
        )
        table(rows.drop(columns="by"), f"The figures by {by}.", folded=True)
    page.heading("Over trials")
    caption = "Each statistic in successive stretches of people's trials."
    page.figure("over_trials", lambda: _over_trials(_forecast(over_trials), task), caption)
    table(over_trials, "The figures over trials.", folded=True)
