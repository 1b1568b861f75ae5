import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from trustsim.scenarios import Rating
from trustsim.sim import InputError, generate, run
from trustsim.sim.records.experiment import observe
from trustsim.sim.records.recording import Recording

RESPONSES = ("human_correct", "relied", "self_confidence", "confidence_in_ai", "trust")


@pytest.fixture(scope="module")
def trials():
    return run("people=600", "scenario.trials=40", "record=trials", "seed=1").trials


@given(st.floats(0, 1), st.floats(-5, 5))
def test_a_rating_is_the_nearest_of_seven_points(belief, noise):
    points = np.arange(1, 8)
    distances = np.abs((points - 1) / 6 - (belief + noise))
    assert distances[points == Rating().draw(np.array(belief), noise)].item() <= distances.min() + 1e-12


def test_ratings_carry_independent_noise_of_the_size_asked(trials):
    rated, surprises = observe(trials, Recording(rating_noise=0.2), seed=1).to_pandas(), []
    for name in ("self_confidence", "confidence_in_ai", "trust"):
        top = norm.sf(5.5 / 6, trials[name], 0.2)
        surprises.append((rated[name] == 7) - top)
        assert abs(surprises[-1].sum()) < 4 * np.sqrt((top * (1 - top)).sum())
    assert np.abs(np.corrcoef(surprises) - np.eye(3)).max() < 4 / np.sqrt(len(trials))


def test_a_missed_trial_loses_every_response_and_nothing_else(trials):
    whole, holed = (observe(trials, Recording(missed=share), 1).to_pandas() for share in (0, 0.2))
    missed = holed.relied.isna()
    assert abs(missed.mean() - 0.2) < 4 * np.sqrt(0.16 / len(trials))
    expected = whole.assign(**{name: whole[name].mask(missed) for name in RESPONSES})
    assert holed.equals(expected)


def test_people_who_drop_out_keep_their_first_trials(trials):
    kept = observe(trials, Recording(dropout=0.3), 1).to_pandas().groupby("person").trial.agg(["max", "size"])
    assert len(kept) == 600
    assert (kept["max"] == kept["size"]).all()
    left = kept["size"][kept["size"] < 40]
    assert abs(len(left) / 600 - 0.3) < 4 * np.sqrt(0.21 / 600)
    assert abs(left.mean() - 20) < 4 * 39 / np.sqrt(12 * len(left))


def test_a_person_is_observed_alike_whoever_else_is_there(trials):
    observation = Recording(missed=0.1, dropout=0.5)
    everyone = observe(trials, observation, 1).to_pandas()
    some = observe(trials[trials.person > 500], observation, 1).to_pandas()
    assert some.equals(everyone[everyone.person > 500].reset_index(drop=True))


def test_the_trials_of_several_cells_are_refused():
    swept = run("ai.accuracy=0.6,0.8", "scenario.trials=5", people=3, record="trials", seed=1).trials
    with pytest.raises(InputError, match="one cell at a time"):
        observe(swept, Recording(dropout=0.5), 1)


def test_people_keep_their_covariates_when_others_drop_out():
    settings = {
        "population.covariates": {"age": {"dist": "normal", "mean": 40, "sd": 10}},
        "population.effects": {"beta0": {"age": 0.03}},
    }
    made = generate(settings, "ai.accuracy=0.6,0.8", "scenario.trials=10", people=8, dropout=0.5, seed=1)
    assert len(made.trials) < 160
    np.testing.assert_allclose(made.trials.age, made.truth.set_index("person").age[made.trials.person])
