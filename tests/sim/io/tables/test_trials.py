import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from trustsim.sim.errors import InputError
from trustsim.sim.io.tables.layout import Layout
from trustsim.sim.io.tables.trials import read_trials
from trustsim.sim.io.tables.writing import write_csv


def read(data, **settings):
    return read_trials(data, Layout.from_settings(settings))


def table(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"person": "p", "trial": range(rows), "human_correct": 1} | columns)


@pytest.mark.parametrize(
    ("name", "people", "blocks", "choices"),
    [("bang2022", 21, 84, 1258), ("corvelo2025", 600, 600, 3282), ("nuts", 2, 8, 600)],
)
def test_public_tables_read_as_they_are(tmp_path, name, people, blocks, choices):
    if "TRUSTSIM_TEST_DATA" not in os.environ:
        pytest.skip("TRUSTSIM_TEST_DATA is not set")
    path = Path(os.environ["TRUSTSIM_TEST_DATA"], "data", f"{name}_trials.csv")
    frame = read(path).frame
    assert (frame.person.nunique(), frame.fresh.sum(), frame.relied.count()) == (people, blocks, choices)
    raw = pd.read_csv(path, dtype={"block": str})
    raw = raw.sort_values(["person", "block", "trial"], ignore_index=True)
    pd.testing.assert_frame_equal(frame[raw.columns], raw, check_dtype=False, rtol=1e-12)
    write_csv(frame.drop(columns="fresh"), tmp_path / "again.csv")
    pd.testing.assert_frame_equal(read(tmp_path / "again.csv").frame, frame)


def test_defaults_are_filled_and_reported():
    trials = read(table(relied=[1, 0], AICorrect=[1, 1], site=["007", ""], pay_takeover=[2, nan]))
    frame, notes = trials.frame, " ".join(trials.notes)
    assert frame.feedback.isna().all()
    assert frame.difficulty.isna().all()
    assert frame.site[0] == "007"
    assert_array_equal(frame.pay_takeover, [2, nan])
    assert "pay_rely_right" not in frame
    for fact in ("AICorrect", "one block", "difficulty", "feedback", "pay_takeover", "site"):
        assert fact in notes


def test_a_lab_export(tmp_path):
    for name in ("007_control", "7_aware"):
        (tmp_path / f"{name}.csv").write_text(
            "Card task\n\nPhase;Level;Key;First.keys;AI;Final;Sure\n"
            "practice;1;left;f;left;left;50\n"
            "main;1;left;f;LEFT;left;100\n"
            "main;3;left;j;left;left;12,5\n"
            "main;5;right;j;left;right;0\n"
            "main;5;right;None;left;left;\n"
            "Score: 120\n"
        )
    trials = read(
        tmp_path / "{person}_{condition}.csv",
        columns={
            "difficulty": "Level",
            "true_answer": "Key",
            "initial_answer": "First.keys",
            "ai_answer": "AI",
            "final_answer": "Final",
            "self_confidence": "Sure",
        },
        drop={"phase": ["practice", "score*"]},
        scale={"difficulty": [5, 1], "ratings": [0, 100], "initial_answer": {"f": "left", "j": "right"}},
        numbering="file",
    )
    assert list(trials.frame.person + trials.frame.condition) == ["007control"] * 4 + ["7aware"] * 4
    expected = {
        "trial": [1, 2, 3, 4],
        "difficulty": [1, 0.5, 0, 0],
        "human_correct": [1, 0, 1, nan],
        "ai_correct": [1, 1, 0, 0],
        "relied": [nan, 1, 0, nan],
        "self_confidence": [1, 0.125, 0, nan],
    }
    for name, values in expected.items():
        assert_array_equal(trials.frame[name], values * 2)
    assert "drop.phase left out 4 of 12 rows." in trials.notes


