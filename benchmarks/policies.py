"""What each policy costs beside the silent loop, and `learned` beside the same networks in JAX.

    python benchmarks/policies.py
    python benchmarks/policies.py advice

Times are nanoseconds a trial, best of several, after compiling. The first command gives wall-clock time on
every core. The second gives processor time on one, for the advice task, whose policies may read the
person's answer.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from measuring import best_of, machine
from peers import in_jax, networks_in_jax
from peers.batches import CORES

from trustsim.sim.config.catalogue import built_in_models
from trustsim.sim.config.data_files import SHIPPED
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.workflows import request_for

PEOPLE, PIECE, ROUNDS = 2**16, 2**13, 12


ADVICE = ("advice", "advice scenario.options=6", "triage", "advice human=bayes")
OF_ADVICE = ("silent", "transparent", "handover", "defer", "combine", "tailored")


def setup_of(scenario, policy):
    settings = [*f"scenario={scenario}".split(), f"policy={policy}", "seed=1"]
    return make_plan(request_for("run", settings)).batches[0].setup


def loop_times(scenario, policies):
    """The trial loop alone: the rest of a run costs the same under every policy, and would flatter them."""
    setups = {policy: setup_of(scenario, policy) for policy in policies}
    pieces = [range(first, first + PIECE) for first in range(0, PEOPLE, PIECE)]
    times = dict.fromkeys(setups, np.inf)
    with ThreadPoolExecutor(CORES) as pool:
        for _ in range(ROUNDS):  # taking turns, so that a slow spell hits all alike
            for policy, setup in setups.items():
                started = time.perf_counter()
                list(pool.map(simulate, [setup] * len(pieces), pieces))
                seconds = time.perf_counter() - started
                times[policy] = min(times[policy], 1e9 * seconds / (PEOPLE * setup.scenario.trials))
    return times


def processor_times(scenario, policies):
    """The same on one core, in processor time, which other work on the machine disturbs less."""
    setups = {policy: setup_of(scenario, policy) for policy in policies}
    times = dict.fromkeys(setups, np.inf)
    for _ in range(2 * ROUNDS):
        for policy, setup in setups.items():
            started = time.process_time()
            simulate(setup, range(PIECE))
            seconds = time.process_time() - started
            times[policy] = min(times[policy], 1e9 * seconds / (PIECE * setup.scenario.trials))
    return times


def jax_time():
    """The best of every layout and batch size, each checked against trustsim on the same trials."""
    setup, inputs = setup_of("images", "learned"), ("ai_correct", "ai_confidence", "relied")
    trace = simulate(setup, range(PEOPLE), trace=[*inputs, "policy.p_assist"]).trace
    trials = np.stack([trace[name][0].T for name in inputs], axis=1)
    times = {}
    for kind in networks_in_jax.PRODUCTS:
        for size in networks_in_jax.BATCHES:
            batches = jax.device_put(np.split(trials, PEOPLE // size, axis=-1))
            run = networks_in_jax.runner(np.load(SHIPPED / "aware.npz"), batches[0], kind)
            seconds, theirs = best_of(4, run, batches)
            # Rounding can tip a P(assist) of 0.5, after which that person's two histories differ.
            assert (
                np.quantile(np.abs(np.concatenate(theirs, axis=1) - trace["policy.p_assist"][0].T), 0.999)
                < 1e-3
            )
            times[f"{kind}, batches of {size}"] = 1e9 * seconds / trace["policy.p_assist"].size
    return min(times.items(), key=lambda item: item[1])


def print_times(scenario, policies, timer=loop_times):
    times = timer(scenario, policies)
    for policy, nanoseconds in sorted(times.items(), key=lambda item: item[1]):
        print(f"{scenario:27}{policy:13}{nanoseconds:6.2f} ns {nanoseconds / times['silent']:6.2f}x silent")
    return times


if __name__ == "__main__":
    print(machine())
    if sys.argv[1:] == ["advice"]:
        for scenario in ADVICE:
            print_times(scenario, OF_ADVICE, processor_times)
        sys.exit()
    policies = [name for name, model in built_in_models("policy").items() if not model.reads_of_answers]
    times = {scenario: print_times(scenario, policies) for scenario in ("mbm", "images")}

    layout, networks = jax_time()
    loop = 1e9 * best_of(4, in_jax.simulate_images, PEOPLE, 50, 1)[0] / (PEOPLE * 50)
    whole, rest = times["images"]["learned"], times["images"]["fixed"]
    print(f"\nJAX: networks {networks:.1f} ns ({layout}); the rest of a trial {loop:.1f} ns")
    print(f"networks alone: trustsim is {networks / (whole - rest):.2f}x as fast")
    print(f"whole trials:   trustsim is {(networks + loop) / whole:.2f}x as fast")
    print(f"trustsim's whole trials against JAX's networks alone: {networks / whole:.2f}x")
