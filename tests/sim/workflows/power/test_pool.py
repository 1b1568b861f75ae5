import numpy as np
import pytest
from scipy import stats

from trustsim.sim import InputError, each, generate, power
from trustsim.sim.config.catalogue import find_model
from trustsim.sim.inference.posterior import fit_people

CHEAP = ("scenario.trials=15", "fix.alpha=0.034", "fix.beta0=0.6", "fix.beta1=0.18", "parameter=sigma_h")
NOISES = [{"dist": "lognormal", "median": median, "sd": 0.4} for median in (0.3, 0.5)]


def test_power_matches_studies_that_are_generated_and_fitted_one_by_one():
    studies, people, estimates = 150, 10, []
    for seed, noise in enumerate(NOISES, 5):
        trials = generate(
            {"human.sigma_h": noise, "scenario.trials": 15}, people=studies * people, seed=seed
        ).trials
        fixed = {"alpha": 0.034, "beta0": 0.6, "beta1": 0.18}
        fit = fit_people(trials, find_model("human", {"model": "bayes"}), fixed=fixed, pooling="none")
        estimates.append(np.log(fit.draws[..., 0]).mean(axis=1).reshape(studies, people))
    expected = (stats.ttest_ind(*estimates, axis=1, equal_var=False).pvalue < 0.05).mean()
    result = power(*CHEAP, {"human.sigma_h": each(NOISES)}, people=people, pool=500, seed=1)
    found = result.power.iloc[0]
    assert result.needed.basis[0] == "simulated" and result.needed.people_needed[0] > people
    error = np.hypot((found.power_hi - found.power_lo) / 3.92, np.sqrt(expected * (1 - expected) / studies))
    assert abs(found.power - expected) < 3.5 * error
    assert found.true_difference == pytest.approx(np.log(0.5 / 0.3))


def test_identical_conditions_are_detected_at_the_level_of_the_test_even_from_a_small_pool():
    table = power(*CHEAP, "subjects=within,between", people=200, pool=60, studies=3000, seed=1).power
    assert (abs(table.power - 0.05) < 4 * np.sqrt(0.05 * 0.95 / 3000)).all()


def test_a_difference_that_is_only_bias_is_called_a_false_positive():
    result = power(*CHEAP, "human.handicap=0,0.4", pool=60, seed=1)
    assert result.power.true_difference[0] == 0
    assert "false positive" in result.notes[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("parameter=gamma", "bayes has no gamma"),
        ("parameter=alpha fix.alpha=0.1", "both fixed and free"),
        ("parameter=alpha contrast=block", "takes a metric"),
        ("fix.alpha=0.1", "without parameter"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        power(*settings.split())
