import json

import numpy as np
import pandas as pd
import pytest
from every_model import EVERY_MODEL, needs
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import ClosedLoop, InputError, fit, run

POLICIES = [name for kind, name in EVERY_MODEL if kind == "policy"]
BLOCKS = [
    {"name": "practice", "solo": True, "trials": 3},
    {"name": "first", "shuffle": True},
    {"name": "second", "shuffle": True},
    {"name": "third"},
    {"name": "sparse", "carry_on": True, "feedback": "relied"},
]
STUDY = ("scenario=images", "ai=unaware", "seed=3", {"scenario.blocks": BLOCKS, "scenario.trials": 12})


def play(loop, trials, foresees=False):
    """Gives the loop a simulated person's trials."""
    signals = []
    for row in trials.itertuples():
        signals.append(loop.signal(row.ai_confidence, ai_correct=row.ai_correct if foresees else None))
        if loop.step.action == "listen":
            signals[-1] = loop.respond(self_confidence=row.self_confidence, agreed=row.agreed).signal
        loop.record(row.relied, row.ai_correct, human_correct=row.human_correct, difficulty=row.difficulty)
    return np.array(signals, dtype=float)


def simulated(*overrides, person=2):
    return run(*STUDY, *overrides, people=3, record="trials").trials.query(f"person == {person}")


@pytest.mark.parametrize("name", POLICIES)
def test_a_simulated_runs_choices_give_its_signals_exactly(name, tmp_path):
    policy = needs("policy", name, tmp_path)
    for person in (1, 3):
        trials, loop = simulated(policy, person=person), ClosedLoop(*STUDY, policy, person=person)
        np.testing.assert_array_equal(play(loop, trials, name == "oracle"), trials.signal)
        recorded = loop.trials.drop(columns="self_confidence", errors="ignore")  # given only if listened to
        pd.testing.assert_frame_equal(
            recorded, trials[recorded.columns].reset_index(drop=True), check_dtype=False
        )


@settings(max_examples=10)
@given(st.sampled_from(["learned", "adaptive", "random"]), st.integers(0, 50), st.booleans())
def test_it_goes_on_after_a_restore_as_if_never_stopped(tmp_path_factory, policy, stop, midway):
    path, trials = tmp_path_factory.mktemp("loop") / "session.json", simulated({"policy": policy})
    loop, row = ClosedLoop(*STUDY, policy=policy, person=2), trials.iloc[stop]
    signals = list(play(loop, trials[:stop]))
    if midway:
        signals.append(loop.signal(row.ai_confidence))
    loop.save(path)
    loop = ClosedLoop.restore(path)
    if midway:
        assert loop.pending["trial"] == stop + 1
        loop.record(row.relied, row.ai_correct)
    signals += list(play(loop, trials[stop + midway :]))
    np.testing.assert_array_equal(np.array(signals, dtype=float), trials.signal)
    loop.save(path)


def test_fit_reads_its_table_as_it_reads_the_simulated_one(tmp_path):
    trials, loop = simulated(), ClosedLoop(*STUDY, person=2)
    play(loop, trials)
    loop.trials.to_csv(tmp_path / "trials.csv", index=False)
    ours, theirs = (
        fit(data=data, pooling="none", held_out=False, seed=1, sample=False).people
        for data in (tmp_path / "trials.csv", trials.drop(columns=["self_confidence", "trust"]))
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)


def test_a_session_may_outlast_the_scenario_and_carry_other_columns():
    loop = ClosedLoop("policy=dynamic", "scenario.trials=2", person="Jürgen")
    for _ in range(4):
        loop.signal(0.42)
        loop.record(relied=True, trust=80, seconds=np.float64(1.5))
    assert loop.trials.signal.tolist() == [0, 0, 1, 1]
    assert loop.trials.iloc[3][["person", "trial", "feedback", "trust", "seconds"]].tolist() == [
        "Jürgen",
        4,
        0,
        80,
        1.5,
    ]


