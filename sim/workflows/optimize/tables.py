"""The tables of `optimize`, from its tuned conditions."""

from collections.abc import Sequence

import pandas as pd

from ...config.conditions import describe
from ...config.options import is_number
from ...config.overrides import as_text
from ...contrasts.attainable import SHARE
from .goals import Goal, Tuning
from .scoring import BY_CLASS
from .winners import TunedCondition


def tuning_tables(tuned: Sequence[TunedCondition], goal: Goal, leader: str | None) -> dict[str, pd.DataFrame]:
    """Returns the tables that `OptimizeResult` lists, by name. `leader` is the clearly best condition."""
    tunings = [condition.tuning for condition in tuned]
    keys = list(dict.fromkeys(key for tuning in tunings for key in tuning.ranges))
    best = pd.DataFrame([condition.winner.row for condition in tuned])
    in_search = [condition.candidates[goal.metric].iloc[0] for condition in tuned]
    best.insert(list(best).index("gain"), "in_search", in_search)
    best["leads"] = best["condition"] == leader

    tables = {}
    if checks := [condition.empirical for condition in tuned if condition.empirical]:
        best["empirical_agrees"] = [not check.objections for check in checks]
        tables["empirical"] = _joined([pd.DataFrame([check.row for check in checks])], keys, goal)
    tables["best"] = _joined([best], keys, goal)
    tables["front"] = _joined([condition.front for condition in tuned], keys, goal)
    tables["candidates"] = _joined([condition.candidates for condition in tuned], keys, goal)
    tables["winners"] = _as_conditions(tables["best"], tunings)
    winners = [condition.winner for condition in tuned]
    alone = pd.DataFrame({"condition": winner.name, **row} for winner in winners for row in winner.gain.alone)
    tables["alone"] = alone.filter(["condition", "member", "effort", *goal.metrics])
    return tables


def _joined(tables: Sequence[pd.DataFrame], keys: Sequence[str], goal: Goal) -> pd.DataFrame:
    """Stacks the tables, with the tuned settings in the first columns and the metrics in the last."""
    table = pd.concat(tables, ignore_index=True)
    metrics = [column for name in goal.metrics for column in (name, f"{name}_se")]
    others = [column for column in table if column not in ("condition", *keys, *metrics)]
    return table.loc[:, ["condition", *keys, *others, *metrics]]


def _as_conditions(best: pd.DataFrame, tunings: Sequence[Tuning]) -> pd.DataFrame:
    """Returns the winners as a table that `compare conditions=` takes."""
    rows = []
    for at, tuning in enumerate(tunings):
        chosen = {key: value if is_number(value) else as_text(value) for key, value in tuning.chosen.items()}
        name = f"tuned {tuning.name}" if tuning.ranges else tuning.name
        settings = {key: best[key][at] for key in (*tuning.ranges, *tuning.estimated)}
        rows.append({"condition": name, **chosen, **settings})
    return pd.DataFrame(rows)


def distinct_members(alone: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each member, named for its condition only where the conditions differ in it."""
    rows = alone.loc[~alone.drop(columns="condition").round(9).duplicated()]
    named = rows["member"].where(
        ~rows["member"].duplicated(keep=False), rows["member"] + " (" + rows["condition"] + ")"
    )
    return rows.assign(condition=named)


def headline(best: pd.DataFrame, alone: pd.DataFrame, goal: Goal, tunings: Sequence[Tuning]) -> pd.DataFrame:
    """Returns the short table: each winner's settings and main metrics, then each member alone."""
    settings = [
        describe({key.removeprefix("policy."): best[key][at] for key in tuning.ranges}) or None
        for at, tuning in enumerate(tunings)
    ]
    outcomes = BY_CLASS if "expected_cost" in goal.metrics else ("team_accuracy", "score")
    shown = dict.fromkeys([*goal.watched, SHARE, *outcomes, goal.workload])
    status = ["constraints"] if goal.constraints else []
    if any(best["never_acts"]):
        status.append("never_acts")
    if "empirical_agrees" in best:
        status.append("empirical_agrees")
    table = pd.concat([best.assign(settings=settings), distinct_members(alone)], ignore_index=True)
    return table.loc[:, ["condition", "settings", *shown, *status]]
