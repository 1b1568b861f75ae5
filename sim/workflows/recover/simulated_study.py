"""Runs an experiment on simulated people, and fits what it recorded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.task import Task
from ...engine.rows import Rows
from ...engine.setup import Setup
from ...engine.structure import Effect
from ...inference.draws import Fit
from ...inference.parameters import on_prior_scale
from ...inference.posterior import fit_people
from ...records.experiment import run_experiment
from ...records.recording import Recording
from .known_values import ModelToFit

TRIALS_PER_PIECE = 2**13


class Refit(NamedTuple):
    """A fit of simulated people, beside the truth about them."""

    fit: Fit
    truth: Array
    """(person, parameter), as the fit's arrays are. NaN where the simulated model lacks the parameter."""
    rows: Rows

    def scaled(self, values: Array) -> Array:
        """Puts values on their priors' scales. Parameters run along the last axis."""
        priors = self.fit.priors.values()
        return np.stack([on_prior_scale(prior, values[..., at]) for at, prior in enumerate(priors)], axis=-1)

    def population(self) -> tuple[dict[str, float], Array]:
        """Returns, for a pooled fit, the true value of each shared parameter and of each term's effect.

        An effect is the regression, on the fit's own terms, of how far conditions truly moved its parameter.
        """
        fit, rows, shared = self.fit, self.rows, {}
        design, frame, blocks = fit.design, fit.trials, rows.setup.scenario.blocks
        person = frame["person"].to_numpy() - rows.people.start - 1
        in_block = pd.Index([block.name for block in blocks]).get_indexer(
            pd.Index(frame["block"]).astype(str)
        )
        # The truth is the population's effect, and not that of the slopes which these people drew.
        alike = _under(rows, [effect for effect in rows.setup.structure.effects if not effect.slope])
        unmoved, moved = _unmoved(rows), [alike.human(block=block) for block in blocks]
        slopes = np.full(len(design.terms), np.nan)
        for at, (name, prior) in enumerate(fit.parameters.priors.items()):
            if name not in unmoved:
                continue
            met = on_prior_scale(prior, [rows.flat(values[name]) for values in moved])[in_block, person]
            if name not in fit.names:
                shared[name] = float(prior.unlink(met.mean()))
            if terms := design.terms_of(at):
                columns = np.column_stack([np.ones(len(met)), design.columns[:, terms]])
                regression = np.linalg.lstsq(columns, met - on_prior_scale(prior, unmoved[name])[person])[0]
                slopes[terms] = design.basis[np.ix_(terms, terms)] @ regression[1:]
        # Rounding makes an effect that is absent exactly 0.
        return shared, (slopes * design.scales).round(9) / design.scales


def _under(rows: Rows, effects: Sequence[Effect]) -> Rows:
    """Returns the same people under only these effects."""
    structure = replace(rows.setup.structure, effects=tuple(effects))
    return Rows(replace(rows.setup, structure=structure), rows.people)


def _unmoved(rows: Rows) -> dict[str, Array]:
    """Returns the people's parameters before any effect."""
    return {name: rows.flat(values) for name, values in _under(rows, ()).human().items()}


def refit(
    setup: Setup,
    people: range,
    candidate: ModelToFit,
    observation: Recording,
    pooling: str = "none",
    workers: int = 1,
    **settings: Any,
) -> Refit:
    """Simulates these `people` of the `setup`, records them by `observation`, and fits the `candidate`.

    `pooling`, `workers` and `settings` go to `fit_people`. What differs between people does so in the fit.
    """
    table, rows = run_experiment(setup, people, observation)
    truth = {name: rows.flat(values) for name, values in rows.human().items()}
    if candidate.model == setup.human.model:
        settings.setdefault("vary", [name for name, drawn in _unmoved(rows).items() if np.ptp(drawn) > 0])
    fit = fit_people(
        _as_read(table.to_pandas(), setup.scenario.task),
        candidate.model,
        fixed=candidate.fixed,
        priors=candidate.priors,
        pooling=pooling,
        sample=False,
        seed=int(setup.noise_keys[0]),
        scenario=setup.scenario,
        workers=workers,
        **settings,
    )
    true_values = np.stack([truth.get(name, np.full(len(people), np.nan)) for name in fit.names], axis=1)
    return Refit(fit, true_values, rows)


def _as_read(trials: Any, task: Task) -> Any:
    """Adds the columns that the reader derives from a table of answers."""
    for name, pair in task.table.comparisons.items():
        if set(pair) <= set(trials):
            first, second = (trials[answer].astype(object) for answer in pair)
            trials[name] = (first == second).astype(float).where(first.notna() & second.notna())
    return trials


def fitted_per_piece(trials: int) -> int:
    """Returns how many people with so many trials take about a second to fit."""
    return max(1, TRIALS_PER_PIECE // trials)