def test_a_refused_call_changes_nothing():
    loop = ClosedLoop("policy=dynamic")
    with pytest.raises(InputError, match="Call signal first"):
        loop.record(True, True)
    for bad, message in (
        (None, "needs ai_confidence"),
        (float("nan"), "needs ai_confidence"),
        (87, "out of bounds"),
    ):
        with pytest.raises(InputError, match=message):
            loop.signal(bad)
    assert loop.signal(0.3) == 0
    with pytest.raises(InputError, match="Call record first"):
        loop.signal(0.3)
    refused = {
        "needs relied": {"ai_correct": True},
        "whole number": {"relied": 0.5},
        "needs ai_correct": {"relied": True, "feedback": True},
        "already has its signal": {"relied": True, "signal": 1},
    }
    for message, values in refused.items():
        with pytest.raises(InputError, match=message):
            loop.record(**values)
    loop.record(False, True)
    assert len(loop.trials) == 1


def test_saving_never_replaces_anything_but_its_own_past(tmp_path):
    path, (first, second) = tmp_path / "session.json", (ClosedLoop(seed=1, person=name) for name in "ab")
    first.signal(0.5)
    first.record(True, True)
    first.save(path)
    for other in (second, ClosedLoop(seed=1, person="a")):
        with pytest.raises(InputError, match="another session"):
            other.save(path)
    assert len(ClosedLoop.restore(path).trials) == 1
    path.write_text(json.dumps({"format_version": 1}))
    with pytest.raises(InputError, match="not a saved ClosedLoop"):
        ClosedLoop.restore(path)


def test_a_threshold_for_positive_answers_needs_the_ais_answer():
    assert ClosedLoop("scenario=triage", "policy=handover").signal(0.5) == 0
    for answer, action in (("diseased", "decide"), ("healthy", "withhold")):
        loop = ClosedLoop("scenario=triage", "policy=defer", "policy.positive_threshold=0.3")
        for unusable in (None, "ill"):
            with pytest.raises(InputError, match="ai_answer"):
                loop.signal(0.5, ai_answer=unusable)
        loop.signal(0.5, ai_answer=answer)
        assert loop.step.action == action


@pytest.mark.parametrize("policy", [["policy=tailored"], ["policy=combine", "policy.threshold=0.95"]])
def test_a_policy_that_listens_does_as_in_a_run_though_restored_at_every_step(policy, tmp_path):
    study, path = ("scenario=advice", "scenario.trials=16", "seed=3", *policy), tmp_path / "session.json"
    trials = run(*study, people=1, record="trials", draws=0).trials
    loop, actions = ClosedLoop(*study), set()

    def restored(loop):
        loop.save(path)
        return ClosedLoop.restore(path)

    for row in trials.itertuples():
        loop.signal(row.ai_confidence, ai_answer=row.ai_answer)
        loop = restored(loop)
        if loop.step.action == "listen":
            with pytest.raises(InputError, match="respond"):
                loop.record(ai_correct=True)
            loop.respond(row.initial_answer, row.self_confidence)
            loop = restored(loop)
        actions.add(loop.step.action)
        loop.record(row.relied if loop.step.action == "advise" else None, row.ai_correct)
    routing = ["signal", "handed_over", "advice_shown", "relied", "feedback"]
    np.testing.assert_allclose(loop.trials[routing].astype(float), trials[routing].astype(float), atol=1e-6)
    assert len(actions) > 1


def test_the_true_answer_tells_a_policy_whether_each_member_was_right():
    # With four options, a wrong AI and a disagreement leave that open.
    study = "scenario=advice", "scenario.options=4", "ai.accuracy=0.6", "policy=tailored", "seed=3"
    trials, loop = run(*study, people=1, record="trials", draws=0).trials, ClosedLoop(*study)
    for row in trials.itertuples():
        loop.signal(row.ai_confidence, ai_answer=float(row.ai_answer))  # as a spreadsheet would give it
        step = loop.respond(row.initial_answer, row.self_confidence)
        relied = row.relied if step.action == "advise" else None
        loop.record(relied, true_answer=row.true_answer)
    routing = ["signal", "advice_shown", "agreed", "ai_correct", "feedback"]
    np.testing.assert_allclose(loop.trials[routing].astype(float), trials[routing].astype(float), atol=1e-6)


def test_an_answer_that_differs_only_in_case_or_spaces_is_not_overruled():
    for answer, action in (("Spam ", "withhold"), ("ham", "overrule")):
        loop = ClosedLoop("scenario=advice", "policy=combine", seed=1)
        loop.signal(0.99, ai_answer="spam")
        assert loop.respond(answer, 0.5).action == action


