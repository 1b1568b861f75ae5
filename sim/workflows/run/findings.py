"""What a run found, in plain words."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....scenarios.schedule import Block
from ...config.overrides import Interval
from ...config.plan import Plan
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...metrics.belief_floor import below_floor
from ...metrics.estimates import display_of, metrics_of
from ...metrics.trust_repair import falls, repair_findings
from ...notes import Detail, Finding
from ...predictive.new_studies import Draws
from ...reports import lazy_report
from ...reports.axes import SweepShape, describe_cell, over_replicates, shape_of
from ...reports.formats import format_interval, sentences
from ...reports.trends import what_matters
from ...stats import Z_95, margin
from .forecast import forecast_note, with_intervals

MOST_LEVELS = 12
MOST_PLACES = 2


def _spoken(cell: str) -> str:
    """Drops the equals signs from a cell's name, so that the page gives the keys their plain names."""
    return cell.replace("=", " ")


def _alone(cells: Any) -> list[str]:
    shares = dict.fromkeys(f"{share:.1%}" for share in cells["human_accuracy"].agg(["min", "max"]))
    return [f"Working alone, these simulated people were right on {' to '.join(shares)} of trials."]


def _typical_study_only(clear: Any) -> str:
    """A sentence to add where a gap is clear of Monte Carlo error, but its prediction interval spans 0."""
    if "synergy_lo" not in clear:
        return ""
    unsure = (clear["synergy_lo"] < 0) & (clear["synergy_hi"] > 0)
    if not unsure.any():
        return ""
    where = "" if unsure.all() else f" in {unsure.sum():,} of those {len(clear):,} conditions"
    return f" That is for the typical study: in a new one, the gap could have either sign{where}."


def _against_better_member(cells: Any, shape: SweepShape, blocks: Sequence[Block]) -> list[str]:
    """Sets the team's accuracy against its better member's. `cells` has a row for each condition."""
    margins = Z_95 * cells["synergy_se"]
    worse, better = cells["synergy"] + margins < 0, cells["synergy"] - margins > 0

    def gap(row: Any) -> str:
        return format_interval(cells["synergy"][row], margins[row])

    scope = _typical_study_only(cells[worse | better])
    if len(cells) == 1:
        how = "worse than" if worse.any() else "better than" if better.any() else "not clearly different from"
        cell = cells.iloc[0]
        return [
            f"The team is {how} its better member alone: the gap in accuracy is {gap(cell.name)}.{scope}",
            f"It is right on {cell['team_accuracy']:.1%} of trials, the person alone on "
            f"{cell['human_accuracy']:.1%} and the AI alone on {cell['ai_accuracy']:.1%}.",
            _why(cells[worse], blocks),
        ]
    extremes = []
    for clear, word, pick in ((worse, "shortfall", "idxmin"), (better, "gain", "idxmax")):
        if clear.any():
            row = cells["synergy"][clear].agg(pick)
            where = describe_cell({key: cells[key][row] for key in (*shape.levels, *shape.followers)})
            extremes.append(f"The largest {word} in accuracy is {gap(row)}, at {_spoken(where)}.")
    return [
        f"The team does worse than its better member alone in {worse.sum():,} of {len(cells):,} conditions, "
        f"and better in {better.sum():,}.{scope}",
        " ".join([*_where(cells, worse, shape), *extremes, "Each is judged by its own 95% interval."]),
        _why(cells[worse], blocks),
    ]


def _on_cost(cells: Any, shape: SweepShape) -> list[str]:
    """Sets the cost of the team's errors against its better member's, where errors differ in cost."""
    members = ["human_expected_cost", "ai_expected_cost"]
    gap = cells["expected_cost"] - cells[members].min(axis=1)
    # The errors' sum bounds that of the difference, however they are correlated.
    margins = Z_95 * (cells["expected_cost_se"] + cells[[f"{name}_se" for name in members]].max(axis=1))
    more, less, cheapest = gap > margins, gap < -margins, cells.loc[cells["expected_cost"].idxmin()]
    costs = (
        f"{cheapest['expected_cost']:.3f} a case, against {cheapest[members[0]]:.3f} for the person "
        f"alone and {cheapest[members[1]]:.3f} for the AI alone"
    )
    caveat = "Accuracy counts every error alike, and can rank them otherwise."
    if len(cells) == 1:
        how = "more than" if more.any() else "less than" if less.any() else "about as much as"
        return [f"The team's errors cost {how} its better member's alone.", f"They cost {costs}. {caveat}"]
    where = describe_cell({key: cheapest[key] for key in (*shape.levels, *shape.followers)})
    return [
        f"The team's errors cost clearly more than its better member's alone in {more.sum():,} of "
        f"{len(cells):,} conditions, and clearly less in {less.sum():,}.",
        f"They cost least at {_spoken(where)}: {costs}. {caveat}",
    ]


