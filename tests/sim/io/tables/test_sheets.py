import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from trustsim.sim.errors import InputError
from trustsim.sim.io.tables import grids
from trustsim.sim.io.tables.sheets import read_sheet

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
        ("```csv\nid,x,my_flag\n007,0.5,1,,\n7,,0\n```\n", [3, 4]),
        ("| id | x | my_flag |\n|---|--:|---|\n| 007 | 0.5 | 1 |\n| 7 | | 0 |\n", [3, 4]),
        ('id;x;"my\nflag"\n007;0,5;1\n7;;0\n', [2, 3]),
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


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Jürgen", "cp1252"), ("ÄÖÜ €5", "cp1252"), ("田中", "utf-16"), ("Иван", "utf-8"), ("€5", "utf-8")],
)
def test_the_encodings_that_excel_writes(read, name, encoding):
    assert read(f"id\tx\r\n{name}\t1\r\n".encode(encoding)).text("id") == [name]


@pytest.mark.parametrize("header", ["id;x;time (s, log)", "id,x,a;b", 'id,x,"a;b;c;d"', "id\tx\ta,b"])
def test_a_header_may_hold_another_delimiter(read, header):
    assert read(header + "\n" + header[2].join("712")).text("x") == ["1"]


@pytest.mark.parametrize(("name", "form"), [("t.json", "[{},\n{}]"), ("t.jsonl", "{}\n{}\n")])
def test_json(read, name, form):
    rows = '{"id": "007", "x": 0.1, "my_flag": true, "keys": [1]}', '{"id": "7", "my_flag": false}'
    sheet = read(form.format(*rows), name)
    assert sheet.text("id") == ["007", "7"]
    assert_array_equal([sheet.numbers("x"), sheet.flags("my_flag")], [[0.1, np.nan], [1, 0]])


@pytest.mark.parametrize(("name", "kind"), [("t.mat", "MATLAB"), ("t.RData", "R data"), ("t.sav", "SPSS")])
def test_other_formats_are_named_with_their_conversion(read, name, kind):
    with pytest.raises(InputError, match=f"{kind} file.*to_csv"):
        read(b"\0", name)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("cells", ["1_000", "-1_500 1_200", "2_000 500", "1_250 30", "1_234 999"])
def test_what_may_be_thousands_is_refused(read, mark, cells):
    with pytest.raises(InputError, match="ambiguous"):
        read("id;x\n" + "".join(f"a;{cell}\n" for cell in cells.replace("_", mark).split())).numbers("x")


@pytest.mark.parametrize("cells", ["0.125 1.000", "1.234 2.718", "1.250 2.500", "1.125 2 3", "1.000 0.5 500"])
def test_three_decimals_are_read(read, cells):
    values = read("id;x\n" + "".join(f"a;{cell}\n" for cell in cells.split())).numbers("x")
    assert list(values) == list(map(float, cells.split()))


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
        ("id,x\na,0,5", "row 2: more cells than 2 headers"),
        ('x,id\n1,"a\n2,b\n', "EOF inside string"),
        ("id,x,X\na,1,2", "two columns have this name"),
        ("id,y\na,1", "column x: no such column"),
        ("id,x\n", "no rows"),
        ("", "no table"),
        ('x,id\n1,"a\n2,b\n3,"c\n', "row 2: a double quote"),
        ("id,x\n" + "a,1\n" * 200 + "a,0,5", "row 202: more cells"),
        ("id,x\n" + "a,1\n" * 200 + "a,0,5,1", "line 202"),
        ('id,x,y\n"a,1,"b"\n', "row 2: a double quote"),
        ("\n\n", "no table"),
        ("id,x\na,1".encode("utf-16-le"), "not text"),
    ],
)
def test_faults_are_named_in_one_line(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content).numbers("x")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.json", "t.jsonl"])
def test_damaged_files_are_refused(read, name):
    with pytest.raises(InputError, match=name):
        read("id,x\na,1", name)


