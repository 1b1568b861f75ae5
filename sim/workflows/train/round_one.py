"""Simulated trials to train on."""

import numpy as np
import pandas as pd

from ...config.plan import Plan
from ...engine.simulate import simulate
from ...experiments.trials import traced_fields, trials_table
from ...networks.examples import Examples

NEEDED = ["person", "block", "trial", "carry_on", "ai_correct", "relied", "feedback"]
NEEDED += ["signal", "ai_confidence", "trust"]


def simulated_examples(plan: Plan) -> Examples:
    """Every cell's trials, pooled. A person keeps one number, so is held out of all cells or none."""
    frames = []
    for batch in plan.batches:
        simulation = simulate(batch.setup, range(batch.setup.people), trace=traced_fields(batch.setup))
        simulation.refuse_undefined()
        frame = trials_table(simulation).select(NEEDED).to_pandas()
        cells = np.repeat(batch.cells, len(frame) // len(batch))
        frames.append(frame.assign(**{key: values[cells] for key, values in plan.labels.items()}))
    trials = pd.concat(frames, ignore_index=True)
    new_block = (trials["block"] != trials["block"].shift()) & (trials["carry_on"] == 0)
    return Examples.of(trials.assign(fresh=(trials["trial"] == 1) | new_block), tuple(plan.labels))
