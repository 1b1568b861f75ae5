"""Builds the scenario in which simulated people meet a real study's trials."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model, names_used
from ...agents.signals import LEAST_SURE, SUREST
from ...scenarios.observations import Given, Rating
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs
from ...scenarios.recording import Recorded
from ...scenarios.schedule import Block, Scenario
from ...scenarios.table import Table, scale_of
from ...scenarios.task import Task
from ..errors import InputError
from ..io.tables.layout import PAYOFFS, SETTINGS, Layout

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

FIRST_ANSWERS = ("simulated", "recorded")
_FIRST_ANSWER = ("human_correct", "self_confidence", "lure")
_studies: dict[Any, "TrialTable"] = {}


def read_study(node: Mapping[str, Any]) -> "TrialTable":
    """The table that the scenario's settings name. A sweep reads it once."""
    from ..io.tables.trials import read_trials

    if (data := node.get("data")) is None:
        raise InputError("scenario=recorded needs a trial table, as in scenario.data=trials.csv.")
    settings = {key: node.get(key) for key in SETTINGS}
    layout = Layout.from_settings(settings | {"difficulty": "items" if node["difficulty"] == "items" else None})
    key = (data if isinstance(data, str) else id(data)), repr(layout)
    if key not in _studies:
        _studies[key] = read_trials(data, layout)
    return _studies[key]


def forget_studies() -> None:
    """So that each command reads the file as it now is."""
    _studies.clear()


def recorded_scenario(
    study: "TrialTable", template: Scenario, human: Model, keeps: Mapping[str, bool]
) -> Scenario:
    """`template` has one block, which gives what the table lacks.

    `keeps` says which of the table's `signal`, `feedback`, `payoffs` and `first_answers` stand.
    """
    task, (block,), table = template.task, template.blocks, study.table()
    solo = np.isnan(table["ai_correct"]) & np.isnan(table["relied"])
    if solo.all():
        raise InputError("scenario.data has no trial with an AI.")
    if keeps["first_answers"] and np.isnan(table["human_correct"]).all():
        raise InputError(
            "scenario.first_answers=recorded needs the people's own answers, and the table has none."
        )

    supplied = _design(task, table, human, block, keeps["first_answers"])
    if keeps["signal"]:
        supplied["signal"] = np.nan_to_num(table["signal"], nan=task.fields["signal"].empty or 0)
    if keeps["feedback"] and _shown_only_if_relied(table):
        block = replace(block, feedback_always=False)
    elif keeps["feedback"]:
        supplied["feedback"] = table["feedback"]
    if keeps["payoffs"]:
        points = [
            np.nan_to_num(table[name], nan=own) for name, own in zip(PAYOFFS, block.points, strict=True)
        ]
        block = replace(block, payoffs=Payoffs(*(float(own[~solo].mean()) for own in points)))
        stakes = template.stated_stakes or block.points.stakes
        supplied |= {name: own * STANDARD_STAKES / stakes for name, own in zip(PAYOFFS, points, strict=True)}

    first_trial = np.flatnonzero(np.diff(study.frame["person"].factorize()[0], prepend=-1, append=-1))
    # A final confidence is never read, so it takes after the first.
    ratings = {
        name: table[name if r.scored else "self_confidence"] for name, r in task.observed(Rating).items()
    }
    optional = ratings | {name: table[name] for name in ("difficulty", "ai_confidence")}
    recorded = Recorded(
        first_trial,
        table.fresh,
        solo,
        {name: own.astype(np.float32) for name, own in supplied.items() if not np.isnan(own).all()},
        _labels(study, task),
        asked={name: ~np.isnan(own) for name, own in optional.items()},
        scales={name: scale_of(own) for name, own in ratings.items() if not np.isnan(own).all()},
    )
    advisers = int(table.counterpart.max()) + 1 if task.counterpart else 1
    block = replace(block, advisers=(block.ai,) * advisers if advisers > 1 else ())
    blocks = [
        replace(block, name=name, solo=alone, trials=round(float(counts[counts > 0].mean())))
        for name, alone in (("solo", True), ("main", False))
        if (counts := recorded.counts[alone]).any()
    ]
    first_answer = not np.isnan(table["human_correct"]).all()
    return replace(
        template, blocks=tuple(blocks), answers=study.answers, first_answer=first_answer, recorded=recorded
    )


def _design(task: Task, table: Table, human: Model, block: Block, first_answers: bool) -> dict[str, Array]:
    """The items and the advice, and on request the first answers. Nothing here follows from a final answer."""
    names = ["difficulty", "ai_correct", "ai_luck", "luck_share", "ai_rate", "true_answer", "ai_lure"]
    names += _FIRST_ANSWER if first_answers else ()
    fields = {name: task.fields[name] for name in names if name in task.fields}
    supplied = {name: f.from_table(table) if f.from_table else table[name] for name, f in fields.items()}
    confidence = table["ai_confidence"]
    if _is_graded(table):
        confidence = np.where(np.isnan(confidence), table["signal"], confidence)
    supplied["ai_confidence"] = confidence.clip(LEAST_SURE, SUREST)
    if task.counterpart:
        supplied[task.counterpart] = table.counterpart.astype(float)
    stages = [stage for stage in task.stages if stage.agent == "human" and stage.serves(human)]
    for name, given in task.observed(Given).items():
        if given.spread and given.levels and any(given.spread in names_used(s.function) for s in stages):
            levels, unknown = given.levels(block), np.isnan(supplied[name])
            supplied[name] = np.where(unknown, levels.mean(), supplied[name])
            supplied[given.spread] = unknown * levels.std()
    return supplied


def _is_graded(table: Table) -> bool:
    """Whether the signals are confidences, and not only requests for help."""
    return bool(((table["signal"] > 0) & (table["signal"] < 1)).any())


def _shown_only_if_relied(table: Table) -> bool:
    """Such feedback was the recorded person's doing, so a simulated one gets their own."""
    known = ~np.isnan(table["feedback"]) & ~np.isnan(table["relied"])
    feedback = table["feedback"][known]
    return np.array_equal(feedback, table["relied"][known]) and len(np.unique(feedback)) == 2


def _labels(study: "TrialTable", task: Task) -> Any:
    import pyarrow as pa

    frame = study.frame
    simulated = {*task.fields, *Layout().names, "fresh", "source", "followed", "team_correct"} - {"adviser"}
    carried = [name for name in frame if name not in simulated or name in ("item", "condition", "group")]
    columns = {"source": frame["person"], "block": frame["block"], "trial": frame["trial"]}
    columns["carry_on"] = study.carries_on
    table = pa.table(columns | {name: frame[name] for name in carried})
    return table.cast(
        pa.schema((f.name, pa.string() if f.type == pa.large_string() else f.type) for f in table.schema)
    )
