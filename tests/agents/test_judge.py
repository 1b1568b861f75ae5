"""`judge` against a plain transcription of its equations, and against what real people are known to do."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, ndtr

from trustsim.sim import InputError, run

TWO_ADVISERS = "scenario.advisers={good:{accuracy:0.85},bad:{accuracy:0.6}}"


@cache
def simulated(*settings, people=3000):
    result = run(*settings, people=people, seed=1, record="trials")
    return result.trials.join(result.people.set_index("person").add_prefix("p_"), on="person")


def choices(*settings):
    return simulated("scenario=advice", "scenario.trials=40", *settings).query("agreed == 0")


def strength(t):
    return (1 - t.difficulty - t.p_handicap) / t.p_sigma_h + t.p_bend * (1 - t.difficulty) * (
        0.45 - t.difficulty
    )


def by_hand(trials, advice):
    """P(the final answer is the AI's) and trust, for one person, from what happened to them."""
    q, met, record, habit, rated = {}, {}, 0.65, 0.0, []
    for t in trials.itertuples():
        who, agreed = getattr(t, "adviser", None), advice and t.agreed
        q.setdefault(who, t.p_first_trust)
        claim = 0 if np.isnan(t.signal) else (t.signal or 0.5) - 0.75
        hunch = (2 * t.human_correct - 1) * np.clip(strength(t), -2, 2)
        gap = t.self_confidence - np.mean([*rated, t.self_confidence])
        sd = np.sqrt((len(rated) * np.var(rated or [0]) + gap**2 + 0.03) / (len(rated) + 3))
        own = t.p_doubt_weight * (t.self_confidence - 0.75) + t.p_contrast_weight * gap / sd
        own += t.p_hunch_weight * hunch / (abs(hunch) + 0.2) + t.p_record_weight * (record - 0.65)
        theirs = t.p_trust_weight * logit(np.clip(q[who], 0.01, 0.99)) + t.p_heed * claim
        theirs += t.p_projection * (0.45 - t.difficulty)
        rely, keep = t.pay_rely_right - t.pay_rely_wrong + t.pay_takeover, t.pay_self_right - t.pay_self_wrong
        gained = t.pay_rely_wrong - t.pay_self_wrong + 0.75 * (rely - keep)
        weighed = 2 * (rely * theirs - keep * own) / (rely + keep) + t.p_beta1 * gained
        switch = expit(t.p_beta0 + t.p_gain * weighed + t.p_stickiness * habit)
        stay = expit(max(own + t.p_heed * claim * (t.signal != 0), np.log(0.1)) - logit(t.p_lapse))

        if t.feedback:
            rate, target = t.p_alpha * (1 if t.ai_correct else t.p_letdown * (1 + claim / 0.75)), t.ai_correct
            record += 0.07 * (t.human_correct - record) * advice
        else:
            rate, target = t.p_agreement_rate * advice, agreed
        rate *= 1 + t.p_first_impression * 5 / (5 + met.get(who, 0))
        q[who] += rate / (1 + rate) * (target - q[who])
        met[who], habit = met.get(who, 0) + 1, habit if agreed else habit + 0.3 * (2 * t.relied - 1 - habit)
        rated.append(t.self_confidence)
        yield stay if agreed else switch, expit(logit(q[who]) + t.p_beta0 / 2)


@pytest.mark.parametrize(
    "settings",
    [
        ("scenario=advice", TWO_ADVISERS, "policy=transparent", "scenario.feedback=relied"),
        ("scenario=advice", "policy=random", "human.accuracy=0.55"),
        ("scenario=advice", "scenario.options=5", "human.handicap=0.4", "human.bend=1"),
        ("scenario=images", "human=judge", "scenario.feedback=relied"),
    ],
)
def test_choices_and_trust_follow_the_equations(settings):
    for _, trials in simulated(*settings, people=8).groupby("person"):
        expected = list(by_hand(trials, "scenario=advice" in settings))
        np.testing.assert_allclose(trials[["p_rely", "trust"]], expected, atol=5e-5)


def test_answers_and_confidence_have_their_distributions():
    t = simulated(
        "scenario=advice", "scenario.trials=10", "human.confidence=0.5", "human.confidence_spread=0.01"
    )
    chance = ndtr(strength(t))
    assert abs((t.human_correct - chance).sum()) < 4 * np.sqrt((chance * (1 - chance)).sum())
    centre = t.p_insight * (2 * t.human_correct - 1) * strength(t).clip(-2, 2) + t.p_ease * (
        0.45 - t.difficulty
    )
    z = 2 * np.arcsinh(((t.self_confidence - 0.5) / 0.01 - centre) / 2)
    assert stats.kstest(z, "norm").pvalue > 0.001


def exceeds(values, trials, high):
    """Whether each person's mean is higher on the `high` trials than on the rest, by 4 standard errors."""
    means = values.groupby([trials.person, high]).mean().unstack().dropna()
    gaps = means[True] - means[False]
    return gaps.mean() > 4 * gaps.sem()


def test_confidence_tells_right_from_wrong_only_weakly_and_scales_differ():
    row = run("scenario=advice", seed=1).summary.iloc[0]
    assert 0.5 + 4 * row.confidence_auroc_se < row.confidence_auroc < 0.72
    usual = choices().groupby("person").self_confidence.agg(["mean", "sem"])
    assert usual["mean"].var() > 2 * (usual["sem"] ** 2).mean()


def test_where_most_people_are_wrong_the_wrong_are_the_surer():
    row = run("scenario=advice", "scenario.difficulty=1", "human.handicap=0.5", seed=1).summary.iloc[0]
    assert row.human_accuracy < 0.4
    assert row.confidence_auroc < 0.5 - 4 * row.confidence_auroc_se


def test_people_switch_more_when_unsure_and_when_the_adviser_is_sure_or_has_been_right():
    t = choices("policy=transparent")
    assert exceeds(t.relied, t, t.self_confidence < 0.7)
    assert exceeds(t.relied, t, t.signal > 0.75)
    t = choices(TWO_ADVISERS)
    assert exceeds(t.relied, t, t.adviser == "good")
    assert 0.25 < t.relied.mean() < 0.55


def test_people_differ_widely_and_some_never_switch():
    rates = choices().groupby("person").relied.agg(["mean", "size"]).query("size >= 10")["mean"]
    # Alike, under one in a hundred would refuse ten choices running, and their rates' SD would be 0.16.
    assert rates.std() > 0.22
    assert (rates == 0).mean() > 0.02


def scripted(ai_right, signal=None, people=400, **settings):
    """Trust after each of these outcomes, as (person, trial). The person's own answers are right."""
    table = pd.DataFrame(
        {"person": "a", "trial": range(len(ai_right)), "true_answer": 1, "initial_answer": 1}
    )
    table = table.assign(ai_answer=ai_right, final_answer=1, **({"signal": signal} if signal else {}))
    scenario = {"name": "recorded", "data": table, "first_answers": "recorded", **settings}
    return (
        run(scenario=scenario, people=people, seed=1, record="trials")
        .trials.trust.to_numpy()
        .reshape(people, -1)
    )


def test_without_feedback_people_trust_whoever_agrees():
    agreeing, differing = (scripted([1, 0] + [same] * 10, feedback="never") for same in (1, 0))
    assert (agreeing[:, -1] > differing[:, -1]).all()


def test_an_error_costs_more_than_a_success_earns_and_a_confident_one_most():
    success, error = (np.diff(scripted([1, 0, last]))[:, -1] for last in (1, 0))
    assert (success > 0).all() and -error.mean() > success.mean()
    unsure, sure = (scripted([1, 0], [0.75, signal])[:, -1] for signal in (0.55, 0.99))
    assert (sure < unsure).all()


def test_trust_differs_between_people_and_depends_on_the_order_of_events():
    early, late = (scripted(order)[:, -1] for order in ([0] * 3 + [1] * 9, [1] * 9 + [0] * 3))
    assert (early > late).all()
    assert early.std() > 0.05


def test_forgetting_is_refused_since_it_would_change_nothing():
    with pytest.raises(InputError, match="forgetting"):
        run("scenario=advice", "human.forgetting=0.1", people=2)
