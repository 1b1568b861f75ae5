"""Tables of answers, and ratings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, fit, generate, recover
from trustsim.sim.inference.cross_validation import cross_validate
from trustsim.sim.inference.posterior import fit_people
from trustsim.sim.io.tables.trials import read_trials

ADVISERS = {
    "scenario.advisers": {name: {"accuracy": own} for name, own in zip("abc", (0.6, 0.7, 0.9), strict=True)}
}
CHANGING = {"scenario.blocks": [{"name": "a"}, {"name": "b", "carry_on": True, "ai": {"accuracy": 0.55}}]}


def study(*settings, people=6, trials=20):
    made = generate(
        "scenario=advice", "policy=transparent", *settings, {"scenario.trials": trials}, people=people, seed=1
    )
    return made.trials


def fitted(table, *settings):
    return fit(*settings, data=table, seed=1, workers=1, sample=False)


@pytest.mark.parametrize(
    ("settings", "people", "change"),
    [
        (["scenario.first_answer=false"], 4, {}),
        (["scenario.first_answer=false", "scenario.options=4"], 4, {}),
        (["ratings=false", "missed=0.3"], 3, {}),
        ([ADVISERS, "scenario.options=3"], 2, {"signal": 0.0}),
        ([CHANGING], 1, {"trust": 4, "self_confidence": 0.5}),
    ],
)
def test_odd_studies_are_fitted(settings, people, change):
    table = study(*settings, people=people, trials=10).assign(**change)
    result = fitted(table, "scale.trust=[1,7]") if "trust" in table else fitted(table)
    assert result.models["model"].tolist() == ["bayes", "judge"] and result.models["settled"].all()
    assert np.isfinite(result.models[["log_evidence", "log_loss"]]).all(axis=None)
    assert np.isfinite(result.people[["sigma_h", "beta0_lo", "log_evidence"]]).all(axis=None)


def test_log_loss_is_per_choice():
    table = study()
    result = fitted(table, "human=judge")
    chose = (table["initial_answer"] != table["ai_answer"]).to_numpy()
    followed = (table["final_answer"] == table["ai_answer"]).to_numpy()[chose]
    forecast = result.trials["p_rely_held_out"][chose]
    assert result.models["log_loss"][0] == pytest.approx(
        -np.log(np.where(followed, forecast, 1 - forecast)).mean()
    )


@pytest.mark.parametrize("name", ["bayes", "judge"])
def test_a_forecast_sees_nothing_that_came_after_the_advice(human, name):
    """One person's trials are changed from the 12th choice on. Others are not in their fold."""
    table = study(people=5)
    later = (table["person"] == table["person"][0]) & (table["trial"] >= 12)
    changed, shuffled = table.copy(), table.sample(frac=1, random_state=1).reset_index(drop=True)
    afterwards = ["final_answer", "final_confidence", "trust", "confidence_in_ai"]
    changed.loc[later, afterwards] = shuffled.loc[later, afterwards]
    responses = ["initial_answer", "self_confidence", "signal"]
    changed.loc[later & (table["trial"] > 12), responses] = shuffled[responses]
    frames = [read_trials(own).frame for own in (table, changed)]
    alone = [cross_validate(fit_people(own, human(name), pooling="none")).forecast for own in frames]
    np.testing.assert_allclose(alone[0][:12], alone[1][:12], atol=1e-5)
    # Pooled, the others' population is held, since their likelihoods were approximated with everyone present.
    first, second = (fit_people(own, human(name), sample=False) for own in frames)
    second = replace(second, population=first.population, approximation=first.approximation)
    np.testing.assert_allclose(
        cross_validate(first).forecast[:12], cross_validate(second).forecast[:12], atol=1e-5
    )
    assert np.abs(cross_validate(first).forecast - cross_validate(second).forecast)[12:20].max() > 0.05


def test_a_typed_feedback_applies_to_a_table_without_that_column():
    table = study("scenario.feedback=never")
    stated, typed = (
        fitted(table, "human=judge"),
        fitted(table.drop(columns="feedback"), "human=judge", "scenario.feedback=never"),
    )
    pd.testing.assert_frame_equal(stated.people, typed.people)
    known = typed.population.set_index("parameter")["median"].notna()
    assert known["agreement_weight"] and not known["alpha"]


def test_the_options_are_the_tables_unless_typed():
    table = study("scenario.options=4", "ratings=false")
    found = [
        fitted(table, "human=judge", *typed).people
        for typed in ([], ["scenario.options=4"], ["scenario.options=9"])
    ]
    pd.testing.assert_frame_equal(*found[:2])
    assert found[2]["sigma_h"].mean() < found[0]["sigma_h"].mean()
    with pytest.raises(InputError, match="the data at least 4 answers"):
        fitted(table, "scenario.options=2")


def test_cases_that_nobody_saw_are_left_out():
    table = generate("scenario=triage", "policy=handover", "ratings=false", people=4, seed=1).trials
    whole, seen = (fitted(own, "human=judge") for own in (table, table.query("handed_over == 1")))
    pd.testing.assert_frame_equal(whole.people, seen.people)
    assert any("decided alone are left out" in note for note in whole.notes)
    with pytest.raises(InputError, match="nobody saw"):
        recover("scenario=advice", "policy=handover", people=3, seed=1)


def test_ratings_on_any_scale_sharpen_the_fit():
    table = generate("scenario=ding2025", "population=wide", "scenario.trials=30", people=12, seed=1).trials
    table = table.drop(columns=["self_confidence", "trust"])
    settings = ("human=bayes", "held_out=false")
    rated, unrated = fitted(table, *settings), fitted(table.drop(columns="confidence_in_ai"), *settings)
    assert rated.people["alpha_sd"].mean() < 0.8 * unrated.people["alpha_sd"].mean()
    noise = rated.population.set_index("parameter").loc["confidence_in_ai_rating_noise"]
    assert abs(noise["median"] - 0.1) < noise["hi"] - noise["lo"]
    other = fitted(
        table.assign(confidence_in_ai=(table["confidence_in_ai"] - 4) * 10),
        *settings,
        "scale.confidence_in_ai=[-30,30]",
    )
    pd.testing.assert_frame_equal(other.people, rated.people, rtol=1e-3)


def test_a_real_study_is_left_out_of_its_own_prior(outside):
    result = fitted(
        outside / "data/bang2022_trials.csv", "human=judge", "held_out=false", "leave_out=[olsen2019]"
    )
    (note,) = (note for note in result.notes if note.startswith("judge's prior"))
    assert "This table is bang2022" in note and "olsen2019" not in note


def test_recover_says_which_shared_parameters_are_lost(tmp_path):
    result = recover("scenario=advice", "scenario.trials=40", people=20, seed=1, out=tmp_path)
    shared = result.shared.set_index("parameter")
    assert shared["verdict"][["beta1", "ease"]].tolist() == ["not recoverable", "good"]
    assert shared["coverage90"].mean() > 0.9 - 3 * np.sqrt(0.09 / len(shared))
    assert "alpha" not in set(result.recovery["parameter"])
    assert "beta1" in next(part for part in result.notes[1].split("; ") if "cannot be recovered" in part)
