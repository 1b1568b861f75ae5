import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from trustsim.sim import InputError, run

ITEMS = pd.DataFrame({"correct": [1, 0, 1, 1, 0], "confidence": [0.9, 0.2, 0.7, 0.4, 0.6]})


@pytest.fixture
def replay(tmp_path):
    def call(items, *settings):
        items.to_csv(file := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", index=False)
        shared = ("scenario=images", "ai=replay", "policy=fixed", "people=800", "seed=1", "record=trials")
        trials = run(*shared, {"ai.data": file}, *settings).trials
        return trials.assign(confidence=trials["ai_confidence"].astype(float).round(5))

    return call


def near(flags, expected):
    return abs(flags.mean() - expected) <= 4 * np.sqrt(expected * (1 - expected) / len(flags))


def test_each_item_is_drawn_equally_often_with_its_own_outcome(replay):
    counts = replay(ITEMS).value_counts(["ai_correct", "confidence"])
    assert set(counts.index) == set(ITEMS.itertuples(index=False, name=None))
    assert chisquare(counts).pvalue > 1e-4


def test_both_confidences_meet_the_same_items(replay):
    trials = replay(ITEMS.assign(learned_confidence=ITEMS["confidence"] / 2), "ai.confidence=top,learned")
    top, learned = (trials.loc[trials["ai.confidence"] == name, "confidence"] for name in ("top", "learned"))
    np.testing.assert_allclose(top, 2 * learned)


def test_a_classifiers_own_outputs_can_be_replayed(replay):
    trials = replay(pd.DataFrame({"label": [0, 1], "p_0": [0.9, 0.7], "p_1": [0.1, 0.3]}))
    assert set(trials.value_counts(["ai_correct", "confidence"]).index) == {(1, 0.9), (0, 0.7)}


def test_items_bring_their_difficulty(replay):
    trials = replay(ITEMS.assign(difficulty=1 - ITEMS["confidence"]))
    np.testing.assert_allclose(trials["difficulty"], 1 - trials["confidence"], atol=1e-6)


@pytest.mark.parametrize("people", ["population=warmsley", "human.sigma_h=2", "human.handicap=0.3"])
def test_people_are_right_as_often_as_each_item_says(replay, people):
    trials = replay(ITEMS.assign(human_accuracy=ITEMS["confidence"]), people)
    assert all(near(own["human_correct"], share) for share, own in trials.groupby("confidence"))
    assert trials["difficulty"].between(0, 1).all()


def test_shared_errors_leave_the_accuracy_alone(replay):
    trials = replay(ITEMS, "ai.error_correlation=0.8", "scenario.difficulty=1")
    assert near(trials["ai_correct"], 0.6)
    assert trials["ai_correct"].corr(trials["human_correct"]) > 0.4


@pytest.mark.parametrize("right", [0, 1])
def test_a_file_with_one_outcome_always_gives_it(replay, right):
    trials = replay(ITEMS.assign(correct=right))
    assert set(trials["ai_correct"]) == {right}
    assert set(trials["confidence"]) == set(ITEMS["confidence"])


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, ["ai.confidence=learned"], "no column learned_confidence"),
        ({}, ["ai.confidence=learnt"], "Did you mean learned"),
        ({}, ["ai.confidence=top", "policy=silent", "record=summary"], "ai.confidence would have no effect"),
        ({}, ["ai.accuracy=0.9"], "ai.accuracy would have no effect"),
        ({"difficulty": 0.5}, ["scenario.difficulty=0.2"], "scenario.difficulty would have no effect"),
        ({"difficulty": 0.5}, ["ai.error_correlation=0,0.5"], "ai.error_correlation must be 0"),
        ({"difficulty": 0.5, "human_accuracy": 0.5}, [], "Keep one"),
        ({"confidence": 90}, [], "row 2, column confidence: '90' is outside 0 to 1"),
        ({"correct": [1, None, 1, 1, 0]}, [], "row 3, column correct: an empty cell"),
    ],
)
def test_what_cannot_be_replayed_is_refused(replay, columns, settings, message):
    with pytest.raises(InputError, match=message):
        replay(ITEMS.assign(**columns), dict(setting.split("=", 1) for setting in settings))


def test_the_file_is_needed():
    with pytest.raises(InputError, match=r"ai\.data is needed"):
        run("ai=replay")


def test_advice_has_as_many_options_as_the_file_has_classes_unless_they_are_typed(tmp_path):
    file = tmp_path / "classifier.csv"
    file.write_text("label,p_a,p_b,p_c\na,0.8,0.1,0.1\nb,0.2,0.7,0.1\nc,0.5,0.1,0.4\n", encoding="utf-8")
    settings = "scenario=advice", "ai=replay", f"ai.data={file}", "people=50", "draws=0", "seed=1"
    untyped, two, three = (
        run(*settings, *options).summary.agreement[0]
        for options in ([], ["scenario.options=2"], ["scenario.options=3"])
    )
    assert untyped == three != two
    conditions = tmp_path / "conditions.csv"
    conditions.write_text("scenario.options\n2\n3\n", encoding="utf-8")
    assert run(*settings, conditions=conditions).summary.agreement.tolist() == [two, three]
