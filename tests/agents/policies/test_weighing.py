"""`combine` and `tailored`, which weigh the two members' answers."""

import numpy as np
import pytest

from trustsim.sim import run

SIX = ("scenario=advice", "scenario.options=6", "human.accuracy=0.8", "ai.accuracy=0.85", "ai.auroc=0.82")
SIZES = {"people": 2000, "seed": 1, "draws": 0}


def assert_in_order(summary):
    """Each row's team is clearly more accurate than the one before."""
    errors = np.hypot(summary.team_accuracy_se, summary.team_accuracy_se.shift())
    assert (summary.team_accuracy.diff() > 3 * errors).iloc[1:].all()


def test_each_use_of_the_persons_answer_gains_more():
    assert_in_order(run(*SIX, "policy=transparent,tailored,combine", **SIZES).summary)


@pytest.mark.parametrize("feedback", ["always", "relied", "never"])
@pytest.mark.parametrize(("human", "ai"), [(0.93, 0.7), (0.55, 0.9)])
def test_combining_learns_which_member_is_better(human, ai, feedback):
    world = {"scenario": "advice", "human.accuracy": human, "ai.accuracy": ai, "scenario.feedback": feedback}
    blocks = {"scenario.blocks": [{"name": "first", "trials": 10}, {"name": "then", "carry_on": True}]}
    first, then = run(world, blocks, "policy=combine", **SIZES).blocks.itertuples()
    error = np.hypot(first.team_accuracy_se, then.team_accuracy_se)
    assert then.team_accuracy > first.team_accuracy - 3 * error
    assert then.team_accuracy > (human + ai) / 2
    if feedback == "always":
        assert then.team_accuracy > max(human, ai) - 0.01


def test_combining_learns_to_discount_an_overconfident_ai():
    assert_in_order(run(*SIX, "ai.bias=3", "policy=combine", "policy.miscalibration=0,0.6", **SIZES).summary)


def stated(*settings):
    trials = run(*SIX, "policy=tailored", *settings, record="trials", **SIZES).trials
    assert trials.handed_over.all()
    assert not (trials.relied > trials.advice_shown).any()
    return trials[trials.signal.notna()].astype({"signal": float, "ai_correct": float})


def overstatements(trials):
    """In standard errors over people, for each level of the confidence stated, agreed or not."""
    for _, part in trials.groupby([trials.signal.round(1), "agreed"]):
        excess = (part.signal - part.ai_correct).groupby(part.person).sum()
        if len(excess) > 30:
            yield excess.mean() / excess.sem()


def test_tailored_advice_sounds_no_surer_than_it_is_unless_it_is_made_bold():
    assert max(overstatements(stated())) < 3
    assert max(overstatements(stated("policy.boldness=3"))) > 10


def test_tailored_does_not_pass_on_an_overconfidence_that_it_cannot_check():
    world = "scenario=advice", "human.accuracy=0.8", "ai.accuracy=0.7", "ai.bias=2", "scenario.feedback=never"
    t = run(*world, "policy=tailored", record="trials", **SIZES | {"people": 300}).trials
    # Errors beyond those that the stated confidences allowed for, against a person's answer.
    tailored, transparent = (
        (stated.astype(float) - t.ai_correct).where(t.agreed == 0).groupby(t.person).sum()
        for stated in (t.signal, t.ai_confidence)
    )
    assert tailored.mean() + 3 * tailored.sem() < transparent.mean() / 20


def test_it_advises_a_ready_follower_less_if_it_has_reserve():
    result = run(*SIX, "policy=tailored", "policy.reserve=3", "human.beta0=-8,8", **SIZES).summary
    stubborn, ready = result.itertuples()
    assert stubborn.advice_rate - ready.advice_rate > 4 * np.hypot(*result.advice_rate_se)
