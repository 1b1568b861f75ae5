import numpy as np
import pytest

from trustsim.sim.networks.fitting import held_out_score


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: (rng.random((20, 50)) < rng.beta(14, 6, (20, 1))) / 1,
        lambda rng: (rng.random((20, 50)) < rng.beta(19.8, 0.2, (20, 1))) / 1,
        lambda rng: rng.lognormal(-6, 1, (20, 1)) * rng.chisquare(1, (20, 50)),
    ],
    ids=["accuracy", "rare errors", "skewed squares"],
)
def test_intervals_from_four_held_out_people_hold_the_truth(draw):
    rng, person = np.random.default_rng(1), np.repeat(np.arange(20), 50)
    studies = np.array([draw(rng).ravel() for _ in range(500)])
    scores, truth = [held_out_score(values, person, person < 4) for values in studies], studies.mean()
    covered = np.mean([score["lo"] <= truth <= score["hi"] for score in scores])
    assert covered > 0.95 - 3.5 * np.sqrt(0.95 * 0.05 / 500)
