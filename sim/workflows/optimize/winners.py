"""Tunes each condition, then scores the winners and the front again on people that the search never met."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ...config.options import is_number
from ...config.overrides import as_text
from ...config.request import Request
from ...experiments.comparing import ComparisonJob
from ...experiments.conditions import describe
from ...experiments.draws import check_draws, hanging
from ...experiments.empirical_people import not_run
from ...experiments.points import plan_with
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...progress import console, silently
from ...reports import lazy_report
from ...reports.formats import format_interval, listed
from ...stats import margin
from .goals import Goal, Tuning
from .scoring import Winner, contenders, draws_of, fresh, ranked
from .search import best_settings, evaluate, on_front, search
from .second_opinion import Opinion, for_empirical_people, opinion

MOST_ON_FRONT = 16


def _front(tuning: Tuning, candidates: pd.DataFrame) -> pd.DataFrame:
    front = on_front(candidates)
    # Evenly along the effort axis, since the search crowds around its winner.
    marks = np.linspace(front["effort"].min(), front["effort"].max(), MOST_ON_FRONT)
    front = front.iloc[np.unique(np.searchsorted(front["effort"], marks).clip(max=len(front) - 1))]
    return evaluate(fresh(tuning.untuned), {key: front[key].tolist() for key in tuning.ranges})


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


def _overall(goal: Goal, winners: list[Winner], opinions: Sequence[Opinion]) -> tuple[str | None, list[str]]:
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
    if "empirical_agrees" in best:
        status.append("empirical_agrees")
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


def _notes(
    goal: Goal, tunings: Sequence[Tuning], winners: Sequence[Winner], opinions: Sequence[Opinion]
) -> Iterator[str]:
    for tuning, one, second in zip_longest(tunings, winners, opinions):
        remark = _remark(tuning, goal, one.row, one.request.options["people"]) + hanging(one.gain.hangs_on)
        if second and (second.objections or (tuning.ranges and one.constraints != "missed")):
            remark += f" {second.remark}"
        yield remark
    for one in winners:
        if one.idle:
            yield f"{one.name}: with these settings the policy {one.idle}, so it is not ranked."


def tune(request: Request, goal: Goal, tunings: Sequence[Tuning]) -> Result:
    seconds = for_empirical_people(tunings) if request.options["cautious"] else ""
    reason, seconds = (seconds, []) if isinstance(seconds, str) else ("", seconds)
    draws = draws_of(*(tuning.untuned for tuning in (*tunings, *seconds)))
    check_draws(request, used=bool(draws.sources))
    for tuning in (*tunings, *seconds):
        ComparisonJob().prepare(plan_with(tuning.untuned).batches[0])
    keys = list(dict.fromkeys(key for tuning in tunings for key in tuning.ranges))
    with Output(request) as output:
        result, tried, fronts, winners, opinions = output.result, [], [], [], []
        for tuning, second in zip_longest(tunings, seconds):
            console.print(f"tuning {tuning.name}")
            with silently():
                candidates = search(tuning, goal)
                tried.append(candidates.assign(condition=tuning.name))
                fronts.append(_front(tuning, candidates).assign(condition=tuning.name))
                winners.append(
                    Winner.of(tuning.name, tuning.untuned, best_settings(tuning, candidates), goal)
                )
                if second:
                    opinions.append(opinion(second, goal, winners[-1]))
        with silently():
            leader, overall = _overall(goal, winners, opinions)
        best = pd.DataFrame([one.row for one in winners])
        at = list(best).index("gain")
        best.insert(at, "in_search", [candidates[goal.metric].iloc[0] for candidates in tried])
        best["leads"] = best["condition"] == leader
        if opinions:
            best["empirical_agrees"] = [not own.objections for own in opinions]
            output.save("empirical", _joined([pd.DataFrame([own.row for own in opinions])], keys, goal))
        for name, tables in (("best", [best]), ("front", fronts), ("candidates", tried)):
            output.save(name, _joined(tables, keys, goal))
        output.save("winners", _as_conditions(result["best"], tunings))
        result.headline = _headline(result["best"], goal, tunings)
        result.notes += [*_notes(goal, tunings, winners, opinions), *overall, *not_run(reason)]
        result.notes += _hints(goal, tunings, result["best"])
        fill = lazy_report(__package__, result, goal, tunings, draws.covered(second_opinion=bool(seconds)))
        output.report("A policy tuned on simulated people", fill)
    return result
