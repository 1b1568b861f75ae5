import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, run, train

pytest.importorskip("equinox")


@pytest.fixture(scope="module")
def round_one():
    return run("scenario=images", people=60, seed=1, record="trials").trials


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train("ai=unaware", people=500, seed=1, out=tmp_path_factory.mktemp("trained"))


def test_both_networks_beat_a_constant_guess(trained):
    scores = trained.scores.set_index("predictor")
    value, error = scores["value"], scores["se"]
    assert value["LSTM"] < value["mean rating"] - 2 * error["mean rating"]
    assert value["reasoning network"] > value["majority class"] + 3 * error["majority class"]


def test_scores_come_from_whole_people_who_were_held_out(trained):
    rows = trained.predictions.assign(last=lambda f: f.groupby("person")["trust"].shift())
    assert rows.groupby("person")["held_out"].mean().value_counts().to_dict() == {0: 400, 1: 100}
    own = rows[rows["held_out"]].fillna({"last": rows.loc[~rows["held_out"], "trust"].mean()})
    value = trained.scores.set_index("predictor")["value"]
    assert value["LSTM"] == pytest.approx(((own["trust"] - own["predicted_trust"]) ** 2).mean(), rel=1e-4)
    assert value["last value"] == pytest.approx(((own["trust"] - own["last"]) ** 2).mean(), rel=1e-4)
    assert value["reasoning network"] == pytest.approx(((own["p_assist"] > 0.5) == own["assisted"]).mean())


def test_the_folder_runs_as_a_policy_much_like_the_shipped_one(trained):
    assert (trained.folder / "figures" / "trust.png").is_file()
    assert any("simulated people" in note for note in trained.notes)
    settings = ("scenario=images", "ai=unaware", "policy=learned", "seed=2", "record=trials", "people=200")
    own, shipped = (
        run(*settings, {"policy.weights": w}).trials["signal"] for w in (trained.folder, "unaware")
    )
    assert (own == shipped).mean() > 0.95


def test_held_out_people_do_not_reach_the_networks(round_one):
    first = train(data=round_one, seed=1).predictions
    held_out = round_one["person"].astype(str).isin(first.loc[first["held_out"], "person"])
    changed = round_one.assign(
        trust=round_one["trust"].mask(held_out, 0.1), relied=round_one["relied"].mask(held_out, 0)
    )
    second = train(data=changed, seed=1).predictions
    pd.testing.assert_frame_equal(first[~first["held_out"]], second[~second["held_out"]])


def test_a_lab_export_with_few_ratings_and_people(round_one, tmp_path):
    few = round_one[round_one["person"] <= 8].sample(frac=1, random_state=0)
    rating = (100 * few["trust"]).round().where(few["trial"] % 5 == 0)
    few.drop(columns="trust").assign(Rating=rating).to_csv(tmp_path / "lab.csv", index=False, sep=";")
    result = train("columns.trust=Rating", "scale.trust=[0,100]", data=tmp_path / "lab.csv", seed=1)
    assert result.scores["trials"].tolist() == [20] * 3 + [100] * 3
    assert result.scores["value"].between(0, 1).all()
    assert np.isfinite(result.predictions[["predicted_trust", "p_assist"]]).all(axis=None)
    assert not any(words in result.report.html for words in ("simulated", "human bayes", "ai.accuracy"))


def test_swept_cells_are_pooled_and_everyone_can_be_used():
    result = train("ai=aware,unaware", people=10, holdout=0, seed=1)
    assert result.predictions["ai"].value_counts().to_dict() == {"aware": 500, "unaware": 500}
    assert result.scores.empty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="trust"), "trials with a trust rating, and there are 0"),
        (lambda f: f.drop(columns="ai_confidence"), "both ai_confidence and relied, and there are 0"),
        (lambda f: f.assign(relied=1), "relied is the same on every trial"),
        (lambda f: f[f["person"] <= 2], "at least 3 people"),
    ],
)
def test_a_table_with_nothing_to_learn_is_refused(round_one, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        train(data=change(round_one), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_settings_without_effect_and_huge_runs_are_refused(round_one):
    with pytest.raises(InputError, match="ai would have no effect"):
        train("ai=unaware", data=round_one)
    with pytest.raises(InputError, match=r"columns\.trust would have no effect"):
        train("columns.trust=Rating")
    with pytest.raises(InputError, match="the limit is"):
        train(people=10**8)
