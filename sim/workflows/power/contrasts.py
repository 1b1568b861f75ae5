"""Turns a sweep into contrasts: each cell of the new plan is one study, of two conditions or of 2 × 2."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Array
from ...config.conditions import describe, settings_of, single_cells
from ...config.design import NAME_COLUMNS, REMARKS, factors
from ...config.manipulations import refuse_as_condition, refuse_unsettled_effects
from ...config.plan import MOST_BATCHES, Batch, Plan
from ...config.request import Request
from ...engine.setup import Setup
from ...engine.streams import subkey
from ...errors import InputError, suggest
from ...io.folders.provenance import plugin_code

MOST_CONDITIONS = 5000
STUDIES_PER_DRAW = 2
"""At least, so that the studies' spread within a draw of the population can be measured."""
BLOCK = "block"
ITEM_COUNT = "scenario.items"


class DrawnCell(NamedTuple):
    """One cell in each of the studies that might be run."""

    setups: Sequence[Setup]
    """For each draw, the cell's whole batch."""
    row: int

    def setup(self, draw: int) -> Setup:
        return self.setups[draw].take([self.row])


class Arm(NamedTuple):
    """One condition of a study, as it is measured."""

    setup: Setup
    """The setup of one cell."""
    blocks: list[int]
    """The positions of the blocks that are measured."""
    group: int
    """Arms of one group have the same people."""
    occasion: int
    """Arms of one group and occasion are blocks of one sitting."""
    labels: Mapping[str, Any]
    """The columns that tell its trials from other sittings', as in `generate`."""
    drawn: DrawnCell
    """It has no setups if the population has no draws."""


@dataclass(frozen=True, eq=False)
class Contrast(Batch):
    """One study: the two arms that it compares, or the four of a 2 × 2 design."""

    arms: Sequence[Arm]
    """The baseline first, and with two factors the second varying fastest."""
    factors: Sequence[str]

    @property
    def draws(self) -> int:
        """How many populations its studies come from. Without draws there is one."""
        return max(1, *(len(arm.drawn.setups) for arm in self.arms))

    @property
    def shares_items(self) -> bool:
        return self.setup.scenario.shares_items

    @property
    def has_open_items(self) -> bool:
        """Whether each study has a set of items of its own, because the user named none."""
        return self.shares_items and "item_set" not in self.tree["scenario"]

    @property
    def trials(self) -> int:
        """The trials of a study with one person in each condition."""
        return sum(self.arms[at].setup.scenario.trials for group in self.sittings for at in group)

    @property
    def codes(self) -> Array:
        """The contrast codes, as (factor, arm): −½ at the baseline's level, and ½ at the other."""
        return np.array(list(product((-0.5, 0.5), repeat=len(self.factors)))).T

    @property
    def effects(self) -> list[str]:
        return [*self.factors, ":".join(self.factors)] if len(self.factors) > 1 else [*self.factors]

    @property
    def weights(self) -> Array:
        """Each arm's weight in each effect, as (effect, arm).

        A main effect is averaged over the other factor, and the interaction is a difference of differences.
        """
        codes = self.codes
        return 2 * codes if len(codes) == 1 else np.vstack([codes, 4 * codes.prod(axis=0)])

    @property
    def shares(self) -> Array:
        """For each effect, the weight of one group's values in it, which Cohen's d must undo.

        It is ½ for a main effect that averages over two groups' values or differences, and otherwise 1.
        """
        first = self.weights[:, self.groups[0]]
        return np.maximum(first.clip(0).sum(axis=1), (-first).clip(0).sum(axis=1)).clip(max=1)

    @property
    def groups(self) -> list[list[int]]:
        """For each group of people, the arms that it meets."""
        count = self.arms[-1].group + 1
        return [[at for at, arm in enumerate(self.arms) if arm.group == group] for group in range(count)]

    @property
    def sittings(self) -> list[list[int]]:
        """For each group, the first arm of each of its occasions."""
        return [sorted({self.arms[at].occasion: at for at in arms[::-1]}.values()) for arms in self.groups]


