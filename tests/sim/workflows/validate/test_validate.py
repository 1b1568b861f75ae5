"""`validate` passes a true model, fails a wrong one, and forecasts without reading the answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trustsim import sim
from trustsim.scenarios import empirical
from trustsim.sim import InputError
from trustsim.sim.predictive import draws as forecasting

EXAMPLES = Path(__file__).parents[4] / "examples"
FORECAST = ["simulated", "lo", "hi", "no_change"]


def generated(*settings):
    trials = sim.generate(*settings, seed=1).trials
    return trials.assign(arm=np.where(trials["person"].factorize()[0] % 2, "b", "a"))


def validate(data, *settings):
    return sim.validate(*settings, data=data, seed=1, workers=1)


def fitted_population(data, *settings):
    return sim.fit(*settings, data=data, human="judge", sample=False, held_out=False, seed=1).population


def by_name(result):
    return result.statistics.set_index("statistic")


@pytest.fixture(scope="module")
def lab():
    return generated("scenario=advice", "policy=transparent", "scenario.trials=60", "people=60")


@pytest.fixture(scope="module")
def passed(lab):
    return validate(lab, "by=arm")


def procedure(result):
    return next(note for note in result.notes if note.startswith("The model was"))


def test_the_true_model_passes(passed):
    assert passed.statistics["verdict"].tolist() == ["right"] * 9
    assert "9 of 9" in passed.notes[0] and "right" in passed.notes[0]
    assert set(passed.conditions["level"]) == {"a", "b"}
    assert passed.over_trials["last"].unique().tolist() == [10, 20, 30, 40, 50, 60]
    baselines = passed.log_loss[1:]
    assert (baselines["excess"] > 2 * baselines["excess_se"]).all()


def test_a_wrong_model_fails(lab, passed):
    """It is deaf to the signal, and gives everyone the same bias."""
    result = validate(lab, "human=rw", "fix.heed=0", "shared=[beta0,beta1]")
    assert (result.statistics["verdict"] == "wrong").any()
    assert "standard errors apart" in result.notes[1]
    wrong = result.statistics.query("verdict == 'wrong'")
    assert {"switch_rate", *wrong["statistic"]} <= set(result.headline["statistic"])
    assert result.log_loss["log_loss"][0] > passed.log_loss["log_loss"][0]


@pytest.mark.parametrize("seed", [0, 3, 18])
def test_people_who_do_not_differ_are_no_miss_for_the_true_model(seed):
    """In these studies the fit's mean spread is over 3 standard errors above the real one."""
    alike = "human.beta0=0.5", "human.sigma_h=0.4", "people=30", "scenario.trials=60"
    data = sim.generate(*alike, seed=seed).trials
    spread = by_name(sim.validate("human=bayes", "repeats=100", data=data, seed=seed)).loc["switch_sd"]
    assert spread["z"] > 3 and spread["verdict"] == "right"


def test_a_pass_outside_its_interval_is_printed_and_explained():
    alike = "human.beta0=0.5", "human.sigma_h=0.4", "people=30", "scenario.trials=60"
    result = sim.validate("human=bayes", "repeats=100", data=sim.generate(*alike, seed=0).trials, seed=0)
    outside = result.statistics.query("real < lo or real > hi")
    assert set(outside["verdict"]) == {"right"}
    assert set(result.headline["statistic"]) == {"switch_rate", *outside["statistic"]}
    assert "not clearly wrong" in result.notes[0] and "3 standard errors" in result.notes[0]
    assert "outside the 90% interval" in result.notes[1]


def test_a_model_whose_people_are_too_alike_is_caught():
    data = generated(
        "human.beta0={dist:normal,mean:0,sd:2}", "human.beta1=0.02", "people=40", "scenario.trials=60"
    )
    table = by_name(validate(data, "human=bayes", "shared=[beta0]", "fix.beta1=0.02", "repeats=50"))
    assert table.loc["switch_sd", "verdict"] == "wrong"


