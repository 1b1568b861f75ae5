import copy
import pickle

import mesa
import numpy as np
import pandas as pd
import pytest
from every_model import EVERY_MODEL, needs

from trustsim.sim import InputError, TrustModel, run

SMALL = ("people=19", "scenario.trials=8", "seed=5")


def trials_of(model):
    model.run_model()
    frame = model.datacollector.get_agent_vars_dataframe()
    return frame.sort_values(["person", "trial"]).reset_index(drop=True)


def assert_same_as_run(*overrides):
    model, result = TrustModel(*overrides), run(*overrides, "record=trials")
    pd.testing.assert_frame_equal(trials_of(model), result.trials, check_dtype=False, check_exact=True)
    return model, result


@pytest.mark.parametrize(("kind", "name"), EVERY_MODEL)
def test_every_model_gives_the_trials_of_run(kind, name, tmp_path):
    partner = {} if kind == "policy" else {"policy": "dynamic"}
    assert_same_as_run(*SMALL, partner, needs(kind, name, tmp_path))


@pytest.mark.parametrize(
    "overrides",
    [
        ["scenario=ding2025", "population=table4", {"people": 140}],
        ["scenario=ding2025", "scenario.items=20", "human.beta0={shift:0.5}"],
        ["+experiment=trust_repair", "scenario.feedback=relied", "human.sigma_m=0.1"],
        [
            "scenario=images",
            "ai.accuracy={dist:uniform,low:0.6,high:0.9}",
            "scenario.difficulty=[0.1,0.2,0.9]",
        ],
        [
            "scenario.blocks=[{name:a,policy:cue},{name:b,solo:true,carry_on:true},{name:c,carry_on:true,policy:dynamic}]"
        ],
        ["scenario=advice", "scenario.options=5", "scenario.feedback=never"],
        ["scenario=ding2025", "scenario.task=advice"],
        [
            "scenario=advice",
            "policy=dynamic",
            "scenario.advisers={good:{accuracy:0.9},bad:{accuracy:0.6}}",
            "scenario.blocks=[{solo:true},{adviser:bad,carry_on:true},{carry_on:true,human:{confidence:0.9}}]",
        ],
    ],
    ids=["shuffled", "items", "carrying on", "drawn", "changing policy", "advice", "balls", "advisers"],
)
def test_every_kind_of_scenario_gives_the_trials_of_run(overrides):
    assert_same_as_run(*SMALL, *overrides)


def test_model_variables_are_the_curves_of_run():
    model, result = assert_same_as_run(*SMALL)
    curves = model.datacollector.get_model_vars_dataframe()
    np.testing.assert_allclose(curves, result.by_trial[curves.columns], atol=1e-6)


def test_a_step_is_one_trial_and_the_last_ends_the_run():
    model = TrustModel(*SMALL)
    person = model.humans[2]
    assert (person.sigma_ai, person.trial) == (person.sigma_h, None)
    model.step()
    assert (person.trial, person.person, person.unique_id, model.running) == (1, 3, 3, True)
    assert person.beliefs["sigma_ai"] == person.last_trial["sigma_ai"] != person.sigma_h
    model.run_model()
    with pytest.raises(InputError, match="all 8 trials"):
        model.step()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_carries_on_alone(duplicate):
    model = TrustModel(*SMALL, "scenario.difficulty=[0.1,0.2,0.9]")
    model.step()
    twin = duplicate(model)
    pd.testing.assert_frame_equal(trials_of(twin), trials_of(model))


@pytest.mark.parametrize(
    ("override", "message"),
    [("ai.accuracy=0.6,0.8", "one condition"), ("out=x", "writes nothing"), ("people=1000000", "too many")],
)
def test_what_a_mesa_model_cannot_do_is_refused(override, message):
    with pytest.raises(InputError, match=message):
        TrustModel(override)


@pytest.mark.skipif(not hasattr(mesa, "batch_run"), reason="this Mesa has no batch_run")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_mesas_batch_run_sweeps_it():
    settings = {"ai.accuracy": [0.6, 0.9], "people": 30, "scenario.trials": 6}
    found = mesa.batch_run(
        TrustModel, settings | {"seed": 1}, data_collection_period=1, display_progress=False
    )
    found = pd.DataFrame(found).dropna(subset="ai_correct").groupby("ai.accuracy").ai_correct.mean()
    assert found[0.9] > found[0.6]


def test_batch_run_keeps_model_and_agents_on_the_same_trial():
    settings = {"people": 20, "seed": 1, "scenario.trials": 5}
    rows = mesa.batch_run(TrustModel, settings, data_collection_period=1, display_progress=False)
    by_trial = pd.DataFrame(rows).groupby("trial")[["team_accuracy", "team_correct"]].mean()
    assert by_trial.index.tolist() == [1, 2, 3, 4, 5]
    assert by_trial.team_accuracy.tolist() == pytest.approx(by_trial.team_correct.tolist())
    last = pd.DataFrame(mesa.batch_run(TrustModel, settings, display_progress=False))
    assert set(last.trial) == {5}
