import hydra
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from trustsim.sim import InputError, each, run
from trustsim.sim.config.groups import Groups
from trustsim.sim.config.overrides import read_value
from trustsim.sim.io.folders.provenance import make_manifest
from trustsim.sim.workflows import request_for

SMALL = {"people": 20, "seed": 0}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return f"--config-dir={folder}"


@given(st.integers(-500, 500), st.integers(1, 60), st.integers(1, 99), st.sampled_from([10, 100, 1000]))
def test_float_ranges_are_clean_and_leave_out_their_stop(start, count, step, scale):
    text = f"range({start / scale},{(start + count * step) / scale},{step / scale})"
    assert read_value("key", text).values == tuple((start + k * step) / scale for k in range(count))


@pytest.mark.parametrize("group", ["scenario", "human", "population", "ai", "policy", "experiment"])
def test_every_shipped_choice_runs(group):
    summary = run(f"{group}=glob(*,exclude=replay)", SMALL).summary
    need_more = ("replay", "recorded", "combine", "tailored")  # a table, or a first answer
    left_out = (*need_more, "estimation", "estimator", "estimators", "reviser", "averager")
    assert summary[group].tolist() == [name for name in Groups().choices(group) if name not in left_out]
    assert summary.team_accuracy.between(0.5, 1).all()


def test_a_key_that_only_some_choices_have_neither_duplicates_nor_refuses():
    summary = run("-m", "policy=silent,fixed", "policy.threshold=0.3,0.7", SMALL).summary
    assert summary.policy.tolist() == ["silent", "fixed", "fixed"]
    np.testing.assert_array_equal(summary["policy.threshold"], [np.nan, 0.3, 0.7])
    assert summary.columns[2] == "human_accuracy"


def test_strings_dicts_and_keywords_agree():
    typed = run("ai.accuracy=0.6,0.8", "people=20", "seed=0").summary
    assert_frame_equal(typed, run({"ai.accuracy": "0.6,0.8"}, SMALL).summary)
    assert_frame_equal(typed, run({"ai.accuracy": each(np.array([0.6, 0.8]))}, **SMALL).summary)
    assert_frame_equal(typed, run(["ai.accuracy=0.6,0.8", "++people=20", "seed=0"]).summary)


def test_interpolation_follows_each_cell_and_sees_defaults():
    overrides = ("human.sigma_h=0.2,0.5", "human.sigma_m=${human.sigma_h}", "human.beta0=${human.letdown}")
    people = run(*overrides, SMALL, record="people").people
    assert (people.sigma_m == people["human.sigma_h"]).all()
    assert (people.beta0 == 2).all()
    own = run("+level=0.2,0.5", "human.sigma_h=${level}", SMALL, record="people").people
    assert (own.sigma_h == own.level).all()


def test_a_typed_value_replaces_a_distribution_whole():
    people = run("human.sigma_h={dist:uniform,low:0.1,high:0.2}", SMALL, record="people").people
    assert people.sigma_h.between(0.1, 0.2).all()


def test_a_scenario_sets_defaults_that_yield_to_what_is_typed():
    choices = run("scenario=images", "ai=unaware", SMALL).config["choices"]
    assert (choices["population"], choices["ai"], choices["policy"]) == ("warmsley", "unaware", "dynamic")


@pytest.mark.parametrize(
    ("settings", "kind", "used", "replaced"),
    [
        ("scenario=estimation human.noise=5", "human", "noise", "relative_noise"),
        ("scenario=estimation population.noise=5", "human", "noise", "relative_noise"),
        ("scenario=estimation", "human", "relative_noise", "noise"),
        ("ai.noise=0.3", "ai", "noise", "accuracy"),
        ("human.accuracy=0.7", "human", "accuracy", "sigma_h"),
    ],
)
def test_a_results_config_shows_no_value_that_another_replaced(settings, kind, used, replaced):
    shown = make_manifest(request_for("run", settings.split()))[kind]
    assert used in shown and replaced not in shown


def test_a_typed_beta1_is_taken_as_it_is_and_a_populations_is_rescaled():
    assert (
        run("scenario=images", "human.beta1=0.5", SMALL, record="people").people.beta1.tolist() == [0.5] * 20
    )
    people = run("scenario=images", "population=table4", seed=0, record="people").people
    assert people.beta1[0] == pytest.approx(0.1853 * 80 / 6)


def test_a_users_own_yaml(tmp_path):
    flag = write(
        tmp_path,
        {
            "policy/eager.yaml": "defaults: [fixed]\nthreshold: 0.9\n",
            "scenario/switch.yaml": "blocks:\n- {name: quiet}\n"
            "- {name: loud, policy: eager, carry_on: true}\n",
            "experiment/mine.yaml": "# @package _global_\n"
            "defaults:\n- override /scenario: switch\npeople: 7\n"
            "hydra:\n  sweeper:\n    params:\n      ai.accuracy: 0.6,0.7\n",
        },
    )
    result = run(flag, "+experiment=mine", seed=0, record="people")
    assert len(result.people) == 14
    assert result.blocks.signal_rate.tolist() == [0, 1, 0, 1]
    assert (result.blocks.ask_rate[1::2] > 0.5).all()


def test_a_blocks_setting_sweeps_by_name():
    key = "scenario.blocks.fault.ai.accuracy"
    blocks = run("+experiment=trust_repair", {key: "0.3,0.7"}, people=2000, seed=0).blocks
    fault = blocks[blocks.block == "fault"]
    assert (abs(fault.ai_accuracy - fault[key]) < 4 * fault.ai_accuracy_se).all()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"policy/fixed.yaml": "model: fixed", "policy/mine.yaml": "model: fixed"}, "name of a built-in"),
        ({"policy/mine.yaml": "model: fixed\ntreshold: 0.2"}, "Did you mean policy.threshold"),
        ({"policy/mine.yaml": "threshold: 0.2"}, "policy.model is not set"),
        ({"policy/mine.yaml": "model: [fixed"}, "mine"),
    ],
)
def test_faulty_yaml(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        run(write(tmp_path, files), "policy=mine")


def test_it_runs_inside_a_callers_hydra_app(tmp_path):
    with hydra.initialize_config_dir(str(tmp_path), version_base=None):
        assert (
            len(run(write(tmp_path, {"policy/mine.yaml": "model: cue"}), "policy=mine", SMALL).summary) == 1
        )


def test_a_commands_default_yields_to_an_experiment(tmp_path):
    flag = write(
        tmp_path, {"experiment/few.yaml": "# @package _global_\ndefaults:\n- override /population: table4"}
    )
    assert "population" not in request_for("recover", [flag, "+experiment=few"]).typed
    assert request_for("recover", ["+experiment=trust_repair"]).typed["population"] == "wide"


@pytest.mark.parametrize("group", sorted(Groups().names))
def test_our_files_compose_the_same_without_hydras_own_settings(group, tmp_path):
    quick, in_full = Groups(), Groups(tmp_path)
    # The members of these two set other groups too.
    for name in quick.choices(group)[: None if group in ("scenario", "experiment") else 1]:
        assert repr(quick.compose({group: name})) == repr(in_full.compose({group: name}))
