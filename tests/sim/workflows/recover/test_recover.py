import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustsim.sim import InputError, load, recover, run
from trustsim.sim.workflows.recover import simulated_study

ALONE = ("seed=1", "pooling=none", "report=false")
TINY = (*ALONE, "people=6", "scenario.trials=20")
STUBBORN = """
from trustsim.agents.distributions import LogitNormal
from trustsim.agents import Human, Parameter

class Me(Human):
    faith = Parameter("a fixed belief in the AI", 0.6, 0, 1, prior=LogitNormal(0.6, 0.6))


def believe(me):
    return me.faith
"""


def calibrated(scores):
    return (abs(scores.coverage90 - 0.9) < 4 * np.sqrt(0.09 / scores.people)).all()


@pytest.fixture(scope="module")
def designs():
    return recover(*ALONE, "scenario.trials=10,100", "people=200", "missed=0.1")


def test_posteriors_of_wide_people_are_calibrated(designs):
    assert calibrated(designs.recovery)
    assert (abs(designs.recovery.bias) < 4 * designs.recovery.rmse / np.sqrt(200)).all()
    for _, ranks in designs.estimates.groupby(["scenario.trials", "parameter"])["rank"]:
        assert stats.kstest(ranks, "uniform").pvalue > 1e-4


def test_scores_are_on_the_priors_scales_and_about_the_people_of_a_run(designs):
    own = designs.estimates.query("`scenario.trials` == 100 and parameter == 'alpha'")
    people = run("population=wide", "people=200", "seed=1", "record=people").people
    np.testing.assert_array_equal(own["true"], people.alpha)
    score = designs.recovery.query("parameter == 'alpha'").iloc[1]
    assert score.r == pytest.approx(
        np.corrcoef(np.log(people.alpha / (1 - people.alpha)), own.estimate_scaled)[0, 1]
    )
    assert designs.recovery.scale.tolist()[:4] == ["log", "linear", "log", "logit"]


def test_more_trials_recover_more_and_what_is_lost_is_named(designs):
    short, long = (own.set_index("parameter") for _, own in designs.recovery.groupby("scenario.trials"))
    assert (long.rmse < short.rmse).all()
    assert long.verdict["sigma_h"] == "good"
    assert any(note.startswith("alpha of bayes is not recoverable") for note in designs.notes)
    assert "confusion" not in designs


@pytest.mark.slow
def test_a_plug_in_human_is_recovered_and_told_from_a_rival(tmp_path):
    (file := tmp_path / "stubborn.py").write_text(STUBBORN)
    settings = (f"human={file},projection", "people=40", "fix.beta0=0", "human.beta0=0", "seed=1")
    result = recover(*settings, out=tmp_path / "out")
    faith = result.recovery.query("model == 'stubborn' and parameter == 'faith'").iloc[0]
    assert faith.r > 0.5 + 2 * faith.r_se
    right = result.confusion.query("model == fitted")
    assert right.share.mean() > 0.5 + 3 * np.sqrt(0.25 / 80)
    assert (result.confusion.query("model != fitted").evidence_gap > 0).all()
    drawn = {path.stem for path in (tmp_path / "out/figures").glob("*.png")}
    assert drawn >= {"scatter_1", "ranks_2", "confusion_1", "tradeoffs"}
    pd.testing.assert_frame_equal(load(tmp_path / "out").recovery, result.recovery)


def test_what_everyone_shares_is_known_to_the_fit_unless_the_user_says_otherwise():
    settings = (*ALONE, "people=60", "scenario.trials=60", "human.handicap=0.3")
    assert calibrated(recover(*settings).recovery)
    misled = recover(*settings, "fix.handicap=0")
    assert misled.recovery.coverage90[0] < 0.5
    assert any("intervals of sigma_h" in note for note in misled.notes)


@pytest.mark.parametrize(
    "setting",
    [
        "free=handicap",
        "human.handicap={dist:normal,mean:0,sd:0.3}",
        "prior.handicap={dist:normal,mean:0,sd:0.3}",
    ],
)
def test_a_further_parameter_both_varies_and_is_fitted(setting):
    table = recover(*TINY, setting).estimates.query("parameter == 'handicap'")
    people = run(["people=6", "seed=1", "record=people", "human.handicap={dist:normal,mean:0,sd:0.3}"]).people
    np.testing.assert_allclose(table["true"], people.handicap)


def test_a_constant_truth_has_no_r():
    result = recover(*TINY, "human.alpha=0.1")
    assert result.recovery.set_index("parameter").verdict["alpha"] == "does not vary"
    assert any("same for everyone" in note for note in result.notes)


