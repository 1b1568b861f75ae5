import shlex
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from every_model import EXAMPLES
from hypothesis import example, given, settings
from hypothesis import strategies as st

from trustsim.agents.parameters import Parameter
from trustsim.sim import InputError, explore, generate, run
from trustsim.sim.workflows import request_for
from trustsim.sim.workflows.explore import charts
from trustsim.sim.workflows.explore.sliders import stops
from trustsim.sim.workflows.explore.view import Explorer

FIT = Path(__file__).parents[2] / "io" / "folders" / "format_1" / "fit"


def opened(*overrides, address=""):
    return Explorer(request_for("explore", ["people=50", *overrides]), address)


def act(explorer, action, key, value):
    return explorer.handle({"action": action, "key": key, "value": value})


def sliders(view):
    return {slider["key"]: slider for group in view["groups"] for slider in group["sliders"]}


def assert_command_repeats(view):
    assert view["refusals"] == {}
    result = run(*shlex.split(view["command"])[2:])
    for chart in view["charts"]:
        assert chart["mean"] == f"{result.summary[chart['name']][0]:.3f}"
        assert chart["lines"][-1]["path"] == charts.path(result.by_trial[chart["name"]], len(result.by_trial))


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e9), st.floats(0, 1), st.booleans())
def test_stops_are_legal_and_span_the_bounds(low, width, share, is_open):
    parameter = Parameter("", low + share * width, low, low + width, open_high=is_open)
    values = stops(parameter)
    assert values[0] == low and parameter.limits[1] >= values[-1] and (is_open or values[-1] == low + width)
    assert (np.diff(values) > 0).all() and len(values) < 600


def test_items_and_a_shift_are_shown_as_run_has_them():
    view = act(opened("scenario.items=20", "human.beta0={shift:1}"), "type", "ai.accuracy", "0.7")
    assert_command_repeats(view)
    usual = act(opened(), "type", "ai.accuracy", "0.7")
    medians = [float(sliders(each)["human.beta0"]["median"]) for each in (view, usual)]
    assert medians[0] - medians[1] == pytest.approx(1, abs=0.01)


def test_every_choice_runs_and_its_command_repeats_it():
    explorer = opened("ai.accuracy=0.7", "human.alpha=0.2")
    for group in explorer.view()["groups"]:
        for choice in group["choices"]:
            view = act(explorer, "choose", group["name"], choice["value"])
            assert choice["meaning"].endswith(".") and "Your own" not in choice["meaning"]
            if view["refusals"]:
                assert choice["value"] in ("detector", "combine", "tailored"), view["refusals"]
            else:
                assert_command_repeats(view)
        act(explorer, "choose", group["name"], group["chosen"])


@pytest.mark.parametrize(
    "overrides",
    [
        ["+experiment=trust_repair"],
        ["scenario=ding2025", "scenario.trials=9", f"policy={EXAMPLES / 'humble_policy.py'}"],
    ],
)
def test_every_live_slider_runs_at_both_ends_and_an_idle_one_is_refused(overrides):
    explorer = opened(*overrides)
    start = explorer.view()
    assert_command_repeats(start)
    for key, slider in sliders(start).items():
        for position in (0, slider["last"]):
            error = act(explorer, "slide", key, position)["refusals"].get(key, "")
            assert "no effect" in error if slider["idle"] else error == ""
        act(explorer, "type", key, "")


def test_settings_wait_for_a_choice_that_has_a_use_for_them():
    explorer = opened("policy=dynamic", "policy.threshold=0.7", "ai.auroc=0.8")
    before = act(explorer, "type", "human.heed", "0.5")["command"]
    view = act(explorer, "choose", "policy", "silent")
    assert view["command"] == "trustsim run policy=silent people=50 seed=1"
    assert len(view["aside"]) == 3
    assert "never reads the AI's confidence" in sliders(view)["ai.auroc"]["idle"]
    assert act(explorer, "choose", "policy", "dynamic")["command"] == before

    act(explorer, "choose", "ai", "classifier")
    act(explorer, "type", "ai.accuracy", "0.1")
    assert "ai.accuracy=0.1 (it must be in" in str(act(explorer, "choose", "ai", "mbm_solver")["aside"])


def test_an_advisers_auroc_follows_its_accuracy_until_it_is_moved():
    explorer = opened("scenario=advice", "policy=transparent")
    view = act(explorer, "type", "ai.accuracy", "0.6")
    assert_command_repeats(view)
    assert "auroc" not in view["command"] and sliders(view)["ai.auroc"]["value"] == ""
    assert "ai.auroc=0.6" in act(explorer, "type", "ai.auroc", "0.6")["command"]
    assert act(explorer, "type", "ai.auroc", "0.9")["refusals"].keys() == {"ai.auroc"}


