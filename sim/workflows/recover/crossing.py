"""Turns a sweep into fits: within each design, every swept human is fitted to the people of every one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ....scenarios.task import Task
from ...config.conditions import single_cells
from ...config.plan import Batch, Plan
from ...config.request import Request
from ...engine.streams import subkey
from ...errors import InputError
from ...inference.options import assumptions, free_priors, with_heed
from ...records.recording import Recording
from .known_values import ModelToFit, drawn_from_priors, drawn_once, held_parameters, model_to_fit

MODEL_KEYS = ("human", "human.model", "human.choice")
MOST_CELLS = 20_000
MOST_POOLED_TRIALS = 10**7


@dataclass(frozen=True, eq=False)
class RecoveryCell(Batch):
    """One cell, whose setup simulates the people."""

    candidate: ModelToFit
    true_model: ModelToFit
    """The candidate that matches the setup."""

    @property
    def matches(self) -> bool:
        return self.candidate is self.true_model

    @property
    def structure(self) -> dict[str, Any]:
        """The effects and correlations for a pooled fit to estimate, as keywords of `fit_people`."""
        if self.options["pooling"] == "none":
            return {}
        (model, fixed, priors), structure, formulas = self.candidate, self.setup.structure, {}
        signals = "heed" in priors or self.setup.scenario.signals
        free = free_priors(
            model, fixed, with_heed(model, fixed, priors) if signals else priors, self.setup.scenario.task
        )
        for effect in (effect for effect in structure.effects if not effect.slope):
            terms = list(structure.covariates) if np.ptp(effect.usual) else []
            if effect.by_block:
                terms.append("block")
            if terms:
                formulas[effect.parameter] = " + ".join(terms)
        formulas |= self.options["effects"] or {}
        correlated = [name for name in structure.mixing if name in free and self.matches]
        return {
            "effects": {name: formula for name, formula in formulas.items() if name in free},
            "correlated": correlated,
        }

    @property
    def ratings(self) -> str:
        return _ratings(self.options, self.setup.scenario.task)

    @property
    def recording(self) -> Recording:
        # A period longer than the session leaves only the rating that comes before each choice.
        every = 1 if self.ratings == "all" else self.setup.scenario.trials + 1
        return Recording.of(self.options)._replace(ratings=self.ratings != "none", rating_every=every)


@dataclass(frozen=True, eq=False)
class RecoveryPlan(Plan):
    batches: Sequence[RecoveryCell]


def _model_names(plan: Plan, cells: list[Batch]) -> list[str]:
    """A plug-in goes by its file's name, unless two have the same."""
    keys = [key for key in MODEL_KEYS if key in plan.labels]
    if not keys:
        return [cells[0].setup.human.model.name] * len(plan)
    parts = [[str(plan.labels[key][cell] or "") for key in keys] for cell in range(len(plan))]
    if keys == ["human.choice"]:
        parts = [[cell.setup.human.model.name, *labels] for cell, labels in zip(cells, parts, strict=True)]
    full = ["+".join(filter(None, labels)) or "default" for labels in parts]
    short = ["+".join(Path(part).name.removesuffix(".py") for part in labels if part) for labels in parts]
    return short if all(short) and len(set(short)) == len(set(full)) else full


def _designs(plan: Plan, keys: list[str], names: list[str]) -> list[list[int]]:
    """Groups the cells that differ only in their human."""
    several_humans = len(set(names)) > 1
    for key in keys:
        if several_humans and key.startswith("human.") and any(v is None or v != v for v in plan.labels[key]):
            raise InputError(f"{key} does not apply to every swept human. Sweep it with one human at a time.")
    designs: dict[str, list[int]] = {}
    for cell in range(len(plan)):
        designs.setdefault(repr([plan.labels[key][cell] for key in keys]), []).append(cell)
    return list(designs.values())


def _ratings(options: Mapping[str, Any], task: Task) -> str:
    """The ratings to record. By default they are those that the task's usual study would have."""
    if options["ratings"] or options["pooling"] != "partial":
        return options["ratings"] or "none"
    declared = (getattr(file.module, "OBSERVATIONS", {}) for file in task.files)
    if any(name in task.scored_ratings for observations in declared for name in observations):
        return "all"
    return "confidence" if task.names_answers or task.rated_numbers else "none"


def plan_fits(request: Request, plan: Plan) -> RecoveryPlan:
    """Returns a cell for each pair of a simulated and a fitted model, within each design of the `plan`."""
    if len(plan) > MOST_CELLS:
        raise InputError(f"This sweep has {len(plan):,} cells, and recover's limit is {MOST_CELLS:,}.")
    humans = list(dict.fromkeys(batch.setup.human.model for batch in plan.batches))
    asked = dict(zip(humans, assumptions(humans, request.options), strict=True))
    cells = list(single_cells(plan))
    setups, candidates = [], []
    for cell in cells:
        setup, assumed = cell.setup, asked[cell.setup.human.model]
        trials = setup.people * setup.scenario.trials
        if cell.options["pooling"] == "partial" and trials > MOST_POOLED_TRIALS:
            raise InputError(
                f"people: a pooled fit takes up to {MOST_POOLED_TRIALS:,} trials, and this has {trials:,}. "
                "Use fewer people, or pooling=none."
            )
        if cell.choices["population"] == "wide":
            rated = _ratings(cell.options, setup.scenario.task) != "none"
            setup = drawn_from_priors(setup, assumed, request.typed, rated)
            setup = drawn_once(setup, request.typed) if cell.options["pooling"] == "partial" else setup
        if (
            cell.options["ratings"] not in (None, "none")
            and cell.options["pooling"] == "none"
            and len(humans) > 1
        ):
            raise InputError(
                "ratings: without pooling only some models score them, so their evidence cannot be compared."
            )
        setups.append(setup)
        freed = {*(request.options["free"] or ()), *(request.options["effects"] or ())}
        held = held_parameters(setup, cell.tree["population"], request.typed) - freed
        candidates.append(model_to_fit(setup, assumed, held))
    keys, names = [key for key in plan.labels if key not in MODEL_KEYS], _model_names(plan, cells)
    pairs = [pair for design in _designs(plan, keys, names) for pair in product(design, repeat=2)]
    batches = []
    for row, (source, fit) in enumerate(pairs):
        cell, models = cells[source], (candidates[fit], candidates[source])
        batches.append(RecoveryCell(setups[source], np.array([row]), cell.options, cell.choices, *models))
    for name in request.options["effects"] or ():
        if not any(name in batch.structure.get("effects", ()) for batch in batches):
            raise InputError(f"effects.{name} needs pooling=partial, and a model in which {name} is free.")
    simulated, fitted = np.transpose(pairs)
    models = np.array(names, dtype=object)
    labels = {key: plan.labels[key][simulated] for key in keys}
    labels |= {"model": models[simulated], "fitted": models[fitted]}
    return RecoveryPlan(batches, labels, subkey(plan.ids[simulated], plan.ids[fitted]))
