import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from trustsim.sim.errors import InputError
from trustsim.sim.files import grids
from trustsim.sim.files.sheets import read_sheet

known = {"id", "x", "my_flag"}.__contains__


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sheet(tmp_path / name, known)

    return read


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("id,x,my_flag\n007,0.5,1\n7,,0\n", [2, 3]),
        ("\ufeff ID ;X;My Flag\r\n007;0,5;TRUE\r\n7;NA;False", [2, 3]),
        ("id\tx\tmy_flag\r007\t50%\tyes\r7\t\tno\r", [2, 3]),
        ("Study, wave 2\nid,A1\n\nid,x,my_flag,\n007,.5,1.0,\n,,,\n\n7,,0,\n", [5, 8]),
        ('"A title\nin two lines"\nid,x,my_flag\n007,"0,5",1\n7,,0\n', [3, 4]),
        ('id, x, my_flag\n"007", "0.5", 1\nid,x,my_flag\n7, , 0\n', [2, 4]),
        ("sep=;\nid;x;my_flag\n007;5e-1;1\n7;;0\n", [3, 4]),
    ],
)
def test_saved_forms_read_alike_and_keep_their_row_numbers(read, text, lines):
    sheet = read(text)
    assert sheet.names == ["id", "x", "my_flag"]
    assert sheet.text("id") == ["007", "7"]
    assert_array_equal(sheet.numbers("x"), [0.5, np.nan])
    assert_array_equal(sheet.flags("my_flag"), [1, 0])
    assert list(sheet.lines) == lines


@pytest.mark.parametrize("form", ["frame", "index", "parquet", "xlsx"])
def test_typed_tables(tmp_path, form):
    data = pd.DataFrame({"ID": pd.Categorical(["007", "7"]), "x": [0.1, None], "My Flag": [True, False]})
    if form == "index":
        data = data.set_index("ID")
    elif form == "parquet":
        data.astype({"x": "float32"}).to_parquet(data := tmp_path / "t.parquet")
    elif form == "xlsx":
        data.to_excel(data := tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    sheet = read_sheet(data, known)
    assert sheet.text("id") == ["007", "7"]
    assert_array_equal(sheet.numbers("x"), [0.1, np.nan])
    assert_array_equal(sheet.flags("my_flag"), [1, 0])


def test_values_are_numbers_where_they_can_be(read):
    values = read('id,x\na,3\nb,"0,8"\nc,none\nd,"{dist:normal,sd:1}"\ne,\nf,2.0\n').value("x")
    assert values == [3, 0.8, "none", "{dist:normal,sd:1}", "", 2.0]
    assert (type(values[0]), type(values[-1])) == (int, float)


@pytest.mark.parametrize(
    ("text", "value"),
    [("id;x\n0,5;1,250", 1.25), ("id,x\na,1.250", 1.25), ("x\n1,250\n0,5", 1.25), ("id,x\na,−2", -2)],
)
def test_decimal_marks_are_settled_by_the_rest_of_the_table(read, text, value):
    assert read(text).numbers("x")[0] == value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,x\na,"1,250"', "row 2, column x: '1,250' is ambiguous"),
        ('id,x,y\n"1,2","1,250",0.5', "'1,250' is ambiguous"),
        ("id;x\n0,5;1.000", "'1.000' is ambiguous"),
        ("id,X\na,1\n\nb,abc", "t.csv, row 4, column X: 'abc' is not a number"),
        ("id,x\na,inf", "'inf' is not a number"),
        ("id,x\na,0,5", "row 2: 3 cells under 2 headers"),
        ('x,id\n1,"a\n2,b\n', "row 2: a double quote"),
        ("id,x,X\na,1,2", "two columns have this name"),
        ("id,y\na,1", "column x: no such column"),
        ("id,x\n", "no rows"),
        ("", "no table"),
        ("id,x\né,1".encode("latin-1"), "row 2: not UTF-8"),
        ("id,x\na,1".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_faults_are_named_in_one_line(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content).numbers("x")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.xls"])
def test_damaged_files_are_refused(read, name):
    with pytest.raises(InputError, match=name):
        read("id,x\na,1", name)


def test_short_rows_are_filled_and_reported(read):
    sheet = read("id,x\na,1\nb\n")
    assert sheet.text("x") == ["1", ""]
    assert "row 3" in sheet.notes[0]


def test_workbooks_lose_nothing_silently(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["About this study"])
    data = book.create_sheet("data")
    data.append(["id", "x"])
    data.append([7, 1])
    data["A2"].number_format = "000"
    book.save(path)
    assert read_sheet(path, known).text("id") == ["007"]
    data["B2"] = "=1+1"
    book.save(path)
    with pytest.raises(InputError, match="row 2, column B: a formula"):
        read_sheet(path, known)
    book.copy_worksheet(data)
    book.save(path)
    with pytest.raises(InputError, match="both look like the table"):
        read_sheet(path, known)


def test_a_thousand_columns(read):
    sheet = read("id," + ",".join(f"p_{i}" for i in range(1000)) + "\na," + ",".join(map(str, range(1000))))
    assert sheet.numbers("p_999")[0] == 999


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(grids, limit, 1)
    with pytest.raises(InputError, match="too large"):
        read("id,x\na,1\n")


def test_importing_and_checking_settings_leave_pandas_alone():
    code = (
        "import sys, trustsim.sim.files.layout as layout; layout.Layout.from_settings({'keep': {'a': 1}});"
        "assert 'numpy' not in sys.modules;"
        "import trustsim.sim.files.trials, trustsim.sim.files.writing; assert 'pandas' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
