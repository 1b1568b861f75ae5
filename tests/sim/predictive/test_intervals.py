"""A run's prediction intervals, and the studies that they are drawn over."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from trustsim.scenarios.empirical import shared_errors_sd
from trustsim.sim import InputError, load, run
from trustsim.sim.predictive import new_studies
from trustsim.sim.predictive.new_studies import bias_shifts

SMALL = {"people": 100, "seed": 1, "workers": 1, "report": False}
ADVICE = ("scenario=advice", "scenario.trials=20", "human.accuracy=0.7")


def width(result, metric):
    return (result.summary[f"{metric}_hi"] - result.summary[f"{metric}_lo"]).to_numpy()


@pytest.fixture
def pilot(tmp_path):
    """A fit whose people rely at the rate logistic(β₀), where β₀ is N(0, 0.4) over its 100 draws."""
    centres = np.random.default_rng(0).permutation(0.4 * stats.norm.ppf((np.arange(100) + 0.5) / 100))
    beta0 = {"prior": {"dist": "normal", "mean": 0, "sd": 1}, "centres": centres[:, None].tolist()}
    fit = {"human": {"model": "bayes"}, "groups": {"all": 10}, "assumed": {"beta1": 0}, "stakes": {}}
    fit["fitted"] = {"beta0": beta0 | {"spreads": [1e-6] * 100}}
    record = {"format_version": 1, "best": "bayes", "models": {"bayes": fit}}
    (tmp_path / "population.json").write_text(json.dumps(record))
    return f"population={tmp_path}"


@pytest.mark.parametrize("shift_sd", [0, 0.6])
def test_the_interval_is_that_of_the_posterior_and_the_shift(pilot, monkeypatch, shift_sd):
    monkeypatch.setattr(new_studies, "shift_sd_for", lambda *_: shift_sd)
    summary = run(pilot, "scenario.trials=40", draws=200, **SMALL | {"people": 500}).summary
    sd = np.hypot(0.4, shift_sd)
    # A 5% quantile of 200 draws has an SE of 0.15 SDs, and the logistic's slope is at most a quarter.
    expected = expit(sd * stats.norm.ppf([0.05, 0.95]))
    ends = summary.loc[0, ["reliance_lo", "reliance_hi"]]
    assert list(ends) == pytest.approx(expected, abs=2.5 * 0.15 * sd / 4)


@pytest.mark.parametrize("more", [(), ("replicates=2",)])
def test_what_is_typed_is_not_drawn_and_luck_adds_no_width(pilot, more):
    result = run(pilot, "human.beta0=0.3", "ai.error_correlation=0.2", *more, draws=10, **SMALL)
    assert not width(result, "team_accuracy").any()
    assert width(run(pilot, "human.beta0={shift:0.3}", draws=10, **SMALL), "reliance") > 0.1


def test_draws_add_columns_and_change_no_other_number():
    plain, drawn = (run(*ADVICE, "ai.accuracy=0.6,0.8", draws=count, **SMALL) for count in (0, 20))
    pd.testing.assert_frame_equal(drawn.summary[plain.summary.columns], plain.summary, check_exact=True)
    metrics = [name.removesuffix("_se") for name in plain.summary if name.endswith("_se")]
    added = set(drawn.summary) - set(plain.summary)
    assert added == {name + end for name in metrics for end in ("_lo", "_hi")}
    for name in plain.summary[metrics].dropna(axis=1):
        assert drawn.summary[name].between(drawn.summary[f"{name}_lo"], drawn.summary[f"{name}_hi"]).all()
    assert drawn.draws.groupby("ai.accuracy").size().tolist() == [20, 20]
    assert drawn.draws["switch_rate"].between(0, 1).all()
    assert not width(drawn, "human_accuracy").any()


def test_shared_errors_vary_as_they_do_between_real_studies():
    agreement = run(*ADVICE, draws=40, **SMALL | {"people": 500}).draws["agreement"]
    quartiles = np.tanh(np.arctanh(0.4) + shared_errors_sd() * stats.norm.ppf([0.25, 0.75]))
    typed = run(
        *ADVICE, f"ai.error_correlation={quartiles[0]},{quartiles[1]}", draws=10, **SMALL | {"people": 500}
    )
    error = 2 * typed.summary["agreement_se"].max()
    assert list(agreement.quantile([0.25, 0.75])) == pytest.approx(
        list(typed.summary["agreement"]), abs=error
    )
    assert not width(typed, "agreement").any()


def test_tasks_differ_in_how_well_people_can_tell_good_advice():
    result = run(*ADVICE, "population.discernment_sd=0,2", draws=20, **SMALL)
    alike, unlike = width(result, "discernment")
    assert unlike > 2 * alike
    assert width(run(*ADVICE, "human.hunch_weight=0.2", draws=20, **SMALL), "discernment") < 1.5 * alike


def test_each_study_has_its_own_items_unless_a_set_is_named():
    items = ("scenario.items=25", "scenario.trials=25", "ai=classifier", "ai.accuracy=0.8")
    accuracies = run(*items, **SMALL | {"people": 10}).draws["ai_accuracy"]
    sd = np.sqrt(0.8 * 0.2 / 25)
    assert accuracies.mean() == pytest.approx(0.8, abs=3 * sd / 10)
    assert accuracies.std() == pytest.approx(sd, rel=3 / np.sqrt(200))
    assert "ai_accuracy_lo" not in run(*items, "scenario.item_set=3", **SMALL).summary


def test_only_small_sweeps_of_people_from_data_are_drawn_by_default(shipped_draws):
    few = SMALL | {"people": 5}
    result = run(*ADVICE, **few)
    assert len(result.draws) == 100
    assert "team_accuracy_lo" in result.headline
    assert any("90%" in note for note in result.notes)
    large = run(*ADVICE, "ai.accuracy=range(0.6,0.9,0.02)", **few)
    assert "team_accuracy_lo" not in large.summary
    assert any("draws=" in note for note in large.notes)
    for other in ((), (*ADVICE, "population.draw=3")):
        assert "team_accuracy_lo" not in run(*other, **few).summary


def test_people_with_nothing_to_draw_get_no_interval_beside_others(pilot):
    result = run(pilot.replace("=", "=ding2025,"), draws=10, **SMALL)
    assert np.isnan(width(result, "reliance")).tolist() == [True, False]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (("draws=20",), "no effect"),
        ((*ADVICE, "draws=3"), "at least"),
        ((*ADVICE, "population.discernment_sd=-1"), "discernment_sd"),
        ((*ADVICE, "population.discernment_sd=1", "draws=0"), "without draws"),
        (("population.discernment_sd=1",), "empirical"),
        ((*ADVICE, "draws=500", "ai.accuracy=range(0.6,0.9,0.00001)"), "at most"),
    ],
)
def test_bad_input_is_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        run(*typed, **SMALL)


def test_a_cell_is_the_same_alone_resumed_and_on_dask(tmp_path):
    sweep = (*ADVICE, "ai.accuracy=0.6,0.8")
    whole = run(*sweep, draws=10, **SMALL)
    run(*ADVICE, "ai.accuracy=0.8", draws=10, out=tmp_path, **SMALL)
    run(*sweep, out=tmp_path, **SMALL)
    for other in (load(tmp_path), run(*sweep, draws=10, executor="dask", **SMALL)):
        for name in ("summary", "draws"):
            pd.testing.assert_frame_equal(other[name], whole[name], check_exact=True)
    for change in ("draws=20", "ai.error_correlation=0.4"):
        with pytest.raises(InputError, match="different run"):
            run(*sweep, change, out=tmp_path, **SMALL)


def test_the_page_shows_a_new_study_beside_recorded_trials(tmp_path):
    run(*ADVICE, draws=10, record="trials", out=tmp_path, **SMALL | {"report": True})
    assert (tmp_path / "figures" / "new_study.png").exists()
    assert len(load(tmp_path).trials) == 100 * 20


@settings(max_examples=20)
@given(st.floats(0.05, 2), st.lists(st.integers(0, 2**63), min_size=2, max_size=2, unique=True))
def test_any_two_conditions_and_the_pilot_differ_by_the_stated_sd(sd, keys):
    first, second, again = bias_shifts(sd, np.array([*keys, keys[0]], np.uint64), 500, from_pilot=True)
    # The shifts are correlated by chance, which gives their difference's SD a relative SE of 1 / (2·√500).
    assert [first.std(), (first - second).std()] == pytest.approx([sd, sd], rel=5 / (2 * np.sqrt(500)))
    assert first.mean() == pytest.approx(0, abs=1e-9)
    assert (first == again).all()


@pytest.mark.parametrize(("accuracy", "is_open"), [(0.78, True), (0.99, False)])
def test_a_gap_whose_sign_is_open_in_a_new_study_is_said_to_be_the_typical_studys(accuracy, is_open):
    settings = "scenario=advice", "human.accuracy=0.7", f"ai.accuracy={accuracy}", "scenario.trials=40"
    result = run(*settings, "policy=transparent", people=500, draws=20, seed=1)
    assert (result.summary.synergy_lo[0] < 0 < result.summary.synergy_hi[0]) == is_open
    assert any("typical study" in note for note in result.notes) == is_open
