"""A run with a 90% prediction interval for each metric: where its true value may lie in a new study.

Each draw is simulated on the same people and random numbers as the centre, which has the settings as given.
A metric's value in a draw is then

    the run's own value + (its value in the draw − its value in the centre),

so the luck of the draws' few people cancels, and the interval holds next to no Monte Carlo error.
"""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ..config.options import MOST_CELLS
from ..config.plan import MOST_BATCHES, Batch, Plan
from ..config.request import Request
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..engine.streams import subkey
from ..errors import InputError
from ..execution.job import CellRows, Part, by_cell
from ..execution.pieces import in_ranges
from ..metrics.estimates import metric_values
from ..metrics.job import TRIALS_PER_PIECE, RunJob, RunPiece, RunTotals
from ..metrics.series import person_series, scored_blocks
from ..metrics.tables import with_columns
from ..records.trials import arrow_column
from .new_studies import Draws

TAILS = (0.05, 0.95)
MOST_DRAWN_CELLS = 10 * MOST_CELLS


@dataclass(frozen=True, eq=False)
class DrawnBatch(Batch):
    """Some cells, with the same cells in each study that might be run."""

    studies: tuple[Setup, ...] = ()
    """The centre and then each draw. It is empty where there is nothing to draw."""

    def take(self, rows: Any) -> Batch:
        return replace(super().take(rows), studies=tuple(setup.take(rows) for setup in self.studies))


def with_studies(request: Request, plan: Plan, count: int) -> Plan:
    """Returns the plan with `count` studies drawn for each of its batches."""
    if (most := min(MOST_BATCHES // len(plan.batches), MOST_DRAWN_CELLS // len(plan))) < count:
        raise InputError(f"draws: a sweep of this size can have {most:,} at most. Sweep less, or draw fewer.")
    # Each interval stands alone, so one shift serves every cell, and keeps the ends smooth along a sweep.
    batches = [
        DrawnBatch(
            **vars(batch), studies=tuple(Draws.of([batch], count, as_arms=False).setups(request, batch))
        )
        for batch in plan.batches
    ]
    # A setting that is typed at its default changes the draws alone, and a resumed run must notice that.
    ids = plan.ids.copy()
    for batch in batches:
        if batch.studies:
            ids[batch.cells] = subkey(ids[batch.cells], batch.studies[-1].fingerprints)
    return replace(plan, batches=batches, ids=ids)


class Totals(NamedTuple):
    run: RunTotals | None
    studies: list[Array]
    """The metrics of the centre and of each draw so far, each as (metric, cell)."""


class IntervalJob(RunJob):
    """Adds NAME_lo and NAME_hi to a run's summary, and keeps the table `draws` that they come from."""

    def __init__(self, plan: Plan, *arguments: Any, **keywords: Any) -> None:
        super().__init__(plan, *arguments, **keywords)
        self.long_tables = [*self.long_tables, "draws"]

    def cost(self, batch: DrawnBatch) -> float:
        return super().cost(batch) + sum(setup.people * setup.scenario.trials for setup in batch.studies)

    def long_rows(self, batch: DrawnBatch) -> dict[str, int]:
        return super().long_rows(batch) | {"draws": len(batch.studies[1:])}

    def pieces(self, batch: DrawnBatch) -> Iterator[tuple[RunPiece | range, float]]:
        """Yields the run's own pieces, and then ranges of the studies."""
        yield from super().pieces(batch)
        if batch.studies:
            cost = len(batch) * batch.studies[0].people * batch.setup.scenario.trials
            for studies in in_ranges(range(len(batch.studies)), max(1, TRIALS_PER_PIECE // cost)):
                yield studies, cost * len(studies)

    def compute(self, batch: DrawnBatch, piece: RunPiece | range) -> Part:
        if isinstance(piece, range):
            return Part({}, Totals(None, [_metrics(batch.studies[at]) for at in piece]))
        part = super().compute(batch, piece)
        return part._replace(carry=Totals(part.carry, []))

    def merge(self, carry: Totals, more: Totals) -> Totals:
        run = super().merge(carry.run, more.run) if carry.run and more.run else carry.run or more.run
        return Totals(run, carry.studies + more.studies)

    def finish(self, batch: DrawnBatch, carry: Totals) -> dict[str, CellRows]:
        assert carry.run
        tables = super().finish(batch, carry.run)
        if not batch.studies:
            return tables
        summary, (centre, *drawn) = tables["summary"].table, carry.studies
        columns, draws = {}, {"draw": np.tile(np.arange(len(drawn)), len(batch))}
        for at, (name, metric) in enumerate(batch.setup.scenario.task.metrics.items()):
            estimate = summary[name].to_numpy()
            values = _about(estimate, centre[at], np.array([draw[at] for draw in drawn]), metric.bounds)
            low, high = map(arrow_column, _interval(estimate, values))
            columns |= {name: summary[name], f"{name}_se": summary[f"{name}_se"]}
            columns |= {f"{name}_lo": low, f"{name}_hi": high}
            draws[name] = arrow_column(values.T.ravel())
        every_draw = with_columns(pa.table(draws), self.columns["people"])
        return tables | by_cell(batch, {"summary": pa.table(columns), "draws": every_draw})


def _metrics(setup: Setup) -> Array:
    """Simulates one study, and returns its metrics as (metric, cell)."""
    simulation = simulate(setup, range(setup.people))
    simulation.refuse_undefined()
    series = person_series(simulation, scored_blocks(setup.scenario))
    means = {name: values.mean(axis=-1) for name, values in series.items()}
    return np.array(list(metric_values(setup.scenario.task, means).values()))


def _about(estimate: Array, centre: Array, drawn: Array, bounds: Any) -> Array:
    """Moves the draws, as (draw, cell), by the run's estimate less the centre, but not past their bounds."""
    moved = estimate + (drawn - centre)
    if callable(bounds):
        return moved
    return moved.clip(np.minimum(bounds[0], drawn), np.maximum(bounds[1], drawn))


def _interval(estimate: Array, drawn: Array) -> tuple[Array, Array]:
    """Returns the ends of the interval. A new draw falls below the k-th of N with probability k / (N + 1).

    It is widened to hold the estimate, since a value that a fit assumed may lie at one end of its prior.
    """
    low, high = np.full((2, len(estimate)), np.nan)
    defined = ~np.isnan(drawn).all(axis=0)  # A ratio may be undefined in some draws, or in all.
    if defined.any():
        low[defined], high[defined] = np.nanquantile(drawn[:, defined], TAILS, axis=0, method="weibull")
    return np.minimum(low, estimate), np.maximum(high, estimate)
