"""Every command, cold and warm, typed and from Python, at its usual size and at ten times that.

python benchmarks/commands.py [COMMAND ...]

Cold is the first run after an install: nothing is compiled yet. The command line's times include the
report. Python's are for a second call in one process, with no `out`.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd
from measuring import best_of, machine, whole_command
from scipy.special import softmax

from trustsim import sim

RANGES = "ai.accuracy=interval(0.6,0.95) ai.auroc=interval(0.6,0.99) human.heed=interval(0,1)"
ADVICE = "scenario=advice ai.accuracy=0.82 human.accuracy=0.7"
ITEMS = "scenario.items=40 scenario.trials=40"
# command: (settings with {} for the size, the usual size)
CASES = {
    "run": (
        "ai.accuracy=0.55,0.75,0.95 scenario.difficulty=range(0,1,0.1) policy=cue,dynamic people={}",
        10_000,
    ),
    "run draws": ("scenario=advice ai.accuracy=0.7,0.8,0.9 draws=100 people={}", 10_000),
    "run recorded": ("scenario=recorded scenario.data=items_{0}/trials.csv draws=100 people={0}", 200),
    "run estimation": ("scenario=estimation ai.error_correlation=0,0.3,0.6 people={}", 10_000),
    "generate": ("scenario=ding2025 population=wide people={}", 100),
    "generate cells": ("ai.accuracy=interval(0.6,0.9) design=lhs people=5 samples={}", 200),
    "fit": ("data=trials_{}/trials.csv", 21),
    "validate": ("data=advice_{}/trials.csv", 40),
    "recover": ("scenario=ding2025 people={}", 100),
    "power": ("policy=silent,transparent people={}", 100),
    "power items": (f"{ADVICE} policy=silent,transparent {ITEMS} smallest_effect=0.05 people={{}}", 100),
    "compare": ("scenario=images ai=unaware policy=silent,fixed,dynamic,adaptive people={}", 10_000),
    "compare advice": (f"{ADVICE} policy=transparent,defer,combine people={{}}", 10_000),
    "optimize": ("scenario=images ai=unaware policy=fixed,dynamic at_most.ask_rate=0.15 people={}", 2000),
    "optimize tailored": ("scenario=advice ai.bias=2 policy=tailored people={}", 2000),
    "sensitivity": (f"scenario=images {RANGES} people={{}}", 250),
    "train": ("ai=overconfident people={}", 400),
    "assess": ("data=answers_{}.csv", 10_000),
    "reproduce ding2025": ("paper=ding2025", None),
    "reproduce warmsley": ("paper=warmsley", None),
}

TYPED_ONLY = ("power items", "optimize tailored")
"""These take long enough that one size on the command line says all."""
ONE_SIZE = (*TYPED_ONLY, "fit")
"""fitting_sizes.py times large fits on the command line, and fitting_nuts.py from Python."""


def write_input(case, size):
    command = case.split()[0]
    if case == "run recorded":
        sim.generate(*f"{ADVICE} {ITEMS}".split(), people=size, seed=1, out=f"items_{size}", report=False)
    if command == "fit":
        sim.generate(
            "scenario=ding2025", "population=wide", people=size, seed=1, out=f"trials_{size}", report=False
        )
    if command == "validate":
        sim.generate(
            "scenario=advice", "policy=transparent", people=size, seed=1, out=f"advice_{size}", report=False
        )
    if command == "assess":
        rng = np.random.default_rng(1)
        labels = rng.integers(10, size=size)
        answers = softmax(2 * (rng.normal(size=(size, 10)) + 3 * np.eye(10)[labels]), axis=1)
        pd.DataFrame(answers).add_prefix("p_").assign(label=labels).to_csv(f"answers_{size}.csv", index=False)


def measure(case, folder):
    settings, usual = CASES[case]
    command, cells = case.split()[0], []
    cache = {"TRUSTSIM_CACHE": tempfile.mkdtemp(dir=folder)}
    in_full = usual and case not in TYPED_ONLY
    for size in (usual, 10 * usual) if usual and case not in ONE_SIZE else (usual,):
        write_input(case, size)
        arguments = [*settings.format(size).split(), "seed=1"]
        if size == usual:
            cells.append(f"{whole_command([command, *arguments], folder, cache)[0]:.1f}")
        seconds, megabytes = whole_command([command, *arguments], folder, cache)
        in_python = (
            f"{best_of(2 if size == usual else 1, getattr(sim, command), *arguments)[0]:.2f}"
            if in_full
            else ""
        )
        cells += [f"{seconds:.1f}", in_python]
    cells += [""] * (5 - len(cells))
    return f"| `{case}` | {f'{usual:,}' if usual else ''} | {' | '.join(cells)} | {megabytes:.0f} |"


def start_up(folder):
    """A small run with its report, as a multiple of importing the libraries that it needs."""
    libraries = "import pandas, numba, pyarrow, scipy.special, matplotlib.pyplot"
    imports = best_of(5, subprocess.run, [sys.executable, "-c", libraries], check=True)[0]
    small, cache = (
        ["run", "ai.accuracy=0.6,0.8", "people=100"],
        {"TRUSTSIM_CACHE": tempfile.mkdtemp(dir=folder)},
    )
    cold, *warm = (whole_command(small, folder, cache)[0] for _ in range(6))
    return f"imports {imports:.2f} s; a small run {cold / imports:.1f}x cold, {min(warm) / imports:.1f}x warm"


if __name__ == "__main__":
    print(machine())
    print("| command | size | cold | warm | Python | 10x, warm | 10x, Python | MB |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        print(start_up(scratch), file=sys.stderr)
        for name in CASES:
            if not sys.argv[1:] or name.split()[0] in sys.argv[1:]:
                print(measure(name, scratch), flush=True)
