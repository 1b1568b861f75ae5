import mesa
import numpy as np
import pandas as pd
import pytest
from every_model import standard_models

from trustsim.sim import AIAgent, Cohort, HumanAgent, InputError, TrialCollector, TrustModel, run

SMALL = ("people=6", "scenario.trials=10", "seed=2")


class Worker(HumanAgent):
    def __init__(self, model, cohort, ai=None):
        super().__init__(model, cohort, ai)
        self.wage = 0

    def step(self, **given):
        super().step(**given)
        self.wage += self.score


class Office(mesa.Model):
    def __init__(self, *overrides, shared=False):
        super().__init__(rng=1)
        cohort = Cohort(*SMALL, *overrides)
        self.ai = AIAgent(self, cohort) if shared else None
        self.workers = Worker.create_agents(self, 6, cohort, self.ai)
        self.datacollector = TrialCollector(cohort)

    def step(self):
        self.workers.shuffle_do("step")
        self.datacollector.collect(self)


def test_agents_in_a_users_model_give_the_trials_of_run_in_any_order():
    office = Office("policy=dynamic")
    for _ in range(10):
        office.step()
    expected = run(*SMALL, "policy=dynamic", "record=trials").trials
    found = office.datacollector.get_agent_vars_dataframe().sort_values(["person", "trial"])
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_dtype=False, check_exact=True)
    assert [worker.wage for worker in office.workers] == expected.groupby("person").score.sum().tolist()


def test_a_shared_ai_adapts_to_everyone():
    office = Office("policy=dynamic", "policy.step=0.01", shared=True)
    for _ in range(10):
        office.step()
    trials = office.datacollector.get_agent_vars_dataframe()
    assert office.ai.policy.current == pytest.approx(
        0.5 + 0.01 * (trials.signal - trials.relied).sum(), abs=1e-5
    )
    assert office.ai.policy.current != 0.5


def test_people_in_different_blocks_cannot_share_an_ai():
    ahead, behind, *_ = Office("scenario.blocks=[{name:a,trials:2},{name:b}]", shared=True).workers
    for worker in (behind, ahead, ahead, ahead):
        worker.step()
    with pytest.raises(InputError, match="blocks together"):
        behind.step()


@pytest.mark.parametrize(
    ("override", "change"),
    [
        ("human.beta1=0.3", lambda human: setattr(human, "beta1", 0.3)),
        ("human.sigma_m=0.2", lambda human: setattr(human, "sigma_m", 0.2)),
        ("ai.auroc=0.6", lambda human: setattr(human.ai, "auroc", 0.6)),
        ("policy.step=0.2", lambda human: human.ai.policy.set(step=0.2)),
    ],
)
def test_setting_a_parameter_is_the_same_as_typing_it(override, change):
    typed, changed = TrustModel(*SMALL, "scenario=images", override), TrustModel(*SMALL, "scenario=images")
    for human in changed.humans:
        change(human)
    for model in (typed, changed):
        model.run_model()
    pd.testing.assert_frame_equal(
        *(model.datacollector.get_agent_vars_dataframe() for model in (typed, changed))
    )
    assert changed.humans[0].parameters == typed.humans[0].parameters


def test_an_ais_ability_follows_its_accuracy():
    ai = TrustModel(*SMALL).ais[0]
    ai.accuracy = 0.6
    assert ai.noise == TrustModel(*SMALL, "ai.accuracy=0.6").ais[0].noise
    with pytest.raises(InputError, match="out of bounds"):
        ai.accuracy = 0.1