def test_a_column_with_a_dot_in_its_name_is_an_arm_like_any_other():
    data = generated("scenario=advice", "ai.accuracy=0.65,0.75,0.85", "scenario.trials=20", "people=10")
    result = validate(data.drop(columns="condition"), "train.ai.accuracy=0.65", "repeats=20")
    assert "ai.accuracy is 0.65" in procedure(result)
    assert set(result.conditions["level"]) == {"0.75", "0.85"}


def test_it_says_what_was_fitted_and_what_was_forecast(lab, passed):
    assert "cross-validation" in procedure(passed) and "60 people" in procedure(passed)
    result = validate(lab, "train.arm=a", "repeats=20")
    fitted, forecast = procedure(result).split("forecast")
    assert "arm is a (30 people" in fitted and "arm is b (30 people" in forecast
    assert (result.config["human"]["model"], result.config["scenario"]["task"]) == ("judge", "advice")
    assert "owner" not in result.report.html


def test_real_statistics_and_errors_are_those_of_plain_pandas(lab, passed):
    right = {n: lab[f"{n}_answer"] == lab["true_answer"] for n in ("initial", "ai", "final")}
    differ = lab["initial_answer"] != lab["ai_answer"]
    switched = (lab["final_answer"] == lab["ai_answer"]).astype(float).where(differ)
    rates, last = (
        switched.groupby(lab["person"]).mean(),
        right["ai"].astype(float).groupby(lab["person"]).shift(),
    )
    gaps = np.subtract.outer(
        *(lab["self_confidence"][own].to_numpy() for own in (right["initial"], ~right["initial"]))
    )
    expected = {
        "own_accuracy": right["initial"].mean(),
        "confidence_auroc": (np.sign(gaps).mean() + 1) / 2,
        "disagreement": differ.mean(),
        "switch_rate": switched.mean(),
        "discernment": switched[right["ai"]].mean() - switched[~right["ai"]].mean(),
        "team_gain": right["final"].mean() - right["initial"].mean(),
        "switch_sd": rates.std(),
        "never_switch": (rates == 0).mean(),
        "after_error": switched[last == 0].mean() - switched[last == 1].mean(),
    }
    table = by_name(passed)
    assert table["real"].to_dict() == pytest.approx(expected, abs=1e-4)
    assert table["se"]["own_accuracy"] == pytest.approx(
        right["initial"].groupby(lab["person"]).mean().sem(), 0.1
    )
    assert table["se"]["never_switch"] >= 1 / 60


@pytest.mark.parametrize(
    ("train", "others"), [("train.arm=a", "arm == 'b'"), ("train.trial={max:30}", "trial > 30")]
)
def test_a_forecast_reads_nothing_of_the_other_rows_responses(lab, train, others):
    changed, rows = lab.copy(), lab.eval(others)
    changed.loc[rows, "final_answer"] = lab["ai_answer"]
    changed.loc[rows, "initial_answer"] = lab["true_answer"]
    changed.loc[rows & (lab["trial"] % 3 == 0), "initial_answer"] = lab["ai_answer"]
    changed.loc[rows, ["self_confidence", "trust"]] = 0.505, 1
    first, second = (validate(own, train, "repeats=20") for own in (lab, changed))
    both = by_name(second).index
    assert by_name(second)["real"]["switch_rate"] == 1
    assert len(both) >= 7
    pd.testing.assert_frame_equal(by_name(first).loc[both, FORECAST], by_name(second)[FORECAST])
    pd.testing.assert_frame_equal(first.log_loss, second.log_loss)


