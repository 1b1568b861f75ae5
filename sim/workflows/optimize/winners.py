"""Tunes each condition, then scores the winners and the front again on people that the search never met."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...config.options import is_number
from ...config.overrides import as_text
from ...config.request import Request
from ...engine.streams import subkey
from ...execution.sweep import sweep_in_memory
from ...experiments.comparing import AS_GIVEN, ComparisonJob, PairedPlanBuilder
from ...experiments.conditions import describe
from ...experiments.idleness import idleness
from ...experiments.points import plan_with
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...progress import console, silently
from ...reports import lazy_report
from ...reports.formats import format_interval, listed
from ...stats import margin
from .goals import Goal, Tuning
from .search import evaluate, on_front, search, violation

MOST_ON_FRONT = 16


def _fresh(request: Request) -> Request:
    seed = int(subkey(request.options["seed"], "fresh")[0] >> np.uint64(11))
    return request.overriding({"seed": seed, "people": request.options["fresh_people"]})


def _paired(own: Request, other: Request, metric: str) -> tuple[pd.DataFrame, float, float]:
    """The metrics of one cell, its difference from another in one metric, and that difference's margin."""
    cells = PairedPlanBuilder()
    cells.add_plan(plan_with(own), ["tuned"], AS_GIVEN, plan_with(other).batches[0].setup)
    result = sweep_in_memory(own, cells.plan(), ComparisonJob())
    assert result.shards is not None
    rows = result.shards.read("_contrasts").to_pandas().set_index(["block", "trait", "metric"]).sort_index()
    difference, half = rows.loc[[("", "", metric)], ["difference", "margin"]].iloc[0]
    return result["summary"].drop(columns=["condition", "variant"]), difference, half


def _winner(tuning: Tuning, goal: Goal, candidates: pd.DataFrame) -> tuple[dict[str, Any], Request]:
    settings = {key: candidates[key].iloc[0].item() for key in tuning.ranges}
    untuned = _fresh(tuning.untuned)
    tuned = untuned.overriding(settings)
    fresh, gain, half = _paired(tuned, untuned, goal.metric)
    row = {
        "condition": tuning.name,
        **settings,
        "constraints": _constraint_status(fresh, goal, tuned.options["people"]),
        "never_acts": bool(_idleness(tuned, fresh.iloc[0])),
        "in_search": candidates[goal.metric].iloc[0],
        "gain": gain,
        "gain_lo": gain - half,
        "gain_hi": gain + half,
        "effort": 1 - fresh["reliance"].iloc[0],
        **fresh.iloc[0],
    }
    return row, tuned


def _idleness(request: Request, metrics: Any) -> str:
    return idleness(plan_with(request).batches[0].setup.scenario, metrics)


def _idle_notes(rows: Sequence[dict[str, Any]], tuned: Sequence[Request]) -> Iterator[str]:
    for row, request in zip(rows, tuned, strict=True):
        if never := _idleness(request, row):
            yield f"{row['condition']}: with these settings the policy {never}, so it is not ranked."


def _constraint_status(fresh: pd.DataFrame, goal: Goal, people: int) -> str:
    if not goal.constraints:
        return "none"
    errors = margin(1, people)
    if not violation(fresh, goal, errors)[0]:
        return "met"
    return "missed" if violation(fresh, goal, -errors)[0] else "unclear"


def _front(tuning: Tuning, candidates: pd.DataFrame) -> pd.DataFrame:
    front = on_front(candidates)
    # Evenly along the effort axis, since the search crowds around its winner.
    marks = np.linspace(front["effort"].min(), front["effort"].max(), MOST_ON_FRONT)
    front = front.iloc[np.unique(np.searchsorted(front["effort"], marks).clip(max=len(front) - 1))]
    return evaluate(_fresh(tuning.untuned), {key: front[key].tolist() for key in tuning.ranges})


def _joined(tables: Sequence[pd.DataFrame], keys: Sequence[str], goal: Goal) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    metrics = [column for name in goal.metrics for column in (name, f"{name}_se")]
    own = [column for column in table if column not in ("condition", *keys, *metrics)]
    return table.loc[:, ["condition", *keys, *own, *metrics]]


def _remark(tuning: Tuning, goal: Goal, row: dict[str, Any], people: int) -> str:
    settings = describe({key: row[key] for key in tuning.ranges})
    half = margin(row[f"{goal.metric}_se"], people)
    if np.isnan(half):
        return f"{tuning.name}: {goal.metric} is undefined here, so nothing was tuned."
    outcome = f"{goal.metric} is {row[goal.metric]:.4f} ± {half:.4f} on fresh people"
    if settings:
        change = format_interval(row["gain"], row["gain_hi"] - row["gain"])
        outcome += f", a change of {change} from the untuned settings"
        if not (row["gain_lo"] > 0 or row["gain_hi"] < 0):
            outcome += ", which is not clear"
        elif goal.sign * row["gain"] < 0 and goal.constraints:
            outcome += " (which ignore the constraints)"
    limits = listed([f"{c} ({row[c.metric]:.4f})" for c in goal.constraints] or [""])
    if row["constraints"] == "missed":
        closest = f" The closest is {settings}." if settings else ""
        return f"{tuning.name}: nothing was found that keeps {limits}.{closest}"
    kept = {"none": "", "met": f" It keeps {limits}.", "unclear": f" It may or may not keep {limits}."}
    start = f"with {settings}," if settings else "there is nothing to tune, and"
    return f"{tuning.name}: {start} {outcome}.{kept[row['constraints']]}"


