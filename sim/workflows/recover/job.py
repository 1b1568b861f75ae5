"""Recovery as a job for the sweep runner."""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from ....agents.distributions import Array, LogitNormal, LogNormal
from ...execution.job import CellRows, Part, by_cell
from ...execution.pieces import SplitJob
from ...fitting.effect_wording import effect_wordings
from ...inference.draws import INTERVAL, Fit
from ...inference.effects import SLOPE_SD_COLUMNS, effects_table
from ...inference.options import FIT_EFFORT, free_priors
from .crossing import RecoveryCell
from .scores import parameter_scores, trade_offs, verdict
from .simulated_study import Refit, fitted_per_piece, refit

SCALES = {LogNormal: "log", LogitNormal: "logit"}


def estimates_table(refitted: Refit, people: range) -> pd.DataFrame:
    """Returns a row for each person and parameter, with the truth beside the estimate."""
    fit, draws = refitted.fit, refitted.scaled(refitted.fit.draws)
    columns = {
        "person": np.arange(people.start, people.stop)[:, None] + 1,
        "parameter": np.array(fit.names, dtype=object),
        "true": refitted.truth,
        "estimate": fit.mean,
        "lo": fit.lo,
        "hi": fit.hi,
        "scale": np.array([SCALES.get(type(p), "linear") for p in fit.priors.values()], dtype=object),
        "true_scaled": refitted.scaled(refitted.truth),
        "estimate_scaled": draws.mean(axis=1),
        "rank": (fit.draws < refitted.truth[:, None]).mean(axis=1),
    }
    # A rating's scale is no parameter of the simulated people.
    known = ~np.isnan(refitted.truth).all(axis=0)
    return pd.DataFrame(
        {name: np.broadcast_to(v, fit.mean.shape)[:, known].ravel() for name, v in columns.items()}
    )


def shared_table(fit: Fit, truth: Mapping[str, float]) -> pd.DataFrame:
    """Returns the estimate of each shared parameter beside its `truth`.

    A study has one value of each, so its r is the one to expect over studies drawn from the prior:
    r² = 1 − posterior variance / prior variance.
    """
    rows = []
    for name, true in truth.items():
        assert fit.population and fit.hyperprior
        at = fit.parameters.position(name)
        z = fit.population.coefficients[:, at]
        r = np.sqrt(max(0, 1 - z.var() / fit.hyperprior.sds[at] ** 2)) * fit.informative[:, at].any()
        middle, lo, hi = fit.value(name, np.quantile(z, [0.5, *INTERVAL]))
        rows.append((name, true, middle, lo, hi, r, float(lo <= true <= hi), verdict(r, True)))
    return pd.DataFrame(
        rows, columns=["parameter", "true", "estimate", "lo", "hi", "r", "coverage90", "verdict"]
    )


def judged_effects(fit: Fit, truth: Array) -> pd.DataFrame:
    """Returns the table of effects, with whether each interval holds the `truth` and excludes 0."""
    table = effects_table(fit).drop(columns=SLOPE_SD_COLUMNS, errors="ignore")
    table.insert(2, "true", truth)
    lo, hi = table["lo"].astype(float), table["hi"].astype(float)
    judged = {"coverage95": (lo <= truth) & (truth <= hi), "detected": lo * hi > 0}
    table = table.assign(**{name: holds.astype(float).where(lo.notna()) for name, holds in judged.items()})
    meanings = [f"{wording.subject} ({wording.quantity}, {wording.step})" for wording in effect_wordings(fit)]
    return table.assign(meaning=meanings)


def _by_cell(batch: RecoveryCell, frames: Mapping[str, pd.DataFrame]) -> dict[str, CellRows]:
    tables = {
        name: pa.Table.from_pandas(frame, preserve_index=False)
        for name, frame in frames.items()
        if len(frame)
    }
    return by_cell(batch, {name: table.replace_schema_metadata() for name, table in tables.items()})


class RecoveryJob(SplitJob):
    long_tables = ("estimates", "evidence")

    def __init__(self, threads: int, dry_run: bool) -> None:
        """A pooled fit is one piece, and uses `threads`. A dry run times one small piece instead."""
        self.threads, self.dry_run = threads, dry_run

    def cost(self, batch: RecoveryCell) -> float:
        return FIT_EFFORT * super().cost(batch)

    def long_rows(self, batch: RecoveryCell) -> dict[str, int]:
        people = batch.setup.people
        parameters = len(free_priors(*batch.true_model, batch.setup.scenario.task)) if batch.matches else 0
        return {"estimates": people * parameters, "evidence": people}

    def split(self, batch: RecoveryCell) -> tuple[int, int]:
        people, whole = batch.setup.people, batch.options["pooling"] == "partial" and not self.dry_run
        return people, people if whole else fitted_per_piece(batch.setup.scenario.trials)

    def pieces(self, batch: RecoveryCell) -> Iterator[tuple[range, float]]:
        return islice(super().pieces(batch), 1 if self.dry_run else None)

    def prepare(self, batch: RecoveryCell) -> None:
        refit(batch.setup, range(1), batch.true_model, batch.recording)

    def compute(self, batch: RecoveryCell, piece: range) -> Part:
        pooling = batch.options["pooling"]
        threads = self.threads if pooling == "partial" and not self.dry_run else 1
        # Wide people come from the model's own priors, and so not from what real studies lead one to expect.
        experience = {} if batch.choices["population"] == "wide" else None
        refitted = refit(
            batch.setup,
            piece,
            batch.candidate,
            batch.recording,
            pooling,
            threads,
            experience=experience,
            **batch.structure,
        )
        checks = {name: getattr(refitted.fit, name) for name in ("log_evidence", "ess", "pareto_k")}
        evidence = pd.DataFrame({"person": np.array(piece) + 1, **checks, "settled": refitted.fit.converged})
        if not batch.matches:
            return Part(_by_cell(batch, {"evidence": evidence}))
        estimates = estimates_table(refitted, piece)
        tables = {"evidence": evidence, "estimates": estimates}
        if refitted.fit.population:
            shared, slopes = refitted.population()
            tables |= {
                "shared": shared_table(refitted.fit, shared),
                "effects": judged_effects(refitted.fit, slopes),
            }
        return Part(_by_cell(batch, tables), [estimates])

    def finish(self, batch: RecoveryCell, carry: list[pd.DataFrame] | None) -> dict[str, CellRows]:
        if carry is None:
            return {}
        estimates = pd.concat(carry, ignore_index=True)
        return _by_cell(batch, {"recovery": parameter_scores(estimates), "tradeoffs": trade_offs(estimates)})
