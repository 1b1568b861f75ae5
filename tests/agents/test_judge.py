"""`judge` against a plain transcription of its equations, and against what real people are known to do."""

from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, ndtr, ndtri

from trustsim.sim import InputError, fit, generate, run

TWO_ADVISERS = "scenario.advisers={good:{accuracy:0.85},bad:{accuracy:0.6}}"


@cache
def simulated(*settings, people=3000):
    result = run(*settings, people=people, seed=1, record="trials", draws=0)
    return result.trials.join(result.people.set_index("person").add_prefix("p_"), on="person")


def choices(*settings):
    return simulated("scenario=advice", "scenario.trials=40", *settings).query("agreed == 0")


def strength(t):
    return (1 - t.difficulty - t.p_handicap) / t.p_sigma_h + t.p_bend * (1 - t.difficulty) * (
        0.45 - t.difficulty
    )


def skill(t, options=2):
    return np.clip(np.maximum(strength(t), 0) - ndtri(1 - 1 / options), -2, 2) - 0.5


def lasting(values, start):
    return sum(values) / (len(values) + start)


def by_hand(trials, settings):
    """P(the final answer is the AI's) and trust, for one person, from what happened to them."""
    advice, advice_first = "scenario=advice" in settings, "scenario.first_answer=false" in settings
    q, record, habit, rated = {}, 0.65, 0.0, []
    credits, agreements, signals = (defaultdict(list) for _ in range(3))
    for t in trials.itertuples():
        who, agreed = getattr(t, "adviser", None), advice and t.agreed
        q.setdefault(who, t.p_first_trust)
        said = 0.75 if np.isnan(t.signal) else t.signal or 0.5
        levelled = (said - 0.5) * (1 + t.p_levelling / 4) / (1 + t.p_levelling * abs(said - 0.5)) - 0.25
        word = t.p_heed * (levelled - t.p_habituation * lasting(signals[who], 1)) * (t.signal >= 0)
        hunch = (2 * t.human_correct - 1) * np.clip(strength(t), -2, 2)
        gap = t.self_confidence - np.mean([*rated, t.self_confidence])
        sd = np.sqrt((len(rated) * np.var(rated or [0]) + gap**2 + 0.03) / (len(rated) + 3))
        mine = t.p_doubt_weight * (t.self_confidence - 0.75) + t.p_contrast_weight * gap / sd
        mine += t.p_hunch_weight * hunch / (abs(hunch) + 0.2) + t.p_record_weight * (record - 0.65)
        mine += t.p_skill_weight * skill(t, 5 if "scenario.options=5" in settings else 2)
        theirs = t.p_trust_weight * logit(np.clip(q[who], 0.01, 0.99)) + word
        theirs += t.p_reputation_weight * lasting(credits[who], 6)
        theirs += t.p_agreement_weight * lasting(agreements[who], 6) + t.p_projection * (0.45 - t.difficulty)
        rely, keep = t.pay_rely_right - t.pay_rely_wrong + t.pay_takeover, t.pay_self_right - t.pay_self_wrong
        gained = t.pay_rely_wrong - t.pay_self_wrong + 0.75 * (rely - keep)
        weighed = 2 * (rely * theirs - keep * mine) / (rely + keep) + t.p_beta1 * gained
        setting = t.p_complacency * (len(rated) / (len(rated) + 20) - 0.5) + t.p_anchoring * advice_first
        setting += t.p_persuasion * ("scenario.explanation=true" in settings)
        switch = expit(t.p_beta0 + setting + t.p_gain * weighed + t.p_stickiness * habit)
        stay = expit(max(mine + word * (t.signal != 0), np.log(0.1)) - logit(t.p_lapse))

        if t.feedback:
            rate, target = t.p_alpha * (1 if t.ai_correct else t.p_letdown * said / 0.75), t.ai_correct
            record += 0.07 * (t.human_correct - record) * advice
            credits[who].append(0.5 if t.ai_correct else -0.5 - 3 * max(said - 0.5, 0))
        else:
            rate, target = t.p_agreement_rate * advice, agreed
        rate *= 1 + t.p_first_impression * 5 / (5 + len(signals[who]))
        q[who] += rate / (1 + rate) * (target - q[who])
        habit = habit if agreed else habit + 0.3 * (2 * t.relied - 1 - habit)
        agreements[who] += [agreed - 0.65] * (advice and not advice_first)
        signals[who].append(levelled)
        rated.append(t.self_confidence)
        standing = t.p_candour * (lasting(credits[who], 6) + lasting(agreements[who], 6))
        yield stay if agreed else switch, expit(logit(q[who]) + t.p_beta0 / 2 + standing)


@pytest.mark.parametrize(
    "settings",
    [
        ("scenario=advice", TWO_ADVISERS, "policy=transparent", "scenario.feedback=relied"),
        ("scenario=advice", "policy=random", "human.accuracy=0.55"),
        ("scenario=advice", "scenario.options=5", "human.handicap=0.4", "human.bend=1"),
        ("scenario=images", "human=judge", "scenario.feedback=relied"),
        ("scenario=advice", "scenario.first_answer=false", "scenario.explanation=true", "policy=cue"),
        (
            "scenario=advice",
            "scenario.feedback=relied",
            "human.agreement_rate=0.1",
            "human.first_impression=2",
        ),
    ],
)
def test_choices_and_trust_follow_the_equations(settings):
    for _, trials in simulated(*settings, people=8).groupby("person"):
        expected = list(by_hand(trials, settings))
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
    z = 2 * np.arcsinh(((t.self_confidence - 0.5 - t.p_realism * skill(t)) / 0.01 - centre) / 2)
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


