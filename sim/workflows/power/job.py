"""The work behind each contrast: its studies, its follow-ups, and its rows of the tables."""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from ....agents.distributions import Array
from ...config.options import choice
from ...errors import InputError
from ...execution.executors import worker_count
from ...execution.job import CellRows, Part, by_cell
from ...execution.pieces import SplitJob, add_up, in_ranges
from ...metrics.estimates import shared_metrics
from ...threads import in_threads
from .contrasts import Contrast, ContrastPlan
from .crossed import CrossedModel
from .curves import Curves
from .effects import OUTLOOKS
from .measures import rating_of, refuse_unrecorded, users_metrics
from .person_means import PersonMeans
from .sizing import SIZES, Search, Sizing
from .studies import Analysis, Studies, Sums, with_items
from .users_test import UsersAnalysis, UsersTest

DETECTABLE_AT = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
OTHER_ITEM_COUNTS = (0.5, 2, 4)
"""As multiples of the typed number."""
FEWEST_ITEMS = 8
FEWEST_DRAWS_FOR_OUTLOOKS = 10
"""Fewer have no 10th or 90th percentile."""


def _refuse_impossible_effect(contrast: Contrast, metrics: list[str], effect: float) -> None:
    """Three points of accuracy, typed as 3, would otherwise be sized at a handful of people.

    A user's metric may have left its bounds at their default, and a rating has a scale of its own.
    """
    task = contrast.setup.scenario.task
    for name in metrics:
        bounds = task.metrics[name].bounds
        if rating_of(task, name) or name in users_metrics(task) or not isinstance(bounds, tuple):
            continue
        if effect > bounds[1] - bounds[0]:
            raise InputError(
                f"smallest_effect: {name} runs from {bounds[0]:g} to {bounds[1]:g}, so it cannot differ by "
                f"{effect:g}. For percentage points, type a share, as in smallest_effect=0.03."
            )


def _analyses(plan: ContrastPlan, options: Mapping[str, Any], test: UsersTest | None) -> dict[bool, Analysis]:
    """Returns the analysis of the contrasts that share items, under True, and of the others."""
    kinds = {contrast.shares_items: [] for contrast in plan.batches}
    if test:
        return dict.fromkeys(kinds, UsersAnalysis(test))
    if options["parameter"]:
        from .fits import FittedParameters

        return dict.fromkeys(kinds, FittedParameters(plan.batches, options["parameter"]))
    arms = [arm for contrast in plan.batches for arm in contrast.arms]
    known = list(shared_metrics(arm.setup for arm in arms))
    named = options["metric"] or arms[0].setup.scenario.task.display.main[:1]
    metrics = list(dict.fromkeys(choice("metric", name, known) for name in named))
    for arm in arms:
        refuse_unrecorded(arm, metrics)
    if options["smallest_effect"]:
        _refuse_impossible_effect(plan.batches[0], metrics, options["smallest_effect"])
    for contrast in plan.batches:
        kinds[contrast.shares_items].append(contrast)
    return {kind: (CrossedModel if kind else PersonMeans)(alike, metrics) for kind, alike in kinds.items()}


def item_count(contrast: Contrast) -> int:
    """Returns the number of items in the set that the measured blocks deal from."""
    items = contrast.setup.scenario.blocks[contrast.arms[-1].blocks[-1]].items
    return items.count if items and contrast.shares_items else 0


def _other_item_counts(contrast: Contrast) -> list[int]:
    """Returns the numbers of items to try beside the contrast's own, where one deck is dealt from."""
    blocks = [block for arm in contrast.arms for block in arm.setup.scenario.blocks]
    if not contrast.has_open_items or any(block.items and block.items.first for block in blocks):
        return []
    in_files = [len(block.ai.item_outcomes) for block in blocks if block.ai.item_outcomes is not None]
    counts = [round(share * item_count(contrast)) for share in OTHER_ITEM_COUNTS]
    return [count for count in counts if FEWEST_ITEMS <= count <= min(in_files, default=count)]


def _long(names: Mapping[str, Array], key: str, values: Array, columns: Mapping[str, Array]) -> pa.Table:
    """Returns a table with a row for each row of the `columns` and each of the `values`."""
    rows = {name: np.repeat(labels, len(values)) for name, labels in names.items()}
    rows[key] = np.tile(values, len(names["measure"]))
    return pa.table(rows | {name: cells.ravel() for name, cells in columns.items()})


