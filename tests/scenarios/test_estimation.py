"""The estimation task: what it simulates, how it is scored, and what it makes of a table."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import johnsonsu

from trustsim import sim
from trustsim.agents.estimates import core_share, probability_between, stretched
from trustsim.scenarios.task import built_in_tasks
from trustsim.scenarios.tasks.estimation.scale import shown_by
from trustsim.sim import InputError
from trustsim.sim.frontends.condition import one_condition
from trustsim.sim.inference.design import make_design
from trustsim.sim.inference.differentiation import by_differences, slope_function
from trustsim.sim.inference.likelihood import Likelihood
from trustsim.sim.inference.parameters import choose_parameters
from trustsim.sim.inference.pooling import Pooled
from trustsim.sim.inference.steps import make_steps
from trustsim.sim.inference.sweep import Sweep

TASK = {"scenario": "estimation", "seed": 1}
ESTIMATION = built_in_tasks()["estimation"]
ANSWERS = ["true_answer", "initial_answer", "ai_answer", "final_answer"]
PERCENTAGES = {
    "scenario.truth_median": 60,
    "scenario.rounding": 5,
    "scenario.lowest_answer": 0,
    "scenario.highest_answer": 100,
}
ALIKE = {
    "relative_noise": 0.8,
    "relative_bias": 0.2,
    "wobble": 1,
    "drift": 0.3,
    "beta0": 0.5,
    "keeping": -1,
    "adopting": -1.5,
    "adopt_slip": 0.1,
    "confidence": 0.6,
    "confidence_spread": 0.15,
}
ALIKE_PEOPLE = {f"human.{name}": value for name, value in ALIKE.items()}


def weights_of(trials):
    gap = trials.ai_answer - trials.initial_answer
    return ((trials.final_answer - trials.initial_answer) / gap)[gap != 0]


@pytest.fixture(scope="module")
def study():
    return sim.generate(TASK, PERCENTAGES, {"scenario.trials": 20}, people=40, missed=0.03).trials


@pytest.fixture(scope="module")
def checked(study):
    return sim.validate(data=study, seed=1, repeats=40)


@given(st.floats(-6, 6), st.floats(1e-4, 3), st.floats(0.05, 2))
def test_errors_have_johnsons_distribution(low, width, tails):
    errors = johnsonsu(0, 1 / tails, scale=1 / tails)
    expected = errors.sf(low) - errors.sf(low + width)
    computed = probability_between(low, low + width, width, tails, 0, 1)
    assert computed == pytest.approx(expected, rel=0.01, abs=1e-9)
    assert stretched(1, tails) == pytest.approx(errors.ppf(0.841344746))
    assert errors.std() * core_share(np.array(tails)) == pytest.approx(1)


def test_noise_bias_shared_error_and_coverage_are_what_was_typed():
    typed = {"human.noise": 12, "human.bias": -3, "human.tails": 0.02, "ai.noise": 6, "ai.bias": 2}
    typed |= {"ai.error_correlation": 0.5, "ai.unevenness": 0, "ai.coverage": 0.8}
    trials = sim.run(TASK, typed, people=200, record="trials").trials
    first, advised = trials.initial_answer - trials.true_answer, trials.ai_answer - trials.true_answer
    error = 4 / np.sqrt(len(trials))
    for errors, mean, sd in ((first, -3, 12), (advised, 2, 6), (trials.true_answer, 100, 20)):
        assert (errors.mean(), errors.std()) == pytest.approx((mean, sd), abs=error * sd)
    assert first.corr(advised) == pytest.approx(0.5, abs=error)
    assert ((advised - 2).abs() < trials.ai_width / 2).mean() == pytest.approx(0.8, abs=error * 0.4)


def test_the_metrics_are_those_of_the_trials():
    result = sim.run(TASK, PERCENTAGES, people=50, record="trials")
    trials, weights = result.trials, weights_of(result.trials)
    expected = {
        "team_error": (trials.final_answer - trials.true_answer).abs().mean(),
        "human_error": (trials.initial_answer - trials.true_answer).abs().mean(),
        "ai_error": (trials.ai_answer - trials.true_answer).abs().mean(),
        "weight_on_advice": weights.clip(0, 1).mean(),
        "keep_rate": (weights == 0).mean(),
        "adopt_rate": (weights == 1).mean(),
    }
    assert result.summary.iloc[0][list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)
    assert set(np.unique(trials[ANSWERS])) == set(range(0, 101, 5))


@pytest.mark.parametrize(
    ("key", "values", "others"),
    [
        ("ai.noise", "20,4", {"human.discernment": 0, "human.distance_weight": 0, "human.inertia": 0}),
        ("human.confidence", "0.9,0.3", {}),
        ("ai.coverage", "0.999,0.3", {}),
        ("human.own_error_weight", "-1,1", {"human.relative_noise": 2}),
    ],
)
def test_a_good_record_doubt_a_narrow_interval_and_large_own_errors_raise_the_weight(key, values, others):
    summary = sim.run(TASK, others, f"{key}={values}", people=3000).summary
    assert summary.weight_on_advice.diff().iloc[1] > 4 * np.hypot(*summary.weight_on_advice_se)


def test_people_who_see_an_adviser_do_far_worse_than_themselves_learn_to_discount_it():
    """They once gave it half the weight for good, and so more than doubled their own error."""
    summary = sim.run(TASK, "human.noise=12", "ai.noise=3,48", people=10_000).summary
    good, poor = summary.itertuples()
    assert poor.weight_on_advice + 4 * poor.weight_on_advice_se < good.weight_on_advice / 2
    assert poor.team_error + 4 * poor.team_error_se < 1.5 * poor.human_error


def test_each_adviser_earns_a_record_of_their_own_but_only_with_feedback():
    advisers = {"scenario.advisers": {"good": {"noise": 3}, "poor": {"noise": 40}}}
    trials = sim.run(TASK, advisers, "scenario.feedback=always,never", people=30, record="trials").trials
    records = trials.groupby(["scenario.feedback", "adviser"]).record.mean()
    assert records["always", "good"] > 0.2 > -0.2 > records["always", "poor"]
    assert (records["never"] == 0).all()


@pytest.mark.parametrize("feedback", ["always", "never"])
def test_the_averager_learns_to_weigh_by_precision(feedback):
    typed = {
        "human.noise": 20,
        "human.bias": 0,
        "human.wobble": 0.01,
        "human.tails": 0.02,
        "ai.noise": 20 / 2**0.5,
    }
    sizes = {"scenario.trials": 2000, "scenario.feedback": feedback}
    result = sim.run(TASK, typed, sizes, human="averager", people=100)
    # The weight of one person has an SD of about 0.03 by then.
    assert result.by_trial.expected_weight.iloc[-1] == pytest.approx(2 / 3, abs=4 * 0.03 / np.sqrt(100))


@pytest.mark.parametrize("switch", ["logarithmic", "rounding"])
def test_a_switch_that_is_compiled_out_changes_no_digit(switch):
    settings = TASK | {"people": 50, "record": "trials", "draws": 0, "ai.coverage": 0.9}
    alone = sim.run(settings).trials
    swept = sim.run(settings, f"scenario.{switch}=0,1").trials
    is_off = swept[f"scenario.{switch}"] == 0
    compared = [*ANSWERS, "ai_width", "self_confidence", "expected_weight", "expected_answer"]
    np.testing.assert_array_equal(swept[is_off][compared], alone[compared])
    assert (swept[~is_off].final_answer.to_numpy() != alone.final_answer).mean() > 0.9


def test_a_users_stage_can_turn_a_switch_on(tmp_path):
    (tmp_path / "coarse.py").write_text(
        "from trustsim.scenarios.task import Stage\n"
        "EXTENDS = 'estimation'\n"
        "def coarsen(trial):\n    trial.rounding = 5.0\n"
        "STAGES = (Stage(coarsen, solo=True, before='pose'),)\n"
    )
    task = {"scenario.task": tmp_path / "coarse.py"}
    assert (sim.run(TASK, task, people=5, record="trials", draws=0).trials.final_answer % 5 == 0).all()


def test_everyone_meets_the_same_items():
    trials = sim.generate(TASK, {"scenario.items": 12, "scenario.trials": 12}, people=10).trials
    by_item = trials.groupby("item")[ANSWERS].nunique()
    assert (by_item[["true_answer", "ai_answer"]] == 1).all(axis=None)
    assert (by_item.initial_answer == 10).all()


@pytest.mark.parametrize("first_answer", [True, False])
@pytest.mark.parametrize("logarithmic", [False, True])
def test_the_likelihood_is_the_distribution_that_is_simulated(logarithmic, first_answer):
    """A design repeats one trial, whose every possible pair of answers is then scored."""
    scale = {"scenario.truth_median": 50, "scenario.truth_sd": 20, "scenario.logarithmic": logarithmic}
    scale |= {"scenario.rounding": 5, "scenario.lowest_answer": 20, "scenario.highest_answer": 90}
    shared = {"scenario.task": "estimation", "human.doubt_weight": 0, **scale, **ALIKE_PEOPLE}
    design, people = pd.DataFrame({"true_answer": [55], "ai_answer": [42]}), 40_000
    replay = {"scenario": "recorded", "scenario.data": design, "scenario.first_answer": first_answer}
    trials = sim.run(replay, shared, people=people, seed=1, record="trials").trials
    responses = ["initial_answer", "final_answer"][not first_answer :]
    grid = pd.MultiIndex.from_product([np.arange(20.0, 91, 5)] * len(responses), names=responses).to_frame()
    counts = trials[responses].astype(float).value_counts().reindex(grid.index, fill_value=0).to_numpy()

    setup = one_condition(shared)[1]
    table = grid.reset_index(drop=True).assign(person=range(len(grid)), trial=1, true_answer=55, ai_answer=42)
    steps = make_steps(table, setup.human.model, setup.scenario)
    fixed = {name: value for name, value in setup.human.values.items() if name != "insight"}
    parameters = choose_parameters(
        steps, fixed, {"insight": steps.scoring.model.parameters["insight"].prior}, False
    )
    terms = make_design(steps.frame, steps.first_trial, list(parameters.priors), {})
    chances = np.exp(Likelihood(steps, parameters, terms)(np.arange(len(grid)), np.zeros((1, 1, 1)))[:, 0])
    assert chances.sum() == pytest.approx(1, abs=0.005)
    assert (np.abs(counts - people * chances) < 4.5 * np.sqrt(people * chances) + 2).all()


@pytest.mark.parametrize("first_answer", [True, False])
def test_the_expected_answer_is_the_mean_answer_on_a_skewed_scale(first_answer):
    scale = {"scenario.logarithmic": True, "scenario.truth_sd": 50, "scenario.highest_answer": 600}
    people = ALIKE_PEOPLE | {"human.drift": 1, "scenario.first_answer": first_answer}
    trials = sim.run(TASK, scale, people, people=1000, record="trials").trials
    surprise = trials.final_answer - trials.expected_answer
    assert abs(surprise.mean()) < 4 * surprise.sem()


@pytest.mark.parametrize("human", ["reviser", "averager"])
def test_the_sampler_gets_exact_gradients(human):
    """It would otherwise fall back on central differences, and take 10 to 50 times as long."""
    scale = PERCENTAGES | {"scenario.trials": 20}
    study = sim.generate(TASK, scale, people=7, missed=0.03).trials
    trials = sim.read_trials(study, sim.Layout.from_settings({}, ESTIMATION)).frame
    scenario = one_condition(TASK, scale)[1].scenario
    model = sim.find_model("human", {"model": human}, task=ESTIMATION)
    fit = sim.fit_people(trials, model, scenario=scenario, sample=False)
    differences, scales = Pooled.of(fit, 1).differences, np.zeros(0)
    shapes = (differences.likelihood.design.coordinates, 7), (0, len(differences.likelihood.steps.items))
    state = [np.random.default_rng(2).normal(0, 0.4, (4, *shape)).astype(np.float32) for shape in shapes]
    with ThreadPoolExecutor(1) as threads:
        slopes = slope_function(differences, scales, threads, 1)
        assert isinstance(slopes, Sweep)
        exact, rough = slopes(*state), by_differences(differences, scales, threads, 1, *state)
    np.testing.assert_allclose(exact.log_likelihoods, rough.log_likelihoods, rtol=1e-3)
    # A difference that straddles a kink in the model is neither of its two slopes.
    assert np.isclose(exact.of_people, rough.of_people, rtol=0.02, atol=0.01).mean() > 0.98


def test_a_table_of_estimates_is_known_for_one_and_checked_on_held_out_people(checked):
    assert (checked.statistics.verdict == "right").all()
    assert checked.histograms.real.sum() == pytest.approx(1)
    assert checked.squared_error.excess.iloc[1] > 0


@pytest.mark.parametrize(("unit", "zero"), [(1e4, 0), (0.003, -7.77)])
def test_results_do_not_depend_on_the_unit_or_the_zero(study, checked, unit, zero):
    moved = sim.validate(data=study.assign(**study[ANSWERS] * unit + zero), seed=1, repeats=40)
    before, after = (result.statistics.set_index("statistic") for result in (checked, moved))
    units = np.where(before.index.str.contains("error|distance"), unit, 1)
    np.testing.assert_allclose(after.real / units, before.real, rtol=1e-4)
    assert ((after.simulated / units - before.simulated).abs() < 0.25 * before.se).all()


def test_the_plain_forecast_is_each_persons_running_mean_weight(study):
    trials = study.dropna(subset="final_answer")
    halfway = trials.assign(final_answer=(trials.initial_answer + trials.ai_answer) / 2)
    models = sim.fit(TASK, data=halfway, human="averager", sample=False).models
    assert models.own_mean_rmse[0] == pytest.approx(0, abs=1e-6)


def test_a_fit_without_first_estimates_draws_no_weights_and_replays(study, tmp_path):
    trials = study.drop(columns=["initial_answer", "self_confidence"])
    fit = sim.fit(TASK, data=trials, human="reviser", sample=False, out=tmp_path / "fit", report=False)
    assert "histograms" not in fit
    scale = fit.config["scenario"]["truth_sd"]
    assert f"truth_sd = {scale:.6g}" in (tmp_path / "fit" / "methods.txt").read_text("utf-8")
    assert "keep_rate" not in set(fit.measures.measure)
    replay = {"scenario": "recorded", "scenario.data": trials, "population": tmp_path / "fit"}
    replay["scenario.task"] = "estimation"
    assert "initial_answer" not in sim.generate(replay, people=40, seed=1).trials


def test_a_replay_keeps_the_recorded_first_estimates(study):
    trials = study.dropna(subset="final_answer")
    replay = {"scenario": "recorded", "scenario.data": trials, "scenario.first_answers": "recorded"}
    repeated, kept = sim.generate(replay, people=40, seed=2).trials, [*ANSWERS[:3], "self_confidence"]
    np.testing.assert_allclose(repeated[kept].astype(float), trials[kept].astype(float), rtol=1e-6)
    assert (repeated.final_answer.to_numpy() != trials.final_answer.to_numpy()).mean() > 0.3


def test_advice_that_was_made_from_the_first_estimates_brings_them_into_a_replay(study):
    trials = study.dropna(subset="final_answer").reset_index(drop=True)
    echoes = trials.trial % 2 == 0
    trials["adviser"] = np.where(echoes, "echo", "independent")
    trials["ai_answer"] = trials.ai_answer.where(~echoes, trials.initial_answer + 1)
    repeat = sim.generate({"scenario": "recorded", "scenario.data": trials}, people=40, seed=2)
    is_copied = repeat.trials.initial_answer == trials.initial_answer
    assert is_copied[echoes].all()
    assert is_copied[~echoes].mean() < 0.5
    assert any("echo" in note for note in repeat.notes)


def test_an_adviser_who_never_errs_shares_no_error_in_a_replay():
    """The likelihood takes nothing from the person's noise there, so the simulation must not either."""
    design = pd.DataFrame({"true_answer": [40, 60], "ai_answer": [40, 60]})
    replay = {"scenario": "recorded", "scenario.task": "estimation", "scenario.data": design}
    typed = {"human.noise": 5, "human.bias": 0, "human.tails": 0.02, "ai.error_correlation": 0.8}
    trials = sim.run(replay, typed, people=2000, seed=1, record="trials").trials
    assert (trials.initial_answer - trials.true_answer).std() == pytest.approx(5, rel=4 / np.sqrt(8000))


