"""Recovery as a job for the sweep runner."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....agents.distributions import LogitNormal, LogNormal
from ...execution.job import CellRows, Job, Part
from ...experiments.recording import Recording
from ...experiments.refitting import FIT_EFFORT, Refit, people_in_pieces, refit
from ...inference.options import free_priors
from .scores import parameter_scores, trade_offs

SCALES = {LogNormal: "log", LogitNormal: "logit"}


def estimates_table(found: Refit, people: range) -> pd.DataFrame:
    """A row per person and parameter."""
    fit, draws = found.fit, found.scaled(found.fit.draws)
    columns = {
        "person": np.arange(people.start, people.stop)[:, None] + 1,
        "parameter": np.array(fit.names, dtype=object),
        "true": found.truth,
        "estimate": fit.mean,
        "lo": fit.lo,
        "hi": fit.hi,
        "scale": np.array([SCALES.get(type(p), "linear") for p in fit.priors.values()], dtype=object),
        "true_scaled": found.scaled(found.truth),
        "estimate_scaled": draws.mean(axis=1),
        "rank": (fit.draws < found.truth[:, None]).mean(axis=1),
    }
    return pd.DataFrame({name: np.broadcast_to(v, fit.mean.shape).ravel() for name, v in columns.items()})


def _rows(batch: Any, frame: pd.DataFrame) -> CellRows:
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    return CellRows(table, np.repeat(batch.cells, len(table)))


class RecoveryJob(Job):
    long_tables = ("estimates", "evidence")

    def __init__(self, threads: int, sampling: bool) -> None:
        """A pooled fit is one piece, and uses `threads`. With `sampling`, a dry run, one small piece does."""
        self.threads, self.sampling = threads, sampling

    def cost(self, batch: Any) -> float:
        return FIT_EFFORT * super().cost(batch)

    def long_rows(self, batch: Any) -> dict[str, int]:
        people = batch.setup.people
        return {"estimates": people * len(free_priors(*batch.own)) * batch.matches, "evidence": people}

    def pieces(self, batch: Any) -> Iterator[tuple[range, float]]:
        people, whole = batch.setup.people, batch.options["pooling"] == "partial" and not self.sampling
        pieces = [range(people)] if whole else people_in_pieces(people, batch.setup.scenario.trials)
        for own in pieces[:1] if self.sampling else pieces:
            yield own, self.cost(batch) * len(own) / people

    def prepare(self, batch: Any) -> None:
        refit(batch.setup, range(1), batch.own, Recording(ratings=False))

    def compute(self, batch: Any, piece: range) -> Part:
        pooling = batch.options["pooling"]
        threads = self.threads if pooling == "partial" and not self.sampling else 1
        found = refit(batch.setup, piece, batch.candidate, Recording.of(batch.options), pooling, threads)
        checks = {name: getattr(found.fit, name) for name in ("log_evidence", "ess", "pareto_k")}
        evidence = _rows(batch, pd.DataFrame({"person": np.array(piece) + 1, **checks}))
        if not batch.matches:
            return Part({"evidence": evidence})
        estimates = estimates_table(found, piece)
        return Part({"evidence": evidence, "estimates": _rows(batch, estimates)}, [estimates])

    def merge(self, carry: list[pd.DataFrame], more: list[pd.DataFrame]) -> list[pd.DataFrame]:
        return carry + more

    def finish(self, batch: Any, carry: list[pd.DataFrame] | None) -> dict[str, CellRows]:
        if carry is None:
            return {}
        estimates = pd.concat(carry, ignore_index=True)
        tables = {"recovery": parameter_scores(estimates), "tradeoffs": trade_offs(estimates)}
        return {name: _rows(batch, table) for name, table in tables.items() if len(table)}
