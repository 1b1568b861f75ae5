"""Sets two choices of settings against each other, on people that the search never met."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...config.derived_plans import plan_with
from ...config.request import Request
from ...contrasts.attainable import effort, share_of_gain
from ...contrasts.group_sums import GroupSums
from ...contrasts.idle_policies import idleness
from ...contrasts.job import ALONE, AS_GIVEN, CEILING, ComparisonJob, PairedPlanBuilder
from ...contrasts.levels import CONTRAST_KEYS, drawn_differences
from ...engine.streams import subkey
from ...execution.sweep import sweep_in_memory
from ...predictive.new_studies import Draws, draws_margin
from ...reports.formats import format_interval, listed
from ...stats import margin
from .goals import Goal
from .search import violation

BY_CLASS = ("expected_cost", "sensitivity", "specificity")
TUNED, RIVAL = "tuned", "rival"


class Lead(NamedTuple):
    """One request's metric minus another's, on the same people."""

    summary: pd.DataFrame
    """The one row of the first request's metrics."""
    difference: float
    margin: float
    hangs_on: list[str]
    """The assumed parameters that move the difference more than luck does."""
    alone: list[dict[str, Any]]
    """A row for each member without the other, under the first request."""
    attainable: dict[str, float]
    """Its ceiling, and its share of the attainable gain with an interval."""

    def __str__(self) -> str:
        return format_interval(self.difference, self.margin)

    def is_clear(self, goal: Goal) -> bool:
        return bool(goal.sign * self.difference > self.margin)


def on_fresh_people(request: Request) -> Request:
    """Returns the same request on `fresh_people` others, whom the search never met."""
    seed = int(subkey(request.options["seed"], "fresh")[0] >> np.uint64(11))
    return request.overriding({"seed": seed, "people": request.options["fresh_people"]})


def _alone(member: str, measured: dict[Any, Any]) -> dict[str, Any]:
    """Returns the team's metrics that a member also has alone.

    Neither then pays for asks or overrides.
    """
    who = ALONE[member]
    works = float(who == "human")
    shared = {
        name: measured[f"{who}_{name}"]
        for name in ("team_accuracy", "score", "value", *BY_CLASS)
        if f"{who}_{name}" in measured
    }
    workloads = {
        "effort": works,
        "handover_rate": works,
        "reliance": 1 - works,
        "ask_rate": np.nan if works else 0.0,
    }
    return {"member": member, **shared, **{k: v for k, v in workloads.items() if k in (*measured, "effort")}}


def _attainable(groups: pd.DataFrame, people: int, draws: Draws, metric: str) -> dict[str, float]:
    """Returns the columns of `share_of_gain`, from one cell's sums over groups of people in each variant."""
    given: Any = groups.loc[AS_GIVEN]
    step, unlike = given[f"{metric}_step"] / people, np.full(1, np.nan)

    def sums_of(column: str) -> GroupSums:
        drawn = np.hstack(list(groups.loc[draws.names, column]))[None] / draws.people if draws.count else None
        return GroupSums.of(given[column][None], people, step, unlike, drawn)

    columns = (metric, *(f"{who}_{metric}" for who in (*ALONE.values(), CEILING)))
    return {name: float(values[0]) for name, values in share_of_gain(*map(sums_of, columns)).items()}


def lead(tuned: Request, rival: Request, goal: Goal) -> Lead:
    """Returns `tuned` minus `rival` on the goal. The margin covers Monte Carlo error and any draws."""
    cells, batches = PairedPlanBuilder(), [plan_with(request).batches[0] for request in (tuned, rival)]
    draws = Draws.of(batches, tuned.options["draws"])
    ours, theirs = (
        [batch.setup, *draws.setups(request, batch)]
        for request, batch in zip((tuned, rival), batches, strict=True)
    )
    for name, setup, baseline in zip([AS_GIVEN, *draws.names], ours, theirs, strict=True):
        cells.add(replace(batches[0], setup=setup), [TUNED], name, baseline)
        if name != AS_GIVEN:
            cells.add(replace(batches[1], setup=baseline), [RIVAL], name, baseline)
    result = sweep_in_memory(tuned, cells.plan(), ComparisonJob())
    assert result.shards is not None
    goal_key, drawn, hangs_on = ("", "", "", goal.metric), [], []
    contrasts = result.shards.read("_contrasts").to_pandas().set_index(CONTRAST_KEYS)
    difference, monte_carlo_margin = contrasts.loc[goal_key, ["difference", "margin"]]
    if draws.count:
        levels = result.shards.read("_levels").to_pandas()
        drawn = list(drawn_differences(levels, RIVAL, draws.names).loc[TUNED, *goal_key])
    spread = float(draws_margin(np.array(drawn))) if drawn else 0.0
    if spread > monte_carlo_margin:
        hangs_on = draws.hangs_on(ours[2:], np.array(drawn[1:]))
    summary = result["summary"].drop(columns=["condition", "variant"])
    groups = result.shards.read("_groups").to_pandas().set_index(["condition", "variant"]).loc[TUNED]
    sums = groups.loc[AS_GIVEN]
    outcomes = {name: sums[name].sum() / ours[0].people for name in sums.index}
    alone = [_alone(member, {**summary.iloc[0], **outcomes}) for member in ALONE]
    attainable = _attainable(groups, ours[0].people, draws, goal.gain_metric)
    return Lead(summary, difference, float(np.hypot(monte_carlo_margin, spread)), hangs_on, alone, attainable)


