"""Builds the scenario in which simulated people meet a real study's trials."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model, PerCell
from ...scenarios.observations import Rating
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs
from ...scenarios.recording import Recorded
from ...scenarios.schedule import Scenario
from ...scenarios.table import TrialArrays, scale_of
from ...scenarios.table_rules import Replaying
from ...scenarios.task import DELEGATION, Task, built_in_tasks
from ..errors import InputError
from ..io.tables.layout import PAYOFFS, SETTINGS, Layout
from ..notes import Routine
from .options import choice
from .tables_of_fits import FROM_FIT, conditions_of_fit, is_fit_of, notes_on_fit
from .values import task_setting

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

RECORDED = "recorded"
"""As a setting's value, it stands for the table's own."""
ADVICE_FIRST = "advice_first"
"""The column of a design that marks the trials with no first answer. Real data show them by their gaps."""
EQUAL_STAKES = Payoffs(1, -1, 1, -1, 0)
USUAL_FEEDBACK = "always"
_OF_THE_DESIGN = ("item", "condition", "group", "adviser")
_studies: dict[Any, "TrialTable"] = {}


def read_study(node: Mapping[str, Any], task: Task = DELEGATION) -> "TrialTable":
    """The table that the scenario's settings name. A sweep reads it once."""
    from ..io.tables.trials import read_classes_or_estimates, read_trials

    if (data := node.get("data")) is None:
        raise InputError(
            "scenario=recorded needs a trial table, as in scenario.data=trials.csv, or the folder of a fit."
        )
    settings = {key: node.get(key) for key in SETTINGS}
    settings["difficulty"] = "items" if node["difficulty"] == "items" else None
    # Another scenario's own number of options says nothing of the table.
    is_stated = node.get("trials") == RECORDED and node.get("options") != RECORDED
    # The standard tasks read alike, so a table that has picked one of them need not be read again.
    reading = DELEGATION if task.standard_agents and not task.extensions else task
    layout = Layout.from_settings(settings, reading, node.get("options") if is_stated else None)
    layout = replace(layout, takes_design=True)
    fit = node.get(FROM_FIT)
    key = (data if isinstance(data, str) else id(data)), repr(layout), str(fit)
    if key not in _studies:
        read = read_classes_or_estimates if node.get("task") == "auto" else read_trials
        try:
            study = read(data, layout)
        except InputError as error:
            whose = f" This is the table of the fit in {fit}, whose config.yaml has its path." if fit else ""
            raise InputError(f"{error}{whose}{_under_scenario(str(error))}") from None
        _studies[key] = _replayable(_as_fitted(study, fit))
    return _studies[key]


def _as_fitted(study: "TrialTable", fit: Any) -> "TrialTable":
    """Fills the table's missing payoffs with those that a fit assumed, if `fit` is the folder of one."""
    payoffs = {name: points for name, points in conditions_of_fit(fit).items() if name in PAYOFFS}
    filled = study.frame.reindex(columns=list(payoffs)).astype(float).fillna(payoffs)
    return replace(study, frame=study.frame.assign(**filled), notes=(*notes_on_fit(fit), *study.notes))


def refuse_other_assumptions(study: "TrialTable", node: Mapping[str, Any], source: Any) -> None:
    """Refuses to give fitted people their own table, with its gaps filled otherwise than in their fit.

    `source` is the population's. People's parameters hold only under the payoffs and feedback of their fit.
    """
    if FROM_FIT in node or not is_fit_of(source, node["data"]):
        return
    usual = dict(zip(PAYOFFS, EQUAL_STAKES, strict=True)) | {"feedback": USUAL_FEEDBACK}
    # Payoffs that are typed count as a change from the recorded ones, unless the stakes are typed too.
    left = kept_settings(node, None, study.read_for) | set(PAYOFFS if node.get("stakes") == RECORDED else ())
    for name, value in conditions_of_fit(source).items():
        is_missing = name not in study.frame or study.frame[name].isna().to_numpy().all()
        if name in left and is_missing and value != usual[name]:
            raise InputError(
                f"The table has no {name}. The fit in {source} took it to be {value}, and this replay would "
                f"take it to be {usual[name]}. Set scenario.data={source}, to replay it as it was fitted."
            )


def _under_scenario(message: str) -> str:
    """The reader's advice names its settings as `fit` takes them, and here they have a prefix."""
    named = re.search(rf"(?<![\w./])({'|'.join(SETTINGS)})(\.\w+)?=", message)
    if not named:
        return ""
    return (
        f" For scenario.data, such settings start with scenario., as in scenario.{named[0]}… If you gave "
        "them to fit, scenario.data can name that fit's folder in their place."
    )


