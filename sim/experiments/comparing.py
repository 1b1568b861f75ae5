"""A comparison as a job for the sweep runner. It keeps only sums over people, so memory stays flat."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.choices._utility import payoffs_of
from ...agents.distributions import Array
from ...scenarios.payoffs import score
from ...scenarios.schedule import Scenario
from ...scenarios.task import DELEGATION
from ..config.plan import Batch, Plan
from ..engine.rows import Rows
from ..engine.setup import Setup
from ..engine.simulate import Simulation, compile_setup, simulate
from ..engine.streams import subkey
from ..execution.job import CellRows, Job, Part, by_cell
from ..stats import Moments, power_sums
from .job import people_per_piece
from .metrics import Metrics, shared_metrics, trial_step
from .pairing import (
    Series,
    Side,
    change_between,
    checksum,
    differences,
    is_behaviour,
    paired_margin,
    paired_sums,
)
from .series import block_sums, person_series, series_moments
from .tables import scopes, summary_tables

JUDGED = ("team_accuracy", "score", "value")
ALONE = {"person alone": "human", "AI alone": "ai"}
EXTRAS = ["cohens_d", "share_higher", "share_lower", "pairing_factor"]
THIRDS = ("low", "middle", "high")
AS_GIVEN = "as given"
OVERALL = ""
"""In place of a block's name."""
GROUPS, TRUST_GROUPS = 256, 64
"""People are dealt into groups, whose sums give an interval between any two cells after the fact."""
PEOPLE_BEHIND_THIRDS = 4096


class Carry(NamedTuple):
    own: list[Moments]
    """Of the cells' series, in each scope."""
    baseline: list[Moments]
    sums: dict[str, dict[str, Array]]


def dealt(values: Array, people: range, groups: int) -> Array:
    """Sums over the people of each group, where person k is in group k mod `groups`. People are axis 1."""
    before = people.start % groups
    padding = [(0, 0), (before, -(before + len(people)) % groups), *[(0, 0)] * (values.ndim - 2)]
    return np.pad(values, padding).reshape(len(values), -1, groups, *values.shape[2:]).sum(1, dtype=float)


def group_sizes(people: int, groups: int) -> Array:
    return people // groups + (np.arange(groups) < people % groups)


def _alone(simulation: Simulation, series: Series) -> dict[str, Array]:
    """What the person and the AI would get with nobody to defer to, or to override."""
    scenario, scores = simulation.rows.setup.scenario, np.zeros((2, *simulation.rows.shape))
    for n in (block_sums(simulation, position) for position in scopes(scenario)[0]):
        scores[0] += score(payoffs_of(n), n.trials, 0, 0, n.n_human, 0)
        scores[1] += score(payoffs_of(n), n.trials, n.trials, n.n_ai, 0, 0)
    scores /= sum(block.trials for block in scenario.scored)
    accuracies = {f"{who}_team_accuracy": series[f"{who}_accuracy"] for who in ALONE.values()}
    return accuracies | {"human_score": scores[0], "ai_score": scores[1]}


@lru_cache(8)
def _cuts(baseline: Setup) -> dict[str, Array]:
    """For each trait that varies, the two values that cut the people into thirds."""
    traits = Rows(baseline, range(min(baseline.people, PEOPLE_BEHIND_THIRDS))).human()
    return {name: np.quantile(values, [1 / 3, 2 / 3]) for name, values in traits.items() if np.ptp(values)}


def _sums_by_third(own: Series, baseline: Series, rows: Rows) -> dict[str, Array]:
    """For each trait, (count or changed or one of the power sums, cell, metric, third)."""
    changes = np.stack([change_between(own[name], baseline[name]) for name in JUDGED], axis=1)
    traits, sums = rows.human(), {}
    for name, cuts in _cuts(rows.setup).items():
        third = np.searchsorted(cuts, traits[name][0])
        parts = [changes.compress(third == k, axis=-1) for k in range(len(THIRDS))]
        terms = [[np.ones_like(p).sum(axis=-1), (p != 0).sum(axis=-1), *power_sums(p)] for p in parts]
        sums[name] = np.moveaxis(np.array(terms), 0, -1)
    return sums


