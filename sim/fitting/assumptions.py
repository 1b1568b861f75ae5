"""What a fit assumed where its table was silent, as settings for config.yaml and as notes."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents.model import Model
from ...scenarios.observations import Decision, Judgement
from ...scenarios.payoffs import Payoffs
from ...scenarios.schedule import Block, Scenario
from ...scenarios.table import TrialArrays
from ...scenarios.task import Task
from ..config.recorded import RECORDED
from ..config.request import Request
from ..config.studies import studies_of
from ..inference.parameters import Parameters, confounded_with_bias
from ..inference.steps import FEWEST_ITEMS, Steps, column
from ..io.tables.layout import PAYOFFS
from ..io.tables.names import some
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
    header = f"pay_{name}"
    filled = [np.ravel(getattr(block.points, name))[0] for block in _blocks_filling(header, trials, scenario)]
    given = trials[header].dropna().unique() if header in trials else ()
    return _one_or_several(float(f"{points:.7g}") for points in (*given, *filled))


def _feedback(block: Block) -> str:
    return "always" if block.feedback_always else "relied" if block.feedback_relied else "never"


def assumed_feedback(trials: Any, scenario: Scenario) -> list[str]:
    """Returns the scenario's settings of `feedback` that stand in for what the trials leave out."""
    with_ai = _with_ai(trials, scenario.task)
    blocks = _blocks_filling("feedback", with_ai, scenario) if "feedback" in scenario.task.settings else []
    return sorted(set(map(_feedback, blocks)))


def _with_ai(trials: Any, task: Task) -> Any:
    return trials[trials.filter(task.table.ai_columns).notna().any(axis=1)]


def _scenario(node: dict[str, Any], trials: Any, scenario: Scenario) -> dict[str, Any]:
    """`node` has the settings as composed, before the table chose the task."""
    task, named = scenario.task, str(node.get("task"))
    used: dict[str, Any] = {"task": named if named.endswith(".py") else task.name}
    if task.extensions and "extends" in node:
        used["extends"] = node["extends"]
    if task.names_answers:
        used["options"] = int(scenario.options)
    if "difficulty" in task.settings:
        used["difficulty"] = node["difficulty"] if np.isnan(column(trials, "difficulty")).any() else RECORDED
    with_ai = _with_ai(trials, task)
    if len(with_ai) and "feedback" in task.settings:
        given = [RECORDED] if "feedback" in with_ai and with_ai["feedback"].notna().any() else []
        used["feedback"] = _one_or_several([*given, *assumed_feedback(trials, scenario)])
    if "payoffs" in task.settings:
        if len(with_ai):
            used["payoffs"] = {name: _payoff(name, with_ai, scenario) for name in Payoffs._fields}
        used["stakes"] = float(scenario.stated_stakes) if scenario.stated_stakes else "own"
    used |= scenario.blocks[0].task_settings or {}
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


def held_values(parameters: Parameters, task: Task) -> dict[str, float]:
    """Returns the values of the parameters that a fit held fixed, without those that played no part."""
    return {
        name: values[0]
        for name, values in parameters.fixed.items()
        if task.reads_parameter(name, parameters.model)
        and ("_rating_" not in name or name in parameters.given)
    }


def task_in_words(scenario: Scenario) -> str:
    """Names the scenario's task for a note."""
    return scenario.task.table.in_words(scenario.options)


def assumed_payoffs(trials: Any, scenario: Scenario) -> dict[str, float]:
    """Returns the scenario's payoffs that stand in for columns which the trials lack."""
    if "payoffs" not in scenario.task.settings or trials[scenario.task.response].isna().all():
        return {}
    points: dict[str, Any] = dict(zip(Payoffs._fields, scenario.scored[0].points, strict=True))
    if not points["takeover"]:
        del points["takeover"]
    return {name: value for name, value in points.items() if f"pay_{name}" not in trials}


def assumption_notes(trials: Any, scenario: Scenario) -> list[str]:
    """Returns a note on each thing that the scenario supplied because the trials left it out."""
    task, notes = scenario.task, []
    if payoffs := assumed_payoffs(trials, scenario):
        used = ", ".join(f"{name} {points:g}" for name, points in payoffs.items())
        # Where the table has some payoffs, the scenario's may be in another unit.
        kind = str if trials.filter(PAYOFFS).columns.size else Routine
        notes.append(
            kind(f"Payoffs that the data leaves out are the scenario's: {used}. See scenario.payoffs.")
        )
    if "difficulty" in task.table.always and trials["difficulty"].isna().any():
        notes.append(
            Routine(
                "An unknown difficulty is averaged over the scenario's mix, so σ_h is relative to that mix."
            )
        )
    numbers = TrialArrays.of(trials, trials["fresh"].to_numpy(), scenario.options)
    return (
        notes + task.table.cautions(trials, scenario.options) + task.table.manipulation_notes(trials, numbers)
    )


def confounding_notes(steps: Steps, parameters: Parameters) -> list[str]:
    """Says which manipulations' effects the table cannot measure, since all its advice had them."""
    bias = parameters.model.bias or "the bias"
    return [
        Routine(
            f"The table cannot measure {name}, which applies to all of its advice: choices show only its sum "
            f"with {bias}. Simulated people keep that sum, and take {name} from other studies."
        )
        for name in confounded_with_bias(steps, parameters)
    ]


def item_notes(steps: Steps) -> list[str]:
    """Says where the labels in `item` give no random effects, or may give the wrong ones."""
    trials: Any = steps.frame
    if "item" not in trials or (blank := trials["item"].isna()).all():
        return []
    if not any(each.item_effect for each in steps.task.observed(Judgement | Decision).values()):
        return [
            Routine(f"Items have no random effects in the {steps.task.name} task, so they count as given.")
        ]
    if not steps.items:
        repeated = (trials["item"].value_counts() > 1).sum()
        note = (
            f"Items have no random effects here. They need {FEWEST_ITEMS} or more items that were each met "
            f"more than once, and the table has {repeated}."
        )
        return [note if repeated else Routine(note)] if repeated < FEWEST_ITEMS else []
    notes = _reused_labels(trials) if "true_answer" in trials else []
    if blank.any():
        notes.append(
            f"item is empty in {blank.sum():,} of {len(trials):,} rows, so each of those counts as an item "
            "that nobody else met. If people shared them, label them, or intervals may be too narrow."
        )
    return notes


def _reused_labels(trials: Any) -> list[str]:
    """Cautions where one label has several true answers, and so seems to name several items."""

    def answers(*columns: str) -> Any:
        return trials.groupby(["item", *columns], observed=True)["true_answer"].nunique()

    counts = answers()
    if not (reused := [str(label) for label in counts.index[counts > 1]]):
        return []
    splitting = [
        name for name in ("condition", "group", "block") if name in trials and answers(name).max() == 1
    ]
    how = f", as by joining {splitting[0]} and item in one column" if splitting else ""
    return [
        f"true_answer differs between rows with the same item ({some(reused, 3)}), but each label is fitted "
        f"as one item. If they are different items, give each a different label{how}, and name that column "
        "with columns.item=. To fit no item effects, set columns.item=null."
    ]


def prior_note(model: Model, trials: Any, left_out: Collection[str]) -> str:
    """Names the real studies behind the model's prior, without those `left_out` or that are these trials."""
    studies = studies_of(model)
    itself = studies.matching(trials)
    used = [name for name in studies.fits if name not in (*itself, *left_out)]
    note = f"{model.name}'s prior comes from real studies: {', '.join(used)}."
    return f"{note} This table is {itself[0]}, so that study is left out of it." if itself else note
