import numpy as np
import pytest
from PIL import Image
from scipy.stats import norm

from trustsim.scenarios.ding_results import ACCURACIES, MEAN_ACCURACY
from trustsim.sim import reproduce, run
from trustsim.sim.reproduction.claims import claims_table
from trustsim.sim.reproduction.ding import stimulus
from trustsim.sim.reproduction.ding.claims import rating_claims
from trustsim.sim.reproduction.ding.experiment import PRINTED_RULE, design, observe


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return reproduce(paper="ding2025", repeats=30, seed=1, out=str(tmp_path_factory.mktemp("ding")))


def rows(claims, words):
    found = claims[claims["claim"].str.contains(words, regex=False)]
    assert len(found)
    return found


@pytest.mark.parametrize(
    "words",
    [
        "self-confidence falls with difficulty",
        "rated self-confidence is alike",
        "confidence in the AI falls with difficulty",
        "confidence in the AI is lower at 60%",
        "fitted σ_AI",
        "rises with",
    ],
)
def test_the_papers_main_findings_are_reproduced(result, words):
    assert set(rows(result.claims, words)["verdict"]) == {"reproduced"}


def test_every_figure_and_table_has_a_row(result):
    sources = {claim.partition(":")[0] for claim in result.claims["claim"]}
    figures = ["7a", "7b", "7c", "8a", "8b", "9", "10a", "10b", "10c", "11a", "11b", "11c", "11d"]
    assert sources >= {"Table 4", "Table 5", *(f"Fig. {number}" for number in figures)}
    assert list(result.claims.query("verdict == 'not modelled'")["claim"].str[:7]) == ["Fig. 7b", "Fig. 9:"]


def test_the_papers_accuracy_stands_beside_our_three(result):
    found = rows(result.claims, "mean accuracy")
    tuned, usual, held_out = found["simulated"]
    assert list(found["paper"]) == [MEAN_ACCURACY] * 3 == [round(np.mean(ACCURACIES), 3)] * 3
    assert tuned > max(usual, held_out)
    assert set(found["verdict"]) == {"not reproduced"}


def test_noiseless_people_are_easier_to_predict_but_do_not_give_table_4s_beta1(result):
    noiseless = reproduce(paper="ding2025", choice="threshold", repeats=20, seed=1).claims
    assert noiseless["lo"][0] > result.claims["hi"][0]
    assert "reproduced" not in set(rows(noiseless, "Table 5")["verdict"])
    beta1 = rows(noiseless, "mean over people of β₁").iloc[0]
    assert beta1["lo"] > 2 * beta1["paper"]


def test_the_pipeline_gives_each_person_their_own_estimates(result):
    r = result.recovery.set_index("parameter")["r"]
    # Shuffled among 21 people, r would have an SE of 1/√20.
    assert min(r["sigma_h"], r["beta0"]) > 3 / np.sqrt(20)
    assert list(result.table4["person"]) == list(result.table5["person"]) == list(range(1, 22))


def test_self_confidence_differs_between_ais_at_the_nominal_rate():
    repeats = 400
    claims = claims_table(rating_claims(observe(design(2), repeats, 2)))
    agreeing = rows(claims, "self-confidence is alike")["agreeing"]
    assert (abs(agreeing - 0.95) < 3 * np.sqrt(0.05 * 0.95 / repeats)).all()


def test_the_printed_rule_reverses_the_order(result):
    printed = rows(result.claims, "as printed").iloc[0]
    assert printed["hi"] < 0
    assert printed["verdict"] == "not reproduced"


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
