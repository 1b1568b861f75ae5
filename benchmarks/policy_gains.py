"""Scores `combine` and `tailored` on worlds that their constants were not tuned on.

    python benchmarks/policy_gains.py cifar10_classifier.csv combine
    python benchmarks/policy_gains.py cifar10_classifier.csv tailored

Whatever is trained or tuned in a world sees only people of seed 1, and all is scored on people of seed 2.
Differences are in points of team accuracy, with 95% margins for Monte Carlo error.
"""

import sys

import numpy as np
import pandas as pd
from peers import boosted_combiner
from policy_worlds import TUNING, scoring

from trustsim.sim import optimize
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.workflows import request_for

TRAINING, SCORING = 1, 2
MILLION = 10**6
HUMANS = ("judge", "bayes", "rw", "beta", "extended")
THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99)
RIVALS = [
    *({"policy": name} for name in ("silent", "transparent", "learned", "random")),
    *(
        {"policy": name, "policy.threshold": threshold}
        for name in ("fixed", "dynamic", "cue", "adaptive")
        for threshold in THRESHOLDS
    ),
]
"""The other policies that leave the person the last word, and cannot see the outcome."""


def traced(settings, seed, fields, trials=MILLION):
    """The fields as (person, trial), for as many people as make up so many trials."""
    setup = make_plan(request_for("run", [*settings, {"seed": seed}]), True, strict=False).batches[0].setup
    trace = simulate(setup, range(trials // setup.scenario.trials), trace=fields).trace
    return {name: values[0] for name, values in trace.items()}


def accuracies(*settings, seed=SCORING, trials=MILLION):
    """Each person's team accuracy, in points."""
    return 100 * traced(settings, seed, ["team_correct"], trials)["team_correct"].mean(axis=1, dtype=float)


def tuned(world, policy, *held):
    """The settings that `optimize` finds in this world."""
    sizes = {"rounds": 8, "fresh_people": 100, "cautious": False, "workers": 1}
    best = optimize(*world, *held, policy=policy, seed=TRAINING, **sizes).best.iloc[0]
    return {"policy": policy, **best.filter(like="policy.").to_dict()}


def margin(differences):
    return 1.96 * differences.std() / np.sqrt(len(differences))


def combine(worlds):
    """How far `combine` falls short of trees that were trained on a million trials of the same world."""
    fields = boosted_combiner.FIELDS
    elsewhere = boosted_combiner.train([traced(w, TRAINING, fields, MILLION // len(TUNING)) for w in TUNING])
    for name, world in worlds.items():
        scored, trees = (
            traced(world, SCORING, fields),
            boosted_combiner.train([traced(world, TRAINING, fields)]),
        )
        best, travelled = (
            100 * boosted_combiner.right(each, scored).mean(axis=1) for each in (trees, elsewhere)
        )
        untuned = best - accuracies(*world, "policy=combine")
        yield {
            "world": name,
            "trees": best.mean(),
            "untuned": untuned.mean(),
            "optimized": (
                best - accuracies(*world, tuned(world, "combine", "policy.threshold=1", "draws=0"))
            ).mean(),
            "trees from the tuning worlds": (best - travelled).mean(),
            "margin": margin(untuned),
        }


def overstatement(world):
    """By how many points `tailored` overstates its chance, where it advises against an answer."""
    trace = traced([*world, "policy=tailored"], SCORING, ["signal", "agreed", "ai_correct"])
    stated = (trace["signal"] > 0) & (trace["agreed"] == 0)
    return 100 * (trace["signal"] - trace["ai_correct"])[stated].mean(dtype=float)


def tailored(worlds):
    """What `combine` and `tailored` gain over the best rival, under each model of the people."""
    for human in HUMANS:
        for name, given in worlds.items():
            world = (*given, f"human={human}")
            rival = max(
                RIVALS, key=lambda r: accuracies(*world, r, seed=TRAINING, trials=MILLION // 10).mean()
            )
            base = accuracies(*world, rival)
            gain = accuracies(*world, "policy=tailored") - base
            row = {"human": human, "world": name, "rival": rival["policy"], "its accuracy": base.mean()}
            row |= {"combine": (accuracies(*world, "policy=combine") - base).mean(), "untuned": gain.mean()}
            if human == HUMANS[0]:
                row["optimized"] = (accuracies(*world, tuned(world, "tailored", "draws=20")) - base).mean()
                row["bold"] = (accuracies(*world, "policy=tailored", "policy.boldness=3") - base).mean()
            yield row | {"margin": margin(gain), "overstates": overstatement(world)}


def summarise_tailored(table):
    for human, rows in table.groupby("human", sort=False):
        for version in rows.filter(["untuned", "optimized", "bold"]).dropna(axis=1):
            gains = rows[version]
            print(
                f"{human}, {version}: closes {gains.sum() / rows['combine'].sum():.0%} of the mean gap, and "
                f"{(gains / rows['combine']).median():.0%} in the median world. Clearly worse in "
                f"{(gains < -rows['margin']).sum()} of {len(rows)} worlds; "
                f"the least gain is {gains.min():+.2f}."
            )


if __name__ == "__main__":
    classifier, part = sys.argv[1:]
    table = pd.DataFrame({"combine": combine, "tailored": tailored}[part](scoring(classifier)))
    print(table.round(2).to_string(index=False))
    if part == "tailored":
        summarise_tailored(table)
    else:
        print(table.drop(columns=["world", "trees"]).agg(["mean", "max"]).round(2).to_string())
