"""Advice that must hold for empirical people too, and intervals that cover what a fit assumed."""

import re
from pathlib import Path

import pandas as pd
import pytest

from trustsim.sim import compare, fit, generate, optimize, run, sensitivity
from trustsim.sim.config.plan import make_plan
from trustsim.sim.contrasts.empirical_people import EmpiricalRerun, rerun_with_empirical_people
from trustsim.sim.errors import InputError
from trustsim.sim.workflows import request_for

SMALL = ("seed=1", "people=500", "draws=10", "workers=1")
OLD_FIT = Path(__file__).parents[1] / "io/folders/format_1/fit"


def counterpart(arguments):
    request = request_for("compare", [*arguments.split(), "seed=1"])
    rerun = rerun_with_empirical_people(request, make_plan(request))
    return rerun.then(lambda empirical: make_plan(empirical, strict=False))


@pytest.mark.parametrize(
    ("given", "same"),
    [
        ("scenario=images", "scenario=images"),
        ("human=rw human.beta1=0.5 human.heed=0.2 policy=fixed", "policy=fixed"),
        ("human.accuracy=0.7,0.8", "human.accuracy=0.7,0.8"),
        ("population=table4", ""),
        ("+experiment=trust_repair", "+experiment=trust_repair ~human.forgetting"),
    ],
)
def test_ability_carries_over_and_the_papers_weights_do_not(given, same):
    people = ["people=21"] if "table4" in given else []
    typed = make_plan(request_for("compare", [*same.split(), *people, "human=judge", "seed=1"]))
    assert list(counterpart(given).work.ids) == list(typed.ids)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("human=bayes,rw", "differ in who the people are"),
        ("policy=fixed human.heed=0,1", "differ in human.heed"),
        ("scenario=ding2025 scenario.blocks.ai_60.human.beta1=0.1", "a block sets human.beta1"),
    ],
)
def test_a_request_without_a_counterpart_says_why(given, reason):
    rerun = counterpart(given)
    (caution,) = rerun.cautions
    assert rerun.work is None and reason in caution


@pytest.mark.parametrize("given", ["scenario=advice", f"population={OLD_FIT}", "cautious=false"])
def test_a_rerun_that_is_not_needed_is_no_cause_for_caution(given):
    rerun = counterpart(given)
    assert rerun.work is None and rerun.cautions == []


def test_a_step_that_refuses_its_input_stops_the_rerun_with_that_reason():
    def refuse(_):
        raise InputError("A cell failed.")

    stopped = EmpiricalRerun(1).then(refuse).then(pytest.fail)
    assert stopped.work is None and "A cell failed" in stopped.cautions[0]
    assert EmpiricalRerun.together([EmpiricalRerun(1), stopped]) == stopped
    assert EmpiricalRerun.together([EmpiricalRerun(1), EmpiricalRerun(2)]).then(sum).work == 3


def test_a_condition_is_the_best_only_if_both_populations_agree():
    settings = ("scenario=images", "policy=silent,fixed,dynamic", "robustness=false")
    both, alone = compare(*settings, *SMALL), compare(*settings, *SMALL[:2], cautious=False)
    for name in ("summary", "contrasts", "references", "who"):
        pd.testing.assert_frame_equal(both[name], alone[name])
    assert alone.verdict.best[0] == "policy=dynamic" and pd.isna(both.verdict.best[0])
    assert re.search("depends.*policy=dynamic[^,]*warmsley", both.verdict.verdict[2])

    direct = compare(*settings, *SMALL, "human=judge")
    theirs = both.populations.query("population == 'empirical' and condition != baseline")
    columns = ["condition", "metric", "difference", "lo", "hi"]
    pd.testing.assert_frame_equal(theirs[columns].reset_index(drop=True), direct.contrasts[columns])
    row = direct.contrasts.set_index(["condition", "metric"]).loc["policy=fixed", "team_accuracy"]
    assert row.fit_margin > 3 * row.monte_carlo_margin
    assert "the spread between studies" in direct.verdict.verdict[2]


