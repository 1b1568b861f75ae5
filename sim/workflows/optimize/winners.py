"""Tunes each condition, then scores the winners and the front again on people that the search never met."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from ...config.derived_plans import plan_with
from ...config.options import is_number
from ...config.overrides import as_text
from ...config.request import Request
from ...contrasts.empirical_people import not_run
from ...contrasts.job import ComparisonJob
from ...contrasts.population_draws import check_draws
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...progress import console, silently
from ...reports import lazy_report
from ...reports.formats import listed
from . import findings
from .goals import Axis, Goal, Tuning
from .precision import idle_settings, rounded_search
from .scoring import Winner, draws_of, fresh
from .search import best_settings, evaluate, on_front
from .second_opinion import for_empirical_people, opinion

MOST_ON_FRONT = 16


def _front(tuning: Tuning, goal: Goal, candidates: pd.DataFrame) -> pd.DataFrame:
    across = goal.against[0]
    front = on_front(candidates, across, Axis(goal.metric, goal.sign))
    if front.empty:  # as where a metric is undefined
        front = candidates.iloc[:1]
    # Evenly along the axis, since the search crowds around its winner.
    places = -across.sign * front[across.metric].to_numpy()
    marks = np.linspace(places[0], places[-1], MOST_ON_FRONT)
    front = front.iloc[np.unique(np.searchsorted(places, marks).clip(max=len(front) - 1))]
    return evaluate(fresh(tuning.untuned), {key: front[key].tolist() for key in tuning.ranges})


def _joined(tables: Sequence[pd.DataFrame], keys: Sequence[str], goal: Goal) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    metrics = [column for name in goal.metrics for column in (name, f"{name}_se")]
    own = [column for column in table if column not in ("condition", *keys, *metrics)]
    return table.loc[:, ["condition", *keys, *own, *metrics]]


def _as_conditions(best: pd.DataFrame, tunings: Sequence[Tuning]) -> pd.DataFrame:
    """The winners as a table that `compare conditions=` takes."""
    rows = []
    for at, one in enumerate(tunings):
        chosen = {key: value if is_number(value) else as_text(value) for key, value in one.chosen.items()}
        name = f"tuned {one.name}" if one.ranges else one.name
        rows.append({"condition": name, **chosen, **{key: best[key][at] for key in one.ranges}})
    return pd.DataFrame(rows)


def _untuned(tunings: Sequence[Tuning]) -> Iterator[str]:
    if left := list(dict.fromkeys(key for tuning in tunings for key in tuning.too_wide)):
        yield f"Not tuned, for want of a range: {listed(left)}. Give one as {left[0]}='interval(LOW,HIGH)'."


def tune(request: Request, goal: Goal, tunings: Sequence[Tuning]) -> Result:
    seconds = for_empirical_people(tunings) if request.options["cautious"] else ""
    reason, seconds = (seconds, []) if isinstance(seconds, str) else ("", seconds)
    draws = draws_of(*(tuning.untuned for tuning in (*tunings, *seconds)))
    check_draws(request, used=bool(draws.sources))
    for tuning in (*tunings, *seconds):
        ComparisonJob().prepare(plan_with(tuning.untuned).batches[0])
    keys = list(dict.fromkeys(key for tuning in tunings for key in tuning.ranges))
    with Output(request) as output:
        result, tried, fronts, winners, opinions, remarks = output.result, [], [], [], [], []
        for tuning, second in zip_longest(tunings, seconds):
            console.print(f"tuning {tuning.name}")
            with silently():
                candidates = rounded_search(tuning, goal)
                tried.append(candidates.assign(condition=tuning.name))
                fronts.append(_front(tuning, goal, candidates).assign(condition=tuning.name))
                winners.append(
                    Winner.of(tuning.name, tuning.untuned, best_settings(tuning, candidates), goal)
                )
                if second:
                    opinions.append(opinion(second, goal, winners[-1]))
                idle = list(idle_settings(tuning, goal, candidates))
                remarks.append(
                    findings.remark(tuning, goal, winners[-1], opinions[-1] if second else None, idle)
                )
        with silently():
            leader, overall = findings.overall(goal, winners, opinions)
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
        alone = pd.DataFrame({"condition": one.name, **row} for one in winners for row in one.gain.alone)
        alone = alone.filter(["condition", "member", "effort", *goal.metrics])
        output.save("alone", alone)
        result.headline = findings.headline(result["best"], alone, goal, tunings)
        context = " ".join(
            filter(None, [findings.against_members(goal, alone), *findings.costs(goal, winners)])
        )
        finding = [*remarks, *overall, *filter(None, [context])]
        result.notes += [*finding, *not_run(reason), *_untuned(tunings)]
        covered = draws.covered(second_opinion=bool(seconds))
        fill = lazy_report(__package__, result, goal, tunings, [*overall, *remarks, context], covered)
        output.report("A policy tuned on simulated people", fill)
    return result