def test_patterns(tmp_path):
    for name in ("p1_2025-01-02_10h", "p2_2025-01-03_11h"):
        (tmp_path / f"{name}.csv").write_text("trial,human_correct\n1,1\n")
    assert list(read(tmp_path / "{person}_*.csv").frame.person) == ["p1", "p2"]
    assert read(tmp_path / "*.csv").frame.person[0] == "p1_2025-01-02_10h"
    with pytest.raises(InputError, match="in two ways"):
        read(tmp_path / "{person}_{condition}.csv")
    with pytest.raises(InputError, match="no file matches"):
        read(tmp_path / "*.tsv")
    for text, message in [
        ("trial,human_correct\n1,1\n2,5\n", r"p1_x\.csv, row 3, column human_correct"),
        ("trial,correct\n2,1\n", r"p1_x\.csv, column human_correct: missing here"),
        ("person,trial,human_correct\np3,2,1\n", "differs from 'p1'"),
        ("trial,human_correct\n1,1\n", "trial 1 twice"),
    ]:
        (tmp_path / "p1_x.csv").write_text(text)
        with pytest.raises(InputError, match=message):
            read(tmp_path / "{person}_*.csv")
    with pytest.raises(InputError, match="cannot tell which came first"):
        read(tmp_path / "{person}_*.csv", numbering="file")


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"drop": {"person": 7}}, [0, 1]),
        ({"drop": {"practice": True}}, [1, 2]),
        ({"drop": {"rt": None}}, [0, 2]),
        ({"keep": {"rt": {"min": 1}}}, [2]),
        ({"keep": {"rt": [0.5, 2]}, "drop": {"practice": "YES"}}, [2]),
    ],
)
def test_filters(settings, kept):
    data = table(person=["007", "007", "7"], practice=["yes", "no", "no"], rt=["0,50", "NA", "2"])
    assert list(read(data, **settings).frame.trial) == kept


def test_ratings_need_no_settings():
    frame = read(table(trust=[1, 4, 7], self_confidence=[0, 0.25, 1], confidence_in_ai=[1, 1, nan])).frame
    assert_array_equal(frame.trust, [0, 0.5, 1])
    assert_array_equal(frame.self_confidence, [0, 0.25, 1])
    assert_array_equal(frame.confidence_in_ai, [0, 0, nan])
    assert list(read(table(trust=[1, 1])).frame.trust) == [1, 1]


def test_labels_map_to_numbers():
    data = table(difficulty=["Easy", "hard", ""], relied=["AI", "self", "late"], ai_correct=[1, 2, 2])
    scale = {
        "difficulty": {"easy": 0.2, "hard": 0.8},
        "relied": {"ai": 1, "self": 0, "late": None},
        "ai_correct": [2, 1],
    }
    frame = read(data, scale=scale).frame
    assert_array_equal(frame[list(scale)].T, [[0.2, 0.8, nan], [1, 0, nan], [1, 0, 0]])


def test_a_standard_name_can_be_set_aside():
    frame = read(table(signal=["beep"], n=[4]), columns={"signal": None, "trial": "n"}).frame
    assert (frame.trial[0], frame.trial_original[0], frame.signal_original[0]) == (4, "0", "beep")


def test_accents_are_one_id_however_encoded():
    assert list(read(table(person=["Zo\u00eb", "Zoe\u0308"])).frame.fresh) == [True, False]


