import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from trustsim.scenarios.tasks.delegation import METRICS
from trustsim.sim import run
from trustsim.sim.reports.axes import over_replicates
from trustsim.sim.stats import Moments


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.floats(-10, 10), min_size=2, max_size=30), st.integers(1, 29))
def test_moments_do_not_depend_on_how_people_are_cut(values, cut):
    values, cut = np.array(values), min(cut, len(values) - 1)
    deviations = values - values.mean()
    expected = len(values), values.mean(), (deviations**2).sum(), (deviations**3).sum()
    assert Moments.of(values[:cut]).merged(Moments.of(values[cut:])) == pytest.approx(expected, abs=1e-7)


def test_an_ordinary_error_is_the_textbook_one():
    values = np.random.default_rng(0).binomial(50, 0.7, 200) / 50
    assert Moments.of(values).error(1 / 50) == pytest.approx(stats.sem(values))


@pytest.mark.parametrize("expected", [0.05, 0.5, 1, 2, 3, 4.5, 7, 15])
def test_a_rare_event_is_covered_however_rare(expected):
    people, counts = 1000, np.arange(60)
    found = Moments.of(1.0 * (np.arange(people) < counts[:, None]))
    covers = abs(found.mean - expected / people) <= 1.96 * found.error(1)
    assert stats.binom.pmf(counts, people, expected / people) @ covers > 0.93


def test_few_people_get_errors_that_cover():
    truth = run("scenario=images", people=200_000, seed=2, by_trial=False).summary.iloc[0]
    found = run("scenario=images", people=21, replicates=1000, seed=1, by_trial=False).summary
    for metric in METRICS:
        own = found.dropna(subset=metric)
        assert np.mean(abs(own[metric] - truth[metric]) <= 1.96 * own[f"{metric}_se"]) >= 0.9, metric
    assert found.rair_se.min() > 0
    assert found.team_accuracy_se.median() == pytest.approx(found.team_accuracy.std(), rel=0.1)


def test_a_ratio_has_the_error_of_its_residuals():
    result = run("scenario=images", "ai.accuracy=0.9", people=12, seed=1, record="trials")
    trials = result.trials
    base = trials.human_correct * (1 - trials.ai_correct)
    top, base = (
        each.groupby(trials.person).sum().to_numpy(float) for each in (base * (1 - trials.relied), base)
    )
    residuals = Moments.of((top - top.sum() / base.sum() * base) / base.mean())
    assert result.summary.rsr_se[0] == pytest.approx(residuals.error(1 / base.mean()))


def test_only_a_rate_that_cannot_vary_has_no_error():
    rarely = ("policy=silent,transparent,fixed", "policy.threshold=1e-9")
    found = run(*rarely, people=20, seed=1).summary
    assert list(found.ask_rate) == list(found.signal_rate_se) == [0, 0, 0]
    assert list(found.ask_rate_se > 0) == [False, False, True]


def test_two_replicates_give_an_error_that_covers():
    studies = 2000
    values = np.random.default_rng(0).standard_normal(2 * studies)
    frame = pd.DataFrame({"study": np.arange(studies).repeat(2), "replicate": [1, 2] * studies, "x": values})
    found = over_replicates(frame.assign(x_se=1.0), ["study", "replicate"])
    tolerance = 3 * np.sqrt(0.95 * 0.05 / studies)
    assert np.mean(abs(found.x) <= 1.96 * found.x_se) == pytest.approx(0.95, abs=tolerance)
