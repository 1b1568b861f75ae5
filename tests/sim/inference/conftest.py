import pytest

from trustsim.sim import run
from trustsim.sim.config.catalogue import find_model

COLUMNS = ["person", "block", "trial", "difficulty", "human_correct", "ai_correct", "relied"]


@pytest.fixture(scope="session")
def human():
    return lambda name="bayes": find_model("human", {"model": name})


@pytest.fixture(scope="session")
def simulated():
    """Gives the trials that a lab would record, and the truth behind them."""

    def make(*overrides, people, seed=1):
        made = run(
            "scenario=ding2025", "population=wide", *overrides, people=people, seed=seed, record="trials"
        )
        trials = made.trials[COLUMNS].astype({"person": str, "block": str, "human_correct": float})
        return trials, made.people

    return make
