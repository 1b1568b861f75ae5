"""What the model gets right and wrong, in plain words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...io.tables.names import normalise
from ...predictive.checks import (
    COPIED,
    FEWEST_PEOPLE,
    MOST_ERRORS,
    RIGHT,
    UNJUDGED,
    WHEN_WRONG,
    WRONG,
    misses,
)
from ...predictive.replay import Replay
from ...reports.formats import MOST_LISTED, listed

NAMES = {
    "own_accuracy": "own accuracy",
    "confidence_auroc": "confidence AUROC",
    "disagreement": "disagreement",
    "switch_rate": "switch rate",
    "discernment": "discernment",
    "team_gain": "team gain",
    "switch_sd": "SD of switch rates",
    "never_switch": "share who never switch",
    "after_error": "switching after an error",
}


def _named(table: Any, verdict: str) -> str:
    return ", ".join(NAMES[name] for name in table["statistic"][table["verdict"] == verdict])


def _overall(model: str, table: Any) -> list[str]:
    right, wrong = ((table["verdict"] == verdict).sum() for verdict in (RIGHT, WRONG))
    trials = "the rows that were not fitted" if "no_change" in table else "held-out people's trials"
    if (table["verdict"] == UNJUDGED).any():
        found = [f"Under {FEWEST_PEOPLE} people are too few to judge {model} by, so there is no verdict."]
    else:
        named = f": {_named(table, RIGHT)}" if right else ""
        found = [
            f"Running free on {trials}, {model}'s simulated people get {right} of {right + wrong} statistics "
            f"right{named}."
        ]
    if wrong:
        found.append(" ".join([f"They get {wrong} wrong.", *misses(table)]))
    if "covered" in table:
        held = table["covered"]
        found[-1] += f" The forecasts' 90% intervals hold {held.sum()} of the {held.count()} real values."
    if (table["z"][table["verdict"] == RIGHT].abs() > MOST_ERRORS).any():
        found.append(f"A large z alone is no miss, where the fit itself is unsure. {WHEN_WRONG}")
    if copied := _named(table, COPIED):
        found.append(f"Copied from the data, and so not counted: {copied}.")
    return found


def _by_condition(table: Any) -> list[str]:
    judged = table[table["verdict"].isin([RIGHT, WRONG])]
    wrong = judged[judged["verdict"] == WRONG].sort_values("z", key=abs, ascending=False)
    where = [f"{NAMES[row.statistic]} in {row.by} {row.level}" for row in wrong.itertuples()]
    if where:
        return [f"Within conditions, {len(wrong)} of {len(judged)} are wrong: {listed(where)}."]
    return [f"Within conditions, all {len(judged)} are right."] if len(judged) else []


def _forecast(overall: Any, conditions: Any) -> list[str]:
    found = [
        f"The forecast switch rate is {row.simulated:.3f} (90% interval {row.lo:.3f} to {row.hi:.3f}), "
        f"and the real one {row.real:.3f}. Expecting no change gives {row.no_change:.3f}."
        for row in overall[overall["statistic"] == "switch_rate"].itertuples()
    ]
    rates = conditions[conditions["statistic"] == "switch_rate"]
    # Those of a second column would be the same trials again.
    if len(rates := rates[rates["by"].isin(rates["by"].head(1))]) > 1:
        error, unchanged = ((rates[name] - rates["real"]).abs().mean() for name in ("simulated", "no_change"))
        found.append(
            f"Over {len(rates)} conditions, its mean error is {error:.3f}, against {unchanged:.3f} for no "
            f"change, and {rates['covered'].sum()} of the intervals hold the real value."
        )
    return [" ".join(found)] if found else []


def _next_choice(table: Any) -> str:
    own, constant, running = table.itertuples()
    best = min(constant, running, key=lambda row: row.log_loss)
    clear = abs(best.excess) > 2 * best.excess_se
    how = "not clearly different from" if not clear else "better than" if best.excess > 0 else "worse than"
    return (
        f"One choice ahead, its held-out log loss is {own.log_loss:.3f}, which is {how} the plain baselines: "
        f"{constant.log_loss:.3f} for a constant, and {running.log_loss:.3f} for one's own rate so far."
    )


def _size(replay: Replay, rows: Array) -> str:
    people, choices = len(np.unique(replay.person[rows])), (replay.real.switched[0, rows] >= 0).sum()
    return f"{people:,} {'people' if people > 1 else 'person'}, {choices:,} choices"


def _rule(column: str, values: Any) -> str:
    """One entry of `train`."""
    if isinstance(values, Mapping):
        ends = {"min": "at least", "max": "at most"}
        return f"{column} is " + " and ".join(f"{ends.get(end, end)} {at}" for end, at in values.items())
    values = values if isinstance(values, list) else [values]
    return f"{column} is " + " or ".join("empty" if value is None else str(value) for value in values)


def procedure(model: str, replay: Replay, trained: Array, train: Mapping[str, Any]) -> str:
    """What was fitted, and what was forecast."""
    if trained.all():
        return (
            f"{model} was checked by cross-validation over people ({_size(replay, trained)}). Each person's "
            "trials were forecast by simulated people, drawn from a population fitted without that person."
        )
    rules = " and ".join(_rule(column, values) for column, values in train.items())
    rest, named = replay.study.frame.loc[~trained], ""
    if len(train) == 1 and (column := normalise(next(iter(train)))) in rest:
        levels = [str(level) for level in rest[column].dropna().unique()]
        named = f", where {_rule(column, levels)}" if 0 < len(levels) <= MOST_LISTED else ""
    return (
        f"{model} was fitted to the rows where {rules} ({_size(replay, trained)}). It then forecast the "
        f"other rows{named} ({_size(replay, ~trained)})."
    )


def findings(model: str, tables: Mapping[str, Any]) -> list[str]:
    overall, conditions = tables["statistics"], tables["conditions"]
    forecast = _forecast(overall, conditions) if "no_change" in overall else []
    return [
        *forecast,
        *_overall(model, overall),
        *_by_condition(conditions),
        _next_choice(tables["log_loss"]),
    ]
