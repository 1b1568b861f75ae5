"""Going back into a folder: nothing in it is stale, mislabelled or lost."""

import errno
import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

from trustsim import sim
from trustsim.sim import InputError, generate, load, run
from trustsim.sim.execution import work_items
from trustsim.sim.frontends.cli.main import main
from trustsim.sim.io.folders import output, provenance

STORED = Path(__file__).with_name("format_1")
SMALL = {"people": 10, "seed": 1, "scenario.trials": 10, "report": False}
FIT = {"data": STORED / "generate/trials.csv", "sample": False, "held_out": False, "seed": 1, "report": False}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_same(left, right):
    assert sorted(left.tables) == sorted(right.tables)
    for name in right.tables:
        assert_frame_equal(left[name], right[name], check_exact=True)


def interrupt(*_, **__):
    raise KeyboardInterrupt


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 4])


@pytest.mark.parametrize("damage", [Path.unlink, cut, lambda path: path.write_text("")])
@pytest.mark.parametrize("command", ["run", "power", "compare", "generate"])
def test_a_folder_without_its_config_is_refused(tmp_path, command, damage):
    settings = SMALL | {"out": tmp_path} | ({"robustness": False} if command == "compare" else {})
    getattr(sim, command)("ai.accuracy=0.6,0.9", settings)
    damage(tmp_path / "config.yaml")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"config\.yaml|different run"):
        getattr(sim, command)("ai.accuracy=0.8,0.801", settings)
    assert contents(tmp_path) == before


def test_a_folder_emptied_by_hand_starts_afresh(tmp_path):
    run("ai.accuracy=0.6,0.9", SMALL, out=tmp_path)
    for path in tmp_path.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    run("ai.accuracy=0.8,0.801", SMALL, out=tmp_path)
    assert_same(load(tmp_path), run("ai.accuracy=0.8,0.801", SMALL))


def test_saved_cells_are_checked_even_if_the_list_of_cells_is_lost(tmp_path):
    run("ai.accuracy=0.6,0.9", SMALL, out=tmp_path)
    (tmp_path / ".trustsim/cells.parquet").unlink()
    with pytest.raises(InputError, match=r"ai\.accuracy was 0\.6,0\.9"):
        run("ai.accuracy=0.8,0.801", SMALL, out=tmp_path)


def test_a_grown_sweep_leaves_no_old_report_and_keeps_the_users_files(tmp_path):
    run("ai.accuracy=0.6,0.7", SMALL | {"report": True}, out=tmp_path)
    assert list(tmp_path.glob("figures/*.pdf"))
    for name in ("figures/mine.png", "mine.csv"):
        (tmp_path / name).write_text("a\n1")
    run("ai.accuracy=0.6,0.7,0.9", SMALL, out=tmp_path)
    assert [path.name for path in tmp_path.glob("figures/*")] == ["mine.png"]
    assert (tmp_path / "mine.csv").exists()
    assert not (tmp_path / "report.html").exists()


