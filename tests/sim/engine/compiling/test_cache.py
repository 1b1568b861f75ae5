import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from trustsim.sim.engine.rows import standard_normals
print(standard_normals(np.arange(3, dtype=np.uint64), "test"))
"""


def draw(cache, prelude=""):
    environment = os.environ | {"TRUSTSIM_CACHE": str(cache)}
    done = subprocess.run([sys.executable, "-c", prelude + PROGRAM], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.mark.skipif(os.name != "posix", reason="stands in for a file system without flock")
def test_the_cache_needs_no_locks_and_mends_damaged_files(tmp_path):
    first = draw(tmp_path, "import fcntl; fcntl.flock = fcntl.lockf = None")
    for pattern, kept in (("*.nbi", 0), ("*.nbc", 100)):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:kept])
        assert draw(tmp_path) == first
        assert file.stat().st_size > kept


def test_without_the_compiler_there_is_one_line(cli):
    done = cli("run", "people=1", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "NUMBA_DISABLE_JIT" in done.stderr
