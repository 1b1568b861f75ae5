import numpy as np
import pandas as pd
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from trustsim.sim.errors import InputError
from trustsim.sim.io.tables.sheets import read_sheet
from trustsim.sim.io.tables.writing import write_csv

texts = st.text("=+-@'\",;\n 07aé", min_size=1).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(st.lists(st.tuples(texts, st.floats(allow_infinity=False)), min_size=1, max_size=6))
def test_text_and_floats_come_back_exactly(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    frame = pd.DataFrame(rows, columns=["id", "x"])
    write_csv(frame, path)
    sheet = read_sheet(path, {"id", "x"}.__contains__)
    assert sheet.text("id") == list(frame.id)
    assert_array_equal(sheet.numbers("x"), frame.x)


def test_formulas_are_inert_and_numbers_untouched(tmp_path):
    frame = pd.DataFrame({"=id": ["=1+1", "@a", "-5", "007", "7"], "x": [-1.5, np.nan, 0.1, 2, 3]})
    write_csv(frame, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines[:4] == ["'=id,x", '"\'=1+1",-1.5', '"\'@a",', '"-5",0.1']
    assert list(pd.read_csv(tmp_path / "t.csv", dtype=str).iloc[3:, 0]) == ["007", "7"]


def test_mixed_columns_and_empty_frames(tmp_path):
    frame = pd.DataFrame({"a": [0.5, "fixed", None], "b": pd.Categorical(["=x", "é", "é"])})
    write_csv(frame, tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").fillna("").to_dict("list") == {
        "a": ["0.5", "fixed", ""],
        "b": ["'=x", "é", "é"],
    }
    write_csv(frame[:0], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "a,b\n"


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "t.csv").write_text("old")
    monkeypatch.setattr(pyarrow.csv, "write_csv", fail)
    with pytest.raises(InputError, match="No space left"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
