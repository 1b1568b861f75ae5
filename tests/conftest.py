import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# As the command line does. The tests' workers fill the cores, and idle BLAS threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def few_default_draws():
    """Most tests never read a run's prediction intervals, and a hundred draws would be most of their time."""
    from trustsim.sim.workflows.run import draw_count

    with pytest.MonkeyPatch.context() as patch:
        shipped = draw_count.DEFAULT_DRAWS
        patch.setattr(draw_count, "DEFAULT_DRAWS", 20)
        yield shipped


@pytest.fixture
def shipped_draws(few_default_draws, monkeypatch):
    """Gives a run the default number of draws that users get."""
    monkeypatch.setattr("trustsim.sim.workflows.run.draw_count.DEFAULT_DRAWS", few_default_draws)


@pytest.fixture(scope="session")
def ours():
    """The folder of reference values and synthetic data, made by independent code."""
    return Path(__file__).with_name("data")


@pytest.fixture(scope="session")
def outside():
    """The folder of other people's data, which the project does not hold."""
    if not os.environ.get("TRUSTSIM_TEST_DATA"):
        pytest.skip("TRUSTSIM_TEST_DATA does not name a folder of real data")
    return Path(os.environ["TRUSTSIM_TEST_DATA"])


@pytest.fixture
def cli(tmp_path):
    """Runs the command line in a process of its own, in an empty folder."""

    def call(*arguments, **options):
        command = [sys.executable, "-m", "trustsim", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, **options)

    return call


@pytest.fixture(scope="session")
def one_step():
    """Takes one silent `bayes` trial through the compiled stages, and returns the lane's values by name."""
    from trustsim.sim.engine.layout import model_columns
    from trustsim.sim.engine.stepping import PERSON, Stepper
    from trustsim.sim.frontends.condition import one_condition

    stepper = Stepper(one_condition("people=1", "seed=1")[1])
    own = model_columns(stepper.setup.human.model)

    def step(**values):
        stepper.enter(0, [0], PERSON)
        for name in values.keys() & own:
            stepper.values[0, own[name]] = values.pop(name)
        stages = ("reflect", "believe", "weigh", "learn")
        stepper.run(0, [0], [0], {"signal": -1, "feedback": 1, "outcome": 0} | values, only=stages)
        return {name: float(stepper.values[0, at]) for name, at in (stepper.columns | own).items()}

    return step
