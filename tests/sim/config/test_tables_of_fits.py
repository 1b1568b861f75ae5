"""`scenario.data` may name a fit's folder, in place of the table and the settings for reading it."""

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, compare, fit, generate, load, run

QUICK = {"sample": False, "held_out": False, "report": False, "seed": 1}
REPLAY = ("scenario=recorded", "people=12", "draws=0", "seed=1", "record=trials", "report=false")
HEADERS = {"person": "Subject", "initial_answer": "First", "final_answer": "Final", "self_confidence": "Sure"}
READING = (
    *(f"columns.{name}={header}" for name, header in HEADERS.items()),
    "drop.phase=practice",
    "scale.self_confidence=[0,10]",
    "numbering=file",
    "difficulty=items",
)
STUDY = ("options=3", "feedback=never", "payoffs.rely_wrong=-3")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A folder with a lab's export, and a fit of it that was told how to read it."""
    home = tmp_path_factory.mktemp("lab")
    trials = generate("scenario=advice", "scenario.trials=12", "scenario.items=12", people=6, seed=1).trials
    export = trials[[*HEADERS, "item", "true_answer", "ai_answer"]].rename(columns=HEADERS)
    export = export.assign(Phase=np.where(trials.trial < 3, "practice", "main"), Half=trials.trial > 6)
    export.to_csv(home / "export.csv", index=False)
    told = [f"scenario.{setting}" for setting in (*STUDY, "stakes=4")]
    fit(*READING, *told, data=home / "export.csv", human="judge", out=home / "fit", **QUICK)
    return home


@pytest.mark.parametrize("more", [[], ["scenario.drop.half=true"]])
def test_it_gives_the_trials_that_retyping_the_settings_gives(lab, more):
    retyped = [f"scenario.{setting}" for setting in (*READING, *STUDY, "stakes=own")]
    common = *REPLAY, f"population={lab / 'fit'}", *more
    expected = run(*common, f"scenario.data={lab / 'export.csv'}", *retyped).trials
    assert len(expected) == 12 * (4 if more else 10)
    for folder in (lab / "fit", load(lab / "fit")):
        pd.testing.assert_frame_equal(run(*common, {"scenario.data": folder}).trials, expected)


def test_the_result_names_the_table_and_what_it_did_not_take_from_the_fit(lab, tmp_path):
    result = run(*REPLAY, f"scenario.data={lab / 'fit'}", out=tmp_path)
    assert result.config["scenario"]["data"] == str(lab / "export.csv")
    assert any("was also given scenario.stakes=4." in note for note in result.notes)
    assert run(f"--config-name={tmp_path / 'config.yaml'}").trials.equals(result.trials)


def test_what_the_fit_assumed_counts_as_recorded(tmp_path):
    whole = generate("scenario.trials=12", human="rw", people=6, ratings=False, seed=1).trials
    whole = whole.drop(columns="feedback")
    whole.to_csv(tmp_path / "whole.csv", index=False)
    whole.loc[:, ~whole.columns.str.startswith("pay_")].to_csv(bare := tmp_path / "bare.csv", index=False)
    fit("scenario.feedback=never", data=bare, human="rw", out=tmp_path / "fit", **QUICK)
    common = *REPLAY, f"population={tmp_path / 'fit'}"
    expected = run(*common, f"scenario.data={tmp_path / 'whole.csv'}", "scenario.feedback=never").trials
    for typed in ([], ["scenario.feedback=recorded"]):
        pd.testing.assert_frame_equal(
            run(*common, f"scenario.data={tmp_path / 'fit'}", *typed).trials, expected
        )

    with pytest.raises(InputError, match=r"no pay_rely_right.* 30.*Set scenario.data="):
        run(*common, f"scenario.data={bare}", "scenario.feedback=never")
    payoffs = "scenario.payoffs={rely_right:30,rely_wrong:-30,self_right:10,self_wrong:-10,takeover:0}"
    retyped = f"scenario.data={bare}", payoffs, "scenario.stakes=own"
    with pytest.raises(InputError, match=r"no feedback.* never"):
        run(*common, *retyped)
    pd.testing.assert_frame_equal(run(*common, *retyped, "scenario.feedback=never").trials, expected)


def test_a_comparison_says_how_the_table_was_read_too(lab):
    settings = "scenario=recorded", f"scenario.data={lab / 'fit'}", "policy=silent,transparent"
    result = compare(*settings, people=12, draws=0, robustness=False, seed=1)
    assert sum("was also given scenario.stakes=4." in note for note in result.notes) == 1


def test_numbers_that_the_fit_took_for_estimates_stay_estimates(tmp_path):
    rng = np.random.default_rng(1)
    truth = rng.integers(1, 8, 80)
    first, advice = (truth + rng.integers(-1, 2, (2, 80))).clip(1, 7)
    answers = {"true_answer": truth, "initial_answer": first, "ai_answer": advice}
    table = pd.DataFrame({"person": np.arange(80) // 20, "trial": np.arange(80), **answers})
    table.assign(final_answer=(first + advice) // 2).to_csv(tmp_path / "grades.csv", index=False)
    fit("scenario=estimation", data=tmp_path / "grades.csv", human="averager", out=tmp_path / "fit", **QUICK)
    found = run(*REPLAY, f"scenario.data={tmp_path / 'fit'}")
    expected = run(*REPLAY, f"scenario.data={tmp_path / 'grades.csv'}", "scenario.task=estimation")
    pd.testing.assert_frame_equal(found.trials, expected.trials)
    assert not any("also given" in note for note in found.notes)


@pytest.mark.parametrize(
    ("table", "message"), [("<DataFrame>", "read a DataFrame"), ("gone.csv", "the fit in")]
)
def test_a_table_that_is_not_there_is_refused(lab, tmp_path, table, message):
    config = (lab / "fit/config.yaml").read_text().replace(str(lab / "export.csv"), table)
    (tmp_path / "config.yaml").write_text(config)
    with pytest.raises(InputError, match=message):
        run(*REPLAY, f"scenario.data={tmp_path}")
