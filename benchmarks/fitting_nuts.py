"""`judge` on five real studies, beside NumPyro's NUTS on the same hierarchical model and priors.

    taskset -c 0 python benchmarks/fitting_nuts.py FOLDER [STUDY ...]

FOLDER is as for scripts/rebuild_empirical.py. Times are processor seconds. NUTS runs one chain of
1,000 + 1,000 iterations, and its time includes compiling, which it does for every table. Ours compiles once.
"""

import sys
import time
from pathlib import Path

import numpy as np
from measuring import machine
from peers.judge_in_numpyro import sample
from real_people import STUDIES

from trustsim.sim import find_model, fit_people, read_trials
from trustsim.sim.inference.prediction import held_out

JUDGE = find_model("human", {"model": "judge"})


def timed(function, *arguments, **keywords):
    start = time.process_time()
    found = function(*arguments, **keywords)
    return time.process_time() - start, found


def compare(path):
    study = read_trials(path)
    held_out(fit_people(study.frame, JUDGE, seed=0))
    ours, fit = timed(fit_people, study.frame, JUDGE, seed=1)
    forecasting = timed(held_out, fit)[0]
    theirs, (exact, diagnostics) = timed(sample, study, fit, 1000, 1000)
    draws = np.hstack([fit.population.coefficients, fit.population.spreads])
    # A parameter that the trials do not bear on agrees for nothing.
    bears = np.append(fit.informative.any(axis=0), [True] * len(fit.names))
    names = np.array([*fit.parameters.priors, *(f"spread of {name}" for name in fit.names)])[bears]
    gaps = np.abs((draws.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0))[bears]
    ratios = (draws.std(axis=0) / exact.std(axis=0))[bears]
    print(
        f"| {path.stem} | {ours:.2f} | {forecasting:.2f} | {theirs:.0f} ({theirs / ours:.0f}×) "
        f"| {(gaps <= 0.2).sum()} of {len(gaps)} | {gaps.max():.2f} ({names[gaps.argmax()]}) "
        f"| {(abs(ratios - 1) <= 0.2).sum()} | {ratios.min():.2f} to {ratios.max():.2f} |",
        f"{diagnostics['diverging']:.1%} diverged" if diagnostics["diverging"] else "",
        flush=True,
    )


if __name__ == "__main__":
    print(machine())
    print("| study | fit | forecasts | NUTS | means within 0.2 SD | worst | SDs within 20% | their range |")
    for name in sys.argv[2:] or STUDIES:
        compare(Path(sys.argv[1], STUDIES[name].file))
