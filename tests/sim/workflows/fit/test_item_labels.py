"""Labels that would give the wrong items are refused, or named in a note."""

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, fit, read_trials

PEOPLE, ITEMS = 6, 8


def table(first="i{}", second="i{}"):
    """Returns answers in two conditions, which spell their items in these ways."""
    rng, rows = np.random.default_rng(1), PEOPLE * ITEMS
    trials = pd.MultiIndex.from_product([range(PEOPLE), range(1, ITEMS + 1)]).to_frame(
        False, ["person", "trial"]
    )
    arm = trials["person"] % 2
    labels = [(first, second)[at].format(trial) for at, trial in zip(arm, trials["trial"], strict=True)]
    answers = {name: rng.integers(2, size=rows) for name in ("initial_answer", "ai_answer", "final_answer")}
    return trials.assign(
        condition=arm.map("ab".__getitem__), item=labels, true_answer=trials["trial"] % 2, **answers
    )


def fitted(trials):
    result = fit(data=trials, human="rw", sample=False, held_out=False, report=False, seed=1)
    return result, [note for note in result.notes if "item" in note.lower()]


@pytest.mark.parametrize("spellings", [("i{}", "I{}"), ("{}", "{}.0")])
def test_an_item_that_is_spelt_in_two_ways_is_refused(spellings):
    with pytest.raises(InputError, match="looks like"):
        read_trials(table(*spellings))


@pytest.mark.parametrize("spellings", [("{}", "0{}"), ("{}.1", "{}.10")])
def test_numbers_that_differ_as_ids_are_different_items(spellings):
    assert read_trials(table(*spellings)).frame["item"].nunique() == 2 * ITEMS


def test_lookalikes_are_kept_apart_where_the_table_shows_that_they_differ_or_is_a_replay():
    trials = table("i{}", "I{}")
    for shown in (
        trials.assign(item=list("aAbBcCdD") * PEOPLE),
        trials.assign(true_answer=(trials["trial"] + trials["person"]) % 2),
        trials.assign(source="s1", pay_takeover=0),
    ):
        read = read_trials(shown)
        assert list(read.frame["item"]) == list(shown["item"])
        assert any("kept apart" in note for note in read.notes)


def test_blank_and_reused_labels_are_named():
    trials = table()
    assert not fitted(trials)[1]
    trials["true_answer"] = (trials["trial"] + trials["person"]) % 2
    reused, blank = fitted(trials.assign(item=trials["item"].where(trials["trial"] > 1)))[1]
    assert "condition and item" in reused and f"{PEOPLE} of {PEOPLE * ITEMS} rows" in blank


def test_a_few_items_have_no_effects():
    trials = table()
    result, (note,) = fitted(trials.assign(item=trials["trial"] % 2))
    assert "items" not in result.tables and "no random effects" in note
    pd.testing.assert_frame_equal(result.population, fitted(trials.drop(columns="item"))[0].population)
