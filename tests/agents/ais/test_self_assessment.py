import pytest
from scipy.special import expit

from trustsim.sim import TrustModel, run


def blocks(*accuracies):
    listed = [{"ai": {"accuracy": a}, "carry_on": at > 0, "trials": 20} for at, a in enumerate(accuracies)]
    return {"scenario.blocks": listed, "policy": "fixed", "seed": 1}


def test_an_improved_ai_asks_as_seldom_as_a_fresh_one():
    carried = run(blocks(0.6, 0.95), people=2000).blocks.ask_rate[1]
    fresh = run(blocks(0.6, 0.95), "scenario.blocks.1.carry_on=false", people=2000).blocks.ask_rate[1]
    assert carried == fresh < 0.025


def test_only_an_improvement_recalibrates():
    model, assumed = TrustModel(blocks(0.6, 0.95, 0.55, 0.7), people=1), []
    while model.running:
        model.step()
        assumed.append(expit(model.ais[0].assumed_log_odds))
    assert assumed[::20] == pytest.approx([0.6, 0.95, 0.95, 0.7])


def test_so_does_one_made_by_hand():
    (ai,) = TrustModel(blocks(0.6), people=1).ais
    for accuracy, assumed in ((0.9, 0.9), (0.7, 0.9)):
        ai.accuracy = accuracy
        assert expit(ai.assumed_log_odds) == pytest.approx(assumed)
