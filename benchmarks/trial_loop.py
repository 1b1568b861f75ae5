"""The trial loop beside the same model in JAX, NumPy and Mesa: python benchmarks/trial_loop.py [CASE ...]

trustsim is timed through `run`, from settings to summary table. The peers are timed on their loops alone,
already compiled. Each peer's metrics must agree with trustsim's.
"""

import sys
from functools import partial

import numpy as np
from measuring import best_of, machine
from peers import advice_in_jax, estimation_in_jax, in_jax, in_mesa, in_numpy

from trustsim.sim import generate, run

SMALL_CELLS = "ai.accuracy=range(0.5,1,0.005) scenario.difficulty=range(0,1,0.01)"
# name: (overrides, cells, people, trials, JAX version)
CASES = {
    "default trial": ("", 1, 2_000_000, 100, in_jax.simulate),
    "scenario=images": ("scenario=images human.letdown=2", 1, 4_000_000, 50, in_jax.simulate_images),
    "scenario=advice": ("scenario=advice", 1, 2_000_000, 100, advice_in_jax.simulate),
    "scenario=estimation": ("scenario=estimation", 1, 1_000_000, 100, estimation_in_jax.simulate),
    "32 people, long": ("", 1, 32, 500_000, in_jax.simulate),
    "10,000 cells of 21": (SMALL_CELLS, 10_000, 21, 100, in_jax.simulate),
}


def check_agreement(name, found, summary):
    for metric, values in found.items():
        error = np.hypot(values.std(dtype=float, ddof=1) / np.sqrt(len(values)), summary[f"{metric}_se"])
        if abs(values.mean(dtype=float) - summary[metric]) > 4.5 * error + 1e-4:
            raise SystemExit(f"{name} disagrees on {metric}: {values.mean()} against {summary[metric]}")


def fastest(simulate, people, trials, batches):
    """Nanoseconds a trial at the best batch size, and the metrics."""
    timed = []
    for batch in batches:
        call = partial(simulate, people, trials, 1, **({"batch": batch} if batch else {}))
        timed.append(best_of(2, call))
    seconds, found = min(timed, key=lambda pair: pair[0])
    return seconds / (people * trials) * 1e9, found


def main():
    print(machine())
    for case in sys.argv[1:] or CASES:
        overrides, cells, people, trials, jax = CASES[case]
        settings = {"people": people, "scenario.trials": trials, "draws": 0, "seed": 1}
        seconds, _ = best_of(4, run, *overrides.split(), settings)
        ours = seconds / (cells * people * trials) * 1e9
        print(f"\n{case}: trustsim {ours:.2f} ns a trial")
        # The peers run one condition, which spares them the bookkeeping of many cells.
        crowd = min(cells * people, 32_768_000 // trials)
        batches = in_jax.BATCHES if crowd > 1000 else (crowd,)
        peers = {
            "JAX, tuned": (jax, crowd, trials if crowd > 1000 else 50_000, batches),
            "JAX, stock": (partial(jax, tuned=False), min(crowd, 65_536), min(trials, 20_000), batches),
        }
        if case == "default trial":
            peers["NumPy"] = in_numpy.simulate, 65_536, trials, in_numpy.BATCHES
            peers["Mesa"] = in_mesa.simulate, 500, trials, (None,)
        for name, (simulate, own_people, own_trials, sizes) in peers.items():
            theirs, found = fastest(simulate, own_people, own_trials, sizes)
            same = run(
                *overrides.split() * (cells == 1),
                settings | {"scenario.trials": own_trials, "people": own_people},
            )
            check_agreement(name, found, same.summary.iloc[0])
            print(f"  {name:<11}{theirs:>9.1f} ns {theirs / ours:>8.1f}x")
    if not sys.argv[1:]:
        recorded_beside_generated()


def recorded_beside_generated():
    """The same design, generated afresh and replayed from a table of it."""
    for recorded, trials, people in ((39, 240, 1_000_000), (600, 24, 4_000_000)):
        design = {"scenario": "advice", "scenario.trials": trials, "policy": "transparent", "seed": 1}
        table = generate(design, people=recorded).trials
        afresh = best_of(3, run, design, people=people, draws=0)[0]
        replayed = best_of(
            3, run, {"scenario": "recorded", "scenario.data": table}, people=people, draws=0, seed=1
        )[0]
        print(f"\nreplaying {recorded} people's {trials} trials: {replayed / afresh:.2f}x the time")


if __name__ == "__main__":
    main()