def test_a_forecast_follows_the_ai_and_allows_for_shifts(monkeypatch):
    data = generated("scenario=advice", "ai.accuracy=0.6,0.9", "scenario.trials=60", "people=60")
    train = {"train": {"condition": data["condition"].iloc[0]}}
    rate = by_name(validate(data, train)).loc["switch_rate"]
    assert abs(rate["simulated"] - rate["real"]) < abs(rate["no_change"] - rate["real"])
    assert rate["covered"]
    monkeypatch.setattr(empirical.Studies, "shift_sd", lambda studies, without=(): 0.0)
    narrow = by_name(validate(data, train)).loc["switch_rate"]
    assert narrow["hi"] - narrow["lo"] < rate["hi"] - rate["lo"]


def test_a_known_study_is_left_out_though_only_part_is_fitted(lab, monkeypatch):
    olsen = empirical.studies_of(sim.find_model("human", {"model": "judge"})).fits["olsen2019"]
    monkeypatch.setitem(olsen, "shift_sd", 50)
    named = validate(lab, "train.arm=a", "repeats=20", "leave_out=[olsen2019]")
    monkeypatch.setitem(olsen, "size", empirical.size_of(sim.read_trials(lab).frame))
    pd.testing.assert_frame_equal(validate(lab, "train.arm=a", "repeats=20").statistics, named.statistics)
    assert by_name(named)["hi"]["switch_rate"] < 0.9


def test_recorded_first_answers_are_not_passes(lab):
    result = validate(lab, "first_answers=recorded")
    copied = result.statistics.query("verdict == 'copied'")
    assert copied["statistic"].tolist() == ["own_accuracy", "confidence_auroc", "disagreement"]
    assert np.allclose(copied["real"], copied["simulated"])
    assert "of 6 statistics" in result.notes[0]


@pytest.mark.parametrize(
    ("column", "design"),
    [
        ("condition", "human.beta0=-2,1"),
        ("block", "scenario.blocks=[{name:a,human:{beta0:{shift:-2}}},{name:b,human:{beta0:{shift:1.5}}}]"),
    ],
)
def test_effects_reach_the_simulated_people(column, design):
    data = generated("scenario=advice", "policy=transparent", "scenario.trials=40", "people=30", design)
    result = validate(data, f"by={column}", f"effects.beta0={column}", "repeats=50")
    rates = result.conditions.query("statistic == 'switch_rate'")
    assert np.ptp(rates["real"]) > 6 * rates["se"].max()
    assert (rates["verdict"] == "right").all()


def test_a_covariate_carries_over_to_the_forecast():
    data = generated("scenario=advice", "human.beta0=-2,-1,1", "scenario.trials=40", "people=20")
    data["dose"] = np.array([-2, -1, 1])[data["condition"].factorize()[0]]
    result = validate(data, "train.dose=[-2,-1]", "effects.beta0=dose", "repeats=50")
    rate = by_name(result).loc["switch_rate"]
    assert abs(rate["simulated"] - rate["real"]) < abs(rate["no_change"] - rate["real"]) / 2


def test_a_table_without_first_answers_and_people_who_never_met_the_ai(lab):
    data = lab.query("trial <= 15")[:300].drop(columns=["initial_answer", "self_confidence"])
    table = by_name(validate(data))
    assert table.index.tolist() == ["switch_rate", "discernment", "switch_sd", "never_switch", "after_error"]
    assert (table["verdict"] == "right").all()
    alone = lab.copy()
    of_the_ai = [
        "ai_answer",
        "final_answer",
        "signal",
        "ai_confidence",
        "confidence_in_ai",
        "trust",
        "feedback",
    ]
    alone.loc[lab["person"].factorize()[0] < 5, lab.columns.intersection(of_the_ai)] = None
    table = by_name(validate(alone))
    assert set(table["people"]) == {55}
    assert (table["verdict"] == "right").all()


