"""Simulated trials to train on."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ...config.plan import Plan
from ...engine.simulate import simulate
from ...networks.examples import Examples
from ...records.trials import traced_fields, trials_table

NEEDED = ["person", "block", "trial", "carry_on", "ai_correct", "relied", "feedback"]
NEEDED += ["signal", "ai_confidence", "trust"]


def simulated_examples(plan: Plan) -> Examples:
    """Returns every cell's trials, pooled.

    A person keeps one number, so is held out of all cells or none.
    """
    frames = []
    for batch in plan.batches:
        simulation = simulate(batch.setup, range(batch.setup.people), trace=traced_fields(batch.setup))
        simulation.refuse_undefined()
        table = trials_table(simulation)
        advisers = table["adviser"] if batch.setup.scenario.scored[0].advisers else pa.repeat("", len(table))
        frame = table.select(NEEDED).append_column("adviser", advisers).to_pandas()
        cells = np.repeat(batch.cells, len(frame) // len(batch))
        frames.append(
            frame.assign(_cell=cells, **{key: values[cells] for key, values in plan.labels.items()})
        )
    trials = pd.concat(frames, ignore_index=True)
    changed = trials[["_cell", "person", "block"]].pipe(lambda keys: keys != keys.shift())
    fresh = changed["_cell"] | changed["person"] | (changed["block"] & (trials["carry_on"] == 0))
    trials = trials.assign(fresh=fresh)
    return Examples.of(by_adviser(trials), tuple(plan.labels))


def by_adviser(trials: pd.DataFrame) -> pd.DataFrame:
    """Makes a session of each adviser's trials, since a policy knows only its own adviser's."""
    if "adviser" not in trials:
        return trials
    session = trials.groupby([trials["fresh"].cumsum(), "adviser"], dropna=False).ngroup().to_numpy()
    order = np.argsort(session, kind="stable")
    return trials.iloc[order].assign(fresh=np.diff(session[order], prepend=-1) != 0)
