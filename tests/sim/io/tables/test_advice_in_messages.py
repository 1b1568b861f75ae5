"""The advice in a refusal or a note can be followed as it stands."""

import pandas as pd
import pytest

from trustsim import sim


@pytest.fixture
def export():
    rows = [("practice", 1), ("practice", 2), ("main", 1), ("main", 2), ("main", 3)]
    table = pd.DataFrame(rows, columns=["Phase", "trial"])
    right, advice = list("ababa"), list("abbab")
    return table.assign(
        person="p", true_answer=right, initial_answer=right, ai_answer=advice, final_answer=advice
    )


def test_numbers_that_restart_after_practice_point_to_dropping_it(export):
    with pytest.raises(sim.InputError, match=r"drop\.phase=practice"):
        sim.read_trials(export)
    assert len(sim.read_trials(export, sim.Layout.from_settings({"drop": {"phase": "practice"}})).frame) == 3


def test_a_recorded_design_names_the_settings_as_it_takes_them(export):
    with pytest.raises(sim.InputError, match=r"scenario\.drop\.phase="):
        sim.run({"scenario": "recorded", "scenario.data": export})


def test_empty_final_answers_are_counted(export):
    table = export.assign(trial=range(5), final_answer=["b", None, "a", None, "b"])
    assert any("final_answer is empty on 2 of the 5" in note for note in sim.read_trials(table).notes)


def test_every_missing_column_is_named_at_once(export):
    headers = {name: f"Q{at}" for at, name in enumerate(export) if name != "Phase"}
    theirs = export.rename(columns=headers)
    with pytest.raises(sim.InputError) as refusal:
        sim.read_trials(theirs)
    assert all(name in str(refusal.value) for name in headers)
    settings = {"columns": headers, "drop": {"phase": "practice"}}
    assert sim.read_trials(theirs, sim.Layout.from_settings(settings)).task == "advice"
