"""Turns a sweep into fits: within each design, every swept human is fitted to the people of every one."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from ...config.plan import Batch, Plan
from ...config.request import Request
from ...engine.streams import subkey
from ...errors import InputError
from ...experiments.candidates import Candidate, asked_of, candidate_for, single_cells, widened

MODEL_KEYS = ("human", "human.model", "human.choice")
MOST_CELLS = 20_000
MOST_POOLED_TRIALS = 10**7


@dataclass(frozen=True, eq=False)
class Crossing(Batch):
    """One cell, whose setup simulates the people."""

    candidate: Candidate
    own: Candidate
    """The candidate that matches the setup."""

    @property
    def matches(self) -> bool:
        return self.candidate is self.own


def _model_names(plan: Plan, cells: list[Batch]) -> list[str]:
    """A plug-in goes by its file's name, unless two have the same."""
    keys = [key for key in MODEL_KEYS if key in plan.labels]
    if not keys:
        return [cells[0].setup.human.model.name] * len(plan)
    parts = [[str(plan.labels[key][cell] or "") for key in keys] for cell in range(len(plan))]
    if keys == ["human.choice"]:
        parts = [[cell.setup.human.model.name, *own] for cell, own in zip(cells, parts, strict=True)]
    full = ["+".join(filter(None, own)) or "default" for own in parts]
    short = ["+".join(Path(part).name.removesuffix(".py") for part in own if part) for own in parts]
    return short if all(short) and len(set(short)) == len(set(full)) else full


def _designs(plan: Plan, keys: list[str], names: list[str]) -> list[list[int]]:
    """The cells that differ only in their human."""
    for key in keys if len(set(names)) > 1 else ():
        if key.startswith("human.") and any(v is None or v != v for v in plan.labels[key]):
            raise InputError(f"{key} does not apply to every swept human. Sweep it with one human at a time.")
    designs: dict[str, list[int]] = {}
    for cell in range(len(plan)):
        designs.setdefault(repr([plan.labels[key][cell] for key in keys]), []).append(cell)
    return list(designs.values())


def plan_fits(request: Request, plan: Plan) -> Plan:
    if len(plan) > MOST_CELLS:
        raise InputError(f"This sweep has {len(plan):,} cells, and recover's limit is {MOST_CELLS:,}.")
    asked, cells = asked_of(plan, request.options), single_cells(plan)
    setups, candidates = [], []
    for cell in cells:
        setup, own = cell.setup, asked[cell.setup.human.model]
        trials = setup.people * setup.scenario.trials
        if cell.options["pooling"] == "partial" and trials > MOST_POOLED_TRIALS:
            raise InputError(
                f"people: a pooled fit takes up to {MOST_POOLED_TRIALS:,} trials, and this has {trials:,}. "
                "Use fewer people, or pooling=none."
            )
        setups.append(widened(setup, own, request.typed) if cell.choices["population"] == "wide" else setup)
        candidates.append(candidate_for(setups[-1], own))
    keys, names = [key for key in plan.labels if key not in MODEL_KEYS], _model_names(plan, cells)
    pairs = [pair for design in _designs(plan, keys, names) for pair in product(design, repeat=2)]
    batches = [
        Crossing(setups[a], np.array([row]), cells[a].options, cells[a].choices, candidates[b], candidates[a])
        for row, (a, b) in enumerate(pairs)
    ]
    simulated, fitted = np.transpose(pairs)
    models = np.array(names, dtype=object)
    labels = {key: plan.labels[key][simulated] for key in keys}
    labels |= {"model": models[simulated], "fitted": models[fitted]}
    return Plan(batches, labels, subkey(plan.ids[simulated], plan.ids[fitted]))
