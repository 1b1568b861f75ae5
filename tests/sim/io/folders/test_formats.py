"""Results stored in format version 1 must open in every release. Never regenerate the folders beside this."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from trustsim.sim import InputError, fit, load, run
from trustsim.sim.engine.rows import Rows
from trustsim.sim.frontends.condition import one_condition

STORED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("command", ["run", "generate", "fit", "train"])
def test_every_table_opens_whole(command):
    result = load(STORED / command)
    for path in (*(STORED / command).glob("*.csv"), *(STORED / command).glob("*.parquet")):
        stored = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        assert result[path.stem].shape == stored.shape, path.name


def test_stored_values_are_unchanged():
    assert load(STORED / "run").summary.team_accuracy.tolist() == pytest.approx([0.8, 0.9])
    assert load(STORED / "fit").people.sigma_h[0] == 0.2047925412149517


def test_stored_trials_fits_and_weights_still_serve():
    assert fit(
        data=STORED / "generate/trials.csv", human="bayes", held_out=False, sample=False
    ).people.person.tolist() == [
        "p1",
        "p2",
        "p3",
    ]
    settings = {"population": STORED / "fit", "policy": "learned", "policy.weights": STORED / "train"}
    assert run(settings, people=20, seed=0).summary.signal_rate[0] == 1


def test_a_stored_judge_reads_a_request_for_help_as_it_did_when_it_was_fitted():
    settings = ("scenario=advice", "policy=random", "people=5", "record=people")
    assert (run(*settings, population=STORED.with_name("population_2_asks")).people.ask_confidence == 0).all()
    assert (run(*settings).people.ask_confidence == 0.5).all()


def test_a_fit_of_format_3_gives_the_people_that_its_release_gave():
    blocks = {"scenario.blocks": [{"name": "hidden"}, {"name": "shown"}]}
    setup = one_condition(f"population={STORED.with_name('population_3')}", blocks, "people=3", "seed=1")[1]
    hidden, shown = (Rows(setup, range(3)).human(block=block)["beta0"][0] for block in setup.scenario.blocks)
    assert hidden == pytest.approx([-0.127265, -0.285149, -0.433926], abs=1e-6)
    assert shown == pytest.approx([0.2135, 0.055616, -0.093162], abs=1e-6)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    config = shutil.copytree(STORED / "run", tmp_path / "run") / "config.yaml"
    config.write_text(config.read_text().replace("format_version: 1", "format_version: 2"))
    with pytest.raises(InputError, match="Upgrade trustsim"):
        load(config.parent)
