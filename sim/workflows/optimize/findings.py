"""What a tuning found, in plain words and a short table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....scenarios.classes import Classes
from ....scenarios.schedule import numbers
from ...config.conditions import describe
from ...config.derived_plans import plan_with
from ...contrasts.population_draws import hanging
from ...engine.setup import Setup
from ...reports.formats import format_interval, listed
from ...stats import margin
from .goals import Goal, Tuning
from .scoring import BY_CLASS, Winner, contenders, ranked
from .second_opinion import Opinion


def _remark(tuning: Tuning, goal: Goal, row: dict[str, Any], people: int) -> str:
    settings = describe({key: row[key] for key in tuning.ranges})
    half = margin(row[f"{goal.metric}_se"], people)
    if np.isnan(half):
        return f"{tuning.name}: {goal.metric} is undefined here, so nothing was tuned."
    places = int(np.clip(np.ceil(-np.log10(half or 1)), 3, 9))
    outcome = f"{goal.metric} is {row[goal.metric]:.{places}f} ± {half:.{places}f} on fresh people"
    if settings:
        change = format_interval(row["gain"], row["gain_hi"] - row["gain"])
        outcome += f", a change of {change} from the untuned settings"
        if not (row["gain_lo"] > 0 or row["gain_hi"] < 0):
            outcome += ", which is not clear"
        elif goal.sign * row["gain"] < 0 and goal.constraints:
            outcome += " (which ignore the constraints)"
    limits = listed([f"{c} ({row[c.metric]:.3g})" for c in goal.constraints] or [""])
    if row["constraints"] == "missed":
        closest = f" The closest is {settings}." if settings else ""
        return f"{tuning.name}: nothing was found that keeps {limits}.{closest}"
    kept = {"none": "", "met": f" It keeps {limits}.", "unclear": f" It may or may not keep {limits}."}
    start = f"with {settings}," if settings else "there is nothing to tune, and"
    return f"{tuning.name}: {start} {outcome}.{kept[row['constraints']]}"


def overall(goal: Goal, winners: list[Winner], opinions: Sequence[Opinion]) -> tuple[str | None, list[str]]:
    """The condition that is clearly the best for every population that was run, and a note that says so."""
    if len(contenders(winners)) < 2:
        return None, []
    best, clause, hangs_on = ranked(goal, winners)
    note = f"With the settings found, {clause}."
    if opinions:
        theirs, their_clause, _ = ranked(goal, [own.winner for own in opinions])
        if theirs == best:
            note += f" With empirical people, {their_clause}."
        else:
            best = None
            note = (
                f"With the settings found, the best depends on who the people are. With the "
                f"{_population(winners)} population, {clause}. With empirical people, {their_clause}."
            )
    longer = " The interval does not cover what a longer search might find." if best else ""
    return best, [note + hanging(hangs_on) + longer]


def _population(winners: Sequence[Winner]) -> str:
    return plan_with(winners[0].request).batches[0].choices["population"]


def remark(tuning: Tuning, goal: Goal, winner: Winner, second: Opinion | None, idle: Sequence[str]) -> str:
    """One condition's paragraph. `idle` has the sentences on settings that change nothing."""
    outcome = _remark(tuning, goal, winner.row, winner.request.options["people"])
    sentences = [outcome + hanging(winner.gain.hangs_on), *idle]
    tuned = tuning.ranges and winner.constraints != "missed" and not np.isnan(winner.gain.difference)
    if second and (second.objections or tuned):
        sentences.append(second.remark)
    if winner.idle:
        sentences.append(f"With these settings the policy {winner.idle}, so it is not ranked.")
    return " ".join(sentences)


def distinct_members(alone: pd.DataFrame) -> pd.DataFrame:
    """A row for each member, with its condition in its name only where the conditions differ in it."""
    rows = alone.loc[~alone.drop(columns="condition").round(9).duplicated()]
    named = rows["member"].where(
        ~rows["member"].duplicated(keep=False), rows["member"] + " (" + rows["condition"] + ")"
    )
    return rows.assign(condition=named)


def against_members(goal: Goal, alone: pd.DataFrame) -> str:
    rows = distinct_members(alone).reindex(columns=["condition", goal.metric]).dropna()
    each = [f"{level:.3f} for the {name}" for name, level in rows.itertuples(index=False)]
    return (
        f"For comparison, {goal.metric} is {listed(each)}." if each and goal.metric != goal.workload else ""
    )


def _errors(classes: Classes) -> str:
    each = []
    for truth, costs in zip(classes.names, classes.costs, strict=True):
        wrong = {answer: cost for answer, cost in zip(classes.names, costs, strict=True) if answer != truth}
        if len(set(wrong.values())) == 1:
            each.append(f"{max(wrong.values()):g} where the truth is {truth}")
        else:
            each += [f"{cost:g} where {truth} is taken for {answer}" for answer, cost in wrong.items()]
    return f"An error costs {', '.join(each[:-1])}, and {each[-1]}."


def _costs(goal: Goal, setup: Setup) -> str:
    prices = {"each ask": setup.ask_cost, "each override": setup.override_cost}
    charged = [f"{cost:g} for {name}" for name, price in prices.items() if (cost := np.max(numbers(price)))]
    classes = dict.fromkeys(block.classes for block in setup.scenario.scored if block.classes)
    unpriced = "1 − the expected cost of errors per case" if classes else "team accuracy"
    value = f"Value is {unpriced}, less {listed(charged)}." if charged else f"Value is {unpriced}."
    if not charged:
        value += " The person's work is free, unless you price it, as with costs.ask=0.1."
    return " ".join([*map(_errors, classes), *([value] if "value" in goal.watched else [])])


def costs(goal: Goal, winners: Sequence[Winner]) -> Iterator[str]:
    """The costs that were used: once, or for each set of conditions that share them."""
    sharing: dict[str, list[str]] = {}
    for winner in winners:
        sharing.setdefault(_costs(goal, plan_with(winner.request).batches[0].setup), []).append(winner.name)
    for text, names in sharing.items():
        yield f"For {listed(names)}: {text}" if text and len(sharing) > 1 else text


def headline(best: pd.DataFrame, alone: pd.DataFrame, goal: Goal, tunings: Sequence[Tuning]) -> pd.DataFrame:
    settings = [
        describe({key.removeprefix("policy."): best[key][at] for key in tuning.ranges}) or None
        for at, tuning in enumerate(tunings)
    ]
    outcomes = BY_CLASS if "expected_cost" in goal.metrics else ("team_accuracy", "score")
    shown = dict.fromkeys([*goal.watched, *outcomes, goal.workload])
    status = ["constraints"] if goal.constraints else []
    if any(best["never_acts"]):
        status.append("never_acts")
    if "empirical_agrees" in best:
        status.append("empirical_agrees")
    table = pd.concat([best.assign(settings=settings), distinct_members(alone)], ignore_index=True)
    return table.loc[:, ["condition", "settings", *shown, *status]]
