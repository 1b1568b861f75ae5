"""What a table's answers say of the number of options, and tables whose answers are no classes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import find_model, generate
from trustsim.sim.errors import InputError
from trustsim.sim.inference.steps import scenario_of
from trustsim.sim.io.tables.layout import ANSWERS, Layout
from trustsim.sim.io.tables.trials import TrialTable, read_trials

seeds = st.integers(0, 10**6)


def read(data, options=None, **layout):
    return read_trials(data, Layout.from_settings(layout, options=options))


def study(people, items, answers):
    person, item = np.divmod(np.arange(people * items), items)
    return pd.DataFrame({"person": person, "trial": item, **dict(zip(ANSWERS, answers, strict=True))})


def classes(options, seed=1, people=20, items=40, same_truth=True, family=None):
    """People are 65% right and the AI 80%. With `family`, most errors stay among so many neighbours."""
    rng, rows = np.random.default_rng(seed), people * items
    truth = (
        np.tile(rng.integers(options, size=items), people) if same_truth else rng.integers(options, size=rows)
    )

    def answer(accuracy):
        wrong = (truth + rng.integers(1, options, size=rows)) % options
        if family:
            relative = truth - truth % family + (truth + rng.integers(1, family, size=rows)) % family
            wrong = np.where(rng.random(rows) < 0.8, relative, wrong)
        return np.where(rng.random(rows) < accuracy, truth, wrong)

    first, advice = answer(0.65), answer(0.8)
    final = np.where(rng.random(rows) < 0.05, answer(0.3), np.where(rng.random(rows) < 0.5, advice, first))
    return study(people, items, (truth, first, advice, final))


def estimates(low, high, step, noise, seed=1, people=20, items=20, averaging=True):
    rng, rows = np.random.default_rng(seed), people * items
    truth = np.tile(rng.uniform(low, high, items), people)
    first, advice = (truth + rng.normal(0, sd, rows) for sd in (noise, 0.7 * noise))
    weight = rng.random(rows) if averaging else rng.integers(2, size=rows)
    answers = truth, first, advice, first + weight * (advice - first)
    return study(people, items, [(np.clip(values, low, high) / step).round() * step for values in answers])


def labelled_by_item(data, label="q{}_{}"):
    return data.assign(**{name: list(map(label.format, data.trial + 1, data[name])) for name in ANSWERS})


SCALES = [
    (0, 100, 1, 15),
    (0, 100, 10, 15),
    (1890, 2010, 1, 20),
    (1, 7, 1, 1.2),
    (1, 5, 1, 1),
    (0, 1, 1e-3, 0.2),
]


@pytest.mark.parametrize("scale", SCALES)
@settings(max_examples=8)
@given(seed=seeds, averaging=st.booleans(), first_answer=st.booleans())
def test_numeric_estimates_are_refused(scale, seed, averaging, first_answer):
    data = estimates(*scale, seed, averaging=averaging)
    with pytest.raises(InputError, match="numeric estimates"):
        read(data if first_answer else data.drop(columns="initial_answer"))


def test_estimates_are_refused_however_they_are_written():
    data = estimates(0, 100, 1, 15).assign(item=lambda data: data.trial)
    for form in ("{:g}%", "${:g}", "{:g} kg", "{:g},5"):
        with pytest.raises(InputError, match="numeric estimates"):
            read(data.assign(**{name: data[name].map(form.format) for name in ANSWERS}))
    times = {name: [f"{value // 60:.0f}:{value % 60:02.0f}" for value in data[name]] for name in ANSWERS}
    with pytest.raises(InputError, match="numeric estimates"):
        read(data.assign(**times))
    with pytest.raises(InputError, match="numeric estimates"):
        read(data, options=2)


def test_ordered_classes_are_read_once_their_number_is_stated():
    assert read(estimates(1, 5, 1, 1), options=5).options == 5


@pytest.mark.parametrize("form", ["grade {:g}", "T{:g}"])
def test_ordered_classes_with_names_are_no_amounts(form):
    data = estimates(1, 5, 1, 1)
    assert read(data.assign(**{name: data[name].map(form.format) for name in ANSWERS})).options == 5


@pytest.mark.parametrize(("options", "family"), [(2, None), (3, None), (10, None), (100, None), (100, 5)])
@settings(max_examples=8)
@given(seed=seeds, same_truth=st.booleans(), first_answer=st.booleans())
def test_classes_coded_as_numbers_are_read(options, family, seed, same_truth, first_answer):
    data = classes(options, seed, same_truth=same_truth, family=family)
    data = data if first_answer else data.drop(columns="initial_answer")
    assert read(data.assign(item=data.trial)).options == len(np.unique(data.filter(like="_answer")))


@settings(max_examples=30)
@given(
    options=st.sampled_from([2, 4, 10]),
    row=st.integers(0, 799),
    column=st.sampled_from(ANSWERS),
    slip=st.sampled_from([22, -1, "l"]),
    by_item=st.booleans(),
)
def test_a_mistyped_answer_is_refused_with_its_row(options, row, column, slip, by_item):
    data = labelled_by_item(classes(2, same_truth=False)) if by_item else classes(options).astype(str)
    data.loc[row, column] = str(slip)
    with pytest.raises(InputError, match=f"row {row + 1}, column {column}: '{slip}'"):
        read(data)


def test_a_stray_answer_can_be_declared_missing_or_real():
    data = classes(2)
    data.loc[5, "initial_answer"] = 22
    emptied = read(data, scale={"initial_answer": {22: None}})
    assert emptied.options == TrialTable.of(emptied.frame).options == 2
    assert read(data, options=3).options == 3
    with pytest.raises(InputError, match="row 6"):
        read(data, options=2)


@pytest.mark.parametrize(("column", "code"), [("initial_answer", "timeout"), ("final_answer", "99")])
def test_a_common_code_for_no_answer_is_not_an_option(column, code):
    data = classes(2).astype(str)
    data.loc[::8, column] = code
    with pytest.raises(InputError, match=f"{code}:null"):
        read(data)


@pytest.mark.parametrize("column", ["ai_answer", "final_answer"])
@pytest.mark.parametrize("by_item", [False, True])
def test_a_pass_is_wrong_but_no_option(column, by_item):
    data = labelled_by_item(classes(4)) if by_item else classes(4).astype(str)
    data.loc[::11, column] = "unsure"
    table = read(data)
    assert table.options == 4
    assert read(data.assign(item=data.trial), options=4).answers == table.answers
    assert (table.frame["ai_correct" if column == "ai_answer" else "team_correct"][::11] == 0).all()


@pytest.mark.parametrize("options", [2, 4])
@pytest.mark.parametrize("label", ["q{}_{}", "{1} of {0}", "{}0{}"])
@settings(max_examples=4)
@given(seed=seeds, same_truth=st.booleans(), items_named=st.booleans())
def test_answers_labelled_by_item_have_the_items_options(options, label, seed, same_truth, items_named):
    plain = classes(options, seed, same_truth=same_truth)
    data = labelled_by_item(plain.assign(item=plain.trial) if items_named else plain, label)
    table = read(data)
    assert table.options == options
    assert max(np.nanmax(codes) for codes in table.codes.values()) == options - 1
    outcomes = ["human_correct", "ai_correct", "relied", "agreed", "followed", "team_correct"]
    pd.testing.assert_frame_equal(table.frame[outcomes], read(plain).frame[outcomes])


def test_answers_that_few_people_met_are_settled_by_their_names_or_by_the_user():
    alone = classes(2, people=1, items=60)
    assert read(labelled_by_item(alone)).options == 2
    with pytest.raises(InputError, match=r"scenario\.options"):
        read(labelled_by_item(alone, "{1} of {0}"))
    assert read(labelled_by_item(alone, "{1} of {0}"), options=2).options == 2


def test_a_stated_number_of_options_may_exceed_the_tables_but_not_fall_short():
    assert read(classes(4), options=6).options == 6
    with pytest.raises(InputError, match="at least 4 answers"):
        read(classes(4), options=3)


@pytest.mark.parametrize(
    ("data", "stated", "options"),
    [
        (labelled_by_item(classes(3)), None, 3),
        (classes(2).assign(final_answer=lambda data: data.final_answer.map("{:.1f}".format)), None, 2),
        (classes(4), 6, 6),
    ],
)
def test_a_fit_without_a_scenario_takes_the_tables_options(data, stated, options):
    scenario = scenario_of(read(data, stated).frame, find_model("human", {"model": "bayes"}))
    assert scenario.task.names_answers
    assert scenario.options == options


def test_real_studies(outside):
    for path in (outside / "data" / "advice").glob("*.csv"):
        assert read(path).options == (4 if path.stem == "zhang2023" else 2)
    for name in ("guo2025", "jaquiery2021_years"):
        data = pd.read_csv(outside / "data" / "estimates" / f"{name}.csv")
        for part in (data, data.drop(columns="initial_answer"), data.head(36)):
            with pytest.raises(InputError, match="numeric estimates"):
                read(part)


def test_a_real_networks_confusions_among_numbered_classes_are_no_estimates(outside):
    images = pd.read_csv(outside / "data" / "cifar10_classifier.csv")
    second, best = images.filter(regex="^p").to_numpy().argsort(axis=1)[:, -2:].T
    first = np.where(np.arange(len(best)) % 2, second, best)
    assert read(study(100, 100, (images.label, first, best, best))).options == 10


@pytest.mark.parametrize("count", [1, 2, 10, 80])
@pytest.mark.parametrize(
    ("options", "label"), [(2, "q{}_{}"), (4, "{1} of {0}"), (8, "class {1}"), (16, "class {1}")]
)
@pytest.mark.parametrize("items_named", [False, True])
def test_a_timeout_is_blamed_and_never_counted(options, label, count, items_named):
    data = labelled_by_item(classes(options), label)
    data = data.assign(item=data.trial) if items_named else data
    columns = ["initial_answer", "final_answer"]
    data.loc[np.arange(count) * 9, columns] = "timeout"
    with pytest.raises(InputError, match="initial_answer: 'timeout'"):
        read(data)
    assert read(data, scale={name: {"timeout": None} for name in columns}).options == options


def test_a_rare_pass_does_not_join_the_answers_of_items():
    data = labelled_by_item(classes(2))
    data.loc[:4, "final_answer"] = "unsure"
    assert read(data).options == 2


def test_a_few_trials_of_many_stated_options_are_not_taken_for_two_codings():
    assert read(study(1, 3, ([4, 9, 20], [4, 7, 20], [4, 9, 11], [4, 9, 20])), options=30).options == 30


@pytest.mark.parametrize(("options", "people", "trials"), [(100, 5, 20), (30, 1, 5), (6, 2, 4)])
def test_a_small_generated_table_keeps_its_number_of_options(options, people, trials):
    settings = ("scenario=advice", f"scenario.options={options}", f"scenario.trials={trials}")
    table = read(generate(*settings, people=people, seed=1).trials)
    assert table.options == TrialTable.of(table.frame).options == options


def test_a_typed_number_of_options_wins_over_the_column():
    assert read(classes(4).assign(options=6), options=5).options == 5
