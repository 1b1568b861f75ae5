"""Builds the scenario in which simulated people meet a real study's trials."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model, names_used
from ...agents.signals import LEAST_SURE, SILENT, SUREST
from ...scenarios.observations import Given, Rating
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs
from ...scenarios.recording import Recorded
from ...scenarios.schedule import Block, Scenario
from ...scenarios.table import TrialArrays, scale_of
from ...scenarios.task import ADVICE, Task
from ..errors import InputError
from ..io.tables.layout import PAYOFFS, SETTINGS, Layout
from ..notes import Routine
from .options import choice

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

RECORDED = "recorded"
"""As a setting's value, it stands for the table's own."""
EQUAL_STAKES = Payoffs(1, -1, 1, -1, 0)
_FIRST_ANSWER = ("human_correct", "self_confidence", "lure")
_OF_THE_DESIGN = ("item", "condition", "group", "adviser")
_studies: dict[Any, "TrialTable"] = {}


def read_study(node: Mapping[str, Any]) -> "TrialTable":
    """The table that the scenario's settings name. A sweep reads it once."""
    from ..io.tables.trials import read_trials

    if (data := node.get("data")) is None:
        raise InputError("scenario=recorded needs a trial table, as in scenario.data=trials.csv.")
    settings = {key: node.get(key) for key in SETTINGS}
    settings["difficulty"] = "items" if node["difficulty"] == "items" else None
    # Another scenario's own number of options says nothing of the table.
    is_stated = node.get("trials") == RECORDED and node.get("options") != RECORDED
    layout = Layout.from_settings(settings, options=node.get("options") if is_stated else None)
    key = (data if isinstance(data, str) else id(data)), repr(layout)
    if key not in _studies:
        _studies[key] = _replayable(read_trials(data, layout))
    return _studies[key]


def _is_solo(study: "TrialTable") -> Array:
    shown = [name for name in ("ai_correct", "relied", "ai_answer") if name in study.frame]
    return np.asarray(study.frame[shown].isna()).all(axis=1).ravel()


def _replayable(study: "TrialTable") -> "TrialTable":
    """Without people who never met the AI, and with a name for each option that no answer shows."""
    solo, person = _is_solo(study), study.frame["person"].factorize()[0]
    if solo.all():
        raise InputError("scenario.data has no trial with an AI.")
    met = np.bincount(person, ~solo) > 0
    if not met.all():
        study = replace(
            study,
            frame=study.frame[met[person]].reset_index(drop=True),
            codes={name: own[met[person]] for name, own in study.codes.items()},
            notes=(*study.notes, f"People with no trial with an AI were left out: {(~met).sum():,}."),
        )
    unseen = range(len(study.answers) + 1, study.options + 1) if study.answers else ()
    return replace(study, answers=(*study.answers, *(f"option {number}" for number in unseen)))


def forget_studies() -> None:
    """So that each command reads the file as it now is."""
    _studies.clear()


def kept_settings(node: Mapping[str, Any], policy: str | None) -> set[str]:
    """The table's columns that stand, and `first_answers` if those do."""
    choice("scenario.first_answers", node.get("first_answers", "simulated"), ("simulated", RECORDED))
    payoffs = node["payoffs"] if isinstance(node.get("payoffs"), dict) else {}
    settings = {f"pay_{name}": value for name, value in payoffs.items()}
    settings |= {"signal": policy, **{name: node.get(name) for name in ("feedback", "first_answers")}}
    return {name for name, value in settings.items() if value == RECORDED}


def filled_from(study: "TrialTable", node: Mapping[str, Any]) -> dict[str, Any]:
    """The scenario's settings, with a usual value in place of each that is `recorded`."""
    frame: Any = study.frame.loc[~_is_solo(study)].reindex(columns=list(PAYOFFS))
    means = Payoffs(
        *(float(frame[n].fillna(own).mean()) for n, own in zip(PAYOFFS, EQUAL_STAKES, strict=True))
    )

    def filled(own: Any, usual: Mapping[str, Any]) -> Any:
        return {**own, **{name: value for name, value in usual.items() if own.get(name) == RECORDED}}

    own = filled(node, {"trials": 1, "feedback": "always", "stakes": means.stakes})
    if isinstance(own.get("payoffs"), dict):
        own["payoffs"] = filled(own["payoffs"], means._asdict())
    return own


