import numpy as np
import pandas as pd

from trustsim.sim.notes import Routine
from trustsim.sim.workflows.fit.findings import flag_notes, winner
from trustsim.sim.workflows.fit.model_fits import is_far_behind


def test_a_flag_that_every_model_raises_is_said_once():
    rows = [(model, "p1", "below_chance", None) for model in ("bayes", "rw")]
    rows += [(model, "p2", "not_pinned_down", "alpha") for model in ("bayes", "rw")]
    flags = pd.DataFrame([*rows, ("rw", "p3", "poor_sample", None)])
    flags.columns = ["model", "person", "flag", "parameter"]
    shared, single, loose = flag_notes(flags, 10, 2, "bayes")
    assert shared.startswith("1 of 10") and "chance" in shared and "p1" in shared
    assert single.startswith("rw: 1 of 10") and "p3" in single
    assert "bayes" in loose and "rw" not in loose and "alpha (1 of 10)" in loose


def test_a_flag_on_few_of_the_people_is_left_to_the_page():
    flags = pd.DataFrame(
        [("rw", "p1", "always_relies", None)], columns=["model", "person", "flag", "parameter"]
    )
    assert isinstance(flag_notes(flags, 100, 1, "rw")[0], Routine)
    assert not isinstance(flag_notes(flags, 10, 1, "rw")[0], Routine)


def test_a_lead_is_split_by_what_is_scored():
    def said(choices):
        parts = {"log_evidence_ratings": [0, 700], "log_evidence_choices": [0, choices]}
        models = pd.DataFrame(parts).assign(log_evidence=lambda table: table.sum(axis=1))
        return winner(models.assign(model=["bayes", "judge"], method="sampled"))[0]

    assert all(part in said(438) for part in ("1,138.0 nats", "438 from the choices", "700 from the ratings"))
    assert "bayes forecasts the choices" in said(-20) and "bayes forecasts" not in said(438)


def test_a_narrow_lead_is_called_narrow():
    def said(lead):
        models = {"model": ["bayes", "rw", "beta"], "log_evidence": [-100, lead - 100, -200]}
        return winner(pd.DataFrame(models).assign(method="sampled"))[0]

    assert said(0.9).startswith("rw ") and all(
        part in said(0.9) for part in ("0.9 nats", "bayes", "too little")
    )
    assert "too little" in said(3.4) and "too little" not in said(40)


def test_a_lead_over_an_approximated_model_is_called_rough():
    models = pd.DataFrame({"model": ["bayes", "rw"], "log_evidence": [0, -500], "method": "sampled"})
    assert "rough" not in winner(models)[0]
    assert "rough" in winner(models.assign(method=["sampled", "approximate"]))[0]


def test_what_sampling_adds_to_the_leader_cannot_screen_a_rival_out():
    approximate = np.array([0.0, -15, -60, -500])
    assert [is_far_behind(at, approximate, approximate) for at in range(4)] == [False, False, True, True]
    sampled = approximate + np.array([70, 0, 0, 0])
    assert [is_far_behind(at, approximate, sampled) for at in range(4)] == [False, False, False, True]
