import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustsim.sim.workflows.recover.scores import (
    confusion,
    correlation,
    parameter_scores,
    trade_offs,
    verdict,
)


def evidence_table(logs):
    models = range(len(logs))
    index = pd.MultiIndex.from_product(
        [models, models, range(logs.shape[2])], names=["model", "fitted", "person"]
    )
    return pd.DataFrame({"log_evidence": logs.ravel()}, index).reset_index()


def test_the_error_of_r_is_its_spread_over_samples_even_with_heavy_tails():
    rng = np.random.default_rng(1)
    true = rng.standard_normal((1000, 2000))
    found = true + rng.standard_normal(true.shape) * np.abs(true)
    r, errors = np.transpose([correlation(*pair) for pair in zip(true, found, strict=True)])
    assert r[0] == pytest.approx(np.corrcoef(true[0], found[0])[0, 1])
    assert errors.mean() == pytest.approx(r.std(), rel=4 / np.sqrt(2 * len(r)))


def test_the_error_of_r_is_the_jackknifes():
    x, y = np.random.default_rng(1).exponential(size=(2, 12)).cumsum(axis=0)
    without = [np.corrcoef(np.delete(x, at), np.delete(y, at))[0, 1] for at in range(12)]
    assert correlation(x, y)[1] == pytest.approx(np.sqrt(11 * np.var(without)))


def test_scores_of_a_small_table():
    true = np.array([0.0, 1, 2, 3, 5, 5, 5, 5])
    found = true + np.array([1, -1, 1, 1, -2, 2, -2, -2])
    table = pd.DataFrame(
        {"parameter": list("aaaabbbb"), "true": true, "true_scaled": true, "scale": "linear"}
    )
    table = table.assign(estimate_scaled=found, lo=found - 0.5, hi=found + 1.5)
    scores = parameter_scores(table)
    assert scores[["bias", "rmse", "coverage90"]].to_numpy().tolist() == [[0.5, 1, 0.25], [-1, 2, 0]]
    assert scores.verdict.tolist() == ["good", "does not vary"]
    assert trade_offs(table).error_r.item() == pytest.approx(-1)


def test_estimates_that_ignore_a_varying_truth_are_not_recoverable():
    assert [verdict(r, True) for r in (np.nan, 0.49, 0.499, 0.8)] == [
        *["not recoverable"] * 2,
        "rough",
        "good",
    ]


def test_confusion_goes_by_row_and_inversion_by_column():
    logs = np.array([[[1, 1, 1, 0], [0, 0, 0, 1]], [[0, 0, 0, 2], [1, 1, 1, 2]]], dtype=float)
    table = confusion(evidence_table(logs), [])
    assert table.share.tolist() == [0.75, 0.25, 0.125, 0.875]
    np.testing.assert_allclose(table.inversion, [6 / 7, 2 / 9, 1 / 7, 7 / 9])
    assert (table.group_exceedance[[0, 3]] > 0.5).all()
    assert table.evidence_gap.tolist() == [0, 0.5, 0.75, 0]


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 9))
def test_shares_add_up_whatever_the_ties(seed, models, people):
    table = confusion(
        evidence_table(np.random.default_rng(seed).integers(3, size=(models, models, people))), []
    )
    np.testing.assert_allclose(table.groupby("model").share.sum(), 1)
    np.testing.assert_allclose(table.dropna().groupby("fitted").inversion.sum(), 1)


def test_a_design_with_a_failed_fit_gets_no_matrix():
    whole = evidence_table(np.zeros((2, 2, 3)))
    table = pd.concat([whole.assign(design=1).iloc[3:], whole.assign(design=2)])
    assert confusion(table, ["design"]).design.tolist() == [2] * 4
