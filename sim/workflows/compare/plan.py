"""Lays out a comparison's cells: each condition as given, under other assumptions, and in draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ....agents.model import Agent
from ....scenarios.task import Task
from ...config.catalogue import find_model
from ...config.conditions import condition_names, find_baseline, typed_twice
from ...config.derived_plans import check_sampled
from ...config.plan import Batch, Plan, make_plan
from ...config.populations import EMPIRICAL
from ...config.request import Request
from ...contrasts.empirical_people import EmpiricalRerun, rerun_with_empirical_people
from ...contrasts.job import AS_GIVEN, PairedPlanBuilder
from ...engine.setup import Setup
from ...errors import InputError
from ...predictive.new_studies import Draws, check_draws
from .variants import other_assumptions

MOST_CONDITIONS = 500
NEVER_ASKING = "never asking"


@dataclass(frozen=True)
class Comparison:
    """The conditions to compare, and the further cells that check the result."""

    conditions: Plan
    """The user's own cells."""
    names: list[str]
    baseline: int
    against_itself: bool
    never_asking: list[str]
    """For each condition, the cell that is the same but for a silent AI."""
    checks: list[str]
    skipped: dict[str, str]
    """Checks that cannot be made, with the reason."""
    draws: Draws
    drawn: dict[str, Plan]
    """The conditions in each draw, after the centre."""
    asked_for_checks: bool
    prefix: str = ""
    """What the names of its cells' variants begin with."""
    rerun: "EmpiricalRerun[Comparison]" = field(default_factory=EmpiricalRerun[Any])
    """The same comparison with empirical people."""

    @property
    def population(self) -> str:
        return self.conditions.batches[0].choices["population"]

    @property
    def task(self) -> Task:
        return self.conditions.batches[0].setup.scenario.task

    @property
    def routes(self) -> bool:
        """Whether any condition's policy may keep a case or its advice from the person."""
        return any(block.routes for batch in self.conditions.batches for block in batch.setup.scenario.blocks)


def _silenced(setup: Setup) -> Setup:
    """Returns the same cells with a policy that never signals."""
    silent, scenario = Agent(find_model("policy", {"model": "silent"}), {}), setup.scenario
    blocks = tuple(replace(block, policy=silent) for block in scenario.blocks)
    if recorded := scenario.recorded:
        supplied = {name: values for name, values in recorded.supplied.items() if name != "signal"}
        scenario = replace(scenario, recorded=replace(recorded, supplied=supplied))
    return replace(setup, scenario=replace(scenario, blocks=blocks))


def _fingerprints(batches: Sequence[Batch]) -> list[int]:
    """Returns each cell's fingerprint, in the plan's order."""
    order = np.argsort(np.concatenate([batch.cells for batch in batches]))
    return np.concatenate([batch.setup.fingerprints for batch in batches])[order].tolist()


def _never_asking(plan: Plan, names: list[str]) -> list[str]:
    """Names each condition's silent counterpart, which is one of the user's conditions if possible."""
    if not plan.batches[0].setup.scenario.task.standard_agents:
        return names
    known = dict(zip(_fingerprints(plan.batches), names, strict=True))
    silenced = _fingerprints([replace(batch, setup=_silenced(batch.setup)) for batch in plan.batches])
    return [known.setdefault(key, _silent_name(name)) for key, name in zip(silenced, names, strict=True)]


def _silent_name(name: str) -> str:
    return f"{NEVER_ASKING} in place of {name}"


def _add_population(cells: PairedPlanBuilder, request: Request, study: Comparison) -> Comparison:
    """Adds the conditions as given and in each draw, and returns the study with its draws.

    Any silent counterparts that the conditions lack are added too, and all are paired with the baseline.
    """
    plan, draws, names = study.conditions, study.draws, study.names
    variants = [[batch.setup, *draws.setups(request, batch)] for batch in plan.batches]
    needed = np.array([study.never_asking[at] == _silent_name(name) for at, name in enumerate(names)])
    unmatched = [batch.take(needed[batch.cells]) for batch in plan.batches if needed[batch.cells].any()]
    silenced = [[_silenced(batch.setup), *draws.setups(request, batch, _silenced)] for batch in unmatched]
    plans = {}
    for at, name in enumerate([AS_GIVEN, *draws.names]):
        plans[name] = _with_setups(plan, plan.batches, [setups[at] for setups in variants])
        counterparts = _with_setups(plan, unmatched, [setups[at] for setups in silenced])
        baseline = plans[name].cell(study.baseline).setup
        cells.add_plan(plans[name], names, study.prefix + name, baseline)
        cells.add_plan(counterparts, study.never_asking, study.prefix + name, baseline)
    return replace(study, drawn={name: plans[name] for name in draws.names})


def _with_setups(plan: Plan, batches: Sequence[Batch], setups: Sequence[Setup]) -> Plan:
    pairs = zip(batches, setups, strict=True)
    return replace(plan, batches=[replace(batch, setup=setup) for batch, setup in pairs])


def _add_rerun(cells: PairedPlanBuilder, study: Comparison, request: Request) -> Comparison:
    """Adds the cells of `request`, which is for empirical people, and returns their comparison."""
    plan = make_plan(request, strict=False)
    draws = Draws.of(plan.batches, request.options["draws"])
    rerun = replace(study, conditions=plan, checks=[], skipped={}, draws=draws, prefix=f"{EMPIRICAL}: ")
    return _add_population(cells, request, rerun)


def plan_comparison(request: Request) -> tuple[Comparison, Plan]:
    """Returns the comparison, and a plan of all its cells, labelled by condition and variant."""
    check_sampled(request)
    conditions = make_plan(request)
    if len(conditions) > MOST_CONDITIONS:
        raise InputError(
            f"These are {len(conditions):,} conditions, and compare takes {MOST_CONDITIONS}. "
            "To search among more, use optimize or run."
        )
    if any(batch.setup.scenario.scored[0].solo for batch in conditions.batches):
        raise InputError("scenario.blocks are all solo, so there is no team to compare.")
    if not (task := conditions.batches[0].setup.scenario.task).display.ranked:
        raise InputError(f"compare ranks conditions on a Mean, and the {task.name} task has no such metric.")
    names = condition_names(conditions)
    baseline = find_baseline(conditions, names, request.options["baseline"])
    against_itself = typed_twice(request, conditions, baseline)
    if len(conditions) == 1 and not against_itself:
        raise InputError("compare needs two conditions or more, as in policy=silent,fixed.")

    cells, never_asking = PairedPlanBuilder(), _never_asking(conditions, names)
    draws = Draws.of(conditions.batches, request.options["draws"])
    asked = any(key.startswith("check_") for key in request.typed)
    study = Comparison(
        conditions,
        names,
        baseline,
        against_itself,
        never_asking,
        checks=[],
        skipped={},
        draws=draws,
        drawn={},
        asked_for_checks=asked,
    )
    study, given = _add_population(cells, request, study), _fingerprints(conditions.batches)
    for name, changed in other_assumptions(request, conditions):
        if isinstance(changed, str):
            study.skipped[name] = changed
        elif _fingerprints(changed.batches) != given:
            study.checks.append(name)
            cells.add_plan(changed, names, name, None)
    rerun = rerun_with_empirical_people(request, conditions).then(partial(_add_rerun, cells, study))
    check_draws(request, used=bool(draws.are_possible or rerun.work))
    return replace(study, rerun=rerun), cells.plan()