def test_an_added_model_fits_only_the_new_pairs_and_pieces_change_nothing(tmp_path, monkeypatch):
    recover(*TINY, "human=bayes", out=tmp_path)
    kept = {path: path.read_bytes() for path in tmp_path.glob("evidence.parquet/*")}
    resumed = recover(*TINY, "human=bayes,projection", out=tmp_path)
    assert all(path.read_bytes() == content for path, content in kept.items())
    monkeypatch.setattr(simulated_study, "TRIALS_PER_PIECE", 40)
    whole = recover(*TINY, "human=bayes,projection")
    for name in ("recovery", "confusion", "tradeoffs", "estimates", "evidence"):
        pd.testing.assert_frame_equal(resumed[name], whole[name])
    with pytest.raises(InputError, match="different run"):
        recover(*TINY, "human=bayes,projection", "fix.alpha=0.1", out=tmp_path)


def test_two_models_get_a_row_each_and_one_finding_on_telling_them_apart():
    result = recover(*TINY, "human=bayes,projection")
    shown, right = result.headline.set_index("model"), result.confusion.query("model == fitted")
    assert list(shown.model_found) == list(right.share)
    assert all(shown.loc[row.model, f"r_{row.parameter}"] == row.r for row in result.recovery.itertuples())
    (finding,) = [note for note in result.notes if "tell the models apart" in note]
    assert all(f"{row.share:.0%} of {row.model}'s" in finding for row in right.itertuples())
    assert ("do not reliably" in finding) == (right.share.min() < 0.7)


def test_dask_gives_the_tables_that_threads_give():
    pytest.importorskip("distributed")
    settings = (*TINY, {"pooling": "partial,none"})
    on_dask = recover(*settings, executor="dask", workers=1)
    pd.testing.assert_frame_equal(on_dask.estimates, recover(*settings, workers=4).estimates)


def test_a_dry_run_fits_only_a_sample():
    estimate = recover("people=50000", "human=bayes", "dry_run=true").estimate
    assert (estimate.cells[0], estimate.trials[0]) == (1, 5_000_000)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("human=bayes,rw human.floor=0.3,0.5", "does not apply to every swept human"),
        ("free=alhpa", "Did you mean alpha"),
        ("human.choice=threshold", "cannot be fitted"),
        ("people=500000", "pooling=none"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        recover(*settings.split())


@pytest.mark.slow
def test_replicates_are_averaged_in_what_is_printed(tmp_path):
    result = recover(*TINY, "replicates=3", "human=bayes,projection", people="6,7", report=True, out=tmp_path)
    means = result.recovery.groupby(["people", "model", "parameter"], sort=False).r.mean()
    assert len(result.recovery) == 3 * len(means)
    shown = result.headline.set_index(["people", "model"])
    np.testing.assert_allclose([shown.loc[key[:2], f"r_{key[2]}"] for key in means.index], means)
    assert any(note.startswith("With 18 people") for note in result.notes)


@pytest.mark.parametrize(
    ("settings", "fitted"),
    [
        ("policy=fixed", True),
        ("policy=silent", False),
        ("policy=fixed human.heed=1", False),
        ("policy=fixed fix.heed=1", False),
        ("policy=fixed population=ding2025", False),
    ],
)
def test_wide_people_differ_in_heed_where_a_fit_would_free_it(settings, fitted):
    found = recover(*settings.split(), "scenario.trials=10", people=3, pooling="none", seed=1).recovery
    assert (found["true_sd"][found["parameter"] == "heed"] > 0).tolist() == [True] * fitted


def test_a_populations_effects_are_recovered():
    population = {
        "covariates": {"age": {"dist": "normal", "mean": 40, "sd": 10}},
        "effects": {"sigma_h": {"age": 0.03}},
    }
    blocks = [{"name": "a"}, {"name": "b", "human": {"beta0": {"shift": -1}}}]
    settings = {f"population.{key}": own for key, own in population.items()} | {"scenario.blocks": blocks}
    found = recover(
        settings,
        "effects.beta0=block",
        "human.sigma_h={dist:lognormal,median:0.15,sd:0.2}",
        "scenario.trials=40",
        people=30,
        seed=1,
    ).effects
    assert found.set_index("term")["true"].to_dict() == pytest.approx({"age": 0.03, "block[T.b]": -1})
    assert (abs(found.estimate - found["true"]) < 0.9 * (found.hi - found.lo)).all() and found[
        "detected"
    ].all()
