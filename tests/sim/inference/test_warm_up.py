from types import SimpleNamespace

import numpy as np
import pytest

from trustsim.sim.inference import chains
from trustsim.sim.inference.options import CHAINS


class Migrating:
    """Independent draws, whose chains jump one after another from a mode at 0 to one at 10."""

    def __init__(self, jumps):
        self.jumps, self.iterations, self.rng = np.array(jumps), 0, np.random.default_rng(1)

    def warm_up(self):
        pass

    tune_again = warm_up

    def iterate(self, learning):
        self.iterations += 1
        return SimpleNamespace(diverged=np.zeros(CHAINS, bool))

    def draw(self):
        theta = 10 * (self.iterations > self.jumps) + self.rng.standard_normal(CHAINS)
        return (theta[:, None],) * 3


@pytest.fixture(autouse=True)
def simple_draws(monkeypatch):
    monkeypatch.setattr(chains, "_draw", Migrating.draw)


def test_the_way_to_a_better_mode_counts_as_warm_up():
    kept = chains.run_chains(Migrating([20, 150, 350, 620]), 400, lambda share: None)
    assert kept.warmup >= 620 and kept.theta.min() > 5
    assert not chains.Diagnostics.of(kept.theta).unconverged(400)


def test_chains_that_stay_in_different_modes_do_not_converge():
    kept = chains.run_chains(Migrating([0, 0, 0, np.inf]), 400, lambda share: None)
    assert chains.Diagnostics.of(kept.theta).unconverged(400)


def test_chains_that_mix_need_no_more_warm_up():
    assert chains.run_chains(Migrating([0] * 4), 400, lambda share: None).warmup == 0
