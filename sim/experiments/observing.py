"""From simulated trials to what an experiment would record: no latent values, and ratings on 7 points."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ...scenarios.observations import Given, Rating
from ...scenarios.task import DELEGATION, Task
from ..engine.rows import Rows, standard_normals
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..engine.streams import subkey
from ..io.tables.sheets import pc
from .recording import Recording
from .trials import KEYS, traced_fields, trials_table


def _uniform(keys: Array, purpose: str) -> Array:
    return (subkey(keys, purpose) >> np.uint64(11)) * 2.0**-53


def observe(trials: Any, observation: Recording, seed: int, task: Task = DELEGATION) -> pa.Table:
    """Takes one condition of `run`'s trials table, as a frame or an Arrow table, with whole people in it.

    A draw depends on the seed, person and trial alone. On a missed trial the person's responses are lost,
    but they still see the outcome, so that a fit of what remains is not biased.
    """
    table = pa.table(trials)
    person, trial = table["person"].to_numpy(), table["trial"].to_numpy()
    people = subkey(seed, "observing", person)
    keys = subkey(people, trial)
    columns = {name: table[name] for name in KEYS}
    for name, recorded in task.observations.items():
        if not isinstance(recorded, Rating):
            columns[name] = table[name]
        elif observation.ratings:
            rating = recorded.draw(
                table[name].to_numpy(), observation.rating_noise * standard_normals(keys, name)
            )
            columns[name] = pa.array(rating, from_pandas=True).cast(pa.int8())
    if observation.missed:
        missed = _uniform(keys, "missed") < observation.missed
        responses = columns.keys() - {*KEYS, *task.observed(Given)}
        columns |= {name: pc.if_else(missed, None, columns[name]) for name in responses}
    if not observation.dropout:
        return pa.table(columns)
    last = 1 + np.floor(_uniform(people, "last trial") * (trial.max() - 1))
    return pa.table(columns).filter((_uniform(people, "leaves") >= observation.dropout) | (trial <= last))


def run_experiment(setup: Setup, people: range, observation: Recording) -> tuple[pa.Table, Rows]:
    """The recorded trials of some people in one cell, numbered from 1, and their true parameters."""
    simulation = simulate(setup, people, trace=traced_fields(setup))
    simulation.refuse_undefined()
    recorded = observe(trials_table(simulation), observation, int(setup.noise_keys[0]), setup.scenario.task)
    return recorded, simulation.rows
