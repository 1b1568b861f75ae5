"""One description of a population, typed or fitted. Never regenerate the stored fits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import InputError, fit, generate, run
from trustsim.sim.engine.layout import model_columns
from trustsim.sim.engine.rows import Rows
from trustsim.sim.engine.stepping import PERSON, Stepper
from trustsim.sim.frontends.condition import one_condition

FOLDERS = Path(__file__).parents[1] / "io/folders"
FITTED = f"population={FOLDERS / 'population_2'}"
RECORD = json.loads((FOLDERS / "population_2/population.json").read_text())["models"]["rw"]
BLOCKS = "scenario.blocks=[{name:early,trials:50},{name:late,trials:50}]"
WIDE = ("human=rw", "population=wide", BLOCKS)
COVARIATES = (
    "population.covariates.age={dist:normal,mean:0,sd:10}",
    "population.covariates.group={a:0.3,b:0.7}",
)
TYPED = (
    *WIDE,
    *COVARIATES,
    "population.effects.beta0.age=0.05",
    "population.effects.beta0.block[T.late]=-1",
    "population.effects.beta0.group[T.b]:block[T.late]=0.8",
    "population.effects.sigma_h.group[T.b]=0.5",
)
QUIET = {"seed": 1, "workers": 1, "report": False}


def rows_of(*settings, people=4000):
    return Rows(one_condition(*settings, f"people={people}", "seed=1")[1], range(people))


def by_block(rows, name):
    return [rows.flat(rows.human(block=block)[name]) for block in rows.setup.scenario.blocks]


def slope(term):
    """Of the stored fit's beta0, whose prior has an SD of 0.8."""
    return 0.8 * np.mean(RECORD["fitted"]["beta0"]["effects"][term]["slopes"])


def test_effects_add_to_each_persons_own_value_on_the_priors_scale():
    plain, rows = rows_of(*WIDE).human(), rows_of(*TYPED)
    age, b = rows.covariates()["age"][0], rows.covariates()["group"][0] == "b"
    early, late = by_block(rows, "beta0")
    assert early == pytest.approx(plain["beta0"][0] + 0.05 * age)
    assert late - early == pytest.approx(-1 + 0.8 * b)
    assert rows.human()["beta0"][0] == pytest.approx((early + late) / 2)
    assert np.log(rows.human()["sigma_h"] / plain["sigma_h"])[0] == pytest.approx(0.5 * b)
    assert b.mean() == pytest.approx(0.7, abs=4 * np.sqrt(0.21 / 4000))


@settings(max_examples=10)
@given(st.floats(-0.95, 0.95), st.integers(1, 1999))
def test_correlations_hold_and_nobody_depends_on_their_chunk(correlation, cut):
    whole = rows_of(*TYPED, f"population.correlations.beta1:alpha={correlation:.3f}", people=2000)
    values, part = whole.human(), Rows(whole.setup, range(cut, 2000)).human()
    found = np.corrcoef(np.log(values["beta1"]), np.log(values["alpha"] / (1 - values["alpha"])))[0, 1]
    assert np.arctanh(found) == pytest.approx(np.arctanh(correlation), abs=4 / np.sqrt(2000))
    assert all(np.array_equal(values[name][:, cut:], part[name]) for name in ("beta0", "alpha", "sigma_h"))


def test_a_stepped_person_takes_each_blocks_value():
    rows = rows_of(*TYPED, people=3)
    stepper, column = Stepper(rows.setup), model_columns(rows.setup.human.model)["beta0"]
    for block, values in enumerate(by_block(rows, "beta0")):
        stepper.enter(block, [0, 1, 2], PERSON)
        assert stepper.values[:, column] == pytest.approx(values, abs=1e-5)


