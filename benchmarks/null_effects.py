"""How often the 95% interval of an effect that is not there excludes 0. It should in 5% of data sets.

    python benchmarks/null_effects.py [DATA SETS] [FIRST SEED] [--approximate]

Each data set has 40 simulated people, who meet the same 40 items in two blocks and rate their trust. The
world is richer than the fitted model: people differ in parameters that `judge` shares by default, and the
second block moves each person's bias up or down by a fixed amount, where the fit takes slopes to be normal.
All four effects are estimated in one fit, whose chains run to an effective sample size of 100.
"""

import argparse

import numpy as np
import pandas as pd

from trustsim.sim import find_model, fit_people, generate, read_trials
from trustsim.sim.inference.effects import effects_table

PEOPLE, ITEMS, BLOCK_SHIFT, ESS = 40, 40, 0.8, 100
WORLD = {
    "scenario": "advice",
    "scenario.items": ITEMS,
    "scenario.trials": ITEMS // 2,
    "scenario.item_pull_sd": 0.7,
    "human.alpha": {"dist": "logitnormal", "median": 0.06, "sd": 1},
    "human.trust_weight": {"dist": "lognormal", "median": 0.8, "sd": 0.5},
    "human.doubt_weight": {"dist": "normal", "mean": 3, "sd": 2},
}
EFFECTS = {"beta0": "arm + block + kind", "alpha": "arm"}
CASES = {
    ("beta0", "arm"): "between people",
    ("beta0", "block"): "within people, who differ in it",
    ("alpha", "arm"): "on a parameter that is shared by default",
    ("beta0", "kind"): "between items, which differ",
}


def data_set(seed):
    """Arms, the direction of each person's shift, and the kinds of item are all dealt at random."""
    rng, parts = np.random.default_rng(seed), []
    goes_up = rng.random(PEOPLE) < 0.5
    for shift, chosen in ((BLOCK_SHIFT, goes_up), (-BLOCK_SHIFT, ~goes_up)):
        second = {"name": "second", "carry_on": True, "human": {"beta0": {"shift": shift}}}
        blocks = {"scenario.blocks": [{"name": "first"}, second]}
        trials = generate(WORLD, blocks, people=PEOPLE, ratings=True, seed=seed, workers=1).trials
        parts.append(trials[chosen[pd.factorize(trials["person"])[0]]])
    trials = pd.concat(parts)
    for column, unit, count in (("arm", "person", PEOPLE), ("kind", "item", ITEMS)):
        trials[column] = rng.permutation(np.resize(["a", "b"], count))[pd.factorize(trials[unit])[0]]
    return read_trials(trials).frame


def main(count, first_seed, sample):
    judge, tables = find_model("human", {"model": "judge"}), []
    for seed in range(first_seed, first_seed + count):
        fit = fit_people(data_set(seed), judge, effects=EFFECTS, sample=sample, ess=ESS, seed=seed)
        tables.append(effects_table(fit).assign(converged=fit.converged))
    effects = pd.concat(tables)
    print(f"{sum(table['converged'].all() for table in tables)} of {count} fits converged. All are counted.")
    for (parameter, column), case in CASES.items():
        rows = effects[(effects["parameter"] == parameter) & effects["term"].str.contains(column)]
        print(f"{case}: {(rows['lo'] * rows['hi'] > 0).sum()} of {len(rows)} exclude 0")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int, nargs="?", default=200)
    parser.add_argument("first_seed", type=int, nargs="?", default=1)
    parser.add_argument("--approximate", action="store_true", help="run no chains")
    arguments = parser.parse_args()
    main(arguments.count, arguments.first_seed, not arguments.approximate)
