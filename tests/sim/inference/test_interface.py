"""A fit is plain data, and the rest of the project depends on nothing of the sampler."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest

from trustsim import sim
from trustsim.sim.fitting import preparation
from trustsim.sim.inference.cross_validation import cross_validate

ROOT = Path(__file__).parents[3]
SAMPLER = {
    "approximation",
    "chains",
    "density",
    "differentiation",
    "evidence",
    "gradients",
    "hamiltonian",
    "hierarchy",
    "individuals",
    "levels",
    "likelihood",
    "mixed_model",
    "pooling",
    "reweighting",
    "rounds",
    "sites",
    "slopes",
    "sweep",
    "traced_filter",
    "tuning",
    "variational",
    "whitening",
}
LEANER = """
from trustsim.agents import Human, Parameter
from trustsim.agents.distributions import Normal
from trustsim.agents.maths import logistic

class Me(Human):
    lean = Parameter("log odds of relying", 0, -20, 20, prior=Normal(0, 2))
    idle = Parameter("something that nothing reads", 0, -20, 20, prior=Normal(0, 2))

def believe(me):
    return 0.7

def choose(me, trial):
    return logistic(me.lean)
"""


@pytest.fixture(scope="module")
def trials(simulated):
    return simulated("scenario.trials=10", people=5)[0]


@pytest.fixture
def leaner(tmp_path):
    (tmp_path / "leaner.py").write_text(LEANER)
    return tmp_path / "leaner.py"


def test_nothing_outside_inference_reaches_into_the_sampler():
    files = [file for folder in ("sim", "scripts", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    outside = [file for file in files if ROOT / "sim/inference" not in file.parents]
    assert 0 < len(outside) < len(files)
    for file in outside:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Attribute):
                assert node.attr != "approximation", file
            elif isinstance(node, ast.ImportFrom) and "inference" in (
                parts := (node.module or "").split(".")
            ):
                names = [alias.name for alias in node.names]
                assert not SAMPLER & {*parts, *names}, file
                assert not any(name.startswith("_") for name in names), file


def test_a_fit_is_data_that_using_it_does_not_change(trials, human):
    fit = sim.fit_people(trials, human())
    stored = pickle.dumps(fit)
    assert b"Likelihood" not in stored and b"Differences" not in stored
    forecast = cross_validate(fit).forecast
    copy = pickle.loads(stored)
    np.testing.assert_array_equal(cross_validate(copy).forecast, forecast)
    assert copy.table().equals(fit.table())


def test_a_command_prepares_its_table_once_for_each_model(trials, monkeypatch):
    prepared, make_steps = [], preparation.make_steps

    def counted(frame, model, *others):
        prepared.append(model.name)
        return make_steps(frame, model, *others)

    for module in ("fitting.preparation", "inference.posterior", "workflows.validate.validation"):
        monkeypatch.setattr(f"trustsim.sim.{module}.make_steps", counted)
    sim.fit(data=trials, human="bayes", held_out=False, seed=1, sample=False)
    sim.validate(data=trials, human="bayes", repeats=20, seed=1)
    assert prepared == ["bayes", "bayes"]


def test_a_model_is_fitted_only_on_what_it_or_the_task_reads(trials, leaner):
    fitted = sim.fit(data=trials, human=leaner, held_out=False, seed=1, sample=False).population["parameter"]
    assert set(fitted) == {"lean", "sigma_h", "error_correlation"}
    recovered = sim.recover("scenario.trials=10", human=leaner, people=4, seed=1).recovery["parameter"]
    assert set(recovered) == {"lean", "sigma_h"}


@pytest.mark.parametrize(
    "setting", ["free=[beta0]", "prior.idle={dist:normal,mean:0,sd:1}", "effects.beta1=block"]
)
def test_asking_to_fit_an_unread_parameter_is_refused(trials, leaner, setting):
    with pytest.raises(sim.InputError, match="never read"):
        sim.fit(setting, data=trials, human=leaner)
