"""Simulated people on a recorded study's trials."""

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import ClosedLoop, InputError, TrustModel, compare, generate, optimize, read_trials, run
from trustsim.sim.config.plan import make_plan, with_population_draw
from trustsim.sim.workflows import request_for

LENGTHS = [12, 30, 21, 7, 30]
PAYOFFS = ["pay_rely_right", "pay_rely_wrong", "pay_self_right", "pay_self_wrong", "pay_takeover"]


def frame_of(columns):
    frame = pd.DataFrame({"person": np.repeat(list("abcde"), LENGTHS)})
    frame["trial"] = frame.groupby("person").cumcount()
    return frame.assign(block=np.where(frame.trial < 15, "x", "y"), **columns)


@pytest.fixture
def answers():
    rng = np.random.default_rng(1)
    truth, first, advice, final = rng.choice(["cat", "dog", "fox"], (4, sum(LENGTHS)))
    shares, flags = rng.uniform(0.4, 0.99, (3, len(truth))).round(2), rng.integers(2, size=(3, len(truth)))
    return frame_of(
        {
            "adviser": np.where(flags[0], "ann", "bob"),
            "true_answer": truth,
            "initial_answer": first,
            "self_confidence": shares[0],
            "ai_answer": np.where(flags[1], truth, advice),
            "signal": shares[1],
            "final_answer": final,
            "final_confidence": shares[2],
            "feedback": flags[2],
            "room": "east",
        }
    )


@pytest.fixture
def outcomes():
    """With solo trials for some, and stakes that are highest where the AI is right."""
    own, ai, relied = np.random.default_rng(2).integers(2, size=(3, sum(LENGTHS))).astype(float)
    frame = frame_of({"human_correct": own, "ai_correct": ai, "relied": relied})
    frame = frame.assign(
        pay_rely_right=10 + 40 * ai, pay_rely_wrong=-30.0, pay_self_right=10.0, pay_self_wrong=-10.0
    )
    frame.loc[(frame.trial < 4) & (frame.person < "d"), ["ai_correct", "relied"]] = np.nan
    return frame


def replayed(data, *overrides, command=run, **settings):
    own = {"record": "trials"} if command is run else {}
    return command(
        "scenario=recorded", {"scenario.data": data, "people": 13, "seed": 1} | own, *overrides, **settings
    )


def test_person_k_meets_the_trials_of_recorded_person_k_mod_n(answers):
    result = replayed(answers)
    design = ["block", "trial", "adviser", "true_answer", "ai_answer", "signal", "feedback", "room"]
    for person, own in result.trials.groupby("person"):
        source = "abcde"[(person - 1) % 5]
        assert set(own.source) == {source}
        real = answers.loc[answers.person == source, design]
        pd.testing.assert_frame_equal(own[design].set_axis(real.index), real, check_dtype=False)
    assert any("5 recorded people" in note and "advice task with 3 options" in note for note in result.notes)
    assert any("only 3 of the 5 recorded" in note for note in replayed(answers, people=3).notes)


@pytest.mark.parametrize("first_answers", ["simulated", "recorded"])
def test_what_the_person_finally_did_is_never_read(answers, first_answers):
    other = answers.assign(
        final_answer=answers.ai_answer.where(answers.trial > 0, "owl"),
        final_confidence=0.5,
        expectation=0.1,
        team_correct=1,
    )
    found = [
        replayed(table, {"scenario.first_answers": first_answers}, people=5) for table in (answers, other)
    ]
    pd.testing.assert_frame_equal(found[0].trials, found[1].trials)
    kept = (found[0].trials.initial_answer == answers.initial_answer).all()
    assert (
        kept
        == np.allclose(found[0].trials.self_confidence, answers.self_confidence)
        == (first_answers == "recorded")
    )


def test_nor_is_it_in_a_table_of_outcomes(outcomes):
    other = outcomes.assign(relied=1 - outcomes.relied, human_correct=1 - outcomes.human_correct)
    pd.testing.assert_frame_equal(replayed(outcomes).trials, replayed(other).trials)


def test_feedback_that_followed_from_relying_follows_the_simulated_choice(outcomes):
    trials = replayed(outcomes.assign(feedback=outcomes.relied.where(outcomes.block == "y", 1))).trials
    trials = trials.dropna(subset="relied")
    assert (trials.feedback == trials.relied.where(trials.block == "y", 1)).all()


