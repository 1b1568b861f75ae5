"""The same conditions again, under another assumption."""

from collections.abc import Iterator
from typing import Any

from ....agents.parameters import Parameter
from ....scenarios.empirical import has_studies
from ...config.catalogue import find_model, owners
from ...config.fitted_populations import is_fitted, read_fitted
from ...config.plan import Plan, make_plan
from ...config.populations import EMPIRICAL
from ...config.request import Request
from ...config.values import number
from ...errors import InputError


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
        populations = [batch.tree["population"] for batch in plan.batches]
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
