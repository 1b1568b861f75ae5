import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from trustsim.sim.workflows.power.effects import Effects, Measured, Theory

OPTIONS = {"significance": 0.05, "target": 0.8, "smallest_effect": None}
QUANTILES = norm.ppf((np.arange(2000) + 0.5) / 2000)


def theory(differences, groups=2, noise=1e-12, item_variance=0.0):
    """People's values have an SD of 1."""
    differences = np.reshape(differences, (1, -1))
    zeros = np.zeros_like(differences)
    variances = (Measured(variance + zeros, zeros) for variance in (groups, item_variance))
    effects = Effects(Measured(differences, noise + zeros), *variances)
    return Theory.of(effects, effects.direction, groups, 100, OPTIONS)


@pytest.mark.parametrize(("groups", "people"), [(2, 64), (1, 34)])
def test_theory_gives_the_textbook_sizes_for_a_medium_effect(groups, people):
    assert theory(0.5, groups).people_needed() == people
    assert theory(0.0, groups).power(np.array([[people]])) == pytest.approx(0.05)


@pytest.mark.parametrize("noise", [1e-12, 0.02])
def test_assurance_has_its_closed_form_however_noisily_the_draws_are_measured(noise):
    measured = -0.4 + np.sqrt(0.2**2 + noise) * QUANTILES
    variance = 2 / (100 - 1.96**2 / 4)
    expected = norm.cdf((0.4 - 1.96 * np.sqrt(variance)) / np.sqrt(variance + 0.2**2))
    assert theory(measured, noise=noise).power(np.array([[100]])) == pytest.approx(expected, abs=1e-3)


def test_no_size_is_enough_if_the_sign_is_in_doubt_or_the_items_are_too_few():
    doubtful = theory(0.1 + 0.2 * QUANTILES)
    assert np.isnan(doubtful.people_needed()) and np.isnan(doubtful.outlooks()["pessimistic"])
    assert doubtful.outlooks()["typical"] == pytest.approx(theory(0.1).people_needed(), rel=0.01)
    assert np.isnan(theory(0.5, item_variance=0.04).people_needed())


@given(st.integers(5, 5000), st.floats(0, 0.1))
def test_the_smallest_detectable_effect_needs_that_size(people, item_variance):
    smallest = theory(1.0, item_variance=item_variance).detectable(np.array([[people]])).item()
    assert abs(theory(smallest, item_variance=item_variance).people_needed() - people) <= 1
