"""A comparison as a job for the sweep runner. It keeps only sums over people, so memory stays flat."""

# pyright: reportIncompatibleMethodOverride=false
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.choices._utility import payoffs_of
from ...agents.distributions import Array
from ...scenarios.payoffs import score
from ...scenarios.task import Task
from ..config.plan import Batch, Plan
from ..engine.rows import Rows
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
from ..stats import Moments, power_sums
from .pairing import Side, change_between, checksum, differences, is_behaviour, paired_margin, paired_sums

ALONE = {"person alone": "human", "AI alone": "ai"}
CEILING = "ceiling"
"""Stands beside the members in `ALONE`, for whichever of the two has the better answer on each trial."""
LEAST_COST = "sum_least_cost"
"""With classes, the sum behind the ceiling."""
CONTRAST_KEYS = ["block", "trait", "third", "metric"]
"""The block is "" in rows about all the scored blocks, as are the trait and third in rows about everyone."""
EXTRAS = ["cohens_d", "share_higher", "share_lower", "pairing_factor"]
THIRDS = ("low", "middle", "high")
AS_GIVEN = "as given"
GROUPS = 256
"""People are split into groups, whose sums give an interval between any two cells (batch means)."""
PEOPLE_BEHIND_THIRDS = 4096


@dataclass(frozen=True, eq=False)
class PairedBatch(Batch):
    """Some cells, and the baseline that they are compared with."""

    baseline: Setup | None = None
    """One cell, simulated beside these so that each person's difference is known."""
    is_draw: bool = False


class PairedTotals(NamedTuple):
    """Sums over some people. Without a baseline, all but the working tables are empty."""

    working_tables: dict[str, dict[str, Array]]
    condition: dict[Scope, Moments]
    baseline: dict[Scope, Moments]
    changes: dict[Scope, dict[str, Array]]
    """The `paired_sums` of each scope that both sides have. Blocks are matched by name."""
    thirds: dict[str, Array]
    shortfalls: dict[Fault, Array]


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


@lru_cache(8)
def _tertiles(baseline: Setup) -> dict[str, Array]:
    """Returns, for each trait that varies, the two values that cut the people into thirds."""
    traits = Rows(baseline, range(min(baseline.people, PEOPLE_BEHIND_THIRDS))).human()
    return {name: np.quantile(values, [1 / 3, 2 / 3]) for name, values in traits.items() if np.ptp(values)}


def _sums_by_third(condition: Series, baseline: Series, rows: Rows) -> dict[str, Array]:
    """Returns, for each trait, an array of (sum, cell, metric, third).

    The sums are the count of people, the count of those who changed, and the three power sums of the changes.
    """
    ranked = rows.setup.scenario.task.display.ranked
    changes = np.stack([change_between(condition[name], baseline[name]) for name in ranked], axis=1)
    traits, sums = rows.human(), {}
    for name, cuts in _tertiles(rows.setup).items():
        third = np.searchsorted(cuts, traits[name][0])
        parts = [changes.compress(third == k, axis=-1) for k in range(len(THIRDS))]
        terms = [[np.ones_like(p).sum(axis=-1), (p != 0).sum(axis=-1), *power_sums(p)] for p in parts]
        sums[name] = np.moveaxis(np.array(terms), 0, -1)
    return sums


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


class ComparisonJob(SplitJob):
    """Simulates each cell beside its baseline on the same people, and sums their differences."""

    def __init__(self, repair: bool = False) -> None:
        """With `repair`, the people also go through the scenario without each of its faults."""
        self.repair = repair

    def _faults(self, batch: PairedBatch) -> int:
        return len(faults(batch.setup)) if self.repair and batch.baseline else 0

    def cost(self, batch: PairedBatch) -> float:
        return super().cost(batch) * (2 + self._faults(batch) if batch.baseline else 1)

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
        tables = {"_groups": sums | _steps_and_identity(batch.setup, series[OVERALL])}
        if has_faults:
            tables["_trust"] = {"trust": simulation.trace["trust"].sum(axis=1, dtype=float)}
            shortfalls = shortfall_sums(simulation, min(groups, TRUST_GROUPS))
        if batch.baseline is None:
            return Part({}, PairedTotals(tables, {}, {}, {}, {}, {}))
        reference, baseline_series = _run(batch.baseline, piece, [])
        metrics = shared_metrics([batch.setup, batch.baseline])
        changes = {
            scope: paired_sums(metrics, series[scope], baseline_series[scope])
            for scope in series
            if scope in baseline_series
        }
        thirds = _sums_by_third(series[OVERALL], baseline_series[OVERALL], reference.rows)
        moments = moments_by_scope(simulation), moments_by_scope(reference)
        return Part({}, PairedTotals(tables, *moments, changes, thirds, shortfalls))

    def finish(self, batch: PairedBatch, carry: PairedTotals) -> dict[str, CellRows]:
        tables = {
            name: pa.table({key: list(sums.reshape(len(batch), -1)) for key, sums in columns.items()})
            for name, columns in carry.working_tables.items()
        }
        if batch.baseline:
            tables["_contrasts"] = _contrasts(batch.setup, batch.baseline, carry)
            if not batch.is_draw:
                tables |= summary_tables(batch.setup, carry.condition)
        return by_cell(batch, tables) | by_fault(
            batch, "_shortfall", carry.shortfalls, lambda _, sums: {"sums": list(sums.reshape(len(sums), -1))}
        )


def _contrasts(setup: Setup, baseline: Setup, totals: PairedTotals) -> pa.Table:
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
    labels = {name: [key[at] for key in keys] * setup.cells for at, name in enumerate(CONTRAST_KEYS)}
    return pa.table(labels | {name: np.hstack([part[name] for part in parts]).ravel() for name in parts[0]})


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
