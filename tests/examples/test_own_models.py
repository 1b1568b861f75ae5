"""The example of each kind, through every command. The Mesa and conformance tests cover them too."""

import pandas as pd
import pytest
from every_model import EXAMPLES, PLUGINS

from trustsim.sim import compare, each, fit, generate, recover, run

PATHS = {kind: str(EXAMPLES / name) for kind, name in PLUGINS.items()}
SMALL = {"people": 300, "seed": 1}


@pytest.mark.parametrize(
    ("kind", "key", "values", "metric"),
    [
        ("human", "human.loss_rate", "0.5,0.2,0.05", "reliance"),
        ("ai", "ai.drift", "0.04,0.02,0", "ai_accuracy"),
        ("policy", "policy.remorse", "0,0.5,1", "ask_rate"),
    ],
)
def test_each_sweeps_in_the_direction_that_it_says(kind, key, values, metric):
    summary = run({kind: PATHS[kind], key: values}, SMALL).summary
    assert (summary[metric].diff()[1:] > 3 * summary[f"{metric}_se"][1:]).all()


def test_each_reduces_to_the_built_in_model_that_it_extends():
    same = {"human.gain_rate": 0.1, "human.loss_rate": 0.1, "policy.remorse": 0}
    own = run(SMALL, same, human=PATHS["human"], policy=PATHS["policy"]).summary
    pd.testing.assert_frame_equal(own, run(SMALL, "human=rw", "human.alpha=0.1", "policy=fixed").summary)


def test_dask_workers_give_the_same_table_without_the_helper_on_their_path(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "humble.py").write_text((EXAMPLES / PLUGINS["policy"]).read_text())
    (tmp_path / "mine.py").write_text("from humble import Me, observe, signal\n")
    settings = (SMALL, PATHS, {"policy": tmp_path / "mine.py"}, "ai.drift=0,0.02")
    pd.testing.assert_frame_equal(run(*settings, executor="dask", workers=1).summary, run(*settings).summary)


def test_they_compare():
    policies = each(["fixed", PATHS["policy"]])
    contrasts = compare(SMALL, PATHS, policy=policies, robustness=False).contrasts.set_index("metric")
    assert contrasts.lo["ask_rate"] > 0


def test_the_human_fits_and_beats_its_rival_on_its_own_data(tmp_path):
    study = {"human": PATHS["human"], "human.loss_rate": 0.4, "human.gain_rate": 0.05, "ai.accuracy": 0.7}
    generate(
        study,
        "population=wide",
        "scenario.trials=200",
        people=12,
        seed=1,
        out=tmp_path / "study",
        report=False,
    )
    result = fit(
        data=tmp_path / "study" / "trials.csv",
        human=each([PATHS["human"], "rw"]),
        seed=1,
        held_out=False,
        sample=False,
    )
    evidence = result.models.set_index("model").log_evidence
    assert evidence.idxmax() != "rw"
    own = result.people[result.people.model != "rw"]
    assert own.loss_rate.median() > 3 * own.gain_rate.median()


def test_the_human_recovers():
    people = 40
    found = recover(
        "scenario=ding2025", "population=wide", human=PATHS["human"], people=people, seed=1
    ).recovery
    assert {"gain_rate", "loss_rate"} <= set(found.parameter)
    assert (found.r > 3 / people**0.5).all()
