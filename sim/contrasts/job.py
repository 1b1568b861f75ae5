"""A comparison as a job for the sweep runner. It keeps only sums over people, so memory stays flat."""

# pyright: reportIncompatibleMethodOverride=false
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.choices._utility import payoffs_of
from ...agents.distributions import Array
from ...scenarios.payoffs import score
from ...scenarios.task import Task
from ..config.plan import Batch, Plan
from ..engine.setup import Setup
from ..engine.simulate import Simulation, compile_setup, simulate
from ..engine.streams import subkey
from ..execution.job import CellRows, Part, by_cell
from ..execution.pieces import SplitJob
from ..metrics.batch_means import group_sums
from ..metrics.estimates import shared_metrics, trial_step
from ..metrics.faults import TRUST_GROUPS, Fault, faults, shortfall_sums
from ..metrics.job import people_per_piece
from ..metrics.series import (
    OVERALL,
    Scope,
    Series,
    block_sums,
    moments_by_scope,
    person_series,
    scopes,
    scored_blocks,
)
from ..metrics.tables import by_fault, summary_tables
from ..stats import Moments
from .levels import LevelSums, keyed_table
from .pairing import Side, change_between, checksum, differences, is_behaviour, paired_margin, paired_sums
from .thirds import THIRDS, sum_by_third, thirds_of

ALONE = {"person alone": "human", "AI alone": "ai"}
CEILING = "ceiling"
"""Stands beside the members in `ALONE`, for whichever of the two has the better answer on each trial."""
LEAST_COST = "sum_least_cost"
"""With classes, the sum behind the ceiling."""
EXTRAS = ["cohens_d", "share_higher", "share_lower", "pairing_factor"]
AS_GIVEN = "as given"
GROUPS = 256
"""People are split into groups, whose sums give an interval between any two cells (batch means)."""


@dataclass(frozen=True, eq=False)
class PairedBatch(Batch):
    """Some cells, and the baseline that they are compared with."""

    baseline: Setup | None = None
    """One cell, simulated beside these so that each person's difference is known."""
    is_draw: bool = False
    """A draw gives only its levels, so its baseline is not simulated, and only cuts the people in thirds."""


class Pairs(NamedTuple):
    """Sums over some people, in some cells and in their baseline."""

    condition: dict[Scope, Moments]
    baseline: dict[Scope, Moments]
    changes: dict[Scope, dict[str, Array]]
    """The `paired_sums` of each scope that both sides have. Blocks are matched by name."""
    thirds: dict[str, Array]


class ComparisonTotals(NamedTuple):
    """Sums over some people."""

    working_tables: dict[str, dict[str, Array]]
    shortfalls: dict[Fault, Array]
    metrics: Pairs | LevelSums | None
    """None for cells that are no draw and have no baseline."""


def _ceiling(simulation: Simulation) -> dict[str, Any]:
    """Returns what a team would get that always took the better of its members' answers."""
    blocks = scored_blocks(simulation.rows.setup.scenario)
    sums = [block_sums(simulation, position) for position in blocks]
    trials = sum(n.trials for n in sums)
    both_wrong = [n.trials - n.n_human - n.n_ai + n.n_both for n in sums]
    costs = [getattr(n, LEAST_COST, errors) for n, errors in zip(sums, both_wrong, strict=True)]
    return {
        f"{CEILING}_team_accuracy": 1 - sum(both_wrong) / trials,
        f"{CEILING}_value": 1 - sum(costs) / trials,
    }


def _alone(simulation: Simulation, series: Series) -> dict[str, Array]:
    """Returns what the person and the AI would get with nobody to defer to, or to override."""
    scenario, scores = simulation.rows.setup.scenario, np.zeros((2, *simulation.rows.shape))
    for n in (block_sums(simulation, position) for position in scored_blocks(scenario)):
        scores[0] += score(payoffs_of(n), n.trials, 0, 0, n.n_human, 0)
        scores[1] += score(payoffs_of(n), n.trials, n.trials, n.n_ai, 0, 0)
    scores /= sum(block.trials for block in scenario.scored)
    if scenario.recorded:  # whose payoffs change from trial to trial
        n = block_sums(simulation, *scored_blocks(scenario))
        scores = np.stack([n.sum_human_points, n.sum_ai_points]) * n.unit / n.trials
    accuracies = {f"{who}_team_accuracy": series[f"{who}_accuracy"] for who in ALONE.values()}
    # Without classes, an error costs 1.
    costs = {who: series.get(f"{who}_expected_cost", 1 - series[f"{who}_accuracy"]) for who in ALONE.values()}
    values = {f"{who}_value": 1 - cost for who, cost in costs.items()}
    return accuracies | values | {"human_score": scores[0], "ai_score": scores[1]}