def test_short_rows_are_filled(read):
    assert read("id,x\na,1\nb\n").text("x") == ["1", ""]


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
    with pytest.raises(InputError, match="cell B2: a formula"):
        read_sheet(path, known)
    data["B2"] = 1.125
    data.append([8, 500])
    book.save(path)
    assert list(read_sheet(path, known).numbers("x")) == [1.125, 500]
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
        "import sys, trustsim.sim.io.tables.layout as layout;"
        "layout.Layout.from_settings({'keep': {'a': 1}});"
        "assert 'pandas' not in sys.modules;"
        "import trustsim.sim.io.tables.trials, trustsim.sim.io.tables.writing;"
        "assert 'pandas' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("start", ["#", "!", '"n"', "é"])
@pytest.mark.parametrize("name", ["José", "é charset=windows-1252", "é coding: utf-8"])
def test_what_a_file_says_does_not_change_its_encoding(read, encoding, start, name):
    assert read(f"{start},id,x\n1,{name},2\n".encode(encoding)).text("id") == [name]


ROWS = [
    {"id": 9007199254740993, "x": 1.125, "date": "2024-01-02", "made_at": 1700000000000},
    {"id": 9007199254740992, "x": 500, "date": "03/04/2024", "made_at": 1700000000001},
    {"x": 2, "date": None, "made_at": 1700000000002},
]
COLUMNS = {name: [row.get(name) for row in ROWS] for name in ROWS[0]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps({"trials": ROWS}, indent=1),
        json.dumps({"version": 2, "screens": [{"width": 3}], "data": ROWS}),
        json.dumps(COLUMNS),
        json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    ],
)
def test_json_of_any_usual_shape_is_read_as_written(read, text):
    sheet = read(text, "t.json")
    assert sheet.text("id") == ["9007199254740993", "9007199254740992", ""]
    assert sheet.text("date") == ["2024-01-02", "03/04/2024", ""]
    assert sheet.text("made_at")[0] == "1700000000000"
    assert list(sheet.numbers("x")) == [1.125, 500, 2]


def test_json_with_each_persons_trials_inside(read):
    people = [{"id": "a", "trials": [{"x": 1}, {"x": 2}]}, {"id": "b", "trials": [{"x": 3}]}]
    assert read(json.dumps(people), "t.json").text("id") == ["a", "a", "b"]
    with pytest.raises(InputError, match="practice and main both"):
        read(json.dumps({"practice": ROWS, "main": ROWS}), "t.json")


def test_a_list_inside_a_json_row_adds_no_rows(read):
    rows = [{"id": "a", "my_flag": 1, "mouse": [{"x": 1}, {"x": 2}]}]
    assert len(read(json.dumps(rows), "t.json")) == 1


def test_an_eprime_log_is_named_with_the_way_to_export_it(read):
    with pytest.raises(InputError, match=r"E-Prime.*E-DataAid"):
        read("*** Header Start ***\r\nSubject: 1\r\n\tTip: {a, b}\r\n".encode("utf-16"), "t.txt")


def test_a_cell_that_is_merged_over_rows_holds_for_each(tmp_path):
    trials = pd.DataFrame({"id": list("aabbb"), "x": [1, 2, 1, 2, 3], "my_flag": [1, None, 0, None, 1]})
    trials.set_index(["id", "x"]).to_excel(tmp_path / "t.xlsx", startrow=1, merge_cells=True)
    sheet = read_sheet(tmp_path / "t.xlsx", known)
    assert sheet.text("id") == list("aabbb")
    assert_array_equal(sheet.flags("my_flag"), trials.my_flag)


def test_rows_that_lack_cells_are_named(read):
    assert read('id,x,my_flag,\n"a,\nb",1,1\n\n,\nc,,\n').notes == []
    (note,) = read('id,x,my_flag\n"a,\nb",1,1\n"c,d",1\ne,0\n').notes
    assert "fewer cells than the header (2, first in row 3)" in note


@pytest.mark.parametrize("text", ['"id" "x"\n"1" "a" 0.5\n', "# id x\n1 0.5\n"])
def test_columns_that_are_separated_by_spaces_are_refused_for_that(read, text):
    with pytest.raises(InputError, match="separated by spaces"):
        read(text)


def test_stored_booleans_have_the_values_that_written_ones_do():
    assert read_sheet(pd.DataFrame({"x": [True, False]}), known).value("x") == ["true", "false"]
