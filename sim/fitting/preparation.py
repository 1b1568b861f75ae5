"""Prepares the fits of a command: reads its table, finds its models, and specifies each of them.

Whatever cannot be fitted is refused here, before a result folder is made.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.empirical import DEFAULT_HUMAN
from ...scenarios.observations import Given
from ...scenarios.schedule import Scenario
from ...scenarios.task import DELEGATION, Task
from ..config.blocks import OF_SOME_TASKS, ScenarioBuilder
from ..config.catalogue import find_model, find_task, settings_of
from ..config.groups import PRIMARY
from ..config.overrides import Each, Interval
from ..config.recorded import refuse_unclear_manipulations, scenario_shown
from ..config.request import Request, first
from ..config.setups import interpolated
from ..config.studies import experience_for
from ..config.usage import SettingUsage
from ..errors import InputError, suggest
from ..inference.options import Assumptions, assumptions, with_study
from ..inference.parameters import Parameters, choose_parameters
from ..inference.specification import Specification, specify_pooled, specify_unpooled
from ..inference.steps import Steps, column, groups_of, has_exact_beliefs, make_steps
from ..io.tables.layout import SETTINGS, Layout
from ..io.tables.names import normalise, some
from ..io.tables.trials import TrialTable, read_classes_or_estimates, read_trials

USUAL_MODELS = ("bayes", DEFAULT_HUMAN)
MOST_GROUPS = 12
_SCENARIO_KEYS = ("task", "payoffs", "stakes", "difficulty", "feedback", "blocks", "options", "classes")


class Candidate(NamedTuple):
    """A model that the command names, with the values and priors that the user gave it."""

    model: Model
    assumed: Assumptions
    choice: str | None
    """The choice rule, where the model takes one."""


class Study(NamedTuple):
    """A command's table, and the models to fit to it."""

    table: TrialTable
    """The trials that people met. Its notes say how it was read and what was left out."""
    scenario: Scenario
    """The task, and whatever the table leaves out."""
    candidates: list[Candidate]


def read_study(request: Request, usual_models: Sequence[str] = USUAL_MODELS) -> Study:
    """Reads the request's table and finds its models. `usual_models` serve where it names no human."""
    read = read_trials if _names_task(request) else read_classes_or_estimates
    table = read(request.options["data"], _layout(request))
    scenario = _scenario(request, table)
    candidates = _candidates(request, scenario, usual_models)
    unclear = scenario.task.table.unclear_manipulations(table.frame)
    for model, assumed, _ in candidates:
        refuse_unclear_manipulations(unclear, model, assumed.fixed)
    return Study(_scorable(table, scenario.task, len(candidates)), scenario, candidates)


def pooled_specifications(request: Request, study: Study, rows: Array | None = None) -> list[Specification]:
    """Specifies each candidate's pooled fit, of the whole table or of the `rows` that are marked."""
    options, whole = request.options, study.table.frame
    trials = whole if rows is None else _rows_of(study.table, rows).frame
    by, left_out = _by(request, trials), options["leave_out"] or ()
    _refuse_overruled_settings(request, trials, study.scenario.task)
    if left_out and not any(experience_for(candidate.model, trials) for candidate in study.candidates):
        raise InputError("leave_out would have no effect: no model here has a prior from real studies.")

    prepared: list[tuple[Steps, Parameters]] = []
    for model, assumed, _ in study.candidates:
        steps = make_steps(trials, model, study.scenario)
        prepared.append((steps, choose_parameters(steps, assumed.fixed, assumed.priors, pooled=True)))
    _refuse_unknown_names(options, [parameters for _, parameters in prepared])
    return [
        # Only the whole table shows which real study it is, and so which one to leave out of the prior.
        specify_pooled(
            steps,
            parameters,
            experience_for(candidate.model, whole, left_out),
            by=by,
            **_structure(options, parameters.priors),
        )
        for candidate, (steps, parameters) in zip(study.candidates, prepared, strict=True)
    ]


def unpooled_specifications(request: Request, study: Study) -> list[Specification]:
    """Specifies each candidate's fit of every person alone."""
    by, specifications = _by(request, study.table.frame), []
    for model, assumed, _ in study.candidates:
        steps = make_steps(study.table.frame, model, study.scenario, by, pooled=False)
        parameters = choose_parameters(steps, assumed.fixed, assumed.priors, pooled=False)
        specifications.append(specify_unpooled(steps, parameters, by))
    return specifications


def _tree(request: Request, changes: dict[str, Any]) -> dict[str, Any]:
    """Returns the request's composed settings, with these changes."""
    values = {key: first(value) for key, value in request.typed.items()}
    return interpolated(request, request.tree(values | changes))


def names_no_human(request: Request) -> bool:
    return request.groups.primary == PRIMARY and not {"human", "human.model"} & request.typed.keys()