@dataclass(frozen=True, eq=False)
class ContrastPlan(Plan):
    batches: Sequence[Contrast]


def _is_design(key: str, request: Request) -> bool:
    return key in request.declared or key.endswith(".trials") or key == ITEM_COUNT


def contrasted_keys(request: Request) -> list[list[str]]:
    """Returns the swept keys of each factor. Keys that move together are one factor."""
    swept = [list(factor) for factor in factors(request)]
    named = [key for term in request.options["contrast"] or [] for key in re.split(r"\s*[*:]\s*", str(term))]
    if not named:
        swept = [keys for keys in swept if not all(_is_design(key, request) for key in keys)]
        if len(swept) > 1:
            one, other = swept[0][0], swept[1][0]
            raise InputError(
                f"{' and '.join(keys[0] for keys in swept)} are swept. Name the one to test, as in "
                f"contrast={one}, or two for their interaction, as in contrast={one},{other}."
            )
        return swept or [[]]
    by_key = {key: keys for keys in [*swept, [BLOCK]] for key in keys if key not in request.declared}
    for key in named:
        if key in request.declared:
            raise InputError(f"contrast cannot be {key}, which belongs to the study and not to a condition.")
        if key not in by_key:
            raise InputError(f"contrast: {key} is not swept. {suggest(key, by_key)}")
    chosen = [by_key[key] for key in named]
    if len(chosen) > 2 or chosen[0] in chosen[1:]:
        raise InputError("contrast takes one key, or two that are swept apart from each other.")
    return chosen


def _absent(values: Array) -> Array:
    return np.array([value is None for value in values]) if values.dtype == object else np.isnan(values)


def _names(plan: Plan, keys: list[str]) -> Array:
    """Names each cell's level of the factor that these keys make up."""
    if name_columns := [key for key in keys if key in NAME_COLUMNS and key != REMARKS]:
        return plan.labels[name_columns[0]]
    cells = (settings_of(plan, cell) for cell in range(len(plan)))
    names = [describe({key: cell[key] for key in keys if key in cell}) or "defaults" for cell in cells]
    return np.array(names, dtype=object)


def _crossings(names: Sequence[Array], design: Mapping[str, Array], count: int) -> Iterator[list[int]]:
    """Yields the cells of each study, in the order of its arms.

    `names` are each swept factor's levels, by cell. A key that does not apply to a cell, as a threshold under
    `silent`, matches any value.
    """
    absent = {key: _absent(values) for key, values in design.items()}
    is_tested = np.ones(count, dtype=bool)
    for levels in names:
        is_tested &= (levels != levels[0]) | (levels == levels[0]).all()
    for cell in np.flatnonzero(is_tested).tolist():
        alike = np.ones(count, dtype=bool)
        for key, values in design.items():
            alike &= (values == values[cell]) | absent[key] | absent[key][cell]
        corners = [
            np.flatnonzero(
                np.all([alike, *(levels == levels[at] for levels, at in zip(names, like, strict=True))], 0)
            )
            for like in product((0, cell), repeat=len(names))
        ]
        yield from ([*map(int, cells), cell] for cells in product(*corners[:-1]))


def _positions(setup: Setup, names: list[str]) -> list[int]:
    scenario = setup.scenario
    known = [block.name for block in scenario.blocks]
    for name in names:
        if name not in known:
            raise InputError(f"blocks: the scenario has no block {name}. {suggest(name, known)}")
    return [known.index(name) for name in names or [block.name for block in scenario.scored]]


def _plugin_code(cell: Batch) -> list[tuple[str, str]]:
    """Returns the digests of a cell's plug-ins, to go into a contrast's id.

    A resumed folder checks only the plug-ins of the contrast's last arm, and would miss an edit to another's.
    """
    if all(model.sources[-1].text is None for model in cell.setup.models):
        return []
    return sorted(plugin_code(Plan([cell], {}, cell.cells)).items())


