"""A term gives simulated people the effect that it names. Never regenerate the stored fits."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, fit, generate, run
from trustsim.sim.engine.rows import Rows
from trustsim.sim.frontends.condition import one_condition

FOLDERS = Path(__file__).parents[1] / "io/folders"
TRANSFORMS = FOLDERS / "population_2_transforms"
WIDE = ("human=rw", "population=wide")
AGES = "population.covariates.age={dist:normal,mean:40,sd:5}"


def beta0(*settings, people=3):
    return Rows(one_condition(*settings, f"people={people}", "seed=1")[1], range(people)).human()["beta0"][0]


def swept(*settings):
    """How far the second cell's people lie from the first's."""
    people = run(*settings, "scenario.trials=1", people=3, record="people", seed=1).people
    return np.diff(people.beta0.to_numpy().reshape(2, 3), axis=0)[0]


def effect(term):
    return {f"population.effects.beta0.{term}": 1}


@pytest.mark.parametrize(
    ("sweep", "term", "difference"),
    [
        ("dose=2,10", "C(dose)[T.10]", 1),
        ("dose=2,10", "C(dose)[T.10.0]", 1),
        ("role=nurse,surgeon", "role[T.surgeon]", 1),
        ("arm=plain,chart", "C(arm, Treatment('plain'))[T.chart]", 1),
        ("expert=FALSE,TRUE", "expert[T.TRUE]", 1),
        ("expert=FALSE,TRUE", "expert", 1),
        ("role=nurse,surgeon", "I(role=='surgeon')", 1),
        ("Age=39,42", "{Age-40}", 3),
    ],
)
def test_a_sweep_shows_a_typed_effect(sweep, term, difference):
    assert swept(*WIDE, f"population.covariates.{sweep}", effect(term)) == pytest.approx(difference, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "term", "message"),
    [
        (["population.covariates.age=25,65"], "center(age)", "against itself"),
        ([AGES, "population.covariates.age.mean=25,65"], "scale(age)", "against itself"),
        (["population.covariates.age=25"], "center(age)", "all have one value"),
        (["population.covariates.role=Nurse,Surgeon"], "role[T.surgeon]", "looks like"),
        (["population.covariates.role=Surgeon"], "role[T.surgeon]", "looks like"),
        (["population.covariates.role=nurse,doctor"], "role[T.surgeon]", "no effect"),
        (["population.covariates.role=nurse,doctor"], "I(role=='surgeon')", "no effect"),
        (["population.covariates.role=[nurse,doctor]"], "I(role=='surgeon')", "no level surgeon"),
        (["population.covariates.dose=2,5"], "C(dose)[T.10]", "no effect"),
    ],
)
def test_a_typed_effect_that_would_vanish_is_refused(settings, term, message):
    with pytest.raises(InputError, match=message):
        swept(*WIDE, *settings, effect(term))


def test_a_typed_transform_learns_from_the_whole_population():
    shifts = beta0(*WIDE, AGES, effect("scale(np.log(age))"), people=4000) - beta0(*WIDE, people=4000)
    assert (shifts.mean(), shifts.std()) == pytest.approx((0, 1), abs=4 / np.sqrt(4000))


def test_a_fits_terms_serve_any_typed_value(tmp_path):
    covariates = (
        AGES,
        "population.covariates.arm=[plain,chart]",
        "population.covariates.expert=[false,true]",
    )
    trials = generate(*WIDE, *covariates, "scenario.trials=10", people=16, seed=1, ratings=False).trials
    formula = "scale(np.log(Age)) + {age-40} + C(arm, Treatment('plain')) + expert"
    settings = {
        "human": "rw",
        "sample": False,
        "held_out": False,
        "report": False,
        "seed": 1,
        "out": tmp_path / "fit",
    }
    fit(data=trials, effects={"beta0": formula}, **settings)
    record = json.loads((tmp_path / "fit/population.json").read_text())["models"]["rw"]["fitted"]["beta0"]
    logs, linear, arm, expert = (0.8 * np.mean(each["slopes"]) for each in record["effects"].values())
    population, spread = f"population={tmp_path / 'fit'}", np.log(trials.age).std()
    for sweep, difference in {
        "age=25,65": logs * np.log(65 / 25) / spread + 40 * linear,
        "arm=plain,chart": arm,
        "expert=FALSE,TRUE": expert,
    }.items():
        assert swept(population, f"population.covariates.{sweep}") == pytest.approx(difference, abs=1e-4)
    retyped = swept(population, "population.covariates.age=25,65", effect("scale(log(age))"))
    assert retyped == pytest.approx(np.log(65 / 25) / spread + 40 * linear, abs=1e-3)
    with pytest.raises(InputError, match="'old' is not a number"):
        beta0(population, "population.covariates.age=old")


def test_a_replayed_tables_covariates_are_checked_as_a_fits_are():
    trials = generate(*WIDE, AGES, "scenario.trials=2", people=9, seed=1, ratings=False).trials
    trials.loc[trials.person == trials.person[0], "age"] = 999
    with pytest.raises(InputError, match=r"scenario\.drop\.age=999"):
        beta0(f"population={TRANSFORMS}", "scenario=recorded", {"scenario.data": trials})


def test_format_2_gives_the_people_that_its_release_gave():
    assert beta0(f"population={TRANSFORMS}") == pytest.approx([1.69293737, 0.65082584, -0.09072375])
    typed = [f"population.covariates.{each}" for each in ("years=5", "dose=10", "load=3")]
    assert beta0(f"population={TRANSFORMS}", *typed) == pytest.approx([1.76859022, 0.54182552, -0.03261196])


def test_format_2_regains_what_its_transforms_learnt():
    record = json.loads((TRANSFORMS / "population.json").read_text())["models"]["rw"]
    ages, means = record["people"]["covariates"]["age"], record["people"]["means"]
    slopes = {
        term: 0.8 * np.mean(each["slopes"]) for term, each in record["fitted"]["beta0"]["effects"].items()
    }
    wanted = sum(slopes[term] * (means[term][1] - means[term][0]) for term in slopes if "poly" in term)
    for sweep, difference in {
        f"age={ages[0]},{ages[1]}": wanted,
        "arm=plain,chart": slopes["C(arm, Treatment('plain'))[T.chart]"],
    }.items():
        found = swept(f"population={TRANSFORMS}", f"population.covariates.{sweep}")
        assert found == pytest.approx(difference, abs=1e-4)


def test_format_2s_misread_braces_are_mended(tmp_path):
    path = shutil.copytree(FOLDERS / "population_2_braces", tmp_path / "plain") / "population.json"
    stored = json.loads(path.read_text())
    stored["models"]["rw"]["fitted"]["beta0"]["effects"] = {}
    path.write_text(json.dumps(stored))
    with_term = beta0(f"population={FOLDERS / 'population_2_braces'}", people=4000)
    shifts = with_term - beta0(f"population={path.parent}", people=4000)
    assert shifts.std() > 0.1 and shifts.mean() == pytest.approx(0, abs=4 * shifts.std() / np.sqrt(4000))


def study(**covariates):
    """Twelve people, with two blocks of four trials."""
    person, trial = np.divmod(np.arange(96), 8)
    columns = {name: np.resize(values, 12)[person] for name, values in covariates.items()}
    outcomes = {"ai_correct": 1, "relied": np.random.default_rng(1).integers(2, size=96)}
    return pd.DataFrame(
        {"person": person, "trial": trial, "block": np.where(trial < 4, "a", "b")} | outcomes | columns
    )


def fitted_to(trials, formula, folder):
    """The setting that names the fit, and each term's slope."""
    fit(
        data=trials,
        effects={"beta0": formula},
        human="rw",
        held_out=False,
        report=False,
        seed=1,
        out=folder,
        sample=False,
    )
    effects = json.loads((folder / "population.json").read_text())["models"]["rw"]["fitted"]["beta0"][
        "effects"
    ]
    return f"population={folder}", {term: 0.8 * np.mean(entry["slopes"]) for term, entry in effects.items()}