def test_typed_effects_are_recovered_and_simulated_again(tmp_path):
    study = generate(*TYPED, people=100, ratings=False, **QUIET)
    assert study.trials.groupby("person").age.first().tolist() == study.truth.age.tolist()
    formulas = {"beta0": "age + group * block + (1 | person)", "sigma_h": "group"}
    found = fit(
        data=study.trials,
        human="rw",
        effects=formulas,
        held_out=False,
        out=tmp_path / "f",
        **QUIET,
        sample=False,
    )
    effects = found.effects
    assert (abs(effects.estimate - [0.05, 0, -1, 0.8, 0.5]) < 0.8 * (effects.hi - effects.lo)).all()
    rows = rows_of(f"population={tmp_path / 'f'}", BLOCKS)
    early, late = by_block(rows, "beta0")
    wanted = effects.estimate[2] + effects.estimate[3] * (rows.covariates()["group"][0] == "b")
    assert late - early == pytest.approx(wanted, abs=0.02)


def test_covariates_are_columns_even_where_only_some_conditions_have_them(tmp_path):
    sweep = ("human=rw", f"population=wide,{FOLDERS / 'population_2'}", "scenario.trials=3")
    study = generate(*sweep, people=5, out=tmp_path / "study", **QUIET)
    for table in (study.truth, study.trials, run(*sweep, people=5, record="people", **QUIET).people):
        assert table.age.isna().mean() == table.group.isna().mean() == 0.5


def test_a_stored_fit_of_each_format_gives_the_same_people():
    first = rows_of(f"population={FOLDERS / 'format_1/fit'}", people=2).human()
    assert first["beta0"][0] == pytest.approx([0.96761171, -0.19487538])
    assert rows_of(FITTED, people=2).human()["beta0"][0] == pytest.approx([3.31169588, 0.52826559])


def test_a_fit_brings_its_shared_errors_ratings_and_correlations():
    rows = rows_of(FITTED, "population.covariates.age=40")
    shared = rows.setup.scenario.scored[0].ai.values["error_correlation"]
    assert shared == pytest.approx(0.4 * np.mean(RECORD["fitted"]["error_correlation"]["centres"]), rel=0.05)
    assert rows.setup.ratings["trust_rating_noise"] == pytest.approx(0.25, abs=0.05)
    found = np.corrcoef(rows.human()["beta0"], np.log(rows.human()["sigma_h"]))[0, 1]
    assert found == pytest.approx(np.mean(RECORD["correlations"]["sigma_h:beta0"]), abs=4 / np.sqrt(4000))
    typed = rows_of(FITTED, "ai.error_correlation=0.1").setup
    assert typed.scenario.scored[0].ai.values["error_correlation"] == 0.1


def test_an_ai_whose_items_say_which_errors_are_shared_keeps_to_them(tmp_path):
    rng = np.random.default_rng(1)
    lines = [f"{int(rng.random() < 0.8)},0.8,{rng.random():.2f}" for _ in range(200)]
    (tmp_path / "items.csv").write_text("\n".join(["correct,confidence,difficulty", *lines]))
    setup = rows_of(FITTED, "ai=replay", f"ai.data={tmp_path / 'items.csv'}").setup
    assert setup.scenario.scored[0].ai.values["error_correlation"] == 0


def test_ratings_follow_the_populations_scale_block_by_block():
    scale = (
        "population.trust_rating_gain=0",
        "population.trust_rating_noise=0",
        "population.trust_rating_bias=0",
    )
    trials = generate(
        *WIDE, *scale, "population.effects.trust_rating_bias.block[T.late]=0.5", people=3, **QUIET
    ).trials
    assert trials.groupby("block", observed=True).trust.agg(set).tolist() == [{4}, {7}]


def test_a_draw_covers_what_was_only_assumed():
    assert rows_of(FITTED).setup.human.values["heed"] == 1
    drawn = [rows_of(FITTED, f"population.draw={k}").setup.human.values for k in range(8)]
    assert all(len({own[name] for own in drawn}) == 8 for name in ("heed", "letdown"))
    assert rows_of(FITTED, "population.draw=1", "human.letdown=3").setup.human.values["letdown"] == 3


def test_a_fitted_effect_of_blocks_applies_only_to_the_blocks_that_it_knows():
    rows = rows_of(FITTED, "scenario.blocks=[{name:early},{name:late},{name:new}]")
    early, late, new = by_block(rows, "beta0")
    assert late - early == pytest.approx(slope("block[T.late]"))
    assert new == pytest.approx((early + late) / 2)
    assert "effect of block" in rows.setup.structure.notes[0]
    assert not rows_of(FITTED, BLOCKS).setup.structure.notes


