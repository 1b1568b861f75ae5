"""The Python API: its signatures, its result classes, nested settings, and what a type checker sees."""

import inspect
import json
import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from trustsim import sim
from trustsim.sim import each, workflows

ROOT = Path(__file__).parents[2]
SMALL = {"people": 20, "seed": 1}


def test_every_public_name_loads():
    assert [getattr(sim, name).__name__ for name in sim.__all__] == sim.__all__


@pytest.mark.parametrize("name", workflows.names())
def test_a_command_declares_and_explains_its_keywords_and_result(name):
    function = getattr(sim, name)
    signature = inspect.signature(function)
    assert signature.return_annotation is getattr(sim, f"{name.title()}Result")
    assert workflows.declaration(name).options.keys() <= signature.parameters.keys()
    for key, keyword in signature.parameters.items():
        assert keyword.kind is not keyword.VAR_KEYWORD
        assert keyword.annotation is not keyword.empty
        assert f"\n{key}\n    " in function.__doc__


def test_a_result_keeps_its_class_when_loaded_or_pickled(tmp_path):
    made = sim.run(**SMALL, out=tmp_path, report=False)
    for result in (made, sim.load(tmp_path), pickle.loads(pickle.dumps(sim.run(**SMALL)))):
        assert type(result) is sim.RunResult
        assert result.summary.equals(made.summary)
    with pytest.raises(AttributeError, match="record=trials"):
        _ = made.trials


@pytest.mark.parametrize(
    ("keywords", "overrides"),
    [
        ({"ai": {"accuracy": 0.6}}, "ai.accuracy=0.6"),
        ({"ai.accuracy": 0.6}, "ai.accuracy=0.6"),
        ({"ai": {"accuracy": each([0.6, 0.8])}}, "ai.accuracy=0.6,0.8"),
        ({"ai": {"accuracy": "0.6,0.8"}}, "ai.accuracy=0.6,0.8"),
        ({"policy": "silent,fixed"}, "policy=silent,fixed"),
        ({"policy": {"name": "fixed", "threshold": 0.9}}, "policy=fixed policy.threshold=0.9"),
        ({"policy": {"name": each(["silent", "fixed"])}}, "policy=silent,fixed"),
        ({"policy": "fixed", "costs": {"ask": 0.3}}, "policy=fixed costs.ask=0.3"),
        ({"scenario": {"name": "images", "trials": 7}}, "scenario=images scenario.trials=7"),
        (
            {"human": {"alpha": {"dist": "uniform", "low": 0.1, "high": 0.2}}},
            "human.alpha={dist:uniform,low:0.1,high:0.2}",
        ),
    ],
)
def test_nested_settings_are_the_command_lines(keywords, overrides):
    nested = sim.run(**keywords, **SMALL).summary
    assert nested.equals(sim.run(*overrides.split(), **SMALL).summary)
    assert sim.run(keywords, SMALL).summary.equals(nested)
    assert not nested.equals(sim.run(**SMALL).summary)


def test_a_default_of_the_signature_does_not_override_a_string():
    assert len(sim.run("people=7", "record=people", seed=1).people) == 7


@pytest.mark.parametrize(
    ("keywords", "advice"), [({"peple": 5}, "people"), ({"ai": {"acuracy": 0.6}}, "accuracy")]
)
def test_a_misspelt_setting_is_refused(keywords, advice):
    with pytest.raises(sim.InputError, match=advice):
        sim.run(**keywords)


SCRIPT = """\
from trustsim.agents import Parameter, Policy, Signalling, State
from trustsim.sim import each, fit, generate, load, run

class Me(Policy):
    step = Parameter("a step", 0.1, 0, 1)
    threshold = State("a threshold")

def signal(me: Me, trial: Signalling):
    me.threshold += me.step * trial.ai_confidence
    me.treshold = 0.5  # wrong
    return trial.ai_correct  # wrong

result = run("policy=fixed", {"ai.auroc": 0.8}, ai={"accuracy": each([0.6, 0.8])}, people=10, out="here")
result.summary.head()
fitted = fit(data=generate(people=5).trials, human="bayes,rw", out="fitted")
run(population=fitted)
load("here").blocks.head()
run(peple=10)  # wrong
run(record="trails")  # wrong
result.sumary  # wrong
fitted.summary  # wrong
"""


@pytest.mark.skipif(find_spec("pyright") is None, reason="pyright is not installed")
def test_pyright_catches_a_users_misspellings_and_nothing_else(tmp_path):
    # Laid out as a wheel is, since pyright cannot follow an editable install's import hook.
    package = tmp_path / "trustsim"
    shutil.copytree(ROOT / "package", package)
    for name in ("agents", "scenarios", "sim"):
        shutil.copytree(ROOT / name, package / name, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable, "script.py"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    found = json.loads(checked.stdout)["generalDiagnostics"]
    wrong = {at for at, line in enumerate(SCRIPT.splitlines()) if line.endswith("# wrong")}
    assert {error["range"]["start"]["line"] for error in found} == wrong, found
