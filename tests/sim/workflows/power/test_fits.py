import numpy as np
import pytest

from trustsim.sim import InputError, each, find_model, fit_people, generate, power

FIXED = {"alpha": 0.034, "beta0": 0.6, "beta1": 0.18}
CHEAP = ("scenario.trials=15", {"fix": FIXED}, "parameter=sigma_h", "cautious=false", "seed=1")
NOISES = {"human.sigma_h": each([{"dist": "lognormal", "median": m, "sd": 0.4} for m in (0.3, 0.5)])}


@pytest.mark.slow
def test_power_matches_studies_that_are_generated_and_fitted_one_by_one():
    studies, people, found = 25, 14, []
    trials = generate(NOISES, "scenario.trials=15", people=studies * people, seed=5, ratings=False).trials
    for _, own in trials.groupby(trials.person.factorize()[0] % studies):
        model, effects = find_model("human", {"model": "bayes"}), {"sigma_h": "condition"}
        draws = fit_people(own, model, fixed=FIXED, effects=effects, sample=False).population.coefficients[
            :, -1
        ]
        found.append(abs(draws.mean()) / draws.std())
    result = power(*CHEAP, NOISES, people=people, pool=300)
    row, expected = result.power.iloc[0], np.mean(np.array(found) > 1.96)
    assert abs(row.power - expected) < 3 * np.sqrt(row.power * (1 - row.power) / studies)
    # The mean z is far more precise than the share of detections.
    assert abs(row.cohens_d * np.sqrt(people / 2) - np.mean(found)) < 3.5 * np.std(found) / np.sqrt(studies)
    assert result.needed.people_needed[0] > people
    assert row.true_difference == pytest.approx(np.log(0.5 / 0.3))
    assert abs(row.difference - row.true_difference) < 4 * row.difference_se


def test_identical_conditions_are_detected_at_the_level_of_the_test():
    table = power(*CHEAP, "subjects=within,between", people=200, pool=100).power
    assert table.power.tolist() == pytest.approx([0.05, 0.05])
    assert (abs(table.difference) < 0.01).all()


def test_people_who_differ_in_learning_and_give_ratings_show_no_false_effect():
    rates = {"human.alpha": {"dist": "logitnormal", "median": 0.05, "sd": 0.8}}
    settings = ("scenario=advice", "scenario.trials=20", "parameter=alpha", "ratings=true", "seed=1")
    assert power(*settings, rates, pool=40).power.power[0] == pytest.approx(0.05)


def test_a_factorial_design_finds_the_one_effect_that_is_there():
    factors = ("ai.accuracy=0.7,0.8", NOISES, "contrast=ai.accuracy,human.sigma_h", "subjects=mixed")
    table = power(*CHEAP, *factors, pool=100).power
    assert table.true_difference.tolist() == pytest.approx([0, np.log(0.5 / 0.3), 0], abs=1e-9)
    assert (abs(table.difference - table.true_difference) < 4 * table.difference_se + 0.01).all()


def test_a_block_that_shifts_a_parameter_is_contrasted_within_people():
    blocks = [{"name": "before"}, {"name": "after", "human": {"sigma_h": {"shift": 0.6}}}]
    settings = ({"scenario.blocks": blocks}, "contrast=block", "blocks=before,after", "subjects=within")
    row = power(*CHEAP, *settings, pool=200).power.iloc[0]
    assert row.true_difference == pytest.approx(0.6) and abs(row.difference - 0.6) < 4 * row.difference_se


def test_a_difference_that_is_only_bias_is_called_a_false_positive():
    result = power(*CHEAP, "human.handicap=0,0.4", pool=60)
    assert result.power.true_difference[0] == 0
    assert "false positive" in result.notes[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("parameter=gamma", "bayes has no gamma"),
        ("parameter=alpha fix.alpha=0.1", "both fixed and free"),
        ("scenario=ding2025 parameter=alpha contrast=block blocks=ai_90,ai_60", "needs subjects=within"),
        ("fix.alpha=0.1", "without parameter"),
        ("parameter=alpha pool=100000", "the limit is"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        power(*settings.split())
