"""What the benchmark scripts share."""

import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

from peers.batches import CORES


def machine():
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else platform.machine()
    return f"{name[1] if name else platform.processor()}, {vectors}, {CORES} cores"


def best_of(repeats, function, *arguments, **keywords):
    """The shortest time in seconds, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function(*arguments, **keywords)
        times.append(time.perf_counter() - started)
    return min(times), result


# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, "-m", "trustsim", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def whole_command(arguments, folder, environment=None):
    """The seconds and peak megabytes of `trustsim ARGUMENTS`."""
    command = [sys.executable, "-c", _MEASURE, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | (environment or {}), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"trustsim {' '.join(arguments)} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)
