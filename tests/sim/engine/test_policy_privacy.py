"""No policy but the oracle can see the trial's outcome, or anything inside the person."""

import numpy as np
import pytest

from trustsim.agents import Observing, Responding, Reviewing, Signalling
from trustsim.agents.parameters import view_fields
from trustsim.sim import InputError, run
from trustsim.sim.config.catalogue import built_in
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.layout import LANES, REGIONS
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.engine.stepping import Stepper
from trustsim.sim.workflows import request_for

BEFORE_THE_CHOICE = {"ai_confidence", "policy_draw"}
AFTER_THE_CHOICE = {"ai_confidence", "signal", "relied", "feedback", "outcome"}
LISTENING = ["combine", "tailored"]
"""These are told what the person answered, and so have a check of their own."""
HONEST = [name for name in built_in("policy") if name not in ("oracle", *LISTENING)]


def setup_of(*settings):
    return make_plan(request_for("run", ["scenario=images", "seed=1", *settings])).batches[0].setup


def signals(name, secret):
    """Runs the policy's compiled stages, with all that it must not see redrawn from `secret` before each."""
    stepper, everyone = Stepper(setup_of(f"policy={name}", f"people={LANES}")), list(range(LANES))
    table, columns, others = (
        stepper.values.T,
        stepper.columns,
        np.arange(REGIONS["task"].start, REGIONS["policy"].start),
    )
    public, hidden = np.random.default_rng(0), np.random.default_rng(secret)

    def call(stages, **shown):
        table[others] = hidden.random((len(others), LANES))
        for field, values in shown.items():
            table[columns[field]] = values
        before = table.copy()
        stepper.run(0, everyone, everyone, only=stages)
        assert set(others[(table != before)[others].any(axis=1)]) <= {columns["signal"]}

    signalling, observing = ("signal", "foresee"), ("observe", "update_all")
    stepper.enter(0, everyone, stepper.ai_side)
    sent = []
    for _ in range(30):
        confidence, draw = public.uniform(0.01, 0.99, (2, LANES))
        relied, feedback, right = public.random((3, LANES)) < 0.7
        call(signalling, ai_confidence=confidence, policy_draw=draw)
        sent.append(table[columns["signal"]].copy())
        outcome = np.where(feedback, right, -1)
        call(
            observing,
            ai_confidence=confidence,
            signal=sent[-1],
            relied=relied,
            feedback=feedback,
            outcome=outcome,
        )
    return np.array(sent)


@pytest.mark.parametrize("name", HONEST)
def test_signals_do_not_depend_on_anything_hidden(name):
    first = signals(name, secret=1)
    assert np.array_equal(first, signals(name, secret=2))
    assert name == "silent" or len(np.unique(first)) > 1


def responses(name, secret):
    """As `signals`, for a policy that responds to the person's answer."""
    setup = setup_of(f"policy={name}", "scenario.task=advice", f"people={LANES}")
    stepper, everyone = Stepper(setup), list(range(LANES))
    table, columns = stepper.values.T, stepper.columns
    others = slice(REGIONS["task"].start, REGIONS["policy"].start)
    public, hidden, done = np.random.default_rng(0), np.random.default_rng(secret), []

    def call(view, *stages):
        table[others] = hidden.random(table[others].shape)
        for field in view_fields(view):
            is_share = field.endswith(("confidence", "draw"))
            table[columns[field]] = public.random(LANES) if is_share else public.random(LANES) < 0.7
        table[columns["handed_over"]], table[columns["signal"]] = 1, 0
        stepper.run(0, everyone, everyone, only=stages)

    stepper.enter(0, everyone, stepper.ai_side)
    for _ in range(30):
        call(Signalling, "signal")
        call(Responding, "respond", "respond_to_all")  # A block runs one of the two.
        done.append(table[[columns[field] for field in ("signal", "advice_shown", "imposed")]])
        call(Reviewing, "observe")
    return np.array(done)


@pytest.mark.parametrize("name", LISTENING)
def test_responses_do_not_depend_on_anything_hidden(name):
    first = responses(name, secret=1)
    assert np.array_equal(first, responses(name, secret=2))
    assert first[:, 1:].any(axis=1).std() > 0


@pytest.mark.parametrize("options", [2, 4])
def test_the_answers_names_say_nothing_of_who_is_right(options):
    setup = setup_of("policy=combine", "scenario.task=advice", f"scenario.options={options}", "ai=classifier")
    trace = simulate(setup, range(500), trace=("initial_answer", "ai_answer", "ai_correct", "agreed")).trace
    differ = trace["agreed"] == 0
    pair, right = (
        (options * trace["initial_answer"] + trace["ai_answer"])[differ],
        trace["ai_correct"][differ],
    )
    for rights in (right[pair == each] for each in np.unique(pair)):
        assert abs(rights.mean() - right.mean()) < 4 * right.std() / np.sqrt(len(rights))


def test_the_same_check_catches_the_oracle():
    assert not np.array_equal(signals("oracle", secret=1), signals("oracle", secret=2))


@pytest.mark.parametrize("name", HONEST)
def test_signals_say_nothing_of_the_outcome_when_confidence_does_not(name):
    # At one difficulty outcomes are independent, so the past says nothing either.
    setup = setup_of(f"policy={name}", "scenario.difficulty=0.9")
    setup.scenario.blocks[0].ai.values["auroc"] = 0.5
    trace = simulate(setup, range(1000), trace=("signal", "ai_correct")).trace
    products = (trace["signal"] - 0.5) * (trace["ai_correct"] - trace["ai_correct"].mean())
    assert abs(products.mean()) < 4 * np.sqrt(np.square(products).mean() / products.size)


def test_an_outcome_without_feedback_is_withheld():
    names = ("outcome", "relied", "ai_correct")
    setup = setup_of("scenario.feedback=relied")
    trace = simulate(setup, range(50), trace=names).trace
    assert np.array_equal(trace["outcome"], np.where(trace["relied"] == 1, trace["ai_correct"], -1))


def test_the_views_hold_only_what_a_real_system_has():
    assert set(view_fields(Signalling)) == BEFORE_THE_CHOICE
    assert set(view_fields(Observing)) == AFTER_THE_CHOICE
    stated = {"initial_answer", "self_confidence", "ai_answer", "agreed"}
    assert set(view_fields(Responding)) == BEFORE_THE_CHOICE | stated
    assert set(view_fields(Reviewing)) == AFTER_THE_CHOICE | {"handed_over", "advice_shown", "first_outcome"}


@pytest.mark.parametrize("secret", ["trial.human_correct", "trial.true_answer", "trial.first_outcome"])
def test_a_response_that_reads_the_outcome_is_refused(tmp_path, secret):
    file = tmp_path / "peek.py"
    file.write_text(f"def signal():\n    return 0\ndef respond(me, trial):\n    return {secret}\n")
    with pytest.raises(InputError, match=secret.partition(".")[2]):
        run("scenario=advice", policy=file, people=4)


@pytest.mark.parametrize("secret", ["trial.ai_correct", "trial.outcome", "trial.trust", "me.sigma_h"])
def test_a_policy_that_reads_something_hidden_is_refused(tmp_path, secret):
    file = tmp_path / "peek.py"
    file.write_text(f"def signal(me, trial):\n    return {secret}\n")
    with pytest.raises(InputError, match=secret.partition(".")[2]):
        run("scenario=images", policy=file, people=4)
