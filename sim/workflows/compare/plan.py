"""Lays out a comparison's cells: each condition as given, under other assumptions, and in a fit's draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....agents.model import Agent
from ...config.catalogue import find_model
from ...config.plan import Batch, Plan, make_plan
from ...config.request import Request
from ...errors import InputError
from ...experiments.comparing import AS_GIVEN, PairedPlanBuilder
from ...experiments.conditions import condition_names, find_baseline, typed_twice
from ...experiments.points import check_sampled
from .variants import fit_draws, other_assumptions

MOST_CONDITIONS = 500
NEVER_ASKING = "never asking"


@dataclass(frozen=True)
class Comparison:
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
    draws: list[str]
    plan: Plan
    """Every cell, labelled by condition and variant."""


def _silenced(batch: Batch) -> Batch:
    silent, scenario = Agent(find_model("policy", {"model": "silent"}), {}), batch.setup.scenario
    blocks = tuple(replace(block, policy=silent) for block in scenario.blocks)
    return replace(batch, setup=replace(batch.setup, scenario=replace(scenario, blocks=blocks)))


def _fingerprints(batches: Sequence[Batch]) -> list[int]:
    """In the plan's order."""
    order = np.argsort(np.concatenate([batch.cells for batch in batches]))
    return np.concatenate([batch.setup.fingerprints for batch in batches])[order].tolist()


def _never_asking(plan: Plan, names: list[str]) -> list[str]:
    known = dict(zip(_fingerprints(plan.batches), names, strict=True))
    silenced = _fingerprints([_silenced(batch) for batch in plan.batches])
    return [known.setdefault(key, _silent_name(name)) for key, name in zip(silenced, names, strict=True)]


def _silent_name(name: str) -> str:
    return f"{NEVER_ASKING} in place of {name}"


def _add_paired(
    cells: PairedPlanBuilder,
    plan: Plan,
    names: list[str],
    never_asking: list[str],
    variant: str,
    baseline: int,
) -> None:
    reference = plan.cell(baseline).setup
    cells.add_plan(plan, names, variant, reference)
    needed = np.array([never_asking[at] == _silent_name(name) for at, name in enumerate(names)])
    for batch in plan.batches:
        if needed[batch.cells].any():
            own = batch.take(needed[batch.cells])
            cells.add(_silenced(own), [never_asking[cell] for cell in own.cells], variant, reference)


def plan_comparison(request: Request) -> Comparison:
    check_sampled(request)
    conditions = make_plan(request)
    if len(conditions) > MOST_CONDITIONS:
        raise InputError(
            f"These are {len(conditions):,} conditions, and compare takes {MOST_CONDITIONS}. "
            "To search among more, use optimize or run."
        )
    if any(batch.setup.scenario.scored[0].solo for batch in conditions.batches):
        raise InputError("scenario.blocks are all solo, so there is no team to compare.")
    names = condition_names(conditions)
    baseline = find_baseline(conditions, names, request.options["baseline"])
    against_itself = typed_twice(request, conditions, baseline)
    if len(conditions) == 1 and not against_itself:
        raise InputError("compare needs two conditions or more, as in policy=silent,fixed.")

    cells, never_asking = PairedPlanBuilder(), _never_asking(conditions, names)
    _add_paired(cells, conditions, names, never_asking, AS_GIVEN, baseline)
    checks, skipped, draws, given = [], {}, [], _fingerprints(conditions.batches)
    for name, changed in other_assumptions(request, conditions):
        if isinstance(changed, str):
            skipped[name] = changed
        elif _fingerprints(changed.batches) != given:
            checks.append(name)
            cells.add_plan(changed, names, name, None)
    for name, drawn in fit_draws(request, conditions):
        draws.append(name)
        _add_paired(cells, drawn, names, never_asking, name, baseline)
    return Comparison(
        conditions, names, baseline, against_itself, never_asking, checks, skipped, draws, cells.plan()
    )
