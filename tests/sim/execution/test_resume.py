import errno
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from trustsim.sim import InputError, load, run
from trustsim.sim.execution import runner
from trustsim.sim.io.folders import output, shards

QUIET = {"people": 30, "report": False, "record": "trials"}
LONG = (
    "ai.accuracy=range(0.5,0.9,0.01)",
    "people=3000",
    "record=trials",
    "scenario.trials=50",
    "report=false",
)
# The command line, but committing at every chance, so that a kill lands among many commits.
EAGER = (
    "import sys; from trustsim.sim.execution import runner; "
    "from trustsim.sim.frontends.cli.main import main; "
    "runner.SECONDS_BETWEEN_COMMITS = (0, 0); sys.exit(main())"
)


class Counting(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)
        self.cells = set()

    def submit(self, function, job, bundle, code):
        self.cells |= {int(cell) for item in bundle for cell in item.batch.cells}
        return super().submit(function, job, bundle, code)


def same_tables(left, right):
    assert sorted(left.tables) == sorted(right.tables)
    for name in left.tables:
        assert_frame_equal(left[name], right[name], check_exact=True)


def commits(folder):
    return len(list(folder.glob(".trustsim/ledger/part-*")))


def start_and_wait_for_a_commit(folder):
    before = commits(folder)
    command = [sys.executable, "-c", EAGER, "run", *LONG, f"out={folder}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while commits(folder) == before and process.poll() is None:
        time.sleep(0.005)
    return process


@pytest.mark.slow
def test_killed_at_random_moments_it_resumes_to_the_same_tables(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "out"
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        process = start_and_wait_for_a_commit(folder)
        time.sleep(rng.uniform(0, 0.06))
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == (-number if number == signal.SIGKILL else 130)
        stopped = load(folder)
        assert 0 < len(stopped.summary) < 40
        assert stopped.scan("trials").count_rows() == len(stopped.summary) * 150_000
    resumed = run(*LONG, out=folder)
    same_tables(resumed, run(*LONG, seed=resumed.config["seed"]))
    assert_frame_equal(pd.read_parquet(folder / "people.parquet"), resumed.people)


def test_a_second_command_cannot_enter_a_folder_in_use(tmp_path):
    process = start_and_wait_for_a_commit(tmp_path)
    process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(InputError, match="another trustsim command"):
            run(*LONG, out=tmp_path)
    finally:
        process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == 0
    assert load(tmp_path).scan("trials").count_rows() == 40 * 150_000


@pytest.mark.parametrize(
    ("before", "after", "new_cells"),
    [
        ("ai.accuracy=0.6,0.8", "ai.accuracy=0.6,0.8", 0),
        ("ai.accuracy=0.6,0.8", "ai.accuracy=0.9,0.8,0.7,0.6", 2),
        ("human.beta0=0,1", "human.beta0=0,0.5,1", 1),
        ("ai.accuracy=0.6", "ai.accuracy=0.6,0.8 human=bayes,rw", 3),
        ("policy=fixed policy.threshold=0.2,0.4", "policy=silent,fixed policy.threshold=0.2,0.4", 1),
        ("replicates=2", "replicates=5", 3),
    ],
)
def test_an_added_value_computes_only_the_new_cells(tmp_path, before, after, new_cells):
    seed = run(*before.split(), QUIET, out=tmp_path).config["seed"]
    with Counting() as executor:
        resumed = run(*after.split(), QUIET, out=tmp_path, executor=executor)
    assert len(executor.cells) == new_cells
    fresh = run(*after.split(), QUIET, seed=seed)
    same_tables(load(tmp_path), resumed)
    for name in fresh.tables:
        assert_frame_equal(resumed[name], fresh[name], check_exact=True, check_like=True)
    assert pd.read_parquet(tmp_path / "trials.parquet").shape == fresh.trials.shape


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("people=31", "people was 30 .*now 31"),
        ("seed=2", "seed was 1 .*now 2"),
        ("ai.accuracy=0.6,0.9", "ai.accuracy was 0.6,0.8 .*now 0.6,0.9"),
        ("human.letdown=3", "human.letdown was 2 .*now 3"),
        ("policy=fixed", "policy was silent .*now fixed"),
        ("record=people", "record was trials .*now people"),
    ],
)
def test_changed_settings_are_refused_by_name(tmp_path, change, message):
    settings = {"ai.accuracy": "0.6,0.8", "seed": 1, **QUIET, "out": tmp_path}
    run(settings)
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=message):
        run(settings | dict([change.split("=")]))
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_changed_code_is_refused_by_name(tmp_path):
    policy = tmp_path / "mine.py"
    policy.write_text("def signal(me, trial):\n    return 1.0\n")
    run(QUIET, policy=policy, out=tmp_path / "out")
    policy.write_text("def signal(me, trial):\n    return 0.0\n")
    with pytest.raises(InputError, match=r"mine\.py changed"):
        run(QUIET, policy=policy, out=tmp_path / "out")


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        run(QUIET, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.csv"]


def test_default_folders_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(output._new_folder, ["run"] * 40))) == 40


@pytest.mark.parametrize("writes", [5, 6, 7, 8, 9])
def test_a_full_disk_loses_no_finished_work(tmp_path, monkeypatch, writes):
    settings = ("ai.accuracy=0.5,0.6,0.7,0.8", QUIET, {"people": 1400, "seed": 0})
    publish, left = shards.publish, iter(range(writes, -100, -1))

    def filling_up(draft, path):
        if next(left) <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        publish(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(shards, "publish", filling_up)
        patch.setattr(runner, "SECONDS_BETWEEN_COMMITS", (0, 0))
        with pytest.raises(OSError, match="No space"):
            run(*settings, out=tmp_path)
    assert len(load(tmp_path).summary) == 1
    same_tables(run(*settings, out=tmp_path), run(*settings))


def test_a_sweep_too_big_for_the_disk_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    with pytest.raises(InputError, match="1,000 MB are free"):
        run(people=10**6, record="trials", out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
