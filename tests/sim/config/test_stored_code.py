"""A file of data runs no code. Each test's code would leave a marker file."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf

from trustsim.sim import ClosedLoop, InputError, fit, load, run
from trustsim.sim.workflows import request_for

FOLDERS = Path(__file__).parents[1] / "io/folders"
SMALL = ("people=2", "scenario.trials=2", "seed=1")
TERM = "I(age + (np.savetxt('marker', [1]) or 0))"
MARKING = "open('marker', 'w').close()\n"


@pytest.fixture(autouse=True)
def marker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MARKING + "from trustsim.agents.humans.rw import *\n")
    return tmp_path / "marker"


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def assert_refused(call, *arguments, message="--plugin=.*mine.py"):
    with pytest.raises(InputError, match=message):
        call(*arguments)
    assert not Path("marker").exists()


def stored_run(change):
    """The flag that repeats a result whose config.yaml was changed."""
    manifest = yaml.safe_load((FOLDERS / "format_1/run/config.yaml").read_text())
    manifest |= {"overrides": {"people": 2}, "composed": {}}
    write("result/config.yaml", yaml.safe_dump(manifest | change))
    return "--config-name=result/config.yaml"


@pytest.mark.parametrize(
    "term",
    [TERM, "{open('marker', 'w') and age}", "C(age, open('marker', 'w'))", "poly(age, open('marker', 'w'))"],
)
def test_a_term_is_never_run(term):
    population = {"source": "priors", "covariates": {"age": [1, 2]}, "effects": {"beta0": {term: 1}}}
    write("conf/population/ours.yaml", population)
    assert_refused(run, "--config-dir=conf", "population=ours", message="population.effects.beta0")
    data = f"data={FOLDERS / 'format_1/generate/trials.csv'}"
    assert_refused(fit, data, {"effects": {"beta0": term.replace("age", "trial")}}, message="effects.beta0")


def test_a_term_in_a_fits_record_is_never_run(marker):
    text = (FOLDERS / "population_2/population.json").read_text()
    write("fit/population.json", text.replace("center(age)", TERM))
    assert_refused(run, "population=fit", "population.covariates.age=30", message="cannot take it")
    stored = json.loads(text) | {"format_version": 3}
    stored["models"]["rw"]["people"]["parts"] = {"center(age)": {"expression": TERM}}
    write("later/population.json", stored)
    assert_refused(run, "population=later", message="not allowed")


def test_a_fits_model_runs_only_when_it_is_named(marker):
    stored = json.loads((FOLDERS / "population_2/population.json").read_text())
    stored["models"]["rw"]["human"]["model"] = "rw.py"
    write("fit/population.json", stored)
    shutil.copy("mine.py", "fit/rw.py")
    assert_refused(run, "population=fit", message="--plugin=.*rw.py")
    named = [
        run("population=fit", naming, *SMALL).summary for naming in ("--plugin=fit/rw.py", "human=fit/rw.py")
    ]
    assert marker.exists() and named[0].equals(named[1])


@pytest.mark.parametrize(
    "change",
    [
        {"overrides": {"human": "mine.py"}},
        {"overrides": {"human": {"each": ["rw", "mine.py"]}}},
        {"overrides": {"ai.model": "mine.py"}},
        {"overrides": {"scenario.task": "mine.py"}},
        {"overrides": {"scenario.metrics": ["mine.py"]}},
        {"overrides": {"scenario.blocks": [{"name": "a", "policy": "mine.py"}]}},
        {"overrides": {"policy": "ours"}, "config_dir": "conf"},
    ],
)
def test_a_results_settings_run_no_file(change):
    write("conf/policy/ours.yaml", {"model": "mine.py"})
    assert_refused(run, stored_run(change))


def test_a_file_cannot_be_named_in_disguise():
    shutil.copy("mine.py", "mine.txt")
    assert_refused(run, stored_run({"overrides": {"scenario.metrics": "mine.txt"}}), message=".py file")
    blocks = [{"name": "a", "policy": {"model": "${start}.${end}"}}]
    pieced = {"overrides": {"start": "mine", "end": "py", "scenario.blocks": blocks}}
    assert_refused(run, stored_run(pieced), message="Write out its name")
    write("result/config.yaml", {"defaults": ["trustsim", "_self_"], "human": {"model": "mine.py"}})
    assert_refused(run, "--config-name=result/config.yaml")


def test_a_results_settings_stay_data_when_they_are_passed_on():
    write("conf/main.yaml", {"defaults": ["trustsim", "_self_"], "human": {"model": "mine.py"}})
    composed = request_for("run", []).groups.composed
    flag = stored_run({"config_dir": "conf", "config_name": "main", "composed": composed})
    assert len(run(request_for("run", [flag]).arguments).summary) == 1
    assert not Path("marker").exists()


def test_a_results_settings_choose_no_scheduler():
    flag = stored_run({"overrides": {"executor": "tcp://127.0.0.1:1"}})
    assert_refused(request_for, "run", [flag], message="cannot choose a scheduler")


def test_a_run_of_ones_own_model_opens_without_it_and_repeats_once_it_is_named(marker):
    first = run("human=mine.py", *SMALL, out="result", report=False).summary
    marker.unlink()
    assert load("result").summary.equals(first)
    assert_refused(run, "--config-name=result/config.yaml")
    for naming in ("human=mine.py", "--plugin=mine.py"):
        assert run("--config-name=result/config.yaml", naming).summary.equals(first)


@pytest.mark.parametrize(
    "text",
    [
        "# @package _global_\npopulation: {}\nhuman: {model: mine.py}\n",
        "# @package _global_\npopulation: {}\nhydra: {sweeper: {params: {human.model: 'mine.py,rw'}}}\n",
        "defaults: [/other@_global_]\n",
    ],
)
def test_a_population_file_brings_no_model(text):
    write("conf/population/ours.yaml", text)
    write("conf/other.yaml", {"human": {"model": "mine.py"}})
    assert_refused(run, "--config-dir=conf", "population=ours")


def test_settings_import_no_package_and_call_no_function(marker, monkeypatch):
    write("extra/__init__.py", MARKING)
    monkeypatch.syspath_prepend(".")
    write("conf/main.yaml", {"defaults": ["trustsim"], "hydra": {"searchpath": ["pkg://extra"]}})
    assert_refused(run, "--config-name=conf/main.yaml", message="searchpath")
    target = {"_target_": "builtins.open", "file": "marker", "mode": "w"}
    assert_refused(run, stored_run({"overrides": {"human.alpha": target}}), message="human.alpha")
    OmegaConf.register_new_resolver("mark", marker.touch)
    try:
        for call in ("${mark:}", "${oc.select:absent,${mark:}}"):
            write("conf/population/ours.yaml", {"alpha": call})
            assert_refused(run, "--config-dir=conf", "population=ours", message="calls mark")
            assert_refused(run, stored_run({"overrides": {"human.alpha": call}}), message="calls mark")
    finally:
        OmegaConf.clear_resolver("mark")


def test_a_saved_session_runs_only_the_files_that_restore_names(marker):
    ClosedLoop("human=mine.py", seed=1).save("session.json")
    marker.unlink()
    saved = json.loads(Path("session.json").read_text())
    write("permitted.json", saved | {"settings": [*saved["settings"], "--plugin=mine.py"]})
    term = [f"population.effects.beta0.{TERM}=1", "population.covariates.age=[1,2]"]
    write("term.json", saved | {"settings": term})
    assert_refused(ClosedLoop.restore, "session.json")
    assert_refused(ClosedLoop.restore, "permitted.json")
    assert_refused(ClosedLoop.restore, "term.json", message="not allowed")
    ClosedLoop.restore("session.json", "--plugin=mine.py").save("session.json")
    assert marker.exists()
