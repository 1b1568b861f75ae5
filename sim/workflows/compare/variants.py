"""The same conditions again: under another assumption, or under a draw of a fit's uncertainty."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...config.catalogue import find_model, owners
from ...config.overrides import Each
from ...config.plan import Plan, make_plan
from ...config.populations import is_fitted, read_fitted
from ...config.request import Request, first
from ...config.values import number
from ...errors import InputError
from ...experiments.conditions import settings_of

MOST_PEOPLE_IN_A_DRAW = 2000
"""A draw only measures how far the fit moves a difference, and shares its random numbers with the others."""


def _fits(request: Request, plan: Plan) -> list[str | None]:
    """For each batch, the folder of its fitted population."""
    firsts, found = {key: first(value) for key, value in request.typed.items()}, []
    for batch in plan.batches:
        own = settings_of(plan, batch.cells[0])
        chosen = {key: v for key, v in own.items() if key in (*request.groups.names, "population.source")}
        node = request.tree(firsts | chosen)["population"]
        found.append(node["source"] if is_fitted(node) else None)
    return found


def _assuming(request: Request, plan: Plan, key: str, value: Any) -> Plan | str:
    policies = {block.policy.model for batch in plan.batches for block in batch.setup.scenario.scored}
    foreign, task = [], plan.batches[0].setup.scenario.task
    if {key, f"{key}.model"} & plan.labels.keys():
        return f"the conditions differ in {key}"
    if key == "human.heed" and not any(policy.declared("SIGNALS", True) for policy in policies):
        return "no policy signals"
    if key == "human":
        model = find_model("human", {"model": value}, request.groups.folder, task)
        if any(model.name not in read_fitted(fit)["models"] for fit in filter(None, _fits(request, plan))):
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
    """Each check's name, with its plan or the reason why it does not suit these conditions."""
    if not request.options["robustness"]:
        return
    setup = plan.batches[0].setup
    human, ai = setup.human.model, setup.scenario.scored[0].ai.model
    checks = {
        "check_humans": ("human", None),
        "check_heed": ("human.heed", human.parameters["heed"]),
        "check_correlation": ("ai.error_correlation", ai.parameters["error_correlation"]),
    }
    for option, (key, parameter) in checks.items():
        values = [number(option, v, parameter) if parameter else str(v) for v in request.options[option]]
        for value in dict.fromkeys(values):
            yield f"{key}={value:g}" if parameter else f"{key}={value}", _assuming(request, plan, key, value)


def fit_draws(request: Request, plan: Plan) -> Iterator[tuple[str, Plan]]:
    """Nothing, unless some condition has a fitted population."""
    count, fits = request.options["draws"], _fits(request, plan)
    if not any(fits) or "population.draw" in (*request.typed, *plan.labels):
        if count and "draws" in request.typed:
            raise InputError(
                "draws would have no effect: it needs population=FIT_FOLDER, and no population.draw."
            )
        return
    if 0 < count < 10:
        raise InputError(f"draws must be 0, or at least 10 to measure a spread, not {count}.")
    people = min(request.options["people"], MOST_PEOPLE_IN_A_DRAW)
    fitted = [batch for batch, fit in zip(plan.batches, fits, strict=True) if fit]
    others = [batch for batch, fit in zip(plan.batches, fits, strict=True) if not fit]
    cells, changes = np.sort(np.concatenate([batch.cells for batch in fitted])), {}
    if others:
        # Conditions whose people were not fitted stand unchanged in every draw.
        is_list = isinstance(request.typed.get("population"), Each)
        if not is_list or "population" in str(request.options["paired"]):
            raise InputError(
                "To compare fitted people with others, list them as population=A,B, or set draws=0."
            )
        changes = {"population": Each(tuple(dict.fromkeys(plan.labels["population"][cells])))}
        others = [replace(batch, setup=replace(batch.setup, people=people)) for batch in others]
    for draw in range(count):
        redrawn = request.overriding({**changes, "population.draw": draw, "people": people})
        drawn = make_plan(redrawn, strict=False)
        batches = [replace(batch, cells=cells[batch.cells]) for batch in drawn.batches]
        yield f"draw {draw}", replace(plan, batches=[*batches, *others])
