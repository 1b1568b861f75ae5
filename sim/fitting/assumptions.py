"""What a fit assumed where its table was silent, as settings for config.yaml and as notes."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents.model import Model
from ...scenarios.payoffs import Payoffs
from ...scenarios.schedule import Block, Scenario
from ..config.recorded import RECORDED
from ..config.request import Request
from ..config.studies import studies_of
from ..io.tables.layout import PAYOFFS
from ..notes import Routine
from .preparation import Study, names_no_human

MOST_VALUES = 10


def _one_or_several(values: Iterable[Any]) -> Any:
    distinct = sorted(set(values))
    return RECORDED if len(distinct) > MOST_VALUES else distinct[0] if len(distinct) == 1 else distinct


def _blocks_filling(name: str, trials: Any, scenario: Scenario) -> list[Block]:
    """The scenario's blocks that stand in for this column's empty cells."""
    rows = trials[trials[name].isna()] if name in trials else trials
    by_name = {block.name: block for block in scenario.blocks}
    return [by_name.get(str(block), scenario.scored[0]) for block in rows["block"].unique()]


def _payoff(name: str, trials: Any, scenario: Scenario) -> Any:
    column = f"pay_{name}"
    filled = [np.ravel(getattr(block.points, name))[0] for block in _blocks_filling(column, trials, scenario)]
    given = trials[column].dropna().unique() if column in trials else ()
    return _one_or_several(float(f"{points:.7g}") for points in (*given, *filled))


def _feedback(block: Block) -> str:
    return "always" if block.feedback_always else "relied" if block.feedback_relied else "never"


def _scenario(node: dict[str, Any], trials: Any, scenario: Scenario) -> dict[str, Any]:
    """`node` has the settings as composed, before the table chose the task."""
    with_ai = trials[trials["ai_correct"].notna() | trials["relied"].notna()]
    is_advice, task = scenario.task.names_answers, str(node.get("task", "delegation"))
    used: dict[str, Any] = {"task": "advice" if is_advice and task == "delegation" else task}
    if task.endswith(".py") and "extends" in node:
        used["extends"] = node["extends"]
    if is_advice:
        used["options"] = int(scenario.options)
    used["difficulty"] = node["difficulty"] if trials["difficulty"].isna().any() else RECORDED
    if len(with_ai):
        given = [RECORDED] if "feedback" in with_ai and with_ai["feedback"].notna().any() else []
        filled = map(_feedback, _blocks_filling("feedback", with_ai, scenario))
        used["feedback"] = _one_or_several([*given, *filled])
        used["payoffs"] = {name: _payoff(name, with_ai, scenario) for name in Payoffs._fields}
    used["stakes"] = float(scenario.stated_stakes) if scenario.stated_stakes else "own"
    return used | ({"blocks": node["blocks"]} if node.get("blocks") else {})


def as_used(request: Request, study: Study) -> Request:
    """Returns the request to record in config.yaml. What was typed stays as it was, so it still repeats."""
    human, names = request.options["human"], [candidate.model.name for candidate in study.candidates]
    if names_no_human(request) or len(names) > 1:
        human = human | {"model": names if len(names) > 1 else names[0]}
    used = {
        "human": human,
        "scenario": _scenario(request.options["scenario"], study.table.frame, study.scenario),
    }
    return replace(request, options={**request.options, **used})


def task_in_words(scenario: Scenario) -> str:
    if not scenario.task.names_answers:
        return "the delegation task"
    return f"the advice task with {scenario.options} options, where a choice is a trial without agreement"


def assumption_notes(trials: Any, scenario: Scenario) -> list[str]:
    """Returns a note on each thing that the scenario supplied because the trials left it out."""
    notes, absent = [], [name for name in PAYOFFS if name not in trials and name != "pay_takeover"]
    points: dict[str, Any] = dict(zip(PAYOFFS, scenario.scored[0].points, strict=True))
    if "pay_takeover" not in trials and points["pay_takeover"]:
        absent.append("pay_takeover")
    if absent and trials["relied"].notna().any():
        used = ", ".join(f"{name[4:]} {points[name]:g}" for name in absent)
        notes.append(f"Payoffs that the data leaves out are the scenario's: {used}. See scenario.payoffs.")
    if trials["difficulty"].isna().any():
        notes.append(
            Routine(
                "An unknown difficulty is averaged over the scenario's mix, so σ_h is relative to that mix."
            )
        )
    if not scenario.task.names_answers:
        return notes
    if "true_answer" not in trials:
        notes.append(f"The data has no answers, so {scenario.options} are assumed. See scenario.options.")
    else:
        shares = trials["true_answer"].value_counts(normalize=True)
        if shares.max() > 1.5 / scenario.options and len(trials) > 50:
            notes.append(
                f"The true answer is {shares.idxmax()} on {shares.max():.0%} of trials. The fit does not "
                "model a lean toward it, so σ_h and error_correlation take that up, and do not carry to "
                "other base rates."
            )
    return notes


def prior_note(model: Model, trials: Any, left_out: Collection[str]) -> str:
    """Names the real studies behind the model's prior, without those `left_out` or that are these trials."""
    studies = studies_of(model)
    itself = studies.matching(trials)
    used = [name for name in studies.fits if name not in (*itself, *left_out)]
    note = f"{model.name}'s prior comes from real studies: {', '.join(used)}."
    return f"{note} This table is {itself[0]}, so that study is left out of it." if itself else note
