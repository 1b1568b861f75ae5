import json
import shutil

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, fit, generate, load, run
from trustsim.sim.inference import chains

PLUGIN = """
from trustsim.agents.distributions import Beta
from trustsim.agents import Human, Parameter

class Me(Human):
    hope = Parameter("a belief that never changes", 0.7, 0, 1, prior=Beta(4, 2))


def believe(me):
    return me.hope
"""


@pytest.fixture(scope="module")
def trials(simulated):
    trials = simulated("scenario.trials=40", "human.sigma_h={dist:lognormal,median:0.25,sd:0.2}", people=12)[
        0
    ]
    names = {"1": "007", "3": "<b>=1+1</b>"}
    arm = np.where(trials["person"].astype(int) % 2, "odd", "even")
    return trials.assign(person=trials["person"].replace(names), Arm=arm)


@pytest.fixture(scope="module")
def pilot(trials, tmp_path_factory):
    return fit(
        "human=rw,bayes", "by=Arm", data=trials, sample=False, seed=1, out=tmp_path_factory.mktemp("pilot")
    )


def test_the_folder_holds_every_table(pilot):
    assert {"model", "person", "alpha", "alpha_sd", "alpha_lo", "alpha_hi"} <= set(pilot.people)
    models = load(pilot.folder).models.set_index("model")
    assert models["log_evidence"].idxmax() == "bayes"
    assert (models["log_loss"] < models["base_log_loss"]).all()
    assert pilot.trials.query("model == 'bayes'")["sigma_ai"].notna().sum() == 12 * 120
    assert (pilot.thresholds.eval("tuned_accuracy - usual_choice_accuracy") > -1e-9).all()
    assert len(pilot.groups) == 10 and set(pilot.people["group"]) == {"odd", "even"}
    page = (pilot.folder / "report.html").read_text()
    assert ">007<" in page and "<b>=1" not in page


@pytest.mark.filterwarnings("ignore")
def test_arviz_opens_the_draws(pilot):
    draws = pytest.importorskip("arviz").from_netcdf(pilot.folder / "posterior_bayes.nc").posterior
    row = pilot.people.query("model == 'bayes' and person == '007'").iloc[0]
    own = draws["beta0"].sel(person="007")
    assert own.shape == (1, 500)
    assert float(own.mean()) == pytest.approx(row["beta0"], abs=4 * row["beta0_sd"] / 500**0.5)


def test_a_fit_is_a_population(pilot):
    folder = f"population={pilot.folder}"
    made = run(folder, "population.group=odd", people=4000, record="people", seed=1)
    assert made.config["human"]["model"] == "bayes"
    fitted = pilot.population.query("model == 'bayes' and group == 'odd'").set_index("parameter")["median"]
    assert made.people["sigma_h"].median() == pytest.approx(fitted["sigma_h"], rel=0.03)
    images = run(folder, "population.group=odd", "scenario=images", people=4000, record="people", seed=1)
    np.testing.assert_allclose(images.people["beta1"], made.people["beta1"] * 80 / 6, rtol=1e-5)
    drawn = run(folder, "human=rw", "population.draw=0,1,499", people=50, seed=1).summary
    assert drawn["self_confidence"].nunique() == 3
    record = json.loads((pilot.folder / "population.json").read_text())["models"]["bayes"]
    assert "alpha" in record["fitted"] and record["assumed"]["heed"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["human=beta"], "holds a fit of rw and bayes"),
        (["population.draw=500"], "from 0 to 499"),
        (["population.group=third"], "cannot be 'third'"),
        (["population=wide", "population.draw=1"], "needs a fitted population"),
    ],
)
def test_a_population_refuses_what_it_does_not_hold(pilot, settings, message):
    with pytest.raises(InputError, match=message):
        run({"population": pilot.folder}, dict(setting.split("=", 1) for setting in settings))


def test_a_plugin_fits_and_its_population_outlives_the_file(tmp_path):
    (tmp_path / "steady.py").write_text(PLUGIN)
    settings = (f"human={tmp_path / 'steady.py'}", "human.beta0=0", "human.beta1=0.1")
    made = run(*settings, "human.hope=0.55", people=20, seed=1, record="trials")
    result = fit(
        *settings, data=made.trials, seed=1, out=tmp_path / "a", report=False, held_out=False, sample=False
    )
    hope = result.population.set_index("parameter").loc["hope"]
    assert hope["median"] == pytest.approx(0.55, abs=hope["hi"] - hope["lo"]) and "beta0" not in result.people
    (tmp_path / "steady.py").unlink()
    shutil.move(tmp_path / "a", tmp_path / "b")
    kept = f"--plugin={tmp_path / 'b/models/steady/steady.py'}"
    again = run(f"population={tmp_path / 'b'}", kept, people=500, record="people", seed=1).people
    assert again["hope"].median() == pytest.approx(hope["median"], abs=0.01)


@pytest.mark.parametrize("pooling", ["partial", "none"])
def test_odd_people_are_fitted_and_flagged(trials, pooling):
    usual = trials.query("person == '7'")
    odd = [
        usual.assign(person="eager", relied=usual["relied"] * 0 + 1),
        usual.assign(person="lost", human_correct=1 - usual["human_correct"]),
        usual.assign(person="brief").tail(1),
        usual.assign(person="alone").query("block == 'solo'"),
    ]
    result = fit("human=bayes", data=pd.concat([trials, *odd]), pooling=pooling, seed=1, sample=False)
    people = result.people.set_index("person")
    assert np.isfinite(people.drop(columns=["model", "flags"]).to_numpy(float)).all()
    wanted = {"eager": "always_relies", "lost": "below_chance", "brief": "few_trials", "alone": "no_choices"}
    for person, flag in wanted.items():
        assert flag in people["flags"][person] and any(person in note for note in result.notes)
    assert "not_pinned_down:beta0" in people["flags"]["alone"]


