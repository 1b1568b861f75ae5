"""From a formula and a table to columns, and from a fit's stored terms to the same columns."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import InputError, fit
from trustsim.sim.config.covariates import Profiles
from trustsim.sim.config.fitted_terms import stored_terms
from trustsim.sim.config.formulas import term_columns
from trustsim.sim.frontends.condition import one_condition
from trustsim.sim.io.tables.odd_values import missing_value_code

PEOPLE, TRIALS = 18, 4
FACTORS = [
    *("age", "{age-40}", "I(age**2/100)", "center(age)", "scale(np.log(age))", "standardize(age)"),
    *("poly(age,2)", "poly(age,2,raw=True)", "bs(age,df=4)", "cr(age,df=3,constraints='center')"),
    *("I(age>40)", "C(age>40)", "I(center(age)*dose)", "I(age-np.mean(age))", "dose", "C(dose)"),
    *("arm", "C(arm,Treatment('plain'))", "C(arm,Sum)", "C(arm,contr.helmert)", "I(arm=='plain')"),
    *("C(arm,levels=['text: long','plain','chart'])", "site", "expert", "`pre-test`", "log(`pre-test`)"),
    "block",
]


@st.composite
def formulas(draw):
    first, *others = draw(st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3, unique=True))
    return first + "".join(draw(st.sampled_from(["+", ":", "*", "/"])) + other for other in others)


def table(seed=0):
    rng = np.random.default_rng(seed)

    def dealt(*levels):
        return rng.permutation(np.resize(levels, PEOPLE))

    people = pd.DataFrame(
        {
            "person": [f"s{number:02}" for number in range(PEOPLE)],
            "age": rng.permutation(np.arange(25.0, 55))[:PEOPLE],
            "dose": dealt(2.0, 10.0),
            "arm": dealt("plain", "chart", "text: long"),
            "site": pd.Categorical(dealt(1, 2, 3), categories=[3, 1, 2]),
            "expert": dealt("FALSE", "TRUE"),
            "pre-test": rng.uniform(1, 2, PEOPLE),
        }
    )
    trials = people.loc[people.index.repeat(TRIALS)].reset_index(drop=True)
    return trials.assign(block=["early", "early", "late", "late"] * PEOPLE, trial=[1, 2, 3, 4] * PEOPLE)


def columns_of(formula, trials):
    return pd.DataFrame({term.name: term.values for term in term_columns("effects.beta0", formula, trials)})


def simulated(formula, trials, typed):
    """Each term's column in the fit, and for the people of its stored record, as (block, profile)."""
    terms = term_columns("effects.beta0", formula, trials)
    entries, people = stored_terms([term.parts for term in terms], trials, np.arange(PEOPLE + 1) * TRIALS)
    scenario = one_condition("scenario.blocks=[{name:early},{name:late}]")[1].scenario
    record = json.loads(json.dumps({"people": people}))
    profiles = Profiles(typed, record, scenario, [], people["parts"], ())
    for term, entry in zip(terms, entries, strict=True):
        column = np.broadcast_to(
            profiles.fitted_term("effects", term.name, entry | {"at": 0}), (2, profiles.count)
        )
        yield term.values.reshape(PEOPLE, TRIALS), column


@settings(max_examples=60)
@given(formulas(), st.integers(0, 99))
def test_names_and_columns_are_those_that_formulaic_gives(formula, seed):
    theirs = pd.DataFrame(model_matrix(formula, table(seed), context={})).drop(columns="Intercept")
    pd.testing.assert_frame_equal(columns_of(formula, table(seed)), theirs, check_dtype=False)


@settings(max_examples=40)
@given(formulas(), st.integers(0, 99), st.integers(0, PEOPLE - 1))
def test_a_fitted_persons_covariates_give_their_columns_when_typed(formula, seed, person):
    trials = table(seed)
    row = trials.iloc[person * TRIALS]
    typed = {"age": int(row.age), "dose": int(row.dose), "arm": row.arm, "site": int(row.site)}
    typed |= {"expert": row.expert == "TRUE"} | ({"pre-test": row["pre-test"]} if "pre" in formula else {})
    for fitted, column in simulated(formula, trials, typed):
        np.testing.assert_allclose(column, np.resize(fitted[person, ::2], column.T.shape).T, atol=1e-9)


@settings(max_examples=20)
@given(formulas(), st.integers(0, 99))
def test_the_simulated_people_are_the_fitted_ones(formula, seed):
    fitted, columns = zip(*simulated(formula, table(seed), {}), strict=True)
    theirs = np.hstack([values[:, ::2] for values in fitted])
    ours = np.unique(np.vstack(columns).T, axis=0)
    same = np.isclose(ours[:, None], theirs[None]).all(axis=2)
    assert same.any(axis=0).all() and same.any(axis=1).all()


def test_a_product_of_columns_that_vary_within_people_is_averaged_whole():
    ((_, column),) = simulated("trial:center(trial)", table(), {})
    assert column == pytest.approx(np.var([1, 2, 3, 4]))


def test_a_header_is_read_however_it_is_capitalised():
    trials = table()
    wanted = columns_of("age + center(age):arm", trials).to_numpy()
    assert (columns_of("Age + center(AGE):Arm", trials) == wanted).all(axis=None)
    assert (columns_of("age + center(age):arm", trials.rename(columns={"age": "Age"})) == wanted).all(
        axis=None
    )
    assert columns_of("`Age Now`", trials.rename(columns={"age": "age_now"})).shape[1] == 1


