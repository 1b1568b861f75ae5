"""Pilots in which all the advice had a manipulation, and tables that say which advice had one."""

import numpy as np
import pytest

from trustsim.sim import fit, generate, run

QUICK = {"held_out": False, "sample": False, "seed": 1, "workers": 1}


@pytest.mark.parametrize(
    ("setting", "effect"),
    [("scenario.explanation=true", "persuasion"), ("scenario.first_answer=false", "anchoring")],
)
def test_a_pilot_without_a_control_leaves_the_effect_open_and_its_own_setting_as_fitted(
    setting, effect, tmp_path
):
    design = "scenario=advice", "scenario.trials=20", setting
    trials = generate(*design, f"human.{effect}=1.5", people=12, ratings=False, seed=1).trials
    fitted = fit(data=trials, human="judge", out=str(tmp_path / "pilot"), **QUICK)
    assert effect not in set(fitted.population.parameter)
    assert any(effect in note for note in fitted.notes)

    studies = f"population={tmp_path / 'pilot'}", "population.draw=range(60)", "scenario.trials=1"
    people = run("scenario=advice", setting, *studies, people=100, record="people", seed=1, draws=0).people
    means = people.groupby("population.draw")[[effect, "beta0"]].mean()
    assert means[effect].min() < 0 < means[effect].max()
    slope, residuals = np.polyfit(means[effect], means["beta0"], 1, cov=True)
    assert abs(slope[0] + 1) < 4 * np.sqrt(residuals[0, 0]) < 0.5