def _names_task(request: Request) -> bool:
    return request.groups.primary != PRIMARY or bool({"scenario", "scenario.task"} & request.typed.keys())


def _from_table(request: Request, data: TrialTable) -> dict[str, Any]:
    """Returns the task and the number of options that the table shows, unless the user set them."""
    node, shown, changes = _tree(request, {})["scenario"], data.scenario_settings, {}
    task = find_task(node, request.groups.folder)
    is_default = task.sources == DELEGATION.sources
    if task.standard_agents and not data.read_for.standard_agents:
        return {"scenario": data.task}
    if "scenario" in shown and "scenario" not in request.typed and request.groups.primary == PRIMARY:
        # A typed task that is the table's, or extends it, takes the rest of that scenario too.
        suggested = {"scenario": shown["scenario"]}
        typed_task = find_task(_tree(request, suggested)["scenario"], request.groups.folder)
        if "scenario.task" not in request.typed or typed_task.names_answers:
            changes |= suggested
    elif "scenario" in shown and "scenario.task" not in request.typed and is_default:
        changes["scenario.task"] = data.task
    shows_options = (changes or not is_default) and (data.answers or data.options > 2)
    if shows_options and "scenario.options" not in request.typed and not node.get("classes"):
        changes["scenario.options"] = data.options
    return changes


def _scenario(request: Request, data: TrialTable | None = None) -> Scenario:
    tree = _tree(request, _from_table(request, data) if data else {})
    task = find_task(tree["scenario"], request.groups.folder)
    of_tasks = {*OF_SOME_TASKS, *task.scenario_parameters}
    for key in request.typed:
        if key.startswith("scenario.") and key.split(".")[1] not in (*_SCENARIO_KEYS, *of_tasks):
            raise InputError(
                f"{key} would have no effect: a fit takes its trials from the data, and from the scenario "
                "only the payoffs, difficulty, feedback and carry_on that the data leaves out."
            )
    if data:
        tree["scenario"] |= scenario_shown(data, task, tree["scenario"])
    else:  # These can be judged only beside the table's.
        tree["scenario"] = {key: value for key, value in tree["scenario"].items() if key not in of_tasks}
        if not (_names_task(request) or tree["scenario"].get("blocks")):
            tree["human"] = {"model": DEFAULT_HUMAN}  # The typed one may suit only the table's task.
    if "scenario.stakes" not in request.typed:
        tree["scenario"]["stakes"] = "own"  # a table brings its own unit
    scenario = ScenarioBuilder(request, tree, usage := SettingUsage(), False).build()
    for key in request.typed:
        if not scenario.task.standard_agents and usage.status(key) == "absent":
            raise InputError(f"{key} would have no effect: the {scenario.task.name} task does not read it.")
    if data and scenario.task.names_answers:
        data.check_options(scenario.options)
        if data.answers and (offered := scenario.scored[0].options) != scenario.options:
            raise InputError(
                f"The scenario's AI always has {offered} answers, and the table has {scenario.options}. "
                f"Leave scenario= out, or if people did have {offered}, set scenario.options={offered}."
            )
    return scenario


def _layout(request: Request) -> Layout:
    """Returns how the command reads its table."""
    scenario = _scenario(request)
    stated = scenario.options if "scenario.options" in request.typed or scenario.scored[0].classes else None
    return Layout.from_settings({key: request.options[key] for key in SETTINGS}, scenario.task, stated)


def _candidates(request: Request, scenario: Scenario, usual_models: Sequence[str]) -> list[Candidate]:
    for key, value in request.typed.items():
        if key != "human" and isinstance(value, Each | Interval):
            raise InputError(f"{key} takes one value in a fit. Only human takes several.")
    if not scenario.task.standard_agents:
        usual_models = scenario.task.usual("human")[: len(usual_models)]
    typed = (
        Each(tuple(usual_models)) if names_no_human(request) and usual_models else request.typed.get("human")
    )
    named = typed.values if isinstance(typed, Each) else [typed]
    nodes = [_tree(request, {"human": name} if name else {})["human"] for name in named]
    models = [find_model("human", node, request.groups.folder, scenario.task) for node in nodes]
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise InputError(
            f"human: {max(names, key=names.count)} is named twice. Each model needs its own name."
        )
    known = {key for model in models for key in settings_of(model)}
    if unknown := [str(key) for node in nodes for key in node if key not in known]:
        advice = suggest(unknown[0], known)
        raise InputError(f"human.{unknown[0]} is not a setting of {' or '.join(names)}. {advice}")

    assumptions(models, request.options)  # This refuses a name that none of the models has.
    for key in ("free", "prior"):
        for name in map(str, request.options[key] or ()):
            if not any(scenario.task.reads_parameter(name, model) for model in models):
                raise InputError(
                    f"{key}: {name} cannot be fitted, because {' or '.join(names)} never reads it."
                )
    return [_candidate(request, model, node) for model, node in zip(models, nodes, strict=True)]


