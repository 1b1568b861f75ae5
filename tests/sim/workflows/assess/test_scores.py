import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from trustsim.sim.workflows.assess.scores import auroc, placements, score_tables


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_auroc_is_the_share_of_pairs_in_order(items):
    confidence, correct = map(np.array, zip(*items, *[(1, True), (2, False)] * 2, strict=True))
    pairs = np.sign(confidence[correct, None] - confidence[~correct])
    assert auroc(*placements(confidence, correct)).value == pytest.approx(0.5 + pairs.mean() / 2)


def test_calibration_error_and_brier_score_by_hand():
    confidence, correct = np.array([0.25, 0.25, 1, 1]), np.array([True, False, True, False])
    scores = score_tables({"learned": confidence}, correct)["scores"].iloc[0]
    assert scores["ece"] == pytest.approx((0.25 + 0.5) / 2)
    assert scores["brier"] == pytest.approx((0.75**2 + 0.25**2 + 1) / 4)


def test_the_interval_on_a_gain_covers_zero_between_equals():
    rng, correct, repeats = np.random.default_rng(0), np.arange(500) < 400, 400
    covered = 0
    for _ in range(repeats):
        top, learned = expit(2 * correct + rng.normal(size=500) + rng.normal(size=(2, 500)))
        gains = score_tables({"top": top, "learned": learned}, correct)["gains"]
        covered += ((gains["lo"] < 0) & (gains["hi"] > 0)).to_numpy()
    assert covered / repeats == pytest.approx([0.95, 0.95], abs=3 * np.sqrt(0.95 * 0.05 / repeats))