def test_what_is_typed_replaces_a_fitted_effect():
    early, late = by_block(rows_of(FITTED, BLOCKS, "population.effects.beta0.block[T.late]=2"), "beta0")
    assert late - early == pytest.approx(2)
    assert (late + early) / 2 == pytest.approx(rows_of(FITTED, BLOCKS).human()["beta0"][0])
    assert np.all(rows_of(FITTED, BLOCKS, "human.beta0=1").human()["beta0"] == 1)


def test_a_replay_takes_covariates_from_its_table(tmp_path):
    study = generate(*WIDE, *COVARIATES, people=7, out=tmp_path / "study", **QUIET)
    data = pd.read_csv(tmp_path / "study/trials.csv").drop(columns="block")  # Its effect cannot be replayed.
    rows = rows_of(FITTED, "scenario=recorded", {"scenario.data": data}, people=21)
    age = np.tile(study.truth.age, 3)
    assert rows.covariates()["age"][0] == pytest.approx(age)
    at_zero = rows_of(FITTED, "population.covariates.age=0", people=21).human()["beta0"]
    assert (rows.human()["beta0"] - at_zero)[0] == pytest.approx(slope("center(age)") * age, abs=1e-6)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ((*TYPED, "population.effects.alpha.agee=1"), "agee .*population.covariates"),
        ((*TYPED, "population.effects.alpha.group=1"), r"Name one of group\[T.b\]"),
        ((*TYPED, "population.effects.alpha.block[T.last]=1"), "no level last"),
        ((*TYPED, "population.effects.alpah.age=1"), "no value of alpah"),
        ((*TYPED, "population.effects.alpha=age"), "each term"),
        ((*TYPED, "population.effects.letdown.age=1"), "no prior"),
        (("population.covariates.trial=[1,2]",), "not already"),
        (("population.covariates.group={a:0.5,b:0.2}",), "add up to 1"),
        (("population.correlations.beta0:heed=0.5",), "heed.*distribution"),
        (("population.correlations.beta0:alpha=0.9", "population.correlations.beta1:alpha=0.9"), "all hold"),
        ((FITTED, "population.covariates.group=c"), "levels are a, b"),
        (("population=empirical", "human=bayes"), "fitted to real studies"),
        (("population.without=olsen2019",), "population=empirical"),
        (("scenario=advice", "human.sigma_m=0.1"), "human.insight"),
        (("scenario=advice", "human.accuracy=0.7", "human.bend=1"), "both set"),
    ],
)
def test_slips_are_refused(typed, message):
    with pytest.raises(InputError, match=message):
        rows_of(*typed)


def test_each_model_gets_people_that_suit_it(tmp_path):
    def people(*typed):
        return rows_of(*typed).setup.human.values

    own = tmp_path / "mine.py"
    own.write_text(
        "from trustsim.agents.humans.judge import *\nfrom trustsim.agents.humans import judge\n\n\n"
        "class Me(judge.Me):\n    pass\n"
    )
    empirical = people("scenario=advice")
    assert people("scenario=advice", "human=bayes") == people()
    assert people("human=judge") == empirical | {"sigma_h": people()["sigma_h"]}
    assert people("population=empirical") == people("scenario=advice", f"human={own}") == empirical
    assert people("scenario=advice", "population.without=olsen2019") != empirical
    assert people("scenario=advice", "population.bend=1", "human.accuracy=0.7")["bend"] == 0


def test_a_population_is_written_in_yaml(tmp_path):
    (tmp_path / "population").mkdir()
    (tmp_path / "population/mine.yaml").write_text(
        "source: priors\ncovariates: {group: [a, b]}\neffects:\n  beta0:\n    group[T.b]: 1\n"
    )
    mine = (f"--config-dir={tmp_path}", "population=mine")
    rows = rows_of(*mine, "population.effects.beta0.group[T.b]=2")
    moved = rows.human()["beta0"] - rows_of("population=wide").human()["beta0"]
    assert moved == pytest.approx(2 * (rows.covariates()["group"] == "b"))