def _check(request: Request, plan: Plan, contrasted: list[list[str]], blocks: list[str]) -> None:
    if len(plan) > MOST_CONDITIONS:
        raise InputError(f"This sweep has {len(plan):,} cells, and power's limit is {MOST_CONDITIONS:,}.")
    if [BLOCK] in contrasted and len(blocks) < 2:
        raise InputError("contrast=block needs two or more blocks, the baseline first: blocks=before,after.")
    for keys in contrasted:
        if len(keys) == 1 and keys[0] in request.typed and _absent(plan.labels[keys[0]]).any():
            raise InputError(f"contrast: {keys[0]} does not apply to every swept choice. Leave those out.")
    if any(keys == [ITEM_COUNT] for keys in contrasted):
        raise InputError(f"contrast cannot be {ITEM_COUNT}, since every condition has the same items.")
    for subjects in {batch.options["subjects"] for batch in plan.batches}:
        if subjects == "mixed" and len(contrasted) < 2:
            raise InputError("subjects=mixed needs two factors, as in contrast=BETWEEN_KEY,WITHIN_KEY.")
        whole_sittings = request.options["parameter"] or request.options["test"]
        if whole_sittings and [BLOCK] in contrasted[: _factors_between(subjects)]:
            raise InputError(
                "Everyone meets every block, so with parameter= or test=, contrast=block needs "
                "subjects=within, or subjects=mixed with block as the second factor."
            )


def _combination(levels: Sequence[int]) -> int:
    """Numbers a combination of two-level factors from 0, with the last factor varying fastest."""
    return sum(level * 2**place for place, level in enumerate(reversed(levels)))


def _factors_between(subjects: str) -> int:
    return {"between": 2, "mixed": 1, "within": 0}[subjects]


