"""The same request with `empirical` people, so that advice need not hang on the papers' people."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ...agents.distributions import Distribution
from ...agents.model import Model, PerPerson, Shift, declarations
from ...agents.parameters import Parameter
from ...scenarios.empirical import DEFAULT_HUMAN, has_studies
from ..config.fitted_populations import is_fitted
from ..config.overrides import DELETE, Each, Interval
from ..config.plan import Plan, make_plan
from ..config.populations import population_values
from ..config.request import Request, first
from ..config.values import describe
from ..errors import InputError

EMPIRICAL = "empirical"
ALREADY = "the people already come from real data"
"""The one reason that needs no caution."""
ABILITY = ("accuracy", "sigma_h", "handicap")


def empirical_people(request: Request, plan: Plan) -> Request | str:
    """The request for the cells of `plan`, in order, with `empirical` people; or why there is none.

    The people keep their ability and the task's own traits, so that they face the same problem. Other
    `human.` settings describe another model's people, and are dropped. Plan the result with `strict=False`.
    """
    tree = request.tree({key: first(value) for key, value in request.typed.items()})
    setup, population = plan.batches[0].setup, tree["population"]
    model = setup.human.model
    kept = {*ABILITY, *declarations(setup.scenario.task.traits, Parameter)}
    human = tree["human"]["model"] if has_studies(model) else DEFAULT_HUMAN
    if has_studies(model):
        kept |= set(model.parameters)
    swept = [*plan.labels, *(key for key, v in request.typed.items() if isinstance(v, Each | Interval))]
    if len({(batch.choices["human"], batch.choices["population"]) for batch in plan.batches}) > 1:
        return "the conditions differ in who the people are"
    if is_fitted(population) or population.get("source") == EMPIRICAL:
        return ALREADY
    for key in swept:
        section, _, name = key.partition(".")
        if section in ("human", "population") and name not in kept:
            return f"the conditions differ in {key}, which has no counterpart in {Path(human).stem}"
    if name := next(_foreign_changes(plan, kept), None):
        return f"a block sets human.{name}, which has no counterpart in {Path(human).stem}"

    dropped = [key for key in request.typed if key.startswith(("human.", "population."))]
    dropped = [key for key in dropped if key.split(".")[1] not in kept]
    changes = {"human": human, "population": EMPIRICAL} | _ability(request, population, model)
    if "people" in tree:  # which a population may have set
        changes["people"] = request.typed.get("people", tree["people"])
    changed = request.overriding(changes, dropped)
    try:
        # An experiment's file may describe the people too.
        composed = changed.tree({key: first(value) for key, value in changed.typed.items()})
        own = {*kept, "model", "source"}
        left = [f"{part}.{name}" for part in ("human", "population") for name in composed[part].keys() - own]
        changed = changed.overriding(dict.fromkeys(sorted(left), DELETE))
        cells = len(make_plan(changed, strict=False))
    except InputError as reason:
        return str(reason).rstrip(".")
    return changed if cells == len(plan) else "some of the conditions are the same for them"


def not_run(reason: str) -> list[str]:
    """A caution, if advice had to go without these people."""
    if reason in ("", ALREADY):
        return []
    return [f"Empirical people were not run, so the advice may not hold for them: {reason}."]


def _foreign_changes(plan: Plan, kept: Collection[str]) -> Iterator[str]:
    """A shift of the bias is in log odds in every model."""
    for batch in plan.batches:
        for block in batch.setup.scenario.blocks:
            for name, value in block.human.items():
                if name not in kept and not (
                    name == batch.setup.human.model.bias and isinstance(value, Shift)
                ):
                    yield name


def _ability(request: Request, population: dict[str, Any], model: Model) -> dict[str, Any]:
    values, changes = population_values(population, model), {}
    for name in ("sigma_h", "handicap"):
        value = values.get(name, model.parameters[name].default)
        if isinstance(value, PerPerson):  # Ding's participants, whose moments `ding2025` holds
            value = request.groups.compose({"population": "ding2025"})["population"][name]
        if f"population.{name}" not in request.typed:
            changes[f"population.{name}"] = describe(value) if isinstance(value, Distribution) else value
    return changes