def test_a_categorical_is_a_factor_in_its_order():
    assert list(columns_of("site", table())) == ["site[T.1]", "site[T.2]"]


def changed(column, value):
    """As text, with another value for s05."""
    trials = table().astype({column: str})
    trials.loc[trials.person == "s05", column] = value
    return trials


@pytest.mark.parametrize(
    ("formula", "trials", "message"),
    [
        ("arm", changed("arm", "Plain"), "'Plain' for person s05.*'plain'"),
        ("C(arm)", changed("arm", "plain "), "'plain ' for person s05"),
        ("arm", changed("arm", None), "empty for person s05.*drop.arm=null"),
        ("age", changed("age", "999"), "999 for person s05.*drop.age=999"),
        ("center(age)", changed("age", "-99"), "drop.age=-99"),
        ("C(dose)", changed("age", "-99").assign(dose=lambda rows: rows.age), "drop.dose=-99"),
        ("dose", changed("dose", "ten"), "'ten' for person s05"),
        ("age", changed("age", "1,250"), "'1,250' for person s05"),
        ("age", changed("age", "inf"), "'inf' for person s05"),
        ("dose", table().assign(dose=["1,250", "2,500"] * 36), "not plainly a number"),
        ("C(arm, levels=['plain','chart'])", table(), "leaves out the level text"),
        ("C(arm, Treatment('plane'))", table(), "Did you mean plain"),
        ("I((arm == 'plain') | (arm == 'graph'))", table(), "no level graph"),
        ("age", table().assign(age=lambda rows: rows.age.map("{:g} years".format)), "not plainly a number"),
        ("C(dose)", changed("dose", "999"), "drop.dose=999"),
        ("I(arm == 'Plain')", table(), "looks like"),
        ("log(age - 40)", table(), "not a finite number where age is"),
        ("center(arm)", table(), "is not a number"),
        ("I(age * 9**9**9**9)", table(), "not a finite number"),
        ("poly(age, 100000)", table(), "at most 20"),
        ("person * C(age) * arm", table(), "limit is 100"),
        ("age.mean()", table(), "not allowed"),
        ("relied ~ age", table(), "only the terms"),
        ("age - 1", table(), "with the intercept"),
        ("age +", table(), "cannot be read"),
        ("log(age", table(), "cannot be read"),
    ],
)
def test_what_would_be_misread_is_refused(formula, trials, message):
    with pytest.raises(InputError, match=message):
        columns_of(formula, trials)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["950", "1.200"], "ambiguous"), (["950", "1,200"], "ambiguous"), (["2", "NA"], "drop.dose=null")],
)
def test_a_files_doubtful_numbers_reach_no_fit(cells, message, tmp_path):
    trials = table().assign(dose=np.repeat(cells, 36), ai_correct=1, relied=[0, 1] * 36)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(InputError, match=message):
        fit("effects.beta0=dose", data=tmp_path / "trials.csv", human="rw")


def test_odd_values_are_read_once_the_formula_says_that_they_are_meant():
    assert columns_of("as_is(age)", changed("age", "999")).max(axis=None) == 999
    assert columns_of("C(as_is(dose))", changed("dose", "ten")).iloc[:, -1].sum() == TRIALS
    assert columns_of("as_is(arm)", changed("arm", "other")).shape[1] == 3


@pytest.mark.parametrize("formula", ["arm", "C(arm)", "arm:age"])
@pytest.mark.parametrize("marker", ["?", "--", "N.A.", "#NULL!", "NaT", "DATA_EXPIRED", "999", "P"])
def test_a_level_of_one_person_is_refused_and_blamed(formula, marker):
    with pytest.raises(InputError, match=re.escape(f"'{marker}' for person s05")):
        columns_of(formula, changed("arm", marker))


@pytest.mark.parametrize("levels", [["control", "70", "90"], ["0", "1", "2+"], ["5 mg", "10 mg", "20 mg"]])
def test_a_few_well_filled_levels_are_a_factor_though_some_are_numbers(levels):
    assert columns_of("x", table().assign(x=np.repeat(levels, 24))).sum().tolist() == [24, 24]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([*range(18, 80), 999], 999),
        ([*range(18, 30), 99], 99),
        ([*range(18, 80), 998, 999], 998),
        ([*range(18, 80), -1], -1),
        ([*range(1, 8), 88], 88),
        ([*range(1, 8), -9], -9),
        ([0, 1, 9999], 9999),
        ([*range(1950, 2005), 99], 99),
        ([0, 12000, 30000, 250000, -99], -99),
        ([*range(18, 90), 99], None),
        ([*range(18, 25), 77], None),
        ([0, 1, 2, 3, 5, 8, 13, 40, 99], None),
        ([20, 35, 50, 80, 5000], None),
        ([*range(1, 6), -1], -1),
        ([*range(18, 80), -8, -9], -9),
        ([*range(18, 80), -1, -2], -2),
        ([2, 5, 10, -1], -1),
        ([-2, -1, 1, 2], None),
        ([-5, 0, 5, 10], None),
        ([-3, -1, 0, 2, 7], None),
        ([-1, 0, 1], None),
        ([*range(-1, 8)], None),
    ],
)
def test_a_code_for_a_missing_value_is_told_from_a_real_one(values, code):
    assert missing_value_code(np.array(values, dtype=float)) == code


def test_skewed_covariates_are_hardly_ever_refused():
    samples = np.random.default_rng(1).lognormal(3, 1.5, (500, 40)).round()
    assert sum(missing_value_code(sample) is not None for sample in samples) <= 1
