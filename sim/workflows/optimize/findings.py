"""What a tuning found, in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....scenarios.classes import Classes
from ....scenarios.schedule import numbers
from ...config.conditions import describe
from ...config.derived_plans import plan_with
from ...config.plan import notes_on_inputs
from ...contrasts.attainable import SHARE, ceiling_finding, unpriced_work
from ...engine.setup import Setup
from ...io.folders.output import Output
from ...notes import Detail, Finding
from ...predictive.new_studies import depends_on_assumed
from ...progress import silently
from ...reports import lazy_report
from ...reports.formats import format_interval, listed, sentences
from ...stats import margin
from .goals import Goal, Tuning
from .saving import save_policies
from .scoring import Winner, contenders, in_order, rank
from .tables import distinct_members, headline, tuning_tables
from .winners import Search, TunedCondition

FEW_SETTINGS = 2
"""Of a policy with more, only the table gives them, and only the page says which make no difference."""


def _on_fresh_people(goal: Goal, row: dict[str, Any], margin: float) -> str:
    places = int(np.clip(np.ceil(-np.log10(margin or 1)), 3, 9))
    return f"{goal.metric} is {row[goal.metric]:.{places}f} ± {margin:.{places}f} on fresh people"


def _gain(goal: Goal, row: dict[str, Any]) -> str:
    interval = format_interval(row["gain"], row["gain_hi"] - row["gain"])
    change = f"a change of {interval} from the untuned settings"
    if goal.sign * row["gain"] < 0 and goal.constraints:
        return f"{change}, which were not held to the constraints"
    if not (row["gain_lo"] > 0 or row["gain_hi"] < 0):
        return f"{change}, and so perhaps none"
    return change


def _outcome(tuning: Tuning, goal: Goal, winner: Winner) -> str:
    """Says which settings won, how well they do, and whether they keep the constraints."""
    row, name = winner.row, tuning.name
    settings = describe({key: row[key] for key in tuning.ranges})
    half_width = margin(row[f"{goal.metric}_se"], winner.request.options["people"])
    if np.isnan(half_width):
        return f"{name}: {goal.metric} is undefined here, so nothing was tuned."
    limits = listed([f"{limit} ({row[limit.metric]:.3g})" for limit in goal.constraints] or [""])
    if winner.constraints == "missed":
        closest = f"The closest is {settings}." if settings else ""
        return sentences(f"{name}: nothing was found that keeps {limits}.", closest)
    level = _on_fresh_people(goal, row, half_width)
    kept = {"none": "", "met": f"It keeps {limits}.", "unclear": f"It may or may not keep {limits}."}
    if settings:
        settings = settings if len(tuning.ranges) <= FEW_SETTINGS else "the settings in the table"
        return sentences(f"{name}: with {settings}, {level}, {_gain(goal, row)}.", kept[winner.constraints])
    return sentences(f"{name}: there is nothing to tune, and {level}.", kept[winner.constraints])


def _overall(goal: Goal, tuned: Sequence[TunedCondition]) -> tuple[str | None, str]:
    """Returns the condition that is clearly the best for every population that was run, and a paragraph."""
    winners = [condition.winner for condition in tuned]
    if len(contenders(winners)) < 2:
        return None, ""
    given = rank(goal, winners)
    best, said = given.best, [f"With the settings found, {given.clause}."]
    if rescored := [condition.empirical.winner for condition in tuned if condition.empirical]:
        empirical = rank(goal, rescored)
        if empirical.best != given.best:
            population = plan_with(winners[0].request).batches[0].choices["population"]
            best = None
            said = [
                "With the settings found, the best depends on who the people are.",
                f"With the {population} population, {given.clause}.",
            ]
        said.append(f"With empirical people, {empirical.clause}.")
    longer = "The interval does not cover what a longer search might find." if best else ""
    return best, sentences(*said, depends_on_assumed(given.hangs_on), longer)


def _on_condition(condition: TunedCondition, goal: Goal, is_leading: bool) -> list[str]:
    """Says how a condition's winner does. Of one that trails, the terminal gets only what is against it."""
    tuning, winner, empirical = condition.tuning, condition.winner, condition.empirical
    said = [
        _outcome(tuning, goal, winner),
        depends_on_assumed(winner.gain.hangs_on),
        *(condition.idle_settings if len(tuning.ranges) <= FEW_SETTINGS else ()),
    ]
    was_tuned = tuning.ranges and winner.constraints != "missed" and not np.isnan(winner.gain.difference)
    objections = empirical.objections if empirical else []
    remark = empirical.remark if empirical and (objections or was_tuned) else ""
    idle = f"With these settings the policy {winner.idle}, so it is not ranked." if winner.idle else ""
    if is_leading or idle or winner.constraints in ("missed", "unclear"):
        return [Finding(sentences(*said, remark, idle))]
    if objections:
        against = f"The result for {tuning.name} depends on who the people are: with empirical people"
        return [Detail(sentences(*said)), Finding(f"{against}, {listed(objections)}.")]
    return [Detail(sentences(*said, remark))]


