import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

import trustsim.agents
from trustsim.sim import load, run
from trustsim.sim import workflows as commands
from trustsim.sim.threads import usable_cores

SWEEP = (
    "ai.accuracy=0.6,0.8,0.9",
    "scenario.difficulty=range(0,1,0.1)",
    "policy=silent,dynamic",
    "people=200",
)


def test_a_sweep_fills_a_folder_with_what_python_gives(cli, tmp_path):
    done = cli("run", *SWEEP)
    assert done.returncode == 0
    assert "team_accuracy" in done.stdout
    assert "100%" in done.stderr
    (folder,) = (tmp_path / "outputs").iterdir()
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert config["format_version"] == 1
    expected = run(*SWEEP, seed=config["seed"]).summary
    written = pd.read_csv(folder / "summary.csv")
    assert_frame_equal(written, expected, rtol=1e-14, check_dtype=False)
    assert {path.suffix for path in (folder / "figures").iterdir()} == {".png", ".pdf"}


def test_it_draws_the_figures_that_python_draws(cli, tmp_path):
    assert cli("run", "people=20", "seed=1", "out=typed").returncode == 0
    figures = run(people=20, seed=1).figures
    assert figures and load(tmp_path / "typed").figures == figures


def test_python_writes_nothing_without_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(people=5).folder is None
    assert not list(tmp_path.iterdir())


def test_config_yaml_repeats_a_run_without_the_users_files(tmp_path):
    (own := tmp_path / "conf/policy").mkdir(parents=True)
    (own / "eager.yaml").write_text("model: fixed\nthreshold: 0.9")
    first = run("-cd", str(own.parent), "policy=eager,silent", people=20, out=tmp_path / "a", report=False)
    (own / "eager.yaml").unlink()
    assert_frame_equal(run(f"--config-name={tmp_path}/a/config.yaml").summary, first.summary)


def test_a_copy_without_the_hidden_store_still_opens(tmp_path):
    import shutil

    result = run(people=5, record="trials", out=tmp_path / "a", report=False)
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns(".*"))
    assert_frame_equal(load(tmp_path / "b").trials, result.trials)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["--help"], 0), (["run", "--cfg", "job"], 0), (["run", "ai.accuracy=2"], 2), (["rnu"], 2)]
    + [([name, "--help"], 0) for name in commands.names()]
    + [([name, "sede=1"], 2) for name in commands.names()],
)
def test_help_and_errors_are_light_and_brief(cli, tmp_path, arguments, code):
    done = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == code
    assert not imported & {"numba", "pandas", "matplotlib"}
    assert len([line for line in done.stderr.splitlines() if not line.startswith("import time")]) == (
        code > 0
    )
    assert not list(tmp_path.iterdir())


def test_help_gives_meaning_default_and_bounds(cli):
    text = cli("run", "--help").stdout
    line = next(line for line in text.splitlines() if line.startswith("  human.letdown"))
    assert line.split()[0] == "human.letdown=2"
    assert "broken claim" in line
    assert line.endswith("[0, 1000]")
    assert all(word in text for word in ("trust_repair", "overconfident"))


def test_the_overview_names_every_command_on_one_screen(cli):
    text = cli("--help").stdout
    assert all(f"\n  {name} " in text for name in commands.names()) and len(text.splitlines()) < 30


def test_cfg_job_shows_defaults_and_overrides(cli):
    config = yaml.safe_load(cli("run", "scenario=images", "human.heed=0.5", "--cfg", "job").stdout)
    assert (config["human"]["heed"], config["human"]["floor"], config["ai"]["auroc"]) == (0.5, 0.5, 0.97)


def test_a_second_run_compiles_nothing_and_the_install_is_never_written_to(cli, tmp_path):
    package = Path(trustsim.agents.__file__).parents[1]
    environment = os.environ | {"TRUSTSIM_CACHE": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}
    first, second = (cli("run", "people=5", "report=false", env=environment) for _ in range(2))
    assert "compiling" in first.stderr
    assert "not vectorized" not in first.stderr
    saved = [line for line in first.stdout.splitlines() if "saved to" in line]
    assert saved
    assert all(str(tmp_path / "cache") in line and str(package / "sim") not in line for line in saved)
    # A second core compiled the very trial loop that the run needs.
    assert first.stdout.count("data loaded from") == (usable_cores() > 1)
    assert "compiling" not in second.stderr
    assert "saved to" not in second.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("overrides", "megabytes"),
    [("people=10000000 scenario.trials=10", 500), ("people=100000 record=trials", 800)],
)
@pytest.mark.slow
def test_memory_stays_flat(tmp_path, overrides, megabytes):
    script = (
        "from trustsim.sim.frontends.cli.main import main; assert main() == 0; "
        "print(open('/proc/self/status').read())"
    )
    command = [sys.executable, "-c", script, "run", "workers=2", *overrides.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert int(done.stdout.split("VmHWM:")[1].split()[0]) < megabytes * 1000