def test_a_better_ai_is_better_for_both():
    verdict = compare("ai.accuracy=0.6,0.95", "robustness=false", *SMALL).verdict
    assert verdict.best[0] == "ai.accuracy=0.95"
    assert re.search("ding2025.*empirical.*alike", verdict.verdict[2])


def test_advice_without_empirical_people_says_so():
    notes = compare("policy=fixed", "human.heed=0,1", "people=50", "robustness=false").notes
    assert any(note.startswith("Empirical people were not run") for note in notes)


@pytest.fixture(scope="module")
def silent_pilot(tmp_path_factory):
    trials = generate("scenario=images", "policy=silent", "population=wide", people=30, seed=1).trials
    folder = tmp_path_factory.mktemp("pilot") / "fit"
    fit(data=trials, human="bayes", held_out=False, report=False, seed=1, workers=1, out=folder, sample=False)
    return folder


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.slow
def test_a_pilot_without_signals_cannot_show_that_asking_helps(silent_pilot, old):
    settings = ("scenario=images", "policy=silent,fixed", "robustness=false", "seed=1", "people=500")
    settings += (f"population={OLD_FIT if old else silent_pilot}",)
    assumed, open_ = (compare(*settings, draws=draws) for draws in (0, 30))
    assert assumed.contrasts.set_index("metric").lo["team_accuracy"] > 0
    assert open_.contrasts.set_index("metric").lo["team_accuracy"] < 0
    assert "hangs on human.heed," in open_.verdict.verdict[2]
    # A heed that the user states is no longer open.
    stated = compare(*settings, "human.heed=1", draws=30)
    assert stated.verdict.best[0] == "policy=fixed" and "human.heed" not in stated.verdict.verdict[2]


def test_a_tuned_gain_covers_what_the_pilot_left_open(silent_pilot):
    settings = ("scenario=images", "policy=silent,fixed", "rounds=2", "people=300", "fresh_people=1000")
    result = optimize(*settings, population=silent_pilot, draws=30, seed=1)
    assert not result.best.leads.any() and "empirical" not in result
    assert any("hangs on human.heed" in note for note in result.notes)


def test_tuned_settings_are_tried_on_empirical_people():
    settings = ("ai.accuracy=interval(0.7,0.95)", "rounds=2", "fresh_people=1000", *SMALL)
    agreed = optimize(*settings)
    assert agreed.best.empirical_agrees[0] and agreed.empirical.gain_lo[0] > 0
    direct = optimize(*settings, "human=judge").best
    assert agreed.empirical["own_best.ai.accuracy"][0] == direct["ai.accuracy"][0]
    limit = (agreed.best.reliance[0] + agreed.empirical.reliance[0]) / 2
    side = "at_least" if agreed.best.reliance[0] > limit else "at_most"
    split = optimize(*settings, f"{side}.reliance={limit}")
    assert (split.best.constraints[0], split.empirical.constraints[0]) == ("met", "missed")
    assert not split.best.empirical_agrees[0] and "depends on who" in split.notes[0]


def test_never_asking_removes_a_recorded_studys_signals():
    trials = generate("scenario=advice", "policy=transparent", people=20, seed=1).trials
    settings = ("scenario=recorded", {"scenario.data": trials}, "policy=recorded,silent", "people=200")
    result = compare(*settings, seed=1, draws=0, robustness=False)
    never = result.references.query("reference == 'never asking' and metric == 'team_accuracy'")
    assert list(never.reference_mean) == pytest.approx([result.summary.team_accuracy[1]] * 2)


def test_triage_is_judged_by_cost(tmp_path):
    result = compare("scenario=triage", "ai.threshold=0.2,0.5", "robustness=false", *SMALL)
    alone = result.references.query("reference == 'AI alone' and metric == 'value'").reference_mean
    assert list(alone) == pytest.approx(list(1 - result.summary.ai_expected_cost))
    indices = sensitivity(
        "scenario=triage", "ai.threshold=interval(0.1,0.9)", "ai.auroc=0.8,0.9", samples=16, people=20, seed=1
    ).indices
    assert indices.metric[0] == "expected_cost"
    run("scenario=triage", people=200, seed=1, out=tmp_path / "run")
    assert "errors cost" in (tmp_path / "run/report.html").read_text()
