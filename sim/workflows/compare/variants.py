"""The same conditions again: under another assumption, or under a draw of their population."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ....agents.parameters import Parameter
from ....scenarios.empirical import has_studies
from ...config.catalogue import find_model, owners
from ...config.conditions import settings_of
from ...config.design import NAME_COLUMNS
from ...config.fitted_populations import is_fitted, read_fitted
from ...config.overrides import read_value
from ...config.plan import Plan, make_plan
from ...config.request import Request, first
from ...config.values import number
from ...contrasts.empirical_people import EMPIRICAL
from ...contrasts.population_draws import Draws, source_of
from ...errors import InputError


def _populations(request: Request, plan: Plan) -> list[dict[str, Any]]:
    """Returns the settings of each batch's population."""
    firsts, populations = {key: first(value) for key, value in request.typed.items()}, []
    for batch in plan.batches:
        settings = settings_of(plan, batch.cells[0])
        chosen = {
            key: v for key, v in settings.items() if key in (*request.groups.names, "population.source")
        }
        populations.append(request.tree(firsts | chosen)["population"])
    return populations


def draw_sources(request: Request, plan: Plan) -> list[str | None]:
    """Returns, for each batch, where the draws of its population come from."""
    return [None if "population.draw" in plan.labels else source_of(p) for p in _populations(request, plan)]


def _assuming(request: Request, plan: Plan, key: str, value: Any) -> Plan | str:
    """Plans the conditions with `key` set to `value`, or returns the reason why that does not suit them."""
    policies = {block.policy.model for batch in plan.batches for block in batch.setup.scenario.scored}
    foreign, task = [], plan.batches[0].setup.scenario.task
    if {key, f"{key}.model"} & plan.labels.keys():
        return f"the conditions differ in {key}"
    if key == "human.heed" and not any(policy.declared("SIGNALS", True) for policy in policies):
        return "no policy signals"
    if key == "human.heed" and "check_heed" not in request.typed:
        for model in (batch.setup.human.model for batch in plan.batches):
            if model.parameters["heed"].high != 1:
                return f"{model.name}'s heed is a weight and not a share; give its values as check_heed"
    if key == "human":
        populations = _populations(request, plan)
        model = find_model("human", {"model": value}, request.groups.folder, task)
        if not has_studies(model) and any(
            population.get("source") == EMPIRICAL for population in populations
        ):
            return "the empirical population describes only a model that was fitted to real studies"
        fits = [read_fitted(population["source"]) for population in populations if is_fitted(population)]
        if any(model.name not in fit["models"] for fit in fits):
            return "the population was not fitted with every model; list them in `trustsim fit human=...`"
        # Naming the model spares Hydra a composition. A plug-in's own settings mean nothing to its rivals.
        key, known = "human.model", {*owners("human"), *model.parameters}
        foreign = [k for k in request.typed if k.startswith("human.") and k.split(".")[1] not in known]
    try:
        changed = make_plan(request.overriding({key: value}, foreign), strict=False)
    except InputError as reason:
        return str(reason).rstrip(".")
    return changed if len(changed) == len(plan) else "some of the conditions are the same there"


def other_assumptions(request: Request, plan: Plan) -> Iterator[tuple[str, Plan | str]]:
    """Yields each check's name, with its plan or the reason why it does not suit these conditions."""
    if not request.options["robustness"]:
        return
    setup = plan.batches[0].setup
    human, ai = setup.human.model, setup.scenario.scored[0].ai.model
    checks: dict[str, tuple[str, Parameter | None]] = {"check_humans": ("human", None)}
    if setup.scenario.task.standard_agents:
        checks["check_heed"] = "human.heed", human.parameters["heed"]
        checks["check_correlation"] = "ai.error_correlation", ai.parameters["error_correlation"]
    elif idle := request.typed.keys() & {"check_heed", "check_correlation"}:
        raise InputError(f"{min(idle)} would have no effect in the {setup.scenario.task.name} task.")
    elif "check_humans" not in request.typed:
        return
    for option, (key, parameter) in checks.items():
        values = [number(option, v, parameter) if parameter else str(v) for v in request.options[option]]
        for value in dict.fromkeys(values):
            yield f"{key}={value:g}" if parameter else f"{key}={value}", _assuming(request, plan, key, value)


def drawn_plans(request: Request, plan: Plan, draws: Draws) -> Iterator[tuple[str, Plan]]:
    """Yields the name of each draw of the population, and the plan of the conditions in that draw."""
    if not draws.count:
        return
    sources = draw_sources(request, plan)
    others = [batch for batch, source in zip(plan.batches, sources, strict=True) if not source]
    others = [replace(batch, setup=replace(batch.setup, people=draws.people)) for batch in others]
    # Conditions whose people have no draws stand unchanged in every one.
    standing = {int(cell) for batch in others for cell in batch.cells}
    parts = [(request, np.arange(len(plan)))]
    if others:
        parts = [(_alone(request, plan, at), np.array([at])) for at in range(len(plan)) if at not in standing]
    for name, changes in draws.changes():
        batches = [
            replace(batch, cells=cells[batch.cells])
            for part, cells in parts
            for batch in make_plan(part.overriding(changes), strict=False).batches
        ]
        yield name, replace(plan, batches=[*batches, *others])


def _alone(request: Request, plan: Plan, cell: int) -> Request:
    """Returns the request for just one of the conditions."""
    settings = {key: value for key, value in settings_of(plan, cell).items() if key not in NAME_COLUMNS}
    values = {key: read_value(key, v) if isinstance(v, str) else _plain(v) for key, v in settings.items()}
    return request.overriding(values, [*plan.labels, "conditions", "paired", "design", "samples"])


def _plain(value: Any) -> float:
    """A label holds a count as a float where some condition lacks it."""
    return int(value) if value % 1 == 0 else float(value)