def _candidate(request: Request, model: Model, node: Mapping[str, Any]) -> Candidate:
    """Joins `free`, `fix` and `prior` with what `node`, the settings of `human`, says of parameters."""
    options, parameters = request.options, with_study(model).parameters
    free = [name for name in options["free"] or [] if name in parameters]
    fix = {name: value for name, value in (options["fix"] or {}).items() if name in parameters}
    prior = {name: value for name, value in (options["prior"] or {}).items() if name in parameters}
    for name in parameters:
        if node.get(name) is None:
            continue
        if name not in (*free, *fix, *prior):
            (prior if isinstance(node[name], dict) else fix)[name] = node[name]
        elif f"human.{name}" in request.typed:
            raise InputError(f"{name} is set both by human.{name} and by free, fix or prior. Remove one.")
    rule = node.get("choice", "logistic") if "choice" in settings_of(model) else None
    return Candidate(model, assumptions([model], {"free": free, "fix": fix, "prior": prior})[0], rule)


def _rows_of(table: TrialTable, kept: Array) -> TrialTable:
    """Returns the marked rows. Beliefs carry on across the gaps, unless a fresh start fell in one."""
    stretch = np.cumsum(table.frame["fresh"].to_numpy())[kept]
    frame = table.frame.loc[kept].assign(fresh=np.diff(stretch, prepend=0) != 0).reset_index(drop=True)
    return replace(table, frame=frame, codes={name: codes[kept] for name, codes in table.codes.items()})


def _scorable(table: TrialTable, task: Task, models: int) -> TrialTable:
    """Keeps the trials that people met, and the columns on which all the models can be scored."""
    notes = list(table.notes)
    if (alone := task.table.unseen(table.frame)).any():
        table = _rows_of(table, ~alone)
        notes.append(
            f"{alone.sum():,} trials that the AI decided alone are left out, since nobody saw them. The "
            "estimates, error_correlation above all, describe the cases that were handed over."
        )
    if has_exact_beliefs(table.frame, task) and task.scored_ratings and models > 1:
        table = replace(table, frame=table.frame.drop(columns=list(task.scored_ratings), errors="ignore"))
        notes.append(
            "A simulation's exact beliefs are not ratings, so they are left out. generate gives ratings."
        )
    return replace(table, notes=tuple(notes))


def _by(request: Request, trials: Any) -> str | None:
    """Returns the checked name of the column whose groups are compared."""
    by = request.options["by"] and normalise(request.options["by"])
    if by and not 2 <= len(names := groups_of(trials, by)[1]) <= MOST_GROUPS:
        raise InputError(f"by: {by} must have 2 to {MOST_GROUPS} values to compare, and has {some(names)}.")
    return by


def _refuse_overruled_settings(request: Request, trials: Any, task: Task) -> None:
    """Refuses a setting of the scenario whose column the table gives on every trial that has one."""
    with_ai = task.table.with_ai({name: column(trials, name) for name in ("trial", *task.table.ai_columns)})
    for key in request.typed:
        name = key.replace("scenario.payoffs.", "pay_").removeprefix("scenario.")
        is_column = key.startswith("scenario.") and name in trials and name in task.observed(Given)
        if is_column and trials[name][with_ai | task.fields[name].solo].notna().all():
            raise InputError(f"{key} would have no effect: the data gives {name} on every trial.")


def _refuse_unknown_names(options: Mapping[str, Any], per_model: Sequence[Parameters]) -> None:
    """Checks that each name in the settings of the population is free in at least one model."""
    free = {name for parameters in per_model for name in parameters.priors}
    models = [parameters.model for parameters in per_model]
    for key in ("effects", "shared", "vary", "correlated"):
        for name in map(str, options[key] or ()):
            if name in free:
                continue
            advice = suggest(name, free)
            if any(name in model.parameters for model in models):
                advice = "It is fixed, is never read, or needs free= or a column that is absent."
            owners = " or ".join(model.name for model in models)
            raise InputError(f"{key}: {name} is not a free parameter of {owners}. {advice}")


def _structure(options: Mapping[str, Any], free: Collection[str]) -> dict[str, Any]:
    """Returns the settings of the population that concern one model's `free` parameters."""
    shared, vary, correlated = (
        [name for name in options[key] or () if name in free] for key in ("shared", "vary", "correlated")
    )
    # To be correlated is to vary, whatever the model declares.
    vary += [name for name in correlated if name not in shared]
    effects = {name: str(formula) for name, formula in (options["effects"] or {}).items() if name in free}
    return {"effects": effects, "shared": shared, "vary": vary, "correlated": correlated}
