"""Milliseconds a person on one core, for fits without pooling, beside Stan's NUTS.

    python benchmarks/fitting.py --build    # compiles the Stan model, once
    python benchmarks/fitting.py

Stan is left out unless CMDSTAN is set, as it is in a conda-forge `cmdstan` environment.
"""

import logging
import os
import sys
import time

from measuring import machine

from trustsim.sim import fit, run
from trustsim.sim.config.catalogue import find_model
from trustsim.sim.inference.posterior import fit_people

BAYES = find_model("human", {"model": "bayes"})
BY_NAME = "human=bayes"


def simulated(people, trials=100):
    settings = {"people": people, "scenario.trials": trials, "record": "trials", "seed": 1}
    return run("scenario=ding2025", "population=wide", settings).trials


def each_person(work, trials):
    start = time.perf_counter()
    work(trials)
    return 1e3 * (time.perf_counter() - start) / trials["person"].nunique()


def stan_milliseconds(trials):
    from peers import in_stan

    logging.getLogger("cmdstanpy").disabled = True
    in_stan.build()
    if "--build" in sys.argv:
        raise SystemExit
    people = [rows for _, rows in trials.groupby("person")][:2]
    return 1e3 * sum(in_stan.fit(rows, seed=1)[1] for rows in people) / len(people)


def main():
    print(machine())
    trials, few = simulated(100), simulated(5)
    stan = stan_milliseconds(trials) if "CMDSTAN" in os.environ else None
    ways = {
        "posteriors, pooling=none": lambda frame: fit_people(frame, BAYES, pooling="none"),
        "fit(), with held-out forecasts and every table": lambda frame: fit(
            BY_NAME, data=frame, workers=1, seed=1, pooling="none", sample=False
        ),
    }
    if stan:
        print(f"{'Stan, one chain of 500 + 500':48}{stan:9,.0f} ms")
    for name, work in ways.items():
        work(few)
        taken = each_person(work, trials)
        print(f"{name:48}{taken:9.1f} ms" + (f"{stan / taken:8,.0f}x" if stan else ""))


if __name__ == "__main__":
    main()