def recorded_scenario(
    study: "TrialTable", template: Scenario, human: Model, kept: Collection[str]
) -> Scenario:
    """`template` has one block, which gives what the table lacks. `kept` comes from `kept_settings`."""
    task, (block,), table, solo = template.task, template.blocks, study.table(), _is_solo(study)
    first_answer = not np.isnan(table["human_correct"]).all()
    if "first_answers" in kept and not first_answer:
        raise InputError(
            "scenario.first_answers=recorded needs the people's own answers, and the table has none."
        )

    supplied = _design(task, table, human, block, "first_answers" in kept)
    if "signal" in kept:
        supplied["signal"] = np.nan_to_num(table["signal"], nan=SILENT)
    if "feedback" in kept:
        earned = _shown_only_if_relied(study)
        supplied["feedback"] = np.where(earned, np.nan, table["feedback"])
        if earned.any():
            supplied["feedback_always"] = 1.0 - earned
    for name, usual in zip(PAYOFFS, EQUAL_STAKES, strict=True):
        points = np.nan_to_num(table[name], nan=usual)
        if name in kept and np.ptp(points[~solo]):
            if np.ndim(template.stakes):
                raise InputError(f"The table's {name} varies, so a sweep needs one value of scenario.stakes.")
            supplied[name] = points * STANDARD_STAKES / template.stakes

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
        _labels(study, task, human),
        asked={name: ~np.isnan(own) for name, own in optional.items()},
        scales={name: scale_of(own) for name, own in ratings.items() if not np.isnan(own).all()},
        notes=(*study.notes, _summary(task, study, first_trial)),
        ambiguous=study.frame.attrs.get("ambiguous", {}),
    )
    advisers = int(table.counterpart.max()) + 1 if task.counterpart else 1
    block = replace(block, advisers=(block.ai,) * advisers if advisers > 1 else ())
    blocks = [
        replace(block, name=name, solo=alone, trials=round(float(counts[counts > 0].mean())))
        for name, alone in (("solo", True), ("main", False))
        if (counts := recorded.counts[alone]).any()
    ]
    return replace(
        template, blocks=tuple(blocks), answers=study.answers, first_answer=first_answer, recorded=recorded
    )


def _design(
    task: Task, table: TrialArrays, human: Model, block: Block, first_answers: bool
) -> dict[str, Array]:
    """The items and the advice, and on request the first answers. None follows from a final answer."""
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


def _is_graded(table: TrialArrays) -> bool:
    """Whether the signals are confidences, and not only requests for help."""
    return bool(((table["signal"] > 0) & (table["signal"] < 1)).any())


def _summary(task: Task, study: "TrialTable", first_trial: Array) -> str:
    kind = f"advice, with {study.options:,} options" if task.includes("advice") else "delegation"
    return Routine(f"Replayed the trials of {len(first_trial) - 1:,} recorded people. The task is {kind}.")


def _shown_only_if_relied(study: "TrialTable") -> Array:
    """Marks the blocks and conditions where feedback was the recorded person's doing.

    A simulated one must get their own.
    """
    frame, table = study.frame, study.table()
    keys = [name for name in ("block", "condition", "group") if name in frame]
    part = frame.groupby(keys, dropna=False).ngroup().to_numpy()
    feedback, relied = table["feedback"], table["relied"]
    shown, hidden, otherwise = (
        np.bincount(part, rows) > 0
        for rows in (feedback + relied == 2, feedback + relied == 0, feedback + relied == 1)
    )
    return (shown & hidden & ~otherwise)[part]


def _labels(study: "TrialTable", task: Task, human: Model) -> Any:
    import pyarrow as pa

    frame = study.frame
    # The recorded person's values must not pass for the simulated one's.
    simulated = {*task.fields, *ADVICE.fields, *human.state, *Layout().names, "fresh", "source", "followed"}
    carried = [n for n in frame if n.removesuffix("_original") not in simulated or n in _OF_THE_DESIGN]
    columns = {"source": frame["person"], "block": frame["block"], "trial": frame["trial"]}
    columns["carry_on"] = study.carries_on
    table = pa.table(columns | {name: frame[name] for name in carried})
    return table.cast(
        pa.schema((f.name, f.type if pa.types.is_integer(f.type) else pa.string()) for f in table.schema)
    )
