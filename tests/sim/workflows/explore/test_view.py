import shlex

import numpy as np
import pytest
from every_model import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

from trustsim.agents.parameters import Parameter
from trustsim.sim import InputError, explore, run
from trustsim.sim.workflows import request_for
from trustsim.sim.workflows.explore import charts
from trustsim.sim.workflows.explore.sliders import stops
from trustsim.sim.workflows.explore.view import Explorer


def opened(*overrides):
    return Explorer(request_for("explore", ["people=50", *overrides]))


def act(explorer, action, key, value):
    return explorer.handle({"action": action, "key": key, "value": value})


def sliders(view):
    return {slider["key"]: slider for group in view["groups"] for slider in group["sliders"]}


def assert_command_repeats(view):
    assert view["error"] == ""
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


def test_every_choice_runs_and_its_command_repeats_it():
    explorer = opened("ai.accuracy=0.7", "human.alpha=0.2")
    for group in explorer.view()["groups"]:
        for choice in group["choices"]:
            view = act(explorer, "choose", group["name"], choice["value"])
            if "ai.data is needed" not in view["error"]:
                assert_command_repeats(view)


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
            error = act(explorer, "slide", key, position)["error"]
            assert "no effect" in error if slider["idle"] else error == ""
        act(explorer, "type", key, None)


def test_settings_carry_over_only_where_they_have_a_use():
    explorer = opened("policy=dynamic", "policy.threshold=0.7", "policy.step=0.1", "ai.auroc=0.8")
    command = act(explorer, "choose", "policy", "fixed")["command"]
    assert command == "trustsim run policy=fixed policy.threshold=0.7 ai.auroc=0.8 people=50 seed=1"
    view = act(explorer, "choose", "policy", "silent")
    assert view["command"] == "trustsim run policy=silent people=50 seed=1"
    assert "never reads the AI's confidence" in sliders(view)["ai.auroc"]["idle"]


def test_a_per_point_slider_starts_where_the_people_are():
    shown = sliders(opened("scenario=images", "population=ding2025", "population.beta1=0.18").view())
    assert float(shown["human.beta1"]["value"]) == pytest.approx(0.18 * 80 / 6)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (("type", "ai.accuracy", 1.5), "out of bounds"),
        (("type", "ai.accuracy", "0,7"), "must be a number"),
        (("type", "scenario.trials", 10**5), "Use trustsim run"),
        (("choose", "policy", str(EXAMPLES / "humble_policy.py")), "policy cannot be"),
        (("person", "", 51), "from 1 to 50"),
    ],
)
def test_a_bad_change_says_why_and_changes_nothing(event, message):
    explorer = opened()
    before, after = explorer.view(), act(explorer, *event)
    assert message in after["error"]
    assert after == before | {"error": after["error"], "revision": 1}


def test_the_followed_person_is_that_person_of_the_run():
    explorer = opened("scenario=ding2025", "scenario.trials=5")
    assert dict(explorer.view()["follow"]["story"])["AI"].startswith("none")
    act(explorer, "person", "", 7)
    follow = act(explorer, "trial", "", 12)["follow"]
    trials = run(*shlex.split(explorer.view()["command"])[2:], record="trials").trials
    row = trials.set_index(["person", "trial"]).loc[7, 12]
    assert dict(follow["story"])["Afterwards"] == f"trust {row.trust:.3g}, sigma_ai {row.sigma_ai:.3g}"
    assert [ball["end"] == [0, 0] for ball in follow["balls"]] == [ball["first"] for ball in follow["balls"]]


def test_a_sweep_is_refused():
    with pytest.raises(InputError, match="one condition"):
        explore("ai.accuracy=0.6,0.8")
