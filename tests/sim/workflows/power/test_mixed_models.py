import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from trustsim.sim.workflows.power.mixed_models import fit_crossed

DIFFERENCE = np.array([[-1.0, 1.0]])
INTERACTION = np.array([[1.0, -1.0, -1.0, 1.0]])


def simulated(rng, studies, arms, groups, people, items, means=0.0, slope_sd=0.4):
    """Returns linear predictors and items, in studies where everyone meets every item."""
    of_items = rng.normal(0, 0.8, (studies, 1, 1, items)) + rng.normal(0, slope_sd, (studies, arms, 1, items))
    of_people = rng.normal(0, 0.6, (studies, groups, people, 1)).repeat(arms // groups, axis=1)
    of_people = of_people + rng.normal(0, slope_sd, of_people.shape)
    predictors = np.reshape(means, (-1, 1, 1)) + of_items + of_people
    return predictors, np.broadcast_to(np.arange(items), predictors.shape)


def flags(rng, log_odds):
    return 1.0 * (rng.random(log_odds.shape) < expit(log_odds))


@pytest.mark.parametrize(("groups", "estimate", "error"), [(2, 0.3191, 0.22), (1, 0.1137, 0.2131)])
def test_a_study_gets_the_estimate_and_error_that_glmer_gave(groups, estimate, error):
    """The figures are from lme4 2.0.6, on these same trials."""
    rng = np.random.default_rng(groups)
    predictors, items = simulated(rng, 1, 2, groups, 30, 20, means=[0.8, 1.3])
    fit = fit_crossed(flags(rng, predictors), items, groups, DIFFERENCE, True)
    assert abs(fit.estimate.item() - estimate) < 0.05 * error
    assert np.sqrt(fit.variance.item()) == pytest.approx(error, rel=0.04)


@pytest.mark.parametrize("is_logistic", [True, False])
@pytest.mark.parametrize(("contrast", "groups"), [(DIFFERENCE, 1), (DIFFERENCE, 2), (INTERACTION, 2)])
def test_an_effect_that_varies_about_zero_is_found_at_the_level_of_the_test(contrast, groups, is_logistic):
    rng, studies = np.random.default_rng(0), 400
    predictors, items = simulated(rng, studies, contrast.size, groups, 24, 30)
    outcomes = flags(rng, predictors) if is_logistic else 50 + 7 * rng.normal(predictors)
    fit = fit_crossed(outcomes, items, groups, contrast, is_logistic)
    # Wald's z takes the variances as known, so it rejects as often as a t on few degrees of freedom would.
    highest = 2 * stats.t.sf(1.96 * np.sqrt(23 / 24), 23) if is_logistic else 0.05
    error = np.sqrt(highest * (1 - highest) / studies)
    assert 0.05 - 3 * error < (fit.p_value < 0.05).mean() < highest + 3 * error
    assert fit.estimate.var() / fit.variance.mean() == pytest.approx(1, abs=3 * np.sqrt(2 / studies))


def test_a_balanced_linear_model_gives_the_quasi_f_test():
    rng, people, count = np.random.default_rng(1), 20, 16
    predictors, items = simulated(rng, 1, 2, 1, people, count, means=[0, 0.4], slope_sd=0.6)
    outcomes = rng.normal(predictors)
    gaps = outcomes[0, 1] - outcomes[0, 0]
    by_person, by_item = gaps.mean(axis=1), gaps.mean(axis=0)
    residual = ((gaps - by_person[:, None] - by_item + gaps.mean()) ** 2).sum() / (people - 1) / (count - 1)
    parts = np.array([stats.sem(by_person), stats.sem(by_item)]) ** 2
    variance = parts.sum() - residual / gaps.size
    freedom = variance**2 / (parts**2 / [people - 1, count - 1]).sum()
    fit = fit_crossed(outcomes, items, 1, DIFFERENCE, False)
    assert fit.estimate.item() == pytest.approx(gaps.mean(), rel=1e-4)
    assert fit.variance.item() == pytest.approx(variance, rel=0.02)
    assert fit.p_value.item() == pytest.approx(
        2 * stats.t.sf(abs(gaps.mean()) / variance**0.5, freedom), rel=0.1
    )


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 6), st.floats(-9, 9), st.booleans())
def test_tiny_and_lopsided_studies_give_a_p_value_that_ignores_the_order_of_the_arms(
    seed, people, count, mean, is_logistic
):
    rng = np.random.default_rng(seed)
    predictors, items = simulated(rng, 3, 2, 2, people, count, means=mean)
    outcomes = flags(rng, predictors)
    outcomes[..., 1:, ::3] = np.nan
    fit, swapped = (fit_crossed(y, items, 2, DIFFERENCE, is_logistic) for y in (outcomes, outcomes[:, ::-1]))
    assert ((fit.p_value >= 0) & (fit.p_value <= 1)).all()
    np.testing.assert_allclose(swapped.p_value, fit.p_value, atol=0.01)