def test_typed_settings_replace_the_tables(answers, tmp_path):
    trials = replayed(answers, "scenario.feedback=never", "policy=silent").trials
    assert (trials.feedback == 0).all()
    assert trials.signal.isna().all()
    trials = replayed(answers, "policy=fixed", "policy.threshold=0.705", people=5).trials
    assert (trials.signal == (answers.signal > 0.705)).all()
    (tmp_path / "conditions.csv").write_text("scenario.feedback\nrecorded\nalways\n")
    trials = replayed(answers, conditions=tmp_path / "conditions.csv", people=5).trials
    shown = trials.groupby("scenario.feedback").feedback.mean()
    assert shown.to_dict() == pytest.approx({"recorded": answers.feedback.mean(), "always": 1})


def test_a_typed_payoff_leaves_the_others_as_recorded(outcomes):
    trials = replayed(outcomes, "scenario.payoffs.takeover=0,5").trials.dropna(subset="relied")
    np.testing.assert_allclose(trials.pay_rely_right, 10 + 40 * trials.ai_correct, rtol=1e-6)
    np.testing.assert_allclose(trials.pay_takeover, trials["scenario.payoffs.takeover"], rtol=1e-6)


def test_the_unit_of_the_tables_points_changes_no_choice(outcomes):
    larger = outcomes.assign(**{name: 128 * outcomes[name] for name in PAYOFFS[:4]})
    small, large = replayed(outcomes), replayed(larger)
    assert small.trials.p_rely.equals(large.trials.p_rely)
    assert large.summary.score[0] == pytest.approx(128 * small.summary.score[0])


def test_metrics_are_means_over_each_persons_own_trials(outcomes):
    result = replayed(outcomes)
    trials, solo = result.trials, result.trials.relied.isna()
    means = trials[~solo].groupby("person")[["team_correct", "score", "human_correct"]].mean()
    found = result.summary.loc[0, ["team_accuracy", "score", "human_accuracy"]]
    np.testing.assert_allclose(found.astype(float), means.mean(), rtol=1e-5)
    np.testing.assert_allclose(result.people.score, means.score, rtol=1e-5)
    alone = result.blocks.set_index("block").human_accuracy["solo"]
    assert alone == pytest.approx(trials[solo].groupby("person").human_correct.mean().mean())
    curve = trials[~solo].groupby("trial").relied.mean()
    np.testing.assert_allclose(result.by_trial.reliance, curve, atol=1e-6)


def test_a_cell_ignores_its_neighbours_the_threads_and_the_other_people(answers):
    alone = replayed(answers, "human.beta0=0.5", people=700, workers=1)
    among = replayed(answers, "human.beta0=0,0.5,1", people=700, workers=2)
    assert among.summary.loc[[1], alone.summary.columns].reset_index(drop=True).equals(alone.summary)
    few = replayed(answers, "human.beta0=0.5").trials
    pd.testing.assert_frame_equal(few, alone.trials.head(len(few)))


def test_dropout_does_not_depend_on_who_else_is_generated(answers):
    one, many = (replayed(answers, command=generate, people=count, dropout=0.99).trials for count in (1, 9))
    pd.testing.assert_frame_equal(one, many[many.person == "p1"])


@pytest.mark.slow
def test_compare_and_optimize_take_a_recording(answers, outcomes):
    result = replayed(outcomes, "policy=silent,oracle", command=compare, people=200, robustness=False)
    assert "failures" not in result
    own = replayed(outcomes, people=200).trials.dropna(subset="relied")
    alone = (
        own.pay_rely_right.where(own.ai_correct == 1, own.pay_rely_wrong).groupby(own.person).mean().mean()
    )
    assert np.isclose(result.references.select_dtypes("number"), alone, rtol=1e-5).any()
    assert replayed(answers, "policy=fixed", "policy.threshold=interval(0.5,0.9)", command=optimize).tables


def test_a_draw_of_the_population_shares_the_recording_and_is_that_draw(answers):
    settings = ["scenario=recorded", {"scenario.data": answers.assign(item=answers.index % 5)}, "seed=1"]
    request = request_for("run", settings)
    (batch,) = make_plan(request).batches
    drawn, typed = (
        with_population_draw(request, batch, 3),
        make_plan(request.overriding({"population.draw": 3})),
    )
    assert drawn.scenario.recorded is batch.setup.scenario.recorded
    assert drawn.fingerprints == typed.batches[0].setup.fingerprints != batch.setup.fingerprints


def test_a_folder_notices_that_its_table_has_changed(answers, tmp_path):
    answers.to_csv(file := tmp_path / "study.csv", index=False)
    first = replayed(file, out=tmp_path / "out", report=False).summary
    assert replayed(file, out=tmp_path / "out", report=False).summary.equals(first)
    answers.assign(ai_answer=answers.true_answer).to_csv(file, index=False)
    with pytest.raises(InputError, match="a file that it reads changed"):
        replayed(file, out=tmp_path / "out", report=False)