def _changes_by_third(changes: Array, thirds: Mapping[str, Array]) -> dict[str, Array]:
    """Returns, for each trait, an array of (sum, cell, metric, third). `changes` is (cell, metric, person).

    The sums are the count of people, the count of those who changed, and the three power sums of the changes.
    """
    squares = changes * changes
    terms = np.stack([np.ones_like(changes), changes != 0, changes, squares, squares * changes])
    return {trait: sum_by_third(terms, third) for trait, third in thirds.items()}


def _run(setup: Setup, people: range, trace: list[str]) -> tuple[Simulation, dict[Scope, Series]]:
    simulation = simulate(setup, people, trace=trace, wanted=[LEAST_COST])
    simulation.refuse_undefined()
    return simulation, {name: person_series(simulation, at) for name, at in scopes(setup.scenario).items()}


def _steps_and_identity(setup: Setup, series: Series) -> dict[str, Array]:
    """Sums over people of each metric's step, and of a checksum that only identical conditions share."""
    task, blocks = setup.scenario.task, scored_blocks(setup.scenario)
    people = series[task.display.ranked[0]].shape[-1]
    steps = {name: trial_step(task.metrics[name], setup, blocks) for name in task.display.ranked}
    # The first layer's metrics are those that every condition has.
    behaviour = [name for name, metric in Task(task.sources[:1]).metrics.items() if is_behaviour(metric)]
    identity = people * checksum(setup, blocks) + sum(series[name].sum(axis=-1) for name in behaviour)
    return {"identity": identity} | {f"{m}_step": np.full(setup.cells, people * steps[m]) for m in steps}


def _pairs(
    simulation: Simulation, series: dict[Scope, Series], baseline: Setup, thirds: Mapping[str, Array]
) -> Pairs:
    """Simulates the same people in the baseline, and sums each person's differences from it."""
    reference, baseline_series = _run(baseline, simulation.rows.people, [])
    metrics = shared_metrics([simulation.rows.setup, baseline])
    changes = {
        scope: paired_sums(metrics, series[scope], baseline_series[scope])
        for scope in series
        if scope in baseline_series
    }
    ranked = [
        change_between(series[OVERALL][name], baseline_series[OVERALL][name])
        for name in baseline.scenario.task.display.ranked
    ]
    by_third = _changes_by_third(np.stack(ranked, axis=1), thirds) if thirds else {}
    return Pairs(moments_by_scope(simulation), moments_by_scope(reference), changes, by_third)


