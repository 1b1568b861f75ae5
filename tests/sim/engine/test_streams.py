import numpy as np
import pytest
from scipy import special, stats

from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.engine.streams import draw_bits
from trustsim.sim.workflows import request_for


def test_it_is_splitmix64():
    found = draw_bits(np.uint64(1234567), np.arange(1, 4, dtype=np.uint64))
    assert found.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@pytest.fixture(scope="module")
def normals():
    """Every draw of a trial, on the normal scale, as (purpose, person, trial)."""
    setup = make_plan(request_for("run", ["policy=transparent", "seed=0"])).batches[0].setup
    names = list(setup.scenario.task.draws)
    trace = simulate(setup, range(4000), trace=names).trace
    draws = np.array([trace[name][0] for name in names], dtype=float)
    uniform = [draw.distribution == "uniform" for draw in setup.scenario.task.draws.values()]
    draws[uniform] = special.ndtri(draws[uniform])
    return draws


def test_draws_have_the_right_distribution(normals):
    assert min(stats.kstest(row.ravel(), "norm").pvalue for row in normals) > 1e-4
    expected = 2 * stats.norm.sf(4) * normals.size
    assert abs((abs(normals) > 4).sum() - expected) < 4 * np.sqrt(expected)


@pytest.mark.parametrize("power", [1, 2])
def test_draws_are_independent_across_purposes_people_and_trials(normals, power):
    shifted = [normals[:, 1:, 1:], normals[:, :-1, 1:], normals[:, 1:, :-1]]
    rows = np.concatenate(shifted).reshape(3 * len(normals), -1) ** power
    assert abs(np.corrcoef(rows) - np.eye(len(rows))).max() < 4.5 / np.sqrt(rows.shape[1])
