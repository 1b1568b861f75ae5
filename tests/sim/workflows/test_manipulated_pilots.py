"""Pilots in which all the advice had a manipulation, and tables that say which advice had one."""

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, fit, generate, read_trials, run
from trustsim.sim.io.tables.layout import Layout

QUICK = {"held_out": False, "sample": False, "seed": 1, "workers": 1}


@pytest.mark.parametrize(
    ("setting", "effect"),
    [("scenario.explanation=true", "persuasion"), ("scenario.first_answer=false", "anchoring")],
)
def test_a_pilot_without_a_control_leaves_the_effect_open_and_its_own_setting_as_fitted(
    setting, effect, tmp_path
):
    design = "scenario=advice", "scenario.trials=20", setting
    trials = generate(*design, f"human.{effect}=1.5", people=12, ratings=False, seed=1).trials
    fitted = fit(data=trials, human="judge", out=str(tmp_path / "pilot"), **QUICK)
    assert effect not in set(fitted.population.parameter)
    assert any(effect in note for note in fitted.notes)

    studies = f"population={tmp_path / 'pilot'}", "population.draw=range(60)", "scenario.trials=1"
    people = run("scenario=advice", setting, *studies, people=100, record="people", seed=1, draws=0).people
    means = people.groupby("population.draw")[[effect, "beta0"]].mean()
    assert means[effect].min() < 0 < means[effect].max()
    slope, residuals = np.polyfit(means[effect], means["beta0"], 1, cov=True)
    assert abs(slope[0] + 1) < 4 * np.sqrt(residuals[0, 0]) < 0.5


def test_ratings_do_not_pull_the_people_of_such_a_pilot_away_from_its_choices(tmp_path):
    design = "scenario=advice", "scenario.trials=40", "scenario.explanation=true"
    trials = generate(*design, "human.persuasion=2.5", people=20, seed=1).trials
    sums = []
    for name, free in (("plain", []), ("freed", ["persuasion"])):
        fitted = fit(data=trials, human="judge", free=free, out=str(tmp_path / name), **QUICK)
        assert ("persuasion" in set(fitted.population.parameter)) == bool(free)
        people = run(
            *design, population=str(tmp_path / name), people=5, record="people", seed=1, draws=0
        ).people
        assert (people.persuasion.mean() == pytest.approx(0.4)) != bool(free)
        sums.append(people.beta0 + people.persuasion)
    np.testing.assert_allclose(*sums, atol=1e-3)


def two_arms(control, treated):
    """One trial for each of two people, who differ in the label of their explanation."""
    answers = {"true_answer": [0, 1], "initial_answer": [1, 0], "ai_answer": [0, 1], "final_answer": [0, 0]}
    return pd.DataFrame({"person": ["a", "b"], "trial": 1, **answers, "explanation": [control, treated]})


def replay(table, *settings, **scenario):
    scenario = {"name": "recorded", "data": table, **scenario}
    return run(*settings, scenario=scenario, people=2, seed=1, draws=0)


def explained(table, **settings):
    return read_trials(table, Layout.from_settings(settings)).table()["explained"].tolist()


@pytest.mark.parametrize(
    "labels",
    [("NoXAI", "XAI"), ("not explained", "N-gram"), ("F", "T"), ("Black_box", "Control chart"), (0.0, 2.0)],
)
def test_a_label_of_an_explanation_is_read_whole(labels):
    assert explained(two_arms(*labels)) == [0, 1]


@pytest.mark.parametrize("labels", [(1, 2), (-1, 1), ("plain", "SHAP"), ("no saliency", "saliency")])
def test_labels_that_hide_the_control_arm_are_refused_until_they_are_mapped(labels):
    table, scale = two_arms(*labels), {"explanation": dict(zip(labels, (0, 1), strict=True))}
    with pytest.raises(InputError, match=r"scale\.explanation"):
        fit(data=table, human="judge", **QUICK)
    with pytest.raises(InputError, match=r"scale\.explanation"):
        replay(table)
    assert explained(table, scale=scale) == [0, 1]
    assert any("counts as explained" in note for note in replay(table, scale=scale).notes)


def test_unclear_labels_do_not_matter_to_people_whom_no_explanation_moves():
    table = two_arms("A", "B")
    for settings in ("human=bayes", "human.persuasion=0"):
        assert len(replay(table, settings).summary) == 1
    notes = replay(table, columns={"explanation": None}).notes
    assert not any("counts as explained" in note for note in notes)


def test_known_kinds_of_explanation_need_no_control_arm():
    assert any("LIME or SHAP" in note for note in replay(two_arms("SHAP", "LIME")).notes)


def test_another_column_can_say_what_was_explained():
    table = two_arms("none", "chat").rename(columns={"explanation": "arm"})
    assert explained(table, columns={"explanation": "arm"}) == [0, 1]
    assert "arm" in read_trials(table, Layout.from_settings({"columns": {"explanation": "arm"}})).frame


def test_fits_and_replays_say_alike_how_they_read_the_manipulations():
    table = two_arms("none", "chat").assign(initial_answer=[1, None])
    fitted, replayed = (
        [note for note in result.notes if "come first" in note or "counts as explained" in note]
        for result in (fit(data=table, human="judge", **QUICK), replay(table))
    )
    assert fitted == replayed and len(fitted) == 2
    assert "1 of 2 people" in fitted[1]