def test_a_lab_export_fits_as_the_clean_table_does(trials, tmp_path, cli):
    clean = trials[trials["person"].isin(["007", "7"])].drop(columns="Arm")
    for person, rows in clean.groupby("person"):
        rows = rows.drop(columns=["person", "trial"]).rename(columns={"relied": "Took AI"})
        rows = pd.concat([rows.head(2).assign(block="practice"), rows])
        rows.to_csv(tmp_path / f"s_{person}.csv", sep=";", decimal=",", index=False)
    layout = ("human=bayes", "numbering=file", "columns.relied=Took AI", "drop.block=practice")
    layout += ("pooling=none", "sample=false")
    done = cli("fit", "data=s_{person}.csv", *layout, "seed=1", "out=a", "report=false")
    assert done.returncode == 0, done.stderr
    assert "drop.block" in done.stdout
    ours, theirs = (
        r.people.set_index("person").sort_index()
        for r in (load(tmp_path / "a"), fit("human=bayes", data=clean, seed=1, pooling="none", sample=False))
    )
    np.testing.assert_allclose(ours["sigma_h"], theirs["sigma_h"], rtol=0.01)


def test_the_user_chooses_what_is_free(trials):
    prior = "prior.beta0={dist:uniform,low:2,high:3}"
    people = fit(
        "free=sigma_m,handicap", "fix.alpha=0.05", prior, data=trials, seed=1, held_out=False, sample=False
    ).people
    assert {"sigma_m", "handicap"} <= set(people) and "alpha" not in people
    assert people["beta0_lo"].min() > 2
    assert people.groupby("model")["sigma_m"].count().to_dict() == {"bayes": 12, "judge": 0}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["free=alhpa"], "Did you mean alpha"),
        (["human.w_success=1"], "not a setting of bayes"),
        (["free=heed", "fix.heed=1"], "both fixed and free"),
        (["human.alpha=0.1", "fix.alpha=0.2"], "set both by"),
        (["fix.alpha=2"], "out of bounds"),
        (["prior.alpha=0.1"], "takes a distribution"),
        (["human.alpha=0.1,0.2"], "takes one value"),
        (["human.choice=threshold"], "cannot be fitted"),
        (["by=arms"], "Did you mean arm"),
        (["by=difficulty", "pooling=none"], "changes while beliefs carry on"),
        (["by=person", "effects.alpha=person"], "and so does by"),
        (["effects.alhpa=arm"], "Did you mean alpha"),
        (["effects.alpha=arms"], "Did you mean arm"),
        (["effects.heed=arm"], "not a free parameter of bayes or judge"),
        (["shared=[alpha]", "vary=[alpha]"], "both shared and vary"),
        (["leave_out=[olsen]"], "Did you mean olsen2019"),
        (["human=rw", "leave_out=[olsen2019]"], "no effect"),
        (["scenario=triage"], "lean toward"),
        (["scenario.trials=5"], "no effect"),
        (["scenario.difficulty=0.5"], "no effect"),
        (["ai.accuracy=0.7"], "Unknown setting"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(trials, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        fit(*settings, data=trials, out=tmp_path / "a")
    assert not (tmp_path / "a").exists()


def test_signals_free_heed_so_that_it_cannot_bias_the_choice_rule():
    made = generate("policy=fixed", "human.heed=0.4", people=40, seed=2)
    found = fit("human=bayes", data=made.trials, held_out=False, seed=1, sample=False).population.set_index(
        "parameter"
    )
    # Twice the half-width of a 90% interval is 3.3 SDs. With heed held at 1, beta1 is out by over 20.
    for name in ("heed", "beta0", "beta1"):
        row = found.loc[name]
        assert abs(row["median"] - made.truth[name].median()) < row["hi"] - row["lo"]
    for held in ({"fix": {"heed": 1}}, {"data": made.trials.head(100).drop(columns="signal")}):
        assert (
            "heed"
            not in fit(
                "human=bayes", **{"data": made.trials.head(100)} | held, held_out=False, seed=1, sample=False
            ).people
        )


def test_a_runs_exact_beliefs_are_not_taken_for_ratings():
    trials = run("scenario=ding2025", "scenario.trials=15", people=8, record="trials", seed=1).trials
    bare = trials.drop(columns=["self_confidence", "confidence_in_ai", "trust"])
    found, wanted = (
        fit(data=own, human="bayes", held_out=False, seed=1, sample=False) for own in (trials, bare)
    )
    pd.testing.assert_frame_equal(found.population, wanted.population)


def test_a_fit_that_did_not_settle_is_no_population(tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "WORST_R_HAT", 0)
    monkeypatch.setattr(chains, "PATIENCE", 0)
    monkeypatch.setattr(chains, "GRACE", 0)
    monkeypatch.setattr(chains, "LEAST_EFFICIENCY", 1)
    trials = generate("scenario=ding2025", "scenario.trials=15", people=8, seed=1).trials
    found = fit(data=trials, human="bayes", held_out=False, seed=1, out=tmp_path, report=False, ess=50)
    assert "converge" in found.notes[0]
    with pytest.raises(InputError, match="did not converge"):
        run(population=str(tmp_path), people=10)
