"""A manipulation is compared, or a study of it sized, only where its effect on the people is known."""

import re
from pathlib import Path

import pytest

from trustsim.sim import InputError, fit, generate, power, run

ADVICE = ("scenario=advice", "scenario.trials=10", "people=20", "seed=1")
OLD_FIT = f"population={Path(__file__).parents[1] / 'io' / 'folders' / 'population_3_judge'}"
EXPLAINED = "scenario.explanation=false,true"


@pytest.mark.parametrize("people", [[], ["human=judge", "population=wide"]])
@pytest.mark.parametrize(
    ("condition", "effect"), [(EXPLAINED, "persuasion"), ("scenario.first_answer=true,false", "anchoring")]
)
@pytest.mark.slow
def test_power_needs_the_size_of_an_effect_whose_sign_is_open(condition, effect, people):
    for untyped in ([], [f"human.{effect}.shift=0"]):
        with pytest.raises(InputError, match=f"human.{effect}=") as refusal:
            power(*ADVICE, *people, condition, *untyped, dry_run=True)
        mean, low, high = map(float, re.findall(r"-?\d\.\d\d", str(refusal.value)))
        assert low < min(mean, 0) and max(mean, 0) < high
    assert "estimate" in power(*ADVICE, *people, condition, f"human.{effect}=0.5", dry_run=True)


@pytest.mark.slow
def test_power_needs_no_size_for_a_manipulation_that_both_conditions_share():
    assert "estimate" in power(
        *ADVICE, EXPLAINED, "ai.accuracy=0.7,0.9", contrast="ai.accuracy", dry_run=True
    )


@pytest.mark.slow
def test_power_takes_from_a_fit_only_the_effect_that_it_measured(tmp_path):
    trials = generate(*ADVICE, EXPLAINED, ratings=False).trials
    fit(data=trials, human="judge", held_out=False, sample=False, seed=1, out=tmp_path, report=False)
    assert "estimate" in power(*ADVICE, f"population={tmp_path}", EXPLAINED, dry_run=True)
    with pytest.raises(InputError, match=r"human\.anchoring="):
        power(*ADVICE, f"population={tmp_path}", "scenario.first_answer=true,false", dry_run=True)


@pytest.mark.parametrize("setting", ["scenario.explanation=true", "scenario.first_answer=false"])
@pytest.mark.parametrize(
    ("people", "is_ignored"), [([OLD_FIT], True), (["human=rw", "population=wide"], True), ([], False)]
)
def test_a_run_cautions_against_a_manipulation_that_its_people_ignore(setting, people, is_ignored):
    notes = run(*ADVICE, *people, setting, draws=0).notes
    assert any(setting.partition("=")[0] in note for note in notes) == is_ignored


def test_a_shift_gives_an_old_fits_people_the_effect():
    settings = *ADVICE, OLD_FIT, EXPLAINED
    shifted, typed = (run(*settings, f"human.persuasion{how}=3", draws=0) for how in (".shift", ""))
    assert shifted.summary.switch_rate[1] > shifted.summary.switch_rate[0]
    assert shifted.summary.switch_rate.tolist() == typed.summary.switch_rate.tolist()
    assert "estimate" in power(*settings, "human.persuasion.shift=1", dry_run=True)