class ComparisonJob(SplitJob):
    """Simulates each cell beside its baseline on the same people, and sums their differences."""

    def __init__(self, repair: bool = False, by_third: bool = False) -> None:
        """With `repair`, the people also go through the scenario without each of its faults.

        With `by_third`, the differences are also summed within thirds of the people, by each trait.
        """
        self.repair, self.by_third = repair, by_third

    def _faults(self, batch: PairedBatch) -> int:
        return len(faults(batch.setup)) if self.repair and batch.baseline else 0

    def cost(self, batch: PairedBatch) -> float:
        sides = 2 if batch.baseline and not batch.is_draw else 1
        return super().cost(batch) * (sides + self._faults(batch))

    def split(self, batch: PairedBatch) -> tuple[int, int]:
        return batch.setup.people, min(map(people_per_piece, (batch.setup, batch.baseline or batch.setup)))

    def cells_together(self, batch: PairedBatch) -> int:
        people, size = self.split(batch)
        return max(1, size // max(people, GROUPS))

    def prepare(self, batch: Batch) -> None:
        compile_setup(batch.setup, [LEAST_COST])

    def compute(self, batch: PairedBatch, piece: range) -> Part:
        has_faults, shortfalls = self._faults(batch) > 0, {}
        simulation, series = _run(batch.setup, piece, ["trust"] if has_faults else [])
        groups = 1 if batch.is_draw else min(GROUPS, batch.setup.people)
        task = batch.setup.scenario.task
        values = {name: series[OVERALL][name] for name in task.display.ranked}
        if task.standard_agents:
            values |= _alone(simulation, series[OVERALL]) | _ceiling(simulation)
        sums = {name: group_sums(each, piece, groups) for name, each in values.items()}
        if not batch.is_draw:
            sums |= _steps_and_identity(batch.setup, series[OVERALL])
        tables, metrics = {"_groups": sums}, None
        if has_faults:
            tables["_trust"] = {"trust": simulation.trace["trust"].sum(axis=1, dtype=float)}
            shortfalls = shortfall_sums(simulation, min(groups, TRUST_GROUPS))
        thirds = thirds_of(batch.baseline, piece) if batch.baseline and self.by_third else {}
        if batch.is_draw:
            metrics = LevelSums.of(batch.setup, series, thirds)
        elif batch.baseline:
            metrics = _pairs(simulation, series, batch.baseline, thirds)
        return Part({}, ComparisonTotals(tables, shortfalls, metrics))

    def finish(self, batch: PairedBatch, carry: ComparisonTotals) -> dict[str, CellRows]:
        tables = {
            name: pa.table({key: list(sums.reshape(len(batch), -1)) for key, sums in columns.items()})
            for name, columns in carry.working_tables.items()
        }
        if isinstance(carry.metrics, LevelSums):
            tables["_levels"] = carry.metrics.table(batch.setup)
        elif carry.metrics and batch.baseline:
            tables["_contrasts"] = _contrasts(batch.setup, batch.baseline, carry.metrics)
            tables |= summary_tables(batch.setup, carry.metrics.condition)
        return by_cell(batch, tables) | by_fault(
            batch, "_shortfall", carry.shortfalls, lambda _, sums: {"sums": list(sums.reshape(len(sums), -1))}
        )


def _contrasts(setup: Setup, baseline: Setup, totals: Pairs) -> pa.Table:
    """Returns, for each cell, a row per block and metric, then a row per trait, metric and third."""
    metrics = shared_metrics([setup, baseline])
    names, ranked = list(metrics), setup.scenario.task.display.ranked
    solo = {block.name for block in (*setup.scenario.blocks, *baseline.scenario.blocks) if block.solo}
    keys, parts, by_scope = [], [], {}
    for scope, sums in totals.changes.items():
        ours = Side(setup, scopes(setup.scenario)[scope], totals.condition[scope])
        theirs = Side(baseline, scopes(baseline.scenario)[scope], totals.baseline[scope])
        by_scope[scope] = differences(metrics, sums, ours, theirs)
        kept = [at for at, metric in enumerate(metrics.values()) if scope not in solo or metric.solo]
        parts.append({name: by_scope[scope][name][kept].T for name in ("difference", "margin", *EXTRAS)})
        keys += [(scope or "", "", "", names[at]) for at in kept]
    outcomes = np.repeat([names.index(name) for name in ranked], len(THIRDS))
    step, unpaired = (by_scope[OVERALL][name][outcomes].T for name in ("step", "unpaired"))
    for trait, sums in totals.thirds.items():
        count, changed, *powers = sums.reshape(len(sums), setup.cells, -1)
        change = Moments.from_sums(count, powers)
        shown = {"difference": change.mean, "margin": paired_margin(change, changed, step, unpaired)}
        parts.append(shown | dict.fromkeys(EXTRAS, np.full(count.shape, np.nan)))
        keys += [("", trait, third, metric) for metric in ranked for third in THIRDS]
    return keyed_table(keys, {name: np.hstack([part[name] for part in parts]) for name in parts[0]})


class PairedPlanBuilder:
    """Collects the batches of several plans into one."""

    def __init__(self) -> None:
        self.batches: list[PairedBatch] = []
        self.labels: list[tuple[str, str]] = []
        self.ids: list[int] = []
        self._seen: Counter[int] = Counter()

    def add(self, batch: Batch, names: Sequence[str], variant: str, baseline: Setup | None) -> None:
        """Adds cells under these names. Without a `baseline`, only their own sums are kept."""
        cells = np.arange(len(batch)) + len(self.ids)
        is_draw = baseline is not None and not variant.endswith(AS_GIVEN)
        self.batches.append(PairedBatch(batch.setup, cells, batch.options, batch.choices, baseline, is_draw))
        self.labels += [(name, variant) for name in names]
        keys = subkey(batch.setup.fingerprints, variant, baseline.fingerprints if baseline else 0)
        for key in keys.tolist():
            # Two names for the same settings stay two cells.
            self.ids.append((key + self._seen[key]) % 2**64)
            self._seen[key] += 1

    def add_plan(self, plan: Plan, names: Sequence[str], variant: str, baseline: Setup | None) -> None:
        for batch in plan.batches:
            self.add(batch, [names[int(cell)] for cell in batch.cells], variant, baseline)

    def plan(self) -> Plan:
        condition, variant = np.array(self.labels, dtype=object).T
        return Plan(self.batches, {"condition": condition, "variant": variant}, np.array(self.ids, np.uint64))