def _scope_names(scenario: Scenario) -> list[str]:
    return [OVERALL, *(block.name for block in scenario.blocks)][: len(scopes(scenario))]


def _shared_scopes(batch: Any) -> Iterator[tuple[str, int, int]]:
    """Blocks are matched by name."""
    theirs = _scope_names(batch.baseline.scenario)
    for at, name in enumerate(_scope_names(batch.setup.scenario)):
        if name in theirs:
            yield name, at, theirs.index(name)


def _run(setup: Setup, people: range, trace: list[str]) -> tuple[Simulation, list[Any]]:
    simulation = simulate(setup, people, trace=trace)
    simulation.refuse_undefined()
    return simulation, [person_series(simulation, blocks) for blocks in scopes(setup.scenario)]


def _moments(simulation: Simulation) -> list[Moments]:
    return [series_moments(simulation, blocks) for blocks in scopes(simulation.rows.setup.scenario)]


def _facts(setup: Setup, series: Series) -> dict[str, Array]:
    """Sums over people of each metric's step, and of a figure that only identical conditions share."""
    blocks, people = scopes(setup.scenario)[0], series["score"].shape[-1]
    steps = {name: trial_step(setup.scenario.task.metrics[name], setup, blocks) for name in JUDGED}
    behaviour = [name for name, metric in DELEGATION.metrics.items() if is_behaviour(metric)]
    identity = people * checksum(setup, blocks) + sum(series[name].sum(axis=-1) for name in behaviour)
    return {"identity": identity} | {f"{m}_step": np.full(setup.cells, people * steps[m]) for m in JUDGED}


def _metrics(batch: Any) -> Metrics:
    return shared_metrics([batch.setup, batch.baseline])


def _piece_size(batch: Any) -> int:
    return min(people_per_piece(setup) for setup in (batch.setup, batch.baseline) if setup)


