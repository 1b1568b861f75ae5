import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from trustsim.sim import compare, run
from trustsim.sim.contrasts.group_sums import GroupSums
from trustsim.sim.contrasts.job import GROUPS
from trustsim.sim.metrics.batch_means import group_sizes, group_sums
from trustsim.sim.reports.formats import format_interval
from trustsim.sim.workflows.compare.standings import Standings


def sample(sums, people, step=0.0):
    return GroupSums.of(sums, people, np.full(len(sums), step), sums.sum(axis=1))


def test_errors_agree_with_the_jackknife():
    settings, count = ("ai.accuracy=0.6,0.7", "scenario.trials=20", "seed=1"), 2000
    found = compare(*settings, people=count, robustness=False).contrasts.set_index("metric")
    trials = run(*settings, people=count, record="trials").trials
    rescuable = trials.ai_correct * (1 - trials.human_correct)
    trials = trials.assign(rescuable=rescuable, rescued=rescuable * trials.relied)
    left_out = []
    for _, own in trials.groupby("ai.accuracy"):
        people = own.groupby("person").mean(numeric_only=True).astype(float)
        rest = (people.sum() - people) / (count - 1)
        synergy = rest.team_correct - np.maximum(rest.human_correct, rest.ai_correct)
        left_out.append({"rair": rest.rescued / rest.rescuable, "synergy": synergy, "score": rest.score})
    for metric in left_out[0]:
        error = np.std(left_out[1][metric] - left_out[0][metric]) * np.sqrt(count - 1)
        expected = stats.t.ppf(0.975, count - 1) * error
        assert found.hi[metric] - found.difference[metric] == pytest.approx(expected, rel=5 / count)


@settings(max_examples=40)
@given(st.integers(2, 300), st.integers(1, 40), st.integers(1, 100))
def test_groups_do_not_depend_on_how_people_are_cut(people, groups, size):
    values = np.arange(people, dtype=float)[None]
    pieces = (range(start, min(people, start + size)) for start in range(0, people, size))
    total = sum(group_sums(values[:, piece.start : piece.stop], piece, groups) for piece in pieces)
    assert list(total[0]) == [values[0, group::groups].sum() for group in range(groups)]
    assert list(group_sizes(people, groups)) == [values[0, group::groups].size for group in range(groups)]


def test_intervals_from_groups_cover_at_their_rate():
    rng, people, repeats = np.random.default_rng(1), 600, 3000
    shared = 5 * rng.standard_normal((repeats, people))
    samples = [
        sample(group_sums(shared + shift + rng.standard_normal(shared.shape), range(people), GROUPS), people)
        for shift in (1, 0)
    ]
    difference, margin = samples[0].minus(samples[1])
    assert np.mean(abs(difference - 1) <= margin) == pytest.approx(
        0.95, abs=3 * np.sqrt(0.95 * 0.05 / repeats)
    )


def test_a_handful_of_changed_people_proves_nothing():
    def clear(changed):
        own = sample(1.0 * (np.arange(200) < changed)[None], 200, step=1)
        difference, margin = own.minus(sample(np.zeros((1, 200)), 200))
        return bool(difference > margin)

    counts = range(1, 12)
    assert list(map(clear, counts)) == [stats.binomtest(k, k).pvalue < 0.05 for k in counts]


def test_a_ranking_survives_only_if_every_clear_pair_does():
    def standings(*mean):
        return Standings("abc", sample(np.array(mean)[:, None] + 4 * np.eye(3, 12), 12))

    given = standings(10, 5, 4.5)
    assert given.ranking() == "a > b ≈ c"
    assert standings(10, 2, 8).survives(given.beats) == "yes"
    assert standings(10, 10.5, 0).survives(given.beats) == "unclear"
    assert standings(10, 0, 12).survives(given.beats) == "no"
    assert given.survives(standings(0, 0, 0).beats) == "no claim"


def test_a_skewed_difference_between_few_people_is_covered():
    # One person in twenty makes most of the difference in asks. A plain t interval covers about 80%.
    people, studies = 30, 1000
    found = run("scenario=images", "policy=fixed,dynamic", people=people * studies, record="people", seed=1)
    for metric in ("ask_rate", "reliance", "compliance"):
        fixed, dynamic = (
            sample(own[metric].to_numpy(float).reshape(studies, people), people, step=1 / 50)
            for _, own in found.people.groupby("policy", sort=False)
        )
        difference, margin = dynamic.minus(fixed)
        assert np.mean(abs(difference - difference.mean()) <= margin) > 0.92, metric


def test_only_what_cannot_differ_is_exact():
    def exact(*settings):
        rows = compare(*settings, people=20, seed=1, robustness=False).contrasts.set_index("metric")
        return set(rows.index[rows.lo == rows.hi])

    own_answers, no_signals = {"human_accuracy", "self_confidence"}, {"ask_rate", "signal_rate"}
    assert exact("policy=silent,fixed") == own_answers | {"ai_accuracy", "signal_rate"}
    assert exact("policy=fixed", "ai.auroc=0.7,0.9") == own_answers | {"ai_accuracy", "signal_rate"}
    # Nobody's trials change here, but among enough people some would.
    assert exact("ai.accuracy=0.8,0.8000001") == own_answers | no_signals
    assert exact("human.beta0=0,1") == own_answers | no_signals | {"ai_accuracy", "confidence_in_ai", "trust"}


@given(st.floats(1e-6, 100), st.floats(0.01, 0.99))
def test_an_interval_that_excludes_zero_never_prints_as_touching_it(difference, share):
    assert (
        float(format_interval(difference, share * difference).split("[")[1].split(",")[0]) > 0
        or difference < 1e-5
    )
