"""Results stored in format version 1 must open in every release. Never regenerate the folders beside this."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from trustsim.sim import ClosedLoop, InputError, fit, load, run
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


ADVICE = ("scenario=advice", "policy=transparent", "scenario.feedback=relied", "scenario.first_answer=false")
EXPERTS, IMAGES = (*ADVICE, "human.accuracy=0.9"), ("scenario=images", "human=judge")


@pytest.mark.parametrize(
    ("folder", "version", "settings", "as_released"),
    [
        ("population_3_judge", 3, EXPERTS, [0.9066, 0.801521, 0.632946, 0.625899]),
        ("population_3_judge", 3, IMAGES, [0.8412, 0.784171, 0.649747, 0.577479]),
        ("population_2_asks", 2, EXPERTS, [0.8694, 0.796969, 0.72309, 0.656149]),
        ("population_2_asks", 1, IMAGES, [0.7372, 0.764404, 0.744219, 0.729017]),
    ],
)
def test_a_stored_judge_behaves_as_in_version_0_3(folder, version, settings, as_released, tmp_path):
    record = json.loads((STORED.with_name(folder) / "population.json").read_text())
    (tmp_path / "population.json").write_text(json.dumps(record | {"format_version": version}))
    summary = run(*settings, population=tmp_path, people=50, seed=1, draws=0).summary.iloc[0]
    metrics = ["reliance", "self_confidence", "confidence_in_ai", "trust"]
    assert summary[metrics].tolist() == pytest.approx(as_released, abs=2e-6)


def test_a_stored_judge_is_not_compared_on_what_it_ignores():
    with pytest.raises(InputError, match="fit again"):
        run(
            "scenario=advice",
            "scenario.explanation=false,true",
            population=STORED.with_name("population_3_judge"),
        )


def test_a_stored_session_goes_on_as_in_version_0_3():
    loop, signals = ClosedLoop.restore(STORED.with_name("closed_loop_1.json")), []
    for confidence in (0.55, 0.7, 0.95):
        signals.append(loop.signal(confidence))
        loop.record(True, True)
    assert signals == pytest.approx([0, 0.8795035, 1])


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    config = shutil.copytree(STORED / "run", tmp_path / "run") / "config.yaml"
    config.write_text(config.read_text().replace("format_version: 1", "format_version: 2"))
    with pytest.raises(InputError, match="Upgrade trustsim"):
        load(config.parent)