class ComparisonJob(Job):
    """Its batches are `PairedBatch`es."""

    def cost(self, batch: Any) -> float:
        return super().cost(batch) * (2 if batch.baseline else 1)

    def cells_together(self, batch: Any) -> int:
        return max(1, _piece_size(batch) // max(batch.setup.people, GROUPS))

    def pieces(self, batch: Any) -> Iterator[tuple[range, float]]:
        people, size = batch.setup.people, _piece_size(batch)
        for start in range(0, people, size):
            own = range(start, min(people, start + size))
            yield own, len(batch) * self.cost(batch) * len(own) / people

    def prepare(self, batch: Any) -> None:
        compile_setup(batch.setup)

    def compute(self, batch: Any, piece: range) -> Part:
        carries_on = batch.baseline and any(block.carry_on for block in batch.setup.scenario.blocks)
        simulation, own = _run(batch.setup, piece, ["trust"] if carries_on else [])
        groups = 1 if batch.is_draw else min(GROUPS, batch.setup.people)
        grouped = {name: own[0][name] for name in JUDGED} | _alone(simulation, own[0])
        sums = {"_groups": {name: dealt(values, piece, groups) for name, values in grouped.items()}}
        sums["_groups"] |= _facts(batch.setup, own[0])
        if carries_on:
            sums["_trust"] = {"trust": dealt(simulation.trace["trust"], piece, min(groups, TRUST_GROUPS))}
        if batch.baseline is None:
            return Part({}, Carry([], [], sums))
        reference, theirs = _run(batch.baseline, piece, [])
        for name, at, their_at in _shared_scopes(batch):
            sums[f"block {name}"] = paired_sums(_metrics(batch), own[at], theirs[their_at])
        sums["thirds"] = _sums_by_third(own[0], theirs[0], reference.rows)
        return Part({}, Carry(_moments(simulation), _moments(reference), sums))

    def merge(self, carry: Carry, more: Carry) -> Carry:
        return Carry(
            list(map(Moments.merged, carry.own, more.own)),
            list(map(Moments.merged, carry.baseline, more.baseline)),
            {key: {n: v + more.sums[key][n] for n, v in sums.items()} for key, sums in carry.sums.items()},
        )

    def finish(self, batch: Any, carry: Carry) -> dict[str, CellRows]:
        tables = {
            name: pa.table({key: list(v.reshape(len(batch), -1)) for key, v in carry.sums[name].items()})
            for name in ("_groups", "_trust")
            if name in carry.sums
        }
        if batch.baseline:
            tables["_contrasts"] = _contrasts(batch, carry)
        if batch.baseline and not batch.is_draw:
            tables["summary"], tables["blocks"] = summary_tables(batch.setup, carry.own)
        return by_cell(batch, tables)


def _contrasts(batch: Any, carry: Carry) -> pa.Table:
    """For each cell, a row per block and metric, then a row per trait, metric and third."""
    keys, parts = [], []
    solo = {b.name for setup in (batch.setup, batch.baseline) for b in setup.scenario.blocks if b.solo}
    found, metrics = {}, _metrics(batch)
    for block, at, their_at in _shared_scopes(batch):
        kept = [k for k, metric in enumerate(metrics.values()) if block not in solo or metric.solo]
        own = Side(batch.setup, scopes(batch.setup.scenario)[at], carry.own[at])
        baseline = Side(batch.baseline, scopes(batch.baseline.scenario)[their_at], carry.baseline[their_at])
        found[block] = differences(metrics, carry.sums[f"block {block}"], own, baseline)
        parts.append({name: found[block][name][kept].T for name in ("difference", "margin", *EXTRAS)})
        keys += [(block, "", "", list(metrics)[k]) for k in kept]
    judged = np.repeat([list(metrics).index(name) for name in JUDGED], len(THIRDS))
    step, unpaired = (found[OVERALL][name][judged].T for name in ("step", "unpaired"))
    for trait, sums in carry.sums["thirds"].items():
        count, changed, *powers = sums.reshape(len(sums), len(batch), -1)
        change = Moments.from_sums(count, powers)
        shown = {"difference": change.mean, "margin": paired_margin(change, changed, step, unpaired)}
        parts.append(shown | dict.fromkeys(EXTRAS, np.full(count.shape, np.nan)))
        keys += [(OVERALL, trait, third, metric) for metric in JUDGED for third in THIRDS]
    labels = dict(
        zip(("block", "trait", "third", "metric"), zip(*keys * len(batch), strict=True), strict=True)
    )
    return pa.table(labels | {name: np.hstack([part[name] for part in parts]).ravel() for name in parts[0]})


@dataclass(frozen=True, eq=False)
class PairedBatch(Batch):
    baseline: Setup | None = None
    """One cell, simulated beside these so that each person's difference is known."""
    is_draw: bool = False


class Cells:
    """Collects the batches of several plans into one."""

    def __init__(self) -> None:
        self.batches: list[PairedBatch] = []
        self.labels: list[tuple[str, str]] = []
        self.ids: list[int] = []
        self._seen: Counter[int] = Counter()

    def add(self, batch: Batch, names: Sequence[str], variant: str, baseline: Setup | None) -> None:
        cells = np.arange(len(batch)) + len(self.ids)
        is_draw = baseline is not None and variant != AS_GIVEN
        self.batches.append(PairedBatch(batch.setup, cells, batch.options, batch.choices, baseline, is_draw))
        self.labels += [(name, variant) for name in names]
        for key in subkey(
            batch.setup.fingerprints, variant, baseline.fingerprints if baseline else 0
        ).tolist():
            # Two names for the same settings stay two cells.
            self.ids.append((key + self._seen[key]) % 2**64)
            self._seen[key] += 1

    def add_plan(self, plan: Plan, names: Sequence[str], variant: str, baseline: Setup | None) -> None:
        for batch in plan.batches:
            self.add(batch, [names[int(cell)] for cell in batch.cells], variant, baseline)

    def plan(self) -> Plan:
        condition, variant = np.array(self.labels, dtype=object).T
        return Plan(self.batches, {"condition": condition, "variant": variant}, np.array(self.ids, np.uint64))