def _drawn_cells(request: Request, plan: Plan) -> dict[int, DrawnCell]:
    """Draws the populations that each cell's studies come from."""
    from ...predictive.new_studies import Draws, source_of  # It loads pandas, which `--help` does without.

    count, cells = min(request.options["draws"], request.options["studies"] // STUDIES_PER_DRAW), {}
    draws = replace(Draws.of(plan.batches, count), items=False)
    if draws.sources and (most := MOST_BATCHES // len(plan.batches)) < count:
        raise InputError(f"draws: a sweep of this size can have {most:,} at most. Sweep less, or draw fewer.")
    for batch in plan.batches:
        setups = replace(draws, people=batch.setup.people).setups(request, batch) if source_of(batch) else []
        cells |= {cell: DrawnCell(setups[1:], row) for row, cell in enumerate(batch.cells.tolist())}
    return cells


class _Factors:
    """The contrasted factors of a sweep, from which each study's arms are made."""

    def __init__(self, request: Request, plan: Plan, contrasted: list[list[str]], blocks: list[str]) -> None:
        self.drawn = _drawn_cells(request, plan)
        self.plan, self.blocks, self.cells = plan, blocks, list(single_cells(plan))
        self.names = [keys[0] if keys else "condition" for keys in contrasted]
        swept = [keys for keys in contrasted if keys != [BLOCK]]
        self.keys = [key for keys in swept for key in keys]
        self.levels = [_names(plan, keys) for keys in swept]
        """For each swept factor, the name of its level in each cell."""

    def condition(self, cell: int, block: str | None = None) -> str:
        """Names a cell by its levels, and by the block if blocks are contrasted."""
        return " ".join([*(levels[cell] for levels in self.levels), *([block] if block else [])])

    def arms(self, corners: list[int], block: str | None) -> list[Arm]:
        """Returns a study's arms, given its cells and any block that it sets against the first."""
        return [self._arm(corners, block, levels) for levels in product((0, 1), repeat=len(self.names))]

    def _arm(self, corners: list[int], block: str | None, levels: tuple[int, ...]) -> Arm:
        level_of = dict(zip(self.names, levels, strict=True))
        sitting = _combination([level for key, level in level_of.items() if key != BLOCK])
        cell = corners[sitting]
        setup, subjects = self.cells[cell].setup, self.cells[cell].options["subjects"]
        measured = [block if level_of[BLOCK] else self.blocks[0]] if block else self.blocks
        labels = {key: self.plan.labels[key][cell] for key in self.keys if key != REMARKS}
        labels["condition"] = self.condition(cell) or "defaults"
        group = _combination(levels[: _factors_between(subjects)])
        return Arm(setup, _positions(setup, measured), group, sitting + 1, labels, self.drawn[cell])


def _last_that_applies(values: Array) -> Any:
    """Returns the last value that is not absent, or an absent one if all are."""
    return values[::-1][_absent(values[::-1]).argmin()]


def plan_contrasts(request: Request, plan: Plan, salt: str = "") -> ContrastPlan:
    """Turns a sweep's cells into the studies whose power is wanted.

    Parameters
    ----------
    request
        Its options `contrast`, `blocks` and `subjects` say what is compared, and on whom.
    plan
        The sweep's cells.
    salt
        Goes into each study's id. It stands for whatever else the results depend on, such as a user's test.

    Returns
    -------
    ContrastPlan
        A cell for each study, labelled by its condition, its baseline and the keys that are not contrasted.
    """
    contrasted = contrasted_keys(request)
    refuse_as_condition([key for keys in contrasted for key in keys], plan.batches)
    blocks = list(dict.fromkeys(map(str, request.options["blocks"] or [])))
    _check(request, plan, contrasted, blocks)
    crossed = _Factors(request, plan, contrasted, blocks)
    design = {key: values for key, values in plan.labels.items() if key not in crossed.keys}

    batches, ids, conditions, baselines = [], [], [], []
    designs: dict[str, list[Any]] = {key: [] for key in design}
    for corners in _crossings(crossed.levels, design, len(plan)):
        cells = [crossed.cells[at] for at in corners]
        last = cells[-1]
        if any((cell.options, cell.setup.people) != (last.options, last.setup.people) for cell in cells):
            raise InputError("The conditions of a contrast must have the same people and subjects.")
        if len({cell.setup.scenario.shares_items for cell in cells}) > 1:
            raise InputError("Either all the conditions of a contrast must have items, or none.")
        if len({cell.tree["scenario"].get("items") for cell in cells}) > 1:
            raise InputError(f"The conditions of a contrast have the same items, so give one {ITEM_COUNT}.")
        if not request.options["smallest_effect"]:
            refuse_unsettled_effects(cells)
        plugins = [_plugin_code(cell) for cell in cells]
        # A setting that is typed at its default changes the draws alone, and a resumed run must notice that.
        drawn = [crossed.drawn[at] for at in corners]
        draws = [(len(cell.setups), cell.setup(-1).fingerprints.item()) for cell in drawn if cell.setups]
        for block in blocks[1:] if [BLOCK] in contrasted else [None]:
            row, arms = np.array([len(batches)]), crossed.arms(corners, block)
            batches.append(
                Contrast(last.setup, row, last.options, last.choices, arms, crossed.names, tree=last.tree)
            )
            measured = blocks[:1] if block else blocks
            ids.append(subkey(*plan.ids[corners], repr((measured, block, plugins, draws, salt))))
            conditions.append(crossed.condition(corners[-1], block))
            baselines.append(crossed.condition(corners[0], blocks[0] if block else None))
            for key, values in design.items():
                designs[key].append(_last_that_applies(values[corners]))
    if not batches:
        raise InputError("contrast: no condition of this sweep has a baseline that is alike in all else.")

    labels = {"condition": np.array(conditions, dtype=object), "baseline": np.array(baselines, dtype=object)}
    for key, values in designs.items():
        labels["design" if key == "condition" else key] = np.array(values, dtype=design[key].dtype)
    return ContrastPlan(batches, labels, np.concatenate(ids))