def scenario_shown(study: "TrialTable", task: Task, node: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the task's own settings for this table. Those that the scenario's `node` has stand."""
    declared = task.scenario_parameters
    if not declared:
        return {}
    stated = {name: node[name] for name in declared if node.get(name) is not None}
    for name, value in stated.items():
        if isinstance(value, PerCell):
            raise InputError(f"scenario.{name} describes the table, so it takes one value.")
        stated[name] = task_setting(f"scenario.{name}", value, declared[name])
    try:
        return task.table.scenario_shown(study.table(), stated)
    except ValueError as error:
        raise InputError(str(error)) from None


def _is_solo(study: "TrialTable") -> Array:
    """Marks the trials that show nothing of an AI."""
    task = study.read_for
    shown = [name for name in task.table.ai_columns if name in study.frame]
    sources = [task.derivations[name].sources[0] for name in shown if name in task.derivations]
    shown += [name for name in sources if name in task.table.answers and name in study.frame]
    return np.asarray(study.frame[list(dict.fromkeys(shown))].isna()).all(axis=1).ravel()


def _replayable(study: "TrialTable") -> "TrialTable":
    """The study without people who never met the AI, and with a name for each option that no answer shows."""
    solo, person = _is_solo(study), study.frame["person"].factorize()[0]
    if solo.all():
        raise InputError("scenario.data has no trial with an AI.")
    met = np.bincount(person, ~solo) > 0
    if not met.all():
        study = replace(
            study,
            frame=study.frame[met[person]].reset_index(drop=True),
            codes={name: codes[met[person]] for name, codes in study.codes.items()},
            notes=(*study.notes, f"People with no trial with an AI were left out: {(~met).sum():,}."),
        )
    unseen = range(len(study.answers) + 1, study.options + 1) if study.answers else ()
    return replace(study, answers=(*study.answers, *(f"option {number}" for number in unseen)))


def forget_studies() -> None:
    """Empties the store of tables, so that each command reads the file as it now is."""
    _studies.clear()


def kept_settings(node: Mapping[str, Any], policy: str | None, task: Task) -> set[str]:
    """The table's columns that stand, and `first_answers` if those do."""
    choice("scenario.first_answers", node.get("first_answers", "simulated"), ("simulated", RECORDED))
    payoffs = node["payoffs"] if isinstance(node.get("payoffs"), dict) else {}
    settings = {f"pay_{name}": value for name, value in payoffs.items()}
    settings |= {name: node.get(name) for name in ("feedback", "first_answers")}
    if column := task.table.signal_column:
        settings[column] = policy
    return {name for name, value in settings.items() if value == RECORDED}


def filled_from(study: "TrialTable", node: Mapping[str, Any]) -> dict[str, Any]:
    """The scenario's settings, with a usual value in place of each that is `recorded`."""
    frame: Any = study.frame.loc[~_is_solo(study)].reindex(columns=list(PAYOFFS))
    means = Payoffs(
        *(float(frame[name].fillna(usual).mean()) for name, usual in zip(PAYOFFS, EQUAL_STAKES, strict=True))
    )

    def filled(settings: Any, usual: Mapping[str, Any]) -> Any:
        return {
            **settings,
            **{name: value for name, value in usual.items() if settings.get(name) == RECORDED},
        }

    feedback = conditions_of_fit(node.get(FROM_FIT)).get("feedback", USUAL_FEEDBACK)
    settings = filled(node, {"trials": 1, "feedback": feedback, "stakes": means.stakes})
    if isinstance(settings.get("payoffs"), dict):
        settings["payoffs"] = filled(settings["payoffs"], means._asdict())
    return settings


def recorded_scenario(
    study: "TrialTable",
    template: Scenario,
    human: Model,
    kept: Collection[str],
    recorded: Recorded | None = None,
) -> Scenario:
    """The scenario in which simulated people meet the study's trials.

    Args:
        study: The recorded trials.
        template: A scenario with one block, which gives what the table lacks.
        human: The model of the simulated people.
        kept: The table's columns that stand, and `first_answers` if those do.
        recorded: The trials, if an earlier call prepared them. They do not depend on the population.
    """
    task, (block,), table = template.task, template.blocks, study.table()
    answered_first = any(not np.isnan(table[name]).all() for name in task.first_answer[:1])
    first_answer = template.first_answer if study.is_design else answered_first
    if "first_answers" in kept and not answered_first:
        raise InputError(
            "scenario.first_answers=recorded needs the people's own answers, and the table has none."
        )
    recorded = recorded or _recording(study, template, human, kept, first_answer)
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


def _recording(
    study: "TrialTable", template: Scenario, human: Model, kept: Collection[str], first_answer: bool
) -> Recorded:
    """The study's trials as the engine takes them."""
    task, (block,), table, solo = template.task, template.blocks, study.table(), _is_solo(study)
    conditions = [name for name in ("block", "condition", "group") if name in study.frame]
    condition = study.frame.groupby(conditions, dropna=False).ngroup().to_numpy()
    supplied = task.table.replayed(Replaying(table, condition, human, block, kept))
    supplied |= _varying_payoffs(table, solo, template, kept) | _designed_order(study, task)

    first_trial = np.flatnonzero(np.diff(study.frame["person"].factorize()[0], prepend=-1, append=-1))
    ratings = {name: table[rating.asked_with or name] for name, rating in task.observed(Rating).items()}
    optional = ratings | {name: table[name] for name in task.table.optional}
    asked: dict[str, Any] = {name: ~np.isnan(values) for name, values in optional.items()}
    if study.is_design:  # People give every rating, as in any simulated study.
        asked |= dict.fromkeys([*ratings, *task.rated_numbers], np.ones(len(solo), dtype=bool))
    if first_answer and (advice_first := supplied.get(ADVICE_FIRST, np.zeros(1)) == 1).any():
        rated = [
            name for name in task.first_answer if name in (*ratings, *task.rated_numbers) and study.is_design
        ]
        asked |= dict.fromkeys((task.first_answer[0], *rated, "initial_answer"), ~advice_first)
    whose = "the design" if study.is_design else f"{len(first_trial) - 1:,} recorded people"
    described = task.table.in_words(study.options)
    return Recorded(
        first_trial,
        table.fresh,
        solo,
        {name: values.astype(np.float32) for name, values in supplied.items() if not np.isnan(values).all()},
        _labels(study, task, human),
        asked=asked,
        scales={name: scale_of(values) for name, values in ratings.items() if not np.isnan(values).all()},
        notes=(
            *study.notes,
            *task.table.manipulation_notes(study.frame, table),
            Routine(f"Replayed the trials of {whose}, as {described}."),
        ),
        unclear={
            flag: f"{reason} In a replay, both settings begin with scenario., as scenario.data does."
            for flag, reason in task.table.unclear_manipulations(study.frame).items()
        },
        ambiguous=study.frame.attrs.get("ambiguous", {}),
    )


def _designed_order(study: "TrialTable", task: Task) -> dict[str, Array]:
    """The fields that follow from a design's column `advice_first`, if it has one."""
    if not (study.is_design and ADVICE_FIRST in study.frame and "first_answer" in task.settings):
        return {}
    cells = study.frame[ADVICE_FIRST]
    if len(odd := cells[~cells.isin(["0", "1"]) & ~_is_solo(study)]):
        raise InputError(
            f"scenario.data: {ADVICE_FIRST} must be 0 or 1 on each trial with an AI, not {odd.iloc[0]}."
        )
    # With no first answer, there is no confidence in it to rate.
    fields = [name for name in (ADVICE_FIRST, "unrated") if name in task.fields]
    return dict.fromkeys(fields, cells.isin(["1"]).to_numpy(float))


def refuse_unclear_manipulations(unclear: Mapping[str, str], model: Model, values: Mapping[str, Any]) -> None:
    """Refuses a table that does not settle which trials had a manipulation, if that moves these people.

    `unclear` has the reason for each flag, and `values` has those of the people's parameters that are given.
    """
    for name, parameter in model.parameters.items():
        value = values.get(name)
        is_off = isinstance(value, int | float) and value == 0
        if (reason := unclear.get(parameter.needs or "")) and not is_off:
            raise InputError(reason)


def _varying_payoffs(
    table: TrialArrays, solo: Array, template: Scenario, kept: Collection[str]
) -> dict[str, Array]:
    """The kept payoffs that differ between trials, at the standard stakes. The block gives the others."""
    supplied = {}
    for name, usual in zip(PAYOFFS, EQUAL_STAKES, strict=True):
        points = np.nan_to_num(table[name], nan=usual)
        if name in kept and np.ptp(points[~solo]):
            if np.ndim(template.stakes):
                raise InputError(f"The table's {name} varies, so a sweep needs one value of scenario.stakes.")
            supplied[name] = points * STANDARD_STAKES / template.stakes
    return supplied


def _labels(study: "TrialTable", task: Task, human: Model) -> Any:
    """An Arrow table of the columns that pass through to the simulated trials."""
    import pyarrow as pa

    frame = study.frame
    # The recorded person's values must not pass for the simulated one's.
    simulated = {
        *task.fields,
        *human.state,
        *Layout(task=task).names,
        *task.table.comparisons,
        "fresh",
        "source",
    }
    simulated |= built_in_tasks()[study.task].fields.keys() if task.standard_agents else set()
    carried = [
        name for name in frame if name.removesuffix("_original") not in simulated or name in _OF_THE_DESIGN
    ]
    columns = {"source": frame["person"], "block": frame["block"], "trial": frame["trial"]}
    columns["carry_on"] = study.carries_on
    table = pa.table(columns | {name: frame[name] for name in carried})
    return table.cast(
        pa.schema((f.name, f.type if pa.types.is_integer(f.type) else pa.string()) for f in table.schema)
    )