def test_item_difficulty_is_recovered_without_the_persons_own_answers():
    people, truth = 2000, np.array([0.5, 0.7, 0.9])
    z = (1 - truth) / 0.4
    correct = np.random.default_rng(1).random((people, 3)) < ndtr(z)
    data = table(person=np.repeat(range(people), 3), item=list("abc") * people, human_correct=correct.ravel())
    found = read(data, difficulty="items").frame.difficulty[:3]
    error = 0.4 * np.sqrt(ndtr(z) * ndtr(-z) / people) * np.sqrt(2 * np.pi) * np.exp(z**2 / 2)
    assert (abs(found - truth) < 4 * error).all()
    data.loc[:2, "human_correct"] = ~correct[0]
    assert_allclose(read(data, difficulty="items").frame.difficulty[:3], found)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (table(x=[1]).drop(columns="person"), {}, "column person: missing.*columns.person="),
        (table(x=[1]).drop(columns="trial"), {}, "numbering=file"),
        (table(x=[1]).drop(columns="human_correct"), {}, "column human_correct: missing"),
        (table(ai_correct=[1]), {}, "column relied: missing"),
        (table(relied=[1]), {}, "column ai_correct: missing"),
        (table(subject=[1]), {"columns": {"person": "subjct"}}, "Did you mean subject"),
        (table(dificulty=[1]), {}, "is this difficulty"),
        (table(person=["a", ""]), {}, "row 2, column person"),
        (table(person=["p1", "p1", "P1"]), {}, "row 3, column person: 'P1' looks like 'p1'"),
        (table(block=["a", ""]), {}, "row 2, column block"),
        (table(trial=[1, 1.5]), {}, "row 2, column trial"),
        (table(human_correct=[1, 2]), {}, "row 2, column human_correct: '2' is not 0 or 1"),
        (table(human_correct=[nan]), {}, "empty in every row"),
        (table(difficulty=[0.5, 3]), {}, "row 2, column difficulty: '3' is outside"),
        (table(difficulty=[1, 6]), {"scale": {"difficulty": [1, 5]}}, "outside 1 to 5"),
        (table(difficulty=[0.5]), {"scale": {"difficulty": [0, 100]}}, "on 0-1 already"),
        (table(difficulty=["mid"]), {"scale": {"difficulty": {"easy": 0}}}, "'mid' is not among"),
        (table(trust=[0.2, 0.4, 5]), {}, "row 3, column trust"),
        (table(trust=[2, 80]), {}, "scale.trust="),
        (table(x=[1]), {"scale": {"trust": [1, 5]}}, "column trust: missing"),
        (table(phase=["practice"]), {"drop": {"phase": "practise"}}, "holds practice"),
        (table(phase=["practice"]), {"drop": {"phase": "practice"}}, "no rows are left"),
        (table(item=["a", "a"]), {"difficulty": "items"}, "two people"),
        (table(true_answer=["left"] * 10, ai_answer="f", relied=1), {}, "coded in different ways"),
    ],
)
def test_refusals(data, settings, message):
    with pytest.raises(InputError, match=message):
        read(data, **settings)


def test_answers_in_two_codings_are_refused_with_the_scale_that_mends_them():
    data = table(
        true_answer=[-1, 1, -1, -1, 1, -1],
        ai_answer=[-1, 1, -1, 1, -1, -1],
        initial_answer=[1, 0, 0, 0, 1, 1],
        final_answer=[0, 1, 0, 0, 0, 0],
    ).drop(columns="human_correct")
    hint = "scale.initial_answer='{0:-1,1:1}' scale.final_answer='{0:-1,1:1}'"
    with pytest.raises(InputError, match=re.escape(hint)):
        read(data)
    frame = read(data, scale={"initial_answer": {0: -1}, "final_answer": {0: -1}}).frame
    assert (frame.human_correct.mean(), frame.relied.mean()) == (0.5, 0.8)


@pytest.mark.parametrize("count", [3, 10])
def test_answers_counted_from_another_start_are_refused(count):
    with pytest.raises(InputError, match=r"scale.ai_answer='\{0:1,1:2,2:3"):
        read(table(true_answer=range(1, count + 1), ai_answer=range(count), relied=1))


@pytest.mark.parametrize(
    ("truth", "given", "scale"),
    [("abcdefgh", "abcdefxy", {}), ("abab", "babx", {}), ("ab", "ax", {"ai_answer": {"x": "x"}})],
)
def test_wrong_answers_are_no_second_coding(truth, given, scale):
    frame = read(table(true_answer=list(truth), ai_answer=list(given), relied=1), scale=scale).frame
    assert list(frame.ai_correct) == [one == other for one, other in zip(truth, given, strict=True)]


@pytest.mark.parametrize("thousand", ["1.000", "1,000", "1.250"])
def test_a_payoff_that_may_be_in_thousands_is_refused(thousand):
    with pytest.raises(InputError, match=r"column pay_rely_right: .* is ambiguous"):
        read(table(pay_rely_right=[thousand], pay_self_right=["500"], difficulty=["0.5"]))


def test_a_wide_table_is_refused_with_the_line_that_converts_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("wide.csv").write_text(
        "person,1_ai_correct,1_relied,2_ai_correct,2_relied\nu1,1,1,0,1\nu2,1,0,1,0\n"
    )
    with pytest.raises(InputError, match="wide table") as caught:
        read("wide.csv")
    exec(str(caught.value).partition("Python: ")[2], {"pandas": pd, "re": re})
    assert list(read("long.csv").frame.relied) == [1, 1, 0, 0]


