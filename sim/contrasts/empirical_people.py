"""Repeats a study with `empirical` people, so that its advice need not depend on the papers' people.

`compare`, `optimize` and `power` all do this in the same way. `rerun_with_empirical_people` gives the request
to repeat, `EmpiricalRerun.then` takes it through the command's own steps, and `EmpiricalRerun.cautions` tells
the user if any step could not be taken.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from ...agents.distributions import Distribution, describe
from ...agents.model import Model, PerPerson, Shift, declarations
from ...agents.parameters import Parameter
from ...scenarios.empirical import DEFAULT_HUMAN, has_studies
from ..config.fitted_populations import is_fitted
from ..config.overrides import DELETE, Each, Interval
from ..config.plan import Plan, make_plan
from ..config.populations import EMPIRICAL, population_values
from ..config.request import Request, first
from ..errors import InputError

ABILITY = ("accuracy", "sigma_h", "handicap")
RERUN_DRAWS = 30
"""The default number of draws of the spread between studies. A check needs fewer than a main result does."""

Work = TypeVar("Work")
Next = TypeVar("Next")


@dataclass(frozen=True)
class EmpiricalRerun(Generic[Work]):
    """A rerun with empirical people as far as it has got, or the reason why it stopped.

    With neither, no rerun was needed: the user turned it off, or the people already come from real data.
    """

    work: Work | None = None
    """What the last step gave: at first a request, and later a plan or a result."""
    obstacle: str = ""

    def then(self, step: Callable[[Work], Next]) -> "EmpiricalRerun[Next]":
        """Applies `step` to the work so far. If it refuses its input, the rerun stops with that reason."""
        if self.work is None:
            return EmpiricalRerun(obstacle=self.obstacle)
        try:
            return EmpiricalRerun(step(self.work))
        except InputError as error:
            return EmpiricalRerun(obstacle=str(error).rstrip("."))

    @staticmethod
    def together(reruns: "Sequence[EmpiricalRerun[Next]]") -> "EmpiricalRerun[list[Next]]":
        """Joins several reruns into one, which stops if any of them did."""
        works = []
        for rerun in reruns:
            if rerun.work is None:
                return EmpiricalRerun(obstacle=rerun.obstacle)
            works.append(rerun.work)
        return EmpiricalRerun(works)

    @property
    def cautions(self) -> list[str]:
        """One note if the advice had to go without empirical people, and otherwise none."""
        if not self.obstacle:
            return []
        return [f"Empirical people were not run, so the advice may not hold for them: {self.obstacle}."]


def rerun_with_empirical_people(request: Request, plan: Plan) -> EmpiricalRerun[Request]:
    """Starts a rerun of the same cells with `empirical` people.

    The people keep their ability and the task's own traits, so that they face the same problem. Other
    `human.` settings describe another model's people, and are dropped.

    Parameters
    ----------
    request
        What the user asked for. There is no rerun if its option `cautious` is false, or if
        the task has people of its own.
    plan
        The cells of that request.

    Returns
    -------
    EmpiricalRerun
        Its work is a request for the same cells in the same order. Plan that with `strict=False`.
    """
    if not (request.options["cautious"] and plan.batches[0].setup.scenario.task.standard_agents):
        return EmpiricalRerun()
    if len({(batch.choices["human"], batch.choices["population"]) for batch in plan.batches}) > 1:
        return EmpiricalRerun(obstacle="the conditions differ in who the people are")
    population = _first_cell(request)["population"]
    if is_fitted(population) or population.get("source") == EMPIRICAL:
        return EmpiricalRerun()
    return EmpiricalRerun(request).then(lambda given: _with_empirical_people(given, plan))


def _first_cell(request: Request) -> dict[str, Any]:
    """Returns the settings with the first value of everything that is swept."""
    return request.tree({key: first(value) for key, value in request.typed.items()})


def _with_empirical_people(request: Request, plan: Plan) -> Request:
    """Raises an `InputError` if the conditions have no counterpart among empirical people."""
    settings, setup = _first_cell(request), plan.batches[0].setup
    model = setup.human.model
    human, kept = DEFAULT_HUMAN, {*ABILITY, *declarations(setup.scenario.task.traits, Parameter)}
    if has_studies(model):
        human, kept = settings["human"]["model"], kept | set(model.parameters)

    swept = [key for key, value in request.typed.items() if isinstance(value, Each | Interval)]
    carried = _shifts_of_bias(request, plan)
    for key in (*plan.labels, *swept):
        section, _, name = key.removesuffix(".shift").partition(".")
        if section in ("human", "population") and name not in kept and key not in carried:
            raise InputError(
                f"the conditions differ in {key}, which has no counterpart in {Path(human).stem}"
            )
    if name := next(_foreign_changes(plan, kept), None):
        raise InputError(f"a block sets human.{name}, which has no counterpart in {Path(human).stem}")

    of_people = [
        key for key in request.typed if key.startswith(("human.", "population.")) and key not in carried
    ]
    changes = {"human": human, "population": EMPIRICAL} | _ability(request, settings["population"], model)
    if "people" in settings:  # The population that is being replaced may have set their number.
        changes["people"] = request.typed.get("people", settings["people"])
    rerun = request.overriding(changes, without=[key for key in of_people if key.split(".")[1] not in kept])

    # An experiment's file may describe the people too.
    composed, allowed = _first_cell(rerun), {*kept, "model", "source"}
    foreign = [
        f"{part}.{name}" for part in ("human", "population") for name in composed[part].keys() - allowed
    ]
    rerun = rerun.overriding(dict.fromkeys(sorted(set(foreign) - carried), DELETE))
    if len(make_plan(rerun, strict=False)) != len(plan):
        raise InputError("some of the conditions are the same for them")
    if "draws" in rerun.options and "draws" not in rerun.typed:
        rerun = replace(rerun, options={**rerun.options, "draws": RERUN_DRAWS})
    return rerun


def _shifts_of_bias(request: Request, plan: Plan) -> set[str]:
    """Returns the keys of the bias, if the conditions shift it and none gives it a value."""
    bias = plan.batches[0].setup.human.model.bias
    key = f"human.{bias}"
    typed = request.typed.get(key)
    values = [*(typed.values if isinstance(typed, Each) else [typed]), *plan.labels.get(key, ())]
    is_shifted = any(bias in batch.setup.human.shifts for batch in plan.batches)
    return (
        {key, f"{key}.shift"} if is_shifted and all(v is None or "shift" in str(v) for v in values) else set()
    )


def _foreign_changes(plan: Plan, kept: Collection[str]) -> Iterator[str]:
    """Yields the parameters that a block changes and that empirical people lack.

    A shift of the bias carries over, because it is in log odds in every model.
    """
    for batch in plan.batches:
        for block in batch.setup.scenario.blocks:
            for name, value in block.human.items():
                if name not in kept and not (
                    name == batch.setup.human.model.bias and isinstance(value, Shift)
                ):
                    yield name


def _ability(request: Request, population: dict[str, Any], model: Model) -> dict[str, Any]:
    """Returns the settings that give empirical people the ability of the given population."""
    values, changes = population_values(population, model), {}
    for name in ("sigma_h", "handicap"):
        value = values.get(name, model.parameters[name].default)
        if isinstance(value, PerPerson):  # Ding's participants, whose moments `ding2025` holds
            value = request.groups.compose({"population": "ding2025"})["population"][name]
        if f"population.{name}" not in request.typed:
            changes[f"population.{name}"] = describe(value) if isinstance(value, Distribution) else value
    return changes