def test_beliefs_can_be_set_and_outcomes_given():
    human = TrustModel(*SMALL, "human=rw", "policy=fixed").humans[0]
    human.expectation, human.broken = 0.5, 6
    assert human.trust == 0.25
    human.step(ai_correct=False, ai_confidence=0.99, difficulty=0.3)
    assert (human.belief, human.ai_correct, human.signal, human.difficulty) == (0.5, 0, 1, 0.3)
    assert human.expectation == pytest.approx(0.5 * (1 - human.alpha))
    with pytest.raises(AttributeError, match="Did you mean expectation"):
        _ = human.expectaton
    with pytest.raises(InputError, match="cannot be given"):
        human.step(pay_takeover=1)


@pytest.mark.parametrize("name", [name for name in standard_models("human") if name != "projection"])
def test_witnessing_a_trial_teaches_what_living_it_would(name):
    one, other = (TrustModel(*SMALL, human=name, policy="fixed").humans[0] for _ in range(2))
    before = other.beliefs
    for _ in range(5):
        one.step()
        other.witness(one.last_trial)
    assert other.beliefs == one.beliefs != before
    assert other.last_trial == {}


def test_a_trial_without_feedback_teaches_a_witness_nothing():
    one, other, *_ = TrustModel(*SMALL, "scenario.feedback=relied", "human.beta0=-100").humans
    before = other.beliefs
    one.step()
    other.witness(one.last_trial)
    assert other.beliefs == before
    assert np.isnan(one.signal)


ADVISERS = "scenario.advisers={good:{accuracy:0.9},bad:{accuracy:0.6}}"


@pytest.mark.parametrize("more", [[], ["scenario=advice"], ["scenario=advice", ADVISERS]])
def test_a_person_keeps_a_belief_about_each_ai(more):
    model = TrustModel(*SMALL, *more)
    human, other = model.humans[:2]
    first, fresh = human.ai, human.trust
    for _ in range(4):
        human.step(ai_correct=0)
    low = human.trust
    human.ai = other.ai
    assert human.trust == fresh > low
    human.step(ai_correct=1)
    high = human.trust
    human.ai = first
    assert human.trust == low < fresh < high
    other.step(ai_correct=1)
    human.witness(other.last_trial, ai=other.ai)
    assert (human.ai, human.trust) == (first, low)


def test_a_fresh_block_clears_what_was_thought_of_every_ai():
    human, other, *_ = TrustModel(*SMALL, "scenario.blocks=[{name:a,trials:1},{name:b}]").humans
    first, fresh = human.ai, human.trust
    human.step(ai_correct=0)
    human.ai = other.ai
    human.step()
    human.ai = first
    assert human.trust == fresh
    human.step(ai_correct=1)
    assert human.trust > fresh


@pytest.mark.parametrize("name", ["judge", "bayes"])
def test_a_witness_of_advice_learns_about_the_adviser_who_gave_it(name):
    settings = *SMALL, "scenario=advice", "scenario.options=5", ADVISERS
    one, other = (TrustModel(*settings, human=name).humans[0] for _ in range(2))
    for _ in range(10):
        one.step()
        other.witness(one.last_trial)
        assert other.beliefs == pytest.approx(one.beliefs)


def test_an_adviser_can_be_named_but_not_steered():
    human = TrustModel(*SMALL, "scenario=advice", ADVISERS).humans[0]
    human.step(adviser="bad")
    assert (human.adviser, human.ai.accuracy) == ("bad", pytest.approx(0.6))
    with pytest.raises(InputError, match=r"each.*advisers"):
        human.ai.accuracy = 0.7
    with pytest.raises(InputError, match="cannot be given"):
        human.step(ai_answer=1)


def test_setting_a_parameter_leaves_a_blocks_changes_in_place():
    settings = *SMALL, "human=judge", "scenario.blocks=[{name:a,human:{beta0:3}},{name:b}]"
    typed, changed = TrustModel(*settings, "human.confidence=0.9"), TrustModel(*settings)
    for human in changed.humans:
        human.confidence = 0.9
    for model in (typed, changed):
        model.run_model()
    pd.testing.assert_frame_equal(*(own.datacollector.get_agent_vars_dataframe() for own in (typed, changed)))