@pytest.mark.parametrize(
    ("advice", "answer", "agreed"),
    [(2, "2.0", 1), ("2.5", "2.50", 1), (True, 1, 1), ("café", "cafe\u0301", 1), ("v1", "v1.0", 0)],
)
def test_answers_agree_as_they_do_in_a_trial_table(advice, answer, agreed):
    loop = ClosedLoop("scenario=advice", "policy=combine", seed=1)
    loop.signal(0.99, ai_answer=advice)
    loop.respond(answer, 0.5)
    assert loop.pending["agreed"] == agreed


def test_a_handover_that_was_saved_without_its_routing_goes_on(tmp_path):
    loop, path = ClosedLoop("scenario=triage", "policy=handover", seed=1), tmp_path / "session.json"
    for confidence in (0.6, 0.99):
        loop.signal(confidence)
        loop.record(True, True)
    loop.save(path)
    saved = json.loads(path.read_text())
    for row in saved["trials"]:
        del row["handed_over"], row["advice_shown"]
    path.write_text(json.dumps(saved))
    restored = ClosedLoop.restore(path)
    pd.testing.assert_frame_equal(restored.trials, loop.trials, check_like=True)
    restored.save(path)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_every_kind_of_missing_value_is_one_that_was_not_given(missing):
    loop = ClosedLoop(seed=1)
    loop.signal(np.array(0.5))
    with pytest.raises(InputError, match="needs relied"):
        loop.record(missing)
    loop.record(True, missing, seconds=missing)
    assert not {"ai_correct", "seconds"} & set(loop.trials)


ODD = [None, pd.NA, "text", -1, 10**400, np.inf, 1j, [], [1], {}, {"a": 1}, np.ones(2), pd.Series([1, 0])]


def attempt(call, *arguments, **keywords):
    """It works, or is refused in one line."""
    try:
        call(*arguments, **keywords)
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("odd", ODD, ids=lambda odd: type(odd).__name__)
def test_an_odd_argument_gets_one_line(odd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in (ClosedLoop.restore, ClosedLoop(seed=1).save, ClosedLoop(seed=1).signal):
        attempt(call, odd)
    attempt(ClosedLoop, person=odd)
    for name in ("relied", "ai_correct", "feedback", "trust", "difficulty", "seconds", "trial"):
        loop = ClosedLoop(seed=1)
        loop.signal(0.5)
        attempt(loop.record, **{"relied": True, "ai_correct": True, name: odd})
        assert len(loop.trials) == (loop.pending is None)
        attempt(loop.save, tmp_path / name)


@pytest.mark.parametrize("odd", [None, "text", -1, [], [1], {"a": 1}], ids=repr)
def test_a_damaged_save_gets_one_line(odd, tmp_path):
    loop, path = ClosedLoop("policy=dynamic", seed=1), tmp_path / "session.json"
    loop.signal(0.5)
    loop.record(True, True)
    loop.save(path)
    saved = json.loads(path.read_text())
    row = saved["trials"][0]
    for change in (*({key: odd} for key in saved), *({"trials": [row | {key: odd}]} for key in row)):
        path.write_text(json.dumps(saved | change))
        attempt(lambda: ClosedLoop.restore(path).trials)
        attempt(loop.save, path)
    path.write_text(json.dumps(saved | {"trials": odd if odd != [] else None}))
    with pytest.raises(InputError, match="a list of rows"):
        ClosedLoop.restore(path)


@pytest.mark.parametrize("typed", ["scenario=advice ai=aware", "human=judge human.lapse=0.1"])
def test_a_save_opens_though_a_simulation_would_refuse_its_settings(typed, tmp_path):
    trial = {"person": 1, "block": "main", "trial": 1, "signal": 1.0, "ai_confidence": 0.7, "relied": 1.0}
    settings = [*typed.split(), "policy=dynamic", "seed=1"]
    saved = {"format_version": 1, "person": 1, "settings": settings, "trials": [trial], "pending": None}
    (tmp_path / "session.json").write_text(json.dumps(saved))
    loop = ClosedLoop.restore(tmp_path / "session.json")
    assert (len(loop.trials), loop.signal(0.4)) == (1, 0)
    with pytest.raises(InputError):
        run(*settings)