def test_a_users_model_needs_only_an_inclination(tmp_path):
    (tmp_path / "third.py").write_text(
        "from math import log\nfrom trustsim.agents import EstimatingHuman\n"
        "class Me(EstimatingHuman): pass\ndef incline(me, trial):\n    return -log(2)\n"
    )
    steady = {"human": tmp_path / "third.py", "human.wobble": 0.01, "human.roughness": 0}
    assert sim.run(TASK, steady, people=20).summary.weight_on_advice[0] == pytest.approx(1 / 3, abs=0.001)


def test_a_users_model_can_build_on_reviser(tmp_path):
    (tmp_path / "heir.py").write_text(
        "from trustsim.agents.humans import reviser\nfrom trustsim.agents.humans.reviser import *\n"
        "class Me(reviser.Me): pass\n"
    )
    heir, built_in = (
        sim.run(TASK, ALIKE_PEOPLE, human=human, people=20).summary
        for human in (tmp_path / "heir.py", "reviser")
    )
    pd.testing.assert_frame_equal(heir, built_in)


def test_pages_draw_the_weights(tmp_path):
    sim.generate(TASK, ALIKE_PEOPLE, people=3, out=tmp_path / "study")
    assert (tmp_path / "study/figures/weights.png").exists()


@settings(max_examples=20)
@given(st.floats(1e-6, 1e6), st.floats(-100, 100), st.booleans(), st.sampled_from([0, 1, 5]))
def test_the_scale_of_a_table_moves_with_its_unit(unit, zero, is_skewed, step):
    truth, *errors = np.random.default_rng(0).standard_normal((4, 600))
    scores = np.array([truth, *(truth + 0.6 * error for error in errors)])
    values = 200 * np.exp(0.7 * scores) if is_skewed else 200 + 40 * scores
    values = step * np.rint(values / step) if step else values
    plain, moved = (shown_by(*each[:2], each[2:], {}) for each in (values, unit * (values + zero)))
    assert (plain["logarithmic"], plain["rounding"]) == (is_skewed, step)
    assert (moved["logarithmic"], moved["rounding"]) == pytest.approx((int(is_skewed), unit * step), rel=1e-5)
    assert (moved["truth_sd"], moved["truth_median"] / unit - zero) == pytest.approx(
        (unit * plain["truth_sd"], plain["truth_median"])
    )


