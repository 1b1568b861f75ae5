import numpy as np
import pytest
from scipy.stats import chisquare

from trustsim.sim import TrustModel, run
from trustsim.sim.inference.posterior import fit_people
from trustsim.sim.inference.prediction import paths
from trustsim.sim.records.experiment import run_experiment
from trustsim.sim.records.recording import Recording
from trustsim.sim.workflows.reproduce.conditions import run_request, setup_of


def traced(*overrides, people=200):
    trials = run("scenario=warmsley", *overrides, people=people, seed=1, record="trials").trials
    return lambda name: trials[name].to_numpy(float).reshape(people, -1)


@pytest.mark.parametrize(("accuracy", "trials", "right"), [(0.8, 50, 40), (0.66, 10, 7), (0.99, 20, 20)])
def test_every_set_has_the_nearest_whole_number_of_right_answers(accuracy, trials, right):
    column = traced(f"ai.accuracy={accuracy}", f"scenario.trials={trials}")
    assert set(column("ai_correct").sum(1)) == {right}


def test_each_block_is_a_set_even_if_it_carries_on():
    blocks = "scenario.blocks=[{name:a,trials:10},{name:b,trials:20,carry_on:true,ai:{accuracy:0.5}}]"
    right = traced(blocks)("ai_correct")
    assert (set(right[:, :10].sum(1)), set(right[:, 10:].sum(1))) == ({8}, {10})


def test_errors_fall_evenly_over_the_trials():
    assert chisquare((1 - traced(people=2000)("ai_correct")).sum(0)).pvalue > 0.001


def test_people_with_one_number_meet_the_same_items_in_their_own_order():
    own, first, second = (traced(f"human.item_set={number}")("ai_confidence") for number in range(3))
    assert (np.sort(first) == np.sort(first[0])).all()
    assert (first[0] != first[1]).any()
    assert (np.sort(first[0]) != np.sort(second[0])).any()
    assert (np.sort(own[0]) != np.sort(own[1])).any()


def test_trust_counts_the_signal_and_then_the_confidence():
    column = traced("human.letdown=3")
    misses = [(column(claim) - column("ai_correct")) ** 2 for claim in ("signal", "ai_confidence")]
    kept, broken = 2 + np.cumsum(2 - sum(misses), 1), 1 + 3 * np.cumsum(sum(misses), 1)
    assert column("trust") == pytest.approx(kept / (kept + broken), abs=1e-5)


def test_without_feedback_the_confidence_cannot_be_checked():
    assert traced("scenario.feedback=never")("trust") == pytest.approx(2 / 3)


def test_a_fit_follows_the_same_trust():
    setup = setup_of(run_request({"scenario": "warmsley", "seed": 1, "human.letdown": 3}))
    trials = run_experiment(setup, range(2), Recording(ratings=False))[0].to_pandas()
    fit = fit_people(trials, setup.human.model, fixed={"letdown": 3}, pooling="none", scenario=setup.scenario)
    expected = traced("human.letdown=3", people=2)("trust").ravel()
    assert paths(fit)["trust"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_mesa_deals_the_same_sets():
    model = TrustModel("scenario=warmsley", "human.item_set=1", people=3, seed=1)
    model.run_model()
    trust = model.datacollector.get_agent_vars_dataframe()["trust"].dropna().to_numpy(float)
    assert (traced("human.item_set=1", people=3)("trust") == trust.reshape(-1, 3).T).all()
