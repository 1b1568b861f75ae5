"""Turns a sweep into contrasts: each cell of the new plan is a condition beside its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Array
from ...config.design import NAME_COLUMNS, REMARKS, factors
from ...config.plan import Batch, Plan
from ...config.request import Request
from ...engine.setup import Setup
from ...engine.streams import subkey
from ...errors import InputError, suggest
from ...experiments.conditions import describe, settings_of, single_cells
from ...io.folders.provenance import plugin_code

MOST_CONDITIONS = 5000
BLOCK = "block"


class Arm(NamedTuple):
    setup: Setup
    """Of one cell."""
    blocks: list[int]
    """The positions of the blocks that are measured."""


@dataclass(frozen=True, eq=False)
class Contrast(Batch):
    baseline: Arm
    condition: Arm

    @property
    def within(self) -> bool:
        return self.options["subjects"] == "within"

    @property
    def arms(self) -> tuple[Arm, Arm]:
        return self.baseline, self.condition


@dataclass(frozen=True, eq=False)
class ContrastPlan(Plan):
    batches: Sequence[Contrast]


def _is_design(key: str, request: Request) -> bool:
    return key in request.declared or key.endswith(".trials")


def contrasted_keys(request: Request) -> list[str]:
    """The swept keys that tell the conditions apart. Keys that move together count as one."""
    named, found = request.options["contrast"], [list(factor) for factor in factors(request)]
    if named == BLOCK:
        return []
    if named is None:
        found = [keys for keys in found if not all(_is_design(key, request) for key in keys)]
        if len(found) > 1:
            swept = " and ".join(keys[0] for keys in found)
            raise InputError(f"{swept} are swept. Name the one to test, as in contrast={found[0][0]}.")
        return found[0] if found else []
    if named in request.declared:
        raise InputError(f"contrast cannot be {named}, which belongs to the study and not to a condition.")
    for keys in found:
        if named in keys:
            return keys
    known = [BLOCK, *(key for keys in found for key in keys if key not in request.declared)]
    raise InputError(f"contrast: {named} is not swept. {suggest(named, known)}")


def _absent(values: Array) -> Array:
    return np.array([value is None for value in values]) if values.dtype == object else np.isnan(values)


def _names(plan: Plan, keys: list[str]) -> Array:
    if own := [key for key in keys if key in NAME_COLUMNS and key != REMARKS]:
        return plan.labels[own[0]]
    settings = (settings_of(plan, cell) for cell in range(len(plan)))
    names = [describe({key: own[key] for key in keys if key in own}) or "defaults" for own in settings]
    return np.array(names, dtype=object)


def _pairs(plan: Plan, names: Array, design: Mapping[str, Array]) -> Iterator[tuple[int, int]]:
    """A key that does not apply to a cell, as a threshold under `silent`, matches any value."""
    is_baseline, absent = names == names[0], {key: _absent(values) for key, values in design.items()}
    conditions = is_baseline if is_baseline.all() else ~is_baseline
    for cell in np.flatnonzero(conditions).tolist():
        alike = is_baseline.copy()
        for key, values in design.items():
            alike &= (values == values[cell]) | absent[key] | absent[key][cell]
        yield from ((baseline, cell) for baseline in np.flatnonzero(alike).tolist())


def _arm(setup: Setup, names: list[str]) -> Arm:
    scenario = setup.scenario
    known = [block.name for block in scenario.blocks]
    for name in names:
        if name not in known:
            raise InputError(f"blocks: the scenario has no block {name}. {suggest(name, known)}")
    return Arm(setup, [known.index(name) for name in names or [block.name for block in scenario.scored]])


def _plugin_code(baseline: Batch) -> list[tuple[str, str]]:
    """For a contrast's id. A result folder watches only the code in a batch's own setup."""
    if all(model.sources[-1].text is None for model in baseline.setup.models):
        return []
    return sorted(plugin_code(Plan([baseline], {}, baseline.cells)).items())


def plan_contrasts(request: Request, plan: Plan) -> ContrastPlan:
    if len(plan) > MOST_CONDITIONS:
        raise InputError(f"This sweep has {len(plan):,} cells, and power's limit is {MOST_CONDITIONS:,}.")
    keys, by_block = contrasted_keys(request), request.options["contrast"] == BLOCK
    blocks = list(dict.fromkeys(map(str, request.options["blocks"] or [])))
    if by_block and len(blocks) < 2:
        raise InputError("contrast=block needs two or more blocks, the baseline first: blocks=before,after.")
    if len(keys) == 1 and keys[0] in request.typed and _absent(plan.labels[keys[0]]).any():
        raise InputError(f"contrast: {keys[0]} does not apply to every swept choice. Leave those out.")
    design = {key: values for key, values in plan.labels.items() if key not in keys}
    names = _names(plan, keys)
    cells = list(single_cells(plan))
    batches, rows, ids = [], [], []
    for first, second in _pairs(plan, names, design):
        one, other = cells[first], cells[second]
        if (one.options, one.setup.people) != (other.options, other.setup.people):
            raise InputError(f"{names[first]} and {names[second]} must have the same people and subjects.")
        labels = {k: v[first if _absent(v[[second]])[0] else second] for k, v in design.items()}
        plugins = _plugin_code(one)
        measured = [([blocks[0]], [name]) for name in blocks[1:]] if by_block else [(blocks, blocks)]
        for before, after in measured:
            arms = _arm(one.setup, before), _arm(other.setup, after)
            batches.append(Contrast(other.setup, np.array([len(rows)]), other.options, other.choices, *arms))
            pair = (after[0], before[0]) if by_block else (names[second], names[first])
            rows.append((pair, labels))
            ids.append(subkey(plan.ids[first], plan.ids[second], repr((before, after, plugins))))
    labels: dict[str, Any] = {
        "design" if key == "condition" else key: np.array([own[key] for _, own in rows], dtype=values.dtype)
        for key, values in design.items()
    }
    pairs = np.array([pair for pair, _ in rows], dtype=object)
    labels = {"condition": pairs[:, 0], "baseline": pairs[:, 1]} | labels
    return ContrastPlan(batches, labels, np.concatenate(ids))