def _where(cells: Any, worse: Any, shape: SweepShape) -> Iterator[str]:
    """Yields a sentence for each key that best parts the conditions that do worse from the rest."""
    counts = [
        worse.groupby(cells[key]).agg(["mean", "sum", "count"])
        for key, levels in shape.levels.items()
        if len(levels) <= MOST_LEVELS and 1 < cells[key].nunique() < len(cells)
    ]
    for tally in sorted(counts, key=lambda tally: -tally["mean"].std())[:MOST_PLACES]:
        key = tally.index.name
        most, least = (
            f"{tally['sum'][level]:,} of {tally['count'][level]:,} with {describe_cell({key: level})}"
            for level in (tally["mean"].idxmax(), tally["mean"].idxmin())
        )
        if most != least:
            yield _spoken(f"It does worse in {most}, against {least}.")


def _why(worse: Any, blocks: Sequence[Block]) -> str:
    """Says which way people err where the team does worse, and whether the payoffs push them that way."""
    lead = worse["human_accuracy"] - worse["ai_accuracy"]
    clear_lead = Z_95 * (worse["human_accuracy_se"] + worse["ai_accuracy_se"])
    deferring, overriding, said = worse[lead > clear_lead], worse[lead < -clear_lead], []

    def place(some: Any) -> str:
        return (
            "Where it does worse," if len(some) == len(worse) else f"In {len(some):,} of those that do worse,"
        )

    if len(deferring):
        habit = f"rely on it on {deferring['reliance'].mean():.0%} of trials"
        if "switch_rate" in deferring and deferring["switch_rate"].notna().all():
            # With answers, reliance counts agreement too.
            habit = f"take its answer in {deferring['switch_rate'].mean():.0%} of their disagreements"
        said.append(f"{place(deferring)} people beat the AI, yet {habit}.")
        said.append(_reward_for_deferring(blocks, deferring["ai_accuracy"].mean()))
    if len(overriding):
        share = overriding["under_reliance"].mean()
        said.append(
            f"{place(overriding)} the AI leads, and people override a right AI on {share:.1%} of trials."
        )
    return sentences(*said)


def _reward_for_deferring(blocks: Sequence[Block], accuracy: float) -> str:
    """Says so if there is one set of payoffs, under which relying pays more at equal accuracy."""
    payoffs = {tuple(row) for b in blocks for row in np.column_stack(np.broadcast_arrays(*b.points))}
    if len(payoffs) > 1:
        return ""
    rely_right, rely_wrong, self_right, self_wrong, takeover = payoffs.pop()
    relying = accuracy * rely_right + (1 - accuracy) * rely_wrong
    keeping = accuracy * (self_right - takeover) + (1 - accuracy) * self_wrong
    if relying <= keeping or np.isclose(relying, keeping):
        return ""
    return (
        f"The payoffs reward deferring: if both are right {accuracy:.0%} of the time, relying earns "
        f"{relying:.3g} points a trial, and keeping one's own answer {keeping:.3g}. "
        "+experiment=equal_stakes takes that reward away."
    )


class Reading(NamedTuple):
    """What a run's tables show, as both its notes and its figures need it."""

    summary: pd.DataFrame
    """The summary, with errors that 1.96 turns into 95% intervals."""
    shape: SweepShape
    metric: str
    """The metric that `paragraphs` are about."""
    paragraphs: list[str]
    """The finding, then its detail."""
    repair: pd.DataFrame
    """The faults, with a name for each cell."""
    on_repair: list[str]


def with_t_errors(table: pd.DataFrame, people: int) -> pd.DataFrame:
    """Scales the standard errors so that 1.96 of them, which figures draw, give Student's t interval."""
    factor = margin(1, table.get("people", people)) / Z_95
    return table.assign(**{name: table[name] * factor for name in map(str, table) if name.endswith("_se")})


def cell_name(labels: Mapping[str, Any]) -> str:
    return describe_cell(labels) or "all"


def _repair(result: Result, keys: list[str]) -> pd.DataFrame:
    if "repair" not in result:
        return pd.DataFrame()
    table = falls(result["repair"])
    names = [cell_name({key: row[key] for key in keys}) for row in table.to_dict("records")]
    return pd.concat([pd.Series(names, table.index, name="condition"), table.drop(columns=keys)], axis=1)


