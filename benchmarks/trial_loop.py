"""The trial loop beside the same model in JAX, NumPy and Mesa: python benchmarks/trial_loop.py [CASE ...]

trustsim is timed through `run`, from settings to summary table. The peers are timed on their loops alone,
already compiled. Each peer's metrics must agree with trustsim's.
"""

import sys
from functools import partial

import numpy as np
from loop_cases import CASES
from measuring import best_of, machine
from peers import advice_in_jax, designs_in_jax, estimation_in_jax, in_jax, in_mesa, in_numpy
from peers.scanning import BATCHES

from trustsim.sim import generate, run

# Each makes a peer from the condition's settings. The other cases are the default trial.
JAX = {
    "scenario=images": lambda *_: in_jax.simulate_images,
    "scenario=advice": lambda *_: advice_in_jax.simulate,
    "advice with items": designs_in_jax.with_items,
    "scenario=recorded": designs_in_jax.with_recording,
    "scenario=estimation": lambda *_: estimation_in_jax.simulate,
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
        timed.append(best_of(3, call))  # of which the first compiles
    seconds, found = min(timed, key=lambda pair: pair[0])
    return seconds / (people * trials) * 1e9, found


def time_case(name):
    case = CASES[name]
    ours = best_of(3, run, *case.settings())[0] / case.size * 1e9
    print(f"\n{name}: trustsim {ours:.2f} ns a trial")
    # The peers run one condition, which spares them the bookkeeping of many cells.
    jax = JAX[name](*case.condition()) if name in JAX else in_jax.simulate
    crowd = min(case.cells * case.people, 163_840)
    batches = BATCHES if crowd > 1000 else (crowd,)
    peers = {
        "JAX, tuned": (jax, crowd, min(case.trials, 50_000), batches),
        "JAX, stock": (partial(jax, tuned=False), min(crowd, 32_768), min(case.trials, 20_000), batches),
    }
    if name == "default trial":
        peers["NumPy"] = in_numpy.simulate, 32_768, case.trials, in_numpy.BATCHES
        peers["Mesa"] = in_mesa.simulate, 250, case.trials, (None,)
    for peer, (simulate, people, trials, sizes) in peers.items():
        theirs, found = fastest(simulate, people, trials, sizes)
        same = run(*case._replace(trials=trials).condition(), {"people": people, "draws": 0})
        check_agreement(peer, found, same.summary.iloc[0])
        print(f"  {peer:<11}{theirs:>9.1f} ns {theirs / ours:>8.1f}x")


def main():
    print(machine())
    for name in sys.argv[1:] or CASES:
        time_case(name)
    if not sys.argv[1:]:
        recorded_beside_generated()


def recorded_beside_generated():
    """The same design, generated afresh and replayed from a table of it."""
    for recorded, trials, people in ((39, 240, 250_000), (600, 24, 2_000_000)):
        design = {"scenario": "advice", "scenario.trials": trials, "policy": "transparent", "seed": 1}
        table = generate(design, people=recorded).trials
        afresh = best_of(3, run, design, people=people, draws=0)[0]
        replayed = best_of(
            3, run, {"scenario": "recorded", "scenario.data": table}, people=people, draws=0, seed=1
        )[0]
        print(f"\nreplaying {recorded} people's {trials} trials: {replayed / afresh:.2f}x the time")


if __name__ == "__main__":
    main()