def test_answers_that_pile_up_at_a_bound_do_not_bend_the_scale():
    """Left out, they made the other errors look skewed, and a logarithmic scale then overstated them."""
    truth, noise = np.random.default_rng(0).uniform(0, 12, 2000), np.random.default_rng(1).normal(0, 9, 2000)
    assert not shown_by(truth, truth, np.tile((truth + noise).clip(0).round(), (2, 1)), {})["logarithmic"]


def test_ordinary_answers_to_a_single_item_are_not_called_wild():
    first = np.random.default_rng(0).normal(150, 20, 100)
    table = pd.DataFrame({"person": range(100), "initial_answer": first, "final_answer": first})
    assert not ESTIMATION.table.oddities(table.assign(trial=1, true_answer=164, ai_answer=163))


def test_a_slip_of_the_hand_is_named_and_leaves_the_rounding_alone(study):
    slipped = study.copy()
    slipped.loc[slipped.final_answer.first_valid_index(), "final_answer"] = 55_555
    result = sim.validate(data=slipped, seed=1, repeats=20)
    assert result.config["scenario"]["rounding"] == 5
    assert any("55555" in note for note in result.notes)


def test_advice_in_another_unit_codes_and_lost_first_answers_are_named(study):
    rules = ESTIMATION.table
    assert not rules.oddities(study.dropna(subset="initial_answer"))
    mixed = {"scenario.task": "estimation", "scenario.data": study.assign(ai_answer=study.ai_answer / 100)}
    assert any("different units" in note for note in sim.run(mixed, scenario="recorded", people=2).notes)
    coded = study.fillna({"initial_answer": -1, "final_answer": -1})
    assert "Some answers are -1" in rules.oddities(coded)[0]
    complete = study.dropna(subset=ANSWERS).reset_index(drop=True)
    lost = complete.assign(initial_answer=complete.initial_answer.where(complete.index >= 7))
    assert "initial_answer is empty on 7 of" in rules.oddities(lost)[0]