def _against_members(goal: Goal, alone: pd.DataFrame) -> str:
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


def _prices(goal: Goal, setup: Setup) -> str:
    prices = {"each ask": setup.ask_cost, "each override": setup.override_cost}
    charged = [f"{cost:g} for {name}" for name, price in prices.items() if (cost := np.max(numbers(price)))]
    classes = dict.fromkeys(block.classes for block in setup.scenario.scored if block.classes)
    unpriced = "1 − the expected cost of errors per case" if classes else "team accuracy"
    value = f"Value is {unpriced}, less {listed(charged)}." if charged else f"Value is {unpriced}."
    if not charged:
        value += " The person's work is free, unless you price it, as with costs.ask=0.1."
    return " ".join([*map(_errors, classes), *([value] if "value" in goal.watched else [])])


def _costs(goal: Goal, setups: dict[str, Setup]) -> Iterator[str]:
    """Describes the costs that were used: once, or for each set of conditions that share them."""
    sharing: dict[str, list[str]] = {}
    for name, setup in setups.items():
        sharing.setdefault(_prices(goal, setup), []).append(name)
    for text, names in sharing.items():
        yield f"For {listed(names)}: {text}" if text and len(sharing) > 1 else text


def _untuned(tunings: Sequence[Tuning]) -> Iterator[str]:
    if left := list(dict.fromkeys(key for tuning in tunings for key in tuning.too_wide)):
        yield f"Not tuned, for want of a range: {listed(left)}. Give one as {left[0]}='interval(LOW,HIGH)'."


def conclude(output: Output, search: Search, tuned: Sequence[TunedCondition]) -> None:
    """Saves the tables of the tuned conditions, and states which settings won."""
    goal, result = search.goal, output.result
    with silently():
        leader, overall = _overall(goal, tuned)
    for name, table in tuning_tables(tuned, goal, leader).items():
        output.save(name, table)
    winners = [condition.winner for condition in tuned]
    leading = in_order(contenders(winners), goal)[:1]
    setups = {winner.name: plan_with(winner.request).batches[0].setup for winner in winners}
    findings: list[str] = [Finding(overall)]
    for condition in tuned:
        findings += _on_condition(condition, goal, not leading or condition.winner is leading[0])
    findings += [Finding(ceiling_finding(winner.name, goal.gain_metric, winner.row)) for winner in leading]
    details = [Detail(sentences(_against_members(goal, result["alone"]), *_costs(goal, setups)))]
    details += [
        Detail(sentences(f"On {condition.tuning.name}:", *condition.idle_settings))
        for condition in tuned
        if condition.idle_settings and len(condition.tuning.ranges) > FEW_SETTINGS
    ]
    next_steps = list(save_policies(output.folder, winners, goal)) if output.folder else []
    covered = search.draws.covered(with_rerun=bool(search.rerun.work))
    table = headline(result["best"], result["alone"], goal, search.tunings)
    output.conclude(
        "A policy tuned on simulated people",
        headline=table.drop(columns=SHARE),
        notes=[
            *findings,
            *details,
            *notes_on_inputs(setups.values()),
            *unpriced_work(setups),
            *search.rerun.cautions,
            *_untuned(search.tunings),
            *next_steps,
        ],
        fill_page=lazy_report(__package__, result, goal, search.tunings, covered, table),
    )
