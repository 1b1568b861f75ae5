import re

import numpy as np
import pytest
from PIL import Image
from scipy.stats import norm, sem

from trustsim.scenarios.ding_participants import PARAMETERS
from trustsim.scenarios.ding_results import ACCURACIES, MEAN_ACCURACY, TRIALS
from trustsim.sim import reproduce, run
from trustsim.sim.workflows.reproduce.claims import claims_table
from trustsim.sim.workflows.reproduce.ding import stimulus
from trustsim.sim.workflows.reproduce.ding.claims import (
    accuracy_claims,
    arbitrary_people,
    latent_claims,
    observed_claims,
)
from trustsim.sim.workflows.reproduce.ding.experiment import (
    AS_FITTED,
    PRINTED_RULE,
    design,
    noise_estimates,
    observe,
    true_latent,
)
from trustsim.sim.workflows.reproduce.ding.figures import prediction_interval
from trustsim.sim.workflows.reproduce.ding.pipeline import analyse
from trustsim.sim.workflows.reproduce.statistics import FEWEST


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return reproduce(paper="ding2025", repeats=20, seed=1, out=str(tmp_path_factory.mktemp("ding")))


def rows(claims, words):
    found = claims[claims["claim"].str.contains(words, regex=False)]
    assert len(found)
    return found


@pytest.fixture(scope="module")
def judged():
    """The claims that need no fit. The people's true parameters stand in for fitted ones."""
    seed, repeats = 2, 100
    printed = noise_estimates(design(seed, {"human": str(PRINTED_RULE)}), repeats)[..., -1]
    findings = [
        *observed_claims(observe(design(seed), 4 * repeats, seed)),
        *latent_claims(true_latent(design(seed, AS_FITTED), repeats), printed),
    ]
    return claims_table(findings, [arbitrary_people(seed)])


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("falls with difficulty", "by construction"),
        ("self-confidence is alike", "by construction"),
        ("fitted P(rely) rises with", "by construction"),
        ("rises with the true", "no evidence"),
        ("Fig. 7a", "reproduced"),
        ("confidence in the AI is lower at 60%", "reproduced"),
        ("fitted σ_AI", "reproduced"),
        ("Fig. 7c", "not reproduced"),
        ("confidence in the AI is alike at", "not reproduced"),
        ("as printed", "not reproduced"),
    ],
)
def test_only_what_needs_learning_or_table_4_is_reproduced(judged, words, verdict):
    assert set(rows(judged, words)["verdict"]) == {verdict}


def test_the_fits_show_the_papers_effects(result):
    assert (rows(result.claims, "falls with difficulty")["simulated"] < 0).all()
    assert (rows(result.claims, "rises with")["simulated"] > 0).all()
    assert rows(result.claims, "fitted σ_AI is ordered")["simulated"].item() > 0
    assert (rows(result.claims, "at 60% than 90%")["agreeing"] == 1).all()


def test_a_quick_run_withholds_every_verdict_and_range(result):
    assert set(result.claims["verdict"].dropna()) == {"withheld", "not modelled"}
    assert result.claims[["lo", "hi"]].isna().all(axis=None)
    counts = re.findall(r"\d+ [a-z ]+", result.notes[0])
    assert counts == ["34 claims", "0 reproduced", "32 withheld", "2 not modelled"]
    assert "repeats=400" in result.notes[1]
    shown = result.headline.set_index("verdict")["claims"].to_dict()
    assert shown == {"reproduced": 0, "withheld": 32, "not modelled": 2}


def test_every_claim_that_we_did_not_put_in_has_a_control(result):
    uncontrolled = result.claims.query("verdict == 'withheld' and control.isna()")["claim"]
    assert uncontrolled.str.contains("Table 4|threshold").all()


def test_every_figure_and_table_has_a_row(result):
    sources = {claim.partition(":")[0] for claim in result.claims["claim"]}
    figures = ["7a", "7b", "7c", "8a", "8b", "9", "10a", "10b", "10c", "11a", "11b", "11c", "11d"]
    assert sources >= {"Table 4", "Table 5", *(f"Fig. {number}" for number in figures)}
    assert list(result.claims.query("verdict == 'not modelled'")["claim"].str[:7]) == ["Fig. 7b", "Fig. 9:"]


def test_our_baselines_are_context_beside_the_papers_accuracy(result):
    found = rows(result.claims, "mean accuracy")
    tuned, usual, held_out = found["simulated"]
    assert found["paper"].iloc[0] == MEAN_ACCURACY == round(np.mean(ACCURACIES), 3)
    assert MEAN_ACCURACY > tuned >= max(usual, held_out)
    assert found[["paper", "verdict"]].iloc[1:].isna().all(axis=None)


