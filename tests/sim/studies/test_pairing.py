import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from trustsim.sim.running.metrics import METRICS, SERIES, Moments, means
from trustsim.sim.studies.comparison.job import dealt, group_sizes
from trustsim.sim.studies.comparison.repair import drop_and_recovery
from trustsim.sim.studies.comparison.standings import Sample, Standings
from trustsim.sim.studies.comparison.verdict import with_ends
from trustsim.sim.studies.pairing import differences, paired_sums


@pytest.mark.parametrize("metric", ["rair", "synergy", "score"])
def test_errors_agree_with_the_jackknife(metric):
    rng, count = np.random.default_rng(0), 2000
    baseline = {name: rng.gamma(4, size=(1, count)) + at for at, name in enumerate(SERIES)}
    own = {name: values * rng.uniform(0.8, 1.6, (1, count)) for name, values in baseline.items()}
    found = differences(paired_sums(own, baseline), Moments.of([own]), Moments.of([baseline]), 0, 0)
    ours, theirs = (means({k: (v.sum() - v) / (count - 1) for k, v in s.items()}) for s in (own, baseline))
    error = np.std(ours[metric] - theirs[metric]) * np.sqrt(count - 1)
    expected = stats.t.ppf(0.975, count - 1) * error
    assert found["margin"][0, list(METRICS).index(metric)] == pytest.approx(expected, rel=3 / count)


@settings(max_examples=40)
@given(st.integers(2, 300), st.integers(1, 40), st.integers(1, 100))
def test_groups_do_not_depend_on_how_people_are_cut(people, groups, size):
    values = np.arange(people, dtype=float)[None]
    pieces = (range(start, min(people, start + size)) for start in range(0, people, size))
    total = sum(dealt(values[:, piece.start : piece.stop], piece, groups) for piece in pieces)
    assert list(total[0]) == [values[0, group::groups].sum() for group in range(groups)]
    assert list(group_sizes(people, groups)) == [values[0, group::groups].size for group in range(groups)]


def test_intervals_from_groups_cover_at_their_rate():
    rng, people, repeats = np.random.default_rng(1), 45, 3000
    shared = 5 * rng.standard_normal((repeats, people))
    samples = [
        Sample.of(dealt(shared + shift + rng.standard_normal(shared.shape), range(people), 8), people)
        for shift in (1, 0)
    ]
    difference, margin = samples[0].minus(samples[1])
    assert np.mean(abs(difference - 1) <= margin) == pytest.approx(
        0.95, abs=3 * np.sqrt(0.95 * 0.05 / repeats)
    )


def test_a_handful_of_changed_people_proves_nothing():
    def clear(changed):
        own = Sample.of(1.0 * (np.arange(200) < changed)[None], 200)
        difference, margin = own.minus(Sample.of(np.zeros((1, 200)), 200))
        return bool(difference > margin)

    counts = range(1, 12)
    assert list(map(clear, counts)) == [stats.binomtest(k, k).pvalue < 0.05 for k in counts]


def test_a_ranking_survives_only_if_every_clear_pair_does():
    def standings(*mean):
        return Standings("abc", Sample.of(np.array(mean)[:, None] + 4 * np.eye(3, 12), 12))

    given = standings(10, 5, 4.5)
    assert given.ranking() == "a > b ≈ c"
    assert standings(10, 2, 8).survives(given.beats) == "yes"
    assert standings(10, 10.5, 0).survives(given.beats) == "unclear"
    assert standings(10, 0, 12).survives(given.beats) == "no"
    assert given.survives(standings(0, 0, 0).beats) == "no claim"


def test_recovery_is_interpolated_and_missing_where_it_never_comes():
    curves = np.array([[1, 0, 0.4, 0.8, 1], [1, 0, 0.1, 0.2, 0.3], [0, 1, 1, 1, 1]])
    drop, trials = drop_and_recovery(curves, 1, 2, 5)
    assert list(drop) == [1, 1, -1]
    np.testing.assert_allclose(trials, [2.5, np.nan, np.nan])


@given(st.floats(1e-6, 100), st.floats(0.01, 0.99))
def test_an_interval_that_excludes_zero_never_prints_as_touching_it(difference, share):
    assert (
        float(with_ends(difference, share * difference).split("[")[1].split(",")[0]) > 0 or difference < 1e-5
    )
