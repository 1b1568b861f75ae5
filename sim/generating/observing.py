"""From simulated trials to what an experiment would record: no latent values, and ratings on 7 points."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ..engine.layout import COLUMN, PAYOFFS
from ..engine.rows import Rows, standard_normals
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..engine.streams import subkey
from ..files.layout import OUTCOMES, RATINGS
from ..files.sheets import pc
from ..running.job import refuse_undefined
from ..running.tables import FLAGS, INTERNALS, READINGS, trials_table
from .options import Observation

POINTS = 7
RECORDED = (
    *("person", "block", "trial", "carry_on", "difficulty", *OUTCOMES),
    *("signal", "ai_confidence", "feedback", *PAYOFFS),
)
RESPONSES = ("human_correct", "relied", *RATINGS)
_TRACED = {name: COLUMN[name] for name in ("difficulty", *FLAGS, *READINGS, *INTERNALS)}


def rate(belief: Array, noise: Array | float) -> Array:
    """1 + 6·(belief + noise), rounded and held within 1 to 7. NaN stays NaN."""
    return np.clip(np.rint(1 + (POINTS - 1) * (belief + noise)), 1, POINTS)


def _uniform(keys: Array, purpose: str) -> Array:
    return (subkey(keys, purpose) >> np.uint64(11)) * 2.0**-53


def observe(trials: Any, observation: Observation, seed: int) -> pa.Table:
    """Takes one condition of `run`'s trials table, as a frame or an Arrow table, with whole people in it.

    A draw depends on the seed, person and trial alone. On a missed trial the person's responses are lost,
    but they still see the outcome, so that a fit of what remains is not biased.
    """
    table = pa.table(trials)
    person, trial = table["person"].to_numpy(), table["trial"].to_numpy()
    people = subkey(seed, "observing", person)
    keys = subkey(people, trial)
    columns = {name: table[name] for name in RECORDED}
    for name in RATINGS if observation.ratings else ():
        rating = rate(table[name].to_numpy(), observation.rating_noise * standard_normals(keys, name))
        columns[name] = pa.array(rating, from_pandas=True).cast(pa.int8())
    if observation.missed:
        missed = _uniform(keys, "missed") < observation.missed
        columns |= {name: pc.if_else(missed, None, columns[name]) for name in RESPONSES if name in columns}
    if not observation.dropout:
        return pa.table(columns)
    last = 1 + np.floor(_uniform(people, "last trial") * (trial.max() - 1))
    return pa.table(columns).filter((_uniform(people, "leaves") >= observation.dropout) | (trial <= last))


def run_experiment(setup: Setup, people: range, observation: Observation) -> tuple[pa.Table, Rows]:
    """The recorded trials of some people in one cell, numbered from 1, and their true parameters."""
    outcome = simulate(setup, people, trace=_TRACED)
    refuse_undefined(outcome)
    return observe(trials_table(outcome, ()), observation, int(setup.noise_keys[0])), outcome.rows