def _on_teams(plan: Plan, cells: Any, shape: SweepShape) -> tuple[str, list[str]]:
    """Returns the metric that best says how the standard agents did as a team, and paragraphs about it."""
    teams = cells.dropna(subset="synergy")
    has_costs = len(teams) > 0 and "expected_cost" in teams and bool(teams["expected_cost"].notna().all())
    if shape.sampled:
        metric = "expected_cost" if has_costs else "team_accuracy" if len(teams) else "human_accuracy"
        return metric, what_matters(shape, metric)
    if has_costs:
        return "expected_cost", _on_cost(teams, shape)
    if len(teams):
        blocks = [block for batch in plan.batches for block in batch.setup.scenario.scored]
        return "synergy", _against_better_member(teams, shape, blocks)
    return "human_accuracy", _alone(cells)


def _on_main_metric(plan: Plan, cells: Any, shape: SweepShape) -> tuple[str, list[str]]:
    """Returns the first of a task's metrics that has a value, and a paragraph about it."""
    names = [*display_of(plan).main, *metrics_of(plan)]
    metric = next((name for name in names if cells[name].notna().any()), None)
    if metric is None:
        return names[0], ["None of the task's metrics has a value in these blocks."]
    if shape.sampled:
        return metric, what_matters(shape, metric)

    def value(row: Any) -> str:
        mean, reach = cells[metric][row], Z_95 * cells[f"{metric}_se"][row]
        form = ",.0f" if 1000 <= abs(mean) < 1e12 else ".4g"
        interval = f" (95% interval {mean - reach:{form}} to {mean + reach:{form}})" if reach >= 0 else ""
        where = describe_cell({key: cells[key][row] for key in (*shape.levels, *shape.followers)})
        return f"{mean:{form}}{interval}" + (f" at {_spoken(where)}" if where else "")

    lowest, highest = cells[metric].idxmin(), cells[metric].idxmax()
    if len(cells) == 1:
        return metric, [f"For these simulated people, {metric} is {value(lowest)}."]
    return metric, [f"For these simulated people, {metric} runs from {value(lowest)} to {value(highest)}."]


def _read(plan: Plan, result: Result, sampled: Collection[str]) -> Reading:
    keys = list(plan.labels)
    summary = with_t_errors(result["summary"], min(batch.setup.people for batch in plan.batches))
    shape, cells = shape_of(summary, keys, sampled), over_replicates(summary, keys)
    is_standard = plan.batches[0].setup.scenario.task.standard_agents
    metric, paragraphs = (_on_teams if is_standard else _on_main_metric)(plan, cells, shape)
    if any(batch.setup.scenario.shares_items for batch in plan.batches):
        paragraphs[0] = f"{paragraphs[0]} That holds for this set of items only."
    repair = _repair(result, keys)
    on_repair = repair_findings(repair, len(summary), "conditions" if len(cells) == len(summary) else "cells")
    return Reading(summary, shape, metric, paragraphs, repair, on_repair)


def _over_reliance_by_construction(plan: Plan, unbelievable: pd.DataFrame) -> str:
    if unbelievable.empty:
        return ""
    cells = len(unbelievable[list(plan.labels)].drop_duplicates())
    where = f"{cells:,} of {len(plan):,} cells" if plan.labels else "this run"
    return (
        f"In {where} the AI is right less often than the simulated people are able to believe (see "
        "human.floor), so they over-rely on it by construction. The report lists where."
    )


def _conclude_now(plan: Plan, draws: Draws, output: Output) -> None:
    result, keys = output.result, list(plan.labels)
    means = over_replicates(result["summary"], keys)
    unbelievable = below_floor(plan, result)
    sampled = [key for key, value in output.request.typed.items() if isinstance(value, Interval)]
    reading = _read(plan, result, sampled)
    finding, *details = reading.paragraphs
    display, shown = display_of(plan), [key for key in keys if key in means]
    forecast = with_intervals(means, [display.main[0], reading.metric])
    for name in display.headline:
        shown += [name, f"{name}_lo", f"{name}_hi"] if name in forecast[:1] else [name]
    output.conclude(
        "Simulated people working with an AI",
        headline=means.loc[:, shown],
        notes=[
            *plan.notes,
            _over_reliance_by_construction(plan, unbelievable),
            *map(Finding, [*reading.on_repair, finding]),
            *map(Detail, details),
            forecast_note(means, forecast, draws, was_chosen="draws" in output.request.typed),
        ],
        fill_page=lazy_report(__package__, plan, result, reading, unbelievable),
    )


def conclude(plan: Plan, draws: Draws, output: Output) -> None:
    """States what a run found. Without a folder, that waits until the headline or the notes are read."""
    if output.folder:
        _conclude_now(plan, draws, output)
    else:
        # It would add half again to a small run, and callers make those by the thousand.
        output.result.defer(lambda: _conclude_now(plan, draws, output))