def test_a_table_that_might_hold_classes_is_refused_with_both_settings(study):
    grades = study.assign(**(study[ANSWERS] / 20).round())
    with pytest.raises(InputError, match=r"scenario\.task=estimation.*scenario\.options"):
        sim.fit(data=grades)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("scenario.lowest_answer=5 scenario.highest_answer=4", "lowest_answer"),
        ("scenario.logarithmic=true scenario.truth_median=-1", "log_origin"),
        ("scenario.truth_median=1e9", "digits"),
        ("scenario.feedback=relied", "feedback"),
        ("scenario.options=3", "options"),
        ("human=judge", "judge"),
        ("scenario=advice scenario.rounding=1", "estimation"),
        ("scenario=advice human=reviser", "scenario=estimation"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(setting, named):
    with pytest.raises(InputError, match=named):
        sim.run(*["scenario=estimation"] * ("advice" not in setting), *setting.split(), people=2)


@pytest.mark.parametrize("name", ["guo2025", "jaquiery2021_years"])
def test_held_out_people_match_real_ones(name, outside):
    result = sim.validate(data=outside / f"data/estimates/{name}.csv", repeats=40, seed=1)
    statistics = result.statistics.set_index("statistic")
    gaps = (statistics.simulated - statistics.real).abs()
    assert (gaps[["keep_rate", "adopt_rate", "compromise_rate", "outside_rate"]] < 0.05).all()
    assert gaps["team_error"] < 0.05 * statistics.real["team_error"]
    assert result.squared_error.excess.iloc[2] > 0
