import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
from pandas.testing import assert_frame_equal

from trustsim.sim import run

SWEEP = ("ai.accuracy=range(0.5,0.9,0.02)", "policy=silent,dynamic", "people=30000", "seed=0")


@pytest.fixture(scope="module")
def unbroken():
    return run(*SWEEP)


def matches(result, expected):
    for name in expected.tables:
        assert_frame_equal(result[name], expected[name], check_exact=True)


def test_any_executor(unbroken):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        matches(run(*SWEEP, executor=executor), unbroken)


def test_a_local_cluster_from_the_command_line(cli, tmp_path, unbroken):
    from trustsim.sim import load

    done = cli("run", *SWEEP, "executor=dask", "workers=2", "out=out", "report=false")
    assert done.returncode == 0, done.stderr
    matches(load(tmp_path / "out"), unbroken)


def test_an_existing_cluster_that_loses_a_worker(unbroken):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        killed = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 120
            while cluster.scheduler.n_tasks < 5 and time.monotonic() < deadline:
                time.sleep(0.005)
            killed.append(cluster.scheduler.n_tasks)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        result = run(*SWEEP, executor=cluster.scheduler_address)
        killer.join()
        assert 0 < killed[0] < cluster.scheduler.n_tasks
    matches(result, unbroken)
