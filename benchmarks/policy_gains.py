"""Scores `combine` and `tailored` on worlds that their constants were not tuned on.

    python benchmarks/policy_gains.py cifar10_classifier.csv [combine] [tailored] [honesty]

With no part named, it runs all three.

Whatever is trained or tuned in a world sees only people of seed 1, and all is scored on people of seed 2.
In the two CIFAR-10 worlds, those people still meet the same images.
Differences are in points of team accuracy, with 95% margins for Monte Carlo error.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from peers import boosted_combiner
from policy_worlds import FAR_FROM_THE_PRIOR, TUNING, scoring

from trustsim.sim import optimize
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.workflows import request_for

TRAINING, SCORING = 1, 2
MILLION = 10**6
PARTS = ("combine", "tailored", "honesty")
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


@cache
def tuned(world, policy):
    """The settings that a short `optimize` finds in this world. `combine` is given every case."""
    sizes = {"rounds": 6, "samples": 24, "draws": 10, "fresh_people": 100, "cautious": False, "workers": 1}
    held = ["policy.threshold=1"] if policy == "combine" else []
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
            "optimized": (best - accuracies(*world, tuned(world, "combine"))).mean(),
            "trees from the tuning worlds": (best - travelled).mean(),
            "margin": margin(untuned),
        }


def overstatement(world, policy):
    """How often `tailored` states a confidence against an answer, and by how much it is too high, in %."""
    trace = traced([*world, policy], SCORING, ["signal", "agreed", "ai_correct"])
    stated = (trace["signal"] > 0) & (trace["agreed"] == 0)
    excess = (trace["signal"] - trace["ai_correct"])[stated]
    return {"states": 100 * stated.mean(), "overstates": 100 * excess.mean(dtype=float)}


def versions(world, is_tuned):
    """By name, the settings of `tailored` and those of the `combine` that it is measured against."""
    tailored, combine = {"policy": "tailored"}, {"policy": "combine"}
    yield "untuned", tailored, combine
    if is_tuned:
        yield "optimized", tuned(world, "tailored"), tuned(world, "combine")
        yield "bold", tailored | {"policy.boldness": 3}, combine


def tailored(worlds):
    """What `tailored` and `combine` gain over the best rival, under each model of the people."""
    for human in HUMANS:
        for name, given in worlds.items():
            world = given if human == "judge" else (*given, f"human={human}")
            rival = max(
                RIVALS, key=lambda r: accuracies(*world, r, seed=TRAINING, trials=MILLION // 10).mean()
            )
            base = accuracies(*world, rival)
            for version, advising, combining in versions(world, is_tuned=human == "judge"):
                gain = accuracies(*world, advising) - base
                yield {
                    "human": human,
                    "version": version,
                    "world": name,
                    "rival": rival["policy"],
                    "its accuracy": base.mean(),
                    "gap": (accuracies(*world, combining) - base).mean(),
                    "gain": gain.mean(),
                    "margin": margin(gain),
                    **overstatement(world, advising),
                }


def honesty(worlds):
    """How far `tailored` overstates itself where its prior is badly wrong."""
    for name, world in worlds.items():
        for version, policy in (("untuned", "policy=tailored"), ("optimized", tuned(world, "tailored"))):
            yield {"world": name, "version": version, **overstatement(world, policy)}


def summarise_tailored(table):
    for (human, version), rows in table.groupby(["human", "version"], sort=False):
        gain, gap = rows["gain"], rows["gap"]
        print(
            f"{human}, {version}: closes {gain.sum() / gap.sum():.0%} of the mean gap, and "
            f"{(gain / gap).median():.0%} in the median world. Clearly worse in "
            f"{(gain < -rows['margin']).sum()} of {len(rows)} worlds; the least gain is {gain.min():+.2f}."
        )


def printed(rows):
    table = pd.DataFrame(rows)
    print(f"\n{table.round(2).to_string(index=False)}", flush=True)
    return table


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    worlds, parts = scoring(sys.argv[1]), sys.argv[2:] or PARTS
    if "combine" in parts:
        shortfalls = printed(combine(worlds)).drop(columns=["world", "trees"])
        print(shortfalls.agg(["mean", "max"]).round(2).to_string())
    if "tailored" in parts:
        summarise_tailored(printed(tailored(worlds)))
    if "honesty" in parts:
        printed(honesty(FAR_FROM_THE_PRIOR))