def constraint_status(summary: pd.DataFrame, goal: Goal, people: int) -> str:
    """Says whether the constraints are clearly `met`, clearly `missed` or `unclear`, or there are `none`."""
    if not goal.constraints:
        return "none"
    errors = margin(1, people)
    if not violation(summary, goal, errors)[0]:
        return "met"
    return "missed" if violation(summary, goal, -errors)[0] else "unclear"


class Winner(NamedTuple):
    """One condition's tuned settings, on fresh people."""

    name: str
    settings: dict[str, Any]
    request: Request
    gain: Lead
    """Over the untuned settings."""
    constraints: str
    idle: str
    effort: float
    foresees: bool
    """Whether its policy sees the outcome, as no real one can."""

    @classmethod
    def of(cls, name: str, untuned: Request, settings: dict[str, Any], goal: Goal) -> "Winner":
        untuned = on_fresh_people(untuned)
        tuned = untuned.overriding(settings)
        gain = lead(tuned, untuned, goal)
        status = constraint_status(gain.summary, goal, tuned.options["people"])
        scenario, metrics = plan_with(tuned).batches[0].setup.scenario, gain.summary.iloc[0]
        foresees = any(block.policy.model.declared("SEES_OUTCOME") for block in scenario.scored)
        idle, works = idleness(scenario, metrics), effort(metrics, scenario)
        return cls(name, settings, tuned, gain, status, idle, works, foresees)

    @property
    def row(self) -> dict[str, Any]:
        difference, half = self.gain.difference, self.gain.margin
        return {
            "condition": self.name,
            **self.settings,
            "constraints": self.constraints,
            "never_acts": bool(self.idle),
            "gain": difference,
            "gain_lo": difference - half,
            "gain_hi": difference + half,
            "effort": self.effort,
            **self.gain.attainable,
            **self.gain.summary.iloc[0],
        }


def contenders(winners: list[Winner]) -> list[Winner]:
    """Returns the winners that keep the constraints, and whose policy acts and cannot see the outcome."""
    kept = [winner for winner in winners if winner.constraints in ("none", "met")]
    return [winner for winner in kept if not (winner.idle or winner.foresees)]


def in_order(winners: list[Winner], goal: Goal) -> list[Winner]:
    """Returns the winners from the best to the worst."""
    return sorted(winners, key=lambda winner: -goal.sign * np.nan_to_num(winner.row[goal.metric]))


class Ranking(NamedTuple):
    """How the conditions' winners stand to each other."""

    best: str | None
    """The clear leader, if there is one."""
    clause: str
    """The same in words."""
    hangs_on: list[str]
    """The assumed parameters that move the narrowest lead."""


def rank(goal: Goal, winners: list[Winner]) -> Ranking:
    """Sets the best of the winners against each of the others, on the same fresh people."""
    eligible = contenders(winners)
    if not eligible:
        return Ranking(None, "no condition both acts and keeps any constraints", [])
    if len(eligible) == 1:
        return Ranking(eligible[0].name, f"only {eligible[0].name} both acts and keeps any constraints", [])
    leader, *rivals = in_order(eligible, goal)
    leads = {rival.name: lead(leader.request, rival.request, goal) for rival in rivals}
    if tied := [name for name, gap in leads.items() if not gap.is_clear(goal)]:
        return Ranking(None, f"{leader.name} is not clearly ahead of {listed(tied)}", leads[tied[0]].hangs_on)
    runner_up = rivals[0].name
    clause = f"{leader.name} leads on {goal.metric}: {leads[runner_up]} against {runner_up}"
    return Ranking(leader.name, clause, leads[runner_up].hangs_on)