def test_files_named_at_the_start_survive_a_visit_to_another_choice(tmp_path):
    (tmp_path / "ai.csv").write_text("correct,confidence\n" + "1,0.9\n0,0.6\n1,0.7\n" * 20)
    generate("scenario=advice", "scenario.trials=6", people=3, seed=1, out=tmp_path / "study")
    for group, other, start in [
        ("ai", "classifier", ["ai=replay", f"ai.data={tmp_path / 'ai.csv'}"]),
        ("scenario", "mbm", ["scenario=recorded", f"scenario.data={tmp_path / 'study' / 'trials.csv'}"]),
        ("population", "wide", [f"population={FIT}", "population.draw=1"]),
    ]:
        explorer = opened(*start)
        before = explorer.view()
        assert_command_repeats(act(explorer, "choose", group, other))
        after = act(explorer, "choose", group, start[0].partition("=")[2])
        assert (after["command"], after["charts"]) == (before["command"], before["charts"])


def test_people_and_their_model_follow_each_other():
    explorer = opened(f"population={FIT}")
    groups = act(explorer, "choose", "population", "empirical")["groups"]
    assert {group["name"]: group["chosen"] for group in groups}["human"] == "judge"
    assert "empirical" not in act(explorer, "choose", "human", "rw")["command"]
    view = act(explorer, "choose", "population", str(FIT))
    assert view["refusals"] == {} and view["charts"] == opened(f"population={FIT}").view()["charts"]


@pytest.mark.parametrize(
    ("start", "key"),
    [
        ("human.beta0={dist:normal,mean:0,sd:2}", "human.beta0"),
        ("population.beta0.sd=2", "human.beta0"),
        ("human.accuracy=0.7", "human.accuracy"),
    ],
)
def test_reset_restores_what_was_given_at_the_start(start, key):
    explorer = opened(start)
    before = explorer.view()
    assert_command_repeats(act(explorer, "type", key, "0.8"))
    assert act(explorer, "type", key, "") == before | {"revision": 2}


def test_the_address_holds_the_whole_state():
    explorer = opened()
    act(explorer, "choose", "policy", "dynamic")
    act(explorer, "type", "policy.threshold", "0.123456789")
    act(explorer, "pin", "pin", "now")
    act(explorer, "choose", "policy", "silent")
    act(explorer, "type", "person", "7")
    view = act(explorer, "step", "trial", 12)
    assert "policy.threshold=0.123456789" in view["baseline"]
    assert opened(address=view["address"]).view() == view | {"revision": 0}


@pytest.mark.parametrize("prefix", ["", "baseline."])
def test_a_link_loads_nothing_that_was_not_named_at_the_start(prefix, tmp_path):
    file, ran = tmp_path / "mine.py", tmp_path / "ran"
    file.write_text(f"open({str(ran)!r}, 'w').close()")
    start = opened().view()
    keys = ("policy", "policy.model", "scenario.task", "ai.data", "out", "+experiment")
    for link in (*({key: file} for key in keys), {"population": FIT}, {"ai.bias": "${ai.accuracy}"}):
        view = opened(address=prefix + urlencode(link)).view()
        assert "cannot be" in view["refusals"]["The address"]
        assert view == start | {"refusals": view["refusals"]}
    view = opened(address=f"{prefix}people=9&{prefix}ai.data=0&{prefix}scenario.trials=99999").view()
    assert (view["baseline"] or view["command"]) == start["command"]
    assert not ran.exists()


def test_a_per_point_slider_starts_where_the_people_are():
    shown = sliders(opened("scenario=images", "population=ding2025", "population.beta1=0.18").view())
    assert float(shown["human.beta1"]["value"]) == pytest.approx(0.18 * 80 / 6)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (("type", "ai.accuracy", 1.5), "out of bounds"),
        (("type", "ai.accuracy", "0,7"), "a number in [0.2, 1]"),
        (("type", "ai.accuracy", "90%"), "a number in [0.2, 1]"),
        *((("type", "scenario.trials", text), "[1, 10000]") for text in ("0", "10001", "1e13", "2.000")),
        (("choose", "policy", str(EXAMPLES / "humble_policy.py")), "policy cannot be"),
        (("type", "person", 51), "from 1 to 50"),
    ],
)
def test_a_bad_change_says_why_and_changes_nothing(event, message):
    explorer = opened()
    before, after = explorer.view(), act(explorer, *event)
    assert message in after["refusals"][event[1]]
    assert after == before | {"refusals": after["refusals"], "revision": 1}
    assert act(explorer, "step", "trial", 2)["refusals"] == after["refusals"]
    assert act(explorer, "dismiss", event[1], "")["refusals"] == {}


def test_the_followed_person_is_that_person_of_the_run():
    explorer = opened("scenario=ding2025", "scenario.trials=5")
    assert dict(explorer.view()["follow"]["story"])["AI"].startswith("none")
    act(explorer, "type", "person", 7)
    follow = act(explorer, "step", "trial", 12)["follow"]
    trials = run(*shlex.split(explorer.view()["command"])[2:], record="trials").trials
    row = trials.set_index(["person", "trial"]).loc[7, 12]
    assert dict(follow["story"])["Trust afterwards"].startswith(f"{row.trust:.2f}")
    assert [line.rpartition(": ")[2] for line in follow["memory"]] == [f"{row.sigma_ai:.3g}"]
    assert [ball["end"] == [0, 0] for ball in follow["balls"]] == [ball["first"] for ball in follow["balls"]]


