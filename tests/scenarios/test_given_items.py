"""Items that come from a file: a classifier's, a recorded study's, or a design's."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from trustsim.scenarios.items import EACH_PERSON, EACH_REPEAT, USUAL_SDS, sds_after_fit
from trustsim.sim import InputError, TrustModel, fit, generate, power, run
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.frontends.condition import one_condition

COUNT = 30
NAMES = [f"q{k}" for k in range(COUNT)]
CLASSIFIER = pd.DataFrame(
    {
        "item": NAMES,
        "correct": np.arange(COUNT) % 3 > 0,
        "confidence": np.linspace(0.55, 0.95, COUNT).round(3),
    }
).astype({"correct": int})
DESIGN = pd.DataFrame(
    {
        "item": NAMES,
        "true_answer": ["cat", "dog"] * 15,
        "ai_answer": ["cat", "dog", "cat", "cat", "cat", "dog"] * 5,
        "signal": CLASSIFIER["confidence"],
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(table):
        table.to_csv(file := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", index=False)
        return str(file)

    return save


def replayed(file, *settings):
    return run("ai=replay", {"ai.data": file}, "people=40", "seed=1", "record=trials", *settings).trials


def items_differ(flags, items):
    """Whether the items' rates lie further apart than one rate for all would leave them."""
    by_item, rate = flags.groupby(items), flags.mean()
    statistic = (by_item.size() * (by_item.mean() - rate) ** 2).sum() / (rate * (1 - rate))
    return chi2.sf(statistic, by_item.ngroups - 1) < 1e-4


def test_a_files_items_keep_their_names_and_answers_and_come_once(saved):
    trials = replayed(saved(CLASSIFIER), "scenario.trials=30")
    assert (trials.groupby("person")["item"].nunique() == COUNT).all()
    of_file = CLASSIFIER.set_index("item").loc[trials["item"]]
    np.testing.assert_array_equal(trials["ai_correct"], of_file["correct"])
    np.testing.assert_allclose(trials["ai_confidence"], of_file["confidence"], atol=1e-6)


def test_without_names_an_item_is_its_row(saved):
    trials = replayed(saved(CLASSIFIER.drop(columns="item")), "scenario.trials=10")
    rows = trials["item"].astype(int) - 1
    np.testing.assert_allclose(trials["ai_confidence"], CLASSIFIER["confidence"][rows], atol=1e-6)


def test_rows_with_one_name_are_one_item_and_must_agree(saved):
    twice = pd.concat([CLASSIFIER, CLASSIFIER[:7]])
    pd.testing.assert_frame_equal(replayed(saved(twice)), replayed(saved(CLASSIFIER)))
    with pytest.raises(InputError, match=r"row 32.*q0.*earlier row"):
        replayed(saved(pd.concat([CLASSIFIER, CLASSIFIER[:1].assign(correct=1)])))


def test_a_number_of_items_picks_one_sample_of_the_file_for_everyone(saved):
    file, some = saved(CLASSIFIER), ("scenario.items=8", "scenario.trials=8")
    first, second = (set(replayed(file, *some, {"scenario.item_set": k})["item"]) for k in (0, 1))
    assert len(first) == len(second) == 8
    assert first != second
    with pytest.raises(InputError, match="only 30"):
        replayed(file, "scenario.items=31")


def test_people_with_a_set_each_sample_the_whole_file(saved):
    setup = one_condition(
        "ai=replay", {"ai.data": saved(CLASSIFIER)}, "scenario.items=4", "scenario.trials=8", "seed=1"
    )[1]
    setup = replace(setup, scenario=replace(setup.scenario, item_set=EACH_PERSON))
    met = simulate(setup, range(200), trace=["item"]).trace["item"][0]
    assert {len(set(hand)) for hand in met} == {4}
    assert len(np.unique(met)) == COUNT


def test_each_file_has_its_own_deck_and_a_solo_block_takes_from_none(saved):
    other = CLASSIFIER[:5].assign(item=list("abcde"), correct=0)
    blocks = [
        {"name": "alone", "solo": True, "trials": 4},
        {"name": "old", "trials": 30},
        {"name": "new", "trials": 5, "ai": {"data": saved(other)}},
    ]
    trials = replayed(saved(CLASSIFIER), {"scenario.blocks": blocks})
    met = trials[trials["person"] == 1].groupby("block")["item"].agg(set)
    assert (met["old"], met["new"]) == (set(NAMES), set("abcde"))
    assert len(met["alone"] - set(NAMES)) == 4
    assert not trials.loc[trials["block"] == "new", "ai_correct"].any()


def test_a_study_shares_a_tables_items_and_a_run_averages_over_them(saved):
    design = ("scenario=recorded", {"scenario.data": saved(DESIGN.assign(ai_answer=DESIGN["true_answer"]))})
    design += ("people=400", "seed=1")
    study = generate(*design).trials
    assert items_differ(study["initial_answer"] == study["true_answer"], study["item"])
    averaged, one_set = (
        run(*design, "record=trials", *more).trials for more in ([], ["scenario.item_set=0"])
    )
    assert not items_differ(averaged["human_correct"], averaged["item"])
    assert items_differ(one_set["human_correct"], one_set["item"])
    level = run(*design, "record=trials", "scenario.item_set=0", "scenario.item_ease_sd=0").trials
    assert not items_differ(level["human_correct"], level["item"])


