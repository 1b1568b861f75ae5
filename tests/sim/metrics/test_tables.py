import numpy as np
import pytest
from scipy import stats

from trustsim.sim import run


@pytest.fixture(scope="module")
def ding():
    return run("scenario=ding2025", "policy=cue", "scenario.trials=40", people=600, seed=4, record="trials")


def test_people_and_summary_follow_from_the_trials(ding):
    t = ding.trials.dropna(subset="relied")
    columns = {
        "human_accuracy": t.human_correct,
        "team_accuracy": t.ai_correct.where(t.relied == 1, t.human_correct),
        "over_reliance": t.relied * (1 - t.ai_correct),
        "under_reliance": (1 - t.relied) * t.ai_correct,
        "trust": t.trust,
        "confidence_in_ai": t.confidence_in_ai,
        "ask_rate": t.signal == 0,
        "signal_rate": t.signal.notna(),
        "compliance": (t.signal == t.relied).where(t.signal.notna()),
        "score": np.where(t.relied, 60 * t.ai_correct - 30, 20 * t.human_correct - 10) + 0 * t.score,
    }
    assert (columns["score"] == t.score).all()
    for name, values in columns.items():
        people = values.astype(float).groupby(t.person).mean()
        np.testing.assert_allclose(ding.people[name], people, atol=1e-6, err_msg=name)
        assert ding.summary.loc[0, [name, f"{name}_se"]].tolist() == pytest.approx(
            [people.mean(), people.sem()], rel=2e-3 if name == "compliance" else 1e-5
        )
    assert ding.summary.rair[0] == pytest.approx(
        t.relied[(t.human_correct == 0) & (t.ai_correct == 1)].mean()
    )
    assert ding.summary.rsr[0] == pytest.approx(
        1 - t.relied[(t.human_correct == 1) & (t.ai_correct == 0)].mean()
    )


def test_means_by_trial_follow_from_the_trials(ding):
    t = ding.trials.assign(trial_in_block=ding.trials.groupby(["person", "block"]).cumcount() + 1)
    expected = t.groupby(["block", "trial_in_block"])[["trust", "self_confidence", "relied"]].mean()
    found = ding.by_trial.set_index(["block", "trial_in_block"]).loc[expected.index]
    np.testing.assert_allclose(found[["trust", "self_confidence", "reliance"]], expected, atol=1e-6)


def test_blocks_go_by_name_and_come_in_a_random_order(ding):
    blocks = ding.blocks.set_index("block")
    assert (abs(blocks.ai_accuracy[1:] - [0.9, 0.8, 0.6]) < 4 * blocks.ai_accuracy_se[1:]).all()
    assert blocks.loc["solo"].dropna().index.str.startswith(("human_accuracy", "self_confidence")).all()
    orders = ding.trials.groupby("person").block.agg(lambda names: tuple(names.unique())).value_counts()
    assert len(orders) == 6
    assert {order[0] for order in orders.index} == {"solo"}
    assert stats.chisquare(orders).pvalue > 1e-3


def test_without_feedback_nobody_learns():
    t = run("scenario.feedback=relied", people=30, seed=0, record="trials").trials
    moved = t.groupby("person")[["sigma_ai", "trust"]].diff().abs()
    assert (t.feedback == t.relied).all()
    assert moved[t.relied == 0].max(axis=None) == 0 < moved[t.relied == 1].max(axis=None)


def test_confidence_has_its_auroc_and_is_calibrated():
    t = run("ai.auroc=0.85", people=2000, seed=0, record="trials").trials
    right, wrong = (t.ai_confidence[t.ai_correct == outcome] for outcome in (1, 0))
    auroc = stats.mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    assert abs(auroc - 0.85) < 4 * np.sqrt(0.85 * 0.15 / len(wrong))
    errors = (t.ai_correct - t.ai_confidence).groupby((t.ai_confidence * 5).astype(int))
    assert (abs(errors.mean()) < 4 * errors.sem()).all()


def test_shared_errors_leave_both_accuracies_alone():
    summary = run("ai=mbm_solver,aware", "ai.error_correlation=0,0.9", people=5000, seed=0).summary
    assert summary.human_accuracy.nunique() == 1
    assert (abs(summary.ai_accuracy - 0.8) < 4 * summary.ai_accuracy_se).all()


def test_a_long_block_loses_no_precision():
    summary = run("human=rw", "human.alpha=0", "scenario.trials=300000", people=2, seed=0).summary
    assert summary.confidence_in_ai[0] == pytest.approx(0.75, abs=1e-7)


def test_a_ratio_with_no_such_trial_is_empty():
    summary = run("human.sigma_h=0.001", "policy=transparent", "ai.bias=20", people=20, seed=0).summary
    assert summary[["rair", "compliance"]].isna().all(axis=None)


def test_a_distribution_of_difficulty():
    t = run("scenario.difficulty={dist:beta,a:2,b:5}", people=200, seed=0, record="trials").trials
    assert stats.kstest(t.difficulty, stats.beta(2, 5).cdf).pvalue > 1e-3