def test_a_growing_sweep_that_stops_leaves_no_old_tables(tmp_path, monkeypatch):
    sim.power("ai.accuracy=0.6,0.7", SMALL, out=tmp_path)
    monkeypatch.setattr(output.Output, "attach", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sim.power("ai.accuracy=0.6,0.7,0.9", SMALL, out=tmp_path)
    stopped = load(tmp_path)
    assert not list(tmp_path.glob("*.csv"))
    assert stopped.needed.condition.nunique() == stopped.power.condition.nunique() == 2
    assert "has not finished" in stopped.notes[0]


def test_a_resume_that_cannot_start_changes_nothing(tmp_path, monkeypatch):
    run(SMALL, out=tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr("trustsim.sim.execution.limits.MOST_WORK", 1)
    for more in ("ai.accuracy=0.8,0.9", "replicates=3"):
        with pytest.raises(InputError, match="the limit is"):
            run(more, SMALL, out=tmp_path)
    assert contents(tmp_path) == before


def test_a_journal_reaches_nothing_outside_its_folder(tmp_path):
    run(SMALL, out=tmp_path / "out")
    (tmp_path / "mine").touch()
    (tmp_path / "out/.trustsim/written").write_text("../mine\n\n")
    run(SMALL, out=tmp_path / "out")
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize("damage", [Path.unlink, cut])
@pytest.mark.parametrize(
    "name",
    [
        "trials.parquet/part-000000.parquet",
        "by_trial.parquet/part-000001.parquet",
        ".trustsim/summary/part-000000.parquet",
        ".trustsim/ledger/part-000000.parquet",
        ".trustsim/ledger/part-000001.parquet",
        ".trustsim/cells.parquet",
        ".trustsim/tables/summary.parquet",
    ],
)
def test_a_damaged_file_is_never_misread_and_resuming_mends_it(tmp_path, name, damage):
    settings = SMALL | {"record": "trials"}
    for values in ("0.6,0.7", "0.6,0.7,0.9"):
        run(f"ai.accuracy={values}", settings, out=tmp_path)
    whole = run("ai.accuracy=0.6,0.7,0.9", settings)
    damage(tmp_path / name)
    for table in whole.tables:
        try:
            assert_frame_equal(load(tmp_path)[table], whole[table])
        except InputError as error:
            assert f"{name} is damaged or missing" in str(error)
    run("ai.accuracy=0.6,0.7,0.9", settings, out=tmp_path)
    assert_same(load(tmp_path), whole)
    assert len(pd.read_parquet(tmp_path / "trials.parquet")) == len(whole.trials)


def test_each_cell_is_credited_to_what_computed_it(tmp_path, monkeypatch):
    here = json.loads(provenance.environment())
    elsewhere = here | {"numpy": "1.0", "cpu": "other"}

    def recorded():
        return yaml.safe_load((tmp_path / "config.yaml").read_text())

    with monkeypatch.context() as patch:
        patch.setattr(work_items, "environment", lambda: json.dumps(elsewhere))
        run("ai.accuracy=0.6,0.9", SMALL, out=tmp_path)
    assert "computed_by" not in run("ai.accuracy=0.6,0.9", SMALL, out=tmp_path)
    assert recorded()["versions"] == elsewhere
    assert recorded()["summarised_with"] == {"numpy": here["numpy"], "cpu": here["cpu"]}
    run("ai.accuracy=0.6,0.7,0.9", SMALL, out=tmp_path)
    assert recorded()["versions"]["numpy"] == f"1.0 and {here['numpy']}"
    assert pd.read_csv(tmp_path / "computed_by.csv")[["ai.accuracy", "cpu"]].to_numpy().tolist() == [
        [0.6, "other"],
        [0.7, here["cpu"]],
        [0.9, "other"],
    ]


@pytest.mark.parametrize("name", ["sim/stats.py", "sim/config/blocks.py", "sim/inference/posterior.py"])
@pytest.mark.parametrize("change", ["edited", "added", "removed"])
def test_cells_of_different_code_never_mix(tmp_path, monkeypatch, name, change):
    code = provenance.package_code()
    without = {other: digest for other, digest in code.items() if other != name}
    before, after = {
        "edited": (code, code | {name: "0"}),
        "added": (without, code),
        "removed": (code, without),
    }[change]
    monkeypatch.setattr(output, "package_code", lambda: before)
    run(SMALL, out=tmp_path)
    monkeypatch.setattr(output, "package_code", lambda: after)
    with pytest.raises(InputError, match=f"the code in {name} changed"):
        run("ai.accuracy=0.8,0.9", SMALL, out=tmp_path)


def test_a_stored_sweep_of_an_earlier_release_is_not_added_to(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    settings = ("policy=silent,fixed,dynamic", "people=2", "scenario.trials=5", "record=trials")
    with pytest.raises(InputError, match="holds a different run"):
        run(*settings, out=folder)
    assert contents(folder) == contents(STORED / "run")
    assert load(folder).config["versions"]["numpy"] == "2.4.6"


def test_replicates_can_be_added_to_a_run_that_had_none(tmp_path):
    first = run("ai.accuracy=0.6,0.9", SMALL, out=tmp_path)
    with pytest.raises(InputError, match=r"run: people\D*10\D*11\."):
        run("ai.accuracy=0.6,0.9", SMALL | {"people": 11}, replicates=3, out=tmp_path)
    for replicates in (3, 4):
        run("ai.accuracy=0.6,0.9", SMALL, replicates=replicates, out=tmp_path)
        assert_same(load(tmp_path), run("ai.accuracy=0.6,0.9", SMALL, replicates=replicates))
    assert_same(load(tmp_path / "before_replicates"), run("ai.accuracy=0.6,0.9", SMALL))
    assert len(pd.read_csv(tmp_path / "before_replicates/summary.csv")) == len(first.summary)


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("generate", SMALL),
        ("fit", FIT),
        ("optimize", SMALL | {"policy": "fixed", "rounds": 1, "samples": 5, "fresh_people": 10}),
    ],
)
def test_a_command_stopped_late_can_be_repeated(tmp_path, monkeypatch, command, settings):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output.Output, "conclude", interrupt)
        getattr(sim, command)(settings, out=tmp_path / "stopped")
    with pytest.raises(InputError, match="holds the results"):
        run(SMALL, out=tmp_path / "stopped")
    for name in ("stopped", "unbroken"):
        getattr(sim, command)(settings, out=tmp_path / name)
    assert_same(load(tmp_path / "stopped"), load(tmp_path / "unbroken"))
    with pytest.raises(InputError, match="holds the results"):
        getattr(sim, command)(settings, out=tmp_path / "stopped")


def test_a_repeat_with_other_settings_leaves_nothing_of_the_stopped_one(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output.Output, "conclude", interrupt)
        generate(SMALL, format="parquet", out=tmp_path)
    generate(SMALL, out=tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"config.yaml", "trials.csv", "truth.csv"}


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(tmp_path, monkeypatch, number):
    fcntl, expected = pytest.importorskip("fcntl"), run(SMALL)

    def refuse(*_):
        raise OSError(number, "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert_same(run(SMALL, out=tmp_path), expected)
    lock = output._locked(tmp_path)
    with pytest.raises(InputError, match=r"If none is, delete .*lock\.soft"):
        run(SMALL, out=tmp_path)
    lock.release()


@pytest.mark.skipif(sys.platform == "win32", reason="has no limit on a file's size")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", f"data={FIT['data']}", "sample=false", "held_out=false"],
        ["generate", "format=parquet"],
        ["run", "people=100", "record=trials"],
    ],
)
def test_a_failed_write_gives_one_line_and_a_repeat_works(tmp_path, capsys, arguments):
    import resource

    arguments = [*arguments, "seed=1", "report=false"]
    assert main([*arguments, f"out={tmp_path / 'compiled'}"]) == 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        code = main([*arguments, f"out={tmp_path / 'out'}"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1
    assert (
        f"File too large. Repeat the command with out={tmp_path}" in capsys.readouterr().err.splitlines()[-1]
    )
    assert main([*arguments, f"out={tmp_path / 'out'}"]) == 0