@pytest.mark.parametrize("start", ["scenario=triage", "scenario=advice ai=mbm_solver", "policy=handover"])
def test_following_shows_the_answers_and_marks_the_errors(start):
    explorer = opened(*start.split())
    trials = run(*shlex.split(explorer.view()["command"])[2:], record="trials").trials.query("person == 1")
    row = trials[trials.human_correct != trials.ai_correct].iloc[0]
    follow = act(explorer, "step", "trial", row.trial)["follow"]
    story, events = dict(follow["story"]), {each["text"]: each["path"] for each in follow["chart"]["events"]}
    for line, event, answer, correct in [
        ("Person's answer", "person wrong", "initial_answer", "human_correct"),
        ("AI's answer", "AI wrong", "ai_answer", "ai_correct"),
        ("Final answer", "final wrong", "final_answer", "team_correct"),
    ]:
        assert ("right" if row[correct] else "wrong") in story[line]
        assert answer not in row or story[line].startswith(f"“{row[answer]}”")
        assert events[event].count("M") == (trials[correct] == 0).sum()
    if "handed_over" in row:
        assert events["relied"].count("M") + events["AI decided"].count("M") == trials.relied.sum()
    else:
        assert (
            events["switched to AI"].count("M")
            == (trials.final_answer != trials.initial_answer)[trials.relied == 1].sum()
        )
        assert all(ball["first"] == (str(ball["label"]) == row.true_answer) for ball in follow["balls"])


@pytest.mark.parametrize("human", ["bayes", "judge"])
def test_a_persons_panel_names_no_state_by_its_key(human):
    follow = opened("scenario=advice", f"human={human}").view()["follow"]
    text = " ".join([*follow["memory"], *(" ".join(line) for line in follow["story"])])
    assert follow["memory"] and "_" not in text and "P(" not in text


@pytest.mark.parametrize("scenario", ["advice", "mbm"])
def test_accuracy_is_a_slider_and_a_start(scenario):
    explorer = opened(f"scenario={scenario}")
    act(explorer, "type", "human.sigma_h", "0.5")
    moved = act(explorer, "type", "human.accuracy", "0.7")
    started = opened(f"scenario={scenario}", "human.accuracy=0.7").view()
    assert_command_repeats(moved)
    assert moved["charts"] == started["charts"]
    assert float(moved["alone"]["human"]) == pytest.approx(0.7, abs=4 * np.sqrt(0.21 / 5000))
    assert sliders(moved)["human.sigma_h"]["idle"] and sliders(started)["human.sigma_h"]["idle"]
    assert "human.sigma_h=0.5" in act(explorer, "type", "human.accuracy", "")["command"]


def test_feedback_and_the_number_of_answers_can_be_changed():
    explorer = opened("scenario=advice")
    act(explorer, "choose", "scenario.feedback", "never")
    act(explorer, "type", "scenario.options", "4")
    view = act(explorer, "type", "ai.accuracy", "0.4")
    assert_command_repeats(view)
    settings = "scenario.feedback=never", "scenario.options=4", "ai.accuracy=0.4"
    assert view["charts"] == opened("scenario=advice", *settings).view()["charts"]
    assert view["charts"] == opened("scenario=advice", address=view["address"]).view()["charts"]
    assert (view["feedback"]["chosen"], sliders(view)["scenario.options"]["value"]) == ("never", "4")
    assert act(explorer, "choose", "scenario.feedback", "${ai.accuracy}")["refusals"]
    assert sliders(act(explorer, "choose", "scenario", "triage"))["scenario.options"]["idle"]


def test_a_slider_with_no_default_is_sent_only_once_moved():
    explorer, key = opened("scenario=triage", "policy=handover"), "policy.positive_threshold"
    assert key not in explorer.view()["command"] and sliders(explorer.view())[key]["value"] == ""
    assert f"{key}=0.3" in act(explorer, "type", key, "0.3")["command"]
    view = act(explorer, "choose", "scenario", "advice")
    assert sliders(view)[key]["idle"] and key not in view["command"]


ROUTES = st.lists(
    st.tuples(st.just("human"), st.sampled_from(["judge", "bayes"]))
    | st.tuples(st.just("population"), st.sampled_from(["wide", "empirical", "ding2025"]))
    | st.tuples(st.just("scenario"), st.sampled_from(["mbm", "advice"])),
    max_size=4,
)


@settings(max_examples=10, deadline=None)
@example([("population", "wide")])
@given(ROUTES)
@pytest.mark.slow
def test_the_same_menus_give_the_same_people_by_any_route(route):
    direct = act(opened(), "choose", "human", "judge")
    explorer, menus = opened(), {group["name"]: group["chosen"] for group in direct["groups"]}
    for group, name in [*route, *((group, menus[group]) for group in ("scenario", "human", "population"))]:
        view = act(explorer, "choose", group, name)
    assert {group["name"]: group["chosen"] for group in view["groups"]} == menus
    assert view["charts"] == direct["charts"]


def test_a_sweep_is_refused():
    with pytest.raises(InputError, match="one condition"):
        explore("ai.accuracy=0.6,0.8")
