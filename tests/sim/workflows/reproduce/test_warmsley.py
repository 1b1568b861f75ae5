import re
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import yaml

from trustsim.scenarios.warmsley_results import ROUND_ONE
from trustsim.sim import InputError, load, reproduce
from trustsim.sim.engine.rows import Rows
from trustsim.sim.workflows.reproduce.claims import claims_table
from trustsim.sim.workflows.reproduce.warmsley.calibration import calibrate
from trustsim.sim.workflows.reproduce.warmsley.claims import (
    policy_controls,
    round_one_claims,
    round_two_claims,
)
from trustsim.sim.workflows.reproduce.warmsley.classifiers import requests
from trustsim.sim.workflows.reproduce.warmsley.experiment import CONTROL_POLICIES
from trustsim.sim.workflows.reproduce.warmsley.sessions import (
    compared,
    counterbalanced,
    measured,
    run_round,
    session,
)

EQUAL = {"unaware": {"auroc": 0.97, "bias": 0}}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    pytest.importorskip("equinox")
    return reproduce(paper="warmsley", repeats=20, seed=1, out=str(tmp_path_factory.mktemp("warmsley")))


def test_round_one_lies_in_the_simulated_range_and_is_marked_as_calibrated():
    claims = claims_table(round_one_claims(run_round(requests(2), range(1000))))
    figures = claims[claims["claim"].str.startswith("Fig. 4")]
    assert sorted(figures["paper"]) == sorted(ROUND_ONE.values())
    assert figures["paper"].between(figures["lo"], figures["hi"]).all()
    assert set(claims["verdict"]) == {"calibrated"}


@pytest.mark.parametrize("seed", range(1, 3))
def test_round_two_is_no_evidence_and_misses_the_papers_gain_at_any_seed(seed):
    rounds = {
        policy: run_round(requests(seed), range(1000), {"policy": policy})
        for policy in ("learned", *CONTROL_POLICIES)
    }
    claims = claims_table(round_two_claims(rounds.pop("learned")), policy_controls(rounds))
    assert list(claims["verdict"]) == ["no evidence"] * 8 + ["not reproduced"]
    assert re.match("also holds.*policy=dynamic.*policy=fixed", claims["why"][0])


def test_with_equal_classifiers_h1_fails_and_its_test_rejects_at_no_more_than_the_nominal_rate():
    repeats = 4000
    found = run_round(requests(3, EQUAL), range(repeats))
    claims = claims_table(round_one_claims(found))
    assert set(claims[claims["claim"].str.startswith("H")]["verdict"]) == {"not reproduced"}
    # Counterbalancing cancels the sets' difference in the mean, but a paired t test still counts it as noise.
    assert np.mean(compared(found, "trust").p < 0.05) < 0.05
    unshared = {name: measured(session(requests(3, EQUAL), name), range(repeats)) for name in found}
    rate = np.mean(compared(unshared, "trust").p < 0.05)
    assert abs(rate - 0.05) < 3 * np.sqrt(0.05 * 0.95 / repeats)


def test_everyone_meets_both_image_sets_and_each_classifier_meets_both_equally():
    aware, unaware = (
        Rows(counterbalanced(session(requests(1), name), name, range(3)), range(24))
        .human()["item_set"]
        .reshape(3, 8)
        for name in ("aware", "unaware")
    )
    assert (aware != unaware).all()
    assert (np.sort(aware) == np.sort(unaware)).all()
    assert list(np.unique(aware, return_counts=True)[1]) == [4] * 6


def test_both_sessions_have_the_same_people_and_fresh_noise():
    aware, unaware = (Rows(session(requests(1, EQUAL), name), range(8)) for name in ("aware", "unaware"))
    assert np.ptp(aware.human()["letdown"]) > 0
    assert all(np.array_equal(values, unaware.human()[name]) for name, values in aware.human().items())
    assert not np.isin(aware.noise_keys, unaware.noise_keys).any()


