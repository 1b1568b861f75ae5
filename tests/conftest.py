import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
    from trustsim.sim.config.catalogue import find_model
    from trustsim.sim.engine.compiling.cache import compile_kernel
    from trustsim.sim.engine.driver import call_stages
    from trustsim.sim.engine.layout import COLUMN, LANES, PAYOFFS, new_lanes, own_columns
    from trustsim.sim.engine.program import stage_address
    from trustsim.sim.engine.stages import human

    model = find_model("human", {"model": "bayes"})
    columns = COLUMN | own_columns(model)
    bodies = (human.reflect, human.believe, human.weigh, human.learn)
    stages = np.array([(stage_address(body, model), 0) for body in bodies])
    start = {"floor": 0.5, "signal": -1, "feedback": 1, "kept": 2, "broken": 1}
    start |= dict(zip(PAYOFFS, (30, -30, 10, -10, 0), strict=True))

    def step(**values):
        lanes = new_lanes()
        for name, value in (start | values).items():
            lanes.reshape(-1, LANES)[columns[name]] = value
        compile_kernel(call_stages, "f4[::1], i8[:,::1], i8")(lanes, stages, LANES)
        return {name: float(lanes[column * LANES]) for name, column in columns.items()}

    return step
