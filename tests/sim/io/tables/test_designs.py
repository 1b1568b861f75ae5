"""Tables of trials that nobody has responded to yet."""

import pandas as pd

from trustsim.sim.io.tables.layout import Layout
from trustsim.sim.io.tables.trials import read_trials

DESIGN = pd.DataFrame(
    {"block": ["practice"] * 2 + ["main"] * 3, "trial": [1, 2, 1, 2, 3], "true_answer": [1, 0, 0, 1, 1]}
).assign(ai_answer=[None, None, 0, 0, 1])


def read(design):
    return read_trials(design, Layout(takes_design=True))


def test_each_list_keeps_its_order_of_blocks_where_trial_numbers_restart():
    lists = pd.concat([DESIGN.assign(person="a"), DESIGN.iloc[[2, 3, 4, 0, 1]].assign(person="b")])
    assert read(lists).frame["block"].tolist() == lists["block"].tolist()


def test_a_design_says_that_it_does_not_use_human_accuracy():
    notes = read(DESIGN.assign(human_accuracy=0.9)).notes
    assert any("human_accuracy" in note and "not used" in note for note in notes)