def replayed(population, trials, *settings):
    return beta0(population, "scenario=recorded", {"scenario.data": trials}, *settings, people=12)


@pytest.mark.parametrize("spellings", [("20%", "50%"), ("2,5", "10,5"), ("NA", "plain"), ("FALSE", "TRUE")])
def test_a_stored_fit_serves_the_table_whose_levels_the_reader_now_respells(spellings, tmp_path):
    plain = study(x=["first_level", "second_level"])
    population, _ = fitted_to(plain, "x", tmp_path / "fit")
    wanted = replayed(population, plain)
    path = tmp_path / "fit/population.json"
    path.write_text(
        path.read_text().replace("first_level", spellings[0]).replace("second_level", spellings[1])
    )
    assert replayed(population, study(x=spellings)) == pytest.approx(wanted)
    with pytest.raises(InputError, match="fitted levels are"):
        replayed(population, study(x=["other", "levels"]))


def test_an_effect_within_people_acts_in_a_replay_or_is_refused(tmp_path):
    population, slopes = fitted_to(study(), "block + (1 | person)", tmp_path / "fit")
    with pytest.raises(InputError, match=r"scenario\.keep\.block.*beta0\.block\[T\.b\]=0"):
        replayed(population, study())
    first, second = (replayed(population, study(), f"scenario.keep.block={name}") for name in "ab")
    assert second - first == pytest.approx(slopes["block[T.b]"], abs=1e-4)
    averaged = replayed(population, study(), "population.effects.beta0.block[T.b]=0")
    assert averaged == pytest.approx((first + second) / 2, abs=1e-4)
    assert replayed(population, study().drop(columns="block")) == pytest.approx(averaged, abs=1e-4)


def test_a_fit_serves_only_near_the_values_that_it_met(tmp_path):
    trials = study(score=["20%", "50%", "100%"], age=np.arange(20, 68, 4))
    population, slopes = fitted_to(trials, "score + bs(age, df=3)", tmp_path / "fit")
    for values in ("20%,50%", "0.2,0.5"):
        difference = swept(population, f"population.covariates.score={values}")
        assert difference == pytest.approx(0.3 * slopes["score"], abs=1e-4)
    for setting, fitted_range in {"score=20": "0.2 to 1", "age=90": "20 to 64"}.items():
        with pytest.raises(InputError, match=fitted_range):
            beta0(population, f"population.covariates.{setting}")


def test_a_group_may_be_named_as_the_file_spelt_it(tmp_path):
    fit(
        data=study(x=["FALSE", "TRUE"]),
        by="x",
        human="rw",
        held_out=False,
        report=False,
        seed=1,
        out=tmp_path / "fit",
        sample=False,
    )
    true, one, zero = (
        beta0(f"population={tmp_path / 'fit'}", f"population.group={name}") for name in ("TRUE", 1, 0)
    )
    assert true == pytest.approx(one) and true != pytest.approx(zero)
