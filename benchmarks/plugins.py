"""Times seven built-in models beside copies of their files that are loaded as a user's, guards and all."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from measuring import machine

from trustsim.agents.model import FOLDERS
from trustsim.sim import TrustModel, recover, run
from trustsim.sim.config.catalogue import AGENTS

MODELS = {"human": ("bayes", "rw", "beta"), "ai": ("solver", "classifier"), "policy": ("dynamic", "cue")}
PEOPLE, REPEATS = 200_000, 5


def as_plugin(kind, name, folder):
    text = (AGENTS / FOLDERS[kind] / f"{name}.py").read_text()
    text = re.sub(r"^from \.\.", "from trustsim.agents.", text, flags=re.M)
    path = folder / f"my_{name}.py"
    path.write_text(re.sub(r"^from \.", f"from trustsim.agents.{FOLDERS[kind]}.", text, flags=re.M))
    return path


def best_of_each(calls, repeats, clock):
    """Interleaved, after a call each that compiles."""
    times = [[] for _ in calls]
    for _ in range(repeats + 1):
        for own, call in zip(times, calls, strict=True):
            started = clock()
            call()
            own.append(clock() - started)
    return [min(own[1:]) for own in times]


def report(label, built_in, own):
    print(f"{label:<34}{built_in:>9.3f} s{own:>9.3f} s{own / built_in:>8.2f}x")


def main(folder):
    print(f"{machine()}\n{f'{PEOPLE:,} people, one worker':<34}{'built in':>11}{'plug-in':>11}")
    for kind, names in MODELS.items():
        for name in names:
            pair = [{f"{kind}.model": model} for model in (name, as_plugin(kind, name, folder))]
            calls = [lambda chosen=chosen: run(chosen, people=PEOPLE, seed=1, workers=1) for chosen in pair]
            pd.testing.assert_frame_equal(calls[0]().summary, calls[1]().summary, atol=1e-5)
            report(f"{kind} {name}", *best_of_each(calls, REPEATS, time.process_time))

    for name in ("bayes", "beta"):
        study = ("scenario=ding2025", "population=wide", "people=30", "seed=1", "workers=1")
        calls = [lambda h=h, s=study: recover(*s, human=h) for h in (name, folder / f"my_{name}.py")]
        report(f"recover {name}, 30 people", *best_of_each(calls, 3, time.perf_counter))

    def command(model):
        words = [sys.executable, "-m", "trustsim", "run", f"human={model}", "report=false"]
        return lambda: subprocess.run(words, cwd=folder, capture_output=True, check=True)

    report(
        "command line, 1,000 people",
        *best_of_each([command("bayes"), command("my_bayes.py")], 3, time.perf_counter),
    )

    (seconds,) = best_of_each([lambda: TrustModel(people=1000, seed=1).run_model()], 1, time.process_time)
    print(f"TrustModel with its collector: {seconds * 10:.1f} µs a person a trial")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
