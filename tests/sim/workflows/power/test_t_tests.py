import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trustsim.sim.workflows.power.curves import wilson_interval
from trustsim.sim.workflows.power.studies import sizes_up_to
from trustsim.sim.workflows.power.t_tests import t_tests


def scores(first, second, within):
    return [second - first] if within else [-first, second]


@given(st.integers(0, 10**6), st.integers(12, 60), st.booleans(), st.floats(-1e3, 1e3))
def test_every_prefix_of_a_study_gets_scipys_p_value(seed, people, within, offset):
    rng = np.random.default_rng(seed)
    first, second = offset + rng.normal([[[0]], [[0.4]]], [[[1]], [[2]]], (2, 3, people))
    second[:, 5::4] = np.nan
    sizes = sizes_up_to(people)[::5]
    test = stats.ttest_rel if within else lambda *a, **k: stats.ttest_ind(*a, equal_var=False, **k)
    expected = [test(first[:, :n], second[:, :n], axis=1, nan_policy="omit").pvalue for n in sizes]
    np.testing.assert_allclose(
        t_tests(scores(first, second, within), sizes)[1], np.transpose(expected), rtol=1e-5
    )


@pytest.mark.parametrize("within", [False, True])
def test_constant_values_are_detected_only_if_they_differ(within):
    same, sizes = np.full((1, 9), 0.1), np.array([2, 9])
    assert not (t_tests(scores(same, same, within), sizes)[1] < 0.05).any()
    assert (t_tests(scores(same, same + 0.7, within), sizes)[1] < 0.05).all()


@given(st.integers(2, 100_000))
def test_sizes_run_from_two_to_the_whole_study(people):
    sizes = sizes_up_to(people)
    assert (sizes[0], sizes[-1]) == (2, people)
    assert len(sizes) < 400


def test_the_interval_is_wilsons():
    expected = stats.binomtest(30, 200).proportion_ci(method="wilson")
    assert wilson_interval(np.array(0.15), 200) == pytest.approx(expected)
