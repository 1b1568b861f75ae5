"""Assurance, items, and the study to take away."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustsim.sim import InputError, generate, load, power, read_trials, run
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.records.recording import Recording
from trustsim.sim.workflows import request_for
from trustsim.sim.workflows.power.cautions import mostly_insurance
from trustsim.sim.workflows.power.job import PowerJob
from trustsim.sim.workflows.power.measures import measure
from trustsim.sim.workflows.power.outcomes import traced_by_trial, trial_outcomes
from trustsim.sim.workflows.power.preregistration import _without_local_folders

ADVICE = ("scenario=advice", "scenario.trials=20", "human.accuracy=0.62", "seed=1")
ITEMS = (*ADVICE, "draws=0", "scenario.items=choice(20)")


def margin(share, *studies):
    return 4 * np.sqrt(share * (1 - share) * sum(1 / count for count in studies))


def test_the_size_has_its_power_on_average_over_populations_that_are_run_apart():
    """The bias is typed, so the studies differ only by `population.draw`."""
    world = (*ADVICE[:3], "human.beta0=0", "human.hunch_weight=0", "ai.accuracy=0.7,0.76")
    needed = power(*world, seed=1, draws=40, studies=400, people=40).needed.iloc[0]
    size = int(needed.people_needed)
    people = run(*world, "population.draw=range(40)", people=20 * size, seed=2, record="people").people
    worse, better = (
        arm.team_accuracy.to_numpy().reshape(40, 2, 10, size) for _, arm in people.groupby("ai.accuracy")
    )
    test = stats.ttest_ind(better[:, 0], worse[:, 1], axis=-1, equal_var=False)
    assert abs(((test.pvalue < 0.05) & (test.statistic > 0)).mean() - 0.8) < margin(0.8, 400, 400)
    assert needed.optimistic < needed.typical < needed.pessimistic and needed.typical < size
    assert needed.to_recruit == 2 * size


def test_a_size_far_beyond_the_typical_studys_says_so():
    def caution(needed, smallest=None, **rerun):
        contrast = SimpleNamespace(options={"smallest_effect": smallest})
        test = {"people_needed": needed, "typical": 56, **rerun}
        return mostly_insurance(SimpleNamespace(hardest=test, contrasts=[contrast]))

    assert "only 56 people" in caution(2141) and "smallest_effect=" in caution(2141)
    assert not caution(120) and not caution(2141, smallest=0.03)
    # The typical size is then that of other people, who did not set the size.
    assert caution(2141, set_by="empirical") and not caution(2141, set_by="chosen")


def test_an_effect_of_either_sign_is_out_of_reach_until_the_smallest_of_interest_is_typed():
    settings = (*ADVICE, "scenario.feedback=never,always", "metric=reliance", "ai.accuracy=0.7", "draws=30")
    result = power(*settings, studies=120)
    needed = result.needed.iloc[0]
    assert needed.basis == "out of reach" and pd.isna(needed.people_needed) and needed.best_power < 0.8
    assert "No size up to 5,000" in result.notes[0]
    stated = f"This size gives {result.power.power[0]:.0%} power for the difference in reliance."
    assert stated in result.study.preregistration[0]
    smallest = result.detectable.set_index("first_people").smallest[200]
    typed = power(*settings, studies=120, smallest_effect=smallest)
    assert typed.needed.needed_lo[0] <= 200 <= typed.needed.needed_hi[0]


def test_typing_the_simulated_effect_gives_the_simulated_size():
    settings = (*ADVICE, "draws=0", "ai.accuracy=0.7,0.8", "people=40")
    simulated = power(*settings, studies=2000)
    typed = power(*settings, smallest_effect=simulated.power.difference[0]).needed.iloc[0]
    assert simulated.needed.needed_lo[0] - 1 <= typed.people_needed <= simulated.needed.needed_hi[0] + 1


@pytest.mark.parametrize("trials", [20, 150])
def test_the_outcomes_of_trials_add_up_to_each_persons_metrics(trials):
    blocks = [{"name": "one"}, {"name": "two", "carry_on": True}]
    settings = [*ADVICE, "scenario.items=30", {"scenario.blocks": blocks, "scenario.trials": trials}]
    setup = make_plan(request_for("power", settings)).batches[0].setup
    metrics = ["team_accuracy", "switch_rate", "score", "team_gain", "trust", "discernment"]
    asked = ([0, 1], metrics, Recording())
    outcomes, items = trial_outcomes(simulate(setup, range(9), trace=traced_by_trial(setup, metrics)), *asked)
    expected = measure(setup, range(9), *asked)
    np.testing.assert_allclose(np.nanmean(outcomes, axis=-1), expected, atol=1e-4)
    assert set(items.ravel()) == set(range(30))


def test_items_cost_power_where_the_effect_differs_between_them():
    contrast = ("ai.accuracy=0.7,0.8", "metric=team_accuracy,score", "people=150", "studies=60", "target=0.5")
    alone, crossed = power(*ADVICE, "draws=0", *contrast).power, power(*ITEMS, *contrast).power
    assert (crossed.power < alone.power - margin(0.4, 60, 60)).all()
    assert (abs(crossed.difference - alone.difference) < 4 * crossed.difference_se).all()
    assert crossed.log_odds.notna().tolist() == [True, False]


@pytest.mark.parametrize("subjects", ["between", "within"])
def test_like_conditions_with_items_differ_at_the_level_of_the_test(subjects):
    table = power(*ITEMS, "metric=team_accuracy,trust", subjects=subjects, people=20, studies=300).power
    assert (abs(table.power - 0.05) < margin(0.05, 300)).all()


def test_the_cheapest_design_follows_the_costs(tmp_path):
    settings = (*ADVICE, "draws=0", "scenario.items=20", "ai.accuracy=0.6,0.9", "people=20", "studies=40")
    designs = power(*settings, person_cost=1, item_cost=0, out=tmp_path).item_designs
    assert designs[["items", "trials"]].to_numpy().tolist() == [[10, 10], [20, 20], [40, 20], [80, 20]]
    assert designs.cost[designs.cheapest].iloc[0] == 2 * designs.people_needed.min()
    assert (tmp_path / "figures" / "people_and_items.png").exists()
    dear = power(*settings, person_cost=1, item_cost=1000, out=tmp_path, report=False).item_designs
    assert dear["items"][dear.cheapest].item() == dear.dropna(subset="people_needed")["items"].min()


def test_the_lists_cover_every_condition_and_read_back_with_responses(tmp_path):
    settings = (
        *ADVICE,
        "draws=0",
        "ai.accuracy=0.6,0.9,0.95",
        "scenario.items=choice(20)",
        "policy=transparent",
    )
    result = power(*settings, people=20, studies=20, attrition=0.2, out=tmp_path, report=False)
    study, lists = load(tmp_path).study.iloc[0], pd.read_csv(tmp_path / "trial_lists.csv")
    assert study.to_recruit == 3 * np.ceil(result.needed.people_needed.max() / 0.8) == lists.person.nunique()
    assert f"recruit {study.to_recruit} people" in (tmp_path / "preregistration.txt").read_text("utf-8")
    assert all(name.isidentifier() for name in lists) and "final_answer" not in lists
    assert (lists.groupby(["condition", "item"]).ai_answer.nunique() == 1).all()
    accuracies = (lists.ai_answer == lists.true_answer).groupby(lists.condition).mean()
    assert accuracies.tolist() == pytest.approx([0.6, 0.9, 0.95], abs=0.051)
    answered = read_trials(lists.assign(initial_answer=lists.true_answer, final_answer=lists.ai_answer)).frame
    assert answered.ai_correct.tolist() == (lists.ai_answer == lists.true_answer).tolist()
    assert answered.signal.to_numpy() == pytest.approx(lists.signal.to_numpy())
    design = {"scenario.data": tmp_path / "trial_lists.csv"}
    rehearsed = generate("scenario=recorded", design, people=study.to_recruit, seed=1).trials
    assert rehearsed["item"].astype(int).tolist() == lists["item"].tolist()


@pytest.mark.parametrize("scenario", ["advice", "estimation"])
def test_a_rehearsal_keeps_who_gets_the_advice_first_and_a_condition_named_na(scenario, tmp_path):
    (tmp_path / "conditions.csv").write_text("condition,scenario.first_answer\nNA,true\nfirst,false\n")
    settings = (
        f"scenario={scenario}",
        "scenario.trials=6",
        "seed=1",
        {"conditions": tmp_path / "conditions.csv"},
    )
    result = power(
        *settings, people=4, studies=10, draws=0, smallest_effect=0.9, out=tmp_path / "plan", report=False
    )
    assert "The trial lists call NA 'condition NA', since NA is read as an empty cell." in result.notes
    lists = pd.read_csv(tmp_path / "plan/trial_lists.csv")
    assert lists.groupby("condition").advice_first.mean().to_dict() == {"condition NA": 0, "first": 1}

    rehearsal = ("scenario=recorded", f"scenario.task={scenario}", f"people={lists.person.nunique()}")
    trials = generate(*rehearsal, {"scenario.data": lists}, seed=1).trials
    assert trials.condition.tolist() == lists.condition.tolist() and trials.final_answer.notna().all()
    for unasked in ("initial_answer", "self_confidence"):
        assert trials[unasked].isna().tolist() == (lists.advice_first == 1).tolist()
    with pytest.raises(InputError, match="advice_first must be 0 or 1 on each trial with an AI, not 2"):
        generate(*rehearsal, {"scenario.data": lists.assign(advice_first=2)})
    with pytest.raises(InputError, match="first_answer would have no effect"):
        generate(*rehearsal, {"scenario.data": lists}, "scenario.first_answer=false")


def test_the_order_of_conditions_rotates_and_a_signal_that_adapts_is_left_empty():
    settings = ("policy=transparent,dynamic", "subjects=within", "scenario.trials=10", "cautious=false")
    lists = power(*settings, seed=1, people=10, studies=20, smallest_effect=0.1).trial_lists
    firsts = lists.groupby("person").condition.first().value_counts()
    assert len(firsts) == 2 and np.ptp(firsts) <= 1
    assert lists.groupby("condition").signal.count().to_dict() == {
        "policy=dynamic": 0,
        "policy=transparent": len(lists) // 2,
    }


def test_a_test_that_gives_nan_is_named():
    result = power(*ADVICE, "policy=silent,transparent", test=lambda trials: np.nan, people=5, studies=10)
    assert result.needed.basis[0] == "not defined" and "NaN on 100%" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("person_cost=1 item_cost=1", "needs scenario.items"),
        ("scenario.items=10 person_cost=1", "give both"),
        ("scenario.items=10,20 contrast=scenario.items", "the same items"),
        ("scenario.items=10,20 ai.accuracy=0.7,0.8 paired=[scenario.items,ai.accuracy]", "give one"),
        ("smallest_effect=3", "runs from 0 to 1"),
        ("smallest_effect=0.1 test=mine.py", "no effect with test="),
        ("draws=50 cautious=false", "draws would have no effect"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        power(*settings.split())


def test_a_few_studies_in_which_everyone_is_right_do_not_spoil_the_detectable_effect():
    settings = (*ITEMS[:2], *ITEMS[3:], "ai.accuracy=0.97", "human.accuracy=0.97", "people=4", "studies=60")
    assert power(*settings).detectable.smallest.max() < 0.2


def test_a_stricter_level_keeps_the_false_positives_where_people_differ_in_more_than_an_intercept():
    settings = (
        *ITEMS,
        "ai.accuracy=0.8",
        "human.beta0={dist:normal,mean:0,sd:3}",
        "people=20",
        "studies=600",
    )
    plain, result = power(*settings, calibrate=False).power.iloc[0], power(*settings)
    assert plain.power > 0.05 + margin(0.05, 600) and plain.level == 0.05
    assert abs(result.power.power[0] - 0.05) < margin(0.05, 600)
    assert f"a p under {result.needed.level[0]:.3g}" in result.study.preregistration[0]


def test_what_a_policy_decides_from_the_persons_answer_is_left_out_of_the_lists(tmp_path):
    hooks = "def signal():\n    return 0.5\ndef respond(me, case):\n    return 0.9 if case.agreed else 0.6\n"
    (file := tmp_path / "shy.py").write_text(hooks)
    settings = (*ADVICE, "draws=0", f"policy=defer,tailored,{file}", "smallest_effect=0.3", "studies=10")
    lists = power(*settings, people=5).trial_lists
    listed = lists.groupby("condition", sort=False)[["signal", "advice_shown"]].count() > 0
    assert listed.to_numpy().tolist() == [[True, True], [False, False], [False, False]]


def test_a_smallest_effect_needs_no_size_for_an_explanation_and_heads_the_table():
    result = power(*ADVICE, "draws=0", "scenario.explanation=false,true", smallest_effect=0.05, studies=20)
    assert result.headline.smallest_effect[0] == 0.05 and "difference" not in result.headline
    assert "if it is 0.05" in result.notes[0]


def test_the_finding_names_the_test_that_the_size_is_for_and_the_one_that_it_is_not():
    settings = (*ADVICE, "draws=0", "ai.accuracy=0.6,0.9", "metric=ai_accuracy,human_accuracy")
    finding = power(*settings, people=10, studies=50).notes[0]
    assert "power for the difference in ai_accuracy, in one assumed population" in finding
    assert "not enough for the difference in human_accuracy" in finding


def test_a_size_beyond_the_search_is_not_called_impossible(monkeypatch):
    monkeypatch.setattr("trustsim.sim.workflows.power.crossed.CrossedModel.largest", 10)
    result = power(*ITEMS, "policy=silent,transparent", people=10, studies=20, smallest_effect=0.05)
    assert result.notes[0].startswith("No size up to 10 people per condition reaches 80% power")


@pytest.mark.parametrize(("target", "is_in_doubt"), [(0.8, True), (0.95, False)])
def test_a_size_that_may_be_out_of_reach_only_by_chance_says_so(target, is_in_doubt, monkeypatch):
    monkeypatch.setattr("trustsim.sim.workflows.power.studies.Analysis.largest", 20)
    result = power(*ADVICE, "ai.accuracy=0.65,0.85", people=20, studies=60, draws=10, target=target)
    row = result.power.iloc[0]
    assert result.needed.basis[0] == "out of reach" and (row.power_hi >= target) == is_in_doubt
    assert ("raise studies= and draws= to be sure" in result.notes[0]) == is_in_doubt


def test_a_follow_up_carries_the_curve_on_with_all_the_draws(monkeypatch):
    monkeypatch.setattr("trustsim.sim.workflows.power.sizing.FEWEST_STUDIES", 10)
    monkeypatch.setattr("trustsim.sim.workflows.power.person_means.MOST_RECRUITS", 1)
    draws, simulate_studies = [], PowerJob._simulate

    def watched(job, studies):
        draws.append(studies.draws)
        return simulate_studies(job, studies)

    monkeypatch.setattr(PowerJob, "_simulate", watched)
    power(*ADVICE, "ai.accuracy=0.7,0.85", people=5, studies=50, draws=20)
    assert set(draws) == {20}


def test_no_clear_effect_is_the_finding():
    settings = ("ai.accuracy=0.8,0.8001", "scenario.trials=10", "cautious=false", "seed=1")
    finding = power(*settings, people=5, studies=50).notes[0]
    assert finding.startswith("No size can be advised, since the simulation shows no clear effect.")


def test_a_rough_size_gets_a_caution_and_more_studies_narrow_it():
    settings = (*ADVICE, "draws=0", "ai.accuracy=0.7,0.9", "people=20")
    few, many = (power(*settings, studies=studies) for studies in (10, 400))
    assert f"rough: its 95% interval runs from {few.needed.needed_lo[0]} " in " ".join(few.notes)
    assert "rough" not in " ".join(many.notes)


def test_a_follow_up_grows_with_the_studies_that_are_asked_for(monkeypatch):
    monkeypatch.setattr("trustsim.sim.workflows.power.sizing.FEWEST_STUDIES", 10)
    monkeypatch.setattr("trustsim.sim.workflows.power.person_means.MOST_RECRUITS", 1)
    settings = (*ADVICE, "draws=0", "ai.accuracy=0.7,0.8", "people=10")
    few, many = (power(*settings, studies=studies).needed.iloc[0] for studies in (200, 3200))
    assert many.needed_hi - many.needed_lo < (few.needed_hi - few.needed_lo) / 2


def test_the_paragraph_has_each_conditions_trials_and_the_coding_of_two_factors():
    factors = ("scenario.trials=10,20", "ai.accuracy=0.7,0.9", "contrast=scenario.trials,ai.accuracy")
    settings = ("scenario=advice", "draws=0", "scenario.items=choice(20)", "smallest_effect=0.9", "seed=1")
    paragraph = power(*settings, *factors, people=10, studies=10).study.preregistration[0]
    assert "10 trials in scenario.trials=10 ai.accuracy=0.9, 20 trials in scenario.trials=20" in paragraph
    assert "A is scenario.trials and B is ai.accuracy, each coded as -0.5 and 0.5" in paragraph


def test_a_typed_effect_has_the_simulated_power_where_the_log_odds_hide_it(monkeypatch):
    """Relying more on a weak AI costs accuracy, and also spreads the items, which raises their log odds."""
    monkeypatch.setattr("trustsim.sim.workflows.power.crossed.CrossedModel.largest", 60)
    world = ("scenario=advice", "scenario.trials=20", "human.accuracy=0.8", "ai.accuracy=0.55", "draws=0")
    study = ("human.beta0.shift=0,2", "scenario.items=choice(200)", "people=60", "studies=200", "seed=1")
    simulated = power(*world, *study, calibrate=False)
    row = simulated.power.iloc[0]
    typed = power(*world, *study, calibrate=False, smallest_effect=-row.difference)
    assert abs(typed.power.power[0] - row.power) < margin(row.power, 200)
    assert "hide or reverse the difference in team_accuracy" in " ".join(typed.notes)
    assert typed.detectable.set_index("first_people").smallest[60] > -row.difference


def test_a_preregistration_shortens_only_the_paths_that_start_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    elsewhere = f"/mnt{tmp_path}/pilot"
    command = f"trustsim power conditions={tmp_path}/arms.csv population={elsewhere}"
    assert _without_local_folders(command) == f"trustsim power conditions=arms.csv population={elsewhere}"
