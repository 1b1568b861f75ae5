"""The report of a run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....scenarios.payoffs import Payoffs
from ....scenarios.schedule import Scenario
from ...config.plan import Plan
from ...engine.simulate import simulate
from ...experiments.metrics import added_metrics, metrics_of, person_metrics
from ...experiments.tables import scopes
from ...io.folders.result import Result
from ...reports.axes import describe_cell, over_replicates
from ...reports.formats import payoff_table
from ...reports.page import Page
from ...reports.style import COLOURS, DASHES, add_legend, evenly, legend_shape, panels
from ...reports.sweep_figures import add_sweep_figures, condition_panels
from ...stats import Z_95, margin

DRAWN = ("team_accuracy", "synergy", "reliance", "trust", "confidence_in_ai", "score")
OVER_TRIALS = ("trust", "confidence_in_ai", "reliance")
OVER_PEOPLE = ("team_accuracy", "reliance", "trust")
MOST_CELLS_DRAWN = 6
MOST_POINTS = 400
SAMPLED_TRIALS = 500_000


def fill_report(page: Page, plan: Plan, result: Result, below_floor: pd.DataFrame) -> None:
    assert result.shards is not None
    keys, metrics = list(plan.labels), metrics_of(plan)
    drawn = [*DRAWN, *added_metrics(plan)]
    people = sorted({batch.setup.people for batch in plan.batches})
    each = f"{people[0]:,}" if len(people) == 1 else f"{people[0]:,} to {people[-1]:,}"
    page.text(
        f"{len(plan):,} cell{'s' * (len(plan) > 1)} of {each} simulated people. Nobody real was measured."
    )
    page.table(payoff_table(plan), "Payoffs, in points. They shape how much people defer.", Payoffs._fields)

    page.heading("Results")
    solo = bool(np.all(result.summary["team_accuracy"].isna()))
    add_sweep_figures(
        page,
        for_bands(result.summary, people[0]),
        keys,
        ("human_accuracy", "self_confidence") if solo else drawn,
    )
    shown = over_replicates(result.summary, keys)
    own_keys = [key for key in keys if key in shown]
    averaged = " Averaged over replicates." * (len(shown) < len(result.summary))
    main = [*own_keys, "human_accuracy", "ai_accuracy", *drawn]
    page.table(shown.loc[:, main], f"Means over people.{averaged} summary.csv has every metric.", keys)
    page.table(
        shown.head(50), "Every metric, with its standard error (first 50 cells at most).", keys, folded=True
    )
    if len(result.blocks) > len(result.summary):
        page.heading("By block")
        blocks = over_replicates(result.blocks, [*keys, "block"])
        add_sweep_figures(
            page,
            for_bands(blocks if solo else blocks.dropna(subset="reliance"), people[0]),
            [*own_keys, "block"],
            ("human_accuracy",) if solo else OVER_PEOPLE,
            "blocks_",
        )
        page.table(blocks.loc[:, [*own_keys, "block", *main[len(own_keys) :]]], "From blocks.csv.", keys)
    if len(below_floor):
        caption = "Cells where the AI is worse than the simulated people are able to believe."
        page.table(below_floor, caption, keys, folded=True)

    if not solo:
        _add_details(page, plan, result)
    glossary = pd.DataFrame(
        [(name, own.meaning) for name, own in metrics.items()], columns=["metric", "meaning"]
    )
    page.table(glossary, "What the metrics mean.", folded=True)


def for_bands(table: pd.DataFrame, people: int) -> pd.DataFrame:
    """The figures draw 1.96 standard errors, which few people must widen to Student's t."""
    factor = margin(1, table.get("people", people)) / Z_95
    return table.assign(**{name: table[name] * factor for name in map(str, table) if name.endswith("_se")})


def _add_details(page: Page, plan: Plan, result: Result) -> None:
    assert result.shards is not None
    first_replicate = plan.labels.get("replicate", np.ones(len(plan))) == 1
    candidates = np.flatnonzero(result.shards.finished & first_replicate)
    if not len(candidates):
        return
    cells = evenly(candidates, MOST_CELLS_DRAWN)
    names = [
        describe_cell({key: values[cell] for key, values in plan.labels.items()}) or "all" for cell in cells
    ]
    which = f", in {len(cells)} of the {len(plan):,} cells" * (len(cells) < len(plan))
    page.heading("Over trials and people")
    if "by_trial" in result:
        drawn = result.shards.read("by_trial", np.array(cells)).to_pandas()
        scenarios = [plan.cell(cell).setup.scenario for cell in cells]
        ends = np.cumsum([scenario.trials for scenario in scenarios])
        curves = [
            drawn.iloc[end - scenario.trials : end] for scenario, end in zip(scenarios, ends, strict=True)
        ]
        caption = f"Means over people by trial{which}. Blocks stand in their listed order."
        page.figure("over_trials", partial(over_trials, curves, names, scenarios[0]), caption)
    samples = []
    for cell in cells:
        setup = plan.cell(cell).setup
        simulation = simulate(
            setup, range(min(setup.people, max(16, SAMPLED_TRIALS // setup.scenario.trials)))
        )
        samples.append(person_metrics(simulation, scopes(setup.scenario)[0]))
    count = max(sample["trust"].size for sample in samples)
    caption = (
        f"The spread over the first {count:,} people{which}: median, quartiles, and 5th to 95th percentile."
    )
    page.figure("over_people", partial(over_people, samples, names), caption)


def over_trials(curves: Sequence[pd.DataFrame], names: list[str], scenario: Scenario) -> Figure:
    rows, across = legend_shape(names) if len(names) > 1 else (0, 0)
    figure, axes = panels(len(OVER_TRIALS), legend_rows=rows)
    for line, curve in enumerate(curves):
        bins = np.arange(len(curve)) // -(-len(curve) // MOST_POINTS)
        binned: Any = curve[["trial", *OVER_TRIALS]].groupby(bins).mean()
        for axis, metric in zip(axes, OVER_TRIALS, strict=True):
            axis.plot(
                binned["trial"],
                binned[metric],
                color=COLOURS[line],
                linestyle=DASHES[line % 4],
                linewidth=1.2,
            )
            axis.set(xlabel="trial", ylabel=metric)
    if rows:
        add_legend(figure, list(axes[0].lines), names, across)
    starts = np.cumsum([0, *(block.trials for block in scenario.blocks)])
    for start, block in zip(starts, scenario.blocks if 1 < len(scenario.blocks) <= 6 else (), strict=False):
        for axis in axes:
            axis.axvline(start + 0.5, color="0.8", linewidth=0.7, zorder=0)
            axis.text(
                start + 1.5,
                1.01,
                block.name[:12],
                transform=axis.get_xaxis_transform(),
                fontsize=7,
                color="0.35",
            )
    return figure


def over_people(samples: Sequence[dict[str, np.ndarray]], names: list[str]) -> Figure:
    figure, axes = condition_panels(names, len(OVER_PEOPLE))
    rows = np.arange(len(names))
    for axis, metric in zip(axes, OVER_PEOPLE, strict=True):
        low, lower, median, upper, high = np.transpose(
            [np.percentile(s[metric], [5, 25, 50, 75, 95]) for s in samples]
        )
        axis.hlines(rows, low, high, color=COLOURS[0], linewidth=1)
        axis.hlines(rows, lower, upper, color=COLOURS[5], linewidth=7)
        axis.plot(median, rows, "|", color="black", markersize=9)
        axis.set_xlabel(f"a person's {metric}")
    return figure
