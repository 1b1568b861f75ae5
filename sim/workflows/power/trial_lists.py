"""The trials that each person of the planned study is to meet, as a table for an experiment to loop over."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from ....agents.model import Model, PerCell
from ....scenarios.items import ITEM
from ....scenarios.observations import Given, Label
from ...config.recorded import ADVICE_FIRST
from ...engine.simulate import simulate
from ...io.tables.cells import MISSING
from ...metrics.estimates import person_metrics
from ...records.recording import Recording
from ...records.trials import KEYS
from .contrasts import Arm
from .planned import PlannedStudy, recruits
from .recruiting import one_after_another, people_of, person_ids, recruited, sitting

MOST_LISTS = 1000
"""For each group."""
TRIED_SETS, PEOPLE_ON_A_SET = 200, 64
OF_THE_DESIGN = (ITEM, "options", "explanation")


def _adapts(policy: Model) -> bool:
    """Whether the policy learns about the person, or can read their first answer.

    A hook gets its arguments by position, so the second is the trial, whatever it is called.
    """
    reads_answer = policy.defines("respond") and len(signature(policy.declared("respond")).parameters) > 1
    return reads_answer or policy.defines("observe") or policy.defines("update_all")


def decided_live(arm: Arm) -> list[str]:
    """Names the columns that follow from what the person does, and so cannot be listed beforehand."""
    task, blocks = arm.setup.scenario.task, arm.setup.scenario.blocks
    adapting = [block for block in blocks if _adapts(block.policy.model)]
    names = [task.table.signal_column, "handed_over", "advice_shown"] if adapting else []
    # Nobody has feedback on a case that the AI kept for itself.
    if any(block.hands_over for block in adapting) or any(
        block.feedback_always != block.feedback_relied for block in blocks
    ):
        names.append("feedback")
    return [name for name in names if name in task.observations]


def _typical_item_set(arms: Sequence[Arm]) -> int:
    """Returns the set of items, among some that are tried, on which the AI does most nearly as it was set to.

    On a set that is drawn blindly, an AI whose accuracy is 0.8 may be right on 0.7 of the items.
    """
    misses = np.zeros(TRIED_SETS)
    for arm in arms:
        setup = arm.setup.take([0] * TRIED_SETS).with_item_set(PerCell(np.arange(TRIED_SETS)))
        measured = person_metrics(simulate(setup, range(PEOPLE_ON_A_SET)), arm.blocks)
        for name, metric in setup.scenario.task.metrics.items():
            if metric.rests_on == "ai":
                by_set = measured[name].mean(axis=1)
                misses += np.nan_to_num(by_set - by_set.mean()) ** 2
    return int(misses.argmin())


def name_in_lists(name: str) -> str:
    """Returns a condition's name as the lists give it. R, pandas and `fit` take NA for an empty cell."""
    return f"condition {name}" if name.lower() in set(MISSING) - {"none"} else name


def _advice_first(arm: Arm, people: range) -> Any:
    """Returns 1 for the trials on which the advice comes before any first answer, and otherwise 0."""
    scenario = arm.setup.scenario
    if not (scenario.recorded and ADVICE_FIRST in scenario.recorded.supplied):
        return int(not scenario.first_answer)
    recorded: Any = recruited(arm.setup, people, arm.occasion).scenario.recorded
    met = recorded.rows(people)
    return np.nan_to_num(
        recorded.supplied[ADVICE_FIRST][met[met >= 0]], nan=not scenario.first_answer
    ).astype(int)


def _lists(name: str, arm: Arm, people: range) -> Any:
    """Returns one sitting's trials without responses. PsychoPy needs headers that are names in Python."""
    trials = sitting(arm, people, arm.occasion, Recording(ratings=False))
    observed = arm.setup.scenario.task.observed(Given | Label)
    given = [column for column, kind in observed.items() if not getattr(kind, "response", False)]
    listed = [column for column in trials if column in (*KEYS, *OF_THE_DESIGN, *given)]
    factors = {key.replace(".", "_"): level for key, level in arm.labels.items() if len(arm.labels) > 2}
    lists = trials[listed].assign(
        **factors | {"condition": name_in_lists(name), ADVICE_FIRST: _advice_first(arm, people)}
    )
    return lists.assign(**{column: np.nan for column in decided_live(arm) if column in lists})


def trial_lists(study: PlannedStudy) -> pd.DataFrame:
    """Returns a list for each recruit.

    People go to the groups in turn. Within subjects, the order of the conditions rotates from person to
    person, as in a Latin square.
    """
    groups, count, parts = study.groups, min(recruits(study.people, study.attrition), MOST_LISTS), []
    if study.contrasts[0].has_open_items:
        chosen = _typical_item_set([arm for group in groups for arm in group.values()])
        groups = [
            {name: arm._replace(setup=arm.setup.with_item_set(chosen)) for name, arm in group.items()}
            for group in groups
        ]
    for number, group in enumerate(groups):
        sittings = [_lists(name, arm, people_of(number, count, range(1))) for name, arm in group.items()]
        for first in range(min(len(sittings), count)):
            ordered = sittings[first:] + sittings[:first]
            trials = one_after_another([each[each["person"] % len(sittings) == first] for each in ordered])
            parts.append(trials.assign(person=trials["person"] * len(groups) + number))
    lists: Any = pd.concat(parts).sort_values("person", kind="stable", ignore_index=True)
    lists["person"] = person_ids(count * len(groups)).take(lists["person"].to_numpy())
    if not any(arm.setup.scenario.has(ADVICE_FIRST) for group in groups for arm in group.values()):
        lists = lists.drop(columns=ADVICE_FIRST)
    return lists[list(dict.fromkeys(["person", "condition", *lists]))]