def _overall(goal: Goal, rows: Sequence[dict[str, Any]], tuned: Sequence[Request]) -> list[str]:
    """Among several conditions, the leader is compared with each of the others on the fresh people."""
    kept = [at for at, row in enumerate(rows) if row["constraints"] in ("none", "met")]
    eligible = [at for at in kept if not rows[at]["never_acts"]]
    if len(eligible) < 2:
        return []
    leader, *rivals = sorted(eligible, key=lambda at: -goal.sign * np.nan_to_num(rows[at][goal.metric]))
    leads = {rows[at]["condition"]: _paired(tuned[leader], tuned[at], goal.metric)[1:] for at in rivals}
    name = rows[leader]["condition"]
    if tied := [rival for rival, (lead, half) in leads.items() if not goal.sign * lead > half]:
        return [f"With the settings found, {name} is not clearly ahead of {listed(tied)}."]
    rival, lead = next(iter(leads.items()))
    return [
        f"With the settings found, {name} leads on {goal.metric}: {format_interval(*lead)} against {rival}. "
        "The interval does not cover what a longer search might find."
    ]


def _headline(best: pd.DataFrame, goal: Goal, tunings: Sequence[Tuning]) -> pd.DataFrame:
    settings = [
        describe({key.removeprefix("policy."): best[key][at] for key in tuning.ranges}) or None
        for at, tuning in enumerate(tunings)
    ]
    constrained = [constraint.metric for constraint in goal.constraints]
    has_classes = "expected_cost" in goal.metrics
    outcomes = ["expected_cost", "sensitivity", "specificity"] if has_classes else ["team_accuracy", "score"]
    shown = dict.fromkeys([goal.metric, *constrained, *outcomes, "ask_rate", "effort"])
    status = ["constraints"] if constrained else []
    if any(best["never_acts"]):
        status.append("never_acts")
    return best.assign(settings=settings).loc[:, ["condition", "settings", *shown, *status]]


def _as_conditions(best: pd.DataFrame, tunings: Sequence[Tuning]) -> pd.DataFrame:
    """The winners as a table that `compare conditions=` takes."""
    rows = []
    for at, one in enumerate(tunings):
        chosen = {key: value if is_number(value) else as_text(value) for key, value in one.chosen.items()}
        name = f"tuned {one.name}" if one.ranges else one.name
        rows.append({"condition": name, **chosen, **{key: best[key][at] for key in one.ranges}})
    return pd.DataFrame(rows)


def _hints(goal: Goal, tunings: Sequence[Tuning], best: pd.DataFrame) -> Iterator[str]:
    if left := list(dict.fromkeys(key for tuning in tunings for key in tuning.too_wide)):
        yield f"Not tuned, for want of a range: {listed(left)}. Give one as {left[0]}='interval(LOW,HIGH)'."
    unpriced, words = best["team_accuracy"], "team accuracy"
    if "expected_cost" in goal.metrics:
        unpriced, words = 1 - best["expected_cost"], "1 − expected cost"
    if goal.metric == "value" and not goal.constraints and np.allclose(best["value"], unpriced):
        yield f"Effort is free here, so value is {words}. Price it with costs.ask or costs.override."


def tune(request: Request, goal: Goal, tunings: Sequence[Tuning]) -> Result:
    for tuning in tunings:
        ComparisonJob().prepare(plan_with(tuning.untuned).batches[0])
    keys = list(dict.fromkeys(key for tuning in tunings for key in tuning.ranges))
    with Output(request) as output:
        result, tried, fronts, winners = output.result, [], [], []
        for tuning in tunings:
            console.print(f"tuning {tuning.name}")
            with silently():
                candidates = search(tuning, goal)
                tried.append(candidates.assign(condition=tuning.name))
                fronts.append(_front(tuning, candidates).assign(condition=tuning.name))
                winners.append(_winner(tuning, goal, candidates))
        rows, tuned = zip(*winners, strict=True)
        for name, tables in (("best", [pd.DataFrame(rows)]), ("front", fronts), ("candidates", tried)):
            output.save(name, _joined(tables, keys, goal))
        output.save("winners", _as_conditions(result["best"], tunings))
        result.headline, people = _headline(result["best"], goal, tunings), request.options["fresh_people"]
        result.notes += [_remark(one, goal, row, people) for one, row in zip(tunings, rows, strict=True)]
        result.notes += _idle_notes(rows, tuned)
        with silently():
            result.notes += _overall(goal, rows, tuned)
        result.notes += _hints(goal, tunings, result["best"])
        output.report("A policy tuned on simulated people", lazy_report(__package__, result, goal, tunings))
    return result
