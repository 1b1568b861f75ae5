"""Settings mean what was typed, in a file or on the command line."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from trustsim.sim import InputError, run
from trustsim.sim.config.plan import make_plan
from trustsim.sim.config.yaml_files import _Loader
from trustsim.sim.workflows import request_for


def scenario(*overrides):
    return make_plan(request_for("run", overrides)).batches[0].setup.scenario


@pytest.fixture
def own(tmp_path):
    def write(text, group="scenario", encoding="utf-8"):
        (tmp_path / group).mkdir(exist_ok=True)
        (tmp_path / group / "own.yaml").write_text(text, encoding)
        return f"--config-dir={tmp_path}", f"{'+' * (group == 'experiment')}{group}=own"

    return write


@pytest.mark.parametrize(
    "name", ["off", "on", "No", "true", "null", "01", "010", "1.10", "1e3", "2024-01-05"]
)
def test_a_block_keeps_its_name(own, name):
    (block,) = scenario(*own(f"blocks:\n  - {{name: {name}, trials: 020}}")).blocks
    assert (block.name, block.trials) == (name, 20)


@pytest.mark.parametrize("name", ["off", "true", "010", "1.10", "1e3"])
def test_so_does_one_typed_on_the_command_line(name):
    assert scenario(f"scenario.blocks=[{{name:{name},trials:5}}]").blocks[0].name == name


@given(st.integers(0, 10**9), st.integers(0, 3))
def test_leading_zeros_change_no_number(number, zeros):
    assert yaml.load(f"n: {'0' * zeros}{number}", _Loader) == {"n": number}


@pytest.mark.parametrize("count", ["1:30", "0x10", "2.000"])
def test_a_count_with_two_readings_is_refused(own, count):
    with pytest.raises(InputError, match=f"whole number.*{count}"):
        scenario(*own(f"trials: {count}"))


@pytest.mark.parametrize("setting", ["people=2.000", "people=500,2.000", "scenario.trials=1.000"])
def test_so_is_a_typed_one(setting):
    with pytest.raises(InputError, match=r"whole number.*\.000"):
        scenario(setting)


def test_yes_is_still_a_flag_and_a_byte_order_mark_is_no_matter(own):
    text = "# @package _global_\nscenario:\n  blocks: [{name: a}, {name: b, carry_on: yes, solo: no}]"
    second = scenario(*own(text, encoding="utf-8-sig")).blocks[1]
    assert second.carry_on and not second.solo


@pytest.mark.parametrize(
    "twice",
    [
        ("ai.accuracy=0.6,0.7", "ai.accuracy=0.9"),
        (["policy=fixed"], "policy=silent"),
        ("policy=fixed,dynamic", {"policy": "silent"}),
        ("+ai.accuracy=0.6", "~ai.accuracy"),
        ("--config-dir=a", ["-cd", "b"]),
        ("scenario=ding2025", "scenario.blocks.0.trials=5,6", "scenario.blocks.solo.trials=7"),
    ],
)
def test_a_setting_with_two_values_is_refused(twice):
    with pytest.raises(InputError, match=r"set twice|the same setting"):
        scenario(*twice)


def test_nor_may_a_file_set_one_twice(own):
    with pytest.raises(InputError, match="trials is set twice"):
        scenario(*own("trials: 5\ntrials: 6"))


def test_the_same_value_twice_is_harmless():
    assert scenario("scenario.trials=7", "scenario.trials=7").trials == 7


def test_a_dict_may_replace_one_value():
    assert scenario("scenario.trials=7", {"scenario.trials": 9}).trials == 9


def reliance(*overrides):
    return run(*overrides, people=300, seed=1).blocks.reliance.tolist()


def test_a_typed_payoff_is_in_the_scenarios_points():
    usual, dear, ruinous = reliance("scenario.payoffs.rely_wrong=-30,-300,-30000")
    assert [usual] == reliance() and usual > dear > ruinous and ruinous < 0.02


def test_and_so_is_one_that_a_file_changes(own):
    typed = reliance("scenario.payoffs.rely_wrong=-300")
    assert reliance(*own("payoffs: {rely_wrong: -300}")) == typed
    assert (
        reliance(*own("# @package _global_\nscenario: {payoffs: {rely_wrong: -300}}", "experiment")) == typed
    )


def test_one_blocks_payoffs_leave_the_others_alone(own):
    first, second = reliance(*own("blocks: [{name: a}, {name: b, payoffs: {rely_wrong: -3000}}]"))
    assert [first] == reliance() and second < 0.1


def test_another_unit_changes_nothing_once_it_is_stated(own):
    cents = "{rely_right: 3000, rely_wrong: -3000, self_right: 1000, self_wrong: -1000, takeover: 0}"
    usual = pytest.approx(reliance(), abs=1e-4)
    assert reliance(*own(f"payoffs: {cents}")) == usual
    assert reliance(*own(f"blocks: [{{payoffs: {cents}}}]")) == usual
    for stakes in (8000, "own"):
        assert reliance(f"scenario.payoffs={cents}", f"scenario.stakes={stakes}") == usual


def test_the_unit_is_part_of_a_cells_identity():
    assert len(set(reliance("scenario.stakes=8,80,800"))) == 3


@pytest.mark.parametrize(
    ("remark", "encoding"), [("plain", "utf-16"), ("plain", "utf-16-le"), ("café", "cp1252")]
)
def test_a_file_in_another_encoding_is_named(own, tmp_path, remark, encoding):
    chosen = own(f"# {remark}\nmodel: fixed", "policy", encoding)
    for settings in (chosen, [f"policy={tmp_path / 'policy/own.yaml'}"]):
        with pytest.raises(InputError, match=r"own\.yaml is not UTF-8"):
            scenario(*settings)


@pytest.mark.parametrize(
    ("group", "text", "nested"),
    [
        ("scenario", "payoffs.rely_right: 5", "payoffs: {rely_right: VALUE}"),
        ("scenario", "blocks: [{ai.accuracy: 0.6}]", "ai: {accuracy: VALUE}"),
        ("human", "model: rw\nbeta0.shift: 1", "beta0: {shift: VALUE}"),
        ("population", "covariates.age: 30", "covariates: {age: VALUE}"),
        ("population", "covariates: {age: 30}\neffects: {beta0.age: 1}", "beta0: {age: VALUE}"),
    ],
)
def test_a_dotted_key_at_any_depth_is_shown_nested(own, group, text, nested):
    with pytest.raises(InputError, match=nested):
        scenario(*own(text, group))