@pytest.mark.parametrize("human", ["bayes", str(EXAMPLES / "grudge_human.py")], ids=["bayes", "own"])
@pytest.mark.slow
def test_a_table_of_outcomes_with_ratings_on_a_scale(human):
    data = generated(
        "scenario=ding2025", "population=wide", f"human={human}", "people=30", "scenario.trials=30"
    )
    table = by_name(validate(data, f"human={human}"))
    assert {"confidence_auroc", "switch_rate", "team_gain"} <= set(table.index)
    assert (table["verdict"] == "right").all()


def test_people_who_do_worse_than_chance_on_items_of_unknown_difficulty():
    data = generated("scenario=advice", "human.handicap=0.8", "scenario.trials=30", "people=60")
    table = by_name(validate(data.drop(columns="difficulty"), "repeats=50"))
    assert table.loc["own_accuracy", "real"] < 0.45
    assert (table["verdict"] == "right").all()


def test_discernment_is_right_without_first_answers_though_shared_errors_are_assumed():
    settings = "human.sigma_h=3", "ai.error_correlation=0.8", "scenario.first_answer=false"
    data = generated("scenario=advice", *settings, "scenario.trials=30", "people=60")
    table = by_name(validate(data, "repeats=50"))
    assert table.loc["discernment", "verdict"] == "right"
    assert "error_correlation" not in set(fitted_population(data)["parameter"])


def test_outcomes_of_many_answers_are_fitted_as_the_answers_are():
    """A choice between two wrong answers is a choice, and not a slip from an agreed answer."""
    answers = generated(
        "scenario=advice", "scenario.options=5", "human.lapse=0", "scenario.trials=40", "people=40"
    )
    first, advised, final, truth = (answers[f"{own}_answer"] for own in ("initial", "ai", "final", "true"))
    outcomes = answers[["person", "trial", "difficulty", "self_confidence"]].assign(
        human_correct=first == truth,
        ai_correct=advised == truth,
        relied=(final == advised).astype(float).where(first != advised),
    )
    whole, bare = (validate(data, "repeats=20").log_loss.iloc[0] for data in (answers, outcomes))
    assert bare["choices"] == whole["choices"]
    assert abs(bare["log_loss"] - whole["log_loss"]) < whole["se"]
    with pytest.raises(InputError, match="2 options, and the data at least 3"):
        validate(outcomes, "scenario.options=2")


def test_a_parameter_that_is_held_for_want_of_a_column_can_be_freed(lab):
    data = lab[:600].drop(columns="difficulty")
    held, freed = (set(fitted_population(data, *free)["parameter"]) for free in ([], ["free=[handicap]"]))
    assert freed - held == {"handicap"}


def test_batches_of_repeats_change_nothing(lab, passed, monkeypatch):
    monkeypatch.setattr(forecasting, "_TRIALS_AT_ONCE", 7 * len(lab))
    pd.testing.assert_frame_equal(validate(lab, "by=arm").conditions, passed.conditions)


def test_few_people_get_no_verdict(lab):
    result = validate(lab[lab["person"].factorize()[0] < 4], "repeats=20")
    assert set(result.statistics["verdict"]) == {"too few people"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["train.arm=c"], r"no cell is 'c' \(train.arm\)"),
        (["train.arms=a"], "not found.*arm"),
        (["train.arm=[a,b]"], "no choices to forecast"),
        (["train.arm=a", "difficulty=items"], "reads the answers in every row"),
        (["train.arm=a", "effects.beta0=arm"], "effects"),
        (["train.trial={max:30}", "effects.beta0='C(trial)'"], "cannot give these terms"),
        (["by=arms"], "no column arms"),
        (["by=[trial,arm]"], "120 conditions"),
        (["human=bayes,rw"], "one value"),
        (["leave_out=[olsen]"], "olsen2019"),
        (["first_answers=recorded", "columns.initial_answer=null"], "own answers"),
    ],
)
def test_bad_input_is_refused(lab, settings, message):
    with pytest.raises(InputError, match=message):
        validate(lab, *settings)


def test_it_needs_data():
    with pytest.raises(InputError, match="needs a trial table"):
        sim.validate()
