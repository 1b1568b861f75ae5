"""The design of a pooled fit: its basis, who gets slopes, and the random parts of a formula."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim.config.catalogue import find_model
from trustsim.sim.config.random_parts import split_formula
from trustsim.sim.errors import InputError
from trustsim.sim.inference.design import make_design
from trustsim.sim.inference.parameters import choose_parameters
from trustsim.sim.inference.specification import specify_pooled
from trustsim.sim.inference.steps import make_steps

PEOPLE, TRIALS = 10, 12


def table():
    rng, rows = np.random.default_rng(1), PEOPLE * TRIALS
    return pd.DataFrame(
        {
            "person": np.repeat([f"s{at}" for at in range(PEOPLE)], TRIALS),
            "block": "main",
            "trial": np.tile(np.arange(1, TRIALS + 1), PEOPLE),
            "arm": np.repeat(["a", "b"] * (PEOPLE // 2), TRIALS),
            "age": np.repeat(rng.uniform(20, 60, PEOPLE), TRIALS),
            "cue": rng.choice(["hidden", "shown"], rows),
            "dose": rng.uniform(0, 3, rows),
            "ai_correct": rng.integers(2, size=rows),
            "relied": rng.integers(2, size=rows),
        }
    )


def design_of(formula, trials):
    effects = {"beta0": split_formula("effects.beta0", formula, list(trials))}
    return make_design(trials, np.arange(PEOPLE + 1) * TRIALS, ["beta0"], effects)


def specified(trials=None, **structure):
    steps = make_steps(table() if trials is None else trials, find_model("human", {"model": "bayes"}), None)
    return specify_pooled(steps, choose_parameters(steps, {}, {}, pooled=True), {}, **structure)


@settings(max_examples=15)
@given(st.floats(-2000, 2000), st.floats(0.1, 400))
def test_the_columns_do_not_depend_on_an_origin_or_a_unit(origin, unit):
    trials, formula = table(), "arm * age + I(age**2) + cue * age + dose + I(dose**2)"
    moved = trials.assign(**{name: unit * (trials[name] + origin) for name in ("age", "dose")})
    before, after = design_of(formula, trials), design_of(formula, moved)
    np.testing.assert_allclose(after.columns, before.columns, atol=1e-6)
    assert list(after.slopes) == list(before.slopes)
    assert after.estimable(np.ones((len(trials), 1), dtype=bool)).all()


def test_the_basis_leads_back_to_the_terms():
    design = design_of("cue * age + arm + dose", table())
    np.testing.assert_allclose(np.cov(design.columns.T, bias=True), np.eye(5) / 4, atol=1e-9)
    effects = np.arange(1.0, 6)
    columns = np.column_stack([np.ones(len(design.columns)), design.columns])
    np.testing.assert_allclose(design.per_unit(np.linalg.lstsq(columns, design.values @ effects)[0]), effects)
    assert [design.terms[at].name for at in design.within] == ["cue[T.shown]", "dose", "cue[T.shown]:age"]
    assert len(design_of("cue * age", table()).variants.offsets) == 2 * PEOPLE


def test_a_persons_slope_includes_the_interaction_at_their_covariate():
    trials = table()
    design = design_of("cue * age", trials)
    coefficients = np.append(0, np.linalg.solve(design.basis, [1, 0, 0.1]))[None]
    deviations = np.linspace(-1, 1, PEOPLE)
    coordinates = (coefficients[0, 1] + deviations / design.basis[0, 0])[:, None, None]
    slopes = design.person_slopes(coordinates, coefficients)[:, 0, 0]
    np.testing.assert_allclose(slopes, 1 + 0.1 * trials["age"][::TRIALS] + deviations)


@pytest.mark.parametrize(
    ("formula", "slopes", "pairs", "cautions"),
    [
        ("arm + age", [], 0, 0),
        ("cue * age + dose", ["cue[T.shown]", "dose"], 0, 0),
        ("cue * dose", ["cue[T.shown]", "dose", "cue[T.shown]:dose"], 0, 0),
        ("(1 | person)", [], 0, 0),
        ("cue + (1 | person)", [], 0, 1),
        ("cue + (cue | person)", ["cue[T.shown]"], 1, 0),
        ("(1+cue+dose|Person) + cue*age + dose", ["cue[T.shown]", "dose"], 3, 0),
        ("cue + dose + (1 + dose || person)", ["dose"], 0, 1),
        ("cue + dose + (1 | person) + (0 + cue + dose | person)", ["cue[T.shown]", "dose"], 1, 0),
        ("C(cue) + (1 + cue | person)", ["C(cue)[T.shown]"], 1, 0),
        ("cue + (1 | item)", ["cue[T.shown]"], 0, 0),
    ],
)
def test_what_a_formula_lets_vary(formula, slopes, pairs, cautions):
    trials = table()
    specification = specified(trials.assign(item=trials["trial"].astype(str)), effects={"alpha": formula})
    count, prior = len(specification.names), specification.hyperprior
    assert "alpha" in specification.names
    assert specification.varying_names[count:] == [f"alpha_slope_{term}" for term in slopes]
    assert len(prior.spreads) == len(set(specification.varying)) == count + len(slopes)
    assert (len(prior.correlated), len(specification.cautions)) == (pairs, cautions)
    assert all(
        specification.varying_names[at].startswith("alpha") for pair in prior.correlated for at in pair
    )


def slipped(trials, name, rows, value):
    trials = trials.copy()
    trials.loc[rows, name] = value
    return trials


@pytest.mark.parametrize(
    "formula", ["arm + age", "arm * cue", "cue * age + dose", "I(2020 - age) + I((2020 - age)**2)"]
)
def test_a_nearly_constant_column_has_the_slopes_of_a_constant_one(formula):
    trials = table()
    clean = design_of(formula, trials)
    for changed in (
        slipped(trials, "age", 0, trials["age"][0] + 1),
        slipped(trials, "arm", 0, "b"),
        slipped(trials, "arm", [0, 2 * TRIALS], "b"),
        trials.assign(age=trials["age"] + 1e-6 * trials["trial"]),
    ):
        design = design_of(formula, changed)
        assert list(design.slopes) == list(clean.slopes) and not design.lacking_slopes(0)


def test_a_birthday_leaves_the_interaction_in_each_persons_slope():
    trials = table()
    design = design_of("cue * age", slipped(trials, "age", 0, trials["age"][0] + 1))
    coefficients = np.append(0, np.linalg.solve(design.basis, [1, 0, 0.1]))[None]
    slopes = design.person_slopes(np.full((PEOPLE, 1, 1), coefficients[0, 1]), coefficients)[:, 0, 0]
    np.testing.assert_allclose(slopes, 1 + 0.1 * trials["age"][::TRIALS], atol=0.03)


def test_modest_but_real_variation_within_people_has_slopes():
    trials = table()
    in_everyone = trials["age"] + 2 * trials["dose"]
    in_three = np.where((trials.index < 3 * TRIALS) & (trials["trial"] > 6), "b", "a")
    crossing = trials["arm"].where(trials.index >= 3 * TRIALS, in_three)
    in_one_alone = trials["dose"].where(trials.index < TRIALS, 1.5)
    for column in (in_everyone, crossing, in_one_alone):
        assert len(design_of("x", trials.assign(x=column)).slopes) == 1


@pytest.mark.parametrize("structure", [{"effects": {"beta0": "arm * cue"}}, {"by": "arm"}])
def test_a_factor_that_changes_within_one_person_names_them(structure):
    (caution,) = specified(slipped(table(), "arm", 2 * TRIALS, "b"), **structure).cautions
    assert "arm" in caution and "(s2)" in caution


def test_a_slope_reaches_no_term_that_is_to_have_none():
    design = design_of("cue + dose + (1 + dose | person)", table())
    assert design.basis[0, 1] == 0


def test_groups_make_every_parameter_vary_unless_the_user_shares_it():
    specification = specified(by="cue", shared=["alpha"])
    assert set(specification.names) == set(specification.parameters.priors) - {"alpha"}
    assert len(specification.varying) == 2 * len(specification.names)
    (caution,) = specification.cautions
    assert "alpha" in caution


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("cue + (1 | arm)", "only person and item"),
        ("cue + (1 | person:item)", "only person and item"),
        ("cue + (1 | item)", "column item"),
        ("age + (1 + age | person)", "never changes"),
        ("age + (1 + cue | person)", "as a term"),
        ("cue + (0 + cue | person)", "intercept"),
        ("cue * (1 | person)", "brackets"),
        ("cue + 1 | person", "brackets"),
        ("cue + (1 | person", "brackets"),
        ("0 + cue + (1 | person)", "intercept"),
        ("factor(arm)", r"C\(arm\)"),
        ("as.factor(arm)", r"C\(arm\)"),
        ("I(age^2)", r"age \*\* 2"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_refused(formula, cause):
    with pytest.raises(InputError, match=cause):
        specified(effects={"beta0": formula})
