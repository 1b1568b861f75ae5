import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustsim.sim import InputError
from trustsim.sim.io.tables.answers import read_answers


def read(tmp_path, text):
    (file := tmp_path / "answers.csv").write_text(text)
    return read_answers(file)


@pytest.mark.parametrize(
    "text",
    [
        "label,p_0,p_1\n0,0.8,0.2\n1,0.6,0.4\n",
        "P1;P0;Label\n0,2;0,8;0,0\n0,4;0,6;1,0\n",
        "label,prob_Sea lion,prob_ship\nsea Lion,80%,20%\nShip,60%,40%\n",
        "label,p_cafe\u0301,p_thé\ncafé,0.8,0.2\nthe\u0301,0.6,0.4\n",
        "# label,p_0,p_1\n0.0e+00,8.0e-01,2.0e-01\n1.0e+00,6.0e-01,4.0e-01\n",
        "label,logit_0,logit_1\n0,1001.3863,1000\n1,0,-0.40547\n",
    ],
)
def test_spellings_give_the_same_answers(tmp_path, text):
    answers = read(tmp_path, text)
    np.testing.assert_allclose(answers.probabilities, [[0.8, 0.2], [0.6, 0.4]], atol=1e-4)
    assert answers.correct.tolist() == [True, False]


@given(st.integers(2, 12), st.integers(2, 6), st.integers(0, 2**32))
def test_rounding_and_column_order_change_nothing_else(classes, decimals, seed):
    rng = np.random.default_rng(seed)
    probabilities, label = rng.dirichlet(np.ones(classes), 30).round(decimals), np.arange(30) % classes
    frame = pd.DataFrame(probabilities).add_prefix("p_").assign(label=label)
    answers = read_answers(frame[rng.permutation(frame.columns)])
    assert np.array_equal(answers.correct, probabilities.argmax(axis=1) == label)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "label,p_0,p_1\n0,.8,.2\n2,.6,.4\n",
            r"row 3, column label: '2' is not one of the classes.*\(0, 1\)",
        ),
        ("label,p_0,p_1\n0,.8,.2\n-1,.6,.4\n", "'-1' is not one of the classes"),
        ("label,p_cat,p_dog\n0,.8,.2\n1,.6,.4\n", r"'0' is not one of the classes.*\(cat, dog\)"),
        ("label,p_0,p_1\n0,.8,.2\n,.6,.4\n", "row 3, column label: an empty cell"),
        ("label,p_0,p_1\n0,.8,.2\n1,.6,.3\n", r"row 3: .* sum to 0.9, not 1 \(1 of 2 rows"),
        ("label,p_0,p_1\n1,.8,.2\n1,.6,.4\n", "every item is of one class"),
        ("label,p_1\n0,.8\n1,.6\n", "two or more classes .* found only p_1"),
        ("label,a,b\n0,.8,.2\n1,.6,.4\n", "found none among label, a, b"),
        ("truth,p_0,p_1\n0,.8,.2\n1,.6,.4\n", "column label: no such column"),
        ("label,p_0,p_1\n0,2.5,-1.5\n1,.6,.4\n", "name the columns logit_CLASS"),
        ("label,logit_0,logit_1\n0,.8,.2\n1,.6,.4\n", "hold probabilities"),
        ("label,p_0,logit_1\n0,.8,.2\n1,.6,.4\n", "Keep one kind"),
        ("label,p_0,p0,p_1\n0,.4,.4,.2\n1,.3,.3,.4\n", "same class"),
        ("label,p_0,p_1,feature_a\n0,.8,.2,1\n1,.6,.4,\n", "row 3, column feature_a: an empty cell"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("classes", [["0", "1", "2"], ["cat", "dog", "ship"]])
@pytest.mark.parametrize("summary", ["max", "mean", "best"])
def test_a_summary_of_the_logits_is_no_class(classes, summary):
    logits = pd.DataFrame(np.random.default_rng(1).normal(size=(8, 3)), columns=classes).add_prefix("logit_")
    frame = logits.assign(label=classes[:2] * 4)
    assert read_answers(frame).classes == classes  # The last has no item, and is a class all the same.
    frame[f"logit_{summary}"] = logits.agg(summary.replace("best", "max"), axis=1)
    with pytest.raises(InputError, match=f"column logit_{summary}: no item has this label"):
        read_answers(frame)


def test_case_can_tell_classes_apart(tmp_path):
    answers = read(tmp_path, "label,p_A,p_a,p_B\nA,.9,.1,0\na,.2,.8,0\na,.7,.3,0\nB,0,0,1\n")
    assert answers.classes == ["A", "a", "b"]
    assert answers.correct.tolist() == [True, True, False, True]


@pytest.mark.parametrize("header", ["", "truth,no,yes\n"])
@pytest.mark.parametrize("columns", [["label", "p_0", "p_1"], ["label", "p_*"]])
def test_columns_can_be_named(tmp_path, header, columns):
    with pytest.raises(InputError, match="columns='"):
        read(tmp_path, header + "0,0.2,0.8\n1,0.3,0.7\n")
    answers = read_answers(tmp_path / "answers.csv", columns)
    assert answers.probabilities.tolist() == [[0.2, 0.8], [0.3, 0.7]]
    assert answers.correct.tolist() == [False, True]


@pytest.mark.parametrize("header", ["HumanAccuracy", "human.accuracy", "Human accuracy"])
def test_how_hard_items_are_is_found_under_any_punctuation(tmp_path, header):
    answers = read(tmp_path, f"label,p_0,p_1,{header}\n0,0.8,0.2,0.9\n1,0.6,0.4,0.5\n")
    assert answers.levels["human_accuracy"].tolist() == [0.9, 0.5]


def test_a_misspelt_difficulty_is_not_overlooked(tmp_path):
    with pytest.raises(InputError, match="column dificulty: is this difficulty"):
        read(tmp_path, "label,p_0,p_1,dificulty\n0,0.8,0.2,0.9\n1,0.6,0.4,0.5\n")
