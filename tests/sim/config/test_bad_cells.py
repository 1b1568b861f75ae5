import pytest

from trustsim.sim import InputError, compare, run

SMALL = ["people=4", "scenario.trials=5", "seed=1"]


@pytest.mark.parametrize(
    ("key", "good", "bad"),
    [
        ("ai.accuracy", 0.7, 1.7),
        ("ai.accuracy", 0.7, 0.1),
        ("ai.accuracy", 0.7, "ca. 1"),
        ("human", "rw", "bays"),
    ],
)
def test_a_bad_cell_is_named_with_its_file_and_row(tmp_path, key, good, bad):
    (tmp_path / "c.csv").write_text(f"condition,{key}\na,{good}\nb,{bad}\n")
    with pytest.raises(InputError, match=rf"c\.csv, row 3, column {key}: "):
        run(SMALL, conditions=tmp_path / "c.csv")


@pytest.mark.parametrize(("key", "good"), [("ai.accuracy", 0.7), ("human", "rw")])
def test_a_marker_for_a_missing_value_is_told_to_be_empty(tmp_path, key, good):
    (tmp_path / "c.csv").write_text(f"condition,{key}\na,{good}\nb,NA\n")
    with pytest.raises(InputError, match=r"row 3.*leave the cell empty"):
        run(SMALL, conditions=tmp_path / "c.csv")


def test_remarks_are_no_part_of_a_conditions_name(tmp_path):
    (tmp_path / "c.csv").write_text("condition,ai.accuracy,notes\nlow,0.6,seen\nhigh,0.9,seen\n")
    summary = compare(SMALL, conditions=tmp_path / "c.csv", robustness=False).summary
    assert {"low", "high"} <= set(summary.condition)


def test_replay_takes_names_for_a_table_without_a_header(tmp_path):
    (tmp_path / "t.csv").write_text("1,0.2,0.8\n0,0.7,0.3\n")
    result = run(SMALL, "ai=replay", f"ai.data={tmp_path / 't.csv'}", "ai.columns=[label,p_*]")
    assert result.summary.ai_accuracy[0] == 1


def test_a_dotted_key_in_a_yaml_file_is_not_ignored(tmp_path):
    (tmp_path / "mine.yaml").write_text("defaults: [trustsim, _self_]\nai.accuracy: 0.55\n")
    with pytest.raises(InputError, match=r"ai\.accuracy: .*`ai: \{accuracy: VALUE\}`"):
        run(SMALL, f"--config-name={tmp_path / 'mine.yaml'}")


def test_a_file_that_ends_in_yml_is_named(tmp_path):
    (tmp_path / "scenario").mkdir()
    (tmp_path / "scenario" / "mine.yml").write_text("trials: 5\n")
    with pytest.raises(InputError, match=r"mine\.yml is not read"):
        run(SMALL, f"--config-dir={tmp_path}", "scenario=mine")
