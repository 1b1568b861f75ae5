import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
from pandas.testing import assert_frame_equal

from trustsim.sim import InputError, run
from trustsim.sim.execution import runner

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


@pytest.mark.slow
def test_a_local_cluster_from_the_command_line(cli, tmp_path, unbroken):
    from trustsim.sim import load

    done = cli("run", *SWEEP, "executor=dask", "workers=2", "out=out", "report=false")
    assert done.returncode == 0, done.stderr
    matches(load(tmp_path / "out"), unbroken)


def test_a_local_cluster_from_a_script_with_no_main_guard(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "script.py").write_text(
        "from trustsim.sim import run\n"
        "print(run(executor='dask', workers=1, people=20, seed=0).summary.score[0])"
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=300
    )
    assert (done.stdout, done.stderr) == (f"{run(people=20, seed=0).summary.score[0]}\n", "")


def test_a_scheduler_that_stops_gives_one_line_and_can_be_resumed(tmp_path, unbroken, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with distributed.LocalCluster(n_workers=0, **options) as cluster, monkeypatch.context() as patch:
        patch.setattr(runner.Runner, "_checkpoint", lambda self: cluster.close())
        with pytest.raises(InputError, match="scheduler stopped"):
            run(*SWEEP, executor=cluster.scheduler_address, out=tmp_path)
    matches(run(*SWEEP, out=tmp_path, report=False), unbroken)


@pytest.mark.slow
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