def switching(*settings):
    return run("scenario=advice", *settings, people=2000, seed=1, draws=0).summary


def differ(summary, metric):
    """The second row's value less the first's, in standard errors."""
    return summary[metric].diff().iloc[1] / np.hypot(*summary[f"{metric}_se"])


def test_confident_errors_are_not_forgotten():
    def late_switching(early):
        truth = np.arange(55) % 2
        advice = np.where([early] * 5 + [True] * 50, truth, 1 - truth)
        table = pd.DataFrame({"person": "a", "trial": range(55), "true_answer": truth, "ai_answer": advice})
        table = table.assign(initial_answer=1 - advice, final_answer=truth, signal=[0.95] * 5 + [0.7] * 50)
        scenario = {"name": "recorded", "data": table, "first_answers": "recorded"}
        others = {"human.stickiness": 0, "human.record_weight": 0}
        trials = run(others, scenario=scenario, people=400, seed=1, record="trials", draws=0).trials
        return trials.query("trial >= 45").p_rely.mean()

    # Trust alone would have made up nearly all of its loss in forty trials.
    assert late_switching(True) - late_switching(False) > 0.02


def test_experts_are_sure_and_seldom_give_way():
    people = switching("human.accuracy=0.7,0.95", "ai.accuracy=0.7")
    assert people.self_confidence[0] < 0.8 < 0.87 < people.self_confidence[1]
    assert people.switch_rate[1] < min(0.2, people.switch_rate[0] / 2)


def test_people_who_are_misled_feel_no_worse_than_those_who_guess():
    people = switching("human.handicap=1,2", "human.insight=0", "human.ease=0")
    assert people.self_confidence[0] == pytest.approx(people.self_confidence[1])


@pytest.mark.parametrize(
    ("condition", "effect"),
    [("scenario.first_answer=true,false", "anchoring"), ("scenario.explanation=false,true", "persuasion")],
)
def test_a_manipulation_moves_people_by_an_amount_that_differs_between_studies(condition, effect):
    assert differ(switching(condition, f"human.{effect}=1"), "switch_rate") > 4
    assert differ(switching(condition, f"human.{effect}=-1"), "switch_rate") < -4
    studies = run(
        "scenario=advice", "population.draw=range(40)", "scenario.trials=1", people=2, record="people"
    )
    amounts = studies.people.groupby("population.draw")[effect]
    assert (amounts.nunique() == 1).all()
    assert amounts.first().min() < 0 < amounts.first().max()


@pytest.mark.parametrize(
    ("condition", "effect"),
    [("scenario.first_answer=true,false", "anchoring"), ("scenario.explanation=false,true", "persuasion")],
)
def test_a_fit_finds_a_manipulation_in_a_generated_table(condition, effect):
    settings = "scenario=advice", "scenario.trials=40", condition, f"human.{effect}=1.5"
    trials = generate(*settings, people=80, ratings=False, seed=1).trials
    estimate = (
        fit(data=trials, human="judge", held_out=False, sample=False, seed=1)
        .population.set_index("parameter")
        .loc[effect]
    )
    sd = (estimate.hi - estimate.lo) / (2 * 1.645)
    assert abs(estimate["median"] - 1.5) < 3 * sd < 1.2


def test_a_recorded_table_says_which_advice_was_explained_and_which_came_first():
    arms = {
        "plain": ("None", [1, None], 0),
        "blank": (None, [0, 0], 0),
        "worded": ("No explanation", [0, 0], 0),
        "explained": ("saliency", [0, 0], 2),
        "advice first": ("none", [None, None], -1),
    }
    rows = [
        {"condition": arm, "explanation": kind, "initial_answer": answer, "shift": shift}
        for arm, (kind, answers, shift) in arms.items()
        for answer in answers
    ]
    table = pd.DataFrame(rows).assign(
        person="a", trial=range(len(rows)), true_answer=1, ai_answer=1, final_answer=1
    )
    scenario = {"name": "recorded", "data": table.drop(columns="shift")}
    only_setting = dict.fromkeys(("gain", "stickiness", "complacency", "beta0"), 0)
    human = {"name": "judge", "anchoring": -1, "persuasion": 2, **only_setting}
    trials = run(scenario=scenario, human=human, people=60, seed=1, record="trials", draws=0).trials
    chances = trials.query("agreed == 0").groupby("trial").p_rely.mean()
    np.testing.assert_allclose(logit(chances), table["shift"], atol=1e-4)


def test_a_fit_holds_the_weights_on_a_confidence_that_nobody_rated():
    trials = generate("scenario=advice", "scenario.trials=20", people=10, ratings=False, seed=1).trials
    fitted = set(fit(data=trials, human="judge", held_out=False, sample=False, seed=1).population.parameter)
    assert "hunch_weight" in fitted
    assert not fitted & {"doubt_weight", "contrast_weight", "confidence", "confidence_spread"}


def test_a_person_can_meet_nineteen_advisers():
    advisers = {f"a{number}": {"accuracy": 0.7} for number in range(19)}
    trials = run(
        "scenario=advice", {"scenario.advisers": advisers}, people=4, record="trials", draws=0
    ).trials
    assert trials.adviser.nunique() == 19


def test_forgetting_is_refused_since_it_would_change_nothing():
    with pytest.raises(InputError, match="forgetting"):
        run("scenario=advice", "human.forgetting=0.1", people=2)
