import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from trustsim.sim import InputError, SelfAssessment, assess, load, run

pytest.importorskip("optax")


def classifier(items=2000, telling=0.0, seed=0):
    """Its top probability is calibrated, but for what feature_0 tells."""
    rng = np.random.default_rng(seed)
    log_odds, features = rng.normal(0, 2.5, items), rng.normal(size=(items, 10))
    right = rng.random(items) < expit(np.abs(log_odds) + telling * features[:, 0])
    outputs = {
        "label": ((log_odds > 0) == right).astype(int),
        "p_0": expit(-log_odds),
        "p_1": expit(log_odds),
    }
    return pd.DataFrame(features).add_prefix("feature_").assign(**outputs)


def test_it_learns_from_a_telling_feature():
    result = assess(data=classifier(telling=2), seed=1)
    assert result.notes[0].startswith("Learning helps to tell")
    assert (result.gains["lo"] > 0).all()


def test_the_kept_network_assesses_new_items_as_well_as_the_folds_did(tmp_path):
    result = assess(data=classifier(telling=2), seed=1, out=tmp_path, report=False)
    network, new = SelfAssessment.load(tmp_path), classifier(20_000, telling=2, seed=9)
    probabilities, features = new[["p_0", "p_1"]], new.filter(like="feature_")
    confidence = network.confidence(probabilities, features)
    brier = np.mean((confidence - ((new.p_1 > 0.5) == new.label)) ** 2)
    top, _, learned = result.scores.itertuples()
    assert brier < learned.brier + 3 * learned.brier_se < top.brier
    by_name = network.confidence({1: new.p_1[0], 0: new.p_0[0]}, features.iloc[0])
    assert by_name == pytest.approx(confidence[0], abs=1e-5)
    shuffled = network.confidence(probabilities.iloc[:, ::-1], features.iloc[:, ::-1])
    np.testing.assert_allclose(shuffled, confidence, atol=1e-5)
    for wrong in ([[0.5, 0.5]], [[2.0, -1.0], np.zeros(10)], [[0.2, 0.3, 0.5], np.zeros(10)]):
        with pytest.raises(InputError, match="must"):
            network.confidence(*wrong)
    np.savez(tmp_path / "pickled.npz", format_version=np.array([print], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        SelfAssessment.load(tmp_path / "pickled.npz")


def test_it_says_so_when_there_is_nothing_to_learn():
    result = assess(data=classifier(), seed=1)
    assert result.notes[0].startswith("Learning does not")
    top, _, learned = result.scores.itertuples()
    assert learned.auroc == pytest.approx(top.auroc, abs=top.auroc_se)


def test_no_item_is_assessed_by_a_model_that_saw_its_label():
    from trustsim.sim.workflows.assess.assessor import _applied, _trained, platt_line

    rng = np.random.default_rng(0)
    inputs, correct = rng.normal(size=(600, 18)).astype("f4"), (rng.random(600) < 0.7).astype("f4")
    known, unseen = np.arange(400), np.arange(400, 600)

    def confidences(outcomes):
        start = np.polyval(platt_line(inputs[:, 0], outcomes, known), inputs[:, 0]).astype("f4")
        network = _trained(inputs, start, outcomes, known, np.random.default_rng(1))
        return _applied(network, inputs[unseen], start[unseen])

    assert np.array_equal(confidences(correct), confidences(np.r_[correct[known], 1 - correct[unseen]]))


def test_the_seed_fixes_the_result():
    first, second = (assess(data=classifier(telling=1), seed=3, folds=2).items for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(("errors", "message"), [(0, "no errors to learn from"), (5, "only 5 errors")])
def test_too_few_errors_are_refused_before_anything_is_written(tmp_path, errors, message):
    data = classifier()
    data["label"] = ((data["p_1"] > 0.5) ^ (data.index < errors)).astype(int)
    with pytest.raises(InputError, match=message):
        assess(data=data, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_real_network_from_its_file_to_simulated_people(outside, tmp_path):
    result = assess(data=outside / "data" / "cifar10_classifier.csv", seed=1, out=tmp_path, report=False)
    top, _, learned = result.scores.itertuples()
    assert (top.accuracy, top.auroc) == pytest.approx((0.929, 0.924), abs=6e-4)
    assert learned.ece < top.ece / 2
    settings = ("scenario=images", "ai=replay", "ai.confidence=top,learned", "policy=fixed", "seed=1")
    team = run(*settings, {"ai.data": tmp_path}).summary
    assert (abs(team["ai_accuracy"] - top.accuracy) < 4 * team["ai_accuracy_se"]).all()
    assert team["ask_rate"].is_monotonic_increasing


def test_the_digits_example(tmp_path):
    pytest.importorskip("sklearn")
    runpy.run_path(str(Path(__file__).parents[4] / "examples" / "digits.py"))["main"](tmp_path)
    assert (load(tmp_path / "assessed").gains["lo"] > 0).all()
    assert (tmp_path / "assessed" / "figures" / "confidence.png").is_file()
    score = load(tmp_path / "team").summary.pivot(index="policy", columns="ai.confidence", values="score")
    assert (score["learned"] > score["top"]).all()


def test_its_folder_gives_the_advice_task_the_classifiers_number_of_classes(tmp_path):
    rng = np.random.default_rng(0)
    outputs = pd.DataFrame(rng.dirichlet(np.ones(4), 600)).add_prefix("p_")
    labels = rng.multinomial(1, outputs).argmax(axis=1)
    assess(data=outputs.assign(label=labels), seed=1, out=tmp_path, report=False)
    replayed = {"scenario": "advice", "ai": "replay", "ai.data": tmp_path}
    assert run(replayed, people=5, record="trials", draws=0, seed=1).trials.true_answer.nunique() == 4
