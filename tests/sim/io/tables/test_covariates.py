import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from trustsim.sim.errors import InputError
from trustsim.sim.inference.steps import groups_of
from trustsim.sim.io.tables.layout import Layout
from trustsim.sim.io.tables.trials import read_trials
from trustsim.sim.workflows.validate.splitting import conditions, training_rows


def table(cells, name="x"):
    people = [f"s{number}" for number in range(len(cells))]
    return pd.DataFrame({"person": people, "trial": 1, "human_correct": 1, name: cells})


def cleaned(cells, name="x"):
    return [None if pd.isna(cell) else cell for cell in read_trials(table(cells, name)).frame[name]]


@pytest.mark.parametrize("name", ["role", "condition"])
@pytest.mark.parametrize("marker", ["", " ", "NA", "n/a", "#N/A", "NaN", "null", ".", "-", None])
def test_a_missing_marker_is_no_level_and_is_what_null_drops(name, marker):
    cells = ["senior", marker, "none"]
    assert cleaned(cells, name) == ["senior", None, "none"]
    kept = read_trials(table(cells, name), Layout.from_settings({"drop": {name: None}})).frame
    assert list(kept[name]) == ["senior", "none"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["2,5", " 3", "−1,25", "None"], [2.5, 3, -1.25, nan]),
        (["50%", "12,5 %", "0.3"], [0.5, 0.125, 0.3]),
        (["TRUE", "false", "1", "no", "None"], [1, 0, 1, 0, nan]),
        ([True, False], [1, 0]),
        (["1,250", "0,5"], [1.25, 0.5]),
    ],
)
def test_numbers_are_read_as_in_any_other_column(cells, numbers):
    assert_array_equal(pd.to_numeric(read_trials(table(cells)).frame.x).astype(float), numbers)


@settings(max_examples=20)
@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=8), st.sampled_from(".,"))
def test_either_decimal_mark_gives_the_same_numbers(hundredths, mark):
    cells = [f"{number / 100:.2f}".replace(".", mark) for number in hundredths]
    assert_allclose(pd.to_numeric(cleaned(cells)), np.divide(hundredths, 100))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7", "12345678901234567891"],
        ["1,250", "900"],
        ["50%", "60"],
        ["yes", "no"],
        ["+", "-"],
        ["=1+1", "2024-01-02", "about 3, or 4"],
    ],
)
def test_ids_words_and_doubtful_numbers_stay_as_written(cells):
    assert cleaned(cells) == cells


def test_spacing_and_accents_make_no_new_level():
    assert set(cleaned(["Zo\u00eb b", " Zoe\u0308\xa0 b ", "Zo\u00eb b\u200b"])) == {"Zo\u00eb b"}


@pytest.mark.parametrize("levels", [["low", "mid", "high", "unused"], [3, 1, 2, 9], [1.0, 0.5, 2.0, 9.0]])
@pytest.mark.parametrize("saved", [False, True])
def test_a_categorical_keeps_its_order(tmp_path, levels, saved):
    data = table(pd.Categorical([levels[2], levels[0], None, levels[1]], levels, ordered=True))
    if saved and isinstance(levels[0], str):
        data.to_parquet(data := tmp_path / "t.parquet")
    column = read_trials(data).frame.x
    assert (list(column.cat.categories), column.cat.ordered) == (levels[:3], True)
    assert list(column.cat.codes) == [2, 0, -1, 1]


def test_a_categorical_is_cleaned_too():
    cells = ["b ", "NA", "a", "b"]
    frame = read_trials(table(pd.Categorical(cells, cells))).frame
    assert (list(frame.x.cat.categories), list(frame.x.cat.codes)) == (["b", "a"], [0, -1, 1, 0])
    assert list(training_rows(frame, {"x": "b"})) == [True, False, False, True]


@pytest.mark.parametrize(("usual", "slip"), [("explained", "Explained"), ("7", "07"), ("2", "2.0")])
def test_groups_that_look_alike_are_refused(usual, slip):
    frame = read_trials(table([usual, usual, slip, "control"])).frame
    with pytest.raises(InputError, match=f"'{slip}' for person s2"):
        groups_of(frame, "x")
    with pytest.raises(InputError, match=f"'{slip}' for person s2"):
        conditions(frame, np.arange(4), ["x"], [])


def test_people_with_no_group_are_never_dropped():
    frame = read_trials(table(["b", "", "a", "NA"], "condition")).frame
    for by in ([], ["condition"]):
        shares = conditions(frame, np.arange(4), by, [])
        assert {level: list(rows) for (_, level), rows in shares.items()} == {
            "a": [2],
            "b": [0],
            "(blank)": [1, 3],
        }
    with pytest.raises(InputError, match=r"2 of 4 people.*drop\.condition=null"):
        groups_of(frame, "condition")


def test_a_number_that_may_be_a_thousand_is_marked_for_whatever_uses_it():
    frame = read_trials(table(["950", "1.200"]).assign(score=["1,125", "0,5"])).frame
    assert list(frame.attrs["ambiguous"]) == ["x"]
    assert "row 2" in frame.attrs["ambiguous"]["x"]


@pytest.mark.parametrize(("usual", "odd"), [("2 5 10", ["999"] * 3), ("yes no", ["Y"]), ("a b", ["?"] * 3)])
def test_a_code_or_a_slip_is_no_group(usual, odd):
    frame = read_trials(table(odd + usual.split() * 6)).frame
    with pytest.raises(InputError, match=re.escape(f"'{odd[0]}' for person s0")):
        groups_of(frame, "x")


def test_intervals_become_levels_of_text_in_their_order():
    column = read_trials(table(pd.cut([30, 7, 200], [5, 10, 100, 500]))).frame.x
    assert list(column.cat.categories) == ["(5, 10]", "(10, 100]", "(100, 500]"]
    assert list(column.cat.codes) == [1, 0, 2]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_duration_is_read_in_seconds(unit):
    assert cleaned(pd.to_timedelta([2.5, None, 90], "s").as_unit(unit)) == ["2.5", None, "90"]
