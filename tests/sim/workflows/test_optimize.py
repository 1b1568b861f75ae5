import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import InputError, compare, load, optimize, run, sensitivity
from trustsim.sim.workflows.optimize.goals import Axis
from trustsim.sim.workflows.optimize.search import on_front

QUICK = ("scenario=images", "seed=1", "people=500", "cautious=false", "fresh_people=4000", "rounds=8")


def test_the_winner_is_as_good_as_the_best_of_a_fine_grid():
    result = optimize(*QUICK, "policy=fixed", "costs.ask=0.3")
    grid = run(*QUICK[:3], "policy=fixed", "costs.ask=0.3", "policy.threshold=range(0,1,0.01)").summary
    best = result.best.iloc[0]
    assert best.in_search >= grid.value.max() - 0.2 * grid.value_se.max()
    assert abs(best["policy.threshold"] - grid["policy.threshold"][grid.value.idxmax()]) < 0.15


def test_a_binding_constraint_is_reached_and_kept_on_fresh_people():
    # `random` asks at its own rate, so the answer is known.
    best = optimize(
        *QUICK, "policy=random", "metric=ask_rate", "goal=max", "at_most.ask_rate=0.15"
    ).best.iloc[0]
    error = np.sqrt(0.15 * 0.85 / (500 * 50))
    assert 0.15 - 6 * error < best["policy.rate"] < 0.15
    assert best.constraints == "met"
    assert best.ask_rate != best.in_search
    assert best.gain_lo < best["policy.rate"] - 0.2 < best.gain_hi


def test_winners_are_scored_on_other_people():
    # A setting that changes only the noise: what the search gains by luck is gone on fresh people.
    lucky = ("policy=silent", "ai.error_correlation=interval(-1,1)", "metric=ai_accuracy")
    best = optimize(*QUICK, *lucky, people=4).best.iloc[0]
    assert best.in_search > 0.81
    assert best.ai_accuracy == pytest.approx(0.8, abs=3 * best.ai_accuracy_se)


def test_impossible_constraints_are_reported_as_missed():
    result = optimize(*QUICK, "policy=fixed", "at_most.ask_rate=0.01", "at_least.team_accuracy=0.99")
    assert result.best.constraints[0] == "missed"
    assert "nothing was found" in result.notes[0]


def test_each_policy_is_tuned_apart(tmp_path, cli):
    done = cli(
        "optimize", *QUICK[:-1], "rounds=3", "policy=silent,fixed,cue", "policy.mistakes=2", "out=tuned"
    )
    assert done.returncode == 0, done.stderr
    result = load(tmp_path / "tuned")
    best = result.best.set_index("condition")
    assert "policy.mistakes" not in best and best["policy.window"]["policy=cue"] % 1 == 0
    assert best.gain["policy=silent"] == 0 and best.gain_lo["policy=fixed"] > 0
    assert "policy=fixed leads on value" in done.stdout
    front = result.front.query("condition == 'policy=fixed'")
    assert len(front) > 5 and front.effort.is_monotonic_increasing
    again = compare(
        *QUICK[:2],
        "policy.mistakes=2",
        conditions=tmp_path / "tuned/winners.csv",
        robustness=False,
        cautious=False,
    )
    assert list(again.summary.condition) == ["policy=silent", "tuned policy=fixed", "tuned policy=cue"]
    assert (abs(again.summary.value - result.best.value) < 4 * result.best.value_se).all()
    assert (tmp_path / "tuned" / "figures" / "front.png").exists()


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=12),
    st.lists(st.sampled_from([-1, 1]), min_size=2, max_size=2),
)
def test_the_front_is_what_nothing_beats(merits, signs):
    front = on_front(pd.DataFrame(merits, columns=["x", "y"]) * signs, *map(Axis, "xy", signs))
    unbeaten = {p for p in merits if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in merits)}
    assert list((front * signs).itertuples(index=False, name=None)) == sorted(unbeaten, reverse=True)


def test_settings_keep_only_the_digits_that_matter():
    ranges = "ai.accuracy=interval(0.7,0.95)", "policy.threshold=interval(0,1)"
    result = optimize(*QUICK, "policy=fixed", *ranges, "metric=ai_accuracy")
    best = result.best.iloc[0]
    assert best["ai.accuracy"] == 0.95
    assert best["policy.threshold"] == round(best["policy.threshold"], 1)
    assert re.search("policy.threshold [^.]*no difference[^.]*ai_accuracy, anywhere", result.notes[0])
    assert "ai.accuracy makes no" not in result.notes[0]


def test_a_setting_is_said_to_change_nothing_just_where_it_does_not():
    # A detector that answers positive is at least half sure, so any lower bar is never met.
    ranges = "policy.threshold=0.8", "policy.positive_threshold=interval(0,1)", "metric=handover_rate"
    result = optimize("scenario=triage", "policy=handover", *ranges, *QUICK[1:], "draws=0")
    assert re.search(r"no difference[^.]*handover_rate[^.]* 0 to 0\.5\b", result.notes[0])


def test_conditions_that_hand_over_or_not_share_one_workload_and_their_members():
    result = optimize("scenario=triage", "policy=transparent,handover", *QUICK[1:-1], rounds=1, draws=0)
    assert list(result.headline.condition[2:]) == ["person alone", "AI alone"]
    assert result.best.effort[0] == 1 and result.best.effort[1] == pytest.approx(result.best.ask_rate[1])


def test_each_conditions_costs_and_members_are_stated():
    result = optimize(*QUICK, "policy=fixed", "costs.ask=0.1,0.4", "ai.accuracy=0.6,0.9", rounds=1)
    assert len(result.notes) <= 3  # the rest is for the page
    assert all(result.report.html.count(f"less {cost} for each ask") == 1 for cost in (0.1, 0.4))
    machines = result.alone.query("member == 'AI alone'")
    np.testing.assert_allclose(machines.value, result.best.ai_accuracy)
    assert result.headline.condition.str.contains("alone").sum() == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("policy=silent", "nothing to tune"),
        ("policy=fixed policy.threshold=0.4", "nothing to tune"),
        ("policy=fixed metric=valu", "Did you mean value"),
        ("policy=fixed at_most.asks=0.1", "at_most cannot be 'asks'"),
        ("policy=fixed at_most.ask_rate=low", "must be one number"),
        ("policy=fixed policy.threshold=interval(0,2)", "within"),
        ("human.accuracy=interval(0.05,0.9)", r"interval\(0.05,0.9\) is not possible"),
        ("policy=fixed policy.step=interval(0,1)", "no effect"),
        ("policy=dynamic policy.threshold=range(0,1,0.01)", "each tuned apart"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        optimize(*arguments.split())


@pytest.mark.parametrize(
    ("command", "design"), [(sensitivity, {}), (compare, {"design": "lhs"}), (run, {"design": "sobol"})]
)
def test_a_range_that_the_scenario_rules_out_is_refused_wherever_its_points_fall(command, design):
    with pytest.raises(InputError, match=r"interval\(0.08,0.9\) is not possible.*0.082 to 1"):
        command("human.accuracy=interval(0.08,0.9)", design, samples=16, seed=1)


def test_an_error_in_mid_search_reaches_the_user(monkeypatch):
    def refuse(*_):
        raise InputError("this candidate cannot be run")

    monkeypatch.setattr("trustsim.sim.workflows.optimize.search.evaluate", refuse)
    with pytest.raises(InputError, match="this candidate"):
        optimize(*QUICK, "policy=fixed")
