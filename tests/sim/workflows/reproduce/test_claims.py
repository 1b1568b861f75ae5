import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trustsim.sim.workflows.reproduce.claims import (
    BY_CONSTRUCTION,
    NO_EVIDENCE,
    Control,
    claims_table,
    judge,
    tally,
)
from trustsim.sim.workflows.reproduce.evidence import (
    context,
    direction,
    not_modelled,
    not_significant,
    number,
    significant,
)
from trustsim.sim.workflows.reproduce.statistics import binned, central_range, spearman, t_test

ABOVE_ZERO, AROUND_ZERO = np.linspace(1, 3, 201), np.linspace(-1, 3, 201)


def normal(mean, sd, repeats=1000, seed=0):
    return np.random.default_rng(seed).normal(mean, sd, repeats)


@pytest.mark.parametrize(
    ("finding", "verdict"),
    [
        (number("", 2, ABOVE_ZERO), "reproduced"),
        (number("", -2, -ABOVE_ZERO), "reproduced"),
        (number("", 2, ABOVE_ZERO, tuned=True), "calibrated"),
        (number("", 5, ABOVE_ZERO, tuned=True), "not reproduced"),
        (number("", -2, ABOVE_ZERO), "not reproduced"),
        (number("", 2.1, normal(2, 0.01)), "not reproduced"),
        (direction("", 1, ABOVE_ZERO), "reproduced"),
        (direction("", -1, ABOVE_ZERO), "not reproduced"),
        (direction("", 1, AROUND_ZERO), "not reproduced"),
        (not_modelled("", 0.5), "not modelled"),
    ],
)
def test_verdicts(finding, verdict):
    assert judge(finding).verdict == verdict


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
    assert judge(significant("", 0.05, test, 1)).verdict == found
    assert judge(not_significant("", 0.5, test)).verdict == absent


def test_a_steady_difference_that_is_seldom_significant_has_the_same_direction():
    noise = np.random.default_rng(0).normal(size=(500, 8))
    test = t_test(noise - noise.mean(1, keepdims=True) + 0.1, np.zeros_like(noise))
    assert judge(significant("", 0.05, test, 1)).verdict == "same direction"


@pytest.mark.parametrize("discount", [NO_EVIDENCE, BY_CONSTRUCTION])
def test_a_claim_that_holds_under_its_control_is_not_reproduced_and_names_the_control(discount):
    def judged(ours, without):
        control = Control.of("nothing", discount, [direction("rises", 1, without)])
        return judge(direction("rises", 1, ours), [control])

    alike = judged(ABOVE_ZERO, 2 * ABOVE_ZERO)
    assert (alike.verdict, alike.why) == (discount, "also holds with nothing")
    assert alike.control == pytest.approx(4)
    assert judged(ABOVE_ZERO, AROUND_ZERO).verdict == "reproduced"
    assert judged(AROUND_ZERO, ABOVE_ZERO).verdict == "not reproduced"
    on_the_line = np.linspace(-0.05, 0.95, 201)
    assert judged(ABOVE_ZERO, on_the_line).verdict == "no evidence"


@given(st.floats(0.1, 1000), st.integers(0, 2**32))
def test_no_width_of_range_passes_a_number_that_is_far_off(sd, seed):
    noise = normal(0, sd, seed=seed)
    noise -= noise.mean()
    for finding in (number("", 52, 32 + noise), number("", 83.94, 92 + noise, top=100)):
        assert judge(finding).verdict in ("not reproduced", "withheld")


@pytest.mark.parametrize("mean", np.linspace(7, 9, 9))
def test_no_two_seeds_give_opposite_verdicts(mean):
    verdicts = [judge(number("", 10, normal(mean, 3, 100, seed))).verdict for seed in range(40)]
    assert not {"reproduced", "not reproduced"} <= set(verdicts)
    if mean == 8:
        assert verdicts.count("withheld") >= 38


def test_repeats_that_share_a_fit_count_once():
    finding = number("", 10, np.repeat(np.linspace(4, 13, 50), 20))
    assert judge(finding).verdict == "reproduced"
    assert judge(finding._replace(fits=50)).verdict == "withheld"


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("paper", [2, 50])
def test_too_few_repeats_give_no_verdict_and_no_range(paper, tuned):
    claim = judge(number("", paper, normal(2, 0.1, 39), tuned=tuned))
    assert claim.verdict == "withheld"
    assert np.isnan([claim.lo, claim.hi]).all()
    assert judge(number("", paper, normal(2, 0.1), tuned=tuned)._replace(fits=39)).verdict == "withheld"


def test_context_has_no_verdict_and_is_not_counted():
    claims = claims_table([context("a baseline", ABOVE_ZERO), number("", 5, ABOVE_ZERO)])
    assert pd.isna(claims.loc[0, ["paper", "verdict"]]).all()
    assert re.findall(r"\d+ [a-z ]+", tally(claims)) == ["1 claims", "0 reproduced", "1 not reproduced"]


@pytest.mark.parametrize("repeats", [40, 100, 1000])
def test_the_range_holds_95_percent_of_new_repeats(repeats):
    lo, hi = central_range(np.random.default_rng(0).uniform(size=(repeats, 2000)))
    assert abs(np.mean(hi - lo) - 0.95) < 3 * stats.sem(hi - lo)


@given(st.integers(0, 2**32), st.integers(3, 30))
def test_cohens_d_and_spearman_agree_with_scipy(seed, size):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 3, size))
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
