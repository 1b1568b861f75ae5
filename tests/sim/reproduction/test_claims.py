import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trustsim.sim.reproduction import claims
from trustsim.sim.reproduction.statistics import binned, spearman, t_test

ABOVE_ZERO, AROUND_ZERO = np.linspace(1, 3, 201), np.linspace(-1, 3, 201)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (claims.level("", 2, ABOVE_ZERO), "reproduced"),
        (claims.level("", 2, ABOVE_ZERO, tuned=True), "calibrated"),
        (claims.level("", 2.99, ABOVE_ZERO), "not reproduced"),
        (claims.level("", 5, ABOVE_ZERO, tuned=True), "not reproduced"),
        (claims.effect("", 2, ABOVE_ZERO), "reproduced"),
        (claims.effect("", -2, -ABOVE_ZERO), "reproduced"),
        (claims.effect("", 5, ABOVE_ZERO, tuned=True), "same direction"),
        (claims.effect("", -2, ABOVE_ZERO), "not reproduced"),
        (claims.effect("", 2, AROUND_ZERO), "not reproduced"),
        (claims.direction("", 1, ABOVE_ZERO), "reproduced"),
        (claims.direction("", -1, ABOVE_ZERO), "not reproduced"),
        (claims.direction("", 1, AROUND_ZERO), "not reproduced"),
        (claims.Claim("", 0.5), "not modelled"),
    ],
)
def test_verdicts(claim, verdict):
    assert claim.verdict == verdict


def test_the_range_holds_95_percent_of_the_repeats():
    claim = claims.level("", 2, ABOVE_ZERO)
    assert (claim.simulated, claim.lo, claim.hi, claim.repeats) == pytest.approx((2, 1.05, 2.95, 201))


@pytest.mark.parametrize(
    ("shift", "found", "absent"),
    [
        (3, "reproduced", "not reproduced"),
        (-3, "not reproduced", "not reproduced"),
        (0, "not reproduced", "reproduced"),
    ],
)
def test_a_test_is_judged_by_how_most_repeats_come_out(shift, found, absent):
    first, second = np.random.default_rng(0).normal(size=(2, 500, 8))
    test = t_test(first + shift, second)
    assert claims.significant("", 0.05, test, 1).verdict == found
    assert claims.not_significant("", 0.5, test).verdict == absent


def test_a_steady_difference_that_is_seldom_significant_has_the_same_direction():
    noise = np.random.default_rng(0).normal(size=(500, 8))
    test = t_test(noise - noise.mean(1, keepdims=True) + 0.1, np.zeros_like(noise))
    assert claims.significant("", 0.05, test, 1).verdict == "same direction"


@given(st.integers(0, 2**32), st.integers(3, 30))
def test_statistics_agree_with_scipy(seed, size):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 3, size))
    assert t_test(x, y).p == pytest.approx(stats.ttest_rel(x, y, axis=1).pvalue)
    assert t_test(x, y, paired=False).p == pytest.approx(
        stats.ttest_ind(x, y, axis=1, equal_var=False).pvalue
    )
    assert t_test(x, y).d == pytest.approx(stats.ttest_ind(x, y, axis=1).statistic * np.sqrt(2 / size))
    tied = rng.permuted(np.tile(np.arange(size) // 2, (3, 1)), axis=1)
    assert spearman(tied, y) == pytest.approx(
        [stats.spearmanr(a, b)[0] for a, b in zip(tied, y, strict=True)]
    )


def test_identical_scores_show_no_difference():
    assert [value.item() for value in t_test(np.ones((1, 8)), np.ones((1, 8)))] == [0, 1, 0]


def test_bins_are_equally_full_and_in_order():
    by, values = binned(np.array([[3, 0, 2, 1]]), np.array([[30, 0, 20, 10]]), bins=2)
    assert (by.tolist(), values.tolist()) == ([[0.5, 2.5]], [[5, 25]])