def test_the_readers_settings_and_references_apply_to_a_frame(answers):
    answers = answers.rename(columns={"person": "Subject"}).assign(
        room=np.where(answers.trial < 3, "east", None)
    )
    settings = (
        "scenario.columns.person=Subject",
        "scenario.drop.room=null",
        "human.beta0=${ai.error_correlation}",
    )
    assert set(replayed(answers, *settings).trials.trial) == {0, 1, 2}


@pytest.mark.parametrize("table", ["answers", "outcomes"])
def test_generate_writes_the_columns_that_the_study_had(table, request, tmp_path):
    study = request.getfixturevalue(table)
    made = replayed(study, command=generate, people=5, out=tmp_path).trials
    assert set(made) - {"source", "options", "feedback", *PAYOFFS} == set(study) - {"feedback", *PAYOFFS}
    back, real = read_trials(tmp_path / "trials.csv"), read_trials(study)
    assert (back.task, back.options) == (real.task, real.options)
    pd.testing.assert_frame_equal(
        *(own.frame[["trial", "fresh", "ai_correct", "signal"]] for own in (back, real))
    )


@pytest.mark.parametrize("table", ["answers", "outcomes"])
@pytest.mark.parametrize("more", [[], ["human=bayes", "policy=dynamic"]])
def test_mesa_gives_the_trials_of_run(table, more, request):
    study = request.getfixturevalue(table)
    model = replayed(study, *more, command=TrustModel)
    model.run_model()
    found = model.datacollector.get_agent_vars_dataframe().sort_values("person", kind="stable")
    expected = replayed(study, *more).trials
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_dtype=False, check_exact=True)


def test_what_cannot_be_replayed_is_refused(answers):
    with pytest.raises(InputError, match="takes its trials from you"):
        ClosedLoop("scenario=recorded", {"scenario.data": answers})
    with pytest.raises(InputError, match="settles it"):
        replayed(answers, "scenario.trials=5")
    with pytest.raises(InputError, match="the table has none"):
        replayed(answers.drop(columns="initial_answer"), "scenario.first_answers=recorded")


@pytest.mark.parametrize(("name", "task"), [("one_stage", "advice"), ("no_feedback", "delegation")])
def test_a_typed_feedback_applies_to_a_table_without_any(name, task, ours):
    file = ours / f"{name}.csv"
    assert read_trials(file).task == task
    assert (replayed(file).trials.feedback == 1).all()
    assert (replayed(file, "scenario.feedback=never").trials.feedback == 0).all()


def test_people_are_as_accurate_as_asked_where_difficulty_is_unknown(answers):
    # Taking the mean and spread of the mix, in place of a draw, is good to about a point.
    found = replayed(answers, "human.accuracy=0.8", people=2000).summary.iloc[0]
    assert abs(found.human_accuracy - 0.8) < 0.01 + 4 * found.human_accuracy_se


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("adviser", "Ann", "looks like 'ann'"),
        ("adviser", None, "names no adviser"),
        ("person", "Total", "does not look like a person"),
    ],
)
def test_a_slip_in_a_table_of_answers_is_refused(answers, column, cell, message):
    answers.loc[99, column] = cell
    with pytest.raises(InputError, match=f"row 100, column {column}.*{message}"):
        read_trials(answers)


def test_an_ai_with_other_options_than_the_table_is_refused(tmp_path):
    generate("scenario=advice", people=3, seed=1, out=tmp_path, report=False)
    with pytest.raises(InputError, match="Leave ai= out"):
        run({"scenario": "recorded", "scenario.data": tmp_path / "trials.csv", "ai": "mbm_solver"})


def test_a_covariate_that_may_be_thousands_moves_nobody(tmp_path):
    trials = generate("scenario=advice", people=4, seed=1).trials
    incomes = dict(zip(trials.person.unique(), ["1.200", "950", "2.400", "800"], strict=True))
    trials.assign(income=trials.person.map(incomes)).to_csv(tmp_path / "study.csv", index=False)
    study = {"scenario": "recorded", "scenario.data": tmp_path / "study.csv"}
    with pytest.raises(InputError, match=r"1\.200"):
        run(study, {"population.effects.beta0": {"income": 0.001}})


def test_a_replay_does_not_say_how_a_fit_treats_lost_first_answers(answers):
    gappy = answers.assign(initial_answer=answers.initial_answer.mask(answers.trial == 2))
    assert not any("The fit" in note for note in replayed(gappy).notes)
