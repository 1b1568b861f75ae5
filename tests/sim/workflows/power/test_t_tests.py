import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trustsim.sim.workflows.power.t_tests import (
    normal_people,
    p_values,
    sizes_up_to,
    t_power,
    wilson_interval,
)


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
        p_values(scores(first, second, within), sizes), np.transpose(expected), rtol=1e-5
    )


@pytest.mark.parametrize("within", [False, True])
def test_constant_values_are_detected_only_if_they_differ(within):
    same, sizes = np.full((1, 9), 0.1), np.array([2, 9])
    assert not (p_values(scores(same, same, within), sizes) < 0.05).any()
    assert (p_values(scores(same, same + 0.7, within), sizes) < 0.05).all()


@given(st.integers(2, 100_000))
def test_sizes_run_from_two_to_the_whole_study(people):
    sizes = sizes_up_to(people)
    assert (sizes[0], sizes[-1]) == (2, people)
    assert len(sizes) < 400


@pytest.mark.parametrize(("groups", "people"), [(2, 64), (1, 34)])
def test_theory_gives_the_textbook_sizes_for_a_medium_effect(groups, people):
    def power(d, n):
        return t_power(d * np.sqrt(n / groups), groups * (n - 1), 0.05)

    assert np.ceil(normal_people(0.5 / np.sqrt(groups), groups, 0.05, 0.8)) == people
    assert power(0.5, people - 1) < 0.8 < power(0.5, people)
    assert (power(0.0, people), power(np.inf, people)) == pytest.approx((0.05, 1))


def test_the_interval_is_wilsons():
    expected = stats.binomtest(30, 200).proportion_ci(method="wilson")
    assert wilson_interval(np.array(0.15), 200) == pytest.approx(expected)