def test_mesa_meets_a_tables_items_as_run_does(saved):
    settings = (
        "scenario=recorded",
        {"scenario.data": saved(DESIGN)},
        "scenario.item_set=2",
        "people=5",
        "seed=1",
    )
    (model := TrustModel(*settings)).run_model()
    stepped = model.datacollector.get_agent_vars_dataframe().sort_values(["person", "trial"])
    columns = ["item", "human_correct", "relied"]
    assert stepped[columns].values.tolist() == run(*settings, "record=trials").trials[columns].values.tolist()


def test_a_posterior_predictive_repeat_has_a_set_of_its_own(saved):
    study = generate("scenario=recorded", {"scenario.data": saved(DESIGN)}, "people=200", "seed=1").trials
    setup = one_condition("scenario=recorded", {"scenario.data": saved(study)}, "seed=1")[1]
    setup = replace(setup, scenario=replace(setup.scenario, item_set=EACH_REPEAT))
    ease = simulate(setup, range(400), trace=["item_ease"]).trace["item_ease"].reshape(2, 200, COUNT)
    assert (ease == ease[:, :1]).all()
    assert (ease[0] != ease[1]).all()


def test_a_design_gains_responses_and_can_then_be_fitted(saved):
    trials = generate("scenario=recorded", {"scenario.data": saved(DESIGN)}, "people=12", "seed=1").trials
    for name in DESIGN:
        assert trials[name].tolist() == pytest.approx(DESIGN[name].tolist() * 12)
    assert trials[["initial_answer", "self_confidence", "final_answer"]].notna().all(axis=None)
    assert len(fit(data=trials, human="judge", pooling="none", seed=1, workers=1, sample=False).people) == 12


def test_power_sizes_a_design_by_any_rating(saved):
    design = ("scenario=recorded", {"scenario.data": saved(DESIGN)}, "human.confidence.shift=0,0.1")
    result = power(*design, "metric=self_confidence", "people=20", "studies=20", "seed=1")
    assert result.power["difference"].item() > 0.05


def test_empty_columns_of_responses_make_the_same_design(saved):
    blank = DESIGN.assign(person="a", trial=range(1, COUNT + 1), initial_answer=None, final_answer=None)
    bare, with_blanks = (
        run("scenario=recorded", {"scenario.data": saved(table)}, "people=50", "seed=1").summary
        for table in (DESIGN, blank)
    )
    pd.testing.assert_frame_equal(bare, with_blanks)
    assert bare["ai_accuracy"].item() == pytest.approx(5 / 6)


def test_a_design_of_outcomes_may_have_a_list_for_each_person(saved):
    lists = pd.DataFrame({"person": [*"aaabbb"], "ai_correct": [1, 1, 0, 0, 0, 1]})
    trials = generate("scenario=recorded", {"scenario.data": saved(lists)}, "people=4", "seed=1").trials
    assert trials["ai_correct"].tolist() == lists["ai_correct"].tolist() * 2
    assert trials[["human_correct", "relied"]].notna().all(axis=None)


def test_a_design_is_no_data(saved):
    with pytest.raises(InputError, match="person"):
        fit(data=saved(DESIGN))
    with pytest.raises(InputError, match="has none"):
        run("scenario=recorded", {"scenario.data": saved(DESIGN)}, "scenario.first_answers=recorded")


def test_a_fitted_population_brings_its_item_sds(tmp_path):
    entry = {"prior": {"dist": "normal", "mean": 0, "sd": 1}, "centres": [[0], [1]], "spreads": [1, 1]}
    record = {"human": {"model": "bayes"}, "groups": {"all": 1}, "assumed": {}, "stakes": {}}
    record |= {"fitted": {"beta0": entry}, "items": {"item_ease_sd": [1, 2], "item_pull_sd": [0.1, 0.3]}}
    stored = {"format_version": 3, "best": "bayes", "models": {"bayes": record}}
    (tmp_path / "population.json").write_text(json.dumps(stored))

    def sds(*settings):
        items = (
            one_condition({"population": str(tmp_path)}, "scenario.items=9", *settings)[1]
            .scenario.blocks[0]
            .items
        )
        return items.ease_sd, items.pull_sd

    assert sds() == pytest.approx((1.5, 0.2))
    assert sds("population.draw=1") == (2, 0.3)
    assert sds("scenario.item_ease_sd=0") == pytest.approx((0, 0.2))


def test_a_fit_with_a_pull_alone_adds_no_ease():
    assert sds_after_fit({"item_pull_sd": 1.3}) == {"item_ease_sd": 0, "item_pull_sd": 1.3}
    assert sds_after_fit({}) == USUAL_SDS
