import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, generate, load, run
from trustsim.sim.io.tables.layout import COLUMNS, OUTCOMES, RATINGS
from trustsim.sim.io.tables.trials import read_trials
from trustsim.sim.io.tables.writing import read_written
from trustsim.sim.workflows.generate import groups

DING = ("scenario=ding2025", "scenario.trials=10", "population=wide", "people=12", "seed=3")


def test_the_trials_and_truth_are_those_of_a_run_less_what_is_latent():
    made, simulated = generate(*DING), run(*DING, "record=trials")
    assert set(made.trials) <= set(COLUMNS) - {"carry_on"}
    for name in ("block", "trial", "difficulty", *OUTCOMES, "ai_confidence", "pay_rely_right"):
        pd.testing.assert_series_equal(made.trials[name], simulated.trials[name], check_dtype=False)
    assert made.truth.person.tolist() == [f"p{number:02}" for number in range(1, 13)]
    np.testing.assert_array_equal(made.truth[["alpha", "beta1"]], simulated.people[["alpha", "beta1"]])
    solo = made.trials.query("block == 'solo'").dropna(axis=1, how="all")
    assert list(solo) == ["person", "block", "trial", "difficulty", "human_correct", "self_confidence"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    "settings",
    [
        (*DING, "missed=0.2", "dropout=0.5"),
        ("+experiment=trust_repair", "people=5", "scenario.feedback=relied", "seed=1"),
        ("people=3", "policy=silent,transparent", "scenario.payoffs.takeover=0,0.5", "seed=1"),
    ],
    ids=["holes", "carry_on", "sweep"],
)
def test_the_file_reads_back_with_no_settings(tmp_path, settings, form):
    written = generate(*settings, format=form, out=tmp_path, report=False)
    made, read = generate(*settings).trials, read_trials(tmp_path / f"trials.{form}").frame
    pd.testing.assert_frame_equal(written.trials, made, check_dtype=False, atol=1e-7)
    assert load(tmp_path).truth.person.tolist() == made.person.unique().tolist()
    assert read.person.tolist() == made.person.tolist()
    for name in ("trial", "difficulty", *OUTCOMES, "signal", "pay_takeover", *RATINGS):
        expected = (made[name] - 1) / 6 if name in RATINGS else made[name]
        np.testing.assert_allclose(read[name], expected.astype(float), atol=1e-7)
    starts = (made.block != made.block.shift()) | (made.trial == 1)
    assert read.fresh.equals(starts & (made.get("carry_on", 0) == 0))


def test_the_file_has_whole_ratings_and_names_that_stay_text(tmp_path):
    (file := tmp_path / "arms.csv").write_text("condition,ai.accuracy\n=1+1,0.7\nété,0.9\n", "utf-8")
    generate(conditions=file, people=2, seed=1, out=tmp_path / "out")
    cells = pd.read_csv(tmp_path / "out/trials.csv", dtype=str)
    assert set(cells[list(RATINGS)].stack()) <= set("1234567")
    assert cells.condition.unique().tolist() == ["'=1+1", "été"]
    assert (tmp_path / "out/trials.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert read_trials(tmp_path / "out/trials.csv").frame.condition.unique().tolist() == ["=1+1", "été"]
    assert "été" in (tmp_path / "out/report.html").read_text("utf-8")


def test_each_group_has_people_and_noise_of_its_own():
    made = generate("human=bayes,rw", "people=400", "scenario.trials=5", "seed=1")
    assert made.truth.person.is_unique
    assert made.trials.condition.unique().tolist() == ["human=bayes", "human=rw"]
    for table, name in ((made.truth, "sigma_h"), (made.trials, "ai_correct")):
        first, second = (own[name] for _, own in table.groupby("human"))
        assert abs(np.corrcoef(first, second)[0, 1]) < 4 / np.sqrt(len(first))
    assert made.truth.groupby("human").floor.count().tolist() == [400, 0]


def test_neither_pieces_nor_workers_change_the_file(tmp_path, monkeypatch):
    settings = (*DING, "missed=0.1", "dropout=0.3", "report=false")
    generate(*settings, workers=1, out=tmp_path / "whole")
    monkeypatch.setattr(groups, "TRACED_PER_PIECE", 100)
    generate(*settings, workers=3, out=tmp_path / "pieces")
    for name in ("trials.csv", "truth.csv"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "pieces" / name).read_bytes()


def test_ratings_can_be_left_out_without_changing_the_rest():
    assert generate(*DING, ratings=False).trials.equals(generate(*DING).trials.drop(columns=list(RATINGS)))


def test_earlier_data_is_never_overwritten(tmp_path):
    generate(*DING, out=tmp_path, report=False)
    with pytest.raises(InputError, match="holds the results"):
        generate(*DING, out=tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("missed=5", "missed must be a number from 0"),
        ("ratings=false rating_noise=0.2", "no effect"),
        ("format=parquet", "nothing is written"),
        ("people=10000000", "Give out="),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        generate(*settings.split())


def test_names_come_back_from_a_csv_as_they_were_given(tmp_path):
    blocks = "scenario.blocks=[{name:'007',trials:2},{name:'=1+1',trials:2},{name:NA,trials:2}]"
    written = generate(blocks, people=2, seed=1, out=tmp_path).trials
    assert list(written["block"].unique()) == ["007", "=1+1", "NA"]
    assert read_written(tmp_path / "trials.csv")["block"].equals(written["block"])


def test_close_values_stay_apart_as_conditions():
    truth = generate("ai.accuracy=0.8000001,0.8000002", people=1, seed=1).truth
    assert list(truth["condition"]) == ["ai.accuracy=0.8000001", "ai.accuracy=0.8000002"]


@pytest.mark.parametrize("at_once", [1, 70])
def test_cells_generated_together_are_as_if_generated_apart(at_once, monkeypatch):
    settings = "ai.accuracy=0.6,0.7,0.8 policy=silent,dynamic people=2,5 replicates=2 scenario.trials=10"
    together = generate(*settings.split(), missed=0.1, dropout=0.3, seed=1)
    monkeypatch.setattr("trustsim.sim.workflows.generate.groups.TRACED_PER_PIECE", at_once)
    apart = generate(*settings.split(), missed=0.1, dropout=0.3, seed=1)
    assert together.trials["condition"].nunique() == 24
    for name in ("trials", "truth", "headline"):
        pd.testing.assert_frame_equal(getattr(together, name), getattr(apart, name))
