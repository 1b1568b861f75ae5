"""How often a forecast's 90% interval holds the truth, in simulated worlds that are richer than the model.

    python benchmarks/new_study_coverage.py [REPEATS]

Each repeat fits `judge` to a pilot with a weak AI, and forecasts a new study with a strong one. Each of the
two has its own unexplained shift. The truth is the new study, simulated in the true world on many people.
The first world is drawn from the fit's own prior, so there the intervals should hold by construction.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from trustsim.sim import InputError, fit, generate, run

METRICS = ("switch_rate", "team_accuracy", "discernment")
DESIGN = ("scenario=advice", "scenario.trials=40")
PILOT, NEW = "ai.accuracy=0.65", "ai.accuracy=0.85"
PILOT_PEOPLE, TRUE_PEOPLE = 50, 4000
SHIFT_SD = 0.3
"""Of the difference in bias between two conditions."""
ITEMS = "scenario.items=40"
UNLIKE_PEOPLE = (
    "human.alpha={dist:logitnormal,median:0.08,sd:1.2}",
    "human.letdown={dist:lognormal,median:2,sd:1}",
    "human.trust_weight={dist:lognormal,median:0.8,sd:0.7}",
    "population.correlations.beta0:sigma_h=0.6",
)
WORLDS = {
    "judge": lambda repeat: [f"population.draw={repeat}"],
    "items, and people unlike in what the fit shares": lambda repeat: [
        f"population.draw={repeat}",
        *UNLIKE_PEOPLE,
        ITEMS,
    ],
    "another model, rw": lambda repeat: ["human=rw", "population=wide"],
}
"""The settings that make each world's people. The forecast is told of the items, and of nothing else."""


def one_repeat(world, repeat, folder):
    """Yields each metric's true value with its interval."""
    shifts = np.random.default_rng(repeat).normal(0, SHIFT_SD / np.sqrt(2), 2)
    in_pilot, in_new = (f"human.beta0={{shift:{shift}}}" for shift in shifts)
    quiet, design = {"report": False, "workers": 1}, [*DESIGN, *([ITEMS] if ITEMS in world else [])]
    generate(
        *DESIGN, *world, PILOT, in_pilot, people=PILOT_PEOPLE, seed=repeat, out=folder / "pilot", **quiet
    )
    trials, people = folder / "pilot" / "trials.csv", folder / "people"
    fit(data=trials, human="judge", sample=False, held_out=False, seed=repeat, out=people, **quiet)
    forecast = run(*design, NEW, population=str(people), seed=1000 + repeat, **quiet).summary.iloc[0]
    truth = run(
        *DESIGN, *world, NEW, in_new, people=TRUE_PEOPLE, draws=0, seed=2000 + repeat, **quiet
    ).summary
    for name in METRICS:
        yield name, truth[name][0], forecast[f"{name}_lo"], forecast[f"{name}_hi"]


def main(repeats):
    rows = []
    for name, world in WORLDS.items():
        for repeat in range(repeats):
            with TemporaryDirectory() as folder:
                try:
                    rows += [(name, *row) for row in one_repeat(world(repeat), repeat, Path(folder))]
                except InputError as error:  # A fit that did not converge makes no forecast.
                    print(f"{name}, repeat {repeat}: {error}", file=sys.stderr)
    table = pd.DataFrame(rows, columns=["world", "metric", "truth", "lo", "hi"])
    table = table.assign(
        held=table["truth"].between(table["lo"], table["hi"]), width=table["hi"] - table["lo"]
    )
    groups = table.groupby(["world", "metric"], sort=False)
    print(groups.agg(held=("held", "sum"), of=("held", "size"), width=("width", "mean")).round(3).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