def test_qualtrics_header_rows_are_pointed_out():
    data = pd.DataFrame(
        {"ResponseId": ["Response ID", '{"ImportId":"_recordId"}', "R_a"], "Q1": ["?", "{}", 1]}
    )
    with pytest.raises(InputError, match=re.escape("drop.responseid='[Response ID,*ImportId*]'")):
        read(data, columns={"human_correct": "Q1"})
    columns, drop = (
        {"human_correct": "Q1", "person": "ResponseId"},
        {"responseid": ["Response ID", "*ImportId*"]},
    )
    assert list(read(data, columns=columns, drop=drop, numbering="file").frame.person) == ["R_a"]


@pytest.mark.parametrize("numbering", ["column", "file"])
def test_ids_that_restart_in_each_condition(tmp_path, numbering):
    for name in ("s1_a", "s1_b", "s2_a", "s2_b"):
        (tmp_path / f"{name}.csv").write_text("trial,human_correct\n1,1\n")
    pattern = tmp_path / "s{person}_{condition}.csv"
    with pytest.raises(InputError, match=re.escape("columns.person='[condition,person]'")):
        read(pattern, numbering=numbering)
    frame = read(pattern, numbering=numbering, columns={"person": ["condition", "person"]}).frame
    assert list(frame.person) == ["a/1", "a/2", "b/1", "b/2"]


def test_a_row_for_each_event_is_refused_with_the_filter_that_mends_it():
    data = table(trial=[1, 1, 2, 3, 3], human_correct=[0, 1, 1, 0, 0], rt=[5, 6, 7, 8, 9])
    data["Zone Type"] = ["audio", "button", "button", "audio", "button"]
    with pytest.raises(InputError, match=r"keep\.zone_type to one of button") as caught:
        read(data)
    assert "numbering" not in str(caught.value)
    assert list(read(data, keep={"zone_type": "button"}).frame.human_correct) == [1, 1, 0]
    with pytest.raises(InputError, match="numbering=file"):
        read(table(trial=[1, 2, 1, 2], run=list("aabb")))


@pytest.mark.parametrize("odd", ["cafe\u0301", "café\u200b", "\ufeffcafé"])
@pytest.mark.parametrize("column", ["person", "block", "true_answer", "ai_answer"])
def test_a_difference_that_cannot_be_seen_changes_nothing(column, odd):
    answers = ["café", "tea", "café", "tea"]
    clean = table(true_answer=answers, ai_answer=answers, relied=1, person="café", block="café")
    pasted = clean.copy()
    pasted.loc[2, column] = odd
    pd.testing.assert_frame_equal(read(pasted, keep={"block": odd}).frame, read(clean).frame)


@pytest.mark.parametrize(
    ("header", "name"),
    [("inital_answer", "initial_answer"), ("Advisor", "adviser"), ("explanations", "explanation")],
)
def test_a_misspelt_column_of_the_advice_task_is_not_overlooked(header, name):
    trials = table(**dict.fromkeys(["true_answer", "ai_answer", "final_answer", header], ("a", "b")))
    with pytest.raises(InputError, match=f"column {header}: is this {name}"):
        read(trials)
    assert name in read(trials, columns={name: header}).frame
    assert name not in read(trials, columns={name: None}).frame


@pytest.mark.parametrize("column", ["person", "block"])
def test_a_name_that_gained_a_decimal_point_is_refused(column):
    with pytest.raises(InputError, match=r"'2\.0' looks like '2'"):
        read(table(**{column: ["2", "2", "2.0"]}))


@pytest.mark.parametrize(
    ("column", "name", "note"),
    [("person", "NA", "for a name"), ("adviser", "NA", "for a name"), ("person", "1.23457E+11", "rounded")],
)
def test_a_name_that_may_stand_for_several_is_noted(column, name, note):
    notes = read(table(**{column: ["a", "b", name]}, ai_correct=1, relied=1)).notes
    assert any(f"The {column} {name}" in each and note in each for each in notes)


def test_an_answer_that_is_spelt_in_two_ways_in_one_row_is_refused():
    trials = table(true_answer=["cat", "dog.", "dog"], ai_answer=["cat", "dog", "dog"], relied=1)
    with pytest.raises(InputError, match=r"row 2, column true_answer: 'dog\.' looks like 'dog'"):
        read(trials)
    assert read(trials, scale={"true_answer": {"dog.": "dog"}}).frame.ai_correct.all()
