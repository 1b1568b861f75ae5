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


def whole_command(arguments, folder, environment=None):
    """The seconds and peak megabytes of `trustsim ARGUMENTS`."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "trustsim", *arguments],
        cwd=folder,
        env=os.environ | (environment or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    errors = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"trustsim {' '.join(arguments)} failed:\n{errors}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