@pytest.mark.parametrize(("scenario", "name"), [("warmsley", "warmsley_sets"), ("images", "warmsley")])
@pytest.mark.slow
def test_the_shipped_population_is_what_the_calibration_gives(scenario, name):
    text, table = calibrate(scenario)
    shipped = yaml.safe_load(files("trustsim.conf").joinpath(f"population/{name}.yaml").read_text("utf-8"))
    tuned, shipped = (
        pd.json_normalize(each).select_dtypes("number") for each in (yaml.safe_load(text), shipped)
    )
    pd.testing.assert_frame_equal(tuned, shipped, rtol=0.05)
    assert ((table["simulated"] - table["paper"]).abs() < 0.25 * table["sd"]).all()


def test_the_folder_opens_with_the_claims(result):
    claims = pd.read_csv(result.folder / "claims.csv")
    assert list(claims)[:6] == ["claim", "paper", "simulated", "lo", "hi", "verdict"]
    for source in ("Fig. 1", "Fig. 2", "Fig. 4", "Fig. 5", "Fig. 6", "§3.3", "Abstract"):
        assert claims["claim"].str.startswith(source).any()
    page = (result.folder / "report.html").read_text("utf-8")
    assert page.index(result.notes[0]) < page.index("<img") < page.index("Self-Awareness in Machines")
    assert page.index("claims.csv") < page.index("figures/trust_gain")
    assert {path.name[:4] for path in result.folder.glob("figures/fig*.png")} == {
        "fig1",
        "fig2",
        "fig4",
        "fig6",
    }
    assert len(load(result.folder).people) == 2 * 2 * 8


def test_two_trainings_decide_nothing(result):
    assert set(result.claims["verdict"]) == {"withheld", "not modelled"}
    on_trainings = result.claims[result.claims["claim"].str.contains("round two|Abstract|§3")]
    assert on_trainings["why"].str.contains("(2, not 40)", regex=False).all()


def test_every_claim_that_we_did_not_tune_to_has_a_control(result):
    untuned = result.claims["claim"].str.contains("round two|§3")
    assert list(result.claims["control"].notna()) == list(untuned)
    assert set(result.controls["policy"]) == {"dynamic", "fixed"}


def test_round_two_has_the_effects_of_round_one(result):
    tests = result.tests.set_index(["round", "measure"])["difference"]
    assert list(np.sign(tests["two"])) == list(np.sign(tests["one"])) == [1, -1, -1, 1]


def test_the_seed_fixes_the_result_whatever_the_workers(result):
    pd.testing.assert_frame_equal(
        reproduce(paper="warmsley", repeats=20, seed=1, workers=1).claims, result.claims
    )


def test_changed_classifiers_reach_the_command(result):
    changed = reproduce("paper=warmsley", "unaware.auroc=0.97", "unaware.bias=0", repeats=20, seed=1)
    # One repeat's difference in trust has an SD under 5.
    assert abs(changed.claims["simulated"][0]) < 3 * 5 / np.sqrt(20) < result.claims["simulated"][0]
    assert "not the paper's design" in changed.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "paper=ding2025 or paper=warmsley"),
        (("paper=ding",), "ding2025"),
        (("paper=ding2025", "aware.bias=1"), "no effect"),
        (("paper=warmsley", "choice=threshold"), "no effect"),
        (("paper=warmsley", "aware.auroc=2"), "aware.auroc"),
        (("paper=warmsley", "aware.bais=1"), "aware.bias"),
        (("paper=warmsley", "people=100"), "Unknown setting people"),
        (("paper=warmsley", "repeats=1"), "repeats"),
        (("paper=warmsley", "seed=1,2"), "cannot be swept"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(arguments, message, tmp_path):
    with pytest.raises(InputError, match=message):
        reproduce(*arguments, out=str(tmp_path / "new"))
    assert not (tmp_path / "new").exists()