def test_agreed_trials_count_as_in_the_paper_and_flatter_the_accuracy(result):
    counts = 3 * TRIALS * np.array([ACCURACIES, result.table5["tuned_accuracy"]])
    assert np.abs(counts - np.rint(counts)).max() <= 0.15  # Table 5 is rounded to 0.001
    tuned, usual = rows(result.claims, "on disagreements alone")["simulated"]
    assert usual < tuned < result.claims["simulated"][0]
    assert rows(result.claims, "two answers agree")["simulated"].item() > 0.5


def test_a_fit_that_knows_of_agreement_finds_table_4s_beta0_and_the_papers_does_not(result):
    truth, aware = np.array(PARAMETERS["beta0"]), analyse(design(1), design(1), FEWEST, 1).people["beta0"]
    blind = result.table4["beta0"]
    assert abs(np.mean(aware - truth)) < 3 * sem(aware - truth)
    assert np.mean(blind - truth) > 3 * sem(blind - truth)


def test_accuracies_from_the_papers_own_thresholds_are_calibrated():
    accuracy = np.array(ACCURACIES) + np.random.default_rng(0).normal(0, 0.002, (100, len(ACCURACIES)))
    assert set(rows(claims_table(accuracy_claims(accuracy, True)), "in sample")["verdict"]) == {"calibrated"}


def test_noiseless_people_are_easier_to_predict_but_do_not_give_table_4s_beta1(result):
    noiseless = reproduce(paper="ding2025", choice="threshold", repeats=20, seed=1).claims
    ours, noisy = (rows(each, "tuned to them")["simulated"].item() for each in (noiseless, result.claims))
    # One repeat's mean accuracy on disagreements has an SD of 0.008.
    assert ours > noisy + 3 * 0.008
    beta1 = rows(noiseless, "mean over people of β₁").iloc[0]
    assert beta1["simulated"] > 2 * beta1["paper"]


def test_the_pipeline_gives_each_person_their_own_estimates(result):
    r = result.recovery.set_index("parameter")["r"]
    # Shuffled among 21 people, r would have an SE of 1/√20.
    assert min(r["sigma_h"], r["beta0"]) > 3 / np.sqrt(20)
    assert list(result.table4["person"]) == list(result.table5["person"]) == list(range(1, 22))


def test_self_confidence_differs_between_ais_at_the_nominal_rate(judged):
    found = rows(judged, "rated self-confidence is alike")
    assert (abs(found["agreeing"] - 0.95) < 3 * np.sqrt(0.05 * 0.95 / found["repeats"])).all()


def test_fig_7as_band_holds_95_to_96_percent_of_a_new_experiments_points():
    shares = []
    for drawn, (x, y) in observe(design(1), 100, 1).by_difficulty.reshape(50, 2, 2, -1):
        lo, hi = prediction_interval(*drawn, x)
        shares.append(np.mean((lo < y) & (y < hi)))
    # The residuals are not quite normal, and the band errs on the wide side.
    assert 0.95 - 3 * sem(shares) < np.mean(shares) < 0.96 + 3 * sem(shares)


def test_the_printed_rule_reverses_the_order(judged):
    assert rows(judged, "as printed")["hi"].item() < 0


def test_the_printed_rule_follows_the_printed_equations():
    settings = {"human": str(PRINTED_RULE), "human.sigma_h": 0.4, "human.alpha": 0.03}
    trials = run(settings, people=1, seed=1, record="trials").trials
    s = np.r_[-10:0, 1:11] / 10
    weights = norm.pdf(trials["percept"].to_numpy()[:, None], s, 0.4)
    weights /= weights.sum(1, keepdims=True)
    before = np.r_[0.4, trials["sigma_ai"][:-1]]
    belief = (weights * norm.cdf(0, s, before[:, None])).sum(1)
    slope = (weights * -s / before[:, None] * norm.pdf(0, s, before[:, None])).sum(1)
    after = np.clip(before + 0.03 * (trials["ai_correct"] - before) / slope, 0.8 * before, before + 0.5)
    assert trials["belief"].to_numpy() == pytest.approx(belief, abs=1e-4)
    assert trials["sigma_ai"].to_numpy() == pytest.approx(after, abs=1e-3)


def test_each_drawn_ball_reaches_the_centre_at_its_arrival_time():
    trials = stimulus.example_trials(1)
    figure, move = stimulus.arenas(trials)
    for axis, (difficulty, balls) in zip(figure.axes, trials.items(), strict=True):
        assert np.diff(np.sort(balls.arrivals)) == pytest.approx(1 - difficulty)
        for circle, start, arrival in zip(axis.patches[1:], balls.starts, balls.arrivals, strict=True):
            move(arrival / 2)
            assert circle.center == pytest.approx(start / 2)
            move(arrival)
            assert circle.center == pytest.approx([0, 0])


def test_the_animation_plays_in_real_time(result):
    last = max(balls.arrivals.max() for balls in stimulus.example_trials(1).values())
    with Image.open(result.folder / "figures" / "ball_motion.gif") as image:
        assert image.n_frames * image.info["duration"] / 1000 == pytest.approx(last, abs=0.3)
    assert not list(result.folder.glob("figures/.*"))