class PowerJob(SplitJob):
    def __init__(
        self, plan: ContrastPlan, options: Mapping[str, Any], test: UsersTest | None, varies_items: bool
    ) -> None:
        """`varies_items` is whether to try other numbers of items."""
        self.analyses, self.varies_items = _analyses(plan, options, test), varies_items
        self.threads = worker_count(options) if options["executor"] == "threads" else 1

    def analysis(self, contrast: Contrast) -> Analysis:
        return self.analyses[contrast.shares_items]

    def trials(self, batch: Contrast) -> int:
        studies = self.analysis(batch).first_studies(batch)
        return studies.count * studies.people * batch.trials

    def cost(self, batch: Contrast) -> float:
        return self.analysis(batch).effort * self.trials(batch)

    def split(self, batch: Contrast) -> tuple[int, int]:
        studies = self.analysis(batch).first_studies(batch)
        return studies.count, self.analysis(batch).studies_per_piece(studies)

    def prepare(self, batch: Contrast) -> None:
        self.analysis(batch).prepare(batch)

    def _sums_by_draw(self, studies: Studies, numbers: range) -> Sums:
        sums = {}
        for name, values in self.analysis(studies.contrast).analyse(studies, numbers).items():
            draws, firsts = np.unique(studies.draw_of(numbers), return_index=True)
            sums[name] = np.zeros((studies.draws, *values.shape[1:]))
            sums[name][draws] = np.add.reduceat(values, firsts, dtype=float)
        return sums

    def _simulate(self, studies: Studies) -> Sums:
        pieces = in_ranges(range(studies.count), self.analysis(studies.contrast).studies_per_piece(studies))
        return reduce(add_up, in_threads(partial(self._sums_by_draw, studies), pieces, self.threads))

    def compute(self, batch: Contrast, piece: range) -> Part:
        return Part({}, self._sums_by_draw(self.analysis(batch).first_studies(batch), piece))

    def finish(self, batch: Contrast, carry: Sums) -> dict[str, CellRows]:
        analysis = self.analysis(batch)
        first = analysis.first_studies(batch)
        analysis = analysis.calibrated(first, self._simulate)
        search = Search(analysis, first, analysis.effects(first, carry), self._simulate)
        sizing, count = search.followed_up(carry), len(search.effects.is_defined)
        names = {"measure": np.repeat(analysis.measures, count // len(analysis.measures))}
        if count > len(analysis.measures):
            names = {"effect": np.tile(batch.effects, len(analysis.measures)), **names}
        tables = _size_tables(search, sizing, names)
        if batch.shares_items and analysis.counts_detections:
            tables |= self._item_tables(search, sizing, names)
        return by_cell(batch, tables)

    def _item_tables(self, search: Search, sizing: Sizing, names: dict[str, Array]) -> dict[str, pa.Table]:
        """Returns the tables `item_curves` and `item_designs`."""
        contrast, people = search.first.contrast, int(sizing.curves.sizes[-1])
        sizings = {item_count(contrast): sizing}
        is_sized = not sizing.theory.either_way.all() and isinstance(search.analysis, CrossedModel)
        for count in _other_item_counts(contrast) if self.varies_items and is_sized else []:
            # Half the items may need twice the people, or more.
            size = min(2 * people, search.largest) if count < item_count(contrast) else people
            studies = search.further(size, count)
            sizings[count] = search.sizing(studies, self._simulate(studies))
        curves, designs = [], []
        for count, each in sorted(sizings.items()):
            setup = contrast.setup if each is sizing else with_items(contrast.setup, count)
            design = {"items": count, "trials": setup.scenario.trials}
            labels = names | {key: np.full(len(names["measure"]), value) for key, value in design.items()}
            curves.append(_curve_table(search, each.curves, labels))
            needed = search.needed(each)
            designs.append(pa.table(labels | {name: needed[name] for name in SIZES}))
        return {"item_curves": pa.concat_tables(curves), "item_designs": pa.concat_tables(designs)}


def _where_defined(search: Search, curves: Curves) -> dict[str, Array]:
    is_defined = search.effects.is_defined[:, None]
    return {name: np.where(is_defined, values, np.nan) for name, values in curves.columns.items()}


def _curve_table(search: Search, curves: Curves, names: Mapping[str, Array]) -> pa.Table:
    return _long(names, "first_people", curves.sizes, _where_defined(search, curves))


def _size_tables(search: Search, sizing: Sizing, names: dict[str, Array]) -> dict[str, pa.Table]:
    """Returns the tables `power`, `needed`, `curves` and `detectable`."""
    contrast, (curves, theory), count = search.first.contrast, sizing, len(names["measure"])
    people, needed = contrast.setup.people, search.needed(sizing)
    at_people = curves.sizes.searchsorted(people)
    power = {
        "subjects": [contrast.options["subjects"]] * count,
        "people": np.full(count, people),
        **{name: values[:, at_people] for name, values in _where_defined(search, curves).items()},
        "direction": search.effects.direction,
        **search.effects.columns,
    }
    outlooks = dict.fromkeys(OUTLOOKS, np.full(count, np.nan))
    if search.effects.differences.draws >= FEWEST_DRAWS_FOR_OUTLOOKS:
        outlooks = theory.outlooks()
    tables = {
        "power": pa.table(names | power),
        "needed": pa.table(names | needed | outlooks),
        "curves": _curve_table(search, curves, names),
    }
    if "difference" in power:
        sizes = np.array([size for size in DETECTABLE_AT if size <= search.largest])
        sizes = np.union1d(sizes, people)
        tables["detectable"] = _long(
            names, "first_people", sizes, {"smallest": theory.detectable(sizes[None])}
        )
    return tables
